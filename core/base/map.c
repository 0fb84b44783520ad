#include "core/base/map.h"

#include <string.h>

enum { FIRST_CAPACITY = 4 };

uint32_t weft_map_next_capacity(const struct weft_map *map)
{
    return map->slots ? 2 * map->capacity : FIRST_CAPACITY;
}

void weft_map_put(struct weft_map *map, uint64_t key, void *object)
{
    *weft_map_slot(map, key) = (struct weft_map_slot){key, object};
    map->count++;
}

void weft_map_move(struct weft_map *map, struct weft_map_slot *slots, uint32_t capacity)
{
    struct weft_map old = *map;
    *map = (struct weft_map){.slots = slots, .capacity = capacity, .cold = old.cold};
    for (uint32_t i = 0; i < old.capacity; i++) {
        if (old.slots[i].object) {
            weft_map_put(map, old.slots[i].key, old.slots[i].object);
        }
    }
}

static void *allocate(const struct weft_map *map, struct weft_system *system, size_t bytes)
{
    void *memory = map->cold ? weft_alloc_cold(system, bytes) : weft_alloc(system, bytes);
    return memory ? memset(memory, 0, bytes) : NULL;
}

enum weft_status weft_map_add(struct weft_map *map, struct weft_system *system, uint64_t key,
                              void *object)
{
    if (weft_map_full(map)) {
        struct weft_map_slot *old = map->slots;
        uint32_t capacity = weft_map_next_capacity(map);
        struct weft_map_slot *slots =
            capacity ? allocate(map, system, capacity * sizeof *old) : NULL;
        if (!slots) {
            return WEFT_ERR_MEMORY;
        }
        weft_map_move(map, slots, capacity);
        weft_free(system, old);
    }
    weft_map_put(map, key, object);
    return WEFT_OK;
}

void *weft_map_add_new(struct weft_map *map, struct weft_system *system, uint64_t key, size_t bytes)
{
    void *object = allocate(map, system, bytes);
    if (object && weft_map_add(map, system, key, object) != WEFT_OK) {
        weft_free(system, object);
        return NULL;
    }
    return object;
}

/* Those that follow it may have been displaced by it, so they are placed again. */
void weft_map_remove(struct weft_map *map, uint64_t key)
{
    struct weft_map_slot *slot = weft_map_slot(map, key);
    slot->object = NULL;
    map->count--;
    uint32_t mask = map->capacity - 1;
    for (uint32_t at = (uint32_t)(slot - map->slots + 1) & mask; map->slots[at].object;
         at = (at + 1) & mask) {
        struct weft_map_slot moved = map->slots[at];
        map->slots[at].object = NULL;
        *weft_map_slot(map, moved.key) = moved;
    }
}

void *weft_map_next(const struct weft_map *map, uint32_t *index)
{
    void *object = NULL;
    while (!object && *index < map->capacity) {
        object = map->slots[(*index)++].object;
    }
    return object;
}

void weft_map_release(struct weft_map *map, struct weft_system *system)
{
    void *object;
    WEFT_MAP_FOREACH(map, object) {
        weft_free(system, object);
    }
    weft_free(system, map->slots);
    *map = (struct weft_map){.cold = map->cold};
}
