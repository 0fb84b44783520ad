/* Completion queues, plain and extended. */
#include "sim/verbs/library.h"

struct extended_cq {
    struct ibv_cq_ex ex;
    bool single_threaded;
    struct weft_polled current;
};

/* `bytes` is the size of a structure that starts as struct ibv_cq does. */
static void *create(struct ibv_context *context, const struct ibv_cq_init_attr_ex *attr,
                    size_t bytes, struct weft_caller caller)
{
    const struct weft_verbs_block *block = weft_context_block(context);
    struct ibv_cq *cq = weft_block_create(block->port, bytes);
    struct weft_call call;
    WEFT_CALL_BEGIN(&call, CREATE_CQ, block, cq);
    call.cq.cookie = (uintptr_t)cq;
    call.cq.entries = (int)attr->cqe;
    call.cq.channel = weft_handle_of(attr->channel);
    call.cq.vector = (int32_t)attr->comp_vector;
    call.cq.ignore_overrun = attr->flags & IBV_CREATE_CQ_ATTR_IGNORE_OVERRUN;
    if (!weft_block_open(cq, &call, caller)) {
        return NULL;
    }
    weft_block_of(cq)->flag = call.cq.flag;
    cq->context = context;
    cq->channel = attr->channel;
    cq->cq_context = attr->cq_context;
    cq->handle = call.handle;
    cq->cqe = (int)attr->cqe;
    if (cq->channel) {
        cq->channel->refcnt++;
    }
    return cq;
}

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int cqe, void *cq_context,
                             struct ibv_comp_channel *channel, int comp_vector)
{
    struct ibv_cq_init_attr_ex attr = {.cqe = (uint32_t)cqe,
                                       .cq_context = cq_context,
                                       .channel = channel,
                                       .comp_vector = (uint32_t)comp_vector};
    return create(context, &attr, sizeof(struct ibv_cq), WEFT_CALLER);
}

int ibv_resize_cq(struct ibv_cq *cq, int cqe)
{
    const struct weft_verbs_block *block = weft_block_of(cq);
    struct weft_call call;
    WEFT_CALL_BEGIN(&call, RESIZE_CQ, block, cq);
    call.cq.entries = cqe;
    int error = weft_call_make(block->port, &call, WEFT_CALLER);
    if (!error) {
        cq->cqe = cqe;
    }
    return error;
}

int ibv_destroy_cq(struct ibv_cq *cq)
{
    struct ibv_comp_channel *channel = cq->channel;
    int error = weft_block_close(cq, WEFT_CALL_DESTROY_CQ, WEFT_CALLER);
    if (!error && channel) {
        channel->refcnt--;
    }
    return error;
}

/* Leaves up to `wanted` completions in `call`. Returns how many, or minus an errno value. */
static inline int fetch(const void *cq, uint32_t wanted, bool continued, struct weft_call *call,
                        struct weft_caller caller)
{
    const struct weft_verbs_block *block = weft_block_of(cq);
    struct weft_verbs_port *port = block->port;
    if (block->flag < port->cq_flag_count && !port->cq_flags[block->flag]) {
        if (!continued) {
            port->ops->poll_empty(port, caller);
        }
        if (!port->cq_flags[block->flag]) {
            return 0;
        }
        continued = true;
    }
    weft_call_begin(call, WEFT_CALL_POLL_CQ, block->handle, 0);
    call->count = wanted;
    call->continued = continued;
    int error = weft_call_make(port, call, caller);
    return error ? -error : (int)call->count;
}

static int poll_cq(struct ibv_cq *cq, int wanted, struct ibv_wc *wc)
{
    struct weft_call call;
    int total = 0;
    while (total < wanted) {
        int count = fetch(cq, (uint32_t)(wanted - total), total > 0, &call, WEFT_CALLER);
        if (count < 0) {
            return total > 0 ? total : count;
        }
        for (int i = 0; i < count; i++) {
            wc[total++] = call.polled[i].wc;
        }
        if (count < WEFT_CALL_MAX_POLLED) {
            break;
        }
    }
    return total;
}

static int req_notify_cq(struct ibv_cq *cq, int solicited_only)
{
    const struct weft_verbs_block *block = weft_block_of(cq);
    struct weft_call call;
    WEFT_CALL_BEGIN(&call, REQ_NOTIFY_CQ, block, solicited_only);
    call.solicited_only = solicited_only != 0;
    return weft_call_make(block->port, &call, WEFT_CALLER);
}

int ibv_get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **cq, void **cq_context)
{
    struct weft_call call;
    if (weft_call_await_event(weft_block_of(channel), WEFT_CALL_GET_CQ_EVENT, channel->fd, &call,
                              WEFT_CALLER)) {
        return -1;
    }
    *cq = (struct ibv_cq *)(uintptr_t)call.event.cookie;
    *cq_context = (*cq)->cq_context;
    return 0;
}

void ibv_ack_cq_events(struct ibv_cq *cq, unsigned nevents)
{
    cq->comp_events_completed += nevents;
    weft_block_acknowledge(cq, nevents, WEFT_CALLER);
}

static struct extended_cq *extended(struct ibv_cq_ex *cq)
{
    return (struct extended_cq *)cq;
}

static int step(struct ibv_cq_ex *cq, bool continued, struct weft_caller caller)
{
    struct weft_call call;
    int count = fetch(cq, 1, continued, &call, caller);
    if (count <= 0) {
        return count == 0 ? ENOENT : -count;
    }
    extended(cq)->current = call.polled[0];
    cq->wr_id = call.polled[0].wc.wr_id;
    cq->status = call.polled[0].wc.status;
    return 0;
}

static void end_poll(struct ibv_cq_ex *cq)
{
    if (!extended(cq)->single_threaded) {
        pthread_mutex_unlock(&cq->mutex);
    }
}

static int start_poll(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *attr)
{
    if (attr && attr->comp_mask) {
        return EINVAL;
    }
    if (!extended(cq)->single_threaded) {
        pthread_mutex_lock(&cq->mutex);
    }
    int error = step(cq, false, WEFT_CALLER);
    if (error) {
        end_poll(cq);
    }
    return error;
}

static int next_poll(struct ibv_cq_ex *cq)
{
    return step(cq, true, WEFT_CALLER);
}

#define READERS(X)                                                                                 \
    X(enum ibv_wc_opcode, opcode, wc.opcode)                                                       \
    X(uint32_t, vendor_err, wc.vendor_err)                                                         \
    X(uint32_t, byte_len, wc.byte_len)                                                             \
    X(__be32, imm_data, wc.imm_data)                                                               \
    X(uint32_t, qp_num, wc.qp_num)                                                                 \
    X(uint32_t, src_qp, wc.src_qp)                                                                 \
    X(unsigned, wc_flags, wc.wc_flags)                                                             \
    X(uint32_t, slid, wc.slid)                                                                     \
    X(uint8_t, sl, wc.sl)                                                                          \
    X(uint8_t, dlid_path_bits, wc.dlid_path_bits)                                                  \
    X(uint64_t, completion_ts, time_ns)

#define DEFINE_READER(type, name, field)                                                           \
    static type read_##name(struct ibv_cq_ex *cq)                                                  \
    {                                                                                              \
        return extended(cq)->current.field;                                                        \
    }
#define SET_READER(type, name, field) cq->ex.read_##name = read_##name;

READERS(DEFINE_READER)

static struct ibv_cq_ex *create_cq_ex(struct ibv_context *context,
                                      struct ibv_cq_init_attr_ex *given)
{
    enum {
        FIELDS = IBV_WC_STANDARD_FLAGS | IBV_WC_EX_WITH_COMPLETION_TIMESTAMP,
        FLAGS = IBV_CREATE_CQ_ATTR_SINGLE_THREADED | IBV_CREATE_CQ_ATTR_IGNORE_OVERRUN,
    };
    struct ibv_cq_init_attr_ex attr = {
        .cqe = given->cqe,
        .cq_context = given->cq_context,
        .channel = given->channel,
        .comp_vector = given->comp_vector,
        .flags = given->comp_mask & IBV_CQ_INIT_ATTR_MASK_FLAGS ? given->flags : 0};
    if ((given->wc_flags & ~(uint64_t)FIELDS) || (attr.flags & ~(uint32_t)FLAGS) ||
        (given->comp_mask & ~(uint32_t)IBV_CQ_INIT_ATTR_MASK_FLAGS)) {
        weft_library_refuse(weft_context_block(context)->port, EOPNOTSUPP,
                            "ibv_create_cq_ex supports only the standard fields and the timestamp, "
                            "and no parent domain",
                            WEFT_CALLER);
        return NULL;
    }
    struct extended_cq *cq = create(context, &attr, sizeof *cq, WEFT_CALLER);
    if (!cq) {
        return NULL;
    }
    cq->single_threaded = attr.flags & IBV_CREATE_CQ_ATTR_SINGLE_THREADED;
    pthread_mutex_init(&cq->ex.mutex, NULL);
    cq->ex.start_poll = start_poll;
    cq->ex.next_poll = next_poll;
    cq->ex.end_poll = end_poll;
    READERS(SET_READER)
    return &cq->ex;
}

void weft_library_set_cq_ops(struct verbs_context *context)
{
    context->create_cq_ex = create_cq_ex;
    context->context.ops.poll_cq = poll_cq;
    context->context.ops.req_notify_cq = req_notify_cq;
}
