/* Holds a finished run to what its scenario expects. */
#ifndef WEFT_JUDGE_H
#define WEFT_JUDGE_H

#include "scenarios/report/result.h"

#define WEFT_KNOWN_FAILURE_GONE                                                                    \
    "no seed shows the known failure; if it is fixed, remove known_failure"

struct weft_judging {
    /* The calm simulated schedule, to which alone latency, throughput and the digest apply. */
    bool calm;
    bool strict;
    const char *objection; /* Optional: why even the expected failure is no pass. */
};

/*
 * Applies `expect`, but for `finish_within`, then `known_failure` and --strict. A result that is
 * not `simulated` lists in `left_out` what could not be applied.
 */
void weft_judge(const struct weft_scenario *scenario, struct weft_judging judging,
                struct weft_result *result);

/* The last of those steps alone. It may be repeated. */
void weft_judge_strictly(struct weft_result *result);

#endif
