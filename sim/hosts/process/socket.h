/*
 * Virtual TCP and UDP. A process holds one end of a local socket pair, and the simulator carries
 * what it finds at the other. This is a management network: it has the fabric's latency and speed,
 * but takes none of its capacity and suffers none of its faults.
 */
#ifndef WEFT_PROCESS_SOCKET_H
#define WEFT_PROCESS_SOCKET_H

#include "sim/engine/hash.h"
#include "sim/hosts/process/parts.h"

enum weft_socket_state {
    WEFT_SOCKET_FRESH,
    WEFT_SOCKET_LISTENING,
    WEFT_SOCKET_CONNECTED,
    WEFT_SOCKET_DATAGRAM,
    WEFT_SOCKET_NETLINK,
};

enum weft_segment_kind { WEFT_SEGMENT_DATA, WEFT_SEGMENT_END, WEFT_SEGMENT_RESET };

struct weft_segment {
    enum weft_segment_kind kind;
    uint64_t arrival_ns;
    size_t length;
    size_t delivered;
    STAILQ_ENTRY(weft_segment) link;
    char data[];
};

struct weft_socket_option {
    int level;
    int name;
    int64_t value;
};

struct weft_socket {
    struct weft_processes *host;
    uint64_t inode;
    uint32_t number; /* In order of creation. */
    uint32_t node;
    enum weft_socket_state state;
    int own;                       /* -1 once nothing more can pass either way. */
    int unaccepted;                /* The process's end, until accept takes it; else -1. */
    struct weft_ip_endpoint local; /* Its port is 0 until it is bound. */
    struct weft_ip_endpoint remote;
    bool ipv6;
    bool holds_port;
    int error;
    struct weft_socket_option *options;
    size_t option_count;
    size_t option_capacity;

    struct weft_socket *peer;
    struct weft_actor *actor; /* Chooses the delays of what it sends. */
    uint64_t latency_ns;
    uint64_t bytes_per_s;
    uint64_t busy_until_ns;
    bool sent_end;
    bool throttled;

    struct weft_task task;
    STAILQ_HEAD(, weft_segment) inbox;
    size_t inbox_bytes;
    STAILQ_HEAD(, weft_socket) backlog;
    STAILQ_ENTRY(weft_socket) backlog_link;
    TAILQ_ENTRY(weft_socket) port_link;
    UT_hash_handle hh;
};

struct weft_sockets {
    int epoll;
    uint32_t created;
    uint32_t ports_assigned;
    struct weft_socket *by_inode;
    TAILQ_HEAD(, weft_socket) bound;
};

/* sockets.c */

/* The address that a socket's packets to `to` come from. Gives it a port if it has none. */
struct weft_ip_endpoint weft_socket_source(struct weft_socket *socket, struct weft_ip_endpoint to);
struct weft_socket *weft_socket_bound_to(struct weft_socket *sender, struct weft_ip_endpoint to,
                                         enum weft_socket_state state);
void weft_socket_close(struct weft_socket *socket);

/* netlink.c */

void weft_netlink_answer(const struct weft_socket *socket, const void *data, size_t length);

/* streams.c */

void weft_socket_route(struct weft_socket *socket, uint32_t to_node);
void weft_socket_deliver(struct weft_task *task);

#endif
