#include "core/base/system.h"

#include <stdarg.h>
#include <stdckdint.h>
#include <stdio.h>
#include <string.h>

enum { MESSAGE_BYTES = 1024 };

void *weft_calloc(struct weft_system *system, size_t count, size_t size)
{
    size_t bytes;
    if (ckd_mul(&bytes, count, size)) {
        return NULL;
    }
    void *memory = weft_alloc(system, bytes);
    return memory ? memset(memory, 0, bytes) : NULL;
}

void *weft_duplicate(struct weft_system *system, const void *data, size_t length)
{
    char *copy = weft_alloc(system, length + 1);
    if (!copy) {
        return NULL;
    }
    if (length > 0) {
        memcpy(copy, data, length);
    }
    copy[length] = '\0';
    return copy;
}

void weft_warn(struct weft_system *system, const char *format, ...)
{
    char message[MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    system->ops->warn(system, message);
}

void weft_fail(struct weft_system *system, enum weft_failure_kind kind, const char *format, ...)
{
    char message[MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    system->ops->fail(system, kind, message);
}
