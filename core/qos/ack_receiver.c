/* The accepting end of the acknowledged policy: ordering, reassembly and when to acknowledge. */
#include <string.h>

#include "core/base/probe.h"
#include "core/qos/internal.h"

/* A segment that cannot be delivered yet. */
struct weft_qos_early {
    SLIST_ENTRY(weft_qos_early) link;
    struct weft_qos_segment segment;
    uint8_t bytes[];
};

static void acknowledge_now(struct weft_qos_incoming *incoming, enum weft_qos_ack_reason reason)
{
    incoming->ack_due = true;
    incoming->ack.reason = reason;
}

static void expire(struct weft_timer *timer)
{
    struct weft_qos_incoming *incoming =
        WEFT_CONTAINER_OF(timer, struct weft_qos_incoming, ack.timer);
    acknowledge_now(incoming, WEFT_QOS_ACK_TIMER);
    weft_qos_incoming_answer(incoming);
}

void weft_qos_ack_init_receiver(struct weft_qos_incoming *incoming)
{
    uint32_t before_first = incoming->settings.values[WEFT_QOS_FIRST_SEQUENCE] - 1;
    incoming->ack = (struct weft_qos_ack_receiver){
        .cumulative = before_first, .highest = before_first, .timer.fire = expire};
}

static void drop_partial(struct weft_qos_incoming *incoming)
{
    struct weft_qos_ack_receiver *receiver = &incoming->ack;
    weft_free(incoming->qos->system, receiver->partial);
    receiver->partial = NULL;
    receiver->partial_bytes = receiver->partial_capacity = 0;
}

static void drop_first_early(struct weft_qos_incoming *incoming)
{
    struct weft_qos_early *early = SLIST_FIRST(&incoming->ack.early);
    SLIST_REMOVE_HEAD(&incoming->ack.early, link);
    weft_free(incoming->qos->system, early);
}

void weft_qos_ack_close_receiver(struct weft_qos_incoming *incoming)
{
    weft_timer_stop(incoming->qos->config.loop, &incoming->ack.timer);
    drop_partial(incoming);
    while (!SLIST_EMPTY(&incoming->ack.early)) {
        drop_first_early(incoming);
    }
}

static bool reserve_partial(struct weft_qos_incoming *incoming, size_t needed)
{
    struct weft_qos_ack_receiver *receiver = &incoming->ack;
    if (needed > WEFT_QOS_MAX_MESSAGE_BYTES) {
        weft_qos_count_malformed(incoming->qos);
        return false;
    }
    if (receiver->partial && needed <= receiver->partial_capacity) {
        return true;
    }
    struct weft_system *system = incoming->qos->system;
    size_t capacity = WEFT_MIN(4 * needed + 1, WEFT_QOS_MAX_MESSAGE_BYTES);
    uint8_t *partial = system->ops->resize(system, receiver->partial, capacity);
    if (!partial) {
        WEFT_PROBE("qos.receive_without_memory");
        return false;
    }
    receiver->partial = partial;
    receiver->partial_capacity = (uint32_t)capacity;
    return true;
}

/* Takes the segment that is next in order. If it cannot, nothing changes and it comes again. */
static bool consume(struct weft_qos_incoming *incoming, const struct weft_qos_segment *segment)
{
    struct weft_qos_ack_receiver *receiver = &incoming->ack;
    struct weft_span message = segment->bytes;
    if (!segment->last || receiver->partial) {
        size_t length = receiver->partial_bytes + segment->bytes.length;
        if (!reserve_partial(incoming, length)) {
            return false;
        }
        memcpy(receiver->partial + receiver->partial_bytes, message.data, message.length);
        message = (struct weft_span){receiver->partial, length};
    }
    if (!segment->last) {
        receiver->partial_bytes = (uint32_t)message.length;
    } else if (!weft_qos_incoming_deliver(incoming, segment->tag, message)) {
        return false;
    } else if (receiver->partial) {
        drop_partial(incoming);
    }
    receiver->cumulative++;
    receiver->unacknowledged++;
    return true;
}

static void consume_early(struct weft_qos_incoming *incoming)
{
    struct weft_qos_early *early;
    while ((early = SLIST_FIRST(&incoming->ack.early)) &&
           early->segment.sequence == incoming->ack.cumulative + 1 &&
           consume(incoming, &early->segment)) {
        drop_first_early(incoming);
    }
}

enum arrival { ARRIVAL_TAKEN, ARRIVAL_DUPLICATE, ARRIVAL_DROPPED };

static enum arrival hold(struct weft_qos_incoming *incoming, const struct weft_qos_segment *segment)
{
    struct weft_qos_early **place = &SLIST_FIRST(&incoming->ack.early);
    while (*place && weft_qos_distance((*place)->segment.sequence, segment->sequence) < 0) {
        place = &SLIST_NEXT(*place, link);
    }
    if (*place && (*place)->segment.sequence == segment->sequence) {
        return ARRIVAL_DUPLICATE;
    }
    struct weft_qos_early *early =
        weft_alloc_cold(incoming->qos->system, sizeof *early + segment->bytes.length);
    if (!early) {
        WEFT_PROBE("qos.receive_without_memory");
        return ARRIVAL_DROPPED;
    }
    WEFT_PROBE("qos.early_arrival");
    early->segment = *segment;
    early->segment.bytes.data = memcpy(early->bytes, segment->bytes.data, segment->bytes.length);
    SLIST_NEXT(early, link) = *place;
    *place = early;
    return ARRIVAL_TAKEN;
}

static enum arrival take(struct weft_qos_incoming *incoming, const struct weft_qos_segment *segment)
{
    int32_t ahead = weft_qos_distance(segment->sequence, incoming->ack.cumulative);
    const struct weft_qos_early *first = SLIST_FIRST(&incoming->ack.early);
    if (ahead <= 0) {
        return ARRIVAL_DUPLICATE;
    }
    if (ahead > 1 || (first && first->segment.sequence == segment->sequence)) {
        return hold(incoming, segment);
    }
    return consume(incoming, segment) ? ARRIVAL_TAKEN : ARRIVAL_DROPPED;
}

static void note_stamp(struct weft_qos_ack_receiver *receiver, uint32_t stamp)
{
    if (weft_qos_distance(stamp, receiver->stamp) > 0) {
        receiver->stamp = stamp;
    }
}

static void plan_acknowledgement(struct weft_qos_incoming *incoming,
                                 const struct weft_qos_segment *segment)
{
    struct weft_qos_ack_receiver *receiver = &incoming->ack;
    const uint32_t *values = incoming->settings.values;
    int32_t beyond = weft_qos_distance(segment->sequence, receiver->highest);
    if (beyond > 0) {
        receiver->highest = segment->sequence;
    }
    if (beyond > 1) {
        WEFT_PROBE("qos.gap");
        acknowledge_now(incoming, WEFT_QOS_ACK_GAP);
    } else if (beyond < 1) {
        WEFT_PROBE("qos.gap_filled");
        acknowledge_now(incoming, WEFT_QOS_ACK_FILLED);
    } else if (receiver->unacknowledged >= values[WEFT_QOS_WINDOW]) {
        acknowledge_now(incoming, WEFT_QOS_ACK_WINDOW);
    } else if (segment->prompt) {
        acknowledge_now(incoming, WEFT_QOS_ACK_REQUESTED);
    } else if (!incoming->reply_due && !weft_timer_running(&receiver->timer)) {
        uint64_t timeout_ns = (uint64_t)values[WEFT_QOS_TIMEOUT_US] * 1000;
        weft_timer_start(incoming->qos->config.loop, &receiver->timer, timeout_ns / 4);
    }
}

void weft_qos_ack_receive(struct weft_qos_incoming *incoming,
                          const struct weft_qos_segment *segment)
{
    int32_t window = (int32_t)incoming->settings.values[WEFT_QOS_WINDOW];
    if (weft_qos_distance(segment->sequence, incoming->ack.cumulative) > window) {
        weft_qos_count_malformed(incoming->qos);
        return;
    }
    note_stamp(&incoming->ack, segment->stamp);
    enum arrival arrival = take(incoming, segment);
    consume_early(incoming);
    switch (arrival) {
    case ARRIVAL_TAKEN:
        plan_acknowledgement(incoming, segment);
        break;
    case ARRIVAL_DUPLICATE:
        WEFT_PROBE("qos.duplicate");
        acknowledge_now(incoming, WEFT_QOS_ACK_DUPLICATE);
        break;
    case ARRIVAL_DROPPED:
        break;
    }
}

void weft_qos_ack_probed(struct weft_qos_incoming *incoming, uint32_t stamp)
{
    note_stamp(&incoming->ack, stamp);
    acknowledge_now(incoming, WEFT_QOS_ACK_REQUESTED);
}

void weft_qos_ack_acknowledge(struct weft_qos_incoming *incoming, struct weft_qos_ack *ack,
                              uint8_t missing[WEFT_QOS_MAX_ACK_WINDOW])
{
    struct weft_qos_ack_receiver *receiver = &incoming->ack;
    *ack = (struct weft_qos_ack){.reason = receiver->reason,
                                 .cumulative = receiver->cumulative,
                                 .stamp = receiver->stamp,
                                 .missing.data = missing};
    const struct weft_qos_early *early;
    SLIST_FOREACH(early, &receiver->early, link) {
        while (++ack->highest < early->segment.sequence - receiver->cumulative) {
            missing[ack->missing.length++] = ack->highest;
        }
    }
    receiver->unacknowledged = 0;
    weft_timer_stop(incoming->qos->config.loop, &receiver->timer);
}
