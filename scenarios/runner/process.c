/* A simulated process of the runtime: its loop, its transport and the order in which it ends. */
#include <stdlib.h>

#include "scenarios/format/settings.h"
#include "scenarios/runner/job.h"
#include "transports/verbs/verbs.h"

/* Among so many, each process starts with few: the usual number would be a tenth of its memory. */
enum { MANY_NODES = 100, FEW_DATAGRAM_BUFFERS = 4 };

enum weft_status weft_sim_endpoint_open(struct weft_sim_endpoint *endpoint, struct weft_run *run,
                                        struct weft_resident *resident)
{
    weft_loop_init(&endpoint->loop, weft_resident_system(resident));
    endpoint->verbs = NULL;
    struct weft_verbs_options options = {
        .datagram_buffers = run->world.nodes >= MANY_NODES ? FEW_DATAGRAM_BUFFERS : 0};
    enum weft_status status = weft_verbs_open(&endpoint->loop, &options, &endpoint->verbs, NULL);
    if (status != WEFT_OK) {
        return status;
    }
    bool is_rank = weft_resident_name(resident).job == WEFT_JOB_APPLICATION;
    endpoint->options = (struct weft_member_options){
        .loop = &endpoint->loop,
        .port = weft_verbs_datagram_port(endpoint->verbs),
        .rdma = is_rank ? weft_verbs_rdma(endpoint->verbs) : NULL,
        .settings = weft_scenario_settings(run->scenario),
    };
    weft_run_decorate(run, resident, &endpoint->options);
    return WEFT_OK;
}

void weft_sim_endpoint_close(struct weft_sim_endpoint *endpoint)
{
    weft_verbs_close(endpoint->verbs);
    endpoint->verbs = NULL;
}

static struct weft_sim_process *process_of(struct weft_program *program)
{
    return WEFT_CONTAINER_OF(program, struct weft_sim_process, program);
}

static bool start(struct weft_sim_process *process)
{
    process->resident = weft_resident_current();
    enum weft_status status =
        weft_sim_endpoint_open(&process->endpoint, process->run, process->resident);
    if (status == WEFT_OK) {
        status = process->ops->start(process);
    }
    if (status != WEFT_OK) {
        weft_verdict_fail(process->run->world.engine, WEFT_FAILURE_EXIT, "%s cannot start: %s",
                          weft_resident_actor(process->resident)->name, weft_status_text(status));
        return false;
    }
    process->phase = WEFT_SIM_PROCESS_RUNNING;
    return true;
}

static uint64_t step(struct weft_program *program)
{
    struct weft_sim_process *process = process_of(program);
    if (process->phase == WEFT_SIM_PROCESS_NEW && !start(process)) {
        return WEFT_NEVER;
    }
    uint64_t next_ns = weft_loop_settle(&process->endpoint.loop);
    if (!process->exiting) {
        return next_ns;
    }
    if (process->phase == WEFT_SIM_PROCESS_RUNNING) {
        process->phase = WEFT_SIM_PROCESS_STOPPED;
        process->ops->stop(process);
        next_ns = weft_loop_settle(&process->endpoint.loop);
    }
    if (weft_verbs_datagrams_unsent(process->endpoint.verbs) > 0) {
        return next_ns;
    }
    weft_sim_endpoint_close(&process->endpoint);
    weft_resident_exit(process->resident, (struct weft_exit){.code = process->exit_code}, true);
    return WEFT_NEVER;
}

static void describe(struct weft_program *program, struct weft_text *text)
{
    struct weft_sim_process *process = process_of(program);
    if (process->phase == WEFT_SIM_PROCESS_RUNNING && process->ops->describe) {
        process->ops->describe(process, text);
    }
}

static void ended(struct weft_program *program, const struct weft_exit *exit)
{
    struct weft_sim_process *process = process_of(program);
    free(process->ticket);
    if (process->ops->ended) {
        process->ops->ended(process, exit);
    }
}

struct weft_program *weft_sim_process_init(struct weft_sim_process *process,
                                           const struct weft_sim_process_ops *ops,
                                           struct weft_run *run, const char *ticket)
{
    process->program = (struct weft_program){.step = step, .describe = describe, .ended = ended};
    process->ops = ops;
    process->run = run;
    process->ticket = weft_string_copy(ticket);
    return &process->program;
}

void weft_sim_process_exit(struct weft_sim_process *process, int code)
{
    process->exiting = true;
    process->exit_code = code;
}
