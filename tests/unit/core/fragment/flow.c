#include "core/base/assert.h"
#include "tests/unit/core/fragment/fixture.h"

WEFT_TEST(fragment_flow, a_send_spends_a_credit_and_half_return_explicitly)
{
    SET_UP(.credits = 4);
    move(8);
    fake_wire_hold(&ranks.wire, true);
    struct weft_request *sends[4];
    for (int i = 0; i < 4; i++) {
        sends[i] = SEND(0, 1, .tag = i);
        CHECK_EQUAL(sends[i]->active, i == 3);
    }
    CHECK_EQUAL(ranks.seen[WEFT_PACKET_CREDIT], 0);

    fake_wire_hold(&ranks.wire, false);
    settle();
    CHECK_DONE(sends[3], WEFT_OK);
    CHECK_EQUAL(ranks.seen[WEFT_PACKET_CREDIT], 2);
    tear_down();
}

WEFT_TEST(fragment_flow, answers_carry_credits_back)
{
    SET_UP(.credits = 4);
    for (int i = 0; i < 20; i++) {
        move(8);
        CHECK_OK(weft_p2p_send(TRANSFER(1, 0, .tag = 0)));
        settle();
    }
    CHECK_EQUAL(ranks.seen[WEFT_PACKET_CREDIT], 0);
    tear_down();
}

WEFT_TEST(fragment_flow, both_ends_may_run_out_at_once_and_the_counts_may_wrap)
{
    SET_UP(.credits = 1, .send_descriptors = 1);
    for (int i = 0; i < 66000; i++) {
        struct weft_request *requests[] = {
            SEND(0, 1, .tag = 0),
            SEND(1, 0, .tag = 0),
            RECEIVE(0, 1, .tag = 0),
            RECEIVE(1, 0, .tag = 0),
        };
        settle();
        for (size_t j = 0; j < WEFT_COUNT_OF(requests); j++) {
            WEFT_ASSERT(!requests[j]->active && requests[j]->status.error == WEFT_OK);
            weft_p2p_release(requests[j]);
        }
    }
    CHECK(weft_probe_hits("fragment.transport_full") > 0);
    tear_down();
}

WEFT_TEST(fragment_flow, a_repeated_or_forged_count_makes_no_credit)
{
    SET_UP(.credits = 2);
    move(8);
    move(8);
    fake_wire_hold(&ranks.wire, true);
    struct fake_copy *credit = fake_ranks_copy(&ranks, WEFT_PACKET_CREDIT, 0);
    SEND(0, 1, .tag = 0);
    SEND(0, 1, .tag = 0);
    struct weft_request *third = SEND(0, 1, .tag = 0);
    fake_copy_replay(credit);
    fake_copy_forge(credit, &(struct weft_packet){WEFT_PACKET_CREDIT, .spent = 9, .returned = 5});
    CHECK(third->active);
    fake_wire_hold(&ranks.wire, false);
    settle();
    CHECK_DONE(third, WEFT_OK);
    tear_down();
}

WEFT_TEST(fragment_flow, every_truncation_of_live_traffic_is_counted_and_dropped)
{
    SET_UP(.eager_limit = 100, .credits = 2, .registrations = 1);
    move(50);
    move(1000);
    ranks.at[0].rdma.lockable_bytes = 0;
    move(300);
    size_t cuts = 0;
    for (size_t i = 0; i < ranks.copy_count; i++) {
        struct fake_copy cut = ranks.copies[i];
        while (cut.length-- > 0) {
            fake_copy_replay(&cut);
            cuts++;
        }
    }
    CHECK_EQUAL(counters_of(0).malformed + counters_of(1).malformed, cuts);
    move(1000);
    tear_down();
}

enum { EXCHANGED = 12, LONGEST = 900 };

struct exchange {
    uint8_t buffer[LONGEST];
    struct weft_request *send;
    struct weft_request *receive;
    enum weft_status send_status;
    enum weft_status receive_status;
};

static struct exchange exchanges[EXCHANGED];

static size_t length_of(int index)
{
    return (size_t)(index % 3) * LONGEST / 2;
}

static void start_receive(int index)
{
    struct exchange *exchange = &exchanges[index];
    int32_t source = index % 4 == 3 ? WEFT_ANY_SOURCE : index % 2;
    exchange->receive_status =
        weft_p2p_ireceive(TRANSFER(1 - index % 2, source, .tag = index, .buffer = exchange->buffer,
                                   .length = LONGEST),
                          &exchange->receive);
}

/* Ranks 0 and 1 exchange messages of every sort. Half of the receives come late. */
static void exchange_all(void)
{
    memset(exchanges, 0, sizeof exchanges);
    for (int i = 0; i < EXCHANGED; i++) {
        if (i < EXCHANGED / 2) {
            start_receive(i);
        }
        enum weft_send_mode mode = i % 5 == 0 ? WEFT_SEND_SYNCHRONOUS : WEFT_SEND_COMPLETE;
        exchanges[i].send_status =
            weft_p2p_isend(TRANSFER(i % 2, 1 - i % 2, .tag = i, .buffer = out,
                                    .length = length_of(i), .mode = mode),
                           &exchanges[i].send);
    }
    settle();
    for (int i = EXCHANGED / 2; i < EXCHANGED; i++) {
        start_receive(i);
    }
    settle();
}

/* A request may be left waiting only if its counterpart's owner was told that it never started. */
static bool check_exchanges(void)
{
    bool all_arrived = true;
    for (int i = 0; i < EXCHANGED && !ranks.system.failure[0]; i++) {
        const struct exchange *exchange = &exchanges[i];
        const struct weft_request *send = exchange->send;
        const struct weft_request *receive = exchange->receive;
        CHECK(!send || !send->active || !receive);
        CHECK(!receive || !receive->active || !send || send->status.error == WEFT_ERR_MEMORY);
        bool arrived = receive && !receive->active && receive->status.error == WEFT_OK;
        CHECK(!arrived || fake_bytes_match(exchange->buffer, length_of(i), 0));
        all_arrived &= arrived;
    }
    return all_arrived;
}

WEFT_TEST(fragment_flow, any_allocation_may_fail)
{
    for (uint64_t nth = 1;; nth++) {
        SET_UP(.eager_limit = 500, .credits = 2, .receive_descriptors = 2, .write_size = 300);
        ranks.system.failing_allocation = ranks.system.allocations + nth;
        exchange_all();
        bool failed = ranks.system.allocations >= ranks.system.failing_allocation;
        CHECK(check_exchanges() || failed);
        tear_down();
        if (!failed) {
            break;
        }
    }
    CHECK(weft_probe_hits("fragment.no_memory_for_message") > 0);
}

WEFT_TEST(fragment_flow, any_call_to_the_transport_may_fail)
{
    for (uint32_t rank = 0; rank < 2; rank++) {
        bool failed = true;
        for (unsigned nth = 1; failed; nth++) {
            SET_UP(.eager_limit = 500, .credits = 2, .receive_descriptors = 1, .write_size = 300);
            ranks.at[rank].rdma.failing_call = nth;
            exchange_all();
            failed = ranks.at[rank].rdma.calls >= nth;
            CHECK(check_exchanges() || failed);
            tear_down();
        }
    }
}

WEFT_TEST(fragment_flow, a_peer_that_cannot_be_recorded_fails_the_run)
{
    SET_UP(0);
    SEND(0, 1, .tag = 0);
    ranks.system.failing_allocation = ranks.system.allocations + 1;
    settle();
    CHECK_CONTAINS(ranks.system.failure, "rank 1 cannot keep a record of rank 0");
    tear_down();
}
