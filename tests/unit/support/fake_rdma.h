/* Reliable connections between processes that share one fake system, with no device beneath. */
#ifndef WEFT_FAKE_RDMA_H
#define WEFT_FAKE_RDMA_H

#include "core/base/loop.h"
#include "core/base/rdma.h"

/* A message or a write on its way. */
struct fake_packet {
    struct weft_rdma_connection *from;
    uint64_t cookie;
    bool is_write;
    struct weft_rdma_write write;
    size_t length;
    TAILQ_ENTRY(fake_packet) link;
    uint8_t bytes[];
};

/* Delivers in the order sent, from the loop. Its own memory does not come from the system. */
struct fake_wire {
    struct weft_loop *loop;
    struct weft_deferred delivery;
    TAILQ_HEAD(, fake_packet) packets;
    bool held;
    bool forged; /* Packets may lie about regions, so writes that miss are dropped. */
    /* Optional: sees each message as it is about to arrive. False drops it. */
    bool (*tap)(struct fake_wire *wire, struct fake_packet *packet);
    unsigned writes;
};

struct fake_rdma {
    struct weft_rdma rdma;
    struct fake_wire *wire;
    struct weft_rdma_limits limits; /* Zero until it is started. */
    unsigned in_flight;
    unsigned calls;        /* That could have failed. */
    unsigned failing_call; /* Counts from 1; 0 fails none. */
    size_t lockable_bytes; /* What registration may still take. */
    unsigned connection_count;
    unsigned registrations; /* Ever made. */
    unsigned live_regions;
    TAILQ_HEAD(, weft_rdma_connection) connections;
    TAILQ_HEAD(, fake_region) regions;
};

void fake_wire_init(struct fake_wire *wire, struct weft_loop *loop);
void fake_wire_hold(struct fake_wire *wire, bool held);

/* Delivers the oldest packet now, even while held. False if there is none. */
bool fake_wire_step(struct fake_wire *wire);

/* Hands `message` to the far end of `from` at once, as if it had been sent there. */
void fake_wire_inject(struct weft_rdma_connection *from, struct weft_span message);

void fake_rdma_init(struct fake_rdma *fake, struct fake_wire *wire);

/* The connection that it opened first. */
struct weft_rdma_connection *fake_rdma_connection(struct fake_rdma *fake);

/* Breaks that connection, as running out of retries does. */
void fake_rdma_break(struct fake_rdma *fake);

#endif
