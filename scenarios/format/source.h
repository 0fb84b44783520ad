/* Text that the user wrote, and messages that point into it. */
#ifndef WEFT_SOURCE_H
#define WEFT_SOURCE_H

#include <stdint.h>

#include "scenarios/format/memory.h"
#include "scenarios/format/utf8.h"

enum { WEFT_MAX_FILE_BYTES = 128 << 20 };

struct weft_source {
    const char *name;   /* As messages give it. */
    const char *folder; /* Absolute; what its paths are relative to. */
    const char *text;
    size_t length;
    bool unseen; /* weft made it from the command line, so messages do not point into it. */
};

struct weft_place {
    const struct weft_source *source;
    uint32_t line; /* Both count from 1; line 0 means the whole source. */
    uint32_t column;
    uint32_t width; /* Characters to underline. */
};

/* Reads a file into the arena. Returns NULL, or why it could not: "Is a directory". */
const char *weft_source_read(struct weft_arena *arena, const char *path,
                             struct weft_source *source);

/*
 * Copies a source into the arena as UTF-8 with no byte order mark and a zero after it. For what is
 * not text returns NULL, with a complete message in `*error` for the caller to free.
 */
const struct weft_source *weft_source_decode(struct weft_arena *arena,
                                             const struct weft_source *raw, char **error);

/* Both of those. `what` completes the message "cannot read ...". */
const struct weft_source *weft_source_load(struct weft_arena *arena, const char *path,
                                           const char *what, char **error);

/* The place of the byte at `offset`. */
struct weft_place weft_place_of_byte(const struct weft_source *source, size_t offset);

/* Where the line of `place` starts. */
const char *weft_place_line(struct weft_place place);

/* "file:line:column: error: message", the line with a mark under it, and any help. Free it. */
WEFT_PRINTF(3, 4)
char *weft_place_error(struct weft_place place, const char *help, const char *format, ...);

#endif
