/* What the server's parts share. Commands given to them are the server's own, to alter or gut. */
#ifndef WEFT_REGISTRY_SERVER_STATE_H
#define WEFT_REGISTRY_SERVER_STATE_H

#include "core/registry/protocol.h"
#include "core/registry/server.h"
#include "core/registry/watch.h"

/* A process that has subscribed, joined a trigger or died. */
struct weft_served {
    struct weft_name name;
    bool dead;
    TAILQ_HEAD(, weft_interest) interests; /* Oldest first. */
    struct weft_hashed hashed;
};

/* What a client's id stands for: a subscription, or its membership of a trigger. */
struct weft_interest {
    struct weft_interest_key {
        struct weft_name process;
        int32_t id;
    } key;
    enum weft_notification_kind kind;
    struct weft_served *client;
    TAILQ_ENTRY(weft_interest) link;
    struct weft_hashed hashed;
};

struct weft_subscriber {
    struct weft_interest interest;
    struct weft_registry_server *server;
    struct weft_subscription definition;
    struct weft_store_watch watch;
    uint64_t serial;
    bool dormant;
    struct weft_subscriber **slot; /* Its place in the member that it is attached to, or NULL. */

    /* What the current command has to tell it. */
    bool due;
    struct weft_record_list news;
    enum weft_status failure;
    uint64_t last_change;
    uint64_t last_firing;

    TAILQ_ENTRY(weft_subscriber) due_link;
    RB_ENTRY(weft_subscriber) by_name;
};

struct weft_member {
    struct weft_interest interest;
    struct weft_shared_trigger *trigger;
    RB_ENTRY(weft_member) node;
    size_t slots;
    struct weft_subscriber *attached[]; /* NULL where one has ended. */
};

struct weft_shared_trigger {
    struct weft_registry_server *server;
    struct weft_trigger definition;
    struct weft_store_watch watch;
    RB_HEAD(weft_member_tree, weft_member) members;
    struct weft_member *owner;
    struct weft_member *newcomer; /* Joined in the current command. */
    bool was_true;
    bool due;
    struct weft_gate gate; /* Its size is 0 unless this is a gate. It has no name of its own. */
    TAILQ_ENTRY(weft_shared_trigger) due_link;
    TAILQ_ENTRY(weft_shared_trigger) gate_link;
    RB_ENTRY(weft_shared_trigger) by_name;
};

RB_PROTOTYPE(weft_member_tree, weft_member, node, unused)

/* A message that the control layer had no memory for. */
struct weft_parcel {
    struct weft_name to;
    size_t length;
    STAILQ_ENTRY(weft_parcel) link;
    uint8_t bytes[];
};

struct weft_registry_server {
    struct weft_control_listener listener;
    struct weft_control *control;
    struct weft_system *system;
    const struct weft_type_table *types;
    struct weft_store store;
    uint64_t dropped;

    struct weft_hash clients;
    struct weft_hash interests;
    bool forgot_a_death; /* For lack of memory; no new gate can then be trusted. */

    RB_HEAD(weft_subscriber_tree, weft_subscriber) named_subscribers;
    RB_HEAD(weft_trigger_tree, weft_shared_trigger) named_triggers;
    TAILQ_HEAD(, weft_subscriber) due_subscribers;
    TAILQ_HEAD(, weft_shared_trigger) due_triggers;
    TAILQ_HEAD(, weft_shared_trigger) gates;
    uint64_t subscribers_made;
    uint64_t firings;

    struct weft_timer probe;
    uint64_t probe_interval_ns;
    STAILQ_HEAD(, weft_parcel) outbox;
    struct weft_timer retry;
};

/* outbox.c */

void weft_outbox_init(struct weft_registry_server *server);
void weft_outbox_release(struct weft_registry_server *server);

/* Sends now or later, in order. If it can do neither, it fails the run. */
void weft_outbox_send(struct weft_registry_server *server, struct weft_name to,
                      const struct weft_span *parts, size_t part_count);

WEFT_MUST_CHECK enum weft_status weft_outbox_notify(struct weft_registry_server *server,
                                                    struct weft_name to,
                                                    const struct weft_notification *notification,
                                                    bool routed);

/* interest.c */

struct weft_served *weft_served_find(const struct weft_registry_server *server,
                                     struct weft_name name);
/* NULL without memory. */
struct weft_served *weft_served_open(struct weft_registry_server *server, struct weft_name name);
/* Ends all its interests. */
void weft_served_end(struct weft_served *client, enum weft_status status);
void weft_served_release_all(struct weft_registry_server *server);

WEFT_MUST_CHECK enum weft_status weft_interest_add(struct weft_registry_server *server,
                                                   struct weft_interest *interest,
                                                   enum weft_notification_kind kind,
                                                   struct weft_name process, int32_t id);
/* Takes it off the books. A status other than WEFT_OK is passed on to its client. */
void weft_interest_remove(struct weft_registry_server *server, struct weft_interest *interest,
                          enum weft_status status);
/* Unsubscribes, or leaves a trigger. WEFT_ERR_NOT_FOUND if the id is not of that kind. */
enum weft_status weft_interest_withdraw(struct weft_registry_server *server,
                                        enum weft_notification_kind kind, struct weft_name process,
                                        int32_t id);

/* subscriber.c */

/* Adds them all, or none. They are attached to `member` if it is not NULL. */
WEFT_MUST_CHECK enum weft_status weft_subscribers_add(struct weft_registry_server *server,
                                                      struct weft_name process,
                                                      struct weft_registry_command *command,
                                                      struct weft_member *member);
void weft_subscriber_end(struct weft_subscriber *subscriber, enum weft_status status);
/* The oldest with that name, or NULL. */
struct weft_subscriber *weft_subscriber_named(struct weft_registry_server *server,
                                              const char *name);
void weft_subscribers_flush(struct weft_registry_server *server);

WEFT_MUST_CHECK enum weft_status weft_snapshot(struct weft_store *store,
                                               const struct weft_value_record *addresses,
                                               size_t count, struct weft_record_list *list);

/* trigger.c */

struct weft_shared_trigger *weft_trigger_named(struct weft_registry_server *server,
                                               const char *name, bool gate);
/* Joins the command's trigger, making it if need be. An arrival's gate becomes the trigger's. */
WEFT_MUST_CHECK enum weft_status weft_trigger_join(struct weft_registry_server *server,
                                                   struct weft_name process,
                                                   struct weft_registry_command *command,
                                                   struct weft_member **joined);
/* The trigger goes with its last member. With an error, so do the subscriptions attached. */
void weft_member_end(struct weft_member *member, enum weft_status status);
void weft_trigger_end(struct weft_shared_trigger *trigger, enum weft_status status);

/* firing.c */

void weft_triggers_evaluate(struct weft_registry_server *server);

/* arrival.c */

void weft_arrivals_init(struct weft_registry_server *server);
WEFT_MUST_CHECK enum weft_status weft_arrivals_admit(struct weft_registry_server *server,
                                                     struct weft_name process,
                                                     struct weft_registry_command *command);
void weft_arrivals_mourn(struct weft_registry_server *server, struct weft_name dead);

/* dump.c */

WEFT_MUST_CHECK enum weft_status weft_registry_server_dump(struct weft_registry_server *server,
                                                           unsigned parts, const char *segment,
                                                           struct weft_text *text);

#endif
