/* `qos` traffic: each sender opens a channel of its own to each receiver, sends, and closes it. */
#include <inttypes.h>
#include <string.h>

#include "scenarios/traffic/kind.h"
#include "scenarios/traffic/payload.h"
#include "scenarios/traffic/qos_keys.h"

/* A sender keeps two windows of messages queued, unless they would hold more than this. */
enum { QUEUED_BYTES = 1 << 20 };

WEFT_COUNTER(messages_delivered, "qos.messages_delivered", "Messages that reached their receiver.");
WEFT_COUNTER(bytes_delivered, "qos.bytes_delivered", "The bytes in those messages.");
WEFT_COUNTER(resends, "qos.resends", "Segments that acknowledged channels sent again.");
WEFT_COUNTER(sends_failed, "qos.sends_failed", "Sends that completed with an error.");
WEFT_COUNTER(channels_failed, "qos.channels_failed", "Channels that gave up on their peer.");

/* One channel, at its sender. */
struct flow {
    struct qos_part *owner;
    uint32_t to;
    struct weft_leg leg;
    struct weft_lookup lookup;
    struct weft_address address;
    struct weft_qos_channel *channel;
    struct weft_timer timer;
    uint64_t sent;
    uint64_t completed;
    uint64_t queued_bytes;
    uint64_t resends_counted;
    bool idled;
    bool over;
    STAILQ_ENTRY(flow) link;
};

/* The cookie of a send. */
struct receipt {
    uint64_t sent_ns;
    uint64_t bytes;
};

struct qos_part {
    struct weft_part part;
    struct weft_qos_listener listener;
    uint64_t *received; /* For each of `from`. */
    STAILQ_HEAD(, flow) flows;
    size_t unfinished; /* Flows, and the channels of further opens. */
    bool stopped;
};

static const struct weft_qos_traffic *traffic_of(const struct qos_part *self)
{
    return self->part.config;
}

static bool acknowledged(const struct qos_part *self)
{
    return traffic_of(self)->attributes.policy == WEFT_QOS_ACK;
}

static void finish_one(struct qos_part *self)
{
    if (--self->unfinished == 0 && !self->stopped) {
        weft_part_done(&self->part);
    }
}

/* A pass-through channel may lose and reorder, so there the tag says which message it is. */
static uint32_t tag_of(const struct qos_part *self, struct weft_recorded message, uint64_t index)
{
    return acknowledged(self) ? (uint32_t)message.tag : (uint32_t)index;
}

static struct qos_part *listening_part(struct weft_qos_listener *listener)
{
    return WEFT_CONTAINER_OF(listener, struct qos_part, listener);
}

/* NULL, with the run failed, if that process is not one of the item's senders. */
static uint64_t *received_from(struct qos_part *self, struct weft_name from)
{
    int64_t sender = weft_members_find(&traffic_of(self)->plan.from, from.rank);
    if (sender < 0 || from.job != WEFT_JOB_APPLICATION) {
        weft_part_fail(&self->part, WEFT_FAILURE_CORRUPTION, "%s opened no channel here",
                       weft_name_format(from).text);
        return NULL;
    }
    return &self->received[sender];
}

static void receive(struct weft_qos_listener *listener, const struct weft_qos_origin *from,
                    uint32_t tag, struct weft_span payload)
{
    struct qos_part *self = listening_part(listener);
    struct weft_part *part = &self->part;
    const struct weft_plan *plan = &traffic_of(self)->plan;
    uint32_t sender = from->name.rank;
    uint64_t *received = received_from(self, from->name);
    if (!received) {
        return;
    }
    struct weft_leg leg = weft_plan_leg(plan, sender, part->self.rank);
    uint64_t index = acknowledged(self) ? (*received)++ : tag;
    if (index >= leg.count) {
        weft_part_fail(part, WEFT_FAILURE_CORRUPTION, "rank %u sent no message %" PRIu64, sender,
                       index);
        return;
    }
    struct weft_recorded message = weft_plan_message(plan, leg, index);
    if (tag != tag_of(self, message, index) || payload.length != message.bytes) {
        weft_part_fail(part, WEFT_FAILURE_CORRUPTION,
                       "message %" PRIu64 " from rank %u has tag %u and %zu bytes, not tag %u and "
                       "%" PRIu64,
                       index, sender, tag, payload.length, tag_of(self, message, index),
                       message.bytes);
    } else if (weft_part_verify(part, payload, weft_part_key(part, sender, part->self.rank, index),
                                0, "message %" PRIu64 " from rank %u", index, sender)) {
        ++*weft_part_counter(part, &messages_delivered);
        *weft_part_counter(part, &bytes_delivered) += payload.length;
        weft_part_delivered(part, payload.length);
    }
}

static bool send_message(struct flow *flow, struct weft_recorded planned)
{
    struct weft_part *part = &flow->owner->part;
    const struct weft_qos_traffic *traffic = part->config;
    struct receipt *receipt = weft_alloc(part->system, sizeof *receipt);
    void *buffer = weft_alloc(part->system, planned.bytes + 1);
    enum weft_status status = WEFT_ERR_MEMORY;
    if (receipt && buffer) {
        *receipt = (struct receipt){weft_now_ns(part->system), planned.bytes};
        weft_payload_fill(buffer, planned.bytes,
                          weft_part_key(part, part->self.rank, flow->to, flow->sent), 0);
        struct weft_qos_message message = {.tag = tag_of(flow->owner, planned, flow->sent),
                                           .parts = &(struct weft_span){buffer, planned.bytes},
                                           .part_count = 1,
                                           .prompt = traffic->prompt,
                                           .cookie = receipt};
        status = weft_qos_send(flow->channel, &message);
    }
    weft_free(part->system, buffer);
    if (status != WEFT_OK) {
        weft_free(part->system, receipt);
        /* A channel that has failed says why when it ends. */
        return status != WEFT_ERR_CLOSED && weft_part_check(part, status, "send");
    }
    flow->sent++;
    flow->queued_bytes += planned.bytes;
    if (traffic->close_while_busy && weft_qos_close(flow->channel) != WEFT_ERR_BUSY) {
        weft_part_fail(part, WEFT_FAILURE_EXPECTATION,
                       "closing the channel to rank %u did not report busy", flow->to);
        return false;
    }
    return true;
}

static void conclude(struct flow *flow)
{
    struct weft_part *part = &flow->owner->part;
    uint64_t idle_ns = traffic_of(flow->owner)->probe_after_ns;
    if (idle_ns > 0 && !flow->idled) {
        flow->idled = true;
        weft_timer_start(part->loop, &flow->timer, idle_ns);
        return;
    }
    if (idle_ns > 0) {
        weft_part_check(part, weft_qos_probe(flow->channel), "probe");
    }
    /* Closing would hide a probe that goes unanswered. */
    if (idle_ns == 0 || traffic_of(flow->owner)->outcome != WEFT_QOS_OUTCOME_GIVES_UP) {
        weft_part_check(part, weft_qos_close(flow->channel), "close a channel");
    }
}

static void advance(struct flow *flow)
{
    struct weft_part *part = &flow->owner->part;
    const struct weft_qos_traffic *traffic = part->config;
    while (flow->sent < flow->leg.count) {
        if (flow->sent - flow->completed >= 2 * (uint64_t)traffic->attributes.window ||
            flow->queued_bytes >= QUEUED_BYTES) {
            return;
        }
        struct weft_recorded planned = weft_plan_message(&traffic->plan, flow->leg, flow->sent);
        uint64_t elapsed_ns = weft_now_ns(part->system) - part->started_ns;
        if (planned.time_ns > elapsed_ns) {
            weft_timer_start(part->loop, &flow->timer, planned.time_ns - elapsed_ns);
            return;
        }
        if (!send_message(flow, planned)) {
            return;
        }
    }
    if (flow->completed == flow->leg.count) {
        conclude(flow);
    }
}

static void wake(struct weft_timer *timer)
{
    advance(WEFT_CONTAINER_OF(timer, struct flow, timer));
}

static void count_resends(struct flow *flow)
{
    uint64_t total = weft_qos_resends(flow->channel);
    *weft_part_counter(&flow->owner->part, &resends) += total - flow->resends_counted;
    flow->resends_counted = total;
}

static void sent(void *owner, void *cookie, enum weft_status status)
{
    struct flow *flow = owner;
    struct weft_part *part = &flow->owner->part;
    struct receipt receipt = *(struct receipt *)cookie;
    weft_free(part->system, cookie);
    if (flow->owner->stopped) {
        return;
    }
    flow->completed++;
    flow->queued_bytes -= receipt.bytes;
    count_resends(flow);
    if (status == WEFT_OK) {
        weft_part_latency(part, weft_now_ns(part->system) - receipt.sent_ns);
    } else {
        ++*weft_part_counter(part, &sends_failed);
    }
    advance(flow);
}

static void end_flow(struct flow *flow, enum weft_status status)
{
    struct qos_part *self = flow->owner;
    enum weft_qos_outcome expected = traffic_of(self)->outcome;
    bool gave_up = status == WEFT_ERR_RETRIES || status == WEFT_ERR_PEER_DIED;
    flow->over = true;
    weft_timer_stop(self->part.loop, &flow->timer);
    *weft_part_counter(&self->part, &channels_failed) += gave_up;
    if (status != WEFT_OK && (!gave_up || expected == WEFT_QOS_OUTCOME_OK)) {
        weft_part_fail(&self->part, WEFT_FAILURE_EXIT, "the channel to rank %u failed: %s",
                       flow->to, weft_status_text(status));
    } else if (status == WEFT_OK && expected == WEFT_QOS_OUTCOME_GIVES_UP) {
        weft_part_fail(&self->part, WEFT_FAILURE_EXPECTATION,
                       "the channel to rank %u closed, but was to give up", flow->to);
    } else {
        finish_one(self);
    }
}

static void ended(void *owner, enum weft_status status)
{
    struct flow *flow = owner;
    struct weft_system *system = flow->owner->part.system;
    if (flow->owner->stopped) {
        weft_free(system, flow);
        return;
    }
    count_resends(flow);
    flow->channel = NULL;
    end_flow(flow, status);
}

static enum weft_status open_channel(struct flow *flow, const struct weft_qos_attribute_keys *keys,
                                     const struct weft_qos_callbacks *callbacks, void *owner,
                                     struct weft_qos_channel **channel,
                                     struct weft_qos_reason *reason)
{
    const struct weft_part *part = &flow->owner->part;
    struct weft_qos_request request = {.peer = WEFT_NAME_OF_RANK(flow->to),
                                       .address = flow->address,
                                       .label = part->index + 1,
                                       .attributes = keys->list,
                                       .attribute_count = keys->count,
                                       .callbacks = callbacks,
                                       .owner = owner};
    return weft_qos_open(part->member->qos, &request, channel, reason);
}

static void extra_ended(void *owner, enum weft_status)
{
    finish_one(owner);
}

static void try_extra_open(struct flow *flow, size_t index)
{
    static const struct weft_qos_callbacks callbacks = {.ended = extra_ended};
    struct qos_part *self = flow->owner;
    const struct weft_qos_extra_open *open = &traffic_of(self)->opens.items[index];
    struct weft_qos_channel *channel = NULL;
    struct weft_qos_reason reason = {""};
    enum weft_status status =
        open_channel(flow, &open->attributes, &callbacks, self, &channel, &reason);
    if (status == WEFT_OK) {
        self->unfinished++;
        weft_part_check(&self->part, weft_qos_close(channel), "close a channel");
    }
    bool refused = status == WEFT_ERR_ARGUMENT || status == WEFT_ERR_UNSUPPORTED;
    if (status == WEFT_ERR_MEMORY) {
        weft_part_check(&self->part, status, "open a channel");
    } else if (status != open->result) {
        weft_part_fail(&self->part, WEFT_FAILURE_EXPECTATION, "opens[%zu] reported %s, not %s",
                       index, weft_status_name(status), weft_status_name(open->result));
    } else if (status == WEFT_ERR_DUPLICATE && channel != flow->channel) {
        weft_part_fail(&self->part, WEFT_FAILURE_EXPECTATION,
                       "opens[%zu] did not identify the channel that it duplicates", index);
    } else if (refused &&
               (!reason.text[0] || (open->reason && !strstr(reason.text, open->reason)))) {
        weft_part_fail(&self->part, WEFT_FAILURE_EXPECTATION,
                       "opens[%zu] was refused with the reason '%s'", index, reason.text);
    }
}

static void found(struct weft_lookup *lookup, enum weft_status status,
                  const struct weft_address *address)
{
    static const struct weft_qos_callbacks callbacks = {.sent = sent, .ended = ended};
    struct flow *flow = WEFT_CONTAINER_OF(lookup, struct flow, lookup);
    const struct weft_qos_traffic *traffic = traffic_of(flow->owner);
    if (status == WEFT_OK) {
        flow->address = *address;
        status = open_channel(flow, &traffic->attributes, &callbacks, flow, &flow->channel, NULL);
    }
    if (status != WEFT_OK) {
        end_flow(flow, status);
        return;
    }
    for (size_t i = 0; i < traffic->opens.count; i++) {
        try_extra_open(flow, i);
    }
    advance(flow);
}

static bool start_flow(struct qos_part *self, uint32_t to)
{
    struct weft_part *part = &self->part;
    struct flow *flow = weft_alloc(part->system, sizeof *flow);
    if (!flow) {
        return weft_part_check(part, WEFT_ERR_MEMORY, "open a channel");
    }
    *flow = (struct flow){.owner = self,
                          .to = to,
                          .leg = weft_plan_leg(&traffic_of(self)->plan, part->self.rank, to),
                          .lookup.done = found,
                          .timer.fire = wake};
    STAILQ_INSERT_TAIL(&self->flows, flow, link);
    self->unfinished++;
    enum weft_status status =
        weft_member_lookup(part->member, WEFT_NAME_OF_RANK(to), &flow->lookup);
    if (status != WEFT_OK) {
        end_flow(flow, status);
    }
    return true;
}

static bool involves(const void *config, struct weft_name process)
{
    const struct weft_plan *plan = &((const struct weft_qos_traffic *)config)->plan;
    return process.job == WEFT_JOB_APPLICATION && (weft_members_has(&plan->from, process.rank) ||
                                                   weft_members_has(&plan->to, process.rank));
}

static void prepare(struct weft_part *part)
{
    struct qos_part *self = (struct qos_part *)part;
    const struct weft_plan *plan = &traffic_of(self)->plan;
    STAILQ_INIT(&self->flows);
    if (!weft_members_has(&plan->to, part->self.rank)) {
        return;
    }
    self->received = weft_calloc(part->system, plan->from.count, sizeof *self->received);
    if (weft_part_check(part, self->received ? WEFT_OK : WEFT_ERR_MEMORY, "listen")) {
        self->listener = (struct weft_qos_listener){.label = part->index + 1, .receive = receive};
        weft_qos_listen(part->member->qos, &self->listener);
    }
}

/* A receiver is done at once, and goes on listening: its senders hold the job open. */
static void start(struct weft_part *part)
{
    struct qos_part *self = (struct qos_part *)part;
    const struct weft_plan *plan = &traffic_of(self)->plan;
    bool to_itself = plan->by_pair || (plan->from.count == 1 && plan->to.count == 1);
    bool sends = weft_members_has(&plan->from, part->self.rank);
    size_t cursor = 0;
    self->unfinished = 1;
    for (uint32_t to; sends && weft_plan_next_receiver(plan, part->self.rank, &cursor, &to);) {
        if ((to != part->self.rank || to_itself) && !start_flow(self, to)) {
            return;
        }
    }
    finish_one(self);
}

static void describe(struct weft_part *part, struct weft_text *text)
{
    const struct flow *flow;
    STAILQ_FOREACH(flow, &((struct qos_part *)part)->flows, link) {
        if (!flow->over) {
            weft_text_printf(text,
                             "waits for its channel to rank %u, on which %" PRIu64 " of %" PRIu64
                             " messages have completed\n",
                             flow->to, flow->completed, flow->leg.count);
        }
    }
}

static void stop(struct weft_part *part)
{
    struct qos_part *self = (struct qos_part *)part;
    self->stopped = true;
    weft_qos_unlisten(&self->listener);
    weft_free(part->system, self->received);
    struct flow *flow, *next;
    STAILQ_FOREACH_SAFE(flow, &self->flows, link, next) {
        weft_timer_stop(part->loop, &flow->timer);
        /* A flow with a channel is freed when the runtime ends that. */
        if (!flow->channel) {
            weft_free(part->system, flow);
        }
    }
}

static const struct weft_counter_type *const counters[] = {&messages_delivered, &resends, NULL};

static const struct weft_traffic_kind qos_kind = {
    .kind = {&weft_traffic_family, "qos", &weft_qos_traffic_table,
             "Messages on pass-through or acknowledged channels, over datagrams."},
    .part_size = sizeof(struct qos_part),
    .counters = counters,
    .involves = involves,
    .prepare = prepare,
    .start = start,
    .describe = describe,
    .stop = stop,
};
WEFT_REGISTER(weft_kinds, qos_kind);
