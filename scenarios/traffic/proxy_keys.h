/* The keys of `proxy` traffic. */
#ifndef WEFT_TRAFFIC_PROXY_KEYS_H
#define WEFT_TRAFFIC_PROXY_KEYS_H

#include "scenarios/traffic/plan.h"

enum { WEFT_PROXY_MAX_STREAM = 65535 };

enum weft_proxy_action {
    WEFT_PROXY_PUBLISH,
    WEFT_PROXY_SUBSCRIBE,
    WEFT_PROXY_UNPUBLISH,
    WEFT_PROXY_UNSUBSCRIBE,
    WEFT_PROXY_CLOSE,
};

/* By enum weft_proxy_action, ending with NULL. */
extern const char *const weft_proxy_action_words[];

struct weft_proxy_step {
    enum weft_proxy_action action;
    uint64_t at_ns;
    uint64_t bytes;
    bool not_found;
};

enum weft_proxy_origin { WEFT_PROXY_EACH, WEFT_PROXY_JOB, WEFT_PROXY_ANY };

struct weft_proxy_sink_keys {
    struct weft_members at;
    WEFT_LIST_OF(enum weft_proxy_origin) origins;
    bool any_tag;
    bool published;
    bool subscribed;
    uint64_t chunk_bytes;
    uint64_t pause_ns;
    WEFT_LIST_OF(struct weft_proxy_step) steps;
    const struct weft_node *node;
    bool partial; /* Derived: it is not attached throughout, so it need not get every byte. */
};

struct weft_proxy_traffic {
    struct weft_plan plan;
    WEFT_LIST_OF(uint32_t) streams;
    WEFT_LIST_OF(struct weft_proxy_sink_keys) sinks; /* `to` becomes the first. */
    bool flush;
    /* Derived. */
    bool input;           /* The stream is stdin. */
    uint64_t total_bytes; /* Of each stream, unless they are recorded. */
};

extern const struct weft_table weft_proxy_traffic_table;

#endif
