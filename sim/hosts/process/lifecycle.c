/* How processes and threads begin, change program and end. */
#include <sys/wait.h>

#include "core/base/random.h"
#include "sim/hosts/debugger.h"
#include "sim/hosts/process/parts.h"

enum { ESCAPED_STEP_MS = 1, NS_PER_MS = 1000000 };

WEFT_EVENT_TYPE(weft_event_program_started, "program.start", {"pid"});
WEFT_EVENT_TYPE(weft_event_program_ended, "program.exit", {"status"}, {"signal"});

/* A fault that names a program means the wrapper script and whatever that has started. */
static bool shares_fate(const struct weft_process *struck, const struct weft_process *other)
{
    return other == struck || (struck == struck->hosted->first && other->hosted == struck->hosted);
}

static void pause_process(struct weft_inhabitant *inhabitant, uint64_t until_ns)
{
    struct weft_process *struck = WEFT_CONTAINER_OF(inhabitant, struct weft_process, inhabitant);
    struct weft_process *process;
    TAILQ_FOREACH(process, &struck->host->processes, link) {
        if (shares_fate(struck, process)) {
            process->paused_until_ns = WEFT_MAX(process->paused_until_ns, until_ns);
        }
    }
}

static void crash_process(struct weft_inhabitant *inhabitant)
{
    struct weft_process *struck = WEFT_CONTAINER_OF(inhabitant, struct weft_process, inhabitant);
    struck->hosted->victim = true;
    /* The caller may be walking the world's list, so the others end when they next would run. */
    struct weft_process *process;
    TAILQ_FOREACH(process, &struck->host->processes, link) {
        if (process != struck && !process->ended && shares_fate(struck, process)) {
            process->doomed = true;
            weft_thread_schedule(TAILQ_FIRST(&process->threads), 0);
        }
    }
    weft_process_end(struck, (struct weft_exit){.signal = SIGKILL}, NULL);
}

static void inherit(struct weft_process *process, struct weft_process *parent)
{
    struct weft_guest_process *shared = process->shared;
    if (parent) {
        *shared = *parent->shared;
        process->name = weft_string_format("%s/p%u", parent->name, ++parent->children);
        process->path = weft_string_format("%s", parent->path);
        process->path_key = parent->path_key;
    } else {
        const struct weft_engine *engine = process->host->engine;
        shared->node = process->node;
        shared->simulator_pid = getpid();
        shared->debuggable = weft_debugger_wanted();
        shared->explored = weft_choice_open(engine, WEFT_CHOICE_STALL) ||
                           weft_choice_open(engine, WEFT_CHOICE_THREAD);
        (void)snprintf(shared->libraries, sizeof shared->libraries, "%s", process->host->libraries);
        process->name = weft_string_format("%s", process->hosted->command.name);
        process->loading = true;
    }
    process->group = parent ? parent->group : process->pid;
    process->session = parent ? parent->session : process->pid;
    shared->pid = process->pid;
    shared->parent_pid = parent ? parent->pid : WEFT_FIRST_PID;
    shared->parent_death_signal = 0;
    shared->threads = 0;
    shared->born_ns = process->host->engine->now_ns;
}

struct weft_process *weft_process_create(struct weft_processes *host, struct weft_hosted *hosted,
                                         struct weft_process *parent)
{
    /* One slot for it and one for its thread. */
    if (!host->area || host->free_slot_count + WEFT_SLOTS - host->slots_used < 2) {
        return NULL;
    }
    struct weft_process *process = WEFT_NEW(struct weft_process);
    *process = (struct weft_process){
        .host = host,
        .hosted = hosted,
        .parent = parent,
        .inhabitant = {.pause = pause_process, .crash = crash_process},
        .slot = weft_slot_take(host),
        .node = hosted->command.node,
        .pid = ++host->last_pid,
    };
    process->shared = weft_slot(host->area, process->slot);
    TAILQ_INIT(&process->threads);
    TAILQ_INIT(&process->signals.items);
    inherit(process, parent);
    struct weft_actor *actor = weft_thread_create(process)->actor;
    process->inhabitant.actor = actor;
    /* Not the run's seed: a replay file lists choices alone, and must give the same bytes. */
    process->shared->random_seed = actor->key;
    process->shared->random_drawn = 0;
    process->shared->random_device_drawn = 0;
    TAILQ_INSERT_TAIL(&host->processes, process, link);
    TAILQ_INSERT_TAIL(&host->world->inhabitants, &process->inhabitant, link);
    SLIST_INSERT_HEAD(&host->all_processes, process, owned_link);
    return process;
}

void weft_process_free(struct weft_process *process)
{
    if (process->inhabitant.actor) {
        TAILQ_REMOVE(&process->host->world->inhabitants, &process->inhabitant, link);
    }
    weft_signal_queue_clear(&process->signals);
    free(process->name);
    free(process->path);
    free(process->backtrace);
    free(process);
}

static void dismantle(struct weft_process *process)
{
    while (!TAILQ_EMPTY(&process->threads)) {
        weft_thread_end(TAILQ_FIRST(&process->threads));
    }
    weft_timers_cancel(process, false);
    weft_slot_give(process->host, process->slot);
    process->shared = NULL;
    TAILQ_REMOVE(&process->host->world->inhabitants, &process->inhabitant, link);
    process->inhabitant.actor = NULL;
}

static void announce_end(struct weft_process *process)
{
    struct weft_processes *host = process->host;
    struct weft_hosted *hosted = process->hosted;
    weft_hosted_drain(hosted);
    weft_verdict_progress(host->engine);
    weft_record(process->inhabitant.actor,
                WEFT_EVENT(weft_event_program_ended, process->exit.code, process->exit.signal));
    if (process == hosted->first) {
        host->hooks.ended(hosted->command.owner, process->exit, hosted->victim);
    } else if (weft_signal_is_fault(process->exit.signal)) {
        /* It may be a death test. If not, its parent will fail, and that report includes this. */
        free(hosted->child_crash);
        hosted->child_crash = weft_process_describe_end(process);
        weft_verdict_note(host->engine, "%.*s", (int)strcspn(hosted->child_crash, "\n"),
                          hosted->child_crash);
    }
}

void weft_process_end(struct weft_process *process, struct weft_exit exit,
                      struct weft_thread *thread)
{
    struct weft_processes *host = process->host;
    if (process->ended) {
        return;
    }
    process->ended = true;
    process->exit = exit;
    process->last_thread = thread;
    bool had_failed = host->engine->verdict->failure != NULL;
    announce_end(process);
    if (thread && !had_failed && host->engine->verdict->failure) {
        host->culprit = thread;
        if (weft_choice_open(host->engine, WEFT_CHOICE_FAIL_CALL) && !exit.signal) {
            /* What an error path leaks is the point of failing calls. */
            weft_process_leave_device(process, true);
        }
        return;
    }
    weft_process_leave_device(process, thread && !exit.signal);
    weft_process_save_coverage(process);
    if (process->real_pid) {
        /* A parent will ask the kernel how its child ended, so the child must end that way. */
        if (thread && process->parent) {
            weft_thread_release(thread);
        } else {
            kill(process->real_pid, SIGKILL);
        }
        weft_process_dead(process, -1);
    }
    dismantle(process);
    weft_process_touch(process, WEFT_TOUCHED_ALL, NULL);
    weft_family_orphan(process);
    weft_family_return_memory(process);
    weft_family_notify(process);
}

static struct weft_exit real_exit_of(const struct weft_process *process)
{
    siginfo_t info = {0};
    if (waitid(P_PID, (id_t)process->real_pid, &info, WEXITED | WNOWAIT | WNOHANG | __WALL) < 0) {
        /* Its own parent learns the truth from the kernel. */
        return (struct weft_exit){0};
    }
    return info.si_code == CLD_EXITED ? (struct weft_exit){.code = info.si_status}
                                      : (struct weft_exit){.signal = info.si_status};
}

void weft_process_lost(struct weft_process *process)
{
    /* The loader exits by itself when a library is missing. */
    if (!process->loading) {
        weft_verdict_inexact(process->host->engine, "%s on n%u was ended from outside the run",
                             process->name, process->node);
    }
    weft_process_end(process, real_exit_of(process), NULL);
}

static bool answer_exit(struct weft_thread *thread, int64_t *args)
{
    weft_process_end(thread->process, (struct weft_exit){.code = (int)args[0]}, thread);
    return false;
}

WEFT_ANSWERS(EXIT, WEFT_AFTER_STALL, answer_exit);

static bool answer_die(struct weft_thread *thread, int64_t *)
{
    int signal = thread->channel->signal.si_signo;
    if (weft_signal_is_fault(signal) || thread->process == thread->process->hosted->first) {
        thread->process->backtrace = weft_thread_backtrace(thread);
    }
    weft_process_end(thread->process, (struct weft_exit){.signal = signal}, thread);
    return false;
}

WEFT_ANSWERS(DIE, WEFT_AFTER_DEBT, answer_die);

static bool answer_exit_thread(struct weft_thread *thread, int64_t *args)
{
    struct weft_process *process = thread->process;
    int64_t cleared = args[0];
    weft_thread_release(thread);
    weft_thread_await_gone(thread);
    weft_thread_end(thread);
    if (cleared && weft_process_write(process, (uint64_t)cleared, &(int){0}, sizeof(int))) {
        weft_futex_wake(thread, cleared, false, UINT32_MAX, INT_MAX);
    }
    weft_process_stir(process, false, NULL);
    return false;
}

/* At once, so that the count of threads that it has just read still holds. */
WEFT_ANSWERS(EXIT_THREAD, WEFT_AT_ONCE, answer_exit_thread);

static bool answer_clone(struct weft_thread *thread, int64_t *args)
{
    struct weft_process *process = thread->process;
    struct weft_thread *child = NULL;
    if (args[0]) {
        child = weft_thread_create(process);
    } else {
        struct weft_process *created = weft_process_create(process->host, process->hosted, process);
        child = created ? TAILQ_FIRST(&created->threads) : NULL;
    }
    if (!child) {
        return weft_thread_reply(thread, -EAGAIN);
    }
    child->cpu = thread->cpu;
    child->channel->blocked_signals = thread->channel->blocked_signals;
    return weft_thread_reply(thread, child->slot);
}

WEFT_ANSWERS(CLONE, WEFT_AFTER_DEBT, answer_clone);

static bool answer_cloned(struct weft_thread *thread, int64_t *args)
{
    struct weft_processes *host = thread->process->host;
    struct weft_thread *child = SLIST_FIRST(&host->all_threads);
    struct weft_process *process = child->process;
    if (args[0] < 0) {
        if (process == thread->process) {
            weft_thread_end(child);
        } else {
            dismantle(process);
            process->ended = process->reaped = true;
            TAILQ_REMOVE(&host->processes, process, link);
        }
        return weft_thread_reply(thread, args[0]);
    }
    child->real_tid = (pid_t)args[0];
    if (process != thread->process) {
        process->real_pid = child->real_tid;
        process->borrowing = args[1];
    }
    weft_thread_schedule(
        child, WEFT_CALL_SLOW_NS + weft_choose(child->actor, WEFT_CHOICE_STALL, WEFT_STALL_MAX_NS));
    return weft_thread_reply(thread, child->channel->tid);
}

WEFT_ANSWERS(CLONED, WEFT_AT_ONCE, answer_cloned);

static char *executable_of(const struct weft_process *process)
{
    char link[32];
    char path[PATH_MAX];
    (void)snprintf(link, sizeof link, "/proc/%d/exe", (int)process->real_pid);
    ssize_t length = readlink(link, path, sizeof path);
    return weft_string_format("%.*s", (int)WEFT_MAX(length, 0), path);
}

/* What an exec destroys. */
static void shed_image(struct weft_thread *thread)
{
    struct weft_process *process = thread->process;
    struct weft_thread *other;
    struct weft_thread *next;
    TAILQ_FOREACH_SAFE(other, &process->threads, link, next) {
        if (other != thread) {
            weft_thread_end(other);
        }
    }
    weft_forecast_forget(thread);
    thread->real_tid = process->real_pid;
    thread->channel->tid = process->pid;
    weft_process_leave_device(process, false);
    weft_timers_cancel(process, true);
    weft_family_return_memory(process);
    weft_process_touch(process, WEFT_TOUCHED_ALL, thread);
}

static bool answer_hello(struct weft_thread *thread, int64_t *)
{
    struct weft_process *process = thread->process;
    if (process->path) {
        shed_image(thread);
    }
    free(process->path);
    process->path = executable_of(process);
    process->path_key = weft_hash_bytes(process->path, strlen(process->path));
    process->loading = false;
    weft_verdict_progress(process->host->engine);
    weft_record(thread->actor, WEFT_EVENT(weft_event_program_started, process->pid));
    return weft_thread_reply(thread, 0);
}

WEFT_ANSWERS(HELLO, WEFT_AT_ONCE, answer_hello);

static bool answer_inspect(struct weft_thread *thread, int64_t *)
{
    struct weft_process *process = thread->process;
    const char *obstacle = weft_executable_obstacle(weft_thread_text(thread));
    if (obstacle) {
        weft_verdict_inexact(process->host->engine,
                             "%s on n%u ran %s, which weft cannot control: %s", process->name,
                             process->node, basename(weft_thread_text(thread)), obstacle);
    }
    process->loading = true;
    return weft_thread_reply(thread, !obstacle);
}

WEFT_ANSWERS(INSPECT, WEFT_AT_ONCE, answer_inspect);

/* The program runs freely, and simulated time keeps pace with real time until it ends. */
static bool answer_escape(struct weft_thread *thread, int64_t *args)
{
    struct weft_process *process = thread->process;
    if (!thread->waking) {
        args[0] = false;
        weft_thread_release(thread);
    }
    if (weft_process_dead(process, ESCAPED_STEP_MS)) {
        weft_process_lost(process);
        return false;
    }
    char *path = executable_of(process);
    if (!args[0] && strcmp(path, process->path) != 0) {
        args[0] = true;
        shed_image(thread);
    }
    free(path);
    weft_hosted_drain(process->hosted);
    weft_process_touch(process, WEFT_TOUCHED_ALL | WEFT_TOUCHED_PROGRESS, thread);
    return weft_thread_block(thread, WEFT_WAIT_ESCAPED,
                             (int64_t)process->host->engine->now_ns + ESCAPED_STEP_MS * NS_PER_MS);
}

WEFT_ANSWERS(ESCAPE, WEFT_AFTER_DEBT, answer_escape);

static bool answer_inexact(struct weft_thread *thread, int64_t *)
{
    weft_verdict_inexact(weft_thread_engine(thread), "%s on n%u %s", thread->process->name,
                         thread->process->node, weft_thread_text(thread));
    return weft_thread_reply(thread, 0);
}

WEFT_ANSWERS(INEXACT, WEFT_AT_ONCE, answer_inexact);
