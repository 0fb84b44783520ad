/*
 * Connecting and disconnecting (InfiniBand specification, "Communication Management"), with Linux's
 * timeouts.
 */
#include "sim/device/cm_state.h"

#define PATIENCE_NS (WEFT_CM_TRIES * WEFT_CM_RESEND_NS)
#define TIME_WAIT_NS (UINT64_C(4096) << 19)

/* The statuses of REJECTED, and for a datagram service of UNREACHABLE. */
enum {
    REJECTED_TIMEOUT = 4,
    REJECTED_NO_SERVICE = 8,
    REJECTED_STALE = 10,
    REJECTED_BY_CONSUMER = 28,
    DATAGRAM_UNSUPPORTED = 1,
    DATAGRAM_REJECTED = 2,
};

static void enter(struct weft_cm_id *id, enum weft_cm_state state)
{
    struct weft_engine *engine = id->actor->engine;
    id->state = state;
    if (state == WEFT_CM_REQUEST_SENT || state == WEFT_CM_REPLY_SENT ||
        state == WEFT_CM_DISCONNECT_SENT) {
        weft_engine_schedule(engine, &id->timer, engine->now_ns + PATIENCE_NS);
    } else if (state == WEFT_CM_TIME_WAIT) {
        weft_engine_schedule(engine, &id->timer, engine->now_ns + TIME_WAIT_NS);
    } else {
        weft_engine_cancel(engine, &id->timer);
    }
}

static void advance(struct weft_cm_id *id, enum weft_cm_state state, enum rdma_cm_event_type event,
                    int32_t status)
{
    enter(id, state);
    weft_cm_raise(id, event, status);
}

static void tell(const struct weft_cm_id *id, enum weft_cm_kind kind, int32_t reason)
{
    struct weft_cm_message *message = weft_cm_message_from(id, kind);
    message->reason = reason;
    weft_cm_send(message);
}

/* Each message has room for so much, and the receiver is given all of that room. */
static uint8_t private_room(const struct weft_cm_id *id, enum weft_cm_kind kind)
{
    static const uint8_t rooms[][2] = {
        [WEFT_CM_REQUEST] = {56, 180}, [WEFT_CM_REPLY] = {196, 136}, [WEFT_CM_REJECT] = {148, 136}};
    return rooms[kind][id->datagram];
}

static int send_offer(struct weft_request *request, enum weft_cm_kind kind, enum weft_cm_state next)
{
    struct weft_cm_id *id = request->object;
    const struct weft_cm_offer *offer = &request->call->cm.offer;
    uint8_t room = private_room(id, kind);
    if (offer->private_bytes > room) {
        return weft_refuse(request, EINVAL, "private_data_len is %u, but the message holds only %u",
                           offer->private_bytes, room);
    }
    if (kind == WEFT_CM_REQUEST) {
        id->connection = ++request->client->devices->packets_sent;
    }
    struct weft_cm_message *message = weft_cm_message_from(id, kind);
    message->offer = *offer;
    message->offer.private_bytes = room;
    message->reason = id->datagram ? DATAGRAM_REJECTED : REJECTED_BY_CONSUMER;
    weft_cm_send(message);
    id->unaccepted &= kind != WEFT_CM_REPLY;
    enter(id, next);
    return 0;
}

int weft_call_cm_connect(struct weft_request *request)
{
    int error = weft_cm_require(request, WEFT_CM_ROUTED);
    return error ? error : send_offer(request, WEFT_CM_REQUEST, WEFT_CM_REQUEST_SENT);
}

int weft_call_cm_accept(struct weft_request *request)
{
    const struct weft_cm_id *id = request->object;
    int error = weft_cm_require(request, WEFT_CM_REQUEST_RECEIVED);
    return error ? error
                 : send_offer(request, WEFT_CM_REPLY,
                              id->datagram ? WEFT_CM_ENDED : WEFT_CM_REPLY_SENT);
}

int weft_call_cm_reject(struct weft_request *request)
{
    const struct weft_cm_id *id = request->object;
    int error = id->state == WEFT_CM_REPLY_RECEIVED
                    ? 0
                    : weft_cm_require(request, WEFT_CM_REQUEST_RECEIVED);
    return error ? error : send_offer(request, WEFT_CM_REJECT, WEFT_CM_ENDED);
}

int weft_call_cm_establish(struct weft_request *request)
{
    int error = weft_cm_require(request, WEFT_CM_REPLY_RECEIVED);
    if (!error) {
        tell(request->object, WEFT_CM_READY, 0);
        enter(request->object, WEFT_CM_ESTABLISHED);
    }
    return error;
}

int weft_call_cm_notify(struct weft_request *request)
{
    struct weft_cm_id *id = request->object;
    if (id->state == WEFT_CM_ESTABLISHED) {
        return EISCONN; /* rdma_notify(3) says that this can be ignored. */
    }
    int error = weft_cm_require(request, WEFT_CM_REPLY_SENT);
    if (!error) {
        advance(id, WEFT_CM_ESTABLISHED, RDMA_CM_EVENT_ESTABLISHED, 0);
    }
    return error;
}

/* Linux answers a peer's DREQ only now, and does nothing if the connection is not yet up. */
int weft_call_cm_disconnect(struct weft_request *request)
{
    struct weft_cm_id *id = request->object;
    if (id->state == WEFT_CM_ESTABLISHED) {
        tell(id, WEFT_CM_DISCONNECT, 0);
        enter(id, WEFT_CM_DISCONNECT_SENT);
    } else if (id->state == WEFT_CM_DISCONNECT_RECEIVED) {
        tell(id, WEFT_CM_DISCONNECTED, 0);
        enter(id, WEFT_CM_TIME_WAIT);
    } else if (id->state == WEFT_CM_REPLY_SENT) {
        weft_explain(request->client, "rdma_disconnect came before the connection was established, "
                                      "so the peer is not told");
    } else if (id->connection == 0 && id->state != WEFT_CM_LISTENING) {
        return weft_cm_require(request, WEFT_CM_ESTABLISHED);
    }
    return 0;
}

void weft_cm_hang_up(struct weft_cm_id *id)
{
    /* A process takes longer to die than a confirmation takes to arrive. */
    const struct weft_cm_id *peer =
        weft_cm_id_find(id->object.client->devices, id->peer_handle, id->connection);
    if (id->object.client->ending && id->state == WEFT_CM_REPLY_SENT && peer &&
        peer->state == WEFT_CM_ESTABLISHED) {
        id->state = WEFT_CM_ESTABLISHED;
    }
    if (id->state == WEFT_CM_REQUEST_SENT && !id->datagram) {
        tell(id, WEFT_CM_REJECT, REJECTED_TIMEOUT);
    } else if (id->state >= WEFT_CM_REQUEST_RECEIVED && id->state <= WEFT_CM_REPLY_RECEIVED) {
        tell(id, WEFT_CM_REJECT, id->datagram ? DATAGRAM_REJECTED : REJECTED_BY_CONSUMER);
    } else if (id->state == WEFT_CM_ESTABLISHED) {
        tell(id, WEFT_CM_DISCONNECT, 0);
    } else if (id->state == WEFT_CM_DISCONNECT_RECEIVED) {
        tell(id, WEFT_CM_DISCONNECTED, 0);
    }
    enter(id, WEFT_CM_ENDED);
}

void weft_cm_expire(struct weft_task *timer)
{
    struct weft_cm_id *id = WEFT_CONTAINER_OF(timer, struct weft_cm_id, timer);
    if (id->state == WEFT_CM_TIME_WAIT) {
        advance(id, WEFT_CM_ENDED, RDMA_CM_EVENT_TIMEWAIT_EXIT, 0);
        return;
    }
    WEFT_PROBE("cm.timeout");
    weft_explain(id->object.client, "the rdma_cm_id from %s timed out: it %s",
                 weft_explain_site(id->object.client->devices, id->object.site),
                 weft_cm_wait_of(&id->object));
    if (id->state == WEFT_CM_DISCONNECT_SENT) {
        advance(id, WEFT_CM_TIME_WAIT, RDMA_CM_EVENT_DISCONNECTED, -ETIMEDOUT);
    } else {
        advance(id, WEFT_CM_ENDED, RDMA_CM_EVENT_UNREACHABLE, -ETIMEDOUT);
    }
}

static void answer(const struct weft_cm_message *message, enum weft_cm_kind kind, int32_t reason)
{
    struct weft_cm_message *reply = weft_cm_answer_to(message, kind);
    reply->reason = reason;
    weft_cm_send(reply);
}

static enum weft_cm_fate refuse_request(const struct weft_cm_message *message)
{
    const struct weft_cm_id *sender =
        weft_cm_id_find(message->devices, message->from_handle, message->connection);
    if (!sender) {
        return WEFT_CM_TAKEN;
    }
    const struct weft_client *client = sender->object.client;
    uint64_t waited_ns = weft_devices_now(message->devices) - message->first_sent_ns;
    if (client->ops->listener_expected &&
        client->ops->listener_expected(client->host, message->to_node, waited_ns)) {
        WEFT_PROBE("cm.awaited_listener");
        return WEFT_CM_EARLY;
    }
    weft_explain(client, "rdma_connect was rejected: nothing listens on port %u of n%u",
                 message->to.port, message->to_node);
    answer(message, WEFT_CM_REJECT, message->datagram ? DATAGRAM_UNSUPPORTED : REJECTED_NO_SERVICE);
    return WEFT_CM_TAKEN;
}

static enum weft_cm_fate take_request(const struct weft_cm_message *message)
{
    struct weft_cm_id *listener = weft_cm_find_listener(message);
    if (!listener) {
        return refuse_request(message);
    }
    if (listener->backlog == 0) {
        WEFT_PROBE("cm.backlog_full");
        return WEFT_CM_UNSEEN;
    }
    struct weft_client *client = listener->object.client;
    struct weft_call call = {
        .cm = {.port_space = message->port_space, .datagram = message->datagram}};
    struct weft_cm_id *id = weft_cm_id_create(
        &(struct weft_request){client, client->actor, &call, listener->channel, 0});
    id->object.site = listener->object.site;
    id->listener = listener;
    id->unaccepted = true;
    id->connection = message->connection;
    id->peer_handle = message->from_handle;
    id->offer = message->offer;
    id->route.local = message->to;
    id->route.remote = message->from;
    id->state = WEFT_CM_REQUEST_RECEIVED;
    weft_cm_set_path(id);
    listener->backlog--;
    weft_cm_raise(listener, RDMA_CM_EVENT_CONNECT_REQUEST, (int32_t)id->object.handle);
    return WEFT_CM_TAKEN;
}

static void take_reply(struct weft_cm_id *id, const struct weft_cm_message *message)
{
    id->offer = message->offer;
    id->peer_handle = message->from_handle;
    if (id->datagram) {
        advance(id, WEFT_CM_ENDED, RDMA_CM_EVENT_ESTABLISHED, 0);
    } else {
        advance(id, WEFT_CM_REPLY_RECEIVED, RDMA_CM_EVENT_CONNECT_RESPONSE, 0);
    }
}

static void take_rejection(struct weft_cm_id *id, const struct weft_cm_message *message)
{
    id->rejection = message->offer;
    if (id->datagram) {
        id->offer = message->offer;
    }
    advance(id, WEFT_CM_ENDED, id->datagram ? RDMA_CM_EVENT_UNREACHABLE : RDMA_CM_EVENT_REJECTED,
            message->reason);
}

static void take_disconnect(struct weft_cm_id *id, const struct weft_cm_message *message)
{
    if (id && (id->state == WEFT_CM_ESTABLISHED || id->state == WEFT_CM_REPLY_SENT)) {
        advance(id, WEFT_CM_DISCONNECT_RECEIVED, RDMA_CM_EVENT_DISCONNECTED, 0);
    } else if (id && id->state == WEFT_CM_DISCONNECT_SENT) {
        WEFT_PROBE("cm.disconnects_crossed");
        tell(id, WEFT_CM_DISCONNECTED, 0);
        advance(id, WEFT_CM_TIME_WAIT, RDMA_CM_EVENT_DISCONNECTED, 0);
    } else {
        answer(message, WEFT_CM_DISCONNECTED, 0);
    }
}

static struct weft_cm_id *addressee(const struct weft_cm_message *message)
{
    if (message->to_handle != 0) {
        return weft_cm_id_find(message->devices, message->to_handle, message->connection);
    }
    /* A request is being withdrawn before any answer to it. */
    struct weft_cm_id *id;
    LIST_FOREACH(id, &weft_adapter_get(message->devices, message->to_node, 0)->cm_ids, link) {
        if (id->connection == message->connection && id->peer_handle == message->from_handle) {
            break;
        }
    }
    return id;
}

enum weft_cm_fate weft_cm_receive(const struct weft_cm_message *message)
{
    struct weft_cm_id *id = message->kind == WEFT_CM_REQUEST ? NULL : addressee(message);
    enum weft_cm_state state = id ? id->state : WEFT_CM_ENDED;
    switch (message->kind) {
    case WEFT_CM_REQUEST:
        return take_request(message);
    case WEFT_CM_REPLY:
        if (state == WEFT_CM_REQUEST_SENT) {
            take_reply(id, message);
        } else if (!message->datagram) {
            answer(message, WEFT_CM_REJECT, REJECTED_STALE);
        }
        break;
    case WEFT_CM_READY:
        if (state == WEFT_CM_REPLY_SENT) {
            advance(id, WEFT_CM_ESTABLISHED, RDMA_CM_EVENT_ESTABLISHED, 0);
        }
        break;
    case WEFT_CM_REJECT:
        if (state >= WEFT_CM_REQUEST_SENT && state <= WEFT_CM_ESTABLISHED) {
            take_rejection(id, message);
        }
        break;
    case WEFT_CM_DISCONNECT:
        take_disconnect(id, message);
        break;
    case WEFT_CM_DISCONNECTED:
        if (state == WEFT_CM_DISCONNECT_SENT) {
            advance(id, WEFT_CM_TIME_WAIT, RDMA_CM_EVENT_DISCONNECTED, 0);
        }
        break;
    }
    return WEFT_CM_TAKEN;
}
