/* Where in its program a rank is. Only frames of the program and its own libraries count. */
#ifndef WEFT_FIBER_SITES_H
#define WEFT_FIBER_SITES_H

#include "sim/engine/site.h"
#include "sim/hosts/fiber/fiber.h"

/* The site of the call that the running fiber is in, with its chain of callers. */
const struct weft_site *weft_fiber_site(struct weft_fiber *fiber, const char *call,
                                        const void *return_address);

/* Forgets the sites of a run that is ending. */
void weft_fiber_sites_forget(void);

/* "MPI_Send (ring.c:12)". The caller frees it. */
char *weft_fiber_describe_call(struct weft_engine *engine, const char *call,
                               const void *return_address);

/* The running fiber's frames, innermost first. Returns how many it stored. */
size_t weft_fiber_backtrace(struct weft_frame *frames, size_t capacity);

#endif
