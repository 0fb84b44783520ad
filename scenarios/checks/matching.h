/* The checker of matching, for tests that feed it events themselves. */
#ifndef WEFT_CHECKS_MATCHING_H
#define WEFT_CHECKS_MATCHING_H

#include "sim/engine/engine.h"

void *weft_matching_checker_start(struct weft_engine *engine, uint32_t first_sequence);
void weft_matching_checker_destroy(void *state);

#endif
