/* Streams, declared in fabric.h: how transfers leave, cross links and arrive in order. */
#include "sim/fabric/fabric.h"

#include "core/base/assert.h"
#include "core/base/probe.h"
#include "sim/fabric/flow.h"

enum {
    /* Longer pieces are flows. Up to here, a train costs less and delays others little. */
    TRAIN_BYTES_MAX = 65536,
    /* Through the adapter and back, between processes of one node. */
    LOOPBACK_LATENCY_PS = 250 * WEFT_PS_PER_NS,
};

static size_t route_bytes(const struct weft_route *route)
{
    return route ? sizeof *route + route->hops * sizeof *route->links : 0;
}

static size_t piece_bytes(uint32_t hops)
{
    return sizeof(struct weft_piece) + hops * sizeof(uint32_t);
}

static void free_stream(struct weft_stream *stream)
{
    weft_engine_cancel(stream->fabric->engine, &stream->resume);
    LIST_REMOVE(stream, link);
    weft_heap_give(stream->actor->heap, stream, sizeof *stream + route_bytes(stream->route));
}

static void drop_stream(struct weft_stream *stream)
{
    if (--stream->holds == 0) {
        free_stream(stream);
    }
}

/* The caller holds the stream too. */
static void drop_shipment(struct weft_stream *stream, struct weft_shipment *shipment)
{
    if (--shipment->holds == 0) {
        struct weft_transfer *transfer = shipment->transfer;
        stream->holds--;
        weft_heap_give(stream->fabric->heap, shipment, sizeof *shipment);
        transfer->released(transfer);
    }
}

static void drop_piece(struct weft_piece *piece)
{
    struct weft_stream *stream = piece->stream;
    TAILQ_REMOVE(&stream->travelling, piece, link);
    struct weft_shipment *shipment = piece->shipment;
    weft_heap_give(piece->fabric->heap, piece, piece_bytes(piece->hops));
    drop_shipment(stream, shipment);
}

static uint32_t outages_of(const struct weft_stream *stream)
{
    const struct weft_port *ports = stream->fabric->ports;
    return ports && stream->route ? ports[stream->from].outages + ports[stream->to].outages : 0;
}

static uint64_t sum_latency_ps(const struct weft_stream *stream)
{
    if (!stream->route) {
        return LOOPBACK_LATENCY_PS;
    }
    uint64_t total_ps = stream->route->extra_latency_ps;
    for (uint32_t hop = 0; hop < stream->route->hops; hop++) {
        total_ps += stream->fabric->links[stream->route->links[hop]].latency_ps;
    }
    return total_ps;
}

/* Only a fault changes it. */
static uint64_t latency_ps(const struct weft_stream *stream)
{
    return stream->fabric->ports ? sum_latency_ps(stream) : stream->calm_latency_ps;
}

/* Arriving */

static void hand_over(struct weft_piece *piece)
{
    struct weft_transfer *transfer = piece->transfer;
    if (!piece->fate.lost) {
        transfer->arrived(transfer, piece->first, piece->count);
        if (piece->fate.duplicated) {
            transfer->arrived(transfer, piece->first, piece->count);
        }
    }
    drop_piece(piece);
}

/* Only a datagram that a fault delays lets later ones overtake it. */
static bool is_unordered(const struct weft_piece *piece)
{
    return piece->fate.delay_ns > 0 && piece->transfer->datagram;
}

static struct weft_piece *next_in_order(const struct weft_stream *stream)
{
    struct weft_piece *piece = TAILQ_FIRST(&stream->travelling);
    while (piece && !piece->landed && is_unordered(piece)) {
        piece = TAILQ_NEXT(piece, link);
    }
    return piece && piece->landed ? piece : NULL;
}

static void land(struct weft_task *task)
{
    struct weft_piece *piece = WEFT_CONTAINER_OF(task, struct weft_piece, task);
    struct weft_stream *stream = piece->stream;
    if (piece->outages != outages_of(stream) && !piece->fate.lost) {
        WEFT_PROBE("fabric.lost_in_flight");
        struct weft_port *ports = stream->fabric->ports;
        ports[stream->from].impaired++;
        ports[stream->to].impaired++;
        piece->fate.lost = true;
    }
    piece->landed = true;
    stream->holds++;
    while ((piece = next_in_order(stream))) {
        hand_over(piece);
    }
    drop_stream(stream);
}

/* What faults and perturbation add to its journey. */
static uint64_t draw_delay_ns(const struct weft_piece *piece)
{
    const struct weft_transfer *transfer = piece->transfer;
    return piece->fate.lost ? 0
                            : piece->fate.delay_ns +
                                  weft_choose_for(piece->stream->actor, transfer->site,
                                                  WEFT_CHOICE_PACKET_DELAY, transfer->max_delay_ns);
}

static struct weft_footprint *prepare_landing(struct weft_task *task, unsigned stage)
{
    struct weft_piece *piece = WEFT_CONTAINER_OF(task, struct weft_piece, task);
    struct weft_transfer *transfer = piece->transfer;
    if (stage == 0) {
        weft_cache_fetch(piece->stream, sizeof *piece->stream);
        weft_cache_fetch(piece->shipment, sizeof *piece->shipment);
        weft_cache_fetch(transfer, 2 * sizeof *transfer);
        return NULL;
    }
    return transfer->prepare ? transfer->prepare(transfer, stage - 1) : NULL;
}

static void schedule_landing(struct weft_piece *piece, uint64_t at_ns)
{
    piece->task.run = land;
    piece->task.brief = false;
    piece->task.prepare = prepare_landing;
    weft_engine_schedule(piece->fabric->engine, &piece->task, at_ns);
}

static void land_at(struct weft_piece *piece, uint64_t at_ps)
{
    schedule_landing(piece, weft_fabric_ns_at(piece->fabric, at_ps) + draw_delay_ns(piece));
}

/* Crossing */

static void reach_switch(struct weft_task *task);

/* Returns when the train's tail enters the link. */
static uint64_t cross_link(struct weft_piece *piece)
{
    struct weft_fabric *fabric = piece->fabric;
    struct weft_link *link = &fabric->links[piece->links[piece->hop++]];
    weft_link_transmit(link, &piece->passage, piece->wire_bytes, piece->level);
    uint64_t entered_ps = piece->passage.tail_ps;
    piece->passage.head_ps += link->latency_ps;
    piece->passage.tail_ps += link->latency_ps;
    if (piece->hop == piece->hops || piece->fate.lost) {
        schedule_landing(piece,
                         weft_fabric_ns_at(fabric, piece->passage.tail_ps + piece->after_ps));
    } else {
        piece->task.run = reach_switch;
        piece->task.brief = true;
        weft_engine_schedule(fabric->engine, &piece->task,
                             weft_fabric_ns_at(fabric, piece->passage.head_ps));
    }
    return entered_ps;
}

static void reach_switch(struct weft_task *task)
{
    cross_link(WEFT_CONTAINER_OF(task, struct weft_piece, task));
}

static uint64_t start_train(struct weft_piece *piece, uint64_t start_ps)
{
    const struct weft_route *route = piece->stream->route;
    for (uint32_t hop = 0; hop < piece->hops; hop++) {
        piece->links[hop] = route->links[hop];
        weft_cache_fetch(&piece->fabric->links[route->links[hop]],
                         offsetof(struct weft_link, known));
    }
    piece->passage = (struct weft_passage){start_ps, start_ps};
    piece->after_ps = route->extra_latency_ps + draw_delay_ns(piece) * WEFT_PS_PER_NS;
    return cross_link(piece);
}

/* Leaving */

static struct weft_piece *add_piece(struct weft_stream *stream, struct weft_shipment *shipment,
                                    uint32_t count, struct weft_fate fate)
{
    uint32_t hops = stream->route ? stream->route->hops : 0;
    struct weft_piece *piece = weft_heap_take(stream->fabric->heap, piece_bytes(hops));
    piece->task = (struct weft_task){0};
    piece->fabric = stream->fabric;
    piece->hops = hops;
    piece->level = stream->level;
    piece->stream = stream;
    piece->shipment = shipment;
    piece->transfer = shipment->transfer;
    piece->first = shipment->next_packet;
    piece->count = count;
    piece->hop = 0;
    piece->outages = outages_of(stream);
    piece->landed = false;
    piece->fate = fate;
    TAILQ_INSERT_TAIL(&stream->travelling, piece, link);
    shipment->next_packet += count;
    shipment->holds++;
    return piece;
}

static void resume_now(struct weft_stream *stream)
{
    struct weft_engine *engine = stream->fabric->engine;
    weft_engine_schedule(engine, &stream->resume, engine->now_ns);
}

static void end_flow(struct weft_piece *piece)
{
    struct weft_stream *stream = piece->stream;
    stream->flow = NULL;
    stream->free_ps = weft_fabric_now_ps(stream->fabric);
    resume_now(stream);
    uint64_t at_ps = stream->free_ps + latency_ps(stream);
    if (piece->wire_bytes <= TRAIN_BYTES_MAX) {
        /*
         * Equal flows end in one instant, but a link hands over packets one by one. All at once,
         * they would overrun a receive queue that their process never had a chance to refill.
         */
        struct weft_link *last =
            &stream->fabric->links[stream->route->links[stream->route->hops - 1]];
        at_ps = last->landed_ps = WEFT_MAX(at_ps, last->landed_ps + WEFT_PS_PER_NS);
    }
    land_at(piece, at_ps);
}

static void launch_piece(struct weft_stream *stream, struct weft_shipment *shipment)
{
    struct weft_fabric *fabric = stream->fabric;
    const struct weft_transfer *transfer = shipment->transfer;
    struct weft_fate fate = {0};
    uint32_t count = shipment->packets - shipment->next_packet;
    if (stream->route && (fabric->ports || !TAILQ_EMPTY(&fabric->faults) || shipment->fate_drawn)) {
        count = weft_faults_cut(stream, shipment, &fate);
    }
    struct weft_piece *piece = add_piece(stream, shipment, count, fate);
    uint64_t payload = WEFT_MIN((uint64_t)count * transfer->mtu,
                                transfer->bytes - (uint64_t)piece->first * transfer->mtu);
    piece->wire_bytes = payload + (uint64_t)count * transfer->header_bytes;

    uint64_t start_ps = WEFT_MAX(weft_fabric_now_ps(fabric), stream->free_ps);
    if (transfer->control) {
        land_at(piece, start_ps + latency_ps(stream));
    } else if (!stream->route) {
        stream->free_ps = start_ps + (uint64_t)((double)piece->wire_bytes * 1e12 /
                                                (double)weft_stream_bytes_per_s(stream));
        land_at(piece, stream->free_ps + LOOPBACK_LATENCY_PS);
    } else if (!fate.lost && (payload > TRAIN_BYTES_MAX || fabric->model == WEFT_FABRIC_FLOWS)) {
        stream->flow = weft_flow_start(piece, end_flow);
    } else {
        stream->free_ps = start_train(piece, start_ps);
    }
}

static bool has_left(const struct weft_shipment *shipment)
{
    return shipment->next_packet == shipment->packets;
}

/* Puts pieces on the wire while the stream is free. Only the resume task may make callbacks. */
static void pump(struct weft_stream *stream, bool may_call)
{
    struct weft_engine *engine = stream->fabric->engine;
    struct weft_shipment *shipment;
    while (!stream->flow && (shipment = STAILQ_FIRST(&stream->waiting))) {
        struct weft_transfer *transfer = shipment->transfer;
        uint64_t free_ns = WEFT_MAX(stream->free_ps / WEFT_PS_PER_NS, engine->now_ns);
        /* Its piece holds it, so letting go of it here releases nothing. */
        bool silent = has_left(shipment) && !transfer->departed && shipment->holds > 1;
        if (!silent && (free_ns > engine->now_ns || (has_left(shipment) && !may_call))) {
            weft_engine_schedule(engine, &stream->resume, free_ns);
            return;
        }
        if (has_left(shipment)) {
            STAILQ_REMOVE_HEAD(&stream->waiting, link);
            if (transfer->departed) {
                transfer->departed(transfer);
            }
            drop_shipment(stream, shipment);
        } else {
            launch_piece(stream, shipment);
        }
    }
}

static void resume(struct weft_task *task)
{
    struct weft_stream *stream = WEFT_CONTAINER_OF(task, struct weft_stream, resume);
    stream->holds++;
    pump(stream, true);
    drop_stream(stream);
}

void weft_stream_send(struct weft_stream *stream, struct weft_transfer *transfer)
{
    WEFT_ASSERT(!stream->closed && transfer->mtu > 0);
    struct weft_shipment *shipment = weft_heap_take(stream->fabric->heap, sizeof *shipment);
    *shipment = (struct weft_shipment){
        .transfer = transfer, .packets = weft_transfer_packets(transfer), .holds = 1};
    stream->holds++;
    STAILQ_INSERT_TAIL(&stream->waiting, shipment, link);
    if (!weft_task_scheduled(&stream->resume)) {
        pump(stream, false);
    }
}

bool weft_stream_idle(const struct weft_stream *stream)
{
    return STAILQ_EMPTY(&stream->waiting) && !stream->flow &&
           stream->free_ps <= weft_fabric_now_ps(stream->fabric);
}

/* Stops the flow, and gives back to its shipment the packets that have not crossed. */
static struct weft_piece *cut_flow(struct weft_stream *stream)
{
    uint64_t unsent;
    struct weft_piece *piece = weft_flow_cancel(stream->flow, &unsent);
    stream->flow = NULL;
    const struct weft_transfer *transfer = piece->transfer;
    uint64_t crossed = (piece->wire_bytes - WEFT_MIN(unsent, piece->wire_bytes)) /
                       (transfer->mtu + transfer->header_bytes);
    piece->count = (uint32_t)WEFT_MIN(crossed, piece->count);
    piece->fate.lost = piece->count == 0;
    piece->shipment->next_packet = piece->first + piece->count;
    piece->shipment->fate_drawn = false;
    return piece;
}

void weft_stream_interrupt(struct weft_stream *stream)
{
    WEFT_PROBE("fabric.flow_split");
    struct weft_piece *piece = cut_flow(stream);
    piece->outages = outages_of(stream);
    end_flow(piece);
}

void weft_stream_abort(struct weft_stream *stream)
{
    if (stream->flow) {
        end_flow(cut_flow(stream));
    }
    struct weft_shipment *shipment;
    while ((shipment = STAILQ_FIRST(&stream->waiting))) {
        STAILQ_REMOVE_HEAD(&stream->waiting, link);
        /* An empty piece takes over the hold, so that the release comes later and in order. */
        struct weft_piece *piece = add_piece(stream, shipment, 0, (struct weft_fate){.lost = true});
        shipment->holds--;
        land_at(piece, 0);
    }
}

void weft_stream_discard(struct weft_stream *stream)
{
    stream->holds++;
    weft_stream_abort(stream);
    struct weft_piece *piece;
    while ((piece = TAILQ_FIRST(&stream->travelling))) {
        weft_engine_cancel(stream->fabric->engine, &piece->task);
        drop_piece(piece);
    }
    free_stream(stream);
}

struct weft_stream *weft_stream_open(struct weft_fabric *fabric, struct weft_actor *actor,
                                     uint32_t from, uint32_t to, uint8_t service_level)
{
    uint32_t nodes = weft_platform_nodes(fabric->platform);
    WEFT_ASSERT(from < nodes && to < nodes && service_level < WEFT_SERVICE_LEVELS);
    const struct weft_route *route = from == to ? NULL : weft_fabric_route(fabric, from, to);
    struct weft_stream *stream =
        weft_heap_take_zeroed(actor->heap, sizeof *stream + route_bytes(route));
    stream->fabric = fabric;
    stream->actor = actor;
    stream->route = route ? memcpy(stream + 1, route, route_bytes(route)) : NULL;
    stream->calm_latency_ps = sum_latency_ps(stream);
    stream->from = from;
    stream->to = to;
    stream->level = service_level;
    stream->holds = 1;
    stream->resume.run = resume;
    STAILQ_INIT(&stream->waiting);
    TAILQ_INIT(&stream->travelling);
    LIST_INSERT_HEAD(&fabric->streams, stream, link);
    return stream;
}

void weft_stream_close(struct weft_stream *stream)
{
    WEFT_ASSERT(!stream->closed);
    stream->closed = true;
    drop_stream(stream);
}

uint64_t weft_stream_latency_ns(const struct weft_stream *stream)
{
    return (latency_ps(stream) + WEFT_PS_PER_NS - 1) / WEFT_PS_PER_NS;
}

uint64_t weft_stream_bytes_per_s(const struct weft_stream *stream)
{
    if (!stream->route) {
        return stream->fabric->loopback_bytes_per_s;
    }
    double slowest = 0;
    for (uint32_t hop = 0; hop < stream->route->hops; hop++) {
        slowest = WEFT_MAX(slowest, stream->fabric->links[stream->route->links[hop]].ps_per_byte);
    }
    return (uint64_t)(1e12 / slowest + 0.5);
}
