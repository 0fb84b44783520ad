#include "core/qos/packet.h"

#include <string.h>

#include "core/base/status.h"

enum { FLAG_LAST = 1, FLAG_PROMPT = 2 };

static unsigned width_of(enum weft_qos_type type)
{
    return type == WEFT_QOS_UINT32 ? 4 : 1;
}

static uint8_t *put_segment(uint8_t *at, const struct weft_qos_segment *segment)
{
    at = weft_put(at, segment->sequence, 4);
    at = weft_put(at, segment->stamp, 4);
    at = weft_put(at, segment->tag, 4);
    at = weft_put(at, (segment->last ? FLAG_LAST : 0) | (segment->prompt ? FLAG_PROMPT : 0), 1);
    return weft_put(at, segment->bytes.length, 2);
}

static uint8_t *put_ack(uint8_t *at, const struct weft_qos_ack *ack)
{
    at = weft_put(at, ack->reason, 1);
    at = weft_put(at, ack->cumulative, 4);
    at = weft_put(at, ack->stamp, 4);
    at = weft_put(at, ack->highest, 1);
    at = weft_put(at, ack->missing.length, 1);
    if (ack->missing.length > 0) {
        memcpy(at, ack->missing.data, ack->missing.length);
    }
    return at + ack->missing.length;
}

static uint8_t *put_open(uint8_t *at, const struct weft_qos_packet *packet)
{
    at = weft_put(at, packet->opener, 8);
    at = weft_put(at, (uint64_t)weft_name_key(packet->name), 8);
    at = weft_put(at, packet->label, 4);
    at = weft_put(at, packet->attribute_count, 1);
    for (size_t i = 0; i < packet->attribute_count; i++) {
        const struct weft_qos_attribute *attribute = &packet->attributes[i];
        at = weft_put(at, attribute->key, 1);
        at = weft_put(at, attribute->type, 1);
        at = weft_put(at, attribute->value, width_of(attribute->type));
    }
    at = weft_put(at, packet->carries, 1);
    return packet->carries ? put_segment(at, &packet->segment) : at;
}

static uint8_t *put_reply(uint8_t *at, const struct weft_qos_packet *packet)
{
    at = weft_put(at, packet->opener, 8);
    at = weft_put(at, packet->acceptor, 8);
    at = weft_put(at, packet->status, 1);
    at = weft_put(at, packet->carries, 1);
    return packet->carries ? put_ack(at, &packet->ack) : at;
}

size_t weft_qos_packet_encode(const struct weft_qos_packet *packet,
                              uint8_t header[WEFT_QOS_MAX_HEADER_BYTES])
{
    uint8_t *at = weft_put(weft_put(header, packet->job_key, 8), packet->kind, 1);
    switch (packet->kind) {
    case WEFT_QOS_PACKET_OPEN:
        at = put_open(at, packet);
        break;
    case WEFT_QOS_PACKET_REPLY:
        at = put_reply(at, packet);
        break;
    case WEFT_QOS_PACKET_DATA:
        at = put_segment(weft_put(at, packet->acceptor, 8), &packet->segment);
        break;
    case WEFT_QOS_PACKET_ACK:
        at = put_ack(weft_put(at, packet->opener, 8), &packet->ack);
        break;
    case WEFT_QOS_PACKET_PROBE:
        at = weft_put(weft_put(at, packet->acceptor, 8), packet->segment.stamp, 4);
        break;
    case WEFT_QOS_PACKET_CLOSE:
        at = weft_put(weft_put(at, packet->acceptor, 8), packet->opener, 8);
        break;
    case WEFT_QOS_PACKET_CLOSED:
        at = weft_put(at, packet->opener, 8);
        break;
    }
    return (size_t)(at - header);
}

static struct weft_span get_counted(struct weft_reader *reader, unsigned width)
{
    size_t length = weft_get(reader, width);
    const uint8_t *data = weft_take(reader, length);
    return (struct weft_span){data, data ? length : 0};
}

static bool get_segment(struct weft_reader *reader, struct weft_qos_segment *segment)
{
    segment->sequence = (uint32_t)weft_get(reader, 4);
    segment->stamp = (uint32_t)weft_get(reader, 4);
    segment->tag = (uint32_t)weft_get(reader, 4);
    uint64_t flags = weft_get(reader, 1);
    segment->last = flags & FLAG_LAST;
    segment->prompt = flags & FLAG_PROMPT;
    segment->bytes = get_counted(reader, 2);
    return flags <= (FLAG_LAST | FLAG_PROMPT);
}

static bool get_ack(struct weft_reader *reader, struct weft_qos_ack *ack)
{
    ack->reason = (enum weft_qos_ack_reason)weft_get(reader, 1);
    ack->cumulative = (uint32_t)weft_get(reader, 4);
    ack->stamp = (uint32_t)weft_get(reader, 4);
    ack->highest = (uint8_t)weft_get(reader, 1);
    ack->missing = get_counted(reader, 1);
    const uint8_t *missing = ack->missing.data;
    for (size_t i = 0; i < ack->missing.length; i++) {
        if (missing[i] <= (i > 0 ? missing[i - 1] : 0) || missing[i] >= ack->highest) {
            return false;
        }
    }
    return ack->reason <= WEFT_QOS_ACK_REQUESTED && ack->highest <= WEFT_QOS_MAX_ACK_WINDOW;
}

static bool get_carries(struct weft_reader *reader, struct weft_qos_packet *packet)
{
    uint64_t carries = weft_get(reader, 1);
    packet->carries = carries == 1;
    return carries <= 1;
}

static bool get_open(struct weft_reader *reader, struct weft_qos_packet *packet)
{
    packet->opener = weft_get(reader, 8);
    packet->name = weft_name_from_key((int64_t)weft_get(reader, 8));
    packet->label = (uint32_t)weft_get(reader, 4);
    packet->attribute_count = weft_get(reader, 1);
    if (packet->attribute_count > WEFT_QOS_KEY_COUNT) {
        return false;
    }
    for (size_t i = 0; i < packet->attribute_count; i++) {
        struct weft_qos_attribute *attribute = &packet->attributes[i];
        attribute->key = (enum weft_qos_key)weft_get(reader, 1);
        attribute->type = (enum weft_qos_type)weft_get(reader, 1);
        attribute->value = (uint32_t)weft_get(reader, width_of(attribute->type));
    }
    return get_carries(reader, packet) &&
           (!packet->carries || get_segment(reader, &packet->segment));
}

static bool get_reply(struct weft_reader *reader, struct weft_qos_packet *packet)
{
    packet->opener = weft_get(reader, 8);
    packet->acceptor = weft_get(reader, 8);
    packet->status = (uint8_t)weft_get(reader, 1);
    return packet->status < WEFT_STATUS_COUNT && get_carries(reader, packet) &&
           (!packet->carries || get_ack(reader, &packet->ack));
}

static bool get_body(struct weft_reader *reader, struct weft_qos_packet *packet)
{
    switch (packet->kind) {
    case WEFT_QOS_PACKET_OPEN:
        return get_open(reader, packet);
    case WEFT_QOS_PACKET_REPLY:
        return get_reply(reader, packet);
    case WEFT_QOS_PACKET_DATA:
        packet->acceptor = weft_get(reader, 8);
        return get_segment(reader, &packet->segment);
    case WEFT_QOS_PACKET_ACK:
        packet->opener = weft_get(reader, 8);
        return get_ack(reader, &packet->ack);
    case WEFT_QOS_PACKET_PROBE:
        packet->acceptor = weft_get(reader, 8);
        packet->segment.stamp = (uint32_t)weft_get(reader, 4);
        return true;
    case WEFT_QOS_PACKET_CLOSE:
        packet->acceptor = weft_get(reader, 8);
        packet->opener = weft_get(reader, 8);
        return true;
    case WEFT_QOS_PACKET_CLOSED:
        packet->opener = weft_get(reader, 8);
        return true;
    }
    return false;
}

bool weft_qos_packet_decode(struct weft_span datagram, struct weft_qos_packet *packet)
{
    struct weft_reader reader = weft_reader_of(datagram);
    *packet = (struct weft_qos_packet){.job_key = weft_get(&reader, 8)};
    packet->kind = (enum weft_qos_packet_kind)weft_get(&reader, 1);
    return get_body(&reader, packet) && !reader.overrun && reader.left == 0;
}
