/* weft-sim: weft's commands, on the simulator. */
#include "scenarios/cli/command.h"
#include "scenarios/runner/run.h"
#include "sim/explore/strategy.h"

static void *prepare(const struct weft_scenario *scenario, char **error)
{
    return weft_run_prepare(scenario, error);
}

static void run(void *platform, const struct weft_run_request *request, struct weft_result *result)
{
    struct weft_run_options options = {.seed = request->seed,
                                       .strategy = weft_strategy_create(request->seed),
                                       .calm = request->seed == 0,
                                       .strict = request->strict,
                                       .passthrough = request->passthrough,
                                       .trace = request->trace};
    weft_run_scenario(request->scenario, platform, &options, result);
    weft_strategy_destroy(options.strategy);
}

int main(int argc, char **argv)
{
    static const struct weft_backend simulator = {.name = "sim", .prepare = prepare, .run = run};
    return weft_cli_main(argc, argv, &simulator);
}
