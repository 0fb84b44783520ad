#include "sim/device/response.h"

#include "sim/device/requester.h"
#include "sim/device/retry.h"
#include "sim/device/work.h"

/* Takes all before `psn` as executed. False if that passes a read whose data has not come. */
static bool acknowledge(struct weft_qp *qp, uint32_t psn)
{
    const struct weft_send_queue *sq = &qp->sq;
    const struct weft_work *work = sq->reads > 0 ? STAILQ_FIRST(&sq->works) : NULL;
    for (; work && (int32_t)(psn - work->psn) > 0 && work->started;
         work = STAILQ_NEXT(work, link)) {
        if (work->sent && weft_opcode_fetches(work->request.opcode)) {
            uint32_t missing = (int32_t)(work->psn - sq->acked_psn) > 0 ? work->psn : sq->acked_psn;
            if ((int32_t)(psn - missing) > 0) {
                weft_retry_advance(qp, missing);
                return false;
            }
            break;
        }
    }
    weft_retry_advance(qp, psn);
    return true;
}

/* Finds a read's source in the responder's memory as it is now. */
static bool find_source(const struct weft_packet *packet, struct weft_buffer *source)
{
    struct weft_work *work = packet->work;
    const struct weft_qp *responder = weft_numbers_find(
        &weft_adapter_find(work->qp->devices, packet->from)->qps, packet->from_qp);
    struct weft_reason reason;
    if (!responder) {
        weft_wire_discard(packet, "its peer was destroyed during the read");
        return false;
    }
    if (!weft_keys_remote(responder, work->request.rkey, work->request.remote_address, work->length,
                          IBV_ACCESS_REMOTE_READ, source, &reason)) {
        work->status = IBV_WC_REM_ACCESS_ERR;
        weft_explain_work(work, IBV_WC_REM_ACCESS_ERR, "during the read, on n%u, %s",
                          packet->from.node, reason.text);
        return false;
    }
    return true;
}

static bool place_data(const struct weft_packet *packet, struct weft_piece piece)
{
    struct weft_work *work = packet->work;
    struct weft_buffer source, target;
    if (!weft_work_buffer(work, &target)) {
        return false;
    }
    if (packet->op == WEFT_WIRE_ATOMIC_RESPONSE) {
        weft_buffer_wrap(&source, &work->fetched, sizeof work->fetched);
        weft_dma_copy(&target, 0, &source, 0, sizeof work->fetched);
    } else if (packet->data) {
        weft_buffer_wrap(&source, packet->data, packet->transfer.bytes);
        weft_dma_copy(&target, piece.offset, &source, piece.offset - packet->offset, piece.length);
    } else if (find_source(packet, &source)) {
        weft_dma_copy(&target, piece.offset, &source, piece.offset, piece.length);
    } else {
        return false;
    }
    weft_client_wake(target.client, WEFT_WAKE_MEMORY);
    return true;
}

/* False if it shows that an earlier response was lost. */
static bool take_data(struct weft_qp *qp, const struct weft_packet *packet, struct weft_piece piece)
{
    int32_t known = (int32_t)(qp->sq.acked_psn - piece.psn);
    if (known >= (int32_t)piece.count) {
        return true;
    }
    if (known > 0) {
        piece = weft_piece_skip(piece, (uint32_t)known, packet->transfer.mtu);
    }
    if (!acknowledge(qp, piece.psn)) {
        return false;
    }
    if (!packet->work->status && place_data(packet, piece)) {
        weft_retry_advance(qp, piece.psn + piece.count);
    }
    return true;
}

static enum ibv_wc_status status_of_nak(uint32_t op)
{
    if (op == WEFT_WIRE_INVALID_NAK) {
        return IBV_WC_REM_INV_REQ_ERR;
    }
    return op == WEFT_WIRE_ACCESS_NAK ? IBV_WC_REM_ACCESS_ERR : IBV_WC_REM_OP_ERR;
}

/* An ACK names the last packet executed, and a NAK the first that was not. False as above. */
static bool take_verdict(struct weft_qp *qp, const struct weft_packet *packet)
{
    struct weft_send_queue *sq = &qp->sq;
    bool ack = packet->op == WEFT_WIRE_ACK;
    int32_t ahead = weft_psn_distance(packet->psn + ack, sq->acked_psn);
    if (ahead < 0 || (uint32_t)ahead + !ack > sq->next_psn - sq->acked_psn) {
        WEFT_PROBE("device.ghost_response");
        return true;
    }
    if (!acknowledge(qp, sq->acked_psn + (uint32_t)ahead)) {
        return ack && packet->repeated; /* The read that it passes was sent again as well. */
    }
    if (packet->op == WEFT_WIRE_RNR_NAK) {
        if (packet->epoch == sq->epoch) {
            weft_retry_after_rnr(qp, packet->rnr_timer);
        }
    } else if (packet->op > WEFT_WIRE_SEQUENCE_NAK) {
        packet->work->status = status_of_nak(packet->op);
    }
    return packet->op != WEFT_WIRE_SEQUENCE_NAK;
}

void weft_response_arrive(struct weft_qp *qp, const struct weft_packet *packet,
                          struct weft_piece piece)
{
    bool data = packet->op == WEFT_WIRE_READ_RESPONSE || packet->op == WEFT_WIRE_ATOMIC_RESPONSE;
    bool in_order = data ? take_data(qp, packet, piece) : take_verdict(qp, packet);
    /* Answers to what was sent before going back say nothing new about losses. */
    if (!in_order && packet->epoch == qp->sq.epoch) {
        weft_retry_after_loss(qp);
    }
    weft_requester_run(qp);
}
