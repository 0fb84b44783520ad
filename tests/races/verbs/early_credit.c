/*
 * Bug: the server tells the client that its slot is free, and then reads the slot.
 * Timing: the server stalls as it returns from ibv_post_send, and the next RDMA write lands first.
 * Failure: the server finds the next record in the slot, and exits.
 * Rule: an RDMA write needs no action from the process whose memory it changes.
 */
#include "pair.h"

enum { RECORDS = 50, RECORD_BYTES = 64 };

static void produce(struct pair *p, struct link *l)
{
    for (unsigned i = 0; i < RECORDS; i++) {
        fill(p->buf, RECORD_BYTES, i);
        post_rdma(l, IBV_WR_RDMA_WRITE, p->buf, RECORD_BYTES, p->remote_buf, p->remote_rkey);
        post_note(l, i);
        link_reap(l);
        expect_note(cq_spin(l->recv_cq), i);
    }
}

static void consume(struct pair *p, struct link *l)
{
    for (unsigned i = 0; i < RECORDS; i++) {
        expect_note(cq_spin(l->recv_cq), i);
        if (!p->fixed) {
            post_note(l, i);
        }
        if (!matches(p->buf, RECORD_BYTES, i)) {
            fail("record %u was overwritten before it was read", i);
        }
        if (p->fixed) {
            post_note(l, i);
        }
    }
}

int main(int argc, char **argv)
{
    struct pair p;
    pair_open(&p, argc, argv);
    struct link *l = link_create_rc(&p);
    post_note_recvs(l, RECORDS);
    link_connect(&p, l);
    pair_barrier(&p);

    if (p.server) {
        consume(&p, l);
    } else {
        produce(&p, l);
    }
    pair_close(&p);
    return 0;
}
