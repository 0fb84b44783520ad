/* The ioctl requests that describe network interfaces. */
#include "sim/hosts/guest/interfaces.h"

#include <sys/ioctl.h>

#include "sim/hosts/guest/guest.h"

static struct weft_interface interface_at(int index)
{
    return weft_interface_at(guest_self.process->node, index);
}

static long put_address(struct sockaddr *place, uint32_t address)
{
    guest_put_endpoint((struct weft_ip_endpoint){.address = address}, place,
                       &(unsigned){sizeof *place});
    return 0;
}

static long list_interfaces(struct ifconf *list)
{
    int count = list->ifc_req ? WEFT_MIN(list->ifc_len / (int)sizeof(struct ifreq), WEFT_INTERFACES)
                              : WEFT_INTERFACES;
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
    for (int index = 1; index <= WEFT_INTERFACES; index++) {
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
    struct weft_interface interface = interface_at(index);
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
        request->ifr_mtu = interface.mtu;
        return 0;
    case SIOCGIFADDR:
        return put_address(&request->ifr_addr, interface.address);
    case SIOCGIFNETMASK:
        return put_address(&request->ifr_addr, weft_interface_netmask(&interface));
    case SIOCGIFBRDADDR:
        return put_address(&request->ifr_addr,
                           interface.address | ~weft_interface_netmask(&interface));
    case SIOCGIFHWADDR:
        request->ifr_hwaddr = (struct sockaddr){.sa_family = interface.type};
        memcpy(request->ifr_hwaddr.sa_data, interface.hardware_address,
               sizeof interface.hardware_address);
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
