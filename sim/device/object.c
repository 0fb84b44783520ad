#include "sim/device/object.h"

#include <stdlib.h>

#include "sim/device/async.h"
#include "sim/device/cm.h"
#include "sim/device/context.h"
#include "sim/device/cq.h"
#include "sim/device/explain.h"
#include "sim/device/qp.h"
#include "sim/device/receive.h"
#include "sim/device/region.h"

static const struct {
    void (*destroy)(struct weft_object *object);
    const char *limit_name;
    size_t limit_offset;
} kinds[WEFT_KINDS] = {
#define LIMIT(name) #name, offsetof(struct weft_device_limits, name)
    [WEFT_KIND_CM_ID] = {weft_cm_id_destroy, NULL, 0},
    [WEFT_KIND_CM_CHANNEL] = {weft_cm_channel_destroy, NULL, 0},
    [WEFT_KIND_QP] = {weft_qp_destroy, LIMIT(max_qp)},
    [WEFT_KIND_AH] = {weft_ah_destroy, LIMIT(max_ah)},
    [WEFT_KIND_MW] = {weft_region_destroy, LIMIT(max_mw)},
    [WEFT_KIND_MR] = {weft_region_destroy, LIMIT(max_mr)},
    [WEFT_KIND_SRQ] = {weft_srq_destroy, LIMIT(max_srq)},
    [WEFT_KIND_CQ] = {weft_cq_destroy, LIMIT(max_cq)},
    [WEFT_KIND_CHANNEL] = {weft_plain_destroy, NULL, 0},
    [WEFT_KIND_PD] = {weft_plain_destroy, LIMIT(max_pd)},
    [WEFT_KIND_CONTEXT] = {weft_context_destroy, NULL, 0},
};

static bool has_room(struct weft_request *request, const struct weft_adapter *adapter,
                     enum weft_kind kind)
{
    uint32_t limit;
    memcpy(&limit, (const char *)&adapter->devices->config.limits + kinds[kind].limit_offset,
           sizeof limit);
    if (kinds[kind].limit_name && adapter->counts[kind] >= limit) {
        weft_refuse(request, ENOMEM, "the adapter has no %s left: %s is %u", weft_kind_name(kind),
                    kinds[kind].limit_name, limit);
        return false;
    }
    return true;
}

void *weft_object_create(struct weft_request *request, enum weft_kind kind, size_t bytes)
{
    struct weft_client *client = request->client;
    struct weft_context *context =
        request->object ? ((struct weft_object *)request->object)->context : NULL;
    if (context && !has_room(request, context->adapter, kind)) {
        return NULL;
    }
    bool cold = kind == WEFT_KIND_AH ||
                (kind == WEFT_KIND_QP && request->call->create_qp.type == IBV_QPT_UD);
    struct weft_object *object =
        weft_heap_take_zeroed(cold ? client->heap->cold : client->heap, bytes);
    object->cold = cold;
    object->bytes = (uint16_t)bytes;
    object->kind = (uint8_t)kind;
    object->handle = weft_numbers_add(&client->devices->handles, object);
    object->client = client;
    object->site = request->caller->site;
    object->destroyer = -1;
    object->context = context;
    if (context) {
        context->adapter->counts[kind]++;
    }
    TAILQ_INSERT_TAIL(&client->objects, object, link);
    *weft_object_recent(client, object->handle) = object;
    request->call->handle = object->handle;
    return object;
}

void weft_object_remove(struct weft_object *object)
{
    if (object->context && object->kind != WEFT_KIND_CONTEXT) {
        weft_notices_move(&object->context->events, NULL, object);
        object->context->adapter->counts[object->kind]--;
    }
    weft_numbers_remove(&object->client->devices->handles, object->handle);
    TAILQ_REMOVE(&object->client->objects, object, link);
    *weft_object_recent(object->client, object->handle) = NULL;
}

void *weft_object_need(struct weft_request *request, enum weft_kind kind, uint32_t handle,
                       const char *role)
{
    const struct weft_object *parent = request->object;
    struct weft_object *object = weft_object_find(request->client, kind, handle);
    if (!object || object->context != parent->context) {
        weft_refuse(request, EINVAL, "%s is not a %s of the same device context", role,
                    weft_kind_name(kind));
        return NULL;
    }
    return object;
}

bool weft_object_uses(const struct weft_object *user, const struct weft_object *object)
{
    const void *used = object;
    const struct weft_qp *qp = (const void *)user;
    const struct weft_region *region = (const void *)user;
    switch ((enum weft_kind)user->kind) {
    case WEFT_KIND_QP:
        return qp->pd == used || qp->send_cq == used || qp->recv_cq == used || qp->srq == used;
    case WEFT_KIND_AH:
        return ((const struct weft_ah *)user)->pd == used;
    case WEFT_KIND_MW:
    case WEFT_KIND_MR:
        return region->pd == used || region->parent == used;
    case WEFT_KIND_SRQ:
        return ((const struct weft_srq *)user)->pd == used;
    case WEFT_KIND_CQ:
        return ((const struct weft_cq *)user)->channel == used;
    case WEFT_KIND_CM_ID:
    case WEFT_KIND_CM_CHANNEL:
    case WEFT_KIND_CHANNEL:
    case WEFT_KIND_PD:
    case WEFT_KIND_CONTEXT:
    case WEFT_KINDS:
        break;
    }
    return false;
}

static int refuse_in_use(struct weft_request *request, const struct weft_object *object)
{
    const struct weft_object *user;
    TAILQ_FOREACH(user, &request->client->objects, link) {
        if (weft_object_uses(user, object)) {
            return weft_refuse(request, EBUSY, "the %s is still used by the %s from %s",
                               weft_kind_name(object->kind), weft_kind_name(user->kind),
                               weft_explain_site(request->client->devices, user->site));
        }
    }
    return weft_refuse(request, EBUSY, "the queue pair is still attached to a multicast group");
}

int weft_call_destroy(struct weft_request *request)
{
    struct weft_object *object = request->object;
    if (object->users > 0) {
        return refuse_in_use(request, object);
    }
    /* ibv_get_cq_event(3), ibv_get_async_event(3): destroying waits for the acknowledgements. */
    if (request->call->destroy.acknowledged != object->events_taken) {
        WEFT_PROBE("device.destroy_awaits_acknowledgement");
        object->destroyer = request->call->destroy.descriptor;
        return EINPROGRESS;
    }
    kinds[object->kind].destroy(object);
    return 0;
}

int weft_call_ack_events(struct weft_request *request)
{
    struct weft_client *client = request->client;
    struct weft_object *object =
        weft_numbers_find(&client->devices->handles, request->call->handle);
    if (object && object->client == client && object->destroyer >= 0 &&
        request->call->destroy.acknowledged == object->events_taken) {
        client->ops->set_ready(client->host, object->destroyer, true);
        object->destroyer = -1;
    }
    return 0;
}

static bool within(const struct weft_object *object, const struct weft_context *context)
{
    return !context || (object->context == context && object != &context->object);
}

void weft_objects_destroy(struct weft_client *client, const struct weft_context *context)
{
    for (enum weft_kind kind = 0; kind < WEFT_KINDS; kind++) {
        struct weft_object *object, *next;
        TAILQ_FOREACH_SAFE(object, &client->objects, link, next) {
            if (object->kind == kind && within(object, context)) {
                kinds[kind].destroy(object);
            }
        }
    }
}

/* Not inherited objects, the contexts that librdmacm keeps, or ids of requests never read. */
static bool can_leak(const struct weft_object *object)
{
    if (object->kind == WEFT_KIND_CM_ID) {
        return object->cookie != 0;
    }
    if ((object->kind == WEFT_KIND_CONTEXT || object->kind == WEFT_KIND_PD) &&
        object->cookie != 0) {
        return false;
    }
    return object->kind != WEFT_KIND_CONTEXT || !object->client->uses_cm;
}

char *weft_objects_list(const struct weft_client *client, const struct weft_context *context)
{
    const struct weft_site *sites[WEFT_KINDS] = {0};
    uint32_t counts[WEFT_KINDS] = {0};
    const struct weft_object *object;
    TAILQ_FOREACH(object, &client->objects, link) {
        if (can_leak(object) && within(object, context) && counts[object->kind]++ == 0) {
            sites[object->kind] = object->site;
        }
    }
    char *list = NULL;
    for (enum weft_kind kind = 0; kind < WEFT_KINDS; kind++) {
        if (counts[kind] > 0) {
            char *longer = weft_string_format("%s%s%u %s%s from %s", list ? list : "",
                                              list ? "; " : "", counts[kind], weft_kind_name(kind),
                                              counts[kind] > 1 ? "s, the first" : "",
                                              weft_explain_site(client->devices, sites[kind]));
            free(list);
            list = longer;
        }
    }
    return list;
}
