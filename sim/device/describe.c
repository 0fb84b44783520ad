/* What a process's queues can add to a deadlock report. */
#include "sim/device/cm.h"
#include "sim/device/explain.h"

/* So that a process with thousands of queues stays readable. */
enum { MOST_LINES = 8 };

struct report {
    const char *prefix;
    FILE *out;
    unsigned lines;
};

WEFT_PRINTF(2, 3) static void say(struct report *report, const char *format, ...)
{
    if (report->lines++ >= MOST_LINES) {
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    fputs(report->prefix, report->out);
    vfprintf(report->out, format, arguments);
    fputc('\n', report->out);
    va_end(arguments);
}

static void describe_cq(struct report *report, const struct weft_cq *cq)
{
    struct weft_devices *devices = cq->object.client->devices;
    if (!cq->failed && cq->count == 0) {
        return;
    }
    const char *origin = weft_explain_site(devices, cq->object.site);
    const char *plural = cq->count == 1 ? "" : "s";
    if (cq->failed) {
        say(report, "the completion queue from %s has failed", origin);
    } else if (cq->arming != WEFT_UNARMED) {
        say(report,
            "the completion queue from %s holds %u completion%s that %s, so no event will "
            "come: poll again after %s",
            origin, cq->count, plural,
            cq->arming == WEFT_ARMED ? "came before it was armed"
                                     : "came before it was armed or unsolicited",
            weft_explain_site(devices, cq->armed_at));
    } else {
        say(report, "the completion queue from %s holds %u completion%s not yet polled%s", origin,
            cq->count, plural,
            cq->channel && !cq->object.events_queued ? ", and is not armed" : "");
    }
}

static const char *why_stuck(const struct weft_qp *qp, const struct weft_work *work)
{
    if (qp->sq.rnr_streak > 0) {
        return "its peer has no receive posted";
    }
    if (!work->started) {
        return qp->attr.qp_state == IBV_QPS_SQD ? "the queue pair is in SQD" : "it has not started";
    }
    if (qp->trouble) {
        return qp->trouble;
    }
    return qp->in_flight > 0 ? "it is on its way" : "packets were lost";
}

static void describe_qp(struct report *report, const struct weft_qp *qp)
{
    const struct weft_work *work = STAILQ_FIRST(&qp->sq.works);
    enum ibv_qp_state state = qp->attr.qp_state;
    if (work) {
        say(report, "%s, posted by %s on queue pair %#x, has not completed: %s",
            weft_label_work(work).text, weft_explain_site(qp->devices, work->site), qp->number,
            why_stuck(qp, work));
    } else if (state == IBV_QPS_ERR || state == IBV_QPS_SQE ||
               (state == IBV_QPS_INIT && qp->rq.count > 0)) {
        say(report, "queue pair %#x is in %s", qp->number, weft_qp_state_names[state]);
    } else if (qp->type != IBV_QPT_UD && state >= IBV_QPS_RTR && qp->peer.node != WEFT_NO_NODE) {
        const struct weft_adapter *adapter = weft_adapter_find(qp->devices, qp->peer);
        if (!adapter || !weft_numbers_find(&adapter->qps, qp->attr.dest_qp_num)) {
            say(report, "queue pair %#x is connected to queue pair %#x on n%u, which is gone",
                qp->number, qp->attr.dest_qp_num, qp->peer.node);
        }
    }
}

void weft_client_describe(const struct weft_client *client, const char *prefix, FILE *out)
{
    struct report report = {prefix, out, 0};
    const struct weft_object *object;
    TAILQ_FOREACH(object, &client->objects, link) {
        if (object->destroyer >= 0) {
            say(&report,
                "the %s from %s cannot be destroyed until exactly its %u events have been "
                "acknowledged",
                weft_kind_name(object->kind), weft_explain_site(client->devices, object->site),
                object->events_taken);
        } else if (object->kind == WEFT_KIND_CQ) {
            describe_cq(&report, (const struct weft_cq *)object);
        } else if (object->kind == WEFT_KIND_CM_ID && weft_cm_wait_of(object)) {
            say(&report, "the rdma_cm_id from %s %s",
                weft_explain_site(client->devices, object->site), weft_cm_wait_of(object));
        } else if (object->kind == WEFT_KIND_QP) {
            describe_qp(&report, (const struct weft_qp *)object);
        }
    }
    if (report.lines > MOST_LINES) {
        fprintf(out, "%sand %u more such queues\n", prefix, report.lines - MOST_LINES);
    }
}
