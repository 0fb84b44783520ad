/* `weft merge`. */
#include "scenarios/report/merge.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "scenarios/cli/command.h"
#include "scenarios/cli/walk.h"
#include "scenarios/coverage/report.h"

struct session {
    struct weft_report_options options;
    WEFT_LIST_OF(const char *) paths;
    struct weft_merge *merge;
    size_t files;
};

static bool passes(char *error)
{
    bool good = !error;
    fputs(good ? "" : error, stderr);
    free(error);
    return good;
}

static bool same_file(const char *a, const char *b)
{
    struct stat first, second;
    return b && stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

/* A folder may also hold traces, and what an earlier merge wrote. */
static bool read_file(void *context, const char *path, bool named)
{
    struct session *session = context;
    if (!named && same_file(path, session->options.json)) {
        return true;
    }
    struct weft_arena *arena = weft_arena_create();
    char *error = NULL;
    const struct weft_source *source = weft_source_load(arena, path, "the results", &error);
    json_error_t where;
    json_t *file = source ? json_loadb(source->text, source->length, 0, &where) : NULL;
    if (source && !file) {
        error = weft_place_error(weft_place_of_byte(source, (size_t)where.position),
                                 "give whole files, as --json wrote them", "%s", where.text);
    } else if (file &&
               (named || json_object_get(file, "summary") || json_object_get(file, "runs"))) {
        error = weft_merge_add(session->merge, path, file);
        session->files++;
    }
    json_decref(file);
    weft_arena_destroy(arena);
    return passes(error);
}

static enum weft_exit_status merge_all(struct session *session)
{
    const struct weft_walk walk = {(const char *const[]){".json", NULL}, NULL, read_file, session};
    for (size_t i = 0; i < session->paths.count; i++) {
        if (!weft_walk(&walk, session->paths.items[i])) {
            return WEFT_EXIT_USAGE;
        }
    }
    if (session->files == 0) {
        fputs("error: there is no result file to merge\n", stderr);
        return WEFT_EXIT_USAGE;
    }
    struct weft_report report = {&session->options};
    if (!passes(weft_merge_finish(session->merge, &report))) {
        return WEFT_EXIT_USAGE;
    }
    weft_report_print_summary(&report);
    json_t *coverage = weft_merge_coverage(session->merge);
    bool summed = json_array_size(coverage) == 0 || weft_coverage_report_sum(coverage, &report);
    enum weft_exit_status status = weft_cli_finish(&report);
    return summed || status != WEFT_EXIT_PASSED ? status : WEFT_EXIT_UNABLE;
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct session *session = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &session->options;
        return 0;
    case ARGP_KEY_ARG:
        *WEFT_APPEND(session->paths.items, session->paths.count) = argument;
        return 0;
    case ARGP_KEY_NO_ARGS:
        argp_error(state, "give result files, or a folder of them");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static int merge_main(int argc, char **argv, const struct weft_backend *)
{
    static const struct argp_child children[] = {{&weft_report_argp}, {0}};
    static const struct argp argp = {NULL, parse_option, "RESULT.json|FOLDER...",
                                     "Joins the shards of a sweep, or the results of different "
                                     "tests. Missing, repeated or mismatched shards are refused.",
                                     children};
    struct session session = {0};
    weft_cli_parse(&argp, argc, argv, &session);
    session.merge = weft_merge_create();
    enum weft_exit_status status = merge_all(&session);
    weft_merge_destroy(session.merge);
    free(session.paths.items);
    return status;
}

static const struct weft_command command = {"merge", "Join result files", merge_main};
WEFT_REGISTER(weft_commands, command);
