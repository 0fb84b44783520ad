/*
 * Bug: one thread posts a request and then records it; another polls the queue that they share.
 * Timing: the poster stalls after posting, and the completion reaches the poller first.
 * Failure: the poller finds a completion for a request that it does not know, and exits.
 * Rule: a request may complete before ibv_post_send(3) has returned.
 */
#include <pthread.h>

#include "pair.h"

enum { REQUESTS = 40 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t finished = PTHREAD_COND_INITIALIZER;
static bool outstanding;

static void *make_progress(void *cq)
{
    for (unsigned i = 0; i < REQUESTS; i++) {
        cq_wait(cq);
        pthread_mutex_lock(&mutex);
        if (!outstanding) {
            fail("request %u completed but is not outstanding", i);
        }
        outstanding = false;
        pthread_cond_signal(&finished);
        pthread_mutex_unlock(&mutex);
    }
    return NULL;
}

static void submit(struct pair *p, struct link *l, unsigned request)
{
    if (!p->fixed) {
        post_note(l, request);
    }
    pthread_mutex_lock(&mutex);
    outstanding = true;
    if (p->fixed) {
        post_note(l, request);
    }
    while (outstanding) {
        pthread_cond_wait(&finished, &mutex);
    }
    pthread_mutex_unlock(&mutex);
    l->unreaped--;
}

int main(int argc, char **argv)
{
    struct pair p;
    pair_open(&p, argc, argv);
    struct link *l = link_create_rc(&p);
    post_note_recvs(l, REQUESTS);
    link_connect(&p, l);
    pair_barrier(&p);

    if (!p.server) {
        pthread_t poller;
        check(pthread_create(&poller, NULL, make_progress, l->send_cq), "pthread_create");
        for (unsigned i = 0; i < REQUESTS; i++) {
            submit(&p, l, i);
        }
        check(pthread_join(poller, NULL), "pthread_join");
    }
    pair_close(&p);
    return 0;
}
