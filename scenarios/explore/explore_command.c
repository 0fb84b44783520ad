/* weft explore */
#include "scenarios/explore/exploration.h"

#include <inttypes.h>
#include <sched.h>
#include <string.h>

#include "scenarios/explore/interrupt.h"
#include "scenarios/explore/standard_input.h"

enum {
    OPTION_SEEDS = 0x710,
    OPTION_SEED,
    OPTION_FIRST_SEED,
    OPTION_TIME,
    OPTION_SHARD,
    OPTION_KEEP_GOING,
    OPTION_FAIL_CALLS,
    OPTION_SHOW_OUTPUT,
};

enum { DEFAULT_SEEDS = 1000, JOBS_MAX = 1024, SHARDS_MAX = 1000000 };

static const struct argp_option options[] = {
    {"seeds", OPTION_SEEDS, "N", 0, "Run N seeds (1000; with --time, as many as fit)"},
    /* Otherwise taken as short for --seeds. */
    {"seed", OPTION_SEED, "S", OPTION_HIDDEN},
    {"first-seed", OPTION_FIRST_SEED, "S", 0, "Start from seed S (1)"},
    {"time", OPTION_TIME, "DURATION", 0, "Start no more runs of a scenario after this real time"},
    {"jobs", 'j', "J", 0, "Do J runs at once (one for each processor)"},
    {"shard", OPTION_SHARD, "K/N", 0, "Take every Nth seed, starting with the Kth"},
    {"keep-going", OPTION_KEEP_GOING, NULL, 0,
     "Go on after a failure, and group failures by cause"},
    {"fail-calls", OPTION_FAIL_CALLS, NULL, 0,
     "Instead of trying seeds, make each verbs call of the calm run fail in turn"},
    {"show-output", OPTION_SHOW_OUTPUT, NULL, 0,
     "Pass one run's output through: the failing one, if any"},
    {0},
};

struct request {
    struct weft_explore_options explore;
    struct weft_input input;
    struct weft_report_options report;
};

static uint64_t parse_positive(struct argp_state *state, const char *option, const char *text,
                               uint64_t most)
{
    uint64_t value = weft_cli_count(state, option, text);
    if (value == 0 || value > most) {
        argp_error(state, "%s must be from 1 to %" PRIu64 ", not %s", option, most, text);
    }
    return value;
}

static void parse_shard(struct argp_state *state, char *text, struct weft_explore_options *explore)
{
    char *slash = strchr(text, '/');
    if (!slash) {
        argp_error(state, "--shard takes K/N, such as 2/4, not '%s'", text);
        return;
    }
    *slash = '\0';
    explore->shards = (uint32_t)parse_positive(state, "N of --shard", slash + 1, SHARDS_MAX);
    explore->shard = (uint32_t)parse_positive(state, "K of --shard", text, explore->shards);
    *slash = '/';
}

static void finish_options(struct argp_state *state, struct weft_explore_options *explore)
{
    uint64_t most = UINT64_MAX - explore->first_seed;
    if (explore->seeds == 0) {
        explore->seeds = explore->time_ns > 0 || explore->fail_calls ? most : DEFAULT_SEEDS;
    }
    if (explore->seeds > most) {
        argp_error(state, "the last seed must be below 2^64 - 1");
    }
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct request *request = state->input;
    struct weft_explore_options *explore = &request->explore;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &request->input;
        state->child_inputs[1] = &request->report;
        break;
    case OPTION_SEEDS:
        explore->seeds = parse_positive(state, "--seeds", argument, INT64_MAX);
        break;
    case OPTION_SEED:
        argp_error(
            state,
            "there is no --seed here; give --seeds N and --first-seed S, or use 'weft run --seed'");
        break;
    case OPTION_FIRST_SEED:
        explore->first_seed = weft_cli_count(state, "--first-seed", argument);
        break;
    case OPTION_TIME:
        explore->time_ns = WEFT_MAX(weft_cli_duration(state, "--time", argument), 1);
        break;
    case 'j':
        explore->jobs = (unsigned)parse_positive(state, "--jobs", argument, JOBS_MAX);
        break;
    case OPTION_SHARD:
        parse_shard(state, argument, explore);
        break;
    case OPTION_KEEP_GOING:
        explore->keep_going = true;
        break;
    case OPTION_FAIL_CALLS:
        explore->fail_calls = true;
        break;
    case OPTION_SHOW_OUTPUT:
        explore->show_output = true;
        break;
    case ARGP_KEY_END:
        finish_options(state, explore);
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static unsigned count_processors(void)
{
    cpu_set_t processors;
    return sched_getaffinity(0, sizeof processors, &processors) == 0
               ? (unsigned)CPU_COUNT(&processors)
               : 1;
}

static int explore_main(int argc, char **argv, const struct weft_backend *backend)
{
    static const struct argp_child children[] = {{&weft_input_argp}, {&weft_report_argp}, {0}};
    static const struct argp argp = {
        options, parse_option, "SCENARIO...\n-n RANKS -- PROGRAM [ARGUMENT...]",
        "Run many schedules, and shrink the first that fails into a replay file.", children};
    struct request request = {
        .explore = {.first_seed = 1, .jobs = count_processors(), .shard = 1, .shards = 1}};
    weft_cli_parse(&argp, argc, argv, &request);
    request.report.passthrough = request.input.ranks > 0 && request.explore.show_output;

    enum weft_exit_status status = weft_input_load(&request.input, backend);
    if (status == WEFT_EXIT_PASSED && !weft_report_check_files(&request.report)) {
        status = WEFT_EXIT_UNABLE;
    }
    if (status == WEFT_EXIT_PASSED) {
        status = weft_standard_input_capture(&request.input, backend);
    }
    if (status == WEFT_EXIT_PASSED) {
        struct weft_report report = {.options = &request.report};
        weft_catch_interrupts();
        for (size_t i = 0; i < request.input.scenarios.count && !weft_interrupted(); i++) {
            report.incomplete |= !weft_explore(&request.input, request.input.scenarios.items[i],
                                               &request.explore, &report);
        }
        weft_report_print_summary(&report);
        status = weft_cli_finish(&report);
        status = report.incomplete ? WEFT_EXIT_USAGE : status;
    }
    if (weft_interrupted()) {
        fputs("interrupted: these results cover only the runs that had finished\n", stderr);
        status = status == WEFT_EXIT_PASSED ? WEFT_EXIT_UNABLE : status;
    }
    weft_input_release(&request.input);
    return (int)status;
}

static struct weft_command command = {"explore", "Hunt for races over many seeds", explore_main};
WEFT_REGISTER(weft_commands, command);
