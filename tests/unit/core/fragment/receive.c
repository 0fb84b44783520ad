#include "tests/unit/core/fragment/fixture.h"

static struct weft_p2p_status receive_now(int32_t source, int32_t tag)
{
    struct weft_request *receive = RECEIVE(1, source, .tag = tag, .buffer = in, .length = LONG);
    CHECK_DONE(receive, WEFT_OK);
    return receive->status;
}

WEFT_TEST(fragment_receive, an_unexpected_message_is_kept_whole)
{
    SET_UP(0);
    CHECK_OK(
        weft_p2p_send(TRANSFER(0, 1, .tag = 3, .buffer = out, .length = EAGER, .signature = 77)));
    memset(out, 0, EAGER);
    settle();
    struct weft_p2p_status status = receive_now(0, 3);
    CHECK(status.source == 0 && status.tag == 3 && status.signature == 77);
    CHECK(status.length == EAGER && fake_bytes_match(in, EAGER, 0));
    tear_down();
}

WEFT_TEST(fragment_receive, a_message_takes_the_oldest_receive_that_it_fits)
{
    SET_UP(0);
    struct weft_request *misfits[] = {RECEIVE(1, 2, .tag = 5), RECEIVE(1, 0, .tag = 6)};
    struct weft_request *fits[] = {
        RECEIVE(1, WEFT_ANY_SOURCE, .tag = 5),
        RECEIVE(1, 0, .tag = 5),
        RECEIVE(1, WEFT_ANY_SOURCE, .tag = WEFT_ANY_TAG),
        RECEIVE(1, 0, .tag = WEFT_ANY_TAG),
    };
    SEND(0, 1, .tag = -5);
    for (size_t i = 0; i < WEFT_COUNT_OF(fits); i++) {
        SEND(0, 1, .tag = 5, .signature = i);
    }
    settle();
    for (size_t i = 0; i < WEFT_COUNT_OF(fits); i++) {
        CHECK_DONE(fits[i], WEFT_OK);
        CHECK(fits[i]->status.tag == 5 && fits[i]->status.signature == i);
    }
    CHECK(misfits[0]->active && misfits[1]->active);
    CHECK_EQUAL(receive_now(WEFT_ANY_SOURCE, -5).tag, -5);
    tear_down();
}

WEFT_TEST(fragment_receive, the_choice_picks_among_senders_and_0_is_the_oldest)
{
    SET_UP(0);
    const uint32_t senders[] = {3, 0, 3, 0};
    for (size_t i = 0; i < WEFT_COUNT_OF(senders); i++) {
        SEND(senders[i], 1, .signature = i);
        settle();
    }
    ranks.system.choice = 1;
    CHECK_EQUAL(receive_now(WEFT_ANY_SOURCE, 0).signature, 1);
    ranks.system.choice = 0;
    CHECK_EQUAL(receive_now(WEFT_ANY_SOURCE, 0).signature, 0);
    CHECK_EQUAL(receive_now(WEFT_ANY_SOURCE, 0).signature, 2);
    tear_down();
}

WEFT_TEST(fragment_receive, early_envelopes_wait_and_repeats_are_dropped_across_the_wrap)
{
    SET_UP(.first_sequence = UINT32_MAX - 1);
    ranks.dropped_kinds = 1 << WEFT_PACKET_MATCH;
    for (uint64_t i = 0; i < 5; i++) {
        SEND(0, 1, .signature = i);
    }
    settle();
    const size_t order[] = {3, 1, 4, 3, 2};
    for (size_t i = 0; i < WEFT_COUNT_OF(order); i++) {
        fake_copy_replay(fake_ranks_copy(&ranks, WEFT_PACKET_MATCH, order[i]));
    }
    struct weft_request *first = RECEIVE(1, 0, .tag = 0);
    struct weft_request *second = RECEIVE(1, 0, .tag = 0);
    CHECK(first->active);

    fake_copy_replay(fake_ranks_copy(&ranks, WEFT_PACKET_MATCH, 0));
    fake_copy_replay(fake_ranks_copy(&ranks, WEFT_PACKET_MATCH, 1));
    CHECK(!second->active && first->status.signature == 0 && second->status.signature == 1);
    for (uint64_t i = 2; i < 5; i++) {
        CHECK_EQUAL(receive_now(0, 0).signature, i);
    }
    CHECK_STATUS(weft_p2p_iprobe(TRANSFER(1, 0, .tag = 0), NULL, NULL), WEFT_ERR_AGAIN);
    CHECK_EQUAL(counters_of(1).stale, 2);
    tear_down();
}

WEFT_TEST(fragment_receive, a_gap_holds_up_only_its_own_context)
{
    SET_UP(0);
    move(8);
    struct fake_copy *copy = fake_ranks_copy(&ranks, WEFT_PACKET_MATCH, 0);
    struct weft_packet packet = fake_copy_decode(copy);
    packet.label.context = 9;
    packet.sequence = 1;
    fake_copy_forge(copy, &packet);
    CHECK_EQUAL(weft_probe_hits("fragment.early_envelope"), 1);
    packet.destination = 2;
    fake_copy_forge(copy, &packet);
    CHECK_EQUAL(counters_of(1).malformed, 1);
    move(8);
    tear_down();
}

WEFT_TEST(fragment_receive, a_short_buffer_is_filled_and_reports_truncation)
{
    const struct {
        size_t sent;
        size_t room;
    } cases[] = {{100, 0}, {100, 99}, {LONG, 0}, {LONG, 10}, {LONG, 64}, {LONG, 65}, {LONG, 50000}};
    for (size_t i = 0; i < 2 * WEFT_COUNT_OF(cases); i++) {
        size_t sent = cases[i / 2].sent;
        size_t room = cases[i / 2].room;
        SET_UP(.copy_only = i % 2);
        struct weft_request *send = SEND(0, 1, .buffer = out, .length = sent);
        struct weft_p2p_status status;
        CHECK_STATUS(weft_p2p_receive(TRANSFER(1, 0, .buffer = in, .length = room), &status),
                     WEFT_ERR_TRUNCATED);
        CHECK(status.length == room && status.sent_length == sent);
        CHECK(fake_bytes_match(in, room, 0) && in[room] == 0);
        CHECK_OK(weft_p2p_wait(send));
        tear_down();
    }
}

WEFT_TEST(fragment_receive, only_an_unmatched_receive_cancels)
{
    SET_UP(0);
    struct weft_request *unmatched = RECEIVE(1, 0, .tag = 0);
    weft_p2p_cancel(unmatched);
    CHECK_DONE(unmatched, WEFT_OK);
    CHECK(unmatched->status.cancelled);

    SEND(0, 1, .buffer = out, .length = LONG);
    settle();
    struct weft_request *matched = RECEIVE(1, 0, .buffer = in, .length = LONG);
    weft_p2p_cancel(matched);
    CHECK_OK(weft_p2p_wait(matched));
    weft_p2p_cancel(matched);
    CHECK(!matched->status.cancelled && fake_bytes_match(in, LONG, 0));
    tear_down();
}
