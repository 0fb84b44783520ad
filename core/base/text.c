#include "core/base/text.h"

#include <stdarg.h>
#include <stdio.h>

void weft_text_printf(struct weft_text *text, const char *format, ...)
{
    if (text->status != WEFT_OK) {
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    size_t needed = text->length + (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    if (needed > text->capacity) {
        char *data = text->system->ops->resize(text->system, text->data, 2 * needed);
        if (!data) {
            text->status = WEFT_ERR_MEMORY;
            return;
        }
        text->data = data;
        text->capacity = 2 * needed;
    }
    va_start(arguments, format);
    vsnprintf(text->data + text->length, needed - text->length, format, arguments);
    va_end(arguments);
    text->length = needed - 1;
}

const char *weft_text_string(const struct weft_text *text)
{
    return text->data ? text->data : "";
}

void weft_text_release(struct weft_text *text)
{
    weft_free(text->system, text->data);
    *text = (struct weft_text){.system = text->system};
}
