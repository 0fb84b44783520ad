/* Sources and sinks. */
#include <string.h>

#include "tests/unit/core/iof/rig.h"

static struct weft_iof_sink *pull_to_pipe(struct iof_rig *rig, int pipe, bool exclusive,
                                          struct iof_outcome *closed)
{
    struct weft_iof_sink *sink;
    struct weft_iof_sink_config config = {
        SELECT(EXACT, 0, WEFT_IOF_STDIN), NULL, pipe, exclusive, iof_note, closed};
    CHECK_OK(weft_iof_sink_create(rig->proxies[2], &config, &sink));
    CHECK_OK(weft_iof_pull(sink, SELECT(ANY, 0, WEFT_IOF_ANY_TAG), NULL, NULL));
    rig->pipes[pipe].room = RIG_BYTES;
    return sink;
}

WEFT_TEST(iof_sink, the_end_follows_the_last_byte_and_closes_only_an_exclusive_descriptor)
{
    struct iof_rig rig;
    struct iof_outcome input = {0}, output = {0}, source = {0};
    iof_rig_init(&rig);
    struct weft_iof_sink *sink = pull_to_pipe(&rig, 1, true, &input);
    pull_to_pipe(&rig, 2, false, &output);
    rig.pipes[1].room = 3;
    iof_rig_source(&rig, 0, STREAM(5, 0), &source);
    iof_rig_write(&rig, 0, "short writes");
    iof_rig_write(&rig, 0, NULL);
    CHECK_TEXT(rig.pipes[1].text, "sho");
    CHECK(!rig.pipes[1].closed && source.calls == 0);

    rig.pipes[1].room = RIG_BYTES;
    iof_rig_run(&rig);
    CHECK_TEXT(rig.pipes[1].text, "short writes");
    CHECK(rig.pipes[0].closed && rig.pipes[1].closed && !rig.pipes[2].closed);
    CHECK(input.calls == 1 && output.calls == 0 && source.calls == 1);
    CHECK_STATUS(weft_iof_publish(sink, NULL, NULL), WEFT_ERR_CLOSED);
    iof_rig_release(&rig);
    CHECK(!rig.pipes[2].closed);
}

WEFT_TEST(iof_sink, a_failed_write_closes_it_and_frees_the_stream)
{
    struct iof_rig rig;
    struct iof_outcome closed = {0};
    iof_rig_init(&rig);
    pull_to_pipe(&rig, 1, false, &closed);
    rig.pipes[1].hung_up = true;
    iof_rig_source(&rig, 0, STREAM(0, 1), NULL);
    iof_rig_write(&rig, 0, "far more than one window can hold");
    CHECK_STATUS(closed.status, WEFT_ERR_CLOSED);
    CHECK_EQUAL(rig.pipes[0].consumed, strlen(rig.pipes[0].text));
    iof_rig_release(&rig);
}

WEFT_TEST(iof_source, flush_waits_for_what_is_still_in_the_pipe)
{
    struct iof_rig rig;
    struct iof_taker taker;
    struct iof_outcome flushed = {0};
    iof_rig_init(&rig);
    iof_rig_pull(&rig, 2, 0, &taker);
    taker.room = 0;
    struct weft_iof_source *source = iof_rig_source(&rig, 0, STREAM(0, 1), NULL);
    iof_rig_write(&rig, 0, "twenty bytes in all.");
    CHECK_OK(weft_iof_flush(source, iof_note, &flushed));
    iof_rig_feed(&rig, &taker, 19);
    CHECK_EQUAL(flushed.calls, 0);
    iof_rig_write(&rig, 0, "later");
    iof_rig_feed(&rig, &taker, 1);
    CHECK_EQUAL(flushed.calls, 1);
    CHECK_OK(flushed.status);

    CHECK_OK(weft_iof_flush(source, iof_note, &flushed));
    weft_iof_source_destroy(source);
    CHECK_STATUS(flushed.status, WEFT_ERR_CANCELLED);
    iof_rig_feed(&rig, &taker, RIG_BYTES);
    CHECK_EQUAL(taker.ends, 1);
    iof_rig_release(&rig);
}

static void open_lines(struct iof_rig *rig, struct iof_taker *taker)
{
    iof_rig_init(rig);
    iof_rig_pull(rig, 0, 0, taker);
    for (int i = 0; i < 2; i++) {
        struct weft_iof_source *source;
        struct weft_iof_source_config config = {STREAM((uint32_t)i, 1), i, .lines = true};
        CHECK_OK(weft_iof_source_create(rig->proxies[1], &config, &source));
    }
}

WEFT_TEST(iof_source, an_unfinished_line_waits_briefly_for_its_end)
{
    struct iof_rig rig;
    struct iof_taker taker;
    open_lines(&rig, &taker);
    iof_rig_write(&rig, 0, "a\nbb");
    iof_rig_write(&rig, 1, "c\n");
    iof_rig_write(&rig, 0, "b\nname? ");
    CHECK_TEXT(taker.text, "a\nc\nbbb\n");
    fake_system_run(&rig.fake, 20 * MILLISECOND);
    CHECK_TEXT(taker.text, "a\nc\nbbb\nname? ");
    iof_rig_release(&rig);
}

WEFT_TEST(iof_source, a_full_window_tears_no_line)
{
    struct iof_rig rig;
    struct iof_taker taker;
    open_lines(&rig, &taker);
    taker.room = 0;
    iof_rig_write(&rig, 0, "thirteen long\nsecond\n");
    fake_system_run(&rig.fake, 500 * MILLISECOND);
    iof_rig_write(&rig, 1, "other\n");
    iof_rig_feed(&rig, &taker, RIG_BYTES);
    CHECK_TEXT(taker.text, "thirteen long\nother\nsecond\n");
    iof_rig_release(&rig);
}

WEFT_TEST(iof_source, finish_ends_a_stream_that_is_still_open_and_silence_costs_nothing)
{
    struct iof_rig rig;
    struct iof_outcome closed = {0};
    struct weft_iof_source *quiet;
    iof_rig_init(&rig);
    struct weft_iof_source_config config = {STREAM(0, 2),       1,
                                            .borrowed = true,   .quiet_if_empty = true,
                                            .closed = iof_note, .context = &closed};
    CHECK_OK(weft_iof_source_create(rig.proxies[1], &config, &quiet));
    CHECK_STATUS(weft_iof_source_create(rig.proxies[1], &config, &quiet), WEFT_ERR_DUPLICATE);
    CHECK(weft_iof_source_find(rig.proxies[1], config.stream) == quiet);
    config.stream.tag = WEFT_IOF_ANY_TAG;
    CHECK_STATUS(weft_iof_source_create(rig.proxies[1], &config, &quiet), WEFT_ERR_ARGUMENT);
    weft_iof_source_finish(quiet);
    iof_rig_run(&rig);
    CHECK(closed.calls == 1 && rig.controls[1].sent == 0 && !rig.pipes[1].closed);

    weft_iof_source_finish(iof_rig_source(&rig, 0, STREAM(0, 1), &closed));
    iof_rig_run(&rig);
    CHECK(closed.calls == 2 && rig.controls[1].sent == 1 && rig.controls[0].sent == 1);
    iof_rig_release(&rig);
}

WEFT_TEST(iof_source, the_death_of_the_service_completes_everything)
{
    struct iof_rig rig;
    struct iof_outcome outcomes[3] = {0};
    iof_rig_init(&rig);
    struct weft_iof_source *source = iof_rig_source(&rig, 0, STREAM(0, 1), &outcomes[0]);
    fake_network_hold(&rig.network, true);
    iof_rig_write(&rig, 0, "text");
    CHECK_OK(weft_iof_flush(source, iof_note, &outcomes[1]));
    CHECK_OK(weft_iof_push(source, SELECT(ANY, 0, 0), iof_note, &outcomes[2]));
    fake_control_kill(&rig.controls[0], true);
    fake_network_hold(&rig.network, false);
    iof_rig_run(&rig);
    for (size_t i = 0; i < WEFT_COUNT_OF(outcomes); i++) {
        CHECK_EQUAL(outcomes[i].calls, 1);
        CHECK_STATUS(outcomes[i].status, WEFT_ERR_PEER_DIED);
    }
    CHECK_STATUS(weft_iof_push(source, SELECT(ANY, 0, 0), NULL, NULL), WEFT_ERR_PEER_DIED);
    iof_rig_release(&rig);
}

WEFT_TEST(iof_sink, needs_a_valid_endpoint_and_somewhere_to_put_its_bytes)
{
    struct iof_rig rig;
    struct weft_iof_sink *sink;
    iof_rig_init(&rig);
    const struct weft_iof_sink_config bad[] = {{SELECT(EXACT, 0, -2), NULL, 1},
                                               {SELECT(EXACT, 0, 1), NULL, -1}};
    for (size_t i = 0; i < WEFT_COUNT_OF(bad); i++) {
        CHECK_STATUS(weft_iof_sink_create(rig.proxies[2], &bad[i], &sink), WEFT_ERR_ARGUMENT);
    }
    CHECK_STATUS(weft_iof_subscribe(rig.proxies[2], SELECT(ANY, 0, 1), bad[0].endpoint, NULL, NULL),
                 WEFT_ERR_ARGUMENT);
    iof_rig_release(&rig);
}

WEFT_TEST(iof_source, a_proxy_says_what_it_waits_for)
{
    struct iof_rig rig;
    iof_rig_init(&rig);
    struct weft_iof_source *gone = iof_rig_source(&rig, 1, STREAM(1, 1), NULL);
    struct weft_iof_source *source = iof_rig_source(&rig, 0, STREAM(0, 1), NULL);
    iof_rig_source(&rig, 2, STREAM(2, 1), NULL);
    weft_iof_source_destroy(gone);
    iof_rig_write(&rig, 0, "heard");
    fake_network_hold(&rig.network, true);
    iof_rig_write(&rig, 0, "held");
    CHECK_OK(weft_iof_push(source, SELECT(ANY, 0, 0), NULL, NULL));
    struct weft_text text = {&rig.fake.system};
    weft_iof_proxy_describe(rig.proxies[1], &text);
    CHECK_TEXT(text.data, "waits for stream 1 of rank 0 to be acknowledged from byte 5\n"
                          "waits for the forwarding service to answer 1 requests\n");
    weft_text_release(&text);
    fake_network_hold(&rig.network, false);
    iof_rig_run(&rig);
    iof_rig_release(&rig);
}
