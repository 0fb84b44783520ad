/* Tells failures apart by what went wrong, and not by when or with which numbers. */
#ifndef WEFT_CAUSE_H
#define WEFT_CAUSE_H

#include "scenarios/report/result.h"

/* Text that is equal for two results with one cause. The caller frees it. */
char *weft_cause_of(const struct weft_result *result);

/* As that, but also tells runs that cannot finish apart by where they wait. For grouping. */
char *weft_cause_with_waits(const struct weft_result *result);

/* Drops all of its output that its cause does not depend on. */
void weft_cause_trim_output(struct weft_result *result);

bool weft_cause_is(const struct weft_result *result, const char *cause);

#endif
