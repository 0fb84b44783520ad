/* The keys of `fragment` traffic, and the messages that they stand for. */
#ifndef WEFT_TRAFFIC_FRAGMENT_KEYS_H
#define WEFT_TRAFFIC_FRAGMENT_KEYS_H

#include "core/p2p/transport.h"
#include "scenarios/traffic/plan.h"

/* An item's contexts are its index times this, and those up to the next item's. */
enum { WEFT_CONTEXTS_PER_ITEM = 256 };

/* By enum weft_send_mode, ending with NULL. */
extern const char *const weft_send_mode_words[];

enum weft_pattern {
    WEFT_PATTERN_STREAM,
    WEFT_PATTERN_PING_PONG,
    WEFT_PATTERN_RING,
    WEFT_PATTERN_INCAST,
    WEFT_PATTERN_ALL_TO_ALL,
};

enum weft_probing { WEFT_PROBING_NONE, WEFT_PROBING_LOOK, WEFT_PROBING_CLAIM };
enum weft_cancelling { WEFT_CANCELLING_NONE, WEFT_CANCELLING_RECEIVES, WEFT_CANCELLING_SENDS };
enum weft_buffer_origin { WEFT_BUFFERS_RUNTIME, WEFT_BUFFERS_USER };
enum weft_direction { WEFT_SENDING, WEFT_RECEIVING, WEFT_DIRECTIONS };

/* The messages from one rank to another. */
struct weft_route {
    uint32_t from;
    uint32_t to;
    struct weft_leg leg;
    uint64_t largest_bytes;
};

struct weft_fragment_traffic {
    enum weft_pattern pattern;
    struct weft_plan plan;
    WEFT_LIST_OF(int32_t) tags;
    WEFT_LIST_OF(enum weft_send_mode) modes;
    uint32_t window;
    bool any_source;
    bool any_tag;
    uint64_t receive_after_ns;
    uint64_t receive_interval_ns;
    uint64_t receive_bytes; /* UINT64_MAX for as much as is sent. */
    enum weft_probing probing;
    enum weft_cancelling cancelling;
    bool persistent;
    enum weft_buffer_origin memory;
    uint64_t attached_bytes;
    bool may_fail;

    /* Derived. */
    uint64_t largest_bytes;
    bool buffered;
    /* A recording's routes, ordered by the rank at that end and then by the other. */
    const struct weft_route *routes[WEFT_DIRECTIONS];
    size_t route_count;
};

extern const struct weft_table weft_fragment_traffic_table;

/* Calls `visit` for each route at whose given end `rank` is. */
void weft_routes_visit(const struct weft_fragment_traffic *traffic, uint32_t rank,
                       enum weft_direction direction,
                       void (*visit)(void *context, const struct weft_route *route), void *context);

struct weft_planned {
    uint64_t bytes;
    int32_t tag;
    enum weft_send_mode mode;
    uint64_t time_ns; /* The earliest that it is sent, from the item's start. */
};

struct weft_planned weft_route_message(const struct weft_fragment_traffic *traffic,
                                       const struct weft_route *route, uint64_t index);

#endif
