#include "scenarios/explore/finding.h"

#include <stdlib.h>
#include <string.h>

#include "scenarios/cli/input.h"
#include "scenarios/cli/isolate.h"
#include "scenarios/explore/determinism.h"
#include "scenarios/explore/interrupt.h"
#include "scenarios/explore/replay_file.h"
#include "scenarios/format/shell.h"
#include "scenarios/report/cause.h"
#include "sim/explore/shrink.h"
#include "sim/explore/story.h"

/* Shrinking gives up after this many runs, or after two minutes once it has had a few. */
enum { ATTEMPTS_MAX = 3000, ATTEMPTS_MIN = 20 };
static const uint64_t shrinking_ns = UINT64_C(120000000000);

struct inquiry {
    struct weft_shrinker shrinker;
    const struct weft_subject *subject;
    struct weft_plan plan;
    char *cause;
    unsigned attempts;
    uint64_t deadline_ns;
};

static enum weft_attempt reanchor(struct weft_shrinker *shrinker, enum weft_anchoring anchoring,
                                  const struct weft_schedule *candidate, struct weft_schedule *made)
{
    struct inquiry *inquiry = WEFT_CONTAINER_OF(shrinker, struct inquiry, shrinker);
    if (++inquiry->attempts > ATTEMPTS_MAX || weft_interrupted() ||
        (inquiry->attempts > ATTEMPTS_MIN && weft_wall_clock_ns() > inquiry->deadline_ns)) {
        return WEFT_ATTEMPT_GIVE_UP;
    }
    struct weft_plan plan = inquiry->plan;
    plan.script = candidate;
    plan.recording = WEFT_RECORD_ANSWERS;
    plan.anchoring = anchoring;
    struct weft_trial trial;
    weft_trial_isolate(inquiry->subject, &plan, &trial);
    bool fails = trial.survived && weft_cause_is(&trial.result, inquiry->cause);
    if (fails) {
        *made = trial.schedule;
        trial.schedule = (struct weft_schedule){0};
    }
    weft_trial_release(&trial);
    return fails ? WEFT_ATTEMPT_FAILS : WEFT_ATTEMPT_DIFFERS;
}

static enum weft_attempt attempt(struct weft_shrinker *shrinker,
                                 const struct weft_schedule *candidate, struct weft_schedule *made)
{
    return reanchor(shrinker,
                    candidate->count > 0 ? weft_anchoring_of(candidate->decisions[0].anchor)
                                         : WEFT_ANCHORING_NONE,
                    candidate, made);
}

void weft_finding_tell(struct weft_trial *trial, const char *heading)
{
    char *story;
    size_t length;
    FILE *out = weft_need(open_memstream(&story, &length));
    weft_story_tell(&trial->schedule, out);
    fclose(out);
    weft_result_fail(&trial->result, trial->result.kind, "%s\n%s%s%.*s", trial->result.message,
                     heading, length > 0 ? "\n" : "", (int)length - (length > 0), story);
    free(story);
}

void weft_finding_set_replay(struct weft_result *result, char *path)
{
    if (path) {
        char *quoted = weft_shell_quote(path);
        free(result->replay);
        free(result->command);
        result->replay = path;
        result->command = weft_shell_from_outside(weft_string_format("weft replay %s", quoted));
        free(quoted);
    }
}

static char *heading_for(size_t before, size_t after, bool finished)
{
    if (after == 0) {
        return weft_string_copy("It fails without any perturbation.");
    }
    return weft_string_format("It takes %zu of the run's %zu choices%s:", after, before,
                              finished ? "" : ", or fewer (shrinking was cut short)");
}

/* Replaces the trial with the run of `schedule`, with its places, if that fails in the same way. */
static bool adopt(const struct inquiry *inquiry, const struct weft_schedule *schedule,
                  struct weft_trial *trial)
{
    struct weft_plan plan = inquiry->plan;
    plan.script = schedule;
    plan.recording = WEFT_RECORD_PLACES;
    plan.anchoring = WEFT_ANCHORING_NONE;
    struct weft_trial next;
    weft_trial_isolate(inquiry->subject, &plan, &next);
    bool alike = next.survived && weft_cause_is(&next.result, inquiry->cause);
    weft_trial_release(alike ? trial : &next);
    if (alike) {
        *trial = next;
    }
    return alike;
}

static struct weft_schedule copy_schedule(const struct weft_schedule *schedule)
{
    struct weft_schedule copy = {0};
    for (size_t i = 0; i < schedule->count; i++) {
        weft_schedule_add(&copy, &schedule->decisions[i]);
    }
    return copy;
}

/* A stall as a call returns often does as well just before the next, which names both ends. */
static void move_stalls_to_calls(const struct inquiry *inquiry, struct weft_trial *trial)
{
    for (size_t i = 0; i < WEFT_MIN(trial->schedule.count, (size_t)ATTEMPTS_MIN); i++) {
        const struct weft_decision *decision = &trial->schedule.decisions[i];
        if (decision->kind == WEFT_CHOICE_STALL && decision->before.call &&
            strcmp(decision->before.call, WEFT_SITE_RETURN) == 0) {
            struct weft_schedule moved = copy_schedule(&trial->schedule);
            moved.decisions[i].index++;
            adopt(inquiry, &moved, trial);
            weft_schedule_release(&moved);
        }
    }
}

/* Replaces the trial with the run of its shrunk schedule, and returns a heading for its story. */
static char *shrink(struct inquiry *inquiry, struct weft_trial *trial)
{
    /* Without its faults a run would miss many an expectation, for reasons of no interest. */
    if (trial->result.kind == WEFT_FAILURE_EXPECTATION || inquiry->plan.failing_calls) {
        inquiry->shrinker.fixed_kinds = 1U << WEFT_CHOICE_FAULT;
    }
    struct weft_schedule schedule = copy_schedule(&trial->schedule);
    size_t before = schedule.count;
    bool finished = weft_shrink(&inquiry->shrinker, &schedule);
    bool repeated = adopt(inquiry, &schedule, trial);
    weft_schedule_release(&schedule);
    if (!repeated) {
        return weft_string_copy("It did not fail every time that it was run. Its choices were:");
    }
    move_stalls_to_calls(inquiry, trial);
    return heading_for(before, trial->schedule.count, finished);
}

bool weft_finding_investigate(const struct weft_subject *subject, const struct weft_plan *plan,
                              const char *folder, struct weft_result *result)
{
    struct inquiry inquiry = {.shrinker = {.attempt = attempt, .reanchor = reanchor},
                              .subject = subject,
                              .plan = *plan,
                              .deadline_ns = weft_wall_clock_ns() + shrinking_ns};
    inquiry.plan.recorded = true;
    inquiry.plan.recording = WEFT_RECORD_ANSWERS;
    inquiry.plan.anchoring = WEFT_ANCHORING_SENDS;
    struct weft_trial trial;
    weft_trial_isolate(subject, &inquiry.plan, &trial);
    /* A fork's death is worded by whoever saw it, so for a crash the kind must do. */
    bool repeated = trial.result.outcome == WEFT_OUTCOME_FAIL && trial.result.kind == result->kind;
    if (repeated) {
        inquiry.cause = weft_cause_of(&trial.result);
        char *heading = trial.survived ? shrink(&inquiry, &trial) : NULL;
        char *path = weft_replay_write(folder, subject, plan, &trial);
        if (heading) {
            weft_finding_tell(&trial, heading);
        }
        weft_finding_set_replay(&trial.result, path);
        weft_result_release(result);
        *result = trial.result;
        trial.result = (struct weft_result){0};
        free(heading);
        free(inquiry.cause);
    }
    weft_trial_release(&trial);
    return repeated;
}

void weft_run_recorded(struct weft_platform *platform, const struct weft_run_request *request,
                       struct weft_result *result)
{
    struct weft_subject subject = {request->scenario, platform, request->strict};
    struct weft_plan plan = {.seed = request->seed,
                             .recorded = true,
                             .recording = WEFT_RECORD_ANSWERS,
                             .passthrough = request->passthrough,
                             .trace = {request->trace, request->trace_path}};
    struct weft_trial trial;
    weft_trial_run_verified(&subject, &plan, &trial);
    if (trial.result.outcome == WEFT_OUTCOME_FAIL) {
        trial.result.replay = weft_replay_write(request->out, &subject, &plan, &trial);
    }
    *result = trial.result;
    trial.result = (struct weft_result){0};
    weft_trial_release(&trial);
}
