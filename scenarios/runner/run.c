#include "scenarios/runner/run.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/assert.h"
#include "core/base/probe.h"
#include "scenarios/format/quantity.h"
#include "scenarios/format/settings.h"
#include "scenarios/report/judge.h"
#include "scenarios/runner/hook.h"
#include "sim/device/devices.h"
#include "sim/engine/journal.h"

WEFT_REGISTERED_DECLARE(weft_run_hooks, const struct weft_run_hook);

enum { MOST_HOOKS = 64, MOST_OUTPUT_BYTES = 64 << 20 };

/* Longer than any of the runtime's retries, so that a run still silent after it is stuck. */
static const uint64_t patience_ns = 60000000000;

struct member {
    const struct weft_run_hook *hook;
    void *state;
};

struct run {
    struct weft_run public;
    struct weft_result *result;
    struct member members[MOST_HOOKS];
    size_t member_count;
    size_t holds;
    bool gated;
    bool wound_down;
    bool finished;
    bool reported;
    bool can_fail_allocations;
    struct weft_task settle;
    size_t output_capacity;
    char *objection;
};

#define FOREACH_MEMBER(run, entry)                                                                 \
    for (struct member *entry = (run)->members; entry < (run)->members + (run)->member_count;      \
         entry++)

/* Calls a hook function that takes only its state, in each hook that has it. */
#define CALL_HOOKS(run, function)                                                                  \
    FOREACH_MEMBER(run, entry)                                                                     \
    {                                                                                              \
        if (entry->hook->function) {                                                               \
            entry->hook->function(entry->state);                                                   \
        }                                                                                          \
    }

static struct run *private_of(struct weft_run *run)
{
    return WEFT_CONTAINER_OF(run, struct run, public);
}

static int by_stage(const void *left, const void *right)
{
    const struct weft_run_hook *a = *(const struct weft_run_hook *const *)left;
    const struct weft_run_hook *b = *(const struct weft_run_hook *const *)right;
    return a->stage != b->stage ? (int)a->stage - (int)b->stage : strcmp(a->name, b->name);
}

static size_t sorted_hooks(const struct weft_run_hook **hooks)
{
    size_t count = 0;
    WEFT_REGISTERED_FOREACH(weft_run_hooks, const struct weft_run_hook, hook) {
        WEFT_ASSERT(count < MOST_HOOKS);
        hooks[count++] = hook;
    }
    qsort(hooks, count, sizeof *hooks, by_stage);
    return count;
}

struct probe_names {
    const char **items;
    size_t count;
};

static void list_probe(const struct weft_probe *probe, void *context)
{
    struct probe_names *names = context;
    *WEFT_APPEND(names->items, names->count) = probe->name;
}

static char *check_probes(const struct weft_bounds_map *probes)
{
    struct probe_names names = {0};
    weft_probe_visit(list_probe, &names);
    size_t count = names.count;
    *WEFT_APPEND(names.items, names.count) = NULL;
    qsort(names.items, count, sizeof *names.items, weft_compare_texts);
    char *error = NULL;
    for (size_t i = 0; !error && i < probes->count; i++) {
        const struct weft_named_bounds *entry = &probes->items[i];
        if (!bsearch(&entry->name, names.items, count, sizeof *names.items, weft_compare_texts)) {
            struct weft_arena *arena = weft_arena_create();
            error =
                weft_place_error(entry->node->place, weft_suggest(arena, entry->name, names.items),
                                 "unknown probe '%s'", entry->name);
            weft_arena_destroy(arena);
        }
    }
    free(names.items);
    return error;
}

struct weft_platform *weft_run_prepare(const struct weft_scenario *scenario, char **error)
{
    const struct weft_run_hook *hooks[MOST_HOOKS];
    size_t count = sorted_hooks(hooks);
    *error = check_probes(&scenario->expect.probes);
    for (size_t i = 0; !*error && i < count; i++) {
        *error = hooks[i]->prepare ? hooks[i]->prepare(scenario) : NULL;
    }
    if (*error) {
        return NULL;
    }
    const struct weft_network *network = &scenario->network;
    struct weft_platform_config config = {.nodes = scenario->nodes,
                                          .file = network->platform.text ? network->platform.name
                                                                         : NULL,
                                          .text = network->platform.text,
                                          .topology = network->topology,
                                          .bandwidth_bits_per_s = network->bandwidth_bits_per_s,
                                          .latency_ns = network->latency_ns};
    char *problem = NULL;
    struct weft_platform *platform = weft_platform_load(&config, &problem);
    if (!platform) {
        const struct weft_node *node =
            weft_node_at(weft_node_at(scenario->root, "network"), "platform");
        *error = weft_place_error(node->place, NULL, "%s", problem);
        free(problem);
    }
    return platform;
}

/* A task of its own, so that whoever released the last hold can finish first, or hold again. */
static void settle(struct weft_task *task)
{
    struct run *run = WEFT_CONTAINER_OF(task, struct run, settle);
    if (run->holds == 0 && !run->wound_down) {
        run->wound_down = true;
        CALL_HOOKS(run, wind_down);
    }
    if (run->holds == 0) {
        run->finished = true;
        weft_engine_stop(run->public.world.engine);
    }
}

void weft_run_hold(struct weft_run *run)
{
    private_of(run)->holds++;
}

void weft_run_release(struct weft_run *public)
{
    struct run *run = private_of(public);
    WEFT_ASSERT(run->holds > 0);
    if (--run->holds == 0) {
        weft_engine_schedule(public->world.engine, &run->settle, public->world.engine->now_ns);
    }
}

void weft_run_expect_gate(struct weft_run *run)
{
    private_of(run)->gated = true;
}

void weft_run_open_gate(struct weft_run *run)
{
    if (run->gate_ns == WEFT_NEVER) {
        run->gate_ns = run->world.engine->now_ns;
        weft_verdict_progress(run->world.engine);
        CALL_HOOKS(private_of(run), gate_opened);
    }
}

void weft_run_output(struct weft_run *public, int descriptor, const void *data, size_t length)
{
    struct run *run = private_of(public);
    struct weft_result *result = run->result;
    if (run->reported || length == 0) {
        return;
    }
    if (public->options->passthrough) {
        FILE *out = descriptor == 2 ? stderr : stdout;
        fwrite(data, 1, length, out);
        fflush(out);
        /* A program's output may be endless, so keep it only if it is to be judged. */
        const struct weft_output_expect *expect = &public->scenario->expect.output;
        if (expect->contains.count + expect->matches.count == 0) {
            return;
        }
    }
    if (result->output_length > MOST_OUTPUT_BYTES) {
        weft_verdict_note(public->world.engine,
                          "only the last 32 MiB of output are sure to be kept");
        memmove(result->output, result->output + result->output_length - MOST_OUTPUT_BYTES / 2,
                MOST_OUTPUT_BYTES / 2);
        result->output_length = MOST_OUTPUT_BYTES / 2;
    }
    WEFT_RESERVE(result->output, run->output_capacity, result->output_length + length + 1);
    memcpy(result->output + result->output_length, data, length);
    result->output_length += length;
    result->output[result->output_length] = '\0';
}

void weft_run_warn(struct weft_run *run, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = weft_string_vformat(format, arguments);
    va_end(arguments);
    weft_result_warn(private_of(run)->result, "%s", text);
    free(text);
}

void weft_run_object(struct weft_run *run, const char *reason)
{
    if (!private_of(run)->objection) {
        private_of(run)->objection = weft_string_copy(reason);
    }
}

void weft_run_decorate(struct weft_run *run, struct weft_resident *resident,
                       struct weft_member_options *options)
{
    FOREACH_MEMBER(private_of(run), entry)
    {
        if (entry->hook->decorate) {
            entry->hook->decorate(entry->state, resident, options);
        }
    }
}

bool weft_run_fail_allocation(struct weft_run *run, struct weft_resident *resident)
{
    if (!private_of(run)->can_fail_allocations) {
        return false;
    }
    FOREACH_MEMBER(private_of(run), entry)
    {
        if (entry->hook->fail_allocation && entry->hook->fail_allocation(entry->state, resident)) {
            return true;
        }
    }
    return false;
}

static void start_hooks(struct run *run)
{
    const struct weft_run_hook *hooks[MOST_HOOKS];
    size_t count = sorted_hooks(hooks);
    weft_run_hold(&run->public);
    for (size_t i = 0; i < count; i++) {
        void *state = hooks[i]->start(&run->public);
        if (state) {
            run->members[run->member_count++] = (struct member){hooks[i], state};
            run->can_fail_allocations |= hooks[i]->fail_allocation != NULL;
        }
    }
    if (!run->gated) {
        weft_run_open_gate(&run->public);
    }
    weft_run_release(&run->public);
}

static void count_probe(const struct weft_probe *probe, void *context)
{
    if (probe->hits) {
        weft_result_count_probe(context, probe->name, probe->hits);
    }
}

static void fill_result(struct run *run)
{
    struct weft_engine *engine = run->public.world.engine;
    const struct weft_verdict *verdict = engine->verdict;
    struct weft_result *result = run->result;
    FOREACH_MEMBER(run, entry)
    {
        if (entry->hook->report) {
            entry->hook->report(entry->state, result);
        }
    }
    run->reported = true;
    result->simulated = true;
    result->digest = weft_journal_digest(engine);
    result->virtual_time_ns = engine->now_ns;
    result->inexact = weft_string_copy(verdict->inexact);
    weft_probe_visit(count_probe, result);
    for (size_t i = 0; i < verdict->counter_count; i++) {
        weft_result_count(result, verdict->counters[i]->name, verdict->counters[i]->value);
    }
    for (const struct weft_note *note = verdict->notes;
         note && note < verdict->notes + verdict->note_count; note++) {
        if (note->repeats > 0) {
            weft_result_note(result, "%s (%llu times)", note->text,
                             (unsigned long long)note->repeats + 1);
        } else {
            weft_result_note(result, "%s", note->text);
        }
    }
    if (verdict->notes_dropped) {
        weft_result_note(result, "%llu more notes were dropped",
                         (unsigned long long)verdict->notes_dropped);
    }
    if (verdict->refusal) {
        weft_result_conclude(result, WEFT_OUTCOME_ERROR, "%s", verdict->refusal);
    } else if (verdict->failure) {
        weft_result_fail(result, verdict->failure_kind, "%s", verdict->failure);
    }
}

static uint64_t last_progress_ns(struct run *run)
{
    uint64_t latest_ns = run->public.world.engine->verdict->progress_ns;
    FOREACH_MEMBER(run, entry)
    {
        uint64_t own_ns = entry->hook->progress_ns ? entry->hook->progress_ns(entry->state) : 0;
        latest_ns = WEFT_MAX(latest_ns, own_ns);
    }
    return latest_ns;
}

/* Looks ahead, since a long transfer or a back-off is as silent as a deadlock until it ends. */
static bool still_moving(struct run *run, uint64_t limit_ns)
{
    struct weft_engine *engine = run->public.world.engine;
    while (last_progress_ns(run) <= limit_ns) {
        if (!weft_engine_step(engine, limit_ns + patience_ns)) {
            return engine->stopped;
        }
    }
    return true;
}

static void explain_stall(struct run *run, uint64_t limit_ns)
{
    struct weft_engine *engine = run->public.world.engine;
    char *waits = NULL;
    size_t length = 0;
    FILE *out = weft_need(open_memstream(&waits, &length));
    fputc('\n', out);
    weft_verdict_describe_waits(engine, out);
    fclose(out);
    uint64_t stuck_ns =
        weft_engine_next_ns(engine) == WEFT_NEVER ? engine->now_ns : last_progress_ns(run);
    fill_result(run);

    int shown = (int)length - 1;
    if (still_moving(run, limit_ns)) {
        run->result->virtual_time_ns = limit_ns;
        weft_result_fail(run->result, WEFT_FAILURE_TIMEOUT,
                         "timeout: work was still moving after %s of simulated time "
                         "(expect.finish_within)%.*s",
                         weft_quantity_show(WEFT_DIMENSION_DURATION, limit_ns).text, shown, waits);
    } else {
        run->result->virtual_time_ns = stuck_ns;
        weft_result_fail(run->result, WEFT_FAILURE_DEADLOCK, "deadlock at %s of simulated time%.*s",
                         weft_quantity_show(WEFT_DIMENSION_DURATION, stuck_ns).text, shown, waits);
    }
    free(waits);
    /* Hosts look here for whether to offer their processes to a debugger. */
    weft_verdict_fail(engine, run->result->kind, "%s", run->result->message);
}

static void play(struct run *run)
{
    struct weft_world *world = &run->public.world;
    const struct weft_verdict *verdict = world->engine->verdict;
    uint64_t limit_ns = run->public.scenario->expect.finish_within_ns +
                        (run->public.options->calm ? 0 : WEFT_PERTURBATION_BUDGET_NS);
    start_hooks(run);
    weft_fabric_run(world->fabric, limit_ns);
    if (!world->engine->stopped) {
        explain_stall(run, limit_ns);
        return;
    }
    FOREACH_MEMBER(run, entry)
    {
        if (entry->hook->judge && run->finished && !verdict->failure && !verdict->refusal) {
            entry->hook->judge(entry->state);
        }
    }
    fill_result(run);
}

static void tear_down(struct run *run)
{
    struct weft_world *world = &run->public.world;
    for (size_t i = run->member_count; i-- > 0;) {
        if (run->members[i].hook->stop) {
            run->members[i].hook->stop(run->members[i].state);
        }
    }
    weft_fabric_destroy(world->fabric);
    weft_devices_destroy(world->devices);
    for (size_t i = run->member_count; i-- > 0;) {
        if (run->members[i].hook->destroy) {
            run->members[i].hook->destroy(run->members[i].state);
        }
    }
    weft_engine_destroy(world->engine);
}

void weft_run_scenario(const struct weft_scenario *scenario, struct weft_platform *platform,
                       const struct weft_run_options *options, struct weft_result *result)
{
    weft_result_init(result, scenario, "sim", options->seed);
    weft_probe_reset();
    struct run run = {{scenario, options, .gate_ns = WEFT_NEVER}, result, .settle = {settle}};
    struct weft_world *world = &run.public.world;
    world->nodes = scenario->nodes;
    world->engine = weft_engine_create(options->strategy);
    world->fabric = weft_fabric_create(world->engine, platform, scenario->network.model);
    world->devices = weft_devices_create(world->engine, world->fabric, scenario->nodes,
                                         weft_scenario_device(scenario));
    TAILQ_INIT(&world->inhabitants);
    weft_verdict_counter(world->engine, "faults.fired");
    if (options->starting) {
        options->starting(options->context, &run.public);
    }
    play(&run);
    weft_judge(scenario, (struct weft_judging){options->calm, options->strict, run.objection},
               result);
    free(run.objection);
    if (options->ended) {
        options->ended(options->context, &run.public, result);
    }
    tear_down(&run);
}
