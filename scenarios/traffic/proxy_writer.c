/*
 * The writers of `proxy` traffic. Standard output and error go down a rank's own pipes to its
 * node's proxy; any other stream goes down a new pipe to a source in the writer's process.
 */
#include <inttypes.h>

#include "scenarios/traffic/payload.h"
#include "scenarios/traffic/proxy_part.h"

enum stage { STAGE_IDLE, STAGE_QUEUED, STAGE_WRITING, STAGE_FLUSHING, STAGE_CLOSING, STAGE_DONE };

struct weft_proxy_writer {
    struct weft_proxy_part *owner;
    struct weft_proxy_extent extent;
    struct weft_leg leg;
    uint32_t to;
    enum stage stage;
    uint64_t index; /* Of the next write. */
    uint64_t offset;
    uint64_t write_end;
    uint64_t write_began_ns;
    bool in_write;
    struct weft_iof_source *source;
    struct weft_watch watch; /* Its descriptor is -1 while it has none. */
    bool watched;
    struct weft_timer timer;
    struct weft_proxy_writer *successor; /* A later item's, on the same stream. */
    STAILQ_ENTRY(weft_proxy_writer) link;
};

static void advance(struct weft_proxy_writer *writer);

static void let_go(struct weft_proxy_writer *writer)
{
    struct weft_system *system = writer->owner->part.system;
    weft_proxy_watch(writer->owner, &writer->watch, &writer->watched, false);
    if (!weft_proxy_shared(writer->extent.stream.tag) && writer->watch.descriptor >= 0) {
        system->ops->close(system, writer->watch.descriptor);
    }
    writer->watch.descriptor = -1;
}

static void finish(struct weft_proxy_writer *writer)
{
    struct weft_proxy_part *self = writer->owner;
    writer->stage = STAGE_DONE;
    self->writing--;
    weft_loop_defer(self->part.loop, &self->review);
    if (writer->successor) {
        writer->successor->stage = STAGE_WRITING;
        weft_timer_start(self->part.loop, &writer->successor->timer, 0);
    }
}

static void source_closed(void *context, enum weft_status status)
{
    struct weft_proxy_writer *writer = context;
    if (weft_part_check(&writer->owner->part, status, "forward a stream")) {
        finish(writer);
    }
}

static void end_write(struct weft_proxy_writer *writer)
{
    struct weft_part *part = &writer->owner->part;
    writer->in_write = false;
    weft_part_latency(part, weft_now_ns(part->system) - writer->write_began_ns);
}

static void flushed(void *context, enum weft_status status)
{
    struct weft_proxy_writer *writer = context;
    if (!writer->owner->stopped && weft_part_check(&writer->owner->part, status, "flush")) {
        weft_proxy_announce_flush(writer->owner, writer->extent.stream.tag, writer->to,
                                  writer->offset);
        writer->stage = STAGE_WRITING;
        end_write(writer);
        advance(writer);
    }
}

/* False if the pipe is full, or on an error. */
static bool fill_pipe(struct weft_proxy_writer *writer)
{
    struct weft_part *part = &writer->owner->part;
    uint8_t buffer[WEFT_PROXY_BUFFER_BYTES];
    enum weft_status status = WEFT_OK;
    while (status == WEFT_OK && writer->offset < writer->write_end) {
        size_t length = WEFT_MIN(sizeof buffer, writer->write_end - writer->offset);
        weft_payload_fill(buffer, length, weft_proxy_key(writer->extent.stream), writer->offset);
        /* A proxy would hold an unfinished last line back. */
        if (writer->offset + length == writer->extent.end) {
            buffer[length - 1] = '\n';
        }
        size_t written = 0;
        status = part->system->ops->write(part->system, writer->watch.descriptor, buffer, length,
                                          &written);
        writer->offset += status == WEFT_OK ? written : 0;
    }
    weft_proxy_watch(writer->owner, &writer->watch, &writer->watched, status == WEFT_ERR_AGAIN);
    return status != WEFT_ERR_AGAIN && weft_part_check(part, status, "write to a pipe");
}

/* False if the next write is not due yet. */
static bool begin_write(struct weft_proxy_writer *writer)
{
    struct weft_part *part = &writer->owner->part;
    struct weft_recorded planned =
        weft_plan_message(&writer->owner->traffic->plan, writer->leg, writer->index);
    uint64_t now_ns = weft_now_ns(part->system);
    if (planned.time_ns > now_ns - part->started_ns) {
        weft_timer_start(part->loop, &writer->timer, planned.time_ns - (now_ns - part->started_ns));
        return false;
    }
    writer->index++;
    writer->in_write = true;
    writer->write_end = writer->offset + planned.bytes;
    writer->write_began_ns = now_ns;
    return true;
}

static void advance(struct weft_proxy_writer *writer)
{
    while (writer->in_write || writer->index < writer->leg.count) {
        if ((!writer->in_write && !begin_write(writer)) || !fill_pipe(writer)) {
            return;
        }
        if (writer->owner->traffic->flush) {
            writer->stage = STAGE_FLUSHING;
            weft_part_check(&writer->owner->part, weft_iof_flush(writer->source, flushed, writer),
                            "flush");
            return;
        }
        end_write(writer);
    }
    let_go(writer);
    writer->stage = STAGE_CLOSING;
    if (!writer->source) {
        finish(writer);
    }
}

static void writable(struct weft_watch *watch)
{
    advance(WEFT_CONTAINER_OF(watch, struct weft_proxy_writer, watch));
}

static void wake(struct weft_timer *timer)
{
    advance(WEFT_CONTAINER_OF(timer, struct weft_proxy_writer, timer));
}

static enum weft_status push_input(struct weft_proxy_writer *writer, const struct weft_members *to)
{
    struct weft_iof_selector target = {WEFT_NAME_OF_RANK(0), WEFT_NAME_JOB, WEFT_IOF_STDIN};
    if (to->all) {
        return weft_iof_push(writer->source, target, NULL, NULL);
    }
    enum weft_status status = WEFT_OK;
    target.mask = WEFT_NAME_EXACT;
    for (uint32_t i = 0; status == WEFT_OK && i < to->count; i++) {
        target.name.rank = to->items[i];
        status = weft_iof_push(writer->source, target, NULL, NULL);
    }
    return status;
}

static bool open_source(struct weft_proxy_writer *writer)
{
    struct weft_proxy_part *self = writer->owner;
    struct weft_system *system = self->part.system;
    struct weft_iof_proxy *iof = weft_proxy_iof(self);
    int ends[2];
    if (!iof || !weft_part_check(&self->part, system->ops->pipe(system, ends), "make a pipe")) {
        return false;
    }
    writer->watch.descriptor = ends[1];
    struct weft_iof_source_config config = {.stream = writer->extent.stream,
                                            .descriptor = ends[0],
                                            .closed = source_closed,
                                            .context = writer};
    enum weft_status status = weft_iof_source_create(iof, &config, &writer->source);
    if (status != WEFT_OK) {
        system->ops->close(system, ends[0]);
    }
    const struct weft_proxy_traffic *traffic = self->traffic;
    for (size_t i = 0; traffic->input && status == WEFT_OK && i < traffic->sinks.count; i++) {
        status = push_input(writer, &traffic->sinks.items[i].at);
    }
    return weft_part_check(&self->part, status, "forward a stream");
}

static struct weft_proxy_writer *writer_of(struct weft_proxy_part *part, int32_t tag)
{
    struct weft_proxy_writer *writer = part ? STAILQ_FIRST(&part->writers) : NULL;
    while (writer && writer->extent.stream.tag != tag) {
        writer = STAILQ_NEXT(writer, link);
    }
    return writer;
}

/* The writer whose turn at the same stream comes just before, or NULL. */
static struct weft_proxy_writer *find_predecessor(const struct weft_proxy_writer *writer)
{
    const struct weft_proxy_part *self = writer->owner;
    struct weft_proxy_writer *latest = NULL;
    for (size_t item = 0; item < self->part.scenario->traffic.count; item++) {
        struct weft_proxy_writer *other =
            writer_of(weft_proxy_sibling(self, item), writer->extent.stream.tag);
        if (other && weft_proxy_precedes(self, item, self->part.index) &&
            (!latest || weft_proxy_precedes(self, latest->owner->part.index, item))) {
            latest = other;
        }
    }
    return latest;
}

static void start_writer(struct weft_proxy_writer *writer)
{
    int32_t tag = writer->extent.stream.tag;
    writer->stage = STAGE_WRITING;
    if (weft_proxy_shared(tag)) {
        writer->watch.descriptor = tag;
        struct weft_proxy_writer *predecessor = find_predecessor(writer);
        if (predecessor && predecessor->stage != STAGE_DONE) {
            predecessor->successor = writer;
            writer->stage = STAGE_QUEUED;
            return;
        }
    } else if (!open_source(writer)) {
        return;
    }
    advance(writer);
}

void weft_proxy_writers_start(struct weft_proxy_part *self)
{
    struct weft_proxy_writer *writer = STAILQ_FIRST(&self->writers);
    for (; writer && writer->stage == STAGE_IDLE; writer = STAILQ_NEXT(writer, link)) {
        start_writer(writer);
    }
}

static void add_writer(struct weft_proxy_part *self, size_t stream, uint32_t to)
{
    struct weft_proxy_writer *writer = weft_proxy_allocate(self, sizeof *writer);
    if (writer) {
        writer->owner = self;
        writer->extent = weft_proxy_extent(self, self->part.self, stream, to);
        writer->leg = weft_plan_leg(&self->traffic->plan, self->part.self.rank, to);
        writer->to = to;
        writer->offset = writer->extent.begin;
        writer->watch = (struct weft_watch){-1, true, writable};
        writer->timer.fire = wake;
        STAILQ_INSERT_TAIL(&self->writers, writer, link);
        self->writing++;
    }
}

void weft_proxy_writers_prepare(struct weft_proxy_part *self)
{
    const struct weft_plan *plan = &self->traffic->plan;
    if (weft_proxy_position(&plan->from, self->part.self) < 0) {
        return;
    }
    if (plan->by_pair) {
        size_t cursor = 0;
        for (uint32_t to; weft_plan_next_receiver(plan, self->part.self.rank, &cursor, &to);) {
            add_writer(self, 0, to);
        }
        return;
    }
    for (size_t i = 0; i < self->traffic->streams.count; i++) {
        add_writer(self, i, 0);
    }
}

void weft_proxy_writers_describe(const struct weft_proxy_part *self, struct weft_text *text)
{
    static const char *const waits[] = {
        [STAGE_IDLE] = "for the sinks of",      [STAGE_QUEUED] = "for an earlier item's use of",
        [STAGE_WRITING] = "to write",           [STAGE_FLUSHING] = "to flush",
        [STAGE_CLOSING] = "for the closing of",
    };
    const struct weft_proxy_writer *writer;
    STAILQ_FOREACH(writer, &self->writers, link) {
        if (writer->stage != STAGE_DONE) {
            weft_text_printf(text, "waits %s stream %d, at byte %" PRIu64 " of %" PRIu64 "\n",
                             waits[writer->stage],
                             writer->extent.stream.tag & WEFT_PROXY_MAX_STREAM, writer->offset,
                             writer->extent.end);
        }
    }
}

void weft_proxy_writers_stop(struct weft_proxy_part *self)
{
    struct weft_proxy_writer *writer, *next;
    STAILQ_FOREACH_SAFE(writer, &self->writers, link, next) {
        weft_iof_source_destroy(writer->source);
        let_go(writer);
        weft_timer_stop(self->part.loop, &writer->timer);
        weft_free(self->part.system, writer);
    }
}
