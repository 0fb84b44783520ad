/*
 * `proxy` traffic. The launcher's part coordinates: it lets the writers begin once the ranks' sinks
 * are subscribed, and tells partial sinks when the writers have finished.
 */
#include "core/base/random.h"
#include "scenarios/traffic/proxy_part.h"
#include "scenarios/traffic/state.h"

WEFT_COUNTER(bytes_delivered, "proxy.bytes_delivered", "Forwarded bytes, summed over sinks.");
const struct weft_counter_type *const weft_proxy_bytes_delivered = &bytes_delivered;

enum notice {
    NOTICE_READY,   /* To the launcher: this rank's sinks are subscribed. */
    NOTICE_WROTE,   /* To the launcher: this rank's writers have finished. */
    NOTICE_ROUTED,  /* To writers. */
    NOTICE_WRITTEN, /* To ranks with partial sinks. */
    NOTICE_RELEASE, /* To the rank that holds the job open. */
    NOTICE_FLUSHED, /* From a writer to its sinks, with a tag and an offset. */
};

/* Which ranks still owe the launcher each of the first two notices. */
struct weft_proxy_roll {
    size_t missing[2];
    uint8_t owes[];
};

int64_t weft_proxy_position(const struct weft_members *members, struct weft_name process)
{
    if (weft_name_equal(process, WEFT_NAME_LAUNCHER)) {
        return members->launcher ? (int64_t)members->count : -1;
    }
    return process.job == WEFT_JOB_APPLICATION ? weft_members_find(members, process.rank) : -1;
}

struct weft_name weft_proxy_member_at(const struct weft_members *members, size_t position)
{
    return position < members->count ? WEFT_NAME_OF_RANK(members->items[position])
                                     : WEFT_NAME_LAUNCHER;
}

int32_t weft_proxy_private_tag(const struct weft_proxy_part *self, uint32_t number)
{
    return (int32_t)((self->part.index + 1) * (WEFT_PROXY_MAX_STREAM + 1) + number);
}

int32_t weft_proxy_tag(const struct weft_proxy_part *self, size_t index, uint32_t to)
{
    const struct weft_plan *plan = &self->traffic->plan;
    uint32_t number = self->traffic->streams.items[index];
    if (plan->by_pair) {
        number += (uint32_t)weft_members_find(&plan->to, to);
    }
    return weft_proxy_shared((int32_t)number) ? (int32_t)number
                                              : weft_proxy_private_tag(self, number);
}

static const struct weft_proxy_traffic *keys_of(const struct weft_scenario *scenario, size_t item)
{
    const struct weft_item *entry = &scenario->traffic.items[item];
    return entry->kind->table == &weft_proxy_traffic_table ? entry->value : NULL;
}

static uint32_t depth_of(const struct weft_proxy_part *self, size_t item)
{
    const struct weft_traffic_order *order = weft_traffic_order_of(self->part.scenario, item);
    if (self->depths[item] == 0) {
        uint32_t deepest = 0;
        for (size_t i = 0; i < order->after.count; i++) {
            uint32_t depth = depth_of(self, order->after.items[i]);
            deepest = WEFT_MAX(deepest, depth);
        }
        self->depths[item] = deepest + 1;
    }
    return self->depths[item];
}

bool weft_proxy_precedes(const struct weft_proxy_part *self, size_t a, size_t b)
{
    uint64_t a_ns = weft_traffic_order_of(self->part.scenario, a)->start_ns;
    uint64_t b_ns = weft_traffic_order_of(self->part.scenario, b)->start_ns;
    if (depth_of(self, a) != depth_of(self, b)) {
        return depth_of(self, a) < depth_of(self, b);
    }
    return a_ns != b_ns ? a_ns < b_ns : a < b;
}

static uint64_t bytes_before(const struct weft_proxy_part *self, struct weft_iof_stream stream)
{
    uint64_t bytes = 0;
    size_t items = weft_proxy_shared(stream.tag) ? self->part.scenario->traffic.count : 0;
    for (size_t item = 0; item < items; item++) {
        const struct weft_proxy_traffic *other = keys_of(self->part.scenario, item);
        bool writes = other && weft_proxy_precedes(self, item, self->part.index) &&
                      weft_proxy_position(&other->plan.from, stream.origin) >= 0;
        for (size_t i = 0; writes && i < other->streams.count; i++) {
            bytes += other->streams.items[i] == (uint32_t)stream.tag ? other->total_bytes : 0;
        }
    }
    return bytes;
}

struct weft_proxy_extent weft_proxy_extent(const struct weft_proxy_part *self,
                                           struct weft_name origin, size_t index, uint32_t to)
{
    struct weft_proxy_extent extent = {.stream = {origin, weft_proxy_tag(self, index, to)}};
    extent.begin = bytes_before(self, extent.stream);
    extent.end = extent.begin + self->traffic->total_bytes;
    struct weft_leg leg = weft_plan_leg(&self->traffic->plan, origin.rank, to);
    for (uint64_t i = 0; leg.recorded && i < leg.count; i++) {
        extent.end += leg.recorded[i]->bytes;
    }
    return extent;
}

uint64_t weft_proxy_key(struct weft_iof_stream stream)
{
    return weft_mix((uint64_t)weft_name_key(stream.origin), (uint64_t)stream.tag);
}

struct weft_proxy_part *weft_proxy_sibling(const struct weft_proxy_part *self, size_t item)
{
    struct weft_part_progress *progress = self->part.progress->traffic->parts[item];
    return progress && keys_of(self->part.scenario, item) ? (struct weft_proxy_part *)progress->part
                                                          : NULL;
}

struct weft_iof_proxy *weft_proxy_iof(struct weft_proxy_part *self)
{
    struct weft_iof_proxy *iof = weft_member_iof(self->part.member);
    weft_part_check(&self->part, iof ? WEFT_OK : WEFT_ERR_MEMORY, "forward streams");
    return iof;
}

void *weft_proxy_allocate(struct weft_proxy_part *self, size_t bytes)
{
    void *memory = weft_calloc(self->part.system, 1, bytes);
    weft_part_check(&self->part, memory ? WEFT_OK : WEFT_ERR_MEMORY, "set up its streams");
    return memory;
}

bool weft_proxy_watch(struct weft_proxy_part *self, struct weft_watch *watch, bool *watched,
                      bool wanted)
{
    struct weft_system *system = self->part.system;
    if (wanted && !*watched) {
        *watched = weft_part_check(&self->part, system->ops->watch(system, watch), "watch a pipe");
    } else if (!wanted && *watched) {
        system->ops->unwatch(system, watch);
        *watched = false;
    }
    return *watched == wanted;
}

static bool in_launcher(const struct weft_proxy_part *self)
{
    return !self->part.runtime;
}

/* Whether some rank has a sink of its own making, or with `partial` a partial one. */
static bool ranks_have_sinks(const struct weft_proxy_traffic *traffic, bool partial)
{
    for (size_t i = 0; !traffic->input && i < traffic->sinks.count; i++) {
        const struct weft_proxy_sink_keys *sink = &traffic->sinks.items[i];
        if (sink->at.count > 0 && (sink->partial || !partial)) {
            return true;
        }
    }
    return false;
}

static bool has_sink(const struct weft_proxy_traffic *traffic, struct weft_name process)
{
    for (size_t i = 0; i < traffic->sinks.count; i++) {
        if (weft_proxy_position(&traffic->sinks.items[i].at, process) >= 0) {
            return true;
        }
    }
    return false;
}

static struct weft_name keeper_of(const struct weft_proxy_traffic *traffic)
{
    return WEFT_NAME_OF_RANK(traffic->plan.from.count > 0 ? traffic->plan.from.items[0] : 0);
}

static void notify(struct weft_proxy_part *self, struct weft_name to, enum notice notice)
{
    weft_part_send(&self->part, to, (struct weft_span){&(uint8_t){(uint8_t)notice}, 1});
}

static void notify_ranks(struct weft_proxy_part *self, const struct weft_members *members,
                         enum notice notice)
{
    for (uint32_t i = 0; i < members->count; i++) {
        notify(self, WEFT_NAME_OF_RANK(members->items[i]), notice);
    }
}

void weft_proxy_announce_flush(struct weft_proxy_part *self, int32_t tag, uint32_t to,
                               uint64_t offset)
{
    uint8_t bytes[13] = {NOTICE_FLUSHED};
    weft_put(weft_put(bytes + 1, (uint32_t)tag, 4), offset, 8);
    struct weft_span notice = {bytes, sizeof bytes};
    const struct weft_proxy_traffic *traffic = self->traffic;
    if (traffic->plan.by_pair) {
        weft_part_send(&self->part, WEFT_NAME_OF_RANK(to), notice);
        return;
    }
    /* Acknowledged input may still lie in a rank's pipe. */
    for (size_t i = 0; !traffic->input && i < traffic->sinks.count; i++) {
        const struct weft_members *at = &traffic->sinks.items[i].at;
        for (size_t j = 0; j < weft_proxy_member_count(at); j++) {
            weft_part_send(&self->part, weft_proxy_member_at(at, j), notice);
        }
    }
}

static void expect_from(struct weft_proxy_roll *roll, const struct weft_members *members,
                        enum notice notice)
{
    for (uint32_t i = 0; i < members->count; i++) {
        roll->missing[notice] += !(roll->owes[members->items[i]] >> notice & 1);
        roll->owes[members->items[i]] |= 1U << notice;
    }
}

static void call_roll(struct weft_proxy_part *self)
{
    const struct weft_proxy_traffic *traffic = self->traffic;
    self->roll = weft_proxy_allocate(self, sizeof *self->roll + self->part.member->shape.ranks);
    for (size_t i = 0; self->roll && i < traffic->sinks.count; i++) {
        expect_from(self->roll, &traffic->sinks.items[i].at, NOTICE_READY);
    }
    if (self->roll && ranks_have_sinks(traffic, true)) {
        expect_from(self->roll, &traffic->plan.from, NOTICE_WROTE);
    }
}

static void tick_off(struct weft_proxy_part *self, struct weft_name from, enum notice notice)
{
    struct weft_proxy_roll *roll = self->roll;
    if (roll && from.job == WEFT_JOB_APPLICATION && from.rank < self->part.member->shape.ranks &&
        roll->owes[from.rank] >> notice & 1) {
        roll->owes[from.rank] &= (uint8_t)~(1U << notice);
        roll->missing[notice]--;
    }
}

static void coordinate(struct weft_proxy_part *self)
{
    const struct weft_proxy_traffic *traffic = self->traffic;
    if (!self->routed && self->roll->missing[NOTICE_READY] == 0) {
        self->routed = true;
        notify_ranks(self, &traffic->plan.from, NOTICE_ROUTED);
    }
    if (!self->told_written && self->writing == 0 && self->roll->missing[NOTICE_WROTE] == 0) {
        self->told_written = true;
        for (size_t i = 0; i < traffic->sinks.count; i++) {
            if (traffic->sinks.items[i].partial) {
                notify_ranks(self, &traffic->sinks.items[i].at, NOTICE_WRITTEN);
            }
        }
    }
}

static void review(struct weft_deferred *deferred)
{
    struct weft_proxy_part *self = WEFT_CONTAINER_OF(deferred, struct weft_proxy_part, review);
    if (!self->started || self->done) {
        return;
    }
    if (self->roll) {
        coordinate(self);
    }
    if (self->routed) {
        weft_proxy_writers_start(self);
    }
    weft_proxy_readers_advance(self);
    if (!in_launcher(self) && self->writing == 0 && !self->told_written) {
        self->told_written = true;
        if (!STAILQ_EMPTY(&self->writers) && ranks_have_sinks(self->traffic, true)) {
            notify(self, WEFT_NAME_LAUNCHER, NOTICE_WROTE);
        }
    }
    bool coordinating = self->roll && !(self->routed && self->told_written);
    if (self->writing == 0 && self->reading == 0 && !self->kept && !coordinating) {
        self->done = true;
        if (in_launcher(self)) {
            notify(self, keeper_of(self->traffic), NOTICE_RELEASE);
        }
        weft_part_done(&self->part);
    }
}

static void receive(struct weft_part *part, struct weft_name from, struct weft_span payload)
{
    struct weft_proxy_part *self = (struct weft_proxy_part *)part;
    struct weft_reader reader = weft_reader_of(payload);
    enum notice notice = (enum notice)weft_get(&reader, 1);
    switch (notice) {
    case NOTICE_READY:
    case NOTICE_WROTE:
        tick_off(self, from, notice);
        break;
    case NOTICE_ROUTED:
        self->routed = true;
        break;
    case NOTICE_WRITTEN:
        self->written = true;
        break;
    case NOTICE_RELEASE:
        self->kept = false;
        break;
    case NOTICE_FLUSHED: {
        struct weft_iof_stream stream = {from, (int32_t)weft_get(&reader, 4)};
        weft_proxy_readers_flushed(self, stream, weft_get(&reader, 8));
        break;
    }
    }
    weft_loop_defer(part->loop, &self->review);
}

static void peer_died(struct weft_part *part, struct weft_name peer)
{
    struct weft_proxy_part *self = (struct weft_proxy_part *)part;
    tick_off(self, peer, NOTICE_READY);
    tick_off(self, peer, NOTICE_WROTE);
    weft_proxy_readers_mourn(self, peer);
    weft_loop_defer(part->loop, &self->review);
}

static bool involves(const void *config, struct weft_name process)
{
    const struct weft_proxy_traffic *traffic = config;
    return weft_name_equal(process, WEFT_NAME_LAUNCHER) ||
           weft_name_equal(process, keeper_of(traffic)) ||
           weft_proxy_position(&traffic->plan.from, process) >= 0 || has_sink(traffic, process);
}

static void prepare(struct weft_part *part)
{
    struct weft_proxy_part *self = (struct weft_proxy_part *)part;
    self->traffic = part->config;
    self->review.run = review;
    self->routed = !ranks_have_sinks(self->traffic, false);
    self->kept = weft_name_equal(part->self, keeper_of(self->traffic));
    /* The launcher's sinks last as long as the job, so they need not wait for the writers. */
    self->written = in_launcher(self) || self->traffic->input;
    STAILQ_INIT(&self->writers);
    STAILQ_INIT(&self->readers);
    self->depths = weft_proxy_allocate(self, part->scenario->traffic.count * sizeof *self->depths);
    if (!self->depths) {
        return;
    }
    weft_proxy_writers_prepare(self);
    weft_proxy_readers_prepare(self);
    if (!self->routed && in_launcher(self)) {
        call_roll(self);
    } else if (!self->routed && has_sink(self->traffic, part->self)) {
        /* This follows the sinks' requests on one channel. */
        notify(self, WEFT_NAME_LAUNCHER, NOTICE_READY);
    }
}

static void start(struct weft_part *part)
{
    struct weft_proxy_part *self = (struct weft_proxy_part *)part;
    self->started = true;
    weft_proxy_readers_start(self);
    weft_loop_defer(part->loop, &self->review);
}

static void describe(struct weft_part *part, struct weft_text *text)
{
    struct weft_proxy_part *self = (struct weft_proxy_part *)part;
    size_t length = text->length;
    weft_proxy_writers_describe(self, text);
    weft_proxy_readers_describe(self, text);
    if (text->length == length) {
        weft_text_printf(text, "waits for the other processes of %s\n", part->label);
    }
}

static void stop(struct weft_part *part)
{
    struct weft_proxy_part *self = (struct weft_proxy_part *)part;
    self->stopped = true;
    weft_proxy_writers_stop(self);
    weft_proxy_readers_stop(self);
    weft_loop_cancel(part->loop, &self->review);
    weft_free(part->system, self->depths);
    weft_free(part->system, self->roll);
}

static const struct weft_counter_type *const counters[] = {&bytes_delivered, NULL};

static const struct weft_traffic_kind proxy_kind = {
    .kind = {&weft_traffic_family, "proxy", &weft_proxy_traffic_table,
             "Streams that proxies forward, through the launcher's service, to sinks."},
    .part_size = sizeof(struct weft_proxy_part),
    .routes_streams = true,
    .counters = counters,
    .involves = involves,
    .prepare = prepare,
    .start = start,
    .receive = receive,
    .peer_died = peer_died,
    .describe = describe,
    .stop = stop,
};
WEFT_REGISTER(weft_kinds, proxy_kind);
