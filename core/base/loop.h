/*
 * A process's event loop: timers, deferred calls, pollers and the system's watches. Nothing here
 * allocates or fails. Callbacks may start and stop anything, but must not block.
 */
#ifndef WEFT_LOOP_H
#define WEFT_LOOP_H

#include "core/base/list.h"
#include "core/base/system.h"

/* Set `fire` and leave the rest at zero. Timers with one deadline fire in the order started. */
struct weft_timer {
    void (*fire)(struct weft_timer *timer);
    uint64_t deadline_ns;
    uint64_t order; /* 0 unless running. */
    RB_ENTRY(weft_timer) node;
};

/* A call put off until the caller has returned to the loop. Set `run`; the rest starts at zero. */
struct weft_deferred {
    void (*run)(struct weft_deferred *deferred);
    bool queued;
    TAILQ_ENTRY(weft_deferred) link;
};

/* A source of work that must be asked, such as a completion queue. */
struct weft_poller {
    /* Handles what is there and returns how much that was. */
    unsigned (*poll)(struct weft_poller *poller);
    /* Makes the next arrival ready a watch. Returns false if that was arranged already. */
    bool (*arm)(struct weft_poller *poller);
    TAILQ_ENTRY(weft_poller) link;
};

struct weft_loop {
    struct weft_system *system;
    RB_HEAD(weft_timer_tree, weft_timer) timers;
    TAILQ_HEAD(, weft_deferred) deferred;
    TAILQ_HEAD(, weft_poller) pollers;
    uint64_t timers_started;
    unsigned rounds;
    /*
     * Optional: calls `work`, which does not block. A host of thousands of processes can run it on
     * one stack for them all. The loop's callbacks then run there.
     */
    void (*aside)(void (*work)(void *context), void *context);
    uint64_t deadline_ns; /* The first timer's, or WEFT_NEVER. */
};

void weft_loop_init(struct weft_loop *loop, struct weft_system *system);

/* Declares such work. Inlined, its large frames would lie on the caller's stack after all. */
#define WEFT_LOOP_WORK __attribute__((noinline))

static inline void weft_loop_aside(struct weft_loop *loop, void (*work)(void *context),
                                   void *context)
{
    if (loop->aside) {
        loop->aside(work, context);
    } else {
        work(context);
    }
}

/* Starting a running timer moves it. Stopping a stopped one does nothing. */
void weft_timer_start(struct weft_loop *loop, struct weft_timer *timer, uint64_t delay_ns);
void weft_timer_stop(struct weft_loop *loop, struct weft_timer *timer);

static inline bool weft_timer_running(const struct weft_timer *timer)
{
    return timer->order != 0;
}

/* Both may be repeated. */
void weft_loop_defer(struct weft_loop *loop, struct weft_deferred *deferred);
void weft_loop_cancel(struct weft_loop *loop, struct weft_deferred *deferred);

/* A poller must not be removed from within any poller's callback. */
void weft_loop_add_poller(struct weft_loop *loop, struct weft_poller *poller);
void weft_loop_remove_poller(struct weft_loop *loop, struct weft_poller *poller);

/* One round that never blocks. Returns how many things it handled. */
unsigned weft_loop_progress(struct weft_loop *loop);

/* Handles something, blocking until there is something: `while (!done) weft_loop_turn(loop);` */
void weft_loop_turn(struct weft_loop *loop);

/*
 * For a process without a stack to block on: works until nothing is left, and returns when to
 * call again if no watch becomes ready first, or WEFT_NEVER.
 */
uint64_t weft_loop_settle(struct weft_loop *loop);

#endif
