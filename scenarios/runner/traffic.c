/* A scenario's traffic, as a job in a simulated run. */
#include "scenarios/traffic/traffic.h"

#include <stdlib.h>

#include "scenarios/runner/job.h"

struct workload {
    struct weft_run *run;
    struct weft_tally *tally;
    struct weft_sim_job *job;
    struct weft_sim_job_user user;
    struct weft_traffic *launcher;
    uint64_t last_start_ns;
};

struct rank {
    struct weft_sim_process process;
    struct weft_tally *tally;
    struct weft_traffic *traffic;
    struct weft_traffic_rank_user user;
};

static struct rank *rank_of(struct weft_sim_process *process)
{
    return WEFT_CONTAINER_OF(process, struct rank, process);
}

static void rank_finished(struct weft_traffic_rank_user *user, enum weft_status status)
{
    struct weft_sim_process *process = &WEFT_CONTAINER_OF(user, struct rank, user)->process;
    if (status != WEFT_OK) {
        weft_verdict_note(process->run->world.engine, "%s gave up at a gate: %s",
                          weft_resident_actor(process->resident)->name, weft_status_text(status));
    }
    weft_sim_process_exit(process, status != WEFT_OK);
}

static enum weft_status start_rank(struct weft_sim_process *process)
{
    struct rank *rank = rank_of(process);
    rank->user.finished = rank_finished;
    return weft_traffic_create_rank(process->run->scenario, rank->tally, &process->endpoint.options,
                                    process->ticket, &rank->user, &rank->traffic);
}

static void stop_rank(struct weft_sim_process *process)
{
    weft_traffic_destroy(rank_of(process)->traffic);
}

static void describe_rank(struct weft_sim_process *process, struct weft_text *text)
{
    weft_traffic_describe(rank_of(process)->traffic, text);
}

static void rank_ended(struct weft_sim_process *process, const struct weft_exit *)
{
    free(rank_of(process));
}

static const struct weft_sim_process_ops rank_ops = {start_rank, stop_rank, describe_rank,
                                                     rank_ended};

static struct workload *workload_of(struct weft_sim_job_user *user)
{
    return WEFT_CONTAINER_OF(user, struct workload, user);
}

static struct weft_program *spawn_rank(struct weft_sim_job_user *user, struct weft_resident *,
                                       const struct weft_spawn *request)
{
    struct rank *rank = WEFT_NEW(struct rank);
    rank->tally = workload_of(user)->tally;
    return weft_sim_process_init(&rank->process, &rank_ops, workload_of(user)->run,
                                 request->ticket);
}

static enum weft_status launcher_created(struct weft_sim_job_user *user,
                                         struct weft_member *launcher)
{
    struct workload *workload = workload_of(user);
    return weft_traffic_create(workload->run->scenario, workload->tally, launcher,
                               &workload->launcher);
}

static void opened(struct weft_sim_job_user *user)
{
    struct workload *workload = workload_of(user);
    const struct weft_scenario *scenario = workload->run->scenario;
    for (size_t i = 0; i < scenario->traffic.count; i++) {
        uint64_t at_ns =
            workload->run->world.engine->now_ns + weft_traffic_order_of(scenario, i)->start_ns;
        workload->last_start_ns = WEFT_MAX(workload->last_start_ns, at_ns);
    }
    weft_traffic_open(workload->launcher);
}

/* A pass shows no notes, so it is a warning unless the scenario says what is to come of it. */
static void mention_loss(struct weft_run *run)
{
    static const char loss[] =
        "a crash fault killed part of the job, whose traffic may be undelivered";
    const struct weft_expect *expect = &run->scenario->expect;
    if (expect->counters.count > 0 || expect->failure.given) {
        weft_verdict_note(run->world.engine, "%s", loss);
    } else {
        weft_run_warn(run, "%s; use expect.counters to say how much must arrive", loss);
    }
}

static void launcher_ending(struct weft_sim_job_user *user)
{
    struct workload *workload = workload_of(user);
    if (weft_traffic_bereaved(workload->launcher)) {
        mention_loss(workload->run);
    }
    weft_traffic_require_done(workload->launcher);
    weft_traffic_destroy(workload->launcher);
}

static void describe_launcher(struct weft_sim_job_user *user, struct weft_text *text)
{
    weft_traffic_describe(workload_of(user)->launcher, text);
}

static void fail(struct weft_sim_job_user *user, const struct weft_job_result *result)
{
    weft_verdict_fail(workload_of(user)->run->world.engine, result->kind, "%s", result->message);
}

static void finished(struct weft_sim_job_user *user, const struct weft_job_result *result)
{
    if (result->failed) {
        fail(user, result);
    }
    weft_run_release(workload_of(user)->run);
}

static void *start(struct weft_run *run)
{
    if (run->scenario->traffic.count == 0) {
        return NULL;
    }
    struct workload *workload = WEFT_NEW(struct workload);
    workload->run = run;
    workload->tally = weft_tally_create(run->scenario);
    weft_tally_share(workload->tally);
    workload->user = (struct weft_sim_job_user){.rank = spawn_rank,
                                                .finished = finished,
                                                .launcher_created = launcher_created,
                                                .opened = opened,
                                                .launcher_ending = launcher_ending,
                                                .failed = fail,
                                                .describe = describe_launcher};
    weft_run_hold(run);
    weft_run_expect_gate(run);
    workload->job = weft_sim_job_start(run, weft_traffic_job(run->scenario), 0, &workload->user);
    return workload;
}

static uint64_t progress_ns(void *state)
{
    const struct workload *workload = state;
    return WEFT_MAX(weft_tally_progress_ns(workload->tally), workload->last_start_ns);
}

static void report(void *state, struct weft_result *result)
{
    weft_tally_report(((struct workload *)state)->tally, result);
}

static void stop(void *state)
{
    weft_sim_job_destroy(((struct workload *)state)->job);
}

static void destroy(void *state)
{
    weft_tally_destroy(((struct workload *)state)->tally);
    free(state);
}

static const struct weft_run_hook hook = {
    .name = "traffic",
    .stage = WEFT_STAGE_WORKLOADS,
    .start = start,
    .progress_ns = progress_ns,
    .report = report,
    .stop = stop,
    .destroy = destroy,
};
WEFT_REGISTER(weft_run_hooks, hook);
