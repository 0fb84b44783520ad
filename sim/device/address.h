/* LIDs, GUIDs and GIDs. Each follows from where the port is, so no table holds them. */
#ifndef WEFT_DEVICE_ADDRESS_H
#define WEFT_DEVICE_ADDRESS_H

#include "sim/device/explain.h"

enum { WEFT_FIRST_MULTICAST_LID = 0xc000, WEFT_DEFAULT_PKEY = 0xffff };

static inline struct weft_endpoint weft_endpoint_of(const struct weft_adapter *adapter,
                                                    uint32_t port)
{
    return (struct weft_endpoint){adapter->node, adapter->index, (uint8_t)port};
}

static inline bool weft_endpoint_equal(struct weft_endpoint a, struct weft_endpoint b)
{
    return a.node == b.node && a.adapter == b.adapter && a.port == b.port;
}

/* In network byte order. Port 0 stands for the adapter. */
uint64_t weft_address_guid(struct weft_endpoint at);

/* 0 on RoCE. */
uint16_t weft_address_lid(const struct weft_devices *devices, struct weft_endpoint at);

/* The entries of a GID table that are in use, and its length. */
uint32_t weft_address_gid_count(const struct weft_devices *devices);
enum { WEFT_GID_TABLE_LENGTH = 8 };

struct ibv_gid_entry weft_address_gid(const struct weft_devices *devices, struct weft_endpoint at,
                                      uint32_t index);

/* In host byte order. A node's first port has the node's address; port k after that, 10.k.x.y. */
uint32_t weft_address_ipv4(const struct weft_devices *devices, struct weft_endpoint at);
struct weft_endpoint weft_address_find_ipv4(const struct weft_devices *devices, uint32_t address);

bool weft_gid_is_ipv4(const union ibv_gid *gid);
bool weft_gid_is_multicast(const union ibv_gid *gid);
bool weft_route_is_multicast(const struct ibv_ah_attr *attr);

/* Checks an address vector as the kernel does, and finds where it leads. 0 or an errno value. */
int weft_route_resolve(struct weft_request *request, const struct ibv_ah_attr *attr,
                       struct weft_endpoint *to);

/* Why a vector that was accepted leads nowhere. */
void weft_route_explain(const struct weft_devices *devices, const struct ibv_ah_attr *attr,
                        struct weft_reason *reason);

/* The 40 bytes that precede a datagram of `length` bytes in its receive buffer. */
void weft_address_write_grh(const struct weft_devices *devices, struct weft_endpoint from,
                            const struct ibv_ah_attr *attr, uint32_t length,
                            uint8_t grh[WEFT_GRH_BYTES]);

#endif
