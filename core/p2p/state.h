/* What the parts of the point-to-point layer share. Nothing outside this folder includes it. */
#ifndef WEFT_P2P_STATE_H
#define WEFT_P2P_STATE_H

#include "core/base/map.h"
#include "core/base/pool.h"
#include "core/base/probe.h"
#include "core/p2p/p2p.h"

struct weft_peer {
    bool removed;
    size_t pending;                 /* Requests that name it. */
    struct weft_endpoint *endpoint; /* NULL until it is added. */
};

struct weft_communicator {
    struct weft_p2p *p2p;
    struct weft_communicator_spec spec; /* Its `processes` are `table`, if any. */
    size_t references;                  /* One until it is removed, and one for each request. */
    bool removed;
    TAILQ_ENTRY(weft_communicator) link;
    RB_ENTRY(weft_communicator) node; /* Until it is removed. */
    uint32_t table[];
};

/* A stretch of the attached space that holds a travelling copy. */
struct weft_segment {
    size_t offset;
    size_t length;
    TAILQ_ENTRY(weft_segment) link;
};

struct weft_attached {
    bool present;
    uint8_t *space;
    size_t length;
    TAILQ_HEAD(weft_segments, weft_segment) segments; /* By offset. */
    struct weft_segment *latest;
};

struct weft_request_state {
    struct weft_request public;
    struct weft_communicator *communicator;
    struct weft_peer *peer; /* While active; NULL for any source. */
    int32_t rank;
    bool persistent;
    bool released;
    bool callback_due;
    bool claiming;
    bool copy; /* It carries a buffered send's copy, and no user holds it. */
    weft_request_callback *done;
    void *context;
    TAILQ_ENTRY(weft_request_state) link; /* In `active`, `probes` or `callbacks`. */
    struct weft_segment segment;
    struct weft_operation operation; /* Last, since the transport extends it. */
};

TAILQ_HEAD(weft_requests, weft_request_state);

struct weft_p2p {
    struct weft_matching_transport *transport;
    struct weft_system *system;
    struct weft_matching_user user;
    enum weft_status refusal; /* Why nothing may start, or WEFT_OK. */
    unsigned completions;
    struct weft_pool requests;
    struct weft_requests active;
    struct weft_requests probes;
    struct weft_requests callbacks;
    struct weft_deferred run_callbacks;
    struct weft_map peers;
    RB_HEAD(weft_context_tree, weft_communicator) by_context;
    TAILQ_HEAD(, weft_communicator) communicators; /* Removed ones too. */
    struct weft_attached attached;
    weft_envelope_visitor *ready_watcher;
    void *ready_context;
};

/* peers.c */
/* The peer at a rank of the communicator, with its endpoint; it is added if need be. */
WEFT_MUST_CHECK enum weft_status weft_peer_use(struct weft_communicator *communicator, int32_t rank,
                                               struct weft_peer **peer);
void weft_peers_release(struct weft_p2p *p2p);

/* communicator.c */
void weft_communicator_drop(struct weft_communicator *communicator);
void weft_communicators_release(struct weft_p2p *p2p);

static inline uint32_t weft_communicator_process(const struct weft_communicator *communicator,
                                                 uint32_t rank)
{
    const struct weft_communicator_spec *spec = &communicator->spec;
    return spec->processes ? spec->processes[rank] : spec->first + rank;
}

/* attached.c: where a copy of `length` bytes goes, or WEFT_ERR_SPACE. */
WEFT_MUST_CHECK enum weft_status weft_attached_take(struct weft_attached *attached,
                                                    struct weft_segment *segment, size_t length);
void weft_attached_return(struct weft_attached *attached, struct weft_segment *segment);

/* request.c */
void weft_requests_init(struct weft_p2p *p2p);
void weft_requests_finalize(struct weft_p2p *p2p);

#endif
