/* Fails a run whose events break an invariant of I/O forwarding. Every simulated run starts it. */
#ifndef WEFT_CHECKS_IOF_H
#define WEFT_CHECKS_IOF_H

#include "sim/engine/engine.h"

void *weft_iof_checker_start(struct weft_engine *engine);

/* No event may follow. */
void weft_iof_checker_destroy(void *state);

#endif
