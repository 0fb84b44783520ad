#include "core/base/hash.h"

void *weft_hash_find(const struct weft_hash *table, const void *key, size_t length)
{
    struct weft_hashed *entry;
    HASH_FIND(hh, table->first, key, length, entry);
    return entry ? entry->object : NULL;
}

bool weft_hash_add(struct weft_hash *table, struct weft_system *system, struct weft_hashed *entry,
                   const void *key, size_t length)
{
    HASH_ADD_KEYPTR(hh, table->first, key, length, entry);
    return entry->hh.tbl != NULL;
}

void weft_hash_remove(struct weft_hash *table, struct weft_system *system,
                      struct weft_hashed *entry)
{
    HASH_DEL(table->first, entry);
}

size_t weft_hash_count(const struct weft_hash *table)
{
    return HASH_COUNT(table->first);
}

void *weft_hash_step(struct weft_hash *rest)
{
    const struct weft_hashed *entry = rest->first;
    if (!entry) {
        return NULL;
    }
    rest->first = entry->hh.next;
    return entry->object;
}
