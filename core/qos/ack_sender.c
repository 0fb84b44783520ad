/* The acknowledged policy's attributes and its sending end: the window, resends and probes. */
#include <string.h>

#include "core/base/probe.h"
#include "core/qos/internal.h"

static enum weft_status create(struct weft_qos_settings *settings, struct weft_qos_reason *reason)
{
    static const struct weft_qos_rule rules[] = {
        {.key = WEFT_QOS_WINDOW, .required = true, .min = 1, .max = WEFT_QOS_MAX_ACK_WINDOW},
        {.key = WEFT_QOS_TIMEOUT_US, .required = true, .min = 1, .max = UINT32_MAX},
        {.key = WEFT_QOS_SERVICE_LEVEL, .max = 15},
        {.key = WEFT_QOS_FIRST_SEQUENCE, .max = UINT32_MAX, .fallback = 1},
        {.key = WEFT_QOS_RETRY, .max = 1, .fallback = 1},
        {.key = WEFT_QOS_RETRY_LIMIT, .max = UINT32_MAX},
    };
    enum weft_status status =
        weft_qos_settings_apply(settings, rules, WEFT_COUNT_OF(rules), reason);
    if (status == WEFT_OK && !weft_qos_given(settings, WEFT_QOS_RETRY_LIMIT)) {
        settings->values[WEFT_QOS_RETRY_LIMIT] =
            weft_qos_default_limit(settings->values[WEFT_QOS_TIMEOUT_US]);
    }
    return status;
}

static enum weft_qos_comparison compare(const struct weft_qos_settings *a,
                                        const struct weft_qos_settings *b)
{
    if (a->values[WEFT_QOS_POLICY] != b->values[WEFT_QOS_POLICY]) {
        return WEFT_QOS_INCOMPARABLE;
    }
    bool same = memcmp(a->values, b->values, sizeof a->values) == 0;
    return same ? WEFT_QOS_EQUAL : WEFT_QOS_DIFFERENT;
}

static void init_sender(struct weft_qos_channel *channel)
{
    uint32_t before_first = channel->settings.values[WEFT_QOS_FIRST_SEQUENCE] - 1;
    channel->ack =
        (struct weft_qos_ack_sender){.acknowledged = before_first, .last_sequence = before_first};
    STAILQ_INIT(&channel->ack.pieces);
}

static void queue(struct weft_qos_channel *channel, struct weft_qos_send *send)
{
    struct weft_qos_ack_sender *sender = &channel->ack;
    if (send->piece_count > 1) {
        WEFT_PROBE("qos.segmented");
    }
    if (sender->in_flight == channel->settings.values[WEFT_QOS_WINDOW]) {
        WEFT_PROBE("qos.window_full");
    }
    for (uint32_t i = 0; i < send->piece_count; i++) {
        send->pieces[i] =
            (struct weft_qos_piece){.send = send, .sequence = ++sender->last_sequence};
        STAILQ_INSERT_TAIL(&sender->pieces, &send->pieces[i], link);
        if (sender->last_sequence == 0) {
            WEFT_PROBE("qos.sequence_wrapped");
        }
    }
    if (!sender->unsent) {
        sender->unsent = send->pieces;
    }
}

static bool is_last(const struct weft_qos_piece *piece)
{
    return piece == &piece->send->pieces[piece->send->piece_count - 1];
}

static struct weft_span bytes_of(const struct weft_qos_piece *piece)
{
    const struct weft_qos_send *send = piece->send;
    size_t segment_bytes = weft_qos_segment_bytes(send->channel->qos);
    size_t offset = (size_t)(piece - send->pieces) * segment_bytes;
    return (struct weft_span){(const uint8_t *)send->bytes.data + offset,
                              WEFT_MIN(segment_bytes, send->bytes.length - offset)};
}

/* Sends the first unsent piece, or an earlier one again. False if the port is full. */
static bool transmit_piece(struct weft_qos_channel *channel, struct weft_qos_piece *piece,
                           struct weft_qos_packet *packet)
{
    struct weft_qos_ack_sender *sender = &channel->ack;
    bool again = piece != sender->unsent;
    packet->segment = (struct weft_qos_segment){
        .sequence = piece->sequence,
        .stamp = sender->last_stamp + 1,
        .tag = piece->send->tag,
        .last = is_last(piece),
        .prompt = again || (piece->send->prompt && is_last(piece)),
        .bytes = bytes_of(piece),
    };
    if (weft_qos_channel_transmit(channel, packet, 0) == WEFT_ERR_AGAIN) {
        return false;
    }
    piece->stamp = ++sender->last_stamp;
    if (again) {
        channel->resends++;
        channel->qos->counters.resends++;
        WEFT_QOS_OBSERVE_CHANNEL(channel, weft_qos_event_resend, piece->sequence, channel->label);
    } else {
        sender->unsent = STAILQ_NEXT(piece, link);
        sender->in_flight++;
        WEFT_QOS_OBSERVE_CHANNEL(channel, weft_qos_event_segment, piece->sequence);
    }
    return true;
}

/* An OPEN is repeated whatever the settings, so without retry no message may ride in it. */
static bool open_channel(struct weft_qos_channel *channel, struct weft_qos_packet *packet,
                         size_t room)
{
    struct weft_qos_piece *first = STAILQ_FIRST(&channel->ack.pieces);
    if (!first || !channel->settings.values[WEFT_QOS_RETRY] || bytes_of(first).length > room) {
        return weft_qos_channel_transmit(channel, packet, 0) != WEFT_ERR_AGAIN;
    }
    packet->carries = true;
    bool again = first != channel->ack.unsent;
    if (!transmit_piece(channel, first, packet)) {
        return false;
    }
    first->resends += again;
    return true;
}

static bool transmit_data(struct weft_qos_channel *channel, struct weft_qos_piece *piece)
{
    struct weft_qos_packet packet = {.kind = WEFT_QOS_PACKET_DATA};
    return transmit_piece(channel, piece, &packet);
}

static void clear_due(struct weft_qos_ack_sender *sender, struct weft_qos_piece *piece)
{
    sender->due -= piece->due;
    piece->due = false;
}

static bool transmit_due(struct weft_qos_channel *channel)
{
    struct weft_qos_ack_sender *sender = &channel->ack;
    for (struct weft_qos_piece *piece = STAILQ_FIRST(&sender->pieces); sender->due > 0;
         piece = STAILQ_NEXT(piece, link)) {
        if (piece->due && !transmit_data(channel, piece)) {
            return false;
        }
        clear_due(sender, piece);
    }
    return true;
}

static bool transmit_new(struct weft_qos_channel *channel)
{
    struct weft_qos_ack_sender *sender = &channel->ack;
    while (sender->unsent && sender->in_flight < channel->settings.values[WEFT_QOS_WINDOW]) {
        if (!transmit_data(channel, sender->unsent)) {
            return false;
        }
        if (sender->in_flight == 1) {
            weft_qos_channel_wait(channel, 0);
        }
    }
    return true;
}

static void transmit(struct weft_qos_channel *channel)
{
    struct weft_qos_ack_sender *sender = &channel->ack;
    if (transmit_due(channel) && transmit_new(channel) && sender->probe_due) {
        struct weft_qos_packet packet = {.kind = WEFT_QOS_PACKET_PROBE,
                                         .segment.stamp = ++sender->last_stamp};
        sender->probe_due = weft_qos_channel_transmit(channel, &packet, 0) == WEFT_ERR_AGAIN;
    }
    if (sender->in_flight > 0 && !weft_timer_running(&channel->timer)) {
        weft_qos_channel_wait(channel, STAILQ_FIRST(&sender->pieces)->resends);
    }
}

/* False if the settings allow it no further resend. */
static bool schedule_resend(struct weft_qos_channel *channel, struct weft_qos_piece *piece)
{
    const uint32_t *values = channel->settings.values;
    if (!values[WEFT_QOS_RETRY] || piece->resends >= values[WEFT_QOS_RETRY_LIMIT]) {
        return false;
    }
    piece->resends++;
    channel->ack.due += !piece->due;
    piece->due = true;
    if (piece == STAILQ_FIRST(&channel->ack.pieces)) {
        weft_qos_channel_wait(channel, piece->resends);
    }
    return true;
}

/* A piece is lost if the peer lacks it, and yet has had something that was sent after it. */
static void resend_lost(struct weft_qos_channel *channel, const struct weft_qos_ack *ack)
{
    const uint8_t *missing = ack->missing.data;
    size_t passed = 0;
    struct weft_qos_piece *piece = STAILQ_FIRST(&channel->ack.pieces);
    for (uint32_t offset = 1; offset <= channel->ack.in_flight; offset++) {
        bool listed = passed < ack->missing.length && missing[passed] == offset;
        passed += listed;
        bool overtaken = weft_qos_distance(ack->stamp, piece->stamp) > 0;
        if ((listed || offset > ack->highest) && overtaken && !piece->due &&
            schedule_resend(channel, piece)) {
            WEFT_PROBE("qos.gap_resend");
        }
        piece = STAILQ_NEXT(piece, link);
    }
}

static void release_acknowledged(struct weft_qos_channel *channel, uint32_t count)
{
    struct weft_qos_ack_sender *sender = &channel->ack;
    sender->acknowledged += count;
    sender->in_flight -= count;
    WEFT_QOS_OBSERVE_CHANNEL(channel, weft_qos_event_acked, sender->acknowledged);
    for (uint32_t i = 0; i < count; i++) {
        struct weft_qos_piece *piece = STAILQ_FIRST(&sender->pieces);
        STAILQ_REMOVE_HEAD(&sender->pieces, link);
        clear_due(sender, piece);
        if (is_last(piece)) {
            weft_qos_channel_finish(piece->send, WEFT_OK);
        }
    }
}

static void acknowledged(struct weft_qos_channel *channel, const struct weft_qos_ack *ack)
{
    struct weft_qos_ack_sender *sender = &channel->ack;
    int32_t progress = weft_qos_distance(ack->cumulative, sender->acknowledged);
    if (progress < 0) {
        WEFT_PROBE("qos.ack_overtaken");
        return;
    }
    if ((uint32_t)progress + ack->highest > sender->in_flight) {
        weft_qos_count_malformed(channel->qos);
        return;
    }
    sender->probing = false;
    if (progress > 0) {
        release_acknowledged(channel, (uint32_t)progress);
    }
    if (progress > 0 || sender->in_flight == 0) {
        weft_timer_stop(channel->qos->config.loop, &channel->timer);
    }
    resend_lost(channel, ack);
}

static void expired(struct weft_qos_channel *channel)
{
    if (channel->ack.in_flight == 0) {
        channel->ack.probe_due = weft_qos_channel_try_again(channel);
    } else if (schedule_resend(channel, STAILQ_FIRST(&channel->ack.pieces))) {
        /* The answer to the oldest shows which of the rest were lost. */
        WEFT_PROBE("qos.timeout_resend");
    } else {
        WEFT_PROBE("qos.gave_up");
        weft_qos_channel_end(channel, WEFT_ERR_RETRIES);
    }
}

static void probe(struct weft_qos_channel *channel)
{
    struct weft_qos_ack_sender *sender = &channel->ack;
    if (!sender->probing && sender->in_flight == 0) {
        WEFT_PROBE("qos.probe");
        sender->probing = sender->probe_due = true;
        channel->attempts = 0;
        weft_qos_channel_wait(channel, 0);
    }
}

static void hurry(struct weft_qos_channel *channel)
{
    struct weft_qos_send *newest = TAILQ_LAST(&channel->pending, weft_qos_sends);
    if (!newest->prompt && !channel->ack.unsent && channel->state == WEFT_QOS_OPEN) {
        channel->ack.probe_due = true;
    }
    newest->prompt = true;
}

const struct weft_qos_policy weft_qos_ack_policy = {
    .create = create,
    .compare = compare,
    .segments = true,
    .init_sender = init_sender,
    .open = open_channel,
    .send = queue,
    .transmit = transmit,
    .acknowledged = acknowledged,
    .expired = expired,
    .probe = probe,
    .hurry = hurry,
    .close = init_sender,
    .init_receiver = weft_qos_ack_init_receiver,
    .receive = weft_qos_ack_receive,
    .probed = weft_qos_ack_probed,
    .acknowledge = weft_qos_ack_acknowledge,
    .close_receiver = weft_qos_ack_close_receiver,
};
