#include "sim/device/receive.h"

#include <inttypes.h>

#include "sim/device/async.h"
#include "sim/device/completion.h"
#include "sim/device/context.h"
#include "sim/device/object.h"
#include "sim/device/retry.h"

static size_t receive_bytes(uint64_t sge_count)
{
    return sizeof(struct weft_receive) + sge_count * sizeof(struct ibv_sge);
}

static void receive_free(const struct weft_object *owner, struct weft_receive *receive)
{
    weft_heap_give(weft_object_heap(owner), receive, receive_bytes(receive->sge_count));
}

static struct weft_receive_queue *queue_of(struct weft_qp *qp)
{
    return qp->srq ? &qp->srq->queue : &qp->rq;
}

void weft_receive_queue_init(struct weft_receive_queue *queue, uint32_t capacity, uint32_t max_sge)
{
    STAILQ_INIT(&queue->waiting);
    queue->capacity = capacity;
    queue->max_sge = (uint16_t)WEFT_MAX(max_sge, 1);
}

static struct weft_receive *pop(struct weft_receive_queue *queue)
{
    struct weft_receive *receive = STAILQ_FIRST(&queue->waiting);
    if (receive) {
        STAILQ_REMOVE_HEAD(&queue->waiting, link);
        queue->count--;
    }
    return receive;
}

static void clear(const struct weft_object *owner, struct weft_receive_queue *queue)
{
    for (struct weft_receive *receive; (receive = pop(queue));) {
        queue->occupied--;
        receive_free(owner, receive);
    }
}

static void append(struct weft_request *request, struct weft_receive_queue *queue,
                   const struct weft_recv_request *posted)
{
    const struct ibv_sge *sges = (const struct ibv_sge *)(posted + 1);
    struct weft_receive *receive =
        weft_heap_take(weft_object_heap(request->object), receive_bytes(posted->sge_count));
    uint64_t length = 0;
    for (uint32_t i = 0; i < posted->sge_count; i++) {
        receive->sges[i] = sges[i];
        length += sges[i].length;
    }
    receive->wr_id = posted->wr_id;
    receive->site = request->caller->site;
    receive->sge_count = (uint32_t)posted->sge_count;
    receive->length = (uint32_t)WEFT_MIN(length, UINT32_MAX);
    STAILQ_INSERT_TAIL(&queue->waiting, receive, link);
    queue->count++;
    queue->occupied++;
}

static int append_all(struct weft_request *request, struct weft_receive_queue *queue)
{
    struct weft_call *call = request->call;
    uint32_t wanted = call->count;
    size_t at = 0;
    for (call->count = 0; call->count < wanted; call->count++) {
        const struct weft_recv_request *posted = (const void *)(call->body + at);
        if (at + sizeof *posted > request->bytes ||
            (at += sizeof *posted + weft_sge_list_bytes(posted->sge_count)) > request->bytes) {
            return weft_refuse(request, EINVAL, "the request is damaged");
        }
        if (posted->sge_count > queue->max_sge) {
            return weft_refuse(request, EINVAL, "num_sge is %d, but the queue was created for %u",
                               (int)posted->sge_count, queue->max_sge);
        }
        if (queue->occupied >= queue->capacity) {
            return weft_refuse(request, ENOMEM,
                               "the receive queue is full: of its %u slots, %u wait for a message "
                               "and the rest for their completions to be polled",
                               queue->capacity, queue->count);
        }
        append(request, queue, posted);
    }
    return 0;
}

static int post(struct weft_request *request, struct weft_receive_queue *queue, uint32_t qp_number)
{
    int error = append_all(request, queue);
    if (WEFT_UNLIKELY(queue->starved)) {
        queue->starved = false;
        weft_retry_hasten(((struct weft_object *)request->object)->context->adapter);
    }
    weft_record(request->caller, WEFT_EVENT(weft_event_post_recv, qp_number, request->call->count));
    return error;
}

int weft_call_post_recv(struct weft_request *request)
{
    struct weft_qp *qp = request->object;
    if (WEFT_UNLIKELY(qp->srq || qp->attr.qp_state == IBV_QPS_RESET)) {
        request->call->count = 0;
        return weft_refuse(request, EINVAL, "queue pair %#x %s", qp->number,
                           qp->srq ? "uses a shared receive queue; call ibv_post_srq_recv"
                                   : "is in RESET; move it to INIT first");
    }
    int error = post(request, &qp->rq, qp->number);
    if (WEFT_UNLIKELY(qp->attr.qp_state == IBV_QPS_ERR)) {
        weft_receives_flush(qp);
    }
    return error;
}

int weft_call_post_srq_recv(struct weft_request *request)
{
    struct weft_srq *srq = request->object;
    if (WEFT_UNLIKELY(srq->failed)) {
        request->call->count = 0;
        return weft_refuse(request, EIO, "the shared receive queue has failed");
    }
    return post(request, &srq->queue, 0);
}

bool weft_receive_take(struct weft_qp *qp)
{
    if (qp->responder.receive) {
        return true;
    }
    struct weft_receive_queue *queue = queue_of(qp);
    qp->responder.receive = pop(queue);
    if (!qp->responder.receive) {
        queue->starved = true;
        return false;
    }
    if (qp->srq && queue->count < qp->srq->limit) {
        qp->srq->limit = 0;
        weft_async_raise(&qp->srq->object, IBV_EVENT_SRQ_LIMIT_REACHED);
    }
    return true;
}

struct weft_completion *weft_receive_finish(struct weft_qp *qp, enum ibv_wc_status status)
{
    struct weft_receive *receive = qp->responder.receive;
    struct weft_completion *completion =
        weft_completion_new(qp, &queue_of(qp)->occupied, 1, receive->wr_id, status);
    completion->receive = true;
    completion->polled.wc.opcode = IBV_WC_RECV;
    qp->responder.receive = NULL;
    receive_free(qp->srq ? &qp->srq->object : &qp->object, receive);
    return completion;
}

void weft_receive_fail(struct weft_qp *qp, enum ibv_wc_status status, const char *why)
{
    weft_explain_receive(qp, qp->responder.receive, status, why);
    weft_completion_deliver(weft_receive_finish(qp, status));
}

void weft_receives_flush(struct weft_qp *qp)
{
    while (qp->responder.receive || (qp->responder.receive = pop(&qp->rq))) {
        weft_completion_deliver(weft_receive_finish(qp, IBV_WC_WR_FLUSH_ERR));
    }
}

void weft_receives_discard(struct weft_qp *qp)
{
    if (qp->responder.receive) {
        weft_completion_free(weft_receive_finish(qp, IBV_WC_WR_FLUSH_ERR));
    }
    clear(&qp->object, &qp->rq);
}

static int check_srq_size(struct weft_request *request, uint32_t max_wr)
{
    uint32_t limit = request->client->devices->config.limits.max_srq_wr;
    return max_wr >= 1 && max_wr <= limit
               ? 0
               : weft_refuse(request, EINVAL, "max_wr is %u; it must be from 1 to max_srq_wr, %u",
                             max_wr, limit);
}

int weft_call_create_srq(struct weft_request *request)
{
    struct ibv_srq_attr *attr = &request->call->srq.attr;
    uint32_t max_sge = request->client->devices->config.limits.max_sge;
    if (check_srq_size(request, attr->max_wr)) {
        return EINVAL;
    }
    if (attr->max_sge > max_sge) {
        return weft_refuse(request, EINVAL, "max_sge is %u, above max_srq_sge, %u", attr->max_sge,
                           max_sge);
    }
    struct weft_srq *srq = weft_object_create(request, WEFT_KIND_SRQ, sizeof *srq);
    if (!srq) {
        return ENOMEM;
    }
    srq->object.cookie = request->call->srq.cookie;
    srq->pd = request->object;
    srq->pd->object.users++;
    weft_receive_queue_init(&srq->queue, attr->max_wr, attr->max_sge);
    attr->max_sge = srq->queue.max_sge;
    return 0;
}

int weft_call_modify_srq(struct weft_request *request)
{
    struct weft_srq *srq = request->object;
    const struct ibv_srq_attr *attr = &request->call->srq.attr;
    uint32_t mask = request->call->srq.mask;
    uint32_t capacity = mask & IBV_SRQ_MAX_WR ? attr->max_wr : srq->queue.capacity;
    uint32_t limit = mask & IBV_SRQ_LIMIT ? attr->srq_limit : srq->limit;
    if (mask & ~(uint32_t)(IBV_SRQ_MAX_WR | IBV_SRQ_LIMIT)) {
        return weft_refuse(request, EINVAL, "the mask %#x has unknown bits", mask);
    }
    if (check_srq_size(request, capacity)) {
        return EINVAL;
    }
    if (capacity < srq->queue.occupied || capacity < limit) {
        return weft_refuse(request, EINVAL,
                           "max_wr, %u, is below srq_limit, %u, or the %u receives posted",
                           capacity, limit, srq->queue.occupied);
    }
    srq->queue.capacity = capacity;
    srq->limit = limit;
    return 0;
}

int weft_call_query_srq(struct weft_request *request)
{
    const struct weft_srq *srq = request->object;
    request->call->srq.attr =
        (struct ibv_srq_attr){srq->queue.capacity, srq->queue.max_sge, srq->limit};
    return 0;
}

void weft_srq_destroy(struct weft_object *object)
{
    struct weft_srq *srq = (struct weft_srq *)object;
    clear(object, &srq->queue);
    srq->pd->object.users--;
    weft_plain_destroy(object);
}
