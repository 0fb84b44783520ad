#include "core/fragment/packet.h"

#include <string.h>

enum { ENVELOPE_BYTES = 37 };

const char *const weft_packet_names[] = {
    "match", "rndv", "ack", "frag", "fin", "credit", "recall", "recalled", NULL,
};

static uint8_t *put_label(uint8_t *at, const struct weft_selector *label)
{
    at = weft_put(at, label->context, 4);
    at = weft_put(at, (uint32_t)label->source, 4);
    return weft_put(at, (uint32_t)label->tag, 4);
}

static inline uint8_t *put_envelope(uint8_t *at, const struct weft_packet *packet)
{
    at = weft_put(at, packet->ready, 1);
    at = put_label(at, &packet->label);
    at = weft_put(at, packet->destination, 4);
    at = weft_put(at, packet->sequence, 4);
    at = weft_put(at, packet->length, 8);
    return weft_put(at, packet->signature, 8);
}

size_t weft_packet_encode(const struct weft_packet *packet, uint8_t header[WEFT_PACKET_HEADER_MAX])
{
    uint8_t *at = weft_put(header, packet->kind, 1);
    at = weft_put(at, packet->spent, 2);
    at = weft_put(at, packet->returned, 2);
    switch (packet->kind) {
    case WEFT_PACKET_MATCH:
        at = put_envelope(at, packet);
        break;
    case WEFT_PACKET_RNDV:
        at = put_envelope(at, packet);
        at = weft_put(at, packet->sender_handle, 8);
        at = weft_put(at, packet->payload.length, 4);
        break;
    case WEFT_PACKET_ACK:
        at = weft_put(at, packet->sender_handle, 8);
        at = weft_put(at, packet->receiver_handle, 8);
        at = weft_put(at, packet->length, 8);
        at = weft_put(at, packet->region_handle, 8);
        at = weft_put(at, packet->offset, 8);
        at = weft_put(at, packet->region_key, 4);
        break;
    case WEFT_PACKET_FRAG:
        at = weft_put(at, packet->receiver_handle, 8);
        at = weft_put(at, packet->offset, 8);
        at = weft_put(at, packet->payload.length, 4);
        break;
    case WEFT_PACKET_FIN:
        at = weft_put(at, packet->receiver_handle, 8);
        at = weft_put(at, packet->region_handle, 8);
        at = weft_put(at, packet->offset, 8);
        at = weft_put(at, packet->length, 8);
        break;
    case WEFT_PACKET_CREDIT:
        break;
    case WEFT_PACKET_RECALL:
        at = weft_put(at, packet->sender_handle, 8);
        at = put_label(at, &packet->label);
        break;
    case WEFT_PACKET_RECALLED:
        at = weft_put(at, packet->sender_handle, 8);
        break;
    }
    return (size_t)(at - header);
}

static inline bool get_label(struct weft_reader *reader, struct weft_selector *label)
{
    label->context = (uint32_t)weft_get(reader, 4);
    label->source = (int32_t)weft_get(reader, 4);
    label->tag = (int32_t)weft_get(reader, 4);
    return label->source >= 0 && label->tag != WEFT_ANY_TAG;
}

/* Its length is checked once, so that the compiler can drop the check of each field. */
static inline bool get_envelope(struct weft_reader *packet_reader, struct weft_packet *packet)
{
    const uint8_t *bytes = weft_take(packet_reader, ENVELOPE_BYTES);
    if (!bytes) {
        packet->length = 0;
        return false;
    }
    struct weft_reader reader = weft_reader_of((struct weft_span){bytes, ENVELOPE_BYTES});
    uint64_t flags = weft_get(&reader, 1);
    bool labelled = get_label(&reader, &packet->label);
    packet->ready = flags;
    packet->destination = (uint32_t)weft_get(&reader, 4);
    packet->sequence = (uint32_t)weft_get(&reader, 4);
    packet->length = weft_get(&reader, 8);
    packet->signature = weft_get(&reader, 8);
    return labelled && flags <= 1 && packet->length <= INT64_MAX;
}

static void get_payload(struct weft_reader *reader, struct weft_packet *packet, uint64_t length)
{
    packet->payload = (struct weft_span){weft_take(reader, length), length};
}

static bool get_body(struct weft_reader *reader, struct weft_packet *packet)
{
    bool valid = true;
    switch (packet->kind) {
    case WEFT_PACKET_MATCH:
        valid = get_envelope(reader, packet);
        get_payload(reader, packet, packet->length);
        break;
    case WEFT_PACKET_RNDV:
        valid = get_envelope(reader, packet);
        packet->sender_handle = weft_get(reader, 8);
        get_payload(reader, packet, weft_get(reader, 4));
        valid = valid && packet->sender_handle != 0 && packet->payload.length <= packet->length;
        break;
    case WEFT_PACKET_ACK:
        packet->sender_handle = weft_get(reader, 8);
        packet->receiver_handle = weft_get(reader, 8);
        packet->length = weft_get(reader, 8);
        packet->region_handle = weft_get(reader, 8);
        packet->offset = weft_get(reader, 8);
        packet->region_key = (uint32_t)weft_get(reader, 4);
        break;
    case WEFT_PACKET_FRAG:
        packet->receiver_handle = weft_get(reader, 8);
        packet->offset = weft_get(reader, 8);
        get_payload(reader, packet, weft_get(reader, 4));
        packet->length = packet->payload.length;
        valid = packet->length > 0;
        break;
    case WEFT_PACKET_FIN:
        packet->receiver_handle = weft_get(reader, 8);
        packet->region_handle = weft_get(reader, 8);
        packet->offset = weft_get(reader, 8);
        packet->length = weft_get(reader, 8);
        valid = packet->region_handle != 0 && packet->length > 0;
        break;
    case WEFT_PACKET_CREDIT:
        break;
    case WEFT_PACKET_RECALL:
        packet->sender_handle = weft_get(reader, 8);
        valid = get_label(reader, &packet->label) && packet->sender_handle != 0;
        break;
    case WEFT_PACKET_RECALLED:
        packet->sender_handle = weft_get(reader, 8);
        break;
    }
    return valid;
}

bool weft_packet_decode(struct weft_span bytes, struct weft_packet *packet)
{
    struct weft_reader reader = weft_reader_of(bytes);
    uint64_t kind = weft_get(&reader, 1);
    if (kind >= WEFT_PACKET_KINDS) {
        return false;
    }
    packet->kind = (enum weft_packet_kind)kind;
    packet->spent = (uint16_t)weft_get(&reader, 2);
    packet->returned = (uint16_t)weft_get(&reader, 2);
    packet->sender_handle = 0;
    packet->region_handle = 0;
    packet->payload = (struct weft_span){0};
    return get_body(&reader, packet) && !reader.overrun && reader.left == 0;
}

void weft_handshake_encode(const struct weft_handshake *handshake,
                           uint8_t bytes[WEFT_HANDSHAKE_BYTES])
{
    uint8_t *at = weft_put(bytes, handshake->kind, 1);
    at = weft_put(at, handshake->status, 1);
    at = weft_put(at, handshake->eager_limit, 4);
    at = weft_put(at, handshake->credits, 2);
    at = weft_put(at, handshake->first_sequence, 4);
    memcpy(at, handshake->contact.bytes, sizeof handshake->contact.bytes);
}

bool weft_handshake_decode(struct weft_span bytes, struct weft_handshake *handshake)
{
    struct weft_reader reader = weft_reader_of(bytes);
    uint64_t kind = weft_get(&reader, 1);
    uint64_t status = weft_get(&reader, 1);
    if (bytes.length != WEFT_HANDSHAKE_BYTES || kind > WEFT_HANDSHAKE_RESET ||
        status >= WEFT_STATUS_COUNT || (status != WEFT_OK) != (kind == WEFT_HANDSHAKE_RESET)) {
        return false;
    }
    handshake->kind = (enum weft_handshake_kind)kind;
    handshake->status = (enum weft_status)status;
    handshake->eager_limit = (uint32_t)weft_get(&reader, 4);
    handshake->credits = (uint16_t)weft_get(&reader, 2);
    handshake->first_sequence = (uint32_t)weft_get(&reader, 4);
    memcpy(handshake->contact.bytes, reader.at, sizeof handshake->contact.bytes);
    return true;
}
