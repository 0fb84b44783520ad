/* Carries data between virtual sockets. */
#include <sys/epoll.h>
#include <sys/socket.h>

#include "sim/hosts/process/socket.h"

enum {
    STACK_NS = 5000, /* For a packet to cross the two kernels. */
    WINDOW_BYTES = 1 << 20,
    /* Time depends on sizes only in these steps, since a message may spell out an address. */
    BLOCK_BYTES = 4096,
    EVENTS_AT_ONCE = 256,
};

void weft_socket_route(struct weft_socket *socket, uint32_t to_node)
{
    struct weft_processes *host = socket->host;
    if (!socket->actor) {
        socket->actor = weft_actor_create(host->engine, socket->node, "n%u/port%u", socket->node,
                                          socket->local.port);
    }
    struct weft_stream *path =
        weft_stream_open(host->world->fabric, socket->actor, socket->node, to_node, 0);
    socket->latency_ns = STACK_NS + weft_stream_latency_ns(path);
    socket->bytes_per_s = WEFT_MAX(weft_stream_bytes_per_s(path), UINT64_C(1));
    weft_stream_close(path);
}

static void transmit(struct weft_socket *from, struct weft_socket *to, enum weft_segment_kind kind,
                     const void *data, size_t length)
{
    struct weft_engine *engine = from->host->engine;
    from->busy_until_ns = WEFT_MAX(from->busy_until_ns, engine->now_ns) +
                          length / BLOCK_BYTES * BLOCK_BYTES * 1000000000 / from->bytes_per_s;
    struct weft_segment *segment = weft_need(malloc(sizeof *segment + length));
    *segment = (struct weft_segment){
        .kind = kind,
        .arrival_ns = from->busy_until_ns + from->latency_ns +
                      weft_choose(from->actor, WEFT_CHOICE_PACKET_DELAY, WEFT_STALL_MAX_NS),
        .length = length,
    };
    memcpy(segment->data, data, length);
    if (STAILQ_EMPTY(&to->inbox)) {
        weft_engine_schedule(engine, &to->task, segment->arrival_ns);
    }
    STAILQ_INSERT_TAIL(&to->inbox, segment, link);
    to->inbox_bytes += length;
}

static void route_datagram(struct weft_socket *socket, char *packet, size_t length)
{
    struct weft_ip_endpoint to;
    memcpy(&to, packet, sizeof to);
    to = to.port ? to : socket->remote;
    struct weft_ip_endpoint from = weft_socket_source(socket, to);
    struct weft_socket *receiver = weft_socket_bound_to(socket, to, WEFT_SOCKET_DATAGRAM);
    if (receiver && receiver->inbox_bytes < WINDOW_BYTES) {
        from.spelled_as_ipv6 = receiver->ipv6;
        memcpy(packet, &from, sizeof from);
        weft_socket_route(socket, receiver->node);
        transmit(socket, receiver, WEFT_SEGMENT_DATA, packet, length);
    }
}

/* Takes what the process has written, as far as the peer has room. */
static void collect(struct weft_socket *socket, bool hung_up)
{
    static alignas(uint64_t) char buffer[16 * BLOCK_BYTES]; /* Holds any datagram. */
    size_t taken = socket->throttled ? BLOCK_BYTES : 0;
    bool stream = socket->state == WEFT_SOCKET_CONNECTED;
    while (!socket->sent_end) {
        socket->throttled = stream && !hung_up && socket->peer->inbox_bytes >= WINDOW_BYTES;
        ssize_t length = socket->throttled ? -1 : recv(socket->own, buffer, sizeof buffer, 0);
        if (length < 0 && (socket->throttled || errno != ECONNRESET)) {
            break;
        }
        if (length > 0 && stream) {
            transmit(socket, socket->peer, WEFT_SEGMENT_DATA, buffer, (size_t)length);
        } else if (length > 0 && socket->state == WEFT_SOCKET_NETLINK) {
            weft_netlink_answer(socket, buffer, (size_t)length);
        } else if (length >= (ssize_t)sizeof(struct weft_ip_endpoint)) {
            route_datagram(socket, buffer, (size_t)length);
        } else if (length == 0) {
            socket->sent_end = true;
            if (stream) {
                transmit(socket, socket->peer, WEFT_SEGMENT_END, "", 0);
            }
        }
        taken += (size_t)WEFT_MAX(length, 0);
    }
    /* Only a large write can have filled the pair's buffer and left its writer waiting. */
    if (taken >= BLOCK_BYTES && !socket->throttled) {
        weft_node_stir(socket->host, socket->node, NULL);
    }
}

/* Returns false if the process must read before the segment fits. */
static bool hand_over(struct weft_socket *socket, struct weft_segment *segment)
{
    if (segment->kind != WEFT_SEGMENT_DATA) {
        if (socket->own >= 0) {
            shutdown(socket->own, segment->kind == WEFT_SEGMENT_END ? SHUT_WR : SHUT_RDWR);
        }
        return true;
    }
    ssize_t sent = socket->own < 0 ? -1
                                   : send(socket->own, segment->data + segment->delivered,
                                          segment->length - segment->delivered, MSG_NOSIGNAL);
    if (sent >= 0) {
        segment->delivered += (size_t)sent;
        return segment->delivered == segment->length;
    }
    if (socket->own >= 0 && errno == EAGAIN) {
        return false;
    }
    if (socket->state == WEFT_SOCKET_CONNECTED) {
        WEFT_PROBE("tcp.reset");
        transmit(socket, socket->peer, WEFT_SEGMENT_RESET, "", 0);
    }
    return true;
}

void weft_socket_deliver(struct weft_task *task)
{
    struct weft_socket *socket = WEFT_CONTAINER_OF(task, struct weft_socket, task);
    struct weft_engine *engine = socket->host->engine;
    struct weft_segment *segment;
    while ((segment = STAILQ_FIRST(&socket->inbox)) && segment->arrival_ns <= engine->now_ns &&
           hand_over(socket, segment)) {
        STAILQ_REMOVE_HEAD(&socket->inbox, link);
        socket->inbox_bytes -= segment->length;
        free(segment);
    }
    if (segment && segment->arrival_ns > engine->now_ns) {
        weft_engine_schedule(engine, task, segment->arrival_ns);
    }
    weft_node_stir(socket->host, socket->node, NULL);
    if (socket->peer && socket->peer->throttled && socket->peer->own >= 0) {
        WEFT_PROBE("tcp.window_full");
        collect(socket->peer, false);
    }
}

static int by_number(const void *left, const void *right)
{
    const struct weft_socket *a = ((const struct epoll_event *)left)->data.ptr;
    const struct weft_socket *b = ((const struct epoll_event *)right)->data.ptr;
    return WEFT_ORDER(a->number, b->number);
}

void weft_sockets_pump(struct weft_processes *host)
{
    struct epoll_event events[EVENTS_AT_ONCE];
    int count = EVENTS_AT_ONCE;
    while (host->sockets && count == EVENTS_AT_ONCE &&
           (count = epoll_wait(host->sockets->epoll, events, EVENTS_AT_ONCE, 0)) > 0) {
        /* The kernel closes a dying process's descriptors in an order of its own. */
        qsort(events, (size_t)count, sizeof *events, by_number);
        for (int i = 0; i < count; i++) {
            struct weft_socket *socket = events[i].data.ptr;
            if (socket->own < 0) {
                continue;
            }
            bool hung_up = events[i].events & EPOLLHUP;
            if (socket->state != WEFT_SOCKET_FRESH && socket->state != WEFT_SOCKET_LISTENING) {
                collect(socket, hung_up);
            }
            if (hung_up) {
                weft_socket_close(socket);
            }
            if (!STAILQ_EMPTY(&socket->inbox) && !weft_task_scheduled(&socket->task)) {
                weft_engine_schedule(host->engine, &socket->task, host->engine->now_ns);
            }
        }
    }
}
