/* Flattens chains of work requests into as few calls as hold them. */
#include "sim/verbs/library.h"

static void set_operands(struct weft_send_request *request, const struct ibv_qp *qp,
                         const struct ibv_send_wr *wr)
{
    if (qp->qp_type == IBV_QPT_UD) {
        request->ud.ah = weft_handle_of(wr->wr.ud.ah);
        request->ud.qpn = wr->wr.ud.remote_qpn;
        request->ud.qkey = wr->wr.ud.remote_qkey;
        return;
    }
    switch (wr->opcode) {
    case IBV_WR_RDMA_WRITE:
    case IBV_WR_RDMA_WRITE_WITH_IMM:
    case IBV_WR_RDMA_READ:
        request->remote_address = wr->wr.rdma.remote_addr;
        request->rkey = wr->wr.rdma.rkey;
        break;
    case IBV_WR_ATOMIC_CMP_AND_SWP:
    case IBV_WR_ATOMIC_FETCH_AND_ADD:
        request->remote_address = wr->wr.atomic.remote_addr;
        request->rkey = wr->wr.atomic.rkey;
        request->atomic.compare_add = wr->wr.atomic.compare_add;
        request->atomic.swap = wr->opcode == IBV_WR_ATOMIC_CMP_AND_SWP ? wr->wr.atomic.swap : 0;
        break;
    case IBV_WR_BIND_MW:
        weft_request_set_bind(request, wr->bind_mw.mw, wr->bind_mw.rkey, &wr->bind_mw.bind_info,
                              IBV_MW_TYPE_2);
        break;
    default:
        break;
    }
}

static size_t put_sges(void *to, const struct ibv_sge *sges, uint32_t count)
{
    for (uint32_t i = 0; count <= WEFT_MAX_SGE && i < count; i++) {
        ((struct ibv_sge *)to)[i] = sges[i];
    }
    return weft_sge_list_bytes(count);
}

/* Returns the bytes used. */
static size_t flatten_send(struct weft_send_request *request, const struct ibv_qp *qp,
                           const struct ibv_send_wr *wr)
{
    enum {
        CARRIES = 1 << IBV_WR_RDMA_WRITE | 1 << IBV_WR_RDMA_WRITE_WITH_IMM | 1 << IBV_WR_SEND |
                  1 << IBV_WR_SEND_WITH_IMM | 1 << IBV_WR_SEND_WITH_INV,
        LOCAL = 1 << IBV_WR_BIND_MW | 1 << IBV_WR_LOCAL_INV,
        IMMEDIATE = 1 << IBV_WR_RDMA_WRITE_WITH_IMM | 1 << IBV_WR_SEND_WITH_IMM |
                    1 << IBV_WR_SEND_WITH_INV | 1 << IBV_WR_LOCAL_INV,
    };
    uint32_t kind = (unsigned)wr->opcode < 32 ? 1u << wr->opcode : 0;
    *request = (struct weft_send_request){
        .wr_id = wr->wr_id,
        .opcode = wr->opcode,
        .flags = kind & CARRIES ? wr->send_flags : wr->send_flags & ~(uint32_t)IBV_SEND_INLINE,
        .sge_count = kind & LOCAL ? 0 : (uint32_t)wr->num_sge,
        .immediate = kind & IMMEDIATE ? wr->imm_data : 0,
    };
    set_operands(request, qp, wr);
    if (!(request->flags & IBV_SEND_INLINE)) {
        return sizeof *request + put_sges(request + 1, wr->sg_list, request->sge_count);
    }
    for (uint32_t i = 0; request->sge_count <= WEFT_MAX_SGE && i < request->sge_count; i++) {
        weft_request_add_inline(request, (const void *)(uintptr_t)wr->sg_list[i].addr,
                                wr->sg_list[i].length);
    }
    return sizeof *request + weft_send_request_tail(request);
}

static bool has_room(const struct weft_call *call)
{
    return call->bytes + WEFT_LARGEST_REQUEST <= sizeof *call;
}

static int post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
    const struct weft_verbs_block *block = weft_block_of(qp);
    struct weft_call call;
    for (bool continued = false; wr; continued = true) {
        struct ibv_send_wr *first = wr;
        weft_call_begin(&call, WEFT_CALL_POST_SEND, block->handle, 0);
        call.continued = continued;
        for (; wr && has_room(&call); wr = wr->next, call.count++) {
            call.bytes += (uint32_t)flatten_send((void *)((char *)&call + call.bytes), qp, wr);
        }
        if (weft_call_make(block->port, &call, WEFT_CALLER)) {
            for (*bad_wr = first; call.count > 0; call.count--) {
                *bad_wr = (*bad_wr)->next;
            }
            return call.error;
        }
    }
    return 0;
}

static inline int post_receives(const struct weft_verbs_block *block, enum weft_call_op op,
                                struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr,
                                struct weft_caller caller)
{
    struct weft_call call;
    for (bool continued = false; wr; continued = true) {
        struct ibv_recv_wr *first = wr;
        weft_call_begin(&call, op, block->handle, 0);
        call.continued = continued;
        for (; wr && has_room(&call); wr = wr->next, call.count++) {
            struct weft_recv_request *request = (void *)((char *)&call + call.bytes);
            *request = (struct weft_recv_request){wr->wr_id, (uint32_t)wr->num_sge};
            call.bytes += (uint32_t)(sizeof *request +
                                     put_sges(request + 1, wr->sg_list, (uint32_t)wr->num_sge));
        }
        if (weft_call_make(block->port, &call, caller)) {
            for (*bad_wr = first; call.count > 0; call.count--) {
                *bad_wr = (*bad_wr)->next;
            }
            return call.error;
        }
    }
    return 0;
}

static int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
    return post_receives(weft_block_of(qp), WEFT_CALL_POST_RECV, wr, bad_wr, WEFT_CALLER);
}

static int post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
    return post_receives(weft_block_of(srq), WEFT_CALL_POST_SRQ_RECV, wr, bad_wr, WEFT_CALLER);
}

void weft_library_set_post_ops(struct verbs_context *context)
{
    context->context.ops.post_send = post_send;
    context->context.ops.post_recv = post_recv;
    context->context.ops.post_srq_recv = post_srq_recv;
}
