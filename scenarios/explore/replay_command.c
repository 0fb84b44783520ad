/* weft replay */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "scenarios/explore/finding.h"
#include "scenarios/explore/regression.h"
#include "scenarios/explore/replay_file.h"
#include "scenarios/report/cause.h"
#include "scenarios/report/files.h"
#include "sim/explore/story.h"

enum { OPTION_GDB = 0x720, OPTION_SAVE, OPTION_TRACE, OPTION_TIMEOUT };

static const uint64_t default_timeout_ns = UINT64_C(600000000000);

static const struct argp_option options[] = {
    {"gdb", OPTION_GDB, NULL, 0,
     "Stop in gdb, or $WEFT_DEBUGGER, at the failure; simulated time waits"},
    {"save-scenario", OPTION_SAVE, "FILE", 0,
     "Write a scenario whose faults pin this schedule, as a regression test"},
    {"trace", OPTION_TRACE, "FILE", 0,
     "Write every event to FILE; in Chrome's format if it ends in .json"},
    {"timeout", OPTION_TIMEOUT, "DURATION", 0, "The run's limit in real time (10min)"},
    {0},
};

struct request {
    const char *path;
    bool debugged;
    const char *save;
    const char *trace;
    uint64_t timeout_ns;
    struct weft_report_options report;
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct request *request = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &request->report;
        break;
    case OPTION_GDB:
        request->debugged = true;
        break;
    case OPTION_SAVE:
        request->save = argument;
        break;
    case OPTION_TRACE:
        request->trace = argument;
        break;
    case OPTION_TIMEOUT:
        request->timeout_ns = weft_cli_duration(state, "--timeout", argument);
        break;
    case ARGP_KEY_ARG:
        if (request->path) {
            argp_error(state, "give one replay file");
        }
        request->path = argument;
        break;
    case ARGP_KEY_NO_ARGS:
        argp_error(state, "give a replay file, such as one in weft-out");
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static const struct weft_decision *find_decision(const struct weft_schedule *schedule,
                                                 const struct weft_decision *wanted)
{
    for (size_t i = 0; i < schedule->count; i++) {
        const struct weft_decision *decision = &schedule->decisions[i];
        if (decision->kind == wanted->kind && decision->index == wanted->index &&
            strcmp(decision->actor, wanted->actor) == 0) {
            return decision;
        }
    }
    return NULL;
}

static bool fell_elsewhere(const struct weft_decision *then, const struct weft_decision *now)
{
    return then->at_ns != now->at_ns ||
           (then->before.call &&
            (!now->before.call || strcmp(then->before.call, now->before.call) != 0));
}

static void print_strayed_choice(const struct weft_replay *replay, const struct weft_trial *trial,
                                 FILE *out)
{
    for (size_t i = 0; i < replay->schedule.count; i++) {
        const struct weft_decision *then = &replay->schedule.decisions[i];
        const struct weft_decision *now = find_decision(&trial->schedule, then);
        if (!now || fell_elsewhere(then, now)) {
            char *before = weft_story_sentence(then);
            char *after = now ? weft_story_sentence(now) : NULL;
            fprintf(out, "\nIn the recording, %s.\nNow, %s.", before,
                    after ? after : "that point is never reached");
            free(before);
            free(after);
            return;
        }
    }
}

/* Says where the run left the recording. The caller frees it. */
static char *describe_departure(const struct weft_replay *replay, const struct weft_trial *trial)
{
    char *text;
    size_t length;
    FILE *out = weft_need(open_memstream(&text, &length));
    const struct weft_landmarks *landmarks = &replay->landmarks;
    if (strcmp(replay->weft_version, WEFT_VERSION) != 0) {
        fprintf(out, "\nIt was recorded by weft %s, and this is weft %s.", replay->weft_version,
                WEFT_VERSION);
    }
    if (trial->landmarks_met > 0) {
        fprintf(out, "\nThe runs agree as far as: %s",
                landmarks->marks[trial->landmarks_met - 1].text);
    }
    if (trial->landmarks_met < landmarks->count) {
        fprintf(out, "\nThey differ by the recording's: %s",
                landmarks->marks[trial->landmarks_met].text);
    }
    print_strayed_choice(replay, trial, out);
    fclose(out);
    return text;
}

/* Only the recorded failure is a verdict. Anything else says nothing about the bug. */
static void judge(const struct weft_replay *replay, const char *path, struct weft_trial *trial)
{
    struct weft_result *result = &trial->result;
    if (result->outcome == WEFT_OUTCOME_ERROR) {
        return;
    }
    char *departure = describe_departure(replay, trial);
    if (weft_cause_is(result, replay->cause)) {
        if (result->digest != replay->digest) {
            weft_result_note(result, "it fails as recorded, though the run is not the same:%s",
                             departure);
        }
        if (trial->schedule.count > 0) {
            weft_finding_tell(trial, "Its choices:");
        }
        weft_finding_set_replay(result, weft_string_copy(path));
    } else {
        const char *now = result->message ? result->message : "it passed";
        weft_result_conclude(result, WEFT_OUTCOME_ERROR,
                             "the recording no longer fits the program or weft, so this shows "
                             "neither the bug nor a fix\nThen: %.*s\nNow: %.*s%s\n"
                             "help: run weft explore again",
                             (int)strcspn(replay->message, "\n"), replay->message,
                             (int)strcspn(now, "\n"), now, departure);
    }
    free(departure);
}

static enum weft_exit_status play(const struct request *request, struct weft_replay *replay,
                                  const struct weft_subject *subject)
{
    struct weft_draft trace = {0};
    if (!weft_report_check_files(&request->report) ||
        (request->trace && !weft_draft_open(&trace, request->trace))) {
        return WEFT_EXIT_UNABLE;
    }
    replay->plan.trace = (struct weft_trace_file){trace.stream, request->trace};
    struct weft_trial trial;
    if (request->debugged) {
        setenv("WEFT_DEBUGGER", "gdb", false);
        weft_trial_run(subject, &replay->plan, &trial);
    } else {
        unsetenv("WEFT_DEBUGGER");
        weft_trial_isolate(subject, &replay->plan, &trial);
    }
    judge(replay, request->path, &trial);

    struct weft_report report = {.options = &request->report};
    weft_report_add(&report, &trial.result);
    bool written = !request->trace || weft_report_settle_draft(&report, &trace);
    weft_report_print(&report, &trial.result, 1);
    if (request->save && trial.result.outcome == WEFT_OUTCOME_FAIL) {
        written &= weft_regression_save(request->save, subject, &trial);
    }
    weft_trial_release(&trial);
    enum weft_exit_status status = weft_cli_finish(&report);
    return written ? status : WEFT_EXIT_UNABLE;
}

static int replay_main(int argc, char **argv, const struct weft_backend *)
{
    static const struct argp_child children[] = {{&weft_report_argp}, {0}};
    static const struct argp argp = {options, parse_option, "FILE",
                                     "Repeat the run that a replay file holds.", children};
    struct request request = {.timeout_ns = default_timeout_ns};
    weft_cli_parse(&argp, argc, argv, &request);

    char *error = NULL;
    enum weft_exit_status status = WEFT_EXIT_USAGE;
    struct weft_replay *replay = weft_replay_load(request.path, &error);
    if (replay) {
        struct weft_subject subject = {replay->scenario, weft_run_prepare(replay->scenario, &error),
                                       replay->strict, request.timeout_ns};
        /* The file is sound, so what is missing is the program that it was recorded with. */
        status = subject.platform ? play(&request, replay, &subject) : WEFT_EXIT_UNABLE;
        weft_replay_destroy(replay);
    }
    if (error) {
        fputs(error, stderr);
        free(error);
    }
    return (int)status;
}

static struct weft_command command = {"replay", "Repeat a failure from its replay file",
                                      replay_main};
WEFT_REGISTER(weft_commands, command);
