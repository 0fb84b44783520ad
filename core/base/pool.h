/* A bounded free list of objects of one size. It grows with use, and never shrinks. */
#ifndef WEFT_POOL_H
#define WEFT_POOL_H

#include "core/base/assert.h"
#include "core/base/system.h"

#define WEFT_POOL_UNBOUNDED SIZE_MAX

struct weft_pool {
    struct weft_system *system;
    size_t object_bytes;
    size_t limit;
    size_t in_use;
    size_t capacity;
    struct weft_pool_link *idle;
    struct weft_pool_link *slabs;
};

struct weft_pool_link {
    struct weft_pool_link *next;
};

/* Objects are aligned for pointers and 64-bit integers. */
void weft_pool_init(struct weft_pool *pool, struct weft_system *system, size_t object_bytes,
                    size_t limit);

/* Frees every object, in use or not. A pool that is all zero has none. */
void weft_pool_release(struct weft_pool *pool);

/* For weft_pool_take. */
bool weft_pool_grow(struct weft_pool *pool);

static inline bool weft_pool_exhausted(const struct weft_pool *pool)
{
    return pool->in_use == pool->limit;
}

/* An uninitialised object, or NULL if the pool is exhausted or memory has run out. */
WEFT_MUST_CHECK static inline void *weft_pool_take(struct weft_pool *pool)
{
    if (!pool->idle && !weft_pool_grow(pool)) {
        return NULL;
    }
    struct weft_pool_link *object = pool->idle;
    pool->idle = object->next;
    pool->in_use++;
    return object;
}

static inline void weft_pool_return(struct weft_pool *pool, void *object)
{
    WEFT_ASSERT(pool->in_use > 0);
    struct weft_pool_link *link = object;
    link->next = pool->idle;
    pool->idle = link;
    pool->in_use--;
}

#endif
