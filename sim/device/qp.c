#include "sim/device/qp.h"

#include <stdlib.h>

#include "sim/device/address.h"
#include "sim/device/async.h"
#include "sim/device/completion.h"
#include "sim/device/multicast.h"
#include "sim/device/object.h"
#include "sim/device/receive.h"
#include "sim/device/region.h"
#include "sim/device/requester.h"
#include "sim/device/retry.h"
#include "sim/device/wire.h"
#include "sim/device/work.h"

static int check_capacities(struct weft_request *request, const struct ibv_qp_cap *cap)
{
    const struct weft_device_limits *limits = &request->client->devices->config.limits;
    const struct {
        const char *name;
        uint32_t wanted;
        uint32_t limit;
    } sizes[] = {
        {"max_send_wr", cap->max_send_wr, limits->max_qp_wr},
        {"max_recv_wr", cap->max_recv_wr, limits->max_qp_wr},
        {"max_send_sge", cap->max_send_sge, limits->max_sge},
        {"max_recv_sge", cap->max_recv_sge, limits->max_sge},
        {"max_inline_data", cap->max_inline_data, limits->max_inline_data},
    };
    for (size_t i = 0; i < WEFT_COUNT_OF(sizes); i++) {
        if (sizes[i].wanted > sizes[i].limit) {
            return weft_refuse(request, EINVAL, "cap.%s is %u, above the device's limit of %u",
                               sizes[i].name, sizes[i].wanted, sizes[i].limit);
        }
    }
    return 0;
}

/* Gives it the attributes and queues of a new one. */
static void clear(struct weft_qp *qp)
{
    struct ibv_qp_cap cap = qp->attr.cap;
    memset(&qp->attr, 0, sizeof qp->attr);
    qp->attr.cap = cap;
    qp->home = weft_endpoint_of(qp->adapter, 0);
    qp->peer.node = WEFT_NO_NODE;
    qp->responder = (struct weft_responder){0};
    weft_requester_init(qp);
}

static void count_uses(struct weft_qp *qp, int change)
{
    qp->pd->object.users += (uint32_t)change;
    qp->send_cq->object.users += (uint32_t)change;
    qp->recv_cq->object.users += (uint32_t)change;
    if (qp->srq) {
        qp->srq->object.users += (uint32_t)change;
    }
}

static void init(struct weft_qp *qp, struct weft_request *request)
{
    struct weft_client *client = request->client;
    struct weft_call *call = request->call;
    qp->object.cookie = call->create_qp.cookie;
    qp->devices = client->devices;
    qp->adapter = qp->object.context->adapter;
    qp->pd = request->object;
    qp->footprint = &weft_object_heap(&qp->object)->footprint;
    qp->type = (enum ibv_qp_type)call->create_qp.type;
    qp->signal_all = call->create_qp.signal_all;
    qp->block_own_multicast = call->create_qp.block_own_multicast;
    qp->attr.cap = call->create_qp.cap;
    qp->number = call->create_qp.number = weft_numbers_add(&qp->adapter->qps, qp);
    /* Named by its place among its process's, which other processes cannot shift. */
    qp->actor = weft_actor_create_part(client->actor, weft_object_heap(&qp->object), "qp",
                                       client->qps_created++);
    weft_receive_queue_init(&qp->rq, qp->attr.cap.max_recv_wr, qp->attr.cap.max_recv_sge);
    clear(qp);
    count_uses(qp, 1);
}

int weft_call_create_qp(struct weft_request *request)
{
    struct weft_call *call = request->call;
    struct ibv_qp_cap *cap = &call->create_qp.cap;
    uint32_t type = call->create_qp.type;
    if (type != IBV_QPT_RC && type != IBV_QPT_UC && type != IBV_QPT_UD) {
        return weft_refuse(request, type >= IBV_QPT_RAW_PACKET ? EOPNOTSUPP : EINVAL,
                           "qp_type %u is not supported; the types are RC, UC and UD", type);
    }
    struct weft_cq *send_cq =
        weft_object_need(request, WEFT_KIND_CQ, call->create_qp.send_cq, "send_cq");
    struct weft_cq *recv_cq =
        send_cq ? weft_object_need(request, WEFT_KIND_CQ, call->create_qp.recv_cq, "recv_cq")
                : NULL;
    struct weft_srq *srq = NULL;
    if (call->create_qp.srq) {
        /* ibv_create_qp(3): the sizes of its own receive queue are then ignored. */
        cap->max_recv_wr = cap->max_recv_sge = 0;
        srq = weft_object_need(request, WEFT_KIND_SRQ, call->create_qp.srq, "srq");
    }
    if (!recv_cq || (call->create_qp.srq && !srq) || check_capacities(request, cap)) {
        return EINVAL;
    }
    struct weft_qp *qp = weft_object_create(request, WEFT_KIND_QP, sizeof *qp);
    if (!qp) {
        return ENOMEM;
    }
    cap->max_send_sge = WEFT_MAX(cap->max_send_sge, 1);
    cap->max_recv_sge = WEFT_MAX(cap->max_recv_sge, srq ? 0u : 1u);
    qp->send_cq = send_cq;
    qp->recv_cq = recv_cq;
    qp->srq = srq;
    init(qp, request);
    return 0;
}

int weft_call_query_qp(struct weft_request *request)
{
    const struct weft_qp *qp = request->object;
    struct ibv_qp_attr *attr = &request->call->qp.attr;
    *attr = qp->attr;
    attr->cur_qp_state = attr->qp_state;
    attr->sq_psn = qp->sq.next_psn & WEFT_PSN_MASK;
    attr->rq_psn = qp->responder.expected_psn & WEFT_PSN_MASK;
    return 0;
}

static void discard_work(struct weft_qp *qp)
{
    weft_works_abandon(qp, false);
    weft_receives_discard(qp);
    weft_completions_discard(qp);
    weft_wire_close(qp);
    weft_retry_hasten(qp->adapter);
    free(qp->trouble);
    qp->trouble = NULL;
}

static void flush(struct weft_qp *qp, bool newly)
{
    /* The two queues are flushed independently. */
    bool receives_first = weft_choose(qp->actor, WEFT_CHOICE_ORDER, 1);
    if (receives_first) {
        weft_receives_flush(qp);
    }
    weft_works_abandon(qp, true);
    weft_receives_flush(qp);
    weft_retry_hasten(qp->adapter);
    if (qp->srq && newly) {
        weft_completions_release(qp);
        weft_async_raise(&qp->object, IBV_EVENT_QP_LAST_WQE_REACHED);
    }
}

void weft_qp_enter(struct weft_qp *qp, enum ibv_qp_state state)
{
    enum ibv_qp_state before = qp->attr.qp_state;
    qp->attr.qp_state = state;
    qp->attr.sq_draining = state == IBV_QPS_SQD && (before == IBV_QPS_RTS || qp->attr.sq_draining);
    if (state != before) {
        weft_record(qp->actor, WEFT_EVENT(weft_event_qp_state, qp->number, before, state));
    }
    switch (state) {
    case IBV_QPS_RESET:
        discard_work(qp);
        clear(qp);
        break;
    case IBV_QPS_RTS:
    case IBV_QPS_SQD:
        weft_requester_run(qp);
        break;
    case IBV_QPS_SQE:
        weft_works_abandon(qp, true);
        break;
    case IBV_QPS_ERR:
        flush(qp, before != IBV_QPS_ERR);
        break;
    case IBV_QPS_INIT:
    case IBV_QPS_RTR:
    case IBV_QPS_UNKNOWN:
        break;
    }
}

void weft_qp_fail_users(const struct weft_object *queue)
{
    struct weft_object *object;
    TAILQ_FOREACH(object, &queue->client->objects, link) {
        struct weft_qp *qp = (struct weft_qp *)object;
        if (object->kind == WEFT_KIND_QP && weft_object_uses(object, queue) &&
            qp->attr.qp_state != IBV_QPS_ERR && qp->attr.qp_state != IBV_QPS_RESET) {
            weft_async_raise(object, IBV_EVENT_QP_FATAL);
            weft_qp_fail(qp);
        }
    }
}

void weft_qp_destroy(struct weft_object *object)
{
    struct weft_qp *qp = (struct weft_qp *)object;
    discard_work(qp);
    weft_windows_unbind(qp);
    weft_multicast_leave_all(qp);
    count_uses(qp, -1);
    weft_numbers_remove(&qp->adapter->qps, qp->number);
    weft_object_remove(object);
    qp->destroyed = true;
    weft_wire_let_go(qp);
}
