/* The `coverage` member of a result file, and the folder that people read it in. */
#ifndef WEFT_COVERAGE_REPORT_H
#define WEFT_COVERAGE_REPORT_H

#include "scenarios/report/report.h"

/*
 * Takes over `coverage` as that member, and writes it out in a new folder under --out: coverage,
 * or coverage-2 and so on. On failure says why.
 */
WEFT_MUST_CHECK bool weft_coverage_report(json_t *coverage, struct weft_report *report);

/* The same for the sum of an array of such members, as from shards. */
WEFT_MUST_CHECK bool weft_coverage_report_sum(json_t *parts, struct weft_report *report);

/* As weft_scratch_create, but says itself why it failed. */
char *weft_coverage_scratch(void);

#endif
