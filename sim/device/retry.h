/* When an RC queue pair sends again, and when it gives up. */
#ifndef WEFT_DEVICE_RETRY_H
#define WEFT_DEVICE_RETRY_H

#include "sim/device/model.h"

void weft_retry_init(struct weft_qp *qp);

/* 4.096 us times two to the power of `timeout` (ibv_modify_qp(3)); 0 means never. */
static inline uint64_t weft_retry_timeout_ns(const struct weft_qp *qp)
{
    return qp->attr.timeout ? UINT64_C(4096) << qp->attr.timeout : WEFT_NEVER;
}

/* The longest delay of one step: a fetch, a request and its answer stay within the timeout. */
static inline uint32_t weft_retry_slack_ns(const struct weft_qp *qp)
{
    return (uint32_t)WEFT_MIN(weft_retry_timeout_ns(qp) / 4, WEFT_DEVICE_DELAY_MAX_NS);
}

/* Starts the counts and the timeout again. */
static inline void weft_retry_progress(struct weft_qp *qp)
{
    qp->sq.retries_left = qp->attr.retry_cnt;
    qp->sq.rnr_retries_left = qp->attr.rnr_retry;
    qp->sq.rnr_streak = 0;
    qp->sq.timer_start_ns = weft_devices_now(qp->devices);
}

/* Makes `psn` the first unacknowledged packet. It is not behind the present one. */
void weft_retry_advance(struct weft_qp *qp, uint32_t psn);

/*
 * Call when nothing of the queue pair's is in flight, yet something is unacknowledged. Only then
 * does the timeout run out, so a slow path alone never causes a retry.
 */
void weft_retry_watch(struct weft_qp *qp);

/* Goes back to the first unacknowledged packet, or fails its request. Then run the requester. */
void weft_retry_after_loss(struct weft_qp *qp);
void weft_retry_after_rnr(struct weft_qp *qp, uint8_t rnr_timer);

/* Something has changed on `adapter`, so senders that have long waited for it try again soon. */
void weft_retry_hasten(struct weft_adapter *adapter);

void weft_retry_stop(struct weft_qp *qp);

#endif
