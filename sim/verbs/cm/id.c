/* Devices, channels and ids. */
#include <stdlib.h>

#include "sim/verbs/cm/cm.h"

enum { DEFAULT_ACK_TIMEOUT = 17 };

static struct weft_cm_device devices[WEFT_MAX_ADAPTERS];

/* Any verbs call may let another thread run, so opening devices and domains needs a lock. */
static pthread_mutex_t devices_lock = PTHREAD_MUTEX_INITIALIZER;

/* A child cannot use its parent's contexts, so it opens its own. */
static void forget_devices(void)
{
    memset(devices, 0, sizeof devices);
    pthread_mutex_init(&devices_lock, NULL);
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget_devices);
}

static int open_device(struct weft_cm_device *device, uint32_t adapter)
{
    int count;
    struct ibv_device **list = ibv_get_device_list(&count);
    if (!list) {
        return errno;
    }
    errno = ENODEV;
    struct ibv_context *context = adapter < (uint32_t)count ? ibv_open_device(list[adapter]) : NULL;
    struct ibv_device_attr attr = {0};
    int error = context ? ibv_query_device(context, &attr) : errno;
    ibv_free_device_list(list);
    if (error && context) {
        ibv_close_device(context);
    } else if (!error) {
        device->context = context;
        device->max_rd_atomic = (uint8_t)attr.max_qp_rd_atom;
    }
    return error;
}

/* Opens the device if need be. NULL with errno set. */
static struct weft_cm_device *get_device(uint32_t adapter)
{
    struct weft_cm_device *device = &devices[adapter];
    pthread_mutex_lock(&devices_lock);
    int error = device->context ? 0 : open_device(device, adapter);
    pthread_mutex_unlock(&devices_lock);
    return rdma_seterrno(error) ? NULL : device;
}

struct ibv_context **rdma_get_devices(int *num_devices)
{
    int count = 0;
    struct ibv_device **list = ibv_get_device_list(&count);
    struct ibv_context **contexts = list ? calloc((size_t)count + 1, sizeof *contexts) : NULL;
    if (list) {
        ibv_free_device_list(list);
    }
    for (int i = 0; contexts && i < count; i++) {
        const struct weft_cm_device *device = get_device((uint32_t)i);
        if (device) {
            contexts[i] = device->context;
        } else {
            free(contexts);
            contexts = NULL;
        }
    }
    if (num_devices) {
        *num_devices = contexts ? count : 0;
    }
    return contexts;
}

void rdma_free_devices(struct ibv_context **list)
{
    free(list);
}

static int join_device(struct weft_cm_handle *own, uint32_t adapter)
{
    struct weft_cm_device *device = get_device(adapter);
    if (!device) {
        return errno;
    }
    pthread_mutex_lock(&devices_lock);
    device->pd = device->pd ? device->pd : ibv_alloc_pd(device->context);
    int error = device->pd ? 0 : errno;
    if (!error) {
        device->ids++;
        own->device = device;
        own->id.verbs = device->context;
        own->id.pd = own->id.pd ? own->id.pd : device->pd;
    }
    pthread_mutex_unlock(&devices_lock);
    return error;
}

static void leave_device(struct weft_cm_device *device)
{
    pthread_mutex_lock(&devices_lock);
    if (device->ids > 0 && --device->ids == 0 && ibv_dealloc_pd(device->pd) == 0) {
        device->pd = NULL;
    }
    pthread_mutex_unlock(&devices_lock);
}

static void set_address(struct sockaddr_storage *to, sa_family_t family,
                        struct weft_cm_address address)
{
    uint32_t ipv4 = htonl(address.ipv4);
    if (family != AF_INET6) {
        *(struct sockaddr_in *)to = (struct sockaddr_in){
            .sin_family = AF_INET, .sin_port = htons(address.port), .sin_addr = {ipv4}};
        return;
    }
    struct sockaddr_in6 *ipv6 = (struct sockaddr_in6 *)to;
    *ipv6 = (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = htons(address.port)};
    if (address.ipv4 == INADDR_LOOPBACK) {
        ipv6->sin6_addr = in6addr_loopback;
    } else if (address.ipv4 != 0) {
        ipv6->sin6_addr.s6_addr16[5] = 0xffff;
        ipv6->sin6_addr.s6_addr32[3] = ipv4;
    }
}

int weft_cm_adopt_route(struct rdma_cm_id *id, const struct weft_cm_route *route)
{
    struct weft_cm_handle *own = weft_cm_of(id);
    struct rdma_addr *address = &id->route.addr;
    own->route = *route;
    set_address(&address->src_storage, own->family, route->local);
    if (route->remote.ipv4 != 0) {
        set_address(&address->dst_storage, own->family, route->remote);
    }
    if (route->vector.port_num == 0) {
        return 0;
    }
    id->port_num = route->vector.port_num;
    address->addr.ibaddr = (struct rdma_ib_addr){route->sgid, route->vector.grh.dgid, 0xffff};
    own->path = (struct ibv_sa_path_rec){
        .dgid = route->vector.grh.dgid,
        .sgid = route->sgid,
        .dlid = htons(route->vector.dlid),
        .slid = htons(route->slid),
        .hop_limit = route->vector.is_global ? route->vector.grh.hop_limit : 0,
        .reversible = 1,
        .numb_path = 1,
        .pkey = 0xffff,
        .mtu_selector = 2,
        .mtu = route->mtu,
        .rate_selector = 2,
        .packet_life_time_selector = 2,
        .packet_life_time = DEFAULT_ACK_TIMEOUT - 1};
    return own->device ? 0 : join_device(own, route->adapter);
}

static struct rdma_event_channel *create_channel(struct weft_caller caller)
{
    struct weft_verbs_port *port = weft_verbs_current_port();
    if (!port) {
        errno = ENODEV;
        return NULL;
    }
    struct weft_call call;
    weft_call_begin(&call, WEFT_CALL_CM_CREATE_CHANNEL, 0, sizeof call.open);
    struct rdma_event_channel *channel =
        weft_block_open_with_descriptor(port, sizeof *channel, &call, caller);
    if (channel) {
        channel->fd = call.open.descriptor;
    }
    return channel;
}

static void destroy_channel(struct rdma_event_channel *channel, struct weft_caller caller)
{
    int error = errno;
    weft_block_close_with_descriptor(channel, WEFT_CALL_CM_DESTROY_CHANNEL, channel->fd, caller);
    errno = error;
}

struct rdma_event_channel *rdma_create_event_channel(void)
{
    return create_channel(WEFT_CALLER);
}

void rdma_destroy_event_channel(struct rdma_event_channel *channel)
{
    destroy_channel(channel, WEFT_CALLER);
}

static struct weft_cm_handle *allocate(struct rdma_event_channel *channel, void *context,
                                       enum rdma_port_space space)
{
    struct weft_cm_handle *own = weft_block_create(weft_block_of(channel)->port, sizeof *own);
    if (own) {
        own->id.channel = channel;
        own->id.context = context;
        own->id.ps = space;
        own->id.qp_type = space == RDMA_PS_UDP || space == RDMA_PS_IPOIB ? IBV_QPT_UD : IBV_QPT_RC;
        own->timeout = DEFAULT_ACK_TIMEOUT;
    }
    return own;
}

int rdma_create_id(struct rdma_event_channel *channel, struct rdma_cm_id **id, void *context,
                   enum rdma_port_space ps)
{
    struct rdma_event_channel *used = channel ? channel : create_channel(WEFT_CALLER);
    if (!used) {
        return -1;
    }
    struct weft_cm_handle *own = allocate(used, context, ps);
    struct weft_call call;
    WEFT_CALL_BEGIN(&call, CM_CREATE_ID, weft_block_of(used), cm);
    call.cm.event.cookie = (uintptr_t)own;
    call.cm.port_space = ps;
    call.cm.datagram = own && own->id.qp_type == IBV_QPT_UD;
    if (!weft_block_open(own, &call, WEFT_CALLER)) {
        if (!channel) {
            destroy_channel(used, WEFT_CALLER);
        }
        return -1;
    }
    own->synchronous = !channel;
    *id = &own->id;
    return 0;
}

static int move_to(struct rdma_cm_id *id, struct rdma_event_channel *channel, bool continued,
                   struct weft_caller caller)
{
    struct weft_call call;
    weft_cm_begin(&call, WEFT_CALL_CM_MIGRATE, id);
    call.continued = continued;
    call.cm.event.cookie = (uintptr_t)id;
    call.cm.channel = weft_handle_of(channel);
    return weft_cm_make(&call, id, caller);
}

struct rdma_cm_id *weft_cm_id_for_request(struct rdma_cm_id *listener,
                                          const struct weft_call *event, struct weft_caller caller)
{
    struct weft_cm_handle *own = allocate(listener->channel, listener->context, listener->ps);
    if (!own) {
        return NULL;
    }
    weft_block_of(own)->handle = (uint32_t)event->event.detail;
    own->id.qp_type = listener->qp_type;
    own->family = weft_cm_of(listener)->family;
    own->passive = own->negotiating = true;
    own->peer = event->cm.offer;
    own->timeout = own->peer.timeout;
    own->id.route.path_rec = &own->path;
    own->id.route.num_paths = 1;
    int error = move_to(&own->id, listener->channel, true, caller);
    if (!error && weft_cm_of(listener)->synchronous && rdma_migrate_id(&own->id, NULL)) {
        error = errno;
    }
    error = error ? error : weft_cm_adopt_route(&own->id, &event->cm.route);
    if (error) {
        rdma_destroy_id(&own->id);
        errno = error;
        return NULL;
    }
    return &own->id;
}

static void drop_event(struct rdma_cm_id *id)
{
    if (id->event) {
        rdma_ack_cm_event(id->event);
        id->event = NULL;
    }
}

int rdma_migrate_id(struct rdma_cm_id *id, struct rdma_event_channel *channel)
{
    struct weft_cm_handle *own = weft_cm_of(id);
    if (!channel && own->synchronous) {
        return rdma_seterrno(
            weft_cm_refuse(id, EINVAL, "the id is synchronous already", WEFT_CALLER));
    }
    struct rdma_event_channel *used = channel ? channel : create_channel(WEFT_CALLER);
    if (!used) {
        return -1;
    }
    if (move_to(id, used, false, WEFT_CALLER)) {
        if (!channel) {
            destroy_channel(used, WEFT_CALLER);
        }
        return -1;
    }
    if (own->synchronous) {
        drop_event(id);
        destroy_channel(id->channel, WEFT_CALLER);
    }
    own->synchronous = !channel;
    id->channel = used;
    return 0;
}

int rdma_destroy_id(struct rdma_cm_id *id)
{
    drop_event(id);
    struct weft_cm_handle *own = weft_cm_of(id);
    struct weft_cm_device *device = own->device;
    struct rdma_event_channel *channel = own->synchronous ? id->channel : NULL;
    while (!LIST_EMPTY(&own->groups)) {
        struct weft_cm_group *group = LIST_FIRST(&own->groups);
        LIST_REMOVE(group, link);
        weft_block_free(group);
    }
    int error = weft_block_close(id, WEFT_CALL_CM_DESTROY_ID, WEFT_CALLER);
    if (!error && channel) {
        destroy_channel(channel, WEFT_CALLER);
    }
    if (!error && device) {
        leave_device(device);
    }
    return rdma_seterrno(error);
}

int weft_cm_command(struct rdma_cm_id *id, enum weft_call_op op, struct weft_caller caller)
{
    struct weft_call call;
    weft_cm_begin(&call, op, id);
    return weft_cm_make(&call, id, caller);
}

int weft_cm_complete(struct rdma_cm_id *id, int error)
{
    if (error || !weft_cm_of(id)->synchronous) {
        return error;
    }
    drop_event(id);
    if (rdma_get_cm_event(id->channel, &id->event)) {
        return errno;
    }
    return id->event->event == RDMA_CM_EVENT_REJECTED ? ECONNREFUSED : abs(id->event->status);
}

int rdma_set_option(struct rdma_cm_id *id, int level, int optname, void *optval, size_t optlen)
{
    bool flag = optname == RDMA_OPTION_ID_REUSEADDR || optname == RDMA_OPTION_ID_AFONLY;
    if (level != RDMA_OPTION_ID || optname < 0 || optname > RDMA_OPTION_ID_ACK_TIMEOUT) {
        return rdma_seterrno(weft_cm_refuse(
            id, ENOSYS, "that option of rdma_set_option is not supported", WEFT_CALLER));
    }
    if (optlen != (flag ? sizeof(int) : sizeof(uint8_t))) {
        return rdma_seterrno(weft_cm_refuse(
            id, EINVAL, "rdma_set_option takes an int for a flag, and otherwise one byte",
            WEFT_CALLER));
    }
    /* The type of service changes nothing, and nor does AFONLY on a network without IPv6. */
    if (optname == RDMA_OPTION_ID_REUSEADDR) {
        weft_cm_of(id)->reuse_address = *(int *)optval != 0;
    } else if (optname == RDMA_OPTION_ID_ACK_TIMEOUT) {
        weft_cm_of(id)->timeout = *(uint8_t *)optval & 31;
    }
    return 0;
}
