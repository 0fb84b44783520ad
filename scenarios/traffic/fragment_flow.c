#include "scenarios/traffic/fragment_flow.h"

#include <inttypes.h>
#include <stdckdint.h>
#include <stdlib.h>

#include "scenarios/traffic/payload.h"

enum { WINDOW_BYTES = 1 << 20, NARROWEST_WINDOW = 2, WIDEST_WINDOW = 16 };

/* Nothing says when attached space has room again, so a full one is retried ever more slowly. */
enum { FIRST_BACKOFF_NS = 1000, LONGEST_BACKOFF_NS = 1000000000 };

/* What lies behind a receive's room, and must still lie there afterwards. */
enum { GUARD = 0xa5 };

struct weft_slot {
    struct weft_flow *flow;
    struct weft_request *request;
    uint8_t *buffer;
    uint64_t room;
    uint64_t started_ns;
    bool called_back;
};

static bool sends(const struct weft_flow *flow)
{
    return flow->direction == WEFT_SENDING;
}

static struct weft_slot *slot_at(const struct weft_flow *flow, uint64_t index)
{
    return &flow->slots[index % flow->window];
}

static void on_request(struct weft_request *, void *context)
{
    struct weft_slot *slot = context;
    slot->called_back = true;
    weft_flow_pump(slot->flow);
}

static void on_probe(struct weft_request *, void *context)
{
    weft_flow_pump(context);
}

static void on_timer(struct weft_timer *timer)
{
    weft_flow_pump(WEFT_CONTAINER_OF(timer, struct weft_flow, timer));
}

static uint32_t choose_window(const struct weft_flow *flow)
{
    const struct weft_fragment_traffic *traffic = flow->group->traffic;
    /* A send that is cancelled and sent again must not fall behind the next one. */
    if (flow->partner || (sends(flow) && traffic->cancelling == WEFT_CANCELLING_SENDS)) {
        return 1;
    }
    uint64_t fitting = WEFT_MIN(WINDOW_BYTES / flow->buffer_bytes, WIDEST_WINDOW);
    uint64_t window = traffic->window ? traffic->window : WEFT_MAX(fitting, NARROWEST_WINDOW);
    return (uint32_t)WEFT_MIN(window * flow->course_count, flow->total);
}

bool weft_flow_prepare(struct weft_flow *flow)
{
    struct weft_flow_group *group = flow->group;
    struct weft_system *system = group->part->system;
    uint64_t largest = 0;
    for (size_t i = 0; i < flow->course_count; i++) {
        flow->total += flow->courses[i].route.leg.count;
        largest = WEFT_MAX(largest, flow->courses[i].route.largest_bytes);
    }
    flow->buffer_bytes =
        (sends(flow) ? largest : WEFT_MIN(largest, group->traffic->receive_bytes)) + 1;
    flow->window = choose_window(flow);
    flow->timer.fire = on_timer;
    flow->slots = weft_calloc(system, flow->window, sizeof *flow->slots);
    size_t bytes = flow->window * flow->buffer_bytes;
    flow->buffers = group->traffic->memory == WEFT_BUFFERS_USER
                        ? weft_alloc(system, bytes)
                        : weft_p2p_allocate(group->p2p, bytes);
    if (!flow->slots || !flow->buffers) {
        return weft_part_check(group->part, WEFT_ERR_MEMORY, "allocate buffers");
    }
    for (uint32_t i = 0; i < flow->window; i++) {
        flow->slots[i].flow = flow;
        flow->slots[i].buffer = flow->buffers + i * flow->buffer_bytes;
    }
    return true;
}

static int32_t peer_of(const struct weft_flow *flow)
{
    const struct weft_route *route = &flow->courses->route;
    if (sends(flow)) {
        return (int32_t)route->to;
    }
    return flow->group->traffic->any_source ? WEFT_ANY_SOURCE : (int32_t)route->from;
}

static struct weft_name_text peer_text(const struct weft_flow *flow)
{
    int32_t peer = peer_of(flow);
    return peer == WEFT_ANY_SOURCE ? (struct weft_name_text){"any rank"}
                                   : weft_name_format(WEFT_NAME_OF_RANK((uint32_t)peer));
}

static const char *action_of(const struct weft_flow *flow)
{
    return sends(flow) ? "send to" : "receive from";
}

static void give_up(struct weft_flow *flow, enum weft_status status)
{
    struct weft_flow_group *group = flow->group;
    if (!group->traffic->may_fail) {
        group->halted = true;
        weft_part_fail(group->part, WEFT_FAILURE_EXIT, "cannot %s %s: %s", action_of(flow),
                       peer_text(flow).text, weft_status_text(status));
    } else if (!flow->gave_up) {
        flow->gave_up = group->incomplete = true;
        ++*group->failed;
    }
}

/* What the next request asks for. A receive from any source knows nothing of its message. */
static struct weft_transfer plan(struct weft_flow *flow, uint64_t index, uint64_t *due_ns)
{
    const struct weft_fragment_traffic *traffic = flow->group->traffic;
    struct weft_transfer transfer = {
        .communicator = flow->group->communicator,
        .rank = peer_of(flow),
    };
    bool blind = transfer.rank == WEFT_ANY_SOURCE;
    struct weft_planned planned =
        weft_route_message(traffic, &flow->courses->route, blind ? 0 : index);
    if (sends(flow)) {
        transfer.tag = planned.tag;
        transfer.length = planned.bytes;
        transfer.mode = planned.mode;
        *due_ns = planned.time_ns;
        return transfer;
    }
    transfer.tag = traffic->any_tag ? WEFT_ANY_TAG : planned.tag;
    transfer.length = WEFT_MIN(blind ? UINT64_MAX : planned.bytes, flow->buffer_bytes - 1);
    if (ckd_mul(due_ns, index, traffic->receive_interval_ns) ||
        ckd_add(due_ns, *due_ns, traffic->receive_after_ns)) {
        *due_ns = UINT64_MAX;
    }
    return transfer;
}

static enum weft_status start_request(struct weft_slot *slot, struct weft_transfer *transfer,
                                      struct weft_message *claimed)
{
    const struct weft_flow *flow = slot->flow;
    transfer->buffer = slot->buffer;
    transfer->done = on_request;
    transfer->context = slot;
    slot->room = transfer->length;
    slot->buffer[slot->room] = GUARD;
    slot->called_back = false;
    if (claimed) {
        return weft_p2p_ireceive_claimed(transfer, claimed, &slot->request);
    }
    if (!flow->group->traffic->persistent) {
        return (sends(flow) ? weft_p2p_isend : weft_p2p_ireceive)(transfer, &slot->request);
    }
    enum weft_status status = WEFT_OK;
    if (!slot->request) {
        transfer->signature = 0;
        status =
            (sends(flow) ? weft_p2p_send_init : weft_p2p_receive_init)(transfer, &slot->request);
    }
    return status == WEFT_OK ? weft_p2p_start(&slot->request, 1) : status;
}

static void release_request(struct weft_request **request)
{
    weft_p2p_release(*request);
    *request = NULL;
}

static enum weft_status start_send(struct weft_flow *flow, struct weft_transfer *transfer,
                                   uint64_t now_ns)
{
    struct weft_slot *slot = slot_at(flow, flow->started);
    const struct weft_route *route = &flow->courses->route;
    weft_payload_fill(slot->buffer, transfer->length,
                      weft_part_key(flow->group->part, route->from, route->to, flow->started), 0);
    /* `done` counts the messages that have been tried, so that each is cancelled only once. */
    bool first_try = flow->courses->done == flow->started;
    transfer->signature = flow->last_sent_ns = slot->started_ns = now_ns;
    enum weft_status status = start_request(slot, transfer, NULL);
    if (status == WEFT_OK && first_try) {
        flow->courses->done++;
        if (flow->group->traffic->cancelling == WEFT_CANCELLING_SENDS) {
            weft_p2p_cancel(slot->request);
        }
    }
    return status;
}

/* WEFT_ERR_AGAIN while the probe waits. */
static enum weft_status start_probed(struct weft_flow *flow, struct weft_transfer *transfer)
{
    enum weft_status status = WEFT_OK;
    if (!flow->probe) {
        transfer->done = on_probe;
        transfer->context = flow;
        status = weft_p2p_probe_request(
            transfer, flow->group->traffic->probing == WEFT_PROBING_CLAIM, &flow->probe);
    }
    if (status != WEFT_OK || flow->probe->active) {
        return status != WEFT_OK ? status : WEFT_ERR_AGAIN;
    }
    struct weft_request found = *flow->probe;
    release_request(&flow->probe);
    if (found.status.error != WEFT_OK) {
        return found.status.error;
    }
    /* If the probe was wrong about any of these, the receive hangs or fails its checks. */
    transfer->rank = found.status.source;
    transfer->tag = found.status.tag;
    transfer->length = WEFT_MIN(found.status.length, transfer->length);
    return start_request(slot_at(flow, flow->started), transfer, found.claimed);
}

static enum weft_status start_receive(struct weft_flow *flow, struct weft_transfer *transfer)
{
    const struct weft_fragment_traffic *traffic = flow->group->traffic;
    if (traffic->probing != WEFT_PROBING_NONE) {
        return start_probed(flow, transfer);
    }
    struct weft_slot *slot = slot_at(flow, flow->started);
    enum weft_status status = start_request(slot, transfer, NULL);
    if (status == WEFT_OK && traffic->cancelling == WEFT_CANCELLING_RECEIVES) {
        weft_p2p_cancel(slot->request);
        if (!slot->request->active && slot->request->status.cancelled) {
            ++*flow->group->cancelled;
            release_request(&slot->request);
            status = start_request(slot, transfer, NULL);
        }
    }
    return status;
}

static bool may_start(const struct weft_flow *flow)
{
    bool has_the_ball =
        !flow->partner || !sends(flow) || flow->started < flow->partner->retired + flow->serves;
    return flow->started < flow->total && flow->started - flow->retired < flow->window &&
           !flow->gave_up && has_the_ball && !weft_timer_running(&flow->timer);
}

static bool start_next(struct weft_flow *flow)
{
    struct weft_part *part = flow->group->part;
    if (!may_start(flow)) {
        return false;
    }
    uint64_t due_ns;
    struct weft_transfer transfer = plan(flow, flow->started, &due_ns);
    uint64_t now_ns = weft_now_ns(part->system);
    if (now_ns - part->started_ns < due_ns) {
        weft_timer_start(part->loop, &flow->timer, due_ns - (now_ns - part->started_ns));
        return false;
    }
    enum weft_status status =
        sends(flow) ? start_send(flow, &transfer, now_ns) : start_receive(flow, &transfer);
    if (status == WEFT_OK) {
        flow->started++;
        flow->backoff_ns = 0;
    } else if (status == WEFT_ERR_SPACE) {
        flow->backoff_ns =
            WEFT_MIN(WEFT_MAX(2 * flow->backoff_ns, FIRST_BACKOFF_NS), LONGEST_BACKOFF_NS);
        weft_timer_start(part->loop, &flow->timer, flow->backoff_ns);
    } else if (status != WEFT_ERR_AGAIN) {
        give_up(flow, status);
    }
    return status == WEFT_OK;
}

static int compare_sender(const void *key, const void *element)
{
    int64_t sender = *(const int32_t *)key;
    const struct weft_course *course = element;
    return WEFT_ORDER(sender, course->route.from);
}

/* Receives retire in the order posted, so each holds the next message from its sender. */
static bool verify(struct weft_flow *flow, const struct weft_slot *slot)
{
    struct weft_part *part = flow->group->part;
    const struct weft_p2p_status *status = &slot->request->status;
    struct weft_course *course =
        bsearch(&status->source, flow->courses, flow->course_count, sizeof *course, compare_sender);
    if (!course || course->done == course->route.leg.count) {
        weft_part_fail(part, WEFT_FAILURE_INVARIANT,
                       "received a message that rank %" PRId32 " never sent", status->source);
        return false;
    }
    const struct weft_route *route = &course->route;
    uint64_t index = course->done++;
    struct weft_planned sent = weft_route_message(flow->group->traffic, route, index);
    uint64_t fitting = WEFT_MIN(sent.bytes, flow->group->traffic->receive_bytes);
    if (status->tag != sent.tag || status->sent_length != sent.bytes || status->length != fitting ||
        (status->error == WEFT_ERR_TRUNCATED) != (fitting < sent.bytes)) {
        weft_part_fail(part, WEFT_FAILURE_INVARIANT,
                       "message %" PRIu64 " from rank %" PRIu32 " has tag %" PRId32 " and %" PRIu64
                       " bytes, of which %" PRIu64 " fit, but its status says tag %" PRId32
                       ", %zu bytes, %zu delivered, %s",
                       index, route->from, sent.tag, sent.bytes, fitting, status->tag,
                       status->sent_length, status->length, weft_status_name(status->error));
        return false;
    }
    if (slot->buffer[slot->room] != GUARD) {
        weft_part_fail(part, WEFT_FAILURE_CORRUPTION,
                       "message %" PRIu64 " from rank %" PRIu32 " overran its buffer", index,
                       route->from);
        return false;
    }
    return weft_part_verify(part, (struct weft_span){slot->buffer, status->length},
                            weft_part_key(part, route->from, route->to, index), 0,
                            "message %" PRIu64 " from rank %" PRIu32, index, route->from);
}

/* Whether a message's own stamp, its sender's clock, can be held against the receiver's. */
static bool timed_one_way(const struct weft_flow *flow)
{
    return flow->group->part->shared_clock && !flow->group->traffic->persistent;
}

static void time_message(const struct weft_flow *flow, const struct weft_slot *slot)
{
    struct weft_part *part = flow->group->part;
    if (flow->partner) {
        if (flow->serves && !sends(flow)) {
            weft_part_latency(part, (weft_now_ns(part->system) - flow->partner->last_sent_ns) / 2);
        }
    } else if (sends(flow) != timed_one_way(flow)) {
        uint64_t since_ns = sends(flow) ? slot->started_ns : slot->request->status.signature;
        weft_part_latency(part, weft_now_ns(part->system) - since_ns);
    }
}

static void count_delivery(struct weft_flow_group *group, const struct weft_p2p_status *status)
{
    ++*group->messages;
    *group->bytes += status->length;
    *group->truncated += status->error == WEFT_ERR_TRUNCATED;
    weft_part_delivered(group->part, status->length);
}

static bool retire_next(struct weft_flow *flow)
{
    struct weft_flow_group *group = flow->group;
    struct weft_slot *slot = slot_at(flow, flow->retired);
    bool persistent = group->traffic->persistent;
    if (flow->retired == flow->started || slot->request->active ||
        (persistent && !slot->called_back)) {
        return false;
    }
    const struct weft_p2p_status *status = &slot->request->status;
    if (status->cancelled) {
        ++*group->cancelled;
        flow->started--;
        release_request(&slot->request);
        return true;
    }
    if (status->error != WEFT_OK && status->error != WEFT_ERR_TRUNCATED) {
        give_up(flow, status->error);
    } else if (sends(flow)) {
        time_message(flow, slot);
    } else if (flow->gave_up) {
        /* After a lost message, the later ones can no longer be told apart. */
    } else if (verify(flow, slot)) {
        time_message(flow, slot);
        count_delivery(group, status);
    } else {
        group->halted = true;
    }
    flow->retired++;
    if (!persistent) {
        release_request(&slot->request);
    }
    return true;
}

static bool advance(struct weft_flow *flow)
{
    struct weft_flow_group *group = flow->group;
    if (flow->finished || group->halted) {
        return false;
    }
    if (flow->partner && flow->partner->gave_up && sends(flow)) {
        flow->gave_up = true;
    }
    if (retire_next(flow) || start_next(flow)) {
        return true;
    }
    if (group->halted || flow->retired < (flow->gave_up ? flow->started : flow->total)) {
        return false;
    }
    flow->finished = true;
    if (--group->unfinished == 0) {
        weft_part_done(group->part);
    }
    return true;
}

void weft_flow_pump(struct weft_flow *flow)
{
    bool moved;
    do {
        moved = advance(flow) || (flow->partner && advance(flow->partner));
    } while (moved);
}

void weft_flow_describe(const struct weft_flow *flow, struct weft_text *text)
{
    weft_text_printf(text, "waits to %s %s", action_of(flow), peer_text(flow).text);
    if (flow->course_count == 1 && flow->retired < flow->total) {
        const struct weft_route *route = &flow->courses->route;
        weft_text_printf(text, ", tag %" PRId32,
                         weft_route_message(flow->group->traffic, route, flow->retired).tag);
    }
    weft_text_printf(text, " (%" PRIu64 " of %" PRIu64 " messages done)\n", flow->retired,
                     flow->total);
}

void weft_flow_release(struct weft_flow *flow)
{
    struct weft_flow_group *group = flow->group;
    bool in_use = false;
    weft_timer_stop(group->part->loop, &flow->timer);
    if (flow->probe) {
        release_request(&flow->probe);
    }
    for (uint32_t i = 0; flow->slots && i < flow->window; i++) {
        if (flow->slots[i].request) {
            in_use |= flow->slots[i].request->active;
            release_request(&flow->slots[i].request);
        }
    }
    weft_free(group->part->system, flow->slots);
    /* The runtime frees its own memory. Ours is abandoned if the adapter may still reach it. */
    if (group->traffic->memory == WEFT_BUFFERS_USER && !in_use) {
        weft_free(group->part->system, flow->buffers);
    }
}
