#include "scenarios/faults/portable/fault.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "scenarios/faults/process_keys.h"

void weft_faults_init(struct weft_faults *faults, const struct weft_scenario *scenario,
                      const struct weft_fault_host *host)
{
    const struct weft_fault_list *list = weft_scenario_faults(scenario);
    *faults = (struct weft_faults){
        host, weft_need(calloc(list->faults.count + 1, sizeof *faults->items)), list->faults.count};
    for (size_t i = 0; i < faults->count; i++) {
        const struct weft_item *item = &list->faults.items[i];
        faults->items[i] = (struct weft_fault){.set = faults,
                                               .index = i,
                                               .kind = weft_fault_kind_of(item),
                                               .timing = item->common,
                                               .config = item->value,
                                               .node = item->node};
    }
}

void weft_faults_release(struct weft_faults *faults)
{
    free(faults->items);
}

static bool wins_its_chance(struct weft_fault *fault)
{
    double probability = fault->timing->probability;
    return probability >= 1 || fault->set->host->chance(fault, probability, 1);
}

/* `elapsed_ns` is how much of this period has gone. */
static void await_next_period(struct weft_fault *fault, uint64_t elapsed_ns)
{
    fault->phase = fault->periods < fault->timing->times ? WEFT_FAULT_PENDING : WEFT_FAULT_OVER;
    if (fault->phase == WEFT_FAULT_PENDING) {
        fault->set->host->schedule(fault, fault->timing->every_ns - elapsed_ns);
    }
}

static void come_due(struct weft_fault *fault)
{
    const struct weft_fault_host *host = fault->set->host;
    fault->periods++;
    if (fault->kind->style != WEFT_FAULT_FILTER && !wins_its_chance(fault)) {
        await_next_period(fault, 0);
        return;
    }
    fault->phase = WEFT_FAULT_ACTIVE;
    fault->begun++;
    host->begin(fault);
    if (fault->kind->style == WEFT_FAULT_STRIKE) {
        await_next_period(fault, 0);
    } else if (fault->timing->for_ns > 0) {
        host->schedule(fault, fault->timing->for_ns);
    }
}

static void begin_after(struct weft_fault *fault, uint64_t delay_ns)
{
    const struct weft_fault_host *host = fault->set->host;
    uint64_t jitter_ns = fault->timing->jitter_ns;
    if (jitter_ns > 0) {
        uint32_t steps = (uint32_t)WEFT_MIN(jitter_ns, UINT32_MAX);
        delay_ns += (uint64_t)((__int128)jitter_ns * host->chance(fault, 1, steps) / steps);
    }
    fault->phase = WEFT_FAULT_PENDING;
    if (delay_ns > 0) {
        host->schedule(fault, delay_ns);
    } else {
        come_due(fault);
    }
}

static void set_off(struct weft_faults *faults, bool timed)
{
    for (struct weft_fault *fault = faults->items; fault < faults->items + faults->count; fault++) {
        const struct weft_fault_timing *timing = fault->timing;
        if (timing->timed != timed) {
            continue;
        }
        if (!timing->aimed) {
            begin_after(fault, timing->at_ns);
        } else if (timing->at_ns > 0) {
            faults->host->schedule(fault, timing->at_ns);
        } else {
            fault->phase = WEFT_FAULT_AIMING;
        }
    }
}

void weft_faults_start(struct weft_faults *faults)
{
    set_off(faults, false);
}

void weft_faults_gate_opened(struct weft_faults *faults)
{
    set_off(faults, true);
}

void weft_fault_wake(struct weft_fault *fault)
{
    switch (fault->phase) {
    case WEFT_FAULT_UNARMED:
        fault->phase = WEFT_FAULT_AIMING;
        break;
    case WEFT_FAULT_PENDING:
        come_due(fault);
        break;
    case WEFT_FAULT_ACTIVE:
        fault->set->host->end(fault);
        await_next_period(fault, fault->timing->for_ns);
        break;
    case WEFT_FAULT_AIMING:
    case WEFT_FAULT_OVER:
        break;
    }
}

static void count_event(struct weft_fault *fault, const char *name, uint32_t node)
{
    const struct weft_aim *aim = &fault->timing->when;
    if (weft_subjects_include(&aim->source, name, node) && ++fault->events == aim->nth) {
        fault->source_name = name;
        begin_after(fault, aim->delay_ns);
    }
}

void weft_fault_see_event(struct weft_fault *fault, const struct weft_event *event,
                          const char *name, uint32_t node)
{
    const struct weft_aim *aim = &fault->timing->when;
    if (fault->phase != WEFT_FAULT_AIMING || event->type != aim->type) {
        return;
    }
    for (int i = 0; i < WEFT_EVENT_FIELDS; i++) {
        if (aim->tested >> i & 1 && event->values[i] != aim->values[i]) {
            return;
        }
    }
    count_event(fault, name, node);
}

void weft_fault_see_probe(struct weft_fault *fault, const char *probe, const char *name,
                          uint32_t node)
{
    const struct weft_aim *aim = &fault->timing->when;
    if (fault->phase == WEFT_FAULT_AIMING && aim->probe && strcmp(aim->probe, probe) == 0) {
        count_event(fault, name, node);
    }
}

bool weft_fault_strikes(struct weft_fault *fault)
{
    const struct weft_fault_timing *timing = fault->timing;
    if (fault->phase != WEFT_FAULT_ACTIVE || (timing->count && fault->touched >= timing->count)) {
        return false;
    }
    if (fault->skipped < timing->skip) {
        fault->skipped++;
        return false;
    }
    bool strikes = fault->kind->style != WEFT_FAULT_FILTER || wins_its_chance(fault);
    fault->touched += strikes;
    return strikes;
}

bool weft_faults_fail_allocation(struct weft_faults *faults, const char *name, uint32_t node)
{
    bool fails = false;
    for (struct weft_fault *fault = faults->items; fault < faults->items + faults->count; fault++) {
        const struct weft_call_fault *call = fault->config;
        fails |= fault->kind == &weft_fault_fail_call && call->allocation &&
                 weft_subjects_include(&call->callers, name, node) && weft_fault_strikes(fault);
    }
    return fails;
}

bool weft_fault_has_victim(const struct weft_fault *fault, const char *name, uint32_t node)
{
    const struct weft_subjects *victims =
        &((const struct weft_process_fault *)fault->config)->victims;
    if (weft_subjects_given(victims)) {
        return weft_subjects_include(victims, name, node);
    }
    return strcmp(name, fault->source_name) == 0;
}

static char *explain_idleness(const struct weft_fault *fault)
{
    const struct weft_fault_timing *timing = fault->timing;
    if (fault->phase == WEFT_FAULT_AIMING) {
        return weft_string_format(
            "it waited for number %" PRIu64 " of %s, and saw %" PRIu64, timing->when.nth,
            timing->when.event ? timing->when.event : timing->when.probe, fault->events);
    }
    if (fault->begun == 0) {
        return weft_string_copy("the run ended before it began");
    }
    if (fault->skipped > 0) {
        return weft_string_format("it skipped %" PRIu64 ", and no more came", fault->skipped);
    }
    return weft_string_copy("nothing that it names came by");
}

char *weft_fault_idle_message(const struct weft_fault *fault)
{
    const struct weft_fault_timing *timing = fault->timing;
    bool left_to_chance =
        timing->probability < 1 &&
        (fault->kind->style == WEFT_FAULT_FILTER ? !timing->timed && !timing->aimed
                                                 : fault->periods > 0 && fault->begun == 0);
    if (fault->touched > 0 || timing->optional || left_to_chance) {
        return NULL;
    }
    char *reason = explain_idleness(fault);
    char *message = weft_string_format(
        "faults[%zu] (%s, line %u) touched nothing, so this run proved nothing: %s\n"
        "help: move or widen the fault, or mark it 'optional: true'",
        fault->index, fault->kind->kind.name, fault->node->place.line, reason);
    free(reason);
    return message;
}
