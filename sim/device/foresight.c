#include "sim/device/foresight.h"

#include "sim/device/async.h"
#include "sim/device/events.h"
#include "sim/device/faults.h"
#include "sim/device/object.h"
#include "sim/device/post.h"
#include "sim/engine/journal.h"

/* NULL if there are too many queues to follow. */
static int32_t *change_of(struct weft_foresight *foresight, const void *queue)
{
    for (size_t i = 0; i < foresight->count; i++) {
        if (foresight->changes[i].queue == queue) {
            return &foresight->changes[i].entries;
        }
    }
    if (foresight->count == WEFT_FORESIGHT_QUEUES) {
        return NULL;
    }
    foresight->changes[foresight->count] = (struct weft_foreseen_change){queue, 0};
    return &foresight->changes[foresight->count++].entries;
}

static bool foresee_poll(struct weft_foresight *foresight, const struct weft_cq *cq,
                         struct weft_call *call, size_t room)
{
    int32_t *taken = cq && !cq->failed ? change_of(foresight, cq) : NULL;
    if (!taken) {
        return false;
    }
    call->count = WEFT_MIN(call->count, cq->count - (uint32_t)*taken);
    if (call->count > room / sizeof call->polled[0]) {
        return false;
    }
    const struct weft_completion *completion = STAILQ_FIRST(&cq->entries);
    for (int32_t i = 0; i < *taken; i++) {
        completion = STAILQ_NEXT(completion, link);
    }
    for (uint32_t i = 0; i < call->count; i++, completion = STAILQ_NEXT(completion, link)) {
        int32_t *occupied = change_of(foresight, completion->occupied);
        if (!occupied) {
            return false;
        }
        *occupied -= (int32_t)completion->slots;
        call->polled[i] = completion->polled;
    }
    *taken += (int32_t)call->count;
    call->bytes += call->count * (uint32_t)sizeof call->polled[0];
    return true;
}

static bool foresee_event(struct weft_foresight *foresight, const struct weft_channel *channel,
                          struct weft_call *call)
{
    int32_t *taken = channel ? change_of(foresight, channel) : NULL;
    if (!taken) {
        return false;
    }
    const struct weft_object *cq = weft_notices_peek(&channel->events, (uint32_t)*taken);
    *taken += cq != NULL;
    call->error = cq ? 0 : EAGAIN;
    call->event = (struct weft_event_reply){.cookie = cq ? cq->cookie : 0};
    call->bytes += sizeof call->event;
    return true;
}

static const struct weft_receive_queue *usable_receive_queue(struct weft_client *client,
                                                             const struct weft_call *call)
{
    if (call->op == WEFT_CALL_POST_SRQ_RECV) {
        const struct weft_srq *srq = weft_object_find(client, WEFT_KIND_SRQ, call->handle);
        return srq && !srq->failed && !srq->object.context->adapter->failed ? &srq->queue : NULL;
    }
    const struct weft_qp *qp = weft_object_find(client, WEFT_KIND_QP, call->handle);
    return qp && !qp->srq && !qp->adapter->failed && qp->attr.qp_state != IBV_QPS_RESET &&
                   qp->attr.qp_state != IBV_QPS_ERR
               ? &qp->rq
               : NULL;
}

static bool foresee_receive(struct weft_foresight *foresight, struct weft_client *client,
                            const struct weft_call *call, size_t request_bytes)
{
    const struct weft_receive_queue *queue = usable_receive_queue(client, call);
    /* A sender may be waiting for this receive, or a fault for its event. */
    if (!queue || queue->starved ||
        weft_journal_is_awaited(client->devices->engine, &weft_event_post_recv)) {
        return false;
    }
    int32_t *occupied = change_of(foresight, &queue->occupied);
    return occupied && call->count == 1 &&
           request_bytes <=
               sizeof(struct weft_recv_request) + weft_sge_list_bytes(queue->max_sge) &&
           (int64_t)queue->occupied + ++*occupied <= queue->capacity;
}

static bool foresee_send(struct weft_foresight *foresight, struct weft_client *client,
                         struct weft_call *call)
{
    struct weft_qp *qp = weft_object_find(client, WEFT_KIND_QP, call->handle);
    if (!qp || qp->adapter->failed || qp->attr.qp_state != IBV_QPS_RTS ||
        weft_journal_is_awaited(client->devices->engine, &weft_event_post_send)) {
        return false;
    }
    struct weft_request request = {.client = client, .call = call, .object = qp};
    int32_t *occupied = change_of(foresight, &qp->sq.occupied);
    return occupied && weft_send_check(&request, (const void *)call->body) == 0 &&
           (int64_t)qp->sq.occupied + ++*occupied <= qp->attr.cap.max_send_wr;
}

static bool calls_may_fail(const struct weft_devices *devices)
{
    const struct weft_device_hook *hook;
    TAILQ_FOREACH(hook, &devices->hooks, link) {
        if (hook->fail_call) {
            return true;
        }
    }
    return weft_choice_open(devices->engine, WEFT_CHOICE_FAIL_CALL);
}

bool weft_client_foresee(struct weft_client *client, struct weft_foresight *foresight,
                         struct weft_call *call, size_t room)
{
    size_t request_bytes = call->bytes - WEFT_CALL_HEADER_BYTES;
    call->bytes = WEFT_CALL_HEADER_BYTES;
    if (calls_may_fail(client->devices)) {
        return false;
    }
    switch (call->op) {
    case WEFT_CALL_POLL_CQ:
        return foresee_poll(foresight, weft_object_find(client, WEFT_KIND_CQ, call->handle), call,
                            room);
    case WEFT_CALL_REQ_NOTIFY_CQ:
        return weft_object_find(client, WEFT_KIND_CQ, call->handle) != NULL;
    case WEFT_CALL_GET_CQ_EVENT:
        return foresee_event(foresight, weft_object_find(client, WEFT_KIND_CHANNEL, call->handle),
                             call);
    case WEFT_CALL_POST_SEND:
        return foresee_send(foresight, client, call);
    case WEFT_CALL_POST_RECV:
    case WEFT_CALL_POST_SRQ_RECV:
        return foresee_receive(foresight, client, call, request_bytes);
    default:
        return false;
    }
}
