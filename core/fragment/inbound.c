/* The receiving side of a rendezvous, from its match until the last byte has landed. */
#include <string.h>

#include "core/fragment/state.h"

/* A receive descriptor. */
struct weft_inbound {
    struct weft_receive *receive;
    uint64_t handle;
    uint64_t accepted;
    struct weft_region *region; /* Its one reference; NULL if none is granted. */
    bool acknowledged;
    TAILQ_ENTRY(weft_inbound) link; /* In the sender's `owed_acks`, and then its `inbounds`. */
};

static void finish(struct weft_inbound *inbound, enum weft_status status)
{
    struct weft_operation *operation = &inbound->receive->operation;
    struct weft_endpoint *peer = inbound->receive->sender;
    struct weft_fragment *fragment = peer->fragment;
    if (status == WEFT_OK && operation->delivered < operation->matched.length) {
        status = WEFT_ERR_TRUNCATED;
    }
    weft_observe(fragment->system, WEFT_EVENT(weft_fragment_finished, (int64_t)inbound->handle,
                                              (int64_t)operation->delivered, status));
    if (inbound->acknowledged) {
        TAILQ_REMOVE(&peer->inbounds, inbound, link);
    } else {
        TAILQ_REMOVE(&peer->owed_acks, inbound, link);
    }
    if (inbound->region) {
        weft_regions_drop(&fragment->regions, inbound->region);
    }
    weft_handles_remove(&fragment->inbound_handles, inbound->handle);
    weft_pool_return(&fragment->inbound_pool, inbound);
    if (!TAILQ_EMPTY(&fragment->starved)) {
        weft_loop_defer(fragment->transport.loop, &fragment->resume_starved);
    }
    weft_fragment_complete(fragment, operation, status);
}

static int64_t region_id(const struct weft_inbound *inbound)
{
    return inbound->region ? (int64_t)inbound->region->id : 0;
}

static void grant(struct weft_receive *receive)
{
    struct weft_operation *operation = &receive->operation;
    struct weft_endpoint *peer = receive->sender;
    struct weft_fragment *fragment = peer->fragment;
    struct weft_inbound *inbound = weft_pool_take(&fragment->inbound_pool);
    uint64_t handle;
    if (!inbound || weft_handles_add(&fragment->inbound_handles, fragment->system, inbound,
                                     &handle) != WEFT_OK) {
        if (inbound) {
            weft_pool_return(&fragment->inbound_pool, inbound);
        }
        weft_fragment_complete(fragment, operation, WEFT_ERR_MEMORY);
        weft_connect_fail(peer, WEFT_ERR_MEMORY);
        return;
    }
    *inbound = (struct weft_inbound){
        .receive = receive,
        .handle = handle,
        .accepted = WEFT_MIN(operation->matched.length, operation->length),
    };
    if (operation->delivered < inbound->accepted && !fragment->settings.copy_only) {
        inbound->region = weft_regions_hold(
            &fragment->regions, (struct weft_span){operation->buffer, inbound->accepted}, true);
    }
    struct weft_event *event =
        WEFT_EVENT(weft_fragment_accepted, (int64_t)handle, peer->process,
                   (int64_t)operation->delivered, (int64_t)inbound->accepted, region_id(inbound));
    event->detail = operation;
    weft_observe(fragment->system, event);
    TAILQ_INSERT_TAIL(&peer->owed_acks, inbound, link);
    weft_flow_flush(peer);
}

void weft_inbound_start(struct weft_receive *receive)
{
    struct weft_endpoint *peer = receive->sender;
    struct weft_fragment *fragment = peer->fragment;
    if (peer->state == WEFT_CONNECTION_FAILED) {
        weft_fragment_complete(fragment, &receive->operation, peer->failure);
    } else if (weft_pool_exhausted(&fragment->inbound_pool) || !TAILQ_EMPTY(&fragment->starved)) {
        WEFT_PROBE("fragment.receive_descriptors_exhausted");
        TAILQ_INSERT_TAIL(&fragment->starved, receive, link);
    } else {
        grant(receive);
    }
}

static void resume_starved(struct weft_deferred *deferred)
{
    struct weft_fragment *fragment =
        WEFT_CONTAINER_OF(deferred, struct weft_fragment, resume_starved);
    struct weft_receive *receive;
    while (!weft_pool_exhausted(&fragment->inbound_pool) &&
           (receive = TAILQ_FIRST(&fragment->starved))) {
        TAILQ_REMOVE(&fragment->starved, receive, link);
        grant(receive);
    }
}

void weft_inbound_init(struct weft_fragment *fragment)
{
    weft_pool_init(&fragment->inbound_pool, fragment->system, sizeof(struct weft_inbound),
                   fragment->settings.receive_descriptors);
    TAILQ_INIT(&fragment->starved);
    fragment->resume_starved.run = resume_starved;
}

enum weft_status weft_inbound_step(struct weft_inbound *inbound)
{
    const struct weft_receive *receive = inbound->receive;
    struct weft_endpoint *peer = receive->sender;
    struct weft_packet packet = {
        .kind = WEFT_PACKET_ACK,
        .sender_handle = receive->sender_handle,
        .receiver_handle = inbound->handle,
        .length = inbound->accepted,
    };
    const struct weft_region *region = inbound->region;
    if (region) {
        packet.region_handle = region->id;
        packet.region_key = region->registered->remote_key;
        packet.offset = region->registered->remote_offset +
                        ((uintptr_t)receive->operation.buffer - (uintptr_t)region->memory.data);
    }
    enum weft_status status = weft_flow_transmit(peer, &packet, 0);
    if (status != WEFT_OK) {
        return status;
    }
    TAILQ_REMOVE(&peer->owed_acks, inbound, link);
    TAILQ_INSERT_TAIL(&peer->inbounds, inbound, link);
    inbound->acknowledged = true;
    if (receive->operation.delivered == inbound->accepted) {
        finish(inbound, WEFT_OK);
    }
    return WEFT_OK;
}

/* A connection keeps its order, so the only bytes that can be new are the very next ones. */
void weft_inbound_handle_bytes(struct weft_endpoint *peer, const struct weft_packet *packet)
{
    struct weft_fragment *fragment = peer->fragment;
    struct weft_inbound *inbound =
        weft_handles_find(&fragment->inbound_handles, packet->receiver_handle);
    if (!inbound || inbound->receive->sender != peer || !inbound->acknowledged ||
        packet->offset < inbound->receive->operation.delivered) {
        WEFT_PROBE("fragment.stale_bytes");
        weft_fragment_discard(fragment, peer->process, WEFT_DISCARD_STALE);
        return;
    }
    struct weft_operation *operation = &inbound->receive->operation;
    bool written = packet->kind == WEFT_PACKET_FIN;
    if (packet->offset != operation->delivered ||
        packet->length > inbound->accepted - operation->delivered ||
        (written && packet->region_handle != (uint64_t)region_id(inbound))) {
        weft_fragment_discard(fragment, peer->process, WEFT_DISCARD_MALFORMED);
        return;
    }
    if (!written) {
        memcpy((uint8_t *)operation->buffer + packet->offset, packet->payload.data, packet->length);
    }
    operation->delivered += packet->length;
    weft_observe(fragment->system,
                 WEFT_EVENT(weft_fragment_landed, (int64_t)inbound->handle, (int64_t)packet->offset,
                            (int64_t)packet->length, (int64_t)packet->region_handle));
    if (operation->delivered == inbound->accepted) {
        finish(inbound, WEFT_OK);
    }
}

void weft_inbound_fail_all(struct weft_endpoint *peer, enum weft_status status)
{
    struct weft_fragment *fragment = peer->fragment;
    while (!TAILQ_EMPTY(&peer->inbounds)) {
        finish(TAILQ_FIRST(&peer->inbounds), status);
    }
    while (!TAILQ_EMPTY(&peer->owed_acks)) {
        finish(TAILQ_FIRST(&peer->owed_acks), status);
    }
    struct weft_receive *receive;
    struct weft_receive *next;
    TAILQ_FOREACH_SAFE(receive, &fragment->starved, link, next) {
        if (receive->sender == peer) {
            TAILQ_REMOVE(&fragment->starved, receive, link);
            weft_fragment_complete(fragment, &receive->operation, status);
        }
    }
}
