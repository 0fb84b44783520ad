/* The fragment transport's wire formats. docs/runtime/fragment.md gives their layout. */
#ifndef WEFT_FRAGMENT_PACKET_H
#define WEFT_FRAGMENT_PACKET_H

#include "core/base/rdma.h"
#include "core/p2p/transport.h"

/* A packet's first byte. */
enum weft_packet_kind {
    WEFT_PACKET_MATCH,
    WEFT_PACKET_RNDV,
    WEFT_PACKET_ACK,
    WEFT_PACKET_FRAG,
    WEFT_PACKET_FIN,
    WEFT_PACKET_CREDIT,
    WEFT_PACKET_RECALL,   /* Asks to withdraw a RNDV. */
    WEFT_PACKET_RECALLED, /* It was unmatched, and is withdrawn. */
};

enum { WEFT_PACKET_KINDS = WEFT_PACKET_RECALLED + 1, WEFT_PACKET_HEADER_MAX = 64 };

/* "match", "rndv"..., by kind, ending with NULL. */
extern const char *const weft_packet_names[];

/* Each kind uses some of the fields. */
struct weft_packet {
    enum weft_packet_kind kind;
    /* Both count from the start of the connection, so that a repeated packet changes neither. */
    uint16_t spent;    /* Credits that the sender has spent, this packet's included. */
    uint16_t returned; /* Credits that it has given back. */

    bool ready;
    struct weft_selector label;
    uint32_t destination;
    uint32_t sequence;
    uint64_t signature;
    uint64_t length; /* Of the whole message; in ACK, what is accepted; in FIN, what was written. */
    uint64_t offset; /* Into the message; in ACK, where the region's byte 0 of it would be. */
    uint64_t sender_handle;
    uint64_t receiver_handle;
    uint64_t region_handle; /* 0 if no region is granted. */
    uint32_t region_key;
    struct weft_span payload;
};

/* Writes everything but the payload, and returns its length. */
size_t weft_packet_encode(const struct weft_packet *packet, uint8_t header[WEFT_PACKET_HEADER_MAX]);

/* False unless `bytes` is exactly one consistent packet. Its payload then points into them. */
WEFT_MUST_CHECK bool weft_packet_decode(struct weft_span bytes, struct weft_packet *packet);

/* Connection set-up, which travels as control messages. */
enum weft_handshake_kind { WEFT_HANDSHAKE_REQUEST, WEFT_HANDSHAKE_ACCEPT, WEFT_HANDSHAKE_RESET };

enum { WEFT_HANDSHAKE_BYTES = 44 };

struct weft_handshake {
    enum weft_handshake_kind kind;
    enum weft_status status; /* In RESET, why the connection failed; otherwise WEFT_OK. */
    /* The settings that both ends must share. */
    uint32_t eager_limit;
    uint16_t credits;
    uint32_t first_sequence;
    struct weft_rdma_contact contact;
};

void weft_handshake_encode(const struct weft_handshake *handshake,
                           uint8_t bytes[WEFT_HANDSHAKE_BYTES]);
WEFT_MUST_CHECK bool weft_handshake_decode(struct weft_span bytes,
                                           struct weft_handshake *handshake);

#endif
