#include "sim/device/post.h"

#include "sim/device/object.h"
#include "sim/device/requester.h"
#include "sim/device/work.h"

/* ibv_post_send(3) lists these. */
static uint32_t opcodes_of(enum ibv_qp_type type)
{
    enum {
        UD = 1 << IBV_WR_SEND | 1 << IBV_WR_SEND_WITH_IMM,
        UC = UD | 1 << IBV_WR_RDMA_WRITE | 1 << IBV_WR_RDMA_WRITE_WITH_IMM | 1 << IBV_WR_LOCAL_INV |
             1 << IBV_WR_BIND_MW | 1 << IBV_WR_SEND_WITH_INV,
        RC = UC | 1 << IBV_WR_RDMA_READ | 1 << IBV_WR_ATOMIC_CMP_AND_SWP |
             1 << IBV_WR_ATOMIC_FETCH_AND_ADD,
    };
    if (type == IBV_QPT_RC) {
        return RC;
    }
    return type == IBV_QPT_UC ? UC : UD;
}

static int check_bind(struct weft_request *request, const struct weft_send_request *posted)
{
    const struct weft_region *window =
        weft_object_find(request->client, WEFT_KIND_MW, posted->bind.mw);
    return window && window->type == posted->bind.type
               ? 0
               : weft_refuse(request, EINVAL,
                             "ibv_bind_mw binds a type 1 window, and IBV_WR_BIND_MW a type 2");
}

int weft_send_check(struct weft_request *request, const struct weft_send_request *posted)
{
    const struct weft_qp *qp = request->object;
    const struct ibv_qp_cap *cap = &qp->attr.cap;
    if (posted->opcode > IBV_WR_SEND_WITH_INV) {
        return weft_refuse(request, EINVAL, "opcode %u is not supported", posted->opcode);
    }
    if (!(opcodes_of(qp->type) >> posted->opcode & 1)) {
        return weft_refuse(
            request, EINVAL, "%s cannot do %s", weft_label_qp(qp).text,
            weft_label_constant("IBV_WR_", weft_wr_opcode_names[posted->opcode]).text);
    }
    if (posted->sge_count > cap->max_send_sge) {
        return weft_refuse(request, EINVAL, "num_sge is %d, but max_send_sge is %u",
                           (int)posted->sge_count, cap->max_send_sge);
    }
    if ((posted->flags & IBV_SEND_INLINE) && posted->inline_bytes > cap->max_inline_data) {
        return weft_refuse(request, EINVAL, "%u bytes are inline, but max_inline_data is %u",
                           posted->inline_bytes, cap->max_inline_data);
    }
    if ((posted->flags & IBV_SEND_INLINE) && !weft_opcode_carries(posted->opcode)) {
        return weft_refuse(request, EINVAL, "only a send or a write can be inline");
    }
    if (qp->type == IBV_QPT_UD && !weft_object_find(request->client, WEFT_KIND_AH, posted->ud.ah)) {
        return weft_refuse(request, EINVAL, "wr.ud.ah is not an address handle");
    }
    return posted->opcode == IBV_WR_BIND_MW ? check_bind(request, posted) : 0;
}

static int refuse_full(struct weft_request *request)
{
    const struct weft_qp *qp = request->object;
    return weft_refuse(request, ENOMEM,
                       "the send queue of queue pair %#x is full at max_send_wr, %u: a slot is "
                       "freed only by polling the completion of that request or a later one%s",
                       qp->number, qp->attr.cap.max_send_wr,
                       qp->sq.unreported > 0 ? ", and the last to finish were not signalled" : "");
}

static uint32_t message_length(const struct weft_send_request *posted)
{
    if (posted->flags & IBV_SEND_INLINE) {
        return posted->inline_bytes;
    }
    const struct ibv_sge *sges = (const struct ibv_sge *)(posted + 1);
    uint64_t length = 0;
    for (uint32_t i = 0; i < posted->sge_count; i++) {
        length += sges[i].length;
    }
    return (uint32_t)WEFT_MIN(length, UINT32_MAX);
}

static uint64_t ready_time(struct weft_qp *qp, const struct weft_work *work)
{
    const struct weft_device_timing *timing = &qp->devices->config.timing;
    uint32_t bytes = weft_opcode_carries(work->request.opcode) ? work->length : 0;
    bool inlined = work->payload || bytes == 0;
    uint64_t idle_ns = work->ready_ns + weft_device_delay_ns(timing, bytes, inlined);
    uint64_t ready_ns = WEFT_MAX(idle_ns, qp->sq.free_ns);
    qp->sq.free_ns = ready_ns + weft_device_gap_ns(timing, bytes, inlined);
    return ready_ns;
}

static void address(struct weft_request *request, struct weft_work *work)
{
    const struct weft_ah *ah = weft_object_find(request->client, WEFT_KIND_AH, work->request.ud.ah);
    *weft_work_route(work) = ah->route;
    if (ah->pd != work->qp->pd) {
        work->status = IBV_WC_LOC_QP_OP_ERR;
        weft_explain_work(work, IBV_WC_LOC_QP_OP_ERR,
                          "its address handle is in another protection domain");
    }
}

static void append(struct weft_request *request, const struct weft_send_request *posted,
                   size_t tail)
{
    struct weft_qp *qp = request->object;
    bool datagram = qp->type == IBV_QPT_UD;
    size_t bytes = sizeof(struct weft_work) + tail + (datagram ? sizeof(struct weft_route) : 0);
    struct weft_work *work = weft_heap_take(qp->devices->heap, bytes);
    memset(work, 0, offsetof(struct weft_work, request));
    work->request = *posted;
    memcpy(work + 1, posted + 1, tail);
    work->qp = qp;
    work->site = request->caller->site;
    work->bytes = (uint16_t)bytes;
    work->references = 1;
    work->length = message_length(posted);
    work->payload = posted->flags & IBV_SEND_INLINE ? (uint8_t *)(work + 1) : NULL;
    work->request.flags |= qp->signal_all ? IBV_SEND_SIGNALED : 0;
    work->ready_ns = weft_devices_now(qp->devices) + request->client->lead_ns;
    if (qp->devices->timed) {
        work->ready_ns = ready_time(qp, work);
    }
    if (datagram) {
        address(request, work);
    }
    STAILQ_INSERT_TAIL(&qp->sq.works, work, link);
    qp->sq.next = qp->sq.next ? qp->sq.next : work;
    qp->sq.occupied++;
    weft_record(request->caller,
                WEFT_EVENT(weft_event_post_send, qp->number, posted->opcode, work->length));
}

/* Goes through the first `wanted` requests, and leaves in `call->count` how many were good. */
static int walk(struct weft_request *request, uint32_t wanted, bool accept)
{
    struct weft_call *call = request->call;
    const struct weft_qp *qp = request->object;
    size_t at = 0;
    for (call->count = 0; call->count < wanted; call->count++) {
        const struct weft_send_request *posted = (const void *)(call->body + at);
        size_t tail = at + sizeof *posted <= request->bytes ? weft_send_request_tail(posted) : 0;
        at += sizeof *posted + tail;
        int error = at > request->bytes ? weft_refuse(request, EINVAL, "the request is damaged")
                                        : weft_send_check(request, posted);
        if (error) {
            return error;
        }
        if (qp->sq.occupied >= qp->attr.cap.max_send_wr) {
            return refuse_full(request);
        }
        if (accept) {
            append(request, posted, tail);
        }
    }
    return 0;
}

int weft_call_post_send(struct weft_request *request)
{
    struct weft_call *call = request->call;
    struct weft_qp *qp = request->object;
    uint32_t wanted = call->count;
    int error = 0;
    __builtin_prefetch(qp->actor);
    __builtin_prefetch(qp->requests);
    if (WEFT_UNLIKELY(qp->attr.qp_state < IBV_QPS_RTS)) {
        error = weft_refuse(request, EINVAL, "queue pair %#x is in %s; it must reach RTS first",
                            qp->number, weft_qp_state_names[qp->attr.qp_state]);
    } else if (call->whole) {
        error = call->batch > qp->attr.cap.max_send_wr - qp->sq.occupied
                    ? refuse_full(request)
                    : walk(request, wanted, false);
    }
    if (error) {
        call->count = 0;
        return error;
    }
    error = walk(request, wanted, true);
    if (WEFT_UNLIKELY(qp->attr.qp_state >= IBV_QPS_SQE)) {
        weft_works_abandon(qp, true);
    } else if (request->client->lead_ns == 0) {
        weft_requester_run(qp);
    } else if (!weft_task_scheduled(&qp->sq.fetch)) {
        weft_engine_schedule(qp->devices->engine, &qp->sq.fetch,
                             weft_devices_now(qp->devices) + request->client->lead_ns);
    }
    return error;
}
