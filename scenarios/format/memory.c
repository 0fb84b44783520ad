#include "scenarios/format/memory.h"

#include <stdckdint.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK_BYTES = 16384 };

struct block {
    struct block *next;
    max_align_t data[];
};

struct weft_arena {
    struct block *blocks;
    char *spare;
    size_t spare_bytes;
    size_t total_bytes;
};

char *weft_string_copy(const char *text)
{
    return text ? weft_need(strdup(text)) : NULL;
}

int weft_compare_texts(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void *weft_array_extend(void *array, size_t count, size_t size)
{
    /* The capacity is the next power of two, so it need not be stored. */
    if ((count & (count - 1)) == 0) {
        array = weft_need(reallocarray(array, count ? 2 * count : 1, size));
    }
    memset((char *)array + count * size, 0, size);
    return array;
}

struct weft_arena *weft_arena_create(void)
{
    return weft_need(calloc(1, sizeof(struct weft_arena)));
}

void weft_arena_destroy(struct weft_arena *arena)
{
    while (arena->blocks) {
        struct block *next = arena->blocks->next;
        free(arena->blocks);
        arena->blocks = next;
    }
    free(arena);
}

static void *add_block(struct weft_arena *arena, size_t bytes)
{
    struct block *block = weft_need(calloc(1, sizeof *block + bytes));
    block->next = arena->blocks;
    arena->blocks = block;
    return block->data;
}

void *weft_arena_alloc(struct weft_arena *arena, size_t count, size_t size)
{
    size_t bytes;
    if (ckd_mul(&bytes, count, size) || bytes > SIZE_MAX / 2) {
        weft_need(NULL);
    }
    bytes = (WEFT_MAX(bytes, 1) + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    arena->total_bytes += bytes;
    if (bytes > BLOCK_BYTES / 4) {
        return add_block(arena, bytes);
    }
    if (bytes > arena->spare_bytes) {
        arena->spare = add_block(arena, BLOCK_BYTES);
        arena->spare_bytes = BLOCK_BYTES;
    }
    arena->spare_bytes -= bytes;
    return arena->spare + arena->spare_bytes;
}

char *weft_arena_copy(struct weft_arena *arena, const void *data, size_t length)
{
    char *copy = weft_arena_alloc(arena, length + 1, 1);
    return length ? memcpy(copy, data, length) : copy;
}

char *weft_arena_adopt(struct weft_arena *arena, char *text)
{
    char *copy = weft_arena_copy(arena, text, strlen(text));
    free(text);
    return copy;
}

char *weft_arena_format(struct weft_arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = weft_string_vformat(format, arguments);
    va_end(arguments);
    return weft_arena_adopt(arena, text);
}

size_t weft_arena_bytes(const struct weft_arena *arena)
{
    return arena->total_bytes;
}
