#include "sim/device/delivery.h"

#include "sim/device/address.h"
#include "sim/device/hooks.h"
#include "sim/device/receive.h"
#include "sim/device/region.h"
#include "sim/device/requester.h"
#include "sim/device/work.h"

static bool find_payload(struct weft_work *work, struct weft_buffer *source)
{
    if (work->length == 0) {
        weft_buffer_wrap(source, NULL, 0);
        return true;
    }
    if (WEFT_UNLIKELY(!work->payload && (work->retired || work->status))) {
        return false;
    }
    if (WEFT_UNLIKELY(!weft_work_buffer(work, source))) {
        WEFT_PROBE("device.source_deregistered");
        weft_requester_run_soon(work->qp);
        return false;
    }
    return true;
}

static enum weft_outcome take_receive(struct weft_qp *qp, const struct weft_work *work,
                                      struct weft_reason *reason)
{
    if (qp->responder.receive) {
        return WEFT_PLACED;
    }
    if (!weft_receive_take(qp)) {
        weft_because(reason, "no receive was posted");
        return WEFT_NO_RECEIVE;
    }
    if (WEFT_UNLIKELY(!TAILQ_EMPTY(&qp->devices->hooks)) && weft_hooks_fail_receive(qp, work)) {
        weft_because(reason, "a fault was injected into the receive");
        return WEFT_RECEIVE_FAILED;
    }
    return WEFT_PLACED;
}

static enum weft_outcome refuse_short(struct weft_qp *qp, const struct weft_work *work,
                                      uint32_t skip, struct weft_reason *reason)
{
    weft_because(reason, "the message has %u bytes%s, but the receive only %u", work->length,
                 skip ? " and needs 40 more for its routing header" : "",
                 qp->responder.receive->length);
    weft_receive_fail(qp, IBV_WC_LOC_LEN_ERR, reason->text);
    return WEFT_RECEIVE_SHORT;
}

enum weft_outcome weft_deliver_send(struct weft_qp *qp, const struct weft_packet *packet,
                                    struct weft_piece piece, uint32_t skip,
                                    struct weft_reason *reason)
{
    struct weft_work *work = packet->work;
    struct weft_buffer source, target;
    if (!find_payload(work, &source)) {
        return WEFT_VANISHED;
    }
    enum weft_outcome outcome = take_receive(qp, work, reason);
    if (outcome != WEFT_PLACED) {
        return outcome;
    }
    const struct weft_receive *receive = qp->responder.receive;
    uint32_t start = skip + piece.offset;
    uint32_t length = piece.length;
    bool fits = start + length <= receive->length;
    if (WEFT_UNLIKELY(!fits)) {
        /* The packets that fit are placed before the one that does not is seen. */
        uint32_t mtu = packet->transfer.mtu;
        length = receive->length > start ? (receive->length - start) / mtu * mtu : 0;
    }
    if (!weft_keys_local(qp->srq ? qp->srq->pd : qp->pd, receive->sges,
                         WEFT_MIN(start + length, receive->length), IBV_ACCESS_LOCAL_WRITE, &target,
                         reason)) {
        weft_receive_fail(qp, IBV_WC_LOC_PROT_ERR, reason->text);
        return WEFT_RECEIVE_FAILED;
    }
    weft_dma_copy(&target, start, &source, piece.offset, length);
    if (WEFT_UNLIKELY(!fits)) {
        return refuse_short(qp, work, skip, reason);
    }
    if (skip > 0 && weft_work_route(work)->attr.is_global) {
        uint8_t grh[WEFT_GRH_BYTES];
        weft_address_write_grh(qp->devices, packet->from, &weft_work_route(work)->attr, length,
                               grh);
        weft_buffer_wrap(&source, grh, sizeof grh);
        weft_dma_copy(&target, 0, &source, 0, sizeof grh);
    }
    if (WEFT_UNLIKELY(packet->op == WEFT_WIRE_SEND_INV) && piece.offset + length == work->length &&
        !weft_window_invalidate(qp, work->request.immediate, reason)) {
        weft_receive_fail(qp, IBV_WC_MW_BIND_ERR, reason->text);
        return WEFT_RECEIVE_FAILED;
    }
    return WEFT_PLACED;
}

enum weft_outcome weft_deliver_locate(const struct weft_qp *qp, const struct weft_work *work,
                                      uint32_t access, struct weft_buffer *buffer,
                                      struct weft_reason *reason)
{
    if (WEFT_UNLIKELY(!(qp->attr.qp_access_flags & access))) {
        weft_because(reason, "its qp_access_flags lack %s", weft_access_name(access));
        return WEFT_INVALID;
    }
    return weft_keys_remote(qp, work->request.rkey, work->request.remote_address, work->length,
                            access, buffer, reason)
               ? WEFT_PLACED
               : WEFT_DENIED;
}

enum weft_outcome weft_deliver_write(struct weft_qp *qp, const struct weft_packet *packet,
                                     struct weft_piece piece, struct weft_reason *reason)
{
    struct weft_work *work = packet->work;
    struct weft_buffer source, target;
    if (!find_payload(work, &source)) {
        return WEFT_VANISHED;
    }
    uint32_t end = piece.offset + piece.length;
    enum weft_outcome outcome =
        weft_deliver_locate(qp, work, IBV_ACCESS_REMOTE_WRITE, &target, reason);
    if (outcome == WEFT_PLACED && packet->op == WEFT_WIRE_WRITE_IMM && end == work->length &&
        !packet->ahead) {
        outcome = take_receive(qp, work, reason);
    }
    uint32_t start = WEFT_MAX(piece.offset, qp->responder.placed_head);
    end = WEFT_MIN(end, work->length - qp->responder.placed_tail);
    if (outcome == WEFT_PLACED && start < end) {
        weft_dma_copy(&target, start, &source, start, end - start);
        weft_client_wake(target.client, WEFT_WAKE_MEMORY);
    }
    return outcome;
}

struct weft_completion *weft_deliver_finish(struct weft_qp *qp, const struct weft_packet *packet)
{
    const struct weft_work *work = packet->work;
    struct weft_completion *completion = weft_receive_finish(qp, IBV_WC_SUCCESS);
    struct ibv_wc *wc = &completion->polled.wc;
    completion->solicited = work->request.flags & IBV_SEND_SOLICITED;
    wc->byte_len = work->length;
    wc->src_qp = packet->from_qp;
    wc->slid = weft_address_lid(qp->devices, packet->from);
    wc->sl = qp->attr.ah_attr.sl;
    if (packet->op != WEFT_WIRE_SEND) {
        wc->opcode = packet->op == WEFT_WIRE_WRITE_IMM ? IBV_WC_RECV_RDMA_WITH_IMM : IBV_WC_RECV;
        wc->wc_flags = packet->op == WEFT_WIRE_SEND_INV ? IBV_WC_WITH_INV : IBV_WC_WITH_IMM;
        wc->imm_data = work->request.immediate;
    }
    return completion;
}
