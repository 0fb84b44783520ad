#include "tests/unit/support/verbs_rig.h"

static struct rig rig;

enum {
    TO_RTR = IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
             IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER
};

static struct ibv_qp_attr attr;

static void check_refused(int mask, int error, const char *explanation)
{
    attr.qp_state = IBV_QPS_RTR;
    CHECK_EQUAL(ibv_modify_qp(rig.a.qp, &attr, mask), error);
    CHECK_CONTAINS(rig_notes(&rig), explanation);
    attr = rig.a.attr;
}

WEFT_TEST(modify, names_the_attribute_that_is_wrong)
{
    rig_create(&rig, (struct rig_options){.roce = true});
    check_refused(TO_RTR, EINVAL, "cannot go from RESET to RTR");
    rig_raise(&rig.a, IBV_QPS_INIT);
    check_refused(TO_RTR & ~(IBV_QP_AV | IBV_QP_RQ_PSN), EINVAL,
                  "also needs IBV_QP_AV, IBV_QP_RQ_PSN");
    check_refused(TO_RTR | IBV_QP_QKEY, EINVAL, "does not take IBV_QP_QKEY");
    check_refused(TO_RTR | IBV_QP_ALT_PATH, EOPNOTSUPP, "path migration");
    attr.max_dest_rd_atomic = 17;
    check_refused(TO_RTR, EINVAL, "max_dest_rd_atomic is 17; it must be from 0 to 16");
    attr.ah_attr.port_num = 0;
    check_refused(TO_RTR, EINVAL, "ah_attr.port_num is 0");
    attr.ah_attr.is_global = 0;
    check_refused(TO_RTR, EINVAL, "a RoCE port has no LIDs");
    attr.ah_attr.grh.sgid_index = 4;
    check_refused(TO_RTR, ENODATA, "grh.sgid_index is 4");
    attr.ah_attr.grh.dgid.raw[15] = 200;
    check_refused(TO_RTR, ETIMEDOUT, "no port has the GID ::ffff:198.18.0.200");
    CHECK_EQUAL(rig_state(&rig.a), IBV_QPS_INIT);
    rig_close(&rig);
}

WEFT_TEST(modify, reset_discards_everything_and_allows_a_new_connection)
{
    rig_open(&rig, (struct rig_options){0});
    rig_receive(&rig.a, 0, 8);
    rig_send(&rig.a, IBV_WR_RDMA_WRITE, 8);
    rig_send(&rig.a, IBV_WR_SEND, 8);
    rig_run(&rig, 5000);

    CHECK_EQUAL(rig_move(&rig.a, IBV_QPS_RESET) | rig_move(&rig.b, IBV_QPS_RESET), 0);
    rig_connect(&rig);

    rig_settle(&rig);
    CHECK(rig_empty(rig.a.send_cq) && rig_empty(rig.a.recv_cq));
    for (int i = 0; i < RIG_DEPTH; i++) {
        CHECK_EQUAL(rig_receive(&rig.a, 0, 8), 0);
        rig_send(&rig.a, IBV_WR_RDMA_WRITE, 8);
    }
    rig_expect(&rig, rig.a.send_cq, IBV_WC_SUCCESS);
    rig_close(&rig);
}
