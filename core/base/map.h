/*
 * A map from numbers to objects. A look-up reads one cache line where uthash reads
 * four, which is most of a message's cost when thousands of processes share one cache.
 */
#ifndef WEFT_MAP_H
#define WEFT_MAP_H

#include "core/base/system.h"

struct weft_map_slot {
    uint64_t key;
    void *object; /* NULL if the slot is free. */
};

/* Zero is an empty map. Visit its objects through `slots`, whose order depends on the keys alone.
 */
struct weft_map {
    struct weft_map_slot *slots;
    uint32_t capacity; /* A power of two, or 0. */
    uint32_t count : 31;
    bool cold : 1; /* Set it while empty: its memory then comes from weft_alloc_cold. */
};

static inline struct weft_map_slot *weft_map_slot(const struct weft_map *map, uint64_t key)
{
    uint32_t mask = map->capacity - 1;
    uint32_t index = (uint32_t)(key * WEFT_GOLDEN_RATIO >> 32 >> __builtin_clz(mask));
    while (map->slots[index].object && map->slots[index].key != key) {
        index = (index + 1) & mask;
    }
    return &map->slots[index];
}

/* NULL if there is none. */
static inline void *weft_map_find(const struct weft_map *map, uint64_t key)
{
    return map->slots ? weft_map_slot(map, key)->object : NULL;
}

/* The key must be new. WEFT_ERR_MEMORY changes nothing. */
WEFT_MUST_CHECK enum weft_status weft_map_add(struct weft_map *map, struct weft_system *system,
                                              uint64_t key, void *object);

/* Adds a zeroed object of that size under a new key. NULL if memory ran out. */
WEFT_MUST_CHECK void *weft_map_add_new(struct weft_map *map, struct weft_system *system,
                                       uint64_t key, size_t bytes);

/* The key must be there. Its object is not freed. */
void weft_map_remove(struct weft_map *map, uint64_t key);

/* Frees the map and its objects, and leaves it empty. */
void weft_map_release(struct weft_map *map, struct weft_system *system);

/* Nothing may be added or removed meanwhile. */
#define WEFT_MAP_FOREACH(map, item)                                                                \
    for (uint32_t item##_index = 0; ((item) = weft_map_next(map, &item##_index));)

/* For those who find the slots' memory themselves. `slots` are zeroed, and the old ones theirs. */
static inline bool weft_map_full(const struct weft_map *map)
{
    return map->count == map->capacity / 4 * 3;
}
uint32_t weft_map_next_capacity(const struct weft_map *map);
void weft_map_move(struct weft_map *map, struct weft_map_slot *slots, uint32_t capacity);
void weft_map_put(struct weft_map *map, uint64_t key, void *object);

/* The first object from slot `*index` on, which is moved past it; or NULL. */
void *weft_map_next(const struct weft_map *map, uint32_t *index);

#endif
