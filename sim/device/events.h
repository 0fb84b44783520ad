/* What the device records in the journal. The actor is the queue pair, whose node is the local one.
 */
#ifndef WEFT_DEVICE_EVENTS_H
#define WEFT_DEVICE_EVENTS_H

#include <infiniband/verbs.h>

#include "core/base/event.h"

/* What a run of packets is. Requests have the values of enum ibv_wr_opcode. */
enum weft_wire_op {
    WEFT_WIRE_WRITE = IBV_WR_RDMA_WRITE,
    WEFT_WIRE_WRITE_IMM = IBV_WR_RDMA_WRITE_WITH_IMM,
    WEFT_WIRE_SEND = IBV_WR_SEND,
    WEFT_WIRE_SEND_IMM = IBV_WR_SEND_WITH_IMM,
    WEFT_WIRE_READ = IBV_WR_RDMA_READ,
    WEFT_WIRE_COMPARE_SWAP = IBV_WR_ATOMIC_CMP_AND_SWP,
    WEFT_WIRE_FETCH_ADD = IBV_WR_ATOMIC_FETCH_AND_ADD,
    WEFT_WIRE_SEND_INV = IBV_WR_SEND_WITH_INV,
    WEFT_WIRE_ACK,
    WEFT_WIRE_READ_RESPONSE,
    WEFT_WIRE_ATOMIC_RESPONSE,
    WEFT_WIRE_RNR_NAK,
    WEFT_WIRE_SEQUENCE_NAK,
    WEFT_WIRE_INVALID_NAK,
    WEFT_WIRE_ACCESS_NAK,
    WEFT_WIRE_OPERATION_NAK,
};

/* The detail of device.send and device.deliver: the rest of what a capture needs. */
struct weft_wire_detail {
    uint64_t id; /* The same when it is sent and whenever a part of it is delivered. */
    enum ibv_qp_type qp_type;
    uint32_t mtu;
    /* The packets carry the event's `length` bytes from `offset` of a message this long. */
    uint32_t message_length;
    uint32_t offset;
    uint8_t service_level;
    uint8_t rnr_timer;
    bool solicited;
    bool resent;
    uint32_t qkey;
    uint32_t immediate; /* In network byte order; or the key to invalidate. */
    uint32_t rkey;
    uint64_t remote_address;
    uint64_t compare_add;
    uint64_t swap;
    const struct weft_packet *packet; /* For weft_wire_peek. */
};

/* "device.post_send": qp, opcode, length. The actor is the process or thread that posts. */
extern struct weft_event_type weft_event_post_send;
/* "device.post_recv": qp (0 for a shared queue), count. The actor is as above. */
extern struct weft_event_type weft_event_post_recv;
/* "device.send": op, qp, peer (a node), peer_qp, psn (of the first packet), length. */
extern struct weft_event_type weft_event_send;
/* "device.deliver": the same, at the other end. Plain acknowledgements are left out. */
extern struct weft_event_type weft_event_deliver;
/* "device.complete": qp, queue (send, recv), status, length; when it can be polled. */
extern struct weft_event_type weft_event_complete;
/* "device.qp_state": qp, from, to. */
extern struct weft_event_type weft_event_qp_state;
/* "device.async_event": type. The actor is the process. */
extern struct weft_event_type weft_event_async;
/* "cm.send": message, peer (a node). "cm.event": type, status. The actor is the rdma_cm_id. */
extern struct weft_event_type weft_event_cm_send;
extern struct weft_event_type weft_event_cm_event;
/* "cm.listen": port. The actor is the caller. */
extern struct weft_event_type weft_event_cm_listen;
/* "device.refuse": call, errno. The actor is the caller. */
extern struct weft_event_type weft_event_refuse;

#endif
