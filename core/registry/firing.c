/* Decides when triggers fire, and tells their members. */
#include "core/base/probe.h"
#include "core/registry/server_state.h"

struct reading {
    const struct weft_value_record *address;
    bool at_level;
    bool started;
    weft_wide first;
};

/* Any error means "not yet". */
static enum weft_status read_counter(void *context, struct weft_container_key *key,
                                     struct weft_entry *entry)
{
    struct reading *reading = context;
    const struct weft_value_record *address = reading->address;
    weft_wide count;
    if (!weft_value_number(entry->value, &count)) {
        return WEFT_ERR_MISMATCH;
    }
    if (!reading->at_level) {
        reading->first = reading->started ? reading->first : count;
        reading->started = true;
        return count == reading->first ? WEFT_OK : WEFT_ERR_AGAIN;
    }
    size_t first = weft_address_find_key(address, key->word);
    for (size_t i = weft_address_next_key(address, first); i-- > first;) {
        weft_wide level;
        if (weft_value_number(address->keyvals[i].value, &level) && count < level) {
            return WEFT_ERR_AGAIN;
        }
    }
    return WEFT_OK;
}

static bool is_true(const struct weft_shared_trigger *trigger)
{
    const struct weft_trigger *definition = &trigger->definition;
    struct reading reading = {.at_level = definition->action & WEFT_TRIGGER_AT_LEVEL};
    for (size_t i = 0; i < definition->record_count; i++) {
        reading.address = &definition->records[i];
        struct weft_selection counters =
            weft_store_select(&trigger->server->store, reading.address);
        if (!weft_selection_covers(&counters, reading.address) ||
            weft_selection_visit(&counters, reading.address, read_counter, &reading) != WEFT_OK) {
            return false;
        }
    }
    return true;
}

/* One message in the making. Slots keep the places of subscriptions that have nothing in it. */
struct message {
    struct weft_registry_server *server;
    const struct weft_notification_datum **slots;
    struct snapshot {
        struct weft_notification_datum datum;
        struct weft_record_list records;
    } *snapshots;
    size_t used;
};

static enum weft_status add_snapshot(struct message *message, struct weft_notification_datum datum)
{
    struct snapshot *snapshot = &message->snapshots[message->used];
    message->slots[message->used++] = &snapshot->datum;
    enum weft_status status = weft_snapshot(&message->server->store, datum.records,
                                            datum.record_count, &snapshot->records);
    snapshot->datum = datum;
    snapshot->datum.records = snapshot->records.items;
    snapshot->datum.record_count = snapshot->records.count;
    return status;
}

/* A rebroadcast carries one snapshot for all the subscriptions that share a name. */
static bool repeats_a_name(struct weft_subscriber *subscriber)
{
    struct weft_registry_server *server = subscriber->server;
    struct weft_subscriber *eldest = weft_subscriber_named(server, subscriber->definition.name);
    bool repeats = eldest->last_firing == server->firings;
    eldest->last_firing = server->firings;
    return repeats;
}

static enum weft_status add_member(struct message *message, const struct weft_member *member,
                                   bool routed)
{
    for (size_t i = 0; i < member->slots; i++) {
        struct weft_subscriber *subscriber = member->attached[i];
        if (!subscriber || (routed && repeats_a_name(subscriber))) {
            message->used++;
            continue;
        }
        const struct weft_subscription *wanted = &subscriber->definition;
        WEFT_WIRE_TRY(add_snapshot(
            message, (struct weft_notification_datum){wanted->name, wanted->id,
                                                      wanted->action & WEFT_NOTIFY_ONE_SHOT,
                                                      wanted->records, wanted->record_count}));
    }
    return WEFT_OK;
}

static enum weft_status fill(struct message *message, const struct weft_member *recipient,
                             bool routed)
{
    struct weft_shared_trigger *trigger = recipient->trigger;
    const struct weft_trigger *definition = &trigger->definition;
    if (definition->action & WEFT_TRIGGER_COUNTERS) {
        WEFT_WIRE_TRY(add_snapshot(message, (struct weft_notification_datum){
                                                NULL, WEFT_COUNTERS_ID, false, definition->records,
                                                definition->record_count}));
    }
    if (!routed) {
        return add_member(message, recipient, false);
    }
    struct weft_member *member;
    RB_FOREACH(member, weft_member_tree, &trigger->members) {
        WEFT_WIRE_TRY(add_member(message, member, true));
    }
    return WEFT_OK;
}

/* `slots` counts the subscriptions that it may carry. */
static enum weft_status tell(const struct weft_member *recipient, size_t slots, bool routed)
{
    const struct weft_trigger *definition = &recipient->trigger->definition;
    struct message message = {.server = recipient->trigger->server};
    struct weft_system *system = message.server->system;
    message.snapshots =
        weft_calloc(system, slots + 1, sizeof *message.snapshots + sizeof *message.slots);
    if (!message.snapshots) {
        return WEFT_ERR_MEMORY;
    }
    message.slots = (const struct weft_notification_datum **)&message.snapshots[slots + 1];
    enum weft_status status = fill(&message, recipient, routed);
    if (status == WEFT_OK) {
        struct weft_notification notification = {WEFT_NOTIFICATION_TRIGGER,
                                                 definition->name,
                                                 recipient->interest.key.id,
                                                 definition->action & WEFT_TRIGGER_ONE_SHOT,
                                                 message.slots,
                                                 message.used};
        status = weft_outbox_notify(message.server, recipient->interest.key.process, &notification,
                                    routed);
    }
    for (size_t i = 0; i < message.used; i++) {
        weft_record_list_release(&message.snapshots[i].records, system);
    }
    weft_free(system, message.snapshots);
    return status;
}

/* What follows from having told a member, or failed to. This may destroy the trigger. */
static void conclude(struct weft_member *member, enum weft_status status)
{
    struct weft_interest_key key = member->interest.key;
    if (status != WEFT_OK) {
        WEFT_PROBE("registry.trigger_lost");
        weft_member_end(member, status);
        return;
    }
    weft_observe(member->trigger->server->system,
                 WEFT_EVENT(weft_event_registry_fire, weft_name_key(key.process), key.id));
    for (size_t i = 0; i < member->slots; i++) {
        struct weft_subscriber *subscriber = member->attached[i];
        if (subscriber && subscriber->definition.action & WEFT_NOTIFY_ONE_SHOT) {
            weft_subscriber_end(subscriber, WEFT_OK);
        } else if (subscriber) {
            subscriber->dormant = false;
        }
    }
    if (member->trigger->definition.action & WEFT_TRIGGER_ONE_SHOT) {
        weft_member_end(member, WEFT_OK);
    }
}

static void fire(struct weft_shared_trigger *trigger)
{
    struct weft_member *member, *next;
    bool routed = trigger->owner != NULL;
    enum weft_status status = WEFT_OK;
    if (routed) {
        size_t slots = 0;
        RB_FOREACH(member, weft_member_tree, &trigger->members) {
            slots += member->slots;
        }
        trigger->server->firings++;
        status = tell(trigger->owner, slots, true);
    }
    RB_FOREACH_SAFE(member, weft_member_tree, &trigger->members, next) {
        conclude(member, routed ? status : tell(member, member->slots, false));
    }
}

void weft_triggers_evaluate(struct weft_registry_server *server)
{
    for (struct weft_shared_trigger *trigger; (trigger = TAILQ_FIRST(&server->due_triggers));) {
        struct weft_member *newcomer = trigger->newcomer;
        bool was_true = trigger->was_true;
        TAILQ_REMOVE(&server->due_triggers, trigger, due_link);
        trigger->due = false;
        trigger->newcomer = NULL;
        trigger->was_true = is_true(trigger);
        if (trigger->was_true && !was_true) {
            fire(trigger);
        } else if (trigger->was_true && newcomer) {
            WEFT_PROBE("registry.joined_when_true");
            conclude(newcomer, tell(newcomer, newcomer->slots, false));
        }
    }
}
