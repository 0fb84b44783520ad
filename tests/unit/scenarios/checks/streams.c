/* The checkers of channels and of forwarding, on histories made up for them. */
#include "core/iof/events.h"
#include "core/qos/events.h"
#include "scenarios/checks/iof.h"
#include "scenarios/checks/qos.h"
#include "sim/engine/journal.h"
#include "sim/engine/verdict.h"
#include "tests/unit/test.h"

#define QOS(what, ...) *WEFT_EVENT(weft_qos_event_##what, 0, 1, __VA_ARGS__)
#define IOF(what, ...) *WEFT_EVENT(weft_iof_event_##what, 0, 1, __VA_ARGS__)
/* An acknowledged channel with a window of 2 and a limit of 1, which has one message on its way. */
#define CHANNEL QOS(open, 0, 1, 2, 1), QOS(send, 7, 8), QOS(segment, UINT32_MAX)
/* A stream with a window of 10, whose first 6 bytes are on their way to one sink. */
#define STREAM IOF(send, 0, 6, 10), IOF(attach, 0)
#define CHECK_HISTORY(expected, ...)                                                               \
    check_history(expected, (struct weft_event[]){__VA_ARGS__, {0}})

static void check_history(const char *expected, struct weft_event *events)
{
    uint64_t job_key = 7;
    struct weft_engine *engine = weft_engine_create(NULL);
    struct weft_actor *witness = weft_actor_create(engine, 0, "witness");
    void *channels = weft_qos_checker_start(engine);
    void *streams = weft_iof_checker_start(engine);
    for (struct weft_event *event = events; event->type; event++) {
        event->detail = &job_key;
        weft_record(witness, event);
    }
    CHECK_CONTAINS(engine->verdict->failure ? engine->verdict->failure : "sound", expected);
    weft_qos_checker_destroy(channels);
    weft_iof_checker_destroy(streams);
    weft_engine_destroy(engine);
}

WEFT_TEST(qos_checker, tells_sound_histories_from_each_breach)
{
    CHECK_HISTORY("sound", CHANNEL, QOS(resend, UINT32_MAX), QOS(segment, 0), QOS(deliver, 7, 8),
                  QOS(acked, 0), QOS(complete, WEFT_OK), QOS(end, WEFT_OK));
    CHECK_HISTORY("sound", CHANNEL, QOS(complete, WEFT_ERR_RETRIES), QOS(end, WEFT_ERR_RETRIES),
                  QOS(deliver, 7, 8));
    CHECK_HISTORY("delivered more than", CHANNEL, QOS(deliver, 7, 8), QOS(deliver, 7, 8));
    CHECK_HISTORY("when tag 7 with 8 was next", CHANNEL, QOS(send, 9, 8), QOS(deliver, 9, 8));
    CHECK_HISTORY("has not arrived", CHANNEL, QOS(complete, WEFT_OK));
    CHECK_HISTORY("completed a send twice", CHANNEL, QOS(complete, 1), QOS(complete, 1));
    CHECK_HISTORY("without completing 1", CHANNEL, QOS(end, WEFT_OK));
    CHECK_HISTORY("in place of 0", CHANNEL, QOS(segment, 1));
    CHECK_HISTORY("window of 2", CHANNEL, QOS(segment, 0), QOS(segment, 1));
    CHECK_HISTORY("limit of 1", CHANNEL, QOS(resend, UINT32_MAX), QOS(resend, UINT32_MAX));
    CHECK_HISTORY("resent segment 0, which", CHANNEL, QOS(resend, 0));
    CHECK_HISTORY("as acknowledged", CHANNEL, QOS(acked, 0));
    CHECK_HISTORY("is not open", QOS(deliver, 7, 8));
}

WEFT_TEST(iof_checker, tells_sound_histories_from_each_breach)
{
    CHECK_HISTORY("sound", STREAM, IOF(detach, 6), IOF(acked, 6), IOF(send, 6, 9, 10),
                  IOF(attach, 15), IOF(send, 15, 1, 10), IOF(write, 0, 6), IOF(write, 15, 1));
    CHECK_HISTORY("the source had sent 6", STREAM, IOF(send, 7, 1, 10));
    CHECK_HISTORY("window of 10", STREAM, IOF(send, 6, 5, 10));
    CHECK_HISTORY("has had only 2", STREAM, IOF(write, 0, 2), IOF(acked, 3));
    CHECK_HISTORY("has had only 6", STREAM, IOF(write, 0, 6), IOF(acked, 6, true));
    CHECK_HISTORY("after 6 bytes were", STREAM, IOF(write, 0, 6), IOF(acked, 6), IOF(acked, 5));
    CHECK_HISTORY("up to byte 6", STREAM, IOF(write, 0, 6), IOF(write, 0, 6));
    CHECK_HISTORY("up to byte 0", STREAM, IOF(write, 1, 5));
    CHECK_HISTORY("beyond the 6 sent", STREAM, IOF(write, 0, 7));
    CHECK_HISTORY("attached twice", STREAM, IOF(attach, 0));
    CHECK_HISTORY("not attached", IOF(detach, 0));
}
