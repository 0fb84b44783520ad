#include "tests/unit/core/fragment/fixture.h"

WEFT_TEST(fragment_send, the_eager_limit_parts_match_from_rendezvous)
{
    SET_UP(0);
    move(0);
    move(EAGER);
    CHECK_EQUAL(ranks.seen[WEFT_PACKET_MATCH], 2);
    CHECK_EQUAL(ranks.seen[WEFT_PACKET_RNDV], 0);

    move(EAGER + 1);
    CHECK_EQUAL(ranks.seen[WEFT_PACKET_RNDV], 1);
    CHECK_EQUAL(ranks.wire.writes, 1);
    CHECK_EQUAL(ranks.seen[WEFT_PACKET_FIN], 1);
    CHECK_EQUAL(ranks.at[0].rdma.live_regions + ranks.at[1].rdma.live_regions, 0);
    tear_down();
}

WEFT_TEST(fragment_send, a_synchronous_send_waits_for_its_match)
{
    SET_UP(0);
    struct weft_request *send =
        SEND(0, 1, .buffer = out, .length = 500, .mode = WEFT_SEND_SYNCHRONOUS);
    settle();
    CHECK(send->active);
    CHECK_EQUAL(ranks.seen[WEFT_PACKET_ACK], 0);

    CHECK_OK(weft_p2p_receive(TRANSFER(1, 0, .buffer = in, .length = 500), NULL));
    CHECK_OK(weft_p2p_wait(send));
    CHECK(fake_bytes_match(in, 500, 0));
    CHECK_EQUAL(ranks.at[1].rdma.registrations, 0);
    tear_down();
}

WEFT_TEST(fragment_send, a_complete_send_waits_for_the_adapter_but_not_for_a_match)
{
    SET_UP(0);
    move(8);
    fake_wire_hold(&ranks.wire, true);
    struct weft_request *send = SEND(0, 1, .mode = WEFT_SEND_COMPLETE);
    settle();
    CHECK(send->active);
    CHECK(fake_wire_step(&ranks.wire));
    CHECK_DONE(send, WEFT_OK);
    tear_down();
}

WEFT_TEST(fragment_send, writes_keep_within_the_setting_and_the_device)
{
    SET_UP(.write_size = 30000);
    move(LONG);
    CHECK_EQUAL(ranks.wire.writes, 4);
    ranks.at[0].rdma.rdma.max_write_bytes = 10000;
    move(LONG);
    CHECK_EQUAL(ranks.wire.writes, 4 + 10);
    CHECK_EQUAL(ranks.seen[WEFT_PACKET_FIN], 4 + 10);
    tear_down();
}

WEFT_TEST(fragment_send, frags_carry_the_remainder_if_either_end_has_no_region)
{
    for (uint32_t way = 0; way < 3; way++) {
        SET_UP(.copy_only = way == 2);
        ranks.at[way].rdma.lockable_bytes = 0;
        move(LONG);
        CHECK_EQUAL(ranks.wire.writes, 0);
        CHECK_EQUAL(ranks.seen[WEFT_PACKET_FRAG], LONG / EAGER + 1);
        tear_down();
    }
}

WEFT_TEST(fragment_send, the_runtimes_own_memory_is_registered_once)
{
    SET_UP(0);
    uint8_t *source = weft_p2p_allocate(ranks.at[0].p2p, LONG);
    uint8_t *target = weft_p2p_allocate(ranks.at[1].p2p, LONG);
    for (size_t skip = 0; skip < 3; skip++) {
        fake_bytes_fill(source, LONG - skip, skip);
        struct weft_request *send = SEND(0, 1, .buffer = source, .length = LONG - skip);
        CHECK_OK(weft_p2p_receive(TRANSFER(1, 0, .buffer = target + skip, .length = LONG), NULL));
        CHECK_OK(weft_p2p_wait(send));
        CHECK(fake_bytes_match(target + skip, LONG - skip, skip));
    }
    CHECK_EQUAL(ranks.at[0].rdma.registrations + ranks.at[1].rdma.registrations, 2);
    CHECK_OK(weft_p2p_free(ranks.at[0].p2p, source));
    CHECK_EQUAL(ranks.at[0].rdma.live_regions, 0);
    tear_down();
}

WEFT_TEST(fragment_send, a_stale_ack_does_not_move_the_request_that_reuses_its_slot)
{
    SET_UP(0);
    move(LONG);
    struct weft_request *send = SEND(0, 1, .buffer = out, .length = LONG);
    settle();
    fake_copy_replay(fake_ranks_copy(&ranks, WEFT_PACKET_ACK, 0));
    settle();
    CHECK(send->active);
    CHECK_EQUAL(ranks.wire.writes, 1);
    CHECK_EQUAL(counters_of(0).stale, 1);
    tear_down();
}

WEFT_TEST(fragment_send, an_ack_must_come_once_from_the_receiver_and_fit)
{
    SET_UP(0);
    CHECK_OK(weft_p2p_send(TRANSFER(2, 0, .tag = 0)));
    settle();
    ranks.dropped_kinds = 1 << WEFT_PACKET_ACK;
    struct weft_request *receive = RECEIVE(1, 0, .buffer = in, .length = LONG);
    struct weft_request *send = SEND(0, 1, .buffer = out, .length = LONG);
    settle();
    struct fake_copy *ack = fake_ranks_copy(&ranks, WEFT_PACKET_ACK, 0);
    struct weft_packet packet = fake_copy_decode(ack);
    fake_copy_forge(fake_ranks_copy(&ranks, WEFT_PACKET_MATCH, 0), &packet);
    packet.length++;
    fake_copy_forge(ack, &packet);
    packet.kind = WEFT_PACKET_RECALLED;
    fake_copy_forge(ack, &packet);
    settle();
    CHECK(send->active && ranks.wire.writes == 0);

    fake_copy_replay(ack);
    fake_copy_replay(ack);
    settle();
    CHECK_DONE(receive, WEFT_OK);
    CHECK_EQUAL(ranks.wire.writes, 1);
    CHECK(counters_of(0).stale == 3 && counters_of(0).malformed == 1);
    tear_down();
}

WEFT_TEST(fragment_send, a_queued_send_cancels_and_leaves_no_gap)
{
    SET_UP(0);
    struct weft_request *send = SEND(0, 1, .buffer = out + 1, .length = 8);
    weft_p2p_cancel(send);
    CHECK(!send->active && send->status.cancelled);
    move(8);
    tear_down();
}

WEFT_TEST(fragment_send, an_unmatched_rendezvous_is_recalled)
{
    SET_UP(0);
    struct weft_request *kept = SEND(0, 1, .buffer = out, .length = LONG);
    struct weft_request *recalled = SEND(0, 1, .buffer = out + 1, .length = LONG - 1);
    settle();
    weft_p2p_cancel(recalled);
    weft_p2p_cancel(recalled);
    CHECK_OK(weft_p2p_wait(recalled));
    CHECK(recalled->status.cancelled && kept->active);

    CHECK_OK(weft_p2p_receive(TRANSFER(1, 0, .buffer = in, .length = LONG), NULL));
    CHECK(fake_bytes_match(in, LONG, 0));
    CHECK_STATUS(weft_p2p_iprobe(TRANSFER(1, 0, .tag = 0), NULL, NULL), WEFT_ERR_AGAIN);
    tear_down();
}

WEFT_TEST(fragment_send, a_matched_send_declines_to_cancel)
{
    /* With one credit the RECALL is still queued when the ACK comes. */
    for (uint64_t credits = 1; credits <= 2; credits++) {
        SET_UP(.credits = credits);
        move(8);
        struct weft_request *receive = RECEIVE(1, 0, .buffer = in, .length = LONG);
        struct weft_request *send = SEND(0, 1, .buffer = out, .length = LONG);
        weft_p2p_cancel(send);
        settle();
        CHECK_DONE(send, WEFT_OK);
        CHECK_DONE(receive, WEFT_OK);
        CHECK(!send->status.cancelled && fake_bytes_match(in, LONG, 0));
        tear_down();
    }
    CHECK_EQUAL(weft_probe_hits("fragment.recall_too_late"), 1);
}

WEFT_TEST(fragment_send, a_failed_send_keeps_its_region_until_the_adapter_lets_go)
{
    SET_UP(0);
    move(8);
    fake_wire_hold(&ranks.wire, true);
    struct weft_request *receive = RECEIVE(1, 0, .buffer = in, .length = LONG);
    struct weft_request *send = SEND(0, 1, .buffer = out, .length = LONG);
    CHECK(fake_wire_step(&ranks.wire) && fake_wire_step(&ranks.wire));
    fake_rdma_break(&ranks.at[0].rdma);
    CHECK(send->active && ranks.at[0].rdma.live_regions == 1);

    fake_wire_hold(&ranks.wire, false);
    settle();
    CHECK_DONE(send, WEFT_ERR_RETRIES);
    CHECK_DONE(receive, WEFT_ERR_UNREACHABLE);
    CHECK_EQUAL(ranks.at[0].rdma.live_regions + ranks.at[1].rdma.live_regions, 0);
    tear_down();
}
