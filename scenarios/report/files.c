#include "scenarios/report/files.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "scenarios/format/source.h"

enum { LONGEST_STEM = 100 };

static bool complain(const char *path)
{
    fprintf(stderr, "error: cannot write %s: %s\n", path, strerror(errno ? errno : EIO));
    return false;
}

void weft_make_parent_folders(const char *path)
{
    char *prefix = weft_string_copy(path);
    for (char *slash = strchr(prefix, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(prefix, 0777);
        *slash = '/';
    }
    free(prefix);
}

static void release(struct weft_draft *draft)
{
    free(draft->path);
    free(draft->temporary);
    *draft = (struct weft_draft){0};
}

/* The descriptor of weft's own output that `status` describes, or -1. */
static int own_stream(const struct stat *status)
{
    for (int descriptor = STDOUT_FILENO; descriptor <= STDERR_FILENO; descriptor++) {
        struct stat own;
        if (fstat(descriptor, &own) == 0 && own.st_dev == status->st_dev &&
            own.st_ino == status->st_ino) {
            return descriptor;
        }
    }
    return -1;
}

static int open_temporary(struct weft_draft *draft)
{
    /* A link stays a link: the file that it leads to is replaced. */
    char *target = realpath(draft->path, NULL);
    if (target) {
        free(draft->path);
        draft->path = target;
    }
    weft_make_parent_folders(draft->path);
    const char *slash = strrchr(draft->path, '/');
    draft->temporary = weft_string_format("%.*s.weft-XXXXXX",
                                          slash ? (int)(slash + 1 - draft->path) : 0, draft->path);
    int descriptor = mkostemp(draft->temporary, O_CLOEXEC);
    if (descriptor >= 0) {
        mode_t mask = umask(0);
        umask(mask);
        fchmod(descriptor, 0666 & ~mask);
    }
    return descriptor;
}

bool weft_draft_open(struct weft_draft *draft, const char *path)
{
    *draft = (struct weft_draft){.path = weft_string_copy(path)};
    struct stat status;
    bool exists = stat(path, &status) == 0;
    int own = strcmp(path, "-") == 0 ? STDOUT_FILENO : exists ? own_stream(&status) : -1;
    int descriptor = own >= 0                             ? fcntl(own, F_DUPFD_CLOEXEC, 3)
                     : exists && !S_ISREG(status.st_mode) ? open(path, O_WRONLY | O_CLOEXEC)
                                                          : open_temporary(draft);
    if (descriptor < 0) {
        complain(path);
        release(draft);
        return false;
    }
    draft->stream = weft_need(fdopen(descriptor, "w"));
    return true;
}

static bool close_stream(struct weft_draft *draft)
{
    fflush(stdout);
    bool good = !ferror(draft->stream);
    return fclose(draft->stream) == 0 && good;
}

bool weft_draft_commit(struct weft_draft *draft)
{
    bool good =
        close_stream(draft) && (!draft->temporary || rename(draft->temporary, draft->path) == 0);
    if (!good) {
        complain(draft->path);
    }
    if (!good && draft->temporary) {
        unlink(draft->temporary);
    }
    release(draft);
    return good;
}

void weft_draft_abandon(struct weft_draft *draft)
{
    fclose(draft->stream);
    if (draft->temporary) {
        unlink(draft->temporary);
    }
    release(draft);
}

bool weft_file_write(const char *path, struct weft_span content)
{
    struct weft_draft draft;
    if (!weft_draft_open(&draft, path)) {
        return false;
    }
    fwrite(content.data, 1, content.length, draft.stream);
    return weft_draft_commit(&draft);
}

static char *safe_stem(const char *stem)
{
    /* The end is kept, since it tells one run from another. */
    size_t length = strlen(stem);
    stem += length > LONGEST_STEM ? length - LONGEST_STEM : 0;
    char *safe = weft_utf8_repair(stem, strlen(stem));
    for (char *at = safe; *at; at++) {
        bool awkward = (unsigned char)*at <= ' ' || strchr("/\\:*?\"'<>|$`&;()!#~[]{}\x7f", *at);
        if (awkward || (at == safe && (*at == '.' || *at == '-'))) {
            *at = '_';
        }
    }
    return safe;
}

static bool holds(const char *path, struct weft_span content)
{
    struct weft_arena *arena = weft_arena_create();
    struct weft_source file;
    bool same = !weft_source_read(arena, path, &file) && file.length == content.length &&
                memcmp(file.text, content.data, content.length) == 0;
    weft_arena_destroy(arena);
    return same;
}

/* Creating a file exclusively is how parallel invocations agree on who has which name. */
static char *claim_name(const char *start, const char *extension, struct weft_span content)
{
    for (unsigned number = 1;; number++) {
        char *path = number == 1 ? weft_string_format("%s.%s", start, extension)
                                 : weft_string_format("%s-%u.%s", start, number, extension);
        int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (descriptor >= 0) {
            close(descriptor);
            return path;
        }
        bool taken = errno == EEXIST;
        if (taken && holds(path, content)) {
            return path;
        }
        free(path);
        if (!taken) {
            return NULL;
        }
    }
}

char *weft_file_write_new(const char *folder, const char *stem, const char *extension,
                          struct weft_span content)
{
    char *safe = safe_stem(stem);
    char *start = weft_string_format("%s/%s", folder, safe);
    char *path = NULL;
    struct weft_draft draft = {.path = weft_string_format("%s.%s", start, extension)};
    int descriptor = open_temporary(&draft);
    if (descriptor >= 0) {
        draft.stream = weft_need(fdopen(descriptor, "w"));
        fwrite(content.data, 1, content.length, draft.stream);
        path = close_stream(&draft) ? claim_name(start, extension, content) : NULL;
    }
    if (!path || rename(draft.temporary, path) != 0) {
        complain(draft.path);
        unlink(draft.temporary);
        free(path);
        path = NULL;
    }
    release(&draft);
    free(start);
    free(safe);
    return path;
}

char *weft_path_beside_self(const char *relative)
{
    char *self = realpath("/proc/self/exe", NULL);
    char *path = weft_string_format("%s/%s", self ? dirname(self) : ".", relative);
    free(self);
    return path;
}
