/* Creates, names and connects virtual sockets. */
#include <fcntl.h>
#include <netinet/in.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "sim/hosts/process/socket.h"

enum {
    BUFFER_BYTES = 106496, /* The kernel doubles it, to the usual default. */
    FIRST_EPHEMERAL_PORT = 32768,
    EPHEMERAL_PORTS = 28232,
    LEAST_RETRY_NS = 10000,
    SETTLING_NS = 100000, /* For what a delay held back to have its effect. */
};

/* A program that never stops running, yet never listens, does not keep a caller waiting. */
#define LISTENER_PATIENCE_NS (5 * (uint64_t)WEFT_PERTURBATION_BUDGET_NS)

WEFT_EVENT_TYPE(weft_event_tcp_listened, "tcp.listen", {"port"});
WEFT_EVENT_TYPE(weft_event_tcp_connected, "tcp.connect", {"node"}, {"port"}, {"refused"});

int weft_socket_pair(enum weft_socket_role role, int pair[2], uint64_t *inode)
{
    int type =
        role == WEFT_ROLE_DATAGRAM || role == WEFT_ROLE_NETLINK ? SOCK_SEQPACKET : SOCK_STREAM;
    if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, pair) < 0) {
        return -ENFILE;
    }
    fcntl(pair[0], F_SETFL, O_NONBLOCK);
    setsockopt(pair[1], SOL_SOCKET, SO_PRIORITY, &(int){(int)role}, sizeof(int));
    for (int i = 0; i < 2; i++) {
        setsockopt(pair[i], SOL_SOCKET, SO_SNDBUF, &(int){BUFFER_BYTES}, sizeof(int));
    }
    struct stat status = {0};
    fstat(pair[1], &status);
    *inode = status.st_ino;
    return 0;
}

static struct weft_socket *create(struct weft_processes *host, uint32_t node,
                                  enum weft_socket_role role)
{
    if (!host->sockets) {
        host->sockets = WEFT_NEW(struct weft_sockets);
        host->sockets->epoll = epoll_create1(EPOLL_CLOEXEC);
        TAILQ_INIT(&host->sockets->bound);
    }
    int pair[2];
    uint64_t inode;
    if (weft_socket_pair(role, pair, &inode) < 0) {
        return NULL;
    }
    struct weft_socket *socket = WEFT_NEW(struct weft_socket);
    *socket = (struct weft_socket){
        .host = host,
        .inode = inode,
        .number = host->sockets->created++,
        .node = node,
        .state = role == WEFT_ROLE_DATAGRAM  ? WEFT_SOCKET_DATAGRAM
                 : role == WEFT_ROLE_NETLINK ? WEFT_SOCKET_NETLINK
                                             : WEFT_SOCKET_FRESH,
        .own = pair[0],
        .unaccepted = pair[1],
        .task.run = weft_socket_deliver,
    };
    STAILQ_INIT(&socket->inbox);
    STAILQ_INIT(&socket->backlog);
    HASH_ADD(hh, host->sockets->by_inode, inode, sizeof inode, socket);
    struct epoll_event event = {EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET, {.ptr = socket}};
    epoll_ctl(host->sockets->epoll, EPOLL_CTL_ADD, socket->own, &event);
    return socket;
}

static void drop_their_end(struct weft_socket *socket)
{
    if (socket->unaccepted >= 0) {
        close(socket->unaccepted);
        socket->unaccepted = -1;
    }
}

static bool reply_with(struct weft_thread *thread, struct weft_socket *socket)
{
    weft_thread_reply_descriptor(thread, socket->unaccepted);
    drop_their_end(socket);
    return true;
}

static void release_port(struct weft_socket *socket)
{
    if (socket->holds_port) {
        TAILQ_REMOVE(&socket->host->sockets->bound, socket, port_link);
        socket->holds_port = false;
    }
}

void weft_socket_close(struct weft_socket *socket)
{
    close(socket->own);
    socket->own = -1;
    release_port(socket);
    bool abandoned = !STAILQ_EMPTY(&socket->backlog);
    struct weft_socket *waiting;
    STAILQ_FOREACH(waiting, &socket->backlog, backlog_link) {
        drop_their_end(waiting);
    }
    STAILQ_INIT(&socket->backlog);
    if (abandoned) {
        weft_sockets_pump(socket->host);
    }
}

static void destroy(struct weft_socket *socket)
{
    weft_engine_cancel(socket->host->engine, &socket->task);
    drop_their_end(socket);
    if (socket->own >= 0) {
        close(socket->own);
    }
    struct weft_segment *segment;
    while ((segment = STAILQ_FIRST(&socket->inbox))) {
        STAILQ_REMOVE_HEAD(&socket->inbox, link);
        free(segment);
    }
    free(socket->options);
    free(socket);
}

void weft_sockets_destroy(struct weft_processes *host)
{
    if (host->sockets) {
        WEFT_HASH_DRAIN(host->sockets->by_inode, destroy);
        close(host->sockets->epoll);
        free(host->sockets);
    }
}

static struct weft_socket *find(struct weft_processes *host, uint64_t inode)
{
    struct weft_socket *socket = NULL;
    if (host->sockets) {
        HASH_FIND(hh, host->sockets->by_inode, &inode, sizeof inode, socket);
    }
    return socket;
}

static bool is_loopback(uint32_t address)
{
    return address >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

/* The node that an address means to a process on `from`, or WEFT_NO_NODE. */
static uint32_t node_at(const struct weft_processes *host, uint32_t from, uint32_t address)
{
    uint32_t node = address - weft_node_ipv4(0);
    return is_loopback(address) || address == INADDR_ANY ? from
           : node < host->world->nodes                   ? node
                                                         : WEFT_NO_NODE;
}

static bool covers(struct weft_ip_endpoint wildcard, uint32_t address)
{
    return !wildcard.address && (wildcard.spelled_as_ipv6 || address != WEFT_IPV6_LOOPBACK);
}

static bool overlap(const struct weft_socket *socket, struct weft_ip_endpoint endpoint)
{
    return socket->local.address == endpoint.address || covers(socket->local, endpoint.address) ||
           covers(endpoint, socket->local.address);
}

/* With `listening`, one that takes connections; otherwise any that holds the port. */
static struct weft_socket *holder_of(struct weft_processes *host, uint32_t node,
                                     struct weft_ip_endpoint endpoint, bool datagram,
                                     bool listening)
{
    struct weft_socket *socket;
    TAILQ_FOREACH(socket, &host->sockets->bound, port_link) {
        if (socket->node == node && socket->local.port == endpoint.port &&
            (socket->state == WEFT_SOCKET_DATAGRAM) == datagram &&
            (!listening || socket->state == WEFT_SOCKET_LISTENING) && overlap(socket, endpoint)) {
            return socket;
        }
    }
    return NULL;
}

struct weft_socket *weft_socket_bound_to(struct weft_socket *sender, struct weft_ip_endpoint to,
                                         enum weft_socket_state state)
{
    return holder_of(sender->host, node_at(sender->host, sender->node, to.address), to,
                     state == WEFT_SOCKET_DATAGRAM, state == WEFT_SOCKET_LISTENING);
}

static int64_t option_of(const struct weft_socket *socket, int level, int name)
{
    for (size_t i = socket->option_count; i-- > 0;) {
        if (socket->options[i].level == level && socket->options[i].name == name) {
            return socket->options[i].value;
        }
    }
    return level == SOL_SOCKET && (name == SO_SNDBUF || name == SO_RCVBUF) ? 2 * BUFFER_BYTES : 0;
}

static bool may_share(const struct weft_socket *a, const struct weft_socket *b)
{
    return (option_of(a, SOL_SOCKET, SO_REUSEPORT) && option_of(b, SOL_SOCKET, SO_REUSEPORT)) ||
           (option_of(a, SOL_SOCKET, SO_REUSEADDR) && option_of(b, SOL_SOCKET, SO_REUSEADDR) &&
            b->state != WEFT_SOCKET_LISTENING);
}

static int bind_to(struct weft_socket *socket, struct weft_ip_endpoint local)
{
    struct weft_processes *host = socket->host;
    bool datagram = socket->state == WEFT_SOCKET_DATAGRAM;
    bool ephemeral = local.port == 0;
    for (uint32_t tries = ephemeral ? EPHEMERAL_PORTS : 1; tries > 0; tries--) {
        if (ephemeral) {
            local.port = (uint16_t)(FIRST_EPHEMERAL_PORT +
                                    host->sockets->ports_assigned++ % EPHEMERAL_PORTS);
        }
        const struct weft_socket *holder = holder_of(host, socket->node, local, datagram, false);
        if (!holder || (!ephemeral && may_share(socket, holder))) {
            socket->local = local;
            socket->holds_port = true;
            TAILQ_INSERT_TAIL(&host->sockets->bound, socket, port_link);
            return 0;
        }
    }
    return -EADDRINUSE;
}

struct weft_ip_endpoint weft_socket_source(struct weft_socket *socket, struct weft_ip_endpoint to)
{
    if (!socket->local.port) {
        bind_to(socket, (struct weft_ip_endpoint){.spelled_as_ipv6 = socket->ipv6});
    }
    struct weft_ip_endpoint source = socket->local;
    if (!source.address && to.address == WEFT_IPV6_LOOPBACK) {
        source.address = to.address;
    } else if (!source.address) {
        source.address =
            is_loopback(to.address) || !to.address ? INADDR_LOOPBACK : weft_node_ipv4(socket->node);
    }
    return source;
}

char *weft_socket_describe(struct weft_processes *host, uint64_t inode)
{
    const struct weft_socket *socket = find(host, inode);
    if (socket && socket->state == WEFT_SOCKET_CONNECTED) {
        return weft_string_format("data over TCP, with n%u port %u at the other end",
                                  socket->peer->node, socket->remote.port);
    }
    return socket ? weft_string_format("%s on port %u",
                                       socket->state == WEFT_SOCKET_DATAGRAM ? "a UDP datagram"
                                                                             : "a TCP connection",
                                       socket->local.port)
                  : NULL;
}

static bool answer_socket(struct weft_thread *thread, int64_t *args)
{
    struct weft_socket *socket =
        create(thread->process->host, thread->process->node, (enum weft_socket_role)args[0]);
    if (!socket) {
        return weft_thread_reply(thread, -ENFILE);
    }
    socket->ipv6 = args[1];
    return reply_with(thread, socket);
}

WEFT_ANSWERS(SOCKET, WEFT_AT_ONCE, answer_socket);

/* Defines the handler of a request whose first argument names a socket. */
#define ANSWERS_FOR_SOCKET(request, timing, function)                                              \
    static bool find_and_##function(struct weft_thread *thread, int64_t *args)                     \
    {                                                                                              \
        struct weft_socket *socket = find(thread->process->host, (uint64_t)args[0]);               \
        return socket ? function(thread, socket, args) : weft_thread_reply(thread, -ENOTSOCK);     \
    }                                                                                              \
    WEFT_ANSWERS(request, timing, find_and_##function)

static void put_endpoint(int64_t *args, const struct weft_socket *socket,
                         struct weft_ip_endpoint endpoint)
{
    endpoint.spelled_as_ipv6 = socket->ipv6;
    args[1] = weft_ip_pack(endpoint);
}

static bool answer_bind(struct weft_thread *thread, struct weft_socket *socket, int64_t *args)
{
    struct weft_ip_endpoint local = weft_ip_unpack(args[1]);
    if (node_at(socket->host, socket->node, local.address) != socket->node) {
        return weft_thread_reply(thread, -EADDRNOTAVAIL);
    }
    if (socket->ipv6 && !local.address && option_of(socket, IPPROTO_IPV6, IPV6_V6ONLY)) {
        local.address = WEFT_IPV6_LOOPBACK;
    }
    return weft_thread_reply(thread, socket->local.port ? -EINVAL : bind_to(socket, local));
}

ANSWERS_FOR_SOCKET(BIND, WEFT_AT_ONCE, answer_bind);

static bool answer_listen(struct weft_thread *thread, struct weft_socket *socket, int64_t *)
{
    struct weft_processes *host = socket->host;
    if (socket->state != WEFT_SOCKET_FRESH) {
        return weft_thread_reply(thread, socket->state == WEFT_SOCKET_LISTENING  ? 0
                                         : socket->state == WEFT_SOCKET_DATAGRAM ? -EOPNOTSUPP
                                                                                 : -EINVAL);
    }
    weft_socket_source(socket, socket->local);
    const struct weft_socket *rival = holder_of(host, socket->node, socket->local, false, true);
    if (rival && !may_share(socket, rival)) {
        return weft_thread_reply(thread, -EADDRINUSE);
    }
    socket->state = WEFT_SOCKET_LISTENING;
    weft_record(thread->actor, WEFT_EVENT(weft_event_tcp_listened, socket->local.port));
    struct weft_process *process;
    struct weft_thread *caller;
    TAILQ_FOREACH(process, &host->processes, link) {
        TAILQ_FOREACH(caller, &process->threads, link) {
            weft_thread_wake(caller, WEFT_WAIT_LISTENER);
        }
    }
    return weft_thread_reply(thread, 0);
}

ANSWERS_FOR_SOCKET(LISTEN, WEFT_AFTER_STALL, answer_listen);

/* A sleeper counts for as long as delays may have put it behind the caller. */
static bool is_running_on(struct weft_processes *host, uint32_t node, uint64_t waited_ns)
{
    const struct weft_process *process;
    const struct weft_thread *thread;
    TAILQ_FOREACH(process, &host->processes, link) {
        TAILQ_FOREACH(thread, &process->threads, link) {
            if (process->node == node && !process->stopped &&
                (thread->wait == WEFT_WAIT_HANDSHAKE ||
                 (thread->wait == WEFT_WAIT_SLEEP && weft_task_scheduled(&thread->task) &&
                  waited_ns < host->delayed_ns) ||
                 /* Two callers must not wait for each other. */
                 (thread->wait == WEFT_WAIT_NONE &&
                  !(thread->waking && thread->channel->request == WEFT_ASK_CONNECT)))) {
                return true;
            }
        }
    }
    return false;
}

/* A program that is blocked only because a message is being delayed may yet listen. */
static bool is_perturbed_now(const struct weft_processes *host)
{
    return host->delayed_until_ns > 0 &&
           host->engine->now_ns < host->delayed_until_ns + SETTLING_NS;
}

bool weft_listener_expected(struct weft_processes *host, uint32_t node, uint64_t waited_ns)
{
    return host->hooks.expected(host->hooks.context, node) ||
           (waited_ns < LISTENER_PATIENCE_NS &&
            (is_running_on(host, node, waited_ns) || is_perturbed_now(host)));
}

static int establish(struct weft_socket *socket, struct weft_socket *listener,
                     struct weft_ip_endpoint remote)
{
    struct weft_socket *server = create(socket->host, listener->node, WEFT_ROLE_STREAM);
    if (!server) {
        return -ENFILE;
    }
    socket->local = server->remote = weft_socket_source(socket, remote);
    socket->remote = server->local = remote;
    server->ipv6 = listener->ipv6;
    socket->peer = server;
    server->peer = socket;
    socket->state = server->state = WEFT_SOCKET_CONNECTED;
    release_port(socket);
    weft_socket_route(server, socket->node);
    STAILQ_INSERT_TAIL(&listener->backlog, server, backlog_link);
    /* One byte stands for the whole backlog, which may be longer than the pair's buffer. */
    if (STAILQ_FIRST(&listener->backlog) == server) {
        send(listener->own, "", 1, MSG_NOSIGNAL);
    }
    weft_node_stir(socket->host, listener->node, NULL);
    weft_verdict_progress(socket->host->engine);
    return 0;
}

static bool answer_connect(struct weft_thread *thread, struct weft_socket *socket, int64_t *args)
{
    struct weft_processes *host = socket->host;
    uint64_t now_ns = host->engine->now_ns;
    struct weft_ip_endpoint remote = weft_ip_unpack(args[1]);
    remote.address = remote.address ? remote.address : INADDR_LOOPBACK;
    uint32_t node = node_at(host, socket->node, remote.address);
    if (socket->state != WEFT_SOCKET_FRESH || node == WEFT_NO_NODE) {
        return weft_thread_reply(thread,
                                 socket->state != WEFT_SOCKET_FRESH ? -EISCONN : -ENETUNREACH);
    }
    if (!thread->waking) {
        weft_socket_source(socket, remote);
        weft_socket_route(socket, node);
        return weft_thread_block(thread, WEFT_WAIT_HANDSHAKE,
                                 (int64_t)(now_ns + 2 * socket->latency_ns));
    }
    struct weft_socket *listener = weft_socket_bound_to(socket, remote, WEFT_SOCKET_LISTENING);
    uint64_t waited_ns = now_ns - thread->waiting_since_ns;
    if (!listener && weft_listener_expected(host, node, waited_ns)) {
        WEFT_PROBE("tcp.awaited_listener");
        return weft_thread_block(thread, WEFT_WAIT_LISTENER,
                                 (int64_t)(now_ns + WEFT_MAX(waited_ns / 8, LEAST_RETRY_NS)));
    }
    weft_record(thread->actor, WEFT_EVENT(weft_event_tcp_connected, node, remote.port, !listener));
    socket->error = !listener && args[2] ? ECONNREFUSED : 0;
    return weft_thread_reply(thread,
                             listener ? establish(socket, listener, remote) : -ECONNREFUSED);
}

ANSWERS_FOR_SOCKET(CONNECT, WEFT_AFTER_STALL, answer_connect);

static bool answer_aim(struct weft_thread *thread, struct weft_socket *socket, int64_t *args)
{
    struct weft_ip_endpoint remote = weft_ip_unpack(args[1]);
    /* An unreachable :: sorts after 0.0.0.0, for servers that take the first address offered. */
    if (node_at(socket->host, socket->node, remote.address) == WEFT_NO_NODE ||
        (remote.spelled_as_ipv6 && !remote.address)) {
        return weft_thread_reply(thread, -ENETUNREACH);
    }
    socket->remote = remote;
    socket->local = weft_socket_source(socket, remote);
    return weft_thread_reply(thread, 0);
}

ANSWERS_FOR_SOCKET(AIM, WEFT_AT_ONCE, answer_aim);

static bool answer_accept(struct weft_thread *thread, struct weft_socket *socket, int64_t *args)
{
    struct weft_socket *accepted = STAILQ_FIRST(&socket->backlog);
    if (!accepted) {
        return weft_thread_reply(thread, -EINVAL);
    }
    STAILQ_REMOVE_HEAD(&socket->backlog, backlog_link);
    if (!STAILQ_EMPTY(&socket->backlog)) {
        send(socket->own, "", 1, MSG_NOSIGNAL);
    }
    put_endpoint(args, socket, accepted->remote);
    return reply_with(thread, accepted);
}

ANSWERS_FOR_SOCKET(ACCEPT, WEFT_AT_ONCE, answer_accept);

static bool answer_name(struct weft_thread *thread, struct weft_socket *socket, int64_t *args)
{
    bool of_peer = args[1];
    put_endpoint(args, socket, of_peer ? socket->remote : socket->local);
    return weft_thread_reply(thread, of_peer && !socket->remote.port ? -ENOTCONN : 0);
}

ANSWERS_FOR_SOCKET(SOCKET_NAME, WEFT_AT_ONCE, answer_name);

static int64_t read_option(struct weft_socket *socket, int level, int name)
{
    bool datagram = socket->state == WEFT_SOCKET_DATAGRAM;
    int error = socket->error;
    switch (level == SOL_SOCKET ? name : -1) {
    case SO_ERROR:
        socket->error = 0;
        return error;
    case SO_TYPE:
        return datagram ? SOCK_DGRAM : SOCK_STREAM;
    case SO_DOMAIN:
        return socket->ipv6 ? AF_INET6 : AF_INET;
    case SO_PROTOCOL:
        return datagram ? IPPROTO_UDP : IPPROTO_TCP;
    case SO_ACCEPTCONN:
        return socket->state == WEFT_SOCKET_LISTENING;
    default:
        return option_of(socket, level, name);
    }
}

static bool answer_option(struct weft_thread *thread, struct weft_socket *socket, int64_t *args)
{
    struct weft_socket_option option = {(int)args[1], (int)args[2], args[3]};
    if (option.value < 0) {
        return weft_thread_reply(thread, read_option(socket, option.level, option.name));
    }
    size_t i = 0;
    while (i < socket->option_count &&
           (socket->options[i].level != option.level || socket->options[i].name != option.name)) {
        i++;
    }
    WEFT_RESERVE(socket->options, socket->option_capacity, i + 1);
    socket->option_count = WEFT_MAX(socket->option_count, i + 1);
    socket->options[i] = option;
    return weft_thread_reply(thread, 0);
}

ANSWERS_FOR_SOCKET(SOCKET_OPTION, WEFT_AT_ONCE, answer_option);
