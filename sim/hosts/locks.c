#include "sim/hosts/locks.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "sim/engine/memory.h"

/* proc(5): "lock:\t1: POSIX  ADVISORY  WRITE 7431 fe:00:10969546 0 EOF" */
static bool describes(const char *line, int64_t start)
{
    char kind[16];
    char first[24];
    return sscanf(line, "lock: %*s %15s %*s %*s %*s %*s %23s", kind, first) == 2 &&
           start == (strcmp(kind, "FLOCK") == 0 ? WEFT_LOCK_WHOLE_FILE : strtoll(first, NULL, 10));
}

static bool holds(pid_t process, const char *descriptor, int64_t start)
{
    char *path = weft_string_format("/proc/%d/fdinfo/%s", (int)process, descriptor);
    FILE *file = fopen(path, "re");
    free(path);
    if (!file) {
        return false;
    }
    bool held = false;
    char line[256];
    while (!held && fgets(line, sizeof line, file)) {
        held = describes(line, start);
    }
    (void)fclose(file);
    return held;
}

bool weft_lock_is_held_by(const struct weft_lock_obstacle *obstacle, pid_t process)
{
    char path[64];
    struct stat wanted;
    (void)snprintf(path, sizeof path, "/proc/%d/fd/%d", (int)obstacle->asker, obstacle->descriptor);
    if (stat(path, &wanted) != 0) {
        return false;
    }
    (void)snprintf(path, sizeof path, "/proc/%d/fd", (int)process);
    DIR *folder = opendir(path);
    if (!folder) {
        return false;
    }
    bool held = false;
    const struct dirent *entry;
    while (!held && (entry = readdir(folder))) {
        struct stat status;
        held = (process != obstacle->asker ||
                strtol(entry->d_name, NULL, 10) != obstacle->descriptor) &&
               fstatat(dirfd(folder), entry->d_name, &status, 0) == 0 &&
               status.st_dev == wanted.st_dev && status.st_ino == wanted.st_ino &&
               holds(process, entry->d_name, obstacle->start);
    }
    closedir(folder);
    return held;
}
