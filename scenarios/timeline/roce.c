/* Layouts and opcodes follow chapter 9 and annex A17 of the InfiniBand specification, volume 1. */
#include "scenarios/timeline/roce.h"

#include <arpa/inet.h>
#include <string.h>

#include "core/base/bytes.h"
#include "sim/device/devices.h"
#include "sim/device/peek.h"

enum {
    ETHERNET_BYTES = 14,
    IP_BYTES = 20,
    UDP_BYTES = 8,
    BTH_BYTES = 12,
    ICRC_BYTES = 4,
    BTH_AT = ETHERNET_BYTES + IP_BYTES + UDP_BYTES,
    RECORD_HEADER_BYTES = 16,
    FRAME_BYTES_MAX = 128 + 4096, /* The longest headers, and the largest MTU. */
    ROCE_PORT = 4791,
    PSN_MASK = 0xffffff,
};

/* The fields of device.send. */
enum { FIELD_OP, FIELD_QP, FIELD_PEER, FIELD_PEER_QP, FIELD_PSN, FIELD_LENGTH };

enum position { FIRST, MIDDLE, LAST, ONLY };

static const uint8_t opcodes[][4] = {
    [WEFT_WIRE_SEND] = {0x00, 0x01, 0x02, 0x04},
    [WEFT_WIRE_SEND_IMM] = {0x00, 0x01, 0x03, 0x05},
    [WEFT_WIRE_SEND_INV] = {0x00, 0x01, 0x16, 0x17},
    [WEFT_WIRE_WRITE] = {0x06, 0x07, 0x08, 0x0a},
    [WEFT_WIRE_WRITE_IMM] = {0x06, 0x07, 0x09, 0x0b},
    [WEFT_WIRE_READ] = {[ONLY] = 0x0c},
    [WEFT_WIRE_READ_RESPONSE] = {0x0d, 0x0e, 0x0f, 0x10},
    [WEFT_WIRE_ACK] = {[ONLY] = 0x11},
    [WEFT_WIRE_RNR_NAK] = {[ONLY] = 0x11},
    [WEFT_WIRE_SEQUENCE_NAK] = {[ONLY] = 0x11},
    [WEFT_WIRE_INVALID_NAK] = {[ONLY] = 0x11},
    [WEFT_WIRE_ACCESS_NAK] = {[ONLY] = 0x11},
    [WEFT_WIRE_OPERATION_NAK] = {[ONLY] = 0x11},
    [WEFT_WIRE_ATOMIC_RESPONSE] = {[ONLY] = 0x12},
    [WEFT_WIRE_COMPARE_SWAP] = {[ONLY] = 0x13},
    [WEFT_WIRE_FETCH_ADD] = {[ONLY] = 0x14},
};

struct packet {
    const struct weft_actor *sender;
    const int64_t *values;
    const struct weft_wire_detail *detail;
    enum weft_wire_op op;
    enum position position;
    uint32_t psn;
    uint32_t offset; /* Of its payload, in the message. */
    uint32_t payload;
};

void weft_roce_write_header(FILE *out)
{
    /* Nanosecond times, version 2.4, Ethernet. Readers tell the byte order from the first word. */
    uint8_t header[24];
    uint8_t *at = weft_put(header, 0xa1b23c4d, 4);
    at = weft_put(weft_put(at, 0x00020004, 4), 0, 8);
    weft_put(weft_put(at, FRAME_BYTES_MAX, 4), 1, 4);
    fwrite(header, sizeof header, 1, out);
}

static bool carries_payload(enum weft_wire_op op)
{
    return opcodes[op][MIDDLE] != 0;
}

static uint32_t padding_of(uint32_t bytes)
{
    return -bytes & 3;
}

static uint8_t syndrome_of(const struct packet *packet)
{
    if (packet->op == WEFT_WIRE_RNR_NAK) {
        return 0x20 | packet->detail->rnr_timer;
    }
    /* An acknowledgement carries no credit count. */
    return packet->op >= WEFT_WIRE_SEQUENCE_NAK
               ? (uint8_t)(0x60 + packet->op - WEFT_WIRE_SEQUENCE_NAK)
               : 0x1f;
}

static uint8_t *put_extended_headers(uint8_t *at, const struct packet *packet)
{
    const struct weft_wire_detail *detail = packet->detail;
    enum weft_wire_op op = packet->op;
    bool opens = packet->position == FIRST || packet->position == ONLY;
    bool closes = packet->position == LAST || packet->position == ONLY;
    if (detail->qp_type == IBV_QPT_UD) {
        at = weft_put(weft_put(at, detail->qkey, 4), (uint64_t)packet->values[FIELD_QP], 4);
    }
    if (opens && (op == WEFT_WIRE_WRITE || op == WEFT_WIRE_WRITE_IMM || op == WEFT_WIRE_READ)) {
        at = weft_put(weft_put(at, detail->remote_address + detail->offset, 8), detail->rkey, 4);
        at = weft_put(at, detail->message_length - detail->offset, 4);
    }
    if (op == WEFT_WIRE_COMPARE_SWAP || op == WEFT_WIRE_FETCH_ADD) {
        bool swaps = op == WEFT_WIRE_COMPARE_SWAP;
        at = weft_put(weft_put(at, detail->remote_address, 8), detail->rkey, 4);
        at = weft_put(at, swaps ? detail->swap : detail->compare_add, 8);
        at = weft_put(at, swaps ? detail->compare_add : 0, 8);
    }
    if (op >= WEFT_WIRE_ACK && packet->position != MIDDLE) {
        at = weft_put(weft_put(at, syndrome_of(packet), 1), 0, 3);
    }
    if (op == WEFT_WIRE_ATOMIC_RESPONSE) {
        uint64_t found = 0;
        weft_wire_peek(detail, 0, &found, sizeof found);
        at = weft_put(at, found, 8);
    }
    if (closes && (op == WEFT_WIRE_SEND_IMM || op == WEFT_WIRE_WRITE_IMM)) {
        at = weft_put(at, ntohl(detail->immediate), 4);
    }
    return closes && op == WEFT_WIRE_SEND_INV ? weft_put(at, detail->immediate, 4) : at;
}

static uint8_t *put_transport_headers(uint8_t *at, const struct packet *packet)
{
    enum ibv_qp_type type = packet->detail->qp_type;
    bool closes = packet->position == LAST || packet->position == ONLY;
    unsigned service = type == IBV_QPT_UD ? 0x60 : type == IBV_QPT_UC ? 0x20 : 0;
    unsigned solicited = closes && packet->detail->solicited;
    unsigned wants_ack = closes && type == IBV_QPT_RC && packet->op < WEFT_WIRE_ACK;
    at = weft_put(at, service | opcodes[packet->op][packet->position], 1);
    at = weft_put(at, solicited << 7, 1);
    at = weft_put(weft_put(at, 0xffff, 2), (uint64_t)packet->values[FIELD_PEER_QP], 4);
    at = weft_put(at, wants_ack << 31 | packet->psn, 4);
    return put_extended_headers(at, packet);
}

static void put_network_headers(uint8_t *frame, const struct packet *packet, uint32_t frame_bytes)
{
    uint32_t from = weft_node_ipv4(packet->sender->node);
    uint32_t to = weft_node_ipv4((uint32_t)packet->values[FIELD_PEER]);
    uint8_t *at = weft_put(weft_put(frame, 0x0200, 2), to, 4);
    at = weft_put(weft_put(weft_put(at, 0x0200, 2), from, 4), 0x0800, 2);

    uint8_t *ip = at;
    at = weft_put(weft_put(at, 0x45, 1), (uint64_t)packet->detail->service_level << 5, 1);
    at = weft_put(weft_put(at, frame_bytes - ETHERNET_BYTES, 2), 0x4000, 4);
    at = weft_put(weft_put(weft_put(at, 64, 1), IPPROTO_UDP, 1), 0, 2);
    at = weft_put(weft_put(at, from, 4), to, 4);
    uint32_t sum = 0;
    for (const uint8_t *word = ip; word < at; word += 2) {
        sum += (uint32_t)word[0] << 8 | word[1];
        sum = (sum & 0xffff) + (sum >> 16);
    }
    weft_put(ip + 10, ~sum, 2);

    at = weft_put(at, 0xc000 | ((uint64_t)packet->values[FIELD_QP] & 0x3fff), 2);
    weft_put(weft_put(weft_put(at, ROCE_PORT, 2), frame_bytes - ETHERNET_BYTES - IP_BYTES, 2), 0,
             2);
}

/*
 * Wireshark calls a frame malformed if it is cut short, and a send if it has under 16 bytes or
 * looks at all like RPC. So a payload that is not kept gives way to 16 bytes that say its length.
 */
static uint32_t put_payload(uint8_t *at, const struct packet *packet, bool keep)
{
    if (!carries_payload(packet->op)) {
        return 0;
    }
    if (keep && weft_wire_peek(packet->detail, packet->offset, at, packet->payload)) {
        memset(at + packet->payload, 0, padding_of(packet->payload));
        return packet->payload;
    }
    return (uint32_t)sprintf((char *)at, "%4u bytes (cut)", packet->payload);
}

static void write_packet(const struct weft_roce_file *file, const struct packet *packet)
{
    uint8_t record[RECORD_HEADER_BYTES + FRAME_BYTES_MAX];
    uint8_t *frame = record + RECORD_HEADER_BYTES;
    uint8_t *body = put_transport_headers(frame + BTH_AT, packet);
    uint32_t held = put_payload(body, packet, file->payloads);
    frame[BTH_AT + 1] |= (uint8_t)(padding_of(held) << 4);
    uint32_t captured = (uint32_t)(weft_put(body + held + padding_of(held), 0, ICRC_BYTES) - frame);
    put_network_headers(frame, packet, captured);

    uint32_t on_wire =
        (uint32_t)(body - frame) + packet->payload + padding_of(packet->payload) + ICRC_BYTES;
    uint64_t now_ns = packet->sender->engine->now_ns;
    uint8_t *at = weft_put(weft_put(record, now_ns / 1000000000, 4), now_ns % 1000000000, 4);
    weft_put(weft_put(at, captured, 4), WEFT_MAX(on_wire, captured), 4);
    fwrite(record, RECORD_HEADER_BYTES + captured, 1, file->out);
}

void weft_roce_capture(void *context, struct weft_actor *actor, const struct weft_event *event)
{
    const struct weft_wire_detail *detail = event->detail;
    struct packet packet = {actor,  event->values,
                            detail, (enum weft_wire_op)event->values[FIELD_OP],
                            ONLY,   (uint32_t)event->values[FIELD_PSN]};
    if (!carries_payload(packet.op)) {
        write_packet(context, &packet);
        return;
    }
    uint64_t offset = detail->offset;
    uint64_t end = offset + (uint64_t)event->values[FIELD_LENGTH];
    do {
        packet.offset = (uint32_t)offset;
        packet.payload = (uint32_t)WEFT_MIN(end - offset, detail->mtu);
        bool closes = offset + packet.payload >= detail->message_length;
        packet.position = offset == 0 ? (closes ? ONLY : FIRST) : closes ? LAST : MIDDLE;
        write_packet(context, &packet);
        packet.psn = (packet.psn + 1) & PSN_MASK;
        offset += packet.payload;
    } while (offset < end);
}
