/* A stack that all fibers borrow for the runtime's work, and which is therefore always in cache. */
#ifndef WEFT_FIBER_ASIDE_H
#define WEFT_FIBER_ASIDE_H

struct weft_fiber;

/* Calls `work` there, or in place if it is taken. Backtraces lead on to the caller. */
void weft_fiber_aside(void (*work)(void *context), void *context);

/* It has ended, perhaps while it had the stack. */
void weft_fiber_aside_forget(const struct weft_fiber *fiber);

#endif
