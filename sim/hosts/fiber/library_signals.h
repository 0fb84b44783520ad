/* A rank's own signal handlers and timers. */
#ifndef WEFT_FIBER_LIBRARY_SIGNALS_H
#define WEFT_FIBER_LIBRARY_SIGNALS_H

#include <signal.h>

#include "sim/hosts/fiber/fiber.h"

/* Calls the running rank's handler for a signal. Returns false if it has none. */
bool weft_signals_handle(siginfo_t *info, void *context);

/* When its first timer expires, or WEFT_NEVER. */
uint64_t weft_signals_due_ns(const struct weft_fiber *fiber);

/* Sends the running rank the signal of each of its timers that has expired. */
void weft_signals_expire(void);

#endif
