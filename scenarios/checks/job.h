/* Holds each job's gates to their invariants, from what its processes are seen to do. */
#ifndef WEFT_CHECKS_JOB_H
#define WEFT_CHECKS_JOB_H

#include "sim/engine/engine.h"

/* Every simulated run has one. It must last as long as the engine records events. */
void *weft_job_checker_start(struct weft_engine *engine);
void weft_job_checker_destroy(void *state);

#endif
