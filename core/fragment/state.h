/* What the parts of the fragment transport share. Nothing outside this folder includes it. */
#ifndef WEFT_FRAGMENT_STATE_H
#define WEFT_FRAGMENT_STATE_H

#include "core/base/handles.h"
#include "core/base/map.h"
#include "core/base/probe.h"
#include "core/fragment/events.h"
#include "core/fragment/fragment.h"
#include "core/fragment/matcher.h"
#include "core/fragment/packet.h"
#include "core/fragment/regions.h"

enum weft_send_state {
    WEFT_SENDING_ENVELOPE, /* These three are in the peer's queue. */
    WEFT_SENDING_RECALL,
    WEFT_SENDING_REMAINDER,
    WEFT_SEND_AWAITING_ACK,
    WEFT_SEND_AWAITING_RECALL,
    WEFT_SEND_AWAITING_ADAPTER,
};

struct weft_send {
    struct weft_operation operation;
    enum weft_send_state state;
    enum weft_status status;
    uint32_t on_adapter; /* Requests whose completion it awaits. */
    uint32_t remote_key; /* From the ACK, as are the next four. */
    uint64_t receiver_handle;
    uint64_t accepted;
    uint64_t region_handle;
    uint64_t remote_offset;
    uint64_t handle; /* 0 unless it is a rendezvous. */
    uint64_t written;
    uint64_t announced; /* What the receiver has been told of. */
    struct weft_region *region;
    TAILQ_ENTRY(weft_send) link;
    TAILQ_ENTRY(weft_send) queue_link;
};

struct weft_receive {
    struct weft_operation operation;
    bool unmatched;
    union {
        struct weft_posted posted;
        /* A matched rendezvous. */
        struct {
            struct weft_endpoint *sender;
            uint64_t sender_handle;
            TAILQ_ENTRY(weft_receive) link;
        };
    };
};

/* An envelope and the bytes that came with it. */
struct weft_arrival {
    struct weft_envelope envelope;
    struct weft_endpoint *sender;
    uint32_t sequence;
    uint64_t sender_handle; /* 0 for a MATCH. */
    struct weft_span bytes;
};

/* An arrival that was kept. It is unexpected, or else early, claimed or recalled. */
struct weft_message {
    struct weft_arrival arrival;
    union {
        struct weft_unexpected unexpected;
        TAILQ_ENTRY(weft_message) link;
    };
    uint8_t storage[];
};

TAILQ_HEAD(weft_messages, weft_message);

/* The order of envelopes between this process and one peer, in one context. */
struct weft_lane {
    uint32_t next_sent;
    uint32_t next_expected;
    struct weft_messages early; /* In sequence order. */
};

struct weft_credits {
    uint16_t spent;    /* By us. */
    uint16_t regained; /* Of those. */
    uint16_t consumed; /* By the peer's packets, which we have handled. */
    uint16_t returned; /* Of those. */
};

/* A peer. It lasts until the end, since its sequence numbers must. */
struct weft_endpoint {
    /* What every message needs comes first. */
    struct weft_fragment *fragment;
    struct weft_rdma_connection *connection;
    uint32_t process;
    uint32_t references;
    enum weft_connection_state state;
    enum weft_status failure;
    struct weft_credits credits;
    bool heard; /* The peer has had our contact, and has joined its end or else sent RESET. */
    bool owes_reset;
    bool blocked; /* Until the transport says `writable`. */
    /* Most peers are met in one context only, whose lane is this one. */
    bool has_lane;
    uint32_t lane_context;
    struct weft_lane lane;
    TAILQ_HEAD(, weft_send) queue;
    TAILQ_HEAD(, weft_send) sends;
    TAILQ_HEAD(, weft_inbound) owed_acks;
    struct weft_messages recalled;

    TAILQ_HEAD(, weft_inbound) inbounds;
    struct weft_rdma_contact contact; /* Of our end. */
};

struct weft_fragment {
    /* What every message needs comes first. */
    struct weft_matching_transport transport;
    struct weft_system *system;
    struct weft_rdma *rdma;
    uint32_t rank;
    /* Why messages may have been lost, so that an any-source receive could wait for ever. */
    enum weft_status loss;
    bool started;
    bool finalized;
    uint32_t job_size;
    struct weft_rdma_user rdma_user;
    struct weft_fragment_settings settings;
    struct weft_matcher matcher;

    struct weft_control *control;
    struct weft_map endpoints;
    struct weft_map lanes;
    struct weft_handles send_handles;
    struct weft_handles inbound_handles;
    struct weft_pool inbound_pool;
    TAILQ_HEAD(, weft_receive) starved; /* Matched, and waiting for a descriptor. */
    struct weft_deferred resume_starved;
    struct weft_messages claimed;
    struct weft_regions regions;
    struct weft_control_listener listener;
    struct weft_timer reset_timer;
    struct weft_fragment_counters counters;
};

static inline void weft_fragment_complete(struct weft_fragment *fragment,
                                          struct weft_operation *operation, enum weft_status status)
{
    fragment->transport.user->complete(fragment->transport.user, operation, status);
}

/* endpoint.c: peers and their lanes. The two `get`s give NULL if memory ran out. */
struct weft_endpoint *weft_endpoint_get(struct weft_fragment *fragment, uint32_t process);
struct weft_lane *weft_lane_get(struct weft_endpoint *peer, uint32_t context);
void weft_endpoints_release(struct weft_fragment *fragment);
void weft_messages_release(struct weft_system *system, struct weft_messages *messages);
void weft_fragment_discard(struct weft_fragment *fragment, uint32_t process,
                           enum weft_discard_reason reason);

/* connect.c: a connection's life. */
void weft_connect_init(struct weft_fragment *fragment);
void weft_connect_open(struct weft_endpoint *peer);
/* Sends what has queued meanwhile, which may fail the peer. */
void weft_connect_confirmed(struct weft_endpoint *peer);
/* Fails all that waits on the peer, and tells it so. May be repeated. */
void weft_connect_fail(struct weft_endpoint *peer, enum weft_status status);

/* flow.c: credits, and the order in which a peer's packets leave. */
void weft_flow_init(struct weft_fragment *fragment);
/* Sends all that can go now. It may fail the peer. */
void weft_flow_flush(struct weft_endpoint *peer);
/* For the `step` functions, which it calls while there is a credit. They pass on its errors. */
WEFT_MUST_CHECK enum weft_status weft_flow_transmit(struct weft_endpoint *peer,
                                                    struct weft_packet *packet, uint64_t cookie);

/* send.c: the sending side. */
enum weft_status weft_send_start(struct weft_send *send);
void weft_send_cancel(struct weft_send *send);
WEFT_MUST_CHECK enum weft_status weft_send_step(struct weft_send *send);
void weft_send_handle_answer(struct weft_endpoint *peer, const struct weft_packet *packet);
void weft_send_handle_sent(uint64_t cookie, enum weft_status status);
/* Without `adapter_gone`, a send that the adapter still works on completes when that ends. */
void weft_send_fail_all(struct weft_endpoint *peer, enum weft_status status, bool adapter_gone);

/* receive.c: ordering and matching. */
enum weft_status weft_receive_start(struct weft_fragment *fragment, struct weft_receive *receive,
                                    struct weft_message *claimed);
enum weft_status weft_receive_probe(struct weft_fragment *fragment,
                                    const struct weft_selector *selector,
                                    struct weft_endpoint *endpoint, struct weft_envelope *envelope,
                                    struct weft_message **claimed);
void weft_receive_cancel(struct weft_fragment *fragment, struct weft_receive *receive);
void weft_receive_handle_envelope(struct weft_endpoint *peer, const struct weft_packet *packet);
void weft_receive_handle_recall(struct weft_endpoint *peer, const struct weft_packet *packet);
WEFT_MUST_CHECK enum weft_status weft_receive_step_recalled(struct weft_endpoint *peer);
/* Completes the posted receives that a failure has left nothing to wait for. */
void weft_receive_fail_hopeless(struct weft_fragment *fragment);
void weft_receive_release_messages(struct weft_fragment *fragment);

/* inbound.c: the receiving side of a rendezvous, from its match on. */
void weft_inbound_init(struct weft_fragment *fragment);
void weft_inbound_start(struct weft_receive *receive);
WEFT_MUST_CHECK enum weft_status weft_inbound_step(struct weft_inbound *inbound);
void weft_inbound_handle_bytes(struct weft_endpoint *peer, const struct weft_packet *packet);
void weft_inbound_fail_all(struct weft_endpoint *peer, enum weft_status status);

#endif
