/* One simulated run, by seed or by schedule, with what was decided on the way. */
#ifndef WEFT_TRIAL_H
#define WEFT_TRIAL_H

#include "scenarios/explore/landmarks.h"
#include "scenarios/runner/run.h"
#include "sim/explore/recorder.h"

/* What stays the same from one trial of a scenario to the next. */
struct weft_subject {
    const struct weft_scenario *scenario;
    struct weft_platform *platform;
    bool strict;
    uint64_t timeout_ns; /* Of real time, for an isolated trial; 0 for none. */
};

/* Optional callbacks, as in struct weft_run_options. */
struct weft_onlooker {
    void (*starting)(void *context, struct weft_run *run);
    void (*ended)(void *context, struct weft_run *run);
    void *context;
};

struct weft_plan {
    uint64_t seed;
    /* If not NULL, the answers. The seed then only says whether the run counts as calm. */
    const struct weft_schedule *script;
    /* Explores failing calls: the seed answers what the script does not, and giving up passes. */
    bool failing_calls;
    bool recorded;
    enum weft_recording recording;
    enum weft_anchoring anchoring;
    const struct weft_landmarks *expected; /* Optional: where an earlier run went. */
    bool passthrough;
    struct weft_trace_file trace;
    struct weft_onlooker onlooker;
};

struct weft_trial {
    struct weft_result result;
    /* Only if the plan is `recorded`. */
    struct weft_schedule schedule;
    struct weft_landmarks landmarks;
    size_t landmarks_met; /* Of the expected ones, before the first that was missed. */
    bool spoils_process;
    bool survived; /* False if its process died or ran out of time, and so recorded nothing. */
};

/* Both initialise `trial`. The second runs in a fork, and reports its death as the result. */
void weft_trial_run(const struct weft_subject *subject, const struct weft_plan *plan,
                    struct weft_trial *trial);
void weft_trial_isolate(const struct weft_subject *subject, const struct weft_plan *plan,
                        struct weft_trial *trial);

void weft_trial_release(struct weft_trial *trial);

#endif
