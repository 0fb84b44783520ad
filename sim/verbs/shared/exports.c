#include "sim/verbs/shared/exports.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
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
