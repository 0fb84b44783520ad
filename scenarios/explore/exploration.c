#include "scenarios/explore/exploration.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/assert.h"
#include "core/base/random.h"
#include "scenarios/cli/isolate.h"
#include "scenarios/explore/determinism.h"
#include "scenarios/explore/finding.h"
#include "scenarios/explore/interrupt.h"
#include "scenarios/explore/sweep.h"
#include "scenarios/report/cause.h"
#include "scenarios/report/json.h"
#include "sim/explore/story.h"

/* Failures with one cause. The first of them stands for the rest. */
struct group {
    char *cause;
    uint64_t runs;
    struct weft_result first;
};

struct exploration {
    struct weft_sweep sweep;
    struct weft_subject subject;
    const struct weft_input *input;
    const struct weft_explore_options *options;
    const struct weft_report *report;
    uint64_t began_ns;
    bool out_of_time;

    struct weft_schedule calls; /* With --fail-calls, one for each trial. */
    uint64_t outcomes[WEFT_OUTCOMES];
    WEFT_LIST_OF(struct group) groups;
    json_t *listed;
    struct weft_result remark; /* The first pass or skip that had something to say. */
    bool known_failure_seen;
};

static struct exploration *exploration_of(struct weft_sweep *sweep)
{
    return WEFT_CONTAINER_OF(sweep, struct exploration, sweep);
}

/* Shards take turns, so that each has low seeds and high ones. */
static uint64_t position_of(const struct weft_explore_options *options, uint64_t number)
{
    return number * options->shards + options->shard - 1;
}

/* `script` is storage for the plan to point to. */
static struct weft_plan plan_of(const struct exploration *exploration, uint64_t number,
                                struct weft_schedule *script)
{
    uint64_t position = position_of(exploration->options, number);
    if (!exploration->options->fail_calls) {
        return (struct weft_plan){.seed = exploration->options->first_seed + position};
    }
    *script = (struct weft_schedule){&exploration->calls.decisions[position], 1};
    return (struct weft_plan){.script = script, .failing_calls = true};
}

static void run_trial(struct weft_sweep *sweep, uint64_t number, struct weft_trial *trial)
{
    struct weft_schedule script;
    struct weft_plan plan = plan_of(exploration_of(sweep), number, &script);
    weft_trial_run_verified(sweep->subject, &plan, trial);
}

static bool has_progress_line(void)
{
    return isatty(STDERR_FILENO);
}

static void clear_progress(void)
{
    if (has_progress_line()) {
        fputs("\r\033[K", stderr);
    }
}

static uint64_t count_runs(const struct exploration *exploration)
{
    uint64_t runs = 0;
    for (unsigned outcome = 0; outcome < WEFT_OUTCOMES; outcome++) {
        runs += exploration->outcomes[outcome];
    }
    return runs;
}

static bool tick(struct weft_sweep *sweep)
{
    struct exploration *exploration = exploration_of(sweep);
    uint64_t elapsed_ns = weft_wall_clock_ns() - exploration->began_ns;
    uint64_t runs = count_runs(exploration);
    if (has_progress_line()) {
        fprintf(stderr, "\r%.40s: %" PRIu64 " runs, %" PRIu64 " failed, %.0f a second\033[K",
                sweep->subject->scenario->name, runs, exploration->outcomes[WEFT_OUTCOME_FAIL],
                (double)runs * 1e9 / (double)elapsed_ns);
    }
    exploration->out_of_time =
        exploration->options->time_ns > 0 && elapsed_ns > exploration->options->time_ns && runs > 0;
    return !exploration->out_of_time;
}

static void list(struct exploration *exploration, const struct weft_result *result)
{
    json_array_append_new(exploration->listed, weft_result_to_json(result));
}

static struct group *find_group(struct exploration *exploration, const char *cause)
{
    for (size_t i = 0; i < exploration->groups.count; i++) {
        if (strcmp(exploration->groups.items[i].cause, cause) == 0) {
            return &exploration->groups.items[i];
        }
    }
    return NULL;
}

/* Returns false if the failure did not repeat alone, and may be the doing of other runs. */
static bool confirm(struct exploration *exploration, const struct weft_plan *plan,
                    struct weft_result *result)
{
    struct weft_sweep *sweep = &exploration->sweep;
    if (result->outcome != WEFT_OUTCOME_FAIL ||
        (weft_determinism_verified() && result->kind == WEFT_FAILURE_INVARIANT) ||
        weft_finding_investigate(sweep->subject, plan, exploration->report->options->out, result)) {
        return true;
    }
    if (sweep->jobs == 1 && sweep->fresh && !result->inexact) {
        result->inexact = weft_string_copy("the failure did not repeat with the same seed");
    }
    return sweep->jobs == 1 && sweep->fresh;
}

/*
 * A failure of a new cause pauses the sweep, because it must be repeated with nothing else running.
 */
static void note_failure(struct exploration *exploration, uint64_t number,
                         struct weft_result *result)
{
    char *cause = weft_cause_with_waits(result);
    struct group *group = find_group(exploration, cause);
    if (group) {
        group->runs++;
        exploration->outcomes[result->outcome]++;
        weft_cause_trim_output(result);
        list(exploration, result);
        weft_result_release(result);
        free(cause);
    } else {
        *WEFT_APPEND(exploration->groups.items, exploration->groups.count) =
            (struct group){cause, 0, *result};
        exploration->sweep.end = number + 1;
    }
}

/* Says what became of a run in which a call failed, and which the program survived. */
static void print_call(const struct weft_decision *call, const struct weft_result *result)
{
    char *sentence = weft_story_sentence(call);
    const char *message = result && result->message ? result->message : "the run passed";
    clear_progress();
    printf("%s: %.*s\n", sentence, (int)strcspn(message, "\n"), message);
    for (size_t i = 0; result && i < result->notes.count; i++) {
        printf("  note: %s\n", result->notes.items[i]);
    }
    free(sentence);
}

static void finished(struct weft_sweep *sweep, uint64_t number, struct weft_result *result)
{
    struct exploration *exploration = exploration_of(sweep);
    struct weft_schedule script;
    struct weft_plan plan = plan_of(exploration, number, &script);
    if (result && (result->outcome == WEFT_OUTCOME_FAIL || result->outcome == WEFT_OUTCOME_ERROR)) {
        result->seed = plan.seed;
        if (!plan.failing_calls) {
            result->command =
                weft_input_command(exploration->input, sweep->subject->scenario, plan.seed);
        }
        note_failure(exploration, number, result);
        return;
    }
    exploration->outcomes[result ? result->outcome : WEFT_OUTCOME_PASS]++;
    exploration->known_failure_seen |= result && result->known_failure;
    if (plan.failing_calls) {
        print_call(script.decisions, result);
    }
    if (result && !plan.failing_calls && !exploration->remark.scenario) {
        exploration->remark = *result;
    } else if (result) {
        weft_result_release(result);
    }
}

/* Settles the newest group, from trial `number`. Returns the trial to go on from, or UINT64_MAX. */
static uint64_t settle(struct exploration *exploration, uint64_t number)
{
    struct group *group = &exploration->groups.items[exploration->groups.count - 1];
    struct weft_schedule script;
    struct weft_plan plan = plan_of(exploration, number, &script);
    clear_progress();
    if (has_progress_line()) {
        fprintf(stderr, "seed %" PRIu64 " failed; shrinking it", plan.seed);
    }
    bool confirmed = confirm(exploration, &plan, &group->first);
    clear_progress();
    if (!confirmed) {
        fprintf(stderr,
                "warning: seed %" PRIu64 " failed beside other runs but not alone, so runs disturb "
                "each other, through a shared file say; going on with one job\n",
                plan.seed);
        free(group->cause);
        weft_result_release(&group->first);
        exploration->groups.count--;
        exploration->sweep.jobs = 1;
        exploration->sweep.fresh = true;
        return number;
    }
    group->runs = 1;
    exploration->outcomes[group->first.outcome]++;
    list(exploration, &group->first);
    /* A run that spun costs only its seed, but one that was refused would be refused again. */
    bool spun = group->first.outcome == WEFT_OUTCOME_ERROR && !group->first.simulated;
    bool goes_on =
        group->first.outcome == WEFT_OUTCOME_FAIL ? exploration->options->keep_going : spun;
    return goes_on ? number + 1 : UINT64_MAX;
}

static void sweep_all(struct exploration *exploration, uint64_t positions)
{
    const struct weft_explore_options *options = exploration->options;
    uint64_t end = positions / options->shards + (positions % options->shards >= options->shard);
    struct weft_sweep *sweep = &exploration->sweep;
    *sweep = (struct weft_sweep){.subject = &exploration->subject,
                                 .jobs = options->jobs,
                                 .run = run_trial,
                                 .finished = finished,
                                 .tick = tick};
    while (sweep->first < end && !exploration->out_of_time) {
        size_t groups = exploration->groups.count;
        sweep->end = end;
        uint64_t reached = weft_sweep_run(sweep);
        sweep->first = exploration->groups.count > groups ? settle(exploration, reached - 1)
                       : weft_interrupted()               ? UINT64_MAX
                                                          : reached;
    }
    clear_progress();
}

/* The calls of the calm run become the trials. If that run fails, it is the finding. */
static void sweep_calls(struct exploration *exploration)
{
    struct weft_plan plan = {.script = &exploration->calls,
                             .failing_calls = true,
                             .recorded = true,
                             .recording = WEFT_RECORD_FALLIBLE_CALLS};
    struct weft_trial trial;
    weft_trial_isolate(&exploration->subject, &plan, &trial);
    if (trial.result.outcome == WEFT_OUTCOME_PASS && trial.schedule.count > 0) {
        exploration->calls = trial.schedule;
        trial.schedule = (struct weft_schedule){0};
        sweep_all(exploration, WEFT_MIN(exploration->calls.count, exploration->options->seeds));
    } else {
        if (trial.result.outcome == WEFT_OUTCOME_PASS) {
            weft_result_conclude(&trial.result, WEFT_OUTCOME_SKIP,
                                 "it makes no call that can fail");
        }
        exploration->outcomes[trial.result.outcome]++;
        list(exploration, &trial.result);
        exploration->remark = trial.result;
        trial.result = (struct weft_result){0};
    }
    weft_trial_release(&trial);
}

/* Passes one run's output through, for a test suite that looks at it. */
static void show_output(struct exploration *exploration)
{
    struct weft_plan plan = {.seed = exploration->options->first_seed, .passthrough = true};
    if (exploration->groups.count > 0) {
        plan.seed = exploration->groups.items[0].first.seed;
        exploration->groups.items[0].first.output_length = 0;
    }
    struct weft_trial trial;
    weft_trial_isolate(&exploration->subject, &plan, &trial);
    weft_trial_release(&trial);
}

static void print_verdicts(struct exploration *exploration)
{
    const struct weft_scenario *scenario = exploration->subject.scenario;
    struct weft_result *remark = &exploration->remark;
    for (size_t i = 0; i < exploration->groups.count; i++) {
        struct group *group = &exploration->groups.items[i];
        if (group->runs > 1) {
            weft_result_note(&group->first, "%" PRIu64 " runs ended this way", group->runs);
        }
        weft_report_print(exploration->report, &group->first, count_runs(exploration));
    }
    if (exploration->groups.count > 0 || count_runs(exploration) == 0) {
        return;
    }
    if (!remark->scenario) {
        weft_result_init(remark, scenario, "sim",
                         exploration->options->first_seed + position_of(exploration->options, 0));
    }
    /* One shard, or a sweep cut short, cannot tell that no seed shows it. */
    if (scenario->known_failure.given && !exploration->known_failure_seen &&
        exploration->options->shards == 1 && !exploration->options->fail_calls &&
        !weft_interrupted()) {
        weft_result_fail(remark, WEFT_FAILURE_EXPECTATION,
                         "no seed showed the known failure; if it is fixed, remove known_failure");
        exploration->outcomes[WEFT_OUTCOME_PASS]--;
        exploration->outcomes[WEFT_OUTCOME_FAIL]++;
        list(exploration, remark);
    }
    weft_report_print(exploration->report, remark, count_runs(exploration));
}

/* In a process of its own, since SimGrid loads one platform for good. */
static json_t *explore_prepared(void *context)
{
    struct exploration *exploration = context;
    const struct weft_explore_options *options = exploration->options;
    char *error;
    exploration->subject.platform = weft_run_prepare(exploration->subject.scenario, &error);
    if (!exploration->subject.platform) {
        json_t *text = weft_json_text(error);
        free(error);
        return text;
    }
    exploration->listed = json_array();
    exploration->began_ns = weft_wall_clock_ns();
    if (options->fail_calls) {
        sweep_calls(exploration);
    } else {
        sweep_all(exploration, options->seeds);
    }
    if (options->show_output) {
        show_output(exploration);
    }
    print_verdicts(exploration);
    fflush(NULL);

    const uint64_t *outcomes = exploration->outcomes;
    json_t *json = json_pack("[o [I I I I] b]", exploration->listed, (json_int_t)outcomes[0],
                             (json_int_t)outcomes[1], (json_int_t)outcomes[2],
                             (json_int_t)outcomes[3], exploration->known_failure_seen);
    for (size_t i = 0; i < exploration->groups.count; i++) {
        free(exploration->groups.items[i].cause);
        weft_result_release(&exploration->groups.items[i].first);
    }
    free(exploration->groups.items);
    weft_result_release(&exploration->remark);
    weft_schedule_release(&exploration->calls);
    return json;
}

/* Equal for the shards of one sweep. */
static json_t *fingerprint(const struct exploration *exploration)
{
    char *text = weft_scenario_text(exploration->subject.scenario);
    char *whole =
        weft_string_format("%s %d %d %d %d\n%s", WEFT_VERSION, exploration->options->fail_calls,
                           exploration->options->keep_going, exploration->subject.strict,
                           weft_determinism_verified(), text);
    json_t *json = json_sprintf("%016" PRIx64, weft_hash_bytes(whole, strlen(whole)));
    free(whole);
    free(text);
    return json;
}

/* What was asked for. A sweep that only time or the program's calls limit has no `seeds`. */
static void describe_range(const struct weft_explore_options *options, json_t *sweep)
{
    if (options->fail_calls) {
        json_object_set_new(sweep, "fail_calls", json_true());
    } else {
        json_object_set_new(sweep, "first_seed", json_sprintf("%" PRIu64, options->first_seed));
    }
    if (options->seeds < UINT64_MAX - options->first_seed) {
        json_object_set_new(sweep, "seeds", json_sprintf("%" PRIu64, options->seeds));
    }
}

static void record_sweep(const struct exploration *exploration, struct weft_report *report)
{
    const struct weft_explore_options *options = exploration->options;
    const struct weft_scenario *scenario = exploration->subject.scenario;
    if (!report->extra) {
        report->extra = json_pack("{s:[]}", "sweeps");
    }
    uint64_t failed =
        exploration->outcomes[WEFT_OUTCOME_FAIL] + exploration->outcomes[WEFT_OUTCOME_ERROR];
    json_t *sweep = json_pack("{s:o, s:o}", "scenario", weft_json_text(scenario->name), "file",
                              weft_json_text(scenario->file));
    describe_range(options, sweep);
    if (exploration->outcomes[WEFT_OUTCOME_SKIP] > 0) {
        json_object_set_new(sweep, "skipped",
                            json_integer((json_int_t)exploration->outcomes[WEFT_OUTCOME_SKIP]));
    }
    json_object_update_new(
        sweep,
        json_pack("{s:I, s:I, s:I, s:i, s:i, s:b, s:o, s:o*}", "runs",
                  (json_int_t)count_runs(exploration), "failed", (json_int_t)failed, "wall_time_ns",
                  (json_int_t)(weft_wall_clock_ns() - exploration->began_ns), "shard",
                  (int)options->shard, "shards", (int)options->shards, "interrupted",
                  weft_interrupted(), "fingerprint", fingerprint(exploration), "known_failure_seen",
                  scenario->known_failure.given && !options->fail_calls
                      ? json_boolean(exploration->known_failure_seen)
                      : NULL));
    json_array_append_new(json_object_get(report->extra, "sweeps"), sweep);
}

/* Adding a listed run counts it, so the rest are counted here. */
static void collect(struct exploration *exploration, json_t *json, struct weft_report *report)
{
    for (unsigned outcome = 0; outcome < WEFT_OUTCOMES; outcome++) {
        exploration->outcomes[outcome] =
            (uint64_t)json_integer_value(json_array_get(json_array_get(json, 1), outcome));
        report->outcomes[outcome] += exploration->outcomes[outcome];
    }
    size_t i;
    json_t *entry;
    json_array_foreach(json_array_get(json, 0), i, entry) {
        struct weft_result result;
        bool whole = weft_result_from_json(&result, entry);
        WEFT_ASSERT(whole);
        report->outcomes[result.outcome]--;
        weft_report_add(report, &result);
        weft_result_release(&result);
    }
    exploration->known_failure_seen = json_is_true(json_array_get(json, 2));
    record_sweep(exploration, report);
}

bool weft_explore(const struct weft_input *input, const struct weft_scenario *scenario,
                  const struct weft_explore_options *options, struct weft_report *report)
{
    struct exploration exploration = {.subject = {scenario, NULL, input->strict, input->timeout_ns},
                                      .input = input,
                                      .options = options,
                                      .report = report,
                                      .began_ns = weft_wall_clock_ns()};
    struct weft_result casualty;
    weft_result_init(&casualty, scenario, "sim", options->first_seed);
    json_t *json = weft_isolate(explore_prepared, &exploration, 0, &casualty);
    if (json_is_array(json)) {
        collect(&exploration, json, report);
    } else if (json) {
        fputs(json_string_value(json), stderr);
    } else {
        weft_report_add(report, &casualty);
        weft_report_print(report, &casualty, 1);
    }
    bool usable = !json_is_string(json);
    json_decref(json);
    weft_result_release(&casualty);
    return usable;
}
