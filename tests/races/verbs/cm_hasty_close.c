/*
 * Bug: on DISCONNECTED the server stops looking at its completion queue.
 * Timing: the last message and the event both come between two looks, or the completion comes late.
 * Failure: the server exits without the client's report, although that was acknowledged.
 * Rule: rdma_disconnect(3); events and completions are not ordered, so drain to the first flush.
 */
#include "cm_pair.h"

enum { REPORT = 0xb1e };

static void serve(struct connection *c)
{
    struct ibv_wc wc;
    bool reported = false;
    check(rdma_accept(c->id, NULL), "rdma_accept");
    do {
        reported |= cq_poll(c->id->recv_cq, &wc);
    } while (!cm_has_event(c) || cm_next(c).event != RDMA_CM_EVENT_DISCONNECTED);

    check(rdma_disconnect(c->id), "rdma_disconnect");
    while (c->fixed && rdma_get_recv_comp(c->id, &wc) == 1 && wc.status == IBV_WC_SUCCESS) {
        reported = true;
    }
    if (!reported) {
        fail("the client left without reporting");
    }
}

int main(int argc, char **argv)
{
    struct connection c;
    cm_open(&c, argc, argv);
    if (c.server) {
        serve(&c);
    } else {
        cm_tell(&c, REPORT);
    }
    cm_close(&c);
    return 0;
}
