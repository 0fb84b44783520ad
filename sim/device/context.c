#include "sim/device/context.h"

#include <stdlib.h>

#include "sim/device/address.h"
#include "sim/device/async.h"
#include "sim/device/object.h"

int weft_call_get_device_list(struct weft_request *request)
{
    struct weft_call *call = request->call;
    call->count = request->client->devices->config.adapters;
    for (uint32_t i = 0; i < call->count; i++) {
        call->list.guids[i] =
            weft_address_guid((struct weft_endpoint){request->client->actor->node, (uint8_t)i, 0});
    }
    return 0;
}

static struct weft_object *create_context(struct weft_request *request,
                                          struct weft_adapter *adapter, int descriptor)
{
    struct weft_context *context = weft_object_create(request, WEFT_KIND_CONTEXT, sizeof *context);
    context->object.context = context;
    context->adapter = adapter;
    weft_notices_init(&context->events, request->client, descriptor);
    TAILQ_INSERT_TAIL(&adapter->contexts, context, link);
    return &context->object;
}

struct weft_object *weft_context_inherit(const struct weft_request *request,
                                         const struct weft_object *original)
{
    struct weft_object *copy;
    TAILQ_FOREACH(copy, &request->client->objects, link) {
        if (copy->kind == original->kind && copy->cookie == original->handle) {
            return copy;
        }
    }
    const struct weft_context *context = original->context;
    struct weft_call unused;
    struct weft_request own = {request->client, request->caller, &unused, NULL, 0};
    if (original->kind == WEFT_KIND_CONTEXT) {
        copy = create_context(&own, context->adapter, context->events.descriptor);
    } else {
        own.object = weft_context_inherit(request, &context->object);
        copy = weft_object_create(&own, WEFT_KIND_PD, sizeof(struct weft_pd));
    }
    if (copy) {
        copy->cookie = original->handle;
    }
    return copy;
}

int weft_call_open_device(struct weft_request *request)
{
    struct weft_client *client = request->client;
    uint32_t index = request->call->open.adapter;
    if (index >= client->devices->config.adapters) {
        return weft_refuse(request, ENODEV, "the node has no adapter %u", index);
    }
    struct weft_adapter *adapter = weft_adapter_get(client->devices, client->actor->node, index);
    if (adapter->failed) {
        return weft_refuse(request, EIO, "the adapter has failed");
    }
    create_context(request, adapter, request->call->open.descriptor);
    client->devices->used = true;
    return 0;
}

void weft_context_destroy(struct weft_object *object)
{
    struct weft_context *context = object->context;
    weft_notices_clear(&context->events);
    TAILQ_REMOVE(&context->adapter->contexts, context, link);
    weft_plain_destroy(object);
}

/* ibv_close_device(3) asks that everything be released first. The kernel cleans up if not. */
int weft_call_close_device(struct weft_request *request)
{
    struct weft_client *client = request->client;
    struct weft_context *context = request->object;
    char *left = weft_objects_list(client, context);
    if (left) {
        free(client->abandoned);
        client->abandoned = left;
        weft_objects_destroy(client, context);
    }
    weft_context_destroy(&context->object);
    return 0;
}

int weft_call_get_async_event(struct weft_request *request)
{
    struct weft_context *context = request->object;
    return weft_notices_take(&context->events, request->call);
}

int weft_call_alloc_pd(struct weft_request *request)
{
    return weft_object_create(request, WEFT_KIND_PD, sizeof(struct weft_pd)) ? 0 : ENOMEM;
}

void weft_plain_destroy(struct weft_object *object)
{
    weft_object_remove(object);
    weft_heap_give(weft_object_heap(object), object, object->bytes);
}

int weft_call_create_ah(struct weft_request *request)
{
    struct weft_route route = {.attr = request->call->ah};
    int error = weft_route_resolve(request, &route.attr, &route.to);
    if (error) {
        return error;
    }
    struct weft_ah *ah = weft_object_create(request, WEFT_KIND_AH, sizeof *ah);
    if (!ah) {
        return ENOMEM;
    }
    ah->route = route;
    ah->pd = request->object;
    ah->pd->object.users++;
    return 0;
}

void weft_ah_destroy(struct weft_object *object)
{
    ((struct weft_ah *)object)->pd->object.users--;
    weft_plain_destroy(object);
}
