/* YAML as a tree whose nodes know where they were written. Aliases and merge keys are resolved. */
#ifndef WEFT_TREE_H
#define WEFT_TREE_H

#include "scenarios/format/source.h"

enum {
    WEFT_MAX_NESTING = 32,
    WEFT_MAX_VALUES = 1000000, /* Counting each use of an alias in full. */
};

enum weft_node_kind { WEFT_NODE_EMPTY, WEFT_NODE_SCALAR, WEFT_NODE_LIST, WEFT_NODE_MAP };

struct weft_node {
    enum weft_node_kind kind;
    bool aliased; /* An alias refers to it. */
    struct weft_place place;
    const char *text; /* Of a scalar; for an empty value, how it was written: "", "~" or "null". */
    size_t count;     /* Of a list or map. */
    const struct weft_node **values;
    const struct weft_node **keys; /* Of a map: scalars, all different. */
};

/*
 * `source` comes from weft_source_decode. Returns NULL for bad input, with a complete message in
 * `*error` for the caller to free.
 */
const struct weft_node *weft_tree_parse(struct weft_arena *arena, const struct weft_source *source,
                                        char **error);

/* YAML that parses to an equal tree, for the caller to free. */
char *weft_tree_emit(const struct weft_node *root);

/* The value of `key`; NULL if it is absent, or if `map` is NULL or no map. */
const struct weft_node *weft_node_get(const struct weft_node *map, const char *key);

/* Whether YAML reads `text`, unquoted, as an empty value. */
bool weft_spells_nothing(const char *text);

/* `text` is not copied. */
struct weft_node *weft_node_scalar(struct weft_arena *arena, struct weft_place place,
                                   const char *text);

/* An empty list or map that has room for `capacity` entries. */
struct weft_node *weft_node_collection(struct weft_arena *arena, struct weft_place place,
                                       enum weft_node_kind kind, size_t capacity);

/* Adds an entry, for which there is room. A list ignores `key`. */
void weft_node_append(struct weft_node *collection, const struct weft_node *key,
                      const struct weft_node *value);

/* A copy of `map`, which may be NULL or empty, in which `key` has that value. */
const struct weft_node *weft_node_with(struct weft_arena *arena, const struct weft_node *map,
                                       const struct weft_node *key, const struct weft_node *value);

#endif
