#include "sim/explore/strategy.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/random.h"
#include "sim/explore/visits.h"

/*
 * Uniform noise spends a run's budget on its commonest calls and hides races by slowing both
 * sides. So each seed follows one tactic, which leaves most of the run alone.
 */
enum tactic {
    SPARSE,     /* A stall or two, at calls that are still new, with all else calm. */
    LAGGARD,    /* One process in a few stalls at its calls, and the others run ahead. */
    RARE_SITES, /* Delay at some places the first few times they are reached. */
    HOT_SITES,  /* Delay nearly every time at a few places, so that two stalls can coincide. */
    PRIORITIES, /* PCT: slow the process of lowest priority, which changes from time to time. */
    AMBUSH,     /* When any process reaches a new place, disturb everything for a moment. */
    BURSTS,     /* Disturb everything now and then, which leaves budget for long delays late on. */
    SLOW_PATHS, /* Delay the requests, packets or completions of a few queue pairs. */
    DUETS,      /* Hold one actor up, and meanwhile hold another up for longer, again and again. */
    NOISE,      /* A little of everything. */
};

/* Seeds take these in turn, so that any ten in a row try every tactic. */
static const enum tactic rota[] = {AMBUSH,  SPARSE, SLOW_PATHS, HOT_SITES,  PRIORITIES,
                                   LAGGARD, NOISE,  BURSTS,     RARE_SITES, DUETS};

/* Keeps the seed's uses apart. */
enum purpose { FOR_SETTINGS, FOR_CHOICE, FOR_PLACE, FOR_ACTOR, FOR_KIND, FOR_LENGTH, FOR_EPOCH };

enum { JITTER_NS = 64, DUET_BITS = 16, LONG_BITS = 19, EPOCH_BITS_MAX = 13, LAGGARD_TURNS = 4 };

/*
 * In choices of a delay: how long an ambush or a burst lasts, and a lull that makes a place rare.
 */
enum { FLURRY_STEPS = 32, LULL_STEPS = 256 };

/* Where an actor has no sites, its first few choices are at one place but serve different ends. */
enum { SCATTER_VISITS = 4, SCATTER_BITS_MAX = 21, SCATTER_OCTAVES = 14 };

struct place {
    uint64_t key;
    uint32_t visits; /* Counting this one. */
    uint64_t step;   /* At which it is reached. */
};

struct duet {
    const struct weft_actor *leader; /* NULL once another has joined it. */
    uint64_t length_ns;              /* Of the leader's delay. */
    uint64_t ends_ns;
    uint64_t count;
};

struct seeded {
    struct weft_strategy strategy;
    uint64_t seed;
    enum tactic tactic;
    double share;              /* Of the places or actors that the tactic picks. */
    unsigned length_bits;      /* Delays are near 2 to this power, in nanoseconds. */
    unsigned epoch_bits;       /* Picks are made afresh after 2 to this power of choices. */
    uint64_t budget_ns;        /* What is left. */
    uint64_t steps;            /* Choices of a delay so far. */
    uint64_t ambush_ends;      /* The step at which the current ambush is over. */
    uint64_t novelty;          /* The step at which a place was last new. */
    uint64_t rarity_ends;      /* As `ambush_ends`, for a place that was new after a lull. */
    uint64_t callers;          /* How many processes have made a call so far. */
    struct duet duet;          /* The latest. */
    struct weft_visits *roles; /* By actor: 1 for a caller, and 2 for one that lags. */
    struct weft_visits *visits;
    struct weft_visits *delays; /* Given so far, by place. */
};

static uint64_t draw(const struct seeded *seeded, enum purpose purpose, uint64_t key)
{
    return weft_mix(weft_mix(seeded->seed, purpose), key);
}

static bool picks(const struct seeded *seeded, enum purpose purpose, uint64_t key, double share)
{
    return weft_unit_interval(draw(seeded, purpose, key)) < share;
}

/* Each seed leaves some kinds calm, and pushes others to the limit. */
static double rate_of(const struct seeded *seeded, enum weft_choice_kind kind)
{
    static const double rates[] = {0, 0.1, 0.5, 0.5, 1};
    return rates[draw(seeded, FOR_KIND, kind) % WEFT_COUNT_OF(rates)];
}

/* Seeds give the laggard's part to each of the first few processes in turn. */
static void cast(struct seeded *seeded, const struct weft_actor *actor)
{
    if (weft_visits_count(seeded->roles, actor->key) == 0) {
        weft_visits_add(&seeded->roles, actor->key);
        if (seeded->callers++ % LAGGARD_TURNS ==
            seeded->seed / WEFT_COUNT_OF(rota) % LAGGARD_TURNS) {
            weft_visits_add(&seeded->roles, actor->key);
        }
    }
}

static bool lags(const struct seeded *seeded, const struct weft_actor *actor)
{
    return weft_visits_count(seeded->roles, actor->key) == 2;
}

static void note_new_place(struct seeded *seeded, const struct weft_choice *choice)
{
    seeded->ambush_ends = seeded->steps + FLURRY_STEPS;
    if (seeded->steps > seeded->novelty + LULL_STEPS || seeded->steps < seeded->rarity_ends) {
        seeded->rarity_ends = seeded->ambush_ends;
    }
    seeded->novelty = seeded->steps;
    if (choice->kind == WEFT_CHOICE_STALL && choice->actor->site) {
        cast(seeded, choice->actor);
    }
}

static bool duet_under_way(const struct seeded *seeded, const struct weft_choice *choice)
{
    return choice->actor->engine->now_ns < seeded->duet.ends_ns;
}

/* Tactics that wait for new places have nothing else to do during a lull. */
static bool plays_duet(const struct seeded *seeded, const struct weft_choice *choice,
                       const struct place *place)
{
    bool waits =
        seeded->tactic == SPARSE || seeded->tactic == RARE_SITES || seeded->tactic == AMBUSH;
    bool starts = seeded->tactic == DUETS || (waits && place->step > seeded->novelty + LULL_STEPS);
    return choice->kind != WEFT_CHOICE_LINGER &&
           (duet_under_way(seeded, choice) || (starts && place->step >= seeded->rarity_ends));
}

static bool is_around_send(const struct weft_actor *actor)
{
    bool returned = actor->site && strcmp(actor->site->call, WEFT_SITE_RETURN) == 0;
    return weft_site_sends(returned ? actor->previous_site : actor->site);
}

/* Others see a process mostly by what it sends, so the stalls that matter are mostly there. */
static double duet_urge(const struct seeded *seeded, const struct weft_choice *choice)
{
    const struct duet *duet = &seeded->duet;
    bool under_way = duet_under_way(seeded, choice);
    if (under_way && (!duet->leader || duet->leader == choice->actor)) {
        return 0;
    }
    double chance = choice->kind != WEFT_CHOICE_STALL ? 0.01
                    : is_around_send(choice->actor)   ? 0.25
                                                      : 0.04;
    return under_way ? 2 * chance : chance;
}

/*
 * Set-up and tear-down happen once, so one delay there must outlast all those around it. That is
 * likeliest when many are given, with lengths that differ widely.
 */
static bool scatters(const struct seeded *seeded, const struct weft_choice *choice,
                     const struct place *place)
{
    return place->visits <= (choice->actor->site ? 1 : SCATTER_VISITS) &&
           (seeded->tactic == SLOW_PATHS || seeded->tactic == NOISE || seeded->tactic == BURSTS);
}

/* The chance that the seed's tactic gives this delay. */
static double urge(const struct seeded *seeded, const struct weft_choice *choice,
                   const struct place *place)
{
    bool stall = choice->kind == WEFT_CHOICE_STALL;
    uint64_t epoch = draw(seeded, FOR_EPOCH, place->step >> seeded->epoch_bits);
    if (choice->kind == WEFT_CHOICE_LINGER) {
        return rate_of(seeded, choice->kind);
    }
    /* A path first taken deep into a run gets one chance, so every tactic makes use of it. */
    if (place->step < seeded->rarity_ends && place->visits == 1) {
        return 0.5;
    }
    if (plays_duet(seeded, choice, place)) {
        return duet_urge(seeded, choice);
    }
    if (place->step < seeded->rarity_ends) {
        return seeded->tactic == AMBUSH ? 0.4 : seeded->share;
    }
    if (scatters(seeded, choice, place)) {
        return !stall ? 0.5 : seeded->tactic == SLOW_PATHS ? 0 : seeded->share;
    }
    switch (seeded->tactic) {
    case SPARSE:
        return stall && choice->actor->site ? seeded->share / 3 / place->visits / place->visits : 0;
    case LAGGARD:
        return stall && choice->actor->site && lags(seeded, choice->actor)
                   ? WEFT_MAX(1.0 / place->visits, seeded->share)
                   : 0;
    case RARE_SITES:
        return picks(seeded, FOR_PLACE, place->key, stall ? 2 * seeded->share : seeded->share)
                   ? 1.0 / place->visits
                   : 0;
    case HOT_SITES:
        return picks(seeded, FOR_PLACE, place->key + epoch, seeded->share) ? 0.75 : 0;
    case PRIORITIES:
        return stall && picks(seeded, FOR_ACTOR, choice->actor->key + epoch, 1.0 / 3) ? 0.5 : 0;
    case AMBUSH:
        return place->step < seeded->ambush_ends ? seeded->share : 0;
    case BURSTS:
        /* They thin out as the run goes on, since its length is not known. */
        return picks(seeded, FOR_EPOCH, ~(place->step / FLURRY_STEPS),
                     1 / (2 + (double)place->step / 2000))
                   ? seeded->share
                   : 0;
    case SLOW_PATHS:
        return !stall && picks(seeded, FOR_ACTOR, choice->actor->key + choice->kind + epoch, 0.4)
                   ? 2 * seeded->share
                   : 0;
    case DUETS:
    case NOISE:
        break;
    }
    return seeded->share / 2;
}

/* Delays get shorter as `earlier` ones mount up, so that the budget lasts a long run. */
static uint64_t fair_length_ns(const struct seeded *seeded, unsigned bits, uint64_t earlier,
                               uint64_t random)
{
    uint64_t scale_ns = WEFT_MIN(UINT64_C(1) << bits, seeded->budget_ns / (32 + 16 * earlier));
    return scale_ns / 2 + (random & UINT32_MAX) % (scale_ns + 1);
}

static uint64_t solo_length_ns(struct seeded *seeded, const struct weft_choice *choice,
                               const struct place *place, uint64_t random)
{
    /* Places differ in length too, so that one stall can outlast another. */
    uint64_t spread = draw(seeded, FOR_LENGTH, place->key);
    unsigned bits = scatters(seeded, choice, place)
                        ? SCATTER_BITS_MAX - draw(seeded, FOR_LENGTH, random) % SCATTER_OCTAVES
                        : seeded->length_bits - 1 + spread % 3;
    if (choice->kind == WEFT_CHOICE_LINGER || seeded->tactic == LAGGARD) {
        bits = WEFT_MAX(bits, (unsigned)LONG_BITS);
    }
    return fair_length_ns(seeded, bits, weft_visits_add(&seeded->delays, place->key), random);
}

/* Starts a duet, or joins the one under way for long enough that its leader gets well ahead. */
static uint64_t duet_length_ns(struct seeded *seeded, const struct weft_choice *choice,
                               uint64_t random)
{
    struct duet *duet = &seeded->duet;
    uint64_t now_ns = choice->actor->engine->now_ns;
    if (duet_under_way(seeded, choice)) {
        duet->leader = NULL;
        duet->ends_ns += duet->length_ns / 2;
    } else {
        unsigned bits = WEFT_MAX(seeded->length_bits, (unsigned)DUET_BITS);
        duet->leader = choice->actor;
        uint64_t length_ns = fair_length_ns(seeded, bits, ++duet->count, random);
        uint64_t most_ns = WEFT_MIN(choice->max, (uint32_t)WEFT_STALL_MAX_NS / 2);
        duet->length_ns = WEFT_MIN(length_ns, most_ns);
        duet->ends_ns = now_ns + duet->length_ns;
    }
    return duet->ends_ns - now_ns;
}

static uint32_t decide_delay(struct seeded *seeded, const struct weft_choice *choice,
                             uint64_t random)
{
    uint64_t key = weft_place_key(choice);
    struct place place = {key, weft_visits_add(&seeded->visits, key), ++seeded->steps};
    if (place.visits == 1) {
        note_new_place(seeded, choice);
    }
    double roll = weft_unit_interval(random);
    uint64_t length_ns = 0;
    if (roll < urge(seeded, choice, &place)) {
        length_ns = plays_duet(seeded, choice, &place)
                        ? duet_length_ns(seeded, choice, random)
                        : solo_length_ns(seeded, choice, &place, random);
    } else if (choice->kind == WEFT_CHOICE_PACKET_DELAY && roll * place.visits < 0.5) {
        /* Breaks ties differently in every seed, whatever its tactic finds to do. */
        length_ns = 1 + random % JITTER_NS;
    }
    length_ns = WEFT_MIN(length_ns, WEFT_MIN(seeded->budget_ns, (uint64_t)WEFT_STALL_MAX_NS));
    length_ns = WEFT_MIN(length_ns, choice->max);
    seeded->budget_ns -= length_ns;
    return (uint32_t)length_ns;
}

static uint32_t decide_option(const struct seeded *seeded, const struct weft_choice *choice,
                              uint64_t random)
{
    return weft_unit_interval(random) < rate_of(seeded, choice->kind)
               ? 1 + (uint32_t)random % choice->max
               : 0;
}

uint64_t weft_choice_key(uint64_t actor_key, enum weft_choice_kind kind, uint32_t index)
{
    return weft_mix(actor_key, (uint64_t)kind << 32 | index);
}

static uint64_t draw_for(const struct seeded *seeded, const struct weft_choice *choice)
{
    return draw(seeded, FOR_CHOICE,
                weft_choice_key(choice->actor->key, choice->kind, choice->index));
}

static bool stays_calm(struct weft_strategy *strategy, const struct weft_choice *choice,
                       struct weft_lead lead)
{
    const struct seeded *seeded = WEFT_CONTAINER_OF(strategy, struct seeded, strategy);
    uint64_t key = weft_place_key(choice);
    struct place place = {key, weft_visits_count(seeded->visits, key) + lead.visits + 1,
                          seeded->steps + lead.choices + 1};
    /* A new place changes the odds of what follows. */
    return place.visits > 1 &&
           weft_unit_interval(draw_for(seeded, choice)) >= urge(seeded, choice, &place);
}

static uint32_t decide(struct weft_strategy *strategy, const struct weft_choice *choice)
{
    struct seeded *seeded = WEFT_CONTAINER_OF(strategy, struct seeded, strategy);
    uint64_t random = draw_for(seeded, choice);
    if (choice->kind == WEFT_CHOICE_FAULT) {
        bool happens = choice->max > 0 && weft_unit_interval(random) < choice->probability;
        return happens ? 1 + (uint32_t)random % choice->max : 0;
    }
    return weft_choice_is_delay(choice->kind) ? decide_delay(seeded, choice, random)
                                              : decide_option(seeded, choice, random);
}

struct weft_strategy *weft_strategy_create(uint64_t seed)
{
    static const double shares[] = {0.05, 0.1, 0.2, 0.3};
    /* From half a microsecond up. Mostly long, since a long delay usually does what a short one
     * does. */
    static const uint8_t length_bits[] = {9, 12, 14, 16, 17, 18, 19, 20, 21, 22, 23, 23};
    struct seeded *seeded = WEFT_NEW(struct seeded);
    seeded->strategy.decide = decide;
    seeded->strategy.stays_calm = stays_calm;
    seeded->strategy.kinds = seed == 0 ? 1U << WEFT_CHOICE_FAULT : WEFT_CHOICES_PERTURBED;
    seeded->seed = seed;
    seeded->tactic = rota[seed % WEFT_COUNT_OF(rota)];
    seeded->budget_ns = WEFT_PERTURBATION_BUDGET_NS;

    struct weft_random settings = {.seed = draw(seeded, FOR_SETTINGS, 0)};
    seeded->share = shares[weft_random_below(&settings, WEFT_COUNT_OF(shares))];
    seeded->length_bits = length_bits[weft_random_below(&settings, WEFT_COUNT_OF(length_bits))];
    seeded->epoch_bits = 4 + (unsigned)weft_random_below(&settings, EPOCH_BITS_MAX - 3);
    return &seeded->strategy;
}

void weft_strategy_destroy(struct weft_strategy *strategy)
{
    struct seeded *seeded = WEFT_CONTAINER_OF(strategy, struct seeded, strategy);
    weft_visits_destroy(seeded->roles);
    weft_visits_destroy(seeded->visits);
    weft_visits_destroy(seeded->delays);
    free(seeded);
}
