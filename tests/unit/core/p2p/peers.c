#include "tests/unit/core/fragment/fixture.h"

#define ADD(...) weft_p2p_add_peers(ranks.at[0].p2p, LIST(__VA_ARGS__))
#define REMOVE(...) weft_p2p_remove_peers(ranks.at[0].p2p, LIST(__VA_ARGS__))
#define LIST(...) (uint32_t[]){__VA_ARGS__}, WEFT_COUNT_OF(((uint32_t[]){__VA_ARGS__}))

static enum weft_status send_to(int32_t rank)
{
    return weft_p2p_send(TRANSFER(0, rank, .tag = 0));
}

WEFT_TEST(p2p_peers, empty_lists_succeed)
{
    SET_UP(0);
    CHECK_OK(weft_p2p_add_peers(ranks.at[0].p2p, NULL, 0));
    CHECK_OK(weft_p2p_remove_peers(ranks.at[0].p2p, NULL, 0));
    tear_down();
}

WEFT_TEST(p2p_peers, a_removed_peer_is_unreachable_until_it_is_added_again)
{
    SET_UP(0);
    CHECK_OK(ADD(1, 2, 1));
    move(8);
    CHECK_OK(REMOVE(1, 2, 3));
    CHECK_OK(REMOVE(1, 1));
    for (int32_t rank = 1; rank <= 3; rank++) {
        CHECK_STATUS(send_to(rank), WEFT_ERR_UNREACHABLE);
    }
    CHECK_OK(ADD(1, 2));
    move(8);
    CHECK_OK(send_to(2));
    tear_down();
}

WEFT_TEST(p2p_peers, one_unreachable_peer_means_that_none_is_added)
{
    SET_UP(0);
    CHECK_OK(REMOVE(1, 2));
    CHECK_STATUS(ADD(1, FAKE_RANKS, 2), WEFT_ERR_UNREACHABLE);
    CHECK_STATUS(send_to(1), WEFT_ERR_UNREACHABLE);
    CHECK_STATUS(send_to(2), WEFT_ERR_UNREACHABLE);
    tear_down();
}

WEFT_TEST(p2p_peers, a_failed_allocation_means_that_none_is_added)
{
    enum weft_status status = WEFT_ERR_MEMORY;
    for (uint64_t nth = 1; status != WEFT_OK; nth++) {
        SET_UP(0);
        CHECK_OK(REMOVE(1));
        ranks.system.failing_allocation = ranks.system.allocations + nth;
        status = ADD(1, 2, 3);
        ranks.system.failing_allocation = 0;
        CHECK(status == WEFT_OK || status == WEFT_ERR_MEMORY);
        CHECK_STATUS(send_to(1), status == WEFT_OK ? WEFT_OK : WEFT_ERR_UNREACHABLE);
        CHECK_OK(send_to(2));
        tear_down();
    }
}

WEFT_TEST(p2p_peers, one_busy_peer_means_that_none_is_removed)
{
    SET_UP(0);
    struct weft_request *receive = RECEIVE(0, 2, .tag = 0);
    CHECK_STATUS(REMOVE(1, 2), WEFT_ERR_BUSY);
    CHECK_OK(send_to(1));
    weft_p2p_cancel(receive);
    CHECK_OK(REMOVE(1, 2));
    tear_down();
}
