#include "tests/unit/support/verbs_rig.h"

static struct rig rig;

static void check_rejected(struct rig_request request, enum ibv_wc_status status, int event,
                           const char *explanation)
{
    rig_connect(&rig);
    CHECK_EQUAL(rig_post(&rig.a, request), 0);
    rig_expect(&rig, rig.a.send_cq, status);
    CHECK_EQUAL(rig_state(&rig.b), IBV_QPS_ERR);
    CHECK_EQUAL(rig_event(&rig.b), event);
    CHECK_CONTAINS(rig_notes(&rig), explanation);
    CHECK_EQUAL(rig.b.memory[0], 0);
    rig_close(&rig);
    rig_create(&rig, (struct rig_options){0});
}

static void check_denied(uint32_t rkey, int64_t offset, const char *explanation)
{
    struct rig_request write = rig_request(&rig.a, IBV_WR_RDMA_WRITE, 8);
    write.wr.wr.rdma.rkey = rkey;
    write.wr.wr.rdma.remote_addr += (uint64_t)offset;
    check_rejected(write, IBV_WC_REM_ACCESS_ERR, IBV_EVENT_QP_ACCESS_ERR, explanation);
}

WEFT_TEST(responder, says_what_is_wrong_with_a_key)
{
    rig_create(&rig, (struct rig_options){0});
    check_denied(rig.a.mr->rkey, 0, "was never issued by this adapter of n1");
    check_denied(rig.b.mr->rkey + 1, 0, "out of date or damaged");
    check_denied(rig.b.mr->rkey, -3, "3 bytes before its start");
    check_denied(rig.b.mr->rkey, RIG_BYTES + 5, "5 bytes past its end");
    check_denied(rig.b.mr->rkey, INT64_MIN, "far outside it");
    check_denied(ibv_reg_mr(rig.b.pd, rig.b.memory, 8, 0)->rkey, 0,
                 "lacks IBV_ACCESS_REMOTE_WRITE");
    check_denied(ibv_reg_mr(ibv_alloc_pd(rig.b.context), rig.b.memory, 8, RIG_ACCESS)->rkey, 0,
                 "in another protection domain");
    check_denied(ibv_alloc_mw(rig.b.pd, IBV_MW_TYPE_1)->rkey, 0, "is not bound");
    rig_close(&rig);
}

static void check_invalid(struct rig_request request, const char *explanation)
{
    check_rejected(request, IBV_WC_REM_INV_REQ_ERR, IBV_EVENT_QP_REQ_ERR, explanation);
}

WEFT_TEST(responder, says_what_is_wrong_with_a_request)
{
    rig_create(&rig, (struct rig_options){0});
    rig.b.attr.qp_access_flags = IBV_ACCESS_REMOTE_WRITE;
    check_invalid(rig_request(&rig.a, IBV_WR_RDMA_READ, 8),
                  "qp_access_flags lack IBV_ACCESS_REMOTE_READ");
    rig.b.attr.max_dest_rd_atomic = 0;
    check_invalid(rig_request(&rig.a, IBV_WR_RDMA_READ, 8), "max_dest_rd_atomic, 0");
    rig.b.attr.path_mtu = IBV_MTU_512;
    check_invalid(rig_request(&rig.a, IBV_WR_RDMA_WRITE, 513),
                  "path_mtu is 512 bytes, but the sender's is 1024");
    struct rig_request unaligned = rig_request(&rig.a, IBV_WR_ATOMIC_CMP_AND_SWP, 8);
    unaligned.wr.wr.atomic.remote_addr += 4;
    check_invalid(unaligned, "not a multiple of 8");
    rig_close(&rig);
}

WEFT_TEST(responder, a_short_receive_fails_both_ends)
{
    rig_open(&rig, (struct rig_options){0});
    rig_receive(&rig.b, 0, 15);
    rig_receive(&rig.b, 100, 100);
    rig_send(&rig.a, IBV_WR_SEND, 16);
    rig_expect(&rig, rig.a.send_cq, IBV_WC_REM_INV_REQ_ERR);
    rig_expect(&rig, rig.b.recv_cq, IBV_WC_LOC_LEN_ERR);
    CHECK_EQUAL(rig_expect(&rig, rig.b.recv_cq, IBV_WC_WR_FLUSH_ERR).wr_id, 100);
    CHECK_CONTAINS(rig_notes(&rig), "the message has 16 bytes, but the receive only 15");
    rig_close(&rig);
}

WEFT_TEST(responder, swaps_only_on_a_match)
{
    rig_open(&rig, (struct rig_options){0});
    uint64_t *target = (uint64_t *)rig.b.memory;
    struct rig_request swap = rig_request(&rig.a, IBV_WR_ATOMIC_CMP_AND_SWP, 8);
    swap.wr.wr.atomic.compare_add = 5;
    swap.wr.wr.atomic.swap = 9;
    for (uint64_t value = 4; value <= 5; value++) {
        *target = value;
        rig_post(&rig.a, swap);
        CHECK_EQUAL(rig_expect(&rig, rig.a.send_cq, IBV_WC_SUCCESS).opcode, IBV_WC_COMP_SWAP);
        CHECK_EQUAL(*(uint64_t *)rig.a.memory, value);
        CHECK_EQUAL(*target, value == 5 ? 9 : 4);
    }
    rig_send(&rig.a, IBV_WR_ATOMIC_CMP_AND_SWP, 4);
    rig_expect(&rig, rig.a.send_cq, IBV_WC_LOC_LEN_ERR);
    rig_close(&rig);
}

WEFT_TEST(responder, deregistering_during_a_long_read_fails_it)
{
    rig_open(&rig, (struct rig_options){0});
    rig_send(&rig.a, IBV_WR_RDMA_READ, 60000);
    rig_run(&rig, 2000);
    CHECK_EQUAL(ibv_dereg_mr(rig.b.mr), 0);
    rig_expect(&rig, rig.a.send_cq, IBV_WC_REM_ACCESS_ERR);
    CHECK_CONTAINS(rig_notes(&rig), "during the read");
    rig_close(&rig);
}

WEFT_TEST(responder, the_first_packet_in_rtr_raises_one_event)
{
    rig_create(&rig, (struct rig_options){0});
    rig_raise(&rig.a, IBV_QPS_RTS);
    rig_raise(&rig.b, IBV_QPS_RTR);
    rig_send(&rig.a, IBV_WR_RDMA_WRITE, 8);
    rig_send(&rig.a, IBV_WR_RDMA_WRITE, 8);
    rig_settle(&rig);
    CHECK_EQUAL(rig_event(&rig.b), IBV_EVENT_COMM_EST);
    CHECK_EQUAL(rig_event(&rig.b), -1);
    rig_close(&rig);
}

WEFT_TEST(responder, uc_drops_a_message_with_a_gap_and_keeps_its_receive)
{
    rig_open(&rig, (struct rig_options){.type = IBV_QPT_UC});
    struct weft_wire_fault drop = {.probability = 1, .skip = 1, .limit = 1, .actor = rig.a.actor};
    weft_fabric_add_fault(rig.fabric, &drop);
    rig_receive(&rig.b, 0, 4000);
    rig_send(&rig.a, IBV_WR_SEND, 3000);
    rig_send(&rig.a, IBV_WR_SEND, 2000);
    rig_send(&rig.a, IBV_WR_SEND, 1000);

    for (int i = 0; i < 3; i++) {
        rig_expect(&rig, rig.a.send_cq, IBV_WC_SUCCESS);
    }
    CHECK_EQUAL(rig_expect(&rig, rig.b.recv_cq, IBV_WC_SUCCESS).byte_len, 2000);
    CHECK_EQUAL(weft_probe_hits("device.uc_gap"), 1);
    CHECK_CONTAINS(rig_notes(&rig), "no receive was posted");
    CHECK_EQUAL(rig_state(&rig.b), IBV_QPS_RTS);
    rig_close(&rig);
}

WEFT_TEST(responder, unmapped_memory_is_noted_and_fails_nothing)
{
    rig_open(&rig, (struct rig_options){.hosted = true});
    rig.b.unmapped = true;
    rig_send(&rig.a, IBV_WR_RDMA_WRITE, 8);
    rig_expect(&rig, rig.a.send_cq, IBV_WC_SUCCESS);
    CHECK_CONTAINS(rig_notes(&rig), "B on n1: the adapter used memory that was unmapped");
    CHECK(!ibv_reg_mr(rig.b.pd, rig.b.memory, 8, 0) && errno == EFAULT);
    rig_close(&rig);
}
