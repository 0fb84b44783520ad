#include "tests/unit/support/verbs_rig.h"

enum { GRH = 40 };

static struct rig rig;

static void check_reply(bool roce, bool global, uint8_t gid_index)
{
    rig_open(&rig, (struct rig_options){.type = IBV_QPT_UD, .roce = roce});
    struct ibv_ah_attr *vector = &rig.a.attr.ah_attr;
    vector->is_global = global;
    vector->grh.sgid_index = gid_index;
    vector->sl = 3;
    ibv_query_gid(rig.b.context, 1, gid_index, &vector->grh.dgid);
    rig.a.ah = ibv_create_ah(rig.a.pd, vector);
    rig_receive(&rig.b, 0, GRH + 100);
    rig_send(&rig.a, IBV_WR_SEND_WITH_IMM, 100);

    struct ibv_wc wc = rig_expect(&rig, rig.b.recv_cq, IBV_WC_SUCCESS);
    CHECK(wc.byte_len == GRH + 100 && wc.src_qp == rig.a.qp->qp_num && wc.sl == 3);
    CHECK_EQUAL(wc.wc_flags, IBV_WC_WITH_IMM | (global ? IBV_WC_GRH : 0));
    CHECK(memcmp(rig.b.memory + GRH, rig.a.memory, 100) == 0);

    rig.b.ah = ibv_create_ah_from_wc(rig.b.pd, &wc, (struct ibv_grh *)rig.b.memory, 1);
    CHECK(rig.b.ah != NULL);
    rig_receive(&rig.a, 0, GRH);
    rig_send(&rig.b, IBV_WR_SEND, 0);
    rig_expect(&rig, rig.a.recv_cq, IBV_WC_SUCCESS);
    CHECK_EQUAL(ibv_destroy_ah(rig.b.ah), 0);
    rig_close(&rig);
}

WEFT_TEST(datagram, can_be_answered_from_its_completion_on_every_kind_of_address)
{
    check_reply(false, false, 0);
    check_reply(false, true, 0);
    for (uint8_t index = 0; index < 4; index++) {
        check_reply(true, true, index);
    }
}

WEFT_TEST(datagram, completes_when_it_leaves_and_frees_its_buffer_then)
{
    rig_open(&rig, (struct rig_options){.type = IBV_QPT_UD});
    rig_receive(&rig.b, 0, 100);
    rig_send(&rig.a, IBV_WR_SEND, 1);
    rig_run(&rig, 100);
    CHECK(!rig_empty(rig.a.send_cq));
    rig.a.memory[0] = 99;
    rig_expect(&rig, rig.b.recv_cq, IBV_WC_SUCCESS);
    CHECK_EQUAL(rig.b.memory[GRH], 1);
    rig_close(&rig);
}

WEFT_TEST(datagram, each_silent_drop_is_explained)
{
    rig_open(&rig, (struct rig_options){.type = IBV_QPT_UD});
    struct rig_request request = rig_request(&rig.a, IBV_WR_SEND, 8);
    request.wr.wr.ud.remote_qkey = 0x80000000; /* Stands for the sender's own. */
    rig_post(&rig.a, request);
    request.wr.wr.ud.remote_qkey = 7;
    rig_post(&rig.a, request);
    request.wr.wr.ud.ah = ibv_create_ah(rig.a.pd, &(struct ibv_ah_attr){.dlid = 99, .port_num = 1});
    rig_post(&rig.a, request);

    for (int i = 0; i < 3; i++) {
        rig_expect(&rig, rig.a.send_cq, IBV_WC_SUCCESS);
    }
    CHECK_CONTAINS(rig_notes(&rig), "had no receive posted");
    CHECK_CONTAINS(rig_notes(&rig), "remote_qkey is 0x7");
    CHECK_CONTAINS(rig_notes(&rig), "no port has the LID 99");
    struct ibv_port_attr port;
    ibv_query_port(rig.b.context, 1, &port);
    CHECK_EQUAL(port.qkey_viol_cntr, 1);
    rig_close(&rig);
}

WEFT_TEST(datagram, a_failed_send_stops_only_the_send_queue)
{
    rig_open(&rig, (struct rig_options){.type = IBV_QPT_UD});
    rig_receive(&rig.a, 0, 100);
    rig_send(&rig.a, IBV_WR_SEND, 4097);
    rig_send(&rig.a, IBV_WR_SEND, 1);
    rig_send(&rig.b, IBV_WR_SEND, 1);

    rig_expect(&rig, rig.a.send_cq, IBV_WC_LOC_LEN_ERR);
    rig_expect(&rig, rig.a.send_cq, IBV_WC_WR_FLUSH_ERR);
    rig_expect(&rig, rig.a.recv_cq, IBV_WC_SUCCESS);
    CHECK_EQUAL(rig_state(&rig.a), IBV_QPS_SQE);

    CHECK_EQUAL(rig_move(&rig.a, IBV_QPS_RTS), 0);
    rig_receive(&rig.b, 0, GRH);
    rig_send(&rig.a, IBV_WR_SEND, 1);
    rig_expect(&rig, rig.a.send_cq, IBV_WC_SUCCESS);
    rig_expect(&rig, rig.b.recv_cq, IBV_WC_LOC_LEN_ERR);
    CHECK_CONTAINS(rig_notes(&rig), "needs 40 more for its routing header");
    rig_close(&rig);
}

WEFT_TEST(datagram, multicast_reaches_each_member_once)
{
    rig_open(&rig, (struct rig_options){.type = IBV_QPT_UD});
    struct ibv_ah_attr group = {
        .grh.dgid.raw = {0xff, 1}, .dlid = 0xc001, .is_global = 1, .port_num = 1};
    const union ibv_gid *gid = &group.grh.dgid;
    CHECK_EQUAL(ibv_attach_mcast(rig.a.qp, gid, 1), EINVAL);
    CHECK_EQUAL(ibv_attach_mcast(rig.a.qp, &(union ibv_gid){0}, 0xc001), EINVAL);
    CHECK_EQUAL(ibv_attach_mcast(rig.a.qp, gid, 0xc001), 0);
    for (int i = 0; i < 2; i++) {
        CHECK_EQUAL(ibv_attach_mcast(rig.b.qp, gid, 0xc001), 0);
        rig_receive(&rig.a, 1000, 100);
        rig_receive(&rig.b, 0, 100);
    }
    struct rig_request request = rig_request(&rig.a, IBV_WR_SEND, 8);
    request.wr.wr.ud.ah = ibv_create_ah(rig.a.pd, &group);
    rig_post(&rig.a, request);
    request.wr.wr.ud.remote_qpn = 0xffffff;
    rig_post(&rig.a, request);

    rig_expect(&rig, rig.a.recv_cq, IBV_WC_SUCCESS);
    rig_expect(&rig, rig.b.recv_cq, IBV_WC_SUCCESS);
    CHECK(rig_empty(rig.a.recv_cq) && rig_empty(rig.b.recv_cq));
    CHECK_CONTAINS(rig_notes(&rig), "remote_qpn must be 0xffffff");
    CHECK_EQUAL(ibv_destroy_qp(rig.b.qp), EBUSY);
    CHECK_EQUAL(ibv_detach_mcast(rig.b.qp, gid, 0xc001), 0);
    CHECK_EQUAL(ibv_detach_mcast(rig.b.qp, gid, 0xc001), EINVAL);
    CHECK_EQUAL(ibv_destroy_qp(rig.b.qp), 0);
    rig_close(&rig);
}
