/* A scenario's `programs` on real verbs: each is a job, and they run one after another. */
#ifndef WEFT_VERBS_PROGRAMS_H
#define WEFT_VERBS_PROGRAMS_H

#include "scenarios/cli/command.h"

/* Why its programs need the simulator; NULL if they do not, or there are none. */
const char *weft_real_programs_obstacle(const struct weft_scenario *scenario);

void weft_real_programs_run(const struct weft_run_request *request, struct weft_result *result);

#endif
