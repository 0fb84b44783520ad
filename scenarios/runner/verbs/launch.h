/* Runs one job on real verbs, with this process as its launcher. */
#ifndef WEFT_VERBS_LAUNCH_H
#define WEFT_VERBS_LAUNCH_H

#include "core/job/launcher.h"
#include "scenarios/cli/command.h"

struct weft_real_job {
    struct weft_job_description description; /* Its key is filled in here. */
    uint32_t first_node;
    /* What its ranks run, or NULL for the scenario's traffic. */
    char **program;
    const char *cwd;
    char **environment;
};

/* Adds its outcome, output and counters to `result`. Returns the job's own status. */
int weft_real_job_run(const struct weft_real_job *job, const struct weft_run_request *request,
                      struct weft_result *result);

#endif
