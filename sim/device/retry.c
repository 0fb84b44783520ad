#include "sim/device/retry.h"

#include <stdlib.h>

#include "sim/device/requester.h"
#include "sim/device/wire.h"

enum {
    RNR_RETRY_FOREVER = 7,
    /*
     * A sender waits at least as long as it is asked to. After so many refusals in a row it waits
     * ever longer, until the receiver changes, which makes a hopeless wait cheap to simulate.
     */
    PATIENCE = 64,
    LONGEST_WAIT_NS = 1000000000,
};

/* The encoding of min_rnr_timer: InfiniBand specification, "RNR NAK". */
static uint64_t rnr_delay_ns(uint8_t code)
{
    if (code == 1) {
        return 10000;
    }
    unsigned step = code == 0 ? 32 : code;
    return (step % 2 ? UINT64_C(15000) : UINT64_C(10000)) << step / 2;
}

static void schedule(struct weft_qp *qp, uint64_t at_ns)
{
    weft_engine_schedule(qp->devices->engine, &qp->sq.timer,
                         WEFT_MAX(at_ns, weft_devices_now(qp->devices)));
}

static void end_back_off(struct weft_qp *qp)
{
    if (qp->sq.backed_off) {
        qp->sq.backed_off = false;
        LIST_REMOVE(qp, backed_off);
    }
}

void weft_retry_stop(struct weft_qp *qp)
{
    end_back_off(qp);
    qp->sq.awaiting_receiver = false;
    weft_engine_cancel(qp->devices->engine, &qp->sq.timer);
}

void weft_retry_advance(struct weft_qp *qp, uint32_t psn)
{
    if (psn == qp->sq.acked_psn) {
        return;
    }
    qp->sq.acked_psn = psn;
    weft_retry_progress(qp);
    if (WEFT_UNLIKELY(qp->trouble || weft_task_scheduled(&qp->sq.timer))) {
        weft_retry_stop(qp);
        free(qp->trouble);
        qp->trouble = NULL;
    }
}

void weft_retry_watch(struct weft_qp *qp)
{
    if (!qp->sq.awaiting_receiver && qp->attr.timeout != 0) {
        schedule(qp, qp->sq.timer_start_ns + weft_retry_timeout_ns(qp));
    }
}

/* The request that holds the first unacknowledged packet. */
static struct weft_work *first_unacknowledged(const struct weft_qp *qp)
{
    struct weft_work *work = STAILQ_FIRST(&qp->sq.works);
    while (work && (int32_t)(qp->sq.acked_psn - work->psn - work->packets) >= 0) {
        work = STAILQ_NEXT(work, link);
    }
    WEFT_ASSERT(work != NULL);
    return work;
}

static void go_back(struct weft_qp *qp)
{
    qp->sq.epoch++;
    qp->sq.next = first_unacknowledged(qp);
    qp->sq.timer_start_ns = weft_devices_now(qp->devices);
    weft_wire_abort(qp);
    weft_engine_cancel(qp->devices->engine, &qp->sq.timer);
}

void weft_retry_after_loss(struct weft_qp *qp)
{
    if (qp->sq.retries_left > 0) {
        qp->sq.retries_left--;
        go_back(qp);
        return;
    }
    WEFT_PROBE("device.retries_exhausted");
    struct weft_work *work = first_unacknowledged(qp);
    work->status = IBV_WC_RETRY_EXC_ERR;
    weft_explain_work(work, IBV_WC_RETRY_EXC_ERR,
                      "it was not acknowledged in time (timeout %u, retry_cnt %u): %s",
                      qp->attr.timeout, qp->attr.retry_cnt,
                      qp->trouble ? qp->trouble : "the network lost packets");
}

void weft_retry_after_rnr(struct weft_qp *qp, uint8_t rnr_timer)
{
    struct weft_send_queue *sq = &qp->sq;
    bool forever = qp->attr.rnr_retry == RNR_RETRY_FOREVER;
    if (!forever && sq->rnr_retries_left == 0) {
        WEFT_PROBE("device.rnr_retries_exhausted");
        struct weft_work *work = first_unacknowledged(qp);
        work->status = IBV_WC_RNR_RETRY_EXC_ERR;
        weft_explain_work(work, IBV_WC_RNR_RETRY_EXC_ERR,
                          "queue pair %#x on n%u had no receive posted, and rnr_retry is %u",
                          qp->attr.dest_qp_num, qp->peer.node, qp->attr.rnr_retry);
        return;
    }
    sq->rnr_retries_left -= !forever;
    sq->retries_left = qp->attr.retry_cnt; /* The peer is evidently there. */
    sq->rnr_timer = rnr_timer;
    sq->awaiting_receiver = true;
    go_back(qp);
    uint64_t delay_ns = rnr_delay_ns(rnr_timer);
    if (++sq->rnr_streak > PATIENCE) {
        WEFT_PROBE("device.rnr_back_off");
        delay_ns = WEFT_MIN(delay_ns << WEFT_MIN(sq->rnr_streak - PATIENCE, 20u), LONGEST_WAIT_NS);
        sq->backed_off = true;
        LIST_INSERT_HEAD(&qp->devices->backed_off, qp, backed_off);
    }
    schedule(qp, sq->timer_start_ns + delay_ns);
}

void weft_retry_hasten(struct weft_adapter *adapter)
{
    struct weft_qp *qp, *next;
    LIST_FOREACH_SAFE(qp, &adapter->devices->backed_off, backed_off, next) {
        if (qp->peer.node == adapter->node || qp->adapter == adapter) {
            end_back_off(qp);
            schedule(qp, qp->sq.timer_start_ns + rnr_delay_ns(qp->sq.rnr_timer));
        }
    }
}

static void expire(struct weft_task *task)
{
    struct weft_qp *qp = WEFT_CONTAINER_OF(task, struct weft_qp, sq.timer);
    struct weft_send_queue *sq = &qp->sq;
    uint64_t now_ns = weft_devices_now(qp->devices);
    if (sq->awaiting_receiver) {
        weft_retry_stop(qp);
        sq->timer_start_ns = now_ns;
    } else if (qp->in_flight > 0 || sq->acked_psn == sq->next_psn) {
        return;
    } else if (now_ns - sq->timer_start_ns < weft_retry_timeout_ns(qp)) {
        weft_retry_watch(qp);
        return;
    } else {
        WEFT_PROBE("device.ack_timeout");
        weft_retry_after_loss(qp);
    }
    weft_requester_run(qp);
}

void weft_retry_init(struct weft_qp *qp)
{
    qp->sq.timer.run = expire;
}
