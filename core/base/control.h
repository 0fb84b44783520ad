/*
 * Reliable, ordered, tagged messages between named processes: what forwarding, the registry and
 * connection set-up are written against. core/job provides it over acknowledged channels.
 */
#ifndef WEFT_CONTROL_H
#define WEFT_CONTROL_H

#include "core/base/bytes.h"
#include "core/base/loop.h"
#include "core/base/name.h"

enum weft_control_tag {
    WEFT_CONTROL_JOB,
    WEFT_CONTROL_IOF_SERVICE,
    WEFT_CONTROL_IOF_PROXY,
    WEFT_CONTROL_REGISTRY_SERVER,
    WEFT_CONTROL_REGISTRY_CLIENT,
    WEFT_CONTROL_CONNECT,
    WEFT_CONTROL_USER, /* For the program that links the runtime. */
    WEFT_CONTROL_TAG_COUNT,
};

/* These are called from the loop, never from within `send`, and any may be NULL. */
struct weft_control_listener {
    /* `payload` is valid until it returns, and is unchecked input. */
    void (*receive)(struct weft_control_listener *listener, struct weft_name from,
                    struct weft_span payload);
    /* Its channel gave up, or its death was reported. Called once for each peer. */
    void (*peer_died)(struct weft_control_listener *listener, struct weft_name peer);
    /* The listener at `to` has returned from a message that went there with this one's tag. */
    void (*delivered)(struct weft_control_listener *listener, struct weft_name to);
};

struct weft_control {
    /*
     * Copies the parts and finds the peer, which may be this process. After WEFT_OK, the message
     * arrives once and in order, or else every listener's `peer_died` is called.
     * Errors: WEFT_ERR_MEMORY, WEFT_ERR_PEER_DIED; nothing was sent.
     */
    enum weft_status (*send)(struct weft_control *control, struct weft_name to,
                             enum weft_control_tag tag, const struct weft_span *parts,
                             size_t part_count);
    /* Asks whether a silent peer is alive; if it is not, `peer_died` follows. */
    void (*probe)(struct weft_control *control, struct weft_name peer);
    struct weft_loop *loop;
    struct weft_name self;
    /* Each subsystem sets its own slot, and clears it when it shuts down. */
    struct weft_control_listener *listeners[WEFT_CONTROL_TAG_COUNT];
};

#endif
