#include "sim/explore/strategy.h"

#include "sim/explore/recorder.h"
#include "tests/unit/test.h"

/* Asks for stalls at three sites in turn, and returns their total. */
static uint64_t total_stall_ns(struct weft_strategy *strategy, unsigned count, uint32_t max)
{
    struct weft_engine *engine = weft_engine_create(strategy);
    struct weft_actor *actor = weft_actor_create(engine, 0, "walker");
    static const char *const calls[] = {"a", "b", "c"};
    uint64_t total_ns = 0;
    uint32_t longest_ns = 0;
    for (unsigned i = 0; i < count; i++) {
        weft_actor_visit(actor, weft_site_get(engine, calls[i % 3], NULL, 0));
        uint32_t stall_ns = weft_choose(actor, WEFT_CHOICE_STALL, max);
        longest_ns = WEFT_MAX(longest_ns, stall_ns);
        total_ns += stall_ns;
    }
    CHECK(longest_ns <= WEFT_MIN(max, (uint32_t)WEFT_STALL_MAX_NS));
    weft_engine_destroy(engine);
    return total_ns;
}

WEFT_TEST(strategy, stalls_keep_within_their_limits_and_seed_0_has_none)
{
    unsigned stalling = 0;
    for (uint64_t seed = 0; seed <= 100; seed++) {
        struct weft_strategy *strategy = weft_strategy_create(seed);
        uint64_t total_ns = total_stall_ns(strategy, 10000, seed % 7 ? UINT32_MAX : 500);
        CHECK(total_ns <= (seed == 0 ? 0 : WEFT_PERTURBATION_BUDGET_NS));
        stalling += total_ns > 0;
        weft_strategy_destroy(strategy);
    }
    CHECK(stalling > 40);
}

WEFT_TEST(strategy, seed_0_draws_the_scenarios_faults_at_their_rate)
{
    struct weft_strategy *strategy = weft_strategy_create(0);
    struct weft_engine *engine = weft_engine_create(strategy);
    struct weft_actor *fault = weft_actor_create(engine, 0, "drop");
    unsigned struck = 0;
    for (int i = 0; i < 20000; i++) {
        struck += weft_chance(fault, 0.05, 1);
    }
    CHECK_NEAR(struck, 1000, 100);
    weft_engine_destroy(engine);
    weft_strategy_destroy(strategy);
}

WEFT_TEST(strategy, playback_gives_what_was_recorded)
{
    for (uint64_t seed = 1; seed <= 20; seed++) {
        struct weft_schedule schedule = {0};
        struct weft_strategy *seeded = weft_strategy_create(seed);
        struct weft_strategy *recorder =
            weft_recorder_create(seeded, WEFT_RECORD_PLACES, WEFT_ANCHORING_NONE, &schedule);
        uint64_t total_ns = total_stall_ns(recorder, 300, UINT32_MAX);
        struct weft_strategy *playback = weft_playback_create(&schedule, NULL, 0);
        CHECK_EQUAL(total_stall_ns(playback, 300, UINT32_MAX), total_ns);
        CHECK_EQUAL(total_stall_ns(playback, 300, 1), schedule.count);
        for (size_t i = 0; i < schedule.count; i++) {
            const struct weft_decision *decision = &schedule.decisions[i];
            CHECK_EQUAL(decision->before.call[0], 'a' + decision->index % 3);
        }
        weft_playback_destroy(playback);
        weft_recorder_destroy(recorder);
        weft_strategy_destroy(seeded);
        weft_schedule_release(&schedule);
    }
}

/* Walks round three sites, and before each turn asks which of its stalls will stay calm. */
static unsigned count_kept_promises(struct weft_strategy *strategy)
{
    static const char *const calls[] = {"send", "poll", "poll", "poll"};
    struct weft_engine *engine = weft_engine_create(strategy);
    struct weft_actor *actor = weft_actor_create(engine, 0, "walker");
    unsigned kept = 0;
    for (unsigned turn = 0; turn < 200; turn++) {
        weft_actor_visit(actor, weft_site_get(engine, calls[0], NULL, 0));
        engine->now_ns += 1000 + weft_choose(actor, WEFT_CHOICE_STALL, WEFT_STALL_MAX_NS);
        struct weft_actor ahead = *actor;
        uint32_t promised = 0;
        for (bool calm = true; calm && promised < 3; promised += calm) {
            weft_actor_visit(&ahead, weft_site_get(engine, calls[1 + promised], NULL, 0));
            struct weft_choice choice = {&ahead, WEFT_CHOICE_STALL,
                                         ahead.choices[WEFT_CHOICE_STALL]++, WEFT_STALL_MAX_NS, 0};
            calm = weft_strategy_stays_calm(strategy, &choice,
                                            (struct weft_lead){promised, promised == 2});
        }
        for (uint32_t i = 0; i < 3; i++) {
            weft_actor_visit(actor, weft_site_get(engine, calls[1 + i], NULL, 0));
            uint32_t stall_ns = weft_choose(actor, WEFT_CHOICE_STALL, WEFT_STALL_MAX_NS);
            CHECK(i >= promised || stall_ns == 0);
            engine->now_ns += stall_ns;
        }
        kept += promised;
    }
    weft_engine_destroy(engine);
    return kept;
}

WEFT_TEST(strategy, a_stall_that_was_to_stay_calm_does_when_seeded_and_when_played_back)
{
    static const enum weft_anchoring anchorings[] = {WEFT_ANCHORING_NONE, WEFT_ANCHORING_SENDS,
                                                     WEFT_ANCHORING_VISITS, WEFT_ANCHORING_ROUNDS};
    unsigned kept = 0;
    for (uint64_t seed = 1; seed <= 60; seed++) {
        struct weft_schedule schedule = {0};
        struct weft_strategy *seeded = weft_strategy_create(seed);
        struct weft_strategy *recorder = weft_recorder_create(
            seeded, WEFT_RECORD_ANSWERS, anchorings[seed % WEFT_COUNT_OF(anchorings)], &schedule);
        unsigned kept_when_seeded = count_kept_promises(recorder);
        struct weft_strategy *playback =
            weft_playback_create(&schedule, NULL, WEFT_CHOICES_PERTURBED);
        CHECK(count_kept_promises(playback) >= kept_when_seeded);
        kept += kept_when_seeded;
        weft_playback_destroy(playback);
        weft_recorder_destroy(recorder);
        weft_strategy_destroy(seeded);
        weft_schedule_release(&schedule);
    }
    CHECK(kept > 60 * 200);
}
