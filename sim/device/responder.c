#include "sim/device/responder.h"

#include "sim/device/async.h"
#include "sim/device/completion.h"
#include "sim/device/delivery.h"
#include "sim/device/keys.h"
#include "sim/device/qp.h"
#include "sim/device/receive.h"
#include "sim/device/requester.h"

/* A read up to this long usually sees memory as its request arrives; a longer one, as it ends. */
enum { PROMPT_READ_BYTES = 16384 };

static struct weft_packet *response_to(struct weft_qp *qp, const struct weft_packet *request,
                                       enum weft_wire_op op, uint32_t psn)
{
    struct weft_packet *response = weft_packet_new(qp, request->work, op, psn);
    response->epoch = request->epoch;
    response->transfer.mtu = request->transfer.mtu;
    response->transfer.control = op != WEFT_WIRE_READ_RESPONSE;
    return response;
}

static void answer(struct weft_qp *qp, const struct weft_packet *request, enum weft_wire_op op,
                   uint32_t psn)
{
    weft_wire_send(qp, response_to(qp, request, op, psn));
}

static void send_data(struct weft_qp *qp, struct weft_packet *response, bool repeated)
{
    response->repeated = repeated;
    response->leaving = !repeated;
    qp->responder.reads += !repeated;
    weft_wire_send(qp, response);
}

static enum weft_outcome execute_read(struct weft_qp *qp, const struct weft_packet *packet,
                                      struct weft_piece piece, bool repeated,
                                      struct weft_reason *reason)
{
    const struct weft_work *work = packet->work;
    struct weft_buffer source;
    enum weft_outcome outcome =
        weft_deliver_locate(qp, work, IBV_ACCESS_REMOTE_READ, &source, reason);
    if (outcome != WEFT_PLACED) {
        return outcome;
    }
    struct weft_packet *response = response_to(qp, packet, WEFT_WIRE_READ_RESPONSE, piece.psn);
    response->offset = piece.offset;
    response->transfer.bytes = piece.length;
    if (piece.length > 0 && (work->length <= PROMPT_READ_BYTES) != work->other_time) {
        source.extents[0].address += piece.offset;
        response->data = weft_dma_capture(qp->devices, &source, piece.length);
    }
    send_data(qp, response, repeated);
    return WEFT_PLACED;
}

static enum weft_outcome execute_atomic(struct weft_qp *qp, const struct weft_packet *packet,
                                        struct weft_reason *reason)
{
    struct weft_work *work = packet->work;
    const struct weft_send_request *request = &work->request;
    if (request->remote_address % sizeof(uint64_t) != 0) {
        weft_because(reason, "remote_addr is not a multiple of 8");
        return WEFT_INVALID;
    }
    struct weft_buffer memory, operand;
    enum weft_outcome outcome =
        weft_deliver_locate(qp, work, IBV_ACCESS_REMOTE_ATOMIC, &memory, reason);
    if (outcome != WEFT_PLACED) {
        return outcome;
    }
    uint64_t value = 0;
    weft_buffer_wrap(&operand, &value, sizeof value);
    weft_dma_copy(&operand, 0, &memory, 0, sizeof value);
    work->fetched = value;
    work->executed = true;
    bool adding = packet->op == WEFT_WIRE_FETCH_ADD;
    if (adding || value == request->atomic.compare_add) {
        value = adding ? value + request->atomic.compare_add : request->atomic.swap;
        weft_dma_copy(&memory, 0, &operand, 0, sizeof value);
        weft_client_wake(memory.client, WEFT_WAKE_MEMORY);
    }
    send_data(qp, response_to(qp, packet, WEFT_WIRE_ATOMIC_RESPONSE, packet->psn), false);
    return WEFT_PLACED;
}

static bool is_acceptable(const struct weft_qp *qp, const struct weft_packet *packet,
                          struct weft_piece piece, struct weft_reason *reason)
{
    uint32_t mtu = weft_mtu_bytes(qp->attr.path_mtu);
    if (mtu != packet->transfer.mtu && packet->work->length > WEFT_MIN(mtu, packet->transfer.mtu)) {
        return weft_because(reason, "its path_mtu is %u bytes, but the sender's is %u", mtu,
                            packet->transfer.mtu);
    }
    if (piece.offset != qp->responder.offset) {
        return weft_because(reason, "the packet that it expected was in the middle of a message");
    }
    if (weft_opcode_fetches(packet->op) && qp->responder.reads >= qp->attr.max_dest_rd_atomic) {
        return weft_because(reason,
                            "more reads and atomics are outstanding than its "
                            "max_dest_rd_atomic, %u",
                            qp->attr.max_dest_rd_atomic);
    }
    return true;
}

static enum weft_outcome execute(struct weft_qp *qp, const struct weft_packet *packet,
                                 struct weft_piece piece, struct weft_reason *reason)
{
    if (WEFT_UNLIKELY(!is_acceptable(qp, packet, piece, reason))) {
        return WEFT_INVALID;
    }
    if (weft_opcode_is_write(packet->op)) {
        return weft_deliver_write(qp, packet, piece, reason);
    }
    if (packet->op == WEFT_WIRE_READ) {
        return execute_read(qp, packet, piece, false, reason);
    }
    return weft_opcode_is_atomic(packet->op) ? execute_atomic(qp, packet, reason)
                                             : weft_deliver_send(qp, packet, piece, 0, reason);
}

static void advance(struct weft_qp *qp, const struct weft_packet *packet, struct weft_piece piece)
{
    struct weft_responder *responder = &qp->responder;
    responder->expected_psn = piece.psn + piece.count;
    responder->offset = piece.offset + piece.length;
    responder->refusing = false;
    weft_verdict_progress(qp->devices->engine);
    if (responder->offset < packet->work->length && !weft_opcode_is_atomic(packet->op)) {
        return;
    }
    responder->offset = responder->placed_head = responder->placed_tail = 0;
    packet->work->executed = true;
    if (packet->op != WEFT_WIRE_WRITE && !weft_opcode_fetches(packet->op)) {
        weft_completion_deliver(weft_deliver_finish(qp, packet));
    }
}

/* Answers with a NAK that ends the connection (InfiniBand specification, "Responder Side
 * Behavior"). */
static void reject(struct weft_qp *qp, const struct weft_packet *packet, uint32_t psn,
                   enum weft_outcome outcome, const struct weft_reason *reason)
{
    static const struct {
        enum weft_wire_op nak;
        enum ibv_wc_status status;
    } rejections[] = {
        [WEFT_DENIED] = {WEFT_WIRE_ACCESS_NAK, IBV_WC_REM_ACCESS_ERR},
        [WEFT_INVALID] = {WEFT_WIRE_INVALID_NAK, IBV_WC_REM_INV_REQ_ERR},
        [WEFT_RECEIVE_SHORT] = {WEFT_WIRE_INVALID_NAK, IBV_WC_REM_INV_REQ_ERR},
        [WEFT_RECEIVE_FAILED] = {WEFT_WIRE_OPERATION_NAK, IBV_WC_REM_OP_ERR},
    };
    if (packet->work->retired) {
        weft_explain(qp->object.client, "queue pair %#x failed on a request from n%u: %s",
                     qp->number, packet->from.node, reason->text);
    } else {
        weft_explain_work(packet->work, rejections[outcome].status, "%s refused it: %s",
                          weft_label_qp(qp).text, reason->text);
    }
    answer(qp, packet, rejections[outcome].nak, psn);
    if (outcome == WEFT_DENIED && packet->op == WEFT_WIRE_WRITE_IMM && weft_receive_take(qp)) {
        weft_receive_fail(qp, IBV_WC_LOC_ACCESS_ERR, reason->text);
    } else if (outcome == WEFT_DENIED || outcome == WEFT_INVALID) {
        weft_async_raise(&qp->object,
                         outcome == WEFT_DENIED ? IBV_EVENT_QP_ACCESS_ERR : IBV_EVENT_QP_REQ_ERR);
    }
    weft_qp_fail(qp);
}

static void answer_duplicate(struct weft_qp *qp, const struct weft_packet *packet,
                             struct weft_piece piece)
{
    WEFT_PROBE("device.duplicate_request");
    struct weft_work *work = packet->work;
    if (work->retired) {
        return;
    }
    if (!work->executed && qp->responder.offset == 0) {
        weft_wire_discard(packet,
                          "%s took PSN %u for a duplicate, as it expects %u: sq_psn must "
                          "equal the peer's rq_psn",
                          weft_label_qp(qp).text, piece.psn & WEFT_PSN_MASK,
                          qp->responder.expected_psn & WEFT_PSN_MASK);
    }
    struct weft_reason reason;
    if (packet->op == WEFT_WIRE_READ && work->executed) {
        enum weft_outcome outcome = execute_read(qp, packet, piece, true, &reason);
        if (outcome != WEFT_PLACED) {
            reject(qp, packet, piece.psn, outcome, &reason);
        }
    } else if (weft_opcode_is_atomic(packet->op) && work->executed) {
        send_data(qp, response_to(qp, packet, WEFT_WIRE_ATOMIC_RESPONSE, piece.psn), true);
    } else {
        struct weft_packet *ack =
            response_to(qp, packet, WEFT_WIRE_ACK, qp->responder.expected_psn - 1);
        ack->repeated = true;
        weft_wire_send(qp, ack);
    }
}

static void report_gap(struct weft_qp *qp, const struct weft_packet *packet,
                       struct weft_piece piece)
{
    struct weft_responder *responder = &qp->responder;
    if (responder->refusing) {
        return;
    }
    WEFT_PROBE("device.sequence_nak");
    if (weft_psn_distance(responder->expected_psn, packet->work->qp->sq.acked_psn) < 0) {
        weft_wire_discard(packet, "%s expects PSN %u, not %u: sq_psn must equal the peer's rq_psn",
                          weft_label_qp(qp).text, responder->expected_psn & WEFT_PSN_MASK,
                          piece.psn & WEFT_PSN_MASK);
    }
    responder->refusing = true;
    answer(qp, packet, WEFT_WIRE_SEQUENCE_NAK, responder->expected_psn);
}

/* ibv_reg_mr(3): with IBV_ACCESS_RELAXED_ORDERING, even the order of addresses is lost. */
static void place_ahead(struct weft_qp *qp, const struct weft_packet *packet,
                        struct weft_piece piece)
{
    struct weft_responder *responder = &qp->responder;
    struct weft_reason ignored;
    const struct weft_region *region =
        weft_keys_find(qp->adapter, packet->work->request.rkey, "rkey", &ignored);
    if (!region || responder->offset + responder->placed_head + responder->placed_tail != 0) {
        return;
    }
    bool backwards = region->access & IBV_ACCESS_RELAXED_ORDERING;
    piece.offset = backwards ? packet->work->length - piece.length : 0;
    if (weft_deliver_write(qp, packet, piece, &ignored) == WEFT_PLACED) {
        *(backwards ? &responder->placed_tail : &responder->placed_head) = piece.length;
    }
}

/*
 * Adapters coalesce acknowledgements. No program can see when an unsignalled request is
 * acknowledged, so if its first attempt is whole and the way back is right, none is sent.
 */
static void acknowledge(struct weft_qp *qp, const struct weft_packet *packet)
{
    struct weft_work *work = packet->work;
    if ((work->request.flags & IBV_SEND_SIGNALED) || !work->executed || packet->repeated ||
        qp->attr.dest_qp_num != packet->from_qp) {
        answer(qp, packet, WEFT_WIRE_ACK, qp->responder.expected_psn - 1);
    } else if (!work->retired) {
        work->excused = true;
        weft_requester_run(work->qp);
    }
}

static void arrive_reliably(struct weft_qp *qp, const struct weft_packet *packet,
                            struct weft_piece piece)
{
    int32_t behind = weft_psn_distance(qp->responder.expected_psn, piece.psn);
    if (WEFT_UNLIKELY(packet->ahead)) {
        if (behind == 0) {
            place_ahead(qp, packet, piece);
        }
        return;
    }
    if (WEFT_UNLIKELY(behind != 0)) {
        if (behind < 0) {
            report_gap(qp, packet, piece);
            return;
        }
        if ((uint32_t)behind >= piece.count || packet->op == WEFT_WIRE_READ) {
            answer_duplicate(qp, packet, piece);
            return;
        }
        piece = weft_piece_skip(piece, (uint32_t)behind, packet->transfer.mtu);
    }
    struct weft_reason reason;
    enum weft_outcome outcome = execute(qp, packet, piece, &reason);
    if (outcome == WEFT_PLACED) {
        advance(qp, packet, piece);
        if (!weft_opcode_fetches(packet->op)) {
            acknowledge(qp, packet);
        }
    } else if (outcome == WEFT_NO_RECEIVE) {
        WEFT_PROBE("device.rnr_nak");
        qp->responder.refusing = true;
        answer(qp, packet, WEFT_WIRE_RNR_NAK, piece.psn);
    } else if (outcome != WEFT_VANISHED) {
        reject(qp, packet, piece.psn, outcome, &reason);
    }
}

/* UC starts afresh with the first packet of any message, and drops one that has a gap. */
static void arrive_unreliably(struct weft_qp *qp, const struct weft_packet *packet,
                              struct weft_piece piece)
{
    if (piece.offset == 0) {
        qp->responder.offset = 0;
    } else if (piece.offset != qp->responder.offset ||
               weft_psn_distance(qp->responder.expected_psn, piece.psn) != 0) {
        WEFT_PROBE("device.uc_gap");
        return;
    }
    struct weft_reason reason;
    enum weft_outcome outcome = execute(qp, packet, piece, &reason);
    if (outcome == WEFT_PLACED) {
        advance(qp, packet, piece);
    } else if (outcome >= WEFT_RECEIVE_SHORT) {
        weft_qp_fail(qp);
    } else if (outcome != WEFT_VANISHED) {
        weft_wire_discard(packet, "%s refused it: %s", weft_label_qp(qp).text, reason.text);
    }
}

void weft_responder_arrive(struct weft_qp *qp, const struct weft_packet *packet,
                           struct weft_piece piece)
{
    if (WEFT_UNLIKELY(qp->attr.qp_state == IBV_QPS_RTR && !qp->responder.established)) {
        qp->responder.established = true;
        weft_async_raise(&qp->object, IBV_EVENT_COMM_EST);
    }
    if (qp->type == IBV_QPT_RC) {
        arrive_reliably(qp, packet, piece);
    } else {
        arrive_unreliably(qp, packet, piece);
    }
}
