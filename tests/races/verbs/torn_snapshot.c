/*
 * Bug: the client checks that the server's record is not being changed, and then reads it, but
 * does not check again afterwards. The server changes the record once in a long run.
 * Timing: two stalls coincide. The client's, between its two reads, ends during the server's,
 * which comes between the two halves of the change.
 * Failure: the client finds halves that differ, and exits.
 * Rule: RDMA reads are not ordered with what the responder's own processor writes.
 */
#include <stddef.h>

#include "pair.h"

enum { ROUNDS = 400, CHANGE_AT = 283, THINK_US = 20 };

/* Both buffers have this layout. The version is odd during a change. */
struct record {
    volatile uint32_t version;
    volatile uint32_t halves[2];
};

static void change(struct record *record, struct link *l, unsigned round)
{
    record->version++;
    record->halves[0] = round;
    post_note(l, round);
    record->halves[1] = round;
    record->version++;
}

static void serve(struct pair *p, struct link *l)
{
    for (unsigned round = 0; round < ROUNDS; round++) {
        expect_note(cq_spin(l->recv_cq), round);
        post_note_recvs(l, 1);
        usleep(THINK_US);
        if (round == CHANGE_AT) {
            change((struct record *)p->buf, l, round);
        } else {
            post_note(l, round);
        }
        cq_spin(l->send_cq);
        l->unreaped--;
    }
}

static uint32_t fetch_version(struct pair *p, struct link *l)
{
    pair_move(p, l, IBV_WR_RDMA_READ, offsetof(struct record, version), sizeof(uint32_t));
    return ((struct record *)p->buf)->version;
}

static void take_snapshot(struct pair *p, struct link *l)
{
    const struct record *copy = (struct record *)p->buf;
    for (bool whole = false; !whole;) {
        uint32_t version = fetch_version(p, l);
        pair_move(p, l, IBV_WR_RDMA_READ, offsetof(struct record, halves), sizeof copy->halves);
        whole = version % 2 == 0 && (!p->fixed || fetch_version(p, l) == version);
    }
    if (copy->halves[0] != copy->halves[1]) {
        fail("the record's halves are %u and %u", copy->halves[0], copy->halves[1]);
    }
}

int main(int argc, char **argv)
{
    struct pair p;
    pair_open(&p, argc, argv);
    struct link *l = link_create_rc(&p);
    post_note_recvs(l, 2);
    link_connect(&p, l);
    pair_barrier(&p);

    if (p.server) {
        serve(&p, l);
    }
    for (unsigned round = 0; !p.server && round < ROUNDS; round++) {
        post_note(l, round);
        take_snapshot(&p, l);
        expect_note(cq_spin(l->recv_cq), round);
        post_note_recvs(l, 1);
    }
    pair_close(&p);
    return 0;
}
