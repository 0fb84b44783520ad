/*
 * Names for choices that outlast the removal of earlier ones. Removing a stall changes how often
 * a loop polls, and so every later index. No one way of naming suits every program.
 */
#ifndef WEFT_ANCHORS_H
#define WEFT_ANCHORS_H

#include "sim/explore/visits.h"

enum weft_anchoring {
    WEFT_ANCHORING_NONE,
    WEFT_ANCHORING_SENDS,  /* Which visit to its place it is, since which of the actor's sends. */
    WEFT_ANCHORING_VISITS, /* Which visit to its place it is, in the whole run. */
    /* As the first, but the turns of an inner loop share names, and a name means its first use. */
    WEFT_ANCHORING_ROUNDS,
};

/* Set `anchoring`, and leave the rest at zero. It serves one run. */
struct weft_anchors {
    enum weft_anchoring anchoring;
    struct weft_place_tally *tallies;
    struct weft_trail *trails;
};

/* Whether a choice of this actor's is at a send, and so renames those that follow. */
static inline bool weft_anchors_at_send(const struct weft_anchors *anchors,
                                        const struct weft_actor *actor)
{
    return (anchors->anchoring == WEFT_ANCHORING_SENDS ||
            anchors->anchoring == WEFT_ANCHORING_ROUNDS) &&
           weft_site_sends(actor->site);
}

/* Counts a choice and names it. The name is not 0, and fits 63 bits. */
uint64_t weft_anchors_next(struct weft_anchors *anchors, const struct weft_choice *choice);

/* The name of a choice that is not at a send, after `visits` more at its place and no send. */
uint64_t weft_anchors_peek(const struct weft_anchors *anchors, const struct weft_choice *choice,
                           uint32_t visits);

/* A name's remainder by this tells its anchoring. Replay files may hold names, so it is fixed. */
enum { WEFT_ANCHORINGS = 3 };

/* The way in which that name was made; none for 0. */
static inline enum weft_anchoring weft_anchoring_of(uint64_t anchor)
{
    return anchor == 0 ? WEFT_ANCHORING_NONE
                       : (enum weft_anchoring)((anchor - 1) % WEFT_ANCHORINGS + 1);
}

void weft_anchors_release(struct weft_anchors *anchors);

#endif
