/* Folders for files that nobody needs afterwards. */
#ifndef WEFT_SCRATCH_H
#define WEFT_SCRATCH_H

/* $TMPDIR, or /tmp. */
const char *weft_scratch_parent(void);

/* A new one there. Returns NULL with a message in `*error`, for the caller to free. */
char *weft_scratch_create(const char *prefix, char **error);

/* Removes it, whatever it holds, and frees `path`. */
void weft_scratch_destroy(char *path);

#endif
