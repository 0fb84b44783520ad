#include "sim/device/client.h"

#include <stdlib.h>

#include "sim/device/cm.h"
#include "sim/device/context.h"
#include "sim/device/cq.h"
#include "sim/device/hooks.h"
#include "sim/device/modify.h"
#include "sim/device/multicast.h"
#include "sim/device/object.h"
#include "sim/device/post.h"
#include "sim/device/qp.h"
#include "sim/device/query.h"
#include "sim/device/receive.h"
#include "sim/device/region.h"

static int refuse_for_library(struct weft_request *request)
{
    struct weft_call *call = request->call;
    return weft_refuse(request, (int)call->count, "%.*s", (int)sizeof call->text, call->text);
}

static const struct handler {
    int (*run)(struct weft_request *request);
    enum weft_kind kind; /* Of what `handle` names; WEFT_KINDS if nothing. */
    uint32_t bytes;      /* Of the body, both ways; 0 if that varies. */
} handlers[WEFT_CALL_COUNT] = {
#define ON(op, run, kind, body) [WEFT_CALL_##op] = {run, kind, WEFT_CALL_BYTES_OF(body)}
    ON(GET_DEVICE_LIST, weft_call_get_device_list, WEFT_KINDS, list),
    ON(OPEN_DEVICE, weft_call_open_device, WEFT_KINDS, open),
    ON(CLOSE_DEVICE, weft_call_close_device, WEFT_KIND_CONTEXT, destroy),
    ON(QUERY_DEVICE, weft_call_query_device, WEFT_KIND_CONTEXT, device),
    ON(QUERY_PORT, weft_call_query_port, WEFT_KIND_CONTEXT, query),
    ON(QUERY_GID, weft_call_query_gid, WEFT_KIND_CONTEXT, query),
    ON(QUERY_PKEY, weft_call_query_pkey, WEFT_KIND_CONTEXT, query),
    ON(QUERY_CLOCK, weft_call_query_clock, WEFT_KIND_CONTEXT, query),
    ON(GET_ASYNC_EVENT, weft_call_get_async_event, WEFT_KIND_CONTEXT, event),
    [WEFT_CALL_ALLOC_PD] = {weft_call_alloc_pd, WEFT_KIND_CONTEXT, 0},
    ON(DEALLOC_PD, weft_call_destroy, WEFT_KIND_PD, destroy),
    ON(REG_MR, weft_call_reg_mr, WEFT_KIND_PD, mr),
    ON(REREG_MR, weft_call_rereg_mr, WEFT_KIND_MR, mr),
    ON(DEREG_MR, weft_call_destroy, WEFT_KIND_MR, destroy),
    ON(ALLOC_MW, weft_call_alloc_mw, WEFT_KIND_PD, mr),
    ON(DEALLOC_MW, weft_call_destroy, WEFT_KIND_MW, destroy),
    ON(CREATE_CHANNEL, weft_call_create_channel, WEFT_KIND_CONTEXT, open),
    ON(DESTROY_CHANNEL, weft_call_destroy, WEFT_KIND_CHANNEL, destroy),
    ON(CREATE_CQ, weft_call_create_cq, WEFT_KIND_CONTEXT, cq),
    ON(RESIZE_CQ, weft_call_resize_cq, WEFT_KIND_CQ, cq),
    ON(DESTROY_CQ, weft_call_destroy, WEFT_KIND_CQ, destroy),
    [WEFT_CALL_POLL_CQ] = {weft_call_poll_cq, WEFT_KIND_CQ, 0},
    ON(REQ_NOTIFY_CQ, weft_call_req_notify_cq, WEFT_KIND_CQ, solicited_only),
    ON(GET_CQ_EVENT, weft_call_get_cq_event, WEFT_KIND_CHANNEL, event),
    ON(CREATE_SRQ, weft_call_create_srq, WEFT_KIND_PD, srq),
    ON(MODIFY_SRQ, weft_call_modify_srq, WEFT_KIND_SRQ, srq),
    ON(QUERY_SRQ, weft_call_query_srq, WEFT_KIND_SRQ, srq),
    ON(DESTROY_SRQ, weft_call_destroy, WEFT_KIND_SRQ, destroy),
    [WEFT_CALL_POST_SRQ_RECV] = {weft_call_post_srq_recv, WEFT_KIND_SRQ, 0},
    ON(CREATE_QP, weft_call_create_qp, WEFT_KIND_PD, create_qp),
    ON(MODIFY_QP, weft_call_modify_qp, WEFT_KIND_QP, qp),
    ON(QUERY_QP, weft_call_query_qp, WEFT_KIND_QP, qp),
    ON(DESTROY_QP, weft_call_destroy, WEFT_KIND_QP, destroy),
    [WEFT_CALL_POST_SEND] = {weft_call_post_send, WEFT_KIND_QP, 0},
    [WEFT_CALL_POST_RECV] = {weft_call_post_recv, WEFT_KIND_QP, 0},
    ON(CREATE_AH, weft_call_create_ah, WEFT_KIND_PD, ah),
    ON(DESTROY_AH, weft_call_destroy, WEFT_KIND_AH, destroy),
    ON(ATTACH_MCAST, weft_call_attach_mcast, WEFT_KIND_QP, group),
    ON(DETACH_MCAST, weft_call_detach_mcast, WEFT_KIND_QP, group),
    ON(CM_CREATE_CHANNEL, weft_call_cm_create_channel, WEFT_KINDS, open),
    ON(CM_DESTROY_CHANNEL, weft_call_destroy, WEFT_KIND_CM_CHANNEL, destroy),
    ON(CM_GET_EVENT, weft_call_cm_get_event, WEFT_KIND_CM_CHANNEL, cm),
    ON(CM_CREATE_ID, weft_call_cm_create_id, WEFT_KIND_CM_CHANNEL, cm),
    ON(CM_DESTROY_ID, weft_call_destroy, WEFT_KIND_CM_ID, destroy),
    ON(CM_MIGRATE, weft_call_cm_migrate, WEFT_KIND_CM_ID, cm),
    ON(CM_BIND, weft_call_cm_bind, WEFT_KIND_CM_ID, cm),
    ON(CM_RESOLVE_ADDRESS, weft_call_cm_resolve_address, WEFT_KIND_CM_ID, cm),
    ON(CM_RESOLVE_ROUTE, weft_call_cm_resolve_route, WEFT_KIND_CM_ID, cm),
    ON(CM_LISTEN, weft_call_cm_listen, WEFT_KIND_CM_ID, cm),
    ON(CM_CONNECT, weft_call_cm_connect, WEFT_KIND_CM_ID, cm),
    ON(CM_ACCEPT, weft_call_cm_accept, WEFT_KIND_CM_ID, cm),
    ON(CM_ESTABLISH, weft_call_cm_establish, WEFT_KIND_CM_ID, cm),
    ON(CM_REJECT, weft_call_cm_reject, WEFT_KIND_CM_ID, cm),
    ON(CM_NOTIFY, weft_call_cm_notify, WEFT_KIND_CM_ID, cm),
    ON(CM_DISCONNECT, weft_call_cm_disconnect, WEFT_KIND_CM_ID, cm),
    ON(CM_JOIN, weft_call_cm_join, WEFT_KIND_CM_ID, cm),
    ON(ACK_EVENTS, weft_call_ack_events, WEFT_KINDS, destroy),
    ON(REFUSE, refuse_for_library, WEFT_KINDS, text),
};

struct weft_client *weft_client_create(struct weft_devices *devices, struct weft_actor *actor,
                                       const struct weft_client_ops *ops, void *host)
{
    struct weft_client *client = weft_heap_take(actor->heap, sizeof *client);
    *client = (struct weft_client){.devices = devices,
                                   .actor = actor,
                                   .heap = actor->heap,
                                   .ops = ops,
                                   .host = host,
                                   .cq_indices.heap = actor->heap};
    TAILQ_INIT(&client->objects);
    return client;
}

void weft_client_destroy(struct weft_client *client)
{
    client->ending = true;
    client->cq_flag_count = 0;
    weft_objects_destroy(client, NULL);
    weft_numbers_release(&client->cq_indices);
    free(client->abandoned);
    weft_heap_give(client->heap, client, sizeof *client);
}

void weft_client_share_cq_flags(struct weft_client *client, uint8_t *flags, uint32_t count)
{
    client->cq_flags = flags;
    client->cq_flag_count = count;
}

char *weft_client_leaks(const struct weft_client *client)
{
    char *held = weft_objects_list(client, NULL);
    if (!client->abandoned) {
        return held;
    }
    char *all = weft_string_format("%s%s%s, when it closed the device", held ? held : "",
                                   held ? "; " : "", client->abandoned);
    free(held);
    return all;
}

/*
 * A child of fork may create things in its parent's contexts and protection domains. It may also
 * release any of its parent's objects, which leaves `request->object` NULL and the parent's alone.
 */
static int admit_foreign(struct weft_request *request, const struct handler *handler)
{
    const struct weft_object *object =
        weft_numbers_find(&request->client->devices->handles, request->call->handle);
    const char *kind = weft_kind_name(handler->kind);
    if (!object || object->kind != handler->kind) {
        return weft_refuse(request, EINVAL, "the %s has been destroyed", kind);
    }
    if (handler->run == weft_call_destroy || handler->run == weft_call_close_device) {
        return 0;
    }
    if (object->kind != WEFT_KIND_CONTEXT && object->kind != WEFT_KIND_PD) {
        return weft_refuse(request, EINVAL,
                           "the %s belongs to the parent process: create it after fork", kind);
    }
    request->object = weft_context_inherit(request, object);
    return request->object ? 0 : ENOMEM;
}

/* Finds the call's object, and whatever keeps the call from being tried. */
static int admit(struct weft_request *request, const struct handler *handler)
{
    const struct weft_call *call = request->call;
    const struct weft_devices *devices = request->client->devices;
    if (handler->kind != WEFT_KINDS) {
        struct weft_object *object = weft_object_find(request->client, handler->kind, call->handle);
        request->object = object;
        if (WEFT_UNLIKELY(!object)) {
            return admit_foreign(request, handler);
        }
        if (WEFT_UNLIKELY(devices->impaired) && object->context &&
            object->context->adapter->failed &&
            !(weft_call_traits[call->op] & WEFT_CALL_RELEASES)) {
            return weft_refuse(request, EIO, "the adapter has failed");
        }
    }
    bool faults =
        !TAILQ_EMPTY(&devices->hooks) || weft_choice_open(devices->engine, WEFT_CHOICE_FAIL_CALL);
    return faults && !call->continued ? weft_hooks_fail_call(request) : 0;
}

void weft_client_set_lead(struct weft_client *client, uint64_t lead_ns)
{
    client->lead_ns = lead_ns;
}

void weft_client_call(struct weft_client *client, struct weft_actor *caller, struct weft_call *call)
{
    struct weft_request request = {client, caller, call, NULL,
                                   call->bytes - WEFT_CALL_HEADER_BYTES};
    const struct handler *handler = call->op < WEFT_CALL_COUNT ? &handlers[call->op] : NULL;
    call->bytes = WEFT_CALL_HEADER_BYTES;
    weft_cache_tick(&caller->engine->cache);
    if (WEFT_UNLIKELY(!handler || request.bytes > WEFT_CALL_BODY_BYTES ||
                      request.bytes < handler->bytes)) {
        call->error = EPROTO;
    } else {
        call->bytes += handler->bytes;
        call->error = admit(&request, handler);
    }
    if (WEFT_UNLIKELY(call->error)) {
        call->count = 0;
    } else if (request.object || handler->kind == WEFT_KINDS) {
        call->error = handler->run(&request);
    }
}
