/* The checker of transfers, credits and regions, for tests that feed it events themselves. */
#ifndef WEFT_CHECKS_FRAGMENT_H
#define WEFT_CHECKS_FRAGMENT_H

#include "sim/engine/engine.h"

/* With `damaged_packets`, one end's count of credits is not held against the other's. */
void *weft_fragment_checker_start(struct weft_engine *engine, bool damaged_packets);
void weft_fragment_checker_destroy(void *state);

#endif
