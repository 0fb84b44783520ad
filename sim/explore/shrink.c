#include "sim/explore/shrink.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* Beyond this many, trying each decision in turn costs more than it is likely to gain. */
    SINGLES_MAX = 48,
    SHORTEST_DELAY_NS = 100,
};

struct search {
    struct weft_shrinker *shrinker;
    struct weft_schedule *best;
    uint32_t *answers; /* A proposal: one for each of the best schedule's decisions. */
    bool given_up;
};

static bool is_fixed(const struct search *search, size_t i)
{
    return search->shrinker->fixed_kinds >> search->best->decisions[i].kind & 1;
}

static size_t count_free(const struct search *search)
{
    size_t count = 0;
    for (size_t i = 0; i < search->best->count; i++) {
        count += !is_fixed(search, i);
    }
    return count;
}

static void reset_proposal(struct search *search)
{
    for (size_t i = 0; i < search->best->count; i++) {
        search->answers[i] = search->best->decisions[i].answer;
    }
}

static void adopt(struct search *search, const struct weft_schedule *made)
{
    weft_schedule_release(search->best);
    *search->best = *made;
    reset_proposal(search);
}

/* Runs the proposal if it changes anything, and adopts it if it still fails. */
static bool try_proposal(struct search *search)
{
    struct weft_schedule candidate = {0};
    bool changed = false;
    for (size_t i = 0; i < search->best->count; i++) {
        struct weft_decision decision = search->best->decisions[i];
        if (!is_fixed(search, i)) {
            changed |= decision.answer != search->answers[i];
            decision.answer = search->answers[i];
        }
        if (decision.answer != 0) {
            weft_schedule_add(&candidate, &decision);
        }
    }
    struct weft_schedule made = {0};
    enum weft_attempt attempt = changed && !search->given_up
                                    ? search->shrinker->attempt(search->shrinker, &candidate, &made)
                                    : WEFT_ATTEMPT_DIFFERS;
    weft_schedule_release(&candidate);
    search->given_up |= attempt == WEFT_ATTEMPT_GIVE_UP;
    if (attempt == WEFT_ATTEMPT_FAILS) {
        adopt(search, &made);
    } else {
        reset_proposal(search);
    }
    return attempt == WEFT_ATTEMPT_FAILS;
}

static bool try_without_range(struct search *search, size_t first, size_t end)
{
    for (size_t i = first; i < WEFT_MIN(end, search->best->count); i++) {
        search->answers[i] = 0;
    }
    return try_proposal(search);
}

/* A run stops at its failure, so the cause is usually among its last few decisions. */
static void keep_last(struct search *search)
{
    for (size_t kept = 0; kept < search->best->count; kept = 3 * kept + 2) {
        if (try_without_range(search, 0, search->best->count - kept)) {
            return;
        }
    }
}

static void drop_kinds(struct search *search)
{
    for (unsigned kind = WEFT_CHOICE_KINDS; kind-- > 0;) {
        for (size_t i = 0; i < search->best->count; i++) {
            search->answers[i] *= search->best->decisions[i].kind != kind;
        }
        try_proposal(search);
    }
}

/* Drops ever smaller runs of decisions, the earliest first, since a cause is near its effect. */
static void drop_ranges(struct search *search)
{
    for (size_t length = (search->best->count + 1) / 2; length > 0 && !search->given_up;) {
        bool dropped = false;
        for (size_t first = 0; first < search->best->count && !search->given_up;) {
            if (try_without_range(search, first, first + length)) {
                dropped = true;
            } else {
                first += length;
            }
        }
        /* Once at single decisions, go round again for as long as that gains. */
        length = length == 1 ? dropped : WEFT_MIN(length, search->best->count + 1) / 2;
    }
}

/*
 * Many short delays often add up to what one long one would do. Tries each of the last few at its
 * longest: alone, and then in place of the other delays of its actor.
 */
static bool merge_delays(struct search *search)
{
    size_t count = search->best->count;
    size_t free_before = count_free(search);
    for (int alone = 1; alone >= 0; alone--) {
        for (size_t kept = count; kept-- > 0 && count - kept <= SINGLES_MAX;) {
            const struct weft_decision *keeper = &search->best->decisions[kept];
            if (!weft_choice_is_delay(keeper->kind)) {
                continue;
            }
            size_t dropped = 0;
            for (size_t i = 0; i < count; i++) {
                const struct weft_decision *other = &search->best->decisions[i];
                if (i != kept && weft_choice_is_delay(other->kind) &&
                    (alone || strcmp(other->actor, keeper->actor) == 0)) {
                    search->answers[i] = 0;
                    dropped++;
                }
            }
            if (dropped > 0) {
                search->answers[kept] = WEFT_MIN(keeper->max, (uint32_t)WEFT_STALL_MAX_NS);
            }
            if (try_proposal(search)) {
                return count_free(search) < free_before;
            }
        }
    }
    return false;
}

/* The next of 1, 2, 5, 10, ... below `value`. */
static uint32_t round_below(uint32_t value)
{
    uint64_t power = 1;
    while (10 * power < value) {
        power *= 10;
    }
    return (uint32_t)(5 * power < value ? 5 * power : 2 * power < value ? 2 * power : power);
}

/* Round, short delays make a story that is easier to believe. Tries big cuts before small ones. */
static void shorten_delays(struct search *search)
{
    for (size_t i = 0; i < search->best->count && search->best->count <= SINGLES_MAX; i++) {
        for (unsigned steps = 4; steps > 0;) {
            if (i >= search->best->count ||
                !weft_choice_is_delay(search->best->decisions[i].kind)) {
                break;
            }
            for (unsigned step = 0; step < steps && search->answers[i] > SHORTEST_DELAY_NS;
                 step++) {
                search->answers[i] = round_below(search->answers[i]);
            }
            steps = try_proposal(search) ? steps : steps / 2;
        }
    }
}

static void drop_decisions(struct search *search)
{
    do {
        drop_ranges(search);
    } while (merge_delays(search));
}

/* A decision may be needed only because the anchor of a later one moves without it. */
static void drop_under(struct search *search, enum weft_anchoring anchoring)
{
    struct weft_shrinker *shrinker = search->shrinker;
    struct weft_schedule *best = search->best;
    struct weft_schedule renamed = {};
    if (best->count <= 2 || search->given_up || !shrinker->reanchor ||
        shrinker->reanchor(shrinker, anchoring, best, &renamed) != WEFT_ATTEMPT_FAILS) {
        return;
    }
    /* New names may mean other choices, so only a schedule that was run under them is kept. */
    size_t count = renamed.count;
    search->best = &renamed;
    reset_proposal(search);
    keep_last(search);
    drop_decisions(search);
    search->best = best;
    if (renamed.count < count) {
        adopt(search, &renamed);
    } else {
        weft_schedule_release(&renamed);
        reset_proposal(search);
    }
}

bool weft_shrink(struct weft_shrinker *shrinker, struct weft_schedule *schedule)
{
    struct search search = {shrinker, schedule, weft_sim_calloc(schedule->count, sizeof(uint32_t)),
                            false};
    reset_proposal(&search);
    keep_last(&search);
    drop_kinds(&search);
    drop_decisions(&search);
    drop_under(&search, WEFT_ANCHORING_VISITS);
    drop_under(&search, WEFT_ANCHORING_ROUNDS);
    shorten_delays(&search);
    free(search.answers);
    return !search.given_up;
}
