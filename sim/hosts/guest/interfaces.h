/* A node's network interfaces, as both ioctl and netlink describe them. */
#ifndef WEFT_GUEST_INTERFACES_H
#define WEFT_GUEST_INTERFACES_H

#include <net/if.h>
#include <net/if_arp.h>
#include <netinet/in.h>

#include "sim/device/devices.h"

/* Their indexes. */
enum { WEFT_LOOPBACK_INTERFACE = 1, WEFT_FABRIC_INTERFACE = 2, WEFT_INTERFACES = 2 };

struct weft_interface {
    const char *name;
    unsigned flags;
    unsigned short type;
    int mtu;
    uint32_t address; /* In host byte order. */
    uint8_t prefix_length;
    uint8_t hardware_address[6];
};

static inline struct weft_interface weft_interface_at(uint32_t node, int index)
{
    if (index == WEFT_LOOPBACK_INTERFACE) {
        return (struct weft_interface){
            "lo", IFF_UP | IFF_RUNNING | IFF_LOOPBACK, ARPHRD_LOOPBACK, 65536, INADDR_LOOPBACK, 8,
            {0}};
    }
    uint32_t address = weft_node_ipv4(node);
    return (struct weft_interface){
        .name = "weft0",
        .flags = IFF_UP | IFF_RUNNING | IFF_BROADCAST | IFF_MULTICAST,
        .type = ARPHRD_ETHER,
        .mtu = 9000,
        .address = address,
        .prefix_length = 15,
        .hardware_address = {2, 0, (uint8_t)(address >> 24), (uint8_t)(address >> 16),
                             (uint8_t)(address >> 8), (uint8_t)address},
    };
}

static inline uint32_t weft_interface_netmask(const struct weft_interface *interface)
{
    return UINT32_MAX << (32 - interface->prefix_length);
}

#endif
