/* Exploring one scenario: many seeds, or each call failed in turn, and what they found. */
#ifndef WEFT_EXPLORATION_H
#define WEFT_EXPLORATION_H

#include "scenarios/cli/input.h"

struct weft_explore_options {
    uint64_t first_seed;
    uint64_t seeds;
    uint64_t time_ns; /* For each scenario; 0 for no limit. */
    unsigned jobs;
    uint32_t shard; /* From 1. */
    uint32_t shards;
    bool keep_going;
    bool fail_calls;
    bool show_output;
};

/* Prints the scenario's verdicts, and adds its runs and a record of the sweep to the report.
 * Returns false for bad input, having said why. */
bool weft_explore(const struct weft_input *input, const struct weft_scenario *scenario,
                  const struct weft_explore_options *options, struct weft_report *report);

#endif
