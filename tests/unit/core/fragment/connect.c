#include "tests/unit/core/fragment/fixture.h"

static void inject_handshake(struct weft_name from, enum weft_handshake_kind kind, size_t length)
{
    uint8_t bytes[WEFT_HANDSHAKE_BYTES];
    weft_handshake_encode(&(struct weft_handshake){.kind = kind}, bytes);
    fake_network_inject(&ranks.network, from, WEFT_NAME_OF_RANK(1), WEFT_CONTROL_CONNECT,
                        (struct weft_span){bytes, length});
    settle();
}

static void check_state(uint32_t rank, const char *line)
{
    struct weft_text text = {.system = &ranks.system.system};
    weft_p2p_dump(ranks.at[rank].world, 1, &text);
    CHECK_CONTAINS(weft_text_string(&text), line);
    weft_text_release(&text);
}

WEFT_TEST(fragment_connect, opens_on_the_first_send_and_passes_through_each_state)
{
    SET_UP(0);
    fake_network_hold(&ranks.network, true);
    fake_wire_hold(&ranks.wire, true);
    struct weft_request *receive = RECEIVE(1, 0, .tag = WEFT_ANY_TAG);
    check_state(1, "process 0: closed");
    CHECK_EQUAL(ranks.at[1].rdma.calls, 0);

    struct weft_request *first = SEND(0, 1, .tag = 1);
    struct weft_request *second = SEND(0, 1, .tag = 2);
    check_state(0, "process 1: connecting");
    CHECK(fake_network_step(&ranks.network));
    check_state(1, "process 0: awaiting_confirmation");
    CHECK(first->active && second->active);
    CHECK(fake_network_step(&ranks.network));
    check_state(0, "process 1: connected, 30 of 32 credits");
    CHECK(fake_wire_step(&ranks.wire));
    check_state(1, "process 0: connected");
    CHECK_EQUAL(receive->status.tag, 1);
    tear_down();
}

WEFT_TEST(fragment_connect, the_acceptor_sends_nothing_before_the_confirmation)
{
    SET_UP(0);
    fake_network_hold(&ranks.network, true);
    struct weft_request *opener = SEND(0, 1, .tag = 1);
    CHECK(fake_network_step(&ranks.network));
    struct weft_request *answer = SEND(1, 0, .tag = 2);
    settle();
    CHECK(answer->active);

    weft_p2p_cancel(opener);
    fake_network_hold(&ranks.network, false);
    settle();
    CHECK_EQUAL(ranks.seen[WEFT_PACKET_CREDIT], 0);
    CHECK_DONE(answer, WEFT_OK);
    tear_down();
}

WEFT_TEST(fragment_connect, simultaneous_opens_yield_one_connection)
{
    for (uint32_t first = 0; first < 2; first++) {
        SET_UP(0);
        struct weft_request *receives[] = {RECEIVE(0, 1, .tag = 0), RECEIVE(1, 0, .tag = 0)};
        SEND(first, (int32_t)(1 - first), .tag = 0);
        SEND(1 - first, (int32_t)first, .tag = 0);
        settle();
        for (uint32_t rank = 0; rank < 2; rank++) {
            CHECK_DONE(receives[rank], WEFT_OK);
            CHECK_EQUAL(ranks.at[rank].rdma.connection_count, 1);
            CHECK_EQUAL(counters_of(rank).connections, 1);
            CHECK_EQUAL(ranks.at[rank].control.sent, 1);
        }
        tear_down();
    }
    CHECK_EQUAL(weft_probe_hits("fragment.simultaneous_open"), 4);
}

WEFT_TEST(fragment_connect, a_rank_reaches_itself_without_control_messages)
{
    SET_UP(0);
    struct weft_request *send = SEND(2, 2, .buffer = out, .length = LONG);
    struct weft_request *receive = RECEIVE(2, 2, .buffer = in, .length = LONG);
    settle();
    CHECK_DONE(send, WEFT_OK);
    CHECK_DONE(receive, WEFT_OK);
    CHECK(fake_bytes_match(in, LONG, 0));
    CHECK_EQUAL(ranks.at[2].control.sent, 0);
    tear_down();
}

WEFT_TEST(fragment_connect, a_death_fails_the_queue_and_what_names_that_peer)
{
    SET_UP(0);
    fake_control_kill(&ranks.at[1].control, false);
    struct weft_request *send = SEND(0, 1, .tag = 0);
    struct weft_request *named = RECEIVE(0, 1, .tag = 0);
    struct weft_request *other = RECEIVE(0, 2, .tag = 0);
    struct weft_request *any = RECEIVE(0, WEFT_ANY_SOURCE, .tag = 0);
    struct weft_request *probe;
    CHECK_OK(weft_p2p_probe_request(TRANSFER(0, 1, .tag = 0), false, &probe));
    fake_control_kill(&ranks.at[1].control, true);
    settle();

    CHECK_DONE(send, WEFT_ERR_PEER_DIED);
    CHECK_DONE(named, WEFT_ERR_PEER_DIED);
    CHECK_DONE(probe, WEFT_ERR_PEER_DIED);
    CHECK(other->active && any->active);
    CHECK_STATUS(weft_p2p_send(TRANSFER(0, 1, .tag = 0)), WEFT_ERR_PEER_DIED);
    CHECK_STATUS(weft_p2p_receive(TRANSFER(2, 1, .tag = 0), NULL), WEFT_ERR_PEER_DIED);
    check_state(0, "process 1: failed: ");
    tear_down();
}

WEFT_TEST(fragment_connect, what_arrived_whole_before_a_death_can_still_be_received)
{
    SET_UP(0);
    SEND(0, 1, .tag = 1, .buffer = out, .length = 100);
    SEND(0, 1, .tag = 2, .buffer = out, .length = LONG);
    settle();
    fake_control_kill(&ranks.at[0].control, true);
    settle();
    CHECK_OK(weft_p2p_receive(TRANSFER(1, 0, .tag = 1, .buffer = in, .length = 100), NULL));
    CHECK(fake_bytes_match(in, 100, 0));
    CHECK_STATUS(weft_p2p_receive(TRANSFER(1, 0, .tag = 2, .buffer = in, .length = LONG), NULL),
                 WEFT_ERR_PEER_DIED);
    tear_down();
}

WEFT_TEST(fragment_connect, a_broken_connection_fails_both_ends_even_if_memory_is_short)
{
    SET_UP(0);
    move(8);
    struct weft_request *named = RECEIVE(1, 0, .tag = 0);
    struct weft_request *any = RECEIVE(1, WEFT_ANY_SOURCE, .tag = 0);
    ranks.at[0].control.failing_sends = 2;
    fake_rdma_break(&ranks.at[0].rdma);
    settle();
    CHECK_EQUAL(weft_probe_hits("fragment.reset_deferred"), 2);
    CHECK_STATUS(weft_p2p_send(TRANSFER(0, 1, .tag = 0)), WEFT_ERR_RETRIES);
    CHECK_DONE(named, WEFT_ERR_UNREACHABLE);
    CHECK_DONE(any, WEFT_ERR_UNREACHABLE);
    tear_down();
}

WEFT_TEST(fragment_connect, peers_whose_settings_differ_do_not_connect)
{
    const struct weft_fragment_settings others[] = {
        {.eager_limit = 100}, {.credits = 2}, {.first_sequence = 1}};
    for (size_t i = 0; i < WEFT_COUNT_OF(others); i++) {
        SET_UP(0);
        fake_ranks_configure(&ranks, 1, &others[i]);
        CHECK_STATUS(weft_p2p_send(TRANSFER(0, 1, .tag = 0)), WEFT_ERR_MISMATCH);
        tear_down();
    }
}

WEFT_TEST(fragment_connect, bad_and_repeated_handshakes_change_nothing)
{
    SET_UP(0);
    inject_handshake(WEFT_NAME_OF_RANK(0), WEFT_HANDSHAKE_REQUEST, WEFT_HANDSHAKE_BYTES - 1);
    inject_handshake(WEFT_NAME_LAUNCHER, WEFT_HANDSHAKE_REQUEST, WEFT_HANDSHAKE_BYTES);
    inject_handshake(WEFT_NAME_OF_RANK(FAKE_RANKS), WEFT_HANDSHAKE_REQUEST, WEFT_HANDSHAKE_BYTES);
    CHECK_EQUAL(counters_of(1).malformed, 3);
    inject_handshake(WEFT_NAME_OF_RANK(0), WEFT_HANDSHAKE_ACCEPT, WEFT_HANDSHAKE_BYTES);
    move(8);
    inject_handshake(WEFT_NAME_OF_RANK(0), WEFT_HANDSHAKE_REQUEST, WEFT_HANDSHAKE_BYTES);
    CHECK_EQUAL(counters_of(1).stale, 2);
    move(8);
    tear_down();
}

WEFT_TEST(fragment_connect, settings_out_of_range_are_refused)
{
    SET_UP(0);
    const struct weft_fragment_settings bad[] = {
        {.eager_limit = WEFT_FRAGMENT_EAGER_MAX + 1},
        {.credits = WEFT_FRAGMENT_CREDITS_MAX + 1},
        {.first_sequence = UINT64_MAX},
        {.receive_buffers = UINT64_MAX},
        {.send_descriptors = UINT64_MAX},
        {.receive_descriptors = UINT64_MAX},
        {.registrations = UINT64_MAX},
        {.write_size = UINT64_MAX},
    };
    for (size_t i = 0; i < WEFT_COUNT_OF(bad); i++) {
        struct weft_fragment *fragment;
        CHECK_STATUS(weft_fragment_create(&ranks.at[0].control.control, &ranks.at[0].rdma.rdma, 1,
                                          &bad[i], &fragment),
                     WEFT_ERR_ARGUMENT);
    }
    tear_down();
}
