#include "tests/unit/support/verbs_rig.h"

static struct rig rig;

WEFT_TEST(verbs, a_chain_longer_than_one_call_reports_its_first_bad_request)
{
    rig_open(&rig, (struct rig_options){0});
    struct rig_request request = rig_request(&rig.a, IBV_WR_RDMA_WRITE, 512);
    request.wr.sg_list = &request.sge;
    request.wr.send_flags |= IBV_SEND_INLINE;
    struct ibv_send_wr sends[RIG_DEPTH + 2], *bad_send;
    struct ibv_recv_wr receives[RIG_DEPTH + 2] = {0}, *bad_receive;
    for (size_t i = 0; i < WEFT_COUNT_OF(sends); i++) {
        sends[i] = request.wr;
        sends[i].next = i <= RIG_DEPTH ? &sends[i + 1] : NULL;
        receives[i].next = i <= RIG_DEPTH ? &receives[i + 1] : NULL;
    }

    CHECK_EQUAL(ibv_post_send(rig.a.qp, sends, &bad_send), ENOMEM);
    CHECK_EQUAL(ibv_post_recv(rig.a.qp, receives, &bad_receive), ENOMEM);

    CHECK(bad_send == &sends[RIG_DEPTH] && bad_receive == &receives[RIG_DEPTH]);
    rig_settle(&rig);
    struct ibv_wc wc[100];
    CHECK_EQUAL(ibv_poll_cq(rig.a.send_cq, 100, wc), RIG_DEPTH);
    rig_close(&rig);
}

static void build_writes(struct ibv_qp_ex *qp, int count, size_t length)
{
    ibv_wr_start(qp);
    for (int i = 0; i < count; i++) {
        ibv_wr_rdma_write(qp, rig.b.mr->rkey, (uintptr_t)rig.b.memory);
        ibv_wr_set_inline_data(qp, rig.a.memory, i == count - 1 ? length : 512);
    }
}

WEFT_TEST(verbs, a_built_batch_is_posted_whole_or_not_at_all)
{
    rig_open(&rig, (struct rig_options){0});
    struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(rig.a.qp);
    build_writes(qp, 2, 8);
    ibv_wr_abort(qp);
    build_writes(qp, RIG_DEPTH + 1, 8);
    CHECK_EQUAL(ibv_wr_complete(qp), ENOMEM);
    build_writes(qp, 2, 513);
    CHECK_EQUAL(ibv_wr_complete(qp), EINVAL);
    CHECK_EQUAL(*weft_verdict_counter(rig.engine, "device.messages"), 0);

    build_writes(qp, RIG_DEPTH, 8);
    CHECK_EQUAL(ibv_wr_complete(qp), 0);

    rig_settle(&rig);
    CHECK(memcmp(rig.a.memory, rig.b.memory, 512) == 0);
    rig_close(&rig);
}

WEFT_TEST(verbs, the_builder_makes_every_kind_of_request)
{
    rig_open(&rig, (struct rig_options){0});
    struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(rig.a.qp);
    struct ibv_mw *mw = ibv_alloc_mw(rig.a.pd, IBV_MW_TYPE_2);
    uint32_t rkey = rig.b.mr->rkey, lkey = rig.a.mr->lkey;
    uintptr_t remote = (uintptr_t)rig.b.memory + 64, local = (uintptr_t)rig.a.memory;
    for (int i = 0; i < 3; i++) {
        rig_receive(&rig.b, 0, 8);
    }
    ibv_wr_start(qp);
    qp->wr_flags = IBV_SEND_SIGNALED;
    ibv_wr_send(qp);
    ibv_wr_send_imm(qp, 5);
    ibv_wr_rdma_write_imm(qp, rkey, remote, 6);
    ibv_wr_atomic_fetch_add(qp, rkey, remote, 3);
    ibv_wr_set_sge(qp, lkey, local, 8);
    ibv_wr_atomic_cmp_swp(qp, rkey, remote, 3, 4);
    ibv_wr_set_sge(qp, lkey, local, 8);
    ibv_wr_rdma_read(qp, rkey, remote);
    ibv_wr_set_sge(qp, lkey, local + 8, 8);
    ibv_wr_bind_mw(qp, mw, mw->rkey, &(struct ibv_mw_bind_info){rig.a.mr, local, 8, 0});
    ibv_wr_local_inv(qp, mw->rkey);
    CHECK_EQUAL(ibv_wr_complete(qp), 0);

    static const enum ibv_wc_opcode opcodes[] = {
        IBV_WC_SEND,      IBV_WC_SEND,      IBV_WC_RDMA_WRITE, IBV_WC_FETCH_ADD,
        IBV_WC_COMP_SWAP, IBV_WC_RDMA_READ, IBV_WC_BIND_MW,    IBV_WC_LOCAL_INV};
    for (size_t i = 0; i < WEFT_COUNT_OF(opcodes); i++) {
        CHECK_EQUAL(rig_expect(&rig, rig.a.send_cq, IBV_WC_SUCCESS).opcode, opcodes[i]);
    }
    CHECK(((uint64_t *)rig.a.memory)[0] == 3 && ((uint64_t *)rig.a.memory)[1] == 4);
    rig_close(&rig);
}

WEFT_TEST(verbs, an_extended_queue_gives_fields_and_timestamps)
{
    rig_create(&rig, (struct rig_options){.type = IBV_QPT_UD});
    struct ibv_cq_init_attr_ex attr = {.cqe = 4, .wc_flags = IBV_WC_EX_WITH_CVLAN};
    CHECK(!ibv_create_cq_ex(rig.b.context, &attr) && errno == EOPNOTSUPP);
    attr.wc_flags = IBV_WC_STANDARD_FLAGS | IBV_WC_EX_WITH_COMPLETION_TIMESTAMP;
    struct ibv_cq_ex *cq = ibv_create_cq_ex(rig.b.context, &attr);
    rig.b.qp = ibv_create_qp(rig.b.pd, &(struct ibv_qp_init_attr){.send_cq = rig.b.send_cq,
                                                                  .recv_cq = ibv_cq_ex_to_cq(cq),
                                                                  .cap = {1, 1},
                                                                  .qp_type = IBV_QPT_UD});
    CHECK(!ibv_qp_to_qp_ex(rig.b.qp));
    rig_connect(&rig);
    rig_receive(&rig.b, 16, 100);
    struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(rig.a.qp);
    ibv_wr_start(qp);
    ibv_wr_send_imm(qp, 7);
    ibv_wr_set_ud_addr(qp, rig.a.ah, rig.b.qp->qp_num, RIG_QKEY);
    CHECK_EQUAL(ibv_wr_complete(qp), 0);
    CHECK_EQUAL(ibv_start_poll(cq, &(struct ibv_poll_cq_attr){0}), ENOENT);
    rig_run(&rig, 5000);

    CHECK_EQUAL(ibv_start_poll(cq, &(struct ibv_poll_cq_attr){0}), 0);

    CHECK(cq->wr_id == 16 && cq->status == IBV_WC_SUCCESS && ibv_wc_read_opcode(cq) == IBV_WC_RECV);
    CHECK(ibv_wc_read_byte_len(cq) == 40 && ibv_wc_read_imm_data(cq) == 7 &&
          ibv_wc_read_slid(cq) == 1);
    CHECK_NEAR(ibv_wc_read_completion_ts(cq), 1000, 10);
    CHECK_EQUAL(ibv_next_poll(cq), ENOENT);
    ibv_end_poll(cq);
    struct ibv_values_ex values = {.comp_mask = IBV_VALUES_MASK_RAW_CLOCK};
    CHECK(ibv_query_rt_values_ex(rig.b.context, &values) == 0 && values.raw_clock.tv_nsec == 5000);
    rig_close(&rig);
}

WEFT_TEST(verbs, what_is_unsupported_fails_and_is_named_once)
{
    rig_create(&rig, (struct rig_options){0});
    for (int i = 0; i < 2; i++) {
        CHECK(!ibv_open_xrcd(rig.a.context, &(struct ibv_xrcd_init_attr){0}) &&
              errno == EOPNOTSUPP);
    }
    CHECK_EQUAL(rig.engine->verdict->note_count, 1);
    CHECK_CONTAINS(rig_notes(&rig), "XRC is not supported");
    CHECK_EQUAL(ibv_modify_cq(rig.a.send_cq, &(struct ibv_modify_cq_attr){0}), EOPNOTSUPP);
    CHECK_EQUAL(ibv_query_ece(rig.a.qp, &(struct ibv_ece){0}), EOPNOTSUPP);
    CHECK(!ibv_import_device(0) && !ibv_import_pd(rig.a.context, 0) && !ibv_import_mr(rig.a.pd, 0));
    CHECK(!ibv_import_dm(rig.a.context, 0) && !ibv_reg_dmabuf_mr(rig.a.pd, 0, 8, 0, 0, 0));
    rig_close(&rig);
}

WEFT_TEST(verbs, tables_end_as_their_lengths_say)
{
    rig_create(&rig, (struct rig_options){0});
    union ibv_gid gid;
    struct ibv_gid_entry entry;
    __be16 pkey;
    CHECK(ibv_query_gid(rig.a.context, 1, 7, &gid) == 0 && gid.global.interface_id == 0);
    CHECK_EQUAL(ibv_query_gid(rig.a.context, 1, 8, &gid), -1);
    CHECK_EQUAL(ibv_query_gid_ex(rig.a.context, 1, 7, &entry, 0), ENODATA);
    CHECK_EQUAL(ibv_query_gid_ex(rig.a.context, 1, 0, &entry, 1), EINVAL);
    CHECK_EQUAL(ibv_query_gid_table(rig.a.context, &entry, 0, 0), -EINVAL);
    CHECK(ibv_query_pkey(rig.a.context, 1, 0, &pkey) == 0 && pkey == 0xffff);
    CHECK_EQUAL(ibv_query_pkey(rig.a.context, 1, 1, &pkey), -1);
    CHECK_EQUAL(ibv_get_pkey_index(rig.a.context, 1, 0xffff), 0);
    rig_close(&rig);
}
