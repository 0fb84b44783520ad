#include "sim/hosts/process/processes.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "sim/hosts/debugger.h"
#include "sim/hosts/process/parts.h"

static bool share_memory(struct weft_processes *host)
{
    host->area_descriptor = memfd_create("weft", MFD_CLOEXEC);
    if (host->area_descriptor < 0 || ftruncate(host->area_descriptor, WEFT_AREA_BYTES) < 0) {
        return false;
    }
    void *area =
        mmap(NULL, WEFT_AREA_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, host->area_descriptor, 0);
    if (area == MAP_FAILED) {
        return false;
    }
    host->area = area;
    *(uint64_t *)area = WEFT_AREA_STAMP;
    return true;
}

static void note_listening(void *context, struct weft_actor *actor, const struct weft_event *)
{
    if (actor->describe == weft_thread_describe) {
        const struct weft_thread *thread = actor->owner;
        ((struct weft_processes *)context)->hooks.listening(thread->process->hosted->command.owner);
    }
}

static void note_choice(void *context, struct weft_actor *actor, const struct weft_event *event)
{
    struct weft_processes *host = context;
    const struct weft_choice *choice = event->detail;
    if (weft_choice_is_delay(choice->kind)) {
        uint64_t delay_ns = (uint64_t)event->values[2];
        host->delayed_ns += delay_ns;
        host->delayed_until_ns = WEFT_MAX(host->delayed_until_ns, actor->engine->now_ns + delay_ns);
    }
}

struct weft_processes *weft_processes_create(struct weft_world *world, const char *libraries,
                                             const char *scratch,
                                             const struct weft_process_hooks *hooks)
{
    struct weft_processes *host = WEFT_NEW(struct weft_processes);
    *host = (struct weft_processes){
        .world = world,
        .engine = world->engine,
        .hooks = *hooks,
        .libraries = weft_string_format("%s", libraries),
        .scratch = scratch,
        .area_descriptor = -1,
        .courier = {-1, -1},
        .offered_channel = -1,
        .understudy = WEFT_NEW(struct weft_mailbox),
        .slots_used = 1,
        .last_pid = WEFT_FIRST_PID,
    };
    TAILQ_INIT(&host->processes);
    TAILQ_INIT(&host->futex_waiters);
    static const char *const listenings[] = {"tcp.listen", "cm.listen"};
    for (size_t i = 0; i < WEFT_COUNT_OF(listenings); i++) {
        const struct weft_event_type *type = weft_event_type_find(listenings[i]);
        if (type) {
            weft_journal_listen(host->engine, type, note_listening, host);
        }
    }
    weft_journal_listen(host->engine, &weft_event_choice, note_choice, host);
    /* Orphans stay our descendants, so that we may reach their memory and can reap them. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    getrlimit(RLIMIT_NOFILE, &host->descriptor_limit);
    setrlimit(RLIMIT_NOFILE,
              &(struct rlimit){host->descriptor_limit.rlim_max, host->descriptor_limit.rlim_max});
    weft_placement_begin(&host->placement, weft_choice_open(host->engine, WEFT_CHOICE_STALL));

    if (strlen(libraries) >= PATH_MAX / 2 || strpbrk(libraries, ":;")) {
        weft_verdict_refuse(host->engine,
                            "the loader cannot take libraries from '%s': install weft "
                            "in a folder without ':' or ';' in its path",
                            libraries);
    } else if (!share_memory(host) ||
               socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, host->courier) < 0) {
        weft_verdict_refuse(host->engine, "cannot prepare to host programs: %s", strerror(errno));
    }
    return host;
}

uint32_t weft_slot_take(struct weft_processes *host)
{
    if (host->free_slot_count > 0) {
        uint32_t slot = host->free_slots[--host->free_slot_count];
        memset(weft_slot(host->area, slot), 0, WEFT_SLOT_BYTES);
        return slot;
    }
    return host->area && host->slots_used < WEFT_SLOTS ? host->slots_used++ : 0;
}

void weft_slot_give(struct weft_processes *host, uint32_t slot)
{
    WEFT_RESERVE(host->free_slots, host->free_slot_capacity, host->free_slot_count + 1);
    host->free_slots[host->free_slot_count++] = slot;
}

struct weft_hosted *weft_hosted_start(struct weft_processes *processes,
                                      const struct weft_command *command)
{
    struct weft_hosted *hosted = WEFT_NEW(struct weft_hosted);
    *hosted = (struct weft_hosted){.command = *command, .lifeline = -1, .outputs = {-1, -1}};
    SLIST_INSERT_HEAD(&processes->programs, hosted, link);
    const char *obstacle = weft_executable_obstacle(command->path);
    if (obstacle) {
        weft_verdict_refuse(
            processes->engine,
            "cannot control %s: %s\nhelp: link it dynamically, for x86-64 and glibc", command->path,
            obstacle);
        return hosted;
    }
    hosted->first = weft_process_create(processes, hosted, NULL);
    if (!hosted->first) {
        weft_verdict_refuse(processes->engine, "a run can hold %d processes and threads in all",
                            WEFT_SLOTS / 2);
        return hosted;
    }
    /* Programs that are started together need not begin together. */
    struct weft_thread *thread = TAILQ_FIRST(&hosted->first->threads);
    weft_thread_schedule(thread, weft_choose(thread->actor, WEFT_CHOICE_STALL, WEFT_STALL_MAX_NS));
    return hosted;
}

void weft_hosted_signal(struct weft_hosted *hosted, int signal)
{
    if (!hosted->first) {
        return;
    }
    siginfo_t info = {.si_signo = signal};
    info.si_pid = WEFT_FIRST_PID;
    struct weft_process *process;
    SLIST_FOREACH(process, &hosted->first->host->all_processes, owned_link) {
        if (process->hosted == hosted) {
            weft_signal_send(process, NULL, &info);
        }
    }
}

uint64_t weft_hosted_waking_ns(const struct weft_hosted *hosted)
{
    enum { FEW_CALLS = 16 };
    uint64_t latest_ns = 0;
    const struct weft_process *process =
        hosted->first ? TAILQ_FIRST(&hosted->first->host->processes) : NULL;
    for (; process; process = TAILQ_NEXT(process, link)) {
        /* One thread of several is more likely a watchdog. */
        const struct weft_thread *thread = TAILQ_FIRST(&process->threads);
        if (process->hosted == hosted && thread && !TAILQ_NEXT(thread, link) &&
            thread->wait == WEFT_WAIT_SLEEP && thread->fruitless_calls < FEW_CALLS &&
            weft_task_scheduled(&thread->task)) {
            latest_ns =
                WEFT_MAX(latest_ns, weft_engine_task_ns(process->host->engine, &thread->task));
        }
    }
    return latest_ns;
}

char *weft_hosted_describe_end(const struct weft_hosted *hosted)
{
    return weft_process_describe_end(hosted->first);
}

/* Where a run cannot finish, the thread that was last held up is the likeliest to show why. */
static struct weft_thread *find_culprit(struct weft_processes *host)
{
    if (host->culprit) {
        return host->culprit;
    }
    if (host->last_stalled && host->last_stalled->channel) {
        return host->last_stalled;
    }
    struct weft_thread *found = NULL;
    struct weft_process *process;
    TAILQ_FOREACH(process, &host->processes, link) {
        if (!process->ended && process->real_pid && (!found || process->client)) {
            found = TAILQ_FIRST(&process->threads);
        }
    }
    return found;
}

static void offer_to_debugger(struct weft_processes *host)
{
    struct weft_thread *culprit =
        host->engine->verdict->failure && weft_debugger_wanted() ? find_culprit(host) : NULL;
    if (!culprit) {
        return;
    }
    (void)fprintf(stderr, "%s\n", host->engine->verdict->failure);
    struct weft_process *process;
    TAILQ_FOREACH(process, &host->processes, link) {
        if (process->real_pid && (!process->ended || process == culprit->process)) {
            (void)fprintf(stderr, "%s on n%u is process %d%s\n", process->name, process->node,
                          (int)process->real_pid,
                          process == culprit->process ? "; attaching to it" : "");
        }
    }
    weft_debugger_attach_thread(culprit->process->real_pid, culprit->real_tid);
}

static void close_if_open(int descriptor)
{
    if (descriptor >= 0) {
        close(descriptor);
    }
}

/* The first process is reaped only here, so that its group's number cannot have been reused. */
static void destroy_program(struct weft_hosted *hosted)
{
    pid_t group = hosted->first ? hosted->first->real_pid : 0;
    if (group > 0) {
        kill(-group, SIGKILL);
        kill(group, SIGKILL);
        waitpid(group, NULL, __WALL);
        while (waitpid(-group, NULL, __WALL) > 0 || errno == EINTR) {
        }
    }
    close_if_open(hosted->command.input);
    close_if_open(hosted->lifeline);
    close_if_open(hosted->outputs[0]);
    close_if_open(hosted->outputs[1]);
    free(hosted->child_crash);
    free(hosted);
}

void weft_processes_destroy(struct weft_processes *processes)
{
    weft_placement_end(&processes->placement);
    offer_to_debugger(processes);
    struct weft_process *process;
    SLIST_FOREACH(process, &processes->all_processes, owned_link) {
        weft_process_leave_device(process, false);
        weft_process_save_coverage(process);
        while (!TAILQ_EMPTY(&process->threads)) {
            weft_thread_end(TAILQ_FIRST(&process->threads));
        }
    }
    weft_placement_end(&processes->placement);
    weft_timers_destroy(processes);
    weft_sockets_destroy(processes);

    struct weft_hosted *hosted;
    while ((hosted = SLIST_FIRST(&processes->programs))) {
        SLIST_REMOVE_HEAD(&processes->programs, link);
        destroy_program(hosted);
    }
    while ((process = SLIST_FIRST(&processes->all_processes))) {
        SLIST_REMOVE_HEAD(&processes->all_processes, owned_link);
        weft_process_free(process);
    }
    struct weft_thread *thread;
    while ((thread = SLIST_FIRST(&processes->all_threads))) {
        SLIST_REMOVE_HEAD(&processes->all_threads, owned_link);
        free(thread);
    }
    weft_chains_destroy(processes->chains);
    weft_system_files_destroy(processes->files);
    if (processes->area) {
        munmap(processes->area, WEFT_AREA_BYTES);
    }
    close_if_open(processes->area_descriptor);
    close_if_open(processes->courier[0]);
    close_if_open(processes->courier[1]);
    close_if_open(processes->offered_channel);
    setrlimit(RLIMIT_NOFILE, &processes->descriptor_limit);
    free(processes->understudy);
    free(processes->free_slots);
    free(processes->libraries);
    free(processes);
}
