/* An id's queue pair and shared receive queue, and the attributes that connect them. */
#include "sim/verbs/cm/cm.h"

/* What the two offers agree on: the passive side has the last word. */
static uint8_t responder_resources(const struct weft_cm_handle *own)
{
    bool decided = own->passive ? own->own.qp_number != 0 : own->peer.qp_number == 0;
    return decided ? own->own.responder_resources : own->peer.initiator_depth;
}

static uint8_t initiator_depth(const struct weft_cm_handle *own)
{
    return own->passive && own->own.qp_number != 0 ? own->own.initiator_depth
                                                   : own->peer.responder_resources;
}

static int describe_init(const struct weft_cm_handle *own, struct ibv_qp_attr *attr)
{
    int mask = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT;
    attr->port_num = own->id.port_num;
    if (own->id.qp_type == IBV_QPT_UD) {
        attr->qkey = RDMA_UDP_QKEY;
        return mask | IBV_QP_QKEY;
    }
    if (own->negotiating) {
        attr->qp_access_flags =
            IBV_ACCESS_REMOTE_WRITE |
            (responder_resources(own) ? IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC : 0);
    }
    return mask | IBV_QP_ACCESS_FLAGS;
}

/* min_rnr_timer is left at 0, 655 ms, as Linux leaves it. */
static int describe_rtr(const struct weft_cm_handle *own, struct ibv_qp_attr *attr)
{
    attr->ah_attr = own->route.vector;
    attr->path_mtu = own->route.mtu;
    attr->dest_qp_num = own->peer.qp_number;
    attr->rq_psn = own->peer.psn;
    attr->max_dest_rd_atomic = responder_resources(own);
    return IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
           (own->id.qp_type == IBV_QPT_RC ? IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER : 0);
}

/* rdma_connect(3): the active side sets retry_count for both, and each the other's rnr_retry. */
static int describe_rts(const struct weft_cm_handle *own, struct ibv_qp_attr *attr)
{
    enum {
        RELIABLE = IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC
    };
    attr->sq_psn = own->own.psn;
    attr->timeout = own->timeout;
    attr->retry_cnt = own->passive ? own->peer.retry_count : own->own.retry_count;
    attr->rnr_retry = own->peer.rnr_retry_count;
    attr->max_rd_atomic = initiator_depth(own);
    return IBV_QP_STATE | IBV_QP_SQ_PSN | (own->id.qp_type == IBV_QPT_RC ? RELIABLE : 0);
}

int rdma_init_qp_attr(struct rdma_cm_id *id, struct ibv_qp_attr *qp_attr, int *qp_attr_mask)
{
    const struct weft_cm_handle *own = weft_cm_of(id);
    enum ibv_qp_state state = qp_attr->qp_state;
    bool datagram = id->qp_type == IBV_QPT_UD;
    if (!id->verbs || state < IBV_QPS_INIT || state > IBV_QPS_RTS ||
        (state != IBV_QPS_INIT && !datagram && own->peer.qp_number == 0)) {
        return rdma_seterrno(weft_cm_refuse(
            id, EINVAL,
            "rdma_init_qp_attr describes INIT once the id has a device, and RTR and RTS once the "
            "peer has been heard from",
            WEFT_CALLER));
    }
    *qp_attr = (struct ibv_qp_attr){.qp_state = state};
    if (state == IBV_QPS_INIT) {
        *qp_attr_mask = describe_init(own, qp_attr);
    } else if (state == IBV_QPS_RTR) {
        *qp_attr_mask = datagram ? IBV_QP_STATE : describe_rtr(own, qp_attr);
    } else {
        *qp_attr_mask = describe_rts(own, qp_attr);
    }
    return 0;
}

static int raise_qp(struct rdma_cm_id *id, struct ibv_qp *qp, enum ibv_qp_state last)
{
    int error = 0;
    for (enum ibv_qp_state state = IBV_QPS_INIT; !error && state <= last; state++) {
        struct ibv_qp_attr attr = {.qp_state = state};
        int mask;
        error = rdma_init_qp_attr(id, &attr, &mask) ? errno : ibv_modify_qp(qp, &attr, mask);
    }
    return error;
}

int weft_cm_qp_connect(struct rdma_cm_id *id)
{
    return id->qp && id->qp_type != IBV_QPT_UD ? raise_qp(id, id->qp, IBV_QPS_RTS) : 0;
}

int weft_cm_qp_fail(struct rdma_cm_id *id)
{
    return id->qp
               ? ibv_modify_qp(id->qp, &(struct ibv_qp_attr){.qp_state = IBV_QPS_ERR}, IBV_QP_STATE)
               : 0;
}

/* Makes a completion queue with its own channel, unless there is one or none is needed. */
static int ensure_cq(struct rdma_cm_id *id, uint32_t entries, struct ibv_cq **cq,
                     struct ibv_comp_channel **channel)
{
    if (*cq || entries == 0) {
        return 0;
    }
    *channel = ibv_create_comp_channel(id->verbs);
    *cq = *channel ? ibv_create_cq(id->verbs, (int)entries, id, *channel, 0) : NULL;
    return *cq ? 0 : errno;
}

static void drop_cq(struct ibv_cq **cq, struct ibv_comp_channel **channel)
{
    if (*cq) {
        ibv_destroy_cq(*cq);
    }
    if (*channel) {
        ibv_destroy_comp_channel(*channel);
    }
    *cq = NULL;
    *channel = NULL;
}

static int create_queues(struct rdma_cm_id *id, struct ibv_qp_init_attr_ex *attr)
{
    int error = ensure_cq(id, attr->send_cq ? 0 : attr->cap.max_send_wr, &id->send_cq,
                          &id->send_cq_channel);
    error = error ? error
                  : ensure_cq(id, attr->recv_cq ? 0 : attr->cap.max_recv_wr, &id->recv_cq,
                              &id->recv_cq_channel);
    if (error) {
        return error;
    }
    attr->send_cq = attr->send_cq ? attr->send_cq : id->send_cq;
    attr->recv_cq = attr->recv_cq ? attr->recv_cq : id->recv_cq;
    attr->srq = attr->srq ? attr->srq : id->srq;
    id->qp = ibv_create_qp_ex(id->verbs, attr);
    return id->qp ? raise_qp(id, id->qp, id->qp_type == IBV_QPT_UD ? IBV_QPS_RTS : IBV_QPS_INIT)
                  : errno;
}

int rdma_create_qp_ex(struct rdma_cm_id *id, struct ibv_qp_init_attr_ex *qp_init_attr)
{
    struct ibv_qp_init_attr_ex *attr = qp_init_attr;
    if (!(attr->comp_mask & IBV_QP_INIT_ATTR_PD) || !attr->pd) {
        attr->comp_mask |= IBV_QP_INIT_ATTR_PD;
        attr->pd = id->pd;
    }
    const char *problem = NULL;
    if (!id->verbs) {
        problem = "the id has no device yet: resolve or bind an address, and read the event";
    } else if (id->qp) {
        problem = "the id has a queue pair already";
    } else if (attr->pd->context != id->verbs) {
        problem = "the protection domain must come from the id's own context, id->verbs";
    }
    if (problem) {
        return rdma_seterrno(weft_cm_refuse(id, EINVAL, problem, WEFT_CALLER));
    }
    if (attr->qp_type == IBV_QPT_UC && id->qp_type == IBV_QPT_RC) {
        id->qp_type = IBV_QPT_UC;
    }
    int error = create_queues(id, attr);
    if (error) {
        rdma_destroy_qp(id);
    } else {
        id->pd = attr->pd;
    }
    return rdma_seterrno(error);
}

int rdma_create_qp(struct rdma_cm_id *id, struct ibv_pd *pd, struct ibv_qp_init_attr *qp_init_attr)
{
    struct ibv_qp_init_attr_ex attr = {0};
    memcpy(&attr, qp_init_attr, sizeof *qp_init_attr);
    attr.comp_mask = IBV_QP_INIT_ATTR_PD;
    attr.pd = pd;
    int result = rdma_create_qp_ex(id, &attr);
    memcpy(qp_init_attr, &attr, sizeof *qp_init_attr);
    return result;
}

void rdma_destroy_qp(struct rdma_cm_id *id)
{
    if (id->qp) {
        ibv_destroy_qp(id->qp);
        id->qp = NULL;
    }
    drop_cq(&id->send_cq, &id->send_cq_channel);
    drop_cq(&id->recv_cq, &id->recv_cq_channel);
}

int rdma_create_srq_ex(struct rdma_cm_id *id, struct ibv_srq_init_attr_ex *attr)
{
    if (!id->verbs || id->srq) {
        return rdma_seterrno(weft_cm_refuse(
            id, EINVAL, "the id has no device, or a shared receive queue already", WEFT_CALLER));
    }
    if (!(attr->comp_mask & IBV_SRQ_INIT_ATTR_PD) || !attr->pd) {
        attr->comp_mask |= IBV_SRQ_INIT_ATTR_PD;
        attr->pd = id->pd;
    }
    id->srq = ibv_create_srq_ex(id->verbs, attr);
    return id->srq ? 0 : -1;
}

int rdma_create_srq(struct rdma_cm_id *id, struct ibv_pd *pd, struct ibv_srq_init_attr *attr)
{
    struct ibv_srq_init_attr_ex extended = {.srq_context = attr->srq_context,
                                            .attr = attr->attr,
                                            .comp_mask = IBV_SRQ_INIT_ATTR_PD,
                                            .pd = pd};
    int result = rdma_create_srq_ex(id, &extended);
    attr->attr = extended.attr;
    return result;
}

void rdma_destroy_srq(struct rdma_cm_id *id)
{
    ibv_destroy_srq(id->srq);
    id->srq = NULL;
}
