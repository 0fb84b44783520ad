/* Queue pairs and shared receive queues. */
#include "sim/verbs/library.h"

/* `bytes` is the size of a structure that starts as struct ibv_qp does. */
static struct ibv_qp *create(struct ibv_pd *pd, struct ibv_qp_init_attr *attr,
                             uint32_t create_flags, size_t bytes, struct weft_caller caller)
{
    const struct weft_verbs_block *block = weft_block_of(pd);
    struct ibv_qp *own = weft_block_create_as(block->port, bytes, attr->qp_type == IBV_QPT_UD);
    struct weft_call call;
    WEFT_CALL_BEGIN(&call, CREATE_QP, block, create_qp);
    call.create_qp.cookie = (uintptr_t)own;
    call.create_qp.cap = attr->cap;
    call.create_qp.type = attr->qp_type;
    call.create_qp.send_cq = weft_handle_of(attr->send_cq);
    call.create_qp.recv_cq = weft_handle_of(attr->recv_cq);
    call.create_qp.srq = weft_handle_of(attr->srq);
    call.create_qp.signal_all = attr->sq_sig_all != 0;
    call.create_qp.block_own_multicast = create_flags & IBV_QP_CREATE_BLOCK_SELF_MCAST_LB;
    if (!weft_block_open(own, &call, caller)) {
        return NULL;
    }
    attr->cap = call.create_qp.cap;
    weft_block_of(own)->flag = call.create_qp.signal_all;
    *own = (struct ibv_qp){.context = pd->context,
                           .qp_context = attr->qp_context,
                           .pd = pd,
                           .send_cq = attr->send_cq,
                           .recv_cq = attr->recv_cq,
                           .srq = attr->srq,
                           .handle = call.handle,
                           .qp_num = call.create_qp.number,
                           .state = IBV_QPS_RESET,
                           .qp_type = attr->qp_type};
    return own;
}

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *qp_init_attr)
{
    return create(pd, qp_init_attr, 0, sizeof(struct ibv_qp), WEFT_CALLER);
}

static uint64_t send_ops_of(enum ibv_qp_type type)
{
    enum {
        UD = IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM,
        UC = UD | IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM |
             IBV_QP_EX_WITH_LOCAL_INV | IBV_QP_EX_WITH_BIND_MW | IBV_QP_EX_WITH_SEND_WITH_INV,
        RC = UC | IBV_QP_EX_WITH_RDMA_READ | IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP |
             IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD,
    };
    if (type == IBV_QPT_UD) {
        return UD;
    }
    return type == IBV_QPT_UC ? UC : RC;
}

static struct ibv_qp *create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr)
{
    enum {
        KNOWN =
            IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_CREATE_FLAGS | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS
    };
    struct weft_verbs_port *port = weft_context_block(context)->port;
    uint32_t flags = attr->comp_mask & IBV_QP_INIT_ATTR_CREATE_FLAGS ? attr->create_flags : 0;
    bool extended = attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
    if ((attr->comp_mask & ~(uint32_t)KNOWN) ||
        (flags & ~(uint32_t)IBV_QP_CREATE_BLOCK_SELF_MCAST_LB) ||
        (extended && (attr->send_ops_flags & ~send_ops_of(attr->qp_type)))) {
        weft_library_refuse(
            port, EOPNOTSUPP,
            "a bit of comp_mask, create_flags or send_ops_flags in ibv_create_qp_ex "
            "is not supported for this type of queue pair",
            WEFT_CALLER);
        return NULL;
    }
    if (!(attr->comp_mask & IBV_QP_INIT_ATTR_PD) || !attr->pd) {
        weft_library_refuse(port, EINVAL, "ibv_create_qp_ex needs IBV_QP_INIT_ATTR_PD",
                            WEFT_CALLER);
        return NULL;
    }
    struct ibv_qp_init_attr basic;
    memcpy(&basic, attr, sizeof basic);
    struct ibv_qp *own = create(attr->pd, &basic, flags,
                                extended ? sizeof(struct ibv_qp_ex) : sizeof *own, WEFT_CALLER);
    attr->cap = basic.cap;
    if (own && extended) {
        weft_library_set_builder_ops((struct ibv_qp_ex *)own);
    }
    return own;
}

struct ibv_qp_ex *ibv_qp_to_qp_ex(struct ibv_qp *qp)
{
    bool extended = weft_block_of(qp)->bytes > sizeof(struct weft_verbs_block) + sizeof *qp;
    return extended ? (struct ibv_qp_ex *)qp : NULL;
}

int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask)
{
    const struct weft_verbs_block *block = weft_block_of(qp);
    struct weft_call call;
    WEFT_CALL_BEGIN(&call, MODIFY_QP, block, qp);
    call.qp.attr = *attr;
    call.qp.mask = (uint32_t)attr_mask;
    int error = weft_call_make(block->port, &call, WEFT_CALLER);
    if (!error && (attr_mask & IBV_QP_STATE)) {
        qp->state = attr->qp_state;
    }
    return error;
}

int ibv_query_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask,
                 struct ibv_qp_init_attr *init_attr)
{
    const struct weft_verbs_block *block = weft_block_of(qp);
    struct weft_call call;
    WEFT_CALL_BEGIN(&call, QUERY_QP, block, qp);
    int error = weft_call_make(block->port, &call, WEFT_CALLER);
    if (error) {
        return error;
    }
    *attr = call.qp.attr;
    *init_attr = (struct ibv_qp_init_attr){qp->qp_context, qp->send_cq, qp->recv_cq,     qp->srq,
                                           attr->cap,      qp->qp_type, (int)block->flag};
    if (attr_mask & IBV_QP_STATE) {
        qp->state = attr->qp_state;
    }
    return 0;
}

/* As on most adapters, nothing is promised. */
int ibv_query_qp_data_in_order(struct ibv_qp *, enum ibv_wr_opcode, uint32_t)
{
    return 0;
}

int ibv_destroy_qp(struct ibv_qp *qp)
{
    return weft_block_close(qp, WEFT_CALL_DESTROY_QP, WEFT_CALLER);
}

static int change_group(struct ibv_qp *qp, enum weft_call_op op, const union ibv_gid *gid,
                        uint16_t lid, struct weft_caller caller)
{
    const struct weft_verbs_block *block = weft_block_of(qp);
    struct weft_call call;
    weft_call_begin(&call, op, block->handle, sizeof call.group);
    call.group.gid = *gid;
    call.group.lid = lid;
    return weft_call_make(block->port, &call, caller);
}

int ibv_attach_mcast(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid)
{
    return change_group(qp, WEFT_CALL_ATTACH_MCAST, gid, lid, WEFT_CALLER);
}

int ibv_detach_mcast(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid)
{
    return change_group(qp, WEFT_CALL_DETACH_MCAST, gid, lid, WEFT_CALLER);
}

struct ibv_srq *ibv_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *srq_init_attr)
{
    const struct weft_verbs_block *block = weft_block_of(pd);
    struct ibv_srq *srq = weft_block_create(block->port, sizeof *srq);
    struct weft_call call;
    WEFT_CALL_BEGIN(&call, CREATE_SRQ, block, srq);
    call.srq.cookie = (uintptr_t)srq;
    call.srq.attr = srq_init_attr->attr;
    if (!weft_block_open(srq, &call, WEFT_CALLER)) {
        return NULL;
    }
    srq_init_attr->attr = call.srq.attr;
    *srq = (struct ibv_srq){.context = pd->context,
                            .srq_context = srq_init_attr->srq_context,
                            .pd = pd,
                            .handle = call.handle};
    return srq;
}

int ibv_modify_srq(struct ibv_srq *srq, struct ibv_srq_attr *srq_attr, int srq_attr_mask)
{
    const struct weft_verbs_block *block = weft_block_of(srq);
    struct weft_call call;
    WEFT_CALL_BEGIN(&call, MODIFY_SRQ, block, srq);
    call.srq.attr = *srq_attr;
    call.srq.mask = (uint32_t)srq_attr_mask;
    return weft_call_make(block->port, &call, WEFT_CALLER);
}

int ibv_query_srq(struct ibv_srq *srq, struct ibv_srq_attr *srq_attr)
{
    const struct weft_verbs_block *block = weft_block_of(srq);
    struct weft_call call;
    WEFT_CALL_BEGIN(&call, QUERY_SRQ, block, srq);
    int error = weft_call_make(block->port, &call, WEFT_CALLER);
    if (!error) {
        *srq_attr = call.srq.attr;
    }
    return error;
}

int ibv_destroy_srq(struct ibv_srq *srq)
{
    return weft_block_close(srq, WEFT_CALL_DESTROY_SRQ, WEFT_CALLER);
}

void weft_library_set_qp_ops(struct verbs_context *context)
{
    context->create_qp_ex = create_qp_ex;
}
