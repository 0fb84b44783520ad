#include "tests/unit/support/verbs_rig.h"

static struct rig rig;

static void deliver(unsigned flags)
{
    struct rig_request request = rig_request(&rig.a, IBV_WR_SEND, 8);
    request.wr.send_flags |= flags;
    rig_receive(&rig.b, 0, 8);
    rig_post(&rig.a, request);
    rig_settle(&rig);
}

static bool take_event(void)
{
    struct ibv_cq *cq;
    void *context;
    bool ready = rig.b.ready[rig.b.channel->fd];
    CHECK_EQUAL(ibv_get_cq_event(rig.b.channel, &cq, &context), ready ? 0 : -1);
    CHECK(!ready || (cq == rig.b.recv_cq && context == &rig.b));
    return ready;
}

WEFT_TEST(cq, arming_promises_one_event_for_a_later_completion)
{
    rig_open(&rig, (struct rig_options){0});
    deliver(0);
    ibv_req_notify_cq(rig.b.recv_cq, 1);
    deliver(0);
    CHECK(!take_event());
    deliver(IBV_SEND_SOLICITED);
    deliver(IBV_SEND_SOLICITED);
    CHECK(take_event() && !take_event());
    CHECK_CONTAINS(rig_describe(&rig.b), "holds 4 completions not yet polled, and is not armed");

    ibv_req_notify_cq(rig.b.recv_cq, 0);
    CHECK_CONTAINS(rig_describe(&rig.b), "came before it was armed, so no event will come");
    ibv_req_notify_cq(rig.b.recv_cq, 1);
    deliver(0);
    CHECK(take_event());
    rig_close(&rig);
}

static void acknowledge(struct rig_end *end)
{
    CHECK_CONTAINS(rig_describe(end), "until exactly its 1 events have been acknowledged");
    ibv_ack_cq_events(end->recv_cq, 1);
}

WEFT_TEST(cq, destruction_waits_for_events_that_were_read_and_drops_the_rest)
{
    rig_open(&rig, (struct rig_options){0});
    for (int i = 0; i < 2; i++) {
        ibv_req_notify_cq(rig.b.recv_cq, 0);
        deliver(0);
    }
    CHECK(take_event());
    CHECK_EQUAL(ibv_destroy_cq(rig.b.recv_cq), EBUSY);
    CHECK_CONTAINS(rig_notes(&rig), "still used by the queue pair");
    CHECK_EQUAL(ibv_destroy_qp(rig.b.qp), 0);
    CHECK(rig_empty(rig.b.recv_cq));
    CHECK_EQUAL(ibv_destroy_cq(rig.b.recv_cq), EBUSY);

    rig.b.while_blocked = acknowledge;
    CHECK_EQUAL(ibv_destroy_cq(rig.b.recv_cq), 0);
    CHECK(!rig.b.ready[rig.b.channel->fd]);
    rig_close(&rig);
}

WEFT_TEST(cq, an_overrun_fails_the_queue_and_its_queue_pairs)
{
    rig_open(&rig, (struct rig_options){.hosted = true});
    CHECK_EQUAL(ibv_resize_cq(rig.b.recv_cq, 2), 0);
    deliver(0);
    deliver(0);
    CHECK_EQUAL(ibv_resize_cq(rig.b.recv_cq, 1), EINVAL);
    CHECK_EQUAL(rig_event(&rig.b), -1);

    deliver(0);

    CHECK_EQUAL(rig_event(&rig.b), IBV_EVENT_CQ_ERR);
    CHECK_EQUAL(rig_event(&rig.b), IBV_EVENT_QP_FATAL);
    struct ibv_wc wc[4];
    CHECK_EQUAL(ibv_poll_cq(rig.b.recv_cq, 4, wc), 2);
    CHECK(ibv_poll_cq(rig.b.recv_cq, 4, wc) < 0);
    CHECK_CONTAINS(rig_notes(&rig), "while all 2 entries were waiting");
    CHECK_CONTAINS(rig_describe(&rig.b), "has failed");
    rig_close(&rig);
}

WEFT_TEST(cq, an_empty_poll_makes_no_call_when_flags_are_shared)
{
    rig_open(&rig, (struct rig_options){.hosted = true});
    deliver(0);
    unsigned calls = rig.b.calls;
    CHECK(!rig_empty(rig.b.recv_cq));
    CHECK(rig_empty(rig.b.recv_cq) && rig_empty(rig.b.send_cq));
    CHECK_EQUAL(rig.b.calls, calls + 1);
    rig_close(&rig);
}

WEFT_TEST(cq, a_delayed_completion_follows_its_data)
{
    struct rig_strategy slow = rig_always(WEFT_CHOICE_COMPLETION_DELAY, 50000);
    rig_open(&rig, (struct rig_options){.strategy = &slow.strategy});
    rig_receive(&rig.b, 0, 8);
    rig_receive(&rig.b, 8, 8);
    rig_send(&rig.a, IBV_WR_SEND, 8);
    rig_run(&rig, 10000);
    slow.answer = 0;
    rig_send(&rig.a, IBV_WR_SEND, 8);
    rig_run(&rig, 10000);
    CHECK(rig.b.memory[8] == 1 && rig_empty(rig.b.recv_cq));
    CHECK_EQUAL(ibv_destroy_qp(rig.a.qp), 0);

    CHECK_EQUAL(rig_expect(&rig, rig.b.recv_cq, IBV_WC_SUCCESS).wr_id, 0);
    CHECK_EQUAL(rig_expect(&rig, rig.b.recv_cq, IBV_WC_SUCCESS).wr_id, 8);
    CHECK(rig_empty(rig.a.send_cq));
    rig_close(&rig);
}

WEFT_TEST(cq, a_failed_completion_keeps_only_its_defined_fields)
{
    for (uint32_t answer = 0; answer <= 3; answer++) {
        struct rig_strategy spoil = rig_always(WEFT_CHOICE_UNDEFINED, answer);
        rig_open(&rig, (struct rig_options){.strategy = &spoil.strategy});
        rig_move(&rig.b, IBV_QPS_ERR);
        rig_receive(&rig.b, 24, 8);
        struct ibv_wc wc = rig_expect(&rig, rig.b.recv_cq, IBV_WC_WR_FLUSH_ERR);
        CHECK(wc.wr_id == 24 && wc.qp_num == rig.b.qp->qp_num);
        CHECK_EQUAL(wc.opcode == IBV_WC_RECV, answer == 0);
        rig_close(&rig);
    }
}
