#include "scenarios/faults/portable/local.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/probe.h"
#include "core/base/random.h"
#include "scenarios/faults/inject_keys.h"
#include "scenarios/faults/network_keys.h"
#include "scenarios/faults/portable/decorator.h"
#include "scenarios/faults/process_keys.h"

struct slot {
    struct weft_timer timer;
    struct weft_fault *fault;
    struct weft_random random;
};

struct weft_local_faults {
    struct weft_faults faults;
    struct weft_local_process process;
    struct weft_name_text name;
    struct weft_loop *loop;
    struct weft_decorator *decorator;
    struct slot slots[];
};

/* Whom a fault acts on, or NULL if it cannot act above the device. */
static const struct weft_subjects *subjects_of(const struct weft_item *item)
{
    const struct weft_fault_kind *kind = weft_fault_kind_of(item);
    if (kind == &weft_fault_pause || kind == &weft_fault_crash) {
        return &((const struct weft_process_fault *)item->value)->victims;
    }
    if (kind == &weft_fault_fail_call) {
        return &((const struct weft_call_fault *)item->value)->callers;
    }
    return kind == &weft_fault_inject ? &((const struct weft_inject_fault *)item->value)->senders
                                      : NULL;
}

static bool name_one_process(const struct weft_subjects *a, const struct weft_subjects *b)
{
    if (a->ranks.count == 1 && b->ranks.count == 1) {
        return a->ranks.items[0] == b->ranks.items[0];
    }
    return a->process && b->process && !strcmp(a->process, "launcher") &&
           !strcmp(b->process, "launcher");
}

static const char *obstacle_to_aim(const struct weft_item *item,
                                   const struct weft_subjects *subjects)
{
    const struct weft_aim *aim = &((const struct weft_fault_timing *)item->common)->when;
    const struct weft_fault_kind *kind = weft_fault_kind_of(item);
    if (aim->foreign) {
        return "waits for something that only the simulator sees";
    }
    bool hits_source =
        (kind == &weft_fault_pause || kind == &weft_fault_crash) && !weft_subjects_given(subjects);
    return name_one_process(&aim->source, hits_source ? &aim->source : subjects)
               ? NULL
               : "waits for what may happen in another process (give it and its 'when' the same "
                 "rank)";
}

static const char *obstacle_to(const struct weft_item *item)
{
    const struct weft_fault_kind *kind = weft_fault_kind_of(item);
    const struct weft_fault_timing *timing = item->common;
    const struct weft_subjects *subjects = subjects_of(item);
    if (kind == &weft_fault_drop || kind == &weft_fault_duplicate || kind == &weft_fault_delay) {
        if (((const struct weft_packet_fault *)item->value)->traffic == WEFT_PACKETS_CONNECTIONS) {
            return "acts on the packets of connections, which only the adapter sees";
        }
        return timing->aimed ? "waits for what happens in another process" : NULL;
    }
    if (!subjects) {
        return "needs control of the adapter or the network";
    }
    const struct weft_call_fault *call = item->value;
    if (kind == &weft_fault_fail_call && !call->allocation &&
        !weft_decorator_can_fail(call->call)) {
        return "names a call that cannot be failed from above the transport";
    }
    return timing->aimed ? obstacle_to_aim(item, subjects) : NULL;
}

char *weft_local_faults_obstacle(const struct weft_scenario *scenario)
{
    const struct weft_fault_list *list = weft_scenario_faults(scenario);
    for (size_t i = 0; i < list->faults.count; i++) {
        const char *obstacle = obstacle_to(&list->faults.items[i]);
        if (obstacle) {
            return weft_string_format("faults[%zu] (%s) %s", i, list->faults.items[i].kind->name,
                                      obstacle);
        }
    }
    return NULL;
}

static struct weft_local_faults *local_of(struct weft_fault *fault)
{
    return WEFT_CONTAINER_OF(fault->set, struct weft_local_faults, faults);
}

static void wake(struct weft_timer *timer)
{
    weft_fault_wake(WEFT_CONTAINER_OF(timer, struct slot, timer)->fault);
}

static void schedule(struct weft_fault *fault, uint64_t delay_ns)
{
    weft_timer_start(local_of(fault)->loop, &local_of(fault)->slots[fault->index].timer, delay_ns);
}

static uint32_t chance(struct weft_fault *fault, double probability, uint32_t max)
{
    struct weft_random *random = &local_of(fault)->slots[fault->index].random;
    bool wins = weft_unit_interval(weft_random_next(random)) < probability;
    return wins ? 1 + (uint32_t)weft_random_below(random, max) : 0;
}

static void begin(struct weft_fault *fault)
{
    const struct weft_local_faults *local = local_of(fault);
    if (fault->kind->style == WEFT_FAULT_FILTER ||
        !weft_fault_has_victim(fault, local->name.text, local->process.node)) {
        return;
    }
    fault->touched++;
    if (fault->kind == &weft_fault_pause) {
        local->process.pause(local->process.context, fault->timing->for_ns);
    } else {
        local->process.crash(local->process.context);
    }
}

static void end(struct weft_fault *)
{
}

static const struct weft_fault_host host = {schedule, chance, begin, end};

static void see_probe(const struct weft_probe *probe, void *context)
{
    struct weft_local_faults *local = context;
    for (size_t i = 0; i < local->faults.count; i++) {
        weft_fault_see_probe(&local->faults.items[i], probe->name, local->name.text,
                             local->process.node);
    }
}

struct weft_local_faults *weft_local_faults_create(const struct weft_scenario *scenario,
                                                   const struct weft_local_process *process,
                                                   struct weft_member_options *options)
{
    size_t count = weft_scenario_faults(scenario)->faults.count;
    if (count == 0) {
        return NULL;
    }
    struct weft_local_faults *local =
        weft_need(calloc(1, sizeof *local + count * sizeof *local->slots));
    local->process = *process;
    local->name = weft_name_format(process->name);
    local->loop = options->loop;
    weft_faults_init(&local->faults, scenario, &host);
    for (size_t i = 0; i < count; i++) {
        /* All processes must agree on whether a crash happens, but not on which packets to lose. */
        bool filter = local->faults.items[i].kind->style == WEFT_FAULT_FILTER;
        uint64_t stream =
            weft_mix(process->seed, filter ? (uint64_t)weft_name_key(process->name) : 0);
        local->slots[i] =
            (struct slot){{.fire = wake}, &local->faults.items[i], {weft_mix(stream, i)}};
    }
    local->decorator =
        weft_decorator_create(&local->faults, local->name.text, process->node, true, options);
    weft_probe_listen(see_probe, local);
    weft_faults_start(&local->faults);
    return local;
}

void weft_local_faults_destroy(struct weft_local_faults *local)
{
    if (!local) {
        return;
    }
    weft_probe_listen(NULL, NULL);
    for (size_t i = 0; i < local->faults.count; i++) {
        weft_timer_stop(local->loop, &local->slots[i].timer);
    }
    weft_decorator_destroy(local->decorator);
    weft_faults_release(&local->faults);
    free(local);
}

void weft_local_faults_gate_opened(struct weft_local_faults *local)
{
    if (local) {
        weft_faults_gate_opened(&local->faults);
    }
}

void weft_local_faults_observe(struct weft_local_faults *local, const struct weft_event *event)
{
    for (size_t i = 0; local && i < local->faults.count; i++) {
        weft_fault_see_event(&local->faults.items[i], event, local->name.text, local->process.node);
    }
}

bool weft_local_faults_fail_allocation(struct weft_local_faults *local)
{
    return local &&
           weft_faults_fail_allocation(&local->faults, local->name.text, local->process.node);
}

uint64_t weft_local_faults_fired(const struct weft_local_faults *local)
{
    uint64_t fired = 0;
    for (size_t i = 0; local && i < local->faults.count; i++) {
        fired += local->faults.items[i].touched;
    }
    return fired;
}
