/* One process's share of a scenario's traffic: its parts, and when each of them starts. */
#ifndef WEFT_TRAFFIC_H
#define WEFT_TRAFFIC_H

#include "core/base/control.h"
#include "scenarios/traffic/kind.h"
#include "scenarios/traffic/tally.h"

struct weft_traffic;

struct weft_traffic_setup {
    const struct weft_scenario *scenario;
    struct weft_tally *tally;
    struct weft_runtime *runtime;
    struct weft_control *control; /* Its WEFT_CONTROL_USER slot is taken. */
    /* Called once, from the loop, when the gate has opened and every part here is done. */
    void (*finished)(void *context);
    void *context;
};

/* Creates the parts and prepares them. WEFT_ERR_MEMORY leaves nothing behind. */
WEFT_MUST_CHECK enum weft_status weft_traffic_create(const struct weft_traffic_setup *setup,
                                                     struct weft_traffic **traffic);

/* The start-up gate has opened: `start` times count from now. */
void weft_traffic_open(struct weft_traffic *traffic);

/* A line for each thing that a part waits on. */
void weft_traffic_describe(struct weft_traffic *traffic, struct weft_text *text);

/* Stops the parts. `traffic` may be NULL. */
void weft_traffic_destroy(struct weft_traffic *traffic);

#endif
