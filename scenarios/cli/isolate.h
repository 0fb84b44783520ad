/* Work done in a forked child, so that a crash or an endless loop costs only that work. */
#ifndef WEFT_ISOLATE_H
#define WEFT_ISOLATE_H

#include "scenarios/report/result.h"

/*
 * Calls `work` in a child, and returns the value that it returned, for the caller to release.
 * If the child dies, or takes more than `timeout_ns` of real time (0 for no limit), returns NULL
 * and makes `casualty` a `crash` failure or an error. The child never outlives this process.
 */
json_t *weft_isolate(json_t *(*work)(void *context), void *context, uint64_t timeout_ns,
                     struct weft_result *casualty);

/* From now on, TERM, INT, HUP, USR1 and USR2 that come while a child works are passed to it. */
void weft_isolate_forward_signals(void);

/* Whether one of the first three has come since. */
bool weft_isolate_interrupted(void);

/* Real time, from an arbitrary start. */
uint64_t weft_wall_clock_ns(void);

#endif
