/*
 * A connection's life. Each end sends its contact once: in a REQUEST, or else in the ACCEPT that
 * answers one. It may send as soon as it has the other's, and knows that its own has arrived.
 */
#include "core/fragment/state.h"

enum { RESET_RETRY_NS = 1000000 };

static void enter(struct weft_endpoint *peer, enum weft_connection_state state)
{
    peer->state = state;
    peer->fragment->counters.connections += state == WEFT_CONNECTION_CONNECTED;
    weft_observe(peer->fragment->system,
                 WEFT_EVENT(weft_fragment_connection, peer->process, state));
}

static enum weft_status send_handshake(struct weft_endpoint *peer, enum weft_handshake_kind kind)
{
    struct weft_fragment *fragment = peer->fragment;
    struct weft_handshake handshake = {
        .kind = kind,
        .status = peer->failure,
        .eager_limit = (uint32_t)fragment->settings.eager_limit,
        .credits = (uint16_t)fragment->settings.credits,
        .first_sequence = (uint32_t)fragment->settings.first_sequence,
        .contact = peer->contact,
    };
    uint8_t bytes[WEFT_HANDSHAKE_BYTES];
    weft_handshake_encode(&handshake, bytes);
    struct weft_control *control = fragment->control;
    return control->send(control, (struct weft_name){control->self.job, peer->process},
                         WEFT_CONTROL_CONNECT, &(struct weft_span){bytes, sizeof bytes}, 1);
}

/* A peer that is not told would wait for ever, so this outlasts a shortage of memory. */
static void send_reset(struct weft_endpoint *peer)
{
    peer->owes_reset = send_handshake(peer, WEFT_HANDSHAKE_RESET) == WEFT_ERR_MEMORY;
    if (peer->owes_reset) {
        WEFT_PROBE("fragment.reset_deferred");
        weft_timer_start(peer->fragment->transport.loop, &peer->fragment->reset_timer,
                         RESET_RETRY_NS);
    }
}

static void resend_resets(struct weft_timer *timer)
{
    struct weft_fragment *fragment = WEFT_CONTAINER_OF(timer, struct weft_fragment, reset_timer);
    struct weft_endpoint *peer;
    WEFT_MAP_FOREACH(&fragment->endpoints, peer) {
        if (peer->owes_reset) {
            send_reset(peer);
        }
    }
}

static void fail_quietly(struct weft_endpoint *peer, enum weft_status status)
{
    struct weft_fragment *fragment = peer->fragment;
    WEFT_PROBE("fragment.peer_failed");
    peer->failure = status;
    enter(peer, WEFT_CONNECTION_FAILED);
    /* Writes must stop before their regions go. */
    if (peer->connection) {
        fragment->rdma->ops->disconnect(fragment->rdma, peer->connection);
    }
    if (status != WEFT_ERR_PEER_DIED) {
        fragment->loss = status;
    }
    weft_send_fail_all(peer, status, false);
    weft_inbound_fail_all(peer, status);
    weft_receive_fail_hopeless(fragment);
    fragment->transport.user->unexpected(fragment->transport.user, NULL);
}

void weft_connect_fail(struct weft_endpoint *peer, enum weft_status status)
{
    if (peer->state != WEFT_CONNECTION_FAILED) {
        fail_quietly(peer, status);
        if (status != WEFT_ERR_PEER_DIED) {
            send_reset(peer);
        }
    }
}

static enum weft_status start_transport(struct weft_fragment *fragment)
{
    const struct weft_fragment_settings *settings = &fragment->settings;
    struct weft_rdma_limits limits = {
        .message_bytes = WEFT_PACKET_HEADER_MAX + settings->eager_limit,
        .receive_buffers = (uint32_t)settings->receive_buffers,
        .send_descriptors = (uint32_t)settings->send_descriptors,
    };
    enum weft_status status = fragment->rdma->ops->start(fragment->rdma, &limits);
    if (status == WEFT_OK) {
        fragment->started = true;
        weft_observe(fragment->system,
                     WEFT_EVENT(weft_fragment_started, fragment->rank, (int64_t)settings->credits,
                                (int64_t)settings->receive_descriptors,
                                (int64_t)settings->registrations));
    }
    return status;
}

static enum weft_status open_our_end(struct weft_endpoint *peer)
{
    struct weft_fragment *fragment = peer->fragment;
    enum weft_status status = fragment->started ? WEFT_OK : start_transport(fragment);
    if (status != WEFT_OK || peer->connection) {
        return status;
    }
    return fragment->rdma->ops->open(fragment->rdma, peer, &peer->connection, &peer->contact);
}

static enum weft_status join(struct weft_endpoint *peer, const struct weft_rdma_contact *remote)
{
    struct weft_rdma *rdma = peer->fragment->rdma;
    enum weft_status status = open_our_end(peer);
    if (status != WEFT_OK) {
        return status;
    }
    struct weft_event *event = WEFT_EVENT(weft_fragment_joined, peer->process);
    event->detail = (struct weft_rdma_contact[]){peer->contact, *remote};
    weft_observe(peer->fragment->system, event);
    return rdma->ops->connect(rdma, peer->connection, remote);
}

void weft_connect_confirmed(struct weft_endpoint *peer)
{
    enter(peer, WEFT_CONNECTION_CONNECTED);
    weft_flow_flush(peer);
}

void weft_connect_open(struct weft_endpoint *peer)
{
    bool self = peer->process == peer->fragment->rank;
    enum weft_status status = self ? join(peer, &peer->contact) : open_our_end(peer);
    if (status == WEFT_OK && !self) {
        status = send_handshake(peer, WEFT_HANDSHAKE_REQUEST);
    }
    if (status != WEFT_OK) {
        weft_connect_fail(peer, status);
        return;
    }
    enter(peer, self ? WEFT_CONNECTION_CONNECTED : WEFT_CONNECTION_CONNECTING);
}

static enum weft_status handle_request(struct weft_endpoint *peer,
                                       const struct weft_handshake *request)
{
    const struct weft_fragment *fragment = peer->fragment;
    if (request->eager_limit != fragment->settings.eager_limit ||
        request->credits != fragment->settings.credits ||
        request->first_sequence != fragment->settings.first_sequence) {
        WEFT_PROBE("fragment.settings_differ");
        return WEFT_ERR_MISMATCH;
    }
    bool crossed = peer->state == WEFT_CONNECTION_CONNECTING;
    enum weft_status status = join(peer, &request->contact);
    if (status != WEFT_OK) {
        return status;
    }
    enter(peer, WEFT_CONNECTION_AWAITING_CONFIRMATION);
    if (!crossed) {
        return send_handshake(peer, WEFT_HANDSHAKE_ACCEPT);
    }
    WEFT_PROBE("fragment.simultaneous_open");
    if (peer->heard) {
        weft_connect_confirmed(peer);
    }
    return WEFT_OK;
}

static enum weft_status handle_accept(struct weft_endpoint *peer,
                                      const struct weft_handshake *accept)
{
    enum weft_status status = join(peer, &accept->contact);
    if (status == WEFT_OK) {
        weft_connect_confirmed(peer);
    }
    return status;
}

static void handshake_delivered(struct weft_control_listener *listener, struct weft_name to)
{
    struct weft_fragment *fragment = WEFT_CONTAINER_OF(listener, struct weft_fragment, listener);
    struct weft_endpoint *peer = weft_map_find(&fragment->endpoints, to.rank);
    if (!peer) {
        return;
    }
    peer->heard = true;
    if (peer->state == WEFT_CONNECTION_AWAITING_CONFIRMATION) {
        weft_connect_confirmed(peer);
    }
}

static bool expects(const struct weft_endpoint *peer, enum weft_handshake_kind kind)
{
    switch (peer->state) {
    case WEFT_CONNECTION_CLOSED:
        return kind != WEFT_HANDSHAKE_ACCEPT;
    case WEFT_CONNECTION_CONNECTING:
        return true;
    case WEFT_CONNECTION_AWAITING_CONFIRMATION:
    case WEFT_CONNECTION_CONNECTED:
        return kind == WEFT_HANDSHAKE_RESET;
    case WEFT_CONNECTION_FAILED:
        break;
    }
    return false;
}

/* NULL unless `name` is a rank of this job. News of a peer cannot be kept without its record. */
static struct weft_endpoint *endpoint_named(struct weft_fragment *fragment, struct weft_name name)
{
    if (name.job != fragment->control->self.job || name.rank >= fragment->job_size) {
        return NULL;
    }
    struct weft_endpoint *peer = weft_endpoint_get(fragment, name.rank);
    if (!peer) {
        WEFT_PROBE("fragment.no_memory_for_peer");
        weft_fail(fragment->system, WEFT_FAILURE_EXIT, "%s cannot keep a record of %s: %s",
                  weft_name_format(fragment->control->self).text, weft_name_format(name).text,
                  weft_status_text(WEFT_ERR_MEMORY));
    }
    return peer;
}

static void receive_handshake(struct weft_control_listener *listener, struct weft_name from,
                              struct weft_span payload)
{
    struct weft_fragment *fragment = WEFT_CONTAINER_OF(listener, struct weft_fragment, listener);
    struct weft_handshake handshake;
    struct weft_endpoint *peer;
    if (!weft_handshake_decode(payload, &handshake) || !(peer = endpoint_named(fragment, from))) {
        weft_fragment_discard(fragment, from.rank, WEFT_DISCARD_MALFORMED);
        return;
    }
    if (!expects(peer, handshake.kind)) {
        WEFT_PROBE("fragment.stale_handshake");
        weft_fragment_discard(fragment, from.rank, WEFT_DISCARD_STALE);
        return;
    }
    enum weft_status status = WEFT_OK;
    switch (handshake.kind) {
    case WEFT_HANDSHAKE_REQUEST:
        status = handle_request(peer, &handshake);
        break;
    case WEFT_HANDSHAKE_ACCEPT:
        status = handle_accept(peer, &handshake);
        break;
    case WEFT_HANDSHAKE_RESET:
        /* The peer's own reason could pass for a result of ours, such as "cancelled". */
        fail_quietly(peer, handshake.status == WEFT_ERR_MISMATCH ? WEFT_ERR_MISMATCH
                                                                 : WEFT_ERR_UNREACHABLE);
        break;
    }
    if (status != WEFT_OK) {
        weft_connect_fail(peer, status);
    }
}

static void peer_died(struct weft_control_listener *listener, struct weft_name name)
{
    struct weft_endpoint *peer =
        endpoint_named(WEFT_CONTAINER_OF(listener, struct weft_fragment, listener), name);
    if (peer) {
        weft_connect_fail(peer, WEFT_ERR_PEER_DIED);
    }
}

void weft_connect_init(struct weft_fragment *fragment)
{
    fragment->reset_timer.fire = resend_resets;
    fragment->listener =
        (struct weft_control_listener){receive_handshake, peer_died, handshake_delivered};
    fragment->control->listeners[WEFT_CONTROL_CONNECT] = &fragment->listener;
}
