/* Virtual TCP and UDP. The cases for two ranks have rank 0 serve. */
#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <sys/uio.h>
#include <sys/un.h>

#include "tests/hosted/cases/case.h"

enum { PORT = 4000, BULK_BYTES = 6 << 20 };

static struct sockaddr_in address_of(const char *host)
{
    struct addrinfo *found;
    struct addrinfo hints = {.ai_flags = AI_PASSIVE | AI_ADDRCONFIG};
    CHECK(getaddrinfo(host, "4000", &hints, &found) == 0 && found->ai_family == AF_INET);
    struct sockaddr_in address = *(struct sockaddr_in *)(void *)found->ai_addr;
    freeaddrinfo(found);
    return address;
}

static int bound(const char *host, int type)
{
    int descriptor = socket(AF_INET, type, 0);
    struct sockaddr_in address = address_of(host);
    CHECK(bind(descriptor, (struct sockaddr *)&address, sizeof address) == 0);
    CHECK(type == SOCK_DGRAM || listen(descriptor, 8) == 0);
    return descriptor;
}

static int connect_to(int descriptor, const char *host)
{
    struct sockaddr_in address = address_of(host);
    return connect(descriptor, (struct sockaddr *)&address, sizeof address);
}

static int meet(void)
{
    if (rank() == 0) {
        return accept(bound(NULL, SOCK_STREAM), NULL, NULL);
    }
    int descriptor = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(connect_to(descriptor, "n0") == 0);
    return descriptor;
}

static int option(int descriptor, int level, int name)
{
    int value = -1;
    CHECK(getsockopt(descriptor, level, name, &value, &(socklen_t){sizeof value}) == 0);
    return value;
}

CASE(names)
{
    CHECK(strcmp(inet_ntoa(address_of("n1").sin_addr), "198.18.0.2") == 0);
    CHECK(gethostbyname("n0") && !gethostbyname("n2") && !gethostbyname("weft.invalid"));
    struct sockaddr_in address = address_of("198.18.0.1");
    char name[16];
    CHECK(getnameinfo((struct sockaddr *)&address, sizeof address, name, sizeof name, NULL, 0, 0) ==
          0);
    CHECK(strcmp(name, "n0") == 0);
    FAILS_WITH(socket(AF_PACKET, SOCK_RAW, 0), EAFNOSUPPORT);
    FAILS_WITH(socket(AF_INET, SOCK_RAW, IPPROTO_ICMP), EPROTONOSUPPORT);
}

CASE(interfaces)
{
    struct ifaddrs *list;
    CHECK(getifaddrs(&list) == 0);
    const struct ifaddrs *last = list;
    while (last->ifa_next) {
        last = last->ifa_next;
    }
    struct sockaddr_in own = address_of(rank() ? "n1" : "n0");
    own.sin_port = 0;
    CHECK(strcmp(last->ifa_name, "weft0") == 0 && memcmp(last->ifa_addr, &own, sizeof own) == 0);
    freeifaddrs(list);
    struct if_nameindex *indexes = if_nameindex();
    char name[IF_NAMESIZE];
    CHECK(if_nametoindex("weft0") == indexes[1].if_index && !if_nametoindex("eth0"));
    CHECK(strcmp(if_indextoname(1, name), "lo") == 0);
    if_freenameindex(indexes);

    int descriptor = socket(AF_INET, SOCK_DGRAM, 0);
    struct ifreq requests[4];
    struct ifconf all = {.ifc_len = sizeof requests, .ifc_req = requests};
    CHECK(ioctl(descriptor, SIOCGIFCONF, &all) == 0 && all.ifc_len == 2 * sizeof *requests);
    static const unsigned long queries[] = {SIOCGIFFLAGS,   SIOCGIFMTU,    SIOCGIFNETMASK,
                                            SIOCGIFBRDADDR, SIOCGIFHWADDR, SIOCGIFADDR};
    for (size_t i = 0; i < WEFT_COUNT_OF(queries); i++) {
        CHECK(ioctl(descriptor, queries[i], &requests[1]) == 0);
    }
    CHECK(memcmp(&requests[1].ifr_addr, &own, sizeof own) == 0);
}

CASE(bulk_stream)
{
    static uint32_t words[BULK_BYTES / sizeof(uint32_t)];
    int descriptor = meet();
    if (rank() == 1) {
        for (size_t i = 0; i < WEFT_COUNT_OF(words); i++) {
            words[i] = (uint32_t)i;
        }
        struct iovec parts[] = {{words, 8}, {words + 2, sizeof words - 8}};
        CHECK(writev(descriptor, parts, 2) == sizeof words && shutdown(descriptor, SHUT_WR) == 0);
        CHECK(read(descriptor, words, sizeof words) == 2);
        return;
    }
    sleep(1);
    CHECK(recv(descriptor, words, sizeof words, MSG_WAITALL) == sizeof words);
    for (size_t i = 0; i < WEFT_COUNT_OF(words); i++) {
        CHECK(words[i] == i);
    }
    CHECK(read(descriptor, words, 1) == 0);
    CHECK(sendfile(descriptor, open("/etc/hostname", O_RDONLY), NULL, 2) == 2);
}

CASE(closed_peer)
{
    int descriptor = meet();
    struct sockaddr_in peer;
    CHECK(getpeername(descriptor, (struct sockaddr *)&peer, &(socklen_t){sizeof peer}) == 0);
    CHECK(peer.sin_addr.s_addr == address_of(rank() ? "n0" : "n1").sin_addr.s_addr);
    char byte;
    if (rank() == 0) {
        sleep(5);
        return;
    }
    FAILS_WITH(recv(descriptor, &byte, 1, MSG_DONTWAIT), EAGAIN);
    struct timeval second = {1, 0};
    CHECK(setsockopt(descriptor, SOL_SOCKET, SO_RCVTIMEO, &second, sizeof second) == 0);
    FAILS_WITH(read(descriptor, &byte, 1), EAGAIN);
    fd_set readable;
    FD_ZERO(&readable);
    FD_SET(descriptor, &readable);
    CHECK(select(descriptor + 1, &readable, NULL, NULL, NULL) == 1);
    CHECK(read(descriptor, &byte, 1) == 0 && write(descriptor, "x", 1) == 1);
    sleep(1);
    FAILS_WITH(send(descriptor, "x", 1, MSG_NOSIGNAL), EPIPE);
}

CASE(refusals)
{
    int listener = bound("localhost", SOCK_STREAM);
    int descriptor = socket(AF_INET, SOCK_STREAM, 0);
    struct sockaddr_in taken = address_of(NULL);
    FAILS_WITH(bind(descriptor, (struct sockaddr *)&taken, sizeof taken), EADDRINUSE);
    struct sockaddr_in foreign = address_of(rank() ? "n0" : "n1");
    FAILS_WITH(bind(descriptor, (struct sockaddr *)&foreign, sizeof foreign), EADDRNOTAVAIL);
    FAILS_WITH(accept(descriptor, NULL, NULL), EINVAL);
    FAILS_WITH(read(descriptor, &taken, 1), ENOTCONN);
    FAILS_WITH(connect_to(descriptor, rank() ? "n0" : "n1"), ECONNREFUSED);
    FAILS_WITH(connect_to(descriptor, "198.18.0.200"), ENETUNREACH);
    CHECK(connect_to(descriptor, "localhost") == 0);
    close(listener);
    CHECK(read(descriptor, &taken, 1) == 0);
}

CASE(nonblocking_connections)
{
    int descriptor = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    FAILS_WITH(connect_to(descriptor, "localhost"), EINPROGRESS);
    CHECK(poll(&(struct pollfd){descriptor, POLLOUT, 0}, 1, -1) == 1);
    CHECK(option(descriptor, SOL_SOCKET, SO_ERROR) == ECONNREFUSED);
    int listener = bound(NULL, SOCK_STREAM | SOCK_NONBLOCK);
    FAILS_WITH(accept(listener, NULL, NULL), EAGAIN);
    descriptor = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    FAILS_WITH(connect_to(descriptor, "localhost"), EINPROGRESS);
    CHECK(option(descriptor, SOL_SOCKET, SO_ERROR) == 0);
    CHECK(setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0);
    CHECK(option(descriptor, IPPROTO_TCP, TCP_NODELAY) == 1);
    CHECK(option(descriptor, SOL_SOCKET, SO_DOMAIN) == AF_INET);
    int accepted = accept4(listener, NULL, NULL, SOCK_NONBLOCK);
    char byte;
    CHECK(write(descriptor, "x", 1) == 1);
    while (read(accepted, &byte, 1) < 0) {
        CHECK(errno == EAGAIN);
    }
}

CASE(ipv6)
{
    struct sockaddr_in6 any = {.sin6_family = AF_INET6, .sin6_port = htons(PORT)};
    int listener = socket(AF_INET6, SOCK_STREAM, 0);
    CHECK(bind(listener, (struct sockaddr *)&any, sizeof any) == 0 && listen(listener, 2) == 0);
    struct sockaddr_in6 own = any;
    own.sin6_addr = in6addr_loopback;
    CHECK(connect_to(socket(AF_INET, SOCK_STREAM, 0), "localhost") == 0);
    CHECK(connect(socket(AF_INET6, SOCK_STREAM, 0), (struct sockaddr *)&own, sizeof own) == 0);
    static const char *const callers[] = {"::ffff:127.0.0.1", "::1"};
    for (size_t i = 0; i < WEFT_COUNT_OF(callers); i++) {
        char text[INET6_ADDRSTRLEN];
        CHECK(accept(listener, (struct sockaddr *)&own, &(socklen_t){sizeof own}) >= 0);
        CHECK(strcmp(inet_ntop(AF_INET6, &own.sin6_addr, text, sizeof text), callers[i]) == 0);
    }
    close(listener);
    listener = socket(AF_INET6, SOCK_STREAM, 0);
    CHECK(setsockopt(listener, IPPROTO_IPV6, IPV6_V6ONLY, &(int){1}, sizeof(int)) == 0);
    CHECK(bind(listener, (struct sockaddr *)&any, sizeof any) == 0 && listen(listener, 1) == 0);
    close(bound(NULL, SOCK_STREAM));
}

CASE(datagrams)
{
    int descriptor = bound(NULL, SOCK_DGRAM);
    char text[4];
    struct sockaddr_in from;
    socklen_t length = sizeof from;
    if (rank() == 0) {
        CHECK(recvfrom(descriptor, text, sizeof text, 0, (struct sockaddr *)&from, &length) == 4);
        CHECK(sendto(descriptor, "", 0, 0, (struct sockaddr *)&from, length) == 0);
        return;
    }
    sleep(1);
    FAILS_WITH(write(descriptor, "x", 1), EDESTADDRREQ);
    CHECK(connect_to(descriptor, "n0") == 0 && write(descriptor, "truncated", 9) == 9);
    struct mmsghdr message = {.msg_hdr = {.msg_iov = &(struct iovec){text, 4}, .msg_iovlen = 1}};
    CHECK(recvmmsg(descriptor, &message, 1, 0, NULL) == 1 && message.msg_len == 0);
}

static struct sockaddr_un local = {.sun_family = AF_UNIX};

static void call_locally(void)
{
    int descriptor = socket(AF_UNIX, SOCK_STREAM, 0);
    sleep(1);
    CHECK(connect(descriptor, (struct sockaddr *)&local, sizeof local) == 0);
    CHECK(write(descriptor, "x", 1) == 1);
}

CASE(local_sockets)
{
    (void)snprintf(local.sun_path, sizeof local.sun_path, "%s/socket", getenv("WEFT_TMP"));
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    CHECK(bind(listener, (struct sockaddr *)&local, sizeof local) == 0 && listen(listener, 1) == 0);
    pid_t child = in_child(call_locally);
    int descriptor = accept(listener, NULL, NULL);
    struct ucred peer;
    CHECK(getsockopt(descriptor, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0);
    CHECK(peer.pid == child && read(descriptor, &peer, sizeof peer) == 1 && status_of(child) == 0);
}

CASE(both_read)
{
    CHECK(read(meet(), &(char){0}, 1) == 1);
}

/* Greets each caller until it is stopped. */
CASE(serve)
{
    sleep(1);
    for (int listener = bound(NULL, SOCK_STREAM);;) {
        int descriptor = accept(listener, NULL, NULL);
        CHECK(send(descriptor, "hello\n", 6, MSG_NOSIGNAL) == 6 && close(descriptor) == 0);
    }
}

CASE(serve_once)
{
    CHECK(write(accept(bound(NULL, SOCK_STREAM), NULL, NULL), "hello\n", 6) == 6);
}

CASE(call)
{
    int descriptor = socket(AF_INET, SOCK_STREAM, 0);
    char text[6];
    CHECK(connect_to(descriptor, "n0") == 0 && recv(descriptor, text, 6, MSG_WAITALL) == 6);
    CHECK(write(STDOUT_FILENO, text, sizeof text) == sizeof text);
}
