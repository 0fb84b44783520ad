/*
 * Finds the ends of channels by a process's name and a number, in a weft_map. Those that share a
 * key form a chain, oldest first, which now and then holds a stranger. Private to core/qos.
 */
#ifndef WEFT_QOS_INDEX_H
#define WEFT_QOS_INDEX_H

#include "core/base/map.h"
#include "core/base/random.h"

struct weft_qos_entry {
    struct weft_qos_entry *next;
};

static inline uint64_t weft_qos_index_key(struct weft_name name, uint32_t number)
{
    return weft_mix((uint64_t)weft_name_key(name), number);
}

/* WEFT_ERR_MEMORY changes nothing. */
WEFT_MUST_CHECK enum weft_status weft_qos_index_add(struct weft_map *index,
                                                    struct weft_system *system, uint64_t key,
                                                    struct weft_qos_entry *entry);

void weft_qos_index_remove(struct weft_map *index, uint64_t key, struct weft_qos_entry *entry);

#endif
