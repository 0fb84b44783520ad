/* What a kind of fault does to a simulated run. */
#ifndef WEFT_FAULT_EFFECT_H
#define WEFT_FAULT_EFFECT_H

#include "scenarios/faults/portable/fault.h"
#include "scenarios/runner/hook.h"

/* The first member of an effect's own state, the rest of which starts at zero. */
struct weft_sim_fault {
    struct weft_fault *fault; /* Its keys, and the count of what it has touched. */
    struct weft_run *run;
    struct weft_actor *actor;
    /* Private. */
    const struct weft_fault_effect *effect;
    struct weft_task wake;
    struct weft_task settle;
};

/* The name that selectors know an actor by. */
static inline const char *weft_process_name(const struct weft_actor *actor)
{
    return actor->process ? actor->process->name : actor->name;
}

/* WEFT_REGISTER(weft_fault_effects, variable). Every function is optional. */
struct weft_fault_effect {
    const struct weft_fault_kind *kind;
    size_t state_size;
    /* At time 0, before any workload. */
    void (*start)(struct weft_sim_fault *sim);
    /* It begins, perhaps in the middle of an event: change nothing that calls back. */
    void (*arm)(struct weft_sim_fault *sim);
    /* Follows `arm` at the same time, from the engine. */
    void (*begin)(struct weft_sim_fault *sim);
    void (*end)(struct weft_sim_fault *sim);
    /* Brings `fault->touched` up to date. May be repeated. */
    void (*collect)(struct weft_sim_fault *sim);
    /* The fabric and the devices have gone. */
    void (*destroy)(struct weft_sim_fault *sim);
};

#endif
