/* Timers, and the descriptors that stand for timerfd and signalfd. */
#include <sys/signalfd.h>
#include <sys/socket.h>

#include "sim/hosts/process/parts.h"

struct timer {
    struct weft_process *process; /* That made it. */
    int64_t id;
    struct weft_task task;
    int64_t origin_ns;
    uint64_t due_ns; /* 0 if it is not set. */
    uint64_t interval_ns;

    /* Either it sends a signal: */
    siginfo_t info;
    pid_t tid;
    /* Or it has a descriptor, which holds a byte while there is something to read. */
    int descriptor;
    bool announced;
    bool for_signals;
    uint64_t signals;

    TAILQ_ENTRY(timer) link;
};

struct weft_timers {
    TAILQ_HEAD(, timer) all;
};

static void destroy(struct timer *timer)
{
    struct weft_processes *host = timer->process->host;
    weft_engine_cancel(host->engine, &timer->task);
    TAILQ_REMOVE(&host->timers->all, timer, link);
    if (timer->descriptor >= 0) {
        close(timer->descriptor);
    }
    free(timer);
}

static void announce(struct timer *timer)
{
    if (!timer->announced) {
        timer->announced = true;
        send(timer->descriptor, "", 1, MSG_NOSIGNAL);
        weft_node_stir(timer->process->host, timer->process->node, NULL);
    }
}

static void set_due(struct timer *timer, uint64_t due_ns)
{
    struct weft_engine *engine = timer->process->host->engine;
    timer->due_ns = due_ns;
    if (due_ns && due_ns < WEFT_NO_DEADLINE) {
        weft_engine_schedule(engine, &timer->task, WEFT_MAX(due_ns, engine->now_ns));
    } else {
        weft_engine_cancel(engine, &timer->task);
    }
}

static uint64_t expiries_of(const struct timer *timer)
{
    uint64_t now_ns = timer->process->host->engine->now_ns;
    if (!timer->due_ns || timer->due_ns > now_ns) {
        return 0;
    }
    return timer->interval_ns ? 1 + (now_ns - timer->due_ns) / timer->interval_ns : 1;
}

static uint64_t next_due_ns(const struct timer *timer)
{
    uint64_t expiries = expiries_of(timer);
    return expiries && !timer->interval_ns ? 0 : timer->due_ns + expiries * timer->interval_ns;
}

static void expire(struct weft_task *task)
{
    struct timer *timer = WEFT_CONTAINER_OF(task, struct timer, task);
    if (timer->descriptor >= 0) {
        /* Later expiries are counted when it is read, so an abandoned one costs nothing. */
        announce(timer);
        return;
    }
    set_due(timer, next_due_ns(timer));
    siginfo_t info = timer->info;
    struct weft_thread *thread = timer->tid ? weft_thread_find(timer->process, timer->tid) : NULL;
    weft_signal_send(timer->process, thread, &info);
}

static struct timer *create(struct weft_process *process, int64_t id)
{
    struct weft_processes *host = process->host;
    if (!host->timers) {
        host->timers = WEFT_NEW(struct weft_timers);
        TAILQ_INIT(&host->timers->all);
    }
    struct timer *timer = WEFT_NEW(struct timer);
    *timer = (struct timer){.process = process, .id = id, .task.run = expire, .descriptor = -1};
    TAILQ_INSERT_TAIL(&host->timers->all, timer, link);
    return timer;
}

/* A descriptor, whose id is negative, may have passed to another process. */
static struct timer *find(struct weft_process *process, int64_t id)
{
    struct timer *timer = process->host->timers ? TAILQ_FIRST(&process->host->timers->all) : NULL;
    while (timer && (timer->id != id || (id >= 0 && timer->process != process))) {
        timer = TAILQ_NEXT(timer, link);
    }
    return timer;
}

static void destroy_where(struct weft_processes *host,
                          bool (*doomed)(const struct timer *timer, const void *context),
                          const void *context)
{
    struct timer *next;
    for (struct timer *timer = host->timers ? TAILQ_FIRST(&host->timers->all) : NULL; timer;
         timer = next) {
        next = TAILQ_NEXT(timer, link);
        if (!doomed || doomed(timer, context)) {
            destroy(timer);
        }
    }
}

static bool is_closed(const struct timer *timer, const void *)
{
    return timer->descriptor >= 0 && recv(timer->descriptor, &(char){0}, 1, 0) != -1;
}

/* NULL if that failed; either way the thread has its reply. */
static struct timer *create_notifier(struct weft_thread *thread)
{
    destroy_where(thread->process->host, is_closed, NULL);
    int pair[2];
    uint64_t inode;
    int error = weft_socket_pair(WEFT_ROLE_NOTIFIER, pair, &inode);
    if (error) {
        weft_thread_reply(thread, error);
        return NULL;
    }
    struct timer *timer = create(thread->process, -(int64_t)inode);
    timer->descriptor = pair[0];
    weft_thread_reply_descriptor(thread, pair[1]);
    close(pair[1]);
    return timer;
}

static bool answer_timer_create(struct weft_thread *thread, int64_t *args)
{
    struct weft_process *process = thread->process;
    struct timer *timer =
        args[1] < 0 ? create_notifier(thread) : create(process, process->timers_created++);
    if (timer) {
        timer->origin_ns = args[0];
    }
    if (args[1] < 0) {
        return true;
    }
    timer->tid = (pid_t)args[2];
    timer->info = (siginfo_t){.si_signo = (int)args[1], .si_code = SI_TIMER};
    timer->info.si_timerid = (int)timer->id;
    timer->info.si_value.sival_ptr = (void *)(intptr_t)args[3];
    return weft_thread_reply(thread, timer->id);
}

WEFT_ANSWERS(TIMER_CREATE, WEFT_AT_ONCE, answer_timer_create);

static bool answer_timer_set(struct weft_thread *thread, int64_t *args)
{
    struct timer *timer = find(thread->process, args[0]);
    if (!timer && args[0] == WEFT_ALARM_TIMER) {
        timer = create(thread->process, WEFT_ALARM_TIMER);
        timer->info = (siginfo_t){.si_signo = SIGALRM, .si_code = SI_KERNEL};
    }
    if (!timer || timer->for_signals) {
        return weft_thread_reply(thread, -EINVAL);
    }
    uint64_t now_ns = weft_thread_engine(thread)->now_ns + thread->channel->debt_ns;
    uint64_t due_ns = next_due_ns(timer);
    int64_t left_ns = due_ns > now_ns ? (int64_t)(due_ns - now_ns) : due_ns > 0;
    int64_t interval_ns = (int64_t)timer->interval_ns;
    if (args[1] >= 0) {
        timer->announced = false;
        timer->interval_ns = (uint64_t)args[2];
        set_due(timer, args[1] == 0 ? 0
                       : args[3]    ? (uint64_t)WEFT_MAX(args[1] - timer->origin_ns, 1)
                                    : now_ns + (uint64_t)args[1]);
    }
    args[1] = left_ns;
    args[2] = interval_ns;
    return weft_thread_reply(thread, 0);
}

WEFT_ANSWERS(TIMER_SET, WEFT_AT_ONCE, answer_timer_set);

static bool answer_timer_delete(struct weft_thread *thread, int64_t *args)
{
    struct timer *timer = args[0] >= 0 ? find(thread->process, args[0]) : NULL;
    if (!timer) {
        return weft_thread_reply(thread, -EINVAL);
    }
    destroy(timer);
    return weft_thread_reply(thread, 0);
}

WEFT_ANSWERS(TIMER_DELETE, WEFT_AT_ONCE, answer_timer_delete);

static bool ends_with_image(const struct timer *timer, const void *process)
{
    return timer->process == process && timer->id >= 0 && timer->id != WEFT_ALARM_TIMER;
}

void weft_timers_cancel(struct weft_process *process, bool keep_alarm)
{
    destroy_where(process->host, ends_with_image, process);
    struct timer *alarm = keep_alarm ? NULL : find(process, WEFT_ALARM_TIMER);
    if (alarm) {
        destroy(alarm);
    }
}

void weft_timers_destroy(struct weft_processes *host)
{
    destroy_where(host, NULL, NULL);
    free(host->timers);
}

void weft_signalfds_notify(struct weft_process *process, uint64_t set)
{
    for (struct timer *timer = process->host->timers ? TAILQ_FIRST(&process->host->timers->all)
                                                     : NULL;
         timer; timer = TAILQ_NEXT(timer, link)) {
        if (timer->process == process && (timer->signals & set)) {
            announce(timer);
        }
    }
}

static bool answer_signalfd(struct weft_thread *thread, int64_t *args)
{
    weft_thread_reply(thread, -EINVAL);
    struct timer *timer = args[0] ? find(thread->process, -args[0]) : create_notifier(thread);
    if (timer) {
        timer->for_signals = true;
        timer->signals = (uint64_t)args[1];
        weft_signalfds_notify(thread->process, weft_signals_pending(thread));
    }
    return args[0] && timer ? weft_thread_reply(thread, 0) : true;
}

WEFT_ANSWERS(SIGNALFD, WEFT_AT_ONCE, answer_signalfd);

static int64_t read_signal(struct weft_thread *thread, const struct timer *timer)
{
    siginfo_t info;
    if (!weft_signal_take(thread, timer->signals, &info)) {
        return -EAGAIN;
    }
    struct signalfd_siginfo record = {
        .ssi_signo = (uint32_t)info.si_signo,
        .ssi_code = info.si_code,
        .ssi_pid = (uint32_t)info.si_pid,
        .ssi_uid = info.si_uid,
        .ssi_status = info.si_status,
        .ssi_int = info.si_value.sival_int,
        .ssi_ptr = (uintptr_t)info.si_value.sival_ptr,
    };
    memcpy(thread->channel->text, &record, sizeof record);
    weft_signalfds_notify(thread->process, weft_signals_pending(thread));
    return sizeof record;
}

static bool answer_notifier_read(struct weft_thread *thread, int64_t *args)
{
    struct timer *timer = find(thread->process, -args[0]);
    if (!timer) {
        return weft_thread_reply(thread, -EINVAL);
    }
    timer->announced = false;
    if (timer->for_signals) {
        return weft_thread_reply(thread, read_signal(thread, timer));
    }
    uint64_t expiries = expiries_of(timer);
    set_due(timer, next_due_ns(timer));
    memcpy(thread->channel->text, &expiries, sizeof expiries);
    return weft_thread_reply(thread, expiries ? (int64_t)sizeof expiries : -EAGAIN);
}

WEFT_ANSWERS(NOTIFIER_READ, WEFT_AT_ONCE, answer_notifier_read);
