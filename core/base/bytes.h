/* Byte ranges, and big-endian integers in them. */
#ifndef WEFT_BYTES_H
#define WEFT_BYTES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct weft_span {
    const void *data;
    size_t length;
};

/* Stores the low `width` bytes of `value` and returns the position after them. */
static inline uint8_t *weft_put(uint8_t *at, uint64_t value, unsigned width)
{
#pragma GCC unroll 8
    for (unsigned i = 0; i < width; i++) {
        at[i] = (uint8_t)(value >> 8 * (width - 1 - i));
    }
    return at + width;
}

/* Reads a peer's message. Reading past the end sets `overrun`, so check once, after the header. */
struct weft_reader {
    const uint8_t *at;
    size_t left;
    bool overrun;
};

static inline struct weft_reader weft_reader_of(struct weft_span span)
{
    return (struct weft_reader){.at = (const uint8_t *)span.data, .left = span.length};
}

/* The next `length` bytes, or NULL if there are fewer. */
static inline const uint8_t *weft_take(struct weft_reader *reader, size_t length)
{
    if (length > reader->left) {
        reader->overrun = true;
        return NULL;
    }
    const uint8_t *start = reader->at;
    reader->at += length;
    reader->left -= length;
    return start;
}

/* The next integer of `width` bytes, or 0 if there are fewer. */
static inline uint64_t weft_get(struct weft_reader *reader, unsigned width)
{
    const uint8_t *at = weft_take(reader, width);
    uint64_t value = 0;
    if (at) {
#pragma GCC unroll 8
        for (unsigned i = 0; i < width; i++) {
            value = value << 8 | at[i];
        }
    }
    return value;
}

#endif
