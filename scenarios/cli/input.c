#include "scenarios/cli/input.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "scenarios/cli/walk.h"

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
    uint64_t ranks = weft_cli_count(state, "-n", text);
    if (ranks == 0 || ranks > WEFT_MAX_NODES) {
        argp_error(state, "-n must be from 1 to %d", WEFT_MAX_NODES);
    }
    if (input->words.count) {
        argp_error(state, "-n comes before a program, and cannot be used with scenario files");
    }
    input->ranks = (uint32_t)ranks;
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
        input->platform = argument;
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
        if (input->words.count == 0) {
            argp_error(state, input->ranks
                                  ? "-n needs a program: -n 2 -- PROGRAM ARGS..."
                                  : "give scenario files or folders, or -n RANKS -- PROGRAM");
        }
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static const struct argp_option options[] = {
    {NULL, 'n', "RANKS", 0, "Run a program on this many hosts, as mpirun would"},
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

struct loading {
    struct weft_input *input;
    const struct weft_overrides *overrides;
};

static bool load_file(void *context, const char *path, bool named)
{
    const struct loading *loading = context;
    char *error = NULL;
    struct weft_scenario *scenario = weft_scenario_load(path, loading->overrides, &error);
    if (!scenario && named && !strcasestr(path, ".y") && access(path, X_OK) == 0) {
        free(error);
        error = weft_string_format("%s: error: this is a program, not a scenario\n"
                                   "help: write 'weft run -n RANKS -- %s'\n",
                                   path, path);
    }
    return keep(loading->input, scenario, error);
}

/* A YAML scalar for any text. With `literal`, a program's `${` is not expanded. */
static void write_scalar(FILE *out, const char *text, bool literal)
{
    fputc('"', out);
    for (const char *at = text; *at; at++) {
        if ((unsigned char)*at < ' ' || strchr("\"\\\x7f", *at)) {
            fprintf(out, "\\x%02x", *at);
        } else if (at[0] == '\xc2' && ((unsigned char)at[1] & 0xe0) == 0x80) {
            /* U+0080 to U+009F, and the two below, are controls or line ends to YAML. */
            fprintf(out, "\\x%02x", (unsigned char)*++at);
        } else if (strncmp(at, "\u2028", 3) == 0 || strncmp(at, "\u2029", 3) == 0) {
            at += 2;
            fputs(*at == '\xa8' ? "\\L" : "\\P", out);
        } else {
            fputs(literal && at[0] == '$' && at[1] == '{' ? "$$" : (char[]){*at, '\0'}, out);
        }
    }
    fputc('"', out);
}

static bool load_program(struct weft_input *input, const struct weft_overrides *overrides)
{
    char *folder = getcwd(NULL, 0);
    char *text = NULL;
    size_t length = 0;
    FILE *out = weft_need(open_memstream(&text, &length));
    fputs("name: ", out);
    write_scalar(out, basename(input->words.items[0]), false);
    fprintf(out, "\nnodes: %u\nprograms:\n- ranks: %u\n  run: [", input->ranks, input->ranks);
    for (size_t i = 0; i < input->words.count; i++) {
        fputs(i ? ", " : "", out);
        write_scalar(out, input->words.items[i], true);
    }
    fputs("]\n", out);
    fclose(out);

    char *error = NULL;
    struct weft_source source = {"command line", folder ? folder : ".", text, length};
    struct weft_scenario *scenario = weft_scenario_load_text(&source, overrides, &error);
    free(text);
    free(folder);
    return keep(input, scenario, error);
}

static bool load_all(struct weft_input *input, const struct weft_overrides *overrides)
{
    if (input->ranks) {
        return load_program(input, overrides);
    }
    const struct weft_walk walk = {(const char *const[]){".yaml", ".yml", NULL}, "weft-out",
                                   load_file, &(struct loading){input, overrides}};
    bool good = true;
    for (size_t i = 0; i < input->words.count; i++) {
        good &= weft_walk(&walk, input->words.items[i]);
    }
    return good;
}

/* --platform replaces the whole network, and --set may then adjust that. */
static char *platform_setting(const char *path)
{
    char *text = NULL;
    size_t length;
    FILE *out = weft_need(open_memstream(&text, &length));
    fputs("network={platform: ", out);
    write_scalar(out, path, false);
    fputc('}', out);
    fclose(out);
    return text;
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
    struct weft_overrides overrides = {.files = input->overrides.files};
    char *platform = input->platform ? platform_setting(input->platform) : NULL;
    if (platform) {
        *WEFT_APPEND(overrides.settings.items, overrides.settings.count) = platform;
    }
    for (size_t i = 0; i < input->overrides.settings.count; i++) {
        *WEFT_APPEND(overrides.settings.items, overrides.settings.count) =
            input->overrides.settings.items[i];
    }
    bool good = load_all(input, &overrides);
    free(overrides.settings.items);
    free(platform);
    return good ? WEFT_EXIT_PASSED : WEFT_EXIT_USAGE;
}

char *weft_shell_quote(const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@%";
    if (*word && !word[strspn(word, plain)]) {
        return weft_string_copy(word);
    }
    char *quoted = weft_need(malloc(4 * strlen(word) + 3));
    char *out = stpcpy(quoted, "'");
    for (; *word; word++) {
        out = stpcpy(out, *word == '\'' ? "'\\''" : (char[]){*word, '\0'});
    }
    memcpy(out, "'", 2);
    return quoted;
}

static void write_word(FILE *out, const char *before, const char *word)
{
    if (word) {
        char *quoted = weft_shell_quote(word);
        fprintf(out, "%s%s", before, quoted);
        free(quoted);
    }
}

char *weft_input_command(const struct weft_input *input, const struct weft_scenario *scenario,
                         uint64_t seed)
{
    char *text = NULL;
    size_t length;
    FILE *out = weft_need(open_memstream(&text, &length));
    const char *self = getenv("WEFT_INVOKED_AS");
    write_word(out, "", self ? self : "weft");
    fputs(" run", out);
    write_word(out, *scenario->file == '-' ? " ./" : " ", input->ranks ? NULL : scenario->file);
    fprintf(out, " --seed %" PRIu64 "%s", seed, input->strict ? " --strict" : "");
    write_word(out, " --backend ", input->backend);
    write_word(out, " --platform ", input->platform);
    for (size_t i = 0; i < input->overrides.files.count; i++) {
        write_word(out, " --with ", input->overrides.files.items[i]);
    }
    for (size_t i = 0; i < input->overrides.settings.count; i++) {
        write_word(out, " --set ", input->overrides.settings.items[i]);
    }
    if (input->ranks) {
        fprintf(out, " -n %u --", input->ranks);
    }
    for (size_t i = 0; input->ranks && i < input->words.count; i++) {
        write_word(out, " ", input->words.items[i]);
    }
    fclose(out);
    return text;
}

void weft_input_release(struct weft_input *input)
{
    for (size_t i = 0; i < input->scenarios.count; i++) {
        weft_scenario_destroy(input->scenarios.items[i]);
    }
    free(input->scenarios.items);
    free(input->words.items);
    free(input->overrides.files.items);
    free(input->overrides.settings.items);
    *input = (struct weft_input){0};
}
