#include "scenarios/coverage/features.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/probe.h"
#include "scenarios/coverage/protocol.h"
#include "scenarios/coverage/session.h"
#include "scenarios/faults/faults_keys.h"
#include "scenarios/runner/hook.h"
#include "sim/device/events.h"
#include "sim/engine/journal.h"

WEFT_REGISTERED_DECLARE(weft_kinds, const struct weft_kind);

enum group { PROBES, TRANSITIONS, OPCODES, STATUSES, FAULTS };

static const char *const groups[] = {
    [PROBES] = "probes",      [TRANSITIONS] = "queue-pair transitions",
    [OPCODES] = "opcodes",    [STATUSES] = "completion statuses",
    [FAULTS] = "fault kinds",
};

/* Where the device's events keep them. */
enum { FROM_FIELD = 1, TO_FIELD = 2, OPCODE_FIELD = 1, STATUS_FIELD = 2 };

/* Besides these, any state may go to RESET, and any but RESET to ERR: see ibv_modify_qp(3). */
static const enum ibv_qp_state moves[][2] = {
    {IBV_QPS_RESET, IBV_QPS_INIT}, {IBV_QPS_INIT, IBV_QPS_RTR}, {IBV_QPS_RTR, IBV_QPS_RTS},
    {IBV_QPS_RTS, IBV_QPS_SQD},    {IBV_QPS_SQD, IBV_QPS_RTS},  {IBV_QPS_RTS, IBV_QPS_SQE},
    {IBV_QPS_SQD, IBV_QPS_SQE},    {IBV_QPS_SQE, IBV_QPS_RTS},
};

struct name {
    char text[32];
};

static struct name name_transition(int64_t from, int64_t to)
{
    struct name name;
    snprintf(name.text, sizeof name.text, "%s to %s",
             weft_event_word(&weft_event_qp_state.fields[FROM_FIELD], from),
             weft_event_word(&weft_event_qp_state.fields[TO_FIELD], to));
    return name;
}

static void list(json_t *protocol, enum group group, const char *name)
{
    if (*name) {
        weft_protocol_note(protocol, groups[group], name, json_null());
    }
}

static void list_probe(const struct weft_probe *probe, void *protocol)
{
    list(protocol, PROBES, probe->name);
}

static void list_words(json_t *protocol, enum group group, const struct weft_event_field *field)
{
    for (const char *const *word = field->words; *word; word++) {
        list(protocol, group, *word);
    }
}

json_t *weft_features_list(void)
{
    json_t *protocol = json_object();
    weft_probe_visit(list_probe, protocol);
    for (size_t i = 0; i < WEFT_COUNT_OF(moves); i++) {
        list(protocol, TRANSITIONS, name_transition(moves[i][0], moves[i][1]).text);
    }
    for (int state = IBV_QPS_INIT; state <= IBV_QPS_ERR; state++) {
        list(protocol, TRANSITIONS, name_transition(state, IBV_QPS_RESET).text);
        list(protocol, TRANSITIONS,
             state == IBV_QPS_ERR ? "" : name_transition(state, IBV_QPS_ERR).text);
    }
    list_words(protocol, OPCODES, &weft_event_post_send.fields[OPCODE_FIELD]);
    list_words(protocol, STATUSES, &weft_event_complete.fields[STATUS_FIELD]);
    WEFT_REGISTERED_FOREACH(weft_kinds, const struct weft_kind, kind) {
        list(protocol, FAULTS, kind->family == &weft_fault_family ? kind->name : "");
    }
    return protocol;
}

/* A bit for each value seen, since these events come by the million. */
struct sightings {
    struct weft_run *run;
    uint64_t transitions;
    uint64_t opcodes;
    uint64_t statuses;
};

static void reach(const struct sightings *seen, enum group group, const char *name)
{
    if (name) {
        weft_coverage_reach(groups[group], name, seen->run->scenario->name,
                            seen->run->options->seed);
    }
}

void weft_features_reach_fault(struct weft_run *run, const char *kind)
{
    if (weft_coverage_active()) {
        reach(&(struct sightings){run}, FAULTS, kind);
    }
}

static bool is_new(uint64_t *seen, int64_t value)
{
    uint64_t before = *seen;
    *seen |= UINT64_C(1) << (value & 63);
    return *seen != before;
}

static void see(void *context, struct weft_actor *, const struct weft_event *event)
{
    struct sightings *seen = context;
    const struct weft_event_field *fields = event->type->fields;
    const int64_t *values = event->values;
    if (event->type == &weft_event_post_send && is_new(&seen->opcodes, values[OPCODE_FIELD])) {
        reach(seen, OPCODES, weft_event_word(&fields[OPCODE_FIELD], values[OPCODE_FIELD]));
    } else if (event->type == &weft_event_complete &&
               is_new(&seen->statuses, values[STATUS_FIELD])) {
        reach(seen, STATUSES, weft_event_word(&fields[STATUS_FIELD], values[STATUS_FIELD]));
    } else if (event->type == &weft_event_qp_state && values[FROM_FIELD] != values[TO_FIELD] &&
               is_new(&seen->transitions, 8 * values[FROM_FIELD] + values[TO_FIELD])) {
        reach(seen, TRANSITIONS, name_transition(values[FROM_FIELD], values[TO_FIELD]).text);
    }
}

static void *start(struct weft_run *run)
{
    if (!weft_coverage_active()) {
        return NULL;
    }
    struct sightings *seen = WEFT_NEW(struct sightings);
    seen->run = run;
    weft_journal_listen(run->world.engine, &weft_event_post_send, see, seen);
    weft_journal_listen(run->world.engine, &weft_event_complete, see, seen);
    weft_journal_listen(run->world.engine, &weft_event_qp_state, see, seen);
    return seen;
}

static void see_probe(const struct weft_probe *probe, void *seen)
{
    reach(seen, PROBES, probe->hits > 0 ? probe->name : NULL);
}

static void report(void *seen, struct weft_result *)
{
    weft_probe_visit(see_probe, seen);
}

static struct weft_run_hook hook = {"coverage", WEFT_STAGE_WORKLOADS, .start = start,
                                    .report = report, .destroy = free};
WEFT_REGISTER(weft_run_hooks, hook);
