/*
 * Actors, and the one function through which every open decision passes.
 *
 * A choice is keyed by its actor's name, its kind and that actor's count of that kind, so changing
 * one answer does not shift the rest. 0 is always the calm answer.
 */
#ifndef WEFT_CHOICE_H
#define WEFT_CHOICE_H

#include <stdio.h>

#include "sim/engine/engine.h"
#include "sim/engine/site.h"

enum weft_choice_kind {
    /* Answers in nanoseconds. */
    WEFT_CHOICE_STALL,        /* A process or thread pauses before a call or on waking. */
    WEFT_CHOICE_LINGER,       /* A process lets rivals arrive before it takes whichever is first. */
    WEFT_CHOICE_PACKET_DELAY, /* A packet takes longer on the wire. */
    WEFT_CHOICE_FETCH_DELAY,  /* A send queue starts a request, and reads its buffer, later. */
    WEFT_CHOICE_COMPLETION_DELAY, /* A completion appears later. */
    /* Answers that pick one of several. */
    WEFT_CHOICE_BUFFER_TIMING, /* When a buffer is read or written, between post and completion. */
    WEFT_CHOICE_UNDEFINED,     /* What fields hold that the interface leaves undefined. */
    WEFT_CHOICE_ORDER,         /* Which of several ready things goes first. */
    WEFT_CHOICE_THREAD,        /* Which thread runs next. */
    WEFT_CHOICE_WILDCARD,      /* These four are the runtime's enum weft_freedom. */
    WEFT_CHOICE_BUFFERING,
    WEFT_CHOICE_SYNCHRONISE,
    WEFT_CHOICE_REQUEST,
    /* The scenario's own randomness, which seed 0 draws too. */
    WEFT_CHOICE_FAULT,
    /* 1 fails this call. Only a strategy that was asked to fail calls answers so. */
    WEFT_CHOICE_FAIL_CALL,
    WEFT_CHOICE_KINDS,
};

/* The kinds that a seed other than 0 leaves open, as bits. */
enum { WEFT_CHOICES_PERTURBED = (1 << WEFT_CHOICE_FAIL_CALL) - 1 };

static inline bool weft_choice_is_delay(enum weft_choice_kind kind)
{
    return kind <= WEFT_CHOICE_COMPLETION_DELAY;
}

/* As replay files spell them, by kind, ending with NULL. */
extern const char *const weft_choice_names[];

/* Whatever decides or causes events: a process, a thread, a queue pair, a fault. */
struct weft_actor {
    struct weft_engine *engine;
    const char *name;
    uint64_t key; /* A hash of the name. */
    uint32_t id;  /* Counts from 0, in order of creation. */
    uint32_t node;
    struct weft_heap *heap;
    struct weft_map notes; /* What listeners keep about it: see weft_actor_note. */
    uint32_t choices[WEFT_CHOICE_KINDS];
    const struct weft_site *site; /* Where it is, and where it was before; NULL if unknown. */
    const struct weft_site *previous_site;
    /* Optional: prints a whole line for each thing that it waits on, if the run cannot finish. */
    void (*describe)(const struct weft_actor *actor, FILE *out);
    void *owner;
    /* Optional, for a thread or a queue pair: its process, in whose lane timelines show it. */
    const struct weft_actor *process;
};

#define WEFT_NO_NODE UINT32_MAX

/* The engine owns it. A name that is taken gets a suffix, "#2", to keep keys apart. */
WEFT_PRINTF(3, 4)
struct weft_actor *weft_actor_create(struct weft_engine *engine, uint32_t node, const char *format,
                                     ...);

/* The same, for one of what may be thousands of processes: it has a heap of its own, which may be
 * divided. */
struct weft_actor *weft_actor_create_housed(struct weft_engine *engine, uint32_t node,
                                            const char *name, bool divided);

/* A queue pair or the like, named as "rank 3 qp 0". The process never repeats a kind and number. */
struct weft_actor *weft_actor_create_part(struct weft_actor *process, struct weft_heap *heap,
                                          const char kind[static 3], uint32_t number);

/* A record in the actor's own heap, which is zeroed when its key is first asked for. */
static inline void *weft_actor_note(struct weft_actor *actor, uint64_t key, size_t bytes)
{
    return weft_heap_map_get(actor->heap, &actor->notes, key, bytes);
}

/* NULL past the last. */
struct weft_actor *weft_actor_at(const struct weft_engine *engine, uint32_t id);

static inline void weft_actor_visit(struct weft_actor *actor, const struct weft_site *site)
{
    actor->previous_site = actor->site;
    actor->site = site;
}

struct weft_choice {
    const struct weft_actor *actor;
    enum weft_choice_kind kind;
    uint32_t index;     /* How many of this kind the actor made before. */
    uint32_t max;       /* The largest legal answer. */
    double probability; /* For WEFT_CHOICE_FAULT: the chance of an answer other than 0. */
};

/* How many choices come before one that has yet to be made, and how many of them at its place. */
struct weft_lead {
    uint32_t choices;
    uint32_t visits;
};

struct weft_strategy {
    /* Bit 1 << kind: kinds for which it may answer other than 0. It is not asked about the rest. */
    uint32_t kinds;
    uint32_t (*decide)(struct weft_strategy *strategy, const struct weft_choice *choice);
    /* Optional: true only if a stall will get 0, given that those leading up to it all do. */
    bool (*stays_calm)(struct weft_strategy *strategy, const struct weft_choice *choice,
                       struct weft_lead lead);
};

/* `strategy` may be NULL. This changes none of its answers. */
static inline bool weft_strategy_stays_calm(struct weft_strategy *strategy,
                                            const struct weft_choice *choice, struct weft_lead lead)
{
    return !strategy || !(strategy->kinds >> choice->kind & 1) ||
           (strategy->stays_calm && strategy->stays_calm(strategy, choice, lead));
}

/* Asks the strategy, and journals an answer that is not 0. Use the two functions below. */
uint32_t weft_choice_decide(const struct weft_choice *choice);

/* Whether this run may answer other than 0, for hosts that can skip work if not. */
static inline bool weft_choice_open(const struct weft_engine *engine, enum weft_choice_kind kind)
{
    return engine->strategy->kinds >> kind & 1;
}

/* An answer from 0 to `max`. For a delay, `max` is the longest that is still legal. */
static inline uint32_t weft_choose(struct weft_actor *actor, enum weft_choice_kind kind,
                                   uint32_t max)
{
    uint32_t index = actor->choices[kind]++;
    if (max == 0 || !weft_choice_open(actor->engine, kind)) {
        return 0;
    }
    return weft_choice_decide(&(struct weft_choice){actor, kind, index, max, 0});
}

/* The same, for an actor that makes no calls itself: `site`, or NULL, gave it the work in hand. */
static inline uint32_t weft_choose_for(struct weft_actor *actor, const struct weft_site *site,
                                       enum weft_choice_kind kind, uint32_t max)
{
    const struct weft_site *own = actor->site;
    actor->site = site;
    uint32_t answer = weft_choose(actor, kind, max);
    actor->site = own;
    return answer;
}

/* The scenario's own chance: with that probability, uniform from 1 to `max`; otherwise 0. */
static inline uint32_t weft_chance(struct weft_actor *actor, double probability, uint32_t max)
{
    uint32_t index = actor->choices[WEFT_CHOICE_FAULT]++;
    return weft_choice_decide(
        &(struct weft_choice){actor, WEFT_CHOICE_FAULT, index, max, probability});
}

/* Perturbation keeps within these: one stall, and all the stalls and delays of a run. */
enum { WEFT_STALL_MAX_NS = 10000000, WEFT_PERTURBATION_BUDGET_NS = 1000000000 };

#endif
