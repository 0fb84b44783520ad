/* Sinks, declared in proxy.h: they acknowledge only what they have written. */
#include "core/iof/proxy_state.h"

#include <inttypes.h>
#include <string.h>

#include "core/base/probe.h"
#include "core/iof/events.h"

/* One DATA message. The sources' windows bound how many wait. */
struct chunk {
    uint64_t attachment;
    struct weft_iof_stream stream;
    uint64_t offset;
    size_t length;
    size_t written;
    STAILQ_ENTRY(chunk) link;
    char bytes[];
};

struct weft_iof_sink {
    struct weft_iof_proxy *proxy;
    struct weft_iof_sink_config config;
    uint64_t handle;
    bool published;
    bool blocked; /* Until it is resumed, or its descriptor is writable. */
    bool closed;
    struct weft_watch watch;
    struct weft_deferred work;
    STAILQ_HEAD(, chunk) chunks;
};

static void drop_chunk(struct weft_iof_sink *sink)
{
    struct chunk *chunk = STAILQ_FIRST(&sink->chunks);
    STAILQ_REMOVE_HEAD(&sink->chunks, link);
    weft_free(sink->proxy->system, chunk);
}

static void unblock(struct weft_iof_sink *sink)
{
    if (sink->blocked && !sink->config.deliver) {
        sink->proxy->system->ops->unwatch(sink->proxy->system, &sink->watch);
    }
    sink->blocked = false;
}

static enum weft_status request(struct weft_iof_sink *sink, enum weft_iof_kind kind,
                                weft_iof_done *done, void *context)
{
    struct weft_iof_message message = {kind, .sink = sink->handle, .target = sink->config.endpoint};
    enum weft_status status = sink->closed
                                  ? WEFT_ERR_CLOSED
                                  : weft_iof_proxy_request(sink->proxy, message, done, context);
    if (status == WEFT_OK) {
        sink->published = kind == WEFT_IOF_PUBLISH;
    }
    return status;
}

/* A publication that was refused leaves nothing to withdraw. */
static void ignore_answer(void *, enum weft_status)
{
}

/* Returns how withdrawing its publication went. */
static enum weft_status shut(struct weft_iof_sink *sink)
{
    struct weft_system *system = sink->proxy->system;
    if (sink->closed) {
        return WEFT_OK;
    }
    enum weft_status status =
        sink->published ? request(sink, WEFT_IOF_UNPUBLISH, ignore_answer, NULL) : WEFT_OK;
    sink->closed = true;
    unblock(sink);
    weft_loop_cancel(sink->proxy->loop, &sink->work);
    while (!STAILQ_EMPTY(&sink->chunks)) {
        drop_chunk(sink);
    }
    if (sink->config.exclusive && !sink->config.deliver) {
        system->ops->close(system, sink->config.descriptor);
    }
    return status;
}

static void close_sink(struct weft_iof_sink *sink, enum weft_status outcome)
{
    struct weft_iof_proxy *proxy = sink->proxy;
    enum weft_status status = shut(sink);
    if (sink->config.closed) {
        sink->config.closed(sink->config.context, outcome);
    }
    weft_iof_report(&proxy->config, status, "cannot withdraw a sink");
}

/* Notes that the first chunk has gone further by `taken` bytes, or that its end was taken. */
static enum weft_status acknowledge(struct weft_iof_sink *sink, size_t taken)
{
    struct weft_iof_proxy *proxy = sink->proxy;
    struct chunk *chunk = STAILQ_FIRST(&sink->chunks);
    WEFT_IOF_OBSERVE(&proxy->config, weft_iof_event_write, chunk->stream,
                     (int64_t)(chunk->offset + chunk->written), (int64_t)taken,
                     weft_name_key(proxy->config.control->self), (int64_t)sink->handle);
    chunk->written += taken;
    struct weft_iof_message ack = {WEFT_IOF_ACK, chunk->attachment, .stream = chunk->stream,
                                   .offset = chunk->offset + chunk->written,
                                   .closed = chunk->length == 0};
    if (chunk->written == chunk->length) {
        drop_chunk(sink);
    }
    return weft_iof_proxy_send(proxy, &ack);
}

static enum weft_status write_descriptor(struct weft_iof_sink *sink, struct weft_span bytes,
                                         size_t *taken)
{
    struct weft_system *system = sink->proxy->system;
    enum weft_status status =
        bytes.length == 0
            ? WEFT_OK
            : system->ops->write(system, sink->config.descriptor, bytes.data, bytes.length, taken);
    if (status == WEFT_ERR_AGAIN) {
        *taken = 0;
        status = system->ops->watch(system, &sink->watch);
        sink->blocked = status == WEFT_OK;
    }
    return status;
}

/* Offers the first chunk once, and comes back for the next. */
static void work(struct weft_deferred *deferred)
{
    struct weft_iof_sink *sink = WEFT_CONTAINER_OF(deferred, struct weft_iof_sink, work);
    struct weft_iof_proxy *proxy = sink->proxy;
    const struct chunk *chunk = STAILQ_FIRST(&sink->chunks);
    if (!chunk || sink->blocked) {
        return;
    }
    struct weft_span bytes = {chunk->bytes + chunk->written, chunk->length - chunk->written};
    size_t taken = 0;
    enum weft_status status = WEFT_OK;
    if (sink->config.deliver) {
        uint64_t handle = sink->handle;
        /* Set first, so that the callback's own resume counts. */
        sink->blocked = true;
        taken = sink->config.deliver(sink->config.context, chunk->stream,
                                     chunk->offset + chunk->written, bytes);
        if (!weft_handles_find(&proxy->sinks, handle)) {
            return;
        }
        taken = WEFT_MIN(taken, bytes.length);
        sink->blocked &= taken < bytes.length;
    } else if ((status = write_descriptor(sink, bytes, &taken)) != WEFT_OK) {
        WEFT_PROBE("iof.write_failed");
        close_sink(sink, status);
        return;
    }
    if (taken < bytes.length) {
        WEFT_PROBE("iof.short_write");
    }
    if (taken > 0 || bytes.length == 0) {
        status = acknowledge(sink, taken);
    }
    weft_loop_defer(proxy->loop, deferred);
    if (bytes.length == 0 && sink->config.exclusive) {
        close_sink(sink, WEFT_OK);
    }
    weft_iof_report(&proxy->config, status, "cannot acknowledge forwarded data");
}

void weft_iof_sink_resume(struct weft_iof_sink *sink)
{
    unblock(sink);
    weft_loop_defer(sink->proxy->loop, &sink->work);
}

static void writable(struct weft_watch *watch)
{
    weft_iof_sink_resume(WEFT_CONTAINER_OF(watch, struct weft_iof_sink, watch));
}

void weft_iof_sink_take_data(struct weft_iof_sink *sink, const struct weft_iof_message *data)
{
    struct weft_iof_proxy *proxy = sink->proxy;
    if (sink->closed) {
        weft_iof_proxy_count_stale(proxy);
        return;
    }
    struct chunk *chunk = weft_alloc(proxy->system, sizeof *chunk + data->payload.length);
    if (!chunk) {
        close_sink(sink, WEFT_ERR_MEMORY);
        weft_iof_report(&proxy->config, WEFT_ERR_MEMORY, "cannot hold forwarded data");
        return;
    }
    *chunk = (struct chunk){.attachment = data->handle,
                            .stream = data->stream,
                            .offset = data->offset,
                            .length = data->payload.length};
    memcpy(chunk->bytes, data->payload.data, chunk->length);
    STAILQ_INSERT_TAIL(&sink->chunks, chunk, link);
    weft_loop_defer(proxy->loop, &sink->work);
}

enum weft_status weft_iof_sink_create(struct weft_iof_proxy *proxy,
                                      const struct weft_iof_sink_config *config,
                                      struct weft_iof_sink **sink)
{
    if (!weft_iof_selector_valid(config->endpoint) ||
        (!config->deliver && config->descriptor < 0)) {
        return WEFT_ERR_ARGUMENT;
    }
    struct weft_iof_sink *created = weft_calloc(proxy->system, 1, sizeof *created);
    if (!created ||
        weft_handles_add(&proxy->sinks, proxy->system, created, &created->handle) != WEFT_OK) {
        weft_free(proxy->system, created);
        return WEFT_ERR_MEMORY;
    }
    created->proxy = proxy;
    created->config = *config;
    created->watch = (struct weft_watch){config->descriptor, true, writable};
    created->work.run = work;
    STAILQ_INIT(&created->chunks);
    *sink = created;
    return WEFT_OK;
}

void weft_iof_sink_destroy(struct weft_iof_sink *sink)
{
    if (sink) {
        struct weft_iof_proxy *proxy = sink->proxy;
        enum weft_status status = shut(sink);
        weft_loop_cancel(proxy->loop, &sink->work);
        weft_handles_remove(&proxy->sinks, sink->handle);
        weft_free(proxy->system, sink);
        weft_iof_report(&proxy->config, status, "cannot withdraw a sink");
    }
}

enum weft_status weft_iof_publish(struct weft_iof_sink *sink, weft_iof_done *done, void *context)
{
    return request(sink, WEFT_IOF_PUBLISH, done, context);
}

enum weft_status weft_iof_unpublish(struct weft_iof_sink *sink, weft_iof_done *done, void *context)
{
    return request(sink, WEFT_IOF_UNPUBLISH, done, context);
}

enum weft_status weft_iof_pull(struct weft_iof_sink *sink, struct weft_iof_selector origin,
                               weft_iof_done *done, void *context)
{
    enum weft_status status = weft_iof_publish(sink, NULL, NULL);
    return status == WEFT_OK
               ? weft_iof_subscribe(sink->proxy, origin, sink->config.endpoint, done, context)
               : status;
}

void weft_iof_sink_describe(const struct weft_iof_sink *sink, struct weft_text *text)
{
    const struct chunk *chunk = STAILQ_FIRST(&sink->chunks);
    if (chunk) {
        weft_text_printf(text, "waits to write stream %d of %s from byte %" PRIu64 "\n",
                         chunk->stream.tag, weft_name_format(chunk->stream.origin).text,
                         chunk->offset + chunk->written);
    }
}
