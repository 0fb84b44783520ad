/*
 * Bug: the server opens a client's session on ESTABLISHED, and takes any message to have one.
 * Timing: the client's first message overtakes its confirmation of the connection.
 * Failure: the server gets a message without a session, and exits.
 * Rule: rdma_notify(3); data can arrive before the connection is reported as established.
 */
#include "cm_pair.h"

enum { HELLO = 0x4e110 };

static void serve(struct connection *c)
{
    bool has_session = c->fixed;
    check(rdma_accept(c->id, NULL), "rdma_accept");
    struct ibv_wc wc = cq_wait(c->id->recv_cq);
    bool established = cm_has_event(c);
    if (established) {
        cm_expect(c, RDMA_CM_EVENT_ESTABLISHED);
        has_session = true;
    }
    if (!has_session) {
        fail("a message came for a connection without a session");
    }
    expect_note(wc, HELLO);
    if (!established) {
        cm_expect(c, RDMA_CM_EVENT_ESTABLISHED);
    }
    cm_expect(c, RDMA_CM_EVENT_DISCONNECTED);
    check(rdma_disconnect(c->id), "rdma_disconnect");
}

int main(int argc, char **argv)
{
    struct connection c;
    cm_open(&c, argc, argv);
    if (c.server) {
        serve(&c);
    } else {
        cm_tell(&c, HELLO);
    }
    cm_close(&c);
    return 0;
}
