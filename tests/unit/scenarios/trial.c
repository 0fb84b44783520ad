#include "scenarios/explore/trial.h"

#include <string.h>

#include "tests/unit/test.h"

static struct weft_subject prepare(const char *text)
{
    char *error = NULL;
    struct weft_source source = {"test.yaml", "/", text, strlen(text)};
    struct weft_subject subject = {weft_scenario_load_text(&source, NULL, &error)};
    CHECK_TEXT(error ? error : "", "");
    subject.platform = weft_run_prepare(subject.scenario, &error);
    CHECK_TEXT(error ? error : "", "");
    return subject;
}

WEFT_TEST(trial, runs_that_share_a_process_have_the_digests_that_they_have_alone)
{
    struct weft_subject subject = prepare(
        "nodes: 4\n"
        "traffic: [fragment: {from: [0, 1], to: [2, 3], size: [8B, 40KiB], count: 10}]\n"
        "faults: [drop: {probability: 0.02}, degrade: {node: n1, at: 5us, fraction: 0.5}]\n");
    enum { SEEDS = 20 };
    uint64_t alone[SEEDS];
    struct weft_trial trial;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        weft_trial_isolate(&subject, &(struct weft_plan){.seed = seed}, &trial);
        alone[seed] = trial.result.digest;
        weft_trial_release(&trial);
    }
    for (uint64_t seed = SEEDS; seed-- > 0;) {
        weft_trial_run(&subject, &(struct weft_plan){.seed = seed}, &trial);
        CHECK_TEXT(trial.result.message ? trial.result.message : "", "");
        CHECK_EQUAL(trial.result.digest, alone[seed]);
        CHECK(!trial.spoils_process);
        weft_trial_release(&trial);
    }
    weft_scenario_destroy((struct weft_scenario *)subject.scenario);
}

WEFT_TEST(trial, a_bulk_flow_spoils_the_process)
{
    struct weft_subject subject = prepare("traffic: [fragment: {from: 0, to: 1, size: 1MiB}]");
    struct weft_trial trial;
    weft_trial_run(&subject, &(struct weft_plan){0}, &trial);
    CHECK(trial.spoils_process);
    weft_trial_release(&trial);
    weft_scenario_destroy((struct weft_scenario *)subject.scenario);
}
