/* --coverage: gathers what the command's runs reach, in whichever forks they happen. */
#ifndef WEFT_COVERAGE_SESSION_H
#define WEFT_COVERAGE_SESSION_H

#include <stdint.h>

/* Whether runs in this process count. */
bool weft_coverage_active(void);

/* They do not, from now on. */
void weft_coverage_suspend(void);

/* A run has reached something. A process must do its scenario's seeds in rising order. */
void weft_coverage_reach(const char *group, const char *name, const char *scenario, uint64_t seed);

#endif
