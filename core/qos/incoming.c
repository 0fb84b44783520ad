/* The accepting end of a channel, whatever its policy: handshakes, answers and delivery. */
#include "core/base/probe.h"
#include "core/qos/internal.h"

/* A channel's number is a handle: a slot, which its opener reuses, under a generation. */
static uint32_t slot_of(uint64_t number)
{
    return (uint32_t)number;
}

static uint32_t generation_of(uint64_t number)
{
    return (uint32_t)(number >> 32);
}

static uint64_t key_of(const struct weft_qos_origin *origin)
{
    return weft_qos_index_key(origin->name, slot_of(origin->channel));
}

static struct weft_qos_incoming *incoming_of(struct weft_qos_entry *entry)
{
    return WEFT_CONTAINER_OF(entry, struct weft_qos_incoming, entry);
}

/* The channel that the opener last had in that slot, or NULL. */
static struct weft_qos_incoming *find_latest(const struct weft_qos *qos,
                                             const struct weft_qos_origin *origin)
{
    for (struct weft_qos_entry *entry = weft_map_find(&qos->incoming_by_opener, key_of(origin));
         entry; entry = entry->next) {
        const struct weft_qos_origin *other = &incoming_of(entry)->origin;
        if (weft_name_equal(other->name, origin->name) &&
            slot_of(other->channel) == slot_of(origin->channel)) {
            return incoming_of(entry);
        }
    }
    return NULL;
}

void weft_qos_incoming_answer(struct weft_qos_incoming *incoming)
{
    if (!incoming->reply_due && !incoming->ack_due && !incoming->closed_due) {
        return;
    }
    struct weft_qos_packet packet = {
        .kind = incoming->closed_due  ? WEFT_QOS_PACKET_CLOSED
                : incoming->reply_due ? WEFT_QOS_PACKET_REPLY
                                      : WEFT_QOS_PACKET_ACK,
        .opener = incoming->origin.channel,
        .acceptor = incoming->number,
        .carries = !incoming->closed_due && incoming->policy->acknowledge,
    };
    uint8_t missing[WEFT_QOS_MAX_ACK_WINDOW];
    if (packet.carries) {
        incoming->policy->acknowledge(incoming, &packet.ack, missing);
        /* Its opener is past the handshake if it has sent that much, and it might not fit. */
        packet.kind = packet.ack.missing.length > 0 ? WEFT_QOS_PACKET_ACK : packet.kind;
    }
    struct weft_datagram datagram = {
        .to = &incoming->origin.address,
        .service_level = (uint8_t)incoming->settings.values[WEFT_QOS_SERVICE_LEVEL],
    };
    if (weft_qos_transmit(incoming->qos, datagram, &packet, &incoming->waiter) == WEFT_ERR_AGAIN) {
        return;
    }
    incoming->reply_due = incoming->ack_due = incoming->closed_due = false;
    if (packet.kind == WEFT_QOS_PACKET_ACK) {
        WEFT_QOS_OBSERVE_INCOMING(incoming, weft_qos_event_ack, packet.ack.reason,
                                  packet.ack.cumulative, (int64_t)packet.ack.missing.length,
                                  incoming->label);
    }
}

static void resume(struct weft_qos_waiter *waiter)
{
    weft_qos_incoming_answer(WEFT_CONTAINER_OF(waiter, struct weft_qos_incoming, waiter));
}

bool weft_qos_incoming_deliver(struct weft_qos_incoming *incoming, uint32_t tag,
                               struct weft_span payload)
{
    struct weft_qos_listener *listener = weft_qos_listener_of(incoming->qos, incoming->label);
    if (listener) {
        WEFT_QOS_OBSERVE_INCOMING(incoming, weft_qos_event_deliver, tag, (int64_t)payload.length,
                                  incoming->label);
        listener->receive(listener, &incoming->origin, tag, payload);
    }
    return listener != NULL;
}

static void retire(struct weft_qos_incoming *incoming)
{
    if (incoming->number == 0) {
        return;
    }
    if (incoming->policy->close_receiver) {
        incoming->policy->close_receiver(incoming);
    }
    weft_handles_remove(&incoming->qos->incoming, incoming->number);
    incoming->number = 0;
    incoming->reply_due = incoming->ack_due = false;
}

static void destroy(struct weft_qos_incoming *incoming)
{
    struct weft_qos *qos = incoming->qos;
    retire(incoming);
    weft_qos_stop_waiting(qos, &incoming->waiter);
    weft_qos_index_remove(&qos->incoming_by_opener, key_of(&incoming->origin), &incoming->entry);
    weft_free(qos->system, incoming);
}

/* Answers without keeping state. If the answer is lost, the opener asks again. */
static void answer_once(struct weft_qos *qos, const struct weft_address *to,
                        struct weft_qos_packet packet)
{
    weft_qos_transmit(qos, (struct weft_datagram){.to = to}, &packet, NULL);
}

/* A copy, with a number. NULL if memory is short. */
static struct weft_qos_incoming *add(const struct weft_qos_incoming *wanted)
{
    struct weft_qos *qos = wanted->qos;
    struct weft_qos_incoming *incoming = weft_alloc_cold(qos->system, sizeof *incoming);
    if (!incoming) {
        return NULL;
    }
    *incoming = *wanted;
    if (weft_qos_index_add(&qos->incoming_by_opener, qos->system, key_of(&incoming->origin),
                           &incoming->entry) != WEFT_OK) {
        weft_free(qos->system, incoming);
        return NULL;
    }
    if (weft_handles_add(&qos->incoming, qos->system, incoming, &incoming->number) != WEFT_OK) {
        destroy(incoming);
        return NULL;
    }
    return incoming;
}

/* NULL if it was refused, or if memory is short, which the opener's next attempt may outlast. */
static struct weft_qos_incoming *accept_channel(struct weft_qos_incoming *wanted,
                                                struct weft_qos_incoming *predecessor,
                                                const struct weft_qos_packet *packet)
{
    struct weft_qos *qos = wanted->qos;
    enum weft_status status = weft_qos_configure(packet->attributes, packet->attribute_count,
                                                 &wanted->settings, &wanted->policy, NULL);
    if (status == WEFT_OK && !weft_qos_listener_of(qos, packet->label)) {
        status = WEFT_ERR_NOT_FOUND;
    }
    if (status != WEFT_OK) {
        answer_once(qos, &wanted->origin.address,
                    (struct weft_qos_packet){.kind = WEFT_QOS_PACKET_REPLY,
                                             .opener = packet->opener,
                                             .status = (uint8_t)status});
        return NULL;
    }
    struct weft_qos_incoming *incoming = add(wanted);
    if (!incoming) {
        WEFT_PROBE("qos.accept_without_memory");
        return NULL;
    }
    if (predecessor) {
        destroy(predecessor);
    }
    if (incoming->policy->init_receiver) {
        incoming->policy->init_receiver(incoming);
    }
    return incoming;
}

static void handle_open(struct weft_qos *qos, const struct weft_address *from,
                        const struct weft_qos_packet *packet)
{
    struct weft_qos_incoming wanted = {
        .qos = qos,
        .origin = {packet->name, *from, packet->opener},
        .label = packet->label,
        .waiter.resume = resume,
    };
    struct weft_qos_incoming *incoming = find_latest(qos, &wanted.origin);
    int32_t newer = incoming ? weft_qos_distance(generation_of(packet->opener),
                                                 generation_of(incoming->origin.channel))
                             : 1;
    if (newer > 0) {
        incoming = accept_channel(&wanted, incoming, packet);
    } else if (newer < 0 || incoming->number == 0) {
        WEFT_PROBE("qos.open_after_close");
        weft_qos_count_stale(qos);
        return;
    } else {
        WEFT_PROBE("qos.open_repeated");
    }
    if (!incoming) {
        return;
    }
    incoming->reply_due = true;
    if (packet->carries) {
        incoming->policy->receive(incoming, &packet->segment);
    }
    weft_qos_incoming_answer(incoming);
}

static void handle_close(struct weft_qos *qos, const struct weft_address *from,
                         const struct weft_qos_packet *packet)
{
    struct weft_qos_incoming *incoming = weft_handles_find(&qos->incoming, packet->acceptor);
    if (!incoming || incoming->origin.channel != packet->opener) {
        WEFT_PROBE("qos.close_repeated");
        answer_once(
            qos, from,
            (struct weft_qos_packet){.kind = WEFT_QOS_PACKET_CLOSED, .opener = packet->opener});
        return;
    }
    retire(incoming);
    incoming->closed_due = true;
    weft_qos_incoming_answer(incoming);
    struct weft_qos_listener *listener = weft_qos_listener_of(qos, incoming->label);
    if (listener && listener->closed) {
        listener->closed(listener, &incoming->origin);
    }
}

void weft_qos_incoming_receive(struct weft_qos *qos, const struct weft_address *from,
                               const struct weft_qos_packet *packet)
{
    if (packet->kind == WEFT_QOS_PACKET_OPEN) {
        handle_open(qos, from, packet);
        return;
    }
    if (packet->kind == WEFT_QOS_PACKET_CLOSE) {
        handle_close(qos, from, packet);
        return;
    }
    struct weft_qos_incoming *incoming = weft_handles_find(&qos->incoming, packet->acceptor);
    if (!incoming) {
        weft_qos_count_stale(qos);
        return;
    }
    if (packet->kind == WEFT_QOS_PACKET_DATA) {
        incoming->policy->receive(incoming, &packet->segment);
    } else if (incoming->policy->probed) {
        incoming->policy->probed(incoming, packet->segment.stamp);
    } else {
        weft_qos_count_malformed(qos);
    }
    weft_qos_incoming_answer(incoming);
}

void weft_qos_incoming_destroy_all(struct weft_qos *qos)
{
    /* Removing one may move another into its place. */
    struct weft_map *index = &qos->incoming_by_opener;
    for (uint32_t at = 0; index->count > 0; at = (at + 1) % index->capacity) {
        while (index->slots[at].object) {
            struct weft_qos_incoming *incoming = incoming_of(index->slots[at].object);
            incoming->ack_due |= weft_timer_running(&incoming->ack.timer);
            weft_qos_incoming_answer(incoming);
            destroy(incoming);
        }
    }
    weft_map_release(index, qos->system);
    weft_handles_release(&qos->incoming, qos->system);
}
