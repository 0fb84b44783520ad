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

/* Names a choice by its place and which visit to that it is. Never 0, and fits 63 bits. */
uint64_t weft_anchor_of(const struct weft_choice *choice, uint32_t visit);

#endif
