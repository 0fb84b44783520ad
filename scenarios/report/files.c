#include "scenarios/report/files.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "scenarios/format/source.h"

enum { LONGEST_STEM = 100 };

static bool complain(const char *path)
{
    fprintf(stderr, "error: cannot write %s: %s\n", path, strerror(errno));
    return false;
}

bool weft_make_parent_folders(const char *path)
{
    char *prefix = weft_string_copy(path);
    bool made = true;
    for (char *slash = strchr(prefix, '/'); made && slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        made = slash == prefix || mkdir(prefix, 0777) == 0 || errno == EEXIST;
        *slash = '/';
    }
    free(prefix);
    return made;
}

static ssize_t write_target(void *cookie, const char *data, size_t length)
{
    struct weft_draft_target *target = cookie;
    size_t done = 0;
    while (done < length && !target->error) {
        ssize_t written = TEMP_FAILURE_RETRY(write(target->descriptor, data + done, length - done));
        if (written < 0) {
            target->error = errno;
        } else {
            done += (size_t)written;
        }
    }
    return (ssize_t)done;
}

static int seek_target(void *cookie, off64_t *offset, int origin)
{
    *offset = lseek(((struct weft_draft_target *)cookie)->descriptor, *offset, origin);
    return *offset < 0 ? -1 : 0;
}

static void open_stream(struct weft_draft *draft, int descriptor)
{
    void *shared = mmap(NULL, sizeof *draft->target, PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    draft->target = weft_need(shared == MAP_FAILED ? NULL : shared);
    draft->target->descriptor = descriptor;
    draft->stream = weft_need(fopencookie(
        draft->target, "w", (cookie_io_functions_t){.write = write_target, .seek = seek_target}));
}

/* On failure, errno says why. */
static bool close_stream(struct weft_draft *draft)
{
    fclose(draft->stream);
    int error = draft->target->error;
    if (close(draft->target->descriptor) != 0 && !error) {
        error = errno;
    }
    munmap(draft->target, sizeof *draft->target);
    errno = error;
    return error == 0;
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
    const char *slash = strrchr(draft->path, '/');
    draft->temporary = weft_string_format("%.*s.weft-XXXXXX",
                                          slash ? (int)(slash + 1 - draft->path) : 0, draft->path);
    int descriptor =
        weft_make_parent_folders(draft->path) ? mkostemp(draft->temporary, O_CLOEXEC) : -1;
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
    open_stream(draft, descriptor);
    return true;
}

bool weft_draft_commit(struct weft_draft *draft)
{
    /* What is written in place may share standard output with what was printed before. */
    if (!draft->temporary) {
        fflush(stdout);
    }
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
    close_stream(draft);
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
        open_stream(&draft, descriptor);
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
    char self[PATH_MAX] = {0};
    bool known = readlink("/proc/self/exe", self, sizeof self - 1) > 0;
    return weft_string_format("%s/%s", known ? dirname(self) : ".", relative);
}
