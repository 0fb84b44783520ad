/* A system for testing core alone: a clock that the test moves, and allocations that it can fail.
 */
#ifndef WEFT_FAKE_SYSTEM_H
#define WEFT_FAKE_SYSTEM_H

#include "core/base/loop.h"

/* It has no descriptors or children; a test that needs them copies `ops` and adds its own. */
struct fake_system {
    struct weft_system system;
    struct weft_system_ops ops;
    struct weft_loop loop;
    uint64_t now_ns; /* Waiting moves it to the deadline. */
    uint64_t allocations;
    uint64_t live_allocations;
    uint64_t failing_allocation; /* Counts from 1; 0 fails none. */
    uint32_t choice;             /* The answer to every choice, modulo its options. */
    char warning[1024];          /* The latest of each. */
    char failure[1024];
    void (*observer)(struct fake_system *fake, const struct weft_event *event);
};

void fake_system_init(struct fake_system *fake);

/* Runs the loop, firing timers at their own times, until `duration_ns` has passed. */
void fake_system_run(struct fake_system *fake, uint64_t duration_ns);

#endif
