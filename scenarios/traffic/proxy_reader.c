/* The sinks of `proxy` traffic, and ranks that read their stdin. They verify every byte. */
#include <inttypes.h>

#include "scenarios/traffic/proxy_part.h"

/* One stream, as one sink sees it. */
struct track {
    struct weft_proxy_extent extent;
    uint64_t next;
    bool complete;
};

struct weft_proxy_reader {
    struct weft_proxy_part *owner;
    const struct weft_proxy_sink_keys *keys;
    struct weft_iof_selector endpoint;
    struct weft_iof_sink *sink; /* NULL for stdin, and once closed. */
    struct weft_watch input;
    bool watched;
    struct weft_timer pause;
    struct weft_timer step_timer;
    size_t step;
    size_t unanswered; /* Requests of the current step. */
    uint64_t taken_bytes;
    size_t incomplete;
    bool done;
    STAILQ_ENTRY(weft_proxy_reader) link;
    struct track tracks[]; /* By origin, and then by stream. */
};

static struct track *track_of(struct weft_proxy_reader *reader, struct weft_iof_stream stream)
{
    const struct weft_proxy_traffic *traffic = reader->owner->traffic;
    int64_t origin = weft_proxy_position(&traffic->plan.from, stream.origin);
    for (size_t i = 0; origin >= 0 && i < traffic->streams.count; i++) {
        struct track *track = &reader->tracks[(size_t)origin * traffic->streams.count + i];
        if (track->extent.stream.tag == stream.tag) {
            return track;
        }
    }
    return NULL;
}

static void complete(struct weft_proxy_reader *reader, struct track *track)
{
    struct weft_proxy_part *self = reader->owner;
    if (!track->complete) {
        track->complete = true;
        reader->incomplete--;
        weft_loop_defer(self->part.loop, &self->review);
    }
}

/* Each request that is pending when the part stops is cancelled after the reader has been freed. */
struct question {
    struct weft_proxy_part *owner;
    struct weft_proxy_reader *reader;
    const struct weft_proxy_step *step;
};

static void answered(void *context, enum weft_status status)
{
    struct question question = *(struct question *)context;
    struct weft_part *part = &question.owner->part;
    weft_free(part->system, context);
    if (question.owner->stopped) {
        return;
    }
    enum weft_status expected = question.step->not_found ? WEFT_ERR_NOT_FOUND : WEFT_OK;
    const char *action = weft_proxy_action_words[question.step->action];
    if (status != WEFT_OK && status != WEFT_ERR_NOT_FOUND) {
        weft_part_check(part, status, action);
    } else if (status != expected) {
        weft_part_fail(part, WEFT_FAILURE_EXPECTATION, "a sink's %s reported %s, not %s", action,
                       weft_status_name(status), weft_status_name(expected));
    }
    question.reader->unanswered--;
    weft_loop_defer(part->loop, &question.owner->review);
}

static void ask(struct weft_proxy_reader *reader, const struct weft_proxy_step *step,
                struct weft_iof_selector origin)
{
    struct weft_proxy_part *self = reader->owner;
    struct weft_iof_proxy *iof = weft_proxy_iof(self);
    struct question *question = iof ? weft_proxy_allocate(self, sizeof *question) : NULL;
    if (!question) {
        return;
    }
    *question = (struct question){self, reader, step};
    enum weft_status status;
    if (step->action == WEFT_PROXY_PUBLISH || step->action == WEFT_PROXY_UNPUBLISH) {
        status = (step->action == WEFT_PROXY_PUBLISH ? weft_iof_publish : weft_iof_unpublish)(
            reader->sink, answered, question);
    } else {
        status = (step->action == WEFT_PROXY_SUBSCRIBE ? weft_iof_subscribe : weft_iof_unsubscribe)(
            iof, origin, reader->endpoint, answered, question);
    }
    reader->unanswered++;
    if (!weft_part_check(&self->part, status, weft_proxy_action_words[step->action])) {
        weft_free(self->part.system, question);
    }
}

static void ask_for_origin(struct weft_proxy_reader *reader, const struct weft_proxy_step *step,
                           enum weft_proxy_origin origin, int32_t tag)
{
    const struct weft_members *from = &reader->owner->traffic->plan.from;
    if (origin == WEFT_PROXY_ANY || (origin == WEFT_PROXY_JOB && from->count > 0)) {
        enum weft_name_mask mask = origin == WEFT_PROXY_ANY ? WEFT_NAME_ANY : WEFT_NAME_JOB;
        ask(reader, step, (struct weft_iof_selector){WEFT_NAME_OF_RANK(0), mask, tag});
    }
    size_t count = origin == WEFT_PROXY_ANY ? 0 : weft_proxy_member_count(from);
    for (size_t i = origin == WEFT_PROXY_JOB ? from->count : 0; i < count; i++) {
        ask(reader, step,
            (struct weft_iof_selector){weft_proxy_member_at(from, i), WEFT_NAME_EXACT, tag});
    }
}

static void change_subscriptions(struct weft_proxy_reader *reader,
                                 const struct weft_proxy_step *step)
{
    const struct weft_proxy_part *self = reader->owner;
    const struct weft_proxy_sink_keys *keys = reader->keys;
    const struct weft_plan *plan = &self->traffic->plan;
    for (size_t i = 0; i < (keys->any_tag ? 1 : self->traffic->streams.count); i++) {
        int32_t tag =
            keys->any_tag ? WEFT_IOF_ANY_TAG : weft_proxy_tag(self, i, self->part.self.rank);
        if (keys->origins.count == 0) {
            bool whole_job = plan->from.all || plan->by_pair;
            ask_for_origin(reader, step, whole_job ? WEFT_PROXY_JOB : WEFT_PROXY_EACH, tag);
        }
        for (size_t j = 0; j < keys->origins.count; j++) {
            ask_for_origin(reader, step, keys->origins.items[j], tag);
        }
    }
}

static void close_reader(struct weft_proxy_reader *reader)
{
    struct weft_part *part = &reader->owner->part;
    weft_timer_stop(part->loop, &reader->pause);
    weft_proxy_watch(reader->owner, &reader->input, &reader->watched, false);
    weft_iof_sink_destroy(reader->sink);
    reader->sink = NULL;
}

static void perform(struct weft_proxy_reader *reader, const struct weft_proxy_step *step)
{
    struct weft_proxy_part *self = reader->owner;
    switch (step->action) {
    case WEFT_PROXY_PUBLISH:
    case WEFT_PROXY_UNPUBLISH:
        ask(reader, step, reader->endpoint);
        break;
    case WEFT_PROXY_SUBSCRIBE:
    case WEFT_PROXY_UNSUBSCRIBE:
        change_subscriptions(reader, step);
        break;
    case WEFT_PROXY_CLOSE:
        close_reader(reader);
        if (self->traffic->input) {
            self->part.system->ops->close(self->part.system, WEFT_IOF_STDIN);
        }
        weft_loop_defer(self->part.loop, &self->review);
        break;
    }
}

static void take_steps(struct weft_proxy_reader *reader)
{
    struct weft_part *part = &reader->owner->part;
    while (reader->step < reader->keys->steps.count) {
        const struct weft_proxy_step *step = &reader->keys->steps.items[reader->step];
        uint64_t elapsed_ns = weft_now_ns(part->system) - part->started_ns;
        if (step->at_ns > elapsed_ns) {
            weft_timer_start(part->loop, &reader->step_timer, step->at_ns - elapsed_ns);
            return;
        }
        if (step->bytes > reader->taken_bytes) {
            return;
        }
        reader->step++;
        perform(reader, step);
    }
}

static void step_is_due(struct weft_timer *timer)
{
    take_steps(WEFT_CONTAINER_OF(timer, struct weft_proxy_reader, step_timer));
}

static bool verify(struct weft_proxy_reader *reader, const struct track *track, uint64_t offset,
                   struct weft_span bytes)
{
    struct weft_part *part = &reader->owner->part;
    struct weft_iof_stream stream = track->extent.stream;
    struct weft_name_text origin = weft_name_format(stream.origin);
    int number = stream.tag & WEFT_PROXY_MAX_STREAM;
    if (offset < track->next || (offset > track->next && !reader->keys->partial) ||
        offset + bytes.length > track->extent.end) {
        weft_part_fail(part, WEFT_FAILURE_CORRUPTION,
                       "stream %d of %s went on with %zu bytes at %" PRIu64 ", after %" PRIu64
                       " of %" PRIu64,
                       number, origin.text, bytes.length, offset, track->next, track->extent.end);
        return false;
    }
    if (bytes.length > 0 && offset + bytes.length == track->extent.end &&
        ((const uint8_t *)bytes.data)[--bytes.length] != '\n') {
        weft_part_fail(part, WEFT_FAILURE_CORRUPTION, "the last byte of stream %d of %s is wrong",
                       number, origin.text);
        return false;
    }
    return weft_part_verify(part, bytes, weft_proxy_key(stream), offset, "stream %d of %s", number,
                            origin.text);
}

static void take(struct weft_proxy_reader *reader, struct track *track, uint64_t offset,
                 struct weft_span bytes)
{
    struct weft_part *part = &reader->owner->part;
    if (!verify(reader, track, offset, bytes)) {
        return;
    }
    track->next = offset + bytes.length;
    reader->taken_bytes += bytes.length;
    *weft_part_counter(part, weft_proxy_bytes_delivered) += bytes.length;
    weft_part_delivered(part, bytes.length);
    /* A rank's output ends only when it exits, which is too late to wait for. */
    if (track->next == track->extent.end && weft_proxy_shared(track->extent.stream.tag)) {
        complete(reader, track);
    }
    if (reader->keys->pause_ns > 0 || reader->keys->chunk_bytes > 0) {
        weft_timer_start(part->loop, &reader->pause, reader->keys->pause_ns);
    }
    take_steps(reader);
}

/* If a stream ends early, its writer has died: the news of that completes the track. */
static void take_end(struct weft_proxy_reader *reader, struct track *track, uint64_t offset)
{
    if (!track->complete && offset >= track->extent.begin &&
        verify(reader, track, offset, (struct weft_span){"", 0}) && offset == track->extent.end) {
        complete(reader, track);
    }
}

static size_t appetite(const struct weft_proxy_reader *reader, size_t offered)
{
    return reader->keys->chunk_bytes > 0 ? WEFT_MIN(offered, reader->keys->chunk_bytes) : offered;
}

static size_t deliver(void *context, struct weft_iof_stream stream, uint64_t offset,
                      struct weft_span bytes)
{
    struct weft_proxy_reader *reader = context;
    struct track *track = track_of(reader, stream);
    if (track && bytes.length == 0) {
        take_end(reader, track, offset);
        return 0;
    }
    /* Wildcards and shared streams bring other items' bytes too. */
    if (!track || (offset >= track->extent.end && weft_proxy_shared(stream.tag))) {
        return bytes.length;
    }
    size_t foreign = offset < track->extent.begin ? track->extent.begin - offset : 0;
    if (foreign >= bytes.length) {
        return bytes.length;
    }
    if (!reader->owner->started || weft_timer_running(&reader->pause)) {
        return foreign;
    }
    size_t own = bytes.length - foreign;
    if (weft_proxy_shared(stream.tag)) {
        own = WEFT_MIN(own, track->extent.end - offset - foreign);
    }
    size_t taken = appetite(reader, own);
    take(reader, track, offset + foreign,
         (struct weft_span){(const uint8_t *)bytes.data + foreign, taken});
    return taken == own ? bytes.length : foreign + taken;
}

static void read_input(struct weft_proxy_reader *reader)
{
    struct weft_part *part = &reader->owner->part;
    struct track *track = reader->tracks;
    uint8_t buffer[WEFT_PROXY_BUFFER_BYTES];
    size_t length = 0;
    enum weft_status status = part->system->ops->read(part->system, WEFT_IOF_STDIN, buffer,
                                                      appetite(reader, sizeof buffer), &length);
    if (status == WEFT_ERR_AGAIN) {
        return;
    }
    if (!weft_part_check(part, status, "read stdin") || length == 0) {
        take_end(reader, track, track->next);
        close_reader(reader);
        return;
    }
    take(reader, track, track->next, (struct weft_span){buffer, length});
    if (weft_timer_running(&reader->pause)) {
        weft_proxy_watch(reader->owner, &reader->input, &reader->watched, false);
    }
}

static void readable(struct weft_watch *watch)
{
    read_input(WEFT_CONTAINER_OF(watch, struct weft_proxy_reader, input));
}

static void resume(struct weft_timer *timer)
{
    struct weft_proxy_reader *reader = WEFT_CONTAINER_OF(timer, struct weft_proxy_reader, pause);
    if (reader->sink) {
        weft_iof_sink_resume(reader->sink);
    } else {
        weft_proxy_watch(reader->owner, &reader->input, &reader->watched, true);
    }
}

static void open_sink(struct weft_proxy_reader *reader)
{
    static const struct weft_proxy_step publish = {.action = WEFT_PROXY_PUBLISH};
    static const struct weft_proxy_step subscribe = {.action = WEFT_PROXY_SUBSCRIBE};
    struct weft_iof_proxy *iof = weft_proxy_iof(reader->owner);
    struct weft_iof_sink_config config = {
        .endpoint = reader->endpoint, .deliver = deliver, .context = reader};
    if (!iof ||
        !weft_part_check(&reader->owner->part, weft_iof_sink_create(iof, &config, &reader->sink),
                         "make a sink")) {
        return;
    }
    if (reader->keys->published) {
        perform(reader, &publish);
    }
    if (reader->keys->subscribed) {
        perform(reader, &subscribe);
    }
}

static void claim_input(struct weft_proxy_reader *reader)
{
    struct weft_proxy_part *self = reader->owner;
    for (size_t item = 0; item <= self->part.index; item++) {
        const struct weft_proxy_part *other = weft_proxy_sibling(self, item);
        if (other && other->traffic->input && other->reading > (other == self)) {
            weft_part_fail(&self->part, WEFT_FAILURE_MISUSE,
                           "%s already feeds this rank's stdin, which ends with that stream",
                           other->part.label);
            return;
        }
    }
}

static void add_reader(struct weft_proxy_part *self, size_t index)
{
    const struct weft_proxy_traffic *traffic = self->traffic;
    size_t streams = traffic->streams.count;
    size_t count = weft_proxy_member_count(&traffic->plan.from) * streams;
    struct weft_proxy_reader *reader =
        weft_proxy_allocate(self, sizeof *reader + count * sizeof *reader->tracks);
    if (!reader) {
        return;
    }
    *reader = (struct weft_proxy_reader){
        .owner = self,
        .keys = &traffic->sinks.items[index],
        .endpoint = {self->part.self, WEFT_NAME_EXACT,
                     weft_proxy_private_tag(self, (uint32_t)index)},
        .input = {WEFT_IOF_STDIN, false, readable},
        .pause.fire = resume,
        .step_timer.fire = step_is_due,
    };
    for (size_t i = 0; i < count; i++) {
        struct track *track = &reader->tracks[i];
        struct weft_name origin = weft_proxy_member_at(&traffic->plan.from, i / streams);
        track->extent = weft_proxy_extent(self, origin, i % streams, self->part.self.rank);
        track->next = track->extent.begin;
        track->complete = track->extent.begin == track->extent.end && !traffic->input;
        reader->incomplete += !track->complete;
    }
    STAILQ_INSERT_TAIL(&self->readers, reader, link);
    self->reading++;
    (traffic->input ? claim_input : open_sink)(reader);
}

void weft_proxy_readers_prepare(struct weft_proxy_part *self)
{
    for (size_t i = 0; i < self->traffic->sinks.count; i++) {
        if (weft_proxy_position(&self->traffic->sinks.items[i].at, self->part.self) >= 0) {
            add_reader(self, i);
        }
    }
}

void weft_proxy_readers_start(struct weft_proxy_part *self)
{
    struct weft_proxy_reader *reader;
    STAILQ_FOREACH(reader, &self->readers, link) {
        if (reader->sink || self->traffic->input) {
            resume(&reader->pause);
        }
    }
}

void weft_proxy_readers_advance(struct weft_proxy_part *self)
{
    struct weft_proxy_reader *reader;
    STAILQ_FOREACH(reader, &self->readers, link) {
        take_steps(reader);
        bool fed = reader->keys->partial ? self->written : reader->incomplete == 0;
        if (fed && !reader->done && reader->step == reader->keys->steps.count &&
            reader->unanswered == 0) {
            reader->done = true;
            self->reading--;
            /* A rank must withdraw its sinks before it leaves the job. */
            if (self->part.runtime) {
                close_reader(reader);
            }
        }
    }
}

void weft_proxy_readers_flushed(struct weft_proxy_part *self, struct weft_iof_stream stream,
                                uint64_t offset)
{
    struct weft_proxy_reader *reader;
    STAILQ_FOREACH(reader, &self->readers, link) {
        const struct track *track = reader->keys->partial ? NULL : track_of(reader, stream);
        if (track && track->next < offset) {
            weft_part_fail(&self->part, WEFT_FAILURE_INVARIANT,
                           "%s flushed %" PRIu64 " bytes, but a sink has had only %" PRIu64,
                           weft_name_format(stream.origin).text, offset, track->next);
        }
    }
}

void weft_proxy_readers_mourn(struct weft_proxy_part *self, struct weft_name origin)
{
    size_t streams = self->traffic->streams.count;
    int64_t position = weft_proxy_position(&self->traffic->plan.from, origin);
    struct weft_proxy_reader *reader;
    STAILQ_FOREACH(reader, &self->readers, link) {
        for (size_t i = 0; position >= 0 && i < streams; i++) {
            complete(reader, &reader->tracks[(size_t)position * streams + i]);
        }
    }
}

void weft_proxy_readers_describe(const struct weft_proxy_part *self, struct weft_text *text)
{
    const struct weft_proxy_reader *reader;
    STAILQ_FOREACH(reader, &self->readers, link) {
        const struct track *track = reader->tracks;
        if (reader->step < reader->keys->steps.count) {
            weft_text_printf(
                text, "waits to %s a sink, which has taken %" PRIu64 " bytes\n",
                weft_proxy_action_words[reader->keys->steps.items[reader->step].action],
                reader->taken_bytes);
        } else if (reader->unanswered > 0) {
            weft_text_printf(text, "waits for the forwarding service to answer a sink\n");
        } else if (!reader->keys->partial && reader->incomplete > 0) {
            while (track->complete) {
                track++;
            }
            weft_text_printf(
                text, "waits for stream %d of %s, at byte %" PRIu64 " of %" PRIu64 "\n",
                track->extent.stream.tag & WEFT_PROXY_MAX_STREAM,
                weft_name_format(track->extent.stream.origin).text, track->next, track->extent.end);
        }
    }
}

void weft_proxy_readers_stop(struct weft_proxy_part *self)
{
    struct weft_proxy_reader *reader, *next;
    STAILQ_FOREACH_SAFE(reader, &self->readers, link, next) {
        close_reader(reader);
        weft_timer_stop(self->part.loop, &reader->step_timer);
        weft_free(self->part.system, reader);
    }
}
