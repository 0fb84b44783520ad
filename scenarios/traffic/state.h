/* A process's share of the traffic, for the files of the framework. */
#ifndef WEFT_TRAFFIC_STATE_H
#define WEFT_TRAFFIC_STATE_H

#include "scenarios/traffic/traffic.h"

enum weft_part_phase { WEFT_PART_WAITING, WEFT_PART_RUNNING, WEFT_PART_DONE };

/* Followed in memory by the kind's part. */
struct weft_part_progress {
    struct weft_traffic *traffic;
    const struct weft_traffic_kind *kind;
    struct weft_timer timer;
    enum weft_part_phase phase;
    bool released; /* Whatever it comes `after` has finished. */
    alignas(max_align_t) struct weft_part part[];
};

/* A control message is one of these in a byte, the item's index in four, and a payload. */
enum weft_traffic_message {
    WEFT_TRAFFIC_DATA,    /* From part to part. */
    WEFT_TRAFFIC_DONE,    /* To the launcher, for an item that has followers. */
    WEFT_TRAFFIC_RELEASE, /* From the launcher, for an item that has `after`. */
};

struct weft_traffic {
    const struct weft_scenario *scenario;
    struct weft_tally *tally;
    struct weft_member *member;
    struct weft_system *system;
    struct weft_control_listener listener;
    struct weft_sequencer *sequencer; /* In the launcher only. */
    struct weft_runtime *runtime;     /* These two in a rank only. */
    struct weft_traffic_rank_user *user;
    struct weft_deferred leave;
    bool open;
    bool bereaved;
    uint64_t gate_ns;
    size_t unfinished;
    struct weft_part_progress *parts[]; /* For each item; NULL if it has no part here. */
};

/* A peer that has died is no error. Any other fails the run. */
void weft_traffic_send(struct weft_traffic *traffic, struct weft_name to,
                       enum weft_traffic_message type, uint32_t item, struct weft_span payload);

/* The launcher's record of which items have finished. NULL if memory ran out. */
struct weft_sequencer *weft_sequencer_create(struct weft_traffic *traffic);
void weft_sequencer_destroy(struct weft_sequencer *sequencer);

/* That process has finished its part, or never will. Repeats and strangers are ignored. */
void weft_sequencer_done(struct weft_sequencer *sequencer, uint32_t item, struct weft_name process);

#endif
