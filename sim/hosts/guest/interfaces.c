/* A node's network interfaces: lo and weft0. */
#include <ifaddrs.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include "sim/device/devices.h"
#include "sim/hosts/guest/guest.h"

enum { INTERFACES = 2, LOOPBACK_MTU = 65536 };

struct interface {
    const char *name;
    unsigned flags;
    uint32_t address;
    uint32_t netmask;
};

/* Indexes count from 1. */
static struct interface interface_at(int index)
{
    if (index == 1) {
        return (struct interface){"lo", IFF_UP | IFF_RUNNING | IFF_LOOPBACK, INADDR_LOOPBACK,
                                  0xff000000};
    }
    return (struct interface){"weft0", IFF_UP | IFF_RUNNING | IFF_BROADCAST | IFF_MULTICAST,
                              weft_node_ipv4(guest_self.process->node), 0xfffe0000};
}

static struct sockaddr *put_address(struct sockaddr *place, uint32_t address)
{
    guest_put_endpoint((struct weft_ip_endpoint){.address = address}, place,
                       &(unsigned){sizeof *place});
    return place;
}

static long list_interfaces(struct ifconf *list)
{
    int count = list->ifc_req ? WEFT_MIN(list->ifc_len / (int)sizeof(struct ifreq), INTERFACES)
                              : INTERFACES;
    for (int i = 0; list->ifc_req && i < count; i++) {
        list->ifc_req[i] = (struct ifreq){0};
        weft_append(list->ifc_req[i].ifr_name, interface_at(i + 1).name);
        put_address(&list->ifc_req[i].ifr_addr, interface_at(i + 1).address);
    }
    list->ifc_len = count * (int)sizeof(struct ifreq);
    return 0;
}

static int index_of(unsigned command, const struct ifreq *request)
{
    for (int index = 1; index <= INTERFACES; index++) {
        const char *name = interface_at(index).name;
        if (command == SIOCGIFNAME
                ? request->ifr_ifindex == index
                : weft_starts_with(request->ifr_name, name) && !request->ifr_name[strlen(name)]) {
            return index;
        }
    }
    return 0;
}

static long query_interface(unsigned command, struct ifreq *request)
{
    int index = index_of(command, request);
    if (!index) {
        return -ENODEV;
    }
    struct interface interface = interface_at(index);
    bool loopback = interface.flags & IFF_LOOPBACK;
    switch (command) {
    case SIOCGIFNAME:
        weft_append(request->ifr_name, interface.name);
        return 0;
    case SIOCGIFINDEX:
        request->ifr_ifindex = index;
        return 0;
    case SIOCGIFFLAGS:
        request->ifr_flags = (short)interface.flags;
        return 0;
    case SIOCGIFMTU:
        request->ifr_mtu = loopback ? LOOPBACK_MTU : WEFT_INTERFACE_MTU;
        return 0;
    case SIOCGIFADDR:
        put_address(&request->ifr_addr, interface.address);
        return 0;
    case SIOCGIFNETMASK:
        put_address(&request->ifr_addr, interface.netmask);
        return 0;
    case SIOCGIFBRDADDR:
        put_address(&request->ifr_addr, loopback ? 0 : interface.address | ~interface.netmask);
        return 0;
    case SIOCGIFHWADDR:
        request->ifr_hwaddr = (struct sockaddr){loopback ? ARPHRD_LOOPBACK : ARPHRD_ETHER, {0}};
        if (!loopback) {
            request->ifr_hwaddr.sa_data[0] = 2;
            memcpy(request->ifr_hwaddr.sa_data + 2,
                   &(uint32_t){__builtin_bswap32(interface.address)}, sizeof(uint32_t));
        }
        return 0;
    default:
        return -EOPNOTSUPP;
    }
}

static long control_device(struct guest_trap *trap)
{
    unsigned command = (unsigned)trap->args[1];
    if (command == SIOCGIFCONF) {
        return list_interfaces((void *)trap->args[2]);
    }
    /* Any socket would otherwise describe, or change, the machine's real interfaces. */
    if (command >= SIOCADDRT && command <= SIOCDEVPRIVATE + 15) {
        return query_interface(command, (void *)trap->args[2]);
    }
    long result = guest_pass(trap);
    if (command == FIONREAD && result == 0 && *(const int *)trap->args[2] == 0) {
        guest_idle(guest_poll_identity(trap->number, trap->args[0]), GUEST_TRAPPED);
    }
    return result;
}

GUEST_HANDLES(ioctl, control_device);

/* The C library's versions of these two need a netlink socket. Its functions free the results. */

GUEST_EXPORT int getifaddrs(struct ifaddrs **ifap)
{
    struct entry {
        struct ifaddrs link;
        struct sockaddr addresses[3];
        char name[IF_NAMESIZE];
    } *entries = guest_self.channel ? calloc(INTERFACES, sizeof *entries) : NULL;
    if (!entries) {
        errno = ENOMEM;
        return -1;
    }
    for (int i = 0; i < INTERFACES; i++) {
        struct interface interface = interface_at(i + 1);
        struct entry *entry = &entries[i];
        weft_append(entry->name, interface.name);
        entry->link = (struct ifaddrs){
            .ifa_next = i + 1 < INTERFACES ? &entries[i + 1].link : NULL,
            .ifa_name = entry->name,
            .ifa_flags = interface.flags,
            .ifa_addr = put_address(&entry->addresses[0], interface.address),
            .ifa_netmask = put_address(&entry->addresses[1], interface.netmask),
        };
        entry->link.ifa_broadaddr =
            put_address(&entry->addresses[2], interface.address | ~interface.netmask);
    }
    *ifap = &entries->link;
    return 0;
}

GUEST_EXPORT struct if_nameindex *if_nameindex(void)
{
    struct if_nameindex *list = guest_self.channel ? calloc(INTERFACES + 1, sizeof *list) : NULL;
    for (int i = 0; list && i < INTERFACES; i++) {
        list[i] = (struct if_nameindex){(unsigned)i + 1, strdup(interface_at(i + 1).name)};
    }
    return list;
}
