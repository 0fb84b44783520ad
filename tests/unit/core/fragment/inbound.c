#include "tests/unit/core/fragment/fixture.h"

enum { PIECE = 20000, PIECES = LONG / PIECE };

/* Starts a long transfer whose FINs and FRAGs are kept back. */
static struct weft_request *start_withheld(size_t length)
{
    ranks.dropped_kinds = 1 << WEFT_PACKET_FIN | 1 << WEFT_PACKET_FRAG;
    struct weft_request *receive = RECEIVE(1, 0, .buffer = in, .length = length);
    SEND(0, 1, .buffer = out, .length = length);
    settle();
    return receive;
}

WEFT_TEST(fragment_inbound, receives_beyond_the_descriptors_wait_their_turn)
{
    SET_UP(.receive_descriptors = 2);
    struct weft_request *receives[PIECES];
    for (size_t i = 0; i < PIECES; i++) {
        SEND(i % 2 ? 0 : 2, 1, .tag = (int32_t)i, .buffer = out + i * PIECE, .length = PIECE);
    }
    settle();
    for (size_t i = PIECES; i-- > 0;) {
        receives[i] = RECEIVE(1, WEFT_ANY_SOURCE, .tag = (int32_t)i, .buffer = in + i * PIECE,
                              .length = PIECE);
    }
    CHECK_EQUAL(ranks.at[1].rdma.live_regions, 2);
    settle();
    for (size_t i = 0; i < PIECES; i++) {
        CHECK_DONE(receives[i], WEFT_OK);
    }
    CHECK(fake_bytes_match(in, LONG, 0));
    CHECK_EQUAL(weft_probe_hits("fragment.receive_descriptors_exhausted"), PIECES - 2);
    tear_down();
}

WEFT_TEST(fragment_inbound, a_failure_frees_the_descriptor_for_another_peer)
{
    SET_UP(.receive_descriptors = 1);
    struct weft_request *moving = start_withheld(PIECE);
    SEND(0, 1, .buffer = out, .length = PIECE);
    SEND(2, 1, .buffer = out, .length = PIECE);
    settle();
    ranks.dropped_kinds = 0;
    struct weft_request *other = RECEIVE(1, 2, .buffer = in + PIECE, .length = PIECE);
    struct weft_request *starved = RECEIVE(1, 0, .buffer = in, .length = PIECE);
    fake_control_kill(&ranks.at[0].control, true);
    settle();
    CHECK_DONE(moving, WEFT_ERR_PEER_DIED);
    CHECK_DONE(starved, WEFT_ERR_PEER_DIED);
    CHECK_DONE(other, WEFT_OK);
    CHECK_EQUAL(ranks.at[1].rdma.live_regions, 0);
    tear_down();
}

WEFT_TEST(fragment_inbound, a_repeated_fin_neither_finishes_nor_releases_early)
{
    SET_UP(.write_size = LONG / 2);
    struct weft_request *receive = start_withheld(LONG);
    for (int i = 0; i < 3; i++) {
        fake_copy_replay(fake_ranks_copy(&ranks, WEFT_PACKET_FIN, 0));
    }
    CHECK(receive->active && ranks.at[1].rdma.live_regions == 1);
    CHECK_EQUAL(counters_of(1).stale, 2);

    fake_copy_replay(fake_ranks_copy(&ranks, WEFT_PACKET_FIN, 1));
    CHECK_DONE(receive, WEFT_OK);
    CHECK_EQUAL(ranks.at[1].rdma.live_regions, 0);
    tear_down();
}

WEFT_TEST(fragment_inbound, a_stale_fin_does_not_finish_the_transfer_that_reuses_its_slot)
{
    SET_UP(0);
    move(LONG);
    struct weft_request *receive = start_withheld(LONG);
    fake_copy_replay(fake_ranks_copy(&ranks, WEFT_PACKET_FIN, 0));
    CHECK(receive->active);
    CHECK_EQUAL(counters_of(1).stale, 1);
    tear_down();
}

WEFT_TEST(fragment_inbound, bytes_must_come_from_the_sender_in_bounds_and_in_order)
{
    SET_UP(.eager_limit = 100, .copy_only = true);
    SEND(2, 1, .tag = 9);
    struct weft_request *receive = start_withheld(150);
    struct fake_copy *frag = fake_ranks_copy(&ranks, WEFT_PACKET_FRAG, 0);
    const struct weft_packet genuine = fake_copy_decode(frag);
    fake_copy_forge(fake_ranks_copy(&ranks, WEFT_PACKET_MATCH, 0), &genuine);
    CHECK_EQUAL(counters_of(1).stale, 1);

    struct weft_packet forged[] = {genuine, genuine, genuine};
    forged[0].offset++;
    forged[1].payload.length++;
    forged[2].kind = WEFT_PACKET_FIN;
    forged[2].region_handle = 1;
    forged[2].payload.length = 0;
    for (size_t i = 0; i < WEFT_COUNT_OF(forged); i++) {
        fake_copy_forge(frag, &forged[i]);
    }
    CHECK_EQUAL(counters_of(1).malformed, WEFT_COUNT_OF(forged));
    CHECK(receive->active && in[149] == 0);

    fake_copy_replay(frag);
    CHECK_DONE(receive, WEFT_OK);
    CHECK(fake_bytes_match(in, 150, 0) && in[150] == 0);
    tear_down();
}
