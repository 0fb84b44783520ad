#include "scenarios/checks/fragment.h"

#include "core/fragment/events.h"
#include "core/fragment/packet.h"
#include "sim/engine/journal.h"
#include "sim/engine/verdict.h"
#include "tests/unit/test.h"

/* Two connected ranks with 4 credits, 1 descriptor and 2 regions. All but packets are rank 0's. */
#define DATA(from, spent, returned)                                                                \
    *WEFT_EVENT(weft_fragment_transmitted, 1 - (from), WEFT_PACKET_MATCH, spent, returned)
#define CREDIT(from, spent, returned)                                                              \
    *WEFT_EVENT(weft_fragment_transmitted, 1 - (from), WEFT_PACKET_CREDIT, spent, returned)
#define FOUR_SENDS DATA(0, 1, 0), DATA(0, 2, 0), DATA(0, 3, 0), DATA(0, 4, 0)
#define REGION(id, change) *WEFT_EVENT(weft_fragment_region, id, WEFT_REGION_##change, 100, false)
#define HOLD(id) REGION(id, REGISTERED), REGION(id, HELD)
#define ACCEPT(handle, bytes, region)                                                              \
    *WEFT_EVENT(weft_fragment_accepted, handle, 1, 10, bytes, region)
#define LAND(handle, offset, length, region)                                                       \
    *WEFT_EVENT(weft_fragment_landed, handle, offset, length, region)
#define FINISH(handle, bytes, status) *WEFT_EVENT(weft_fragment_finished, handle, bytes, status)
#define STOP *WEFT_EVENT(weft_fragment_stopped, 0)
#define CHECK_HISTORY(expected, ...)                                                               \
    check_history(expected, (struct weft_event[]){__VA_ARGS__, {0}})

static void check_history(const char *expected, struct weft_event *events)
{
    struct weft_engine *engine = weft_engine_create(NULL);
    void *checker = weft_fragment_checker_start(engine, false);
    const struct weft_rdma_contact contacts[] = {{{1}}, {{2}}, {{1}}};
    struct weft_actor *actors[2];
    for (int rank = 0; rank < 2; rank++) {
        actors[rank] = weft_actor_create(engine, 0, "rank %d", rank);
        weft_record(actors[rank], WEFT_EVENT(weft_fragment_started, rank, 4, 1, 2));
        weft_record(actors[rank],
                    &(struct weft_event){&weft_fragment_joined, {1 - rank}, contacts + rank});
    }
    for (; events->type; events++) {
        events->detail = &(struct weft_operation){.length = 100};
        weft_record(actors[events->type == &weft_fragment_transmitted && events->values[0] == 0],
                    events);
    }
    CHECK_CONTAINS(engine->verdict->failure ? engine->verdict->failure : "sound", expected);
    weft_fragment_checker_destroy(checker);
    weft_engine_destroy(engine);
}

WEFT_TEST(fragment_checker, accepts_sound_histories)
{
    CHECK_HISTORY("sound", FOUR_SENDS, DATA(1, 1, 1), CREDIT(1, 1, 3), DATA(0, 5, 1));
    CHECK_HISTORY("sound", HOLD(1), ACCEPT(7, 100, 1), LAND(7, 10, 40, 1), LAND(7, 50, 50, 0),
                  FINISH(7, 100, WEFT_OK), REGION(1, DROPPED), REGION(1, DEREGISTERED), STOP);
    CHECK_HISTORY("sound", ACCEPT(7, 100, 0), FINISH(7, 10, WEFT_ERR_PEER_DIED), STOP);
}

WEFT_TEST(fragment_checker, names_each_breach_of_credit)
{
    CHECK_HISTORY("rank 0: sent to rank 1 without a credit", FOUR_SENDS, DATA(0, 5, 0));
    CHECK_HISTORY("had not spent", DATA(0, 1, 0), DATA(1, 1, 2));
    CHECK_HISTORY("miscounts", DATA(0, 1, 0), DATA(0, 1, 0));
    CHECK_HISTORY("to return only 1", FOUR_SENDS, DATA(1, 1, 0), CREDIT(1, 1, 1));
    CHECK_HISTORY("to return only 0", CREDIT(0, 0, 0));
    CHECK_HISTORY("without a connection", DATA(-1, 1, 0));
}

WEFT_TEST(fragment_checker, names_each_breach_of_a_transfer)
{
    CHECK_HISTORY("into a buffer of 100", ACCEPT(7, 101, 0));
    CHECK_HISTORY("receive descriptors", ACCEPT(7, 100, 0), ACCEPT(8, 100, 0));
    CHECK_HISTORY("landed at offset 10", ACCEPT(7, 100, 0), LAND(7, 10, 5, 0), LAND(7, 10, 5, 0));
    CHECK_HISTORY("91 bytes landed", ACCEPT(7, 100, 0), LAND(7, 10, 91, 0));
    CHECK_HISTORY("not granted", ACCEPT(7, 100, 0), LAND(7, 10, 5, 3));
    CHECK_HISTORY("stale handle", LAND(7, 10, 5, 0));
    CHECK_HISTORY("stale handle", FINISH(7, 10, WEFT_OK));
    CHECK_HISTORY("when 10 of 100 had landed", ACCEPT(7, 100, 0), FINISH(7, 10, WEFT_OK));
    CHECK_HISTORY("reported 99 bytes", ACCEPT(7, 10, 0), FINISH(7, 99, WEFT_ERR_TRUNCATED));
    CHECK_HISTORY("1 descriptors and 0 regions", ACCEPT(7, 100, 0), STOP);
}

WEFT_TEST(fragment_checker, names_each_breach_of_a_region)
{
    CHECK_HISTORY("without holding it", REGION(1, REGISTERED), ACCEPT(7, 100, 1));
    CHECK_HISTORY("too soon", HOLD(1), ACCEPT(7, 100, 1), REGION(1, DROPPED));
    CHECK_HISTORY("in use", HOLD(1), REGION(1, DEREGISTERED));
    CHECK_HISTORY("not registered", REGION(1, HELD));
    CHECK_HISTORY("registered twice", HOLD(1), REGION(1, REGISTERED));
    CHECK_HISTORY("keeps idle region 1", HOLD(1), REGION(1, DROPPED), REGION(1, HELD));
    CHECK_HISTORY("more than 2 regions", HOLD(1), HOLD(2), HOLD(3));
    CHECK_HISTORY("0 descriptors and 1 regions", HOLD(1), STOP);
}
