#include <string.h>

#include "core/base/probe.h"
#include "core/registry/server_state.h"

enum {
    ANY_CHANGE = WEFT_NOTIFY_ADDED | WEFT_NOTIFY_DELETED | WEFT_NOTIFY_CHANGED |
                 WEFT_NOTIFY_CHANGED_TO | WEFT_NOTIFY_CHANGED_FROM,
};

static int compare_names(const struct weft_subscriber *a, const struct weft_subscriber *b)
{
    int order = strcmp(a->definition.name, b->definition.name);
    return order ? order : WEFT_ORDER(a->serial, b->serial);
}

WEFT_RB_GENERATE(weft_subscriber_tree, weft_subscriber, by_name, compare_names)

struct weft_subscriber *weft_subscriber_named(struct weft_registry_server *server, const char *name)
{
    struct weft_subscriber *found = RB_NFIND(weft_subscriber_tree, &server->named_subscribers,
                                             &(struct weft_subscriber){.definition.name = name});
    return found && strcmp(found->definition.name, name) == 0 ? found : NULL;
}

static void make_due(struct weft_subscriber *subscriber)
{
    if (!subscriber->due) {
        subscriber->due = true;
        TAILQ_INSERT_TAIL(&subscriber->server->due_subscribers, subscriber, due_link);
    }
}

static void clear_news(struct weft_subscriber *subscriber)
{
    if (subscriber->due) {
        subscriber->due = false;
        TAILQ_REMOVE(&subscriber->server->due_subscribers, subscriber, due_link);
    }
    weft_record_list_release(&subscriber->news, subscriber->server->system);
}

static bool lists_value(const struct weft_value_record *address, const char *key,
                        const struct weft_value *value)
{
    size_t first = weft_address_find_key(address, key);
    size_t end = first < address->keyval_count ? weft_address_next_key(address, first) : first;
    for (size_t i = first; i < end; i++) {
        if (weft_item_compare(&weft_type_value, &address->keyvals[i].value, value) == 0) {
            return true;
        }
    }
    return false;
}

static bool wants(unsigned action, const struct weft_value_record *address,
                  const struct weft_registry_change *change)
{
    if (!change->before || !change->after) {
        return action & (change->after ? WEFT_NOTIFY_ADDED : WEFT_NOTIFY_DELETED);
    }
    return action & WEFT_NOTIFY_CHANGED ||
           (action & WEFT_NOTIFY_CHANGED_TO && lists_value(address, change->key, change->after)) ||
           (action & WEFT_NOTIFY_CHANGED_FROM && lists_value(address, change->key, change->before));
}

static void note_change(struct weft_store_watch *watch, const struct weft_value_record *address,
                        const struct weft_container *container,
                        const struct weft_registry_change *change)
{
    struct weft_subscriber *subscriber = WEFT_CONTAINER_OF(watch, struct weft_subscriber, watch);
    struct weft_registry_server *server = subscriber->server;
    if (subscriber->dormant || subscriber->failure != WEFT_OK ||
        !wants(subscriber->definition.action, address, change)) {
        return;
    }
    if (subscriber->last_change == server->store.changes) {
        WEFT_PROBE("registry.overlapping_addresses");
        return;
    }
    subscriber->last_change = server->store.changes;
    struct weft_keyval entry = {change->key, change->after ? *change->after : *change->before};
    struct weft_value_record record = weft_container_heading(container, address);
    record.mode |= !change->before  ? WEFT_MODE_ADDED
                   : !change->after ? WEFT_MODE_DELETED
                                    : WEFT_MODE_CHANGED;
    record.keyvals = &entry;
    record.keyval_count = 1;
    subscriber->failure = weft_record_list_add(&subscriber->news, server->system, &record);
    make_due(subscriber);
}

enum weft_status weft_snapshot(struct weft_store *store, const struct weft_value_record *addresses,
                               size_t count, struct weft_record_list *list)
{
    for (size_t i = 0; i < count; i++) {
        WEFT_WIRE_TRY(weft_store_get(store, &addresses[i], NULL, 0, list));
    }
    return WEFT_OK;
}

static enum weft_status check(struct weft_system *system, const struct weft_subscription *wanted,
                              const struct weft_member *member)
{
    unsigned action = wanted->action;
    bool compares = action & (WEFT_NOTIFY_CHANGED_TO | WEFT_NOTIFY_CHANGED_FROM);
    bool pointless = !member && !(action & (ANY_CHANGE | WEFT_NOTIFY_EXISTING));
    if (wanted->record_count == 0 || pointless || (action & WEFT_NOTIFY_DORMANT && !member)) {
        return WEFT_ERR_ARGUMENT;
    }
    for (size_t i = 0; i < wanted->record_count; i++) {
        WEFT_WIRE_TRY(weft_address_prepare(system, &wanted->records[i], false));
        if (compares && wanted->records[i].keyval_count == 0) {
            return WEFT_ERR_ARGUMENT;
        }
    }
    return WEFT_OK;
}

static enum weft_status start(struct weft_subscriber *subscriber)
{
    struct weft_store *store = &subscriber->server->store;
    const struct weft_subscription *definition = &subscriber->definition;
    subscriber->dormant = definition->action & WEFT_NOTIFY_DORMANT;
    if (definition->action & ANY_CHANGE) {
        WEFT_WIRE_TRY(weft_store_watch_start(store, &subscriber->watch, definition->records,
                                             definition->record_count));
    }
    if (definition->action & WEFT_NOTIFY_EXISTING && !subscriber->dormant) {
        WEFT_WIRE_TRY(
            weft_snapshot(store, definition->records, definition->record_count, &subscriber->news));
    }
    if (subscriber->news.count > 0) {
        make_due(subscriber);
    }
    return WEFT_OK;
}

static enum weft_status add(struct weft_registry_server *server, struct weft_name process,
                            const struct weft_subscription *wanted, struct weft_member *member)
{
    const struct weft_subscriber *elder =
        wanted->name ? weft_subscriber_named(server, wanted->name) : NULL;
    const struct weft_subscription *definition = elder ? &elder->definition : wanted;
    WEFT_WIRE_TRY(check(server->system, definition, member));
    struct weft_subscriber *subscriber = weft_alloc(server->system, sizeof *subscriber);
    if (!subscriber) {
        return WEFT_ERR_MEMORY;
    }
    *subscriber = (struct weft_subscriber){
        .server = server, .watch.changed = note_change, .serial = ++server->subscribers_made};
    enum weft_status status = weft_interest_add(
        server, &subscriber->interest, WEFT_NOTIFICATION_SUBSCRIPTION, process, wanted->id);
    if (status != WEFT_OK) {
        weft_free(server->system, subscriber);
        return status;
    }
    status = weft_item_copy(&weft_type_subscription, server->system, &subscriber->definition,
                            definition);
    if (status == WEFT_OK) {
        subscriber->definition.id = wanted->id;
        if (wanted->name) {
            RB_INSERT(weft_subscriber_tree, &server->named_subscribers, subscriber);
        }
        status = start(subscriber);
    }
    if (status != WEFT_OK) {
        weft_subscriber_end(subscriber, WEFT_OK);
    } else if (member) {
        subscriber->slot = &member->attached[member->slots++];
        *subscriber->slot = subscriber;
    }
    return status;
}

enum weft_status weft_subscribers_add(struct weft_registry_server *server, struct weft_name process,
                                      struct weft_registry_command *command,
                                      struct weft_member *member)
{
    for (size_t added = 0; added < command->subscription_count; added++) {
        enum weft_status status = add(server, process, &command->subscriptions[added], member);
        if (status != WEFT_OK) {
            while (added-- > 0) {
                weft_interest_withdraw(server, WEFT_NOTIFICATION_SUBSCRIPTION, process,
                                       command->subscriptions[added].id);
            }
            return status;
        }
    }
    return WEFT_OK;
}

void weft_subscriber_end(struct weft_subscriber *subscriber, enum weft_status status)
{
    struct weft_registry_server *server = subscriber->server;
    if (subscriber->slot) {
        *subscriber->slot = NULL;
    }
    if (subscriber->definition.name) {
        RB_REMOVE(weft_subscriber_tree, &server->named_subscribers, subscriber);
    }
    clear_news(subscriber);
    weft_store_watch_stop(&server->store, &subscriber->watch);
    weft_interest_remove(server, &subscriber->interest, status);
    weft_item_release(&weft_type_subscription, server->system, &subscriber->definition);
    weft_free(server->system, subscriber);
}

static void flush(struct weft_subscriber *subscriber)
{
    const struct weft_subscription *definition = &subscriber->definition;
    bool last = definition->action & WEFT_NOTIFY_ONE_SHOT && !subscriber->slot;
    const struct weft_notification_datum *datum = &(struct weft_notification_datum){
        definition->name, definition->id, last, subscriber->news.items, subscriber->news.count};
    struct weft_notification notification = {.kind = WEFT_NOTIFICATION_SUBSCRIPTION,
                                             .id = definition->id,
                                             .remove = last,
                                             .data = &datum,
                                             .data_slots = 1};
    enum weft_status status = subscriber->failure;
    if (status == WEFT_OK) {
        status = weft_outbox_notify(subscriber->server, subscriber->interest.key.process,
                                    &notification, false);
    }
    clear_news(subscriber);
    if (status != WEFT_OK) {
        /* Going on would hide a change from it. */
        WEFT_PROBE("registry.subscription_lost");
    }
    if (status != WEFT_OK || last) {
        weft_subscriber_end(subscriber, status);
    }
}

void weft_subscribers_flush(struct weft_registry_server *server)
{
    while (!TAILQ_EMPTY(&server->due_subscribers)) {
        flush(TAILQ_FIRST(&server->due_subscribers));
    }
}
