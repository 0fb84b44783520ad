/* A schedule: the answers of one run that were not 0. And playing them back. */
#ifndef WEFT_SCHEDULE_H
#define WEFT_SCHEDULE_H

#include "sim/explore/whereabouts.h"

struct weft_decision {
    char *actor;
    enum weft_choice_kind kind;
    uint32_t index;
    uint32_t answer;
    /*
     * If not 0, it finds the choice instead of `index`: see anchors.h. Anchors hold only for one
     * build, so replay files go by index.
     */
    uint64_t anchor;
    /* The rest says what it met with, and does not affect playback. */
    uint32_t max;
    uint64_t at_ns;
    struct weft_whereabouts before; /* The call that the actor was about to make. */
    struct weft_whereabouts after;  /* The one that it had made. */
    uint32_t occurrence;            /* Of this actor, kind and pair of places, from 1; or 0. */
};

/* Zero is an empty one. It owns its strings. */
struct weft_schedule {
    struct weft_decision *decisions;
    size_t count;
    size_t capacity;
};

/* Appends a copy. */
struct weft_decision *weft_schedule_add(struct weft_schedule *schedule,
                                        const struct weft_decision *decision);

/* Leaves it empty. */
void weft_schedule_release(struct weft_schedule *schedule);

/*
 * A strategy that gives a schedule's answers, cut to what is legal. Other choices go to `fallback`,
 * or are 0 if that is NULL. `kinds` are left open, besides the schedule's own. Both outlive it.
 */
struct weft_strategy *weft_playback_create(const struct weft_schedule *schedule,
                                           struct weft_strategy *fallback, uint32_t kinds);
void weft_playback_destroy(struct weft_strategy *strategy);

#endif
