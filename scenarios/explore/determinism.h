/* --verify-determinism: runs everything twice, and shows the first event that differs. */
#ifndef WEFT_DETERMINISM_H
#define WEFT_DETERMINISM_H

#include "scenarios/explore/trial.h"

/* As weft_trial_run. With that option, two runs that differ are a failure. */
void weft_trial_run_verified(const struct weft_subject *subject, const struct weft_plan *plan,
                             struct weft_trial *trial);

bool weft_determinism_verified(void);

#endif
