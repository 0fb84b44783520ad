/* The connection manager's ids, channels and events. */
#include "sim/device/cm_state.h"

#include "sim/device/async.h"
#include "sim/device/context.h"
#include "sim/device/object.h"

static const char *const state_texts[] = {
    [WEFT_CM_IDLE] = "has no address",
    [WEFT_CM_BOUND] = "is bound, and no more",
    [WEFT_CM_LISTENING] = "is listening",
    [WEFT_CM_ADDRESSED] = "has resolved an address, but no route",
    [WEFT_CM_ROUTED] = "has resolved a route",
    [WEFT_CM_REQUEST_SENT] = "waits for its peer to accept or reject",
    [WEFT_CM_REQUEST_RECEIVED] = "has a request to accept or reject",
    [WEFT_CM_REPLY_SENT] = "has accepted, and waits for its peer to read the reply",
    [WEFT_CM_REPLY_RECEIVED] = "has a reply, which it has yet to confirm",
    [WEFT_CM_ESTABLISHED] = "is connected",
    [WEFT_CM_DISCONNECT_SENT] = "waits for its peer to disconnect too",
    [WEFT_CM_DISCONNECT_RECEIVED] = "has been disconnected by its peer",
    [WEFT_CM_TIME_WAIT] = "has been disconnected",
    [WEFT_CM_ENDED] = "has no connection any more",
};

const char *weft_cm_wait_of(const struct weft_object *object)
{
    const struct weft_cm_id *id = (const struct weft_cm_id *)object;
    if (object->events_queued > 0) {
        return "has an event that was never read";
    }
    bool connecting = id->state >= WEFT_CM_REQUEST_SENT;
    return connecting || id->state == WEFT_CM_LISTENING ? state_texts[id->state] : NULL;
}

int weft_cm_require(struct weft_request *request, enum weft_cm_state state)
{
    const struct weft_cm_id *id = request->object;
    return id->state == state
               ? 0
               : weft_refuse(request, EINVAL, "it needs an id that %s, but this one %s",
                             state_texts[state], state_texts[id->state]);
}

int weft_call_cm_create_channel(struct weft_request *request)
{
    struct weft_channel *channel =
        weft_object_create(request, WEFT_KIND_CM_CHANNEL, sizeof *channel);
    weft_notices_init(&channel->events, request->client, request->call->open.descriptor);
    request->client->uses_cm = true;
    return 0;
}

/* Closing the descriptor ends its ids, as far as their peers can tell. */
void weft_cm_channel_destroy(struct weft_object *object)
{
    struct weft_channel *channel = (struct weft_channel *)object;
    struct weft_object *other;
    TAILQ_FOREACH(other, &object->client->objects, link) {
        struct weft_cm_id *id = (struct weft_cm_id *)other;
        if (other->kind == WEFT_KIND_CM_ID && id->channel == channel) {
            weft_cm_hang_up(id);
            id->channel = NULL;
            id->holds_port = false;
        }
    }
    weft_notices_clear(&channel->events);
    weft_plain_destroy(object);
}

static struct weft_adapter *home_of(const struct weft_client *client)
{
    return weft_adapter_get(client->devices, client->actor->node, 0);
}

struct weft_cm_id *weft_cm_id_create(struct weft_request *request)
{
    struct weft_client *client = request->client;
    struct weft_cm_id *id = weft_object_create(request, WEFT_KIND_CM_ID, sizeof *id);
    id->object.cookie = request->call->cm.event.cookie;
    id->channel = request->object;
    id->port_space = request->call->cm.port_space;
    id->datagram = request->call->cm.datagram;
    id->timer.run = weft_cm_expire;
    id->actor = weft_actor_create_part(client->actor, client->heap, "cm", client->cm_ids_created++);
    LIST_INSERT_HEAD(&home_of(client)->cm_ids, id, link);
    return id;
}

int weft_call_cm_create_id(struct weft_request *request)
{
    uint32_t space = request->call->cm.port_space;
    if (space != RDMA_PS_TCP && space != RDMA_PS_UDP && space != RDMA_PS_IPOIB &&
        space != RDMA_PS_IB) {
        return weft_refuse(request, EINVAL, "%#x is not a port space", space);
    }
    weft_cm_id_create(request);
    return 0;
}

struct weft_cm_id *weft_cm_id_find(const struct weft_devices *devices, uint32_t handle,
                                   uint64_t connection)
{
    struct weft_cm_id *id = weft_numbers_find(&devices->handles, handle);
    return id && id->object.kind == WEFT_KIND_CM_ID && id->connection == connection ? id : NULL;
}

/* The requests that nobody has read are rejected. Their ids stay, for a walk may be under way. */
static void disown_requests(struct weft_cm_id *listener)
{
    struct weft_cm_id *id;
    LIST_FOREACH(id, &home_of(listener->object.client)->cm_ids, link) {
        if (id->listener == listener) {
            weft_cm_hang_up(id);
            id->channel = NULL;
            id->listener = NULL;
        }
    }
}

void weft_cm_id_destroy(struct weft_object *object)
{
    struct weft_cm_id *id = (struct weft_cm_id *)object;
    if (id->holds_port || !id->channel) {
        disown_requests(id);
    }
    weft_cm_hang_up(id);
    if (id->channel) {
        weft_notices_move(&id->channel->events, NULL, object);
    }
    if (id->stream) {
        weft_stream_close(id->stream);
    }
    LIST_REMOVE(id, link);
    weft_plain_destroy(object);
}

void weft_cm_raise(struct weft_cm_id *id, enum rdma_cm_event_type type, int32_t detail)
{
    /* Linux reports nothing about a request until it has been accepted. */
    if (id->channel && !id->unaccepted) {
        weft_notices_add(&id->channel->events, &id->object, type, detail);
        bool has_status = type != RDMA_CM_EVENT_CONNECT_REQUEST;
        weft_record(id->actor, WEFT_EVENT(weft_event_cm_event, type, has_status ? detail : 0));
    }
}

int weft_call_cm_get_event(struct weft_request *request)
{
    struct weft_call *call = request->call;
    struct weft_channel *channel = request->object;
    struct weft_cm_id *id = (struct weft_cm_id *)weft_notices_peek(&channel->events, 0);
    if (weft_notices_take(&channel->events, call)) {
        return EAGAIN;
    }
    if (call->event.type == RDMA_CM_EVENT_CONNECT_REQUEST) {
        id->backlog++;
        id = weft_object_find(request->client, WEFT_KIND_CM_ID, (uint32_t)call->event.detail);
        id->listener = NULL;
    }
    call->cm.route = id->route;
    call->cm.offer = call->event.type == RDMA_CM_EVENT_REJECTED ? id->rejection : id->offer;
    return 0;
}

static void move_to(struct weft_cm_id *id, struct weft_channel *channel)
{
    if (id->channel && id->channel != channel) {
        weft_notices_move(&id->channel->events, &channel->events, &id->object);
        id->channel = channel;
    }
}

int weft_call_cm_migrate(struct weft_request *request)
{
    struct weft_cm_id *id = request->object;
    struct weft_channel *channel =
        weft_object_need(request, WEFT_KIND_CM_CHANNEL, request->call->cm.channel, "channel");
    if (!channel) {
        return EINVAL;
    }
    id->object.cookie = request->call->cm.event.cookie;
    move_to(id, channel);
    struct weft_cm_id *other =
        id->holds_port ? LIST_FIRST(&home_of(request->client)->cm_ids) : NULL;
    for (; other; other = LIST_NEXT(other, link)) {
        if (other->listener == id) {
            move_to(other, channel);
        }
    }
    request->call->cm.route = id->route;
    return 0;
}

void weft_cm_remove_adapter(struct weft_adapter *adapter)
{
    struct weft_cm_id *id;
    LIST_FOREACH(id, &weft_adapter_get(adapter->devices, adapter->node, 0)->cm_ids, link) {
        if (id->route.vector.port_num != 0 && id->route.adapter == adapter->index) {
            weft_engine_cancel(adapter->devices->engine, &id->timer);
            id->state = WEFT_CM_ENDED;
            weft_cm_raise(id, RDMA_CM_EVENT_DEVICE_REMOVAL, 0);
        }
    }
}
