#include "sim/engine/cache.h"

enum {
    /* A step uses too little of a larger heap to be worth fetching all of it. */
    LARGEST_FOOTPRINT_BYTES = 32 << 10,
    /* After so much traffic a footprint has left the core's own cache, and then the shared one. */
    DISPLACING_BYTES = 2 << 20,
    EVICTING_BYTES = 12 << 20,
    TICK_BYTES = 48 * WEFT_LINE_BYTES,
};

void weft_footprint_add(struct weft_footprint *footprint, const char *start, const char *end)
{
    struct weft_stretch *last = &footprint->stretches[footprint->count];
    bool adjacent = footprint->count > 0 && last->end == start;
    if (footprint->bytes >= LARGEST_FOOTPRINT_BYTES ||
        (!adjacent && footprint->count == WEFT_FOOTPRINT_STRETCHES)) {
        return;
    }
    footprint->bytes += (uint32_t)(end - start);
    if (adjacent) {
        last->end = end;
    } else {
        footprint->stretches[++footprint->count] = (struct weft_stretch){start, end};
    }
}

void weft_cache_expect(struct weft_cache *cache, const struct weft_footprint *footprint)
{
    if (footprint != cache->expected) {
        weft_cache_fetch(footprint, sizeof *footprint);
        cache->expected = footprint;
        cache->fetching = true;
        cache->left = (struct weft_stretch){0};
        cache->next_stretch = 0;
    }
}

void weft_cache_fetch_some(struct weft_cache *cache)
{
    const struct weft_footprint *footprint = cache->expected;
    cache->fetching = cache->traffic - footprint->visit > DISPLACING_BYTES;
    for (ptrdiff_t budget = TICK_BYTES; budget > 0 && cache->fetching;) {
        const char *at = cache->left.start;
        if (at < cache->left.end) {
            const char *stop = at + WEFT_MIN(cache->left.end - at, budget);
            budget -= stop - at;
#pragma GCC unroll 4
            for (; at < stop; at += WEFT_LINE_BYTES) {
                __builtin_prefetch(at, 0, 2);
            }
            cache->left.start = stop;
        } else if (cache->next_stretch <= footprint->count) {
            cache->left = footprint->stretches[cache->next_stretch++];
        } else {
            cache->fetching = false;
        }
    }
}

/* The processor would drop most of so many prefetches. */
static void sweep(struct weft_stretch stretch)
{
#pragma GCC unroll 4
    for (const volatile char *at = stretch.start; at < stretch.end; at += WEFT_LINE_BYTES) {
        (void)*at;
    }
}

static void sweep_the_rest(const struct weft_cache *cache, const struct weft_footprint *footprint)
{
    uint32_t next = 0;
    if (footprint == cache->expected) {
        sweep(cache->left);
        next = cache->next_stretch;
    }
    while (next <= footprint->count) {
        sweep(footprint->stretches[next++]);
    }
}

void weft_cache_switch(struct weft_cache *cache, struct weft_footprint *footprint)
{
    uint64_t absence = cache->traffic - footprint->visit;
    if (!WEFT_ADDRESS_SANITIZER && absence > EVICTING_BYTES) {
        sweep_the_rest(cache, footprint);
    }
    if (cache->current) {
        cache->current->follower = footprint;
    }
    cache->current = footprint;
    cache->expected = NULL;
    cache->fetching = false;
    footprint->visit = cache->traffic += footprint->bytes;
    if (footprint->follower && absence > DISPLACING_BYTES) {
        weft_cache_expect(cache, footprint->follower);
    }
}
