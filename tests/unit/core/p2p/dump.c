#include "tests/unit/core/fragment/fixture.h"

#define TOTALS "context 0: rank 0, 4 peers, 1 sends, 1 receives, 1 unexpected, disabled\n"
#define PEERS                                                                                      \
    "  rank 0 is process 0: not added\n"                                                           \
    "  rank 1 is process 1: connected, 31 of 32 credits\n"                                         \
    "  rank 2 is process 2: closed\n"                                                              \
    "  rank 3 is process 3: removed\n"
#define QUEUES                                                                                     \
    "  send to rank 1, tag 5, 100000 bytes\n"                                                      \
    "  receive from any rank, tag 6, 8 bytes\n"                                                    \
    "  probe rank 2, any tag, 0 bytes\n"                                                           \
    "  unexpected from rank 1, tag 7, 3 bytes\n"

WEFT_TEST(p2p_dump, says_more_at_each_verbosity)
{
    SET_UP(0);
    struct weft_request *probe;
    struct weft_communicator *other;
    CHECK_OK(weft_p2p_add_communicator(ranks.at[0].p2p,
                                       &(struct weft_communicator_spec){1, .size = 1}, &other));
    SEND(1, 0, .tag = 7, .buffer = out, .length = 3);
    settle();
    SEND(0, 1, .tag = 5, .buffer = out, .length = LONG);
    RECEIVE(0, WEFT_ANY_SOURCE, .tag = 6, .buffer = in, .length = 8);
    CHECK_OK(weft_p2p_probe_request(TRANSFER(0, 2, .tag = WEFT_ANY_TAG), false, &probe));
    CHECK_OK(weft_p2p_remove_peers(ranks.at[0].p2p, (uint32_t[]){3}, 1));
    weft_p2p_enable(ranks.at[0].p2p, false);

    const char *expected[] = {TOTALS, TOTALS PEERS, TOTALS PEERS QUEUES};
    struct weft_text text = {.system = &ranks.system.system};
    for (unsigned verbosity = 0; verbosity <= 2; verbosity++) {
        weft_p2p_dump(ranks.at[0].world, verbosity, &text);
        CHECK_TEXT(weft_text_string(&text), expected[verbosity]);
        weft_text_release(&text);
    }
    weft_p2p_dump(other, 0, &text);
    CHECK_CONTAINS(weft_text_string(&text), "0 sends, 0 receives, 0 unexpected");
    weft_text_release(&text);
    tear_down();
}

WEFT_TEST(p2p_dump, lists_the_first_few_waits)
{
    SET_UP(0);
    for (int32_t tag = 7; tag < 17; tag++) {
        RECEIVE(0, 1, .tag = tag);
    }
    struct weft_text text = {.system = &ranks.system.system};
    weft_p2p_describe_waits(ranks.at[0].p2p, &text);
    CHECK_CONTAINS(weft_text_string(&text), "waits to receive from rank 1, tag 7\n");
    CHECK_CONTAINS(weft_text_string(&text), "tag 14\nwaits for 2 more requests\n");
    weft_text_release(&text);
    tear_down();
}
