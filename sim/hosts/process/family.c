/* Parents, children and process groups. */
#include <sys/wait.h>

#include "sim/hosts/process/parts.h"

struct weft_process *weft_process_find(struct weft_processes *host, pid_t pid)
{
    struct weft_process *process;
    TAILQ_FOREACH(process, &host->processes, link) {
        if (process->pid == pid || process->real_pid == pid) {
            return process;
        }
    }
    return NULL;
}

/* The C library remembers real thread ids, and asks for virtual ones. */
struct weft_thread *weft_thread_find(struct weft_process *process, pid_t tid)
{
    struct weft_thread *thread;
    TAILQ_FOREACH(thread, &process->threads, link) {
        if (thread->channel->tid == tid || thread->real_tid == tid) {
            return thread;
        }
    }
    return NULL;
}

static void reap(struct weft_process *process)
{
    process->reaped = true;
    TAILQ_REMOVE(&process->host->processes, process, link);
}

static void wake_all(struct weft_process *process, enum weft_wait wait)
{
    struct weft_thread *thread;
    TAILQ_FOREACH(thread, &process->threads, link) {
        weft_thread_wake(thread, wait);
    }
}

static siginfo_t news_of(const struct weft_process *child)
{
    siginfo_t info = {.si_signo = SIGCHLD};
    info.si_code = !child->ended ? CLD_STOPPED : child->exit.signal ? CLD_KILLED : CLD_EXITED;
    info.si_pid = child->pid;
    info.si_uid = getuid();
    info.si_status = !child->ended        ? SIGSTOP
                     : child->exit.signal ? child->exit.signal
                                          : child->exit.code;
    return info;
}

void weft_family_notify(struct weft_process *child)
{
    struct weft_process *parent = child->parent;
    const struct weft_guest_action *action = parent ? &parent->shared->actions[SIGCHLD] : NULL;
    if (child->ended &&
        (!parent || action->handler == (uintptr_t)SIG_IGN || (action->flags & SA_NOCLDWAIT))) {
        reap(child);
    }
    if (!parent) {
        return;
    }
    wake_all(parent, WEFT_WAIT_CHILD);
    if (child->ended || !(action->flags & SA_NOCLDSTOP)) {
        siginfo_t info = news_of(child);
        weft_signal_send(parent, NULL, &info);
    }
}

void weft_family_orphan(struct weft_process *parent)
{
    struct weft_process *child;
    SLIST_FOREACH(child, &parent->host->all_processes, owned_link) {
        if (child == parent) {
            break; /* The rest are older. */
        }
        if (child->parent != parent || child->reaped) {
            continue;
        }
        child->parent = NULL;
        if (child->ended) {
            reap(child);
        } else {
            child->shared->parent_pid = WEFT_FIRST_PID;
            weft_signal_send(child, NULL,
                             &(siginfo_t){.si_signo = child->shared->parent_death_signal});
        }
    }
}

void weft_family_return_memory(struct weft_process *child)
{
    if (child->borrowing && child->parent) {
        wake_all(child->parent, WEFT_WAIT_VFORK);
    }
    child->borrowing = false;
}

static bool answer_await_vfork(struct weft_thread *thread, int64_t *args)
{
    const struct weft_process *child = weft_process_find(thread->process->host, (pid_t)args[0]);
    return child && child->borrowing ? weft_thread_block(thread, WEFT_WAIT_VFORK, WEFT_NO_DEADLINE)
                                     : weft_thread_reply(thread, 0);
}

WEFT_ANSWERS(AWAIT_VFORK, WEFT_AFTER_DEBT, answer_await_vfork);

static bool answer_await_child(struct weft_thread *thread, int64_t *args)
{
    struct weft_process *parent = thread->process;
    int64_t wanted = args[0];
    bool any = false;
    struct weft_process *child;
    TAILQ_FOREACH(child, &parent->host->processes, link) {
        if (child->parent != parent ||
            (wanted > 0 ? child->pid != wanted
                        : wanted != -1 && child->group != (wanted ? -wanted : parent->group))) {
            continue;
        }
        any = true;
        if (!child->ended && !(child->stopped && !child->stop_reported && (args[1] & WUNTRACED))) {
            continue;
        }
        thread->channel->signal = news_of(child);
        child->stop_reported = true;
        if (child->ended && !(args[1] & WNOWAIT)) {
            reap(child);
        }
        return weft_thread_reply(thread, child->real_pid);
    }
    if (!any || (args[1] & WNOHANG)) {
        return weft_thread_reply(thread, any ? 0 : -ECHILD);
    }
    return thread->waking == WEFT_WOKEN_BY_SIGNAL
               ? weft_thread_reply(thread, WEFT_RESTART)
               : weft_thread_block(thread, WEFT_WAIT_CHILD, WEFT_NO_DEADLINE);
}

WEFT_ANSWERS(AWAIT_CHILD, WEFT_AFTER_STALL, answer_await_child);

static bool answer_identify(struct weft_thread *thread, int64_t *args)
{
    const struct weft_process *process = weft_process_find(thread->process->host, (pid_t)args[0]);
    return weft_thread_reply(thread, !process                  ? -ESRCH
                                     : process->pid == args[0] ? process->real_pid
                                                               : process->pid);
}

WEFT_ANSWERS(IDENTIFY, WEFT_AT_ONCE, answer_identify);

static bool answer_group(struct weft_thread *thread, int64_t *args)
{
    struct weft_process *process =
        args[0] ? weft_process_find(thread->process->host, (pid_t)args[0]) : thread->process;
    if (!process) {
        return weft_thread_reply(thread, -ESRCH);
    }
    if (args[1] >= 0) {
        process->group = args[1] ? (pid_t)args[1] : process->pid;
    }
    if (args[2]) {
        process->session = process->pid;
    }
    args[0] = process->session;
    return weft_thread_reply(thread, process->group);
}

WEFT_ANSWERS(GROUP, WEFT_AT_ONCE, answer_group);
