#include "sim/device/address.h"

#include <arpa/inet.h>
#include <endian.h>

#include "core/base/bytes.h"

/* A locally administered prefix, then the node, the adapter and the port. */
#define GUID_PREFIX UINT64_C(0x0277660000000000)
#define LINK_LOCAL_PREFIX UINT64_C(0xfe80000000000000)

static const struct weft_endpoint nowhere = {WEFT_NO_NODE, 0, 0};

static bool is_roce(const struct weft_devices *devices)
{
    return devices->config.link_layer == WEFT_LINK_ROCE;
}

/* Counts a node's ports from 0, across its adapters. */
static uint32_t port_ordinal(const struct weft_devices *devices, struct weft_endpoint at)
{
    return at.adapter * devices->config.ports + at.port - 1;
}

static struct weft_endpoint endpoint_at(const struct weft_devices *devices, uint32_t node,
                                        uint32_t ordinal)
{
    uint32_t ports = devices->config.ports;
    if (node >= devices->node_count || ordinal >= devices->config.adapters * ports) {
        return nowhere;
    }
    return (struct weft_endpoint){node, (uint8_t)(ordinal / ports), (uint8_t)(ordinal % ports + 1)};
}

uint64_t weft_address_guid(struct weft_endpoint at)
{
    return htobe64(GUID_PREFIX | (uint64_t)(at.node + 1) << 16 | (uint64_t)at.adapter << 8 |
                   at.port);
}

uint16_t weft_address_lid(const struct weft_devices *devices, struct weft_endpoint at)
{
    return is_roce(devices)
               ? 0
               : (uint16_t)(1 + port_ordinal(devices, at) * devices->node_count + at.node);
}

static struct weft_endpoint find_lid(const struct weft_devices *devices, uint32_t lid)
{
    return lid == 0 ? nowhere
                    : endpoint_at(devices, (lid - 1) % devices->node_count,
                                  (lid - 1) / devices->node_count);
}

uint32_t weft_address_ipv4(const struct weft_devices *devices, struct weft_endpoint at)
{
    uint32_t ordinal = port_ordinal(devices, at);
    return ordinal == 0 ? weft_node_ipv4(at.node) : 10u << 24 | ordinal << 16 | (at.node + 1);
}

uint32_t weft_address_gid_count(const struct weft_devices *devices)
{
    return is_roce(devices) ? 4 : 1;
}

/* A RoCE table is laid out as mlx5's: link-local then IPv4, each as version 1 then version 2. */
struct ibv_gid_entry weft_address_gid(const struct weft_devices *devices, struct weft_endpoint at,
                                      uint32_t index)
{
    struct ibv_gid_entry entry = {.gid_index = index, .port_num = at.port};
    if (index < 2) {
        entry.gid.global.subnet_prefix = htobe64(LINK_LOCAL_PREFIX);
        entry.gid.global.interface_id = weft_address_guid(at);
    } else {
        entry.gid.global.interface_id =
            htobe64(UINT64_C(0xffff) << 32 | weft_address_ipv4(devices, at));
    }
    if (is_roce(devices)) {
        entry.gid_type = index % 2 ? IBV_GID_TYPE_ROCE_V2 : IBV_GID_TYPE_ROCE_V1;
        entry.ndev_ifindex = 2;
    }
    return entry;
}

bool weft_gid_is_ipv4(const union ibv_gid *gid)
{
    return gid->global.subnet_prefix == 0 && be64toh(gid->global.interface_id) >> 32 == 0xffff;
}

bool weft_gid_is_multicast(const union ibv_gid *gid)
{
    return gid->raw[0] == 0xff || (weft_gid_is_ipv4(gid) && gid->raw[12] >> 4 == 0xe);
}

bool weft_route_is_multicast(const struct ibv_ah_attr *attr)
{
    return attr->is_global && weft_gid_is_multicast(&attr->grh.dgid);
}

/* These two guess a port from the address's fields, then compare with what that port really has. */
struct weft_endpoint weft_address_find_ipv4(const struct weft_devices *devices, uint32_t address)
{
    struct weft_endpoint at = endpoint_at(devices, (address & 0xffff) - 1,
                                          address >> 24 == 10 ? address >> 16 & 0xff : 0);
    return at.node != WEFT_NO_NODE && weft_address_ipv4(devices, at) == address ? at : nowhere;
}

static struct weft_endpoint find_gid(const struct weft_devices *devices, const union ibv_gid *gid)
{
    uint64_t id = be64toh(gid->global.interface_id);
    if (weft_gid_is_ipv4(gid)) {
        return is_roce(devices) ? weft_address_find_ipv4(devices, (uint32_t)id) : nowhere;
    }
    struct weft_endpoint at = endpoint_at(devices, (id >> 16 & 0xffff) - 1,
                                          gid->raw[14] * devices->config.ports + gid->raw[15] - 1);
    struct ibv_gid_entry entry = weft_address_gid(devices, at, 0);
    return memcmp(&entry.gid, gid, sizeof *gid) == 0 ? at : nowhere;
}

static struct weft_label label_gid(const union ibv_gid *gid)
{
    struct weft_label label;
    inet_ntop(AF_INET6, gid->raw, label.text, sizeof label.text);
    return label;
}

static int check_vector(struct weft_request *request, const struct ibv_ah_attr *attr)
{
    const struct weft_devices *devices = request->client->devices;
    if (attr->port_num < 1 || attr->port_num > devices->config.ports) {
        return weft_refuse(request, EINVAL, "the address has port_num %u; ports are 1 to %u",
                           attr->port_num, devices->config.ports);
    }
    if (attr->sl > 15) {
        return weft_refuse(request, EINVAL, "sl is %u; service levels are 0 to 15", attr->sl);
    }
    if (is_roce(devices) && !attr->is_global) {
        return weft_refuse(request, EINVAL,
                           "a RoCE port has no LIDs: set is_global, grh.dgid and grh.sgid_index");
    }
    if (attr->is_global && attr->grh.sgid_index >= weft_address_gid_count(devices)) {
        return weft_refuse(request, attr->grh.sgid_index < WEFT_GID_TABLE_LENGTH ? ENODATA : EINVAL,
                           "grh.sgid_index is %u, but the port's last GID has index %u",
                           attr->grh.sgid_index, weft_address_gid_count(devices) - 1);
    }
    return 0;
}

int weft_route_resolve(struct weft_request *request, const struct ibv_ah_attr *attr,
                       struct weft_endpoint *to)
{
    const struct weft_devices *devices = request->client->devices;
    int error = check_vector(request, attr);
    *to = nowhere;
    if (error || weft_route_is_multicast(attr)) {
        return error;
    }
    struct weft_endpoint by_gid = attr->is_global ? find_gid(devices, &attr->grh.dgid) : nowhere;
    if (is_roce(devices)) {
        /* The kernel resolves the Ethernet address here, and gives up. */
        *to = by_gid;
        return to->node != WEFT_NO_NODE ? 0
                                        : weft_refuse(request, ETIMEDOUT, "no port has the GID %s",
                                                      label_gid(&attr->grh.dgid).text);
    }
    /* InfiniBand checks nothing until a packet arrives, or does not. */
    struct weft_endpoint by_lid = find_lid(devices, attr->dlid);
    if (!attr->is_global || weft_endpoint_equal(by_lid, by_gid)) {
        *to = by_lid;
    }
    return 0;
}

void weft_route_explain(const struct weft_devices *devices, const struct ibv_ah_attr *attr,
                        struct weft_reason *reason)
{
    if (weft_route_is_multicast(attr)) {
        weft_because(reason, "only a UD queue pair can send to a multicast address");
    } else if (find_lid(devices, attr->dlid).node == WEFT_NO_NODE) {
        weft_because(reason, "no port has the LID %u that dlid names", attr->dlid);
    } else {
        weft_because(reason, "the port with LID %u does not have the GID %s", attr->dlid,
                     label_gid(&attr->grh.dgid).text);
    }
}

/* RoCE version 2 over IPv4 leaves the IP header in the last 20 bytes. */
static void write_ipv4_header(uint8_t *header, const union ibv_gid *source,
                              const struct ibv_global_route *route, uint32_t payload_bytes)
{
    enum { IP_BYTES = 20, UDP_BYTES = 8, DONT_FRAGMENT = 0x4000 };
    uint8_t *at = weft_put(header, 0x45, 1);
    at = weft_put(at, route->traffic_class, 1);
    at = weft_put(at, IP_BYTES + UDP_BYTES + payload_bytes, 2);
    at = weft_put(at, DONT_FRAGMENT, 4);
    at = weft_put(at, route->hop_limit, 1);
    at = weft_put(at, IPPROTO_UDP, 1);
    memcpy(at + 2, source->raw + 12, 4);
    memcpy(at + 6, route->dgid.raw + 12, 4);
    uint32_t sum = 0;
    for (unsigned i = 0; i < IP_BYTES; i += 2) {
        sum += (uint32_t)(header[i] << 8 | header[i + 1]);
    }
    sum = (sum & 0xffff) + (sum >> 16);
    weft_put(at, ~(sum + (sum >> 16)), 2);
}

void weft_address_write_grh(const struct weft_devices *devices, struct weft_endpoint from,
                            const struct ibv_ah_attr *attr, uint32_t length,
                            uint8_t grh[WEFT_GRH_BYTES])
{
    enum { BTH_DETH_ICRC_BYTES = 24, NEXT_HEADER_BTH = 0x1b };
    const struct ibv_global_route *route = &attr->grh;
    struct ibv_gid_entry source = weft_address_gid(devices, from, route->sgid_index);
    uint32_t payload_bytes = BTH_DETH_ICRC_BYTES + ((length + 3) & ~3u);
    bool udp = source.gid_type == IBV_GID_TYPE_ROCE_V2;
    memset(grh, 0, WEFT_GRH_BYTES);
    if (udp && weft_gid_is_ipv4(&source.gid) && weft_gid_is_ipv4(&route->dgid)) {
        write_ipv4_header(grh + 20, &source.gid, route, payload_bytes);
        return;
    }
    uint8_t *at = weft_put(
        grh, 6u << 28 | (uint32_t)route->traffic_class << 20 | (route->flow_label & 0xfffff), 4);
    at = weft_put(at, payload_bytes + (udp ? 8 : 0), 2);
    at = weft_put(at, udp ? IPPROTO_UDP : NEXT_HEADER_BTH, 1);
    at = weft_put(at, route->hop_limit, 1);
    memcpy(at, &source.gid, sizeof source.gid);
    memcpy(at + sizeof source.gid, &route->dgid, sizeof route->dgid);
}
