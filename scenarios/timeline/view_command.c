/* weft view */
#include <stdlib.h>
#include <string.h>

#include "scenarios/cli/command.h"
#include "scenarios/explore/replay_file.h"
#include "scenarios/report/files.h"
#include "scenarios/timeline/page.h"

enum { OPTION_HTML = 0x740, OPTION_SEED };

static const struct argp_option options[] = {
    {"html", OPTION_HTML, "FILE", 0, "Write the page to FILE (the input's name, ending in .html)"},
    {"seed", OPTION_SEED, "N", 0, "For a scenario file: the seed to show (the scenario's own)"},
    {0},
};

struct request {
    const char *path;
    const char *html;
    const char *seed_text;
    uint64_t seed;
    FILE *out;
    struct weft_page *page;
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct request *request = state->input;
    switch (key) {
    case OPTION_HTML:
        request->html = argument;
        break;
    case OPTION_SEED:
        request->seed_text = argument;
        request->seed = weft_cli_count(state, "--seed", argument);
        break;
    case ARGP_KEY_ARG:
        if (request->path) {
            argp_error(state, "give one file");
        }
        request->path = argument;
        break;
    case ARGP_KEY_NO_ARGS:
        argp_error(state, "give a replay file or a scenario");
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static void starting(void *context, struct weft_run *run)
{
    struct request *request = context;
    request->page = weft_page_begin(request->out, run);
}

static void ended(void *context, struct weft_run *run)
{
    weft_page_note_actors(((struct request *)context)->page, run);
}

/* `replay` is NULL for a scenario. */
static enum weft_exit_status draw(struct request *request, const struct weft_subject *subject,
                                  struct weft_plan plan, const struct weft_replay *replay)
{
    const char *name = basename(request->path);
    const char *dot = strrchr(name, '.');
    int stem = (int)(dot ? (size_t)(dot - request->path) : strlen(request->path));
    char *path = request->html ? weft_string_copy(request->html)
                               : weft_string_format("%.*s.html", stem, request->path);
    struct weft_draft draft;
    bool done = weft_draft_open(&draft, path);
    if (done) {
        request->out = draft.stream;
        plan.onlooker = (struct weft_onlooker){starting, ended, request};
        struct weft_trial trial;
        weft_trial_run(subject, &plan, &trial);
        weft_page_end(request->page, &trial);
        done = weft_draft_commit(&draft);
        if (done) {
            puts(path);
        }
        if (trial.result.outcome == WEFT_OUTCOME_ERROR) {
            fprintf(stderr, "error: %s\n", trial.result.message);
            done = false;
        } else if (replay && trial.result.digest != replay->digest) {
            fputs("error: the recording no longer fits, so the page shows a different run\n"
                  "help: weft replay says where they part\n",
                  stderr);
            done = false;
        }
        weft_trial_release(&trial);
    }
    free(path);
    return done ? WEFT_EXIT_PASSED : WEFT_EXIT_UNABLE;
}

static bool is_scenario(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot && (strcasecmp(dot, ".yaml") == 0 || strcasecmp(dot, ".yml") == 0);
}

static int view_main(int argc, char **argv, const struct weft_backend *)
{
    static const struct argp argp = {options, parse_option, "FILE",
                                     "Write the timeline of a replay file, or of a scenario's run, "
                                     "as one HTML page."};
    struct request request = {0};
    weft_cli_parse(&argp, argc, argv, &request);

    char *error = NULL;
    struct weft_replay *replay = NULL;
    struct weft_scenario *scenario = NULL;
    if (is_scenario(request.path)) {
        scenario = weft_scenario_load(request.path, NULL, &error);
    } else if (request.seed_text) {
        error = weft_string_copy("error: --seed applies to scenarios; a replay file has its own\n");
    } else {
        replay = weft_replay_load(request.path, &error);
    }
    enum weft_exit_status status = WEFT_EXIT_USAGE;
    struct weft_subject subject = {replay ? replay->scenario : scenario};
    if (subject.scenario && (subject.platform = weft_run_prepare(subject.scenario, &error))) {
        struct weft_plan seeded = {.seed =
                                       request.seed_text ? request.seed : subject.scenario->seed,
                                   .recorded = true,
                                   .recording = WEFT_RECORD_PLACES};
        status = draw(&request, &subject, replay ? replay->plan : seeded, replay);
    }
    if (replay) {
        weft_replay_destroy(replay);
    }
    if (scenario) {
        weft_scenario_destroy(scenario);
    }
    if (error) {
        fputs(error, stderr);
        free(error);
    }
    return (int)status;
}

static struct weft_command command = {"view", "Draw a run's timeline as an HTML page", view_main};
WEFT_REGISTER(weft_commands, command);
