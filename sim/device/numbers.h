/* Numbers for objects: handles, keys, queue pair numbers. A freed one is not reused soon. */
#ifndef WEFT_DEVICE_NUMBERS_H
#define WEFT_DEVICE_NUMBERS_H

#include "sim/engine/heap.h"

/* An object, or when odd twice the index that was freed after this one, plus 1. */
typedef uintptr_t weft_number_slot;

/* Set `heap` and `first`, the lowest number, and leave the rest at zero. */
struct weft_numbers {
    uint32_t first;
    uint32_t issued;
    weft_number_slot *slots;
    struct weft_heap *heap;
    uint32_t capacity;
    uint32_t freed;
    uint32_t oldest_freed;
    uint32_t newest_freed;
};

uint32_t weft_numbers_add(struct weft_numbers *numbers, void *object);
void weft_numbers_remove(struct weft_numbers *numbers, uint32_t number);
void weft_numbers_release(struct weft_numbers *numbers);

/* Whether an object has, or once had, this number. */
static inline bool weft_numbers_issued(const struct weft_numbers *numbers, uint32_t number)
{
    return number - numbers->first < numbers->issued;
}

/* NULL if no object has it. */
static inline void *weft_numbers_find(const struct weft_numbers *numbers, uint32_t number)
{
    weft_number_slot slot =
        weft_numbers_issued(numbers, number) ? numbers->slots[number - numbers->first] : 1;
    return slot % 2 ? NULL : (void *)slot;
}

#endif
