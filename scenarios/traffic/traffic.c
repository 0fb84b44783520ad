#include "scenarios/traffic/traffic.h"

#include <string.h>

#include "core/base/assert.h"
#include "scenarios/traffic/state.h"

struct weft_job_description weft_traffic_job(const struct weft_scenario *scenario)
{
    bool routed = false;
    for (size_t i = 0; i < scenario->traffic.count; i++) {
        routed |= weft_traffic_kind_of(scenario, i)->routes_streams;
    }
    return (struct weft_job_description){
        .shape = {scenario->ranks, scenario->ranks_per_node},
        .outlive_kills = weft_scenario_uses(scenario, "faults", "crash"),
        .forward_output = !routed,
        .publish_inputs = routed,
    };
}

void weft_traffic_send(struct weft_traffic *traffic, struct weft_name to,
                       enum weft_traffic_message type, uint32_t item, struct weft_span payload)
{
    uint8_t header[5] = {(uint8_t)type};
    weft_put(header + 1, item, 4);
    struct weft_span parts[] = {{header, sizeof header}, payload};
    struct weft_control *control = traffic->member->control;
    enum weft_status status = control->send(control, to, WEFT_CONTROL_USER, parts, 2);
    if (status != WEFT_OK && status != WEFT_ERR_PEER_DIED) {
        weft_fail(traffic->system, WEFT_FAILURE_EXIT, "%s cannot send to %s: %s",
                  weft_name_format(traffic->member->name).text, weft_name_format(to).text,
                  weft_status_text(status));
    }
}

static void start_part(struct weft_timer *timer)
{
    struct weft_part_progress *progress =
        WEFT_CONTAINER_OF(timer, struct weft_part_progress, timer);
    struct weft_part *part = progress->part;
    progress->phase = WEFT_PART_RUNNING;
    part->started_ns = weft_now_ns(part->system);
    weft_tally_started(progress->traffic->tally, part->index, part->started_ns);
    progress->kind->start(part);
}

static void schedule_part(struct weft_part_progress *progress)
{
    struct weft_traffic *traffic = progress->traffic;
    if (traffic->open && progress->released && progress->phase == WEFT_PART_WAITING) {
        uint64_t at_ns = traffic->gate_ns +
                         weft_traffic_order_of(traffic->scenario, progress->part->index)->start_ns;
        uint64_t now_ns = weft_now_ns(traffic->system);
        weft_timer_start(traffic->member->loop, &progress->timer,
                         at_ns > now_ns ? at_ns - now_ns : 0);
    }
}

static void receive(struct weft_control_listener *listener, struct weft_name from,
                    struct weft_span payload)
{
    struct weft_traffic *traffic = WEFT_CONTAINER_OF(listener, struct weft_traffic, listener);
    struct weft_reader reader = weft_reader_of(payload);
    uint64_t type = weft_get(&reader, 1);
    uint32_t item = (uint32_t)weft_get(&reader, 4);
    if (reader.overrun || item >= traffic->scenario->traffic.count) {
        return;
    }
    struct weft_part_progress *progress = traffic->parts[item];
    if (type == WEFT_TRAFFIC_DONE && traffic->sequencer) {
        weft_sequencer_done(traffic->sequencer, item, from);
    } else if (type == WEFT_TRAFFIC_RELEASE && progress) {
        progress->released = true;
        schedule_part(progress);
    } else if (type == WEFT_TRAFFIC_DATA && progress && progress->kind->receive) {
        progress->kind->receive(progress->part, from, (struct weft_span){reader.at, reader.left});
    }
}

static void peer_died(struct weft_control_listener *listener, struct weft_name peer)
{
    struct weft_traffic *traffic = WEFT_CONTAINER_OF(listener, struct weft_traffic, listener);
    traffic->bereaved = true;
    for (uint32_t i = 0; i < traffic->scenario->traffic.count; i++) {
        struct weft_part_progress *progress = traffic->parts[i];
        if (progress && progress->kind->peer_died) {
            progress->kind->peer_died(progress->part, peer);
        }
        if (traffic->sequencer) {
            weft_sequencer_done(traffic->sequencer, i, peer);
        }
    }
}

static enum weft_status add_part(struct weft_traffic *traffic, uint32_t index)
{
    const struct weft_traffic_kind *kind = weft_traffic_kind_of(traffic->scenario, index);
    const struct weft_traffic_order *order = weft_traffic_order_of(traffic->scenario, index);
    const void *config = traffic->scenario->traffic.items[index].value;
    if (!kind->involves(config, traffic->member->name)) {
        return WEFT_OK;
    }
    struct weft_part_progress *progress =
        weft_calloc(traffic->system, 1, sizeof *progress + kind->part_size);
    if (!progress) {
        return WEFT_ERR_MEMORY;
    }
    progress->traffic = traffic;
    progress->kind = kind;
    progress->timer.fire = start_part;
    progress->released = order->after.count == 0;
    *progress->part = (struct weft_part){.config = config,
                                         .scenario = traffic->scenario,
                                         .index = index,
                                         .label = order->name,
                                         .self = traffic->member->name,
                                         .member = traffic->member,
                                         .runtime = traffic->runtime,
                                         .loop = traffic->member->loop,
                                         .system = traffic->system,
                                         .shared_clock = weft_tally_shared(traffic->tally),
                                         .progress = progress};
    traffic->parts[index] = progress;
    traffic->unfinished++;
    if (kind->prepare) {
        kind->prepare(progress->part);
    }
    return WEFT_OK;
}

static void left(void *context, enum weft_status status)
{
    struct weft_traffic *traffic = context;
    traffic->user->finished(traffic->user, status == WEFT_ERR_PEER_DIED ? WEFT_OK : status);
}

static void leave(struct weft_deferred *deferred)
{
    struct weft_traffic *traffic = WEFT_CONTAINER_OF(deferred, struct weft_traffic, leave);
    weft_runtime_leave_async(traffic->runtime, left, traffic);
}

static void leave_if_finished(struct weft_traffic *traffic)
{
    if (traffic->runtime && traffic->open && traffic->unfinished == 0) {
        weft_loop_defer(traffic->member->loop, &traffic->leave);
    }
}

/* Takes over `runtime`, which is NULL in the launcher. */
static enum weft_status create(const struct weft_scenario *scenario, struct weft_tally *tally,
                               struct weft_member *member, struct weft_runtime *runtime,
                               struct weft_traffic **created)
{
    struct weft_system *system = member->loop->system;
    struct weft_traffic *traffic =
        weft_calloc(system, 1, sizeof *traffic + scenario->traffic.count * sizeof *traffic->parts);
    if (!traffic) {
        weft_runtime_destroy(runtime);
        return WEFT_ERR_MEMORY;
    }
    *traffic = (struct weft_traffic){
        scenario,           tally,           member, system, {receive, peer_died},
        .runtime = runtime, .leave = {leave}};
    member->control->listeners[WEFT_CONTROL_USER] = &traffic->listener;
    traffic->sequencer = runtime ? NULL : weft_sequencer_create(traffic);
    enum weft_status status = runtime || traffic->sequencer ? WEFT_OK : WEFT_ERR_MEMORY;
    for (uint32_t i = 0; status == WEFT_OK && i < scenario->traffic.count; i++) {
        status = add_part(traffic, i);
    }
    if (status != WEFT_OK) {
        weft_traffic_destroy(traffic);
        return status;
    }
    *created = traffic;
    return WEFT_OK;
}

enum weft_status weft_traffic_create(const struct weft_scenario *scenario, struct weft_tally *tally,
                                     struct weft_member *launcher, struct weft_traffic **traffic)
{
    return create(scenario, tally, launcher, NULL, traffic);
}

void weft_traffic_open(struct weft_traffic *traffic)
{
    traffic->open = true;
    traffic->gate_ns = weft_now_ns(traffic->system);
    weft_tally_gate_opened(traffic->tally, traffic->gate_ns);
    for (size_t i = 0; i < traffic->scenario->traffic.count; i++) {
        if (traffic->parts[i]) {
            schedule_part(traffic->parts[i]);
        }
    }
    leave_if_finished(traffic);
}

static void joined(void *context, enum weft_status status)
{
    struct weft_traffic *traffic = context;
    if (status == WEFT_OK || status == WEFT_ERR_PEER_DIED) {
        weft_traffic_open(traffic);
    } else {
        traffic->user->finished(traffic->user, status);
    }
}

enum weft_status weft_traffic_create_rank(const struct weft_scenario *scenario,
                                          struct weft_tally *tally,
                                          const struct weft_member_options *options,
                                          const char *ticket, struct weft_traffic_rank_user *user,
                                          struct weft_traffic **traffic)
{
    struct weft_runtime *runtime;
    enum weft_status status = weft_runtime_create(options, ticket, &runtime);
    if (status == WEFT_OK) {
        status = create(scenario, tally, weft_runtime_member(runtime), runtime, traffic);
    }
    if (status == WEFT_OK) {
        (*traffic)->user = user;
        weft_runtime_join_async(runtime, joined, *traffic);
    }
    return status;
}

void weft_part_done(struct weft_part *part)
{
    struct weft_part_progress *progress = part->progress;
    struct weft_traffic *traffic = progress->traffic;
    WEFT_ASSERT(progress->phase != WEFT_PART_DONE);
    progress->phase = WEFT_PART_DONE;
    weft_timer_stop(part->loop, &progress->timer);
    if (weft_traffic_order_of(traffic->scenario, part->index)->followers.count > 0) {
        weft_traffic_send(traffic, WEFT_NAME_LAUNCHER, WEFT_TRAFFIC_DONE, part->index,
                          (struct weft_span){"", 0});
    }
    traffic->unfinished--;
    leave_if_finished(traffic);
}

static void describe_part(struct weft_part_progress *progress, struct weft_text *text)
{
    struct weft_part *part = progress->part;
    switch (progress->phase) {
    case WEFT_PART_WAITING:
        weft_text_printf(text, "waits to start %s %s\n", part->label,
                         progress->released ? "at its 'start' time" : "'after' an unfinished item");
        break;
    case WEFT_PART_RUNNING:
        progress->kind->describe(part, text);
        break;
    case WEFT_PART_DONE:
        break;
    }
}

void weft_traffic_describe(struct weft_traffic *traffic, struct weft_text *text)
{
    for (size_t i = 0; traffic->open && i < traffic->scenario->traffic.count; i++) {
        if (traffic->parts[i]) {
            describe_part(traffic->parts[i], text);
        }
    }
    if (traffic->runtime) {
        weft_runtime_describe(traffic->runtime, text);
    }
}

bool weft_traffic_bereaved(const struct weft_traffic *traffic)
{
    return traffic->bereaved;
}

void weft_traffic_require_done(struct weft_traffic *traffic)
{
    if (traffic->unfinished == 0 || traffic->bereaved) {
        return;
    }
    struct weft_text text = {.system = traffic->system};
    weft_traffic_describe(traffic, &text);
    const char *lines = weft_text_string(&text);
    weft_fail(traffic->system, WEFT_FAILURE_DEADLOCK, "every rank has ended, but the launcher %.*s",
              (int)strcspn(lines, "\n"), lines);
    weft_text_release(&text);
}

void weft_traffic_destroy(struct weft_traffic *traffic)
{
    if (!traffic) {
        return;
    }
    struct weft_loop *loop = traffic->member->loop;
    size_t count = traffic->scenario->traffic.count;
    for (size_t i = 0; i < count; i++) {
        struct weft_part_progress *progress = traffic->parts[i];
        if (progress && progress->kind->stop) {
            progress->kind->stop(progress->part);
        }
        if (progress) {
            weft_timer_stop(loop, &progress->timer);
        }
    }
    traffic->member->control->listeners[WEFT_CONTROL_USER] = NULL;
    /* The runtime may still point into the parts, so they outlast it. */
    weft_runtime_destroy(traffic->runtime);
    weft_loop_cancel(loop, &traffic->leave);
    for (size_t i = 0; i < count; i++) {
        weft_free(traffic->system, traffic->parts[i]);
    }
    if (traffic->sequencer) {
        weft_sequencer_destroy(traffic->sequencer);
    }
    weft_free(traffic->system, traffic);
}
