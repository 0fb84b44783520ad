/* Lists and arenas. Nothing here returns NULL: lacking memory, weft exits with status 3. */
#ifndef WEFT_FORMAT_MEMORY_H
#define WEFT_FORMAT_MEMORY_H

#include "sim/engine/memory.h"

/* Release it with free(). The copy of NULL is NULL. */
char *weft_string_copy(const char *text);

/* For qsort and bsearch, on strings or on structs that start with one. */
int weft_compare_texts(const void *a, const void *b);

/* Lengthens an array of `count` elements, which only this function has sized, by a zeroed one. */
void *weft_array_extend(void *array, size_t count, size_t size);
#define WEFT_APPEND(array, count)                                                                  \
    ((array) = weft_array_extend((array), (count), sizeof *(array)), &(array)[(count)++])

/* Memory that is released all at once. */
struct weft_arena;

struct weft_arena *weft_arena_create(void);
void weft_arena_destroy(struct weft_arena *arena);

/* A zeroed array. */
void *weft_arena_alloc(struct weft_arena *arena, size_t count, size_t size);
/* A copy of `length` bytes with a zero after them. */
char *weft_arena_copy(struct weft_arena *arena, const void *data, size_t length);
/* Moves a string from malloc into the arena. */
char *weft_arena_adopt(struct weft_arena *arena, char *text);
WEFT_PRINTF(2, 3) char *weft_arena_format(struct weft_arena *arena, const char *format, ...);

/* How much has been handed out. */
size_t weft_arena_bytes(const struct weft_arena *arena);

#endif
