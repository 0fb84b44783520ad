#include "core/qos/packet.h"

#include <stdlib.h>
#include <string.h>

#include "tests/unit/test.h"

#define SEGMENT .segment = {0xfffffffe, 9, 1234, true, true, {"payload", 7}}
#define NAK .ack = {WEFT_QOS_ACK_GAP, 41, 7, 9, {"\1\2\5", 3}}

static const struct weft_qos_packet examples[] = {
    {5, WEFT_QOS_PACKET_OPEN, 1, .name = {1, 2}, .label = 3, .attribute_count = 2,
     .attributes = {{WEFT_QOS_POLICY, WEFT_QOS_UINT8, 1}, {WEFT_QOS_WINDOW, WEFT_QOS_UINT32, 8}},
     .carries = true, SEGMENT},
    {5, WEFT_QOS_PACKET_OPEN, .opener = 1},
    {5, WEFT_QOS_PACKET_REPLY, 1, 2, .carries = true, NAK},
    {5, WEFT_QOS_PACKET_REPLY, 1, .status = WEFT_ERR_UNSUPPORTED},
    {5, WEFT_QOS_PACKET_DATA, .acceptor = UINT64_MAX, SEGMENT},
    {5, WEFT_QOS_PACKET_ACK, 1, NAK},
    {5, WEFT_QOS_PACKET_PROBE, .acceptor = 2, .segment.stamp = 4},
    {5, WEFT_QOS_PACKET_CLOSE, 1, .acceptor = 2},
    {5, WEFT_QOS_PACKET_CLOSED, .opener = 1},
};

static size_t encode(const struct weft_qos_packet *packet, uint8_t *bytes)
{
    size_t length = weft_qos_packet_encode(packet, bytes);
    if (packet->segment.bytes.length > 0) {
        memcpy(bytes + length, packet->segment.bytes.data, packet->segment.bytes.length);
    }
    return length + packet->segment.bytes.length;
}

/* On an allocation of exactly that length, so that a sanitizer sees any over-read. */
static bool decodes(const uint8_t *bytes, size_t length)
{
    struct weft_qos_packet packet;
    uint8_t *copy = memcpy(malloc(WEFT_MAX(length, 1)), bytes, length);
    bool decoded = weft_qos_packet_decode((struct weft_span){copy, length}, &packet);
    free(copy);
    return decoded;
}

WEFT_TEST(qos_packet, round_trips_and_refuses_every_other_length)
{
    for (size_t i = 0; i < WEFT_COUNT_OF(examples); i++) {
        uint8_t bytes[256] = {0};
        uint8_t again[256];
        struct weft_qos_packet packet;
        size_t length = encode(&examples[i], bytes);
        CHECK(weft_qos_packet_decode((struct weft_span){bytes, length}, &packet));
        CHECK_EQUAL(encode(&packet, again), length);
        CHECK(memcmp(bytes, again, length) == 0);
        for (size_t cut = 0; cut <= length + 1; cut++) {
            CHECK_EQUAL(decodes(bytes, cut), cut == length);
        }
    }
}

WEFT_TEST(qos_packet, refuses_fields_out_of_range)
{
    const struct {
        size_t example, offset;
        uint8_t value;
    } changes[] = {{8, 8, 7},  {1, 29, 8},   {1, 30, 2}, {3, 25, 200}, {4, 29, 4},
                   {5, 17, 6}, {5, 26, 101}, {5, 28, 0}, {5, 29, 1},   {5, 30, 9}};
    for (size_t i = 0; i < WEFT_COUNT_OF(changes); i++) {
        uint8_t bytes[256];
        size_t length = encode(&examples[changes[i].example], bytes);
        bytes[changes[i].offset] = changes[i].value;
        CHECK(!decodes(bytes, length));
    }
}
