#include "core/job/relay.h"

#include <string.h>

#include "core/base/probe.h"

static struct weft_name child_name(const struct weft_relay *relay, uint32_t child)
{
    return WEFT_NAME_PROXY(relay->children.first_node + child);
}

static bool waits(const struct weft_relay_gate *gate)
{
    return gate->has_waiters && !gate->released;
}

static void probe_neighbours(struct weft_patience *patience)
{
    struct weft_relay *relay = WEFT_CONTAINER_OF(patience, struct weft_relay, patience);
    struct weft_control *control = relay->role->member.control;
    unsigned gate =
        waits(&relay->gates[WEFT_GATE_STARTUP]) ? WEFT_GATE_STARTUP : WEFT_GATE_SHUTDOWN;
    control->probe(control, relay->role->upstream);
    for (uint32_t child = 0; child < relay->children.count; child++) {
        if (!(relay->reported[child] >> gate & 1)) {
            control->probe(control, child_name(relay, child));
        }
    }
}

enum weft_status weft_relay_init(struct weft_relay *relay, struct weft_role *role)
{
    relay->role = role;
    relay->children = weft_tree_children(&role->member, role->member.name);
    relay->patience.probe = probe_neighbours;
    if (relay->children.count > 0) {
        relay->reported = weft_calloc(role->system, relay->children.count, 1);
        return relay->reported ? WEFT_OK : WEFT_ERR_MEMORY;
    }
    return WEFT_OK;
}

void weft_relay_release(struct weft_relay *relay)
{
    if (relay->role) {
        weft_patience_stop(&relay->patience);
        weft_free(relay->role->system, relay->reported);
        for (unsigned gate = 0; gate < WEFT_JOB_GATES; gate++) {
            weft_free(relay->role->system, relay->gates[gate].reports);
        }
    }
}

/* Room for `length` more bytes of reports, or NULL. */
static uint8_t *extend(struct weft_relay *relay, struct weft_relay_gate *gate, size_t length)
{
    struct weft_system *system = relay->role->system;
    if (gate->length + length > gate->capacity) {
        size_t capacity = 2 * gate->length + length;
        uint8_t *reports = system->ops->resize(system, gate->reports, capacity);
        if (!reports) {
            weft_role_check(relay->role, WEFT_ERR_MEMORY);
            return NULL;
        }
        gate->reports = reports;
        gate->capacity = capacity;
    }
    gate->length += length;
    return gate->reports + gate->length - length;
}

static void send_up(struct weft_relay *relay, enum weft_job_gate gate, struct weft_span reports)
{
    weft_role_send(
        relay->role, relay->role->upstream,
        (struct weft_job_message){.kind = WEFT_JOB_REPORT, .gate = gate, .tail = reports});
}

static void advance(struct weft_relay *relay, enum weft_job_gate which)
{
    const struct weft_relay_gate *gate = &relay->gates[which];
    if (waits(gate)) {
        weft_patience_start(&relay->patience, &relay->role->member);
    }
    if (gate->own.length > 0 && gate->children_reported >= relay->children.count) {
        send_up(relay, which, (struct weft_span){gate->reports, gate->length});
    }
}

static void list_ranks(struct weft_role *role, uint32_t node, struct weft_contacts_writer *list)
{
    struct weft_job_shape shape = role->member.shape;
    for (uint32_t i = 0; i < weft_job_ranks_on(shape, node); i++) {
        uint32_t rank = node * shape.ranks_per_node + i;
        const struct weft_address *address = weft_directory_find(&role->router.directory, rank);
        if (address) {
            weft_contacts_add(list, WEFT_NAME_OF_RANK(rank), address);
        }
    }
}

void weft_relay_report(struct weft_relay *relay, enum weft_job_gate which, uint32_t arrived,
                       uint32_t deserter)
{
    struct weft_relay_gate *gate = &relay->gates[which];
    const struct weft_member *member = &relay->role->member;
    struct weft_node_report report = {
        .node = weft_node_of_proxy(member->name), .arrived = arrived, .deserter = deserter};
    size_t listed = which == WEFT_GATE_STARTUP ? weft_job_ranks_on(member->shape, report.node) : 0;
    gate->own.start = gate->length;
    uint8_t *at = extend(relay, gate, WEFT_NODE_REPORT_BYTES + listed * WEFT_LISTED_CONTACT_BYTES);
    if (!at) {
        return;
    }
    struct weft_contacts_writer list = {.start = at + WEFT_NODE_REPORT_BYTES};
    if (listed > 0) {
        list_ranks(relay->role, report.node, &list);
    }
    report.contacts.length = list.length;
    weft_node_report_put(at, &report);
    gate->own.length = WEFT_NODE_REPORT_BYTES + list.length;
    gate->length = gate->own.start + gate->own.length;
    gate->has_waiters |= arrived > 0;
    advance(relay, which);
}

bool weft_relay_receive(struct weft_relay *relay, struct weft_name from,
                        const struct weft_job_message *message)
{
    uint32_t child = weft_node_of_proxy(from) - relay->children.first_node;
    if (!weft_name_is_proxy(from) || child >= relay->children.count ||
        relay->reported[child] >> message->gate & 1 || message->tail.length == 0) {
        return false;
    }
    struct weft_relay_gate *gate = &relay->gates[message->gate];
    uint8_t *at = extend(relay, gate, message->tail.length);
    if (at) {
        memcpy(at, message->tail.data, message->tail.length);
        relay->reported[child] |= 1U << message->gate;
        gate->children_reported++;
        struct weft_reader reader = weft_reader_of(message->tail);
        for (struct weft_node_report report; weft_node_report_get(&reader, &report);) {
            gate->has_waiters |= report.arrived > 0;
        }
        advance(relay, message->gate);
    }
    return true;
}

bool weft_relay_open(struct weft_relay *relay, enum weft_job_gate which, enum weft_status status)
{
    struct weft_relay_gate *gate = &relay->gates[which];
    if (gate->released || gate->own.length == 0) {
        return false;
    }
    gate->released = true;
    weft_role_observe(relay->role, WEFT_EVENT(weft_job_relayed, which));
    if (!waits(&relay->gates[WEFT_GATE_SHUTDOWN])) {
        weft_patience_stop(&relay->patience);
    }
    for (uint32_t child = 0; child < relay->children.count; child++) {
        weft_role_send_release(relay->role, child_name(relay, child), which, status);
    }
    return true;
}

void weft_relay_flatten(struct weft_relay *relay)
{
    struct weft_role *role = relay->role;
    if (relay->children.count == 0 && weft_name_equal(role->upstream, WEFT_NAME_LAUNCHER)) {
        return;
    }
    WEFT_PROBE("job.tree_abandoned");
    relay->children.count = 0;
    role->upstream = WEFT_NAME_LAUNCHER;
    weft_router_retire_all(&role->router, weft_name_is_proxy);
    weft_router_ask_again(&role->router);
    for (unsigned which = 0; which < WEFT_JOB_GATES; which++) {
        const struct weft_relay_gate *gate = &relay->gates[which];
        if (gate->own.length > 0 && !gate->released) {
            send_up(relay, (enum weft_job_gate)which,
                    (struct weft_span){gate->reports + gate->own.start, gate->own.length});
        }
    }
}
