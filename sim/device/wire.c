#include "sim/device/wire.h"

#include <stdlib.h>

#include "sim/device/address.h"
#include "sim/device/async.h"
#include "sim/device/datagram.h"
#include "sim/device/qp.h"
#include "sim/device/requester.h"
#include "sim/device/responder.h"
#include "sim/device/response.h"
#include "sim/device/retry.h"
#include "sim/device/work.h"

enum { DETH_BYTES = 8, PROMPT_DATAGRAM_BYTES = 256 };

static bool is_response(const struct weft_packet *packet)
{
    return packet->op >= WEFT_WIRE_ACK;
}

static const struct ibv_ah_attr *vector_of(const struct weft_qp *qp, struct weft_work *work)
{
    return qp->type == IBV_QPT_UD ? &weft_work_route(work)->attr : &qp->attr.ah_attr;
}

static struct weft_stream *open_stream(struct weft_qp *qp, const struct weft_packet *packet)
{
    return weft_stream_open(qp->devices->fabric, qp->actor, packet->from.node, packet->to.node,
                            vector_of(qp, packet->work)->sl);
}

static struct weft_stream *lane_for(struct weft_qp *qp, const struct weft_packet *packet)
{
    uint64_t key = (uint64_t)packet->to.node << 8 | vector_of(qp, packet->work)->sl;
    struct weft_stream *lane = weft_map_find(&qp->lanes, key);
    if (!lane) {
        weft_heap_map_add(qp->actor->heap, &qp->lanes, key, lane = open_stream(qp, packet));
    }
    return lane;
}

/* Responses have their own, so that they neither wait behind requests nor are aborted with them. */
static struct weft_stream *stream_for(struct weft_qp *qp, const struct weft_packet *packet)
{
    if (qp->type == IBV_QPT_UD) {
        return lane_for(qp, packet);
    }
    struct weft_stream **stream = is_response(packet) ? &qp->responses : &qp->requests;
    return *stream ? *stream : (*stream = open_stream(qp, packet));
}

void weft_wire_abort(struct weft_qp *qp)
{
    if (qp->in_flight == 0) {
        return;
    }
    if (qp->requests) {
        weft_stream_abort(qp->requests);
    }
    struct weft_stream *lane;
    WEFT_MAP_FOREACH(&qp->lanes, lane) {
        weft_stream_abort(lane);
    }
}

static void close_stream(struct weft_stream **stream)
{
    if (*stream) {
        weft_stream_close(*stream);
        *stream = NULL;
    }
}

void weft_wire_let_go(struct weft_qp *qp)
{
    if (qp->destroyed && qp->in_flight == 0 && qp->holders == 0) {
        weft_heap_give(qp->actor->heap, qp, sizeof *qp);
    }
}

static void forget_partner(struct weft_qp *qp)
{
    struct weft_qp *partner = qp->partner;
    if (partner) {
        qp->partner = NULL;
        partner->holders--;
        weft_wire_let_go(partner);
    }
}

static void remember_partner(struct weft_qp *qp, struct weft_qp *partner)
{
    forget_partner(qp);
    partner->holders++;
    qp->partner = partner;
}

void weft_wire_close(struct weft_qp *qp)
{
    forget_partner(qp);
    close_stream(&qp->requests);
    close_stream(&qp->responses);
    struct weft_stream *lane;
    WEFT_MAP_FOREACH(&qp->lanes, lane) {
        weft_stream_close(lane);
    }
    weft_heap_map_clear(qp->actor->heap, &qp->lanes);
}

void weft_wire_discard(const struct weft_packet *packet, const char *format, ...)
{
    struct weft_work *work = packet->work;
    struct weft_qp *qp = work->qp;
    if (qp->destroyed || (qp->type != IBV_QPT_RC && qp->object.client->ops->expects_loss)) {
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    free(qp->trouble);
    qp->trouble = weft_string_vformat(format, arguments);
    va_end(arguments);
    if (qp->type != IBV_QPT_RC) {
        weft_explain(qp->object.client, "a message that %s put on queue pair %#x was dropped: %s",
                     weft_explain_site(qp->devices, work->site), qp->number, qp->trouble);
    }
}

static struct weft_wire_detail detail_of(const struct weft_packet *packet, uint32_t offset)
{
    struct weft_work *work = packet->work;
    const struct weft_send_request *request = &work->request;
    bool datagram = packet->transfer.datagram;
    return (struct weft_wire_detail){
        .id = packet->id,
        .qp_type = work->qp->type,
        .mtu = packet->transfer.mtu,
        .message_length = work->length,
        .offset = offset,
        .service_level = vector_of(work->qp, work)->sl,
        .rnr_timer = packet->rnr_timer,
        .solicited = request->flags & IBV_SEND_SOLICITED,
        .resent = packet->repeated,
        .qkey = datagram ? request->ud.qkey : 0,
        .immediate = request->immediate,
        .rkey = request->rkey,
        .remote_address = request->remote_address,
        .compare_add = request->atomic.compare_add,
        .swap = request->atomic.swap,
        .packet = packet,
    };
}

static void record(const struct weft_qp *qp, const struct weft_packet *packet, bool sending,
                   struct weft_piece piece)
{
    if (packet->ahead) {
        return;
    }
    struct weft_wire_detail detail;
    struct weft_event event = {
        sending ? &weft_event_send : &weft_event_deliver,
        {packet->op, qp->number, sending ? packet->to.node : packet->from.node,
         sending ? packet->to_qp : packet->from_qp, piece.psn & WEFT_PSN_MASK, piece.length},
        &detail};
    if (weft_journal_is_heard(qp->devices->engine, event.type)) {
        detail = detail_of(packet, piece.offset);
    }
    weft_record(qp->actor, &event);
}

static struct weft_packet *packet_of(struct weft_transfer *transfer)
{
    return WEFT_CONTAINER_OF(transfer, struct weft_packet, transfer);
}

static struct weft_qp *find_qp(const struct weft_devices *devices, struct weft_endpoint at,
                               uint32_t number)
{
    const struct weft_adapter *adapter = weft_adapter_find(devices, at);
    return adapter ? weft_numbers_find(&adapter->qps, number) : NULL;
}

static void depart(struct weft_packet *packet)
{
    packet->leaving = false;
    if (!is_response(packet)) {
        packet->work->undeparted--;
        return;
    }
    struct weft_qp *responder = find_qp(packet->devices, packet->from, packet->from_qp);
    if (responder && responder->responder.reads > 0) {
        responder->responder.reads--;
    }
}

static void departed(struct weft_transfer *transfer)
{
    struct weft_packet *packet = packet_of(transfer);
    if (packet->leaving) {
        depart(packet);
        if (!is_response(packet) && !packet->work->retired) {
            weft_requester_run(packet->origin);
        }
    }
}

static struct weft_qp *find_addressee(const struct weft_packet *packet)
{
    struct weft_qp *origin = packet->origin;
    if (packet->transfer.datagram || packet->work->retired) {
        return find_qp(origin->devices, packet->to, packet->to_qp);
    }
    struct weft_qp *known = is_response(packet) ? origin : origin->partner;
    if (known && !known->destroyed && known->number == packet->to_qp &&
        weft_endpoint_equal(known->home, packet->to)) {
        return known;
    }
    struct weft_qp *qp = find_qp(origin->devices, packet->to, packet->to_qp);
    if (qp && !is_response(packet)) {
        remember_partner(origin, qp);
    }
    return qp;
}

static bool is_down(const struct weft_qp *qp)
{
    return WEFT_UNLIKELY(qp->devices->impaired) && qp->adapter->ports_down >> qp->home.port & 1;
}

/* The queue pair that takes it, or NULL. */
static struct weft_qp *addressee(const struct weft_packet *packet)
{
    const struct weft_qp *origin = packet->origin;
    struct weft_qp *qp = find_addressee(packet);
    if (WEFT_UNLIKELY(!qp)) {
        const struct weft_adapter *adapter = weft_adapter_find(origin->devices, packet->to);
        weft_wire_discard(packet, "queue pair %#x on n%u %s", packet->to_qp, packet->to.node,
                          adapter && weft_numbers_issued(&adapter->qps, packet->to_qp)
                              ? "has been destroyed"
                              : "does not exist");
    } else if (WEFT_UNLIKELY(is_response(packet) && qp != origin)) {
        weft_wire_discard(packet, "its peer answers to %s", weft_label_qp(qp).text);
    } else if (WEFT_UNLIKELY(qp->attr.qp_state < IBV_QPS_RTR || qp->attr.qp_state == IBV_QPS_ERR)) {
        weft_wire_discard(packet, "%s was in %s", weft_label_qp(qp).text,
                          weft_qp_state_names[qp->attr.qp_state]);
    } else if (WEFT_UNLIKELY(qp->type != origin->type)) {
        weft_wire_discard(packet, "it went to %s, which is of another type",
                          weft_label_qp(qp).text);
    } else if (WEFT_UNLIKELY(qp->home.port != packet->to.port)) {
        weft_wire_discard(packet, "it went to port %u, but %s is on port %u", packet->to.port,
                          weft_label_qp(qp).text, qp->attr.port_num);
    } else if (is_down(qp)) {
        weft_wire_discard(packet, "port %u of n%u was down", packet->to.port, packet->to.node);
    } else if (WEFT_UNLIKELY(qp->type != IBV_QPT_UD &&
                             !weft_endpoint_equal(qp->peer, packet->from))) {
        weft_wire_discard(packet, "the address vector of %s does not lead back to this port",
                          weft_label_qp(qp).text);
    } else {
        return qp;
    }
    return NULL;
}

static struct weft_piece piece_of(const struct weft_packet *packet, uint32_t first, uint32_t count)
{
    uint32_t mtu = packet->transfer.mtu;
    uint32_t bytes = (uint32_t)packet->transfer.bytes;
    if (packet->op == WEFT_WIRE_READ) {
        /* One packet, which stands for all the sequence numbers of its response. */
        const struct weft_work *work = packet->work;
        return (struct weft_piece){packet->psn, work->packets - (packet->psn - work->psn),
                                   packet->offset, work->length - packet->offset};
    }
    return (struct weft_piece){packet->psn + first, count, packet->offset + first * mtu,
                               WEFT_MIN(count * mtu, bytes - first * mtu)};
}

static void arrived(struct weft_transfer *transfer, uint32_t first, uint32_t count)
{
    struct weft_packet *packet = packet_of(transfer);
    if (is_response(packet)) {
        departed(transfer);
        if (packet->work->retired) {
            return;
        }
    }
    struct weft_qp *qp = addressee(packet);
    if (!qp) {
        return;
    }
    struct weft_piece piece = piece_of(packet, first, count);
    if (packet->op != WEFT_WIRE_ACK) {
        weft_cache_visit(&qp->devices->engine->cache, qp->footprint);
        record(qp, packet, false, piece);
    }
    if (is_response(packet)) {
        weft_response_arrive(qp, packet, piece);
    } else if (qp->type == IBV_QPT_UD) {
        weft_datagram_arrive(qp, packet);
    } else {
        weft_responder_arrive(qp, packet, piece);
    }
}

static struct weft_footprint *prepare_arrival(struct weft_transfer *transfer, unsigned stage)
{
    const struct weft_packet *packet = packet_of(transfer);
    const struct weft_adapter *adapter = weft_adapter_find(packet->devices, packet->to);
    if (!adapter) {
        return NULL;
    }
    if (stage == 0) {
        weft_cache_fetch(packet->work, sizeof *packet->work + 2 * WEFT_LINE_BYTES);
        weft_cache_fetch(&packet->origin->devices, 5 * WEFT_LINE_BYTES);
        __builtin_prefetch(&packet->origin->attr);
        __builtin_prefetch(&packet->origin->attr.ah_attr.sl);
        weft_cache_fetch(&adapter->qps, 2 * sizeof adapter->qps);
        return NULL;
    }
    if (stage == 1) {
        __builtin_prefetch(&adapter->qps.slots[packet->to_qp - adapter->qps.first]);
        return NULL;
    }
    const struct weft_qp *qp = weft_numbers_find(&adapter->qps, packet->to_qp);
    if (qp && stage == 2) {
        weft_cache_fetch(qp, sizeof *qp);
        return NULL;
    }
    return qp ? qp->footprint : NULL;
}

static void released(struct weft_transfer *transfer)
{
    struct weft_packet *packet = packet_of(transfer);
    struct weft_work *work = packet->work;
    struct weft_qp *origin = work->qp;
    struct weft_heap *heap = origin->devices->heap;
    if (WEFT_UNLIKELY(packet->leaving)) {
        depart(packet);
        if (!work->retired) {
            weft_requester_run_soon(origin);
        }
    }
    if (packet->data) {
        weft_heap_give(heap, packet->data, packet->transfer.bytes);
    }
    weft_heap_give(heap, packet, sizeof *packet);
    weft_work_release(work);
    if (--origin->in_flight > 0) {
        return;
    }
    if (origin->destroyed) {
        weft_wire_let_go(origin);
    } else if (origin->sq.acked_psn != origin->sq.next_psn) {
        weft_retry_watch(origin);
    }
}

struct weft_packet *weft_packet_new(struct weft_qp *qp, struct weft_work *work, uint32_t op,
                                    uint32_t psn)
{
    const struct weft_device_config *config = &qp->devices->config;
    struct weft_packet *packet = weft_heap_take(qp->devices->heap, sizeof *packet);
    bool datagram = qp->type == IBV_QPT_UD;
    packet->transfer = (struct weft_transfer){
        .mtu = datagram ? config->mtu : weft_mtu_bytes(qp->attr.path_mtu),
        .header_bytes = weft_link_header_bytes(config->link_layer) + (datagram ? DETH_BYTES : 0),
        .site = work->site,
        .max_delay_ns = weft_retry_slack_ns(work->qp),
        .datagram = datagram,
        .prepare = prepare_arrival,
        .arrived = arrived,
        .released = released,
    };
    packet->work = work;
    packet->origin = work->qp;
    packet->devices = qp->devices;
    packet->data = NULL;
    packet->id = ++qp->devices->packets_sent;
    packet->psn = psn;
    packet->offset = 0;
    packet->epoch = qp->sq.epoch;
    packet->from_qp = qp->number;
    packet->to_qp = qp->attr.dest_qp_num;
    packet->from = qp->home;
    packet->to = qp->peer;
    packet->op = (uint8_t)op;
    packet->rnr_timer = qp->attr.min_rnr_timer;
    packet->repeated = packet->ahead = packet->leaving = false;
    work->references++;
    work->qp->in_flight++;
    return packet;
}

static void lose(const struct weft_qp *qp, struct weft_packet *packet)
{
    struct weft_reason reason;
    if (packet->to.node == WEFT_NO_NODE) {
        weft_route_explain(qp->devices, vector_of(qp, packet->work), &reason);
    } else {
        weft_because(&reason, "port %u of n%u was down", packet->from.port, packet->from.node);
    }
    weft_wire_discard(packet, "%s", reason.text);
    released(&packet->transfer);
}

void weft_wire_send(struct weft_qp *qp, struct weft_packet *packet)
{
    if (WEFT_UNLIKELY(packet->to.node == WEFT_NO_NODE) || is_down(qp)) {
        lose(qp, packet);
        return;
    }
    struct weft_stream *stream = stream_for(qp, packet);
    /* A short datagram with none ahead of it is gone within nanoseconds, and so at once. */
    if (packet->transfer.datagram && packet->transfer.bytes <= PROMPT_DATAGRAM_BYTES &&
        weft_stream_idle(stream)) {
        depart(packet);
    }
    if (packet->leaving) {
        packet->transfer.departed = departed;
    }
    record(qp, packet, true, piece_of(packet, 0, weft_transfer_packets(&packet->transfer)));
    weft_stream_send(stream, &packet->transfer);
}
