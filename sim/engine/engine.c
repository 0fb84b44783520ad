#include "sim/engine/engine.h"

#include <stdlib.h>

#include "core/base/assert.h"
#include "sim/engine/parts.h"
#include "sim/engine/verdict.h"
#include "sim/engine/wheel.h"

/* Entries are ordered by time, and then by the order of scheduling. */
struct entry {
    uint64_t at_ns;
    uint64_t order;
    uint32_t ticket;
};

/* Moving an entry writes to its ticket, which unlike its task is likely to be in the cache. */
struct ticket {
    struct weft_task *task;
    uint32_t slot;
};

/*
 * A binary heap whose slots count from 1. A task in it has a ticket, whose number is its `slot`.
 * The entries past the last keep the tickets that are free.
 */
struct heap {
    struct entry *entries;
    struct ticket *tickets;
    size_t capacity;
    size_t ticket_capacity;
    uint32_t count;
};

/* A task is the first part of something larger, which it will read. */
enum { LOOK_AHEAD_TASKS = 4, TASK_OWNER_BYTES = 3 * WEFT_LINE_BYTES };

/*
 * Most tasks are due within a few hops, and many at one time. Those go in a wheel, at constant
 * cost. The rest, mostly timeouts that never run, wait in the heap until they are as near.
 */
struct weft_queue {
    struct heap heap;
    uint64_t scheduled;
    struct wheel wheels[2]; /* By `brief`, so that looking ahead need not step over those. */
};

static bool precedes(const struct entry *a, const struct entry *b)
{
    __extension__ typedef unsigned __int128 key;
    return ((key)a->at_ns << 64 | a->order) < ((key)b->at_ns << 64 | b->order);
}

static void place(struct heap *heap, uint32_t slot, struct entry entry)
{
    heap->entries[slot] = entry;
    heap->tickets[entry.ticket].slot = slot;
}

static void rise(struct heap *heap, uint32_t slot, struct entry entry)
{
    for (; slot > 1 && precedes(&entry, &heap->entries[slot / 2]); slot /= 2) {
        place(heap, slot, heap->entries[slot / 2]);
    }
    place(heap, slot, entry);
}

static void heap_add(struct heap *heap, struct weft_task *task, uint64_t order)
{
    uint32_t slot = ++heap->count;
    WEFT_RESERVE(heap->entries, heap->capacity, (size_t)slot + 1);
    WEFT_RESERVE(heap->tickets, heap->ticket_capacity, (size_t)slot + 1);
    task->slot = heap->entries[slot].ticket ? heap->entries[slot].ticket : slot;
    heap->tickets[task->slot].task = task;
    rise(heap, slot, (struct entry){task->at_ns, order, task->slot});
}

/* Sinks the hole to a leaf before refilling it, which needs no unpredictable branch. */
static void heap_remove(struct heap *heap, struct weft_task *task)
{
    struct entry *entries = heap->entries;
    uint32_t slot = heap->tickets[task->slot].slot;
    uint32_t last = heap->count--;
    if (slot != last) {
        for (uint32_t child; (child = 2 * slot) < last; slot = child) {
            child += child + 1 < last && precedes(&entries[child + 1], &entries[child]);
            place(heap, slot, entries[child]);
        }
        rise(heap, slot, entries[last]);
    }
    entries[last].ticket = task->slot;
    task->slot = 0;
}

static struct weft_task *heap_first(const struct heap *heap)
{
    return heap->tickets[heap->entries[1].ticket].task;
}

/* NULL if there is none. */
static struct weft_task *first_task(const struct weft_engine *engine)
{
    const struct weft_queue *queue = engine->queue;
    struct weft_task *other = wheel_first(&queue->wheels[false], engine->now_ns);
    struct weft_task *brief = wheel_first(&queue->wheels[true], engine->now_ns);
    if (brief && (!other || brief->at_ns <= other->at_ns)) {
        return brief;
    }
    return other || queue->heap.count == 0 ? other : heap_first(&queue->heap);
}

static void set_clock(struct weft_engine *engine, uint64_t now_ns)
{
    struct heap *heap = &engine->queue->heap;
    engine->now_ns = now_ns;
    while (heap->count > 0 && heap->entries[1].at_ns - now_ns < WHEEL_NS) {
        struct weft_task *task = heap_first(heap);
        heap_remove(heap, task);
        wheel_add(&engine->queue->wheels[task->brief], task);
    }
}

static uint32_t decide_calmly(struct weft_strategy *, const struct weft_choice *)
{
    return 0;
}

struct weft_engine *weft_engine_create(struct weft_strategy *strategy)
{
    static struct weft_strategy calm = {.decide = decide_calmly};
    struct weft_engine *engine = WEFT_NEW(struct weft_engine);
    engine->strategy = strategy ? strategy : &calm;
    engine->heap = weft_heap_create(NULL);
    engine->queue = weft_need(malloc(sizeof *engine->queue));
    engine->queue->heap = (struct heap){0};
    engine->queue->scheduled = 0;
    wheel_init(&engine->queue->wheels[false]);
    wheel_init(&engine->queue->wheels[true]);
    engine->actors = weft_actors_create(engine);
    engine->journal = weft_journal_create();
    engine->verdict = WEFT_NEW(struct weft_verdict);
    return engine;
}

void weft_engine_destroy(struct weft_engine *engine)
{
    weft_verdict_destroy(engine->verdict);
    weft_journal_destroy(engine->journal);
    weft_sites_destroy(engine->sites);
    weft_heap_destroy(engine->heap);
    free(engine->queue->heap.entries);
    free(engine->queue->heap.tickets);
    free(engine->queue);
    free(engine);
}

void weft_engine_schedule(struct weft_engine *engine, struct weft_task *task, uint64_t at_ns)
{
    WEFT_ASSERT(at_ns >= engine->now_ns);
    struct weft_queue *queue = engine->queue;
    weft_engine_cancel(engine, task);
    task->at_ns = at_ns;
    task->stage = 0;
    if (at_ns - engine->now_ns < WHEEL_NS) {
        wheel_add(&queue->wheels[task->brief], task);
        return;
    }
    heap_add(&queue->heap, task, queue->scheduled++);
}

void weft_engine_schedule_next(struct weft_engine *engine, struct weft_task *task)
{
    weft_engine_schedule(engine, task, engine->now_ns);
    engine->queue->wheels[task->brief].buckets[engine->now_ns % WHEEL_NS] = task;
}

void weft_engine_cancel(struct weft_engine *engine, struct weft_task *task)
{
    if (task->slot == IN_WHEEL) {
        wheel_remove(&engine->queue->wheels[task->brief], task);
    } else if (weft_task_scheduled(task)) {
        heap_remove(&engine->queue->heap, task);
    }
}

uint64_t weft_engine_task_ns(const struct weft_engine *, const struct weft_task *task)
{
    WEFT_ASSERT(weft_task_scheduled(task));
    return task->at_ns;
}

uint64_t weft_engine_next_ns(const struct weft_engine *engine)
{
    const struct weft_task *task = first_task(engine);
    return task ? task->at_ns : WEFT_NEVER;
}

/* In a large run, a task has left the cache by the time that it is due, and so has what it uses. */
static void look_ahead(struct weft_engine *engine)
{
    const struct wheel *wheel = &engine->queue->wheels[false];
    struct weft_task *first = wheel_first(wheel, engine->now_ns);
    struct weft_task *task = first;
    bool expecting = false;
    for (unsigned distance = 0; task && distance < LOOK_AHEAD_TASKS; distance++) {
        struct weft_task *next = wheel_next(wheel, task);
        if (task->stage++ == 0) {
            weft_cache_fetch(task, TASK_OWNER_BYTES);
            weft_cache_fetch(next, sizeof *next);
            return;
        }
        const struct weft_footprint *footprint =
            task->prepare ? task->prepare(task, task->stage - 2) : NULL;
        if (footprint && !weft_cache_holds(&engine->cache, footprint) && !expecting) {
            weft_cache_expect(&engine->cache, footprint);
            expecting = true;
        }
        task = next == first ? NULL : next;
    }
}

bool weft_engine_step(struct weft_engine *engine, uint64_t limit_ns)
{
    struct weft_task *task = first_task(engine);
    if (engine->stopped || !task || task->at_ns > WEFT_MIN(limit_ns, WEFT_NEVER - 1)) {
        return false;
    }
    weft_engine_cancel(engine, task);
    set_clock(engine, task->at_ns);
    weft_cache_fetch(task->next, 2 * sizeof *task);
    if (engine->crowded && !task->brief) {
        look_ahead(engine);
    }
    task->run(task);
    return true;
}

void weft_engine_advance(struct weft_engine *engine, uint64_t to_ns)
{
    uint64_t next_ns = weft_engine_next_ns(engine);
    set_clock(engine, WEFT_MAX(engine->now_ns, WEFT_MIN(to_ns, next_ns)));
}

void weft_engine_stop(struct weft_engine *engine)
{
    engine->stopped = true;
}
