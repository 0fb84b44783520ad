#include "sim/explore/schedule.h"

#include "sim/engine/hash.h"
#include "sim/explore/anchors.h"
#include "sim/explore/strategy.h"

static char *copy_text(const char *text)
{
    return text ? weft_need(strdup(text)) : NULL;
}

static struct weft_whereabouts copy_whereabouts(struct weft_whereabouts from)
{
    return (struct weft_whereabouts){copy_text(from.call), copy_text(from.function),
                                     copy_text(from.text)};
}

struct weft_decision *weft_schedule_add(struct weft_schedule *schedule,
                                        const struct weft_decision *decision)
{
    WEFT_RESERVE(schedule->decisions, schedule->capacity, schedule->count + 1);
    struct weft_decision *copy = &schedule->decisions[schedule->count++];
    *copy = *decision;
    copy->actor = copy_text(decision->actor);
    copy->before = copy_whereabouts(decision->before);
    copy->after = copy_whereabouts(decision->after);
    return copy;
}

void weft_schedule_release(struct weft_schedule *schedule)
{
    for (size_t i = 0; i < schedule->count; i++) {
        free(schedule->decisions[i].actor);
        weft_whereabouts_release(&schedule->decisions[i].before);
        weft_whereabouts_release(&schedule->decisions[i].after);
    }
    free(schedule->decisions);
    *schedule = (struct weft_schedule){0};
}

struct answer {
    uint64_t key;
    uint32_t value;
    UT_hash_handle hh;
};

struct playback {
    struct weft_strategy strategy;
    struct weft_strategy *fallback;
    struct weft_anchors anchors;
    struct answer *table;
    struct answer answers[];
};

/* `anchor` is 0 if the schedule goes by index. */
static struct answer *answer_for(const struct playback *playback, const struct weft_choice *choice,
                                 uint64_t anchor)
{
    uint64_t key =
        anchor ? anchor : weft_choice_key(choice->actor->key, choice->kind, choice->index);
    struct answer *answer;
    HASH_FIND(hh, playback->table, &key, sizeof key, answer);
    return answer;
}

static uint32_t play(struct weft_strategy *strategy, const struct weft_choice *choice)
{
    struct playback *playback = WEFT_CONTAINER_OF(strategy, struct playback, strategy);
    struct weft_anchors *anchors = &playback->anchors;
    struct answer *answer =
        answer_for(playback, choice, anchors->anchoring ? weft_anchors_next(anchors, choice) : 0);
    if (!answer) {
        return weft_strategy_ask(playback->fallback, choice);
    }
    if (anchors->anchoring == WEFT_ANCHORING_ROUNDS) {
        HASH_DELETE(hh, playback->table, answer);
    }
    return WEFT_MIN(answer->value, choice->max);
}

static bool stays_calm(struct weft_strategy *strategy, const struct weft_choice *choice,
                       struct weft_lead lead)
{
    const struct playback *playback = WEFT_CONTAINER_OF(strategy, struct playback, strategy);
    const struct weft_anchors *anchors = &playback->anchors;
    if (weft_anchors_at_send(anchors, choice->actor)) {
        return false;
    }
    return !answer_for(playback, choice,
                       anchors->anchoring ? weft_anchors_peek(anchors, choice, lead.visits) : 0) &&
           weft_strategy_stays_calm(playback->fallback, choice, lead);
}

struct weft_strategy *weft_playback_create(const struct weft_schedule *schedule,
                                           struct weft_strategy *fallback, uint32_t kinds)
{
    struct playback *playback =
        weft_sim_calloc(1, sizeof *playback + schedule->count * sizeof(struct answer));
    playback->strategy =
        (struct weft_strategy){kinds | (fallback ? fallback->kinds : 0), play, stays_calm};
    playback->fallback = fallback;
    for (size_t i = 0; i < schedule->count; i++) {
        const struct weft_decision *decision = &schedule->decisions[i];
        struct answer *answer = &playback->answers[i];
        playback->anchors.anchoring = weft_anchoring_of(decision->anchor);
        answer->key =
            decision->anchor
                ? decision->anchor
                : weft_choice_key(weft_hash_bytes(decision->actor, strlen(decision->actor)),
                                  decision->kind, decision->index);
        answer->value = decision->answer;
        HASH_ADD(hh, playback->table, key, sizeof answer->key, answer);
        playback->strategy.kinds |= 1U << decision->kind;
    }
    return &playback->strategy;
}

void weft_playback_destroy(struct weft_strategy *strategy)
{
    struct playback *playback = WEFT_CONTAINER_OF(strategy, struct playback, strategy);
    HASH_CLEAR(hh, playback->table);
    weft_anchors_release(&playback->anchors);
    free(playback);
}
