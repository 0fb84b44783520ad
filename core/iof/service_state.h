/* What the service's routes and its streams share. Private to core/iof. */
#ifndef WEFT_IOF_SERVICE_STATE_H
#define WEFT_IOF_SERVICE_STATE_H

#include "core/base/handles.h"
#include "core/base/hash.h"
#include "core/iof/index.h"
#include "core/iof/message.h"
#include "core/iof/service.h"

/* A source or a sink: its proxy, and its handle there. */
struct weft_iof_remote {
    struct weft_name proxy;
    uint64_t handle;
};

struct weft_iof_publication {
    struct weft_iof_remote sink;
    struct weft_iof_selector endpoint;
    struct weft_iof_entry entry;
    LIST_HEAD(, weft_iof_attachment) attachments;
    uint64_t mark; /* Scratch for rerouting a stream. */
    struct weft_hashed hashed;
};

/* What identifies a subscription. It is hashed as bytes, and has no padding. */
struct weft_iof_terms {
    struct weft_name proxy;
    struct weft_iof_selector origin;
    struct weft_iof_selector target;
};

struct weft_iof_subscription {
    struct weft_iof_terms terms;
    struct weft_iof_entry entry;
    struct weft_hashed hashed;
};

/* A stream, as it passes through. */
struct weft_iof_relay {
    struct weft_iof_remote source;
    struct weft_iof_stream stream;
    uint64_t offset; /* Of the next byte. */
    uint64_t acked;  /* As told to the source. */
    size_t laggards; /* Attachments that have acknowledged no more than that. */
    bool ended;
    struct weft_iof_entry entry;
    uint64_t epoch; /* Of the routes, when its attachments were last worked out. */
    TAILQ_HEAD(, weft_iof_attachment) attachments;
    struct weft_hashed hashed;
};

/* One stream going to one sink, however many subscriptions lead there. */
struct weft_iof_attachment {
    uint64_t handle;
    struct weft_iof_relay *relay;
    struct weft_iof_publication *publication;
    uint64_t acked;
    TAILQ_ENTRY(weft_iof_attachment) of_relay;
    LIST_ENTRY(weft_iof_attachment) of_publication;
};

struct weft_iof_service {
    struct weft_control_listener listener;
    struct weft_iof_config config;
    struct weft_system *system;
    struct weft_iof_counters counters;

    struct weft_hash publications;
    struct weft_iof_index by_endpoint;
    struct weft_hash subscriptions;
    struct weft_iof_index by_origin;
    uint64_t epoch; /* Counts additions to those. */
    uint64_t marks;

    struct weft_hash relays;
    struct weft_iof_index by_stream;
    struct weft_handles attachments;
    uint32_t serial;
    struct weft_timer patience; /* Probes sinks that owe acknowledgements. */
    uint64_t patience_ns;
};

/* routes.c: carries out one of the four requests, and returns the reply's status. */
enum weft_status weft_iof_routes_change(struct weft_iof_service *service, struct weft_name from,
                                        const struct weft_iof_message *request);
/* routes.c: removes a proxy's publications and subscriptions, or with NULL everyone's. */
void weft_iof_routes_forget(struct weft_iof_service *service, const struct weft_name *proxy);

/* relay.c */
void weft_iof_relay_data(struct weft_iof_service *service, struct weft_name from,
                         const struct weft_iof_message *data);
void weft_iof_relay_ack(struct weft_iof_service *service, struct weft_name from,
                        const struct weft_iof_message *ack);
/* Detaches the streams that match `origin` from the sinks that no subscription leads to now. */
void weft_iof_relay_review(struct weft_iof_service *service, struct weft_iof_selector origin);
/* Detaches every stream from a sink. */
void weft_iof_relay_drop_sink(struct weft_iof_service *service,
                              struct weft_iof_publication *publication);
/* Ends the streams of a proxy that has died. */
void weft_iof_relay_orphan(struct weft_iof_service *service, struct weft_name proxy);
/* Frees every stream, and sends nothing. */
void weft_iof_relay_clear(struct weft_iof_service *service);

static inline bool weft_iof_attachment_owes(const struct weft_iof_attachment *attachment)
{
    return attachment->acked < attachment->relay->offset || attachment->relay->ended;
}

#endif
