/*
 * A table from bytes to objects, which keeps the order in which they were added. It is uthash on
 * the system's allocator, behind functions, since each use of its macros is kilobytes of code.
 */
#ifndef WEFT_HASH_H
#define WEFT_HASH_H

#include "core/base/random.h"
#include "core/base/system.h"

#define HASH_NONFATAL_OOM 1
#define uthash_malloc(bytes) weft_alloc(system, bytes)
#define uthash_free(memory, bytes) weft_free(system, memory)
#define HASH_FUNCTION(key, length, hash) ((hash) = (unsigned)weft_hash_bytes(key, length))
#include <uthash.h>

/* Embedded in each object, under the name `hashed`. */
struct weft_hashed {
    UT_hash_handle hh;
    void *object;
};

/* Zero is an empty table, and an empty table holds no memory. It does not own its objects. */
struct weft_hash {
    struct weft_hashed *first;
};

/* NULL if there is none. */
void *weft_hash_find(const struct weft_hash *table, const void *key, size_t length);

/* The key must be new, and last as long as the entry. False, changing nothing, without memory. */
#define WEFT_HASH_ADD(table, system, item, key, length)                                            \
    ((item)->hashed.object = (item), weft_hash_add(table, system, &(item)->hashed, key, length))
WEFT_MUST_CHECK bool weft_hash_add(struct weft_hash *table, struct weft_system *system,
                                   struct weft_hashed *entry, const void *key, size_t length);

void weft_hash_remove(struct weft_hash *table, struct weft_system *system,
                      struct weft_hashed *entry);

size_t weft_hash_count(const struct weft_hash *table);

/* Oldest first. The body may remove `item`, but no other. */
#define WEFT_HASH_FOREACH(table, item)                                                             \
    for (struct weft_hash item##_rest = *(table); ((item) = weft_hash_step(&item##_rest));)

/* Takes the first object off a copy of a table, or returns NULL. */
void *weft_hash_step(struct weft_hash *rest);

#endif
