/*
 * Bug: two threads poll one completion queue, and take a lock only to apply what they polled.
 * Timing: one stalls between polling and locking, and the other applies the next message first.
 * Failure: the server applies its messages out of order, and exits.
 * Rule: completions are ordered in the queue (ibv_poll_cq(3)), not among the threads that take
 * them.
 */
#include <pthread.h>
#include <sched.h>

#include "pair.h"

enum { MESSAGES = 40, POLLERS = 2 };

static struct pair p;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static unsigned applied;

static void *apply_messages(void *cq)
{
    for (bool done = false; !done;) {
        struct ibv_wc wc;
        bool found = !p.fixed && cq_poll(cq, &wc);
        pthread_mutex_lock(&mutex);
        if (found || (p.fixed && cq_poll(cq, &wc))) {
            expect_note(wc, applied++);
        }
        done = applied == MESSAGES;
        pthread_mutex_unlock(&mutex);
        sched_yield();
    }
    return NULL;
}

static void serve(struct link *l)
{
    pthread_t pollers[POLLERS];
    for (int i = 0; i < POLLERS; i++) {
        check(pthread_create(&pollers[i], NULL, apply_messages, l->recv_cq), "pthread_create");
    }
    for (int i = 0; i < POLLERS; i++) {
        check(pthread_join(pollers[i], NULL), "pthread_join");
    }
}

int main(int argc, char **argv)
{
    pair_open(&p, argc, argv);
    struct link *l = link_create_rc(&p);
    post_note_recvs(l, MESSAGES);
    link_connect(&p, l);
    pair_barrier(&p);

    if (p.server) {
        serve(l);
    }
    for (unsigned i = 0; !p.server && i < MESSAGES; i++) {
        post_note(l, i);
        link_reap(l);
    }
    pair_close(&p);
    return 0;
}
