/*
 * A scenario's faults as one real process applies them to itself, above the device. Each process
 * counts its own events, `skip` and `count`.
 */
#ifndef WEFT_FAULT_LOCAL_H
#define WEFT_FAULT_LOCAL_H

#include "core/job/member.h"
#include "scenarios/format/scenario.h"

struct weft_local_faults;

struct weft_local_process {
    struct weft_name name;
    uint32_t node;
    uint64_t seed;
    /* Either may be called from within `observe` or a probe. The touch is already counted. */
    void (*pause)(void *context, uint64_t duration_ns);
    void (*crash)(void *context);
    void *context;
};

/* Why the scenario's faults need the simulator, for the caller to free; NULL if they do not. */
char *weft_local_faults_obstacle(const struct weft_scenario *scenario);

/*
 * Call it once the transport is open and before it is used: it may wrap what `options` points to.
 * NULL, which the functions below accept, if the scenario has no faults.
 */
struct weft_local_faults *weft_local_faults_create(const struct weft_scenario *scenario,
                                                   const struct weft_local_process *process,
                                                   struct weft_member_options *options);

/* After the transport has closed, and before the loop goes. */
void weft_local_faults_destroy(struct weft_local_faults *local);

void weft_local_faults_gate_opened(struct weft_local_faults *local);
void weft_local_faults_observe(struct weft_local_faults *local, const struct weft_event *event);
bool weft_local_faults_fail_allocation(struct weft_local_faults *local);

/* How many things the faults have acted on in this process. */
uint64_t weft_local_faults_fired(const struct weft_local_faults *local);

#endif
