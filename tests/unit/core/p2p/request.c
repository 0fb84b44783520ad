#include "core/p2p/state.h"
#include "tests/unit/core/fragment/fixture.h"

static void count_call(struct weft_request *request, void *context)
{
    CHECK(!request->active);
    ++*(int *)context;
}

WEFT_TEST(p2p_request, ranks_and_tags_are_checked)
{
    SET_UP(0);
    struct weft_request *request;
    weft_fragment_transport(ranks.at[0].fragment)->max_tag = 100;
    CHECK_EQUAL(weft_p2p_max_tag(ranks.at[0].p2p), 100);
    CHECK_STATUS(weft_p2p_isend(TRANSFER(0, FAKE_RANKS, .tag = 0), &request), WEFT_ERR_ARGUMENT);
    CHECK_STATUS(weft_p2p_send(TRANSFER(0, WEFT_ANY_SOURCE, .tag = 0)), WEFT_ERR_ARGUMENT);
    CHECK_STATUS(weft_p2p_send_init(TRANSFER(0, 1, .tag = WEFT_ANY_TAG), &request),
                 WEFT_ERR_ARGUMENT);
    CHECK_STATUS(weft_p2p_receive(TRANSFER(0, -2, .tag = 0), NULL), WEFT_ERR_ARGUMENT);
    CHECK_STATUS(weft_p2p_probe(TRANSFER(0, 1, .tag = 101), NULL, NULL), WEFT_ERR_ARGUMENT);
    CHECK_STATUS(weft_p2p_iprobe(TRANSFER(0, 1, .tag = 101), NULL, NULL), WEFT_ERR_ARGUMENT);
    CHECK_OK(weft_p2p_send(TRANSFER(0, 1, .tag = 100)));
    tear_down();
}

WEFT_TEST(p2p_request, nothing_starts_while_disabled)
{
    SET_UP(0);
    struct weft_request *earlier = RECEIVE(0, 1, .tag = 0);
    weft_p2p_enable(ranks.at[0].p2p, false);
    CHECK_STATUS(weft_p2p_send(TRANSFER(0, 1, .tag = 0)), WEFT_ERR_DISABLED);
    CHECK_STATUS(weft_p2p_receive(TRANSFER(0, 1, .tag = 0), NULL), WEFT_ERR_DISABLED);
    CHECK_STATUS(weft_p2p_iprobe(TRANSFER(0, 1, .tag = 0), NULL, NULL), WEFT_ERR_DISABLED);
    SEND(1, 0, .tag = 0);
    CHECK_OK(weft_p2p_wait(earlier));

    weft_p2p_enable(ranks.at[0].p2p, true);
    CHECK_OK(weft_p2p_send(TRANSFER(0, 1, .tag = 0)));
    tear_down();
}

WEFT_TEST(p2p_request, progress_counts_completions)
{
    SET_UP(0);
    for (int i = 0; i < 3; i++) {
        RECEIVE(1, 0, .tag = 0);
        SEND(0, 1, .tag = 0);
    }
    CHECK_EQUAL(weft_p2p_progress(ranks.at[1].p2p), 3);
    CHECK_EQUAL(weft_p2p_progress(ranks.at[1].p2p), 0);
    tear_down();
}

WEFT_TEST(p2p_request, a_callback_runs_once_from_the_loop_unless_released)
{
    SET_UP(0);
    move(8);
    int calls = 0;
    struct weft_request *send = SEND(0, 1, .done = count_call, .context = &calls);
    weft_p2p_release(SEND(0, 1, .done = count_call, .context = &calls));
    CHECK(!send->active && calls == 0);
    settle();
    CHECK_EQUAL(calls, 1);
    tear_down();
}

static void answer(struct weft_request *request, void *context)
{
    int *left = context;
    uint32_t self = (uint32_t)(1 - request->status.source);
    weft_p2p_release(request);
    if (--*left > 0) {
        RECEIVE(1 - self, (int32_t)self, .done = answer, .context = left);
        weft_p2p_release(SEND(self, (int32_t)(1 - self), .tag = 0));
    }
}

WEFT_TEST(p2p_request, a_callback_may_call_back_in)
{
    SET_UP(0);
    int left = 50;
    RECEIVE(1, 0, .done = answer, .context = &left);
    SEND(0, 1, .tag = 0);
    settle();
    CHECK_EQUAL(left, 0);
    tear_down();
}

WEFT_TEST(p2p_request, one_released_early_is_recycled_only_when_it_completes)
{
    SET_UP(0);
    struct weft_request *send = SEND(0, 1, .buffer = out, .length = LONG);
    weft_p2p_release(send);
    CHECK(RECEIVE(0, 2, .tag = 0) != send);
    CHECK_OK(weft_p2p_receive(TRANSFER(1, 0, .buffer = in, .length = LONG), NULL));
    CHECK(fake_bytes_match(in, LONG, 0));
    settle();
    CHECK(RECEIVE(0, 2, .tag = 0) == send);
    tear_down();
}

WEFT_TEST(p2p_request, persistent_ones_start_in_order_and_reread_their_buffers)
{
    SET_UP(0);
    struct weft_request *sends[2];
    struct weft_request *receives[2];
    for (size_t i = 0; i < 2; i++) {
        CHECK_OK(weft_p2p_send_init(TRANSFER(0, 1, .buffer = out + i, .length = 1), &sends[1 - i]));
        CHECK_OK(
            weft_p2p_receive_init(TRANSFER(1, 0, .buffer = in + i, .length = 1), &receives[i]));
    }
    CHECK(!sends[0]->active && !receives[0]->active);
    for (uint8_t round = 0; round < 3; round++) {
        out[0] = round;
        out[1] = round + 100;
        CHECK_OK(weft_p2p_start(receives, 2));
        CHECK_STATUS(weft_p2p_start(receives, 2), WEFT_ERR_STATE);
        CHECK_OK(weft_p2p_start(sends, 2));
        settle();
        CHECK(in[0] == round + 100 && in[1] == round);
    }
    struct weft_request *once = SEND(0, 1, .tag = 1);
    CHECK_STATUS(weft_p2p_start(&once, 1), WEFT_ERR_STATE);
    tear_down();
}

WEFT_TEST(p2p_request, a_probe_reports_what_a_receive_would_match_and_leaves_it)
{
    SET_UP(0);
    struct weft_transfer anything = *TRANSFER(1, WEFT_ANY_SOURCE, .tag = WEFT_ANY_TAG);
    struct weft_p2p_status status;
    CHECK_STATUS(weft_p2p_iprobe(&anything, &status, NULL), WEFT_ERR_AGAIN);
    SEND(2, 1, .tag = -3);
    SEND(2, 1, .tag = 4, .buffer = out, .length = LONG);
    SEND(2, 1, .tag = 5);
    CHECK_OK(weft_p2p_probe(&anything, &status, NULL));
    CHECK(status.source == 2 && status.tag == 4 && status.length == LONG);
    CHECK_OK(weft_p2p_iprobe(&anything, &status, NULL));
    CHECK(status.tag == 4 && status.length == LONG);
    anything.buffer = in;
    anything.length = LONG;
    CHECK_OK(weft_p2p_receive(&anything, &status));
    CHECK_EQUAL(status.tag, 4);

    struct weft_request *probe;
    CHECK_OK(weft_p2p_probe_request(TRANSFER(1, 0, .tag = 0), false, &probe));
    weft_p2p_cancel(probe);
    CHECK(!probe->active && probe->status.cancelled);
    tear_down();
}

static void count_envelope(const struct weft_envelope *envelope, void *context)
{
    *(uint64_t *)context += envelope->signature;
}

WEFT_TEST(p2p_request, a_claimed_message_is_for_its_claimant_alone)
{
    SET_UP(0);
    SEND(0, 1, .buffer = out, .length = LONG, .signature = 1);
    SEND(0, 1, .signature = 2);
    SEND(0, 1, .signature = 4);
    struct weft_message *claimed[2];
    struct weft_p2p_status status;
    CHECK_OK(weft_p2p_probe(TRANSFER(1, 0, .tag = 0), &status, &claimed[0]));
    CHECK_OK(weft_p2p_receive(TRANSFER(1, 0, .tag = 0), &status));
    CHECK_EQUAL(status.signature, 2);
    CHECK_OK(weft_p2p_iprobe(TRANSFER(1, 0, .tag = 0), NULL, &claimed[1]));
    uint64_t signatures = 0;
    weft_p2p_visit_unexpected(ranks.at[1].p2p, count_envelope, &signatures);
    CHECK_EQUAL(signatures, 1 + 4);

    struct weft_request *receive;
    CHECK_OK(weft_p2p_ireceive_claimed(TRANSFER(1, 3, .buffer = in, .length = LONG), claimed[0],
                                       &receive));
    CHECK_OK(weft_p2p_wait(receive));
    CHECK(receive->status.source == 0 && fake_bytes_match(in, LONG, 0));
    tear_down();
}

WEFT_TEST(p2p_request, a_ready_send_that_finds_no_receive_is_reported_and_kept)
{
    SET_UP(0);
    uint64_t signatures = 0;
    weft_p2p_watch_ready_sends(ranks.at[1].p2p, count_envelope, &signatures);
    RECEIVE(1, 0, .tag = 0);
    SEND(0, 1, .mode = WEFT_SEND_READY, .signature = 1);
    SEND(0, 1, .mode = WEFT_SEND_READY, .signature = 2);
    SEND(0, 1, .signature = 4);
    SEND(0, 2, .mode = WEFT_SEND_READY, .signature = 8);
    settle();
    CHECK_EQUAL(signatures, 2);
    CHECK_OK(weft_p2p_receive(TRANSFER(1, 0, .tag = 0), NULL));
    tear_down();
}

WEFT_TEST(p2p_request, a_completion_of_another_kind_is_an_internal_error)
{
    SET_UP(0);
    struct weft_request *receive = RECEIVE(0, 1, .tag = 0);
    struct weft_request_state *state =
        WEFT_CONTAINER_OF(receive, struct weft_request_state, public);
    state->operation.kind = WEFT_OPERATION_PROBE + 1;
    weft_p2p_cancel(receive);
    CHECK_DONE(receive, WEFT_ERR_INTERNAL);
    tear_down();
}

static void try_again(struct weft_request *request, void *context)
{
    CHECK_STATUS(request->status.error, WEFT_ERR_CLOSED);
    weft_p2p_enable(ranks.at[0].p2p, true);
    CHECK_STATUS(weft_p2p_isend(TRANSFER(0, 1, .tag = 0), &request), WEFT_ERR_CLOSED);
    CHECK_STATUS(weft_p2p_add_peers(ranks.at[0].p2p, (uint32_t[]){3}, 1), WEFT_ERR_CLOSED);
    ++*(int *)context;
}

WEFT_TEST(p2p_request, shutting_down_completes_each_pending_one)
{
    SET_UP(0);
    move(8);
    SEND(1, 0, .buffer = out, .length = LONG);
    settle();
    fake_wire_hold(&ranks.wire, true);
    int calls = 0;
    struct weft_request *probe;
    SEND(0, 1, .mode = WEFT_SEND_COMPLETE, .done = try_again, .context = &calls);
    SEND(0, 2, .done = try_again, .context = &calls);
    RECEIVE(0, 1, .buffer = in, .length = LONG, .done = try_again, .context = &calls);
    RECEIVE(0, WEFT_ANY_SOURCE, .done = try_again, .context = &calls);
    CHECK_OK(
        weft_p2p_probe_request(TRANSFER(0, 3, .done = try_again, .context = &calls), true, &probe));
    tear_down();
    CHECK_EQUAL(calls, 5);
}
