#include "scenarios/explore/replay_file.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "scenarios/explore/schedule_json.h"
#include "scenarios/report/cause.h"
#include "scenarios/report/files.h"
#include "scenarios/report/json.h"

static const char format_name[] = "weft replay";

char *weft_replay_write(const char *folder, const struct weft_subject *subject,
                        const struct weft_plan *plan, const struct weft_trial *trial)
{
    const struct weft_scenario *scenario = subject->scenario;
    const struct weft_result *result = &trial->result;
    char *text = weft_scenario_text(scenario);
    char *cause = weft_cause_of(result);
    /* A run that took the simulator down with it could hand over no choices, but has its plan. */
    const struct weft_schedule *choices = trial->survived ? &trial->schedule : plan->script;
    json_t *json = json_pack(
        "{s:s, s:i, s:s, s:o, s:b, s:b, s:{s:s, s:o, s:o}, s:o, s:o*, s:{s:o, s:o}, s:o}", "format",
        format_name, "version", WEFT_REPLAY_VERSION, "weft", WEFT_VERSION, "seed",
        json_sprintf("%" PRIu64, plan->seed), "failing_calls", plan->failing_calls, "strict",
        subject->strict, "failure", "kind", weft_failure_names[result->kind], "message",
        weft_json_text(result->message), "cause", weft_json_text(cause), "digest",
        json_sprintf("%016" PRIx64, result->digest), "choices",
        choices ? weft_schedule_to_json(choices) : NULL, "scenario", "folder",
        weft_json_text(scenario->folder), "text", weft_json_text(text), "landmarks",
        weft_landmarks_to_json(&trial->landmarks));
    char *dump = weft_need(json_dumps(json, JSON_INDENT(1)));
    char *content = weft_string_format("%s\n", dump);
    char *stem = weft_string_format("%s-%" PRIu64, scenario->name, plan->seed);
    char *path =
        weft_file_write_new(folder, stem, "replay", (struct weft_span){content, strlen(content)});
    free(stem);
    free(content);
    free(dump);
    json_decref(json);
    free(cause);
    free(text);
    return path;
}

static char *complain(const char *name, const char *problem)
{
    return weft_string_format("%s: error: %s\nhelp: replay files are written by weft run and weft "
                              "explore, and are not meant to be edited\n",
                              name, problem);
}

static char *check_version(const char *name, json_t *json)
{
    const char *format = "";
    json_int_t version = 0;
    json_unpack(json, "{s:s, s:I}", "format", &format, "version", &version);
    if (strcmp(format, format_name) != 0 || version < 1) {
        return complain(name, "this is not a replay file");
    }
    if (version > WEFT_REPLAY_VERSION) {
        return weft_string_format("%s: error: this replay file has version %lld, and this weft "
                                  "reads up to %d\nhelp: use a newer weft\n",
                                  name, (long long)version, WEFT_REPLAY_VERSION);
    }
    return NULL;
}

static bool parse_kind(const char *text, enum weft_failure_kind *kind)
{
    for (*kind = 0; weft_failure_names[*kind]; ++*kind) {
        if (strcmp(weft_failure_names[*kind], text) == 0) {
            return true;
        }
    }
    return false;
}

static char *decode(struct weft_replay *replay, const char *name)
{
    const char *seed, *kind, *digest;
    int failing_calls, strict;
    json_t *choices = NULL;
    json_t *landmarks;
    struct weft_source source = {.name = name};
    json_error_t problem;
    if (json_unpack_ex(replay->json, &problem, 0,
                       "{s:s, s:s, s:b, s:b, s:{s:s, s:s, s:s}, s:s, s?o, s:{s:s, s:s%}, s:o}",
                       "weft", &replay->weft_version, "seed", &seed, "failing_calls",
                       &failing_calls, "strict", &strict, "failure", "kind", &kind, "message",
                       &replay->message, "cause", &replay->cause, "digest", &digest, "choices",
                       &choices, "scenario", "folder", &source.folder, "text", &source.text,
                       &source.length, "landmarks", &landmarks) != 0) {
        return complain(name, problem.text);
    }
    replay->strict = strict;
    replay->plan = (struct weft_plan){.script = choices ? &replay->schedule : NULL,
                                      .failing_calls = failing_calls,
                                      .recorded = true,
                                      .recording = WEFT_RECORD_PLACES,
                                      .expected = &replay->landmarks};
    if (!weft_json_parse_number(seed, 10, &replay->plan.seed) ||
        !weft_json_parse_number(digest, 16, &replay->digest) || !parse_kind(kind, &replay->kind) ||
        (choices && !weft_schedule_from_json(&replay->schedule, choices)) ||
        !weft_landmarks_from_json(&replay->landmarks, landmarks)) {
        return complain(name, "its seed, digest, failure, choices or landmarks are damaged");
    }

    /* On another machine the recording's folder is not there, and the current one stands in. */
    char *here = access(source.folder, X_OK) == 0 ? NULL : weft_need(getcwd(NULL, 0));
    source.folder = here ? here : source.folder;
    char *error = NULL;
    replay->scenario = weft_scenario_load_text(&source, NULL, &error);
    free(here);
    return error;
}

struct weft_replay *weft_replay_load_stream(FILE *in, const char *name, char **error)
{
    struct weft_replay *replay = weft_need(calloc(1, sizeof *replay));
    json_error_t problem;
    replay->json = json_loadf(in, JSON_REJECT_DUPLICATES, &problem);
    if (!replay->json) {
        char *place = weft_string_format("%s:%d:%d", name, problem.line, problem.column);
        char *text = weft_string_format("this is not a replay file: %s", problem.text);
        *error = complain(place, text);
        free(text);
        free(place);
    } else if (!(*error = check_version(name, replay->json))) {
        *error = decode(replay, name);
    }
    if (*error) {
        weft_replay_destroy(replay);
        return NULL;
    }
    return replay;
}

struct weft_replay *weft_replay_load(const char *path, char **error)
{
    FILE *in = fopen(path, "re");
    if (!in) {
        *error = weft_string_format("%s: error: %s\n", path, strerror(errno));
        return NULL;
    }
    struct weft_replay *replay = NULL;
    struct stat status;
    if (fstat(fileno(in), &status) == 0 && status.st_size > WEFT_MAX_REPLAY_BYTES) {
        *error = complain(path, "a replay file is at most 512 MiB");
    } else {
        /* An editor may have added a byte order mark. */
        (void)!fscanf(in, "\xef\xbb\xbf");
        replay = weft_replay_load_stream(in, path, error);
    }
    fclose(in);
    return replay;
}

void weft_replay_destroy(struct weft_replay *replay)
{
    if (replay->scenario) {
        weft_scenario_destroy(replay->scenario);
    }
    weft_schedule_release(&replay->schedule);
    weft_landmarks_release(&replay->landmarks);
    json_decref(replay->json);
    free(replay);
}
