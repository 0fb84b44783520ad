#include "sim/fabric/faults.h"

#include <math.h>
#include <stdlib.h>

#include "core/base/assert.h"
#include "sim/fabric/flow.h"
#include "sim/fabric/simgrid.h"

/* Packets lost together during an outage. Its end is noticed only between such pieces. */
enum { OUTAGE_PACKETS = 8 };

void weft_fabric_add_fault(struct weft_fabric *fabric, struct weft_wire_fault *fault)
{
    TAILQ_INSERT_TAIL(&fabric->faults, fault, link);
    /* A flow's packets were judged when it began, so those not yet sent are judged again. */
    struct weft_stream *stream;
    LIST_FOREACH(stream, &fabric->streams, link) {
        if (stream->flow && (!fault->from || fault->from[stream->from]) &&
            (!fault->to || fault->to[stream->to])) {
            weft_stream_interrupt(stream);
        }
    }
}

void weft_fabric_remove_fault(struct weft_fabric *fabric, struct weft_wire_fault *fault)
{
    TAILQ_REMOVE(&fabric->faults, fault, link);
}

static bool applies(const struct weft_wire_fault *fault, const struct weft_stream *stream,
                    const struct weft_transfer *transfer)
{
    return (!fault->from || fault->from[stream->from]) && (!fault->to || fault->to[stream->to]) &&
           fault->traffic != (transfer->datagram ? WEFT_WIRE_CONNECTIONS : WEFT_WIRE_DATAGRAMS) &&
           (fault->limit == 0 || fault->touched < fault->limit);
}

static struct weft_fate draw_fate(struct weft_stream *stream, const struct weft_transfer *transfer)
{
    struct weft_fate fate = {0};
    struct weft_wire_fault *fault;
    TAILQ_FOREACH(fault, &stream->fabric->faults, link) {
        if (fate.lost || !applies(fault, stream, transfer)) {
            continue;
        }
        if (fault->skip > 0) {
            fault->skip--;
        } else if (fault->probability >= 1 || weft_chance(fault->actor, fault->probability, 1)) {
            fault->touched++;
            fate.lost |= fault->effect == WEFT_WIRE_DROP;
            fate.duplicated |= fault->effect == WEFT_WIRE_DUPLICATE;
            fate.delay_ns += fault->effect == WEFT_WIRE_DELAY ? fault->delay_ns : 0;
        }
    }
    return fate;
}

static bool same_fate(struct weft_fate a, struct weft_fate b)
{
    return a.lost == b.lost && a.duplicated == b.duplicated && a.delay_ns == b.delay_ns;
}

/* Counts the transfer against an end that is impaired, and says whether that end is down. */
static bool meets_outage(struct weft_fabric *fabric, uint32_t node)
{
    if (!fabric->ports) {
        return false;
    }
    struct weft_port *port = &fabric->ports[node];
    port->impaired += port->downs > 0 || port->degraded;
    return port->downs > 0;
}

static bool any_applies(const struct weft_stream *stream, const struct weft_transfer *transfer)
{
    const struct weft_wire_fault *fault;
    TAILQ_FOREACH(fault, &stream->fabric->faults, link) {
        if (applies(fault, stream, transfer)) {
            return true;
        }
    }
    return false;
}

uint32_t weft_faults_cut(struct weft_stream *stream, struct weft_shipment *shipment,
                         struct weft_fate *fate)
{
    uint32_t left = shipment->packets - shipment->next_packet;
    bool sender_down = meets_outage(stream->fabric, stream->from);
    if (meets_outage(stream->fabric, stream->to) || sender_down) {
        *fate = (struct weft_fate){.lost = true};
        shipment->after_loss = true;
        return WEFT_MIN(left, (uint32_t)OUTAGE_PACKETS);
    }

    *fate = shipment->fate_drawn ? shipment->fate : draw_fate(stream, shipment->transfer);
    shipment->fate_drawn = false;
    /* The packet after a loss goes alone, so that the receiver sees the gap as soon as it would. */
    uint32_t most = fate->lost             ? WEFT_MIN(left, (uint32_t)OUTAGE_PACKETS)
                    : shipment->after_loss ? 1
                                           : left;
    shipment->after_loss = fate->lost;
    if (same_fate(*fate, (struct weft_fate){0}) && !any_applies(stream, shipment->transfer)) {
        return most;
    }
    uint32_t count = 1;
    for (; count < most; count++) {
        shipment->fate = draw_fate(stream, shipment->transfer);
        if (!same_fate(shipment->fate, *fate)) {
            shipment->fate_drawn = true;
            break;
        }
    }
    return count;
}

static struct weft_port *port_of(struct weft_fabric *fabric, uint32_t node)
{
    uint32_t nodes = weft_platform_nodes(fabric->platform);
    WEFT_ASSERT(node < nodes);
    if (!fabric->ports) {
        fabric->ports = weft_sim_calloc(nodes, sizeof *fabric->ports);
    }
    return &fabric->ports[node];
}

static bool flows_through(const struct weft_stream *stream, uint32_t node)
{
    return stream->flow && (stream->from == node || stream->to == node);
}

void weft_fabric_link_down(struct weft_fabric *fabric, uint32_t node)
{
    struct weft_port *port = port_of(fabric, node);
    if (port->downs++ > 0) {
        return;
    }
    port->outages++;
    struct weft_stream *stream;
    LIST_FOREACH(stream, &fabric->streams, link) {
        if (flows_through(stream, node)) {
            weft_stream_interrupt(stream);
        }
    }
    if (fabric->link_changed) {
        fabric->link_changed(fabric->link_context, node, false);
    }
}

void weft_fabric_link_up(struct weft_fabric *fabric, uint32_t node)
{
    struct weft_port *port = port_of(fabric, node);
    WEFT_ASSERT(port->downs > 0);
    if (--port->downs == 0 && fabric->link_changed) {
        fabric->link_changed(fabric->link_context, node, true);
    }
}

static void degrade_link(struct weft_fabric *fabric, uint32_t number, double fraction,
                         uint64_t extra_latency_ns)
{
    struct weft_link *link = &fabric->links[number];
    struct weft_simgrid_link original = weft_simgrid_get_link(number);
    if (link->full_bytes_per_s == 0) {
        link->full_bytes_per_s = original.bytes_per_s;
    }
    link->latency_ps =
        (uint64_t)llround(original.latency_s * 1e12) + extra_latency_ns * WEFT_PS_PER_NS;
    weft_flows_set_bandwidth(fabric, number, link->full_bytes_per_s * fraction);
}

void weft_fabric_degrade(struct weft_fabric *fabric, uint32_t node, double fraction,
                         uint64_t extra_latency_ns)
{
    WEFT_ASSERT(fraction > 0 && fraction <= 1);
    struct weft_port *port = port_of(fabric, node);
    port->degraded = fraction < 1 || extra_latency_ns > 0;
    /* In a torus a node has several links, so look at how it reaches every other. */
    for (uint32_t other = 0; other < weft_platform_nodes(fabric->platform); other++) {
        const struct weft_route *out =
            other == node ? NULL : weft_fabric_route(fabric, node, other);
        const struct weft_route *in = other == node ? NULL : weft_fabric_route(fabric, other, node);
        if (out && in) {
            degrade_link(fabric, out->links[0], fraction, extra_latency_ns);
            degrade_link(fabric, in->links[in->hops - 1], fraction, extra_latency_ns);
        }
    }
    struct weft_stream *stream;
    LIST_FOREACH(stream, &fabric->streams, link) {
        port->impaired += port->degraded && flows_through(stream, node);
    }
}

uint64_t weft_fabric_impaired_transfers(const struct weft_fabric *fabric, uint32_t node)
{
    return fabric->ports ? fabric->ports[node].impaired : 0;
}

void weft_faults_clear(struct weft_fabric *fabric)
{
    for (size_t number = 0; number < fabric->link_capacity; number++) {
        if (fabric->links[number].full_bytes_per_s != 0) {
            weft_simgrid_set_bandwidth((uint32_t)number, fabric->links[number].full_bytes_per_s);
        }
    }
    free(fabric->ports);
}
