#include "transports/verbs/verbs.h"

#include <errno.h>

#include "core/base/probe.h"
#include "transports/verbs/connections.h"
#include "transports/verbs/datagrams.h"

enum { POLL_BATCH = 32, WORK_KINDS = 4, CQ_SHARE = 1024, DATAGRAM_BUFFERS = 12 };

/* Acknowledging takes a lock, so ibv_get_cq_event(3) advises doing it for many events at once. */
enum { EVENTS_PER_ACKNOWLEDGEMENT = 1024 };

/* Every message is sent as solicited, and errors count as such. */
enum arming { UNARMED, ARMED_FOR_ARRIVALS, ARMED_FOR_ALL };

struct weft_verbs {
    struct weft_verbs_adapter adapter;
    struct weft_poller poller;
    struct weft_watch watch;
    struct ibv_comp_channel *channel;
    enum arming arming;
    unsigned unacknowledged_events;
    bool attached; /* To the loop. */
    bool polling;
    bool untended; /* The next poll reposts what the last one took. */
    bool draining; /* Someone waits for every datagram to leave. */
    struct weft_verbs_connections connections;
    struct weft_verbs_datagrams datagrams;
};

static void handle(struct weft_verbs *verbs, const struct ibv_wc *completion)
{
    switch ((enum weft_verbs_work)(completion->wr_id & WEFT_VERBS_WORK_MASK)) {
    case WEFT_VERBS_DATAGRAM_RECEIVE:
        weft_verbs_datagrams_received(&verbs->datagrams, completion);
        break;
    case WEFT_VERBS_DATAGRAM_SEND:
        weft_verbs_datagrams_sent(&verbs->datagrams, completion);
        break;
    case WEFT_VERBS_CONNECTED_RECEIVE:
        weft_verbs_connections_received(&verbs->connections, completion);
        break;
    case WEFT_VERBS_CONNECTED_SEND:
        weft_verbs_connections_sent(&verbs->connections, completion);
        break;
    }
}

static void tend(struct weft_verbs *verbs, bool caught_up)
{
    verbs->untended = false;
    weft_verbs_connections_tend(&verbs->connections, caught_up);
    weft_verbs_datagrams_tend(&verbs->datagrams, caught_up);
}

static unsigned poll_completions(struct weft_poller *poller)
{
    struct weft_verbs *verbs = WEFT_CONTAINER_OF(poller, struct weft_verbs, poller);
    /* A callback that makes progress itself must not see later completions before earlier ones. */
    if (verbs->polling) {
        return 0;
    }
    struct ibv_wc completions[POLL_BATCH];
    int count = ibv_poll_cq(verbs->adapter.cq, POLL_BATCH, completions);
    if (count < 0) {
        WEFT_PROBE("verbs.poll_failed");
        weft_verbs_retry_later(&verbs->adapter);
    }
    if (count <= 0) {
        if (verbs->untended) {
            tend(verbs, true);
        }
        return 0;
    }
    verbs->polling = true;
    for (int i = 0; i < count; i++) {
        handle(verbs, &completions[i]);
    }
    /* After a lone arrival, the answer that it may be waiting for comes before a new buffer. */
    if (count == 1 && !verbs->untended && completions[0].status == IBV_WC_SUCCESS) {
        verbs->untended = true;
    } else {
        tend(verbs, count < POLL_BATCH);
    }
    verbs->polling = false;
    return (unsigned)count;
}

static bool arm(struct weft_poller *poller)
{
    struct weft_verbs *verbs = WEFT_CONTAINER_OF(poller, struct weft_verbs, poller);
    enum arming wanted =
        verbs->adapter.awaited > 0 || verbs->draining ? ARMED_FOR_ALL : ARMED_FOR_ARRIVALS;
    if (verbs->arming >= wanted) {
        return false;
    }
    if (ibv_req_notify_cq(verbs->adapter.cq, wanted == ARMED_FOR_ARRIVALS) == 0) {
        verbs->arming = wanted;
    } else {
        WEFT_PROBE("verbs.arming_failed");
        weft_verbs_retry_later(&verbs->adapter);
    }
    return true;
}

static void take_event(struct weft_watch *watch)
{
    struct weft_verbs *verbs = WEFT_CONTAINER_OF(watch, struct weft_verbs, watch);
    struct ibv_cq *cq;
    void *context;
    if (ibv_get_cq_event(verbs->channel, &cq, &context) != 0) {
        return;
    }
    verbs->arming = UNARMED;
    if (++verbs->unacknowledged_events == EVENTS_PER_ACKNOWLEDGEMENT) {
        ibv_ack_cq_events(cq, verbs->unacknowledged_events);
        verbs->unacknowledged_events = 0;
    }
}

static void retry(struct weft_timer *timer)
{
    struct weft_verbs *verbs = WEFT_CONTAINER_OF(timer, struct weft_verbs, adapter.retry);
    if (verbs->polling) {
        return;
    }
    tend(verbs, true);
    if (!weft_timer_running(timer)) {
        verbs->adapter.retry_delay_ns /= 2;
    }
}

static enum weft_status create_queue(struct weft_verbs *verbs, uint32_t share, const char **what)
{
    struct weft_verbs_adapter *adapter = &verbs->adapter;
    struct ibv_context *context = adapter->port.context;
    *what = "a protection domain";
    adapter->pd = ibv_alloc_pd(context);
    if (!adapter->pd) {
        return weft_verbs_status(errno);
    }
    *what = "a completion channel";
    verbs->channel = ibv_create_comp_channel(context);
    if (!verbs->channel) {
        return weft_verbs_status(errno);
    }
    *what = "a completion queue";
    adapter->cq_share = WEFT_MAX(WEFT_MIN(share, adapter->port.max_cqe / WORK_KINDS), 1);
    adapter->cq =
        ibv_create_cq(context, (int)(WORK_KINDS * adapter->cq_share), NULL, verbs->channel, 0);
    return adapter->cq ? WEFT_OK : weft_verbs_status(errno);
}

static enum weft_status attach(struct weft_verbs *verbs)
{
    struct weft_system *system = verbs->adapter.system;
    verbs->watch = (struct weft_watch){.descriptor = verbs->channel->fd, .ready = take_event};
    enum weft_status status = system->ops->watch(system, &verbs->watch);
    if (status == WEFT_OK) {
        verbs->poller = (struct weft_poller){.poll = poll_completions, .arm = arm};
        weft_loop_add_poller(verbs->adapter.loop, &verbs->poller);
        verbs->attached = true;
    }
    return status;
}

static enum weft_status equip(struct weft_verbs *verbs, const struct weft_verbs_options *options,
                              struct weft_text *why)
{
    uint32_t buffers = options->datagram_buffers ? options->datagram_buffers : DATAGRAM_BUFFERS;
    const char *what;
    enum weft_status status = create_queue(verbs, WEFT_MAX(buffers, CQ_SHARE), &what);
    if (status == WEFT_OK) {
        what = "a datagram queue pair and its buffers";
        weft_verbs_connections_init(&verbs->connections, &verbs->adapter);
        status = weft_verbs_datagrams_open(&verbs->datagrams, &verbs->adapter, buffers);
    }
    if (status == WEFT_OK) {
        what = "a watch on the completion channel";
        status = attach(verbs);
    }
    if (status != WEFT_OK && why) {
        weft_text_printf(why, "cannot create %s on %s: %s%s", what,
                         ibv_get_device_name(verbs->adapter.port.context->device),
                         weft_status_text(status),
                         status == WEFT_ERR_MEMORY ? "; check 'ulimit -l'" : "");
    }
    return status;
}

enum weft_status weft_verbs_open(struct weft_loop *loop, const struct weft_verbs_options *options,
                                 struct weft_verbs **opened, struct weft_text *why)
{
    struct weft_verbs *verbs = weft_calloc(loop->system, 1, sizeof *verbs);
    if (!verbs) {
        if (why) {
            weft_text_printf(why, "%s", weft_status_text(WEFT_ERR_MEMORY));
        }
        return WEFT_ERR_MEMORY;
    }
    verbs->adapter.loop = loop;
    verbs->adapter.system = loop->system;
    verbs->adapter.retry.fire = retry;
    enum weft_status status = weft_verbs_link_open(&verbs->adapter.port, options, why);
    if (status == WEFT_OK) {
        status = equip(verbs, options, why);
    }
    if (status != WEFT_OK) {
        weft_verbs_close(verbs);
        return status;
    }
    *opened = verbs;
    return WEFT_OK;
}

void weft_verbs_close(struct weft_verbs *verbs)
{
    if (!verbs) {
        return;
    }
    WEFT_ASSERT(!verbs->polling && !verbs->connections.srq);
    struct weft_verbs_adapter *adapter = &verbs->adapter;
    weft_timer_stop(adapter->loop, &adapter->retry);
    if (verbs->attached) {
        weft_loop_remove_poller(adapter->loop, &verbs->poller);
        adapter->system->ops->unwatch(adapter->system, &verbs->watch);
    }
    weft_verbs_datagrams_close(&verbs->datagrams);
    if (adapter->cq) {
        ibv_ack_cq_events(adapter->cq, verbs->unacknowledged_events);
        ibv_destroy_cq(adapter->cq);
    }
    if (verbs->channel) {
        ibv_destroy_comp_channel(verbs->channel);
    }
    if (adapter->pd) {
        ibv_dealloc_pd(adapter->pd);
    }
    if (adapter->port.context) {
        ibv_close_device(adapter->port.context);
    }
    weft_free(adapter->system, verbs);
}

struct weft_datagram_port *weft_verbs_datagram_port(struct weft_verbs *verbs)
{
    return &verbs->datagrams.port;
}

struct weft_rdma *weft_verbs_rdma(struct weft_verbs *verbs)
{
    return &verbs->connections.rdma;
}

unsigned weft_verbs_datagrams_unsent(struct weft_verbs *verbs)
{
    const struct weft_pool *sends = &verbs->datagrams.outbox.descriptors;
    /* The caller may sleep next, without turning the loop again. */
    verbs->draining = sends->in_use > 0;
    if (verbs->draining && arm(&verbs->poller)) {
        while (poll_completions(&verbs->poller) > 0) {
        }
    }
    return (unsigned)sends->in_use;
}
