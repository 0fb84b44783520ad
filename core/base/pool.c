#include "core/base/pool.h"

enum { ALIGNMENT = 8, FIRST_SLAB_OBJECTS = 2, LARGEST_SLAB_OBJECTS = 128 };

void weft_pool_init(struct weft_pool *pool, struct weft_system *system, size_t object_bytes,
                    size_t limit)
{
    *pool = (struct weft_pool){
        .system = system,
        .object_bytes = (object_bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT,
        .limit = limit,
    };
}

bool weft_pool_grow(struct weft_pool *pool)
{
    size_t count = WEFT_MIN(WEFT_MAX(pool->capacity, FIRST_SLAB_OBJECTS), LARGEST_SLAB_OBJECTS);
    count = WEFT_MIN(count, pool->limit - pool->capacity);
    struct weft_pool_link *slab =
        count > 0 ? weft_alloc(pool->system, ALIGNMENT + count * pool->object_bytes) : NULL;
    if (!slab) {
        return false;
    }
    slab->next = pool->slabs;
    pool->slabs = slab;
    pool->capacity += count;
    while (count-- > 0) {
        struct weft_pool_link *object =
            (void *)((char *)slab + ALIGNMENT + count * pool->object_bytes);
        object->next = pool->idle;
        pool->idle = object;
    }
    return true;
}

void weft_pool_release(struct weft_pool *pool)
{
    while (pool->slabs) {
        struct weft_pool_link *slab = pool->slabs;
        pool->slabs = slab->next;
        weft_free(pool->system, slab);
    }
    pool->idle = NULL;
    pool->capacity = 0;
    pool->in_use = 0;
}
