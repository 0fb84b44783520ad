#include "tests/unit/support/verbs_rig.h"

static struct rig rig;

static void write_through(uint32_t rkey, uint64_t address, enum ibv_wc_status status)
{
    struct rig_request write = rig_request(&rig.a, IBV_WR_RDMA_WRITE, 8);
    write.wr.wr.rdma.rkey = rkey;
    write.wr.wr.rdma.remote_addr = address;
    rig_post(&rig.a, write);
    rig_expect(&rig, rig.a.send_cq, status);
}

WEFT_TEST(region, registration_is_checked_and_counts_against_memlock)
{
    struct weft_device_config config = weft_device_defaults;
    config.memlock = RIG_BYTES + 4096;
    config.limits.max_mr_size = RIG_BYTES;
    rig_create(&rig, (struct rig_options){.config = &config});
    struct ibv_pd *pd = rig.a.pd;
    CHECK(!ibv_reg_mr(pd, rig.a.memory, 8, IBV_ACCESS_REMOTE_WRITE) && errno == EINVAL);
    CHECK(!ibv_reg_mr(pd, rig.a.memory, 8, IBV_ACCESS_ON_DEMAND) && errno == EOPNOTSUPP);
    CHECK(!ibv_reg_mr(pd, rig.a.memory, 8, 1 << 15) && errno == EINVAL);
    CHECK(!ibv_reg_mr(pd, rig.a.memory, 0, 0) && errno == EINVAL);
    CHECK(!ibv_reg_mr(pd, rig.a.memory, RIG_BYTES + 1, 0) && errno == EINVAL);
    CHECK(!ibv_reg_mr(pd, rig.a.memory, 4097, 0) && errno == ENOMEM);

    /* Enough times for keys to be reused. */
    for (int i = 0; i < 1000; i++) {
        struct ibv_mr *page = ibv_reg_mr(pd, rig.a.memory, 4096, IBV_ACCESS_RELAXED_ORDERING);
        CHECK(page && page->lkey != rig.a.mr->lkey && ibv_dereg_mr(page) == 0);
    }
    CHECK_CONTAINS(rig_notes(&rig), "exceed the memlock limit");
    rig_close(&rig);
}

WEFT_TEST(region, can_have_another_base_and_be_registered_again)
{
    rig_open(&rig, (struct rig_options){0});
    struct ibv_mr *mr = ibv_reg_mr_iova(rig.b.pd, rig.b.memory + 100, 64, 0x5000, RIG_ACCESS);
    write_through(mr->rkey, 0x5008, IBV_WC_SUCCESS);
    CHECK_EQUAL(rig.b.memory[108], 1);

    CHECK_EQUAL(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, NULL, 0, 0),
                IBV_REREG_MR_ERR_INPUT);
    CHECK_EQUAL(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, rig.b.memory, 8, 0), 0);
    write_through(mr->rkey, (uintptr_t)mr->addr, IBV_WC_SUCCESS);
    CHECK_EQUAL(rig.b.memory[0], 1);

    struct ibv_pd *other = ibv_alloc_pd(rig.b.context);
    CHECK_EQUAL(
        ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_PD | IBV_REREG_MR_CHANGE_ACCESS, other, NULL, 0, 0),
        0);
    CHECK_EQUAL(ibv_dealloc_pd(other), EBUSY);
    write_through(mr->rkey, (uintptr_t)mr->addr, IBV_WC_REM_ACCESS_ERR);
    rig_close(&rig);
}

static struct ibv_mw_bind_info window_at(size_t offset, unsigned access)
{
    return (struct ibv_mw_bind_info){rig.b.mr, (uintptr_t)rig.b.memory + offset, 8, access};
}

WEFT_TEST(region, a_type_1_window_gets_a_new_key_at_each_bind)
{
    rig_open(&rig, (struct rig_options){0});
    struct ibv_mw *mw = ibv_alloc_mw(rig.b.pd, IBV_MW_TYPE_1);
    struct ibv_mw_bind bind = {1, IBV_SEND_SIGNALED, window_at(16, IBV_ACCESS_REMOTE_WRITE)};
    CHECK_EQUAL(ibv_bind_mw(rig.b.qp, mw, &bind), 0);
    CHECK_EQUAL(rig_expect(&rig, rig.b.send_cq, IBV_WC_SUCCESS).opcode, IBV_WC_BIND_MW);
    uint32_t first_key = mw->rkey;
    write_through(first_key, bind.bind_info.addr, IBV_WC_SUCCESS);
    CHECK_EQUAL(rig.b.memory[16], 1);
    CHECK_EQUAL(ibv_dereg_mr(rig.b.mr), EBUSY);

    CHECK_EQUAL(ibv_bind_mw(rig.b.qp, mw, &bind), 0);

    write_through(first_key, bind.bind_info.addr, IBV_WC_REM_ACCESS_ERR);
    CHECK_EQUAL(ibv_dealloc_mw(mw), 0);
    CHECK_EQUAL(ibv_dereg_mr(rig.b.mr), 0);
    rig_close(&rig);
}

static uint32_t bind_type_2(struct ibv_mw *mw, struct ibv_mw_bind_info info,
                            enum ibv_wc_status status)
{
    struct rig_request bind = rig_request(&rig.b, IBV_WR_BIND_MW, 0);
    bind.wr.bind_mw.mw = mw;
    bind.wr.bind_mw.rkey = ibv_inc_rkey(mw->rkey);
    bind.wr.bind_mw.bind_info = info;
    CHECK_EQUAL(rig_post(&rig.b, bind), 0);
    rig_expect(&rig, rig.b.send_cq, status);
    return bind.wr.bind_mw.rkey;
}

WEFT_TEST(region, a_type_2_window_is_invalidated_from_either_side)
{
    rig_open(&rig, (struct rig_options){0});
    struct ibv_mw *mw = ibv_alloc_mw(rig.b.pd, IBV_MW_TYPE_2);
    struct ibv_mw_bind_info info = window_at(32, IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_ZERO_BASED);
    struct rig_request local = rig_request(&rig.b, IBV_WR_LOCAL_INV, 0);
    struct rig_request remote = rig_request(&rig.a, IBV_WR_SEND_WITH_INV, 0);
    local.wr.invalidate_rkey = bind_type_2(mw, info, IBV_WC_SUCCESS);
    rig_post(&rig.b, local);
    rig_expect(&rig, rig.b.send_cq, IBV_WC_SUCCESS);
    uint32_t rkey = remote.wr.invalidate_rkey = bind_type_2(mw, info, IBV_WC_SUCCESS);
    write_through(rkey, 0, IBV_WC_SUCCESS);
    CHECK_EQUAL(rig.b.memory[32], 1);

    rig_receive(&rig.b, 0, 0);
    rig_post(&rig.a, remote);

    struct ibv_wc wc = rig_expect(&rig, rig.b.recv_cq, IBV_WC_SUCCESS);
    CHECK(wc.wc_flags == IBV_WC_WITH_INV && wc.invalidated_rkey == rkey);
    rig_expect(&rig, rig.a.send_cq, IBV_WC_SUCCESS);
    write_through(rkey, 0, IBV_WC_REM_ACCESS_ERR);
    rig_close(&rig);
}

WEFT_TEST(region, a_bad_bind_is_explained)
{
    static const char *const reasons[] = {"must be invalidated before", "past its end",
                                          "lacks IBV_ACCESS_MW_BIND", "needs a region with"};
    for (size_t i = 0; i < WEFT_COUNT_OF(reasons); i++) {
        rig_open(&rig, (struct rig_options){0});
        struct ibv_mw *mw = ibv_alloc_mw(rig.b.pd, IBV_MW_TYPE_2);
        struct ibv_mw_bind_info info =
            window_at(i == 1 ? RIG_BYTES - 1 : 0, IBV_ACCESS_REMOTE_WRITE);
        if (i == 0) {
            bind_type_2(mw, info, IBV_WC_SUCCESS);
        } else if (i > 1) {
            info.mr = ibv_reg_mr(rig.b.pd, rig.b.memory, 8, i == 2 ? 0 : IBV_ACCESS_MW_BIND);
        }
        bind_type_2(mw, info, IBV_WC_MW_BIND_ERR);
        CHECK_CONTAINS(rig_notes(&rig), reasons[i]);
        CHECK_EQUAL(ibv_destroy_qp(rig.b.qp), 0);
        CHECK_EQUAL(ibv_dereg_mr(info.mr), 0);
        rig_close(&rig);
    }
}
