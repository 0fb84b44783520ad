/* The sending end of a channel, whatever its policy: handshakes, sends and their reports. */
#include <string.h>

#include "core/base/probe.h"
#include "core/qos/internal.h"

enum {
    MAX_BACKOFF_US = 1000 * 1000,
    PATIENCE_SECONDS = 30,
    /* For the handshakes of a policy without a timeout. */
    HANDSHAKE_TIMEOUT_US = 1000,
};

static uint64_t key_of(const struct weft_qos_channel *channel)
{
    return weft_qos_index_key(channel->peer, channel->label);
}

static uint32_t timeout_us_of(const struct weft_qos_channel *channel)
{
    uint32_t timeout_us = channel->settings.values[WEFT_QOS_TIMEOUT_US];
    return timeout_us ? timeout_us : HANDSHAKE_TIMEOUT_US;
}

uint32_t weft_qos_default_limit(uint32_t timeout_us)
{
    uint32_t doublings = 0;
    for (uint64_t wait_us = timeout_us; wait_us < MAX_BACKOFF_US; wait_us *= 2) {
        doublings++;
    }
    return doublings + PATIENCE_SECONDS;
}

void weft_qos_channel_wait(struct weft_qos_channel *channel, uint32_t repeats)
{
    uint64_t timeout_us = timeout_us_of(channel);
    uint64_t doubled_us = WEFT_MIN(timeout_us << WEFT_MIN(repeats, 20), MAX_BACKOFF_US);
    weft_timer_start(channel->qos->config.loop, &channel->timer,
                     WEFT_MAX(doubled_us, timeout_us) * 1000);
}

bool weft_qos_channel_try_again(struct weft_qos_channel *channel)
{
    const uint32_t *values = channel->settings.values;
    uint32_t limit = values[WEFT_QOS_RETRY] ? values[WEFT_QOS_RETRY_LIMIT]
                                            : weft_qos_default_limit(timeout_us_of(channel));
    if (channel->attempts >= limit) {
        WEFT_PROBE("qos.peer_silent");
        weft_qos_channel_end(channel, WEFT_ERR_RETRIES);
        return false;
    }
    weft_qos_channel_wait(channel, ++channel->attempts);
    return true;
}

enum weft_status weft_qos_channel_transmit(struct weft_qos_channel *channel,
                                           struct weft_qos_packet *packet, uint64_t cookie)
{
    packet->opener = channel->number;
    packet->acceptor = channel->peer_number;
    struct weft_datagram datagram = {
        .to = &channel->address,
        .service_level = (uint8_t)channel->settings.values[WEFT_QOS_SERVICE_LEVEL],
        .cookie = cookie,
    };
    return weft_qos_transmit(channel->qos, datagram, packet, &channel->waiter);
}

static bool send_open(struct weft_qos_channel *channel)
{
    const struct weft_qos_config *config = &channel->qos->config;
    struct weft_qos_packet packet = {
        .kind = WEFT_QOS_PACKET_OPEN, .name = config->self, .label = channel->label};
    for (unsigned key = 0; key < WEFT_QOS_KEY_COUNT; key++) {
        if (weft_qos_given(&channel->settings, key) && !weft_qos_key_local(key)) {
            packet.attributes[packet.attribute_count++] =
                weft_qos_attribute_of(key, channel->settings.values[key]);
        }
    }
    uint8_t header[WEFT_QOS_MAX_HEADER_BYTES];
    packet.carries = true;
    size_t room = config->port->mtu - weft_qos_packet_encode(&packet, header);
    packet.carries = false;
    return channel->policy->open(channel, &packet, room);
}

static bool send_close(struct weft_qos_channel *channel)
{
    struct weft_qos_packet packet = {.kind = WEFT_QOS_PACKET_CLOSE};
    return weft_qos_channel_transmit(channel, &packet, 0) != WEFT_ERR_AGAIN;
}

static void transmit(struct weft_qos_channel *channel)
{
    switch (channel->state) {
    case WEFT_QOS_OPENING:
        channel->handshake_due = channel->handshake_due && !send_open(channel);
        break;
    case WEFT_QOS_OPEN:
        channel->policy->transmit(channel);
        break;
    case WEFT_QOS_CLOSING:
        channel->handshake_due = channel->handshake_due && !send_close(channel);
        break;
    case WEFT_QOS_ENDED:
        break;
    }
}

static void resume(struct weft_qos_waiter *waiter)
{
    transmit(WEFT_CONTAINER_OF(waiter, struct weft_qos_channel, waiter));
}

static void expire(struct weft_timer *timer)
{
    struct weft_qos_channel *channel = WEFT_CONTAINER_OF(timer, struct weft_qos_channel, timer);
    if (channel->state == WEFT_QOS_OPEN) {
        channel->policy->expired(channel);
    } else if (weft_qos_channel_try_again(channel)) {
        WEFT_PROBE("qos.handshake_repeated");
        channel->handshake_due = true;
    }
    transmit(channel);
}

static void begin_handshake(struct weft_qos_channel *channel, enum weft_qos_state state)
{
    channel->state = state;
    channel->handshake_due = true;
    channel->attempts = 0;
    weft_qos_channel_wait(channel, 0);
}

static void stop_taking_sends(struct weft_qos_channel *channel)
{
    if (!channel->closing) {
        channel->closing = true;
        weft_qos_index_remove(&channel->qos->channels_by_peer, key_of(channel), &channel->entry);
    }
}

void weft_qos_channel_finish(struct weft_qos_send *send, enum weft_status status)
{
    struct weft_qos_channel *channel = send->channel;
    send->status = status;
    TAILQ_REMOVE(&channel->pending, send, link);
    TAILQ_INSERT_TAIL(&channel->finished, send, link);
    weft_loop_defer(channel->qos->config.loop, &channel->report);
}

void weft_qos_channel_end(struct weft_qos_channel *channel, enum weft_status outcome)
{
    if (channel->state == WEFT_QOS_ENDED) {
        return;
    }
    struct weft_qos *qos = channel->qos;
    channel->state = WEFT_QOS_ENDED;
    channel->outcome = outcome;
    stop_taking_sends(channel);
    weft_timer_stop(qos->config.loop, &channel->timer);
    weft_qos_stop_waiting(qos, &channel->waiter);
    channel->policy->close(channel);
    while (!TAILQ_EMPTY(&channel->pending)) {
        weft_qos_channel_finish(TAILQ_FIRST(&channel->pending), outcome);
    }
    weft_loop_defer(qos->config.loop, &channel->report);
}

/* The only place that calls the owner or frees the channel, so the owner may do anything. */
static void report(struct weft_deferred *deferred)
{
    struct weft_qos_channel *channel = WEFT_CONTAINER_OF(deferred, struct weft_qos_channel, report);
    const struct weft_qos_callbacks *callbacks = channel->callbacks;
    struct weft_qos *qos = channel->qos;
    if (channel->state == WEFT_QOS_OPENING) {
        transmit(channel);
    }
    if (channel->opened_due) {
        channel->opened_due = false;
        if (callbacks->opened) {
            callbacks->opened(channel->owner);
        }
    }
    struct weft_qos_send *send;
    while ((send = TAILQ_FIRST(&channel->finished))) {
        TAILQ_REMOVE(&channel->finished, send, link);
        channel->outstanding--;
        WEFT_QOS_OBSERVE_CHANNEL(channel, weft_qos_event_complete, send->status);
        if (callbacks->sent) {
            callbacks->sent(channel->owner, send->cookie, send->status);
        }
        weft_free(qos->system, send);
    }
    if (channel->state == WEFT_QOS_ENDED) {
        WEFT_QOS_OBSERVE_CHANNEL(channel, weft_qos_event_end, channel->outcome);
        if (callbacks->ended) {
            callbacks->ended(channel->owner, channel->outcome);
        }
        weft_loop_cancel(qos->config.loop, &channel->report);
        weft_handles_remove(&qos->channels, channel->number);
        weft_free(qos->system, channel);
    }
}

static struct weft_qos_channel *find_equivalent(const struct weft_qos_channel *wanted)
{
    for (struct weft_qos_entry *entry =
             weft_map_find(&wanted->qos->channels_by_peer, key_of(wanted));
         entry; entry = entry->next) {
        struct weft_qos_channel *other = WEFT_CONTAINER_OF(entry, struct weft_qos_channel, entry);
        if (weft_name_equal(other->peer, wanted->peer) && other->label == wanted->label &&
            wanted->policy->compare(&wanted->settings, &other->settings) == WEFT_QOS_EQUAL) {
            return other;
        }
    }
    return NULL;
}

static enum weft_status add_channel(const struct weft_qos_channel *wanted,
                                    struct weft_qos_channel **result)
{
    struct weft_qos *qos = wanted->qos;
    struct weft_qos_channel *channel = weft_alloc_cold(qos->system, sizeof *channel);
    if (!channel) {
        return WEFT_ERR_MEMORY;
    }
    *channel = *wanted;
    if (weft_handles_add(&qos->channels, qos->system, channel, &channel->number) != WEFT_OK) {
        weft_free(qos->system, channel);
        return WEFT_ERR_MEMORY;
    }
    if (weft_qos_index_add(&qos->channels_by_peer, qos->system, key_of(channel), &channel->entry) !=
        WEFT_OK) {
        weft_handles_remove(&qos->channels, channel->number);
        weft_free(qos->system, channel);
        return WEFT_ERR_MEMORY;
    }
    TAILQ_INIT(&channel->pending);
    TAILQ_INIT(&channel->finished);
    channel->policy->init_sender(channel);
    const uint32_t *values = channel->settings.values;
    WEFT_QOS_OBSERVE_CHANNEL(channel, weft_qos_event_open, channel->label, values[WEFT_QOS_POLICY],
                             values[WEFT_QOS_WINDOW],
                             values[WEFT_QOS_RETRY] ? values[WEFT_QOS_RETRY_LIMIT] : 0);
    begin_handshake(channel, WEFT_QOS_OPENING);
    /* The OPEN waits for the loop, so that a first message can travel with it. */
    weft_loop_defer(qos->config.loop, &channel->report);
    *result = channel;
    return WEFT_OK;
}

enum weft_status weft_qos_open(struct weft_qos *qos, const struct weft_qos_request *request,
                               struct weft_qos_channel **channel, struct weft_qos_reason *reason)
{
    static const struct weft_qos_callbacks no_callbacks;
    if (qos->destroying) {
        return WEFT_ERR_STATE;
    }
    struct weft_qos_channel wanted = {
        .qos = qos,
        .callbacks = request->callbacks ? request->callbacks : &no_callbacks,
        .owner = request->owner,
        .peer = request->peer,
        .address = request->address,
        .label = request->label,
        .timer.fire = expire,
        .report.run = report,
        .waiter.resume = resume,
    };
    enum weft_status status = weft_qos_configure(request->attributes, request->attribute_count,
                                                 &wanted.settings, &wanted.policy, reason);
    if (status != WEFT_OK) {
        return status;
    }
    struct weft_qos_channel *existing = find_equivalent(&wanted);
    if (existing) {
        WEFT_PROBE("qos.duplicate_open");
        *channel = existing;
        return WEFT_ERR_DUPLICATE;
    }
    return add_channel(&wanted, channel);
}

static struct weft_qos_send *copy_message(struct weft_qos_channel *channel,
                                          const struct weft_qos_message *message, size_t length)
{
    size_t piece_count = 0;
    if (channel->policy->segments) {
        size_t segment_bytes = weft_qos_segment_bytes(channel->qos);
        piece_count = length == 0 ? 1 : (length - 1) / segment_bytes + 1;
    }
    struct weft_qos_send *send = weft_alloc_cold(
        channel->qos->system, sizeof *send + piece_count * sizeof send->pieces[0] + length);
    if (!send) {
        return NULL;
    }
    uint8_t *at = (uint8_t *)&send->pieces[piece_count];
    *send = (struct weft_qos_send){.channel = channel,
                                   .cookie = message->cookie,
                                   .bytes = {at, length},
                                   .tag = message->tag,
                                   .piece_count = (uint32_t)piece_count,
                                   .prompt = message->prompt};
    for (size_t i = 0; i < message->part_count; i++) {
        if (message->parts[i].length > 0) {
            memcpy(at, message->parts[i].data, message->parts[i].length);
            at += message->parts[i].length;
        }
    }
    return send;
}

enum weft_status weft_qos_send(struct weft_qos_channel *channel,
                               const struct weft_qos_message *message)
{
    if (channel->closing) {
        return WEFT_ERR_CLOSED;
    }
    size_t limit = channel->policy->segments ? WEFT_QOS_MAX_MESSAGE_BYTES
                                             : weft_qos_segment_bytes(channel->qos);
    size_t length = 0;
    for (size_t i = 0; i < message->part_count; i++) {
        if (message->parts[i].length > limit - length) {
            return WEFT_ERR_LIMIT;
        }
        length += message->parts[i].length;
    }
    struct weft_qos_send *send = copy_message(channel, message, length);
    if (!send) {
        return WEFT_ERR_MEMORY;
    }
    WEFT_QOS_OBSERVE_CHANNEL(channel, weft_qos_event_send, send->tag, (int64_t)length,
                             channel->label);
    channel->outstanding++;
    TAILQ_INSERT_TAIL(&channel->pending, send, link);
    channel->policy->send(channel, send);
    transmit(channel);
    return WEFT_OK;
}

void weft_qos_hurry(struct weft_qos_channel *channel)
{
    if (channel->policy->hurry && !TAILQ_EMPTY(&channel->pending)) {
        channel->policy->hurry(channel);
        transmit(channel);
    }
}

enum weft_status weft_qos_probe(struct weft_qos_channel *channel)
{
    if (!channel->policy->probe) {
        return WEFT_ERR_UNSUPPORTED;
    }
    /* A handshake is already waiting for an answer. */
    if (channel->state == WEFT_QOS_OPEN) {
        channel->policy->probe(channel);
        transmit(channel);
    }
    return WEFT_OK;
}

enum weft_status weft_qos_close(struct weft_qos_channel *channel)
{
    if (!channel) {
        return WEFT_ERR_ARGUMENT;
    }
    if (channel->outstanding > 0) {
        WEFT_PROBE("qos.close_busy");
        return WEFT_ERR_BUSY;
    }
    stop_taking_sends(channel);
    if (channel->state == WEFT_QOS_OPEN) {
        begin_handshake(channel, WEFT_QOS_CLOSING);
        transmit(channel);
    }
    return WEFT_OK;
}

void weft_qos_abort(struct weft_qos_channel *channel)
{
    weft_qos_channel_end(channel, WEFT_ERR_CANCELLED);
}

size_t weft_qos_outstanding(const struct weft_qos_channel *channel)
{
    return channel->outstanding;
}

uint64_t weft_qos_resends(const struct weft_qos_channel *channel)
{
    return channel->resends;
}

static void handle_reply(struct weft_qos_channel *channel, const struct weft_qos_packet *packet)
{
    struct weft_loop *loop = channel->qos->config.loop;
    if (packet->status != WEFT_OK) {
        WEFT_PROBE("qos.open_refused");
        weft_qos_channel_end(channel, (enum weft_status)packet->status);
        return;
    }
    channel->peer_number = packet->acceptor;
    channel->state = WEFT_QOS_OPEN;
    channel->opened_due = true;
    weft_loop_defer(loop, &channel->report);
    weft_timer_stop(loop, &channel->timer);
    if (channel->closing) {
        begin_handshake(channel, WEFT_QOS_CLOSING);
    }
}

void weft_qos_channel_receive(struct weft_qos *qos, const struct weft_qos_packet *packet)
{
    struct weft_qos_channel *channel = weft_handles_find(&qos->channels, packet->opener);
    enum weft_qos_state state = channel ? channel->state : WEFT_QOS_ENDED;
    if (packet->kind == WEFT_QOS_PACKET_CLOSED && state == WEFT_QOS_CLOSING) {
        weft_qos_channel_end(channel, WEFT_OK);
        return;
    }
    if (packet->kind == WEFT_QOS_PACKET_REPLY && state == WEFT_QOS_OPENING) {
        handle_reply(channel, packet);
    } else if (packet->kind == WEFT_QOS_PACKET_CLOSED || state != WEFT_QOS_OPEN) {
        weft_qos_count_stale(qos);
        return;
    }
    bool acknowledges = packet->kind == WEFT_QOS_PACKET_ACK || packet->carries;
    if (acknowledges && channel->state == WEFT_QOS_OPEN && channel->policy->acknowledged) {
        channel->policy->acknowledged(channel, &packet->ack);
    }
    transmit(channel);
}

void weft_qos_channels_destroy(struct weft_qos *qos)
{
    /* All end before any is reported, since a callback might send on another. */
    for (uint32_t i = 0; i < qos->channels.used; i++) {
        struct weft_qos_channel *channel = weft_handles_at(&qos->channels, i);
        if (channel) {
            weft_qos_abort(channel);
        }
    }
    for (uint32_t i = 0; i < qos->channels.used; i++) {
        struct weft_qos_channel *channel = weft_handles_at(&qos->channels, i);
        if (channel) {
            report(&channel->report);
        }
    }
    weft_handles_release(&qos->channels, qos->system);
    weft_map_release(&qos->channels_by_peer, qos->system);
}

void weft_qos_describe(const struct weft_qos *qos, struct weft_text *text)
{
    for (uint32_t i = 0; i < qos->channels.used; i++) {
        const struct weft_qos_channel *channel = weft_handles_at(&qos->channels, i);
        if (!channel || !weft_timer_running(&channel->timer)) {
            continue;
        }
        const char *what = channel->state == WEFT_QOS_OPENING   ? "accept a channel"
                           : channel->state == WEFT_QOS_CLOSING ? "close a channel"
                           : channel->outstanding > 0           ? "acknowledge a message"
                                                                : "answer a probe";
        weft_text_printf(text, "waits for %s to %s\n", weft_name_format(channel->peer).text, what);
    }
}
