/* The connection manager's addresses: binding, listening and resolving. */
#include "sim/device/cm_state.h"

#include "sim/device/address.h"
#include "sim/device/async.h"
#include "sim/device/query.h"

enum { FIRST_EPHEMERAL_PORT = 32768, EPHEMERAL_PORTS = 28232, MAX_BACKLOG = 1024 };

static bool is_loopback(uint32_t address)
{
    return address >> 24 == IN_LOOPBACKNET;
}

/* The port that `node` reaches by that address. */
static struct weft_endpoint find_port(const struct weft_devices *devices, uint32_t node,
                                      uint32_t address)
{
    return is_loopback(address) ? (struct weft_endpoint){node, 0, 1}
                                : weft_address_find_ipv4(devices, address);
}

void weft_cm_set_path(struct weft_cm_id *id)
{
    const struct weft_devices *devices = id->object.client->devices;
    struct weft_cm_route *route = &id->route;
    struct weft_endpoint from = find_port(devices, id->actor->node, route->local.ipv4);
    struct weft_endpoint to = find_port(devices, id->actor->node, route->remote.ipv4);
    uint32_t gid_index = weft_address_gid_count(devices) - 1;
    route->adapter = from.adapter;
    route->mtu = weft_active_mtu(devices);
    route->slid = weft_address_lid(devices, from);
    route->sgid = weft_address_gid(devices, from, gid_index).gid;
    route->vector = (struct ibv_ah_attr){.grh = {.sgid_index = (uint8_t)gid_index, .hop_limit = 64},
                                         .is_global = devices->config.link_layer == WEFT_LINK_ROCE,
                                         .port_num = from.port};
    id->peer_node = to.node;
    if (to.node != WEFT_NO_NODE) {
        route->vector.dlid = weft_address_lid(devices, to);
        route->vector.grh.dgid = weft_address_gid(devices, to, gid_index).gid;
    }
}

static bool overlaps(const struct weft_cm_id *id, uint32_t port_space,
                     struct weft_cm_address address)
{
    struct weft_cm_address held = id->route.local;
    return id->holds_port && id->port_space == port_space && held.port == address.port &&
           (held.ipv4 == address.ipv4 || held.ipv4 == 0 || address.ipv4 == 0);
}

/* Ids that all ask to may share an address, until one listens. */
static bool is_taken(const struct weft_cm_id *id, struct weft_cm_address address, bool sharing)
{
    const struct weft_cm_id *other;
    LIST_FOREACH(other, &weft_adapter_get(id->object.client->devices, id->actor->node, 0)->cm_ids,
                 link) {
        if (other != id && overlaps(other, id->port_space, address) &&
            !(sharing && other->reuse_address)) {
            return true;
        }
    }
    return false;
}

struct weft_cm_id *weft_cm_find_listener(const struct weft_cm_message *request)
{
    struct weft_cm_id *id;
    LIST_FOREACH(id, &weft_adapter_get(request->devices, request->to_node, 0)->cm_ids, link) {
        if (id->state == WEFT_CM_LISTENING && overlaps(id, request->port_space, request->to)) {
            break;
        }
    }
    return id;
}

static struct weft_label label_address(struct weft_cm_address address)
{
    struct weft_label label;
    uint32_t ip = address.ipv4;
    snprintf(label.text, sizeof label.text, "%u.%u.%u.%u:%u", ip >> 24, ip >> 16 & 0xff,
             ip >> 8 & 0xff, ip & 0xff, address.port);
    return label;
}

static int bind_to(struct weft_request *request, struct weft_cm_address address)
{
    struct weft_cm_id *id = request->object;
    struct weft_devices *devices = request->client->devices;
    uint32_t node = id->actor->node;
    if (address.ipv4 != 0 && find_port(devices, node, address.ipv4).node != node) {
        return weft_refuse(request, EADDRNOTAVAIL, "%s is not an address of n%u",
                           label_address(address).text, node);
    }
    id->reuse_address = request->call->cm.reuse_address;
    bool taken = address.port == 0 || is_taken(id, address, id->reuse_address);
    for (uint32_t tries = address.port == 0 ? EPHEMERAL_PORTS : 0; taken && tries > 0; tries--) {
        uint32_t chosen = weft_adapter_get(devices, node, 0)->cm_ports_chosen++;
        address.port = (uint16_t)(FIRST_EPHEMERAL_PORT + chosen % EPHEMERAL_PORTS);
        taken = is_taken(id, address, false);
    }
    if (taken) {
        return weft_refuse(request, EADDRINUSE, "another id holds %s", label_address(address).text);
    }
    id->route.local = address;
    id->holds_port = true;
    id->state = WEFT_CM_BOUND;
    if (address.ipv4 != 0 && !is_loopback(address.ipv4)) {
        weft_cm_set_path(id);
    }
    return 0;
}

static int reply(struct weft_request *request, int error)
{
    request->call->cm.route = ((const struct weft_cm_id *)request->object)->route;
    return error;
}

int weft_call_cm_bind(struct weft_request *request)
{
    int error = weft_cm_require(request, WEFT_CM_IDLE);
    return reply(request, error ? error : bind_to(request, request->call->cm.route.local));
}

static int ensure_bound(struct weft_request *request)
{
    const struct weft_cm_id *id = request->object;
    return id->state == WEFT_CM_IDLE ? bind_to(request, request->call->cm.route.local)
                                     : weft_cm_require(request, WEFT_CM_BOUND);
}

int weft_call_cm_listen(struct weft_request *request)
{
    struct weft_cm_id *id = request->object;
    int error = ensure_bound(request);
    if (error) {
        return error;
    }
    if (is_taken(id, id->route.local, false)) {
        return weft_refuse(request, EADDRINUSE, "another id holds %s",
                           label_address(id->route.local).text);
    }
    uint32_t backlog = request->call->cm.backlog;
    id->backlog = backlog >= 1 && backlog <= MAX_BACKLOG ? backlog : MAX_BACKLOG;
    id->reuse_address = false;
    id->state = WEFT_CM_LISTENING;
    weft_record(request->caller, WEFT_EVENT(weft_event_cm_listen, id->route.local.port));
    return reply(request, 0);
}

int weft_call_cm_resolve_address(struct weft_request *request)
{
    struct weft_cm_id *id = request->object;
    struct weft_devices *devices = request->client->devices;
    struct weft_cm_address remote = request->call->cm.route.remote;
    int error = ensure_bound(request);
    if (error) {
        return error;
    }
    uint32_t node = id->actor->node;
    uint32_t local = id->route.local.ipv4;
    remote.ipv4 = remote.ipv4 ? remote.ipv4 : (local ? local : INADDR_LOOPBACK);
    struct weft_endpoint to = find_port(devices, node, remote.ipv4);
    if (local == 0) {
        /* The port of the same number is the one on the destination's subnet. */
        struct weft_endpoint from = {node, to.adapter, WEFT_MAX(to.port, 1)};
        local = is_loopback(remote.ipv4) ? remote.ipv4 : weft_address_ipv4(devices, from);
    }
    struct weft_endpoint from = find_port(devices, node, local);
    bool exists = IN_MULTICAST(remote.ipv4) ||
                  (to.node != WEFT_NO_NODE && (to.node == node || !is_loopback(local)));
    if (!exists || !weft_port_active(weft_adapter_get(devices, node, from.adapter), from.port)) {
        weft_explain(request->client, "rdma_resolve_addr cannot reach %s: %s",
                     label_address(remote).text,
                     exists ? "its own port is down" : "no port has that address");
        weft_cm_raise(id, RDMA_CM_EVENT_ADDR_ERROR, -EHOSTUNREACH);
        return reply(request, 0);
    }
    id->route.local.ipv4 = local;
    id->route.remote = remote;
    id->state = WEFT_CM_ADDRESSED;
    weft_cm_set_path(id);
    weft_cm_raise(id, RDMA_CM_EVENT_ADDR_RESOLVED, 0);
    return reply(request, 0);
}

int weft_call_cm_resolve_route(struct weft_request *request)
{
    struct weft_cm_id *id = request->object;
    int error = weft_cm_require(request, WEFT_CM_ADDRESSED);
    if (!error && id->peer_node == WEFT_NO_NODE) {
        weft_cm_raise(id, RDMA_CM_EVENT_ROUTE_ERROR, -EHOSTUNREACH);
    } else if (!error) {
        id->state = WEFT_CM_ROUTED;
        weft_cm_raise(id, RDMA_CM_EVENT_ROUTE_RESOLVED, 0);
    }
    return reply(request, error);
}

int weft_call_cm_join(struct weft_request *request)
{
    struct weft_cm_id *id = request->object;
    if (!id->datagram || id->route.vector.port_num == 0) {
        return weft_refuse(request, EINVAL,
                           "it needs an id for datagrams that is bound to a device");
    }
    weft_cm_raise(id, RDMA_CM_EVENT_MULTICAST_JOIN, (int32_t)request->call->cm.group);
    return reply(request, 0);
}
