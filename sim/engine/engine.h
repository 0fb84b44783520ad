/*
 * One simulated run: its integer clock, its queue of tasks and its verdict.
 *
 * The simulator's own allocations never fail: it reports the lack of memory and exits.
 */
#ifndef WEFT_ENGINE_H
#define WEFT_ENGINE_H

#include <stdint.h>

#include "core/base/system.h"
#include "sim/engine/heap.h"
#include "sim/engine/memory.h"

struct weft_strategy;

/* Something to do at a time. Set `run` and leave the rest at zero. */
struct weft_task {
    void (*run)(struct weft_task *task);
    uint64_t at_ns;
    uint32_t slot;  /* 0 unless scheduled. */
    uint16_t stage; /* How often the engine has looked ahead to it. */
    /* Optional, and set while unscheduled: it is little work, and goes first in its instant. */
    bool brief;
    struct weft_task *next; /* Of those with the same time, in a circle. */
    struct weft_task *previous;
    /*
     * Optional, and called in large runs only: fetches into the cache what `run` will need, while
     * other tasks run. Each stage, from 0, follows one more pointer. The last gives the footprint
     * of the process that will work, and may be repeated.
     */
    struct weft_footprint *(*prepare)(struct weft_task *task, unsigned stage);
};

/* Read these freely; only sim/engine writes them. */
struct weft_engine {
    uint64_t now_ns;
    bool stopped;
    struct weft_strategy *strategy;
    struct weft_heap *heap; /* For what belongs to no process, or is soon given back. */
    struct weft_queue *queue;
    struct weft_actors *actors;
    struct weft_sites *sites;
    struct weft_journal *journal;
    struct weft_verdict *verdict;
    bool crowded; /* Its processes do not all fit in the cache. */
    struct weft_cache cache;
};

/* `strategy` answers the run's choices and outlives it. NULL answers 0 to all. */
struct weft_engine *weft_engine_create(struct weft_strategy *strategy);

/* Tasks still scheduled are forgotten; their owners free them. */
void weft_engine_destroy(struct weft_engine *engine);

/* Tasks with one time run in the order scheduled, brief ones first. A scheduled task is moved. */
void weft_engine_schedule(struct weft_engine *engine, struct weft_task *task, uint64_t at_ns);

/* Runs it now, ahead of the others, so that it finds in the cache what the current one touched. */
void weft_engine_schedule_next(struct weft_engine *engine, struct weft_task *task);

/* Does nothing if it is not scheduled. */
void weft_engine_cancel(struct weft_engine *engine, struct weft_task *task);

static inline bool weft_task_scheduled(const struct weft_task *task)
{
    return task->slot != 0;
}

/* When a scheduled task will run. */
uint64_t weft_engine_task_ns(const struct weft_engine *engine, const struct weft_task *task);

/* The time of the first task, or WEFT_NEVER. */
uint64_t weft_engine_next_ns(const struct weft_engine *engine);

/* Runs the first task if it is due by `limit_ns` and the run has not stopped. */
bool weft_engine_step(struct weft_engine *engine, uint64_t limit_ns);

/* Moves the clock forward, but not past the first task. */
void weft_engine_advance(struct weft_engine *engine, uint64_t to_ns);

/* No task runs after the current one. */
void weft_engine_stop(struct weft_engine *engine);

#endif
