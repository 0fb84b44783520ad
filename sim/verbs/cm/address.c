/* Binding, listening and resolving. */
#include <netdb.h>
#include <stdlib.h>

#include "sim/verbs/cm/cm.h"

/* Stands for any IPv6 address that is not an IPv4 one in disguise: no port has it. */
#define NOWHERE 0xf0000000u
#define ALL_HOSTS 0xe0000001u

static uint32_t ipv4_of(const struct in6_addr *address)
{
    if (IN6_IS_ADDR_V4MAPPED(address) || IN6_IS_ADDR_UNSPECIFIED(address)) {
        return ntohl(address->s6_addr32[3]);
    }
    if (IN6_IS_ADDR_MULTICAST(address)) {
        return ALL_HOSTS;
    }
    return IN6_IS_ADDR_LOOPBACK(address) ? INADDR_LOOPBACK : NOWHERE;
}

/* `address` may be NULL, or without a family, for the wildcard. */
static int read_address(struct rdma_cm_id *id, const struct sockaddr *address,
                        struct weft_cm_address *to, struct weft_caller caller)
{
    const struct sockaddr_in *ipv4 = (const void *)address;
    const struct sockaddr_in6 *ipv6 = (const void *)address;
    if (!address || address->sa_family == AF_UNSPEC) {
        return 0;
    }
    if (address->sa_family == AF_INET) {
        *to = (struct weft_cm_address){ntohl(ipv4->sin_addr.s_addr), ntohs(ipv4->sin_port)};
    } else if (address->sa_family == AF_INET6) {
        *to = (struct weft_cm_address){ipv4_of(&ipv6->sin6_addr), ntohs(ipv6->sin6_port)};
    } else {
        return weft_cm_refuse(id, EAFNOSUPPORT, "only AF_INET and AF_INET6 addresses are supported",
                              caller);
    }
    weft_cm_of(id)->family = address->sa_family;
    return 0;
}

static int make_and_adopt(struct weft_call *call, struct rdma_cm_id *id, struct weft_caller caller)
{
    int error = weft_cm_make(call, id, caller);
    return error ? error : weft_cm_adopt_route(id, &call->cm.route);
}

int rdma_bind_addr(struct rdma_cm_id *id, struct sockaddr *addr)
{
    struct weft_call call;
    weft_cm_begin(&call, WEFT_CALL_CM_BIND, id);
    int error = read_address(id, addr, &call.cm.route.local, WEFT_CALLER);
    return rdma_seterrno(error ? error : make_and_adopt(&call, id, WEFT_CALLER));
}

int rdma_listen(struct rdma_cm_id *id, int backlog)
{
    struct weft_call call;
    weft_cm_begin(&call, WEFT_CALL_CM_LISTEN, id);
    call.cm.backlog = (uint32_t)backlog;
    return rdma_seterrno(make_and_adopt(&call, id, WEFT_CALLER));
}

/* The id's fields change only when the event is read. */
int rdma_resolve_addr(struct rdma_cm_id *id, struct sockaddr *src_addr, struct sockaddr *dst_addr,
                      int)
{
    struct weft_call call;
    weft_cm_begin(&call, WEFT_CALL_CM_RESOLVE_ADDRESS, id);
    int error = read_address(id, src_addr, &call.cm.route.local, WEFT_CALLER);
    error = error ? error : read_address(id, dst_addr, &call.cm.route.remote, WEFT_CALLER);
    return rdma_seterrno(
        weft_cm_complete(id, error ? error : weft_cm_make(&call, id, WEFT_CALLER)));
}

int rdma_resolve_route(struct rdma_cm_id *id, int)
{
    return rdma_seterrno(
        weft_cm_complete(id, weft_cm_command(id, WEFT_CALL_CM_RESOLVE_ROUTE, WEFT_CALLER)));
}

__be16 rdma_get_src_port(struct rdma_cm_id *id)
{
    return htons(weft_cm_of(id)->route.local.port);
}

__be16 rdma_get_dst_port(struct rdma_cm_id *id)
{
    return htons(weft_cm_of(id)->route.remote.port);
}

/* An answer and its addresses, in one block. */
struct answer {
    struct rdma_addrinfo info;
    struct sockaddr_storage source;
    struct sockaddr_storage destination;
};

static void keep(struct answer *answer, bool source, const struct sockaddr *address,
                 socklen_t length)
{
    struct rdma_addrinfo *info = &answer->info;
    length = WEFT_MIN(length, (socklen_t)sizeof answer->source);
    if (!address || length == 0) {
        return;
    }
    info->ai_family = address->sa_family;
    if (source) {
        info->ai_src_addr = memcpy(&answer->source, address, length);
        info->ai_src_len = length;
    } else {
        info->ai_dst_addr = memcpy(&answer->destination, address, length);
        info->ai_dst_len = length;
    }
}

static int look_up(struct answer *answer, const char *node, const char *service,
                   const struct rdma_addrinfo *hints)
{
    bool passive = hints->ai_flags & RAI_PASSIVE;
    struct addrinfo wanted = {.ai_flags = (passive ? AI_PASSIVE : 0) |
                                          (hints->ai_flags & RAI_NUMERICHOST ? AI_NUMERICHOST : 0),
                              .ai_family = hints->ai_family == AF_INET6 ? AF_INET6 : AF_UNSPEC,
                              .ai_socktype =
                                  answer->info.ai_qp_type == IBV_QPT_UD ? SOCK_DGRAM : SOCK_STREAM};
    struct addrinfo *found;
    int error = getaddrinfo(node, service, &wanted, &found);
    if (!error) {
        keep(answer, passive, found->ai_addr, found->ai_addrlen);
        freeaddrinfo(found);
    }
    return error;
}

int rdma_getaddrinfo(const char *node, const char *service, const struct rdma_addrinfo *hints,
                     struct rdma_addrinfo **res)
{
    if (!node && !service && !hints) {
        return rdma_seterrno(EINVAL);
    }
    hints = hints ? hints : &(struct rdma_addrinfo){0};
    struct answer *answer = calloc(1, sizeof *answer);
    if (!answer) {
        return -1;
    }
    struct rdma_addrinfo *info = &answer->info;
    bool datagram = hints->ai_qp_type == IBV_QPT_UD || hints->ai_port_space == RDMA_PS_UDP ||
                    hints->ai_port_space == RDMA_PS_IPOIB;
    *info = (struct rdma_addrinfo){.ai_flags = hints->ai_flags,
                                   .ai_family = hints->ai_family,
                                   .ai_qp_type = datagram ? IBV_QPT_UD : IBV_QPT_RC,
                                   .ai_port_space = datagram ? RDMA_PS_UDP : RDMA_PS_TCP};
    info->ai_qp_type = hints->ai_qp_type ? hints->ai_qp_type : info->ai_qp_type;
    info->ai_port_space = hints->ai_port_space ? hints->ai_port_space : info->ai_port_space;
    keep(answer, true, hints->ai_src_addr, hints->ai_src_len);
    keep(answer, false, hints->ai_dst_addr, hints->ai_dst_len);
    int error = node || service ? look_up(answer, node, service, hints) : 0;
    if (error) {
        free(answer);
        return error;
    }
    *res = info;
    return 0;
}

void rdma_freeaddrinfo(struct rdma_addrinfo *res)
{
    while (res) {
        struct rdma_addrinfo *next = res->ai_next;
        free(res);
        res = next;
    }
}
