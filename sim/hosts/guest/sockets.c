/* Internet sockets. Each is one end of a local pair, and the simulator holds the other. */
#include <byteswap.h>
#include <fcntl.h>
#include <linux/netlink.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "sim/hosts/guest/guest.h"

enum { READ_OPTION = -1 };

union address {
    sa_family_t family;
    struct sockaddr_in four;
    struct sockaddr_in6 six;
};

void guest_put_endpoint(struct weft_ip_endpoint endpoint, void *address, unsigned *length)
{
    union address spelled = {
        .six = {.sin6_family = AF_INET6, .sin6_port = bswap_16(endpoint.port)}};
    uint32_t *words = spelled.six.sin6_addr.s6_addr32;
    if (!endpoint.spelled_as_ipv6) {
        spelled.family = AF_INET;
        spelled.four.sin_addr.s_addr = bswap_32(endpoint.address);
    } else if (endpoint.address == WEFT_IPV6_LOOPBACK) {
        words[3] = bswap_32(1);
    } else if (endpoint.address != INADDR_ANY) {
        words[2] = bswap_32(0xffff);
        words[3] = bswap_32(endpoint.address);
    }
    if (address) {
        unsigned bytes = endpoint.spelled_as_ipv6 ? sizeof spelled.six : sizeof spelled.four;
        memcpy(address, &spelled, WEFT_MIN(*length, bytes));
        *length = bytes;
    }
}

long guest_get_endpoint(const void *address, unsigned length, struct weft_ip_endpoint *endpoint)
{
    union address spelled = {.six = {0}};
    if (!address || length < sizeof spelled.four) {
        return -EINVAL;
    }
    memcpy(&spelled, address, WEFT_MIN(length, sizeof spelled));
    *endpoint =
        (struct weft_ip_endpoint){bswap_32(spelled.four.sin_addr.s_addr),
                                  bswap_16(spelled.four.sin_port), spelled.family == AF_INET6};
    if (spelled.family != AF_INET6) {
        /* Linux lets bind take a zeroed address of no family. */
        bool blank = spelled.family == AF_UNSPEC && endpoint->address == INADDR_ANY;
        return spelled.family == AF_INET || blank ? 0 : -EAFNOSUPPORT;
    }
    const uint32_t *words = spelled.six.sin6_addr.s6_addr32;
    uint32_t last = bswap_32(words[3]);
    if (words[0] || words[1] || (words[2] != bswap_32(0xffff) && (words[2] || last > 1))) {
        endpoint->address = INADDR_NONE;
    } else {
        endpoint->address = !words[2] && last == 1 ? WEFT_IPV6_LOOPBACK : last;
    }
    return 0;
}

static struct weft_ip_endpoint replied_endpoint(void)
{
    return weft_ip_unpack(guest_self.channel->args[1]);
}

void guest_put_netlink_address(uint32_t port, void *address, unsigned *length)
{
    struct sockaddr_nl spelled = {.nl_family = AF_NETLINK, .nl_pid = port};
    if (address) {
        memcpy(address, &spelled, WEFT_MIN(*length, sizeof spelled));
        *length = sizeof spelled;
    }
}

static long create(struct guest_trap *trap)
{
    int family = (int)trap->args[0];
    int type = (int)trap->args[1] & ~(SOCK_CLOEXEC | SOCK_NONBLOCK);
    int protocol = (int)trap->args[2];
    enum weft_socket_role role = WEFT_ROLE_NETLINK;
    if (family == AF_INET || family == AF_INET6) {
        if ((type != SOCK_STREAM && type != SOCK_DGRAM) ||
            (protocol && protocol != (type == SOCK_STREAM ? IPPROTO_TCP : IPPROTO_UDP))) {
            return -EPROTONOSUPPORT;
        }
        role = type == SOCK_DGRAM ? WEFT_ROLE_DATAGRAM : WEFT_ROLE_UNCONNECTED;
    } else if (family != AF_NETLINK || protocol != NETLINK_ROUTE) {
        /* The filter refuses every family but AF_UNIX. */
        return guest_pass(trap);
    }
    return guest_receive_descriptor(GUEST_ASK(SOCKET, role, family == AF_INET6),
                                    trap->args[1] & SOCK_CLOEXEC, trap->args[1] & SOCK_NONBLOCK);
}

GUEST_HANDLES(socket, create);

static long bind_call(struct guest_trap *trap)
{
    struct guest_file file = guest_file_of(trap->args[0]);
    if (file.kind != GUEST_FILE_VIRTUAL) {
        return guest_pass(trap);
    }
    if (file.role == WEFT_ROLE_NETLINK) {
        return 0;
    }
    struct weft_ip_endpoint local;
    long result = guest_get_endpoint((void *)trap->args[1], (unsigned)trap->args[2], &local);
    return result < 0 ? result : GUEST_ASK(BIND, file.inode, weft_ip_pack(local));
}

GUEST_HANDLES(bind, bind_call);

static long listen_call(struct guest_trap *trap)
{
    struct guest_file file = guest_file_of(trap->args[0]);
    return file.kind == GUEST_FILE_VIRTUAL ? GUEST_ACT(LISTEN, file.inode) : guest_pass(trap);
}

GUEST_HANDLES(listen, listen_call);

static long try_as_given(const struct guest_file *file, const struct guest_trap *trap)
{
    return guest_try(file->descriptor, trap->number, trap->args);
}

static long connect_locally(const struct guest_file *file, const struct guest_trap *trap)
{
    /* The machine's name service cache would answer for the real network. */
    const struct sockaddr_un *address = (void *)trap->args[1];
    if (address && weft_starts_with(address->sun_path, "/var/run/nscd/")) {
        return -ENOENT;
    }
    long result = guest_persist(file, true, trap, try_as_given);
    struct ucred peer = {0};
    if (result == 0 &&
        REAL(getsockopt, file->descriptor, SOL_SOCKET, SO_PEERCRED, &peer,
             &(socklen_t){sizeof peer}) == 0 &&
        peer.pid > 0 && GUEST_ASK(IDENTIFY, peer.pid) < 0) {
        guest_inexact("connected a local socket to a process", "outside the run");
    }
    return result;
}

static long connect_call(struct guest_trap *trap)
{
    struct guest_file file = guest_file_of(trap->args[0]);
    if (file.kind != GUEST_FILE_VIRTUAL) {
        return connect_locally(&file, trap);
    }
    if (file.role == WEFT_ROLE_NETLINK) {
        return 0;
    }
    struct weft_ip_endpoint remote;
    long result = guest_get_endpoint((void *)trap->args[1], (unsigned)trap->args[2], &remote);
    if (result < 0) {
        return result;
    }
    if (file.role == WEFT_ROLE_DATAGRAM) {
        /* The C library does this to sort addresses, as often as the machine's settings ask. */
        return GUEST_ASK(AIM, file.inode, weft_ip_pack(remote));
    }
    /* Without blocking, the outcome is known just as soon, but is collected through SO_ERROR. */
    bool deferred = REAL(fcntl, file.descriptor, F_GETFL) & O_NONBLOCK;
    result = GUEST_ACT(CONNECT, file.inode, weft_ip_pack(remote), deferred);
    if (result == 0) {
        REAL(setsockopt, file.descriptor, SOL_SOCKET, SO_PRIORITY, &(int){WEFT_ROLE_STREAM},
             sizeof(int));
    }
    return deferred && (result == 0 || result == -ECONNREFUSED) ? -EINPROGRESS : result;
}

GUEST_HANDLES(connect, connect_call);

/* A listener holds a byte while a connection is waiting. */
static long try_accept(const struct guest_file *file, const struct guest_trap *trap)
{
    char token;
    long result = REAL(recvfrom, file->descriptor, &token, 1, MSG_DONTWAIT, 0, 0);
    if (result <= 0) {
        return result == -EAGAIN ? result : -EINVAL;
    }
    long flags = trap->number == SYS_accept4 ? trap->args[3] : 0;
    result = guest_receive_descriptor(GUEST_ASK(ACCEPT, file->inode), flags & SOCK_CLOEXEC,
                                      flags & SOCK_NONBLOCK);
    if (result >= 0) {
        guest_put_endpoint(replied_endpoint(), (void *)trap->args[1], (void *)trap->args[2]);
    }
    return result;
}

static long accept_call(struct guest_trap *trap)
{
    struct guest_file file = guest_file_of(trap->args[0]);
    if (file.kind != GUEST_FILE_VIRTUAL) {
        return guest_persist(&file, false, trap, try_as_given);
    }
    if (GUEST_ASK(SOCKET_OPTION, file.inode, SOL_SOCKET, SO_ACCEPTCONN, READ_OPTION) != 1) {
        return -EINVAL;
    }
    return guest_persist(&file, false, trap, try_accept);
}

GUEST_HANDLES(accept, accept_call);
GUEST_HANDLES(accept4, accept_call);

static long shut_down(struct guest_trap *trap)
{
    struct guest_file file = guest_file_of(trap->args[0]);
    GUEST_ACT(SYNC, 0);
    guest_touch(&file);
    guest_self.channel->touched |= WEFT_TOUCHED_NODE;
    return guest_pass(trap);
}

GUEST_HANDLES(shutdown, shut_down);

static long get_name(struct guest_trap *trap)
{
    struct guest_file file = guest_file_of(trap->args[0]);
    if (file.kind != GUEST_FILE_VIRTUAL) {
        return guest_pass(trap);
    }
    if (file.role == WEFT_ROLE_NETLINK) {
        guest_put_netlink_address(WEFT_NETLINK_PORT, (void *)trap->args[1], (void *)trap->args[2]);
        return 0;
    }
    long result = GUEST_ASK(SOCKET_NAME, file.inode, trap->number == SYS_getpeername);
    if (result == 0) {
        guest_put_endpoint(replied_endpoint(), (void *)trap->args[1], (void *)trap->args[2]);
    }
    return result;
}

GUEST_HANDLES(getsockname, get_name);
GUEST_HANDLES(getpeername, get_name);

/* The real socket keeps these. The simulator remembers the rest, which change nothing. */
static bool is_real_option(const struct guest_trap *trap)
{
    int name = (int)trap->args[2];
    return (int)trap->args[1] == SOL_SOCKET &&
           (name == SO_RCVTIMEO || name == SO_SNDTIMEO || name == SO_LINGER);
}

static long set_option(struct guest_trap *trap)
{
    struct guest_file file = guest_file_of(trap->args[0]);
    if (file.kind != GUEST_FILE_VIRTUAL || is_real_option(trap)) {
        return guest_pass(trap);
    }
    unsigned value = 0;
    if (trap->args[3]) {
        memcpy(&value, (void *)trap->args[3], WEFT_MIN((socklen_t)trap->args[4], sizeof value));
    }
    long result =
        GUEST_ASK(SOCKET_OPTION, file.inode, (int)trap->args[1], (int)trap->args[2], value);
    return WEFT_MIN(result, 0);
}

GUEST_HANDLES(setsockopt, set_option);

static long get_option(struct guest_trap *trap)
{
    struct guest_file file = guest_file_of(trap->args[0]);
    void *buffer = (void *)trap->args[3];
    socklen_t *length = (void *)trap->args[4];
    if (file.kind != GUEST_FILE_VIRTUAL || is_real_option(trap)) {
        long result = guest_pass(trap);
        if (result == 0 && (int)trap->args[1] == SOL_SOCKET && (int)trap->args[2] == SO_PEERCRED &&
            *length >= sizeof(struct ucred)) {
            struct ucred *peer = buffer;
            long pid = GUEST_ASK(IDENTIFY, peer->pid);
            peer->pid = pid > 0 ? (pid_t)pid : peer->pid;
        }
        return result;
    }
    long value =
        GUEST_ASK(SOCKET_OPTION, file.inode, (int)trap->args[1], (int)trap->args[2], READ_OPTION);
    if (value >= 0) {
        *length = WEFT_MIN(*length, sizeof(int));
        memcpy(buffer, &(int){(int)value}, *length);
    }
    return WEFT_MIN(value, 0);
}

GUEST_HANDLES(getsockopt, get_option);
