/* Questions about a device and its ports. */
#include "sim/verbs/query.h"

#undef ibv_query_port

static int ask_device(struct ibv_context *context, struct ibv_device_attr *attr,
                      struct weft_caller caller)
{
    const struct weft_verbs_block *block = weft_context_block(context);
    struct weft_call call;
    WEFT_CALL_BEGIN(&call, QUERY_DEVICE, block, device);
    int error = weft_call_make(block->port, &call, caller);
    if (!error) {
        *attr = call.device;
    }
    return error;
}

int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *device_attr)
{
    return ask_device(context, device_attr, WEFT_CALLER);
}

/* The program may have been built against a shorter or longer form of the structure. */
static void copy_out(void *to, size_t room, const void *from, size_t bytes)
{
    memset(to, 0, room);
    memcpy(to, from, WEFT_MIN(room, bytes));
}

static int query_device_ex(struct ibv_context *context, const struct ibv_query_device_ex_input *,
                           struct ibv_device_attr_ex *attr, size_t attr_size)
{
    struct ibv_device_attr_ex all = {.completion_timestamp_mask = UINT64_MAX >> 1,
                                     .hca_core_clock = 1000000 /* kHz */};
    int error = ask_device(context, &all.orig_attr, WEFT_CALLER);
    if (!error) {
        all.device_cap_flags_ex = all.orig_attr.device_cap_flags;
        all.phys_port_cnt_ex = all.orig_attr.phys_port_cnt;
        copy_out(attr, attr_size, &all, sizeof all);
    }
    return error;
}

int weft_library_query(struct ibv_context *context, enum weft_call_op op, uint32_t port,
                       uint32_t index, struct weft_call *call, struct weft_caller caller)
{
    const struct weft_verbs_block *block = weft_context_block(context);
    weft_call_begin(call, op, block->handle, sizeof call->query);
    call->query.port = port;
    call->query.index = index;
    return weft_call_make(block->port, call, caller);
}

static int ask_port(struct ibv_context *context, uint8_t port, void *attr, size_t bytes,
                    struct weft_caller caller)
{
    struct weft_call call;
    int error = weft_library_query(context, WEFT_CALL_QUERY_PORT, port, 0, &call, caller);
    if (!error) {
        copy_out(attr, bytes, &call.query.attr, sizeof call.query.attr);
    }
    return error;
}

static int query_port(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attr,
                      size_t bytes)
{
    return ask_port(context, port, attr, bytes, WEFT_CALLER);
}

int ibv_query_port(struct ibv_context *context, uint8_t port_num,
                   struct _compat_ibv_port_attr *port_attr)
{
    return ask_port(context, port_num, port_attr, offsetof(struct ibv_port_attr, port_cap_flags2),
                    WEFT_CALLER);
}

int ibv_query_gid(struct ibv_context *context, uint8_t port_num, int index, union ibv_gid *gid)
{
    struct weft_call call;
    int error = weft_library_query(context, WEFT_CALL_QUERY_GID, port_num, (uint32_t)index, &call,
                                   WEFT_CALLER);
    if (error && error != ENODATA) {
        return -1;
    }
    *gid = error ? (union ibv_gid){0} : call.query.gid.gid;
    return 0;
}

int ibv_query_gid_type(struct ibv_context *context, uint8_t port_num, unsigned index,
                       unsigned *type)
{
    struct weft_call call;
    int error =
        weft_library_query(context, WEFT_CALL_QUERY_GID, port_num, index, &call, WEFT_CALLER);
    if (error && error != ENODATA) {
        return -1;
    }
    *type = !error && call.query.gid.gid_type == IBV_GID_TYPE_ROCE_V2;
    return 0;
}

int _ibv_query_gid_ex(struct ibv_context *context, uint32_t port_num, uint32_t gid_index,
                      struct ibv_gid_entry *entry, uint32_t flags, size_t entry_size)
{
    if (flags != 0) {
        return weft_library_refuse(weft_context_block(context)->port, EINVAL,
                                   "the flags of ibv_query_gid_ex must be 0", WEFT_CALLER);
    }
    struct weft_call call;
    int error =
        weft_library_query(context, WEFT_CALL_QUERY_GID, port_num, gid_index, &call, WEFT_CALLER);
    if (!error) {
        copy_out(entry, entry_size, &call.query.gid, sizeof call.query.gid);
    }
    return error;
}

ssize_t _ibv_query_gid_table(struct ibv_context *context, struct ibv_gid_entry *entries,
                             size_t max_entries, uint32_t flags, size_t entry_size)
{
    struct ibv_device_attr device;
    struct weft_call call;
    int error = ask_device(context, &device, WEFT_CALLER);
    size_t count = 0;
    for (uint32_t port = 1, index = 0; !error && port <= device.phys_port_cnt;) {
        error = weft_library_query(context, WEFT_CALL_QUERY_GID, port, index++, &call, WEFT_CALLER);
        if (error == ENODATA) {
            error = 0;
            index = 0;
            port++;
        } else if (!error && (flags != 0 || count == max_entries)) {
            error = weft_library_refuse(
                weft_context_block(context)->port, EINVAL,
                "ibv_query_gid_table needs room for every GID, and no flags", WEFT_CALLER);
        } else if (!error) {
            copy_out((char *)entries + count++ * entry_size, entry_size, &call.query.gid,
                     sizeof call.query.gid);
        }
    }
    return error ? -error : (ssize_t)count;
}

int ibv_query_pkey(struct ibv_context *context, uint8_t port_num, int index, __be16 *pkey)
{
    struct weft_call call;
    if (weft_library_query(context, WEFT_CALL_QUERY_PKEY, port_num, (uint32_t)index, &call,
                           WEFT_CALLER)) {
        return -1;
    }
    *pkey = call.query.pkey;
    return 0;
}

int ibv_get_pkey_index(struct ibv_context *context, uint8_t port_num, __be16 pkey)
{
    struct weft_call call;
    int error = weft_library_query(context, WEFT_CALL_QUERY_PKEY, port_num, 0, &call, WEFT_CALLER);
    return !error && call.query.pkey == pkey ? 0 : -1;
}

static int query_rt_values(struct ibv_context *context, struct ibv_values_ex *values)
{
    if (values->comp_mask & ~(uint32_t)IBV_VALUES_MASK_RAW_CLOCK) {
        return EINVAL;
    }
    struct weft_call call;
    int error = weft_library_query(context, WEFT_CALL_QUERY_CLOCK, 0, 0, &call, WEFT_CALLER);
    if (!error) {
        /* As on mlx5, the whole count of cycles is in tv_nsec. */
        values->raw_clock = (struct timespec){.tv_nsec = (long)call.query.now_ns};
    }
    return error;
}

void weft_library_set_query_ops(struct verbs_context *context)
{
    context->query_port = query_port;
    context->query_device_ex = query_device_ex;
    context->query_rt_values = query_rt_values;
    context->context.ops._compat_query_device = ibv_query_device;
    context->context.ops._compat_query_port = ibv_query_port;
}
