/* What can go wrong on the wire. The caller decides when: these take effect at once. */
#ifndef WEFT_FABRIC_FAULTS_H
#define WEFT_FABRIC_FAULTS_H

#include "core/base/list.h"
#include "sim/fabric/fabric.h"

enum weft_wire_effect {
    WEFT_WIRE_DROP,
    WEFT_WIRE_DUPLICATE,
    WEFT_WIRE_DELAY,
};

enum weft_wire_traffic { WEFT_WIRE_ALL, WEFT_WIRE_DATAGRAMS, WEFT_WIRE_CONNECTIONS };

/* Acts on packets between different nodes as they leave. A partition is a drop each way. */
struct weft_wire_fault {
    enum weft_wire_effect effect;
    enum weft_wire_traffic traffic;
    /* One flag for each node, or NULL for all. */
    const bool *from;
    const bool *to;
    double probability; /* For each packet. */
    uint64_t skip;      /* Matching packets to let pass first; counts down. */
    uint64_t limit;     /* It stops after touching this many; 0 for no limit. */
    uint64_t delay_ns;
    struct weft_actor *actor; /* Draws its chances. */
    uint64_t touched;         /* Packets so far. */
    TAILQ_ENTRY(weft_wire_fault) link;
};

/* The caller owns `fault`, and may leave it in place when the fabric is destroyed. */
void weft_fabric_add_fault(struct weft_fabric *fabric, struct weft_wire_fault *fault);
void weft_fabric_remove_fault(struct weft_fabric *fabric, struct weft_wire_fault *fault);

/* Cuts a node off from the others, or undoes one such call. Packets on their way are lost. */
void weft_fabric_link_down(struct weft_fabric *fabric, uint32_t node);
void weft_fabric_link_up(struct weft_fabric *fabric, uint32_t node);

/* Leaves a node's link this fraction of its bandwidth and adds latency; 1 and 0 restore it. */
void weft_fabric_degrade(struct weft_fabric *fabric, uint32_t node, double fraction,
                         uint64_t extra_latency_ns);

/* Transfers so far that met this node's link while it was down or degraded. */
uint64_t weft_fabric_impaired_transfers(const struct weft_fabric *fabric, uint32_t node);

#endif
