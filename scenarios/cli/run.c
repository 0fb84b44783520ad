/* `weft run`. */
#include <stdlib.h>
#include <string.h>

#include "scenarios/cli/input.h"
#include "scenarios/cli/isolate.h"
#include "scenarios/report/files.h"
#include "scenarios/report/json.h"
#include "scenarios/report/judge.h"

enum { SEED = 0x300, TRACE };

struct session {
    struct weft_input input;
    struct weft_report_options report_options;
    bool seed_given;
    uint64_t seed;
    const char *trace_path;
    const struct weft_backend *backend;
    struct weft_draft trace;
    struct weft_report report;
    bool bad_input;
};

/* The runs of one scenario. */
struct task {
    struct session *session;
    struct weft_run_request request;
    uint64_t last_seed;
    bool several;
    void *prepared;
};

static json_t *run_seed(void *context)
{
    struct task *task = context;
    const struct weft_run_request *request = &task->request;
    struct weft_result result;
    uint64_t start_ns = weft_wall_clock_ns();
    task->session->backend->run(task->prepared, request, &result);
    result.wall_time_ns = weft_wall_clock_ns() - start_ns;
    json_t *json = weft_result_to_json(&result);
    weft_result_release(&result);
    return json;
}

/* What `work` returns in a child, or else a run that says what became of the child. */
static json_t *isolate(json_t *(*work)(void *), struct task *task, uint64_t timeout_ns)
{
    struct weft_result casualty;
    weft_result_init(&casualty, task->request.scenario, task->session->backend->name,
                     task->request.seed);
    json_t *json = weft_isolate(work, task, timeout_ns, &casualty);
    json = json ? json : weft_result_to_json(&casualty);
    weft_result_release(&casualty);
    return json;
}

/* Returns the message for bad input, or one run, or an array of them. */
static json_t *run_seeds(void *context)
{
    struct task *task = context;
    const struct weft_backend *backend = task->session->backend;
    char *error = NULL;
    task->prepared = backend->prepare ? backend->prepare(task->request.scenario, &error) : NULL;
    if (error) {
        json_t *message = weft_json_text(error);
        free(error);
        return message;
    }
    if (!task->several) {
        return run_seed(task);
    }
    json_t *runs = json_array();
    for (bool more = true; more; task->request.seed++) {
        json_t *run = isolate(run_seed, task, task->session->input.timeout_ns);
        json_array_append_new(runs, run);
        more = task->request.seed < task->last_seed && !json_object_get(run, "failure") &&
               !json_object_get(run, "error") && !weft_isolate_interrupted();
    }
    return runs;
}

/* Only the seeds that the scenario itself asks for, in simulation, can show that a bug has gone. */
static bool must_show_known_failure(const struct task *task)
{
    const struct weft_scenario *scenario = task->request.scenario;
    return scenario->known_failure.given && strcmp(task->session->backend->name, "sim") == 0 &&
           (!task->session->seed_given || (!scenario->seeds && task->last_seed == scenario->seed));
}

static void read_run(const struct task *task, json_t *json, struct weft_result *result)
{
    const struct session *session = task->session;
    weft_need(weft_result_from_json(result, json) ? result : NULL);
    if (session->input.strict) {
        weft_judge_strictly(result);
    }
    if (!result->command) {
        result->command = weft_input_command(&session->input, task->request.scenario, result->seed);
    }
}

/* The first run with the worst outcome stands for them all. */
static void report_runs(const struct task *task, json_t *runs)
{
    static const int gravity[WEFT_OUTCOMES] = {
        [WEFT_OUTCOME_SKIP] = 1, [WEFT_OUTCOME_ERROR] = 2, [WEFT_OUTCOME_FAIL] = 3};
    struct weft_report *report = &task->session->report;
    size_t count = json_is_array(runs) ? json_array_size(runs) : 1;
    struct weft_result worst = {0};
    for (size_t i = 0; i < count; i++) {
        struct weft_result result;
        read_run(task, json_is_array(runs) ? json_array_get(runs, i) : runs, &result);
        if (i + 1 == count && result.outcome == WEFT_OUTCOME_PASS && !worst.known_failure &&
            must_show_known_failure(task)) {
            weft_result_fail(&result, WEFT_FAILURE_EXPECTATION, WEFT_KNOWN_FAILURE_GONE);
        }
        weft_report_add(report, &result);
        if (i == 0 || gravity[result.outcome] > gravity[worst.outcome]) {
            weft_result_release(&worst);
            worst = result;
        } else {
            weft_result_release(&result);
        }
    }
    weft_report_print(report, &worst, count);
    weft_result_release(&worst);
}

static void run_scenario(struct session *session, const struct weft_scenario *scenario)
{
    bool several = !session->seed_given && scenario->seeds > 0;
    uint64_t first_seed = session->seed_given ? session->seed : several ? 0 : scenario->seed;
    struct task task = {session,
                        {.scenario = scenario,
                         .seed = first_seed,
                         .strict = session->input.strict,
                         .passthrough = session->report_options.passthrough,
                         .trace = session->trace.stream,
                         .trace_path = session->trace_path,
                         .out = session->report_options.out},
                        several ? scenario->seeds : first_seed,
                        several};
    json_t *answer = isolate(run_seeds, &task, several ? 0 : session->input.timeout_ns);
    if (json_is_string(answer)) {
        fputs(json_string_value(answer), stderr);
        session->bad_input = true;
    } else {
        report_runs(&task, answer);
    }
    json_decref(answer);
}

static enum weft_exit_status run_all(struct session *session)
{
    if (!weft_report_check_files(&session->report_options) ||
        (session->trace_path && !weft_draft_open(&session->trace, session->trace_path))) {
        return WEFT_EXIT_UNABLE;
    }
    size_t count = session->input.scenarios.count;
    size_t done = 0;
    while (done < count && !weft_isolate_interrupted()) {
        run_scenario(session, session->input.scenarios.items[done++]);
    }
    if (count > 1) {
        weft_report_print_summary(&session->report);
    }
    session->report.incomplete = session->bad_input || done < count;
    bool traced =
        !session->trace_path || weft_report_settle_draft(&session->report, &session->trace);
    enum weft_exit_status status = weft_cli_finish(&session->report);
    return session->bad_input ? WEFT_EXIT_USAGE : traced ? status : WEFT_EXIT_UNABLE;
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct session *session = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &session->input;
        state->child_inputs[1] = &session->report_options;
        return 0;
    case SEED:
        session->seed_given = true;
        session->seed = weft_cli_count(state, "--seed", argument);
        return 0;
    case TRACE:
        session->trace_path = argument;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static int run_main(int argc, char **argv, const struct weft_backend *backend)
{
    static const struct argp_option options[] = {
        {"seed", SEED, "N", 0, "Run this schedule alone; 0 is the calm one"},
        {"trace", TRACE, "FILE", 0,
         "Write every simulated event as text, or to FILE.json for Perfetto"},
        {0},
    };
    static const struct argp_child children[] = {{&weft_input_argp}, {&weft_report_argp}, {0}};
    static const struct argp argp = {options, parse_option,
                                     "SCENARIO|FOLDER...\n-n RANKS -- PROGRAM [ARGS...]",
                                     "Runs scenarios, or a verbs or MPI program.\v"
                                     "Each back end adds its own options. For --hosts, --hostfile, "
                                     "--launch-agent, --device, --port and "
                                     "--gid-index, see 'weft run --backend verbs --help'.",
                                     children};
    struct session session = {.backend = backend, .report = {&session.report_options}};
    weft_cli_parse(&argp, argc, argv, &session);
    session.report_options.passthrough = session.input.ranks > 0;
    enum weft_exit_status status = weft_input_load(&session.input, backend);
    if (status == WEFT_EXIT_PASSED && session.trace_path && strcmp(backend->name, "sim") != 0) {
        fputs("error: only the simulator can write a trace\n", stderr);
        status = WEFT_EXIT_USAGE;
    }
    if (status == WEFT_EXIT_PASSED) {
        status = run_all(&session);
    }
    weft_input_release(&session.input);
    return status;
}

static const struct weft_command command = {"run", "Run scenarios, or a verbs or MPI program",
                                            run_main};
WEFT_REGISTER(weft_commands, command);
