#include "scenarios/mpi/job.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "sim/hosts/debugger.h"
#include "sim/hosts/fiber/executable.h"

enum { CYCLE_SHOWN = 16 };

/* The jobs of the run that is under way. A process does one run at a time. */
static struct weft_sim_mpi_job *jobs;

static struct weft_sim_mpi_job *job_of(struct weft_sim_job_user *user)
{
    return WEFT_CONTAINER_OF(user, struct weft_sim_mpi_job, user);
}

static size_t supply_input(struct weft_sim_job_user *user, void *buffer, size_t capacity)
{
    struct weft_sim_mpi_job *job = job_of(user);
    size_t length = strnlen(job->input, capacity);
    memcpy(buffer, job->input, length);
    job->input += length;
    return length;
}

static void failed(struct weft_sim_job_user *user, const struct weft_job_result *result)
{
    struct weft_sim_mpi_job *job = job_of(user);
    if (!job->failure) {
        job->failure_kind = result->kind;
        job->failure = weft_string_format("%s", result->message);
    }
}

static void finished(struct weft_sim_job_user *user, const struct weft_job_result *result)
{
    struct weft_sim_mpi_job *job = job_of(user);
    struct weft_engine *engine = job->fibers.engine;
    int expected = job->launch->spec->exit;
    bool as_expected =
        expected == WEFT_EXIT_ANY || result->status == (expected < 0 ? 128 - expected : expected);
    if (job->failure &&
        (!as_expected || expected == 0 || job->failure_kind == WEFT_FAILURE_MISUSE)) {
        weft_verdict_fail(engine, job->failure_kind, "%s", job->failure);
    } else if (!as_expected) {
        weft_verdict_fail(engine, WEFT_FAILURE_EXIT, "%s exited with status %d, not %d",
                          job->launch->spec->name, result->status, expected);
    } else if (!job->failure) {
        weft_sim_referee_judge(&job->referee);
    }
    weft_launch_finished(job->launch);
}

static int awaited_by(const struct weft_sim_mpi_job *job, int index)
{
    struct weft_sim_rank *rank = index >= 0 ? job->ranks[index] : NULL;
    return rank && !rank->fiber.ended ? weft_mpi_awaited_rank(&rank->mpi) : -1;
}

/* A rank on a cycle of ranks that each wait for the next, or -1. */
static int find_cycle(const struct weft_sim_mpi_job *job)
{
    uint32_t *walks = weft_sim_calloc(job->fibers.count, sizeof *walks);
    int found = -1;
    for (uint32_t walk = 1; walk <= job->fibers.count && found < 0; walk++) {
        int at = (int)walk - 1;
        for (; at >= 0 && walks[at] == 0; at = awaited_by(job, at)) {
            walks[at] = walk;
        }
        found = at >= 0 && walks[at] == walk ? at : -1;
    }
    free(walks);
    return found;
}

static void describe_cycle(const struct weft_actor *actor, FILE *out)
{
    const struct weft_sim_mpi_job *job = actor->owner;
    int first = find_cycle(job);
    if (first < 0) {
        return;
    }
    fputs("cycle of waits:", out);
    int at = first;
    for (int shown = 0; shown == 0 || at != first; shown++, at = awaited_by(job, at)) {
        if (shown < CYCLE_SHOWN) {
            fprintf(out, " rank %d ->", at);
        } else if (shown == CYCLE_SHOWN) {
            fputs(" ... ->", out);
        }
    }
    fprintf(out, " rank %d\n", first);
}

static void launch_job(struct weft_launch *launch)
{
    struct weft_run *run = launch->run;
    struct weft_engine *engine = run->world.engine;
    const struct weft_program_spec *spec = launch->spec;
    const char *error;
    const struct weft_image *image = weft_image_load(launch->path, &error);
    if (!image) {
        weft_verdict_refuse(engine, "%s", error);
        return;
    }
    uint32_t per_node = run->scenario->ranks_per_node;
    uint32_t ranks = spec->ranks ? spec->ranks : (run->scenario->nodes - spec->node) * per_node;
    struct weft_sim_mpi_job *job = WEFT_NEW(struct weft_sim_mpi_job);
    job->user = (struct weft_sim_job_user){.rank = weft_sim_rank_create,
                                           .finished = finished,
                                           .failed = failed,
                                           .input = spec->input ? supply_input : NULL};
    job->launch = launch;
    job->input = spec->input;
    /* weft's own input is read only when rank 0 asks, since it may be a terminal and never end. */
    job->fibers =
        (struct weft_fibers){.engine = engine,
                             .image = image,
                             .count = ranks,
                             .argv = launch->argv,
                             .envp = launch->envp,
                             .cwd = launch->cwd,
                             .input = run->options->passthrough && !spec->input ? STDIN_FILENO : -1,
                             .ending = weft_sim_rank_ending};
    job->ranks = weft_sim_calloc(ranks, sizeof *job->ranks);
    weft_sim_referee_init(&job->referee, engine, ranks);
    job->next = jobs;
    jobs = job;
    if (!weft_fibers_open(&job->fibers)) {
        return;
    }
    struct weft_actor *actor = weft_actor_create(engine, WEFT_NO_NODE, "mpi");
    actor->owner = job;
    actor->describe = describe_cycle;
    struct weft_job_description description = {
        .shape = {ranks, per_node},
        .expected_status = spec->exit > 0 && spec->exit != WEFT_EXIT_ANY ? spec->exit : 0,
        .forward_input = spec->input != NULL,
        .forward_output = true};
    job->job = weft_sim_job_start(run, description, spec->node, &job->user);
}

static struct weft_program_host mpi_host = {weft_executable_has_note, launch_job};
WEFT_REGISTER(weft_program_hosts, mpi_host);

/* What `prepare` found in the scenario that this process runs. */
static bool expects_gate;

static char *prepare(const struct weft_scenario *scenario)
{
    const struct weft_program_specs *specs =
        weft_scenario_section(scenario, &weft_section_programs);
    const char *error = NULL;
    expects_gate = false;
    for (size_t i = 0; i < specs->list.count && !error; i++) {
        const struct weft_program_spec *spec = &specs->list.items[i];
        char *path = weft_program_find(scenario, spec);
        if (path && weft_executable_has_note(path)) {
            weft_image_load(path, &error);
            /* A job that itself starts after the gate cannot be what opens it. */
            expects_gate |= spec->start_ns == 0 && spec->after.count == 0;
        }
        free(path);
    }
    return error ? weft_string_format("error: %s\n", error) : NULL;
}

static void *start(struct weft_run *run)
{
    if (expects_gate) {
        weft_run_expect_gate(run);
    }
    return &jobs;
}

/* A rank that has yet to wake is slow, not stuck. */
static uint64_t progress_ns(void *)
{
    uint64_t latest_ns = 0;
    for (const struct weft_sim_mpi_job *job = jobs; job; job = job->next) {
        latest_ns = WEFT_MAX(latest_ns, job->fibers.waking_ns);
    }
    return latest_ns;
}

static void report(void *, struct weft_result *)
{
    if (jobs && weft_fibers_littered()) {
        jobs->fibers.engine->verdict->spoils_process = true;
    }
}

static void attach_debugger(void)
{
    weft_debugger_attach(getpid());
}

/* A rank that failed by itself has been offered already. Of the rest, one on the cycle is best. */
static void offer_to_debugger(const struct weft_sim_mpi_job *job)
{
    if (!job->fibers.engine->verdict->failure || job->failure || !weft_debugger_wanted()) {
        return;
    }
    for (uint32_t index = (uint32_t)WEFT_MAX(find_cycle(job), 0); index < job->fibers.count;
         index++) {
        struct weft_sim_rank *rank = job->ranks[index];
        if (rank && rank->mpi.blocked && !rank->fiber.ended) {
            weft_fiber_visit(&rank->fiber, attach_debugger);
            return;
        }
    }
}

static void stop(void *)
{
    for (struct weft_sim_mpi_job *job = jobs; job; job = job->next) {
        offer_to_debugger(job);
        weft_sim_job_destroy(job->job);
        weft_fibers_close(&job->fibers);
    }
}

static void destroy(void *)
{
    while (jobs) {
        struct weft_sim_mpi_job *job = jobs;
        jobs = job->next;
        weft_sim_referee_release(&job->referee);
        free(job->ranks);
        free(job->failure);
        free(job);
    }
}

static struct weft_run_hook mpi_hook = {.name = "mpi",
                                        .stage = WEFT_STAGE_WORKLOADS,
                                        .prepare = prepare,
                                        .start = start,
                                        .progress_ns = progress_ns,
                                        .report = report,
                                        .stop = stop,
                                        .destroy = destroy};
WEFT_REGISTER(weft_run_hooks, mpi_hook);
