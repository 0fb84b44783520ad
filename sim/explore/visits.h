/* Counts how often each place has been reached. */
#ifndef WEFT_VISITS_H
#define WEFT_VISITS_H

#include "sim/engine/choice.h"

/* NULL is an empty table. */
struct weft_visits;

/* Counts one more, and returns the total. */
uint32_t weft_visits_add(struct weft_visits **visits, uint64_t key);
uint32_t weft_visits_count(struct weft_visits *visits, uint64_t key);
void weft_visits_destroy(struct weft_visits *visits);

/* Names a choice's place: its actor and kind, and the step from one site to the next. */
uint64_t weft_place_key(const struct weft_choice *choice);

/* Whether the call there sends something, by verbs, MPI or a socket. `site` may be NULL. */
bool weft_site_sends(const struct weft_site *site);

#endif
