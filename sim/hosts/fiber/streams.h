/* A rank's standard streams, which lead to its resident's descriptors, and the files it opens. */
#ifndef WEFT_FIBER_STREAMS_H
#define WEFT_FIBER_STREAMS_H

#include "sim/hosts/fiber/fiber.h"

void weft_streams_open(struct weft_fiber *fiber);

/* The running fiber's. */
void weft_streams_flush(struct weft_fiber *fiber);

/* In a child of fork, which has no resident: the streams become its real descriptors 0 to 2. */
void weft_streams_make_real(struct weft_fiber *fiber);

/* What is still buffered is lost, as when a process is killed. */
void weft_streams_close(struct weft_fiber *fiber);

#endif
