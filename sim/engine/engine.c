#include "sim/engine/engine.h"

#include <stdlib.h>
#include <string.h>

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
 * Most tasks are due within a few hops, and many at one time. Those go in a wheel with a bucket for
 * each nanosecond, at constant cost. The rest, mostly timeouts that never run, go in the heap. Of
 * tasks with one time, those in the heap were scheduled first.
 */
enum { WORD_BITS = 64, WHEEL_NS = WORD_BITS * WORD_BITS };
#define IN_WHEEL UINT32_MAX

struct weft_queue {
    struct heap heap;
    uint64_t scheduled;
    uint64_t occupied_words; /* A bit for each word below that is not 0. */
    uint64_t occupied[WORD_BITS];
    struct weft_task *buckets[WHEEL_NS]; /* Set only where `occupied` says. */
};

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

static uint64_t bit(size_t index)
{
    return UINT64_C(1) << index % WORD_BITS;
}

static void wheel_add(struct weft_queue *queue, struct weft_task *task)
{
    size_t index = task->at_ns % WHEEL_NS;
    task->slot = IN_WHEEL;
    if (queue->occupied[index / WORD_BITS] & bit(index)) {
        task->next = queue->buckets[index];
        task->previous = task->next->previous;
        task->next->previous = task->previous->next = task;
    } else {
        queue->buckets[index] = task->next = task->previous = task;
        queue->occupied[index / WORD_BITS] |= bit(index);
        queue->occupied_words |= bit(index / WORD_BITS);
    }
}

static void wheel_remove(struct weft_queue *queue, struct weft_task *task)
{
    size_t index = task->at_ns % WHEEL_NS;
    task->slot = 0;
    if (task->next != task) {
        task->previous->next = task->next;
        task->next->previous = task->previous;
        if (queue->buckets[index] == task) {
            queue->buckets[index] = task->next;
        }
    } else if ((queue->occupied[index / WORD_BITS] &= ~bit(index)) == 0) {
        queue->occupied_words &= ~bit(index / WORD_BITS);
    }
}

static struct weft_task *wheel_first(const struct weft_queue *queue, uint64_t now_ns)
{
    if (queue->occupied_words == 0) {
        return NULL;
    }
    size_t word = now_ns % WHEEL_NS / WORD_BITS;
    uint64_t buckets = queue->occupied[word] & -bit(now_ns);
    if (buckets == 0) {
        uint64_t later = queue->occupied_words & -bit(word) << 1;
        word = (size_t)__builtin_ctzll(later ? later : queue->occupied_words);
        buckets = queue->occupied[word];
    }
    return queue->buckets[word * WORD_BITS + (size_t)__builtin_ctzll(buckets)];
}

/* NULL if there is none. */
static struct weft_task *first_task(const struct weft_engine *engine)
{
    const struct heap *heap = &engine->queue->heap;
    struct weft_task *near = wheel_first(engine->queue, engine->now_ns);
    return heap->count > 0 && (!near || time_of(&heap->entries[1]) <= near->at_ns)
               ? heap->entries[1].task
               : near;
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
    engine->heap = weft_heap_create(NULL);
    engine->queue = weft_need(malloc(sizeof *engine->queue));
    memset(engine->queue, 0, offsetof(struct weft_queue, buckets));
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
    free(engine->queue);
    free(engine);
}

void weft_engine_schedule(struct weft_engine *engine, struct weft_task *task, uint64_t at_ns)
{
    WEFT_ASSERT(at_ns >= engine->now_ns);
    struct weft_queue *queue = engine->queue;
    weft_engine_cancel(engine, task);
    task->at_ns = at_ns;
    if (at_ns - engine->now_ns < WHEEL_NS) {
        wheel_add(queue, task);
        return;
    }
    struct heap *heap = &queue->heap;
    WEFT_RESERVE(heap->entries, heap->capacity, (size_t)heap->count + 2);
    rise(heap, ++heap->count, (struct entry){(task_key)at_ns << 64 | queue->scheduled++, task});
}

void weft_engine_schedule_next(struct weft_engine *engine, struct weft_task *task)
{
    weft_engine_schedule(engine, task, engine->now_ns);
    engine->queue->buckets[engine->now_ns % WHEEL_NS] = task;
}

void weft_engine_cancel(struct weft_engine *engine, struct weft_task *task)
{
    if (task->slot == IN_WHEEL) {
        wheel_remove(engine->queue, task);
    } else if (weft_task_scheduled(task)) {
        remove_slot(&engine->queue->heap, task->slot);
    }
}

uint64_t weft_engine_task_ns(const struct weft_engine *engine, const struct weft_task *task)
{
    WEFT_ASSERT(weft_task_scheduled(task));
    (void)engine;
    return task->at_ns;
}

uint64_t weft_engine_next_ns(const struct weft_engine *engine)
{
    const struct weft_task *task = first_task(engine);
    return task ? task->at_ns : WEFT_NEVER;
}

/* In a large run, a task has left the cache by the time that it is due, and so has what it uses. */
static void fetch_ahead(const struct weft_engine *engine)
{
    const struct weft_task *next = wheel_first(engine->queue, engine->now_ns);
    if (next) {
        __builtin_prefetch(next->hints[0]);
        __builtin_prefetch(next->hints[1]);
        __builtin_prefetch(next->next);
        __builtin_prefetch((const char *)next->next + 64);
        __builtin_prefetch((const char *)next->next + 128);
    }
}

bool weft_engine_step(struct weft_engine *engine, uint64_t limit_ns)
{
    struct weft_task *task = first_task(engine);
    if (engine->stopped || !task || task->at_ns > WEFT_MIN(limit_ns, WEFT_NEVER - 1)) {
        return false;
    }
    engine->now_ns = task->at_ns;
    weft_engine_cancel(engine, task);
    fetch_ahead(engine);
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
