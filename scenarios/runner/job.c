#include "scenarios/runner/job.h"

#include <stdlib.h>

#include "core/job/proxy.h"
#include "scenarios/format/settings.h"

struct weft_sim_job {
    struct weft_run *run;
    struct weft_sim_job_user *user;
    struct weft_job_description description;
    struct weft_residents *residents;
    struct weft_sim_process process; /* The launcher's. */
    struct weft_launcher *launcher;
    struct weft_launcher_user launcher_user;
    struct weft_job_result result;
    struct weft_task finish;
};

struct proxy {
    struct weft_sim_process process;
    struct weft_proxy *proxy;
    struct weft_proxy_user user;
};

static struct proxy *proxy_of(struct weft_sim_process *process)
{
    return WEFT_CONTAINER_OF(process, struct proxy, process);
}

static void proxy_finished(struct weft_proxy_user *user, enum weft_status status)
{
    weft_sim_process_exit(&WEFT_CONTAINER_OF(user, struct proxy, user)->process, status != WEFT_OK);
}

static enum weft_status start_proxy(struct weft_sim_process *process)
{
    struct proxy *proxy = proxy_of(process);
    proxy->user.finished = proxy_finished;
    return weft_proxy_create(&process->endpoint.options, process->ticket, &proxy->user,
                             &proxy->proxy);
}

static void stop_proxy(struct weft_sim_process *process)
{
    weft_proxy_destroy(proxy_of(process)->proxy);
}

static const struct weft_sim_process_ops proxy_ops = {start_proxy, stop_proxy};

static struct weft_sim_job *job_of(struct weft_sim_process *process)
{
    return WEFT_CONTAINER_OF(process, struct weft_sim_job, process);
}

static struct weft_sim_job *job_of_user(struct weft_launcher_user *user)
{
    return WEFT_CONTAINER_OF(user, struct weft_sim_job, launcher_user);
}

static void gate_opened(struct weft_launcher_user *user)
{
    struct weft_sim_job *job = job_of_user(user);
    weft_run_open_gate(job->run);
    if (job->user->opened) {
        job->user->opened(job->user);
    }
}

static void job_failed(struct weft_launcher_user *user, const struct weft_job_result *result)
{
    struct weft_sim_job *job = job_of_user(user);
    if (job->user->failed) {
        job->user->failed(job->user, result);
    }
}

static void job_finished(struct weft_launcher_user *user, const struct weft_job_result *result)
{
    struct weft_sim_job *job = job_of_user(user);
    job->result = *result;
    weft_sim_process_exit(&job->process, result->status);
}

static enum weft_status start_launcher(struct weft_sim_process *process)
{
    struct weft_sim_job *job = job_of(process);
    job->launcher_user = (struct weft_launcher_user){
        .opened = gate_opened, .failed = job_failed, .finished = job_finished};
    enum weft_status status = weft_launcher_create(&process->endpoint.options, &job->description,
                                                   &job->launcher_user, &job->launcher);
    if (status == WEFT_OK && job->user->launcher_created) {
        status = job->user->launcher_created(job->user, weft_launcher_member(job->launcher));
    }
    return status;
}

static void stop_launcher(struct weft_sim_process *process)
{
    struct weft_sim_job *job = job_of(process);
    if (job->user->launcher_ending) {
        job->user->launcher_ending(job->user);
    }
    weft_launcher_destroy(job->launcher);
}

static void describe_launcher(struct weft_sim_process *process, struct weft_text *text)
{
    struct weft_sim_job *job = job_of(process);
    weft_launcher_describe(job->launcher, text);
    if (job->user->describe) {
        job->user->describe(job->user, text);
    }
}

static void launcher_ended(struct weft_sim_process *process, const struct weft_exit *exit)
{
    struct weft_sim_job *job = job_of(process);
    struct weft_engine *engine = job->run->world.engine;
    if (exit && exit->signal) {
        job->result = (struct weft_job_result){true, WEFT_FAILURE_CRASH, 128 + exit->signal,
                                               "the launcher was killed, and the job with it"};
    }
    if (exit) {
        weft_engine_schedule(engine, &job->finish, engine->now_ns);
    }
}

static const struct weft_sim_process_ops launcher_ops = {start_launcher, stop_launcher,
                                                         describe_launcher, launcher_ended};

/* Whatever outlives the launcher dies with it, within the same instant. */
static void finish(struct weft_task *task)
{
    struct weft_sim_job *job = WEFT_CONTAINER_OF(task, struct weft_sim_job, finish);
    struct weft_engine *engine = job->run->world.engine;
    if (weft_residents_living(job->residents) > 0) {
        weft_engine_schedule(engine, task, engine->now_ns);
    } else {
        job->user->finished(job->user, &job->result);
    }
}

static struct weft_program *spawn(void *context, struct weft_resident *child,
                                  const struct weft_spawn *request)
{
    struct weft_sim_job *job = context;
    if (request->name.job == WEFT_JOB_APPLICATION) {
        return job->user->rank(job->user, child, request);
    }
    struct proxy *proxy = WEFT_HEAP_NEW(weft_resident_actor(child)->heap, struct proxy);
    return weft_sim_process_init(&proxy->process, &proxy_ops, job->run, request->ticket);
}

static void output(void *context, struct weft_resident *, int descriptor, const void *data,
                   size_t length)
{
    weft_run_output(((struct weft_sim_job *)context)->run, descriptor, data, length);
}

static size_t input(void *context, struct weft_resident *, void *buffer, size_t capacity)
{
    struct weft_sim_job_user *user = ((struct weft_sim_job *)context)->user;
    return user->input ? user->input(user, buffer, capacity) : 0;
}

static bool fail_allocation(void *context, struct weft_resident *resident)
{
    return weft_run_fail_allocation(((struct weft_sim_job *)context)->run, resident);
}

struct weft_sim_job *weft_sim_job_start(struct weft_run *run,
                                        struct weft_job_description description,
                                        uint32_t first_node, struct weft_sim_job_user *user)
{
    description.outlive_kills = weft_scenario_uses(run->scenario, "faults", "crash");
    struct weft_sim_job *job = WEFT_NEW(struct weft_sim_job);
    *job = (struct weft_sim_job){run, user, description, .finish = {finish}};
    job->residents = weft_residents_create(
        &run->world, &(struct weft_resident_hooks){.spawn = spawn,
                                                   .output = output,
                                                   .input = input,
                                                   .fail_allocation = fail_allocation,
                                                   .context = job,
                                                   .first_node = first_node});
    struct weft_resident *launcher =
        weft_resident_start(job->residents, WEFT_NAME_LAUNCHER, first_node,
                            weft_sim_process_init(&job->process, &launcher_ops, run, NULL));
    /* A key that tells the jobs of one run apart, and is the same in every run. */
    job->description.key = 1 + weft_resident_actor(launcher)->id;
    return job;
}

void weft_sim_job_destroy(struct weft_sim_job *job)
{
    if (job) {
        weft_residents_destroy(job->residents);
        weft_engine_cancel(job->run->world.engine, &job->finish);
        free(job);
    }
}
