#include "sim/device/completion.h"

#include <stdlib.h>

#include "sim/device/cq.h"

/* The delayed completions of one work queue. Each one's `time_ns` is when it is due. */
struct weft_held {
    struct weft_task task;
    struct weft_engine *engine;
    struct weft_completions waiting;
    uint64_t last_due_ns;
};

enum { QUEUES = 2 };

static void push(struct weft_completion *completion)
{
    struct weft_qp *qp = completion->qp;
    completion->polled.time_ns = weft_devices_now(qp->devices);
    weft_cq_push(completion->receive ? qp->recv_cq : qp->send_cq, completion);
}

/* Hands over those that are due by `limit_ns`. */
static void drain(struct weft_held *held, uint64_t limit_ns,
                  void (*take)(struct weft_completion *completion))
{
    struct weft_completion *first;
    while ((first = STAILQ_FIRST(&held->waiting)) && first->polled.time_ns <= limit_ns) {
        STAILQ_REMOVE_HEAD(&held->waiting, link);
        take(first);
    }
    if (first) {
        weft_engine_schedule(held->engine, &held->task, first->polled.time_ns);
    } else {
        held->last_due_ns = 0;
        weft_engine_cancel(held->engine, &held->task);
    }
}

static void become_due(struct weft_task *task)
{
    struct weft_held *held = WEFT_CONTAINER_OF(task, struct weft_held, task);
    drain(held, held->engine->now_ns, push);
}

static void hold(struct weft_completion *completion, uint32_t delay_ns)
{
    struct weft_qp *qp = completion->qp;
    struct weft_engine *engine = qp->devices->engine;
    if (!qp->held) {
        qp->held = weft_sim_calloc(QUEUES, sizeof *qp->held);
        for (unsigned i = 0; i < QUEUES; i++) {
            qp->held[i].task.run = become_due;
            qp->held[i].engine = engine;
            STAILQ_INIT(&qp->held[i].waiting);
        }
    }
    struct weft_held *held = &qp->held[completion->receive];
    held->last_due_ns = WEFT_MAX(held->last_due_ns, engine->now_ns + delay_ns);
    completion->polled.time_ns = held->last_due_ns;
    if (STAILQ_EMPTY(&held->waiting)) {
        weft_engine_schedule(engine, &held->task, held->last_due_ns);
    }
    STAILQ_INSERT_TAIL(&held->waiting, completion, link);
}

/* ibv_poll_cq(3): after an error only wr_id, status, qp_num and vendor_err are valid. */
static void spoil(struct weft_qp *qp, struct ibv_wc *wc)
{
    enum { PLAUSIBLE, ZERO, OTHER_QUEUE, ONES };
    uint32_t how = weft_choose(qp->actor, WEFT_CHOICE_UNDEFINED, ONES);
    if (how == PLAUSIBLE) {
        return;
    }
    struct ibv_wc defined = *wc;
    memset(wc, how == ONES ? 0xff : 0, sizeof *wc);
    if (how == OTHER_QUEUE) {
        wc->opcode = defined.opcode & IBV_WC_RECV ? IBV_WC_SEND : IBV_WC_RECV;
    }
    wc->wr_id = defined.wr_id;
    wc->status = defined.status;
    wc->qp_num = defined.qp_num;
    wc->vendor_err = defined.vendor_err;
}

void weft_completion_deliver(struct weft_completion *completion)
{
    struct weft_qp *qp = completion->qp;
    if (WEFT_UNLIKELY(completion->polled.wc.status != IBV_WC_SUCCESS)) {
        spoil(qp, &completion->polled.wc);
    }
    uint32_t delay_ns =
        weft_choose(qp->actor, WEFT_CHOICE_COMPLETION_DELAY, WEFT_DEVICE_DELAY_MAX_NS);
    if (delay_ns > 0 || (qp->held && !STAILQ_EMPTY(&qp->held[completion->receive].waiting))) {
        hold(completion, delay_ns);
    } else {
        push(completion);
    }
}

void weft_completions_release(struct weft_qp *qp)
{
    for (unsigned i = 0; qp->held && i < QUEUES; i++) {
        drain(&qp->held[i], WEFT_NEVER, push);
    }
}

void weft_completions_discard(struct weft_qp *qp)
{
    for (unsigned i = 0; qp->held && i < QUEUES; i++) {
        drain(&qp->held[i], WEFT_NEVER, weft_completion_free);
    }
    free(qp->held);
    qp->held = NULL;
    weft_cq_purge(qp->send_cq, qp);
    weft_cq_purge(qp->recv_cq, qp);
}
