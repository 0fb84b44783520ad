/* Routing, and acknowledgements over several sinks. */
#include <string.h>

#include "tests/unit/core/iof/rig.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define EVERYTHING SELECT(ANY, 0, WEFT_IOF_ANY_TAG)

/* Makes a request, whose last two arguments it supplies, and checks the service's answer. */
#define CHECK_ANSWER(rig, expected, function, ...)                                                 \
    do {                                                                                           \
        struct iof_outcome outcome = {0};                                                          \
        CHECK_OK(function(__VA_ARGS__, iof_note, &outcome));                                       \
        iof_rig_run(rig);                                                                          \
        CHECK_EQUAL(outcome.calls, 1);                                                             \
        CHECK_STATUS(outcome.status, expected);                                                    \
    } while (0)

WEFT_TEST(iof, subscribe_may_precede_publish_and_repeats_are_harmless)
{
    struct iof_rig rig;
    struct iof_taker taker;
    iof_rig_init(&rig);
    iof_rig_taker(&rig, 2, 0, &taker);
    for (uint32_t ignored = 0; ignored < 2; ignored++) {
        CHECK_ANSWER(&rig, WEFT_OK, weft_iof_subscribe, rig.proxies[0], SELECT(JOB, ignored, 1),
                     taker.endpoint);
        CHECK_ANSWER(&rig, WEFT_OK, weft_iof_publish, taker.sink);
    }
    iof_rig_source(&rig, 0, STREAM(4, 1), NULL);
    iof_rig_write(&rig, 0, "once");
    CHECK_TEXT(taker.text, "once");

    CHECK_ANSWER(&rig, WEFT_ERR_NOT_FOUND, weft_iof_unsubscribe, rig.proxies[2], SELECT(JOB, 0, 1),
                 taker.endpoint);
    CHECK_ANSWER(&rig, WEFT_ERR_NOT_FOUND, weft_iof_unsubscribe, rig.proxies[0],
                 SELECT(EXACT, 4, 1), taker.endpoint);
    CHECK_ANSWER(&rig, WEFT_OK, weft_iof_unsubscribe, rig.proxies[0], SELECT(JOB, 7, 1),
                 taker.endpoint);
    iof_rig_write(&rig, 0, "never");
    CHECK_TEXT(taker.text, "once");
    CHECK_ANSWER(&rig, WEFT_OK, weft_iof_unpublish, taker.sink);
    CHECK_ANSWER(&rig, WEFT_ERR_NOT_FOUND, weft_iof_unpublish, taker.sink);
    CHECK_OK(weft_iof_unpublish(taker.sink, NULL, NULL));
    iof_rig_run(&rig);
    CHECK_CONTAINS(rig.failure, "refused");
    CHECK_STATUS(weft_iof_subscribe(rig.proxies[0], SELECT(ANY, 0, -2), taker.endpoint, NULL, NULL),
                 WEFT_ERR_ARGUMENT);
    iof_rig_release(&rig);
}

WEFT_TEST(iof, selectors_choose_by_mask_and_tag)
{
    const struct {
        struct weft_iof_selector origin;
        const char *text;
    } cases[] = {{SELECT(EXACT, 0, 1), "a"}, {SELECT(EXACT, 0, -1), "ab"},
                 {SELECT(JOB, 9, 1), "ac"},  {SELECT(RANK, 0, 1), "ad"},
                 {SELECT(ANY, 9, 2), "b"},   {EVERYTHING, "abcd"},
                 {SELECT(EXACT, 2, -1), ""}};
    const struct weft_iof_stream streams[] = {
        STREAM(0, 1), STREAM(0, 2), STREAM(1, 1), {WEFT_NAME_LAUNCHER, 1}};
    struct iof_rig rig;
    struct iof_taker takers[WEFT_COUNT_OF(cases)];
    iof_rig_init(&rig);
    for (uint32_t i = 0; i < WEFT_COUNT_OF(cases); i++) {
        iof_rig_taker(&rig, 2, i, &takers[i]);
        CHECK_ANSWER(&rig, WEFT_OK, weft_iof_pull, takers[i].sink, cases[i].origin);
    }
    for (int i = 0; i < 4; i++) {
        iof_rig_source(&rig, i, streams[i], NULL);
        iof_rig_write(&rig, i, (char[]){LETTERS[i], 0});
    }
    for (size_t i = 0; i < WEFT_COUNT_OF(cases); i++) {
        CHECK_TEXT(takers[i].text, cases[i].text);
    }
    iof_rig_release(&rig);
}

WEFT_TEST(iof, overlapping_subscriptions_deliver_once_and_leave_one_at_a_time)
{
    struct iof_rig rig;
    struct iof_taker taker;
    iof_rig_init(&rig);
    iof_rig_pull(&rig, 0, 0, &taker);
    CHECK_ANSWER(&rig, WEFT_OK, weft_iof_push, iof_rig_source(&rig, 0, STREAM(0, 1), NULL),
                 SELECT(JOB, 0, WEFT_IOF_ANY_TAG));
    iof_rig_write(&rig, 0, "both ");
    CHECK_ANSWER(&rig, WEFT_OK, weft_iof_unsubscribe, rig.proxies[0], EVERYTHING, taker.endpoint);
    iof_rig_write(&rig, 0, "one");
    CHECK_TEXT(taker.text, "both one");
    iof_rig_release(&rig);
}

WEFT_TEST(iof, unrouted_data_is_discarded_and_a_late_sink_starts_at_the_current_offset)
{
    struct iof_rig rig;
    struct iof_taker taker;
    iof_rig_init(&rig);
    iof_rig_source(&rig, 0, STREAM(0, 1), NULL);
    iof_rig_write(&rig, 0, LETTERS);
    iof_rig_pull(&rig, 2, 0, &taker);
    iof_rig_write(&rig, 0, "late");
    CHECK_TEXT(taker.text, "late");
    CHECK_EQUAL(taker.first_offset, strlen(LETTERS));
    iof_rig_release(&rig);
}

/* Leaves a stream stalled at byte 5 by `slow`, in proxy 2. */
static void stall(struct iof_rig *rig, struct iof_taker *fast, struct iof_taker *slow)
{
    iof_rig_init(rig);
    iof_rig_pull(rig, 0, 0, fast);
    iof_rig_pull(rig, 2, 1, slow);
    slow->room = 5;
    iof_rig_source(rig, 0, STREAM(0, 1), NULL);
    iof_rig_write(rig, 0, LETTERS);
    CHECK_EQUAL(rig->pipes[0].consumed, 5 + RIG_WINDOW);
    CHECK_EQUAL(strlen(fast->text), 5 + RIG_WINDOW);
}

WEFT_TEST(iof, the_slowest_sink_holds_the_window)
{
    struct iof_rig rig;
    struct iof_taker fast, slow;
    stall(&rig, &fast, &slow);
    struct weft_text text = {.system = &rig.fake.system};
    weft_iof_proxy_describe(rig.proxies[1], &text);
    weft_iof_service_describe(rig.service, &text);
    weft_iof_proxy_describe(rig.proxies[2], &text);
    CHECK_TEXT(weft_text_string(&text),
               "waits for stream 1 of rank 0 to be acknowledged from byte 5\n"
               "waits for a sink in proxy n1 to take stream 1 of rank 0 from byte 5\n"
               "waits to write stream 1 of rank 0 from byte 5\n");
    weft_text_release(&text);
    iof_rig_feed(&rig, &slow, 3);
    CHECK_EQUAL(rig.pipes[0].consumed, 8 + RIG_WINDOW);
    iof_rig_feed(&rig, &slow, RIG_BYTES);
    CHECK_TEXT(slow.text, LETTERS);
    iof_rig_release(&rig);
}

WEFT_TEST(iof, a_sink_that_leaves_closes_or_dies_stalls_nobody)
{
    for (int way = 0; way < 6; way++) {
        struct iof_rig rig;
        struct iof_taker fast, slow;
        stall(&rig, &fast, &slow);
        if (way == 0) {
            CHECK_OK(weft_iof_unsubscribe(rig.proxies[2], EVERYTHING, slow.endpoint, NULL, NULL));
        } else if (way == 1) {
            CHECK_OK(weft_iof_unpublish(slow.sink, NULL, NULL));
        } else if (way == 2) {
            weft_iof_sink_destroy(slow.sink);
        } else if (way == 3) {
            slow.destroys_itself = true;
            iof_rig_feed(&rig, &slow, 1);
        } else {
            fake_control_kill(&rig.controls[2], way == 4);
        }
        fake_system_run(&rig.fake, way == 5 ? 1000 * MILLISECOND : 0);
        CHECK_TEXT(fast.text, LETTERS);
        CHECK_TEXT(rig.failure, "");
        iof_rig_release(&rig);
    }
    CHECK_EQUAL(weft_probe_hits("iof.sink_probed"), 1);
}

WEFT_TEST(iof, the_death_of_a_source_ends_its_stream)
{
    struct iof_rig rig;
    struct iof_taker taker;
    iof_rig_init(&rig);
    iof_rig_pull(&rig, 2, 0, &taker);
    iof_rig_source(&rig, 0, STREAM(0, 1), NULL);
    iof_rig_write(&rig, 0, "last words");
    fake_control_kill(&rig.controls[1], true);
    iof_rig_run(&rig);
    CHECK_EQUAL(taker.ends, 1);
    iof_rig_release(&rig);
}

WEFT_TEST(iof, a_failed_send_is_reported_wherever_it_happens)
{
    const char *const reports[] = {"cannot forward data to a sink: out of memory",
                                   "cannot forward a stream: out of memory",
                                   "cannot acknowledge forwarded data: out of memory"};
    for (int i = 0; i < RIG_PROXIES; i++) {
        struct iof_rig rig;
        struct iof_taker taker;
        iof_rig_init(&rig);
        iof_rig_pull(&rig, 2, 0, &taker);
        iof_rig_source(&rig, 0, STREAM(0, 1), NULL);
        rig.controls[i].failing_sends = 1;
        iof_rig_write(&rig, 0, "text");
        CHECK_TEXT(rig.failure, reports[i]);
        rig.controls[2].failing_sends = 1;
        CHECK_STATUS(weft_iof_publish(taker.sink, NULL, NULL), WEFT_ERR_MEMORY);
        iof_rig_release(&rig);
    }
}

WEFT_TEST(iof, any_allocation_may_fail_and_none_loses_data_quietly)
{
    bool reached = true;
    for (uint64_t failing = 1; reached; failing++) {
        struct iof_rig rig;
        struct iof_taker taker;
        struct iof_outcome flushed = {0};
        struct weft_iof_source *source;
        iof_rig_init(&rig);
        iof_rig_taker(&rig, 2, 0, &taker);
        rig.fake.failing_allocation = rig.fake.allocations + failing;
        struct weft_iof_source_config config = {STREAM(0, 1), .lines = true};
        bool accepted = weft_iof_pull(taker.sink, EVERYTHING, NULL, NULL) == WEFT_OK &&
                        weft_iof_source_create(rig.proxies[1], &config, &source) == WEFT_OK &&
                        weft_iof_flush(source, iof_note, &flushed) == WEFT_OK;
        iof_rig_write(&rig, 0, "one line\nand a part");
        iof_rig_write(&rig, 0, NULL);
        if (accepted && !strstr(rig.failure, "out of memory")) {
            CHECK_TEXT(taker.text, "one line\nand a part");
        }
        reached = rig.fake.allocations >= rig.fake.failing_allocation;
        iof_rig_release(&rig);
        CHECK_EQUAL(flushed.calls, accepted);
    }
}

static unsigned damaged;

/* Follows each message with every truncation of it, and a copy with a byte too many. */
static bool add_damaged_copies(struct fake_network *network, struct fake_message *message)
{
    uint8_t bytes[RIG_BYTES] = {0};
    memcpy(bytes, message->bytes, message->length);
    network->tap = NULL;
    for (size_t length = 0; length <= message->length + 1; length++) {
        if (length != message->length) {
            fake_network_inject(network, message->from, message->to, message->tag,
                                (struct weft_span){bytes, length});
            damaged++;
        }
    }
    network->tap = add_damaged_copies;
    return true;
}

static bool add_repeat(struct fake_network *network, struct fake_message *message)
{
    network->tap = NULL;
    fake_network_inject(network, message->from, message->to, message->tag,
                        (struct weft_span){message->bytes, message->length});
    network->tap = add_repeat;
    return true;
}

/* Sends every kind of message, and returns how many were counted as malformed. */
static uint64_t converse(bool (*tap)(struct fake_network *, struct fake_message *))
{
    struct iof_rig rig;
    struct iof_taker taker;
    struct iof_outcome closed = {0};
    struct iof_outcome undone = {0};
    iof_rig_init(&rig);
    rig.network.tap = tap;
    iof_rig_pull(&rig, 2, 0, &taker);
    iof_rig_source(&rig, 0, STREAM(0, 1), &closed);
    iof_rig_write(&rig, 0, LETTERS);
    iof_rig_write(&rig, 0, NULL);
    CHECK_OK(weft_iof_unsubscribe(rig.proxies[2], EVERYTHING, taker.endpoint, iof_note, &undone));
    CHECK_OK(weft_iof_unpublish(taker.sink, iof_note, &undone));
    iof_rig_run(&rig);
    CHECK_TEXT(taker.text, LETTERS);
    CHECK_EQUAL(taker.ends, 1);
    CHECK_EQUAL(closed.calls, 1);
    CHECK_EQUAL(undone.calls, 2);
    uint64_t malformed = weft_iof_service_counters(rig.service)->malformed +
                         weft_iof_proxy_counters(rig.proxies[1])->malformed +
                         weft_iof_proxy_counters(rig.proxies[2])->malformed;
    iof_rig_release(&rig);
    return malformed;
}

WEFT_TEST(iof, every_truncation_of_every_message_is_counted_and_dropped)
{
    uint64_t malformed = converse(add_damaged_copies);
    CHECK_EQUAL(malformed, damaged);
    CHECK(damaged > 500);
}

WEFT_TEST(iof, repeated_messages_change_nothing)
{
    CHECK_EQUAL(converse(add_repeat), 0);
    CHECK(weft_probe_hits("iof.stale") > 10);
}

WEFT_TEST(iof, acknowledgements_of_what_was_never_sent_are_malformed)
{
    struct iof_rig rig;
    struct iof_taker fast, slow;
    stall(&rig, &fast, &slow);
    for (int closed = 0; closed < 2; closed++) {
        struct weft_iof_message ack = {WEFT_IOF_ACK, 1, .offset = closed ? 5 + RIG_WINDOW : 99,
                                       .closed = closed};
        struct weft_control *launcher = &rig.controls[0].control;
        CHECK_OK(weft_iof_send(launcher, launcher->self, WEFT_CONTROL_IOF_SERVICE, &ack));
        CHECK_OK(weft_iof_send(launcher, WEFT_NAME_PROXY(0), WEFT_CONTROL_IOF_PROXY, &ack));
    }
    iof_rig_run(&rig);
    CHECK_EQUAL(weft_probe_hits("iof.malformed"), 4);
    CHECK_EQUAL(rig.pipes[0].consumed, 5 + RIG_WINDOW);
    iof_rig_release(&rig);
}
