#include "scenarios/programs/workspace.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "scenarios/report/scratch.h"

#define PREFIX "weft-workspace-"

/* A folder is locked while in use, but not in its first moment. */
enum { ABANDONED_AFTER_S = 60 };

/*
 * A process keeps its last workspace for its next run, because removing a folder can wait for the
 * disk, which is a tenth of a small run.
 */
static struct weft_workspace spare;
static pid_t spare_owner;

static bool copy_file(const char *from, const char *to, mode_t mode)
{
    int source = open(from, O_RDONLY | O_CLOEXEC);
    int target =
        source < 0 ? -1 : open(to, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode | S_IWUSR);
    ssize_t moved = target < 0 ? -1 : 1;
    while (moved > 0) {
        moved = sendfile(target, source, NULL, INT32_MAX / 2);
    }
    int error = errno;
    if (target >= 0) {
        close(target);
    }
    if (source >= 0) {
        close(source);
    }
    errno = error;
    return moved == 0;
}

static bool copy_entry(const FTSENT *entry, const char *to)
{
    switch (entry->fts_info) {
    case FTS_D:
        return mkdir(to, S_IRWXU) == 0 || errno == EEXIST;
    case FTS_DP:
        return true;
    case FTS_F:
        return copy_file(entry->fts_path, to, entry->fts_statp->st_mode & ACCESSPERMS);
    default:
        errno = entry->fts_errno ? entry->fts_errno : EINVAL;
        return false;
    }
}

static char *copy_into(const char *folder, const char *path)
{
    char *root = weft_string_copy(path);
    for (size_t end = strlen(root); end > 1 && root[end - 1] == '/'; end--) {
        root[end - 1] = '\0';
    }
    size_t parent_length = (size_t)(basename(root) - root);
    FTS *walk = weft_need(fts_open((char *[]){root, NULL}, FTS_LOGICAL | FTS_NOCHDIR, NULL));
    char *error = NULL;
    for (FTSENT *entry; !error && (entry = fts_read(walk));) {
        char *to = weft_string_format("%s/%s", folder, entry->fts_path + parent_length);
        if (entry->fts_info == FTS_D && strcmp(entry->fts_path, folder) == 0) {
            fts_set(walk, entry, FTS_SKIP);
        } else if (!copy_entry(entry, to)) {
            error = weft_string_format("cannot copy %s into $WEFT_TMP: %s", entry->fts_path,
                                       strerror(errno));
        }
        free(to);
    }
    fts_close(walk);
    free(root);
    return error;
}

/* Returns NULL, or a message. */
static char *make_folders(struct weft_workspace *workspace)
{
    if (spare.root && spare_owner == getpid()) {
        *workspace = spare;
        spare = (struct weft_workspace){0};
        return NULL;
    }
    char *error = NULL;
    *workspace = (struct weft_workspace){weft_scratch_create(PREFIX, &error), NULL, -1};
    if (error) {
        return error;
    }
    workspace->lock = open(workspace->root, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    flock(workspace->lock, LOCK_EX);
    workspace->tmp = weft_string_format("%s/tmp", workspace->root);
    return mkdir(workspace->tmp, S_IRWXU) == 0
               ? NULL
               : weft_string_format("cannot make %s: %s", workspace->tmp, strerror(errno));
}

char *weft_workspace_create(struct weft_workspace *workspace,
                            const struct weft_program_specs *specs)
{
    char *error = make_folders(workspace);
    for (size_t i = 0; i < specs->list.count; i++) {
        for (size_t j = 0; !error && j < specs->list.items[i].files.count; j++) {
            error = copy_into(workspace->tmp, specs->list.items[i].files.items[j]);
        }
    }
    return error;
}

void weft_workspaces_sweep(void)
{
    DIR *folder = opendir(weft_scratch_parent());
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        if (strncmp(entry->d_name, PREFIX, strlen(PREFIX)) != 0 ||
            strlen(entry->d_name) != strlen(PREFIX "XXXXXX")) {
            continue;
        }
        char *path = weft_string_format("%s/%s", weft_scratch_parent(), entry->d_name);
        int lock = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        struct stat status;
        if (lock >= 0 && fstat(lock, &status) == 0 && status.st_uid == geteuid() &&
            time(NULL) - status.st_mtime > ABANDONED_AFTER_S &&
            flock(lock, LOCK_EX | LOCK_NB) == 0) {
            weft_scratch_destroy(weft_string_copy(path));
        }
        if (lock >= 0) {
            close(lock);
        }
        free(path);
    }
    if (folder) {
        closedir(folder);
    }
}

static void discard(struct weft_workspace *workspace)
{
    if (workspace->tmp) {
        weft_scratch_destroy(weft_string_copy(workspace->root));
        close(workspace->lock);
    }
    free(workspace->root);
    free(workspace->tmp);
    *workspace = (struct weft_workspace){0};
}

static void discard_spare(void)
{
    if (spare_owner == getpid()) {
        discard(&spare);
    }
}

/* Removes all but the entry `kept`. False if the folder is not as it was made. */
static bool clear(const char *path, const char *kept)
{
    struct stat status;
    DIR *folder =
        lstat(path, &status) == 0 && status.st_mode == (S_IFDIR | S_IRWXU) ? opendir(path) : NULL;
    if (!folder) {
        return false;
    }
    for (const struct dirent *entry; (entry = readdir(folder));) {
        const char *name = entry->d_name;
        if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0 && strcmp(name, kept) != 0) {
            weft_scratch_destroy(weft_string_format("%s/%s", path, name));
        }
    }
    closedir(folder);
    return true;
}

void weft_workspace_destroy(struct weft_workspace *workspace)
{
    if (!workspace->tmp || !clear(workspace->root, "tmp") || !clear(workspace->tmp, "")) {
        discard(workspace);
        return;
    }
    if (spare_owner == 0) {
        (void)atexit(discard_spare);
    }
    discard_spare();
    spare = *workspace;
    spare_owner = getpid();
    *workspace = (struct weft_workspace){0};
}
