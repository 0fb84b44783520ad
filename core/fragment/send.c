/* The sending side: the envelope, and for a rendezvous the remainder once it is accepted. */
#include "core/fragment/state.h"

/* Few enough that a RNDV still goes inline, and that nearly all of a long payload is copied once.
 */
enum { LEADING_BYTES = 64 };

static bool queued(const struct weft_send *send)
{
    return send->state <= WEFT_SENDING_REMAINDER;
}

static void enter(struct weft_send *send, enum weft_send_state state)
{
    struct weft_endpoint *peer = send->operation.endpoint;
    if (queued(send)) {
        TAILQ_REMOVE(&peer->queue, send, queue_link);
    }
    send->state = state;
    if (queued(send)) {
        TAILQ_INSERT_TAIL(&peer->queue, send, queue_link);
    }
}

/* Nothing more is to be sent. The buffer is the user's again once the adapter has let go of it. */
static void conclude(struct weft_send *send, enum weft_status status)
{
    struct weft_endpoint *peer = send->operation.endpoint;
    struct weft_fragment *fragment = peer->fragment;
    enter(send, WEFT_SEND_AWAITING_ADAPTER);
    if (send->status == WEFT_OK) {
        send->status = status;
    }
    if (send->on_adapter > 0) {
        return;
    }
    if (send->region) {
        weft_regions_drop(&fragment->regions, send->region);
    }
    if (send->handle) {
        weft_handles_remove(&fragment->send_handles, send->handle);
    }
    TAILQ_REMOVE(&peer->sends, send, link);
    weft_fragment_complete(fragment, &send->operation, send->status);
}

enum weft_status weft_send_start(struct weft_send *send)
{
    struct weft_endpoint *peer = send->operation.endpoint;
    struct weft_fragment *fragment = peer->fragment;
    if (peer->state == WEFT_CONNECTION_FAILED) {
        return peer->failure;
    }
    send->state = WEFT_SENDING_ENVELOPE;
    send->status = WEFT_OK;
    send->on_adapter = 0;
    send->handle = 0;
    send->region = NULL;
    if (send->operation.length > fragment->settings.eager_limit ||
        send->operation.mode == WEFT_SEND_SYNCHRONOUS) {
        enum weft_status status =
            weft_handles_add(&fragment->send_handles, fragment->system, send, &send->handle);
        if (status != WEFT_OK) {
            return status;
        }
    }
    TAILQ_INSERT_TAIL(&peer->sends, send, link);
    TAILQ_INSERT_TAIL(&peer->queue, send, queue_link);
    if (peer->state == WEFT_CONNECTION_CLOSED) {
        weft_connect_open(peer);
    }
    weft_flow_flush(peer);
    return WEFT_OK;
}

void weft_send_cancel(struct weft_send *send)
{
    if (send->state == WEFT_SENDING_ENVELOPE) {
        WEFT_PROBE("fragment.queued_send_cancelled");
        conclude(send, WEFT_ERR_CANCELLED);
    } else if (send->state == WEFT_SEND_AWAITING_ACK) {
        enter(send, WEFT_SENDING_RECALL);
        weft_flow_flush(send->operation.endpoint);
    }
}

static enum weft_status transmit(struct weft_send *send, struct weft_packet *packet)
{
    bool awaited = send->operation.mode == WEFT_SEND_COMPLETE;
    enum weft_status status =
        weft_flow_transmit(send->operation.endpoint, packet, awaited ? (uintptr_t)send : 0);
    send->on_adapter += awaited && status == WEFT_OK;
    return status;
}

static struct weft_span bytes_at(const struct weft_send *send, uint64_t offset, uint64_t most)
{
    return (struct weft_span){(const uint8_t *)send->operation.buffer + offset,
                              WEFT_MIN(most, send->accepted - offset)};
}

/* The sequence number is taken only now, so that a send cancelled in the queue leaves no gap. */
static enum weft_status send_envelope(struct weft_send *send)
{
    const struct weft_operation *operation = &send->operation;
    struct weft_endpoint *peer = operation->endpoint;
    struct weft_lane *lane = weft_lane_get(peer, operation->selector.context);
    if (!lane) {
        conclude(send, WEFT_ERR_MEMORY);
        return WEFT_OK;
    }
    uint64_t eager_limit = peer->fragment->settings.eager_limit;
    size_t leading =
        operation->length <= eager_limit ? operation->length : WEFT_MIN(eager_limit, LEADING_BYTES);
    /* Only the fields that these kinds use are set: clearing the rest shows in a profile. */
    struct weft_packet packet;
    packet.kind = send->handle ? WEFT_PACKET_RNDV : WEFT_PACKET_MATCH;
    packet.ready = operation->mode == WEFT_SEND_READY;
    packet.label = operation->selector;
    packet.destination = peer->process;
    packet.sequence = lane->next_sent;
    packet.signature = operation->signature;
    packet.length = operation->length;
    packet.sender_handle = send->handle;
    packet.payload = (struct weft_span){operation->buffer, leading};
    enum weft_status status = transmit(send, &packet);
    if (status != WEFT_OK) {
        return status;
    }
    lane->next_sent++;
    if (send->handle) {
        send->written = send->announced = leading;
        enter(send, WEFT_SEND_AWAITING_ACK);
    } else {
        conclude(send, WEFT_OK);
    }
    return WEFT_OK;
}

static enum weft_status write_some(struct weft_send *send)
{
    struct weft_endpoint *peer = send->operation.endpoint;
    struct weft_rdma *rdma = peer->fragment->rdma;
    uint64_t most = WEFT_MIN(peer->fragment->settings.write_size, rdma->max_write_bytes);
    struct weft_rdma_write write = {
        .region = send->region->registered,
        .source = bytes_at(send, send->written, most),
        .remote_offset = send->remote_offset + send->written,
        .remote_key = send->remote_key,
        .cookie = (uintptr_t)send,
    };
    enum weft_status status = rdma->ops->write(rdma, peer->connection, &write);
    if (status == WEFT_OK) {
        send->on_adapter++;
        send->written += write.source.length;
    }
    return status;
}

/* A FIN for what has been written, or else a FRAG. */
static enum weft_status announce_some(struct weft_send *send)
{
    struct weft_packet packet = {
        .kind = WEFT_PACKET_FIN,
        .receiver_handle = send->receiver_handle,
        .region_handle = send->region_handle,
        .offset = send->announced,
        .length = send->written - send->announced,
    };
    if (packet.length == 0) {
        WEFT_PROBE("fragment.remainder_copied");
        packet.kind = WEFT_PACKET_FRAG;
        packet.payload = bytes_at(send, send->announced,
                                  send->operation.endpoint->fragment->settings.eager_limit);
        packet.length = packet.payload.length;
    }
    enum weft_status status = transmit(send, &packet);
    if (status != WEFT_OK) {
        return status;
    }
    send->written = send->announced += packet.length;
    if (send->announced == send->accepted) {
        conclude(send, WEFT_OK);
    } else {
        /* To the back of the queue, so that a long message does not hold up the short ones. */
        enter(send, WEFT_SENDING_REMAINDER);
    }
    return WEFT_OK;
}

static enum weft_status send_remainder(struct weft_send *send)
{
    if (send->region_handle && !send->region) {
        send->region = weft_regions_hold(&send->operation.endpoint->fragment->regions,
                                         bytes_at(send, 0, send->accepted), false);
        if (!send->region) {
            send->region_handle = 0;
        }
    }
    return send->region && send->written == send->announced ? write_some(send)
                                                            : announce_some(send);
}

static enum weft_status send_recall(struct weft_send *send)
{
    struct weft_packet packet = {
        .kind = WEFT_PACKET_RECALL,
        .label = send->operation.selector,
        .sender_handle = send->handle,
    };
    enum weft_status status = transmit(send, &packet);
    if (status == WEFT_OK) {
        enter(send, WEFT_SEND_AWAITING_RECALL);
    }
    return status;
}

enum weft_status weft_send_step(struct weft_send *send)
{
    if (send->state == WEFT_SENDING_ENVELOPE) {
        return send_envelope(send);
    }
    return send->state == WEFT_SENDING_RECALL ? send_recall(send) : send_remainder(send);
}

static bool awaits(const struct weft_send *send, enum weft_packet_kind kind)
{
    return send->state == WEFT_SEND_AWAITING_RECALL ||
           (kind == WEFT_PACKET_ACK &&
            (send->state == WEFT_SEND_AWAITING_ACK || send->state == WEFT_SENDING_RECALL));
}

void weft_send_handle_answer(struct weft_endpoint *peer, const struct weft_packet *packet)
{
    struct weft_fragment *fragment = peer->fragment;
    struct weft_send *send = weft_handles_find(&fragment->send_handles, packet->sender_handle);
    if (!send || send->operation.endpoint != peer || !awaits(send, packet->kind)) {
        WEFT_PROBE("fragment.stale_ack");
        weft_fragment_discard(fragment, peer->process, WEFT_DISCARD_STALE);
    } else if (packet->kind == WEFT_PACKET_RECALLED) {
        conclude(send, WEFT_ERR_CANCELLED);
    } else if (packet->length > send->operation.length) {
        weft_fragment_discard(fragment, peer->process, WEFT_DISCARD_MALFORMED);
    } else if (packet->length <= send->announced) {
        conclude(send, WEFT_OK);
    } else {
        send->receiver_handle = packet->receiver_handle;
        send->accepted = packet->length;
        send->region_handle = packet->region_handle;
        send->remote_offset = packet->offset;
        send->remote_key = packet->region_key;
        enter(send, WEFT_SENDING_REMAINDER);
    }
}

void weft_send_handle_sent(uint64_t cookie, enum weft_status status)
{
    struct weft_send *send = (struct weft_send *)(uintptr_t)cookie;
    WEFT_ASSERT(send->on_adapter > 0);
    send->on_adapter--;
    if (send->state == WEFT_SEND_AWAITING_ADAPTER) {
        conclude(send, status);
    }
}

void weft_send_fail_all(struct weft_endpoint *peer, enum weft_status status, bool adapter_gone)
{
    struct weft_send *send;
    struct weft_send *next;
    TAILQ_FOREACH_SAFE(send, &peer->sends, link, next) {
        if (adapter_gone) {
            send->on_adapter = 0;
        }
        conclude(send, status);
    }
}
