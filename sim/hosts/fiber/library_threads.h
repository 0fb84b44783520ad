/* What the rest of the host must know of a rank's OpenMP threads. */
#ifndef WEFT_FIBER_LIBRARY_THREADS_H
#define WEFT_FIBER_LIBRARY_THREADS_H

#include "sim/hosts/fiber/fiber.h"

/* What each rank needs its own copy of. Call it once the program is loaded. */
struct weft_region *weft_threads_openmp_regions(size_t *count);

/* As a rank starts: sets how many threads it gets. */
void weft_threads_begin(void);

/* Whether the caller is in a parallel region of several threads, where time cannot pass. */
bool weft_threads_running(void);

#endif
