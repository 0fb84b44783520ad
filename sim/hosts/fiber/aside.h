/* A stack that all fibers borrow for the runtime's work, and which is therefore always in cache. */
#ifndef WEFT_FIBER_ASIDE_H
#define WEFT_FIBER_ASIDE_H

/* Calls `work`, which must not yield but may end the fiber. Backtraces lead on to the caller. */
void weft_fiber_aside(void (*work)(void *context), void *context);

/* The fiber that had the stack has ended. */
void weft_fiber_aside_reset(void);

#endif
