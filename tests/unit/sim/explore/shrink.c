#include "sim/explore/shrink.h"

#include "tests/unit/test.h"

static bool (*fails)(const struct weft_schedule *schedule);
static unsigned attempts;
static unsigned attempts_allowed = 1000;
static struct weft_schedule schedule;

static enum weft_attempt attempt(struct weft_shrinker *, const struct weft_schedule *candidate,
                                 struct weft_schedule *made)
{
    if (++attempts > attempts_allowed) {
        return WEFT_ATTEMPT_GIVE_UP;
    }
    if (!fails(candidate)) {
        return WEFT_ATTEMPT_DIFFERS;
    }
    for (size_t i = 0; i < candidate->count; i++) {
        weft_schedule_add(made, &candidate->decisions[i]);
    }
    return WEFT_ATTEMPT_FAILS;
}

/* Stalls of 3333 ns, with a fault's strike in every hundredth place. */
static bool shrink(uint32_t count, uint32_t fixed_kinds)
{
    for (uint32_t i = 0; i < count; i++) {
        bool fault = i % 100 == 99;
        weft_schedule_add(&schedule, &(struct weft_decision){.actor = (char[]){"one"},
                                                             .kind = fault ? WEFT_CHOICE_FAULT
                                                                           : WEFT_CHOICE_STALL,
                                                             .index = i,
                                                             .answer = fault ? 1 : 3333,
                                                             .max = fault ? 1 : WEFT_STALL_MAX_NS});
    }
    return weft_shrink(&(struct weft_shrinker){.attempt = attempt, .fixed_kinds = fixed_kinds},
                       &schedule);
}

static bool two_coincide(const struct weft_schedule *candidate)
{
    unsigned found = 0;
    for (size_t i = 0; i < candidate->count; i++) {
        const struct weft_decision *decision = &candidate->decisions[i];
        found += (decision->index == 17 || decision->index == 803) && decision->answer >= 700;
    }
    return found == 2;
}

WEFT_TEST(shrink, keeps_the_two_that_matter_and_rounds_them_down)
{
    fails = two_coincide;
    CHECK(shrink(1000, 0));
    CHECK_EQUAL(schedule.count, 2);
    CHECK_EQUAL(schedule.decisions[0].answer, 1000);
    CHECK(attempts < 100);
    weft_schedule_release(&schedule);
}

WEFT_TEST(shrink, leaves_fixed_kinds_alone)
{
    fails = two_coincide;
    CHECK(shrink(1000, 1U << WEFT_CHOICE_FAULT));
    CHECK_EQUAL(schedule.count, 12);
    weft_schedule_release(&schedule);
}

WEFT_TEST(shrink, still_fails_after_giving_up)
{
    fails = two_coincide;
    attempts_allowed = 8;
    CHECK(!shrink(1000, 0));
    CHECK(two_coincide(&schedule));
    CHECK_EQUAL(attempts, 9);
    weft_schedule_release(&schedule);
}

static bool add_up(const struct weft_schedule *candidate)
{
    uint64_t total_ns = 0;
    for (size_t i = 0; i < candidate->count; i++) {
        total_ns += candidate->decisions[i].answer;
    }
    return total_ns >= 150000;
}

WEFT_TEST(shrink, merges_short_delays_into_one)
{
    fails = add_up;
    CHECK(shrink(90, 0));
    CHECK_EQUAL(schedule.count, 1);
    CHECK_EQUAL(schedule.decisions[0].answer, 200000);
    weft_schedule_release(&schedule);
}

/* Names under which nothing fails. */
static enum weft_attempt rename_badly(struct weft_shrinker *shrinker, enum weft_anchoring,
                                      const struct weft_schedule *candidate,
                                      struct weft_schedule *made)
{
    enum weft_attempt outcome = attempt(shrinker, candidate, made);
    for (size_t i = 0; i < made->count; i++) {
        made->decisions[i].index += 1000;
    }
    return outcome;
}

static bool has_the_first_three(const struct weft_schedule *candidate)
{
    return candidate->count >= 3 && candidate->decisions[2].index == 2;
}

WEFT_TEST(shrink, keeps_its_anchors_when_others_gain_nothing)
{
    fails = has_the_first_three;
    CHECK(shrink(3, 0));
    CHECK(weft_shrink(&(struct weft_shrinker){.attempt = attempt, .reanchor = rename_badly},
                      &schedule));
    CHECK(has_the_first_three(&schedule));
    weft_schedule_release(&schedule);
}
