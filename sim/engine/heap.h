/*
 * The memory of a run. Each simulated process has a heap, so that all that the simulator and the
 * runtime keep for it lies on a few pages. Among thousands of processes that is several times
 * faster than malloc, which deals neighbouring blocks to different ones.
 *
 * Nothing here fails, and whatever is still taken is freed with the run's first heap.
 */
#ifndef WEFT_HEAP_H
#define WEFT_HEAP_H

#include <string.h>

#include "core/base/map.h"
#include "sim/engine/cache.h"

/* Under AddressSanitizer every block comes from malloc, so that misuse shows. */
#define WEFT_HEAP_POOLS (!WEFT_ADDRESS_SANITIZER)

enum { WEFT_HEAP_GRAIN = 16, WEFT_HEAP_FINE_BYTES = 512, WEFT_HEAP_CLASSES = 48 };

struct weft_heap_block {
    struct weft_heap_block *next;
};

struct weft_heap {
    struct weft_footprint footprint; /* Its oldest blocks. */
    struct weft_heap *cold; /* For what a process's messages do not use. It may be this one. */
    /* The other fields are private. */
    struct weft_heap_source *source;
    char *unused;
    char *end;
    size_t grown_bytes; /* Since its first slab. */
    struct weft_heap_block *free[WEFT_HEAP_CLASSES];
};

/* Another heap of the same run as `kin`, or with NULL a run's first. */
struct weft_heap *weft_heap_create(struct weft_heap *kin);

/* The same with a cold heap apart, so that a message has less to fetch into the cache. */
struct weft_heap *weft_heap_create_divided(struct weft_heap *kin);

/* Frees every heap of its run. */
void weft_heap_destroy(struct weft_heap *heap);

void *weft_heap_take_slowly(struct weft_heap *heap, size_t bytes);
void weft_heap_give_slowly(struct weft_heap *heap, void *memory, size_t bytes);

/* Uninitialised memory. `bytes` is not 0. */
static inline void *weft_heap_take(struct weft_heap *heap, size_t bytes)
{
    size_t class = (bytes - 1) / WEFT_HEAP_GRAIN;
    if (!WEFT_HEAP_POOLS || bytes - 1 >= WEFT_HEAP_FINE_BYTES || !heap->free[class]) {
        return weft_heap_take_slowly(heap, bytes);
    }
    struct weft_heap_block *block = heap->free[class];
    heap->free[class] = block->next;
    __builtin_prefetch(block->next);
    return block;
}

static inline void *weft_heap_take_zeroed(struct weft_heap *heap, size_t bytes)
{
    return memset(weft_heap_take(heap, bytes), 0, bytes);
}

#define WEFT_HEAP_NEW(heap, type) ((type *)weft_heap_take_zeroed(heap, sizeof(type)))

/* `bytes` is what was asked for. Any heap of the run may take it back. */
static inline void weft_heap_give(struct weft_heap *heap, void *memory, size_t bytes)
{
    if (!WEFT_HEAP_POOLS || bytes - 1 >= WEFT_HEAP_FINE_BYTES) {
        weft_heap_give_slowly(heap, memory, bytes);
        return;
    }
    struct weft_heap_block *block = memory;
    struct weft_heap_block **list = &heap->free[(bytes - 1) / WEFT_HEAP_GRAIN];
    block->next = *list;
    *list = block;
}

/*
 * As realloc and free, for those who do not remember sizes. A block of a few pages has them to
 * itself, and none is touched, so a buffer that is never filled costs nothing.
 */
void *weft_heap_resize(struct weft_heap *heap, void *memory, size_t bytes);
void weft_heap_free(struct weft_heap *heap, void *memory);

/* As WEFT_RESERVE, for an array from weft_heap_resize. */
void *weft_heap_grow(struct weft_heap *heap, void *array, uint32_t *capacity, size_t needed,
                     size_t size);
#define WEFT_HEAP_RESERVE(heap, array, capacity, needed)                                           \
    ((needed) > (capacity)                                                                         \
         ? (void)((array) = weft_heap_grow(heap, (array), &(capacity), (needed), sizeof *(array))) \
         : (void)0)

/* As weft_map_add, for a map whose slots are in this heap. */
void weft_heap_map_add(struct weft_heap *heap, struct weft_map *map, uint64_t key, void *object);

/* Empties such a map, without freeing its objects. */
void weft_heap_map_clear(struct weft_heap *heap, struct weft_map *map);

/* The object under that key in such a map. If there is none, it adds a zeroed one of `bytes`. */
static inline void *weft_heap_map_get(struct weft_heap *heap, struct weft_map *map, uint64_t key,
                                      size_t bytes)
{
    void *object = weft_map_find(map, key);
    if (!object) {
        weft_heap_map_add(heap, map, key, object = weft_heap_take_zeroed(heap, bytes));
    }
    return object;
}

#endif
