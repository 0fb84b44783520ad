/*
 * Carries transfers between nodes. It sees sizes, never payloads.
 *
 * A transfer is a run of packets. A short one queues hop by hop; a long one is a SimGrid flow.
 * The transfers of one stream arrive in the order sent, unless a fault drops or repeats some.
 */
#ifndef WEFT_FABRIC_H
#define WEFT_FABRIC_H

#include "sim/engine/choice.h"
#include "sim/fabric/platform.h"

struct weft_fabric;
struct weft_stream;

enum weft_fabric_model {
    WEFT_FABRIC_HYBRID, /* Packets for short transfers, flows for long ones. */
    WEFT_FABRIC_FLOWS,  /* Flows for all, as a cross-check. */
};

/* The sender's description of a transfer, embedded in its own record of it. */
struct weft_transfer {
    uint64_t bytes;        /* Payload of all its packets. */
    uint32_t mtu;          /* Payload of each packet but the last. */
    uint32_t header_bytes; /* Added to each packet on the wire. */
    /* Optional: the call that caused it, which reports name. */
    const struct weft_site *site;
    /* The most that perturbation may add to its journey. */
    uint32_t max_delay_ns;
    /* An acknowledgement: too small to queue, so it only takes the path's latency. */
    bool control;
    /* Whether faults that name datagrams apply, or those that name connections. */
    bool datagram;

    /* Optional: as a task's, for `arrived`. */
    struct weft_footprint *(*prepare)(struct weft_transfer *transfer, unsigned stage);
    /* Optional: the last packet has left the sender's port. */
    void (*departed)(struct weft_transfer *transfer);
    /*
     * Packets `first` to `first + count - 1`, counting from 0, have arrived. Without faults that is
     * one call for them all. Loss leaves gaps between calls, or no call; duplication repeats one.
     */
    void (*arrived)(struct weft_transfer *transfer, uint32_t first, uint32_t count);
    /* The fabric has finished with it. Called exactly once, and last. */
    void (*released)(struct weft_transfer *transfer);
};

static inline uint32_t weft_transfer_packets(const struct weft_transfer *transfer)
{
    return transfer->bytes <= transfer->mtu
               ? 1
               : (uint32_t)((transfer->bytes + transfer->mtu - 1) / transfer->mtu);
}

struct weft_fabric *weft_fabric_create(struct weft_engine *engine, struct weft_platform *platform,
                                       enum weft_fabric_model model);

/* Releases every transfer still on its way, so destroy it before their owners. */
void weft_fabric_destroy(struct weft_fabric *fabric);

/* Runs the engine until it stops, nothing is left to do, or the next thing is after `limit_ns`. */
void weft_fabric_run(struct weft_fabric *fabric, uint64_t limit_ns);

/* An ordered path, such as one direction of a queue pair. `actor` makes its choices. */
struct weft_stream *weft_stream_open(struct weft_fabric *fabric, struct weft_actor *actor,
                                     uint32_t from, uint32_t to, uint8_t service_level);

/* What was sent still arrives. Streams left open are closed with the fabric. */
void weft_stream_close(struct weft_stream *stream);

/* No callback is made before this returns. `from` and `to` may be one node. */
void weft_stream_send(struct weft_stream *stream, struct weft_transfer *transfer);

/* Whether all that was sent has left the sender's port. */
bool weft_stream_idle(const struct weft_stream *stream);

/* Drops what has not yet left the sender, as when a queue pair goes back to resend. */
void weft_stream_abort(struct weft_stream *stream);

/* The idle path's one-way latency, and its narrowest link. */
uint64_t weft_stream_latency_ns(const struct weft_stream *stream);
uint64_t weft_stream_bytes_per_s(const struct weft_stream *stream);

/* Calls `changed` when a fault takes a node's link down or brings it back. One listener. */
void weft_fabric_on_link(struct weft_fabric *fabric,
                         void (*changed)(void *context, uint32_t node, bool up), void *context);

/* The speed of a node's own link. */
uint64_t weft_fabric_node_bytes_per_s(struct weft_fabric *fabric, uint32_t node);

#endif
