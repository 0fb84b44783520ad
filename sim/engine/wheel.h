/* Tasks that are due within WHEEL_NS, in order of time and then of adding. Private to engine.c. */
#ifndef WEFT_WHEEL_H
#define WEFT_WHEEL_H

#include "sim/engine/engine.h"

enum { WORD_BITS = 64, WHEEL_NS = WORD_BITS * WORD_BITS };

/* A task's `slot`. */
#define IN_WHEEL UINT32_MAX

/* A bucket for each nanosecond from now. */
struct wheel {
    uint64_t occupied_words; /* A bit for each word below that is not 0. */
    uint64_t occupied[WORD_BITS];
    struct weft_task *buckets[WHEEL_NS]; /* Set only where `occupied` says. */
};

static inline void wheel_init(struct wheel *wheel)
{
    memset(wheel, 0, offsetof(struct wheel, buckets));
}

static inline uint64_t bit(size_t index)
{
    return UINT64_C(1) << index % WORD_BITS;
}

static inline void wheel_add(struct wheel *wheel, struct weft_task *task)
{
    size_t index = task->at_ns % WHEEL_NS;
    task->slot = IN_WHEEL;
    if (wheel->occupied[index / WORD_BITS] & bit(index)) {
        task->next = wheel->buckets[index];
        task->previous = task->next->previous;
        task->next->previous = task->previous->next = task;
    } else {
        wheel->buckets[index] = task->next = task->previous = task;
        wheel->occupied[index / WORD_BITS] |= bit(index);
        wheel->occupied_words |= bit(index / WORD_BITS);
    }
}

static inline void wheel_remove(struct wheel *wheel, struct weft_task *task)
{
    size_t index = task->at_ns % WHEEL_NS;
    task->slot = 0;
    if (task->next != task) {
        task->previous->next = task->next;
        task->next->previous = task->previous;
        if (wheel->buckets[index] == task) {
            wheel->buckets[index] = task->next;
        }
    } else if ((wheel->occupied[index / WORD_BITS] &= ~bit(index)) == 0) {
        wheel->occupied_words &= ~bit(index / WORD_BITS);
    }
}

/* NULL if it is empty. */
static inline struct weft_task *wheel_first(const struct wheel *wheel, uint64_t now_ns)
{
    if (wheel->occupied_words == 0) {
        return NULL;
    }
    size_t word = now_ns % WHEEL_NS / WORD_BITS;
    uint64_t buckets = wheel->occupied[word] & -bit(now_ns);
    if (buckets == 0) {
        uint64_t later = wheel->occupied_words & -bit(word) << 1;
        word = (size_t)__builtin_ctzll(later ? later : wheel->occupied_words);
        buckets = wheel->occupied[word];
    }
    return wheel->buckets[word * WORD_BITS + (size_t)__builtin_ctzll(buckets)];
}

/* After the last comes the first. */
static inline struct weft_task *wheel_next(const struct wheel *wheel, const struct weft_task *task)
{
    return task->next != wheel->buckets[task->at_ns % WHEEL_NS]
               ? task->next
               : wheel_first(wheel, task->at_ns + 1);
}

#endif
