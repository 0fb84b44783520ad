/* Runs numbered trials in forked workers. A worker that crashes or spins costs one trial. */
#ifndef WEFT_SWEEP_H
#define WEFT_SWEEP_H

#include "scenarios/explore/trial.h"

struct weft_sweep {
    const struct weft_subject *subject;
    /* Trials `first` to `end - 1` are begun in order. Callbacks may lower `end`. */
    uint64_t first;
    uint64_t end;
    unsigned jobs;
    uint64_t covered; /* Start at 0. Trials before it have added to coverage, and do not again. */
    bool fresh;       /* Gives each trial a process of its own, even when it needs none. */

    /* In a worker: runs that trial, and initialises `trial`. */
    void (*run)(struct weft_sweep *sweep, uint64_t number, struct weft_trial *trial);
    /*
     * In the caller's process, in order of number whatever the jobs: takes over `result`. It is
     * NULL for an exact pass with nothing to say.
     */
    void (*finished)(struct weft_sweep *sweep, uint64_t number, struct weft_result *result);
    /* A few times a second. False ends the sweep once the trials under way have finished. */
    bool (*tick)(struct weft_sweep *sweep);
};

/* An interrupt ends it at once. Returns the number after the last trial passed to `finished`. */
uint64_t weft_sweep_run(struct weft_sweep *sweep);

#endif
