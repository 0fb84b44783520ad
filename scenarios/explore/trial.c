#include "scenarios/explore/trial.h"

#include "core/base/assert.h"
#include "scenarios/cli/isolate.h"
#include "scenarios/coverage/session.h"
#include "scenarios/explore/schedule_json.h"
#include "scenarios/runner/hook.h"
#include "sim/explore/strategy.h"

struct watching {
    const struct weft_plan *plan;
    struct weft_trial *trial;
    struct weft_surveyor surveyor;
};

static void starting(void *context, struct weft_run *run)
{
    struct watching *watching = context;
    if (watching->plan->recorded && watching->plan->recording == WEFT_RECORD_PLACES) {
        watching->surveyor.landmarks = &watching->trial->landmarks;
        watching->surveyor.expected = watching->plan->expected;
        weft_surveyor_start(&watching->surveyor, run->world.engine);
    }
    if (watching->plan->onlooker.starting) {
        watching->plan->onlooker.starting(watching->plan->onlooker.context, run);
    }
}

static void ended(void *context, struct weft_run *run, struct weft_result *result)
{
    struct watching *watching = context;
    watching->trial->spoils_process = run->world.engine->verdict->spoils_process;
    watching->trial->landmarks_met = watching->surveyor.met;
    if (watching->plan->onlooker.ended) {
        watching->plan->onlooker.ended(watching->plan->onlooker.context, run);
    }
    /* A program may give up when a call fails, so long as it does so cleanly. */
    if (watching->plan->failing_calls && watching->plan->script &&
        watching->plan->script->count > 0 && result->outcome == WEFT_OUTCOME_FAIL &&
        (result->kind == WEFT_FAILURE_EXIT || result->kind == WEFT_FAILURE_EXPECTATION)) {
        weft_result_conclude(result, WEFT_OUTCOME_PASS, "%s", result->message);
    }
}

void weft_trial_run(const struct weft_subject *subject, const struct weft_plan *plan,
                    struct weft_trial *trial)
{
    *trial = (struct weft_trial){.survived = true};
    struct weft_strategy *seeded = weft_strategy_create(plan->seed);
    struct weft_strategy *playback = NULL;
    if (plan->script) {
        /* Hosts find call chains only when stalls are open, and failing calls needs those. */
        uint32_t kinds = plan->failing_calls ? WEFT_CHOICES_PERTURBED | 1U << WEFT_CHOICE_FAIL_CALL
                                             : seeded->kinds;
        playback = weft_playback_create(plan->script, plan->failing_calls ? seeded : NULL, kinds);
    }
    struct weft_strategy *strategy = playback ? playback : seeded;
    struct weft_strategy *recorder =
        plan->recorded
            ? weft_recorder_create(strategy, plan->recording, plan->anchoring, &trial->schedule)
            : NULL;

    struct watching watching = {plan, trial};
    struct weft_run_options options = {.seed = plan->seed,
                                       .strategy = recorder ? recorder : strategy,
                                       .calm = plan->seed == 0 && !plan->failing_calls,
                                       .strict = subject->strict,
                                       .passthrough = plan->passthrough,
                                       .trace = plan->trace,
                                       .starting = starting,
                                       .ended = ended,
                                       .context = &watching};
    weft_run_scenario(subject->scenario, subject->platform, &options, &trial->result);
    trial->spoils_process |= !weft_platform_pristine(subject->platform);

    if (recorder) {
        weft_recorder_destroy(recorder);
    }
    if (playback) {
        weft_playback_destroy(playback);
    }
    weft_strategy_destroy(seeded);
}

struct errand {
    const struct weft_subject *subject;
    const struct weft_plan *plan;
};

static json_t *run_errand(void *context)
{
    const struct errand *errand = context;
    /* Isolated runs repeat or shrink others, and would make coverage depend on what was found. */
    weft_coverage_suspend();
    struct weft_trial trial;
    weft_trial_run(errand->subject, errand->plan, &trial);
    json_t *json = json_pack(
        "[o o o I]", weft_result_to_json(&trial.result), weft_schedule_to_json(&trial.schedule),
        weft_landmarks_to_json(&trial.landmarks), (json_int_t)trial.landmarks_met);
    weft_trial_release(&trial);
    return json;
}

void weft_trial_isolate(const struct weft_subject *subject, const struct weft_plan *plan,
                        struct weft_trial *trial)
{
    *trial = (struct weft_trial){0};
    weft_result_init(&trial->result, subject->scenario, "sim", plan->seed);
    json_t *json = weft_isolate(run_errand, &(struct errand){subject, plan}, subject->timeout_ns,
                                &trial->result);
    if (json) {
        weft_result_release(&trial->result);
        bool whole = weft_result_from_json(&trial->result, json_array_get(json, 0)) &&
                     weft_schedule_from_json(&trial->schedule, json_array_get(json, 1)) &&
                     weft_landmarks_from_json(&trial->landmarks, json_array_get(json, 2));
        WEFT_ASSERT(whole);
        trial->landmarks_met = (size_t)json_integer_value(json_array_get(json, 3));
        trial->survived = true;
        json_decref(json);
    }
}

void weft_trial_release(struct weft_trial *trial)
{
    weft_result_release(&trial->result);
    weft_schedule_release(&trial->schedule);
    weft_landmarks_release(&trial->landmarks);
}
