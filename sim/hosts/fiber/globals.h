/*
 * Each rank's copy of a program's global variables. One copy at a time is in place, at the
 * addresses that the code uses, and stays there until another is needed.
 */
#ifndef WEFT_FIBER_GLOBALS_H
#define WEFT_FIBER_GLOBALS_H

#include "sim/engine/heap.h"
#include "sim/hosts/fiber/image.h"

struct weft_globals {
    const struct weft_image *image;
    char *copied; /* The regions that are copied, one after another. */
    char *paged;  /* The others likewise, or NULL. */
    bool fresh;   /* They have never been in place, and hold nothing yet. */
};

/* As the program starts with them. */
void weft_globals_init(struct weft_globals *globals, const struct weft_image *image,
                       struct weft_heap *heap);
void weft_globals_release(struct weft_globals *globals);

void weft_globals_install(struct weft_globals *globals);

/* Where the rank's byte at `address`, which may be anywhere, is at the moment. It has run. */
void *weft_globals_locate(const struct weft_globals *globals, uintptr_t address);

#endif
