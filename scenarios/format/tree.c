#include "scenarios/format/tree.h"

#include <string.h>

const struct weft_node *weft_node_get(const struct weft_node *map, const char *key)
{
    for (size_t i = 0; map && map->kind == WEFT_NODE_MAP && i < map->count; i++) {
        if (strcmp(map->keys[i]->text, key) == 0) {
            return map->values[i];
        }
    }
    return NULL;
}

struct weft_node *weft_node_scalar(struct weft_arena *arena, struct weft_place place,
                                   const char *text)
{
    struct weft_node *node = weft_arena_alloc(arena, 1, sizeof *node);
    *node = (struct weft_node){.kind = WEFT_NODE_SCALAR, .place = place, .text = text};
    return node;
}

struct weft_node *weft_node_collection(struct weft_arena *arena, struct weft_place place,
                                       enum weft_node_kind kind, size_t capacity)
{
    struct weft_node *node = weft_node_scalar(arena, place, "");
    node->kind = kind;
    node->values = weft_arena_alloc(arena, capacity, sizeof *node->values);
    if (kind == WEFT_NODE_MAP) {
        node->keys = weft_arena_alloc(arena, capacity, sizeof *node->keys);
    }
    return node;
}

void weft_node_append(struct weft_node *collection, const struct weft_node *key,
                      const struct weft_node *value)
{
    if (collection->keys) {
        collection->keys[collection->count] = key;
    }
    collection->values[collection->count++] = value;
}

const struct weft_node *weft_node_with(struct weft_arena *arena, const struct weft_node *map,
                                       const struct weft_node *key, const struct weft_node *value)
{
    size_t count = map && map->kind == WEFT_NODE_MAP ? map->count : 0;
    struct weft_node *copy =
        weft_node_collection(arena, (map ? map : key)->place, WEFT_NODE_MAP, count + 1);
    bool replaced = false;
    for (size_t i = 0; i < count; i++) {
        bool same = strcmp(map->keys[i]->text, key->text) == 0;
        weft_node_append(copy, map->keys[i], same ? value : map->values[i]);
        replaced |= same;
    }
    if (!replaced) {
        weft_node_append(copy, key, value);
    }
    return copy;
}

bool weft_spells_nothing(const char *text)
{
    return !*text || strcmp(text, "~") == 0 || strcasecmp(text, "null") == 0;
}
