#include "sim/explore/recorder.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/random.h"
#include "sim/explore/anchors.h"
#include "sim/explore/strategy.h"
#include "sim/explore/visits.h"

struct recorder {
    struct weft_strategy strategy;
    struct weft_strategy *recorded;
    enum weft_recording recording;
    struct weft_schedule *schedule;
    struct weft_gazetteer *gazetteer;
    struct weft_visits *visits;
    struct weft_anchors anchors;
};

static uint64_t mix_text(uint64_t key, const char *text)
{
    return weft_mix(key, text ? weft_hash_bytes(text, strlen(text)) : 0);
}

/* Counts by names rather than addresses, as a scenario that aims at this decision will. */
static uint32_t count_occurrence(struct recorder *recorder, const struct weft_decision *decision)
{
    uint64_t key = mix_text(decision->kind, decision->actor);
    key = mix_text(mix_text(key, decision->before.call), decision->before.function);
    return weft_visits_add(&recorder->visits, mix_text(key, decision->after.call));
}

static uint32_t record(struct weft_strategy *strategy, const struct weft_choice *choice)
{
    struct recorder *recorder = WEFT_CONTAINER_OF(strategy, struct recorder, strategy);
    const struct weft_actor *actor = choice->actor;
    uint32_t answer = weft_strategy_ask(recorder->recorded, choice);
    struct weft_decision decision = {.actor = (char *)actor->name,
                                     .kind = choice->kind,
                                     .index = choice->index,
                                     .answer = answer,
                                     .max = choice->max,
                                     .at_ns = actor->engine->now_ns};
    if (recorder->anchors.anchoring) {
        decision.anchor = weft_anchors_next(&recorder->anchors, choice);
    } else if (recorder->recording != WEFT_RECORD_ANSWERS) {
        decision.before = *weft_gazetteer_find(&recorder->gazetteer, actor->site);
        decision.after = *weft_gazetteer_find(&recorder->gazetteer, actor->previous_site);
        decision.occurrence = count_occurrence(recorder, &decision);
    }
    if (recorder->recording == WEFT_RECORD_FALLIBLE_CALLS) {
        decision.answer = choice->kind == WEFT_CHOICE_FAIL_CALL &&
                          (!actor->site || decision.occurrence <= WEFT_FAILURES_PER_PLACE);
    }
    if (decision.answer != 0) {
        weft_schedule_add(recorder->schedule, &decision);
    }
    return answer;
}

static bool stays_calm(struct weft_strategy *strategy, const struct weft_choice *choice,
                       struct weft_lead lead)
{
    return weft_strategy_stays_calm(
        WEFT_CONTAINER_OF(strategy, struct recorder, strategy)->recorded, choice, lead);
}

struct weft_strategy *weft_recorder_create(struct weft_strategy *strategy,
                                           enum weft_recording recording,
                                           enum weft_anchoring anchoring,
                                           struct weft_schedule *schedule)
{
    struct recorder *recorder = WEFT_NEW(struct recorder);
    *recorder = (struct recorder){.strategy = {strategy->kinds, record, stays_calm},
                                  .recorded = strategy,
                                  .recording = recording,
                                  .schedule = schedule,
                                  .anchors.anchoring = anchoring};
    return &recorder->strategy;
}

void weft_recorder_destroy(struct weft_strategy *strategy)
{
    struct recorder *recorder = WEFT_CONTAINER_OF(strategy, struct recorder, strategy);
    weft_gazetteer_destroy(recorder->gazetteer);
    weft_visits_destroy(recorder->visits);
    weft_anchors_release(&recorder->anchors);
    free(recorder);
}
