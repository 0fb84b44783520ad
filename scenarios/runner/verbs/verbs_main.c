/* The worker for `--backend verbs`: real processes on the system's libibverbs. */
#include <stdlib.h>
#include <unistd.h>

#include "scenarios/faults/portable/local.h"
#include "scenarios/format/settings.h"
#include "scenarios/programs/invocation.h"
#include "scenarios/report/judge.h"
#include "scenarios/runner/verbs/launch.h"
#include "scenarios/runner/verbs/programs.h"
#include "scenarios/traffic/traffic.h"

static void *prepare(const struct weft_scenario *scenario, char **error)
{
    *error = weft_programs_check(scenario);
    return NULL;
}

static void run_traffic(const struct weft_run_request *request, struct weft_result *result)
{
    const struct weft_scenario *scenario = request->scenario;
    struct weft_real_job job = {
        .description = weft_traffic_job(scenario), .cwd = scenario->folder, .environment = environ};
    job.description.outlive_kills = weft_scenario_uses(scenario, "faults", "crash");
    weft_real_job_run(&job, request, result);
}

static const char *foreseen_obstacle(const struct weft_foreseen *foreseen)
{
    bool stalls = foreseen->kind == WEFT_FAILURE_DEADLOCK || foreseen->kind == WEFT_FAILURE_TIMEOUT;
    return foreseen->given && stalls
               ? "only the simulator can show the deadlock or timeout that it foresees"
               : NULL;
}

static void run(void *, const struct weft_run_request *request, struct weft_result *result)
{
    const struct weft_scenario *scenario = request->scenario;
    weft_result_init(result, scenario, "verbs", request->seed);
    char *fault = weft_local_faults_obstacle(scenario);
    const char *obstacle = fault ? fault : weft_real_programs_obstacle(scenario);
    obstacle = obstacle ? obstacle : foreseen_obstacle(&scenario->expect.failure);
    obstacle = obstacle ? obstacle : foreseen_obstacle(&scenario->known_failure);
    if (obstacle) {
        weft_result_conclude(result, WEFT_OUTCOME_SKIP, "%s", obstacle);
    } else if (scenario->traffic.count > 0) {
        run_traffic(request, result);
    } else {
        weft_real_programs_run(request, result);
    }
    free(fault);
    weft_judge(scenario, (struct weft_judging){.strict = request->strict}, result);
}

int main(int count, char **arguments)
{
    static const struct weft_backend backend = {
        .name = "verbs", .forwards_signals = true, .prepare = prepare, .run = run};
    return weft_cli_main(count, arguments, &backend);
}
