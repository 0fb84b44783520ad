/* Connecting, accepting and disconnecting, and the synchronous endpoints built on them. */
#include <poll.h>
#include <rdma/rsocket.h>

#include "sim/verbs/cm/cm.h"

static void set_private_data(struct weft_cm_offer *offer, const void *data, uint8_t length)
{
    if (data) {
        offer->private_bytes = length;
        memcpy(offer->private_data, data, WEFT_MIN(length, sizeof offer->private_data));
    }
}

/* `asked` is all ones for as much as the device and the peer's request allow. */
static uint8_t settle_depth(const struct weft_cm_handle *own, uint8_t asked, uint8_t requested)
{
    if (asked != RDMA_MAX_RESP_RES) {
        return asked;
    }
    return own->passive ? WEFT_MIN(requested, own->device->max_rd_atomic)
                        : own->device->max_rd_atomic;
}

static int prepare_offer(struct rdma_cm_id *id, const struct rdma_conn_param *param,
                         struct weft_caller caller)
{
    static const struct rdma_conn_param defaults = {.responder_resources = RDMA_MAX_RESP_RES,
                                                    .initiator_depth = RDMA_MAX_INIT_DEPTH,
                                                    .retry_count = 7,
                                                    .rnr_retry_count = 7};
    struct weft_cm_handle *own = weft_cm_of(id);
    if (!own->device) {
        return weft_cm_refuse(
            id, EINVAL, "the id has no device yet: resolve an address and a route first", caller);
    }
    param = param ? param : &defaults;
    struct weft_cm_offer offer = {
        .qp_number = id->qp ? id->qp->qp_num : param->qp_num,
        .responder_resources =
            settle_depth(own, param->responder_resources, own->peer.initiator_depth),
        .initiator_depth = settle_depth(own, param->initiator_depth, own->peer.responder_resources),
        .flow_control = param->flow_control,
        .retry_count = WEFT_MIN(param->retry_count, 7),
        .rnr_retry_count = WEFT_MIN(param->rnr_retry_count, 7),
        .srq = id->qp ? id->qp->srq != NULL : param->srq,
        .timeout = own->timeout};
    if (WEFT_MAX(offer.responder_resources, offer.initiator_depth) > own->device->max_rd_atomic) {
        return weft_cm_refuse(
            id, EINVAL,
            "responder_resources or initiator_depth is above the device's max_qp_rd_atom", caller);
    }
    set_private_data(&offer, param->private_data, param->private_data_len);
    own->own = offer;
    own->negotiating = true;
    return 0;
}

static int send_offer(struct rdma_cm_id *id, enum weft_call_op op,
                      const struct weft_cm_offer *offer, struct weft_caller caller)
{
    struct weft_call call;
    weft_cm_begin(&call, op, id);
    call.cm.offer = *offer;
    return weft_cm_make(&call, id, caller);
}

int rdma_connect(struct rdma_cm_id *id, struct rdma_conn_param *conn_param)
{
    int error = prepare_offer(id, conn_param, WEFT_CALLER);
    error = error ? error : send_offer(id, WEFT_CALL_CM_CONNECT, &weft_cm_of(id)->own, WEFT_CALLER);
    return rdma_seterrno(weft_cm_complete(id, error));
}

int rdma_accept(struct rdma_cm_id *id, struct rdma_conn_param *conn_param)
{
    struct weft_cm_handle *own = weft_cm_of(id);
    if (!own->passive) {
        return rdma_seterrno(weft_cm_command(id, WEFT_CALL_CM_ESTABLISH, WEFT_CALLER));
    }
    int error = prepare_offer(id, conn_param, WEFT_CALLER);
    error = error ? error : weft_cm_qp_connect(id);
    if (error) {
        return rdma_seterrno(error);
    }
    error = send_offer(id, WEFT_CALL_CM_ACCEPT, &own->own, WEFT_CALLER);
    if (error) {
        weft_cm_qp_fail(id);
    }
    return rdma_seterrno(id->qp_type == IBV_QPT_UD ? error : weft_cm_complete(id, error));
}

int rdma_establish(struct rdma_cm_id *id)
{
    return rdma_seterrno(id->qp ? weft_cm_refuse(id, EINVAL,
                                                 "rdma_establish is for an id without a queue pair",
                                                 WEFT_CALLER)
                                : weft_cm_command(id, WEFT_CALL_CM_ESTABLISH, WEFT_CALLER));
}

int rdma_reject(struct rdma_cm_id *id, const void *private_data, uint8_t private_data_len)
{
    struct weft_cm_offer offer = {0};
    set_private_data(&offer, private_data, private_data_len);
    return rdma_seterrno(send_offer(id, WEFT_CALL_CM_REJECT, &offer, WEFT_CALLER));
}

int rdma_reject_ece(struct rdma_cm_id *id, const void *private_data, uint8_t private_data_len)
{
    return rdma_reject(id, private_data, private_data_len);
}

/* The device has no options for enhanced connection establishment, so none is exchanged. */
int rdma_set_local_ece(struct rdma_cm_id *id, struct ibv_ece *ece)
{
    return rdma_seterrno(!id || id->qp || !ece || !ece->vendor_id || ece->comp_mask ? EINVAL : 0);
}

int rdma_get_remote_ece(struct rdma_cm_id *id, struct ibv_ece *ece)
{
    if (!id || id->qp || !ece) {
        return rdma_seterrno(EINVAL);
    }
    *ece = (struct ibv_ece){0};
    return 0;
}

int rdma_notify(struct rdma_cm_id *id, enum ibv_event_type event)
{
    return rdma_seterrno(
        event == IBV_EVENT_COMM_EST
            ? weft_cm_command(id, WEFT_CALL_CM_NOTIFY, WEFT_CALLER)
            : weft_cm_refuse(id, EINVAL, "rdma_notify takes only IBV_EVENT_COMM_EST", WEFT_CALLER));
}

int rdma_disconnect(struct rdma_cm_id *id)
{
    int error = weft_cm_qp_fail(id);
    error = error ? error : weft_cm_command(id, WEFT_CALL_CM_DISCONNECT, WEFT_CALLER);
    return rdma_seterrno(weft_cm_complete(id, error));
}

static int prepare_listener(struct rdma_cm_id *id, const struct rdma_addrinfo *res,
                            struct ibv_pd *pd, const struct ibv_qp_init_attr *attr)
{
    struct weft_cm_handle *own = weft_cm_of(id);
    if (rdma_bind_addr(id, res->ai_src_addr)) {
        return -1;
    }
    id->pd = pd ? pd : id->pd;
    if (attr) {
        own->has_qp_template = true;
        own->qp_template = *attr;
        own->qp_template.qp_type = (enum ibv_qp_type)res->ai_qp_type;
    }
    return 0;
}

static int prepare_caller(struct rdma_cm_id *id, const struct rdma_addrinfo *res, struct ibv_pd *pd,
                          struct ibv_qp_init_attr *attr)
{
    if (rdma_resolve_addr(id, res->ai_src_addr, res->ai_dst_addr, 0) || rdma_resolve_route(id, 0)) {
        return -1;
    }
    if (attr) {
        attr->qp_type = (enum ibv_qp_type)res->ai_qp_type;
    }
    return attr ? rdma_create_qp(id, pd, attr) : 0;
}

int rdma_create_ep(struct rdma_cm_id **id, struct rdma_addrinfo *res, struct ibv_pd *pd,
                   struct ibv_qp_init_attr *qp_init_attr)
{
    struct rdma_cm_id *created;
    if (rdma_create_id(NULL, &created, NULL, (enum rdma_port_space)res->ai_port_space)) {
        return -1;
    }
    if (res->ai_flags & RAI_PASSIVE ? prepare_listener(created, res, pd, qp_init_attr)
                                    : prepare_caller(created, res, pd, qp_init_attr)) {
        int error = errno;
        rdma_destroy_ep(created);
        return rdma_seterrno(error);
    }
    *id = created;
    return 0;
}

void rdma_destroy_ep(struct rdma_cm_id *id)
{
    rdma_destroy_qp(id);
    if (id->srq) {
        rdma_destroy_srq(id);
    }
    rdma_destroy_id(id);
}

int rdma_get_request(struct rdma_cm_id *listen, struct rdma_cm_id **id)
{
    struct weft_cm_handle *own = weft_cm_of(listen);
    if (!own->synchronous) {
        return rdma_seterrno(
            weft_cm_refuse(listen, EINVAL, "rdma_get_request needs a synchronous id", WEFT_CALLER));
    }
    int error = weft_cm_complete(listen, 0);
    struct rdma_cm_event *event = listen->event;
    if (error || event->event != RDMA_CM_EVENT_CONNECT_REQUEST) {
        return rdma_seterrno(error ? error : EINVAL);
    }
    listen->event = NULL;
    event->id->event = event;
    struct ibv_qp_init_attr attr = own->qp_template;
    if (own->has_qp_template && rdma_create_qp(event->id, listen->pd, &attr)) {
        error = errno;
        rdma_destroy_id(event->id);
        return rdma_seterrno(error);
    }
    *id = event->id;
    return 0;
}

/* Without rsockets, every descriptor that a program can hold is an ordinary one. */
int rsocket(int, int, int)
{
    struct weft_verbs_port *port = weft_verbs_current_port();
    return rdma_seterrno(
        port ? weft_library_refuse(port, EOPNOTSUPP, "rsockets are not supported", WEFT_CALLER)
             : ENODEV);
}

int rpoll(struct pollfd *fds, nfds_t nfds, int timeout)
{
    return poll(fds, nfds, timeout);
}
