#include "sim/engine/engine.h"

#include <stdlib.h>

#include "core/base/assert.h"
#include "sim/engine/parts.h"
#include "sim/engine/verdict.h"

/* The key is the time and then the order of scheduling, so one comparison breaks ties too. */
__extension__ typedef unsigned __int128 task_key;

struct entry {
    task_key key;
    struct weft_task *task;
};

/* A binary heap whose slots count from 1. Tasks know their slots, so that they can be moved. */
struct heap {
    struct entry *entries;
    size_t capacity;
    uint32_t count;
};

/*
 * Most far-off tasks are timeouts, which are moved or cancelled but seldom run. Keeping them apart
 * leaves the heap that every step sifts small.
 */
struct weft_queue {
    struct heap heaps[2];
    uint64_t scheduled;
};

enum { FAR_NS = 50000 };

static uint64_t time_of(const struct entry *entry)
{
    return (uint64_t)(entry->key >> 64);
}

static void place(struct heap *heap, uint32_t slot, struct entry entry)
{
    heap->entries[slot] = entry;
    entry.task->slot = slot;
}

static void rise(struct heap *heap, uint32_t slot, struct entry entry)
{
    for (; slot > 1 && entry.key < heap->entries[slot / 2].key; slot /= 2) {
        place(heap, slot, heap->entries[slot / 2]);
    }
    place(heap, slot, entry);
}

/* Sinks the hole to a leaf before refilling it, which needs no unpredictable branch. */
static void remove_slot(struct heap *heap, uint32_t slot)
{
    struct entry *entries = heap->entries;
    entries[slot].task->slot = 0;
    uint32_t last = heap->count--;
    if (slot == last) {
        return;
    }
    for (uint32_t child; (child = 2 * slot) < last; slot = child) {
        child += child + 1 < last && entries[child + 1].key < entries[child].key;
        place(heap, slot, entries[child]);
    }
    rise(heap, slot, entries[last]);
}

/* The heap with the first task, or NULL. */
static struct heap *first_heap(struct weft_queue *queue)
{
    struct heap *near = &queue->heaps[false];
    struct heap *far = &queue->heaps[true];
    if (near->count == 0) {
        return far->count > 0 ? far : NULL;
    }
    return far->count > 0 && far->entries[1].key < near->entries[1].key ? far : near;
}

static uint32_t decide_calmly(struct weft_strategy *strategy, const struct weft_choice *choice)
{
    (void)strategy;
    (void)choice;
    return 0;
}

struct weft_engine *weft_engine_create(struct weft_strategy *strategy)
{
    static struct weft_strategy calm = {.decide = decide_calmly};
    struct weft_engine *engine = WEFT_NEW(struct weft_engine);
    engine->strategy = strategy ? strategy : &calm;
    engine->queue = WEFT_NEW(struct weft_queue);
    engine->actors = weft_actors_create();
    engine->journal = weft_journal_create();
    engine->verdict = WEFT_NEW(struct weft_verdict);
    return engine;
}

void weft_engine_destroy(struct weft_engine *engine)
{
    weft_verdict_destroy(engine->verdict);
    weft_journal_destroy(engine->journal);
    weft_sites_destroy(engine->sites);
    weft_actors_destroy(engine->actors);
    free(engine->queue->heaps[false].entries);
    free(engine->queue->heaps[true].entries);
    free(engine->queue);
    free(engine);
}

void weft_engine_schedule(struct weft_engine *engine, struct weft_task *task, uint64_t at_ns)
{
    WEFT_ASSERT(at_ns >= engine->now_ns);
    struct weft_queue *queue = engine->queue;
    weft_engine_cancel(engine, task);
    task->far = at_ns - engine->now_ns >= FAR_NS;
    struct heap *heap = &queue->heaps[task->far];
    WEFT_RESERVE(heap->entries, heap->capacity, (size_t)heap->count + 2);
    rise(heap, ++heap->count, (struct entry){(task_key)at_ns << 64 | queue->scheduled++, task});
}

void weft_engine_cancel(struct weft_engine *engine, struct weft_task *task)
{
    if (weft_task_scheduled(task)) {
        remove_slot(&engine->queue->heaps[task->far], task->slot);
    }
}

uint64_t weft_engine_task_ns(const struct weft_engine *engine, const struct weft_task *task)
{
    WEFT_ASSERT(weft_task_scheduled(task));
    return time_of(&engine->queue->heaps[task->far].entries[task->slot]);
}

uint64_t weft_engine_next_ns(const struct weft_engine *engine)
{
    const struct heap *heap = first_heap(engine->queue);
    return heap ? time_of(&heap->entries[1]) : WEFT_NEVER;
}

bool weft_engine_step(struct weft_engine *engine, uint64_t limit_ns)
{
    struct heap *heap = first_heap(engine->queue);
    if (engine->stopped || !heap ||
        time_of(&heap->entries[1]) > WEFT_MIN(limit_ns, WEFT_NEVER - 1)) {
        return false;
    }
    struct weft_task *task = heap->entries[1].task;
    engine->now_ns = time_of(&heap->entries[1]);
    remove_slot(heap, 1);
    task->run(task);
    return true;
}

void weft_engine_advance(struct weft_engine *engine, uint64_t to_ns)
{
    uint64_t next_ns = weft_engine_next_ns(engine);
    engine->now_ns = WEFT_MAX(engine->now_ns, WEFT_MIN(to_ns, next_ns));
}

void weft_engine_stop(struct weft_engine *engine)
{
    engine->stopped = true;
}
