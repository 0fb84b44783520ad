#include "sim/device/work.h"

#include "sim/device/completion.h"
#include "sim/device/retry.h"
#include "sim/device/wire.h"

/* An abandoned message longer than this would not have left a real adapter, so it is lost. */
enum { RESCUED_BYTES = 64 * 1024 };

void weft_work_free(struct weft_work *work)
{
    struct weft_heap *heap = work->qp->devices->heap;
    if (work->payload && !(work->request.flags & IBV_SEND_INLINE)) {
        weft_heap_give(heap, work->payload, work->length);
    }
    weft_heap_give(heap, work, work->bytes);
}

bool weft_work_buffer(struct weft_work *work, struct weft_buffer *buffer)
{
    if (work->payload) {
        weft_buffer_wrap(buffer, work->payload, work->length);
        return true;
    }
    struct weft_reason reason;
    uint32_t access = weft_opcode_fetches(work->request.opcode) ? IBV_ACCESS_LOCAL_WRITE : 0;
    if (weft_keys_local(work->qp->pd, weft_work_sges(work), work->length, access, buffer,
                        &reason)) {
        return true;
    }
    work->status = IBV_WC_LOC_PROT_ERR;
    weft_explain_work(work, IBV_WC_LOC_PROT_ERR, "%s", reason.text);
    return false;
}

void weft_work_capture(struct weft_work *work)
{
    struct weft_buffer buffer;
    struct weft_reason ignored;
    if (!work->payload && work->length > 0 && weft_opcode_carries(work->request.opcode) &&
        weft_keys_local(work->qp->pd, weft_work_sges(work), work->length, 0, &buffer, &ignored)) {
        work->payload = weft_dma_capture(work->qp->devices, &buffer, work->length);
    }
}

static enum ibv_wc_opcode completion_opcode(uint32_t opcode)
{
    static const uint8_t opcodes[] = {
        [IBV_WR_RDMA_WRITE] = IBV_WC_RDMA_WRITE,
        [IBV_WR_RDMA_WRITE_WITH_IMM] = IBV_WC_RDMA_WRITE,
        [IBV_WR_SEND] = IBV_WC_SEND,
        [IBV_WR_SEND_WITH_IMM] = IBV_WC_SEND,
        [IBV_WR_RDMA_READ] = IBV_WC_RDMA_READ,
        [IBV_WR_ATOMIC_CMP_AND_SWP] = IBV_WC_COMP_SWAP,
        [IBV_WR_ATOMIC_FETCH_AND_ADD] = IBV_WC_FETCH_ADD,
        [IBV_WR_LOCAL_INV] = IBV_WC_LOCAL_INV,
        [IBV_WR_BIND_MW] = IBV_WC_BIND_MW,
        [IBV_WR_SEND_WITH_INV] = IBV_WC_SEND,
    };
    return (enum ibv_wc_opcode)opcodes[opcode];
}

static struct weft_work *pop(struct weft_send_queue *sq)
{
    struct weft_work *work = STAILQ_FIRST(&sq->works);
    STAILQ_REMOVE_HEAD(&sq->works, link);
    if (sq->next == work) {
        sq->next = STAILQ_FIRST(&sq->works);
    }
    if (work->sent && weft_opcode_fetches(work->request.opcode)) {
        sq->reads--;
    }
    work->retired = true;
    sq->unreported++;
    return work;
}

void weft_work_retire(struct weft_qp *qp, enum ibv_wc_status status)
{
    struct weft_work *work = pop(&qp->sq);
    if (status != IBV_WC_SUCCESS || (work->request.flags & IBV_SEND_SIGNALED)) {
        struct weft_completion *completion = weft_completion_new(
            qp, &qp->sq.occupied, qp->sq.unreported, work->request.wr_id, status);
        completion->polled.wc.opcode = completion_opcode(work->request.opcode);
        completion->polled.wc.byte_len = work->length;
        qp->sq.unreported = 0;
        weft_completion_deliver(completion);
    }
    weft_work_release(work);
}

void weft_works_abandon(struct weft_qp *qp, bool flush)
{
    weft_wire_abort(qp);
    for (struct weft_work *work; (work = STAILQ_FIRST(&qp->sq.works));) {
        if (work->references > 1 && work->length <= RESCUED_BYTES) {
            weft_work_capture(work);
        }
        if (flush) {
            weft_work_retire(qp, IBV_WC_WR_FLUSH_ERR);
        } else {
            weft_work_release(pop(&qp->sq));
        }
    }
    qp->sq.acked_psn = qp->sq.next_psn;
    weft_retry_stop(qp);
    weft_engine_cancel(qp->devices->engine, &qp->sq.fetch);
}
