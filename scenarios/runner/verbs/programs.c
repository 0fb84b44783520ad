#include "scenarios/runner/verbs/programs.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "scenarios/programs/invocation.h"
#include "scenarios/programs/workspace.h"
#include "scenarios/runner/verbs/launch.h"
#include "scenarios/runner/verbs/streams.h"
#include "sim/hosts/fiber/executable.h"

static const struct weft_program_specs *specs_of(const struct weft_scenario *scenario)
{
    return weft_scenario_section(scenario, &weft_section_programs);
}

static bool follows(const struct weft_program_spec *spec, size_t earlier)
{
    for (size_t i = 0; i < spec->after.count; i++) {
        if (spec->awaited[i] == earlier) {
            return true;
        }
    }
    return false;
}

const char *weft_real_programs_obstacle(const struct weft_scenario *scenario)
{
    const struct weft_program_specs *specs = specs_of(scenario);
    const struct weft_node *faults = weft_node_get(scenario->root, "faults");
    if (specs->list.count > 0 && faults && faults->count > 0) {
        return "only the simulator can inject faults into programs";
    }
    for (size_t i = 0; i < specs->list.count; i++) {
        const struct weft_program_spec *spec = &specs->list.items[i];
        bool in_turn = i == 0 ? spec->after.count == 0 : follows(spec, i - 1);
        if (spec->service || !in_turn || scenario->traffic.count > 0) {
            return "programs that run side by side need the simulator's hosts and clock";
        }
    }
    return NULL;
}

/* Whether descriptor 0 now holds the program's input. */
static bool provide_input(const struct weft_program_spec *spec, bool passthrough)
{
    if (spec->input) {
        int file = weft_stream_scratch();
        weft_stream_write(file, spec->input, strlen(spec->input));
        lseek(file, 0, SEEK_SET);
        dup2(file, STDIN_FILENO);
        close(file);
        return true;
    }
    /* Reading the terminal would stop a job that is in the background. */
    return passthrough && (!isatty(STDIN_FILENO) || tcgetpgrp(STDIN_FILENO) == getpgrp());
}

static void judge_status(const struct weft_program_spec *spec, int status,
                         struct weft_result *result)
{
    int expected = spec->exit < 0 ? 128 - spec->exit : spec->exit;
    bool foreseen = spec->exit != 0 && (spec->exit == WEFT_EXIT_ANY || status == expected);
    if (result->outcome == WEFT_OUTCOME_FAIL && foreseen) {
        result->outcome = WEFT_OUTCOME_PASS;
        free(result->message);
        result->message = NULL;
    } else if (result->outcome == WEFT_OUTCOME_PASS && spec->exit != 0 && !foreseen) {
        weft_result_fail(result, WEFT_FAILURE_EXIT, "%s exited with status %d, not %d", spec->name,
                         status, expected);
    }
}

static void run_program(const struct weft_program_spec *spec, const char *tmp,
                        const struct weft_run_request *request, struct weft_result *result)
{
    const struct weft_scenario *scenario = request->scenario;
    struct weft_arena *arena = weft_arena_create();
    struct weft_invocation invocation;
    char *error = weft_invocation_build(&invocation, arena, scenario, spec, tmp, WEFT_NO_RANK);
    if (error) {
        weft_result_conclude(result, WEFT_OUTCOME_ERROR, "%s", error);
    } else {
        uint32_t everywhere = (scenario->nodes - spec->node) * scenario->ranks_per_node;
        uint32_t usual = weft_executable_has_note(invocation.path) ? everywhere : 1;
        invocation.argv[0] = weft_arena_format(arena, "%s", invocation.path);
        struct weft_real_job job = {
            .description = {.shape = {spec->ranks ? spec->ranks : usual, scenario->ranks_per_node},
                            .expected_status = spec->exit == WEFT_EXIT_ANY ? 0 : spec->exit,
                            .forward_input = provide_input(spec, request->passthrough),
                            .forward_output = true},
            .first_node = spec->node,
            .program = invocation.argv,
            .cwd = invocation.cwd,
            .environment = invocation.envp,
        };
        judge_status(spec, weft_real_job_run(&job, request, result), result);
    }
    free(error);
    weft_arena_destroy(arena);
}

void weft_real_programs_run(const struct weft_run_request *request, struct weft_result *result)
{
    const struct weft_program_specs *specs = specs_of(request->scenario);
    struct weft_workspace workspace;
    char *error = weft_workspace_create(&workspace, specs);
    if (error) {
        weft_result_conclude(result, WEFT_OUTCOME_ERROR, "%s", error);
    }
    for (size_t i = 0; i < specs->list.count && result->outcome == WEFT_OUTCOME_PASS; i++) {
        run_program(&specs->list.items[i], workspace.tmp, request, result);
    }
    free(error);
    weft_workspace_destroy(&workspace);
}
