/* The server's side of gates: one-shot triggers on counters in a segment of its own. */
#include <stdlib.h>

#include "core/base/probe.h"
#include "core/registry/server_state.h"

static const char SEGMENT[] = "weft.gates";

/* The address of one counter, with the value to give it or to wait for. */
struct counter {
    const char *gate;
    uint32_t number;
    struct weft_keyval keyval;
    struct weft_value_record record;
};

static const struct weft_value_record *counter_at(struct counter *counter, const char *gate,
                                                  const char *key, uint32_t number)
{
    *counter = (struct counter){
        .gate = gate,
        .number = number,
        .keyval = {key, {&weft_type_uint32, &counter->number}},
        .record = {WEFT_TOKENS_EXACT, SEGMENT, &counter->gate, 1, &counter->keyval, 1},
    };
    return &counter->record;
}

static enum weft_status note_number(void *number, struct weft_container_key *,
                                    struct weft_entry *entry)
{
    weft_value_number(entry->value, number);
    return WEFT_OK;
}

/* 0 if it is not there. */
static weft_wide read_counter(struct weft_store *store, const char *gate, const char *key)
{
    struct counter counter;
    struct weft_selection selection = weft_store_select(store, counter_at(&counter, gate, key, 0));
    weft_wide number = 0;
    weft_selection_visit(&selection, &counter.record, note_number, &number);
    return number;
}

static enum weft_status add_to_counter(struct weft_store *store, const char *gate, const char *key,
                                       uint32_t amount)
{
    struct counter counter;
    return weft_store_step(store, counter_at(&counter, gate, key, 0), amount);
}

static enum weft_status count_first_arrival(struct weft_store *store, const struct weft_gate *gate)
{
    const uint32_t zero = 0;
    const struct weft_keyval counters[] = {{"arrived", {&weft_type_uint32, &gate->arrivals}},
                                           {"failed", {&weft_type_uint32, &zero}},
                                           {"size", {&weft_type_uint32, &gate->size}}};
    return weft_store_put(
        store, &(struct weft_value_record){WEFT_TOKENS_EXACT | WEFT_MODE_OVERWRITE, SEGMENT,
                                           &gate->name, 1, counters, WEFT_COUNT_OF(counters)});
}

static int compare_names(const void *a, const void *b)
{
    return weft_item_compare(&weft_type_name, a, b);
}

/* The list is sorted. */
static bool takes_part(const struct weft_gate *gate, struct weft_name name)
{
    if (gate->participant_count == 0) {
        return name.job == gate->job && name.rank < gate->size;
    }
    return bsearch(&name, gate->participants, gate->participant_count, sizeof name, compare_names);
}

static bool is_member(struct weft_shared_trigger *trigger, struct weft_name name)
{
    return RB_FIND(weft_member_tree, &trigger->members,
                   &(struct weft_member){.interest.key.process = name});
}

static enum weft_status check_participants(const struct weft_registry_server *server,
                                           const struct weft_gate *gate)
{
    if (gate->participant_count > 0) {
        qsort((void *)gate->participants, gate->participant_count, sizeof *gate->participants,
              compare_names);
    }
    const struct weft_served *client;
    WEFT_HASH_FOREACH(&server->clients, client) {
        if (client->dead && takes_part(gate, client->name)) {
            WEFT_PROBE("registry.gate_lacks_participant");
            return WEFT_ERR_PEER_DIED;
        }
    }
    return server->forgot_a_death ? WEFT_ERR_MEMORY : WEFT_OK;
}

static enum weft_status admit(struct weft_registry_server *server, const struct weft_gate *gate,
                              weft_wide known_size)
{
    if (known_size != 0 && known_size != gate->size) {
        return WEFT_ERR_MISMATCH;
    }
    if (read_counter(&server->store, gate->name, "failed") != 0) {
        return WEFT_ERR_PEER_DIED;
    }
    if (read_counter(&server->store, gate->name, "arrived") + gate->arrivals > gate->size) {
        WEFT_PROBE("registry.gate_overfull");
        return WEFT_ERR_STATE;
    }
    return weft_trigger_named(server, gate->name, true) ? WEFT_OK
                                                        : check_participants(server, gate);
}

enum weft_status weft_arrivals_admit(struct weft_registry_server *server, struct weft_name process,
                                     struct weft_registry_command *command)
{
    const struct weft_gate *gate = &command->gate;
    if (!gate->name || gate->size == 0 || gate->arrivals == 0) {
        return WEFT_ERR_ARGUMENT;
    }
    weft_wide known_size = read_counter(&server->store, gate->name, "size");
    WEFT_WIRE_TRY(admit(server, gate, known_size));

    struct counter level;
    struct weft_trigger trigger = {
        .name = gate->name,
        .id = command->trigger->id,
        .action = WEFT_TRIGGER_AT_LEVEL | WEFT_TRIGGER_ONE_SHOT,
        .records = counter_at(&level, gate->name, "arrived", gate->size),
        .record_count = 1,
    };
    struct weft_member *member;
    WEFT_WIRE_TRY(weft_trigger_join(
        server, process, &(struct weft_registry_command){.trigger = &trigger, .gate = *gate},
        &member));
    enum weft_status status =
        known_size == 0 ? count_first_arrival(&server->store, gate)
                        : add_to_counter(&server->store, gate->name, "arrived", gate->arrivals);
    if (status != WEFT_OK) {
        weft_member_end(member, WEFT_OK);
        return status;
    }
    server->probe_interval_ns = WEFT_REGISTRY_FIRST_PROBE_NS;
    weft_timer_start(server->control->loop, &server->probe, server->probe_interval_ns);
    return WEFT_OK;
}

void weft_arrivals_mourn(struct weft_registry_server *server, struct weft_name dead)
{
    struct weft_shared_trigger *trigger, *next;
    TAILQ_FOREACH_SAFE(trigger, &server->gates, gate_link, next) {
        if (takes_part(&trigger->gate, dead) || is_member(trigger, dead)) {
            WEFT_PROBE("registry.gate_failed");
            add_to_counter(&server->store, trigger->definition.name, "failed", 1);
            weft_trigger_end(trigger, WEFT_ERR_PEER_DIED);
        }
    }
}

/* A size from a peer is not to be trusted with the server's time. */
enum { MOST_PROBES_FOR_A_GATE = 1 << 16 };

static void probe_absentees(struct weft_timer *timer)
{
    struct weft_registry_server *server =
        WEFT_CONTAINER_OF(timer, struct weft_registry_server, probe);
    struct weft_shared_trigger *trigger;
    TAILQ_FOREACH(trigger, &server->gates, gate_link) {
        const struct weft_gate *gate = &trigger->gate;
        size_t count = gate->participant_count > 0 ? gate->participant_count : gate->size;
        for (uint32_t i = 0, probes = 0; i < count && probes < MOST_PROBES_FOR_A_GATE; i++) {
            struct weft_name name = gate->participant_count > 0 ? gate->participants[i]
                                                                : (struct weft_name){gate->job, i};
            if (!is_member(trigger, name)) {
                WEFT_PROBE("registry.absentee_probed");
                server->control->probe(server->control, name);
                probes++;
            }
        }
    }
    server->probe_interval_ns =
        WEFT_MIN(2 * server->probe_interval_ns, WEFT_REGISTRY_LAST_PROBE_NS);
    weft_timer_start(server->control->loop, timer, server->probe_interval_ns);
}

void weft_arrivals_init(struct weft_registry_server *server)
{
    TAILQ_INIT(&server->gates);
    server->probe.fire = probe_absentees;
}
