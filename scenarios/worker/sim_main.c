/* weft-sim: weft's commands, on the simulator. */
#include "scenarios/cli/command.h"
#include "scenarios/explore/finding.h"

static void *prepare(const struct weft_scenario *scenario, char **error)
{
    return weft_run_prepare(scenario, error);
}

static void run(void *platform, const struct weft_run_request *request, struct weft_result *result)
{
    weft_run_recorded(platform, request, result);
}

int main(int argc, char **argv)
{
    static const struct weft_backend simulator = {.name = "sim", .prepare = prepare, .run = run};
    return weft_cli_main(argc, argv, &simulator);
}
