/* Answers questions about links, addresses and routes: rtnetlink(7). getifaddrs asks these. */
#include "sim/hosts/guest/interfaces.h"

#include <linux/rtnetlink.h>
#include <sys/socket.h>

#include "sim/hosts/process/socket.h"

enum { OPERATING = 6 }; /* IF_OPER_UP */

struct reply {
    const struct weft_socket *socket;
    const struct nlmsghdr *request;
    bool dump;
    size_t length;
    alignas(struct nlmsghdr) char bytes[1024];
    struct nlmsghdr *current;
};

static void append(struct reply *reply, const void *data, size_t length)
{
    memcpy(reply->bytes + reply->length, data, length);
    reply->length += NLMSG_ALIGN(length);
    reply->current->nlmsg_len = (uint32_t)(reply->bytes + reply->length - (char *)reply->current);
}

static void begin(struct reply *reply, uint16_t type, const void *body, size_t length)
{
    struct nlmsghdr header = {.nlmsg_type = type,
                              .nlmsg_flags = reply->dump && type != NLMSG_ERROR ? NLM_F_MULTI : 0,
                              .nlmsg_seq = reply->request->nlmsg_seq,
                              .nlmsg_pid = WEFT_NETLINK_PORT};
    reply->current = (struct nlmsghdr *)(void *)(reply->bytes + reply->length);
    append(reply, &header, sizeof header);
    append(reply, body, length);
}

static void add(struct reply *reply, unsigned short type, const void *data, size_t length)
{
    append(reply, &(struct rtattr){(unsigned short)RTA_LENGTH(length), type},
           sizeof(struct rtattr));
    append(reply, data, length);
}

static void add_word(struct reply *reply, unsigned short type, uint32_t word)
{
    add(reply, type, &word, sizeof word);
}

/* The payload of one of the request's attributes, which follow a body of that size; or NULL. */
static const void *attribute_of(const struct nlmsghdr *request, size_t body_bytes,
                                unsigned short type, size_t least_bytes)
{
    int left = (int)request->nlmsg_len - (int)NLMSG_SPACE(body_bytes);
    for (const struct rtattr *attribute =
             (const void *)((const char *)request + NLMSG_SPACE(body_bytes));
         RTA_OK(attribute, left); attribute = RTA_NEXT(attribute, left)) {
        if (attribute->rta_type == type && RTA_PAYLOAD(attribute) >= least_bytes) {
            return RTA_DATA(attribute);
        }
    }
    return NULL;
}

static void describe_link(struct reply *reply, int index, const struct weft_interface *interface)
{
    const struct nlmsghdr *request = reply->request;
    if (!reply->dump) {
        size_t bytes = strlen(interface->name) + 1;
        const char *name = attribute_of(request, sizeof(struct ifinfomsg), IFLA_IFNAME, bytes);
        bool by_index = request->nlmsg_len >= NLMSG_LENGTH(sizeof(struct ifinfomsg)) &&
                        ((const struct ifinfomsg *)NLMSG_DATA(request))->ifi_index == index;
        if (!by_index && (!name || memcmp(name, interface->name, bytes) != 0)) {
            return;
        }
    }
    struct ifinfomsg link = {
        .ifi_type = interface->type, .ifi_index = index, .ifi_flags = interface->flags};
    begin(reply, RTM_NEWLINK, &link, sizeof link);
    add(reply, IFLA_IFNAME, interface->name, strlen(interface->name) + 1);
    add(reply, IFLA_ADDRESS, interface->hardware_address, sizeof interface->hardware_address);
    add(reply, IFLA_OPERSTATE, &(uint8_t){OPERATING}, 1);
    add_word(reply, IFLA_MTU, (uint32_t)interface->mtu);
    add_word(reply, IFLA_TXQLEN, 1000);
}

static void describe_address(struct reply *reply, int index, const struct weft_interface *interface)
{
    bool loopback = interface->flags & IFF_LOOPBACK;
    struct ifaddrmsg address = {AF_INET, interface->prefix_length, IFA_F_PERMANENT,
                                loopback ? RT_SCOPE_HOST : RT_SCOPE_UNIVERSE, (uint32_t)index};
    begin(reply, RTM_NEWADDR, &address, sizeof address);
    add_word(reply, IFA_ADDRESS, htonl(interface->address));
    add_word(reply, IFA_LOCAL, htonl(interface->address));
    if (!loopback) {
        add_word(reply, IFA_BROADCAST,
                 htonl(interface->address | ~weft_interface_netmask(interface)));
    }
    add(reply, IFA_LABEL, interface->name, strlen(interface->name) + 1);
}

static void describe_route(struct reply *reply, int index, const struct weft_interface *interface)
{
    uint32_t netmask = weft_interface_netmask(interface);
    uint32_t target = htonl(interface->address & netmask);
    if (!reply->dump) {
        const void *asked =
            attribute_of(reply->request, sizeof(struct rtmsg), RTA_DST, sizeof target);
        if (!asked || (ntohl(*(const uint32_t *)asked) ^ interface->address) & netmask) {
            return;
        }
        memcpy(&target, asked, sizeof target);
    }
    struct rtmsg route = {.rtm_family = AF_INET,
                          .rtm_dst_len = reply->dump ? interface->prefix_length : 32,
                          .rtm_table =
                              interface->flags & IFF_LOOPBACK ? RT_TABLE_LOCAL : RT_TABLE_MAIN,
                          .rtm_protocol = RTPROT_KERNEL,
                          .rtm_scope = RT_SCOPE_LINK,
                          .rtm_type = RTN_UNICAST};
    begin(reply, RTM_NEWROUTE, &route, sizeof route);
    add_word(reply, RTA_DST, target);
    add_word(reply, RTA_OIF, (uint32_t)index);
    add_word(reply, RTA_PREFSRC, htonl(interface->address));
}

/* Returns the errno value for a question that finds nothing. */
static int describe(struct reply *reply)
{
    const struct nlmsghdr *request = reply->request;
    uint8_t family = request->nlmsg_len > NLMSG_HDRLEN ? *(const uint8_t *)NLMSG_DATA(request) : 0;
    bool ipv4 = family == AF_UNSPEC || family == AF_INET;
    for (int index = 1; index <= WEFT_INTERFACES; index++) {
        struct weft_interface interface = weft_interface_at(reply->socket->node, index);
        if (request->nlmsg_type == RTM_GETLINK) {
            describe_link(reply, index, &interface);
        } else if (request->nlmsg_type == RTM_GETADDR && ipv4 && reply->dump) {
            describe_address(reply, index, &interface);
        } else if (request->nlmsg_type == RTM_GETROUTE && ipv4) {
            describe_route(reply, index, &interface);
        }
    }
    return request->nlmsg_type == RTM_GETLINK    ? ENODEV
           : request->nlmsg_type == RTM_GETROUTE ? ENETUNREACH
                                                 : EOPNOTSUPP;
}

void weft_netlink_answer(const struct weft_socket *socket, const void *data, size_t length)
{
    ssize_t left = (ssize_t)length;
    for (const struct nlmsghdr *request = data; NLMSG_OK(request, left);
         request = NLMSG_NEXT(request, left)) {
        /*
         * Types come in fours: new, delete, get, set. The flags of a dump mean that only for a get.
         */
        bool gets = request->nlmsg_type % 4 == RTM_GETLINK % 4;
        struct reply reply = {.socket = socket,
                              .request = request,
                              .dump = gets && (request->nlmsg_flags & NLM_F_DUMP)};
        int error = describe(&reply);
        if (reply.dump) {
            begin(&reply, NLMSG_DONE, &(int){0}, sizeof(int));
        } else if (reply.length == 0 || (request->nlmsg_flags & NLM_F_ACK)) {
            struct nlmsgerr outcome = {reply.length ? 0 : -error, *request};
            begin(&reply, NLMSG_ERROR, &outcome, sizeof outcome);
        }
        send(socket->own, reply.bytes, reply.length, MSG_NOSIGNAL);
    }
    weft_node_stir(socket->host, socket->node, NULL);
}
