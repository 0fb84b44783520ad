/* Protection domains, memory regions and memory windows. */
#include "sim/verbs/library.h"

#undef ibv_reg_mr
#undef ibv_reg_mr_iova

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
    const struct weft_verbs_block *block = weft_context_block(context);
    struct ibv_pd *pd = weft_block_create(block->port, sizeof *pd);
    struct weft_call call;
    weft_call_begin(&call, WEFT_CALL_ALLOC_PD, block->handle, 0);
    if (!weft_block_open(pd, &call, WEFT_CALLER)) {
        return NULL;
    }
    *pd = (struct ibv_pd){context, call.handle};
    return pd;
}

int ibv_dealloc_pd(struct ibv_pd *pd)
{
    return weft_block_close(pd, WEFT_CALL_DEALLOC_PD, WEFT_CALLER);
}

static struct ibv_mr *register_region(struct ibv_pd *pd, void *address, size_t length,
                                      uint64_t iova, unsigned access, struct weft_caller caller)
{
    const struct weft_verbs_block *block = weft_block_of(pd);
    struct ibv_mr *mr = weft_block_create(block->port, sizeof *mr);
    struct weft_call call;
    WEFT_CALL_BEGIN(&call, REG_MR, block, mr);
    call.mr.address = (uintptr_t)address;
    call.mr.length = length;
    call.mr.iova = iova;
    call.mr.access = access;
    if (!weft_block_open(mr, &call, caller)) {
        return NULL;
    }
    *mr = (struct ibv_mr){pd->context, pd, address, length, call.handle, call.mr.key, call.mr.key};
    return mr;
}

struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *addr, size_t length, int access)
{
    return register_region(pd, addr, length, (uintptr_t)addr, (unsigned)access, WEFT_CALLER);
}

struct ibv_mr *ibv_reg_mr_iova(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
                               int access)
{
    return register_region(pd, addr, length, iova, (unsigned)access, WEFT_CALLER);
}

struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
                                unsigned access)
{
    return register_region(pd, addr, length, iova, access, WEFT_CALLER);
}

int ibv_rereg_mr(struct ibv_mr *mr, int flags, struct ibv_pd *pd, void *addr, size_t length,
                 int access)
{
    const struct weft_verbs_block *block = weft_block_of(mr);
    bool moves = flags & IBV_REREG_MR_CHANGE_TRANSLATION;
    if ((flags & ~IBV_REREG_MR_FLAGS_SUPPORTED) || (moves && (!addr || length == 0)) ||
        (access && !(flags & IBV_REREG_MR_CHANGE_ACCESS))) {
        weft_library_refuse(block->port, EINVAL,
                            "the flags of ibv_rereg_mr do not agree with its arguments",
                            WEFT_CALLER);
        return IBV_REREG_MR_ERR_INPUT;
    }
    struct weft_call call;
    WEFT_CALL_BEGIN(&call, REREG_MR, block, mr);
    call.mr.changes = (uint32_t)flags;
    call.mr.pd = flags & IBV_REREG_MR_CHANGE_PD ? weft_handle_of(pd) : 0;
    call.mr.address = (uintptr_t)addr;
    call.mr.length = length;
    call.mr.access = (uint32_t)access;
    if (weft_call_make(block->port, &call, WEFT_CALLER)) {
        return IBV_REREG_MR_ERR_CMD;
    }
    mr->pd = flags & IBV_REREG_MR_CHANGE_PD ? pd : mr->pd;
    mr->addr = moves ? addr : mr->addr;
    mr->length = moves ? length : mr->length;
    return 0;
}

int ibv_dereg_mr(struct ibv_mr *mr)
{
    return weft_block_close(mr, WEFT_CALL_DEREG_MR, WEFT_CALLER);
}

static struct ibv_mw *alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type)
{
    const struct weft_verbs_block *block = weft_block_of(pd);
    struct ibv_mw *mw = weft_block_create(block->port, sizeof *mw);
    struct weft_call call;
    WEFT_CALL_BEGIN(&call, ALLOC_MW, block, mr);
    call.mr.access = type;
    if (!weft_block_open(mw, &call, WEFT_CALLER)) {
        return NULL;
    }
    *mw = (struct ibv_mw){pd->context, pd, call.mr.key, call.handle, type};
    return mw;
}

static int dealloc_mw(struct ibv_mw *mw)
{
    return weft_block_close(mw, WEFT_CALL_DEALLOC_MW, WEFT_CALLER);
}

static int bind_mw(struct ibv_qp *qp, struct ibv_mw *mw, struct ibv_mw_bind *bind)
{
    const struct weft_verbs_block *block = weft_block_of(qp);
    struct weft_call call;
    struct weft_send_request *request = (struct weft_send_request *)call.body;
    weft_call_begin(&call, WEFT_CALL_POST_SEND, block->handle, sizeof *request);
    call.count = 1;
    request->wr_id = bind->wr_id;
    request->opcode = IBV_WR_BIND_MW;
    request->flags = bind->send_flags & ~(uint32_t)IBV_SEND_INLINE;
    uint32_t rkey = ibv_inc_rkey(mw->rkey);
    weft_request_set_bind(request, mw, rkey, &bind->bind_info, IBV_MW_TYPE_1);
    int error = weft_call_make(block->port, &call, WEFT_CALLER);
    if (!error) {
        mw->rkey = rkey;
    }
    return error;
}

void weft_library_set_memory_ops(struct verbs_context *context)
{
    context->context.ops.alloc_mw = alloc_mw;
    context->context.ops.dealloc_mw = dealloc_mw;
    context->context.ops.bind_mw = bind_mw;
}

/* Registration pins no page here, so fork needs no preparation. */
int ibv_fork_init(void)
{
    return 0;
}

enum ibv_fork_status ibv_is_fork_initialized(void)
{
    return IBV_FORK_UNNEEDED;
}
