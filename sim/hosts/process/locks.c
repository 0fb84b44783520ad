/* Tells a file lock that the run holds from one that is held outside it. */
#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "sim/hosts/process/parts.h"

/* proc(5) gives a line for each lock, of any kind, that is held through a descriptor. */
static bool holds_lock(pid_t real_id, const char *descriptor)
{
    char *path = weft_string_format("/proc/%d/fdinfo/%s", (int)real_id, descriptor);
    FILE *file = fopen(path, "re");
    free(path);
    if (!file) {
        return false;
    }
    bool locked = false;
    char line[256];
    while (!locked && fgets(line, sizeof line, file)) {
        locked = strncmp(line, "lock:", strlen("lock:")) == 0;
    }
    (void)fclose(file);
    return locked;
}

static bool locks_file(pid_t real_id, uint64_t inode, int64_t except)
{
    char *path = weft_string_format("/proc/%d/fd", (int)real_id);
    DIR *folder = opendir(path);
    free(path);
    if (!folder) {
        return false;
    }
    bool locked = false;
    const struct dirent *entry;
    while (!locked && (entry = readdir(folder))) {
        struct stat status;
        locked = strtol(entry->d_name, NULL, 10) != except &&
                 fstatat(dirfd(folder), entry->d_name, &status, 0) == 0 && status.st_ino == inode &&
                 holds_lock(real_id, entry->d_name);
    }
    closedir(folder);
    return locked;
}

static bool answer_file_locked(struct weft_thread *thread, int64_t *args)
{
    const struct weft_process *process;
    TAILQ_FOREACH(process, &thread->process->host->processes, link) {
        const struct weft_thread *first = TAILQ_FIRST(&process->threads);
        if (first && first->real_tid &&
            locks_file(first->real_tid, (uint64_t)args[1],
                       process == thread->process ? args[0] : -1)) {
            return weft_thread_reply(thread, true);
        }
    }
    return weft_thread_reply(thread, false);
}

WEFT_ANSWERS(FILE_LOCKED, WEFT_AT_ONCE, answer_file_locked);
