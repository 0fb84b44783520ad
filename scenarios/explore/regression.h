/* Turns a failing schedule into a scenario whose faults aim at names, and so outlast edits. */
#ifndef WEFT_REGRESSION_H
#define WEFT_REGRESSION_H

#include "scenarios/explore/trial.h"

/*
 * `trial` was recorded with its places. Returns false, having said why, if the file cannot be
 * written or the new scenario does not fail as the trial did.
 */
bool weft_regression_save(const char *path, const struct weft_subject *subject,
                          const struct weft_trial *trial);

#endif
