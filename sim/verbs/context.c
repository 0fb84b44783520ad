/* The device list, contexts and asynchronous events. */

#include <stdlib.h>

#include "sim/verbs/library.h"

/* Thousands of processes may share these, so what differs between nodes is in the port. */
static struct shared_device {
    struct ibv_device device;
    /* Vendors' libraries look here for their own operations, to tell whether a device is theirs. */
    void *provider[8];
} devices[WEFT_MAX_ADAPTERS];

static struct ibv_device *device_at(uint32_t index)
{
    struct ibv_device *device = &devices[index].device;
    if (device->node_type != IBV_NODE_CA) {
        device->node_type = IBV_NODE_CA;
        device->transport_type = IBV_TRANSPORT_IB;
        char digit = (char)('0' + index);
        *stpcpy(device->name, "weft") = digit;
        *stpcpy(device->dev_name, "uverbs") = digit;
        *stpcpy(device->dev_path, "/sys/class/infiniband_verbs/uverbs") = digit;
        *stpcpy(device->ibdev_path, "/sys/class/infiniband/weft") = digit;
    }
    return device;
}

struct ibv_device **ibv_get_device_list(int *num_devices)
{
    struct weft_verbs_port *port = weft_verbs_current_port();
    if (num_devices) {
        *num_devices = 0;
    }
    if (!port) {
        errno = ENOSYS;
        return NULL;
    }
    struct weft_call call;
    weft_call_begin(&call, WEFT_CALL_GET_DEVICE_LIST, 0, sizeof call.list);
    if (weft_call_make(port, &call, WEFT_CALLER)) {
        return NULL;
    }
    /* Some programs pass it to free() themselves. */
    struct ibv_device **list = calloc(call.count + 1, sizeof *list);
    for (uint32_t i = 0; list && i < call.count; i++) {
        list[i] = device_at(i);
        port->guids[i] = call.list.guids[i];
    }
    if (list && num_devices) {
        *num_devices = (int)call.count;
    }
    return list;
}

void ibv_free_device_list(struct ibv_device **list)
{
    free(list);
}

const char *ibv_get_device_name(struct ibv_device *device)
{
    return device->name;
}

int ibv_get_device_index(struct ibv_device *device)
{
    return (int)((struct shared_device *)device - devices);
}

__be64 ibv_get_device_guid(struct ibv_device *device)
{
    const struct weft_verbs_port *port = weft_verbs_current_port();
    return port ? port->guids[ibv_get_device_index(device)] : 0;
}

static void init_context(struct verbs_context *extended, struct ibv_device *device, int descriptor)
{
    extended->sz = sizeof *extended;
    extended->context.device = device;
    extended->context.cmd_fd = descriptor; /* Programs may dup it, but nothing reads it. */
    extended->context.async_fd = descriptor;
    extended->context.num_comp_vectors = WEFT_COMPLETION_VECTORS;
    extended->context.abi_compat = __VERBS_ABI_IS_EXTENDED;
    weft_library_set_query_ops(extended);
    weft_library_set_memory_ops(extended);
    weft_library_set_cq_ops(extended);
    weft_library_set_qp_ops(extended);
    weft_library_set_post_ops(extended);
    weft_library_set_unsupported_ops(extended);
}

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
    struct weft_verbs_port *port = weft_verbs_current_port();
    if (!port) {
        errno = ENOSYS;
        return NULL;
    }
    struct weft_call call;
    weft_call_begin(&call, WEFT_CALL_OPEN_DEVICE, 0, sizeof call.open);
    call.open.adapter = (uint32_t)ibv_get_device_index(device);
    struct verbs_context *extended =
        weft_block_open_with_descriptor(port, sizeof *extended, &call, WEFT_CALLER);
    if (!extended) {
        return NULL;
    }
    init_context(extended, device, call.open.descriptor);
    return &extended->context;
}

int ibv_close_device(struct ibv_context *context)
{
    return weft_block_close_with_descriptor(weft_context_of(context), WEFT_CALL_CLOSE_DEVICE,
                                            context->async_fd, WEFT_CALLER)
               ? -1
               : 0;
}

struct ibv_comp_channel *ibv_create_comp_channel(struct ibv_context *context)
{
    const struct weft_verbs_block *block = weft_context_block(context);
    struct weft_call call;
    WEFT_CALL_BEGIN(&call, CREATE_CHANNEL, block, open);
    struct ibv_comp_channel *channel =
        weft_block_open_with_descriptor(block->port, sizeof *channel, &call, WEFT_CALLER);
    if (channel) {
        channel->context = context;
        channel->fd = call.open.descriptor;
    }
    return channel;
}

int ibv_destroy_comp_channel(struct ibv_comp_channel *channel)
{
    return weft_block_close_with_descriptor(channel, WEFT_CALL_DESTROY_CHANNEL, channel->fd,
                                            WEFT_CALLER);
}

int ibv_get_async_event(struct ibv_context *context, struct ibv_async_event *event)
{
    struct weft_call call;
    if (weft_call_await_event(weft_context_block(context), WEFT_CALL_GET_ASYNC_EVENT,
                              context->async_fd, &call, WEFT_CALLER)) {
        return -1;
    }
    event->event_type = (enum ibv_event_type)call.event.type;
    event->element.qp = (struct ibv_qp *)(uintptr_t)call.event.cookie;
    if (!call.event.cookie) {
        event->element.port_num = call.event.detail;
    }
    return 0;
}

void ibv_ack_async_event(struct ibv_async_event *event)
{
    enum ibv_event_type type = event->event_type;
    if (type <= IBV_EVENT_PATH_MIG_ERR ||
        (type >= IBV_EVENT_SRQ_ERR && type <= IBV_EVENT_QP_LAST_WQE_REACHED)) {
        weft_block_acknowledge(event->element.qp, 1, WEFT_CALLER);
    }
}
