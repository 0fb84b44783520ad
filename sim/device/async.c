#include "sim/device/async.h"

#include "sim/device/retry.h"

struct weft_notice {
    TAILQ_ENTRY(weft_notice) link;
    struct weft_object *object;
    uint32_t type;
    int32_t detail;
};

void weft_notices_init(struct weft_notices *notices, struct weft_client *client, int descriptor)
{
    TAILQ_INIT(&notices->queue);
    notices->client = client;
    notices->descriptor = descriptor;
}

static void set_ready(const struct weft_notices *notices, bool ready)
{
    struct weft_client *client = notices->client;
    if (!client->ending) {
        client->ops->set_ready(client->host, notices->descriptor, ready);
    }
}

void weft_notices_add(struct weft_notices *notices, struct weft_object *object, uint32_t type,
                      int32_t detail)
{
    struct weft_notice *notice = weft_heap_take(notices->client->devices->heap, sizeof *notice);
    *notice = (struct weft_notice){.object = object, .type = type, .detail = detail};
    if (object) {
        object->events_queued++;
    }
    bool first = TAILQ_EMPTY(&notices->queue);
    TAILQ_INSERT_TAIL(&notices->queue, notice, link);
    if (first) {
        set_ready(notices, true);
    }
}

static void discard(struct weft_notices *notices, struct weft_notice *notice)
{
    if (notice->object) {
        notice->object->events_queued--;
    }
    TAILQ_REMOVE(&notices->queue, notice, link);
    weft_heap_give(notices->client->devices->heap, notice, sizeof *notice);
    if (TAILQ_EMPTY(&notices->queue)) {
        set_ready(notices, false);
    }
}

int weft_notices_take(struct weft_notices *notices, struct weft_call *call)
{
    struct weft_notice *notice = TAILQ_FIRST(&notices->queue);
    if (!notice) {
        return EAGAIN;
    }
    call->event.cookie = 0;
    call->event.type = notice->type;
    call->event.detail = notice->detail;
    if (notice->object) {
        call->event.cookie = notice->object->cookie;
        notice->object->events_taken++;
    }
    discard(notices, notice);
    return 0;
}

struct weft_object *weft_notices_peek(const struct weft_notices *notices, uint32_t skipped)
{
    const struct weft_notice *notice = TAILQ_FIRST(&notices->queue);
    while (notice && skipped-- > 0) {
        notice = TAILQ_NEXT(notice, link);
    }
    return notice ? notice->object : NULL;
}

void weft_notices_move(struct weft_notices *notices, struct weft_notices *to,
                       struct weft_object *object)
{
    struct weft_notice *notice = TAILQ_FIRST(&notices->queue);
    while (notice && object->events_queued > 0) {
        struct weft_notice *next = TAILQ_NEXT(notice, link);
        if (notice->object == object) {
            if (to) {
                weft_notices_add(to, object, notice->type, notice->detail);
            }
            discard(notices, notice);
        }
        notice = next;
    }
}

void weft_notices_clear(struct weft_notices *notices)
{
    struct weft_notice *notice, *next;
    TAILQ_FOREACH_SAFE(notice, &notices->queue, link, next) {
        discard(notices, notice);
    }
}

static void raise_in(struct weft_context *context, struct weft_object *object,
                     enum ibv_event_type type, uint32_t port)
{
    weft_notices_add(&context->events, object, type, (int32_t)port);
    weft_record(context->object.client->actor, WEFT_EVENT(weft_event_async, type));
}

void weft_async_raise(struct weft_object *object, enum ibv_event_type type)
{
    raise_in(object->context, object, type, 0);
}

uint32_t weft_async_broadcast(struct weft_adapter *adapter, enum ibv_event_type type, uint32_t port)
{
    uint32_t raised = 0;
    struct weft_context *context;
    TAILQ_FOREACH(context, &adapter->contexts, link) {
        raise_in(context, NULL, type, port);
        raised++;
    }
    return raised;
}

uint32_t weft_async_set_ports(struct weft_adapter *adapter, uint8_t ports_down, bool link_down)
{
    const struct weft_adapter before = *adapter;
    adapter->devices->impaired = true;
    adapter->ports_down = ports_down;
    adapter->link_down = link_down;
    uint32_t raised = 0;
    for (uint32_t port = 1; port <= adapter->devices->config.ports; port++) {
        bool active = weft_port_active(adapter, port);
        if (active != weft_port_active(&before, port)) {
            raised += weft_async_broadcast(
                adapter, active ? IBV_EVENT_PORT_ACTIVE : IBV_EVENT_PORT_ERR, port);
        }
    }
    weft_retry_hasten(adapter);
    return raised;
}
