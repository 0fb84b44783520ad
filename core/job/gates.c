#include "core/job/gates.h"

#include "core/base/probe.h"
#include "core/job/tree.h"
#include "core/registry/gate.h"

/* The nodes that report to the launcher itself are those below this. */
static uint32_t direct_nodes(const struct weft_gates *gates)
{
    const struct weft_member *member = &gates->role->member;
    return gates->flat ? weft_job_nodes(member->shape)
                       : weft_tree_children(member, member->name).count;
}

static void probe_stragglers(struct weft_patience *patience)
{
    struct weft_gates *gates = WEFT_CONTAINER_OF(patience, struct weft_gates, patience);
    struct weft_control *control = gates->role->member.control;
    unsigned gate = gates->gates[WEFT_GATE_STARTUP].open ? WEFT_GATE_SHUTDOWN : WEFT_GATE_STARTUP;
    for (uint32_t node = 0; node < direct_nodes(gates); node++) {
        if (!(gates->reported[node] >> gate & 1)) {
            control->probe(control, WEFT_NAME_PROXY(node));
        }
    }
}

enum weft_status weft_gates_init(struct weft_gates *gates, struct weft_role *role,
                                 const struct weft_gates_user *user)
{
    *gates = (struct weft_gates){
        .role = role,
        .user = user,
        .reported = weft_calloc(role->system, weft_job_nodes(role->member.shape), 1),
        .gates = {{.gates = gates}, {.gates = gates}},
        .patience.probe = probe_stragglers,
    };
    return gates->reported ? WEFT_OK : WEFT_ERR_MEMORY;
}

void weft_gates_stop(struct weft_gates *gates)
{
    gates->stopped = true;
    weft_patience_stop(&gates->patience);
}

void weft_gates_release(struct weft_gates *gates)
{
    weft_gates_stop(gates);
    if (gates->role) {
        weft_free(gates->role->system, gates->reported);
    }
}

static void registry_answered(void *context, enum weft_status status)
{
    struct weft_root_gate *gate = context;
    struct weft_gates *gates = gate->gates;
    enum weft_job_gate which = (enum weft_job_gate)(gate - gates->gates);
    if (gates->stopped) {
        return;
    }
    if (!weft_role_check(gates->role, status)) {
        if (status != WEFT_ERR_PEER_DIED) {
            return;
        }
        WEFT_PROBE("job.gate_failed");
    }
    gate->open = true;
    gate->status = status;
    weft_role_observe(gates->role, WEFT_EVENT(weft_job_opened, which, status));
    gates->user->opened(gates, which);
    for (uint32_t node = 0; node < direct_nodes(gates) && !gates->stopped; node++) {
        weft_role_send_release(gates->role, WEFT_NAME_PROXY(node), which, status);
    }
}

/* What the registry holds of one rank: a container with its address. */
struct entry {
    struct weft_registry_word word;
    const char *token;
    struct weft_span address;
    struct weft_keyval keyval;
};

static size_t list_contacts(struct weft_role *role, const char *segment, struct entry *entries,
                            struct weft_value_record *records)
{
    size_t count = 0;
    for (uint32_t rank = 0; rank < role->member.shape.ranks; rank++) {
        const struct weft_address *address = weft_directory_find(&role->router.directory, rank);
        if (address) {
            struct entry *entry = &entries[count];
            *entry = (struct entry){
                .word = weft_registry_process_token(WEFT_NAME_OF_RANK(rank)),
                .token = entry->word.text,
                .address = {address, sizeof *address},
                .keyval = {"address", {&weft_type_blob, &entry->address}},
            };
            records[count++] = (struct weft_value_record){.segment = segment,
                                                          .tokens = &entry->token,
                                                          .token_count = 1,
                                                          .keyvals = &entry->keyval,
                                                          .keyval_count = 1};
        }
    }
    return count;
}

static enum weft_status enter_registry_gate(struct weft_gates *gates, enum weft_job_gate which)
{
    struct weft_role *role = gates->role;
    struct weft_root_gate *gate = &gates->gates[which];
    struct weft_gate entered = {.name = weft_job_gate_names[which],
                                .size = role->member.shape.ranks,
                                .arrivals = gate->arrived,
                                .job = WEFT_JOB_APPLICATION};
    if (which == WEFT_GATE_SHUTDOWN) {
        return weft_gate_arrive(role->registry, &entered, NULL, 0, registry_answered, gate);
    }
    struct weft_registry_word segment = weft_registry_job_segment(WEFT_JOB_APPLICATION);
    struct entry *entries = weft_alloc(role->system, entered.size * sizeof *entries);
    struct weft_value_record *records = weft_alloc(role->system, entered.size * sizeof *records);
    enum weft_status status = WEFT_ERR_MEMORY;
    if (entries && records) {
        size_t count = list_contacts(role, segment.text, entries, records);
        status =
            weft_gate_arrive(role->registry, &entered, records, count, registry_answered, gate);
    }
    weft_free(role->system, records);
    weft_free(role->system, entries);
    return status;
}

static void all_reported(struct weft_gates *gates, enum weft_job_gate which)
{
    if (gates->gates[which].arrived == 0) {
        return; /* Nobody waits: the program does not use the runtime, or every rank has died. */
    }
    weft_patience_stop(&gates->patience);
    if (gates->deserter != 0) {
        WEFT_PROBE("job.rank_never_joined");
        gates->user->deserted(gates, gates->deserter - 1);
    } else {
        weft_role_check(gates->role, enter_registry_gate(gates, which));
    }
}

static void count_report(struct weft_gates *gates, enum weft_job_gate which,
                         const struct weft_node_report *report)
{
    struct weft_root_gate *gate = &gates->gates[which];
    if (gates->stopped || gates->reported[report->node] >> which & 1) {
        return;
    }
    gates->reported[report->node] |= 1U << which;
    gate->arrived += report->arrived;
    if (report->deserter != 0 && (gates->deserter == 0 || report->deserter < gates->deserter)) {
        gates->deserter = report->deserter;
    }
    if (++gate->nodes_reported == weft_job_nodes(gates->role->member.shape)) {
        all_reported(gates, which);
    } else if (gate->arrived > 0) {
        weft_patience_start(&gates->patience, &gates->role->member);
    }
}

void weft_gates_receive(struct weft_gates *gates, struct weft_name from,
                        const struct weft_job_message *message)
{
    const struct weft_root_gate *gate = &gates->gates[message->gate];
    if (gate->open) {
        /* The release was on its way through the tree when that was abandoned. */
        WEFT_PROBE("job.release_repeated");
        weft_role_send_release(gates->role, from, message->gate, gate->status);
        return;
    }
    struct weft_reader reader = weft_reader_of(message->tail);
    for (struct weft_node_report report; weft_node_report_get(&reader, &report);) {
        count_report(gates, message->gate, &report);
    }
}

void weft_gates_excuse(struct weft_gates *gates, uint32_t node)
{
    gates->flat = true;
    for (unsigned which = 0; which < WEFT_JOB_GATES; which++) {
        count_report(gates, (enum weft_job_gate)which, &(struct weft_node_report){.node = node});
    }
}
