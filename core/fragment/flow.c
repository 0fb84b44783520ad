/*
 * Credits, and the order in which a peer's packets leave.
 *
 * CREDIT packets spend reserved credits, which need no counting: each returns at least half of the
 * peer's credits, and the peer cannot spend those again before it has read that packet.
 */
#include "core/fragment/state.h"

static uint16_t in_flight(const struct weft_credits *credits)
{
    return (uint16_t)(credits->spent - credits->regained);
}

static uint16_t owed(const struct weft_credits *credits)
{
    return (uint16_t)(credits->consumed - credits->returned);
}

/* A count outside the window comes from a packet that is repeated or damaged, and is ignored. */
static void note_credits(struct weft_endpoint *peer, const struct weft_packet *packet)
{
    struct weft_credits *credits = &peer->credits;
    if ((uint16_t)(packet->returned - credits->regained) <= in_flight(credits)) {
        credits->regained = packet->returned;
    }
    uint16_t room = (uint16_t)(peer->fragment->settings.credits - owed(credits));
    if ((uint16_t)(packet->spent - credits->consumed) <= room) {
        credits->consumed = packet->spent;
    }
}

enum weft_status weft_flow_transmit(struct weft_endpoint *peer, struct weft_packet *packet,
                                    uint64_t cookie)
{
    struct weft_fragment *fragment = peer->fragment;
    packet->spent = (uint16_t)(peer->credits.spent + (packet->kind != WEFT_PACKET_CREDIT));
    packet->returned = peer->credits.consumed;
    uint8_t header[WEFT_PACKET_HEADER_MAX];
    struct weft_span encoded = {header, weft_packet_encode(packet, header)};
    enum weft_status status = fragment->rdma->ops->send(fragment->rdma, peer->connection, encoded,
                                                        packet->payload, cookie);
    if (status == WEFT_OK) {
        peer->credits.spent = packet->spent;
        peer->credits.returned = packet->returned;
        weft_observe(fragment->system,
                     WEFT_EVENT(weft_fragment_transmitted, peer->process, packet->kind,
                                packet->spent, packet->returned, (int64_t)packet->payload.length));
    }
    return status;
}

/* Sends the most urgent thing. WEFT_ERR_END if there is nothing that may go. */
static enum weft_status step(struct weft_endpoint *peer)
{
    uint64_t credits = peer->fragment->settings.credits;
    if (in_flight(&peer->credits) < credits) {
        if (!TAILQ_EMPTY(&peer->owed_acks)) {
            return weft_inbound_step(TAILQ_FIRST(&peer->owed_acks));
        }
        if (!TAILQ_EMPTY(&peer->recalled)) {
            return weft_receive_step_recalled(peer);
        }
        if (!TAILQ_EMPTY(&peer->queue)) {
            return weft_send_step(TAILQ_FIRST(&peer->queue));
        }
    } else if (!TAILQ_EMPTY(&peer->queue)) {
        WEFT_PROBE("fragment.credits_exhausted");
    }
    if (2 * (uint64_t)owed(&peer->credits) >= credits) {
        WEFT_PROBE("fragment.explicit_credit");
        return weft_flow_transmit(peer, &(struct weft_packet){.kind = WEFT_PACKET_CREDIT}, 0);
    }
    return WEFT_ERR_END;
}

void weft_flow_flush(struct weft_endpoint *peer)
{
    if (peer->state != WEFT_CONNECTION_CONNECTED || peer->blocked) {
        return;
    }
    enum weft_status status;
    do {
        status = step(peer);
    } while (status == WEFT_OK);
    if (status == WEFT_ERR_AGAIN) {
        WEFT_PROBE("fragment.transport_full");
        peer->blocked = true;
    } else if (status != WEFT_ERR_END) {
        weft_connect_fail(peer, status);
    }
}

static void dispatch(struct weft_endpoint *peer, const struct weft_packet *packet)
{
    switch (packet->kind) {
    case WEFT_PACKET_MATCH:
    case WEFT_PACKET_RNDV:
        weft_receive_handle_envelope(peer, packet);
        break;
    case WEFT_PACKET_ACK:
    case WEFT_PACKET_RECALLED:
        weft_send_handle_answer(peer, packet);
        break;
    case WEFT_PACKET_FRAG:
    case WEFT_PACKET_FIN:
        weft_inbound_handle_bytes(peer, packet);
        break;
    case WEFT_PACKET_RECALL:
        weft_receive_handle_recall(peer, packet);
        break;
    case WEFT_PACKET_CREDIT:
        break;
    }
}

static void on_receive(struct weft_rdma_user *, void *context, struct weft_span message)
{
    struct weft_endpoint *peer = context;
    /* Our envelopes leave before we answer, or the peer's answers would wait behind its write. */
    if (peer->state == WEFT_CONNECTION_AWAITING_CONFIRMATION) {
        weft_connect_confirmed(peer);
        if (peer->state != WEFT_CONNECTION_CONNECTED) {
            return;
        }
    }
    struct weft_packet packet;
    if (peer->state == WEFT_CONNECTION_CONNECTED && weft_packet_decode(message, &packet)) {
        note_credits(peer, &packet);
        dispatch(peer, &packet);
    } else {
        weft_fragment_discard(peer->fragment, peer->process, WEFT_DISCARD_MALFORMED);
    }
    weft_flow_flush(peer);
}

static void on_sent(struct weft_rdma_user *, void *context, uint64_t cookie,
                    enum weft_status status)
{
    if (status != WEFT_OK) {
        weft_connect_fail(context, status);
    }
    weft_send_handle_sent(cookie, status);
}

static void on_writable(struct weft_rdma_user *, void *context)
{
    struct weft_endpoint *peer = context;
    peer->blocked = false;
    weft_flow_flush(peer);
}

static void on_failed(struct weft_rdma_user *, void *context, enum weft_status status)
{
    weft_connect_fail(context, status);
}

void weft_flow_init(struct weft_fragment *fragment)
{
    fragment->rdma_user = (struct weft_rdma_user){on_receive, on_sent, on_writable, on_failed};
    fragment->rdma->user = &fragment->rdma_user;
}
