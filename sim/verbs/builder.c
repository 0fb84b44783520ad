/* The ibv_wr_* interface: requests collect in the library until ibv_wr_complete posts them all. */
#include <stdlib.h>

#include "sim/verbs/library.h"

struct batch {
    size_t capacity;
    size_t last; /* Where the request being built starts. */
    uint32_t count;
    int error;
    uint64_t requests[];
};

static struct batch *batch_of(struct ibv_qp_ex *qp)
{
    return weft_block_of(qp)->extra;
}

static struct weft_send_request *request_at(struct batch *batch, size_t offset)
{
    return (struct weft_send_request *)((char *)batch->requests + offset);
}

static size_t request_bytes(const struct weft_send_request *request)
{
    return sizeof *request + weft_send_request_tail(request);
}

/* False if there is no memory. */
static bool reserve(struct ibv_qp_ex *qp, size_t bytes)
{
    struct batch *batch = batch_of(qp);
    if (batch && batch->capacity >= bytes) {
        return true;
    }
    struct batch *larger = realloc(batch, sizeof *batch + 2 * bytes);
    if (!larger) {
        return false;
    }
    if (!batch) {
        memset(larger, 0, sizeof *larger);
    }
    larger->capacity = 2 * bytes;
    weft_block_of(qp)->extra = larger;
    return true;
}

static void wr_start(struct ibv_qp_ex *qp)
{
    pthread_mutex_lock(&qp->qp_base.mutex);
    if (reserve(qp, WEFT_LARGEST_REQUEST)) {
        *batch_of(qp) = (struct batch){.capacity = batch_of(qp)->capacity};
    }
}

static void wr_abort(struct ibv_qp_ex *qp)
{
    pthread_mutex_unlock(&qp->qp_base.mutex);
}

/* The request being built, or NULL if the batch has failed. */
static struct weft_send_request *current(struct ibv_qp_ex *qp)
{
    struct batch *batch = batch_of(qp);
    if (batch && batch->count == 0) {
        batch->error = EINVAL;
    }
    return batch && !batch->error ? request_at(batch, batch->last) : NULL;
}

static struct weft_send_request *add(struct ibv_qp_ex *qp, enum ibv_wr_opcode opcode, uint32_t rkey,
                                     uint64_t remote_address, uint32_t immediate)
{
    struct batch *batch = batch_of(qp);
    if (!batch || batch->error) {
        return NULL;
    }
    size_t start = batch->count ? batch->last + request_bytes(request_at(batch, batch->last)) : 0;
    if (!reserve(qp, start + WEFT_LARGEST_REQUEST)) {
        batch->error = ENOMEM;
        return NULL;
    }
    batch = batch_of(qp);
    batch->last = start;
    batch->count++;
    struct weft_send_request *request = request_at(batch, start);
    *request = (struct weft_send_request){.wr_id = qp->wr_id,
                                          .opcode = opcode,
                                          .flags = qp->wr_flags & ~(uint32_t)IBV_SEND_INLINE,
                                          .immediate = immediate,
                                          .rkey = rkey,
                                          .remote_address = remote_address};
    return request;
}

static void add_atomic(struct ibv_qp_ex *qp, enum ibv_wr_opcode opcode, uint32_t rkey,
                       uint64_t address, uint64_t compare_add, uint64_t swap)
{
    struct weft_send_request *request = add(qp, opcode, rkey, address, 0);
    if (request) {
        request->atomic.compare_add = compare_add;
        request->atomic.swap = swap;
    }
}

static void wr_atomic_cmp_swp(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address,
                              uint64_t compare, uint64_t swap)
{
    add_atomic(qp, IBV_WR_ATOMIC_CMP_AND_SWP, rkey, address, compare, swap);
}

static void wr_atomic_fetch_add(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address,
                                uint64_t addend)
{
    add_atomic(qp, IBV_WR_ATOMIC_FETCH_AND_ADD, rkey, address, addend, 0);
}

static void wr_bind_mw(struct ibv_qp_ex *qp, struct ibv_mw *mw, uint32_t rkey,
                       const struct ibv_mw_bind_info *info)
{
    struct weft_send_request *request = add(qp, IBV_WR_BIND_MW, 0, 0, 0);
    if (request) {
        weft_request_set_bind(request, mw, rkey, info, IBV_MW_TYPE_2);
    }
}

static void wr_local_inv(struct ibv_qp_ex *qp, uint32_t rkey)
{
    add(qp, IBV_WR_LOCAL_INV, 0, 0, rkey);
}

static void wr_rdma_read(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address)
{
    add(qp, IBV_WR_RDMA_READ, rkey, address, 0);
}

static void wr_rdma_write(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address)
{
    add(qp, IBV_WR_RDMA_WRITE, rkey, address, 0);
}

static void wr_rdma_write_imm(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address,
                              __be32 immediate)
{
    add(qp, IBV_WR_RDMA_WRITE_WITH_IMM, rkey, address, immediate);
}

static void wr_send(struct ibv_qp_ex *qp)
{
    add(qp, IBV_WR_SEND, 0, 0, 0);
}

static void wr_send_imm(struct ibv_qp_ex *qp, __be32 immediate)
{
    add(qp, IBV_WR_SEND_WITH_IMM, 0, 0, immediate);
}

static void wr_send_inv(struct ibv_qp_ex *qp, uint32_t rkey)
{
    add(qp, IBV_WR_SEND_WITH_INV, 0, 0, rkey);
}

static void wr_set_ud_addr(struct ibv_qp_ex *qp, struct ibv_ah *ah, uint32_t qpn, uint32_t qkey)
{
    struct weft_send_request *request = current(qp);
    if (request) {
        request->ud.ah = weft_handle_of(ah);
        request->ud.qpn = qpn;
        request->ud.qkey = qkey;
    }
}

static void wr_set_inline_data_list(struct ibv_qp_ex *qp, size_t count,
                                    const struct ibv_data_buf *parts)
{
    struct weft_send_request *request = current(qp);
    if (request) {
        request->flags |= IBV_SEND_INLINE;
        for (size_t i = 0; i < count; i++) {
            weft_request_add_inline(request, parts[i].addr, parts[i].length);
        }
    }
}

static void wr_set_inline_data(struct ibv_qp_ex *qp, void *data, size_t length)
{
    wr_set_inline_data_list(qp, 1, &(struct ibv_data_buf){data, length});
}

static void wr_set_sge_list(struct ibv_qp_ex *qp, size_t count, const struct ibv_sge *sges)
{
    struct weft_send_request *request = current(qp);
    if (request && count > 0) {
        request->sge_count = (uint32_t)WEFT_MIN(count, UINT32_MAX);
        memcpy(request + 1, sges, weft_sge_list_bytes(count));
    }
}

static void wr_set_sge(struct ibv_qp_ex *qp, uint32_t lkey, uint64_t address, uint32_t length)
{
    wr_set_sge_list(qp, 1, &(struct ibv_sge){address, length, lkey});
}

static int submit(const struct weft_verbs_block *block, struct batch *batch,
                  struct weft_caller caller)
{
    struct weft_call call;
    size_t offset = 0;
    int error = 0;
    for (uint32_t left = batch->count; left > 0 && !error;) {
        weft_call_begin(&call, WEFT_CALL_POST_SEND, block->handle, 0);
        call.continued = offset > 0;
        call.whole = true;
        call.batch = left;
        for (; left > 0 && call.bytes + WEFT_LARGEST_REQUEST <= sizeof call; left--, call.count++) {
            size_t bytes = request_bytes(request_at(batch, offset));
            memcpy((char *)&call + call.bytes, request_at(batch, offset), bytes);
            call.bytes += (uint32_t)bytes;
            offset += bytes;
        }
        error = weft_call_make(block->port, &call, caller);
    }
    return error;
}

static int wr_complete(struct ibv_qp_ex *qp)
{
    struct batch *batch = batch_of(qp);
    int error = batch ? batch->error : ENOMEM;
    error = error ? error : submit(weft_block_of(qp), batch, WEFT_CALLER);
    wr_abort(qp);
    return error;
}

void weft_library_set_builder_ops(struct ibv_qp_ex *qp)
{
    pthread_mutex_init(&qp->qp_base.mutex, NULL);
    qp->wr_start = wr_start;
    qp->wr_complete = wr_complete;
    qp->wr_abort = wr_abort;
    qp->wr_atomic_cmp_swp = wr_atomic_cmp_swp;
    qp->wr_atomic_fetch_add = wr_atomic_fetch_add;
    qp->wr_bind_mw = wr_bind_mw;
    qp->wr_local_inv = wr_local_inv;
    qp->wr_rdma_read = wr_rdma_read;
    qp->wr_rdma_write = wr_rdma_write;
    qp->wr_rdma_write_imm = wr_rdma_write_imm;
    qp->wr_send = wr_send;
    qp->wr_send_imm = wr_send_imm;
    qp->wr_send_inv = wr_send_inv;
    qp->wr_set_ud_addr = wr_set_ud_addr;
    qp->wr_set_inline_data = wr_set_inline_data;
    qp->wr_set_inline_data_list = wr_set_inline_data_list;
    qp->wr_set_sge = wr_set_sge;
    qp->wr_set_sge_list = wr_set_sge_list;
}
