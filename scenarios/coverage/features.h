/* What protocol coverage counts. A hook here follows each run for it. */
#ifndef WEFT_COVERAGE_FEATURES_H
#define WEFT_COVERAGE_FEATURES_H

#include <jansson.h>

struct weft_run;

/* Everything that a run could reach, as unreached protocol coverage. */
json_t *weft_features_list(void);

/* A fault of that kind has touched something in this run. */
void weft_features_reach_fault(struct weft_run *run, const char *kind);

#endif
