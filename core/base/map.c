#include "core/base/map.h"

enum { FIRST_CAPACITY = 4 };

static bool grow(struct weft_map *map, struct weft_system *system)
{
    struct weft_map grown = {
        .capacity = map->slots ? 2 * map->capacity : FIRST_CAPACITY,
        .count = map->count,
    };
    grown.slots = grown.capacity ? weft_calloc(system, grown.capacity, sizeof *grown.slots) : NULL;
    if (!grown.slots) {
        return false;
    }
    for (uint32_t i = 0; i < map->capacity; i++) {
        if (map->slots[i].object) {
            *weft_map_slot(&grown, map->slots[i].key) = map->slots[i];
        }
    }
    weft_free(system, map->slots);
    *map = grown;
    return true;
}

enum weft_status weft_map_add(struct weft_map *map, struct weft_system *system, uint64_t key,
                              void *object)
{
    if (map->count == map->capacity / 4 * 3 && !grow(map, system)) {
        return WEFT_ERR_MEMORY;
    }
    *weft_map_slot(map, key) = (struct weft_map_slot){key, object};
    map->count++;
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
