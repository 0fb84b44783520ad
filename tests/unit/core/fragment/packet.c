#include "core/fragment/packet.h"

#include <stdlib.h>
#include <string.h>

#include "tests/unit/test.h"

static struct weft_packet sample(enum weft_packet_kind kind)
{
    bool carries =
        kind == WEFT_PACKET_MATCH || kind == WEFT_PACKET_RNDV || kind == WEFT_PACKET_FRAG;
    return (struct weft_packet){
        .kind = kind,
        .spent = 0x0102,
        .returned = 0xfffe,
        .ready = true,
        .label = {0xc0c1c2c3, 5, -7},
        .destination = 9,
        .sequence = 0xfffffffe,
        .signature = 0x1122334455667788,
        .length = 5,
        .offset = 0x100000001,
        .sender_handle = 0x200000002,
        .receiver_handle = 0x300000003,
        .region_handle = 0x400000004,
        .region_key = 0xabcdef01,
        .payload = {"hello", carries ? 5 : 0},
    };
}

static size_t encode(const struct weft_packet *packet, uint8_t *bytes)
{
    size_t length = weft_packet_encode(packet, bytes);
    CHECK(length <= WEFT_PACKET_HEADER_MAX);
    if (packet->payload.length > 0) {
        memcpy(bytes + length, packet->payload.data, packet->payload.length);
    }
    return length + packet->payload.length;
}

/* Decodes from an allocation of just that length, so that a sanitizer sees any over-read. */
static bool decodes(const uint8_t *bytes, size_t length)
{
    uint8_t *exact = malloc(length + 1);
    memcpy(exact + 1, bytes, length);
    struct weft_packet packet;
    bool decoded = weft_packet_decode((struct weft_span){exact + 1, length}, &packet);
    free(exact);
    return decoded;
}

static bool is_accepted(struct weft_packet packet)
{
    uint8_t bytes[128];
    return decodes(bytes, encode(&packet, bytes));
}

WEFT_TEST(fragment_packet, every_kind_round_trips)
{
    for (int kind = 0; kind < WEFT_PACKET_KINDS; kind++) {
        struct weft_packet packet = sample((enum weft_packet_kind)kind);
        uint8_t first[128];
        uint8_t second[128];
        size_t length = encode(&packet, first);
        struct weft_packet decoded = {0};
        CHECK(weft_packet_decode((struct weft_span){first, length}, &decoded));
        CHECK_EQUAL(decoded.kind, kind);
        CHECK_EQUAL(encode(&decoded, second), length);
        CHECK(memcmp(first, second, length) == 0);
    }
}

WEFT_TEST(fragment_packet, integers_are_big_endian)
{
    static const uint8_t expected[] = {
        3, 1, 2, 0xff, 0xfe, 0, 0, 0, 3, 0, 0, 0, 3, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 5, 'h',
    };
    struct weft_packet packet = sample(WEFT_PACKET_FRAG);
    uint8_t bytes[128];
    encode(&packet, bytes);
    CHECK(memcmp(bytes, expected, sizeof expected) == 0);
}

WEFT_TEST(fragment_packet, every_truncation_and_extension_is_refused)
{
    for (int kind = 0; kind < WEFT_PACKET_KINDS; kind++) {
        struct weft_packet packet = sample((enum weft_packet_kind)kind);
        uint8_t bytes[128] = {0};
        size_t length = encode(&packet, bytes);
        for (size_t cut = 0; cut <= length + 1; cut++) {
            CHECK_EQUAL(decodes(bytes, cut), cut == length);
        }
    }
}

WEFT_TEST(fragment_packet, inconsistent_fields_are_refused)
{
#define CHECK_REFUSED(kind, change)                                                                \
    do {                                                                                           \
        struct weft_packet packet = sample(kind);                                                  \
        packet.change;                                                                             \
        CHECK(!is_accepted(packet));                                                               \
    } while (0)

    CHECK_REFUSED(WEFT_PACKET_MATCH, length = 6);
    CHECK_REFUSED(WEFT_PACKET_MATCH, length = UINT64_MAX);
    CHECK_REFUSED(WEFT_PACKET_MATCH, label.source = WEFT_ANY_SOURCE);
    CHECK_REFUSED(WEFT_PACKET_MATCH, label.tag = WEFT_ANY_TAG);
    CHECK_REFUSED(WEFT_PACKET_RNDV, length = 4);
    CHECK_REFUSED(WEFT_PACKET_RNDV, sender_handle = 0);
    CHECK_REFUSED(WEFT_PACKET_FRAG, payload.length = 0);
    CHECK_REFUSED(WEFT_PACKET_FIN, region_handle = 0);
    CHECK_REFUSED(WEFT_PACKET_FIN, length = 0);
    CHECK_REFUSED(WEFT_PACKET_RECALL, sender_handle = 0);
    CHECK_REFUSED(WEFT_PACKET_RECALL, label.source = WEFT_ANY_SOURCE);
    CHECK(!decodes((uint8_t[]){WEFT_PACKET_KINDS, 0, 0, 0, 0}, 5));
}

WEFT_TEST(fragment_packet, a_handshake_round_trips_and_only_whole)
{
    struct weft_handshake sent = {WEFT_HANDSHAKE_RESET, WEFT_ERR_MEMORY, 70000, 300, 9, {{1, 2}}};
    uint8_t bytes[WEFT_HANDSHAKE_BYTES + 1] = {0};
    weft_handshake_encode(&sent, bytes);
    struct weft_handshake got;
    for (size_t cut = 0; cut <= sizeof bytes; cut++) {
        CHECK_EQUAL(weft_handshake_decode((struct weft_span){bytes, cut}, &got),
                    cut == WEFT_HANDSHAKE_BYTES);
    }
    CHECK(got.kind == sent.kind && got.status == sent.status && got.eager_limit == 70000 &&
          got.credits == 300 && got.first_sequence == 9 && got.contact.bytes[1] == 2);

    const uint8_t nonsense[][2] = {
        {WEFT_HANDSHAKE_RESET + 1, WEFT_OK},
        {WEFT_HANDSHAKE_RESET, WEFT_OK},
        {WEFT_HANDSHAKE_RESET, WEFT_STATUS_COUNT},
        {WEFT_HANDSHAKE_ACCEPT, WEFT_ERR_MEMORY},
    };
    for (size_t i = 0; i < WEFT_COUNT_OF(nonsense); i++) {
        memcpy(bytes, nonsense[i], 2);
        CHECK(!weft_handshake_decode((struct weft_span){bytes, WEFT_HANDSHAKE_BYTES}, &got));
    }
}
