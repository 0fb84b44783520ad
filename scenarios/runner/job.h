/* A job of the runtime in a simulated run: its launcher and proxies, around the caller's ranks. */
#ifndef WEFT_RUNNER_JOB_H
#define WEFT_RUNNER_JOB_H

#include "core/job/launcher.h"
#include "scenarios/runner/hook.h"

struct weft_sim_job;

/* Embed it in the caller's state, which outlives the job. */
struct weft_sim_job_user {
    /* The program of one rank, as in struct weft_resident_hooks. */
    struct weft_program *(*rank)(struct weft_sim_job_user *user, struct weft_resident *resident,
                                 const struct weft_spawn *request);
    /*
     * The launcher has finished and every process of the job has ended. Failing the run for a
     * failed job, and releasing any hold, are the caller's to do.
     */
    void (*finished)(struct weft_sim_job_user *user, const struct weft_job_result *result);

    /* The rest are optional. The first three follow the launcher's life, from within its steps. */
    enum weft_status (*launcher_created)(struct weft_sim_job_user *user,
                                         struct weft_member *launcher);
    void (*opened)(struct weft_sim_job_user *user);
    void (*launcher_ending)(struct weft_sim_job_user *user);
    /* The job's first failure, before its ranks are killed and their output is drained. */
    void (*failed)(struct weft_sim_job_user *user, const struct weft_job_result *result);
    /* Adds to what the launcher says that it waits on. */
    void (*describe)(struct weft_sim_job_user *user, struct weft_text *text);
    /* Supplies the launcher's descriptor 0, which is otherwise empty. Returns 0 at the end. */
    size_t (*input)(struct weft_sim_job_user *user, void *buffer, size_t capacity);
};

/*
 * Starts the launcher on `first_node`, from which the job's nodes count. The job opens the run's
 * gate, and its output goes to weft_run_output. `key` and `outlive_kills` are filled in here.
 */
struct weft_sim_job *weft_sim_job_start(struct weft_run *run,
                                        struct weft_job_description description,
                                        uint32_t first_node, struct weft_sim_job_user *user);

/* Ends what is left of it: call it from a hook's `stop`. `job` may be NULL. */
void weft_sim_job_destroy(struct weft_sim_job *job);

/* The loop and transport of one process of a job, with the scenario's settings and faults. */
struct weft_sim_endpoint {
    struct weft_loop loop;
    struct weft_member_options options;
    struct weft_verbs *verbs;
};

/* From within the resident's step. Errors are the transport's; it can be closed after one. */
WEFT_MUST_CHECK enum weft_status weft_sim_endpoint_open(struct weft_sim_endpoint *endpoint,
                                                        struct weft_run *run,
                                                        struct weft_resident *resident);
void weft_sim_endpoint_close(struct weft_sim_endpoint *endpoint);

/* A stackless process on such an endpoint. Embed it, zeroed, in the program's own state. */
struct weft_sim_process {
    struct weft_program program;
    const struct weft_sim_process_ops *ops;
    struct weft_run *run;
    struct weft_resident *resident;
    struct weft_sim_endpoint endpoint;
    char *ticket;
    enum { WEFT_SIM_PROCESS_NEW, WEFT_SIM_PROCESS_RUNNING, WEFT_SIM_PROCESS_STOPPED } phase;
    bool exiting;
    int exit_code;
};

struct weft_sim_process_ops {
    /* At its first step. An error fails the run. */
    enum weft_status (*start)(struct weft_sim_process *process);
    /* After weft_sim_process_exit: releases everything that came from its system. */
    void (*stop)(struct weft_sim_process *process);
    /* Optional, and called only between those two. */
    void (*describe)(struct weft_sim_process *process, struct weft_text *text);
    /* Optional; as in struct weft_program. */
    void (*ended)(struct weft_sim_process *process, const struct weft_exit *exit);
};

/* `ticket` is copied, and may be NULL. Returns its program. */
struct weft_program *weft_sim_process_init(struct weft_sim_process *process,
                                           const struct weft_sim_process_ops *ops,
                                           struct weft_run *run, const char *ticket);

/* From its own callbacks: it stops, and exits once its last datagrams have left. */
void weft_sim_process_exit(struct weft_sim_process *process, int code);

#endif
