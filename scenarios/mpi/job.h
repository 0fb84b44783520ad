/* A program from weftcc as a simulated job: its ranks are fibers, each with its own MPI state. */
#ifndef WEFT_SIM_MPI_JOB_H
#define WEFT_SIM_MPI_JOB_H

#include "core/job/host.h"
#include "core/mpi/process.h"
#include "scenarios/mpi/referee.h"
#include "scenarios/programs/launch.h"
#include "scenarios/runner/job.h"
#include "sim/hosts/fiber/fiber.h"

struct weft_sim_rank {
    struct weft_fiber fiber;
    struct weft_mpi mpi;
    struct weft_sim_mpi_job *job;
    struct weft_sim_endpoint endpoint;
    struct weft_host host;
    bool host_open;
    char ticket[];
};

struct weft_sim_mpi_job {
    struct weft_sim_job_user user;
    struct weft_launch *launch;
    struct weft_sim_job *job;
    struct weft_fibers fibers;
    struct weft_sim_referee referee;
    struct weft_sim_rank **ranks; /* NULL until spawned. */
    const char *input;            /* What is left of it. */
    /* The first that a rank knew of, which says more than the launcher can. */
    char *failure;
    enum weft_failure_kind failure_kind;
    struct weft_sim_mpi_job *next;
};

/* The job's `rank` function, and its fibers' `ending`. */
struct weft_program *weft_sim_rank_create(struct weft_sim_job_user *user,
                                          struct weft_resident *resident,
                                          const struct weft_spawn *request);
bool weft_sim_rank_ending(struct weft_fiber *fiber, struct weft_exit exit, const char *crash);

#endif
