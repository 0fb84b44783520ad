#include "core/base/map.h"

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
    *map = (struct weft_map){.slots = slots, .capacity = capacity};
    for (uint32_t i = 0; i < old.capacity; i++) {
        if (old.slots[i].object) {
            weft_map_put(map, old.slots[i].key, old.slots[i].object);
        }
    }
}

enum weft_status weft_map_add(struct weft_map *map, struct weft_system *system, uint64_t key,
                              void *object)
{
    if (weft_map_full(map)) {
        struct weft_map_slot *old = map->slots;
        uint32_t capacity = weft_map_next_capacity(map);
        struct weft_map_slot *slots = capacity ? weft_calloc(system, capacity, sizeof *old) : NULL;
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
    void *object = weft_calloc(system, 1, bytes);
    if (object && weft_map_add(map, system, key, object) != WEFT_OK) {
        weft_free(system, object);
        return NULL;
    }
    return object;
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
    *map = (struct weft_map){0};
}
