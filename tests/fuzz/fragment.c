/*
 * Feeds packets and handshakes to ranks that have transfers in every state. The input is a series
 * of records: an action, a length, and that many bytes.
 */
#include <stdlib.h>
#include <string.h>

#include "core/base/assert.h"
#include "tests/unit/support/fake_ranks.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { LONG_BYTES = 300, MOST_BUFFERS = 40 };
enum action { PACKET, ALTERED_COPY, HANDSHAKE, STEP, RECEIVE, CANCEL, ACTIONS };

static struct fake_ranks ranks;
static struct weft_request *requests[MOST_BUFFERS];
static void *buffers[MOST_BUFFERS];
static size_t request_count;

/* Each buffer is an allocation of its own, so that AddressSanitizer guards it. */
static void start(bool sends, uint32_t self, int32_t peer, int32_t tag, size_t length)
{
    if (request_count == MOST_BUFFERS) {
        return;
    }
    void *buffer = calloc(1, length + !length);
    struct weft_transfer *transfer =
        FAKE_TRANSFER(&ranks, self, peer, .tag = tag, .buffer = buffer, .length = length);
    if ((sends ? weft_p2p_isend : weft_p2p_ireceive)(transfer, &requests[request_count]) !=
        WEFT_OK) {
        free(buffer);
        return;
    }
    buffers[request_count++] = buffer;
}

static void set_up(void)
{
    struct weft_fragment_settings settings = {.eager_limit = 80,
                                              .credits = 8,
                                              .receive_descriptors = 2,
                                              .registrations = 1,
                                              .write_size = 100};
    fake_ranks_init(&ranks, &settings);
    ranks.wire.forged = true;
    request_count = 0;
    for (int32_t tag = 0; tag < 6; tag++) {
        start(true, 0, 1, tag, tag % 5 ? LONG_BYTES : 8);
    }
    fake_ranks_settle(&ranks);
    weft_p2p_cancel(requests[4]);
    ranks.dropped_kinds = 1 << WEFT_PACKET_FIN | 1 << WEFT_PACKET_FRAG | 1 << WEFT_PACKET_RECALLED;
    for (int32_t tag = 0; tag < 4; tag++) {
        start(false, 1, 0, tag, LONG_BYTES - 10);
    }
    start(true, 1, 0, 0, LONG_BYTES);
    start(false, 1, WEFT_ANY_SOURCE, 9, 4);
    fake_ranks_settle(&ranks);
    ranks.dropped_kinds = 0;
    fake_wire_hold(&ranks.wire, true);
}

static void check_round_trip(struct weft_span bytes)
{
    struct weft_packet packet;
    uint8_t header[WEFT_PACKET_HEADER_MAX];
    if (weft_packet_decode(bytes, &packet)) {
        size_t length = weft_packet_encode(&packet, header);
        WEFT_ASSERT(length + packet.payload.length == bytes.length &&
                    memcmp(header, bytes.data, length) == 0);
    }
}

/* The bytes are pairs of an offset and a new value. */
static void replay_altered(size_t which, struct weft_span changes)
{
    struct fake_copy copy = ranks.copies[which % ranks.copy_count];
    const uint8_t *pairs = changes.data;
    for (size_t i = 0; i + 1 < changes.length; i += 2) {
        copy.bytes[pairs[i] % copy.length] = pairs[i + 1];
    }
    fake_copy_replay(&copy);
}

/* A fake contact is a pointer, so that part is cleared. */
static void inject_handshake(uint32_t from, struct weft_span bytes)
{
    uint8_t handshake[UINT8_MAX] = {0};
    memcpy(handshake, bytes.data,
           WEFT_MIN(bytes.length, WEFT_HANDSHAKE_BYTES - sizeof(struct weft_rdma_contact)));
    fake_network_inject(&ranks.network, WEFT_NAME_OF_RANK(from), WEFT_NAME_OF_RANK(1),
                        WEFT_CONTROL_CONNECT, (struct weft_span){handshake, bytes.length});
    fake_ranks_settle(&ranks);
}

static void act(enum action action, unsigned which, struct weft_span bytes)
{
    switch (action) {
    case PACKET:
        check_round_trip(bytes);
        fake_wire_inject(fake_rdma_connection(&ranks.at[which % 2].rdma), bytes);
        break;
    case ALTERED_COPY:
        replay_altered(which, bytes);
        break;
    case HANDSHAKE:
        inject_handshake(which % (FAKE_RANKS + 1), bytes);
        break;
    case STEP:
        fake_wire_step(&ranks.wire);
        break;
    case RECEIVE:
        start(false, which % 2, WEFT_ANY_SOURCE, WEFT_ANY_TAG, bytes.length * 16);
        break;
    case CANCEL:
    case ACTIONS:
        weft_p2p_cancel(requests[which % request_count]);
        break;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    set_up();
    struct weft_reader reader = weft_reader_of((struct weft_span){data, size});
    while (reader.left >= 2) {
        unsigned code = (unsigned)weft_get(&reader, 1);
        size_t length = weft_get(&reader, 1);
        length = WEFT_MIN(length, reader.left);
        act(code % ACTIONS, code / ACTIONS, (struct weft_span){weft_take(&reader, length), length});
    }
    fake_wire_hold(&ranks.wire, false);
    fake_ranks_settle(&ranks);
    fake_ranks_release(&ranks);
    while (request_count-- > 0) {
        free(buffers[request_count]);
    }
    return 0;
}
