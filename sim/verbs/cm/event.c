/* Reading events, and what the library does for some of them first. */
#include "sim/verbs/cm/cm.h"

struct event {
    struct rdma_cm_event event;
    struct rdma_cm_id *charged; /* The id that cannot be destroyed until this is acknowledged. */
    uint8_t private_data[WEFT_CM_PRIVATE_BYTES];
};

static void set_parameters(struct event *own, const struct weft_cm_call *reply)
{
    const struct weft_cm_offer *offer = &reply->offer;
    struct rdma_cm_event *event = &own->event;
    const void *data = offer->private_bytes ? memcpy(own->private_data, offer->private_data,
                                                     sizeof own->private_data)
                                            : NULL;
    if (event->id->qp_type == IBV_QPT_UD) {
        event->param.ud = (struct rdma_ud_param){data, offer->private_bytes, reply->route.vector,
                                                 offer->qp_number, RDMA_UDP_QKEY};
        return;
    }
    /* rdma_get_cm_event(3): the depths are given as this side should use them. */
    event->param.conn = (struct rdma_conn_param){.private_data = data,
                                                 .private_data_len = offer->private_bytes,
                                                 .responder_resources = offer->initiator_depth,
                                                 .initiator_depth = offer->responder_resources,
                                                 .flow_control = offer->flow_control,
                                                 .retry_count = offer->retry_count,
                                                 .rnr_retry_count = offer->rnr_retry_count,
                                                 .srq = offer->srq,
                                                 .qp_num = offer->qp_number};
}

static void fail_as(struct rdma_cm_event *event, enum rdma_cm_event_type type, int error)
{
    if (error) {
        event->event = type;
        event->status = -error;
    }
}

/* An id with a queue pair is connected for its owner, who sees only ESTABLISHED. */
static void take_response(struct rdma_cm_event *event, struct weft_caller caller)
{
    struct rdma_cm_id *id = event->id;
    if (!id->qp) {
        return;
    }
    int error = weft_cm_qp_connect(id);
    error = error ? error : weft_cm_command(id, WEFT_CALL_CM_ESTABLISH, caller);
    event->event = RDMA_CM_EVENT_ESTABLISHED;
    fail_as(event, RDMA_CM_EVENT_CONNECT_ERROR, error);
    if (error) {
        weft_cm_of(id)->failed = true;
        weft_cm_qp_fail(id);
    }
}

/* False if the program is not to see it. */
static bool prepare(struct event *own, const struct weft_call *call, struct weft_caller caller)
{
    struct rdma_cm_event *event = &own->event;
    struct rdma_cm_id *id = own->charged;
    *event =
        (struct rdma_cm_event){.id = id, .event = call->event.type, .status = call->event.detail};
    switch (event->event) {
    case RDMA_CM_EVENT_ADDR_RESOLVED:
        fail_as(event, RDMA_CM_EVENT_ADDR_ERROR, weft_cm_adopt_route(id, &call->cm.route));
        return true;
    case RDMA_CM_EVENT_ROUTE_RESOLVED:
        id->route.path_rec = &weft_cm_of(id)->path;
        id->route.num_paths = 1;
        return true;
    case RDMA_CM_EVENT_CONNECT_REQUEST:
        event->status = 0;
        event->listen_id = id;
        event->id = weft_cm_id_for_request(id, call, caller);
        break;
    case RDMA_CM_EVENT_CONNECT_RESPONSE:
        weft_cm_of(id)->peer = call->cm.offer;
        take_response(event, caller);
        break;
    case RDMA_CM_EVENT_REJECTED:
        if (weft_cm_of(id)->failed) {
            return false;
        }
        weft_cm_qp_fail(id);
        break;
    case RDMA_CM_EVENT_ESTABLISHED:
    case RDMA_CM_EVENT_UNREACHABLE:
        if (id->qp_type != IBV_QPT_UD) {
            return true;
        }
        break;
    case RDMA_CM_EVENT_MULTICAST_JOIN:
        return weft_cm_group_joined(event, (uint32_t)call->event.detail);
    default:
        return true;
    }
    if (event->id) {
        set_parameters(own, &call->cm);
    }
    return event->id != NULL;
}

int rdma_get_cm_event(struct rdma_event_channel *channel, struct rdma_cm_event **event)
{
    const struct weft_verbs_block *block = weft_block_of(channel);
    struct event *own = weft_block_create(block->port, sizeof *own);
    if (!own) {
        return -1;
    }
    struct weft_call call;
    while (weft_call_await_event(block, WEFT_CALL_CM_GET_EVENT, channel->fd, &call, WEFT_CALLER) ==
           0) {
        own->charged = (struct rdma_cm_id *)(uintptr_t)call.event.cookie;
        if (prepare(own, &call, WEFT_CALLER)) {
            *event = &own->event;
            return 0;
        }
        weft_block_acknowledge(own->charged, 1, WEFT_CALLER);
    }
    int error = errno;
    weft_block_free(own);
    return rdma_seterrno(error);
}

int rdma_ack_cm_event(struct rdma_cm_event *event)
{
    if (!event) {
        return rdma_seterrno(EINVAL);
    }
    struct rdma_cm_id *charged = ((struct event *)event)->charged;
    weft_block_free(event);
    weft_block_acknowledge(charged, 1, WEFT_CALLER);
    return 0;
}

const char *rdma_event_str(enum rdma_cm_event_type event)
{
#define NAME(name) [RDMA_CM_EVENT_##name] = "RDMA_CM_EVENT_" #name
    static const char *const names[] = {
        NAME(ADDR_RESOLVED),   NAME(ADDR_ERROR),       NAME(ROUTE_RESOLVED), NAME(ROUTE_ERROR),
        NAME(CONNECT_REQUEST), NAME(CONNECT_RESPONSE), NAME(CONNECT_ERROR),  NAME(UNREACHABLE),
        NAME(REJECTED),        NAME(ESTABLISHED),      NAME(DISCONNECTED),   NAME(DEVICE_REMOVAL),
        NAME(MULTICAST_JOIN),  NAME(MULTICAST_ERROR),  NAME(ADDR_CHANGE),    NAME(TIMEWAIT_EXIT)};
    return (size_t)event < WEFT_COUNT_OF(names) ? names[event] : "UNKNOWN EVENT";
}
