/* The strategy that derives a run's choices from its seed. */
#ifndef WEFT_STRATEGY_H
#define WEFT_STRATEGY_H

#include "sim/engine/choice.h"

/*
 * Seed 0 is the calm schedule, in which only the scenario's own faults are random. Any other also
 * perturbs, within WEFT_PERTURBATION_BUDGET_NS in all. A strategy serves one run.
 */
struct weft_strategy *weft_strategy_create(uint64_t seed);
void weft_strategy_destroy(struct weft_strategy *strategy);

/* For a strategy that wraps another, which may be NULL: that one's answer. */
static inline uint32_t weft_strategy_ask(struct weft_strategy *strategy,
                                         const struct weft_choice *choice)
{
    return strategy && strategy->kinds >> choice->kind & 1 ? strategy->decide(strategy, choice) : 0;
}

/* One number for a choice's whole key. */
uint64_t weft_choice_key(uint64_t actor_key, enum weft_choice_kind kind, uint32_t index);

#endif
