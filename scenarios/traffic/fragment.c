/* `fragment` traffic: messages between ranks, through the point-to-point layer. */
#include <inttypes.h>
#include <stdlib.h>

#include "scenarios/traffic/fragment_flow.h"

enum { FLOWS_DESCRIBED = 8 };

WEFT_COUNTER(messages_delivered, "fragment.messages_delivered",
             "Messages of fragment traffic that were received and verified.");
WEFT_COUNTER(bytes_delivered, "fragment.bytes_delivered",
             "Bytes of fragment traffic that reached a receive buffer.");
WEFT_COUNTER(truncated, "fragment.truncated", "Messages that were longer than their receive.");
WEFT_COUNTER(cancelled, "fragment.cancelled", "Sends and receives that were cancelled.");
WEFT_COUNTER(failed, "fragment.failed",
             "Streams of sends or receives that an error ended, as `may_fail` allows.");

struct fragment_part {
    struct weft_part part;
    struct weft_flow_group group;
    struct weft_course *courses; /* Those that it receives, then those that it sends. */
    size_t course_count;
    struct weft_flow *flows;
    size_t flow_count;
};

static struct fragment_part *own(struct weft_part *part)
{
    return WEFT_CONTAINER_OF(part, struct fragment_part, part);
}

static bool involves(const void *config, struct weft_name process)
{
    const struct weft_fragment_traffic *traffic = config;
    return process.job == WEFT_JOB_APPLICATION &&
           (weft_members_has(&traffic->plan.from, process.rank) ||
            weft_members_has(&traffic->plan.to, process.rank));
}

/* Only counts, until there is an array. */
static void add_course(void *context, const struct weft_route *route)
{
    struct fragment_part *self = context;
    if (self->courses) {
        self->courses[self->course_count].route = *route;
    }
    self->course_count++;
}

/* Returns how many it receives. */
static size_t list_courses(struct fragment_part *self)
{
    self->course_count = 0;
    weft_routes_visit(self->group.traffic, self->part.self.rank, WEFT_RECEIVING, add_course, self);
    size_t received = self->course_count;
    weft_routes_visit(self->group.traffic, self->part.self.rank, WEFT_SENDING, add_course, self);
    return received;
}

static int compare_senders(const void *left, const void *right)
{
    uint32_t a = ((const struct weft_course *)left)->route.from;
    uint32_t b = ((const struct weft_course *)right)->route.from;
    return WEFT_ORDER(a, b);
}

static enum weft_status lay_out_flows(struct fragment_part *self)
{
    const struct weft_fragment_traffic *traffic = self->group.traffic;
    list_courses(self);
    self->courses = weft_calloc(self->part.system, self->course_count + 1, sizeof *self->courses);
    self->flows = weft_calloc(self->part.system, self->course_count + 1, sizeof *self->flows);
    if (!self->courses || !self->flows) {
        return WEFT_ERR_MEMORY;
    }
    size_t received = list_courses(self);
    qsort(self->courses, received, sizeof *self->courses, compare_senders);
    for (size_t i = 0; i < self->course_count;) {
        size_t count = i < received && traffic->any_source ? received : 1;
        self->flows[self->flow_count++] = (struct weft_flow){
            .group = &self->group,
            .direction = i < received ? WEFT_RECEIVING : WEFT_SENDING,
            .courses = &self->courses[i],
            .course_count = count,
            .serves = weft_members_has(&traffic->plan.from, self->part.self.rank),
        };
        i += count;
    }
    if (traffic->pattern == WEFT_PATTERN_PING_PONG) {
        self->flows[0].partner = &self->flows[1];
        self->flows[1].partner = &self->flows[0];
    }
    return WEFT_OK;
}

/* A process has one attached space, so the item that asks first provides it for all. */
static enum weft_status attach(struct weft_flow_group *group)
{
    size_t bytes = group->traffic->attached_bytes;
    void *space = weft_p2p_allocate(group->p2p, bytes);
    if (space && weft_p2p_attach(group->p2p, space, bytes) != WEFT_OK) {
        return weft_p2p_free(group->p2p, space);
    }
    return space ? WEFT_OK : WEFT_ERR_MEMORY;
}

static enum weft_status set_up(struct fragment_part *self)
{
    struct weft_part *part = &self->part;
    struct weft_flow_group *group = &self->group;
    *group = (struct weft_flow_group){
        .part = part,
        .traffic = part->config,
        .p2p = weft_runtime_p2p(part->runtime),
        .messages = weft_part_counter(part, &messages_delivered),
        .bytes = weft_part_counter(part, &bytes_delivered),
        .truncated = weft_part_counter(part, &truncated),
        .cancelled = weft_part_counter(part, &cancelled),
        .failed = weft_part_counter(part, &failed),
    };
    struct weft_communicator_spec spec = {
        .context = part->index * WEFT_CONTEXTS_PER_ITEM,
        .rank = part->self.rank,
        .size = part->member->shape.ranks,
    };
    bool sends_any = group->traffic->pattern == WEFT_PATTERN_PING_PONG ||
                     weft_members_has(&group->traffic->plan.from, spec.rank);
    enum weft_status status = weft_p2p_add_communicator(group->p2p, &spec, &group->communicator);
    if (status == WEFT_OK && group->traffic->buffered && sends_any) {
        status = attach(group);
    }
    return status == WEFT_OK ? lay_out_flows(self) : status;
}

static void start(struct weft_part *part)
{
    struct fragment_part *self = own(part);
    if (!weft_part_check(part, set_up(self), "set up")) {
        return;
    }
    for (size_t i = 0; i < self->flow_count; i++) {
        if (!weft_flow_prepare(&self->flows[i])) {
            return;
        }
    }
    self->group.unfinished = self->flow_count;
    if (self->flow_count == 0) {
        weft_part_done(part);
    }
    for (size_t i = 0; i < self->flow_count; i++) {
        weft_flow_pump(&self->flows[i]);
    }
}

static void describe(struct weft_part *part, struct weft_text *text)
{
    struct fragment_part *self = own(part);
    size_t waiting = 0;
    for (size_t i = 0; i < self->flow_count; i++) {
        if (!self->flows[i].finished && waiting++ < FLOWS_DESCRIBED) {
            weft_flow_describe(&self->flows[i], text);
        }
    }
    if (waiting > FLOWS_DESCRIBED) {
        weft_text_printf(text, "waits for %zu more peers\n", waiting - FLOWS_DESCRIBED);
    }
}

static void check_nothing_is_left(struct weft_flow_group *group)
{
    struct weft_transfer anything = {
        .communicator = group->communicator,
        .rank = WEFT_ANY_SOURCE,
        .tag = WEFT_ANY_TAG,
    };
    struct weft_p2p_status extra;
    if (weft_p2p_iprobe(&anything, &extra, NULL) == WEFT_OK) {
        weft_part_fail(group->part, WEFT_FAILURE_INVARIANT,
                       "got a message more than rank %" PRId32 " sent", extra.source);
    }
}

static void stop(struct weft_part *part)
{
    struct fragment_part *self = own(part);
    struct weft_flow_group *group = &self->group;
    if (self->flow_count > 0 && self->flows[0].finished && group->unfinished == 0 &&
        !group->incomplete) {
        check_nothing_is_left(group);
    }
    group->halted = true;
    for (size_t i = 0; i < self->flow_count; i++) {
        weft_flow_release(&self->flows[i]);
    }
    weft_free(part->system, self->flows);
    weft_free(part->system, self->courses);
}

static const struct weft_counter_type *const counters[] = {
    &messages_delivered,
    &bytes_delivered,
    NULL,
};

static const struct weft_traffic_kind fragment_kind = {
    .kind = {.family = &weft_traffic_family,
             .name = "fragment",
             .table = &weft_fragment_traffic_table,
             .help = "Messages between ranks over reliable connections, with every byte verified."},
    .part_size = sizeof(struct fragment_part),
    .counters = counters,
    .involves = involves,
    .start = start,
    .describe = describe,
    .stop = stop,
};

WEFT_REGISTER(weft_kinds, fragment_kind);
