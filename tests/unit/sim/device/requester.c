#include "tests/unit/support/verbs_rig.h"

static struct rig rig;

static bool arrived(size_t bytes)
{
    return memcmp(rig.a.memory, rig.b.memory, bytes) == 0 && rig.b.memory[bytes] == 0;
}

WEFT_TEST(requester, a_send_completes_after_one_round_trip)
{
    rig_open(&rig, (struct rig_options){0});
    rig_receive(&rig.b, 0, 100);
    rig_send(&rig.a, IBV_WR_SEND, 8);

    CHECK_EQUAL(rig_expect(&rig, rig.a.send_cq, IBV_WC_SUCCESS).opcode, IBV_WC_SEND);
    CHECK_NEAR(rig.engine->now_ns, 2000, 20);
    CHECK_EQUAL(rig_expect(&rig, rig.b.recv_cq, IBV_WC_SUCCESS).byte_len, 8);
    CHECK(arrived(8));
    CHECK_EQUAL(*weft_verdict_counter(rig.engine, "device.messages"), 1);
    CHECK_TEXT(rig_notes(&rig), "");
    rig_close(&rig);
}

WEFT_TEST(requester, gathers_and_scatters_between_processes)
{
    rig_open(&rig, (struct rig_options){.hosted = true, .one_node = true});
    uint32_t key = rig.a.mr->lkey, peer_key = rig.b.mr->lkey;
    uintptr_t from = (uintptr_t)rig.a.memory, to = (uintptr_t)rig.b.memory;
    struct ibv_sge gather[] = {{from, 5, key}, {0, 0, 0}, {from + 5, 600000, key}};
    struct ibv_sge scatter[] = {{to, 300000, peer_key}, {to + 300000, 400000, peer_key}};
    struct ibv_recv_wr receive = {.sg_list = scatter, .num_sge = 2}, *bad;
    CHECK_EQUAL(ibv_post_recv(rig.b.qp, &receive, &bad), 0);
    struct rig_request request = rig_request(&rig.a, IBV_WR_SEND, 0);
    request.wr.sg_list = gather;
    request.wr.num_sge = 3;

    CHECK_EQUAL(rig_post(&rig.a, request), 0);

    CHECK_EQUAL(rig_expect(&rig, rig.b.recv_cq, IBV_WC_SUCCESS).byte_len, 600005);
    CHECK(arrived(600005));
    rig_close(&rig);
}

static uint8_t byte_sent_when_overwritten_after_post(struct weft_strategy *strategy, unsigned flags)
{
    rig_open(&rig, (struct rig_options){.strategy = strategy});
    struct rig_request request = rig_request(&rig.a, IBV_WR_RDMA_WRITE, 1);
    request.wr.send_flags |= flags;
    CHECK_EQUAL(rig_post(&rig.a, request), 0);
    rig.a.memory[0] = 99;
    rig_settle(&rig);
    uint8_t sent = rig.b.memory[0];
    rig_close(&rig);
    return sent;
}

WEFT_TEST(requester, a_buffer_is_read_late_unless_inline_or_chosen_otherwise)
{
    struct rig_strategy early = rig_always(WEFT_CHOICE_BUFFER_TIMING, 1);
    CHECK_EQUAL(byte_sent_when_overwritten_after_post(NULL, 0), 99);
    CHECK_EQUAL(byte_sent_when_overwritten_after_post(NULL, IBV_SEND_INLINE), 1);
    CHECK_EQUAL(byte_sent_when_overwritten_after_post(&early.strategy, 0), 1);
}

WEFT_TEST(requester, a_torn_write_places_each_byte_once_and_in_order)
{
    struct rig_strategy torn = rig_always(WEFT_CHOICE_BUFFER_TIMING, 2);
    rig_open(&rig, (struct rig_options){.strategy = &torn.strategy});
    rig_send(&rig.a, IBV_WR_RDMA_WRITE, 200);

    rig_run(&rig, 3000);
    CHECK(arrived(64));
    rig.b.memory[0] = 0;
    rig_expect(&rig, rig.a.send_cq, IBV_WC_SUCCESS);

    CHECK_EQUAL(rig.b.memory[0], 0);
    CHECK(memcmp(rig.a.memory + 1, rig.b.memory + 1, 199) == 0);
    rig_close(&rig);
}

WEFT_TEST(requester, relaxed_ordering_lets_the_end_of_a_write_land_first)
{
    struct rig_strategy torn = rig_always(WEFT_CHOICE_BUFFER_TIMING, 2);
    rig_open(&rig, (struct rig_options){.strategy = &torn.strategy});
    rig.b.mr = ibv_reg_mr(rig.b.pd, rig.b.memory, 200, RIG_ACCESS | IBV_ACCESS_RELAXED_ORDERING);
    rig_receive(&rig.b, 0, 0);
    rig_send(&rig.a, IBV_WR_RDMA_WRITE_WITH_IMM, 200);

    rig_run(&rig, 3000);
    CHECK(rig.b.memory[0] == 0 && rig.b.memory[199] != 0 && rig_empty(rig.b.recv_cq));

    rig_expect(&rig, rig.b.recv_cq, IBV_WC_SUCCESS);
    CHECK(arrived(200));
    rig_close(&rig);
}

WEFT_TEST(requester, only_a_fence_makes_a_write_wait_for_a_read)
{
    for (unsigned fence = 0; fence <= IBV_SEND_FENCE; fence++) {
        rig_open(&rig, (struct rig_options){0});
        rig.b.memory[0] = 77;
        struct rig_request copy = rig_request(&rig.a, IBV_WR_RDMA_WRITE, 1);
        copy.wr.wr.rdma.remote_addr++;
        copy.wr.send_flags |= fence;
        rig_send(&rig.a, IBV_WR_RDMA_READ, 1);
        rig_post(&rig.a, copy);
        rig_settle(&rig);
        CHECK_EQUAL(rig.b.memory[1], fence ? 77 : 1);
        rig_close(&rig);
    }
}

WEFT_TEST(requester, reads_wait_for_max_rd_atomic)
{
    rig_create(&rig, (struct rig_options){0});
    rig.a.attr.max_rd_atomic = 1;
    rig_connect(&rig);
    for (int i = 0; i < 3; i++) {
        rig_send(&rig.a, IBV_WR_RDMA_READ, 8);
    }
    rig_settle(&rig);
    CHECK_NEAR(rig.engine->now_ns, 3 * 2000, 60);
    rig_close(&rig);
}

WEFT_TEST(requester, a_slot_is_freed_only_by_polling_a_later_completion)
{
    rig_open(&rig, (struct rig_options){0});
    struct rig_request quiet = rig_request(&rig.a, IBV_WR_RDMA_WRITE, 8);
    quiet.wr.send_flags = 0;
    for (int i = 1; i < RIG_DEPTH; i++) {
        CHECK_EQUAL(rig_post(&rig.a, quiet), 0);
    }
    rig_send(&rig.a, IBV_WR_RDMA_WRITE, 8);
    rig_settle(&rig);
    CHECK_EQUAL(rig_post(&rig.a, quiet), ENOMEM);

    rig_expect(&rig, rig.a.send_cq, IBV_WC_SUCCESS);

    for (int i = 0; i < RIG_DEPTH; i++) {
        CHECK_EQUAL(rig_post(&rig.a, quiet), 0);
    }
    rig_settle(&rig);
    CHECK_EQUAL(rig_post(&rig.a, quiet), ENOMEM);
    CHECK_CONTAINS(rig_notes(&rig), "the last to finish were not signalled");
    rig_close(&rig);
}

WEFT_TEST(requester, a_local_error_waits_for_earlier_requests_and_flushes_later_ones)
{
    rig_open(&rig, (struct rig_options){0});
    struct rig_request bad = rig_request(&rig.a, IBV_WR_RDMA_WRITE, 16);
    bad.sge.addr += RIG_BYTES - 15;
    rig_send(&rig.a, IBV_WR_RDMA_WRITE, 8);
    rig_post(&rig.a, bad);
    rig_send(&rig.a, IBV_WR_RDMA_WRITE, 32);

    rig_expect(&rig, rig.a.send_cq, IBV_WC_SUCCESS);
    rig_expect(&rig, rig.a.send_cq, IBV_WC_LOC_PROT_ERR);
    rig_expect(&rig, rig.a.send_cq, IBV_WC_WR_FLUSH_ERR);
    CHECK(arrived(8));
    CHECK_CONTAINS(rig_notes(&rig), "A on n0: IBV_WR_RDMA_WRITE of 16 bytes (wr_id 1)");
    CHECK_CONTAINS(rig_notes(&rig), "16 bytes at offset 1048561 end 1 past its end");
    rig_close(&rig);
}

WEFT_TEST(requester, deregistering_a_buffer_in_flight_fails_its_send)
{
    rig_open(&rig, (struct rig_options){0});
    rig_send(&rig.a, IBV_WR_RDMA_WRITE, 8);
    CHECK_EQUAL(ibv_dereg_mr(rig.a.mr), 0);
    rig_expect(&rig, rig.a.send_cq, IBV_WC_LOC_PROT_ERR);
    CHECK_CONTAINS(rig_notes(&rig), "has been deregistered");
    rig_close(&rig);
}

WEFT_TEST(requester, what_left_before_destruction_still_arrives)
{
    rig_open(&rig, (struct rig_options){0});
    rig_send(&rig.a, IBV_WR_RDMA_WRITE, 8);
    rig_run(&rig, 100);
    CHECK_EQUAL(ibv_destroy_qp(rig.a.qp), 0);
    CHECK_EQUAL(ibv_dereg_mr(rig.a.mr), 0);
    rig_settle(&rig);
    CHECK(arrived(8));
    CHECK(rig_empty(rig.a.send_cq));
    CHECK_CONTAINS(rig_describe(&rig.b), "on n0, which is gone");
    rig_close(&rig);
}

WEFT_TEST(requester, draining_finishes_what_has_started_and_holds_the_rest)
{
    rig_open(&rig, (struct rig_options){0});
    rig_send(&rig.a, IBV_WR_RDMA_WRITE, 8);
    struct ibv_qp_attr attr = {.qp_state = IBV_QPS_SQD, .en_sqd_async_notify = 1};
    CHECK_EQUAL(ibv_modify_qp(rig.a.qp, &attr, IBV_QP_STATE | IBV_QP_EN_SQD_ASYNC_NOTIFY), 0);
    rig_send(&rig.a, IBV_WR_RDMA_WRITE, 16);
    CHECK_EQUAL(rig_event(&rig.a), -1);

    rig_expect(&rig, rig.a.send_cq, IBV_WC_SUCCESS);
    CHECK_EQUAL(rig_event(&rig.a), IBV_EVENT_SQ_DRAINED);
    CHECK_CONTAINS(rig_describe(&rig.a), "the queue pair is in SQD");
    CHECK_EQUAL(rig_move(&rig.a, IBV_QPS_RTS), 0);

    rig_expect(&rig, rig.a.send_cq, IBV_WC_SUCCESS);
    CHECK(arrived(16));
    rig_close(&rig);
}

WEFT_TEST(requester, the_adapter_adds_its_own_time)
{
    struct weft_device_config config = weft_device_defaults;
    config.timing = (struct weft_device_timing){.overhead_ns = 100,
                                                .gap_ns = 50,
                                                .fetch_ns = 300,
                                                .fetch_gap_ns = 70,
                                                .staged_bytes = 500,
                                                .staging_bits_per_s = 8000000000};
    rig_open(&rig, (struct rig_options){.config = &config});
    rig_send(&rig.a, IBV_WR_RDMA_WRITE, 1000);
    rig_send(&rig.a, IBV_WR_RDMA_WRITE, 8);
    rig_settle(&rig);
    CHECK_NEAR(rig.engine->now_ns, 100 + 300 + 500 + 70 + 2000, 20);
    rig_close(&rig);
}

WEFT_TEST(requester, refuses_what_the_queue_pair_was_not_made_for)
{
    rig_open(&rig, (struct rig_options){.type = IBV_QPT_UC});
    struct rig_request request = rig_request(&rig.a, IBV_WR_SEND, 513);
    request.wr.send_flags |= IBV_SEND_INLINE;
    CHECK_EQUAL(rig_post(&rig.a, request), EINVAL);
    request = rig_request(&rig.a, IBV_WR_SEND, 1);
    request.wr.num_sge = -1;
    CHECK_EQUAL(rig_post(&rig.a, request), EINVAL);
    CHECK_EQUAL(rig_post(&rig.a, rig_request(&rig.a, IBV_WR_RDMA_READ, 1)), EINVAL);
    CHECK_EQUAL(rig_post(&rig.a, rig_request(&rig.a, IBV_WR_TSO, 1)), EINVAL);

    CHECK_CONTAINS(rig_notes(&rig), "513 bytes are inline, but max_inline_data is 512");
    CHECK_CONTAINS(rig_notes(&rig), "num_sge is -1");
    CHECK_CONTAINS(rig_notes(&rig), "cannot do IBV_WR_RDMA_READ");
    rig_close(&rig);
}
