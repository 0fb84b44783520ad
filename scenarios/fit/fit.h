/* Finds the profile under which the runtime's MPI would measure what a real machine did. */
#ifndef WEFT_FIT_H
#define WEFT_FIT_H

#include "scenarios/fit/osu.h"
#include "scenarios/format/profile.h"

/* What that test would print for two nodes on one switch, estimated without simulating. */
double weft_fit_predict(const struct weft_profile *profile, enum weft_osu_test test,
                        uint64_t bytes);

/*
 * Keeps the profile's link layer, MTU and latency, and fits the rest to every other size, starting
 * with the first. Both tests have points.
 */
void weft_fit(struct weft_profile *profile, const struct weft_osu *osu);

#endif
