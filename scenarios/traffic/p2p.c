/* `p2p` traffic: each rank makes a script's calls one by one, and checks each result. */
#include <inttypes.h>
#include <string.h>

#include "core/p2p/p2p.h"
#include "scenarios/traffic/kind.h"
#include "scenarios/traffic/p2p_keys.h"
#include "scenarios/traffic/payload.h"

/* Nothing says when attached space has drained, so `detach` asks again ever more slowly. */
enum { FIRST_BACKOFF_NS = 1000, LONGEST_BACKOFF_NS = 1000000000 };

WEFT_COUNTER(steps_passed, "p2p.steps_passed",
             "Steps of p2p traffic that had the expected result, summed over ranks.");
WEFT_COUNTER(messages_delivered, "p2p.messages_delivered",
             "Messages of p2p traffic that were received and verified.");

/* What a send, receive or probe step holds. */
struct held {
    struct weft_request *request;
    uint8_t *buffer;
    uint32_t starts;
    bool outstanding; /* Its callback has yet to run. */
    bool unseen;      /* It has completed, and no step has waited for that. */
};

struct p2p_part {
    struct weft_part part;
    const struct weft_p2p_script *script;
    struct weft_p2p *p2p;
    struct weft_communicator *communicators[WEFT_CONTEXTS_PER_ITEM];
    struct held *held;    /* By step. */
    uint64_t *signatures; /* Of the messages received so far. */
    size_t signature_count;
    size_t next;
    bool entered; /* The next step has begun, and waits. */
    bool halted;
    uint64_t entered_ns;
    uint64_t backoff_ns;
    uint32_t barrier_notices;
    struct weft_timer timer;
};

/* Every step gives one of these: its result, or that it has none yet. */
#define PENDING WEFT_ERR_END

static void run(struct p2p_part *self);

static struct p2p_part *own(struct weft_part *part)
{
    return WEFT_CONTAINER_OF(part, struct p2p_part, part);
}

static const struct weft_p2p_step *current(const struct p2p_part *self)
{
    return &self->script->steps[self->next];
}

static void on_request(struct weft_request *request, void *context)
{
    struct p2p_part *self = context;
    for (size_t i = self->next + 1; i-- > 0;) {
        if (self->held[i].request == request) {
            self->held[i].outstanding = false;
            self->held[i].unseen = true;
            break;
        }
    }
    run(self);
}

static void on_timer(struct weft_timer *timer)
{
    run(WEFT_CONTAINER_OF(timer, struct p2p_part, timer));
}

static enum weft_status add_communicator(struct p2p_part *self, const struct weft_p2p_step *step)
{
    struct weft_communicator_spec spec = {
        .context = self->part.index * WEFT_CONTEXTS_PER_ITEM + step->communicator,
        .size = (uint32_t)step->processes.count,
        .processes = step->processes.items,
    };
    while (spec.rank < spec.size && spec.processes[spec.rank] != self->part.self.rank) {
        spec.rank++;
    }
    return weft_p2p_add_communicator(self->p2p, &spec, &self->communicators[step->communicator]);
}

static enum weft_status dump(struct p2p_part *self, const struct weft_p2p_step *step)
{
    struct weft_text text = {.system = self->part.system};
    weft_p2p_dump(self->communicators[step->communicator], step->verbosity, &text);
    enum weft_status status = text.status;
    for (size_t i = 0; i < step->contains.count && status == WEFT_OK && !self->halted; i++) {
        if (!strstr(weft_text_string(&text), step->contains.items[i])) {
            self->halted = true;
            weft_part_fail(&self->part, WEFT_FAILURE_EXPECTATION,
                           "steps[%zu] (dump) lacks '%s':\n%s", self->next, step->contains.items[i],
                           weft_text_string(&text));
        }
    }
    weft_text_release(&text);
    return status;
}

/* A message's signature names its bytes: its sender, and the step that made the request. */
static uint64_t signature_of(const struct p2p_part *self, size_t origin)
{
    return (uint64_t)self->part.self.rank << 32 | origin;
}

static uint64_t key_of(const struct p2p_part *self, uint64_t signature, uint32_t starts)
{
    return weft_part_key(&self->part, (uint32_t)(signature >> 32), (uint32_t)signature, starts);
}

static struct weft_transfer transfer_of(struct p2p_part *self, const struct weft_p2p_step *step)
{
    return (struct weft_transfer){
        .communicator = self->communicators[step->communicator],
        .rank = step->peer,
        .tag = step->tag,
        .buffer = self->held[step->origin].buffer,
        .length = step->bytes,
        .mode = step->mode,
        .signature = signature_of(self, step->origin),
        .done = on_request,
        .context = self,
    };
}

static void fill(struct p2p_part *self, size_t origin)
{
    const struct weft_p2p_step *step = &self->script->steps[origin];
    struct held *held = &self->held[origin];
    if (step->call == WEFT_P2P_SEND) {
        weft_payload_fill(held->buffer, step->bytes,
                          key_of(self, signature_of(self, origin), held->starts), 0);
    }
}

static enum weft_status make_request(struct p2p_part *self, const struct weft_p2p_step *step)
{
    struct held *held = &self->held[step->origin];
    if (step->call != WEFT_P2P_PROBE &&
        !(held->buffer = weft_p2p_allocate(self->p2p, step->bytes))) {
        return WEFT_ERR_MEMORY;
    }
    struct weft_transfer transfer = transfer_of(self, step);
    bool sends = step->call == WEFT_P2P_SEND;
    if (step->persistent) {
        return (sends ? weft_p2p_send_init : weft_p2p_receive_init)(&transfer, &held->request);
    }
    fill(self, step->origin);
    enum weft_status status =
        step->call == WEFT_P2P_PROBE
            ? weft_p2p_probe_request(&transfer, false, &held->request)
            : (sends ? weft_p2p_isend : weft_p2p_ireceive)(&transfer, &held->request);
    held->outstanding = status == WEFT_OK;
    return status;
}

static enum weft_status restart(struct p2p_part *self, size_t origin)
{
    struct held *held = &self->held[origin];
    if (!held->outstanding) {
        fill(self, origin);
    }
    enum weft_status status = weft_p2p_start(&held->request, 1);
    held->starts += status == WEFT_OK;
    held->outstanding |= status == WEFT_OK;
    return status;
}

static void check_field(struct p2p_part *self, const char *key, int64_t expected, int64_t actual)
{
    if (expected != WEFT_P2P_UNCHECKED && expected != actual && !self->halted) {
        self->halted = true;
        weft_part_fail(&self->part, WEFT_FAILURE_EXPECTATION,
                       "steps[%zu] (%s) has %s %" PRId64 ", not %" PRId64, self->next,
                       current(self)->name, key, actual, expected);
    }
}

static void check_status(struct p2p_part *self, const struct weft_p2p_status *status)
{
    const struct weft_p2p_step *step = current(self);
    check_field(self, "got_from", step->got_from, status->source);
    check_field(self, "got_tag", step->got_tag, status->tag);
    check_field(self, "got_size", step->got_bytes, (int64_t)status->length);
}

/* Each start of a persistent send has bytes of its own, and the same signature. */
static uint32_t earlier_starts(struct p2p_part *self, uint64_t signature)
{
    uint32_t count = 0;
    for (size_t i = 0; i < self->signature_count; i++) {
        count += self->signatures[i] == signature;
    }
    self->signatures[self->signature_count++] = signature;
    return count;
}

static void verify(struct p2p_part *self, const struct held *held)
{
    const struct weft_p2p_status *status = &held->request->status;
    uint64_t key = key_of(self, status->signature, earlier_starts(self, status->signature));
    if (weft_part_verify(&self->part, (struct weft_span){held->buffer, status->length}, key, 0,
                         "the message of steps[%zu]", self->next)) {
        ++*weft_part_counter(&self->part, &messages_delivered);
        weft_part_delivered(&self->part, status->length);
    } else {
        self->halted = true;
    }
}

static enum weft_status await(struct p2p_part *self, size_t origin)
{
    struct held *held = &self->held[origin];
    const struct weft_p2p_step *maker = &self->script->steps[origin];
    if (held->outstanding) {
        return PENDING;
    }
    if (!held->unseen) {
        return WEFT_ERR_STATE;
    }
    held->unseen = false;
    struct weft_p2p_status status = held->request->status;
    if (!status.cancelled && (status.error == WEFT_OK || status.error == WEFT_ERR_TRUNCATED)) {
        check_status(self, &status);
        if (maker->call == WEFT_P2P_RECEIVE && !self->halted) {
            verify(self, held);
        }
        weft_part_latency(&self->part, weft_now_ns(self->part.system) - self->entered_ns);
    }
    if (!maker->persistent) {
        weft_p2p_release(held->request);
        held->request = NULL;
        weft_p2p_free(self->p2p, held->buffer);
    }
    return status.cancelled ? WEFT_ERR_CANCELLED : status.error;
}

static enum weft_status communicate(struct p2p_part *self, const struct weft_p2p_step *step)
{
    if (step->call == WEFT_P2P_PROBE && !step->waits) {
        struct weft_transfer transfer = transfer_of(self, step);
        struct weft_p2p_status found;
        enum weft_status status = weft_p2p_iprobe(&transfer, &found, NULL);
        if (status == WEFT_OK) {
            check_status(self, &found);
        }
        return status;
    }
    enum weft_status status = self->entered ? WEFT_OK : make_request(self, step);
    return status != WEFT_OK || step->request ? status : await(self, step->origin);
}

static enum weft_status attach(struct p2p_part *self, size_t bytes)
{
    void *space = weft_p2p_allocate(self->p2p, bytes);
    return space ? weft_p2p_attach(self->p2p, space, bytes) : WEFT_ERR_MEMORY;
}

static enum weft_status detach(struct p2p_part *self)
{
    void *space;
    size_t bytes;
    enum weft_status status = weft_p2p_try_detach(self->p2p, &space, &bytes);
    if (status != WEFT_ERR_BUSY) {
        return status == WEFT_OK ? weft_p2p_free(self->p2p, space) : status;
    }
    self->backoff_ns =
        self->entered ? WEFT_MIN(2 * self->backoff_ns, LONGEST_BACKOFF_NS) : FIRST_BACKOFF_NS;
    weft_timer_start(self->part.loop, &self->timer, self->backoff_ns);
    return PENDING;
}

static enum weft_status sleep_for(struct p2p_part *self, uint64_t duration_ns)
{
    if (!self->entered) {
        weft_timer_start(self->part.loop, &self->timer, duration_ns);
    }
    return weft_timer_running(&self->timer) ? PENDING : WEFT_OK;
}

/* The others notify the first rank, which then notifies them. */
static enum weft_status barrier(struct p2p_part *self)
{
    const struct weft_members *ranks = &self->script->ranks;
    bool leads = ranks->items[0] == self->part.self.rank;
    uint32_t awaited = leads ? ranks->count - 1 : 1;
    if (!leads && !self->entered) {
        weft_part_send(&self->part, WEFT_NAME_OF_RANK(ranks->items[0]), (struct weft_span){"", 0});
    }
    if (self->barrier_notices < awaited) {
        return PENDING;
    }
    self->barrier_notices -= awaited;
    for (uint32_t i = 1; leads && i < ranks->count; i++) {
        weft_part_send(&self->part, WEFT_NAME_OF_RANK(ranks->items[i]), (struct weft_span){"", 0});
    }
    return WEFT_OK;
}

static enum weft_status call(struct p2p_part *self, const struct weft_p2p_step *step)
{
    struct weft_communicator **communicator = &self->communicators[step->communicator];
    struct weft_request *request = self->held[step->origin].request;
    switch (step->call) {
    case WEFT_P2P_ADD_PEERS:
        return weft_p2p_add_peers(self->p2p, step->processes.items, step->processes.count);
    case WEFT_P2P_REMOVE_PEERS:
        return weft_p2p_remove_peers(self->p2p, step->processes.items, step->processes.count);
    case WEFT_P2P_ADD_COMMUNICATOR:
        return add_communicator(self, step);
    case WEFT_P2P_REMOVE_COMMUNICATOR:
        if (!*communicator) {
            return WEFT_ERR_NOT_FOUND;
        }
        weft_p2p_remove_communicator(*communicator);
        *communicator = NULL;
        return WEFT_OK;
    case WEFT_P2P_ENABLE:
    case WEFT_P2P_DISABLE:
        weft_p2p_enable(self->p2p, step->call == WEFT_P2P_ENABLE);
        return WEFT_OK;
    case WEFT_P2P_DUMP:
        return *communicator ? dump(self, step) : WEFT_ERR_NOT_FOUND;
    case WEFT_P2P_SEND:
    case WEFT_P2P_RECEIVE:
    case WEFT_P2P_PROBE:
        return *communicator ? communicate(self, step) : WEFT_ERR_NOT_FOUND;
    case WEFT_P2P_START:
        return request ? restart(self, step->origin) : WEFT_ERR_NOT_FOUND;
    case WEFT_P2P_WAIT:
        return request ? await(self, step->origin) : WEFT_ERR_NOT_FOUND;
    case WEFT_P2P_CANCEL:
        if (request) {
            weft_p2p_cancel(request);
        }
        return request ? WEFT_OK : WEFT_ERR_NOT_FOUND;
    case WEFT_P2P_ATTACH:
        return attach(self, step->bytes);
    case WEFT_P2P_DETACH:
        return detach(self);
    case WEFT_P2P_SLEEP:
        return sleep_for(self, step->duration_ns);
    case WEFT_P2P_BARRIER:
        break;
    }
    return barrier(self);
}

/* Returns whether the step is over and went as expected. */
static bool take_step(struct p2p_part *self, const struct weft_p2p_step *step)
{
    if (!self->entered) {
        self->entered_ns = weft_now_ns(self->part.system);
    }
    enum weft_status status = call(self, step);
    self->entered = status == PENDING;
    if (self->entered || self->halted) {
        return false;
    }
    if (status != step->expected) {
        self->halted = true;
        weft_part_fail(&self->part, WEFT_FAILURE_EXPECTATION, "steps[%zu] (%s) gave '%s', not '%s'",
                       self->next, step->name, weft_status_name(status),
                       weft_status_name(step->expected));
        return false;
    }
    weft_timer_stop(self->part.loop, &self->timer);
    ++*weft_part_counter(&self->part, &steps_passed);
    return true;
}

static void run(struct p2p_part *self)
{
    if (self->halted || !self->held) {
        return;
    }
    for (; self->next < self->script->items.count; self->next++) {
        const struct weft_p2p_step *step = current(self);
        bool ours = step->ranks.count == 0 || weft_members_has(&step->ranks, self->part.self.rank);
        if (ours && !take_step(self, step)) {
            return;
        }
    }
    self->halted = true;
    weft_part_done(&self->part);
}

static bool involves(const void *config, struct weft_name process)
{
    const struct weft_p2p_script *script = config;
    return process.job == WEFT_JOB_APPLICATION && weft_members_has(&script->ranks, process.rank);
}

static void start(struct weft_part *part)
{
    struct p2p_part *self = own(part);
    self->script = part->config;
    self->p2p = weft_runtime_p2p(part->runtime);
    self->timer.fire = on_timer;
    self->held = weft_calloc(part->system, self->script->items.count + 1, sizeof *self->held);
    self->signatures =
        weft_calloc(part->system, self->script->items.count, sizeof *self->signatures);
    struct weft_communicator_spec job = {
        .context = part->index * WEFT_CONTEXTS_PER_ITEM,
        .rank = part->self.rank,
        .size = part->member->shape.ranks,
    };
    enum weft_status status = self->held && self->signatures
                                  ? weft_p2p_add_communicator(self->p2p, &job, self->communicators)
                                  : WEFT_ERR_MEMORY;
    self->halted = !weft_part_check(part, status, "set up");
    run(self);
}

static void receive(struct weft_part *part, struct weft_name, struct weft_span)
{
    own(part)->barrier_notices++;
    run(own(part));
}

static void describe(struct weft_part *part, struct weft_text *text)
{
    struct p2p_part *self = own(part);
    if (self->entered) {
        weft_text_printf(text, "is at steps[%zu] (%s)\n", self->next, current(self)->name);
        weft_p2p_describe_waits(self->p2p, text);
    }
}

static void stop(struct weft_part *part)
{
    struct p2p_part *self = own(part);
    weft_timer_stop(part->loop, &self->timer);
    for (size_t i = 0; self->held && i < self->script->items.count; i++) {
        if (self->held[i].request) {
            weft_p2p_release(self->held[i].request);
        }
    }
    weft_free(part->system, self->held);
    weft_free(part->system, self->signatures);
}

static const struct weft_counter_type *const counters[] = {&steps_passed, &messages_delivered,
                                                           NULL};

static const struct weft_traffic_kind p2p_kind = {
    .kind = {.family = &weft_traffic_family,
             .name = "p2p",
             .table = &weft_p2p_script_table,
             .help = "A script of calls to the point-to-point layer, with the result of each."},
    .part_size = sizeof(struct p2p_part),
    .counters = counters,
    .involves = involves,
    .start = start,
    .receive = receive,
    .describe = describe,
    .stop = stop,
};

WEFT_REGISTER(weft_kinds, p2p_kind);
