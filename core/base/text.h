/* A growing string, for dumps and for saying what a process waits on. */
#ifndef WEFT_TEXT_H
#define WEFT_TEXT_H

#include "core/base/system.h"

/* Set `system` and leave the rest at zero. */
struct weft_text {
    struct weft_system *system;
    char *data;
    size_t length;
    size_t capacity;
    /* WEFT_ERR_MEMORY once an append has failed; later ones then do nothing. */
    enum weft_status status;
};

WEFT_PRINTF(2, 3) void weft_text_printf(struct weft_text *text, const char *format, ...);

/* Never NULL. Valid until the next append. */
const char *weft_text_string(const struct weft_text *text);

/* Leaves it empty and usable. */
void weft_text_release(struct weft_text *text);

#endif
