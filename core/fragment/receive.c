/* Puts envelopes in order and matches them with receives. */
#include <string.h>

#include "core/fragment/state.h"

static struct weft_message *message_of(struct weft_unexpected *unexpected)
{
    return WEFT_CONTAINER_OF(unexpected, struct weft_message, unexpected);
}

static struct weft_receive *receive_of(struct weft_posted *posted)
{
    return WEFT_CONTAINER_OF(posted, struct weft_receive, posted);
}

static void deliver(struct weft_fragment *fragment, struct weft_receive *receive,
                    const struct weft_arrival *arrival)
{
    struct weft_operation *operation = &receive->operation;
    const struct weft_envelope *envelope = &arrival->envelope;
    receive->unmatched = false;
    operation->matched = *envelope;
    operation->delivered = WEFT_MIN(arrival->bytes.length, operation->length);
    if (operation->delivered > 0) {
        memcpy(operation->buffer, arrival->bytes.data, operation->delivered);
    }
    struct weft_event *event = WEFT_EVENT(
        weft_fragment_matched, envelope->process, envelope->label.context, envelope->label.tag,
        arrival->sequence, (int64_t)envelope->length, (int64_t)operation->delivered);
    event->detail = operation;
    weft_observe(fragment->system, event);

    bool truncated = envelope->length > operation->length;
    if (truncated) {
        WEFT_PROBE("fragment.truncated");
    }
    if (arrival->sender_handle == 0) {
        weft_fragment_complete(fragment, operation, truncated ? WEFT_ERR_TRUNCATED : WEFT_OK);
    } else {
        receive->sender = arrival->sender;
        receive->sender_handle = arrival->sender_handle;
        weft_inbound_start(receive);
    }
}

/* Why no more messages can be counted on from `endpoint`, or from anyone; or WEFT_OK. */
static enum weft_status hopeless(const struct weft_fragment *fragment,
                                 const struct weft_endpoint *endpoint)
{
    if (fragment->finalized) {
        return WEFT_ERR_CLOSED;
    }
    return endpoint ? endpoint->failure : fragment->loss;
}

enum weft_status weft_receive_start(struct weft_fragment *fragment, struct weft_receive *receive,
                                    struct weft_message *claimed)
{
    const struct weft_operation *operation = &receive->operation;
    struct weft_message *message = claimed;
    if (claimed) {
        TAILQ_REMOVE(&fragment->claimed, claimed, link);
    } else {
        struct weft_unexpected *found =
            weft_matcher_find_unexpected(&fragment->matcher, &operation->selector);
        if (!found) {
            receive->unmatched = true;
            enum weft_status status = hopeless(fragment, operation->endpoint);
            return status != WEFT_OK ? status
                                     : weft_matcher_add_posted(&fragment->matcher, &receive->posted,
                                                               &operation->selector);
        }
        weft_matcher_remove_unexpected(&fragment->matcher, found);
        message = message_of(found);
    }
    deliver(fragment, receive, &message->arrival);
    weft_free(fragment->system, message);
    return WEFT_OK;
}

enum weft_status weft_receive_probe(struct weft_fragment *fragment,
                                    const struct weft_selector *selector,
                                    struct weft_endpoint *endpoint, struct weft_envelope *envelope,
                                    struct weft_message **claimed)
{
    struct weft_unexpected *found = weft_matcher_find_unexpected(&fragment->matcher, selector);
    if (!found) {
        enum weft_status status = hopeless(fragment, endpoint);
        return status != WEFT_OK ? status : WEFT_ERR_AGAIN;
    }
    struct weft_message *message = message_of(found);
    *envelope = message->arrival.envelope;
    if (claimed) {
        weft_matcher_remove_unexpected(&fragment->matcher, found);
        TAILQ_INSERT_TAIL(&fragment->claimed, message, link);
        *claimed = message;
        struct weft_event *event =
            WEFT_EVENT(weft_fragment_claimed, envelope->process, envelope->label.context,
                       envelope->label.tag, message->arrival.sequence);
        event->detail = selector;
        weft_observe(fragment->system, event);
    }
    return WEFT_OK;
}

static void withdraw_receive(struct weft_fragment *fragment, struct weft_receive *receive,
                             enum weft_status status)
{
    weft_matcher_remove_posted(&fragment->matcher, &receive->posted);
    weft_fragment_complete(fragment, &receive->operation, status);
}

void weft_receive_cancel(struct weft_fragment *fragment, struct weft_receive *receive)
{
    if (receive->unmatched) {
        withdraw_receive(fragment, receive, WEFT_ERR_CANCELLED);
    }
}

void weft_receive_fail_hopeless(struct weft_fragment *fragment)
{
    struct weft_posted *posted;
    struct weft_posted *next;
    TAILQ_FOREACH_SAFE(posted, &fragment->matcher.posted, age_link, next) {
        enum weft_status status = hopeless(fragment, receive_of(posted)->operation.endpoint);
        if (status != WEFT_OK) {
            withdraw_receive(fragment, receive_of(posted), status);
        }
    }
}

/* A copy that outlasts the receive buffer, or NULL. */
static struct weft_message *keep(struct weft_fragment *fragment, const struct weft_arrival *arrival)
{
    struct weft_message *message =
        weft_alloc(fragment->system, sizeof *message + arrival->bytes.length);
    if (message) {
        message->arrival = *arrival;
        message->arrival.bytes.data = message->storage;
        memcpy(message->storage, arrival->bytes.data, arrival->bytes.length);
    }
    return message;
}

/* Matches an arrival whose turn has come. Takes `kept`, its copy, which may be NULL. */
static enum weft_status consider(struct weft_fragment *fragment, const struct weft_arrival *arrival,
                                 struct weft_message *kept)
{
    const struct weft_selector *label = &arrival->envelope.label;
    struct weft_posted *posted = weft_matcher_find_posted(&fragment->matcher, label);
    if (posted) {
        weft_matcher_remove_posted(&fragment->matcher, posted);
        deliver(fragment, receive_of(posted), arrival);
        if (kept) {
            weft_free(fragment->system, kept);
        }
        return WEFT_OK;
    }
    WEFT_PROBE("fragment.unexpected");
    struct weft_message *message = kept ? kept : keep(fragment, arrival);
    if (!message ||
        weft_matcher_add_unexpected(&fragment->matcher, &message->unexpected, label) != WEFT_OK) {
        weft_free(fragment->system, message);
        return WEFT_ERR_MEMORY;
    }
    fragment->transport.user->unexpected(fragment->transport.user, &message->arrival.envelope);
    return WEFT_OK;
}

static enum weft_status consider_in_order(struct weft_fragment *fragment, struct weft_lane *lane,
                                          const struct weft_arrival *arrival)
{
    lane->next_expected++;
    enum weft_status status = consider(fragment, arrival, NULL);
    struct weft_message *next;
    while (status == WEFT_OK && (next = TAILQ_FIRST(&lane->early)) &&
           next->arrival.sequence == lane->next_expected) {
        TAILQ_REMOVE(&lane->early, next, link);
        lane->next_expected++;
        status = consider(fragment, &next->arrival, next);
    }
    return status;
}

static void discard_repeat(struct weft_fragment *fragment, const struct weft_arrival *arrival)
{
    WEFT_PROBE("fragment.repeated_envelope");
    weft_fragment_discard(fragment, arrival->envelope.process, WEFT_DISCARD_STALE);
}

static enum weft_status hold_early(struct weft_fragment *fragment, struct weft_lane *lane,
                                   const struct weft_arrival *arrival)
{
    struct weft_message *before = TAILQ_LAST(&lane->early, weft_messages);
    while (before && (int32_t)(before->arrival.sequence - arrival->sequence) > 0) {
        before = TAILQ_PREV(before, weft_messages, link);
    }
    if (before && before->arrival.sequence == arrival->sequence) {
        discard_repeat(fragment, arrival);
        return WEFT_OK;
    }
    WEFT_PROBE("fragment.early_envelope");
    struct weft_message *message = keep(fragment, arrival);
    if (!message) {
        return WEFT_ERR_MEMORY;
    }
    if (before) {
        TAILQ_INSERT_AFTER(&lane->early, before, message, link);
    } else {
        TAILQ_INSERT_HEAD(&lane->early, message, link);
    }
    return WEFT_OK;
}

void weft_receive_handle_envelope(struct weft_endpoint *peer, const struct weft_packet *packet)
{
    struct weft_fragment *fragment = peer->fragment;
    if (packet->destination != fragment->rank) {
        weft_fragment_discard(fragment, peer->process, WEFT_DISCARD_MALFORMED);
        return;
    }
    struct weft_arrival arrival = {
        .envelope = {.label = packet->label,
                     .process = peer->process,
                     .length = packet->length,
                     .signature = packet->signature,
                     .ready = packet->ready},
        .sender = peer,
        .sequence = packet->sequence,
        .sender_handle = packet->sender_handle,
        /* By member: one wide load of two fresh stores would stall. */
        .bytes = {packet->payload.data, packet->payload.length},
    };
    struct weft_lane *lane = weft_lane_get(peer, packet->label.context);
    enum weft_status status = WEFT_OK;
    if (!lane) {
        status = WEFT_ERR_MEMORY;
    } else if (packet->sequence == lane->next_expected) {
        status = consider_in_order(fragment, lane, &arrival);
    } else if ((int32_t)(packet->sequence - lane->next_expected) > 0) {
        status = hold_early(fragment, lane, &arrival);
    } else {
        discard_repeat(fragment, &arrival);
    }
    if (status != WEFT_OK) {
        WEFT_PROBE("fragment.no_memory_for_message");
        weft_connect_fail(peer, status);
    }
}

void weft_receive_handle_recall(struct weft_endpoint *peer, const struct weft_packet *packet)
{
    struct weft_fragment *fragment = peer->fragment;
    struct weft_unexpected *found =
        weft_matcher_find_unexpected(&fragment->matcher, &packet->label);
    while (found && (message_of(found)->arrival.sender != peer ||
                     message_of(found)->arrival.sender_handle != packet->sender_handle)) {
        found = weft_matcher_next_alike(found);
    }
    if (!found) {
        /* Its ACK is the answer. */
        WEFT_PROBE("fragment.recall_too_late");
        return;
    }
    WEFT_PROBE("fragment.send_recalled");
    struct weft_message *message = message_of(found);
    weft_matcher_remove_unexpected(&fragment->matcher, found);
    TAILQ_INSERT_TAIL(&peer->recalled, message, link);
    weft_observe(fragment->system,
                 WEFT_EVENT(weft_fragment_withdrawn, peer->process, packet->label.context,
                            packet->label.tag, message->arrival.sequence));
}

enum weft_status weft_receive_step_recalled(struct weft_endpoint *peer)
{
    struct weft_message *message = TAILQ_FIRST(&peer->recalled);
    struct weft_packet packet = {
        .kind = WEFT_PACKET_RECALLED,
        .sender_handle = message->arrival.sender_handle,
    };
    enum weft_status status = weft_flow_transmit(peer, &packet, 0);
    if (status == WEFT_OK) {
        TAILQ_REMOVE(&peer->recalled, message, link);
        weft_free(peer->fragment->system, message);
    }
    return status;
}

void weft_receive_release_messages(struct weft_fragment *fragment)
{
    struct weft_unexpected *unexpected;
    struct weft_unexpected *next;
    TAILQ_FOREACH_SAFE(unexpected, &fragment->matcher.unexpected, age_link, next) {
        weft_free(fragment->system, message_of(unexpected));
    }
    weft_matcher_release(&fragment->matcher);
    weft_messages_release(fragment->system, &fragment->claimed);
}
