#include <string.h>

#include "core/base/probe.h"
#include "core/registry/server_state.h"

static int compare_members(const struct weft_member *a, const struct weft_member *b)
{
    return WEFT_ORDER(weft_name_key(a->interest.key.process),
                      weft_name_key(b->interest.key.process));
}

RB_GENERATE(weft_member_tree, weft_member, node, compare_members)

/* Gates and other triggers may share a name. */
static int compare_names(const struct weft_shared_trigger *a, const struct weft_shared_trigger *b)
{
    int order = WEFT_ORDER(a->gate.size > 0, b->gate.size > 0);
    return order ? order : strcmp(a->definition.name, b->definition.name);
}

WEFT_RB_GENERATE(weft_trigger_tree, weft_shared_trigger, by_name, compare_names)

struct weft_shared_trigger *weft_trigger_named(struct weft_registry_server *server,
                                               const char *name, bool gate)
{
    struct weft_shared_trigger wanted = {.definition.name = name, .gate.size = gate};
    return name ? RB_FIND(weft_trigger_tree, &server->named_triggers, &wanted) : NULL;
}

static void make_due(struct weft_shared_trigger *trigger)
{
    if (!trigger->due) {
        trigger->due = true;
        TAILQ_INSERT_TAIL(&trigger->server->due_triggers, trigger, due_link);
    }
}

static void note_change(struct weft_store_watch *watch, const struct weft_value_record *,
                        const struct weft_container *, const struct weft_registry_change *)
{
    make_due(WEFT_CONTAINER_OF(watch, struct weft_shared_trigger, watch));
}

static enum weft_status check_counters(struct weft_system *system,
                                       const struct weft_trigger *wanted)
{
    unsigned test = wanted->action & (WEFT_TRIGGER_AT_LEVEL | WEFT_TRIGGER_ALL_EQUAL);
    bool valid = wanted->record_count > 0 && wanted->action < 2 * WEFT_TRIGGER_ROUTED &&
                 (test == WEFT_TRIGGER_AT_LEVEL || test == WEFT_TRIGGER_ALL_EQUAL);
    for (size_t i = 0; i < wanted->record_count; i++) {
        const struct weft_value_record *record = &wanted->records[i];
        WEFT_WIRE_TRY(weft_address_prepare(system, record, false));
        valid &= record->keyval_count > 0;
        for (size_t k = 0; k < record->keyval_count && test == WEFT_TRIGGER_AT_LEVEL; k++) {
            weft_wide level;
            valid &= weft_value_number(record->keyvals[k].value, &level);
        }
    }
    return valid ? WEFT_OK : WEFT_ERR_ARGUMENT;
}

static bool names_its_subscriptions(const struct weft_registry_command *command)
{
    bool named = true;
    for (size_t i = 0; i < command->subscription_count; i++) {
        named &= command->subscriptions[i].name != NULL;
    }
    return named;
}

/* Rebroadcast finds its way by names, so all that takes part must have one. */
static bool fit_for_routing(struct weft_shared_trigger *trigger,
                            const struct weft_registry_command *command)
{
    bool named = command->trigger->name && names_its_subscriptions(command);
    struct weft_member *member =
        trigger && !trigger->owner ? RB_MIN(weft_member_tree, &trigger->members) : NULL;
    for (; member; member = RB_NEXT(weft_member_tree, &trigger->members, member)) {
        for (size_t i = 0; i < member->slots; i++) {
            named &= !member->attached[i] || member->attached[i]->definition.name;
        }
    }
    return named;
}

static void destroy(struct weft_shared_trigger *trigger)
{
    struct weft_registry_server *server = trigger->server;
    if (trigger->due) {
        TAILQ_REMOVE(&server->due_triggers, trigger, due_link);
    }
    if (trigger->definition.name) {
        RB_REMOVE(weft_trigger_tree, &server->named_triggers, trigger);
    }
    if (trigger->gate.size > 0) {
        TAILQ_REMOVE(&server->gates, trigger, gate_link);
    }
    if (TAILQ_EMPTY(&server->gates)) {
        weft_timer_stop(server->control->loop, &server->probe);
    }
    weft_store_watch_stop(&server->store, &trigger->watch);
    weft_item_release(&weft_type_trigger, server->system, &trigger->definition);
    weft_free(server->system, (void *)trigger->gate.participants);
    weft_free(server->system, trigger);
}

static enum weft_status adopt_gate(struct weft_shared_trigger *trigger,
                                   const struct weft_gate *gate)
{
    trigger->gate = *gate;
    trigger->gate.name = NULL;
    trigger->gate.participants = weft_duplicate(trigger->server->system, gate->participants,
                                                gate->participant_count * sizeof(struct weft_name));
    TAILQ_INSERT_TAIL(&trigger->server->gates, trigger, gate_link);
    return trigger->gate.participants ? WEFT_OK : WEFT_ERR_MEMORY;
}

static enum weft_status create(struct weft_registry_server *server,
                               const struct weft_registry_command *command,
                               struct weft_shared_trigger **made)
{
    WEFT_WIRE_TRY(check_counters(server->system, command->trigger));
    struct weft_shared_trigger *trigger = weft_alloc(server->system, sizeof *trigger);
    if (!trigger) {
        return WEFT_ERR_MEMORY;
    }
    *trigger = (struct weft_shared_trigger){.server = server,
                                            .watch = {.changed = note_change, .wary = true}};
    struct weft_trigger *definition = &trigger->definition;
    enum weft_status status =
        command->gate.size > 0 ? adopt_gate(trigger, &command->gate) : WEFT_OK;
    if (status == WEFT_OK) {
        status = weft_item_copy(&weft_type_trigger, server->system, definition, command->trigger);
    }
    if (status == WEFT_OK) {
        if (definition->name) {
            RB_INSERT(weft_trigger_tree, &server->named_triggers, trigger);
        }
        status = weft_store_watch_start(&server->store, &trigger->watch, definition->records,
                                        definition->record_count);
    }
    if (status != WEFT_OK) {
        destroy(trigger);
        return status;
    }
    *made = trigger;
    return WEFT_OK;
}

static enum weft_status enrol(struct weft_shared_trigger *trigger, struct weft_name process,
                              const struct weft_registry_command *command,
                              struct weft_member **joined)
{
    struct weft_registry_server *server = trigger->server;
    struct weft_member *member = weft_calloc(
        server->system, 1, sizeof *member + command->subscription_count * sizeof *member->attached);
    if (!member) {
        return WEFT_ERR_MEMORY;
    }
    member->trigger = trigger;
    member->interest.key.process = process;
    enum weft_status status =
        RB_FIND(weft_member_tree, &trigger->members, member)
            ? WEFT_ERR_DUPLICATE
            : weft_interest_add(server, &member->interest, WEFT_NOTIFICATION_TRIGGER, process,
                                command->trigger->id);
    if (status != WEFT_OK) {
        weft_free(server->system, member);
        return status;
    }
    RB_INSERT(weft_member_tree, &trigger->members, member);
    *joined = member;
    return WEFT_OK;
}

enum weft_status weft_trigger_join(struct weft_registry_server *server, struct weft_name process,
                                   struct weft_registry_command *command,
                                   struct weft_member **joined)
{
    struct weft_shared_trigger *trigger =
        weft_trigger_named(server, command->trigger->name, command->gate.size > 0);
    bool routes = command->trigger->action & WEFT_TRIGGER_ROUTED;
    if ((routes || (trigger && trigger->owner)) && !fit_for_routing(trigger, command)) {
        return WEFT_ERR_ARGUMENT;
    }
    if (trigger) {
        WEFT_PROBE("registry.trigger_joined");
    } else {
        WEFT_WIRE_TRY(create(server, command, &trigger));
    }
    enum weft_status status = enrol(trigger, process, command, joined);
    if (status != WEFT_OK) {
        if (RB_EMPTY(&trigger->members)) {
            destroy(trigger);
        }
        return status;
    }
    status = weft_subscribers_add(server, process, command, *joined);
    if (status != WEFT_OK) {
        weft_member_end(*joined, WEFT_OK);
        return status;
    }
    if (routes && !trigger->owner) {
        trigger->owner = *joined;
    }
    trigger->newcomer = *joined;
    make_due(trigger);
    return WEFT_OK;
}

void weft_member_end(struct weft_member *member, enum weft_status status)
{
    struct weft_shared_trigger *trigger = member->trigger;
    for (size_t i = 0; i < member->slots; i++) {
        if (member->attached[i] && status != WEFT_OK) {
            weft_subscriber_end(member->attached[i], status);
        } else if (member->attached[i]) {
            member->attached[i]->slot = NULL;
        }
    }
    trigger->owner = trigger->owner == member ? NULL : trigger->owner;
    trigger->newcomer = trigger->newcomer == member ? NULL : trigger->newcomer;
    RB_REMOVE(weft_member_tree, &trigger->members, member);
    weft_interest_remove(trigger->server, &member->interest, status);
    weft_free(trigger->server->system, member);
    if (RB_EMPTY(&trigger->members)) {
        destroy(trigger);
    }
}

void weft_trigger_end(struct weft_shared_trigger *trigger, enum weft_status status)
{
    struct weft_member *member, *next;
    RB_FOREACH_SAFE(member, weft_member_tree, &trigger->members, next) {
        weft_member_end(member, status);
    }
}
