/* Holds the matcher against two plain lists that are searched from the front. */
#include "core/fragment/matcher.h"

#include "core/base/random.h"
#include "tests/unit/support/fake_system.h"
#include "tests/unit/test.h"

enum { STEPS = 600, SEEDS = 60, SOURCES = 4 };

struct entry {
    bool waiting;
    bool is_message;
    struct weft_selector selector;
    struct weft_posted posted;
    struct weft_unexpected unexpected;
};

static struct fake_system fake;
static struct weft_matcher matcher;
static struct entry entries[STEPS];

static bool fits(const struct weft_selector *label, const struct weft_selector *wanted)
{
    return label->context == wanted->context &&
           (wanted->source == WEFT_ANY_SOURCE || wanted->source == label->source) &&
           (wanted->tag == WEFT_ANY_TAG ? label->tag >= 0 : wanted->tag == label->tag);
}

static struct entry *model_find(size_t count, bool message, const struct weft_selector *selector)
{
    for (size_t i = 0; i < count; i++) {
        struct entry *entry = &entries[i];
        if (entry->waiting && entry->is_message == message &&
            (message ? fits(&entry->selector, selector) : fits(selector, &entry->selector))) {
            return entry;
        }
    }
    return NULL;
}

static struct weft_selector draw(struct weft_random *random, bool wild)
{
    static const int32_t tags[] = {0, 1, 2, 64, 65536, INT32_MAX, -2, INT32_MIN};
    bool any_source = wild && weft_random_below(random, 3) == 0;
    bool any_tag = wild && weft_random_below(random, 3) == 0;
    return (struct weft_selector){
        .context = (uint32_t)weft_random_below(random, 2),
        .source = any_source ? WEFT_ANY_SOURCE : (int32_t)weft_random_below(random, SOURCES),
        .tag = any_tag ? WEFT_ANY_TAG : tags[weft_random_below(random, WEFT_COUNT_OF(tags))],
    };
}

static void take_out(struct entry *entry)
{
    entry->waiting = false;
    if (entry->is_message) {
        weft_matcher_remove_unexpected(&matcher, &entry->unexpected);
    } else {
        weft_matcher_remove_posted(&matcher, &entry->posted);
    }
}

static struct entry *find_message(const struct weft_selector *selector, uint32_t choice)
{
    fake.choice = choice;
    struct weft_unexpected *found = weft_matcher_find_unexpected(&matcher, selector);
    return found ? WEFT_CONTAINER_OF(found, struct entry, unexpected) : NULL;
}

/* The choices reach each sender's oldest message, and nothing else. */
static void check_choices(size_t count, const struct weft_selector *selector)
{
    unsigned offered = 0;
    unsigned possible = 0;
    for (int32_t source = 0; source < SOURCES; source++) {
        struct weft_selector exact = *selector;
        exact.source = source;
        possible |= (model_find(count, true, &exact) != NULL) << source;
        const struct entry *chosen = find_message(selector, (uint32_t)source);
        exact.source = chosen->selector.source;
        CHECK(chosen == model_find(count, true, &exact));
        offered |= 1U << exact.source;
    }
    CHECK_EQUAL(offered, possible);
}

static void arrive(size_t index)
{
    struct entry *message = &entries[index];
    struct entry *expected = model_find(index, false, &message->selector);
    CHECK(weft_matcher_find_posted(&matcher, &message->selector) ==
          (expected ? &expected->posted : NULL));
    if (expected) {
        take_out(expected);
    } else {
        message->waiting = weft_matcher_add_unexpected(&matcher, &message->unexpected,
                                                       &message->selector) == WEFT_OK;
    }
}

static void post(size_t index, uint32_t choice)
{
    struct entry *receive = &entries[index];
    struct entry *expected = model_find(index, true, &receive->selector);
    CHECK(find_message(&receive->selector, 0) == expected);
    if (!expected) {
        receive->waiting =
            weft_matcher_add_posted(&matcher, &receive->posted, &receive->selector) == WEFT_OK;
        return;
    }
    if (receive->selector.source == WEFT_ANY_SOURCE) {
        check_choices(index, &receive->selector);
    }
    take_out(find_message(&receive->selector, choice));
}

WEFT_TEST(fragment_matcher, agrees_with_a_simple_model)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct weft_random random = {.seed = seed};
        fake_system_init(&fake);
        fake.failing_allocation = seed % 10;
        weft_matcher_init(&matcher, &fake.system);
        for (size_t i = 0; i < STEPS; i++) {
            /* The bias swings, so that both kinds of queue fill and drain. */
            bool message = weft_random_below(&random, 10) < (i / 100 % 2 ? 2 : 8);
            entries[i] = (struct entry){.is_message = message, .selector = draw(&random, !message)};
            if (message) {
                arrive(i);
            } else {
                post(i, (uint32_t)weft_random_below(&random, SOURCES));
            }
            struct entry *victim = &entries[weft_random_below(&random, i + 1)];
            if (victim->waiting && i % 4 == 0) {
                take_out(victim);
            }
        }
        for (size_t i = 0; i < STEPS; i++) {
            if (entries[i].waiting) {
                take_out(&entries[i]);
            }
        }
        CHECK_EQUAL(matcher.queues.in_use, 0);
        weft_matcher_release(&matcher);
        CHECK_EQUAL(fake.live_allocations, 0);
    }
    CHECK(weft_probe_hits("fragment.wildcard_takes_younger") > 0);
}
