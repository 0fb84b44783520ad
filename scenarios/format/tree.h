/* YAML as a tree whose nodes know where they were written. Aliases and merge keys are resolved. */
#ifndef WEFT_TREE_H
#define WEFT_TREE_H

#include <stdbool.h>
#include <stdint.h>

#include "scenarios/format/memory.h"

enum {
    WEFT_MAX_SCENARIO_BYTES = 128 << 20, /* With the files that it embeds. */
    WEFT_MAX_NESTING = 32,
    WEFT_MAX_VALUES = 1000000, /* Counting each use of an alias in full. */
};

struct weft_source {
    const char *name;   /* As messages give it. */
    const char *folder; /* Absolute; what its paths are relative to. */
    const char *text;
    size_t length;
};

struct weft_place {
    const struct weft_source *source;
    uint32_t line; /* Both count from 1; line 0 means the whole source. */
    uint32_t column;
    uint32_t width; /* Characters to underline. */
};

enum weft_node_kind { WEFT_NODE_EMPTY, WEFT_NODE_SCALAR, WEFT_NODE_LIST, WEFT_NODE_MAP };

struct weft_node {
    enum weft_node_kind kind;
    struct weft_place place;
    const char *text; /* Of a scalar; for an empty value, how it was written: "", "~" or "null". */
    size_t count;     /* Of a list or map. */
    const struct weft_node **values;
    const struct weft_node **keys; /* Of a map: scalars, all different. */
};

/* NULL for bad input, with a complete message in `*error` for the caller to free. */
const struct weft_node *weft_tree_parse(struct weft_arena *arena, const struct weft_source *source,
                                        char **error);

/* The value of `key`; NULL if it is absent, or if `map` is NULL or no map. */
const struct weft_node *weft_node_get(const struct weft_node *map, const char *key);

/* YAML that parses to an equal tree, for the caller to free. */
char *weft_tree_emit(const struct weft_node *root);

#endif
