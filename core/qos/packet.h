/* The datagrams that channels exchange. docs/runtime/qos.md gives the layouts. */
#ifndef WEFT_QOS_PACKET_H
#define WEFT_QOS_PACKET_H

#include "core/base/bytes.h"
#include "core/base/name.h"
#include "core/qos/attributes.h"

enum {
    WEFT_QOS_MAX_ACK_WINDOW = 100,
    WEFT_QOS_DATA_HEADER_BYTES = 32,
    WEFT_QOS_MAX_HEADER_BYTES = 160,
};

enum weft_qos_packet_kind {
    WEFT_QOS_PACKET_OPEN,
    WEFT_QOS_PACKET_REPLY,
    WEFT_QOS_PACKET_DATA,
    WEFT_QOS_PACKET_ACK,
    WEFT_QOS_PACKET_PROBE,
    WEFT_QOS_PACKET_CLOSE,
    WEFT_QOS_PACKET_CLOSED,
};

enum weft_qos_ack_reason {
    WEFT_QOS_ACK_WINDOW,
    WEFT_QOS_ACK_TIMER,
    WEFT_QOS_ACK_GAP,
    WEFT_QOS_ACK_FILLED,
    WEFT_QOS_ACK_DUPLICATE,
    WEFT_QOS_ACK_REQUESTED,
};

struct weft_qos_segment {
    uint32_t sequence;
    uint32_t stamp; /* Counts the channel's transmissions, resends included. */
    uint32_t tag;
    bool last;
    bool prompt;
    struct weft_span bytes;
};

struct weft_qos_ack {
    enum weft_qos_ack_reason reason;
    uint32_t cumulative;
    uint32_t stamp; /* The latest that has arrived. */
    /* These count from `cumulative`: the highest number held, or 0, and those lacking below it. */
    uint8_t highest;
    struct weft_span missing; /* One byte each, ascending. */
};

struct weft_qos_packet {
    uint64_t job_key;
    enum weft_qos_packet_kind kind;
    uint64_t opener;   /* The two ends' numbers for the channel. OPEN, REPLY, ACK, CLOSE, CLOSED. */
    uint64_t acceptor; /* REPLY, DATA, PROBE, CLOSE. */
    /* OPEN */
    struct weft_name name;
    uint32_t label;
    size_t attribute_count;
    struct weft_qos_attribute attributes[WEFT_QOS_KEY_COUNT];
    /* REPLY */
    uint8_t status;
    /* DATA has a segment and ACK an acknowledgement; OPEN and REPLY have them if `carries`. */
    bool carries;
    struct weft_qos_segment segment; /* A PROBE has only its stamp. */
    struct weft_qos_ack ack;
};

/* Writes all but the segment's bytes, which follow it, and returns the length. */
size_t weft_qos_packet_encode(const struct weft_qos_packet *packet,
                              uint8_t header[WEFT_QOS_MAX_HEADER_BYTES]);

/* False unless `datagram` is exactly one packet. The packet's spans point into it. */
bool weft_qos_packet_decode(struct weft_span datagram, struct weft_qos_packet *packet);

#endif
