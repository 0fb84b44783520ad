/* How workloads, faults and checkers join every simulated run. */
#ifndef WEFT_RUN_HOOK_H
#define WEFT_RUN_HOOK_H

#include "core/job/member.h"
#include "scenarios/runner/run.h"
#include "sim/engine/verdict.h"
#include "sim/hosts/resident.h"

/* Read these freely. */
struct weft_run {
    const struct weft_scenario *scenario;
    const struct weft_run_options *options;
    struct weft_world world;
    uint64_t gate_ns; /* When the start-up gate opened, or WEFT_NEVER. */
};

/* Hooks are called by stage and then by name, and destroyed in the opposite order. */
enum weft_run_stage { WEFT_STAGE_CHECKS, WEFT_STAGE_FAULTS, WEFT_STAGE_WORKLOADS };

/* WEFT_REGISTER(weft_run_hooks, variable). All but `start` are optional. */
struct weft_run_hook {
    const char *name;
    enum weft_run_stage stage;
    /*
     * Once in a process, before any run and before forking for them; `weft check` calls it too.
     * For bad input, such as a missing program, returns a complete message for the caller to free.
     */
    char *(*prepare)(const struct weft_scenario *scenario);
    /* At time 0. Returns the state that the rest are given, or NULL to stay out of this run. */
    void *(*start)(struct weft_run *run);
    /* `at` and `start` count from now. In a run without a gate this follows the last `start`. */
    void (*gate_opened)(void *state);
    /* The last hold has been released. Called once: a hook may hold again, to stop services. */
    void (*wind_down)(void *state);
    /* When its work last moved, or will next move, if weft_verdict_progress has not been told. */
    uint64_t (*progress_ns)(void *state);
    /* The run has finished and nothing has failed so far. Objects with weft_verdict_fail. */
    void (*judge)(void *state);
    /* However the run ended, before `expect` is applied: may add to the result. */
    void (*report)(void *state, struct weft_result *result);
    /* Ends the hook's processes. The fabric and the devices are still there. */
    void (*stop)(void *state);
    /* Every hook has stopped, and the fabric and the devices have gone; the engine has not. */
    void (*destroy)(void *state);

    /* A runtime process has opened its transport, and not yet used it: may wrap `port`, `rdma`. */
    void (*decorate)(void *state, struct weft_resident *resident,
                     struct weft_member_options *options);
    /* Whether this allocation by a runtime process is to fail. */
    bool (*fail_allocation)(void *state, struct weft_resident *resident);
};

/* A workload holds the run while it has work. The run has finished when nothing holds it. */
void weft_run_hold(struct weft_run *run);
void weft_run_release(struct weft_run *public);

/* From `start`: this run has a gate. The first weft_run_open_gate then opens it. */
void weft_run_expect_gate(struct weft_run *run);
void weft_run_open_gate(struct weft_run *run);

/* What a program wrote to descriptor 1 or 2: kept for `expect` and reports, or passed through. */
void weft_run_output(struct weft_run *public, int descriptor, const void *data, size_t length);

/* Something that makes the run doubtful, such as an unused device. --strict fails on it. */
WEFT_PRINTF(2, 3) void weft_run_warn(struct weft_run *run, const char *format, ...);

/* From `report`: why the run proved nothing, if it failed as expected. The first is kept. */
void weft_run_object(struct weft_run *run, const char *reason);

/* These ask every hook. */
void weft_run_decorate(struct weft_run *run, struct weft_resident *resident,
                       struct weft_member_options *options);
bool weft_run_fail_allocation(struct weft_run *run, struct weft_resident *resident);

#endif
