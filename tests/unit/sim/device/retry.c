#include "core/base/random.h"
#include "sim/engine/journal.h"
#include "sim/explore/strategy.h"
#include "tests/unit/support/verbs_rig.h"

static struct rig rig;

static uint64_t retransmits(void)
{
    return *weft_verdict_counter(rig.engine, "device.retransmits");
}

static void add_fault(struct weft_wire_fault *fault)
{
    fault->actor = weft_actor_create(rig.engine, WEFT_NO_NODE, "fault");
    weft_fabric_add_fault(rig.fabric, fault);
}

WEFT_TEST(retry, a_lost_packet_is_sent_again_after_the_timeout)
{
    rig_open(&rig, (struct rig_options){0});
    struct weft_wire_fault drop = {.probability = 1, .limit = 1};
    add_fault(&drop);
    rig_send(&rig.a, IBV_WR_RDMA_WRITE, 8);
    rig_expect(&rig, rig.a.send_cq, IBV_WC_SUCCESS);
    CHECK_NEAR(rig.engine->now_ns, (4096 << 8) + 2000, 20);
    CHECK_EQUAL(retransmits(), 1);
    rig_close(&rig);
}

WEFT_TEST(retry, a_gap_resumes_the_message_there_without_a_timeout)
{
    rig_open(&rig, (struct rig_options){0});
    struct weft_wire_fault drop = {.probability = 1, .skip = 900, .limit = 1};
    add_fault(&drop);
    rig_send(&rig.a, IBV_WR_RDMA_WRITE, RIG_BYTES);
    rig_expect(&rig, rig.a.send_cq, IBV_WC_SUCCESS);
    CHECK(memcmp(rig.a.memory, rig.b.memory, RIG_BYTES) == 0);
    CHECK(rig.engine->now_ns < 110000);
    CHECK_EQUAL(weft_probe_hits("device.sequence_nak"), 1);
    rig_close(&rig);
}

WEFT_TEST(retry, gives_up_after_retry_cnt_and_says_why)
{
    rig_create(&rig, (struct rig_options){0});
    rig.a.attr.retry_cnt = 2;
    rig_raise(&rig.a, IBV_QPS_RTS);
    rig_raise(&rig.b, IBV_QPS_INIT);
    rig_send(&rig.a, IBV_WR_RDMA_WRITE, 8);
    rig_expect(&rig, rig.a.send_cq, IBV_WC_RETRY_EXC_ERR);
    CHECK_EQUAL(rig.engine->now_ns, 3 * (4096 << 8));
    CHECK_CONTAINS(rig_notes(&rig), "on n1 was in INIT");
    rig_close(&rig);
}

static void check_misconnection(const char *explanation)
{
    rig_connect(&rig);
    rig_send(&rig.a, IBV_WR_RDMA_WRITE, 8);
    rig_expect(&rig, rig.a.send_cq, IBV_WC_RETRY_EXC_ERR);
    CHECK_CONTAINS(rig_notes(&rig), explanation);
    rig_close(&rig);
    rig_create(&rig, (struct rig_options){0});
}

WEFT_TEST(retry, names_each_mistake_in_connecting)
{
    rig_create(&rig, (struct rig_options){0});
    rig.a.attr.ah_attr.dlid = 0;
    check_misconnection("no port has the LID 0");
    rig.a.attr.ah_attr.is_global = 1;
    check_misconnection("the port with LID 2 does not have the GID ::");
    rig.a.attr.dest_qp_num = rig.a.qp->qp_num;
    check_misconnection("on n1 does not exist");
    rig.b.attr.ah_attr.dlid = 3;
    check_misconnection("does not lead back to this port");
    rig.b.attr.dest_qp_num++;
    check_misconnection("on n0 does not exist");
    rig.a.attr.sq_psn += 10;
    check_misconnection("expects PSN 16777200, not 16777210");
    rig.a.attr.sq_psn -= 10;
    check_misconnection("for a duplicate");
    rig_close(&rig);
}

WEFT_TEST(retry, a_path_slower_than_the_timeout_causes_no_retry)
{
    rig_create(&rig, (struct rig_options){.latency_ns = 1000000});
    rig.a.attr.timeout = 1;
    rig.a.attr.retry_cnt = 0;
    rig_connect(&rig);
    rig_send(&rig.a, IBV_WR_RDMA_WRITE, RIG_BYTES);
    rig_send(&rig.a, IBV_WR_RDMA_READ, RIG_BYTES);
    rig_expect(&rig, rig.a.send_cq, IBV_WC_SUCCESS);
    rig_expect(&rig, rig.a.send_cq, IBV_WC_SUCCESS);
    CHECK_EQUAL(retransmits(), 0);
    rig_close(&rig);
}

WEFT_TEST(retry, a_timeout_of_zero_waits_for_ever)
{
    rig_create(&rig, (struct rig_options){0});
    rig.a.attr.timeout = 0;
    rig_raise(&rig.a, IBV_QPS_RTS);
    rig_send(&rig.a, IBV_WR_SEND, 8);
    rig_settle(&rig);
    CHECK(rig_empty(rig.a.send_cq));
    CHECK_CONTAINS(rig_describe(&rig.a),
                   "has not completed: RC queue pair 0x440 on n1 was in RESET");
    rig_close(&rig);
}

WEFT_TEST(retry, rnr_waits_as_the_receiver_asks_and_counts_its_tries)
{
    static const struct {
        uint8_t code;
        uint64_t delay_ns;
    } timers[] = {{0, 655360000}, {1, 10000},   {2, 20000},
                  {3, 30000},     {12, 640000}, {31, 491520000}};
    for (size_t i = 0; i < WEFT_COUNT_OF(timers); i++) {
        rig_create(&rig, (struct rig_options){0});
        rig.a.attr.rnr_retry = 2;
        rig.b.attr.min_rnr_timer = timers[i].code;
        rig_connect(&rig);
        rig_send(&rig.a, IBV_WR_SEND, 8);
        rig_expect(&rig, rig.a.send_cq, IBV_WC_RNR_RETRY_EXC_ERR);
        CHECK_NEAR(rig.engine->now_ns, 2 * timers[i].delay_ns + 3 * UINT64_C(2000), 60);
        CHECK_CONTAINS(rig_notes(&rig), "had no receive posted, and rnr_retry is 2");
        rig_close(&rig);
    }
}

WEFT_TEST(retry, an_endless_rnr_is_cheap_and_ends_promptly)
{
    rig_open(&rig, (struct rig_options){0});
    rig_send(&rig.a, IBV_WR_SEND, 8);
    rig_run(&rig, UINT64_C(10000000000));
    CHECK(retransmits() < 100);
    CHECK_CONTAINS(rig_describe(&rig.a), "its peer has no receive posted");

    rig_receive(&rig.b, 0, 8);
    rig_run(&rig, 15000);

    CHECK(!rig_empty(rig.a.send_cq));
    rig_close(&rig);
}

enum { SLOT_BYTES = 40000, COUNTER = RIG_DEPTH * SLOT_BYTES, ROUNDS = 6 };

/* Posts a queueful of random requests, each in a slot of its own, and checks every effect. */
static void mixed_round(struct weft_random *random, uint64_t *count)
{
    static const enum ibv_wr_opcode opcodes[] = {IBV_WR_SEND, IBV_WR_RDMA_WRITE,
                                                 IBV_WR_RDMA_WRITE_WITH_IMM, IBV_WR_RDMA_READ,
                                                 IBV_WR_ATOMIC_FETCH_AND_ADD};
    struct rig_request requests[RIG_DEPTH];
    for (uint32_t i = 0, offset = 0; i < RIG_DEPTH; i++, offset += SLOT_BYTES) {
        enum ibv_wr_opcode opcode = opcodes[weft_random_below(random, WEFT_COUNT_OF(opcodes))];
        uint32_t length = (uint32_t)weft_random_below(random, i % 4 ? 3000 : SLOT_BYTES);
        struct rig_request *request = &requests[i];
        *request = rig_request(&rig.a, opcode, length);
        request->wr.wr_id = offset;
        request->wr.send_flags *= i == RIG_DEPTH - 1 || weft_random_below(random, 2);
        request->sge.addr += offset;
        request->wr.wr.rdma.remote_addr += offset;
        if (opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
            request->sge.length = 8;
            request->wr.wr.atomic.remote_addr += COUNTER - offset;
            request->wr.wr.atomic.compare_add = 1;
        }
        memset(rig.b.memory + offset, (int)(weft_random_next(random) | 1), length);
        memset(rig.a.memory + offset, (int)(weft_random_next(random) & ~1u), length);
        CHECK_EQUAL(rig_post(&rig.a, *request), 0);
    }
    for (uint32_t i = 0; i < RIG_DEPTH; i++) {
        enum ibv_wr_opcode opcode = requests[i].wr.opcode;
        if (opcode == IBV_WR_SEND || opcode == IBV_WR_RDMA_WRITE_WITH_IMM) {
            rig_run(&rig, weft_random_below(random, 20000));
            CHECK_EQUAL(rig_receive(&rig.b, i * SLOT_BYTES, SLOT_BYTES), 0);
        }
    }
    rig_settle(&rig);
    for (uint32_t i = 0, offset = 0; i < RIG_DEPTH; i++, offset += SLOT_BYTES) {
        enum ibv_wr_opcode opcode = requests[i].wr.opcode;
        if (requests[i].wr.send_flags) {
            CHECK_EQUAL(rig_expect(&rig, rig.a.send_cq, IBV_WC_SUCCESS).wr_id, offset);
        }
        if (opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
            CHECK(memcmp(rig.a.memory + offset, count, sizeof *count) == 0);
            ++*count;
            continue;
        }
        CHECK(memcmp(rig.a.memory + offset, rig.b.memory + offset, requests[i].sge.length) == 0);
        if (opcode == IBV_WR_SEND || opcode == IBV_WR_RDMA_WRITE_WITH_IMM) {
            struct ibv_wc wc = rig_expect(&rig, rig.b.recv_cq, IBV_WC_SUCCESS);
            CHECK(wc.wr_id == offset && wc.byte_len == requests[i].sge.length);
        }
    }
    CHECK(rig_empty(rig.b.recv_cq));
}

static uint64_t mixed_run(uint64_t seed, bool lossy)
{
    struct weft_strategy *strategy = weft_strategy_create(seed);
    rig_create(&rig, (struct rig_options){.strategy = strategy,
                                          .roce = seed % 2,
                                          .srq = seed % 3 == 0,
                                          .hosted = seed % 5 == 0});
    rig.a.attr.retry_cnt = lossy ? 7 : 0;
    rig.a.attr.timeout = (uint8_t)(1 + seed % 14);
    rig_connect(&rig);
    struct weft_wire_fault drop = {.effect = WEFT_WIRE_DROP, .probability = 0.03};
    struct weft_wire_fault repeat = {.effect = WEFT_WIRE_DUPLICATE, .probability = 0.05};
    if (lossy) {
        add_fault(&drop);
        add_fault(&repeat);
    }
    struct weft_random random = {.seed = seed};
    uint64_t count = 0;
    for (int round = 0; round < ROUNDS; round++) {
        mixed_round(&random, &count);
    }
    CHECK_TEXT(rig_notes(&rig), "");
    uint64_t digest = weft_journal_digest(rig.engine);
    rig_close(&rig);
    weft_strategy_destroy(strategy);
    return digest;
}

WEFT_TEST(retry, perturbation_alone_never_costs_a_retry)
{
    for (uint64_t seed = 0; seed < 100; seed++) {
        mixed_run(seed, false);
    }
    CHECK_EQUAL(weft_probe_hits("device.ack_timeout") + weft_probe_hits("device.sequence_nak"), 0);
    CHECK(weft_probe_hits("device.rnr_nak") > 0);
}

WEFT_TEST(retry, each_request_takes_effect_once_despite_loss_and_duplicates)
{
    for (uint64_t seed = 0; seed < 150; seed++) {
        mixed_run(seed, true);
    }
    CHECK(weft_probe_hits("device.ack_timeout") > 0 &&
          weft_probe_hits("device.duplicate_request") > 0);
    CHECK_EQUAL(mixed_run(7, true), mixed_run(7, true));
}
