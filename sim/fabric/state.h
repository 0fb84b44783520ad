/* What the files of sim/fabric share. Private to it. */
#ifndef WEFT_FABRIC_STATE_H
#define WEFT_FABRIC_STATE_H

#include "sim/fabric/faults.h"
#include "sim/fabric/link.h"
#include "sim/fabric/route.h"

/* What the wire does to a packet. */
struct weft_fate {
    bool lost;
    bool duplicated;
    uint64_t delay_ns;
};

/* A transfer, from when it is sent until it is released. */
struct weft_shipment {
    struct weft_transfer *transfer;
    uint32_t packets;
    uint32_t next_packet; /* The first that no piece has taken. */
    uint32_t holds;       /* Its pieces, and one while it waits to leave. */
    bool after_loss;
    bool fate_drawn; /* Whether `fate` is that of the next packet. */
    struct weft_fate fate;
    STAILQ_ENTRY(weft_shipment) link;
};

/* Packets in a row that share a fate. Without faults, a whole transfer. */
struct weft_piece {
    /* A switch reads no more than this first group, and the link's number at the end. */
    struct weft_task task;
    struct weft_passage passage;
    uint64_t wire_bytes;
    struct weft_fabric *fabric;
    uint64_t after_ps; /* What its journey takes beyond the links. */
    uint32_t hop;      /* The next link to cross. */
    uint32_t hops;
    uint8_t level;
    bool landed; /* At the far end, and perhaps waiting for earlier ones. */

    uint32_t outages; /* Of its two ends, when it left. */
    struct weft_stream *stream;
    struct weft_shipment *shipment;
    struct weft_transfer *transfer;
    uint32_t first;
    uint32_t count;
    struct weft_fate fate;
    TAILQ_ENTRY(weft_piece) link;
    uint32_t links[];
};

struct weft_stream {
    struct weft_fabric *fabric;
    struct weft_actor *actor;
    const struct weft_route *route; /* A copy that follows it; NULL within a node. */
    uint64_t calm_latency_ps;
    uint32_t from;
    uint32_t to;
    uint8_t level;
    bool closed;
    uint32_t holds; /* Its shipments, and one while it is open or in a callback. */
    /* A stream puts one piece on the wire at a time, so that streams take turns. */
    uint64_t free_ps;
    struct weft_task resume;
    struct weft_flow *flow;
    STAILQ_HEAD(, weft_shipment) waiting;
    TAILQ_HEAD(, weft_piece) travelling;
    LIST_ENTRY(weft_stream) link;
};

struct weft_port {
    uint32_t downs; /* Faults that hold it down. */
    uint32_t outages;
    bool degraded;
    uint64_t impaired;
};

struct weft_fabric {
    struct weft_engine *engine;
    struct weft_heap *heap; /* The run's. */
    struct weft_platform *platform;
    enum weft_fabric_model model;
    struct weft_link *links;
    size_t link_capacity;
    struct weft_port *ports; /* By node; NULL until a fault needs it. */
    LIST_HEAD(, weft_stream) streams;
    TAILQ_HEAD(, weft_wire_fault) faults;
    struct weft_flows *flows;
    uint64_t loopback_bytes_per_s;
    void (*link_changed)(void *context, uint32_t node, bool up);
    void *link_context;
};

static inline uint64_t weft_fabric_now_ps(const struct weft_fabric *fabric)
{
    return fabric->engine->now_ns * WEFT_PS_PER_NS;
}

/* The first whole nanosecond at or after a time, and not in the past. */
static inline uint64_t weft_fabric_ns_at(const struct weft_fabric *fabric, uint64_t at_ps)
{
    return WEFT_MAX((at_ps + WEFT_PS_PER_NS - 1) / WEFT_PS_PER_NS, fabric->engine->now_ns);
}

/* fabric.c: the route, with its links filled in. It refuses the run and gives NULL if none. */
const struct weft_route *weft_fabric_route(struct weft_fabric *fabric, uint32_t from, uint32_t to);

/* stream.c: frees it at once, releasing what it still carries. */
void weft_stream_discard(struct weft_stream *stream);
/* stream.c: an end of its flow has gone down. What has crossed arrives; the rest is cut anew. */
void weft_stream_interrupt(struct weft_stream *stream);

/* faults.c: how many of the shipment's next packets share a fate, and which. */
uint32_t weft_faults_cut(struct weft_stream *stream, struct weft_shipment *shipment,
                         struct weft_fate *fate);
/* faults.c: undoes what faults did to the platform, which outlives the run. */
void weft_faults_clear(struct weft_fabric *fabric);

#endif
