/* Takes mpiexec's command line, and becomes `weft run`, or `weft explore` if seeds are asked for.
 */
#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/mpi/host.h"
#include "scenarios/format/shell.h"
#include "scenarios/wrappers/words.h"
#include "scenarios/wrappers/wrapped.h"

static const char usage[] =
    "Usage: weftexec [-n RANKS] [OPTION...] PROGRAM [ARGUMENT...]\n"
    "Runs an MPI program as mpiexec does.\n"
    "\n"
    "  -n, -np RANKS           how many ranks (1)\n"
    "  -wdir FOLDER            where they start\n"
    "  -x NAME[=VALUE], -env NAME VALUE, -genv NAME VALUE\n"
    "                          set a variable for them\n"
    "\n"
    "Other options, and those in WEFT_OPTIONS, go to `weft run`. With --seeds or --time they go "
    "to\n"
    "`weft explore`, which shows the output of one run: the one that failed, if any.\n";

/* Other launchers' options about placing processes, which mean nothing here. */
#define IGNORED_FLAGS "-oversubscribe -allow-run-as-root -use-hwthread-cpus"
#define IGNORED_WITH_VALUE "-bind-to -map-by"
/* The options of weft that take no value. */
#define WEFT_FLAGS                                                                                 \
    "-strict -verbose -keep-going -counters -show-output -coverage -fail-calls "                   \
    "-verify-determinism -payloads"

struct parser {
    char **next;
    const char *ranks;
    struct weft_words options;
    struct weft_words variables; /* As options of weft. */
};

static char *take_value(struct parser *parser, const char *option)
{
    if (!*parser->next) {
        weft_wrapper_refuse("%s needs a value", option);
    }
    return *parser->next++;
}

/* Whether it can stand in single quotes in YAML, and come out unchanged. */
static bool is_plain(const char *text)
{
    while (isprint((unsigned char)*text) && *text != '\'' && strncmp(text, "${", 2) != 0) {
        text++;
    }
    return !*text;
}

/* In the scenario too, so that replay files and the commands that weft prints hold it. */
static void set_variable(struct parser *parser, const char *name, const char *value)
{
    setenv(name, value, true);
    if (*name && is_plain(name) && !strpbrk(name, ".[]= ") && is_plain(value)) {
        weft_words_add(&parser->variables, "--set=programs[0].env.%s='%s'", name, value);
    }
}

static void take_option(struct parser *parser)
{
    const char *option = *parser->next++;
    const char *name = option + (option[1] == '-');
    if (weft_word_among(name, "-h -help -V -version")) {
        fputs(name[1] == 'h' ? usage : "weftexec (weft) " WEFT_VERSION "\n", stdout);
        _exit(fflush(stdout) != 0);
    } else if (weft_word_among(name, "-n -np -c")) {
        parser->ranks = take_value(parser, option);
    } else if (weft_word_among(name, "-wdir -wd")) {
        const char *folder = take_value(parser, option);
        if (chdir(folder) != 0) {
            weft_wrapper_refuse("cannot enter %s", folder);
        }
        char entered[PATH_MAX];
        setenv(WEFT_ENTERED_VARIABLE, getcwd(entered, sizeof entered) ? entered : folder, true);
    } else if (weft_word_among(name, "-env -genv")) {
        const char *variable = take_value(parser, option);
        set_variable(parser, variable, take_value(parser, option));
    } else if (strcmp(name, "-x") == 0) {
        char *value = take_value(parser, option);
        const char *variable = strsep(&value, "=");
        if (value) {
            set_variable(parser, variable, value);
        }
    } else if (weft_word_among(name, IGNORED_WITH_VALUE)) {
        take_value(parser, option);
    } else if (!weft_word_among(name, IGNORED_FLAGS)) {
        if (name == option) {
            weft_wrapper_refuse("unknown option %s; see weftexec --help", option);
        }
        weft_words_add(&parser->options, "%s", option);
        if (!strchr(option, '=') && !weft_word_among(name, WEFT_FLAGS)) {
            weft_words_add(&parser->options, "%s", take_value(parser, option));
        }
    }
}

static bool asks_to_explore(const struct weft_words *options)
{
    for (size_t i = 0; i < options->count; i++) {
        char name[16];
        (void)snprintf(name, sizeof name, "%.*s", (int)strcspn(options->words[i], "="),
                       options->words[i]);
        if (weft_word_among(name, "--seeds --time")) {
            return true;
        }
    }
    return false;
}

static bool asks_for_verbs(const struct weft_words *options)
{
    for (size_t i = 0; i < options->count; i++) {
        const char *word = options->words[i];
        if (strcmp(word, "--backend=verbs") == 0 ||
            (i > 0 && strcmp(options->words[i - 1], "--backend") == 0 &&
             strcmp(word, "verbs") == 0)) {
            return true;
        }
    }
    return false;
}

/*
 * The simulator must load an MPI program itself. So a wrapper runs once, outside it, and the
 * program becomes `launch` when it starts, with the arguments, environment and streams that it was
 * given.
 */
[[noreturn]] static void run_wrapper(const struct weft_words *launch,
                                     const struct weft_words *wrapper)
{
    struct weft_words line = {0};
    weft_words_add(&line, "exec %s \"$@\"", weft_words_quote(launch));
    setenv(WEFT_MPI_LAUNCH_VARIABLE, line.words[0], true);
    weft_words_execute(wrapper);
}

static struct weft_words read_program(char **words)
{
    struct weft_words program = {0};
    for (; *words; words++) {
        if (strcmp(*words, ":") == 0) {
            weft_wrapper_refuse("a job runs one program, so ':' is not supported");
        }
        weft_words_add(&program, "%s", *words);
    }
    if (program.count == 0) {
        weft_wrapper_refuse("no program was given; see weftexec --help");
    }
    return program;
}

int main(int, char **argv)
{
    struct parser parser = {.next = argv + 1, .ranks = "1"};
    weft_words_add_variable(&parser.options, "WEFT_OPTIONS");
    while (*parser.next && parser.next[0][0] == '-' && strcmp(*parser.next, "--") != 0) {
        take_option(&parser);
    }
    parser.next += *parser.next && strcmp(*parser.next, "--") == 0;
    struct weft_words program = read_program(parser.next);

    struct weft_words command = {0};
    bool exploring = asks_to_explore(&parser.options);
    weft_words_add(&command, "%s/bin/weft", weft_wrapper_prefix());
    weft_words_add(&command, exploring ? "explore" : "run");
    if (exploring) {
        weft_words_add(&command, "--show-output");
    }
    weft_words_append(&command, parser.options.words, parser.options.count);
    char *path = weft_command_find(program.words[0]);
    if (path && strncmp(path, "./", 2) == 0) {
        program.words[0] = path;
    }
    /* A wrapper may set the same variables again. */
    bool wraps =
        path && !asks_for_verbs(&parser.options) && weft_command_wraps(path, program.words + 1);
    weft_words_append(&command, parser.variables.words, wraps ? 0 : parser.variables.count);
    weft_words_add(&command, "-n");
    weft_words_add(&command, "%s", parser.ranks);
    weft_words_add(&command, "--");
    if (wraps) {
        run_wrapper(&command, &program);
    }
    weft_words_append(&command, program.words, program.count);
    weft_words_execute(&command);
}
