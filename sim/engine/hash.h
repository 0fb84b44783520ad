/* uthash on the simulator's own memory. A file uses this or core/base/hash.h, not both. */
#ifndef WEFT_SIM_HASH_H
#define WEFT_SIM_HASH_H

#include <stdlib.h>

#include "core/base/random.h"
#include "sim/engine/memory.h"

#define uthash_malloc(bytes) weft_need(malloc(bytes))
#define HASH_FUNCTION(key, length, hash) ((hash) = (unsigned)weft_hash_bytes(key, length))
#include <uthash.h>

/* Empties a table whose handle is `hh`, and passes each item to `release`. */
#define WEFT_HASH_DRAIN(table, release)                                                            \
    do {                                                                                           \
        typeof(table) drained = (table);                                                           \
        HASH_CLEAR(hh, table);                                                                     \
        while (drained) {                                                                          \
            typeof(table) following = drained->hh.next;                                            \
            release(drained);                                                                      \
            drained = following;                                                                   \
        }                                                                                          \
    } while (0)

#endif
