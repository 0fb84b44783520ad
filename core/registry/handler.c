/* Finds the callbacks that a notification is for. Any of them may end any handler. */
#include <string.h>

#include "core/base/probe.h"
#include "core/registry/client_state.h"

static int compare_ids(const struct weft_handler *a, const struct weft_handler *b)
{
    return WEFT_ORDER(a->id, b->id);
}

static int compare_names(const struct weft_handler *a, const struct weft_handler *b)
{
    int order = strcmp(a->name, b->name);
    return order ? order : compare_ids(a, b);
}

WEFT_RB_GENERATE(weft_handler_tree, weft_handler, by_id, compare_ids)
WEFT_RB_GENERATE(weft_handler_names, weft_handler, by_name, compare_names)

static struct weft_handler *find(struct weft_registry *registry, int32_t id)
{
    return RB_FIND(weft_handler_tree, &registry->handlers, &(struct weft_handler){.id = id});
}

static struct weft_handler *find_trigger(struct weft_registry *registry, const char *name)
{
    struct weft_handler *found = RB_NFIND(weft_handler_names, &registry->named_triggers,
                                          &(struct weft_handler){.name = name});
    return found && strcmp(found->name, name) == 0 ? found : NULL;
}

static bool can_be_relayed(const struct weft_handler *handler)
{
    return handler->kind == WEFT_NOTIFICATION_TRIGGER && handler->name && !handler->gate;
}

static enum weft_status add(struct weft_registry *registry, struct weft_handler model, int32_t *id,
                            struct weft_batch_step *step)
{
    size_t name_bytes = model.name ? strlen(model.name) + 1 : 0;
    struct weft_handler *handler = weft_alloc(registry->system, sizeof *handler + name_bytes);
    if (!handler) {
        return WEFT_ERR_MEMORY;
    }
    *handler = model;
    *id = handler->id = ++registry->ids_made;
    handler->name = model.name ? memcpy(handler->name_bytes, model.name, name_bytes) : NULL;
    RB_INSERT(weft_handler_tree, &registry->handlers, handler);
    if (can_be_relayed(handler)) {
        RB_INSERT(weft_handler_names, &registry->named_triggers, handler);
    }
    if (handler->gate) {
        weft_registry_wait_more(registry);
    }
    step->first_id = handler->id - step->id_count++;
    return WEFT_OK;
}

enum weft_status weft_handlers_add(struct weft_registry *registry,
                                   const struct weft_registry_command *command,
                                   struct weft_batch_step *step)
{
    bool subscribes =
        command->code == WEFT_REGISTRY_SUBSCRIBE || command->code == WEFT_REGISTRY_TRIGGER;
    size_t count = subscribes ? command->subscription_count : 0;
    if (count >= (size_t)(INT32_MAX - registry->ids_made)) {
        return WEFT_ERR_LIMIT;
    }
    if (weft_registry_has_trigger(command->code)) {
        struct weft_trigger *trigger = command->trigger;
        bool gate = command->code == WEFT_REGISTRY_ARRIVE;
        struct weft_handler model = {.kind = WEFT_NOTIFICATION_TRIGGER,
                                     .name = gate ? command->gate.name : trigger->name,
                                     .triggered = trigger->callback,
                                     .context = trigger->context,
                                     .attached = (int32_t)count,
                                     .gate = gate};
        WEFT_WIRE_TRY(add(registry, model, &trigger->id, step));
    }
    for (size_t i = 0; i < count; i++) {
        struct weft_subscription *subscription = &command->subscriptions[i];
        struct weft_handler model = {.kind = WEFT_NOTIFICATION_SUBSCRIPTION,
                                     .name = subscription->name,
                                     .notified = subscription->callback,
                                     .context = subscription->context};
        WEFT_WIRE_TRY(add(registry, model, &subscription->id, step));
    }
    return WEFT_OK;
}

static void forget(struct weft_registry *registry, struct weft_handler *handler)
{
    RB_REMOVE(weft_handler_tree, &registry->handlers, handler);
    if (can_be_relayed(handler)) {
        RB_REMOVE(weft_handler_names, &registry->named_triggers, handler);
    }
    if (handler->gate) {
        weft_registry_wait_less(registry);
    }
    weft_free(registry->system, handler);
}

static enum weft_registry_code withdrawal_of(const struct weft_handler *handler)
{
    return handler->kind == WEFT_NOTIFICATION_TRIGGER ? WEFT_REGISTRY_CANCEL_TRIGGER
                                                      : WEFT_REGISTRY_UNSUBSCRIBE;
}

/* `news` is a datum or a notification, as befits the handler, or NULL with an error. */
static void call(struct weft_registry *registry, struct weft_handler *handler,
                 enum weft_status status, const void *news, bool last)
{
    struct weft_handler called = *handler;
    struct weft_event event = {&weft_event_registry_triggered,
                               {weft_name_key(registry->control->self), called.id, status},
                               news};
    if (called.kind == WEFT_NOTIFICATION_SUBSCRIPTION) {
        const struct weft_notification_datum *datum = news;
        event.type = &weft_event_registry_deliver;
        event.values[3] = datum ? (int64_t)datum->record_count : 0;
    }
    if (last) {
        forget(registry, handler);
    }
    weft_observe(registry->system, &event);
    if (called.notified) {
        called.notified(called.context, status, news);
    } else if (called.triggered) {
        called.triggered(called.context, status, news);
    }
}

void weft_handlers_forget(struct weft_registry *registry, const struct weft_batch_step *step)
{
    bool withdrawal = weft_registry_withdraws(step->code);
    for (int32_t i = 0; i < step->id_count; i++) {
        struct weft_handler *handler = find(registry, step->first_id + i);
        if (!handler || (withdrawal && step->code != withdrawal_of(handler))) {
            continue;
        }
        if (withdrawal && handler->gate) {
            /* Whoever waits there is owed an answer. */
            call(registry, handler, WEFT_ERR_CANCELLED, NULL, true);
        } else {
            forget(registry, handler);
        }
    }
}

void weft_handlers_end_all(struct weft_registry *registry, enum weft_status status)
{
    while (!RB_EMPTY(&registry->handlers)) {
        call(registry, RB_MIN(weft_handler_tree, &registry->handlers), status, NULL, true);
    }
}

/* News has been lost, so the handlers that it was for cannot go on. */
static void give_up(struct weft_registry *registry, const struct weft_handler *first,
                    enum weft_status status)
{
    WEFT_PROBE("registry.news_unreadable");
    int32_t first_id = first->id;
    for (int32_t id = first_id + first->attached; id >= first_id; id--) {
        struct weft_handler *handler = find(registry, id);
        if (!handler) {
            continue;
        }
        struct weft_registry_command withdraw = {.code = withdrawal_of(handler), .id = id};
        if (weft_registry_submit(registry, &withdraw, NULL, NULL) != WEFT_OK) {
            /* What the server goes on sending is dropped. */
            WEFT_PROBE("registry.withdrawal_unsent");
        }
        call(registry, handler, status, NULL, true);
    }
}

static void deliver_datum(struct weft_registry *registry, int32_t id,
                          const struct weft_notification_datum *sent)
{
    struct weft_handler *handler = find(registry, id);
    if (handler && handler->kind == WEFT_NOTIFICATION_SUBSCRIPTION) {
        struct weft_notification_datum datum = *sent;
        datum.id = id;
        call(registry, handler, WEFT_OK, &datum, datum.remove);
    }
}

/* The ids in a relayed message are other processes', so names stand in for them. */
static void deliver_by_name(struct weft_registry *registry, int32_t trigger_id, int32_t attached,
                            const struct weft_notification_datum *datum)
{
    for (int32_t i = 1; i <= attached && datum->name; i++) {
        const struct weft_handler *handler = find(registry, trigger_id + i);
        if (handler && handler->name && strcmp(handler->name, datum->name) == 0) {
            deliver_datum(registry, handler->id, datum);
        }
    }
}

static void deliver(struct weft_registry *registry, struct weft_handler *handler,
                    struct weft_notification *notification, bool relayed)
{
    int32_t id = handler->id;
    int32_t attached = handler->attached;
    for (size_t i = 0; i < notification->data_slots; i++) {
        const struct weft_notification_datum *datum = notification->data[i];
        if (relayed) {
            deliver_by_name(registry, id, attached, datum);
        } else if (datum->id >= id && datum->id - id <= attached) {
            deliver_datum(registry, datum->id, datum);
        }
    }
    if (notification->kind == WEFT_NOTIFICATION_TRIGGER && (handler = find(registry, id))) {
        notification->id = id;
        call(registry, handler, WEFT_OK, notification, notification->remove);
    }
}

static void read_news(struct weft_registry *registry, struct weft_handler *handler,
                      const struct weft_reader *reader, bool relayed)
{
    struct weft_notification notification = {0};
    struct weft_buffer body;
    enum weft_status status =
        weft_registry_open_body(&body, registry->system, registry->types, reader);
    if (status == WEFT_OK) {
        status = weft_registry_body_status(
            weft_unpack_one(&body, &weft_type_notification, &notification));
    }
    if (status == WEFT_OK &&
        (notification.kind != handler->kind || !weft_buffer_exhausted(&body))) {
        status = WEFT_ERR_MALFORMED;
    }
    if (status == WEFT_ERR_MALFORMED) {
        weft_registry_note_dropped(registry);
    }
    if (status == WEFT_OK) {
        deliver(registry, handler, &notification, relayed);
    } else {
        give_up(registry, handler, status);
    }
    weft_item_release(&weft_type_notification, registry->system, &notification);
}

static struct weft_handler *read_addressee(struct weft_registry *registry, unsigned kind,
                                           struct weft_reader *reader)
{
    if (kind != WEFT_REGISTRY_RELAY) {
        return find(registry, (int32_t)weft_get(reader, 4));
    }
    const uint8_t *end = memchr(reader->at, '\0', reader->left);
    return end ? find_trigger(registry, (const char *)weft_take(reader, end - reader->at + 1))
               : NULL;
}

void weft_handlers_receive(struct weft_registry *registry, unsigned kind,
                           struct weft_reader *reader)
{
    struct weft_handler *handler = read_addressee(registry, kind, reader);
    if (!handler) {
        weft_registry_note_dropped(registry);
    } else if (kind == WEFT_REGISTRY_ENDED) {
        uint64_t status = weft_get(reader, 1);
        bool sound = status != WEFT_OK && status < WEFT_STATUS_COUNT;
        call(registry, handler, sound ? (enum weft_status)status : WEFT_ERR_MALFORMED, NULL, true);
    } else {
        read_news(registry, handler, reader, kind == WEFT_REGISTRY_RELAY);
    }
}

void weft_registry_mute(struct weft_registry *registry, const void *context)
{
    struct weft_handler *handler;
    RB_FOREACH(handler, weft_handler_tree, &registry->handlers) {
        if (handler->context == context) {
            handler->notified = NULL;
            handler->triggered = NULL;
        }
    }
}

void weft_handlers_describe(const struct weft_registry *registry, struct weft_text *text)
{
    struct weft_handler *handler;
    RB_FOREACH(handler, weft_handler_tree, (struct weft_handler_tree *)&registry->handlers) {
        if (handler->gate && handler->name) {
            weft_text_printf(text, "waits at the gate '%s'\n", handler->name);
        }
    }
}
