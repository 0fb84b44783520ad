/* Starts a scenario's programs in order, and judges how they end. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/base/probe.h"
#include "scenarios/programs/launch.h"
#include "scenarios/programs/workspace.h"
#include "scenarios/report/files.h"
#include "sim/device/devices.h"
#include "sim/hosts/process/processes.h"

/* From SIGTERM to SIGKILL, beyond all that perturbation can add. */
enum { GRACE_NS = 2000000000 };

/* One process of an item. */
struct copy {
    struct item *item;
    struct weft_command command;
    struct weft_hosted *hosted; /* NULL unless it is running. */
    struct weft_task restart;
    bool listening;
};

struct item {
    struct programs *programs;
    struct weft_launch launch;
    struct weft_task start;
    bool due;
    bool started;
    bool ready; /* For those that come `after` it. */
    struct copy *copies;
    uint32_t copy_count;
    uint32_t unfinished;
    uint32_t listening;
};

struct programs {
    struct weft_run *run;
    struct weft_arena *arena;
    struct weft_workspace workspace;
    struct weft_processes *processes; /* Made when a program first needs it. */
    struct item *items;
    size_t count;
    bool stopping;
    struct weft_task deadline;
    size_t services_left;
};

static struct weft_engine *engine_of(const struct programs *programs)
{
    return programs->run->world.engine;
}

static const struct item *first_awaited(const struct item *item)
{
    for (size_t i = 0; i < item->launch.spec->after.count; i++) {
        const struct item *awaited = &item->programs->items[item->launch.spec->awaited[i]];
        if (!awaited->ready) {
            return awaited;
        }
    }
    return NULL;
}

static void become_ready(struct item *ready)
{
    struct programs *programs = ready->programs;
    ready->ready = true;
    for (struct item *item = programs->items; item < programs->items + programs->count; item++) {
        if (item->due && !item->started && !first_awaited(item)) {
            weft_engine_schedule(engine_of(programs), &item->start, engine_of(programs)->now_ns);
        }
    }
}

void weft_launch_finished(struct weft_launch *launch)
{
    struct item *item = WEFT_CONTAINER_OF(launch, struct item, launch);
    become_ready(item);
    weft_run_release(launch->run);
}

static void take_output(void *context, int descriptor, const void *data, size_t length)
{
    weft_run_output(((struct programs *)context)->run, descriptor, data, length);
}

static void note_listening(void *owner)
{
    struct copy *copy = owner;
    struct item *item = copy->item;
    if (item->launch.spec->service && !copy->listening) {
        copy->listening = true;
        if (++item->listening == item->copy_count) {
            become_ready(item);
        }
    }
}

static bool runs_on(const struct item *item, uint32_t node)
{
    const struct weft_program_spec *spec = item->launch.spec;
    uint32_t last_rank = spec->ranks ? spec->ranks - 1 : 0;
    return node >= spec->node &&
           node <= spec->node + last_rank / item->launch.run->scenario->ranks_per_node;
}

static bool is_expected(void *context, uint32_t node)
{
    const struct programs *programs = context;
    for (size_t i = 0; i < programs->count; i++) {
        const struct item *item = &programs->items[i];
        if (!item->started && !first_awaited(item) && runs_on(item, node)) {
            return true;
        }
    }
    return false;
}

static bool is_as_wanted(const struct copy *copy, struct weft_exit exit)
{
    const struct weft_program_spec *spec = copy->item->launch.spec;
    if (spec->service) {
        return copy->item->programs->stopping &&
               (!exit.signal || exit.signal == SIGTERM || exit.signal == SIGKILL);
    }
    return spec->exit == WEFT_EXIT_ANY || spec->exit == (exit.signal ? -exit.signal : exit.code);
}

static void fail_for(const struct copy *copy, struct weft_exit exit)
{
    const struct weft_program_spec *spec = copy->item->launch.spec;
    struct programs *programs = copy->item->programs;
    const char *wanted = "";
    if (spec->service) {
        wanted = programs->stopping ? ", while it was being stopped" : ", but it is a service";
    } else if (spec->exit < 0) {
        wanted = weft_arena_format(programs->arena, ", but SIG%s was expected",
                                   sigabbrev_np(-spec->exit));
    } else if (spec->exit > 0) {
        wanted = weft_arena_format(programs->arena, ", but status %d was expected", spec->exit);
    }
    char *report = weft_hosted_describe_end(copy->hosted);
    int headline = (int)strcspn(report, "\n");
    weft_verdict_fail(engine_of(programs), exit.signal ? WEFT_FAILURE_CRASH : WEFT_FAILURE_EXIT,
                      "%.*s%s%s", headline, report, wanted, report + headline);
    free(report);
}

static void note_end(void *owner, struct weft_exit exit, bool victim)
{
    struct copy *copy = owner;
    struct item *item = copy->item;
    struct programs *programs = item->programs;
    const struct weft_program_spec *spec = item->launch.spec;
    struct weft_engine *engine = engine_of(programs);
    if (!victim && !is_as_wanted(copy, exit)) {
        fail_for(copy, exit);
        return;
    }
    copy->hosted = NULL;
    if (victim && spec->restart && !programs->stopping) {
        WEFT_PROBE("programs.restarted");
        weft_engine_schedule(engine, &copy->restart, engine->now_ns + spec->restart_delay_ns);
    } else if (!spec->service && --item->unfinished == 0) {
        weft_launch_finished(&item->launch);
    } else if (spec->service && programs->stopping && --programs->services_left == 0) {
        weft_engine_cancel(engine, &programs->deadline);
        weft_run_release(programs->run);
    }
}

/* -1 for none. */
static int open_input(const struct copy *copy)
{
    const struct weft_launch *launch = &copy->item->launch;
    const char *text = launch->spec->input;
    if (!text) {
        /* As under mpirun, only the first rank reads it. */
        return launch->run->options->passthrough && copy == copy->item->copies ? dup(STDIN_FILENO)
                                                                               : -1;
    }
    int file = memfd_create("stdin", MFD_CLOEXEC);
    if (file < 0 || pwrite(file, text, strlen(text), 0) != (ssize_t)strlen(text)) {
        weft_verdict_refuse(launch->run->world.engine, "cannot hold the input of %s",
                            launch->spec->name);
    }
    return file;
}

static void start_copy(struct weft_task *task)
{
    struct copy *copy = WEFT_CONTAINER_OF(task, struct copy, restart);
    struct programs *programs = copy->item->programs;
    if (!programs->processes) {
        struct weft_process_hooks hooks = {take_output, note_listening, note_end, is_expected,
                                           programs};
        char *libraries = weft_path_beside_self("../../lib/weft");
        programs->processes = weft_processes_create(&programs->run->world, libraries,
                                                    programs->workspace.root, &hooks);
        free(libraries);
    }
    copy->command.input = open_input(copy);
    copy->hosted = weft_hosted_start(programs->processes, &copy->command);
}

static bool build(struct item *item, struct weft_invocation *invocation, int64_t rank)
{
    struct programs *programs = item->programs;
    char *error = weft_invocation_build(invocation, programs->arena, programs->run->scenario,
                                        item->launch.spec, programs->workspace.tmp, rank);
    if (error) {
        weft_verdict_refuse(engine_of(programs), "%s", error);
        free(error);
    }
    return !error;
}

static bool has_namesake(const struct item *item)
{
    const struct programs *programs = item->programs;
    for (size_t i = 0; !item->launch.spec->named && i < programs->count; i++) {
        if (&programs->items[i] != item &&
            strcmp(programs->items[i].launch.spec->name, item->launch.spec->name) == 0) {
            return true;
        }
    }
    return false;
}

static void start_processes(struct item *item, struct weft_invocation invocation)
{
    struct weft_arena *arena = item->programs->arena;
    const struct weft_program_spec *spec = item->launch.spec;
    item->copy_count = item->unfinished = WEFT_MAX(spec->ranks, 1U);
    item->copies = weft_arena_alloc(arena, item->copy_count, sizeof *item->copies);
    for (uint32_t rank = 0; rank < item->copy_count; rank++) {
        if (engine_of(item->programs)->stopped || (rank > 0 && !build(item, &invocation, rank))) {
            return;
        }
        uint32_t per_node = item->launch.run->scenario->ranks_per_node;
        uint32_t node = spec->node + rank / per_node;
        const char *name = item->copy_count > 1
                               ? weft_arena_format(arena, "%s[%u]", spec->name, rank)
                               : spec->name;
        struct copy *copy = &item->copies[rank];
        *copy = (struct copy){.item = item, .restart.run = start_copy};
        copy->command = (struct weft_command){
            .name = name,
            .actor = has_namesake(item) ? weft_arena_format(arena, "%s@n%u", name, node) : name,
            .node = node,
            .path = invocation.path,
            .argv = invocation.argv,
            .envp = invocation.envp,
            .cwd = invocation.cwd,
            .owner = copy,
        };
        start_copy(&copy->restart);
    }
}

static void start_item(struct weft_task *task)
{
    struct item *item = WEFT_CONTAINER_OF(task, struct item, start);
    struct weft_launch *launch = &item->launch;
    item->due = true;
    if (first_awaited(item) || item->programs->stopping) {
        return;
    }
    item->started = true;
    struct weft_invocation invocation;
    if (!build(item, &invocation, launch->spec->ranks ? 0 : WEFT_NO_RANK)) {
        return;
    }
    WEFT_REGISTERED_FOREACH(weft_program_hosts, struct weft_program_host, host) {
        if (!host->claims(invocation.path)) {
            continue;
        }
        if (launch->spec->service || launch->spec->restart) {
            weft_verdict_refuse(engine_of(item->programs),
                                "%s is an MPI program, which cannot have `service` or `restart`",
                                launch->spec->name);
            return;
        }
        launch->path = invocation.path;
        launch->argv = invocation.argv;
        launch->envp = invocation.envp;
        launch->cwd = invocation.cwd;
        host->launch(launch);
        return;
    }
    start_processes(item, invocation);
}

static void describe_unstarted(const struct weft_actor *actor, FILE *out)
{
    const struct programs *programs = actor->owner;
    for (size_t i = 0; i < programs->count; i++) {
        const struct item *item = &programs->items[i];
        const struct item *awaited = item->started ? NULL : first_awaited(item);
        if (awaited) {
            (void)fprintf(out, "  %s has not started: it waits for %s to %s\n",
                          item->launch.spec->name, awaited->launch.spec->name,
                          awaited->launch.spec->service ? "listen" : "exit");
        } else if (!item->started) {
            (void)fprintf(out, "  %s has not started: its `start` has not come\n",
                          item->launch.spec->name);
        }
    }
}

static void signal_services(struct programs *programs, int signal)
{
    for (struct item *item = programs->items; item < programs->items + programs->count; item++) {
        for (uint32_t i = 0; item->launch.spec->service && i < item->copy_count; i++) {
            weft_engine_cancel(engine_of(programs), &item->copies[i].restart);
            if (item->copies[i].hosted) {
                programs->services_left += signal == SIGTERM;
                weft_hosted_signal(item->copies[i].hosted, signal);
            }
        }
    }
}

static void kill_services(struct weft_task *task)
{
    WEFT_PROBE("programs.service_killed");
    signal_services(WEFT_CONTAINER_OF(task, struct programs, deadline), SIGKILL);
}

static char *prepare(const struct weft_scenario *scenario)
{
    const struct weft_program_specs *specs =
        weft_scenario_section(scenario, &weft_section_programs);
    if (specs->list.count > 0) {
        weft_workspaces_sweep();
    }
    return weft_programs_check(scenario);
}

static void *start(struct weft_run *run)
{
    const struct weft_program_specs *specs =
        weft_scenario_section(run->scenario, &weft_section_programs);
    if (specs->list.count == 0) {
        return NULL;
    }
    struct weft_arena *arena = weft_arena_create();
    struct programs *programs = weft_arena_alloc(arena, 1, sizeof *programs);
    *programs = (struct programs){
        .run = run,
        .arena = arena,
        .items = weft_arena_alloc(arena, specs->list.count, sizeof(struct item)),
        .count = specs->list.count,
        .deadline.run = kill_services,
    };
    char *error = weft_workspace_create(&programs->workspace, specs);
    if (error) {
        weft_verdict_refuse(run->world.engine, "%s", error);
        free(error);
    }
    for (size_t i = 0; i < programs->count; i++) {
        const struct weft_program_spec *spec = &specs->list.items[i];
        struct item *item = &programs->items[i];
        *item = (struct item){programs, {.run = run, .spec = spec}, .start.run = start_item};
        if (!spec->service) {
            weft_run_hold(run);
        }
        /* An MPI job that starts at once is what opens the gate. */
        char *path = spec->start_ns == 0 && spec->after.count == 0
                         ? weft_program_find(run->scenario, spec)
                         : NULL;
        WEFT_REGISTERED_FOREACH(weft_program_hosts, struct weft_program_host, host) {
            if (path && host->claims(path)) {
                weft_engine_schedule(run->world.engine, &item->start, 0);
            }
        }
        free(path);
    }
    struct weft_actor *actor = weft_actor_create(run->world.engine, WEFT_NO_NODE, "programs");
    actor->describe = describe_unstarted;
    actor->owner = programs;
    return programs;
}

static void gate_opened(void *state)
{
    struct programs *programs = state;
    struct weft_engine *engine = engine_of(programs);
    for (struct item *item = programs->items; item < programs->items + programs->count; item++) {
        if (!item->started) {
            weft_engine_schedule(engine, &item->start,
                                 engine->now_ns + item->launch.spec->start_ns);
        }
    }
}

static void wind_down(void *state)
{
    struct programs *programs = state;
    struct weft_engine *engine = engine_of(programs);
    programs->stopping = true;
    signal_services(programs, SIGTERM);
    if (programs->services_left > 0) {
        weft_run_hold(programs->run);
        weft_engine_schedule(engine, &programs->deadline, engine->now_ns + GRACE_NS);
    }
}

/* A program that has yet to start or to wake is slow, not stuck. */
static uint64_t progress_ns(void *state)
{
    const struct programs *programs = state;
    uint64_t latest_ns = 0;
    for (const struct item *item = programs->items; item < programs->items + programs->count;
         item++) {
        if (item->launch.spec->service) {
            continue;
        }
        if (weft_task_scheduled(&item->start)) {
            latest_ns = WEFT_MAX(latest_ns, weft_engine_task_ns(engine_of(programs), &item->start));
        }
        for (uint32_t i = 0; i < item->copy_count; i++) {
            uint64_t waking_ns =
                item->copies[i].hosted ? weft_hosted_waking_ns(item->copies[i].hosted) : 0;
            latest_ns = WEFT_MAX(latest_ns, waking_ns);
        }
    }
    return latest_ns;
}

static void judge(void *state)
{
    struct programs *programs = state;
    if (!weft_devices_used(programs->run->world.devices)) {
        weft_run_warn(programs->run, "no program opened the RDMA device");
    }
}

static void stop(void *state)
{
    struct programs *programs = state;
    if (programs->processes) {
        weft_processes_destroy(programs->processes);
    }
}

static void destroy(void *state)
{
    struct programs *programs = state;
    weft_workspace_destroy(&programs->workspace);
    weft_arena_destroy(programs->arena);
}

static struct weft_run_hook programs_hook = {
    .name = "programs",
    .stage = WEFT_STAGE_WORKLOADS,
    .prepare = prepare,
    .start = start,
    .gate_opened = gate_opened,
    .wind_down = wind_down,
    .progress_ns = progress_ns,
    .judge = judge,
    .stop = stop,
    .destroy = destroy,
};
WEFT_REGISTER(weft_run_hooks, programs_hook);
