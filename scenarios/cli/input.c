#include "scenarios/cli/input.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "scenarios/cli/walk.h"
#include "scenarios/format/shell.h"

enum { PLATFORM = 0x200, SET, WITH, BACKEND, STRICT, TIMEOUT };

static const uint64_t default_timeout_ns = 600000000000;

static void take_words(struct weft_input *input, char *word, struct argp_state *state)
{
    *WEFT_APPEND(input->words.items, input->words.count) = word;
    /* As with mpirun, whatever follows the program's name is the program's. */
    while (input->ranks && state->next < state->argc) {
        *WEFT_APPEND(input->words.items, input->words.count) = state->argv[state->next++];
    }
}

static void take_ranks(struct weft_input *input, const char *text, struct argp_state *state)
{
    /* mpirun's -np arrives as -n with the value "p". */
    if (strcmp(text, "p") == 0 && state->next < state->argc) {
        text = state->argv[state->next++];
    }
    uint64_t ranks = weft_cli_count(state, "-n", text);
    if (ranks == 0 || ranks > WEFT_MAX_NODES) {
        argp_error(state, "-n must be from 1 to %d", WEFT_MAX_NODES);
    }
    if (input->words.count) {
        argp_error(state, "-n comes before a program, and cannot be used with scenario files");
    }
    input->ranks = (uint32_t)ranks;
}

static void check_words(const struct weft_input *input, struct argp_state *state)
{
    if (input->words.count == 0) {
        argp_error(state, input->ranks ? "-n needs a program: -n 2 -- PROGRAM ARGS..."
                                       : "give scenario files or folders, or -n RANKS -- PROGRAM");
    } else if (!input->ranks && state->quoted && access(input->words.items[0], F_OK) != 0) {
        argp_error(state, "there is no scenario '%s'; for a program, write -n RANKS -- PROGRAM",
                   input->words.items[0]);
    }
    for (size_t i = 0; input->ranks && i < input->words.count; i++) {
        const char *word = input->words.items[i];
        if (weft_utf8_span(word, strlen(word)) < strlen(word)) {
            argp_error(state, "word %zu of the program's command is not UTF-8 text", i + 1);
        }
    }
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct weft_input *input = state->input;
    struct weft_overrides *overrides = &input->overrides;
    switch (key) {
    case ARGP_KEY_INIT:
        input->timeout_ns = default_timeout_ns;
        break;
    case 'n':
        take_ranks(input, argument, state);
        break;
    case PLATFORM:
        overrides->platform = argument;
        break;
    case SET:
        *WEFT_APPEND(overrides->settings.items, overrides->settings.count) = argument;
        break;
    case WITH:
        *WEFT_APPEND(overrides->files.items, overrides->files.count) = argument;
        break;
    case BACKEND:
        if (strcmp(argument, "sim") != 0 && strcmp(argument, "verbs") != 0) {
            argp_error(state, "--backend is 'sim' or 'verbs', not '%s'", argument);
        }
        input->backend = argument;
        break;
    case STRICT:
        input->strict = true;
        break;
    case TIMEOUT:
        input->timeout_ns = weft_cli_duration(state, "--timeout", argument);
        break;
    case ARGP_KEY_ARG:
        take_words(input, argument, state);
        break;
    case ARGP_KEY_END:
        check_words(input, state);
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static const struct argp_option options[] = {
    {NULL, 'n', "RANKS", 0, "Run a program on this many hosts, as mpirun would; also -np"},
    {"platform", PLATFORM, "FILE.xml", 0, "Take the network from a SimGrid platform"},
    {"set", SET, "KEY=VALUE", 0, "Override a scenario key, as in device.link_layer=roce"},
    {"with", WITH, "FILE.yaml", 0, "Lay a scenario without programs over each one"},
    {"backend", BACKEND, "sim|verbs", 0, "Use the simulator (the default) or real verbs"},
    {"strict", STRICT, NULL, 0, "Fail on a skip, an unused device or an inexact run"},
    {"timeout", TIMEOUT, "DURATION", 0,
     "Each run's limit in real time (default 10min; 0 for none)"},
    {0},
};

const struct argp weft_input_argp = {options, parse_option};

/* Takes what a load gave. */
static bool keep(struct weft_input *input, struct weft_scenario *scenario, char *error)
{
    if (scenario) {
        *WEFT_APPEND(input->scenarios.items, input->scenarios.count) = scenario;
    } else {
        fputs(error, stderr);
        free(error);
    }
    return scenario != NULL;
}

static bool load_file(void *context, const char *path, bool named)
{
    struct weft_input *input = context;
    char *error = NULL;
    struct weft_scenario *scenario = weft_scenario_load(path, &input->overrides, &error);
    if (!scenario && named && !strcasestr(path, ".y") && access(path, X_OK) == 0) {
        free(error);
        error = weft_string_format("%s: error: this is a program, not a scenario\n"
                                   "help: write 'weft run -n RANKS -- %s'\n",
                                   path, path);
    }
    return keep(input, scenario, error);
}

/* A word of the command line stays as it is, so its `${` must not be expanded. */
static const char *literal(struct weft_arena *arena, const char *word)
{
    char *text = weft_arena_alloc(arena, 2 * strlen(word) + 1, 1);
    for (char *out = text; *word; word++) {
        if (word[0] == '$' && word[1] == '{') {
            *out++ = '$';
        }
        *out++ = *word;
    }
    return text;
}

static const struct weft_node *with(struct weft_arena *arena, const struct weft_node *map,
                                    const char *key, const struct weft_node *value)
{
    return weft_node_with(arena, map, weft_node_scalar(arena, value->place, key), value);
}

/* The scenario that -n stands for, for the caller to free. */
static char *describe_program(const struct weft_input *input)
{
    struct weft_arena *arena = weft_arena_create();
    struct weft_place nowhere = {0};
    struct weft_node *run =
        weft_node_collection(arena, nowhere, WEFT_NODE_LIST, input->words.count);
    for (size_t i = 0; i < input->words.count; i++) {
        weft_node_append(run, NULL,
                         weft_node_scalar(arena, nowhere, literal(arena, input->words.items[i])));
    }
    struct weft_node *ranks =
        weft_node_scalar(arena, nowhere, weft_arena_format(arena, "%u", input->ranks));
    struct weft_node *programs = weft_node_collection(arena, nowhere, WEFT_NODE_LIST, 1);
    const struct weft_node *program = with(arena, with(arena, NULL, "ranks", ranks), "run", run);
    if (input->text) {
        /* One line could be taken for the name of a file. */
        const struct weft_node *text = weft_node_scalar(arena, nowhere, input->text);
        program = with(arena, program, "stdin",
                       strchr(input->text, '\n') ? text : with(arena, NULL, "content", text));
    }
    weft_node_append(programs, NULL, program);
    const struct weft_node *root = with(
        arena, NULL, "name", weft_node_scalar(arena, nowhere, basename(input->words.items[0])));
    root = with(arena, root, "nodes", ranks);
    char *text = weft_tree_emit(with(arena, root, "programs", programs));
    weft_arena_destroy(arena);
    return text;
}

static bool load_program(struct weft_input *input)
{
    char *folder = getcwd(NULL, 0);
    char *text = describe_program(input);
    char *error = NULL;
    struct weft_source source = {"command line", folder ? folder : ".", text, strlen(text),
                                 .unseen = true};
    struct weft_scenario *scenario = weft_scenario_load_text(&source, &input->overrides, &error);
    free(text);
    free(folder);
    return keep(input, scenario, error);
}

static bool load_all(struct weft_input *input)
{
    if (input->ranks) {
        return load_program(input);
    }
    const struct weft_walk walk = {(const char *const[]){".yaml", ".yml", NULL}, "weft-out",
                                   load_file, input};
    bool good = true;
    for (size_t i = 0; i < input->words.count; i++) {
        good &= weft_walk(&walk, input->words.items[i]);
    }
    return good;
}

enum weft_exit_status weft_input_load(struct weft_input *input, const struct weft_backend *backend)
{
    const char *wanted = input->backend ? input->backend : "sim";
    if (backend && strcmp(wanted, backend->name) != 0) {
        fprintf(stderr,
                "error: the %s back end is not built, or cannot do this\n"
                "help: build it with 'make BACKEND=%s', or pass --backend %s\n",
                wanted, wanted, backend->name);
        return WEFT_EXIT_UNABLE;
    }
    return load_all(input) ? WEFT_EXIT_PASSED : WEFT_EXIT_USAGE;
}

char *weft_input_command(const struct weft_input *input, const struct weft_scenario *scenario,
                         uint64_t seed)
{
    char *text = NULL;
    size_t length;
    FILE *out = weft_need(open_memstream(&text, &length));
    const char *self = getenv("WEFT_INVOKED_AS");
    weft_shell_write(out, "", self ? self : "weft");
    fputs(" run", out);
    weft_shell_write(out, *scenario->file == '-' ? " ./" : " ",
                     input->ranks ? NULL : scenario->file);
    fprintf(out, " --seed %" PRIu64 "%s", seed, input->strict ? " --strict" : "");
    weft_shell_write(out, " --backend ", input->backend);
    weft_shell_write(out, " --platform ", input->overrides.platform);
    for (size_t i = 0; i < input->overrides.files.count; i++) {
        weft_shell_write(out, " --with ", input->overrides.files.items[i]);
    }
    for (size_t i = 0; i < input->overrides.settings.count; i++) {
        weft_shell_write(out, " --set ", input->overrides.settings.items[i]);
    }
    if (input->ranks) {
        fprintf(out, " -n %u --", input->ranks);
    }
    for (size_t i = 0; input->ranks && i < input->words.count; i++) {
        weft_shell_write(out, " ", input->words.items[i]);
    }
    fclose(out);
    return weft_shell_from_outside(text);
}

void weft_input_release(struct weft_input *input)
{
    for (size_t i = 0; i < input->scenarios.count; i++) {
        weft_scenario_destroy(input->scenarios.items[i]);
    }
    free(input->scenarios.items);
    free(input->words.items);
    free(input->text);
    free(input->overrides.files.items);
    free(input->overrides.settings.items);
    *input = (struct weft_input){0};
}
