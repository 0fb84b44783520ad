/* Files that appear whole or not at all. On failure each function says why on standard error. */
#ifndef WEFT_FILES_H
#define WEFT_FILES_H

#include <stdio.h>

#include "core/base/bytes.h"
#include "core/base/macros.h"

/* What a draft shares with forks of its process. */
struct weft_draft_target {
    int descriptor;
    int error; /* The errno of the first write that failed, in any of them. */
};

/*
 * A file being written. A device or a pipe, such as /dev/stdout, is written in place. Forks may
 * write to `stream` too, if they flush it.
 */
struct weft_draft {
    FILE *stream;
    struct weft_draft_target *target;
    char *path;
    char *temporary;
};

/* Makes missing folders. */
WEFT_MUST_CHECK bool weft_draft_open(struct weft_draft *draft, const char *path);

/* Each of these ends the draft. Unless a commit succeeds, an earlier file stays as it was. */
WEFT_MUST_CHECK bool weft_draft_commit(struct weft_draft *draft);
void weft_draft_abandon(struct weft_draft *draft);

WEFT_MUST_CHECK bool weft_file_write(const char *path, struct weft_span content);

/*
 * Writes FOLDER/STEM.EXTENSION, or STEM-2.EXTENSION and so on if a different file has that name.
 * `stem` may be any text. Returns the path, for the caller to free, or NULL.
 */
char *weft_file_write_new(const char *folder, const char *stem, const char *extension,
                          struct weft_span content);

/* Silent. On failure, errno says why. */
bool weft_make_parent_folders(const char *path);

/* A path relative to the running executable's folder, for the caller to free. */
char *weft_path_beside_self(const char *relative);

#endif
