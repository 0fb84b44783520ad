/*
 * weft_control over acknowledged channels: one to each peer, opened by the first message once the
 * peer's address is known. It also keeps track of which peers are gone.
 *
 * A rank that computes answers nobody, so a channel to a rank never gives up. Its node's proxy is
 * probed instead, and a node's ranks die with it.
 */
#ifndef WEFT_JOB_ROUTER_H
#define WEFT_JOB_ROUTER_H

#include "core/job/directory.h"
#include "core/job/letters.h"
#include "core/job/patience.h"

struct weft_router;

/* These may send, but must not release the router. */
struct weft_router_user {
    /* Find that peer's address, pass it to weft_router_learn, and call weft_router_answered. */
    void (*ask)(struct weft_router *router, struct weft_name peer);
    /* It could not keep a promise, for lack of memory. */
    void (*broke)(struct weft_router *router, enum weft_status status);
    /* After weft_router_drain: nothing is unacknowledged. */
    void (*drained)(struct weft_router *router);
};

TAILQ_HEAD(weft_lookups, weft_lookup);

struct weft_router {
    struct weft_control control;
    struct weft_member *member;
    const struct weft_router_user *user;
    struct weft_control_filter *filter;
    struct weft_qos_listener listener;
    struct weft_directory directory;
    struct weft_map peers_by_name;
    STAILQ_HEAD(, weft_router_peer) peers; /* The same, oldest first. It may grow during a visit. */
    struct weft_address address;
    size_t unacknowledged;
    size_t unacknowledged_by_ranks;
    size_t dead;
    bool draining;
    struct weft_patience patience;
    /* Work that `deferred` does. */
    struct weft_letters to_self;
    struct weft_lookups answered;
    struct weft_deferred deferred;
};

/* Listens to label 0 of the member's channels, and becomes its control. */
void weft_router_init(struct weft_router *router, struct weft_member *member,
                      const struct weft_member_options *options,
                      const struct weft_router_user *user);

/* Destroys the member's channels too. Calls nobody. */
void weft_router_release(struct weft_router *router);

/* Error: WEFT_ERR_MEMORY. */
WEFT_MUST_CHECK enum weft_status weft_router_learn(struct weft_router *router,
                                                   struct weft_name name,
                                                   const struct weft_address *address);

/* NULL if it is not known. */
const struct weft_address *weft_router_address(struct weft_router *router, struct weft_name name);

/* As weft_member_lookup. */
WEFT_MUST_CHECK enum weft_status
weft_router_lookup(struct weft_router *router, struct weft_name name, struct weft_lookup *lookup);

/* All that came with the answer to `ask` has been learnt. One rank of a block is asked for at a
 * time. */
void weft_router_answered(struct weft_router *router, struct weft_name name);

/* Repeats each `ask` that has had no answer. */
void weft_router_ask_again(struct weft_router *router);

/* Drops what is on its way to the peer and tells every listener, once. */
void weft_router_declare_dead(struct weft_router *router, struct weft_name name);

/*
 * A peer has gone in good order, or is no longer needed: drops what is on its way there, and
 * ignores it from now on. Only forwarding is told, which must not wait for its sinks.
 */
void weft_router_retire(struct weft_router *router, struct weft_name name);

/* Retires every peer known so far that `chosen` picks. */
void weft_router_retire_all(struct weft_router *router, bool (*chosen)(struct weft_name name));

/* Calls `visit` for each peer that was declared dead. */
void weft_router_visit_dead(struct weft_router *router,
                            void (*visit)(void *context, struct weft_name name), void *context);

/* Asks for prompt acknowledgements from now until `drained`, which comes from the loop. */
void weft_router_drain(struct weft_router *router);

#endif
