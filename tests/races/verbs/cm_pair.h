/* Set-up for the programs here that connect through librdmacm. They run as those of pair.h do. */
#ifndef CM_PAIR_H
#define CM_PAIR_H

#include <poll.h>
#include <rdma/rdma_verbs.h>

#include "pair.h"

enum { CM_RECEIVES = 4 };

struct connection {
    bool server, fixed;
    struct rdma_event_channel *channel;
    struct rdma_cm_id *listener, *id;
};

/* Blocks for an event, and acknowledges it. */
static inline struct rdma_cm_event cm_next(struct connection *c)
{
    struct rdma_cm_event *event;
    check(rdma_get_cm_event(c->channel, &event), "rdma_get_cm_event");
    struct rdma_cm_event copy = *event;
    check(rdma_ack_cm_event(event), "rdma_ack_cm_event");
    return copy;
}

static inline struct rdma_cm_id *cm_expect(struct connection *c, enum rdma_cm_event_type type)
{
    struct rdma_cm_event event = cm_next(c);
    if (event.event != type) {
        fail("expected %s but got %s", rdma_event_str(type), rdma_event_str(event.event));
    }
    return event.id;
}

static inline bool cm_has_event(const struct connection *c)
{
    return poll(&(struct pollfd){c->channel->fd, POLLIN, 0}, 1, 0) > 0;
}

/* Leaves the server ready to accept, with receives posted, and the client ready to connect. */
static inline void cm_open(struct connection *c, int argc, char **argv)
{
    if (argc < 3 || argc > 4) {
        fail("usage: %s buggy|fixed PORT [HOST]", argv[0]);
    }
    *c = (struct connection){.server = argc == 3, .fixed = strcmp(argv[1], "fixed") == 0};
    struct rdma_addrinfo *address, hints = {.ai_flags = c->server ? RAI_PASSIVE : 0};
    check(rdma_getaddrinfo(argv[3], argv[2], &hints, &address), "rdma_getaddrinfo");
    c->channel = need(rdma_create_event_channel(), "rdma_create_event_channel");
    check(rdma_create_id(c->channel, &c->id, NULL, RDMA_PS_TCP), "rdma_create_id");
    if (c->server) {
        c->listener = c->id;
        check(rdma_bind_addr(c->listener, address->ai_src_addr), "rdma_bind_addr");
        check(rdma_listen(c->listener, 1), "rdma_listen");
        c->id = cm_expect(c, RDMA_CM_EVENT_CONNECT_REQUEST);
    } else {
        check(rdma_resolve_addr(c->id, NULL, address->ai_dst_addr, 2000), "rdma_resolve_addr");
        cm_expect(c, RDMA_CM_EVENT_ADDR_RESOLVED);
        check(rdma_resolve_route(c->id, 2000), "rdma_resolve_route");
        cm_expect(c, RDMA_CM_EVENT_ROUTE_RESOLVED);
    }
    rdma_freeaddrinfo(address);
    struct ibv_qp_init_attr init = {
        .cap = {1, CM_RECEIVES, 1, 1, 0}, .qp_type = IBV_QPT_RC, .sq_sig_all = 1};
    check(rdma_create_qp(c->id, NULL, &init), "rdma_create_qp");
    post_note_recvs(&(struct link){.qp = c->id->qp}, CM_RECEIVES);
}

/* The whole of a client: connects, sends one note, waits for that to complete, and disconnects. */
static inline void cm_tell(struct connection *c, uint32_t note)
{
    check(rdma_connect(c->id, NULL), "rdma_connect");
    cm_expect(c, RDMA_CM_EVENT_ESTABLISHED);
    post_note(&(struct link){.qp = c->id->qp}, note);
    cq_wait(c->id->send_cq);
    check(rdma_disconnect(c->id), "rdma_disconnect");
    cm_expect(c, RDMA_CM_EVENT_DISCONNECTED);
}

static inline void cm_close(struct connection *c)
{
    rdma_destroy_qp(c->id);
    check(rdma_destroy_id(c->id), "rdma_destroy_id");
    if (c->listener) {
        check(rdma_destroy_id(c->listener), "rdma_destroy_id");
    }
    rdma_destroy_event_channel(c->channel);
}

#endif
