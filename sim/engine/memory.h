/* The harness's own memory. Nothing here returns NULL: lacking memory, weft exits with status 3. */
#ifndef WEFT_SIM_MEMORY_H
#define WEFT_SIM_MEMORY_H

#include <stdarg.h>
#include <stddef.h>

#include "core/base/macros.h"

/* Passes on what an allocator returned. */
void *weft_need(void *memory);

/* Release all of these with free(). */
void *weft_sim_calloc(size_t count, size_t size);
WEFT_PRINTF(1, 2) char *weft_string_format(const char *format, ...);
WEFT_PRINTF(1, 0) char *weft_string_vformat(const char *format, va_list arguments);

/* Makes room for `needed` elements in an array that has room for `*capacity`. New ones are zero. */
void *weft_sim_grow(void *array, size_t *capacity, size_t needed, size_t size);

#define WEFT_NEW(type) ((type *)weft_sim_calloc(1, sizeof(type)))
#define WEFT_RESERVE(array, capacity, needed)                                                      \
    ((needed) > (capacity)                                                                         \
         ? (void)((array) = weft_sim_grow((array), &(capacity), (needed), sizeof *(array)))        \
         : (void)0)

#endif
