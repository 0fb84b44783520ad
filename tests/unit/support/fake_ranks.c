#include "tests/unit/support/fake_ranks.h"

#include <string.h>

#include "core/base/assert.h"

enum { SETTLE_NS = 100000000 };

static void need(enum weft_status status)
{
    WEFT_ASSERT(status == WEFT_OK);
}

static bool watch(struct fake_wire *wire, struct fake_packet *packet)
{
    struct fake_ranks *ranks = WEFT_CONTAINER_OF(wire, struct fake_ranks, wire);
    ranks->seen[packet->bytes[0]]++;
    if (ranks->copy_count < FAKE_PACKETS_KEPT && packet->length <= FAKE_PACKET_BYTES_KEPT) {
        struct fake_copy *copy = &ranks->copies[ranks->copy_count++];
        copy->from = packet->from;
        copy->length = packet->length;
        memcpy(copy->bytes, packet->bytes, packet->length);
    }
    return !(ranks->dropped_kinds >> packet->bytes[0] & 1);
}

static void destroy_layers(struct fake_rank *rank)
{
    weft_p2p_destroy(rank->p2p);
    weft_fragment_destroy(rank->fragment);
    WEFT_ASSERT(rank->rdma.live_regions == 0);
}

void fake_ranks_configure(struct fake_ranks *ranks, uint32_t rank,
                          const struct weft_fragment_settings *settings)
{
    struct fake_rank *self = &ranks->at[rank];
    destroy_layers(self);
    need(weft_fragment_create(&self->control.control, &self->rdma.rdma, FAKE_RANKS,
                              settings ? settings : &(struct weft_fragment_settings){0},
                              &self->fragment));
    need(weft_p2p_create(weft_fragment_transport(self->fragment), &self->p2p));
    struct weft_communicator_spec world = {.rank = rank, .size = FAKE_RANKS};
    need(weft_p2p_add_communicator(self->p2p, &world, &self->world));
}

void fake_ranks_init(struct fake_ranks *ranks, const struct weft_fragment_settings *settings)
{
    memset(ranks, 0, sizeof *ranks);
    fake_system_init(&ranks->system);
    fake_network_init(&ranks->network, &ranks->system.loop);
    fake_wire_init(&ranks->wire, &ranks->system.loop);
    ranks->wire.tap = watch;
    for (uint32_t rank = 0; rank < FAKE_RANKS; rank++) {
        fake_control_init(&ranks->at[rank].control, &ranks->network, WEFT_NAME_OF_RANK(rank));
        fake_rdma_init(&ranks->at[rank].rdma, &ranks->wire);
        fake_ranks_configure(ranks, rank, settings);
    }
}

void fake_ranks_settle(struct fake_ranks *ranks)
{
    fake_system_run(&ranks->system, SETTLE_NS);
}

void fake_ranks_release(struct fake_ranks *ranks)
{
    for (uint32_t rank = 0; rank < FAKE_RANKS; rank++) {
        destroy_layers(&ranks->at[rank]);
    }
    fake_network_release(&ranks->network);
    WEFT_ASSERT(ranks->system.live_allocations == 0);
}

struct fake_copy *fake_ranks_copy(struct fake_ranks *ranks, enum weft_packet_kind kind, size_t nth)
{
    struct fake_copy *copy = ranks->copies;
    for (;; copy++) {
        WEFT_ASSERT(copy < ranks->copies + ranks->copy_count);
        if (copy->bytes[0] == kind && nth-- == 0) {
            return copy;
        }
    }
}

void fake_copy_replay(const struct fake_copy *copy)
{
    fake_wire_inject(copy->from, (struct weft_span){copy->bytes, copy->length});
}

void fake_copy_forge(const struct fake_copy *copy, const struct weft_packet *packet)
{
    struct fake_copy forged = {.from = copy->from};
    forged.length = weft_packet_encode(packet, forged.bytes);
    if (packet->payload.length > 0) {
        memcpy(forged.bytes + forged.length, packet->payload.data, packet->payload.length);
        forged.length += packet->payload.length;
    }
    fake_copy_replay(&forged);
}

struct weft_packet fake_copy_decode(const struct fake_copy *copy)
{
    struct weft_packet packet = {0};
    bool decoded = weft_packet_decode((struct weft_span){copy->bytes, copy->length}, &packet);
    WEFT_ASSERT(decoded);
    return packet;
}

struct weft_request *fake_send(const struct weft_transfer *transfer)
{
    struct weft_request *request;
    need(weft_p2p_isend(transfer, &request));
    return request;
}

struct weft_request *fake_receive(const struct weft_transfer *transfer)
{
    struct weft_request *request;
    need(weft_p2p_ireceive(transfer, &request));
    return request;
}

static uint8_t byte_at(size_t offset, uint64_t key)
{
    return (uint8_t)(offset + offset / 251 + 37 * key + 1);
}

void fake_bytes_fill(void *buffer, size_t length, uint64_t key)
{
    for (size_t i = 0; i < length; i++) {
        ((uint8_t *)buffer)[i] = byte_at(i, key);
    }
}

bool fake_bytes_match(const void *buffer, size_t length, uint64_t key)
{
    for (size_t i = 0; i < length; i++) {
        if (((const uint8_t *)buffer)[i] != byte_at(i, key)) {
            return false;
        }
    }
    return true;
}
