/* Queues virtual signals. The thread that takes one runs its handler, or dies of it. */
#include "sim/hosts/process/parts.h"

enum { FIRST_REAL_TIME_SIGNAL = 32 };

static void enqueue(struct weft_signal_queue *queue, const siginfo_t *info)
{
    uint64_t bit = WEFT_SIGNAL_BIT(info->si_signo);
    /* Only real-time signals pile up, and not those of a timer. */
    if ((queue->set & bit) && info->si_signo < FIRST_REAL_TIME_SIGNAL) {
        return;
    }
    struct weft_queued_signal *item;
    TAILQ_FOREACH(item, &queue->items, link) {
        if (info->si_code == SI_TIMER && item->info.si_code == SI_TIMER &&
            item->info.si_timerid == info->si_timerid) {
            item->info.si_overrun++;
            return;
        }
    }
    item = WEFT_NEW(struct weft_queued_signal);
    item->info = *info;
    TAILQ_INSERT_TAIL(&queue->items, item, link);
    queue->set |= bit;
}

bool weft_signal_take(struct weft_thread *thread, uint64_t set, siginfo_t *info)
{
    set &= weft_signals_pending(thread);
    if (!set) {
        return false;
    }
    int signal = __builtin_ctzll(set) + 1;
    uint64_t bit = WEFT_SIGNAL_BIT(signal);
    struct weft_signal_queue *queue =
        thread->signals.set & bit ? &thread->signals : &thread->process->signals;
    queue->set &= ~bit;
    bool taken = false;
    struct weft_queued_signal *item;
    struct weft_queued_signal *next;
    TAILQ_FOREACH_SAFE(item, &queue->items, link, next) {
        if (item->info.si_signo == signal && taken) {
            queue->set |= bit;
        } else if (item->info.si_signo == signal) {
            taken = true;
            *info = item->info;
            TAILQ_REMOVE(&queue->items, item, link);
            free(item);
        }
    }
    return taken;
}

void weft_signal_queue_clear(struct weft_signal_queue *queue)
{
    struct weft_queued_signal *item;
    struct weft_queued_signal *next;
    TAILQ_FOREACH_SAFE(item, &queue->items, link, next) {
        free(item);
    }
    TAILQ_INIT(&queue->items);
    queue->set = 0;
}

static void set_stopped(struct weft_process *process, bool stopped)
{
    if (process->stopped == stopped) {
        return;
    }
    process->stopped = stopped;
    process->stop_reported = false;
    if (stopped) {
        weft_family_notify(process);
        return;
    }
    struct weft_thread *thread;
    TAILQ_FOREACH(thread, &process->threads, link) {
        if (thread->wait == WEFT_WAIT_NONE && !weft_task_scheduled(&thread->task)) {
            weft_thread_schedule(thread, 0);
        }
    }
}

static bool takes(const struct weft_thread *thread, uint64_t bit)
{
    return bit & (~thread->channel->blocked_signals | thread->awaited_signals);
}

static bool is_ignored(const struct weft_process *process, int signal)
{
    uintptr_t handler = process->shared->actions[signal].handler;
    return handler == (uintptr_t)SIG_IGN ||
           (handler == (uintptr_t)SIG_DFL && (WEFT_SIGNAL_BIT(signal) & WEFT_IGNORED_BY_DEFAULT));
}

void weft_signal_send(struct weft_process *process, struct weft_thread *thread,
                      const siginfo_t *info)
{
    int signal = info->si_signo;
    if (process->ended || signal < 1 || signal > WEFT_SIGNALS) {
        return;
    }
    if (signal == SIGKILL) {
        weft_process_end(process, (struct weft_exit){.signal = SIGKILL}, NULL);
        return;
    }
    if (TAILQ_FIRST(&process->threads)->wait == WEFT_WAIT_ESCAPED) {
        kill(process->real_pid, signal);
        return;
    }
    if (signal == SIGSTOP || signal == SIGCONT) {
        set_stopped(process, signal == SIGSTOP);
    }
    uint64_t bit = WEFT_SIGNAL_BIT(signal);
    if (!thread) {
        TAILQ_FOREACH(thread, &process->threads, link) {
            if (takes(thread, bit)) {
                break;
            }
        }
    }
    bool taken = thread && takes(thread, bit);
    if (signal == SIGSTOP ||
        (taken && !(thread->awaited_signals & bit) && is_ignored(process, signal))) {
        return;
    }
    enqueue(thread ? &thread->signals : &process->signals, info);
    if (taken) {
        weft_thread_interrupt(thread);
    } else {
        weft_signalfds_notify(process, bit);
    }
}

static bool answer_take_signal(struct weft_thread *thread, int64_t *args)
{
    siginfo_t *info = &thread->channel->signal;
    return weft_thread_reply(
        thread, weft_signal_take(thread, (uint64_t)args[0], info) ? info->si_signo : 0);
}

WEFT_ANSWERS(TAKE_SIGNAL, WEFT_AT_ONCE, answer_take_signal);

static int64_t send_to_group(struct weft_process *sender, int64_t pid, const siginfo_t *info)
{
    int64_t result = -ESRCH;
    struct weft_process *process;
    SLIST_FOREACH(process, &sender->host->all_processes, owned_link) {
        bool meant = pid == -1 ? process->node == sender->node && process != sender
                               : process->group == (pid ? -pid : sender->group);
        if (meant && !process->reaped) {
            weft_signal_send(process, NULL, info);
            result = 0;
        }
    }
    return result;
}

/* No signal ever reaches a process outside the run. */
static int64_t send_to(struct weft_process *sender, int64_t pid, pid_t tid, const siginfo_t *info)
{
    if (pid <= 0) {
        return tid ? -EINVAL : send_to_group(sender, pid, info);
    }
    if (pid == WEFT_FIRST_PID) {
        return info->si_signo ? -EPERM : 0;
    }
    struct weft_process *process = weft_process_find(sender->host, (pid_t)pid);
    struct weft_thread *thread = process && tid ? weft_thread_find(process, tid) : NULL;
    if (!process || (tid && !thread)) {
        return -ESRCH;
    }
    weft_signal_send(process, thread, info);
    return 0;
}

static bool answer_kill(struct weft_thread *thread, int64_t *args)
{
    if (!thread->waking) {
        siginfo_t info = thread->channel->signal;
        int64_t result = send_to(thread->process, args[0], (pid_t)args[1], &info);
        if (!thread->channel) {
            return false;
        }
        weft_thread_reply(thread, result);
    }
    /* A process that has stopped itself returns from here when it is continued. */
    thread->waking = WEFT_WOKEN_BY_EVENT;
    thread->may_linger = true;
    return !thread->process->stopped;
}

WEFT_ANSWERS(KILL, WEFT_AFTER_STALL, answer_kill);
