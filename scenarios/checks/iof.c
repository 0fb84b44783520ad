/*
 * Checks forwarding: an attached sink gets each byte once and in order, no byte is acknowledged
 * before every attached sink has it, acknowledgements never go back, and the window holds.
 */
#include "scenarios/checks/iof.h"

#include <inttypes.h>

#include "core/iof/events.h"
#include "scenarios/checks/checker.h"

struct stream_key {
    uint64_t job;
    int64_t origin;
    int64_t tag;
};

struct sink_key {
    struct stream_key stream;
    int64_t proxy;
    int64_t sink;
};

/* What one sink has had of one stream. */
struct sink {
    struct sink_key key;
    bool attached;
    bool ended;
    int64_t written;
    /* Where each attachment began. What was on its way before a detachment may still be written. */
    int64_t *starts;
    size_t start_count;
    size_t start_capacity;
    size_t starts_passed;
    LIST_ENTRY(sink) of_stream; /* While it is attached. */
    UT_hash_handle hh;
};

struct stream {
    struct stream_key key;
    int64_t sent;
    int64_t acknowledged;
    bool ended;
    LIST_HEAD(, sink) attached;
    UT_hash_handle hh;
};

struct checker {
    struct stream *streams;
    struct sink *sinks;
};

WEFT_PRINTF(3, 4)
static void breach(struct weft_actor *actor, const struct weft_event *event, const char *format,
                   ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *what = weft_string_vformat(format, arguments);
    va_end(arguments);
    weft_verdict_fail(actor->engine, WEFT_FAILURE_INVARIANT,
                      "stream %" PRId64 " of %s, at byte %" PRId64 ": %s", event->values[1],
                      weft_name_format(weft_name_from_key(event->values[0])).text, event->values[2],
                      what);
    free(what);
}

static struct stream *stream_of(struct checker *checker, const struct weft_event *event)
{
    struct stream_key key = {*(const uint64_t *)event->detail, event->values[0], event->values[1]};
    struct stream *stream;
    WEFT_RECORD_OF(checker->streams, &key, stream);
    return stream;
}

/* `names` points to the event's two fields that name the sink. */
static struct sink *sink_of(struct checker *checker, const struct stream *stream,
                            const int64_t *names)
{
    struct sink_key key = {stream->key, names[0], names[1]};
    struct sink *sink;
    WEFT_RECORD_OF(checker->sinks, &key, sink);
    return sink;
}

static void sent(void *context, struct weft_actor *actor, const struct weft_event *event)
{
    struct stream *stream = stream_of(context, event);
    int64_t length = event->values[3];
    int64_t window = event->values[4];
    if (stream->ended || event->values[2] != stream->sent) {
        breach(actor, event, "the source had sent %" PRId64 " bytes%s", stream->sent,
               stream->ended ? " and the end" : "");
    } else if (stream->sent + length - stream->acknowledged > window) {
        breach(actor, event, "more than the window of %" PRId64 " bytes is outstanding", window);
    }
    stream->sent += length;
    stream->ended = length == 0;
}

static void acknowledged(void *context, struct weft_actor *actor, const struct weft_event *event)
{
    struct stream *stream = stream_of(context, event);
    int64_t offset = event->values[2];
    if (offset < stream->acknowledged || offset > stream->sent) {
        breach(actor, event,
               "acknowledged, after %" PRId64 " bytes were acknowledged and %" PRId64 " sent",
               stream->acknowledged, stream->sent);
    }
    stream->acknowledged = offset;
    const struct sink *sink;
    LIST_FOREACH(sink, &stream->attached, of_stream) {
        int64_t has = WEFT_MAX(sink->written, sink->starts[sink->start_count - 1]);
        if (has < offset || (event->values[3] && !sink->ended)) {
            breach(actor, event, "acknowledged, though a sink in %s has had only %" PRId64 " bytes",
                   weft_name_format(weft_name_from_key(sink->key.proxy)).text, has);
        }
    }
}

static void attached(void *context, struct weft_actor *actor, const struct weft_event *event)
{
    struct stream *stream = stream_of(context, event);
    struct sink *sink = sink_of(context, stream, &event->values[3]);
    if (sink->attached) {
        breach(actor, event, "attached twice to one sink");
        return;
    }
    WEFT_RESERVE(sink->starts, sink->start_capacity, sink->start_count + 1);
    sink->starts[sink->start_count++] = event->values[2];
    sink->attached = true;
    LIST_INSERT_HEAD(&stream->attached, sink, of_stream);
}

static void detached(void *context, struct weft_actor *actor, const struct weft_event *event)
{
    struct sink *sink = sink_of(context, stream_of(context, event), &event->values[3]);
    if (!sink->attached) {
        breach(actor, event, "detached from a sink that it was not attached to");
        return;
    }
    sink->attached = false;
    LIST_REMOVE(sink, of_stream);
}

static void written(void *context, struct weft_actor *actor, const struct weft_event *event)
{
    struct stream *stream = stream_of(context, event);
    struct sink *sink = sink_of(context, stream, &event->values[4]);
    int64_t offset = event->values[2];
    int64_t length = event->values[3];
    bool follows = sink->starts_passed > 0 && offset == sink->written;
    while (sink->starts_passed < sink->start_count && sink->starts[sink->starts_passed] <= offset) {
        follows |= sink->starts[sink->starts_passed++] == offset && offset >= sink->written;
    }
    if (!follows || sink->ended) {
        breach(actor, event, "given to a sink that had taken it up to byte %" PRId64 "%s",
               sink->written, sink->ended ? " and its end" : "");
    } else if (offset + length > stream->sent) {
        breach(actor, event, "a sink took bytes beyond the %" PRId64 " sent", stream->sent);
    }
    sink->written = offset + length;
    sink->ended = length == 0;
}

void *weft_iof_checker_start(struct weft_engine *engine)
{
    struct checker *checker = WEFT_NEW(struct checker);
    weft_journal_listen(engine, &weft_iof_event_send, sent, checker);
    weft_journal_listen(engine, &weft_iof_event_acked, acknowledged, checker);
    weft_journal_listen(engine, &weft_iof_event_attach, attached, checker);
    weft_journal_listen(engine, &weft_iof_event_detach, detached, checker);
    weft_journal_listen(engine, &weft_iof_event_write, written, checker);
    return checker;
}

static void free_sink(struct sink *sink)
{
    free(sink->starts);
    free(sink);
}

void weft_iof_checker_destroy(void *state)
{
    struct checker *checker = state;
    WEFT_HASH_DRAIN(checker->streams, free);
    WEFT_HASH_DRAIN(checker->sinks, free_sink);
    free(checker);
}

WEFT_CHECKER(iof, run->world.engine);
