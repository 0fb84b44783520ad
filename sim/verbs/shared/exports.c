/* What libibverbs.so.1 exports without declaring it in an installed header. */
#include "sim/verbs/shared/exports.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

const char *ibv_get_sysfs_path(void)
{
    return "/sys";
}

int ibv_read_sysfs_file(const char *folder, const char *file, char *buffer, size_t size)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, file);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        return -1;
    }
    ssize_t length = read(descriptor, buffer, size);
    close(descriptor);
    length -= length > 0 && buffer[length - 1] == '\n';
    if (length < 0 || (size_t)length >= size) {
        return -1;
    }
    buffer[length] = '\0';
    return (int)length;
}

int weft_verbs_ignored(void)
{
    return 0;
}

void weft_verbs_missing(const char *name)
{
    fprintf(stderr, "weft: the virtual libibverbs does not support %s\n", name);
    abort();
}
