#include "sim/device/requester.h"

#include "sim/device/async.h"
#include "sim/device/datagram.h"
#include "sim/device/hooks.h"
#include "sim/device/qp.h"
#include "sim/device/region.h"
#include "sim/device/retry.h"
#include "sim/device/wire.h"
#include "sim/device/work.h"

enum {
    /* Half of the sequence numbers may be outstanding, and one message takes half of those. */
    PSN_WINDOW = 1 << 22,
    CACHE_LINE_BYTES = 64,
    /* Long enough for a process that spins on the first part of a write to act on it. */
    TORN_WRITE_NS = 5000,
};

/* The answers to WEFT_CHOICE_BUFFER_TIMING. */
enum buffer_timing { USUAL_TIME, OTHER_TIME, TORN };

static void fetch(struct weft_task *task)
{
    weft_requester_run(WEFT_CONTAINER_OF(task, struct weft_qp, sq.fetch));
}

void weft_requester_init(struct weft_qp *qp)
{
    qp->sq = (struct weft_send_queue){.fetch.run = fetch, .epoch = qp->sq.epoch + 1};
    STAILQ_INIT(&qp->sq.works);
    weft_retry_init(qp);
}

void weft_requester_run_soon(struct weft_qp *qp)
{
    weft_engine_schedule(qp->devices->engine, &qp->sq.fetch, weft_devices_now(qp->devices));
}

static bool is_ready(struct weft_qp *qp, const struct weft_work *work)
{
    if (work->ready_ns <= weft_devices_now(qp->devices)) {
        return true;
    }
    if (!weft_task_scheduled(&qp->sq.fetch)) {
        weft_engine_schedule(qp->devices->engine, &qp->sq.fetch, work->ready_ns);
    }
    return false;
}

static bool may_start(struct weft_qp *qp, struct weft_work *work)
{
    const struct weft_send_queue *sq = &qp->sq;
    if (qp->attr.qp_state != IBV_QPS_RTS || sq->next_psn - sq->acked_psn > PSN_WINDOW) {
        return false;
    }
    if (sq->reads > 0 &&
        ((work->request.flags & IBV_SEND_FENCE) ||
         (weft_opcode_fetches(work->request.opcode) && sq->reads >= qp->attr.max_rd_atomic))) {
        return false;
    }
    if (!work->delayed) {
        work->delayed = true;
        uint32_t delay_ns = weft_choose_for(qp->actor, work->site, WEFT_CHOICE_FETCH_DELAY,
                                            weft_retry_slack_ns(qp));
        work->ready_ns = WEFT_MAX(work->ready_ns, weft_devices_now(qp->devices)) + delay_ns;
    }
    return is_ready(qp, work);
}

static void run_locally(struct weft_qp *qp, struct weft_work *work)
{
    struct weft_reason reason;
    bool done = work->request.opcode == IBV_WR_BIND_MW
                    ? weft_window_bind(qp, &work->request, &reason)
                    : weft_window_invalidate(qp, work->request.immediate, &reason);
    if (!done) {
        work->status = IBV_WC_MW_BIND_ERR;
        weft_explain_work(work, IBV_WC_MW_BIND_ERR, "%s", reason.text);
    }
}

static bool check_length(const struct weft_qp *qp, struct weft_work *work)
{
    bool datagram = qp->type == IBV_QPT_UD;
    uint32_t limit = datagram ? qp->devices->config.mtu : WEFT_MAX_MESSAGE_BYTES;
    if (WEFT_UNLIKELY(work->length > limit)) {
        weft_explain_work(work, IBV_WC_LOC_LEN_ERR, "it exceeds the port's %s, %u bytes",
                          datagram ? "active MTU" : "max_msg_sz", limit);
    } else if (WEFT_UNLIKELY(weft_opcode_is_atomic(work->request.opcode) &&
                             work->length != sizeof(uint64_t))) {
        weft_explain_work(work, IBV_WC_LOC_LEN_ERR, "an atomic needs a buffer of exactly 8 bytes");
    } else {
        return true;
    }
    work->status = IBV_WC_LOC_LEN_ERR;
    return false;
}

/* A write's bytes are not all placed at one instant. */
static void tear(struct weft_qp *qp, struct weft_work *work)
{
    WEFT_PROBE("device.torn_write");
    struct weft_packet *packet = weft_packet_new(qp, work, work->request.opcode, work->psn);
    packet->ahead = true;
    packet->transfer.bytes = CACHE_LINE_BYTES;
    work->ready_ns = weft_devices_now(qp->devices) + TORN_WRITE_NS;
    weft_wire_send(qp, packet);
}

/* Usually a payload is read as it arrives, which copies it once. */
static void choose_buffer_timing(struct weft_qp *qp, struct weft_work *work)
{
    bool may_tear = qp->type == IBV_QPT_RC && weft_opcode_is_write(work->request.opcode) &&
                    work->length > CACHE_LINE_BYTES;
    uint32_t timing = weft_choose_for(qp->actor, work->site, WEFT_CHOICE_BUFFER_TIMING,
                                      may_tear ? TORN : OTHER_TIME);
    switch ((enum buffer_timing)timing) {
    case USUAL_TIME:
        break;
    case OTHER_TIME:
        work->other_time = true;
        weft_work_capture(work);
        break;
    case TORN:
        tear(qp, work);
        break;
    }
}

/* Checks the request, and gives it its sequence numbers. */
static void start(struct weft_qp *qp, struct weft_work *work)
{
    struct weft_buffer buffer;
    bool hooked = !TAILQ_EMPTY(&qp->devices->hooks);
    work->started = true;
    work->psn = qp->sq.next_psn;
    if (WEFT_UNLIKELY(work->status || (hooked && weft_hooks_fail_send(work)))) {
        return;
    }
    if (weft_opcode_is_local(work->request.opcode)) {
        run_locally(qp, work);
        return;
    }
    if (!check_length(qp, work) || (!work->payload && !weft_work_buffer(work, &buffer))) {
        return;
    }
    uint32_t mtu_shift = 7 + qp->attr.path_mtu;
    work->packets =
        qp->type == IBV_QPT_UD || work->length == 0 ? 1 : ((work->length - 1) >> mtu_shift) + 1;
    if (hooked) {
        weft_hooks_tamper(work);
    }
    if (work->length > 0) {
        choose_buffer_timing(qp, work);
    }
}

static void count_first_sending(struct weft_qp *qp, struct weft_work *work)
{
    struct weft_send_queue *sq = &qp->sq;
    if (sq->acked_psn == sq->next_psn) {
        sq->timer_start_ns = weft_devices_now(qp->devices);
    }
    work->sent = true;
    sq->next_psn += work->packets;
    sq->reads += weft_opcode_fetches(work->request.opcode);
    if (qp->type != IBV_QPT_RC) {
        sq->acked_psn = sq->next_psn;
    }
    ++*qp->devices->messages;
}

static void transmit(struct weft_qp *qp, struct weft_work *work)
{
    bool repeated = work->sent;
    uint32_t skipped = 0;
    if (repeated) {
        ++*qp->devices->retransmits;
        skipped = (uint32_t)WEFT_MAX((int32_t)(qp->sq.acked_psn - work->psn), 0);
    } else {
        count_first_sending(qp, work);
    }
    if (qp->type == IBV_QPT_UD) {
        weft_datagram_send(qp, work);
        return;
    }
    struct weft_packet *packet =
        weft_packet_new(qp, work, work->request.opcode, work->psn + skipped);
    packet->repeated = repeated;
    packet->offset = skipped * packet->transfer.mtu;
    if (weft_opcode_carries(work->request.opcode)) {
        packet->transfer.bytes = work->length - packet->offset;
    }
    if (qp->type == IBV_QPT_UC) {
        packet->leaving = true;
        work->undeparted++;
    }
    weft_wire_send(qp, packet);
}

static void send_what_may_be_sent(struct weft_qp *qp)
{
    struct weft_send_queue *sq = &qp->sq;
    for (struct weft_work *work; (work = sq->next) && !sq->awaiting_receiver;) {
        if (!work->started) {
            if (!may_start(qp, work)) {
                return;
            }
            start(qp, work);
        }
        if (WEFT_UNLIKELY(work->status) || !is_ready(qp, work)) {
            return;
        }
        sq->next = STAILQ_NEXT(work, link);
        if (work->packets > 0) {
            transmit(qp, work);
        }
    }
}

static bool has_finished(const struct weft_qp *qp, const struct weft_work *work)
{
    return work->undeparted == 0 && (int32_t)(qp->sq.acked_psn - work->psn - work->packets) >= 0;
}

static void retire_what_has_finished(struct weft_qp *qp)
{
    for (struct weft_work *work; (work = STAILQ_FIRST(&qp->sq.works)) && work->started;) {
        if (WEFT_UNLIKELY(work->status)) {
            weft_work_retire(qp, (enum ibv_wc_status)work->status);
            weft_qp_fail_sending(qp);
            return;
        }
        if (!has_finished(qp, work)) {
            if (!work->excused) {
                return;
            }
            weft_retry_advance(qp, work->psn + work->packets);
        }
        if (qp->type != IBV_QPT_RC && work->references > 1) {
            weft_work_capture(work); /* The buffer is the user's again before it has arrived. */
        }
        weft_work_retire(qp, IBV_WC_SUCCESS);
    }
    if (WEFT_UNLIKELY(qp->attr.sq_draining)) {
        qp->attr.sq_draining = 0;
        if (qp->attr.en_sqd_async_notify) {
            weft_async_raise(&qp->object, IBV_EVENT_SQ_DRAINED);
        }
    }
}

void weft_requester_run(struct weft_qp *qp)
{
    /* Retiring a read can let more start, and a request can finish as it starts. */
    retire_what_has_finished(qp);
    if (qp->sq.next) {
        send_what_may_be_sent(qp);
        retire_what_has_finished(qp);
    }
}
