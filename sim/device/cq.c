#include "sim/device/cq.h"

#include <inttypes.h>

#include "sim/device/async.h"
#include "sim/device/completion.h"
#include "sim/device/context.h"
#include "sim/device/explain.h"
#include "sim/device/object.h"
#include "sim/device/qp.h"

int weft_call_create_channel(struct weft_request *request)
{
    struct weft_channel *channel = weft_object_create(request, WEFT_KIND_CHANNEL, sizeof *channel);
    weft_notices_init(&channel->events, request->client, request->call->open.descriptor);
    return 0;
}

int weft_call_get_cq_event(struct weft_request *request)
{
    struct weft_channel *channel = request->object;
    return weft_notices_take(&channel->events, request->call);
}

static void publish(const struct weft_cq *cq)
{
    const struct weft_client *client = cq->object.client;
    if (cq->index < client->cq_flag_count) {
        client->cq_flags[cq->index] = cq->count > 0 || cq->failed;
    }
}

static void fail_users(struct weft_task *task)
{
    weft_qp_fail_users(&WEFT_CONTAINER_OF(task, struct weft_cq, fail_users)->object);
}

static int check_size(struct weft_request *request)
{
    int64_t entries = request->call->cq.entries;
    uint32_t limit = request->client->devices->config.limits.max_cqe;
    return entries >= 1 && entries <= limit
               ? 0
               : weft_refuse(request, EINVAL,
                             "cqe is %" PRId64 "; it must be from 1 to max_cqe, %u", entries,
                             limit);
}

int weft_call_create_cq(struct weft_request *request)
{
    struct weft_call *call = request->call;
    if (check_size(request)) {
        return EINVAL;
    }
    if (call->cq.vector < 0 || call->cq.vector >= WEFT_COMPLETION_VECTORS) {
        return weft_refuse(request, EINVAL, "comp_vector is %d, but num_comp_vectors is %d",
                           call->cq.vector, WEFT_COMPLETION_VECTORS);
    }
    struct weft_channel *channel = NULL;
    if (call->cq.channel) {
        channel = weft_object_need(request, WEFT_KIND_CHANNEL, call->cq.channel, "channel");
        if (!channel) {
            return EINVAL;
        }
    }
    struct weft_cq *cq = weft_object_create(request, WEFT_KIND_CQ, sizeof *cq);
    if (!cq) {
        return ENOMEM;
    }
    STAILQ_INIT(&cq->entries);
    cq->object.cookie = call->cq.cookie;
    cq->capacity = (uint32_t)call->cq.entries;
    cq->ignore_overrun = call->cq.ignore_overrun;
    cq->fail_users.run = fail_users;
    cq->index = call->cq.flag = weft_numbers_add(&request->client->cq_indices, cq);
    cq->channel = channel;
    if (channel) {
        channel->object.users++;
    }
    publish(cq);
    return 0;
}

int weft_call_resize_cq(struct weft_request *request)
{
    struct weft_cq *cq = request->object;
    if (check_size(request)) {
        return EINVAL;
    }
    if (request->call->cq.entries < cq->count) {
        return weft_refuse(request, EINVAL,
                           "the queue holds %u completions, more than the new size", cq->count);
    }
    cq->capacity = (uint32_t)request->call->cq.entries;
    return 0;
}

void weft_cq_destroy(struct weft_object *object)
{
    struct weft_cq *cq = (struct weft_cq *)object;
    WEFT_ASSERT(cq->count == 0);
    if (cq->channel) {
        weft_notices_move(&cq->channel->events, NULL, object);
        cq->channel->object.users--;
    }
    weft_engine_cancel(object->client->devices->engine, &cq->fail_users);
    weft_numbers_remove(&object->client->cq_indices, cq->index);
    weft_plain_destroy(object);
}

static void schedule_failure(struct weft_cq *cq)
{
    struct weft_engine *engine = cq->object.client->devices->engine;
    weft_engine_schedule(engine, &cq->fail_users, engine->now_ns);
}

void weft_cq_fail(struct weft_cq *cq)
{
    cq->failed = true;
    publish(cq);
    weft_async_raise(&cq->object, IBV_EVENT_CQ_ERR);
    weft_client_wake(cq->object.client, WEFT_WAKE_COMPLETION);
    schedule_failure(cq);
}

static void overrun(struct weft_cq *cq, struct weft_completion *completion)
{
    struct weft_client *client = cq->object.client;
    if (cq->failed) {
        if (completion->qp->attr.qp_state != IBV_QPS_ERR) {
            schedule_failure(cq);
        }
    } else if (!cq->ignore_overrun) {
        WEFT_PROBE("device.cq_overrun");
        weft_explain(client,
                     "the completion queue from %s overran: a completion of queue pair %#x came "
                     "while all %u entries were waiting to be polled",
                     weft_explain_site(client->devices, cq->object.site), completion->qp->number,
                     cq->capacity);
        weft_cq_fail(cq);
    }
    weft_completion_free(completion);
}

void weft_cq_push(struct weft_cq *cq, struct weft_completion *completion)
{
    if (WEFT_UNLIKELY(cq->count == cq->capacity || cq->failed)) {
        overrun(cq, completion);
        return;
    }
    struct weft_qp *qp = completion->qp;
    const struct ibv_wc *wc = &completion->polled.wc;
    STAILQ_INSERT_TAIL(&cq->entries, completion, link);
    cq->count++;
    qp->unpolled++;
    publish(cq);
    /* ibv_req_notify_cq(3): an unsuccessful completion counts as solicited. */
    if (cq->arming == WEFT_ARMED ||
        (cq->arming == WEFT_ARMED_SOLICITED && (completion->solicited || wc->status))) {
        cq->arming = WEFT_UNARMED;
        if (cq->channel) {
            weft_notices_add(&cq->channel->events, &cq->object, 0, 0);
        }
    }
    weft_client_wake(cq->object.client, WEFT_WAKE_COMPLETION);
    weft_record(qp->actor, WEFT_EVENT(weft_event_complete, qp->number, completion->receive,
                                      wc->status, wc->status ? 0 : wc->byte_len));
}

static struct weft_completion *pop(struct weft_cq *cq)
{
    struct weft_completion *completion = STAILQ_FIRST(&cq->entries);
    STAILQ_REMOVE_HEAD(&cq->entries, link);
    return completion;
}

static void consume(struct weft_cq *cq, struct weft_completion *completion)
{
    cq->count--;
    completion->qp->unpolled--;
    weft_completion_free(completion);
}

int weft_call_poll_cq(struct weft_request *request)
{
    struct weft_call *call = request->call;
    struct weft_cq *cq = request->object;
    uint32_t count = WEFT_MIN(call->count, cq->count);
    call->count = count = WEFT_MIN(count, (uint32_t)WEFT_CALL_MAX_POLLED);
    call->bytes = WEFT_CALL_HEADER_BYTES + count * (uint32_t)sizeof call->polled[0];
    if (WEFT_UNLIKELY(cq->failed && cq->count == 0)) {
        return weft_refuse(request, EIO, "the completion queue has failed");
    }
    for (uint32_t i = 0; i < count; i++) {
        struct weft_completion *completion = pop(cq);
        call->polled[i] = completion->polled;
        consume(cq, completion);
    }
    publish(cq);
    return 0;
}

void weft_cq_purge(struct weft_cq *cq, struct weft_qp *qp)
{
    for (uint32_t left = qp->unpolled > 0 ? cq->count : 0; left > 0; left--) {
        struct weft_completion *completion = pop(cq);
        if (completion->qp == qp) {
            consume(cq, completion);
        } else {
            STAILQ_INSERT_TAIL(&cq->entries, completion, link);
        }
    }
    publish(cq);
}

int weft_call_req_notify_cq(struct weft_request *request)
{
    struct weft_cq *cq = request->object;
    enum weft_arming wanted = request->call->solicited_only ? WEFT_ARMED_SOLICITED : WEFT_ARMED;
    cq->arming = WEFT_MAX(cq->arming, wanted);
    cq->armed_at = request->caller->site;
    return 0;
}
