/* What the tests of the fragment and p2p layers share. Each test has a process to itself. */
#ifndef WEFT_TEST_FRAGMENT_FIXTURE_H
#define WEFT_TEST_FRAGMENT_FIXTURE_H

#include <string.h>

#include "tests/unit/support/fake_ranks.h"
#include "tests/unit/test.h"

enum { EAGER = 12 << 10, LONG = 100000 };

static struct fake_ranks ranks;
static uint8_t out[LONG];
static uint8_t in[LONG];

#define SET_UP(...) set_up(&(struct weft_fragment_settings){__VA_ARGS__})
#define TRANSFER(self, peer, ...) FAKE_TRANSFER(&ranks, self, peer, __VA_ARGS__)
#define SEND(self, peer, ...) fake_send(TRANSFER(self, peer, __VA_ARGS__))
#define RECEIVE(self, peer, ...) fake_receive(TRANSFER(self, peer, __VA_ARGS__))
#define CHECK_DONE(request, expected)                                                              \
    do {                                                                                           \
        CHECK(!(request)->active);                                                                 \
        CHECK_STATUS((request)->status.error, expected);                                           \
    } while (0)

static inline void set_up(const struct weft_fragment_settings *settings)
{
    fake_ranks_init(&ranks, settings);
    fake_bytes_fill(out, sizeof out, 0);
    memset(in, 0, sizeof in);
}

static inline void settle(void)
{
    fake_ranks_settle(&ranks);
}

static inline void tear_down(void)
{
    fake_ranks_release(&ranks);
}

/* Moves `length` bytes of `out` from rank 0 into `in` at rank 1, and checks that they arrive. */
static inline void move(size_t length)
{
    memset(in, 0, sizeof in);
    struct weft_request *receive = RECEIVE(1, 0, .buffer = in, .length = length);
    struct weft_request *send = SEND(0, 1, .buffer = out, .length = length);
    settle();
    CHECK_DONE(send, WEFT_OK);
    CHECK_DONE(receive, WEFT_OK);
    CHECK_EQUAL(receive->status.length, length);
    CHECK(fake_bytes_match(in, length, 0));
    weft_p2p_release(send);
    weft_p2p_release(receive);
}

static inline struct weft_fragment_counters counters_of(uint32_t rank)
{
    return weft_fragment_counters(ranks.at[rank].fragment);
}

#endif
