/* Text that the user wrote, and messages that point into it. */
#ifndef WEFT_SOURCE_H
#define WEFT_SOURCE_H

#include <stdbool.h>
#include <stdint.h>

#include "scenarios/format/memory.h"

enum { WEFT_MAX_FILE_BYTES = 128 << 20 };

struct weft_source {
    const char *name;   /* As messages give it. */
    const char *folder; /* Absolute; what its paths are relative to. */
    const char *text;
    size_t length;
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

/* The place of the byte at `offset`. */
struct weft_place weft_place_of_byte(const struct weft_source *source, size_t offset);

/* Where the line of `place` starts. */
const char *weft_place_line(struct weft_place place);

/* "file:line:column: error: message", the line with a mark under it, and any help. Free it. */
WEFT_PRINTF(3, 4)
char *weft_place_error(struct weft_place place, const char *help, const char *format, ...);

/* The length of the well-formed UTF-8 character at `text`, or 0. `left` is not 0. */
size_t weft_utf8_character(const char *text, size_t left);

/* A copy of any bytes as UTF-8, for the caller to free. U+FFFD replaces zeros and bad bytes. */
char *weft_utf8_repair(const char *data, size_t length);

#endif
