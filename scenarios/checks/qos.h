/* Fails a run whose events break an invariant of channels. Every simulated run starts it. */
#ifndef WEFT_CHECKS_QOS_H
#define WEFT_CHECKS_QOS_H

#include "sim/engine/engine.h"

void *weft_qos_checker_start(struct weft_engine *engine);

/* No event may follow. */
void weft_qos_checker_destroy(void *state);

#endif
