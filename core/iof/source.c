/* Sources, declared in proxy.h: they read a descriptor, no faster than the sinks take it. */
#include "core/iof/proxy_state.h"

#include <inttypes.h>
#include <string.h>

#include "core/base/probe.h"
#include "core/iof/events.h"

enum {
    CHUNK_BYTES = 16384,
    /* An unfinished line is held back this long, if it is no longer than this. */
    LINE_WAIT_NS = 20000000,
    LINE_BYTES_MAX = CHUNK_BYTES / 2,
};

#define NOT_YET_DRY UINT64_MAX

struct flush {
    uint64_t offset; /* What must be acknowledged. */
    weft_iof_done *done;
    void *context;
    STAILQ_ENTRY(flush) link;
};

struct weft_iof_source {
    struct weft_iof_proxy *proxy;
    struct weft_iof_source_config config;
    uint64_t handle;
    struct weft_iof_entry entry;
    uint64_t sent;
    uint64_t acked;
    struct weft_watch watch;
    bool watched;
    bool finishing; /* Running dry ends it. */
    bool ended;     /* The descriptor is let go, and the end is sent or cannot be. */
    bool over;      /* `outcome` is known. */
    bool reported;
    enum weft_status outcome;
    char *line; /* Read, and held back. */
    size_t line_bytes;
    struct weft_timer line_timer;
    struct weft_deferred work;
    STAILQ_HEAD(, flush) flushes;
};

static enum weft_status set_watched(struct weft_iof_source *source, bool watched)
{
    struct weft_system *system = source->proxy->system;
    enum weft_status status = WEFT_OK;
    if (watched && !source->watched) {
        status = system->ops->watch(system, &source->watch);
    } else if (!watched && source->watched) {
        system->ops->unwatch(system, &source->watch);
    }
    source->watched = watched && status == WEFT_OK;
    return status;
}

static void let_go(struct weft_iof_source *source)
{
    struct weft_system *system = source->proxy->system;
    if (!source->ended) {
        source->ended = true;
        set_watched(source, false);
        if (!source->config.borrowed) {
            system->ops->close(system, source->config.descriptor);
        }
    }
    weft_timer_stop(source->proxy->loop, &source->line_timer);
}

static void conclude(struct weft_iof_source *source, enum weft_status outcome)
{
    let_go(source);
    if (!source->over) {
        source->over = true;
        source->outcome = outcome;
        weft_loop_defer(source->proxy->loop, &source->work);
    }
}

static void send_bytes(struct weft_iof_source *source, const void *data, size_t length)
{
    struct weft_iof_proxy *proxy = source->proxy;
    struct weft_iof_stream stream = source->config.stream;
    if (source->over) {
        return;
    }
    enum weft_status status = weft_iof_proxy_send(
        proxy, &(struct weft_iof_message){WEFT_IOF_DATA, source->handle, .stream = stream,
                                          .offset = source->sent, .payload = {data, length}});
    if (status != WEFT_OK) {
        conclude(source, status);
        return;
    }
    WEFT_IOF_OBSERVE(&proxy->config, weft_iof_event_send, stream, (int64_t)source->sent,
                     (int64_t)length, proxy->config.window_bytes);
    source->sent += length;
}

static void forget_line(struct weft_iof_source *source)
{
    weft_free(source->proxy->system, source->line);
    source->line = NULL;
    source->line_bytes = 0;
}

static void send_line(struct weft_iof_source *source)
{
    if (source->line) {
        send_bytes(source, source->line, source->line_bytes);
        forget_line(source);
    }
    weft_timer_stop(source->proxy->loop, &source->line_timer);
}

static void line_is_due(struct weft_timer *timer)
{
    WEFT_PROBE("iof.unfinished_line");
    send_line(WEFT_CONTAINER_OF(timer, struct weft_iof_source, line_timer));
}

/* Sends what was read, which starts with the line held back, less any new unfinished line. */
static void send_chunk(struct weft_iof_source *source, const char *chunk, size_t length)
{
    struct weft_iof_proxy *proxy = source->proxy;
    forget_line(source);
    size_t tail = 0;
    while (source->config.lines && tail < length && tail <= LINE_BYTES_MAX &&
           chunk[length - 1 - tail] != '\n') {
        tail++;
    }
    if (tail > 0 && tail <= WEFT_MIN((uint32_t)LINE_BYTES_MAX, proxy->config.window_bytes / 2)) {
        /* Without memory to hold it back, the line is merely torn. */
        source->line = weft_duplicate(proxy->system, chunk + length - tail, tail);
        source->line_bytes = source->line ? tail : 0;
    }
    if (length > source->line_bytes) {
        weft_timer_stop(proxy->loop, &source->line_timer);
        send_bytes(source, chunk, length - source->line_bytes);
    }
}

static void end_stream(struct weft_iof_source *source)
{
    send_line(source);
    if (source->sent == 0 && source->config.quiet_if_empty) {
        conclude(source, WEFT_OK);
    }
    send_bytes(source, NULL, 0);
    let_go(source);
}

static void ran_dry(struct weft_iof_source *source)
{
    struct flush *flush;
    STAILQ_FOREACH(flush, &source->flushes, link) {
        if (flush->offset == NOT_YET_DRY) {
            send_line(source);
            flush->offset = source->sent;
        }
    }
    /* Only now is it the writer, and not a full window, that keeps the line unfinished. */
    if (source->line && !source->over && !weft_timer_running(&source->line_timer)) {
        weft_timer_start(source->proxy->loop, &source->line_timer, LINE_WAIT_NS);
    }
}

static void read_all(struct weft_iof_source *source)
{
    struct weft_system *system = source->proxy->system;
    char chunk[CHUNK_BYTES];
    while (!source->ended) {
        size_t held = source->line_bytes;
        size_t room = source->proxy->config.window_bytes - (source->sent - source->acked) - held;
        if (room == 0) {
            WEFT_PROBE("iof.window_full");
            set_watched(source, false);
            return;
        }
        size_t length = 0;
        enum weft_status status = system->ops->read(system, source->config.descriptor, chunk + held,
                                                    WEFT_MIN(room, sizeof chunk - held), &length);
        if (status == WEFT_OK && length > 0) {
            if (held > 0) {
                memcpy(chunk, source->line, held);
            }
            send_chunk(source, chunk, held + length);
        } else if (status != WEFT_ERR_AGAIN || source->finishing) {
            end_stream(source);
        } else {
            status = set_watched(source, true);
            if (status != WEFT_OK) {
                conclude(source, status);
            }
            break;
        }
    }
    ran_dry(source);
}

static void complete_flush(struct weft_iof_source *source, enum weft_status status)
{
    struct flush *first = STAILQ_FIRST(&source->flushes);
    struct flush flush = *first;
    STAILQ_REMOVE_HEAD(&source->flushes, link);
    weft_free(source->proxy->system, first);
    flush.done(flush.context, status);
}

/* Makes one callback at most, and that last, since it may destroy the source. */
static void work(struct weft_deferred *deferred)
{
    struct weft_iof_source *source = WEFT_CONTAINER_OF(deferred, struct weft_iof_source, work);
    read_all(source);
    const struct flush *flush = STAILQ_FIRST(&source->flushes);
    if (source->over && !source->reported) {
        source->reported = true;
        weft_loop_defer(source->proxy->loop, deferred);
        weft_iof_report(&source->proxy->config, source->outcome, "cannot forward a stream");
    } else if (flush && (source->over || flush->offset <= source->acked)) {
        weft_loop_defer(source->proxy->loop, deferred);
        complete_flush(source, source->outcome);
    } else if (source->over && source->config.closed) {
        weft_iof_done *closed = source->config.closed;
        source->config.closed = NULL;
        closed(source->config.context, source->outcome);
    }
}

static void readable(struct weft_watch *watch)
{
    struct weft_iof_source *source = WEFT_CONTAINER_OF(watch, struct weft_iof_source, watch);
    weft_loop_defer(source->proxy->loop, &source->work);
}

void weft_iof_source_take_ack(struct weft_iof_source *source, const struct weft_iof_message *ack)
{
    struct weft_iof_proxy *proxy = source->proxy;
    if (ack->offset > source->sent ||
        (ack->closed && (!source->ended || ack->offset != source->sent))) {
        WEFT_PROBE("iof.malformed");
        proxy->counters.malformed++;
        return;
    }
    if (source->over || ack->offset < source->acked + !ack->closed) {
        weft_iof_proxy_count_stale(proxy);
        return;
    }
    source->acked = ack->offset;
    WEFT_IOF_OBSERVE(&proxy->config, weft_iof_event_acked, source->config.stream,
                     (int64_t)ack->offset, ack->closed);
    if (ack->closed) {
        conclude(source, WEFT_OK);
    }
    weft_loop_defer(proxy->loop, &source->work);
}

void weft_iof_source_abandon(struct weft_iof_source *source)
{
    conclude(source, WEFT_ERR_PEER_DIED);
}

struct weft_iof_source *weft_iof_source_find(const struct weft_iof_proxy *proxy,
                                             struct weft_iof_stream stream)
{
    struct weft_iof_entry *entry =
        weft_iof_index_match(&proxy->by_stream, weft_iof_selector_of(stream), NULL);
    return entry ? WEFT_CONTAINER_OF(entry, struct weft_iof_source, entry) : NULL;
}

enum weft_status weft_iof_source_create(struct weft_iof_proxy *proxy,
                                        const struct weft_iof_source_config *config,
                                        struct weft_iof_source **source)
{
    if (config->stream.tag < 0) {
        return WEFT_ERR_ARGUMENT;
    }
    if (weft_iof_source_find(proxy, config->stream)) {
        return WEFT_ERR_DUPLICATE;
    }
    struct weft_iof_source *created = weft_calloc(proxy->system, 1, sizeof *created);
    if (!created ||
        weft_handles_add(&proxy->sources, proxy->system, created, &created->handle) != WEFT_OK) {
        weft_free(proxy->system, created);
        return WEFT_ERR_MEMORY;
    }
    created->proxy = proxy;
    created->config = *config;
    created->watch = (struct weft_watch){config->descriptor, false, readable};
    created->line_timer.fire = line_is_due;
    created->work.run = work;
    STAILQ_INIT(&created->flushes);
    enum weft_status status = set_watched(created, true);
    if (status != WEFT_OK) {
        weft_handles_remove(&proxy->sources, created->handle);
        weft_free(proxy->system, created);
        return status;
    }
    weft_iof_index_add(&proxy->by_stream, &created->entry, weft_iof_selector_of(config->stream));
    *source = created;
    return WEFT_OK;
}

void weft_iof_source_finish(struct weft_iof_source *source)
{
    source->finishing = true;
    weft_loop_defer(source->proxy->loop, &source->work);
}

void weft_iof_source_destroy(struct weft_iof_source *source)
{
    if (!source) {
        return;
    }
    struct weft_iof_proxy *proxy = source->proxy;
    bool was_over = source->over;
    if (!source->ended) {
        end_stream(source);
    }
    enum weft_status lost = was_over ? WEFT_OK : source->outcome;
    weft_handles_remove(&proxy->sources, source->handle);
    weft_iof_index_remove(&proxy->by_stream, &source->entry);
    while (!STAILQ_EMPTY(&source->flushes)) {
        complete_flush(source, WEFT_ERR_CANCELLED);
    }
    weft_loop_cancel(proxy->loop, &source->work);
    forget_line(source);
    weft_free(proxy->system, source);
    weft_iof_report(&proxy->config, lost, "cannot end a stream");
}

enum weft_status weft_iof_flush(struct weft_iof_source *source, weft_iof_done *done, void *context)
{
    struct flush *flush = weft_alloc(source->proxy->system, sizeof *flush);
    if (!flush) {
        return WEFT_ERR_MEMORY;
    }
    *flush = (struct flush){.offset = NOT_YET_DRY, .done = done, .context = context};
    STAILQ_INSERT_TAIL(&source->flushes, flush, link);
    weft_loop_defer(source->proxy->loop, &source->work);
    return WEFT_OK;
}

enum weft_status weft_iof_push(struct weft_iof_source *source, struct weft_iof_selector target,
                               weft_iof_done *done, void *context)
{
    return weft_iof_subscribe(source->proxy, weft_iof_selector_of(source->config.stream), target,
                              done, context);
}

void weft_iof_source_describe(const struct weft_iof_source *source, struct weft_text *text)
{
    if (!source->over && (source->acked < source->sent || source->ended)) {
        weft_text_printf(text,
                         "waits for stream %d of %s to be acknowledged from byte %" PRIu64 "\n",
                         source->config.stream.tag,
                         weft_name_format(source->config.stream.origin).text, source->acked);
    }
}
