#include "sim/device/numbers.h"

/* So many freed numbers stay unused, which lets a stale one be recognised as such. */
enum { QUARANTINE = 256 };

uint32_t weft_numbers_add(struct weft_numbers *numbers, void *object)
{
    uint32_t index;
    if (numbers->freed > QUARANTINE) {
        index = numbers->oldest_freed;
        numbers->oldest_freed = (uint32_t)(numbers->slots[index] / 2);
        numbers->freed--;
    } else {
        index = numbers->issued++;
        WEFT_HEAP_RESERVE(numbers->heap, numbers->slots, numbers->capacity, numbers->issued);
    }
    numbers->slots[index] = (uintptr_t)object;
    return numbers->first + index;
}

void weft_numbers_remove(struct weft_numbers *numbers, uint32_t number)
{
    uint32_t index = number - numbers->first;
    numbers->slots[index] = 1;
    if (numbers->freed++ == 0) {
        numbers->oldest_freed = index;
    } else {
        numbers->slots[numbers->newest_freed] = 2 * (uintptr_t)index + 1;
    }
    numbers->newest_freed = index;
}

void weft_numbers_release(struct weft_numbers *numbers)
{
    weft_heap_free(numbers->heap, numbers->slots);
}
