/*
 * Counters, latencies and throughput of a run's traffic, in bounded memory. Simulated processes
 * share one tally; real ones have one each, and the launcher merges them.
 */
#ifndef WEFT_TALLY_H
#define WEFT_TALLY_H

#include "scenarios/format/counter.h"
#include "scenarios/format/scenario.h"
#include "scenarios/report/result.h"

struct weft_tally;

struct weft_tally *weft_tally_create(const struct weft_scenario *scenario);
void weft_tally_destroy(struct weft_tally *tally);

/* Declares that every process of the run uses this tally, and so one clock. */
void weft_tally_share(struct weft_tally *tally);
bool weft_tally_shared(const struct weft_tally *tally);

/* The pointer lasts as long as the tally. */
uint64_t *weft_tally_counter(struct weft_tally *tally, const struct weft_counter_type *counter);

/* The first call sets the origin of its times, so that tallies from different clocks merge. */
void weft_tally_gate_opened(struct weft_tally *tally, uint64_t now_ns);

void weft_tally_started(struct weft_tally *tally, size_t item, uint64_t now_ns);
void weft_tally_delivered(struct weft_tally *tally, size_t item, uint64_t bytes, uint64_t now_ns);
void weft_tally_latency(struct weft_tally *tally, size_t item, uint64_t latency_ns);

/* The clock at the latest start or delivery, or 0. */
uint64_t weft_tally_progress_ns(const struct weft_tally *tally);

/* One line of text, for the caller to free. */
char *weft_tally_encode(const struct weft_tally *tally);

/* Adds what a tally of the same scenario encoded. False, perhaps part way, if it is malformed. */
WEFT_MUST_CHECK bool weft_tally_merge(struct weft_tally *tally, struct weft_span encoded);

/* Adds its counters and items to `result`. */
void weft_tally_report(const struct weft_tally *tally, struct weft_result *result);

#endif
