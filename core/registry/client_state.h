/* What the client's parts share. */
#ifndef WEFT_REGISTRY_CLIENT_STATE_H
#define WEFT_REGISTRY_CLIENT_STATE_H

#include "core/registry/client.h"
#include "core/registry/events.h"
#include "core/registry/protocol.h"

/* The local half of a subscription or a trigger. */
struct weft_handler {
    int32_t id;
    enum weft_notification_kind kind;
    const char *name;
    weft_subscription_callback *notified;
    weft_trigger_callback *triggered;
    void *context;
    int32_t attached; /* A trigger's subscriptions have the ids that follow its own. */
    bool gate;
    RB_ENTRY(weft_handler) by_id;
    RB_ENTRY(weft_handler) by_name;
    char name_bytes[];
};

/* What to remember of a command until its reply. */
struct weft_batch_step {
    enum weft_registry_code code;
    int32_t first_id; /* The handlers that it made, or the one that it ends. */
    int32_t id_count;
};

/* Commands being gathered, and then the request that they became. */
struct weft_registry_batch {
    struct weft_registry *registry;
    struct weft_buffer body;
    struct weft_batch_step *steps;
    size_t count;
    size_t capacity;
    struct weft_registry_result *results;
    enum weft_registry_code code;
    uint32_t id;
    weft_registry_done *done;
    void *context;
    TAILQ_ENTRY(weft_registry_batch) link;
};

struct weft_registry {
    struct weft_control_listener listener;
    struct weft_control *control;
    struct weft_system *system;
    const struct weft_type_table *types;
    struct weft_name server;
    TAILQ_HEAD(, weft_registry_batch) requests;
    RB_HEAD(weft_handler_tree, weft_handler) handlers;
    RB_HEAD(weft_handler_names, weft_handler) named_triggers;
    uint32_t requests_made;
    int32_t ids_made;
    uint64_t dropped;

    size_t waits; /* Requests and gates. */
    struct weft_timer probe;
    uint64_t probe_interval_ns;

    enum weft_status closed; /* Why it takes no more commands. */
    unsigned depth;          /* Callbacks in progress, which keep it from being freed. */
    bool destroyed;
};

/* client.c */

void weft_registry_wait_more(struct weft_registry *registry);
void weft_registry_wait_less(struct weft_registry *registry);
void weft_registry_note_dropped(struct weft_registry *registry);

/* request.c */

void weft_request_reply(struct weft_registry *registry, unsigned code, struct weft_reader *reader);
void weft_request_finish(struct weft_registry_batch *request, enum weft_status status,
                         size_t completed);

/* handler.c */

/* Gives ids to the command's trigger and subscriptions, and notes them in `step`. */
WEFT_MUST_CHECK enum weft_status weft_handlers_add(struct weft_registry *registry,
                                                   const struct weft_registry_command *command,
                                                   struct weft_batch_step *step);
/* Forgets those that the step made or ends. */
void weft_handlers_forget(struct weft_registry *registry, const struct weft_batch_step *step);
void weft_handlers_end_all(struct weft_registry *registry, enum weft_status status);
void weft_handlers_receive(struct weft_registry *registry, unsigned kind,
                           struct weft_reader *reader);
void weft_handlers_describe(const struct weft_registry *registry, struct weft_text *text);

#endif
