#include "tests/unit/support/verbs_rig.h"

static struct rig rig;

WEFT_TEST(receive, a_queue_holds_exactly_its_size_until_completions_are_polled)
{
    rig_create(&rig, (struct rig_options){0});
    CHECK_EQUAL(rig_receive(&rig.b, 0, 8), EINVAL);
    rig_connect(&rig);
    for (int i = 0; i < RIG_DEPTH; i++) {
        CHECK_EQUAL(rig_receive(&rig.b, 0, 8), 0);
    }
    rig_send(&rig.a, IBV_WR_SEND, 8);
    rig_settle(&rig);
    CHECK_EQUAL(rig_receive(&rig.b, 0, 8), ENOMEM);
    rig_expect(&rig, rig.b.recv_cq, IBV_WC_SUCCESS);
    CHECK_EQUAL(rig_receive(&rig.b, 0, 8), 0);
    rig_close(&rig);
}

WEFT_TEST(receive, a_shared_queue_reports_its_limit_once_and_outlives_a_queue_pair)
{
    rig_open(&rig, (struct rig_options){.srq = true});
    for (int i = 0; i < 4; i++) {
        rig_receive(&rig.b, 0, 8);
    }
    struct ibv_srq_attr attr = {.max_wr = 3, .srq_limit = 3};
    CHECK_EQUAL(ibv_modify_srq(rig.b.srq, &attr, IBV_SRQ_MAX_WR), EINVAL);
    CHECK_EQUAL(ibv_modify_srq(rig.b.srq, &attr, IBV_SRQ_LIMIT), 0);
    for (int i = 0; i < 3; i++) {
        rig_send(&rig.a, IBV_WR_SEND, 8);
        rig_expect(&rig, rig.b.recv_cq, IBV_WC_SUCCESS);
        CHECK_EQUAL(rig_event(&rig.b), i == 1 ? IBV_EVENT_SRQ_LIMIT_REACHED : -1);
    }
    CHECK(ibv_query_srq(rig.b.srq, &attr) == 0 && attr.srq_limit == 0 && attr.max_wr == RIG_DEPTH);

    rig_move(&rig.b, IBV_QPS_ERR);

    CHECK_EQUAL(rig_event(&rig.b), IBV_EVENT_QP_LAST_WQE_REACHED);
    CHECK(rig_empty(rig.b.recv_cq));
    CHECK_EQUAL(ibv_destroy_srq(rig.b.srq), EBUSY);
    CHECK_EQUAL(ibv_destroy_qp(rig.b.qp) | ibv_destroy_srq(rig.b.srq), 0);
    rig_close(&rig);
}
