#include "sim/explore/anchors.h"

#include "sim/engine/hash.h"

/* The visits to one place since one send, and the head of the table of them. */
struct weft_place_tally {
    uint64_t place;
    uint64_t since;
    uint64_t sends; /* Its trail's. */
    uint32_t visits;
    UT_hash_handle hh;
};

/*
 * The sends at which one actor has made one kind of choice, with loops rolled up: coming back to a
 * site counts a turn there and forgets what lay between. Retries in one round of a program's main
 * loop thus leave the names in its later rounds alone. Also the head of the table of them.
 */
struct weft_trail {
    uint64_t owner;
    struct stop {
        const struct weft_site *site;
        uint64_t name; /* Stands for its turn, and for the stops before it. */
        bool looping;  /* It, or a stop before it, has had a second turn. */
    } *stops;
    uint64_t sends;
    size_t count;
    size_t capacity;
    UT_hash_handle hh;
};

static struct weft_trail *trail_of(const struct weft_anchors *anchors,
                                   const struct weft_actor *actor, enum weft_choice_kind kind)
{
    uint64_t owner = actor->key + kind;
    struct weft_trail *trail;
    HASH_FIND(hh, anchors->trails, &owner, sizeof owner, trail);
    return trail;
}

static uint64_t extend_trail(struct weft_anchors *anchors, const struct weft_choice *choice)
{
    const struct weft_site *site = choice->actor->site;
    struct weft_trail *trail = trail_of(anchors, choice->actor, choice->kind);
    if (!trail) {
        trail = WEFT_NEW(struct weft_trail);
        trail->owner = choice->actor->key + choice->kind;
        HASH_ADD(hh, anchors->trails, owner, sizeof trail->owner, trail);
    }
    size_t at = 0;
    while (at < trail->count && trail->stops[at].site != site) {
        at++;
    }
    bool again = at < trail->count;
    struct stop outer = at > 0 ? trail->stops[at - 1] : (struct stop){.name = trail->owner};
    bool counted = again && !(anchors->anchoring == WEFT_ANCHORING_ROUNDS && outer.looping);
    uint64_t before = counted ? trail->stops[at].name : outer.name;
    trail->count = at + 1;
    trail->sends++;
    WEFT_RESERVE(trail->stops, trail->capacity, trail->count);
    trail->stops[at] = (struct stop){site, weft_mix(before, site->key), again || outer.looping};
    return trail->stops[at].name;
}

/* The choice's tally as it is now, and in `kept` where that is stored, or NULL. */
static struct weft_place_tally tally_of(const struct weft_anchors *anchors,
                                        const struct weft_choice *choice,
                                        struct weft_place_tally **kept)
{
    const struct weft_trail *trail = trail_of(anchors, choice->actor, choice->kind);
    /* A queue pair's packets and completions count from the last request that it started. */
    trail = trail ? trail : trail_of(anchors, choice->actor, WEFT_CHOICE_FETCH_DELAY);
    struct weft_place_tally tally = {.place = weft_place_key(choice),
                                     .since = trail ? trail->stops[trail->count - 1].name : 0,
                                     .sends = trail ? trail->sends : 0};
    HASH_FIND(hh, anchors->tallies, &tally.place, sizeof tally.place, *kept);
    tally.visits = *kept && (*kept)->since == tally.since && (*kept)->sends == tally.sends
                       ? (*kept)->visits
                       : 0;
    return tally;
}

static uint64_t name(const struct weft_anchors *anchors, uint64_t key, uint32_t visit)
{
    return (weft_mix(key, visit) >> 3) * WEFT_ANCHORINGS + anchors->anchoring;
}

uint64_t weft_anchors_next(struct weft_anchors *anchors, const struct weft_choice *choice)
{
    /* A queue pair's packets answer its peer's sends too, in no fixed order with its own. */
    if (choice->kind != WEFT_CHOICE_PACKET_DELAY && weft_anchors_at_send(anchors, choice->actor)) {
        return name(anchors, extend_trail(anchors, choice), 0);
    }
    struct weft_place_tally *kept;
    struct weft_place_tally tally = tally_of(anchors, choice, &kept);
    if (!kept) {
        kept = WEFT_NEW(struct weft_place_tally);
        kept->place = tally.place;
        HASH_ADD(hh, anchors->tallies, place, sizeof kept->place, kept);
    }
    kept->since = tally.since;
    kept->sends = tally.sends;
    kept->visits = tally.visits + 1;
    return name(anchors, tally.place + tally.since, kept->visits);
}

uint64_t weft_anchors_peek(const struct weft_anchors *anchors, const struct weft_choice *choice,
                           uint32_t visits)
{
    struct weft_place_tally tally = tally_of(anchors, choice, &(struct weft_place_tally *){NULL});
    return name(anchors, tally.place + tally.since, tally.visits + visits + 1);
}

static void free_trail(struct weft_trail *trail)
{
    free(trail->stops);
    free(trail);
}

void weft_anchors_release(struct weft_anchors *anchors)
{
    WEFT_HASH_DRAIN(anchors->tallies, free);
    WEFT_HASH_DRAIN(anchors->trails, free_trail);
}
