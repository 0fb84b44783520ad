/* A few ranks with the real p2p and fragment layers, on fake connections and control messages. */
#ifndef WEFT_FAKE_RANKS_H
#define WEFT_FAKE_RANKS_H

#include "core/fragment/fragment.h"
#include "core/fragment/packet.h"
#include "core/p2p/p2p.h"
#include "tests/unit/support/fake_control.h"
#include "tests/unit/support/fake_rdma.h"
#include "tests/unit/support/fake_system.h"

enum { FAKE_RANKS = 4, FAKE_PACKETS_KEPT = 64, FAKE_PACKET_BYTES_KEPT = 512 };

struct fake_rank {
    struct fake_control control;
    struct fake_rdma rdma;
    struct weft_fragment *fragment;
    struct weft_p2p *p2p;
    struct weft_communicator *world; /* Context 0. */
};

/* A packet as it went by, unless it was too long to keep. */
struct fake_copy {
    struct weft_rdma_connection *from;
    size_t length;
    uint8_t bytes[FAKE_PACKET_BYTES_KEPT];
};

struct fake_ranks {
    struct fake_system system;
    struct fake_network network;
    struct fake_wire wire;
    struct fake_rank at[FAKE_RANKS];
    unsigned seen[WEFT_PACKET_KINDS];
    struct fake_copy copies[FAKE_PACKETS_KEPT]; /* The first ones. */
    size_t copy_count;
    unsigned dropped_kinds; /* Bit 1 << kind: such packets are seen and kept, but do not arrive. */
};

/* `settings` may be NULL. */
void fake_ranks_init(struct fake_ranks *ranks, const struct weft_fragment_settings *settings);

/* Replaces one rank's layers, before any traffic. */
void fake_ranks_configure(struct fake_ranks *ranks, uint32_t rank,
                          const struct weft_fragment_settings *settings);

/* Runs until nothing more happens. */
void fake_ranks_settle(struct fake_ranks *ranks);

/* Destroys them, and aborts if anything is leaked. */
void fake_ranks_release(struct fake_ranks *ranks);

/* The `nth` packet of that kind that was kept, from 0. */
struct fake_copy *fake_ranks_copy(struct fake_ranks *ranks, enum weft_packet_kind kind, size_t nth);

/* Makes it arrive again; or makes `packet` arrive on the same connection. */
void fake_copy_replay(const struct fake_copy *copy);
void fake_copy_forge(const struct fake_copy *copy, const struct weft_packet *packet);
struct weft_packet fake_copy_decode(const struct fake_copy *copy);

/* A transfer on a rank's world communicator. Further arguments are designated fields. */
#define FAKE_TRANSFER(ranks, self, peer, ...)                                                      \
    (&(struct weft_transfer){.communicator = (ranks)->at[self].world, .rank = (peer), __VA_ARGS__})

/* These abort if the request is refused. */
struct weft_request *fake_send(const struct weft_transfer *transfer);
struct weft_request *fake_receive(const struct weft_transfer *transfer);

/* Bytes that differ with `key` and with their offset. */
void fake_bytes_fill(void *buffer, size_t length, uint64_t key);
bool fake_bytes_match(const void *buffer, size_t length, uint64_t key);

#endif
