/* Ways to wait for the device. `cases NAME` runs on two ranks. */
#include <sys/mman.h>

#include "tests/hosted/cases/case.h"
#include "tests/races/verbs/pair.h"

static struct pair pair;

static struct link *connect_pair(void)
{
    char words[][8] = {"cases", "fixed", "4001", "n0"};
    char *argv[] = {words[0], words[1], words[2], words[3]};
    pair_open(&pair, 3 + rank(), argv);
    struct link *link = link_create_rc(&pair);
    post_note_recvs(link, 1);
    link_connect(&pair, link);
    pair_barrier(&pair);
    return link;
}

CASE(memory_pingpong)
{
    struct link *link = connect_pair();
    volatile uint8_t *inbox = pair.buf;
    for (uint8_t round = 1; round <= 40; round++) {
        while (rank() == 0 && *inbox != round) {
        }
        pair.buf[1] = round;
        post_rdma(link, IBV_WR_RDMA_WRITE, &pair.buf[1], 1, pair.remote_buf, pair.remote_rkey);
        link_reap(link);
        while (rank() == 1 && *inbox != round) {
        }
    }
    printf("%ld\n", now_ns());
    pair_close(&pair);
}

CASE(bounded_polls)
{
    struct link *link = connect_pair();
    struct ibv_wc wc;
    int64_t start_ns = now_ns();
    for (int i = 0; i < 1000000; i++) {
        CHECK(!cq_poll(link->recv_cq, &wc) && !cq_poll(link->send_cq, &wc));
    }
    CHECK(now_ns() - start_ns < 30000 * MS);
    start_ns = now_ns();
    for (int i = 0; i < 20000; i++) {
        CHECK(!cq_poll(link->recv_cq, &wc) && usleep(100) == 0);
    }
    CHECK(now_ns() - start_ns >= 2000 * MS && now_ns() - start_ns < 20000 * MS);
    start_ns = now_ns();
    while (now_ns() - start_ns < 2000 * MS) {
        CHECK(!cq_poll(link->recv_cq, &wc));
    }
    CHECK(took(start_ns, 2000 * MS));
    pair_close(&pair);
}

static void *await_event(void *cq)
{
    cq_wait(cq);
    return NULL;
}

CASE(completion_channels)
{
    struct link *link = connect_pair();
    pthread_t thread = in_thread(await_event, link->send_cq);
    sleep(1);
    CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, NULL) == 0);

    int descriptor = link->recv_cq->channel->fd;
    struct ibv_cq *cq;
    void *context;
    cq_arm(link->recv_cq);
    CHECK(fcntl(descriptor, F_SETFL, O_NONBLOCK) == 0);
    FAILS_WITH(ibv_get_cq_event(link->recv_cq->channel, &cq, &context), EAGAIN);
    pair_barrier(&pair);
    post_note(link, 1);
    CHECK(poll(&(struct pollfd){descriptor, POLLIN, 0}, 1, -1) == 1);
    cq_await_event(link->recv_cq);
    CHECK(poll(&(struct pollfd){descriptor, POLLIN, 0}, 1, 0) == 0);
    pair_close(&pair);
}

CASE(registration)
{
    connect_pair();
    size_t page = 4096;
    char *memory = mmap(NULL, 4 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mprotect(memory + page, page, PROT_READ) == 0);
    CHECK(mprotect(memory + 2 * page, page, PROT_NONE) == 0 &&
          munmap(memory + 3 * page, page) == 0);
    struct ibv_mr *region = ibv_reg_mr(pair.pd, memory, 2 * page, 0);
    CHECK(region && ibv_dereg_mr(region) == 0);
    CHECK(!ibv_reg_mr(pair.pd, memory, 2 * page, IBV_ACCESS_LOCAL_WRITE) && errno == EFAULT);
    CHECK(!ibv_reg_mr(pair.pd, memory, 3 * page, 0) && errno == EFAULT);
    CHECK(!ibv_reg_mr(pair.pd, memory + 3 * page, 1, 0) && errno == EFAULT);
    pair_close(&pair);
}

CASE(poll_for_ever)
{
    struct link *link = connect_pair();
    if (rank() == 0) {
        cq_spin(link->recv_cq);
    } else {
        cq_wait(link->recv_cq);
    }
}

CASE(nap_between_polls)
{
    struct link *link = connect_pair();
    for (struct ibv_wc wc; !cq_poll(link->recv_cq, &wc);) {
        usleep(10);
    }
}

CASE(leak_objects)
{
    connect_pair();
}

static void flush_receive(struct link *link)
{
    CHECK(ibv_modify_qp(link->qp, &(struct ibv_qp_attr){.qp_state = IBV_QPS_ERR}, IBV_QP_STATE) ==
          0);
}

static volatile bool closing;

static void *expect_closing(void *cq)
{
    cq_await_event(cq);
    CHECK(closing);
    return NULL;
}

/* Passes unless a thread is preempted just after a call that is neither a post nor a poll. */
CASE(store_after_call)
{
    struct link *link = connect_pair();
    cq_arm(link->recv_cq);
    pthread_t thread = in_thread(expect_closing, link->recv_cq);
    flush_receive(link);
    closing = true;
    pthread_join(thread, NULL);
}

static int awaited_descriptor;

static void stop_blocking(int)
{
    fcntl(awaited_descriptor, F_SETFL, O_NONBLOCK);
}

static void *take_event_when_cancelled(void *cq)
{
    pthread_cancel(pthread_self());
    cq_await_event(cq);
    return NULL;
}

/* On hardware ibv_get_cq_event is a read of whichever descriptor the channel names. */
CASE(events_are_reads)
{
    struct link *link = connect_pair();
    struct ibv_comp_channel *channel = link->recv_cq->channel;
    awaited_descriptor = channel->fd;
    CHECK(signal(SIGALRM, stop_blocking) != SIG_ERR && alarm(1) == 0);
    FAILS_WITH(ibv_get_cq_event(channel, &(struct ibv_cq *){0}, &(void *){0}), EAGAIN);

    CHECK(fcntl(channel->fd, F_SETFL, 0) == 0);
    channel->fd = dup(channel->fd);
    closing = true;
    cq_arm(link->recv_cq);
    pthread_t thread = in_thread(expect_closing, link->recv_cq);
    sleep(1);
    flush_receive(link);
    CHECK(pthread_join(thread, NULL) == 0);

    cq_arm(link->recv_cq);
    post_note_recvs(link, 1);
    sleep(1);
    void *outcome;
    CHECK(pthread_join(in_thread(take_event_when_cancelled, link->recv_cq), &outcome) == 0 &&
          outcome == PTHREAD_CANCELED);
}
