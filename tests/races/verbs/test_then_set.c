/*
 * Bug: to lock the server's table, the client looks at the server's flag and only then raises its
 * own. The two work through the table from opposite ends, so they want the same counter just once,
 * in a round that makes the same calls as any other.
 * Timing: two stalls coincide in that round. The client's, between looking and raising, ends during
 * the server's, which comes while it holds the lock.
 * Failure: at the end the server finds that an increment was lost, and exits.
 * Rule: separate RDMA operations are not atomic together.
 */
#include <stdatomic.h>
#include <stddef.h>

#include "pair.h"

enum { ROUNDS = 201, THINK_US = 20 };

/* Both buffers have this layout. */
struct table {
    _Atomic uint8_t server_wants;
    _Atomic uint8_t client_wants;
    _Atomic uint8_t counters[ROUNDS];
};

static void count_at_home(struct table *table, struct link *l, unsigned round)
{
    for (table->server_wants = true; table->client_wants; table->server_wants = true) {
        table->server_wants = false;
        usleep(THINK_US);
    }
    uint8_t count = table->counters[round];
    post_note(l, round);
    table->counters[round] = count + 1;
    table->server_wants = false;
}

static void serve(struct pair *p, struct link *l)
{
    struct table *table = (struct table *)p->buf;
    for (unsigned round = 0; round < ROUNDS; round++) {
        expect_note(cq_spin(l->recv_cq), round);
        post_note_recvs(l, 1);
        usleep(THINK_US);
        count_at_home(table, l, round);
        cq_spin(l->send_cq);
        l->unreaped--;
    }
    pair_barrier(p);
    for (unsigned i = 0; i < ROUNDS; i++) {
        if (table->counters[i] != 2) {
            fail("counter %u is %u, not 2", i, table->counters[i]);
        }
    }
}

static void set_flag(struct pair *p, struct link *l, bool wants)
{
    ((struct table *)p->buf)->client_wants = wants;
    pair_move(p, l, IBV_WR_RDMA_WRITE, offsetof(struct table, client_wants), 1);
}

static void count_remotely(struct pair *p, struct link *l, unsigned index)
{
    struct table *copy = (struct table *)p->buf;
    if (p->fixed) {
        set_flag(p, l, true);
    }
    do {
        pair_move(p, l, IBV_WR_RDMA_READ, offsetof(struct table, server_wants), 1);
    } while (copy->server_wants && usleep(THINK_US) == 0);
    if (!p->fixed) {
        set_flag(p, l, true);
    }
    pair_move(p, l, IBV_WR_RDMA_READ, offsetof(struct table, counters) + index, 1);
    copy->counters[index]++;
    pair_move(p, l, IBV_WR_RDMA_WRITE, offsetof(struct table, counters) + index, 1);
    set_flag(p, l, false);
}

static void call(struct pair *p, struct link *l)
{
    for (unsigned round = 0; round < ROUNDS; round++) {
        post_note(l, round);
        count_remotely(p, l, ROUNDS - 1 - round);
        expect_note(cq_spin(l->recv_cq), round);
        post_note_recvs(l, 1);
    }
    pair_barrier(p);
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
    } else {
        call(&p, l);
    }
    pair_close(&p);
    return 0;
}
