/* Joins a scenario's faults to a simulated run. */
#include <stdlib.h>

#include "core/base/probe.h"
#include "scenarios/coverage/features.h"
#include "scenarios/faults/effect.h"
#include "scenarios/faults/portable/decorator.h"
#include "sim/engine/journal.h"

WEFT_REGISTERED_DECLARE(weft_fault_effects, const struct weft_fault_effect);

WEFT_EVENT_TYPE(weft_event_fault_begin, "fault.begin", {"index"});
WEFT_EVENT_TYPE(weft_event_fault_end, "fault.end", {"index"});

struct state {
    struct weft_faults faults;
    struct weft_run *run;
    struct weft_sim_fault **sims;
    bool listens_to_probes;
    bool judged;
    struct weft_decorator **decorators;
    size_t decorator_count;
};

static struct weft_sim_fault *sim_of(struct weft_fault *fault)
{
    return WEFT_CONTAINER_OF(fault->set, struct state, faults)->sims[fault->index];
}

static void apply(struct weft_sim_fault *sim, void (*step)(struct weft_sim_fault *sim))
{
    if (step) {
        step(sim);
    }
}

static void schedule(struct weft_fault *fault, uint64_t delay_ns)
{
    struct weft_sim_fault *sim = sim_of(fault);
    weft_engine_schedule(sim->actor->engine, &sim->wake, sim->actor->engine->now_ns + delay_ns);
}

static void wake(struct weft_task *task)
{
    weft_fault_wake(WEFT_CONTAINER_OF(task, struct weft_sim_fault, wake)->fault);
}

static uint32_t chance(struct weft_fault *fault, double probability, uint32_t max)
{
    return weft_chance(sim_of(fault)->actor, probability, max);
}

static void settle(struct weft_task *task)
{
    struct weft_sim_fault *sim = WEFT_CONTAINER_OF(task, struct weft_sim_fault, settle);
    sim->effect->begin(sim);
}

static void begin(struct weft_fault *fault)
{
    struct weft_sim_fault *sim = sim_of(fault);
    weft_record(sim->actor, WEFT_EVENT(weft_event_fault_begin, (int64_t)fault->index));
    apply(sim, sim->effect->arm);
    if (sim->effect->begin) {
        weft_engine_schedule(sim->actor->engine, &sim->settle, sim->actor->engine->now_ns);
    }
}

static void end(struct weft_fault *fault)
{
    struct weft_sim_fault *sim = sim_of(fault);
    weft_record(sim->actor, WEFT_EVENT(weft_event_fault_end, (int64_t)fault->index));
    apply(sim, sim->effect->end);
}

static const struct weft_fault_host host = {schedule, chance, begin, end};

static void see_event(void *fault, struct weft_actor *actor, const struct weft_event *event)
{
    weft_fault_see_event(fault, event, weft_process_name(actor), actor->node);
}

static void see_probe(const struct weft_probe *probe, void *context)
{
    struct state *state = context;
    const struct weft_resident *resident = weft_resident_current();
    const struct weft_actor *actor = resident ? weft_resident_actor(resident) : NULL;
    for (size_t i = 0; i < state->faults.count; i++) {
        weft_fault_see_probe(&state->faults.items[i], probe->name, actor ? actor->name : "",
                             actor ? actor->node : WEFT_NO_NODE);
    }
}

static const struct weft_fault_effect *effect_of(const struct weft_fault_kind *kind)
{
    /* Kinds that act only above the device. */
    static const struct weft_fault_effect none = {0};
    WEFT_REGISTERED_FOREACH(weft_fault_effects, const struct weft_fault_effect, effect) {
        if (effect->kind == kind) {
            return effect;
        }
    }
    return &none;
}

static void add(struct state *state, struct weft_fault *fault)
{
    struct weft_engine *engine = state->run->world.engine;
    const struct weft_fault_effect *effect = effect_of(fault->kind);
    struct weft_sim_fault *sim = weft_sim_calloc(1, WEFT_MAX(effect->state_size, sizeof *sim));
    *sim = (struct weft_sim_fault){
        .fault = fault,
        .run = state->run,
        .actor = weft_actor_create(engine, WEFT_NO_NODE, "%s fault", fault->kind->kind.name),
        .effect = effect,
        .wake.run = wake,
        .settle.run = settle,
    };
    state->sims[fault->index] = sim;
    if (fault->timing->when.type) {
        weft_journal_listen(engine, fault->timing->when.type, see_event, fault);
    }
    state->listens_to_probes |= fault->timing->when.probe != NULL;
    apply(sim, effect->start);
}

static void *start(struct weft_run *run)
{
    if (weft_scenario_faults(run->scenario)->faults.count == 0) {
        return NULL;
    }
    struct state *state = WEFT_NEW(struct state);
    state->run = run;
    weft_faults_init(&state->faults, run->scenario, &host);
    state->sims = weft_sim_calloc(state->faults.count, sizeof *state->sims);
    for (size_t i = 0; i < state->faults.count; i++) {
        add(state, &state->faults.items[i]);
    }
    if (state->listens_to_probes) {
        weft_probe_listen(see_probe, state);
    }
    weft_faults_start(&state->faults);
    return state;
}

static void gate_opened(void *context)
{
    weft_faults_gate_opened(&((struct state *)context)->faults);
}

static void collect(struct state *state)
{
    uint64_t *fired = weft_verdict_counter(state->run->world.engine, "faults.fired");
    *fired = 0;
    for (size_t i = 0; i < state->faults.count; i++) {
        apply(state->sims[i], state->sims[i]->effect->collect);
        *fired += state->faults.items[i].touched;
    }
}

/*
 * About the first fault that had to touch something and did not, for the caller to free; or NULL.
 */
static char *idle_message(struct state *state)
{
    collect(state);
    char *message = NULL;
    for (size_t i = 0; !message && i < state->faults.count && state->run->options->calm; i++) {
        message = weft_fault_idle_message(&state->faults.items[i]);
    }
    return message;
}

static void judge(void *context)
{
    struct state *state = context;
    state->judged = true;
    char *message = idle_message(state);
    if (message) {
        weft_verdict_fail(state->run->world.engine, WEFT_FAILURE_EXPECTATION, "%s", message);
    }
    free(message);
}

static void report(void *context, struct weft_result *)
{
    struct state *state = context;
    char *message = idle_message(state);
    if (message && !state->judged) {
        weft_run_object(state->run, message);
    }
    free(message);
    for (size_t i = 0; i < state->faults.count; i++) {
        if (state->faults.items[i].touched > 0) {
            weft_features_reach_fault(state->run, state->faults.items[i].kind->kind.name);
        }
    }
}

/* What happens while the run is taken down sets nothing off. */
static void stop(void *context)
{
    struct state *state = context;
    if (state->listens_to_probes) {
        weft_probe_listen(NULL, NULL);
    }
    for (size_t i = 0; i < state->faults.count; i++) {
        state->faults.items[i].phase = WEFT_FAULT_OVER;
        weft_engine_cancel(state->run->world.engine, &state->sims[i]->wake);
        weft_engine_cancel(state->run->world.engine, &state->sims[i]->settle);
    }
}

static void destroy(void *context)
{
    struct state *state = context;
    for (size_t i = 0; i < state->faults.count; i++) {
        apply(state->sims[i], state->sims[i]->effect->destroy);
        free(state->sims[i]);
    }
    for (size_t i = 0; i < state->decorator_count; i++) {
        weft_decorator_destroy(state->decorators[i]);
    }
    free(state->decorators);
    free(state->sims);
    weft_faults_release(&state->faults);
    free(state);
}

static void decorate(void *context, struct weft_resident *resident,
                     struct weft_member_options *options)
{
    struct state *state = context;
    const struct weft_actor *actor = weft_resident_actor(resident);
    struct weft_decorator *decorator =
        weft_decorator_create(&state->faults, actor->name, actor->node, false, options);
    if (decorator) {
        *WEFT_APPEND(state->decorators, state->decorator_count) = decorator;
    }
}

static bool fail_allocation(void *context, struct weft_resident *resident)
{
    const struct weft_actor *actor = weft_resident_actor(resident);
    return weft_faults_fail_allocation(&((struct state *)context)->faults, actor->name,
                                       actor->node);
}

static const struct weft_run_hook hook = {
    .name = "faults",
    .stage = WEFT_STAGE_FAULTS,
    .start = start,
    .gate_opened = gate_opened,
    .judge = judge,
    .report = report,
    .stop = stop,
    .destroy = destroy,
    .decorate = decorate,
    .fail_allocation = fail_allocation,
};
WEFT_REGISTER(weft_run_hooks, hook);
