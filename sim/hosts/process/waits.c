/* Sleeping, polling, waiting for descriptors and futexes; and what ends each. */
#include "sim/hosts/process/parts.h"

enum { PAGE_BYTES = 4096 };

void weft_process_stir(struct weft_process *process, bool io, const struct weft_thread *except)
{
    struct weft_thread *thread;
    TAILQ_FOREACH(thread, &process->threads, link) {
        if (thread == except) {
            continue;
        }
        thread->channel->stirred = true;
        weft_thread_wake(thread, WEFT_WAIT_POLLING);
        if (io) {
            thread->disturbed = true;
            weft_thread_wake(thread, WEFT_WAIT_IO);
        }
    }
}

void weft_node_stir(struct weft_processes *host, uint32_t node, const struct weft_thread *except)
{
    struct weft_process *process;
    TAILQ_FOREACH(process, &host->processes, link) {
        if (node == WEFT_NO_NODE || process->node == node) {
            weft_process_stir(process, true, except);
        }
    }
}

void weft_process_touch(struct weft_process *process, uint32_t touched,
                        const struct weft_thread *toucher)
{
    struct weft_processes *host = process->host;
    if (touched & WEFT_TOUCHED_PROGRESS) {
        weft_verdict_progress(host->engine);
    }
    if (touched & WEFT_TOUCHED_NETWORK) {
        weft_sockets_pump(host);
    }
    if (touched & (WEFT_TOUCHED_NODE | WEFT_TOUCHED_WORLD)) {
        weft_node_stir(host, touched & WEFT_TOUCHED_WORLD ? WEFT_NO_NODE : process->node, toucher);
    } else if (touched & WEFT_TOUCHED_MEMORY) {
        weft_process_stir(process, false, toucher);
    }
}

static bool answer_nothing(struct weft_thread *thread, int64_t *)
{
    return weft_thread_reply(thread, 0);
}

WEFT_ANSWERS(SYNC, WEFT_AFTER_STALL, answer_nothing);
WEFT_ANSWERS(LOCK, WEFT_UNLESS_STALLED, answer_nothing);
WEFT_ANSWERS(CATCH_UP, WEFT_AT_ONCE, answer_nothing);

static bool answer_linger(struct weft_thread *thread, int64_t *args)
{
    thread->may_linger = true;
    return answer_nothing(thread, args);
}

WEFT_ANSWERS(LINGER, WEFT_AT_ONCE, answer_linger);

static bool answer_idle(struct weft_thread *thread, int64_t *args)
{
    thread->may_linger = thread->waking == WEFT_WOKEN_BY_EVENT && args[1] == WEFT_IDLE_MEMORY;
    if (thread->waking || thread->channel->stirred || args[0] == 0) {
        return weft_thread_reply(thread, 0);
    }
    if (args[1] == WEFT_IDLE_MEMORY) {
        WEFT_PROBE("process.spun_on_memory");
    }
    return weft_thread_block(thread, WEFT_WAIT_POLLING,
                             (int64_t)weft_thread_engine(thread)->now_ns + args[0]);
}

WEFT_ANSWERS(IDLE, WEFT_AFTER_DEBT, answer_idle);

static bool answer_sleep(struct weft_thread *thread, int64_t *args)
{
    thread->awaited_signals = thread->waking ? 0 : (uint64_t)args[1];
    if (thread->waking) {
        return weft_thread_reply(thread, thread->waking == WEFT_WOKEN_BY_SIGNAL ? -EINTR : 0);
    }
    return weft_thread_block(thread, WEFT_WAIT_SLEEP, args[0]);
}

WEFT_ANSWERS(SLEEP, WEFT_AFTER_STALL, answer_sleep);

static bool reply_after_wait(struct weft_thread *thread, int64_t if_interrupted)
{
    return weft_thread_reply(thread, thread->waking == WEFT_WOKEN_BY_SIGNAL ? if_interrupted
                                     : thread->waking == WEFT_WOKEN_BY_TIME ? -ETIMEDOUT
                                                                            : 0);
}

static bool answer_await_io(struct weft_thread *thread, int64_t *args)
{
    if (thread->waking || thread->disturbed) {
        return reply_after_wait(thread, -EINTR);
    }
    return weft_thread_block(thread, WEFT_WAIT_IO, args[0]);
}

WEFT_ANSWERS(AWAIT_IO, WEFT_AFTER_DEBT, answer_await_io);

static bool answer_wait_on_word(struct weft_thread *thread, int64_t *args)
{
    if (thread->waking) {
        return reply_after_wait(thread, args[4] == WEFT_NO_DEADLINE ? WEFT_RESTART : -EINTR);
    }
    uint32_t value;
    if (!weft_process_read(thread->process, (uint64_t)args[0], &value, sizeof value)) {
        return weft_thread_reply(thread, -EFAULT);
    }
    if (value != (uint32_t)args[3]) {
        return weft_thread_reply(thread, -EAGAIN);
    }
    return weft_thread_block(thread, WEFT_WAIT_FUTEX, args[4]);
}

WEFT_ANSWERS(WAIT_ON_WORD, WEFT_AFTER_STALL, answer_wait_on_word);

static bool waits_on(const struct weft_thread *thread, const struct weft_process *process,
                     int64_t address, uint32_t bits)
{
    const int64_t *args = thread->channel->args;
    return thread->process == process && args[0] == address && ((uint32_t)args[2] & bits);
}

/* Shared memory has another address in each process. A waiter must allow for a needless wake. */
static int64_t wake_other_processes(const struct weft_process *process, int64_t address)
{
    int64_t woken = 0;
    struct weft_thread *thread;
    struct weft_thread *next;
    TAILQ_FOREACH_SAFE(thread, &process->host->futex_waiters, futex_link, next) {
        const int64_t *args = thread->channel->args;
        if (thread->process != process && args[1] && (args[0] - address) % PAGE_BYTES == 0) {
            weft_thread_wake(thread, WEFT_WAIT_FUTEX);
            woken++;
        }
    }
    return woken;
}

int64_t weft_futex_wake(struct weft_thread *waker, int64_t address, bool shared, uint32_t bits,
                        int64_t count)
{
    struct weft_process *process = waker->process;
    struct weft_thread *thread;
    struct weft_thread *next;
    uint32_t waiting = 0;
    TAILQ_FOREACH(thread, &process->host->futex_waiters, futex_link) {
        waiting += waits_on(thread, process, address, bits);
    }
    /* Nothing promises that the longest waiter is the one woken. */
    count = WEFT_MAX(count, 1);
    uint32_t passed = count < waiting
                          ? weft_choose(waker->actor, WEFT_CHOICE_THREAD, waiting - (uint32_t)count)
                          : 0;
    int64_t woken = 0;
    TAILQ_FOREACH_SAFE(thread, &process->host->futex_waiters, futex_link, next) {
        if (woken == count || !waits_on(thread, process, address, bits)) {
            continue;
        }
        if (passed > 0) {
            passed--;
        } else {
            weft_thread_wake(thread, WEFT_WAIT_FUTEX);
            woken++;
        }
    }
    if (woken > 0) {
        weft_verdict_progress(process->host->engine);
    }
    woken += shared ? wake_other_processes(process, address) : 0;
    return WEFT_MIN(woken, count);
}

static bool answer_wake_on_word(struct weft_thread *thread, int64_t *args)
{
    int64_t woken = weft_futex_wake(thread, args[0], args[1], (uint32_t)args[2], args[3]);
    thread->may_linger = woken > 0;
    return weft_thread_reply(thread, woken);
}

WEFT_ANSWERS(WAKE_ON_WORD, WEFT_AFTER_STALL, answer_wake_on_word);
