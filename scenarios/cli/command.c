#include "scenarios/cli/command.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/assert.h"
#include "scenarios/cli/isolate.h"
#include "scenarios/format/quantity.h"

WEFT_REGISTERED_DECLARE(weft_commands, const struct weft_command);
WEFT_REGISTERED_DECLARE(weft_option_groups, const struct weft_option_group);

enum { MOST_COMMANDS = 32, MOST_GROUPS = 32 };

static const char *running = "";

/* `weft` starts this one itself, without a worker. */
static const struct weft_command rxe = {"rxe", "Run a command in a Soft-RoCE guest"};

static size_t list_commands(struct weft_command *commands)
{
    size_t count = 0;
    commands[count++] = rxe;
    WEFT_REGISTERED_FOREACH(weft_commands, const struct weft_command, command) {
        WEFT_ASSERT(count < MOST_COMMANDS);
        if (command->summary) {
            commands[count++] = *command;
        }
    }
    qsort(commands, count, sizeof *commands, weft_compare_texts);
    return count;
}

static void print_usage(FILE *out)
{
    fputs("Usage: weft COMMAND [OPTION...]\n"
          "Tests RDMA and MPI code on a deterministic simulated network, or on real verbs.\n\n",
          out);
    struct weft_command commands[MOST_COMMANDS];
    size_t count = list_commands(commands);
    for (size_t i = 0; i < count; i++) {
        fprintf(out, "  %-10s %s\n", commands[i].name, commands[i].summary);
    }
    fputs("\n'weft COMMAND --help' lists a command's options, and 'weft --version' the version.\n"
          "Exit status: 0 all passed; 1 a run failed; 2 bad usage or input; 3 could not run.\n",
          out);
}

static int refuse_command(const char *name, const struct weft_backend *backend)
{
    if (*name == '-') {
        fprintf(stderr, "error: a command must come before %s\nhelp: 'weft --help' lists them\n",
                name);
        return WEFT_EXIT_USAGE;
    }
    struct weft_command commands[MOST_COMMANDS];
    const char *names[MOST_COMMANDS + 1] = {0};
    size_t count = list_commands(commands);
    for (size_t i = 0; i < count; i++) {
        names[i] = commands[i].name;
    }
    struct weft_arena *arena = weft_arena_create();
    fprintf(stderr, "error: weft has no command '%s'%s\nhelp: %s\n", name,
            strcmp(backend->name, "sim") == 0 ? "" : " without the simulator",
            weft_suggest(arena, name, names));
    weft_arena_destroy(arena);
    return WEFT_EXIT_USAGE;
}

/* Success is not reported if what was printed has been lost. */
static int check_output(int status)
{
    if ((fflush(stdout) == 0 && !ferror(stdout)) || status != WEFT_EXIT_PASSED) {
        return status;
    }
    fputs("error: cannot write to standard output\n", stderr);
    return WEFT_EXIT_UNABLE;
}

static void release_groups(void)
{
    WEFT_REGISTERED_FOREACH(weft_option_groups, const struct weft_option_group, group) {
        if (group->release) {
            group->release();
        }
    }
}

static int run_command(int argc, char **argv, const struct weft_backend *backend)
{
    WEFT_REGISTERED_FOREACH(weft_commands, const struct weft_command, command) {
        if (strcmp(command->name, argv[0]) == 0) {
            static char title[64];
            snprintf(title, sizeof title, "weft %s", command->name);
            running = command->name;
            argv[0] = title;
            int status = command->main(argc, argv, backend);
            release_groups();
            return check_output(status);
        }
    }
    return refuse_command(argv[0], backend);
}

static void print_assertion(const char *condition, const char *file, int line)
{
    fprintf(stderr, "weft: assertion failed at %s:%d: %s\n", file, line, condition);
}

int weft_cli_main(int argc, char **argv, const struct weft_backend *backend)
{
    argp_err_exit_status = WEFT_EXIT_USAGE;
    weft_assert_set_reporter(print_assertion);
    /* If our parent ignored it, children's statuses would be lost. */
    signal(SIGCHLD, SIG_DFL);
    if (backend->forwards_signals) {
        weft_isolate_forward_signals();
    }
    if (argc < 2) {
        print_usage(stderr);
        return WEFT_EXIT_USAGE;
    }
    const char *name = argv[1];
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        print_usage(stdout);
        return WEFT_EXIT_PASSED;
    }
    if (strcmp(name, "--version") == 0 || strcmp(name, "-V") == 0) {
        puts("weft " WEFT_VERSION);
        return WEFT_EXIT_PASSED;
    }
    return run_command(argc - 1, argv + 1, backend);
}

static bool applies(const struct weft_option_group *group)
{
    const char *const *name = group->commands;
    while (*name && strcmp(*name, running) != 0) {
        name++;
    }
    return *name != NULL;
}

static error_t parse_common(int key, char *, struct argp_state *state)
{
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = state->input;
        return 0;
    case 'h':
        argp_state_help(state, stdout, ARGP_HELP_STD_HELP);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

void weft_cli_parse(const struct argp *argp, int argc, char **argv, void *input)
{
    struct argp_child children[MOST_GROUPS + 2] = {{argp}};
    size_t count = 1;
    WEFT_REGISTERED_FOREACH(weft_option_groups, const struct weft_option_group, group) {
        WEFT_ASSERT(count <= MOST_GROUPS);
        if (applies(group)) {
            children[count++].argp = group->argp;
        }
    }
    struct argp own = *argp;
    own.doc = own.args_doc = NULL;
    children[0].argp = &own;
    struct argp whole = {
        .options = (const struct argp_option[]){{.key = 'h', .flags = OPTION_HIDDEN}, {0}},
        .parser = parse_common,
        .args_doc = argp->args_doc,
        .doc = argp->doc,
        .children = children};
    if (argp_parse(&whole, argc, argv, ARGP_IN_ORDER, NULL, input) != 0) {
        exit(WEFT_EXIT_USAGE);
    }
    WEFT_REGISTERED_FOREACH(weft_option_groups, const struct weft_option_group, group) {
        if (applies(group) && group->begin && !group->begin()) {
            exit(WEFT_EXIT_UNABLE);
        }
    }
}

enum weft_exit_status weft_cli_finish(struct weft_report *report)
{
    bool good = true;
    WEFT_REGISTERED_FOREACH(weft_option_groups, const struct weft_option_group, group) {
        if (applies(group) && group->finish) {
            good &= group->finish(report);
        }
    }
    enum weft_exit_status status = weft_report_finish(report);
    return good || status != WEFT_EXIT_PASSED ? status : WEFT_EXIT_UNABLE;
}

static uint64_t parse_option(struct argp_state *state, const char *option, const char *text,
                             enum weft_dimension dimension)
{
    uint64_t value = 0;
    const char *problem = weft_quantity_parse_whole(dimension, text, &value);
    if (problem) {
        argp_error(state, "%s: '%s' %s; %s", option, text, problem, weft_quantity_help(dimension));
    }
    return value;
}

uint64_t weft_cli_count(struct argp_state *state, const char *option, const char *text)
{
    return parse_option(state, option, text, WEFT_DIMENSION_COUNT);
}

uint64_t weft_cli_duration(struct argp_state *state, const char *option, const char *text)
{
    /* As for sleep(1) and timeout(1), a bare number on the command line is seconds. */
    bool bare = *text && !text[strspn(text, "0123456789.")];
    char *spelt = weft_string_format("%s%s", text, bare ? "s" : "");
    uint64_t value = parse_option(state, option, spelt, WEFT_DIMENSION_DURATION);
    free(spelt);
    return value;
}

enum { JSON = 0x100, JUNIT, OUT, COUNTERS };

static error_t parse_report_option(int key, char *argument, struct argp_state *state)
{
    struct weft_report_options *options = state->input;
    if (key >= JSON && key <= OUT && !*argument) {
        argp_error(state, "--json, --junit and --out need a path, not an empty word");
    }
    switch (key) {
    case ARGP_KEY_INIT:
        options->out = "weft-out";
        return 0;
    case JSON:
        options->json = argument;
        return 0;
    case JUNIT:
        options->junit = argument;
        return 0;
    case OUT:
        options->out = argument;
        return 0;
    case COUNTERS:
        options->counters = true;
        return 0;
    case 'v':
        options->verbose = true;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option report_options[] = {
    {"json", JSON, "FILE", 0, "Write the results as JSON"},
    {"junit", JUNIT, "FILE", 0, "Write the results as JUnit XML"},
    {"out", OUT, "DIR", 0, "Put replay files and logs here (default weft-out)"},
    {"verbose", 'v', NULL, 0, "Show programs' output and notes for passing runs too"},
    {"counters", COUNTERS, NULL, 0, "Show what each run delivered, and how to repeat it"},
    {0},
};

const struct argp weft_report_argp = {report_options, parse_report_option};
