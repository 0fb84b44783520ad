/* Packets between queue pairs. One record stands for a run of them, and is one transfer. */
#ifndef WEFT_DEVICE_WIRE_H
#define WEFT_DEVICE_WIRE_H

#include "sim/device/explain.h"

struct weft_packet {
    struct weft_transfer transfer;
    /* The request that it is, or answers. Headers and payload are read from there on arrival. */
    struct weft_work *work;
    /* The work's queue pair and its devices, which can so be fetched along with the work. */
    struct weft_qp *origin;
    struct weft_devices *devices;
    uint8_t *data; /* A read response's payload, if that was read at once. */
    uint64_t id;
    uint32_t psn;    /* Of its first packet. Not cut to 24 bits. */
    uint32_t offset; /* Of that packet, in the message. */
    uint32_t epoch;  /* The requester's, when it sent the request. */
    uint32_t from_qp;
    uint32_t to_qp;
    struct weft_endpoint from;
    struct weft_endpoint to;
    uint8_t op; /* enum weft_wire_op */
    uint8_t rnr_timer;
    bool repeated; /* Sent before; or for a response, an answer to a duplicate. */
    bool ahead;    /* A little of a write, to be placed before the rest. */
    bool leaving;  /* Its departure is awaited. */
};

/* The packets of a transfer that arrived together. */
struct weft_piece {
    uint32_t psn;
    uint32_t count;
    uint32_t offset;
    uint32_t length;
};

/* From `qp` to its peer, with no payload. Adjust it, then send it. */
struct weft_packet *weft_packet_new(struct weft_qp *qp, struct weft_work *work, uint32_t op,
                                    uint32_t psn);

/* Takes the packet, which is lost at once if its way leads nowhere. */
void weft_wire_send(struct weft_qp *qp, struct weft_packet *packet);

/* Drops the requests that have not left. */
void weft_wire_abort(struct weft_qp *qp);

/* Closes its streams; the next packet opens new ones. */
void weft_wire_close(struct weft_qp *qp);

/* Frees a destroyed queue pair, unless a packet or another queue pair still refers to it. */
void weft_wire_let_go(struct weft_qp *qp);

/* Says why a packet was discarded: at once if nothing will resend it, else if retries run out. */
WEFT_PRINTF(2, 3) void weft_wire_discard(const struct weft_packet *packet, const char *format, ...);

/* Without its first `count` packets. */
static inline struct weft_piece weft_piece_skip(struct weft_piece piece, uint32_t count,
                                                uint32_t mtu)
{
    return (struct weft_piece){piece.psn + count, piece.count - count, piece.offset + count * mtu,
                               piece.length - count * mtu};
}

/* How far `a` is ahead of `b`, on the wire's circle of 24 bits. */
static inline int32_t weft_psn_distance(uint32_t a, uint32_t b)
{
    return (int32_t)((a - b) << 8) / 256;
}

#endif
