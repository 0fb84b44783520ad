/* Cuts a failing schedule down to the few decisions that matter, by setting others back to 0. */
#ifndef WEFT_SHRINK_H
#define WEFT_SHRINK_H

#include "sim/explore/anchors.h"
#include "sim/explore/schedule.h"

enum weft_attempt { WEFT_ATTEMPT_FAILS, WEFT_ATTEMPT_DIFFERS, WEFT_ATTEMPT_GIVE_UP };

struct weft_shrinker {
    /*
     * Runs `candidate`. If that fails in the same way, fills the empty `made` with the decisions
     * that it really used.
     */
    enum weft_attempt (*attempt)(struct weft_shrinker *shrinker,
                                 const struct weft_schedule *candidate, struct weft_schedule *made);
    /* Optional: the same, but what is made has anchors of that kind, not of the candidate's. */
    enum weft_attempt (*reanchor)(struct weft_shrinker *shrinker, enum weft_anchoring anchoring,
                                  const struct weft_schedule *candidate,
                                  struct weft_schedule *made);
    uint32_t fixed_kinds; /* Bit 1 << kind: decisions to leave as they are. */
};

/* `schedule` fails, before and after. Returns false if the shrinker gave up on the way. */
bool weft_shrink(struct weft_shrinker *shrinker, struct weft_schedule *schedule);

#endif
