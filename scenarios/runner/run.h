/* One simulated run of a scenario. A process may do any number, one after another. */
#ifndef WEFT_RUN_H
#define WEFT_RUN_H

#include <stdio.h>

#include "scenarios/report/result.h"
#include "sim/engine/choice.h"
#include "sim/fabric/platform.h"

struct weft_run;

struct weft_trace_file {
    FILE *stream;     /* NULL for none. */
    const char *name; /* One that ends in .json selects Chrome's format. May be NULL. */
};

struct weft_run_options {
    uint64_t seed;                  /* Labels the result. The strategy makes the choices. */
    struct weft_strategy *strategy; /* Fresh for each run. */
    /* Timings, the digest and idle faults are judged: the strategy is seed 0's. */
    bool calm;
    bool strict;
    bool passthrough; /* Programs use weft's own standard streams. */
    struct weft_trace_file trace;

    /* Optional: called before any hook starts, and once `result` is judged. */
    void (*starting)(void *context, struct weft_run *run);
    void (*ended)(void *context, struct weft_run *run, struct weft_result *result);
    void *context;
};

/*
 * Loads the scenario's platform, which a process can do only once, and checks what only the
 * simulator knows. For bad input returns NULL, with a complete message in `*error` to free.
 */
struct weft_platform *weft_run_prepare(const struct weft_scenario *scenario, char **error);

/* Initialises `result`, which the caller releases. All else is freed before it returns. */
void weft_run_scenario(const struct weft_scenario *scenario, struct weft_platform *platform,
                       const struct weft_run_options *options, struct weft_result *result);

#endif
