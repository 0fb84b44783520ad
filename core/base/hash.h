/*
 * uthash on the system's allocator. Macros that add or delete need a `struct weft_system *system`
 * in scope. An add can fail for lack of memory: check WEFT_HASH_ADDED afterwards.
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

#define WEFT_HASH_ADDED(item, handle) ((item)->handle.tbl != NULL)

#endif
