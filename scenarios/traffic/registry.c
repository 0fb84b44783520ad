/* `registry` traffic: each rank takes a script's steps in turn, and checks what it is told. */
#include <inttypes.h>
#include <stdio.h>

#include "core/registry/gate.h"
#include "core/registry/store.h"
#include "scenarios/traffic/kind.h"
#include "scenarios/traffic/registry_values.h"

WEFT_COUNTER(commands_counter, "registry.commands", "Registry commands that ended as expected.");
WEFT_COUNTER(notifications_counter, "registry.notifications",
             "Times that a subscription or a trigger had news.");

/* A subscription or a trigger, with the news that no step has yet waited for. */
struct watcher {
    struct part *part;
    int32_t id;
    bool is_trigger;
    bool rebroadcasts;
    struct weft_record_list records;
    size_t taken;
    size_t firings;
    size_t records_per_firing;
    enum weft_status ended;
};

struct part {
    struct weft_part base;
    const struct weft_registry_traffic *script;
    struct weft_registry *registry;
    struct weft_spelling spelling;
    struct watcher *watchers;
    size_t position;
    struct weft_registry_batch *batch;
    size_t batch_start;
    uint64_t asked_ns;
    bool waiting; /* For a watcher. */
    bool over;
    struct weft_deferred resume;
    struct weft_timer alarm;
};

static const struct weft_registry_step *step_at(const struct part *part, size_t position)
{
    return part->script->steps.items[position].value;
}

static bool takes(const struct part *part, size_t position)
{
    const struct weft_members *only = &step_at(part, position)->terms->only;
    return only->count == 0 || weft_members_has(only, part->base.self.rank);
}

static void advance(struct part *part)
{
    part->position++;
    if (!part->over) {
        weft_loop_defer(part->base.loop, &part->resume);
    }
}

/* Fails the run if there is a complaint, which it releases. */
static void judge(struct part *part, size_t position, struct weft_text *complaint)
{
    if (!part->over && (complaint->length > 0 || complaint->status != WEFT_OK)) {
        part->over = true;
        weft_part_fail(&part->base, WEFT_FAILURE_EXPECTATION, "%s at line %u: %s",
                       part->script->steps.items[position].kind->name,
                       step_at(part, position)->node->place.line, weft_text_string(complaint));
    }
    weft_text_release(complaint);
}

static void judge_status(struct part *part, size_t position, enum weft_status status)
{
    uint32_t statuses = step_at(part, position)->terms->statuses;
    struct weft_text complaint = {part->base.system};
    if (statuses == 1U << WEFT_OK && (status == WEFT_ERR_MEMORY || status == WEFT_ERR_PEER_DIED) &&
        !part->over) {
        part->over = !weft_part_check(&part->base, status, "use the registry");
    } else if (!(statuses >> status & 1)) {
        weft_text_printf(&complaint, "the status is %s", weft_status_name(status));
    }
    judge(part, position, &complaint);
}

static void judge_command(struct part *part, size_t position, enum weft_status status,
                          const struct weft_registry_result *result)
{
    judge_status(part, position, status);
    if (status == WEFT_OK && result) {
        struct weft_text complaint = {part->base.system};
        part->spelling.used = 0;
        weft_compare_result(&part->spelling, step_at(part, position), result, &complaint);
        judge(part, position, &complaint);
    }
    *weft_part_counter(&part->base, &commands_counter) += !part->over;
    weft_part_delivered(&part->base, 0);
}

static void answered(void *context, enum weft_status status,
                     const struct weft_registry_result *results, size_t completed)
{
    struct part *part = context;
    if (part->over) {
        return;
    }
    weft_part_latency(&part->base, weft_now_ns(part->base.system) - part->asked_ns);
    if (step_at(part, part->position)->code != WEFT_STEP_EXECUTE) {
        judge_command(part, part->position, status, results);
        advance(part);
        return;
    }
    size_t index = 0;
    for (size_t i = part->batch_start; i < part->position && index <= completed; i++) {
        if (takes(part, i)) {
            judge_command(part, i, index < completed ? WEFT_OK : status,
                          results ? &results[index] : NULL);
            index++;
        }
    }
    advance(part);
}

static void passed(void *context, enum weft_status status)
{
    answered(context, status, NULL, 0);
}

static void keep_news(struct watcher *watcher, enum weft_status status,
                      const struct weft_notification_datum *datum)
{
    struct part *part = watcher->part;
    if (part->over) {
        return;
    }
    watcher->ended = status;
    *weft_part_counter(&part->base, &notifications_counter) += status == WEFT_OK;
    for (size_t i = 0; datum && i < datum->record_count && !part->over; i++) {
        part->over = !weft_part_check(
            &part->base,
            weft_record_list_add(&watcher->records, part->base.system, &datum->records[i]),
            "keep a notification");
    }
    if (part->waiting) {
        weft_loop_defer(part->base.loop, &part->resume);
    }
}

static void notified(void *context, enum weft_status status,
                     const struct weft_notification_datum *datum)
{
    keep_news(context, status, datum);
}

static void triggered(void *context, enum weft_status status, const struct weft_notification *news)
{
    struct watcher *watcher = context;
    struct part *part = watcher->part;
    const struct weft_members *others = &part->script->from;
    for (uint32_t i = 0; news && watcher->rebroadcasts && i < others->count; i++) {
        if (others->items[i] != part->base.self.rank) {
            weft_part_check(&part->base,
                            weft_registry_rebroadcast(part->registry,
                                                      WEFT_NAME_OF_RANK(others->items[i]), news),
                            "rebroadcast");
        }
    }
    bool counters = news && news->data_slots > 0 && news->data[0]->id == WEFT_COUNTERS_ID;
    watcher->firings += news != NULL;
    watcher->records_per_firing = counters ? news->data[0]->record_count : 0;
    keep_news(watcher, status, counters ? news->data[0] : NULL);
}

static struct weft_subscription spell_watcher(struct part *part,
                                              const struct weft_watcher_script *script)
{
    struct weft_value_record *record = weft_spelling_alloc(&part->spelling, sizeof *record);
    *record = weft_spell_record(&part->spelling, &script->record);
    part->watchers[script->slot].ended = WEFT_OK;
    return (struct weft_subscription){
        .name = script->shared ? weft_spell_text(&part->spelling, script->name) : NULL,
        .action = (uint8_t)script->action,
        .records = record,
        .record_count = record->segment != NULL,
        .callback = notified,
        .context = &part->watchers[script->slot],
    };
}

static struct weft_trigger spell_trigger(struct part *part, const struct weft_registry_step *step)
{
    struct weft_subscription like = spell_watcher(part, &step->watcher);
    struct watcher *watcher = like.context;
    watcher->is_trigger = true;
    watcher->rebroadcasts = step->owner.count > 0 && step->owner.items[0] == part->base.self.rank;
    unsigned action = (step->test ? WEFT_TRIGGER_ALL_EQUAL : WEFT_TRIGGER_AT_LEVEL) |
                      (step->watcher.one_shot ? WEFT_TRIGGER_ONE_SHOT : 0) |
                      (step->counters ? WEFT_TRIGGER_COUNTERS : 0) |
                      (watcher->rebroadcasts ? WEFT_TRIGGER_ROUTED : 0);
    return (struct weft_trigger){like.name,         0,         (uint8_t)action, like.records,
                                 like.record_count, triggered, watcher};
}

static enum weft_status send_command(struct part *part, const struct weft_registry_step *step)
{
    struct weft_spelling *spelling = &part->spelling;
    struct weft_value_record conditions =
        weft_spell_record(spelling, &(struct weft_record_script){.values = step->conditions});
    bool subscribes = step->code == WEFT_REGISTRY_SUBSCRIBE;
    struct weft_trigger trigger =
        step->code == WEFT_REGISTRY_TRIGGER ? spell_trigger(part, step) : (struct weft_trigger){0};
    struct weft_registry_command command = {
        .code = step->code,
        .record = weft_spell_record(spelling, &step->record),
        .conditions = conditions.keyvals,
        .condition_count = conditions.keyval_count,
        .subscription_count = subscribes ? 1 : step->attached.count,
        .trigger = &trigger,
        .process = step->code == WEFT_REGISTRY_CLEANUP_JOB ? (struct weft_name){step->subject}
                                                           : WEFT_NAME_OF_RANK(step->subject),
        .id = step->name ? part->watchers[step->slot].id : 0,
        .parts = step->parts.count > 0 ? 0 : WEFT_DUMP_ALL,
    };
    for (size_t i = 0; i < step->parts.count; i++) {
        command.parts |= 1U << step->parts.items[i];
    }
    command.subscriptions =
        weft_spelling_alloc(spelling, command.subscription_count * sizeof *command.subscriptions);
    for (size_t i = 0; i < command.subscription_count; i++) {
        command.subscriptions[i] =
            spell_watcher(part, subscribes ? &step->watcher : &step->attached.items[i]);
    }
    enum weft_status status = part->batch
                                  ? weft_registry_add(part->batch, &command)
                                  : weft_registry_submit(part->registry, &command, answered, part);
    for (size_t i = 0; i < command.subscription_count; i++) {
        ((struct watcher *)command.subscriptions[i].context)->id = command.subscriptions[i].id;
    }
    if (trigger.context) {
        ((struct watcher *)trigger.context)->id = trigger.id;
    }
    return status;
}

static enum weft_status arrive(struct part *part, const struct weft_registry_step *step)
{
    char own_name[64];
    snprintf(own_name, sizeof own_name, "traffic %u, step %zu, round %" PRIu64, part->base.index,
             part->position, part->spelling.round);
    struct weft_gate gate = {
        .name = step->name ? weft_spell_text(&part->spelling, step->name) : own_name,
        .size = step->among.count,
        .arrivals = 1,
        .job = WEFT_JOB_APPLICATION,
        .participants = step->participants,
        .participant_count = step->participants ? step->among.count : 0,
    };
    return weft_gate_arrive(part->registry, &gate, NULL, 0, passed, part);
}

static void wait_for_news(struct part *part, const struct weft_registry_step *step)
{
    struct watcher *watcher = &part->watchers[step->slot];
    size_t held = watcher->records.count - watcher->taken;
    size_t wanted =
        step->records.given ? step->records.min : WEFT_MAX(step->expect.count, (size_t)1);
    bool ready = watcher->is_trigger ? watcher->firings > 0 : held >= wanted;
    part->waiting = !ready && watcher->ended == WEFT_OK;
    if (part->waiting) {
        return;
    }
    judge_status(part, part->position, ready ? WEFT_OK : watcher->ended);
    if (ready) {
        struct weft_text complaint = {part->base.system};
        size_t count = watcher->is_trigger ? WEFT_MIN(held, watcher->records_per_firing) : wanted;
        weft_compare_records(&part->spelling, step,
                             count > 0 ? watcher->records.items + watcher->taken : NULL, count,
                             !step->any_order, &complaint);
        judge(part, part->position, &complaint);
        watcher->taken += count;
        watcher->firings -= watcher->is_trigger;
    }
    if (watcher->taken == watcher->records.count) {
        weft_record_list_release(&watcher->records, part->base.system);
        watcher->taken = 0;
    }
    advance(part);
}

/* The server answers in order, so all that it had to say before has come by now. */
static void check_quiet(void *context, enum weft_status status, const struct weft_registry_result *,
                        size_t)
{
    struct part *part = context;
    const struct watcher *watcher = &part->watchers[step_at(part, part->position)->slot];
    struct weft_text complaint = {part->base.system};
    if (watcher->firings > 0 || watcher->taken < watcher->records.count) {
        weft_text_printf(&complaint, "it has news that no step waited for");
    }
    judge(part, part->position, &complaint);
    judge_status(part, part->position, status);
    advance(part);
}

static enum weft_status ask_for_nothing(struct part *part)
{
    struct weft_registry_batch *empty = weft_registry_begin(part->registry);
    return empty ? weft_registry_execute(empty, check_quiet, part) : WEFT_ERR_MEMORY;
}

static void take_step(struct part *part, const struct weft_registry_step *step)
{
    struct weft_registry_batch *batch = part->batch;
    enum weft_status status = WEFT_OK;
    part->spelling.used = 0;
    part->asked_ns = weft_now_ns(part->base.system);
    switch (step->code) {
    case WEFT_STEP_BEGIN:
        part->batch = weft_registry_begin(part->registry);
        part->batch_start = part->position + 1;
        part->over = !weft_part_check(&part->base, part->batch ? WEFT_OK : WEFT_ERR_MEMORY,
                                      "begin a compound");
        advance(part);
        break;
    case WEFT_STEP_ABANDON:
        part->batch = NULL;
        weft_registry_abandon(batch);
        advance(part);
        break;
    case WEFT_STEP_EXECUTE:
        part->batch = NULL;
        status = weft_registry_execute(batch, answered, part);
        break;
    case WEFT_STEP_WAIT:
        wait_for_news(part, step);
        break;
    case WEFT_STEP_QUIET:
        status = ask_for_nothing(part);
        break;
    case WEFT_STEP_SLEEP:
        weft_timer_start(part->base.loop, &part->alarm, step->duration_ns);
        break;
    case WEFT_REGISTRY_ARRIVE:
        status = arrive(part, step);
        break;
    default:
        status = send_command(part, step);
        if (batch) {
            part->over = !weft_part_check(&part->base, status, "add to a compound");
            advance(part);
        }
    }
    if (status != WEFT_OK) {
        answered(part, status, NULL, 0);
    }
}

static void resume(struct weft_deferred *deferred)
{
    struct part *part = WEFT_CONTAINER_OF(deferred, struct part, resume);
    while (!part->over) {
        if (part->position < part->script->steps.count && takes(part, part->position)) {
            take_step(part, step_at(part, part->position));
            return;
        }
        if (++part->position <= part->script->steps.count) {
            continue;
        }
        part->position = 0;
        if (++part->spelling.round == part->script->count) {
            weft_part_done(&part->base);
            return;
        }
    }
}

static void wake(struct weft_timer *timer)
{
    advance(WEFT_CONTAINER_OF(timer, struct part, alarm));
}

static bool involves(const void *config, struct weft_name process)
{
    return process.job == WEFT_JOB_APPLICATION &&
           weft_members_has(&((const struct weft_registry_traffic *)config)->from, process.rank);
}

static void start(struct weft_part *base)
{
    struct part *part = (struct part *)base;
    const struct weft_registry_traffic *script = part->script = base->config;
    int64_t place = weft_members_find(&script->from, base->self.rank);
    part->spelling = (struct weft_spelling){
        .rank = base->self.rank,
        .next = script->from.items[(place + 1) % script->from.count],
        .size = script->from.count,
        .scratch = weft_alloc(base->system, script->scratch_bytes + 1),
        .capacity = script->scratch_bytes,
    };
    part->watchers = weft_calloc(base->system, script->watcher_count + 1, sizeof *part->watchers);
    part->registry = weft_member_registry(base->member);
    part->resume.run = resume;
    part->alarm.fire = wake;
    bool equipped = part->spelling.scratch && part->watchers && part->registry;
    if (weft_part_check(base, equipped ? WEFT_OK : WEFT_ERR_MEMORY, "start")) {
        for (size_t i = 0; i < script->watcher_count; i++) {
            part->watchers[i].part = part;
        }
        weft_loop_defer(base->loop, &part->resume);
    }
}

static void describe(struct weft_part *base, struct weft_text *text)
{
    const struct part *part = (const struct part *)base;
    if (part->script && part->position < part->script->steps.count) {
        weft_text_printf(text, "waits in the registry step '%s' at line %u\n",
                         part->script->steps.items[part->position].kind->name,
                         step_at(part, part->position)->node->place.line);
    }
}

static void stop(struct weft_part *base)
{
    struct part *part = (struct part *)base;
    part->over = true;
    weft_loop_cancel(base->loop, &part->resume);
    weft_timer_stop(base->loop, &part->alarm);
    if (part->batch) {
        weft_registry_abandon(part->batch);
    }
    for (size_t i = 0; part->watchers && part->registry && i < part->script->watcher_count; i++) {
        weft_registry_mute(part->registry, &part->watchers[i]);
        weft_record_list_release(&part->watchers[i].records, base->system);
    }
    weft_free(base->system, part->watchers);
    weft_free(base->system, part->spelling.scratch);
}

static const struct weft_traffic_kind registry_kind = {
    .kind = {&weft_traffic_family, "registry", &weft_registry_traffic_table,
             "Registry commands, subscriptions, triggers and gates, with expected results."},
    .part_size = sizeof(struct part),
    .counters =
        (const struct weft_counter_type *const[]){&commands_counter, &notifications_counter, NULL},
    .involves = involves,
    .start = start,
    .describe = describe,
    .stop = stop,
};
WEFT_REGISTER(weft_kinds, registry_kind);
