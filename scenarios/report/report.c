#include "scenarios/report/report.h"

#include <errno.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LISTED_OUTPUT_BYTES = 64 << 10 };

static bool can_write(const char *path)
{
    /* Opening a pipe would use up its reader. */
    struct stat status;
    if (!path || (stat(path, &status) == 0 && S_ISFIFO(status.st_mode))) {
        return true;
    }
    struct weft_draft draft;
    if (!weft_draft_open(&draft, path)) {
        return false;
    }
    weft_draft_abandon(&draft);
    return true;
}

bool weft_report_check_files(const struct weft_report_options *options)
{
    return can_write(options->json) && can_write(options->junit);
}

void weft_report_add(struct weft_report *report, const struct weft_result *result)
{
    report->outcomes[result->outcome]++;
    report->cut_short |= !result->simulated && (result->outcome == WEFT_OUTCOME_FAIL ||
                                                result->outcome == WEFT_OUTCOME_ERROR);
    if (!report->options->json && !report->options->junit) {
        return;
    }
    struct weft_result listed = *result;
    if (listed.output_length > LISTED_OUTPUT_BYTES) {
        listed.output += listed.output_length - LISTED_OUTPUT_BYTES;
        listed.output_length = LISTED_OUTPUT_BYTES;
    }
    if (!report->runs) {
        report->runs = json_array();
    }
    json_array_append_new(report->runs, weft_result_to_json(&listed));
}

static json_t *whole_file(const struct weft_report *report)
{
    const uint64_t *counts = report->outcomes;
    json_int_t passed = (json_int_t)counts[WEFT_OUTCOME_PASS];
    json_int_t failed = (json_int_t)counts[WEFT_OUTCOME_FAIL];
    json_int_t errors = (json_int_t)counts[WEFT_OUTCOME_ERROR];
    json_int_t skipped = (json_int_t)counts[WEFT_OUTCOME_SKIP] + errors;
    json_t *file =
        weft_need(json_pack("{si s{sI sI sI sI so*} so}", "version", WEFT_RESULT_VERSION, "summary",
                            "runs", passed + failed + skipped, "passed", passed, "failed", failed,
                            "skipped", skipped, "errors", errors ? json_integer(errors) : NULL,
                            "runs", report->runs ? json_incref(report->runs) : json_array()));
    if (report->extra) {
        json_object_update(file, report->extra);
    }
    return file;
}

static bool write_json(json_t *file, struct weft_draft *out)
{
    json_dumpf(file, out->stream, JSON_INDENT(1));
    fputc('\n', out->stream);
    return true;
}

/* libxml2 takes as long to load as a small run takes in all, so it has a process of its own. */
static bool write_junit(json_t *file, struct weft_draft *out)
{
    char *helper = weft_path_beside_self("weft-junit");
    int input = memfd_create("results", MFD_CLOEXEC);
    int error = input < 0 || json_dumpfd(file, input, JSON_COMPACT) != 0 ? errno : 0;
    lseek(input, 0, SEEK_SET);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, out->target->descriptor, STDOUT_FILENO);
    pid_t child = 0;
    fflush(stdout);
    error = error ? error
                  : posix_spawn(&child, helper, &actions, NULL, (char *[]){helper, NULL}, environ);
    int status = -1;
    if (error) {
        fprintf(stderr, "error: cannot run %s: %s\n", helper, strerror(error));
    } else {
        TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    }
    posix_spawn_file_actions_destroy(&actions);
    close(input);
    free(helper);
    return status == 0;
}

static bool write_file(const char *path, json_t *file,
                       bool (*write_as)(json_t *, struct weft_draft *))
{
    struct weft_draft draft;
    if (!path || !weft_draft_open(&draft, path)) {
        return !path;
    }
    if (!write_as(file, &draft)) {
        weft_draft_abandon(&draft);
        return false;
    }
    return weft_draft_commit(&draft);
}

bool weft_report_settle_draft(const struct weft_report *report, struct weft_draft *draft)
{
    if (!report->incomplete && !report->cut_short) {
        return weft_draft_commit(draft);
    }
    if (report->cut_short && draft->temporary) {
        fprintf(stderr, "warning: %s was not written, since a run was cut short\n", draft->path);
    }
    weft_draft_abandon(draft);
    return true;
}

enum weft_exit_status weft_report_finish(struct weft_report *report)
{
    json_t *file = whole_file(report);
    bool written = !report->incomplete;
    if (written) {
        written = write_file(report->options->json, file, write_json);
        written &= write_file(report->options->junit, file, write_junit);
    }
    json_decref(file);
    json_decref(report->runs);
    json_decref(report->extra);
    report->runs = report->extra = NULL;
    if (written && report->outcomes[WEFT_OUTCOME_FAIL]) {
        return WEFT_EXIT_FAILED;
    }
    return !written || report->outcomes[WEFT_OUTCOME_ERROR] ? WEFT_EXIT_UNABLE : WEFT_EXIT_PASSED;
}
