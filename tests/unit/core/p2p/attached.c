#include "tests/unit/core/fragment/fixture.h"

enum { PIECE = 20000 };

static uint8_t space[3 * PIECE];

static enum weft_status send_buffered(int32_t tag, size_t length)
{
    return weft_p2p_send(
        TRANSFER(0, 1, .tag = tag, .buffer = out, .length = length, .mode = WEFT_SEND_BUFFERED));
}

static void receive_piece(int32_t tag, uint64_t key)
{
    struct weft_p2p_status status;
    CHECK_OK(weft_p2p_receive(TRANSFER(1, 0, .tag = tag, .buffer = in, .length = LONG), &status));
    CHECK(fake_bytes_match(in, status.length, key));
    settle();
}

WEFT_TEST(p2p_attached, a_buffered_send_completes_at_once_or_fails_if_it_does_not_fit)
{
    SET_UP(0);
    CHECK_STATUS(send_buffered(0, 0), WEFT_ERR_SPACE);
    CHECK_OK(weft_p2p_attach(ranks.at[0].p2p, space, sizeof space));
    CHECK_STATUS(weft_p2p_attach(ranks.at[0].p2p, space, sizeof space), WEFT_ERR_STATE);
    CHECK_STATUS(send_buffered(0, sizeof space + 1), WEFT_ERR_SPACE);
    for (int32_t tag = 0; tag < 3; tag++) {
        CHECK_OK(send_buffered(tag, PIECE));
    }
    CHECK_STATUS(send_buffered(3, 1), WEFT_ERR_SPACE);
    CHECK_OK(send_buffered(3, 0));

    receive_piece(1, 0);
    CHECK_STATUS(send_buffered(4, PIECE + 1), WEFT_ERR_SPACE);
    CHECK_OK(send_buffered(4, PIECE));
    receive_piece(0, 0);
    CHECK_OK(send_buffered(5, PIECE));
    memset(out, 0, sizeof out);
    for (int32_t tag = 2; tag <= 5; tag++) {
        receive_piece(tag, 0);
    }
    tear_down();
}

WEFT_TEST(p2p_attached, detaching_waits_for_the_copies_to_leave)
{
    SET_UP(0);
    void *returned;
    size_t length;
    CHECK_STATUS(weft_p2p_detach(ranks.at[0].p2p, &returned, &length), WEFT_ERR_STATE);
    CHECK_OK(weft_p2p_attach(ranks.at[0].p2p, space, sizeof space));
    CHECK_OK(send_buffered(0, PIECE));
    settle();
    CHECK_STATUS(weft_p2p_try_detach(ranks.at[0].p2p, &returned, &length), WEFT_ERR_BUSY);

    RECEIVE(1, 0, .buffer = in, .length = PIECE);
    CHECK_OK(weft_p2p_detach(ranks.at[0].p2p, &returned, &length));
    CHECK(returned == space && length == sizeof space && fake_bytes_match(in, PIECE, 0));
    tear_down();
}

WEFT_TEST(p2p_attached, a_persistent_send_restarts_while_its_copies_travel)
{
    SET_UP(0);
    CHECK_OK(weft_p2p_attach(ranks.at[0].p2p, space, sizeof space));
    struct weft_request *send;
    CHECK_OK(weft_p2p_send_init(
        TRANSFER(0, 1, .buffer = out, .length = PIECE, .mode = WEFT_SEND_BUFFERED), &send));
    for (uint64_t key = 0; key < 3; key++) {
        fake_bytes_fill(out, PIECE, key);
        CHECK_OK(weft_p2p_start(&send, 1));
        CHECK_DONE(send, WEFT_OK);
    }
    CHECK_STATUS(weft_p2p_start(&send, 1), WEFT_ERR_SPACE);
    weft_p2p_release(send);
    for (uint64_t key = 0; key < 3; key++) {
        receive_piece(0, key);
    }
    tear_down();
}

WEFT_TEST(p2p_attached, a_refused_copy_gives_its_space_back)
{
    SET_UP(0);
    void *returned;
    size_t length;
    CHECK_OK(weft_p2p_attach(ranks.at[0].p2p, space, sizeof space));
    fake_control_kill(&ranks.at[1].control, true);
    settle();
    CHECK_STATUS(send_buffered(0, PIECE), WEFT_ERR_PEER_DIED);
    CHECK_OK(weft_p2p_try_detach(ranks.at[0].p2p, &returned, &length));
    tear_down();
}
