#include "tests/unit/core/iof/rig.h"

#include <stdio.h>
#include <string.h>

static struct iof_pipe *pipe_of(struct weft_system *system, int descriptor)
{
    struct iof_pipe *pipe =
        &WEFT_CONTAINER_OF(system, struct iof_rig, fake.system)->pipes[descriptor];
    CHECK(!pipe->closed);
    return pipe;
}

static void append(char *text, const void *data, size_t length)
{
    CHECK(strlen(text) + length < RIG_BYTES);
    memcpy(text + strlen(text), data, length);
}

static enum weft_status watch(struct weft_system *system, struct weft_watch *wanted)
{
    struct iof_pipe *pipe = pipe_of(system, wanted->descriptor);
    CHECK(!pipe->watch);
    pipe->watch = wanted;
    return WEFT_OK;
}

static void unwatch(struct weft_system *system, struct weft_watch *wanted)
{
    struct iof_pipe *pipe = pipe_of(system, wanted->descriptor);
    CHECK(pipe->watch == wanted);
    pipe->watch = NULL;
}

static unsigned dispatch(struct weft_system *system)
{
    unsigned called = 0;
    for (int i = 0; i < RIG_PIPES; i++) {
        struct iof_pipe *pipe = &WEFT_CONTAINER_OF(system, struct iof_rig, fake.system)->pipes[i];
        if (pipe->watch && (pipe->hung_up ||
                            (pipe->watch->writing ? pipe->room > 0 : pipe->text[pipe->consumed]))) {
            pipe->watch->ready(pipe->watch);
            called++;
        }
    }
    return called;
}

static enum weft_status read_pipe(struct weft_system *system, int descriptor, void *buffer,
                                  size_t capacity, size_t *length)
{
    struct iof_pipe *pipe = pipe_of(system, descriptor);
    *length = WEFT_MIN(capacity, strlen(pipe->text) - pipe->consumed);
    memcpy(buffer, pipe->text + pipe->consumed, *length);
    pipe->consumed += *length;
    return *length > 0 || pipe->hung_up ? WEFT_OK : WEFT_ERR_AGAIN;
}

static enum weft_status write_pipe(struct weft_system *system, int descriptor, const void *data,
                                   size_t length, size_t *written)
{
    struct iof_pipe *pipe = pipe_of(system, descriptor);
    if (pipe->hung_up || pipe->room == 0) {
        return pipe->hung_up ? WEFT_ERR_CLOSED : WEFT_ERR_AGAIN;
    }
    *written = WEFT_MIN(length, pipe->room);
    pipe->room -= *written;
    append(pipe->text, data, *written);
    return WEFT_OK;
}

static void close_pipe(struct weft_system *system, int descriptor)
{
    struct iof_pipe *pipe = pipe_of(system, descriptor);
    CHECK(!pipe->watch);
    pipe->closed = true;
}

static void failed(void *owner, enum weft_status, const char *message)
{
    snprintf(((struct iof_rig *)owner)->failure, RIG_BYTES, "%s", message);
}

void iof_note(void *context, enum weft_status status)
{
    struct iof_outcome *outcome = context;
    *outcome = (struct iof_outcome){outcome->calls + 1, status};
}

void iof_rig_init(struct iof_rig *rig)
{
    memset(rig, 0, sizeof *rig);
    fake_system_init(&rig->fake);
    rig->fake.ops.watch = watch;
    rig->fake.ops.unwatch = unwatch;
    rig->fake.ops.dispatch = dispatch;
    rig->fake.ops.read = read_pipe;
    rig->fake.ops.write = write_pipe;
    rig->fake.ops.close = close_pipe;
    fake_network_init(&rig->network, &rig->fake.loop);
    for (uint32_t i = 0; i < RIG_PROXIES; i++) {
        fake_control_init(&rig->controls[i], &rig->network,
                          (struct weft_name){WEFT_JOB_DAEMONS, i});
        struct weft_iof_config config = {&rig->controls[i].control, failed, rig,
                                         .window_bytes = RIG_WINDOW};
        CHECK_OK(weft_iof_proxy_create(&config, &rig->proxies[i]));
        CHECK_OK(i == 0 ? weft_iof_service_create(&config, &rig->service) : WEFT_OK);
    }
}

void iof_rig_release(struct iof_rig *rig)
{
    for (int i = 0; i < RIG_PROXIES; i++) {
        weft_iof_proxy_destroy(rig->proxies[i]);
    }
    weft_iof_service_destroy(rig->service);
    fake_network_release(&rig->network);
    CHECK_EQUAL(rig->fake.live_allocations, 0);
    CHECK(weft_loop_settle(&rig->fake.loop) == WEFT_NEVER);
}

void iof_rig_run(struct iof_rig *rig)
{
    fake_system_run(&rig->fake, 0);
}

struct weft_iof_source *iof_rig_source(struct iof_rig *rig, int pipe, struct weft_iof_stream stream,
                                       struct iof_outcome *closed)
{
    struct weft_iof_source_config config = {stream, pipe, .closed = closed ? iof_note : NULL,
                                            .context = closed};
    struct weft_iof_source *source;
    CHECK_OK(weft_iof_source_create(rig->proxies[1], &config, &source));
    return source;
}

void iof_rig_write(struct iof_rig *rig, int pipe, const char *text)
{
    if (text) {
        append(rig->pipes[pipe].text, text, strlen(text));
    }
    rig->pipes[pipe].hung_up = !text;
    iof_rig_run(rig);
}

static size_t deliver(void *context, struct weft_iof_stream, uint64_t offset,
                      struct weft_span bytes)
{
    struct iof_taker *taker = context;
    size_t taken = WEFT_MIN(bytes.length, taker->room);
    taker->first_offset = taker->text[0] ? taker->first_offset : offset;
    taker->room -= taken;
    taker->ends += bytes.length == 0;
    append(taker->text, bytes.data, taken);
    if (taker->destroys_itself) {
        weft_iof_sink_destroy(taker->sink);
    }
    return taken;
}

void iof_rig_taker(struct iof_rig *rig, int proxy, uint32_t id, struct iof_taker *taker)
{
    *taker = (struct iof_taker){.endpoint = SELECT(EXACT, 100 + id, 9), .room = RIG_BYTES};
    struct weft_iof_sink_config config = {taker->endpoint, deliver, .context = taker};
    CHECK_OK(weft_iof_sink_create(rig->proxies[proxy], &config, &taker->sink));
}

void iof_rig_pull(struct iof_rig *rig, int proxy, uint32_t id, struct iof_taker *taker)
{
    iof_rig_taker(rig, proxy, id, taker);
    CHECK_OK(weft_iof_pull(taker->sink, SELECT(ANY, 0, WEFT_IOF_ANY_TAG), NULL, NULL));
    iof_rig_run(rig);
}

void iof_rig_feed(struct iof_rig *rig, struct iof_taker *taker, size_t room)
{
    taker->room = room;
    weft_iof_sink_resume(taker->sink);
    iof_rig_run(rig);
}
