#include "sim/engine/cache.h"

enum {
    /* A step uses too little of a larger heap to be worth fetching more than its oldest blocks. */
    LARGEST_FOOTPRINT_BYTES = 32 << 10,
    OVERGROWN_BYTES = 8 << 10,
    /* After so much traffic a footprint has left the core's own cache, and then the shared one. */
    DISPLACING_BYTES = 2 << 20,
    EVICTING_BYTES = 12 << 20,
    TICK_BYTES = 16 * WEFT_LINE_BYTES,
};

void weft_footprint_add(struct weft_footprint *footprint, const char *start, const char *end)
{
    struct weft_stretch *last = &footprint->stretches[footprint->count];
    bool adjacent = footprint->count > 0 && last->end == start;
    if (footprint->overgrown) {
        return;
    }
    if (footprint->bytes >= LARGEST_FOOTPRINT_BYTES ||
        (!adjacent && footprint->count == WEFT_FOOTPRINT_STRETCHES)) {
        footprint->overgrown = true;
        footprint->count = 1;
        last = &footprint->stretches[1];
        last->end = last->start + WEFT_MIN(last->end - last->start, OVERGROWN_BYTES);
        return;
    }
    footprint->bytes += (uint32_t)(end - start);
    if (adjacent) {
        last->end = end;
    } else {
        footprint->stretches[++footprint->count] = (struct weft_stretch){start, end};
    }
}

static void start_fetching(struct weft_cache *cache, const struct weft_footprint *footprint)
{
    cache->fetching = footprint;
    cache->left = (struct weft_stretch){};
    cache->next_stretch = 0;
}

void weft_cache_expect(struct weft_cache *cache, const struct weft_footprint *footprint)
{
    if (footprint != cache->expected) {
        weft_cache_fetch(footprint, sizeof *footprint);
        cache->expected = footprint;
        start_fetching(cache, footprint);
    }
}

static uint64_t absence_of(const struct weft_cache *cache, const struct weft_footprint *footprint)
{
    return cache->traffic - footprint->visit;
}

void weft_cache_fetch_some(struct weft_cache *cache)
{
    const struct weft_footprint *footprint = cache->fetching;
    for (ptrdiff_t budget = TICK_BYTES; budget > 0;) {
        const char *at = cache->left.start;
        if (at < cache->left.end) {
            const char *stop = at + WEFT_MIN(cache->left.end - at, budget);
            budget -= stop - at;
#pragma GCC unroll 4
            for (; at < stop; at += WEFT_LINE_BYTES) {
                __builtin_prefetch(at, 0, 2);
            }
            cache->left.start = stop;
        } else if (cache->next_stretch <= footprint->count &&
                   absence_of(cache, footprint) > DISPLACING_BYTES) {
            cache->left = footprint->stretches[cache->next_stretch++];
        } else {
            start_fetching(cache, footprint->base);
            const struct weft_footprint *next =
                footprint->base ? footprint->base : cache->expected->follower;
            if (next) {
                weft_cache_fetch(next, sizeof *next);
            }
            return;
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

static void sweep_the_rest(struct weft_cache *cache)
{
    for (const struct weft_footprint *part; (part = cache->fetching);
         start_fetching(cache, part->base)) {
        if (!WEFT_ADDRESS_SANITIZER && absence_of(cache, part) > EVICTING_BYTES) {
            sweep(cache->left);
            for (uint32_t next = cache->next_stretch; next <= part->count; next++) {
                sweep(part->stretches[next]);
            }
        }
    }
}

void weft_cache_switch(struct weft_cache *cache, struct weft_footprint *footprint)
{
    if (footprint != cache->expected) {
        start_fetching(cache, footprint);
    }
    sweep_the_rest(cache);
    if (cache->current) {
        cache->current->follower = footprint;
    }
    cache->current = footprint;
    cache->current_base = footprint->base;
    cache->expected = NULL;
    bool displaced = absence_of(cache, footprint) > DISPLACING_BYTES;
    for (struct weft_footprint *part = footprint; part; part = part->base) {
        part->visit = cache->traffic += part->bytes;
    }
    if (footprint->follower && displaced) {
        weft_cache_expect(cache, footprint->follower);
    }
}
