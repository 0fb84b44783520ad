#include "sim/engine/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { EXIT_CANNOT_RUN = 3 };

void *weft_need(void *memory)
{
    if (!memory) {
        fputs("error: weft ran out of memory\n", stderr);
        _exit(EXIT_CANNOT_RUN);
    }
    return memory;
}

void *weft_sim_calloc(size_t count, size_t size)
{
    return weft_need(calloc(WEFT_MAX(count, 1), size));
}

char *weft_string_vformat(const char *format, va_list arguments)
{
    char *text;
    return weft_need(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *weft_string_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = weft_string_vformat(format, arguments);
    va_end(arguments);
    return text;
}

void *weft_sim_grow(void *array, size_t *capacity, size_t needed, size_t size)
{
    if (needed <= *capacity) {
        return array;
    }
    size_t grown = WEFT_MAX(needed, 2 * *capacity + 2);
    char *moved = weft_need(reallocarray(array, grown, size));
    memset(moved + *capacity * size, 0, (grown - *capacity) * size);
    *capacity = grown;
    return moved;
}
