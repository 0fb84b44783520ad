/* Schedules threads, and takes each request through its cost and stall to its handler. */
#include "sim/hosts/process/parts.h"

enum {
    WAKE_NS = 1000,
    /* Another thread counts as ready if it will run within this time. */
    READY_NS = 2 * WEFT_CALL_SLOW_NS,
    /*
     * Once a thread has made this many calls while no work moved, each takes longer than the last.
     */
    PATIENT_CALLS = 4096,
    IMPATIENCE_NS = 4,
};

WEFT_REGISTERED_DECLARE(weft_request_handlers, struct weft_request_handler);

static const struct weft_request_handler *handler_of(uint32_t request)
{
    static const struct weft_request_handler *handlers[WEFT_REQUESTS];
    if (!handlers[0]) {
        WEFT_REGISTERED_FOREACH(weft_request_handlers, struct weft_request_handler, handler) {
            handlers[handler->request] = handler;
        }
    }
    return request < WEFT_REQUESTS ? handlers[request] : NULL;
}

void weft_thread_schedule(struct weft_thread *thread, uint64_t delay_ns)
{
    struct weft_engine *engine = weft_thread_engine(thread);
    weft_engine_schedule(engine, &thread->task, engine->now_ns + delay_ns);
}

static void stop_waiting(struct weft_thread *thread, enum weft_waking waking)
{
    struct weft_processes *host = thread->process->host;
    if (thread->wait == WEFT_WAIT_FUTEX) {
        TAILQ_REMOVE(&host->futex_waiters, thread, futex_link);
    }
    host->pollers -= thread->wait == WEFT_WAIT_POLLING;
    thread->wait = WEFT_WAIT_NONE;
    thread->waking = waking;
}

bool weft_thread_block(struct weft_thread *thread, enum weft_wait wait, int64_t deadline_ns)
{
    struct weft_processes *host = thread->process->host;
    if (thread->waking == WEFT_NOT_WOKEN) {
        thread->waiting_since_ns = host->engine->now_ns;
    }
    thread->wait = wait;
    if (wait == WEFT_WAIT_FUTEX) {
        TAILQ_INSERT_TAIL(&host->futex_waiters, thread, futex_link);
    }
    host->pollers += wait == WEFT_WAIT_POLLING;
    if (deadline_ns != WEFT_NO_DEADLINE) {
        weft_engine_schedule(host->engine, &thread->task,
                             WEFT_MAX((uint64_t)deadline_ns, host->engine->now_ns));
    }
    if (weft_signals_pending(thread) &
        (~thread->channel->blocked_signals | thread->awaited_signals)) {
        weft_thread_interrupt(thread);
    }
    return false;
}

static uint64_t choose_stall(struct weft_thread *thread)
{
    uint32_t stall_ns = weft_choose(thread->actor, WEFT_CHOICE_STALL, WEFT_STALL_MAX_NS);
    if (stall_ns > 0) {
        thread->process->host->last_stalled = thread;
    }
    return stall_ns;
}

void weft_thread_wake(struct weft_thread *thread, enum weft_wait wait)
{
    if (thread->wait != wait) {
        return;
    }
    stop_waiting(thread, WEFT_WOKEN_BY_EVENT);
    /* Other wakes may be for nothing, and the call that follows one can be stalled instead. */
    uint64_t stall_ns = wait == WEFT_WAIT_FUTEX ? choose_stall(thread) : 0;
    weft_thread_schedule(thread, wait == WEFT_WAIT_POLLING ? 0 : WAKE_NS + stall_ns);
}

void weft_thread_interrupt(struct weft_thread *thread)
{
    thread->channel->stirred = true;
    if (thread->wait != WEFT_WAIT_NONE && thread->wait < WEFT_WAIT_VFORK) {
        stop_waiting(thread, WEFT_WOKEN_BY_SIGNAL);
        weft_thread_schedule(thread, WAKE_NS);
    }
}

static bool ready_in(const struct weft_thread *thread, uint64_t *delay_ns)
{
    const struct weft_engine *engine = weft_thread_engine(thread);
    if (thread->wait != WEFT_WAIT_NONE || !weft_task_scheduled(&thread->task)) {
        return false;
    }
    *delay_ns = weft_engine_task_ns(engine, &thread->task) - engine->now_ns;
    return *delay_ns <= READY_NS;
}

/* How long to wait so that another thread of the process goes first, if one is to. */
static uint64_t choose_precedence(struct weft_thread *thread)
{
    uint32_t ready = 0;
    uint64_t delay_ns = 0;
    const struct weft_thread *other;
    TAILQ_FOREACH(other, &thread->process->threads, link) {
        ready += ready_in(other, &delay_ns);
    }
    uint32_t chosen = ready ? weft_choose(thread->actor, WEFT_CHOICE_THREAD, ready) : 0;
    TAILQ_FOREACH(other, &thread->process->threads, link) {
        if (chosen > 0 && ready_in(other, &delay_ns) && --chosen == 0) {
            WEFT_PROBE("process.thread_gave_way");
            return delay_ns + 1;
        }
    }
    return 0;
}

/* Lets a loop that asks the same question for ever reach the run's time limit. */
static uint64_t impatience_ns(struct weft_thread *thread)
{
    uint64_t progress_ns = weft_thread_engine(thread)->verdict->progress_ns;
    if (thread->progress_ns != progress_ns) {
        thread->progress_ns = progress_ns;
        thread->fruitless_calls = 0;
    }
    thread->fruitless_calls++;
    return thread->fruitless_calls > PATIENT_CALLS
               ? (thread->fruitless_calls - PATIENT_CALLS) * IMPATIENCE_NS
               : 0;
}

static void absorb_touches(struct weft_thread *thread)
{
    uint32_t touched = thread->channel->touched;
    thread->channel->touched = 0;
    if (touched) {
        weft_process_touch(thread->process, touched, thread);
    }
}

static bool is_held(const struct weft_process *process)
{
    return process->doomed || process->stopped ||
           process->paused_until_ns > process->host->engine->now_ns;
}

bool weft_thread_runs_undisturbed(const struct weft_thread *thread)
{
    const struct weft_thread *other;
    TAILQ_FOREACH(other, &thread->process->threads, link) {
        if (other != thread &&
            (other->wait == WEFT_WAIT_POLLING || ready_in(other, &(uint64_t){0}))) {
            return false;
        }
    }
    return !is_held(thread->process) &&
           thread->fruitless_calls + WEFT_FORECAST_CALLS <= PATIENT_CALLS;
}

static bool fail_as_damaged(struct weft_thread *thread)
{
    weft_verdict_fail(weft_thread_engine(thread), WEFT_FAILURE_CRASH,
                      "%s on n%u overwrote the memory that it shares with weft",
                      thread->process->name, thread->process->node);
    return false;
}

/* Notes where the request was made, and returns when to answer it. */
static enum weft_request_timing locate(struct weft_thread *thread, uint64_t *cost_ns)
{
    struct weft_mailbox *channel = thread->channel;
    enum weft_request_timing timing = handler_of(channel->request)->timing;
    *cost_ns = channel->request == WEFT_ASK_EXIT ? WEFT_CALL_SLOW_NS : WEFT_CALL_NS;
    const char *call = channel->name;
    if (channel->request == WEFT_ASK_DEVICE) {
        timing = weft_device_request_timing(thread, cost_ns);
        call = weft_device_request_name(thread);
    }
    const struct weft_site *site = weft_chain_site(thread, call);
    if (!site) {
        return timing;
    }
    if (timing >= WEFT_AFTER_STALL || (timing == WEFT_AFTER_DEBT && site != thread->actor->site)) {
        weft_actor_visit(thread->actor, site);
    }
    weft_forecast_note_request(thread, site);
    return timing;
}

/* Returns whether the request can be answered now; otherwise the thread is scheduled. */
static bool admit(struct weft_thread *thread)
{
    struct weft_mailbox *channel = thread->channel;
    uint32_t request = channel->request;
    if (!handler_of(request)) {
        return fail_as_damaged(thread);
    }
    channel->name[sizeof channel->name - 1] = '\0';
    if (request == WEFT_ASK_CATCH_UP || request == WEFT_ASK_LINGER) {
        /* Whether these are made depends on the strategy, so they must change nothing. */
        return true;
    }
    uint64_t cost_ns;
    enum weft_request_timing timing = locate(thread, &cost_ns);
    uint64_t delay_ns = 0;
    if (timing >= WEFT_AFTER_STALL) {
        delay_ns = choose_stall(thread);
        delay_ns += choose_precedence(thread);
        /* A calm run makes no request for a lock, so unperturbed that must change nothing. */
        if (request == WEFT_ASK_LOCK && delay_ns == 0) {
            return true;
        }
        delay_ns += request == WEFT_ASK_LOCK ? 0 : impatience_ns(thread);
        delay_ns += timing == WEFT_AFTER_STALL ? cost_ns : 0;
    }
    absorb_touches(thread);
    if (timing == WEFT_AT_ONCE ||
        (timing == WEFT_UNLESS_STALLED && delay_ns == 0 && !is_held(thread->process))) {
        return true;
    }
    if (request != WEFT_ASK_DEVICE) {
        thread->vain_chain = NULL;
    }
    weft_thread_schedule(thread, channel->debt_ns + delay_ns);
    channel->debt_ns = 0;
    return false;
}

/*
 * What follows a call may touch memory that the call has handed over, with no further call in
 * between. So a thread can be stalled on its way out too. Returns whether it was.
 */
static bool linger(struct weft_thread *thread)
{
    struct weft_actor *actor = thread->actor;
    thread->may_linger = false;
    if (!thread->chain || !weft_choice_open(actor->engine, WEFT_CHOICE_STALL)) {
        return false;
    }
    const struct weft_site *site = actor->site;
    const struct weft_site *previous_site = actor->previous_site;
    if (thread->channel->request == WEFT_ASK_LINGER && thread->channel->chain) {
        weft_actor_visit(actor, weft_chain_site(thread, thread->channel->name));
    }
    weft_actor_visit(actor, weft_chain_return_site(actor->engine, thread->chain));
    uint64_t stall_ns = choose_stall(thread);
    actor->site = site;
    actor->previous_site = previous_site;
    if (stall_ns > 0) {
        WEFT_PROBE("process.stalled_after_call");
        absorb_touches(thread);
        thread->answered = true;
        weft_thread_schedule(thread, stall_ns);
    }
    return stall_ns > 0;
}

/* Returns whether the thread can go on now. */
static bool answer(struct weft_thread *thread)
{
    struct weft_processes *host = thread->process->host;
    bool failed_before = host->engine->verdict->failure != NULL;
    bool done = handler_of(thread->channel->request)->answer(thread, thread->channel->args);
    if (!failed_before && host->engine->verdict->failure && !host->culprit && thread->channel) {
        host->culprit = thread;
    }
    return done && !(thread->may_linger && linger(thread));
}

/* Makes the calls that the thread took from its forecast, as if it had asked for each. */
static bool catch_up(struct weft_thread *thread)
{
    struct weft_mailbox *own = thread->channel;
    struct weft_mailbox *understudy = thread->process->host->understudy;
    uint32_t used = WEFT_MIN(own->forecast.used, (uint32_t)WEFT_FORECAST_CALLS);
    bool as_forecast = true;
    thread->channel = understudy;
    for (uint32_t i = 0; as_forecast && i < used; i++) {
        WEFT_PROBE("process.call_was_forecast");
        weft_forecast_recall(&own->forecast.calls[i], understudy);
        as_forecast = admit(thread) && answer(thread);
    }
    thread->channel = own;
    return as_forecast || fail_as_damaged(thread);
}

/* Lets it run until it has a request. False if it has ended instead. */
static bool resume(struct weft_thread *thread)
{
    struct weft_process *process = thread->process;
    struct weft_mailbox *channel = thread->channel;
    uint64_t now_ns = process->host->engine->now_ns;
    channel->debt_ns -= WEFT_MIN(channel->debt_ns, now_ns - channel->now_ns);
    channel->now_ns = now_ns;
    channel->pending_signals = weft_signals_pending(thread);
    channel->pollers = process->host->pollers;
    channel->chain = 0;
    thread->disturbed = false;
    thread->waking = WEFT_NOT_WOKEN;
    thread->requesting = false;
    thread->answered = false;
    if (!process->real_pid && !weft_hosted_launch(process->hosted)) {
        return false;
    }
    weft_forecast_make(thread);
    if (!weft_thread_exchange(thread)) {
        weft_process_lost(process);
        return false;
    }
    thread->requesting = true;
    return catch_up(thread);
}

static void run(struct weft_task *task)
{
    struct weft_thread *thread = WEFT_CONTAINER_OF(task, struct weft_thread, task);
    struct weft_process *process = thread->process;
    struct weft_engine *engine = process->host->engine;
    if (thread->wait != WEFT_WAIT_NONE) {
        stop_waiting(thread, WEFT_WOKEN_BY_TIME);
    }
    if (process->doomed) {
        weft_process_end(process, (struct weft_exit){.signal = SIGKILL}, NULL);
        return;
    }
    if (process->stopped) {
        return;
    }
    if (process->paused_until_ns > engine->now_ns) {
        weft_engine_schedule(engine, task, process->paused_until_ns);
        return;
    }
    if (thread->requesting && !thread->answered && !answer(thread)) {
        return;
    }
    while (!engine->stopped && resume(thread) && admit(thread) && answer(thread)) {
    }
}

struct weft_thread *weft_thread_create(struct weft_process *process)
{
    struct weft_processes *host = process->host;
    uint32_t slot = weft_slot_take(host);
    if (!slot) {
        return NULL;
    }
    struct weft_thread *thread = WEFT_NEW(struct weft_thread);
    *thread = (struct weft_thread){
        .process = process,
        .channel = weft_slot(host->area, slot),
        .slot = slot,
        .cpu = -1,
        .task.run = run,
    };
    TAILQ_INIT(&thread->signals.items);
    uint32_t number = process->threads_started++;
    if (number > 0) {
        thread->actor = weft_actor_create(host->engine, process->node, "%s/t%u",
                                          process->inhabitant.actor->name, number);
        thread->actor->process = process->inhabitant.actor;
    } else {
        /* A child's name is its program's, with "/p2" added for each generation. */
        const struct weft_command *command = &process->hosted->command;
        thread->actor = weft_actor_create(host->engine, process->node, "%s%s", command->actor,
                                          process->name + strlen(command->name));
    }
    thread->actor->describe = weft_thread_describe;
    thread->actor->owner = thread;
    thread->channel->turn = WEFT_TURN_SIMULATOR;
    thread->channel->process_slot = process->slot;
    thread->channel->tid = number == 0 ? process->pid : ++host->last_pid;
    process->shared->threads++;
    TAILQ_INSERT_TAIL(&process->threads, thread, link);
    SLIST_INSERT_HEAD(&host->all_threads, thread, owned_link);
    return thread;
}

void weft_thread_end(struct weft_thread *thread)
{
    struct weft_process *process = thread->process;
    stop_waiting(thread, WEFT_NOT_WOKEN);
    weft_engine_cancel(process->host->engine, &thread->task);
    weft_signal_queue_clear(&thread->signals);
    weft_forecast_forget(thread);
    TAILQ_REMOVE(&process->threads, thread, link);
    weft_slot_give(process->host, thread->slot);
    process->shared->threads--;
    thread->channel = NULL;
    thread->actor->describe = NULL;
}
