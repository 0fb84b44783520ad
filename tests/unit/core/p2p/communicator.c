#include "tests/unit/core/fragment/fixture.h"

static struct weft_communicator *add(uint32_t self, struct weft_communicator_spec spec)
{
    struct weft_communicator *communicator;
    CHECK_OK(weft_p2p_add_communicator(ranks.at[self].p2p, &spec, &communicator));
    return communicator;
}

static enum weft_status refusal_of(struct weft_communicator_spec spec)
{
    struct weft_communicator *communicator;
    return weft_p2p_add_communicator(ranks.at[0].p2p, &spec, &communicator);
}

WEFT_TEST(p2p_communicator, ranks_map_to_processes_and_contexts_never_mix)
{
    SET_UP(0);
    uint32_t table[] = {3, 1};
    struct weft_communicator *sender = add(3, (struct weft_communicator_spec){7, 0, 2, 0, table});
    table[1] = 0;
    struct weft_request *elsewhere = RECEIVE(1, WEFT_ANY_SOURCE, .tag = WEFT_ANY_TAG);
    CHECK_OK(weft_p2p_send(&(struct weft_transfer){sender, 1, .tag = 4}));
    settle();
    CHECK(elsewhere->active);

    /* The message waits for its communicator, here a range whose only member is process 3. */
    struct weft_communicator *receiver = add(1, (struct weft_communicator_spec){7, 1, 1, 3, NULL});
    struct weft_p2p_status status;
    CHECK_OK(weft_p2p_receive(&(struct weft_transfer){receiver, 0, .tag = 4}, &status));
    CHECK_EQUAL(status.source, 0);
    tear_down();
}

WEFT_TEST(p2p_communicator, bad_ones_are_refused)
{
    SET_UP(0);
    weft_fragment_transport(ranks.at[0].fragment)->max_context = 9;
    CHECK_EQUAL(weft_p2p_max_context(ranks.at[0].p2p), 9);
    CHECK_STATUS(refusal_of((struct weft_communicator_spec){10, .size = 1}), WEFT_ERR_ARGUMENT);
    CHECK_STATUS(refusal_of((struct weft_communicator_spec){1, .size = 0}), WEFT_ERR_ARGUMENT);
    CHECK_STATUS(refusal_of((struct weft_communicator_spec){1, .size = UINT32_MAX}),
                 WEFT_ERR_ARGUMENT);
    CHECK_STATUS(refusal_of((struct weft_communicator_spec){1, UINT32_MAX, .size = 1}),
                 WEFT_ERR_ARGUMENT);
    CHECK_STATUS(refusal_of((struct weft_communicator_spec){0, .size = 1}), WEFT_ERR_DUPLICATE);
    CHECK_OK(refusal_of((struct weft_communicator_spec){9, .size = INT32_MAX}));
    tear_down();
}

WEFT_TEST(p2p_communicator, a_failed_allocation_is_rolled_back)
{
    SET_UP(0);
    weft_p2p_remove_communicator(ranks.at[0].world);
    struct weft_communicator_spec spec = {.size = 2, .processes = (uint32_t[]){0, 1}};
    uint64_t live = ranks.system.live_allocations;
    uint64_t only = ranks.system.failing_allocation = ranks.system.allocations + 1;
    CHECK_STATUS(refusal_of(spec), WEFT_ERR_MEMORY);
    CHECK_EQUAL(ranks.system.live_allocations, live);
    CHECK_OK(refusal_of(spec));
    CHECK_EQUAL(ranks.system.allocations, only + 1);
    tear_down();
}

WEFT_TEST(p2p_communicator, a_removed_one_lasts_until_its_requests_finish)
{
    SET_UP(0);
    move(8);
    struct weft_request *receive = RECEIVE(1, 0, .buffer = in, .length = 8);
    add(1, (struct weft_communicator_spec){1, .size = 1});
    uint64_t live = ranks.system.live_allocations;
    weft_p2p_remove_communicator(ranks.at[1].world);
    SEND(0, 1, .buffer = out, .length = 8);
    CHECK_OK(weft_p2p_wait(receive));
    CHECK_EQUAL(ranks.system.live_allocations, live);
    weft_p2p_release(receive);
    CHECK_EQUAL(ranks.system.live_allocations, live - 1);

    ranks.at[1].world = add(1, (struct weft_communicator_spec){0, 1, FAKE_RANKS, 0, NULL});
    move(8);
    tear_down();
}
