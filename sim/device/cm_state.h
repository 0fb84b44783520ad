/* What the connection manager's files share: ids, and the messages between them. */
#ifndef WEFT_DEVICE_CM_STATE_H
#define WEFT_DEVICE_CM_STATE_H

#include <rdma/rdma_cma.h>

#include "sim/device/cm.h"
#include "sim/device/explain.h"

/* Linux sends a message 16 times, 4.3 s apart. */
#define WEFT_CM_RESEND_NS (UINT64_C(4096) << 20)
enum { WEFT_CM_TRIES = 16 };

enum weft_cm_state {
    WEFT_CM_IDLE,
    WEFT_CM_BOUND,
    WEFT_CM_LISTENING,
    WEFT_CM_ADDRESSED,
    WEFT_CM_ROUTED,
    WEFT_CM_REQUEST_SENT,
    WEFT_CM_REQUEST_RECEIVED,
    WEFT_CM_REPLY_SENT,
    WEFT_CM_REPLY_RECEIVED,
    WEFT_CM_ESTABLISHED,
    WEFT_CM_DISCONNECT_SENT,
    WEFT_CM_DISCONNECT_RECEIVED,
    WEFT_CM_TIME_WAIT,
    WEFT_CM_ENDED,
};

struct weft_cm_id {
    struct weft_object object;
    struct weft_actor *actor;
    struct weft_channel *channel; /* NULL once that has been destroyed. */
    enum weft_cm_state state;
    uint32_t port_space;
    bool datagram;
    bool holds_port;
    bool unaccepted;
    bool reuse_address;
    uint32_t backlog;            /* A listener's room for requests that have not been read. */
    struct weft_cm_id *listener; /* Until its request has been read. */
    uint64_t connection;         /* The same at both ends, and never reused. */
    uint32_t peer_handle;        /* 0 until the peer has been heard from. */
    uint32_t peer_node;
    struct weft_cm_route route;
    struct weft_cm_offer offer; /* The peer's. */
    struct weft_cm_offer rejection;
    struct weft_stream *stream;
    struct weft_task timer;
    LIST_ENTRY(weft_cm_id) link;
};

/* REQ, REP, RTU, REJ, DREQ and DREP. Datagram services use the first, second and fourth. */
enum weft_cm_kind {
    WEFT_CM_REQUEST,
    WEFT_CM_REPLY,
    WEFT_CM_READY,
    WEFT_CM_REJECT,
    WEFT_CM_DISCONNECT,
    WEFT_CM_DISCONNECTED,
};

/* Sent again, after the kernel's timeout, until it is taken. */
struct weft_cm_message {
    struct weft_transfer transfer;
    struct weft_task retry;
    struct weft_devices *devices;
    struct weft_actor *actor;
    enum weft_cm_kind kind;
    uint64_t connection;
    uint32_t from_handle;
    uint32_t to_handle;
    uint32_t from_node;
    uint32_t to_node;
    uint32_t port_space;
    bool datagram;
    int32_t reason;
    struct weft_cm_address from;
    struct weft_cm_address to;
    struct weft_cm_offer offer;
    uint64_t first_sent_ns;
    unsigned tries;
    enum weft_cm_fate { WEFT_CM_UNSEEN, WEFT_CM_TAKEN, WEFT_CM_EARLY } fate;
    LIST_ENTRY(weft_cm_message) link;
};

/* Ids: cm_id.c */

/* In the process and on the channel of `request`, whose object is a channel. */
struct weft_cm_id *weft_cm_id_create(struct weft_request *request);

/* The id with that handle in that connection, or NULL. */
struct weft_cm_id *weft_cm_id_find(const struct weft_devices *devices, uint32_t handle,
                                   uint64_t connection);

void weft_cm_raise(struct weft_cm_id *id, enum rdma_cm_event_type type, int32_t detail);

/* 0 if the id is in that state; otherwise refuses the call. */
int weft_cm_require(struct weft_request *request, enum weft_cm_state state);

/* Addresses: cm_address.c */

/* Binds the id to the port that has `route.local`, and aims it at `route.remote`. */
void weft_cm_set_path(struct weft_cm_id *id);

struct weft_cm_id *weft_cm_find_listener(const struct weft_cm_message *request);

/* Messages: cm_wire.c */

/* A message from `id` to its peer, or one in answer to `message`. Adjust it, then send it. */
struct weft_cm_message *weft_cm_message_from(const struct weft_cm_id *id, enum weft_cm_kind kind);
struct weft_cm_message *weft_cm_answer_to(const struct weft_cm_message *message,
                                          enum weft_cm_kind kind);
void weft_cm_send(struct weft_cm_message *message);

/* The protocol: cm_protocol.c */

enum weft_cm_fate weft_cm_receive(const struct weft_cm_message *message);
void weft_cm_expire(struct weft_task *timer);

/* Tells the peer of an id that is being destroyed. */
void weft_cm_hang_up(struct weft_cm_id *id);

#endif
