/* The pass-through policy: one datagram for each message, with the transport's status. */
#include "core/qos/internal.h"

static void start(struct weft_qos *qos)
{
    qos->noop_sends = (struct weft_handles){0};
}

static void shutdown_policy(struct weft_qos *qos)
{
    weft_handles_release(&qos->noop_sends, qos->system);
}

static enum weft_status create(struct weft_qos_settings *settings, struct weft_qos_reason *reason)
{
    static const struct weft_qos_rule rules[] = {
        {.key = WEFT_QOS_WINDOW, .required = true, .min = 1, .max = 1000},
        {.key = WEFT_QOS_SERVICE_LEVEL, .max = 15},
    };
    return weft_qos_settings_apply(settings, rules, WEFT_COUNT_OF(rules), reason);
}

static enum weft_qos_comparison compare(const struct weft_qos_settings *a,
                                        const struct weft_qos_settings *b)
{
    if (a->values[WEFT_QOS_POLICY] != b->values[WEFT_QOS_POLICY]) {
        return WEFT_QOS_INCOMPARABLE;
    }
    bool same = a->values[WEFT_QOS_WINDOW] == b->values[WEFT_QOS_WINDOW];
    return same ? WEFT_QOS_EQUAL : WEFT_QOS_DIFFERENT;
}

static void init_sender(struct weft_qos_channel *channel)
{
    channel->noop_unsent = NULL;
}

/* No message rides along: a repeated OPEN would repeat it. */
static bool open_channel(struct weft_qos_channel *channel, struct weft_qos_packet *packet, size_t)
{
    return weft_qos_channel_transmit(channel, packet, 0) != WEFT_ERR_AGAIN;
}

static void queue(struct weft_qos_channel *channel, struct weft_qos_send *send)
{
    if (!channel->noop_unsent) {
        channel->noop_unsent = send;
    }
}

static void forget(struct weft_qos_send *send)
{
    if (send->transport_cookie != 0) {
        weft_handles_remove(&send->channel->qos->noop_sends, send->transport_cookie);
        send->transport_cookie = 0;
    }
}

static enum weft_status transmit_one(struct weft_qos_send *send)
{
    struct weft_qos *qos = send->channel->qos;
    enum weft_status status =
        weft_handles_add(&qos->noop_sends, qos->system, send, &send->transport_cookie);
    if (status == WEFT_OK) {
        struct weft_qos_packet packet = {
            .kind = WEFT_QOS_PACKET_DATA,
            .segment = {.tag = send->tag, .last = true, .bytes = send->bytes},
        };
        status = weft_qos_channel_transmit(send->channel, &packet, send->transport_cookie);
    }
    if (status != WEFT_OK) {
        forget(send);
    }
    return status;
}

static void transmit(struct weft_qos_channel *channel)
{
    struct weft_qos_send *send;
    while ((send = channel->noop_unsent)) {
        enum weft_status status = transmit_one(send);
        if (status == WEFT_ERR_AGAIN) {
            return;
        }
        channel->noop_unsent = TAILQ_NEXT(send, link);
        if (status != WEFT_OK) {
            weft_qos_channel_finish(send, status);
        }
    }
}

static void sent(struct weft_qos *qos, uint64_t cookie, enum weft_status status)
{
    struct weft_qos_send *send = weft_handles_find(&qos->noop_sends, cookie);
    if (send) {
        forget(send);
        weft_qos_channel_finish(send, status);
    }
}

static void close_channel(struct weft_qos_channel *channel)
{
    struct weft_qos_send *send;
    TAILQ_FOREACH(send, &channel->pending, link) {
        forget(send);
    }
    channel->noop_unsent = NULL;
}

static void receive(struct weft_qos_incoming *incoming, const struct weft_qos_segment *segment)
{
    if (!weft_qos_incoming_deliver(incoming, segment->tag, segment->bytes)) {
        weft_qos_count_stale(incoming->qos);
    }
}

const struct weft_qos_policy weft_qos_noop_policy = {
    .start = start,
    .shutdown = shutdown_policy,
    .create = create,
    .compare = compare,
    .init_sender = init_sender,
    .open = open_channel,
    .send = queue,
    .transmit = transmit,
    .sent = sent,
    .close = close_channel,
    .receive = receive,
};
