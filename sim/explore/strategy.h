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

/* Whether it may perturb. If so, add WEFT_PERTURBATION_BUDGET_NS to the run's time limit. */
static inline bool weft_strategy_perturbs(const struct weft_strategy *strategy)
{
    return strategy->kinds >> WEFT_CHOICE_STALL & 1;
}

/* The name of the way in which a seed mainly perturbs. */
const char *weft_strategy_tactic(uint64_t seed);

#endif
