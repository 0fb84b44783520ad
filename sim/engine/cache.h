/*
 * Keeps the processor's cache ahead of a large run. Each step there belongs to another process,
 * whose memory has been evicted, and missing its lines one by one would cost more than the step.
 * Nothing here changes what a run does.
 */
#ifndef WEFT_CACHE_H
#define WEFT_CACHE_H

#include <stdint.h>

#include "core/base/macros.h"

enum { WEFT_LINE_BYTES = 64, WEFT_FOOTPRINT_STRETCHES = 14 };

struct weft_stretch {
    const char *start;
    const char *end;
};

/* The memory that a process works on. Zero is an empty one. */
struct weft_footprint {
    uint64_t visit;                  /* The cache's `traffic` at the last. */
    struct weft_footprint *follower; /* Who worked after it, that time. */
    struct weft_footprint *base; /* Optional: a footprint that every visit to this one includes. */
    uint32_t bytes;
    uint16_t count;
    bool overgrown;
    /* The first is its stack's, if it has one. */
    struct weft_stretch stretches[1 + WEFT_FOOTPRINT_STRETCHES];
};

/* Zero is a new one. Its fields are private. */
struct weft_cache {
    struct weft_footprint *current;
    const struct weft_footprint *current_base;
    const struct weft_footprint *expected;
    const struct weft_footprint
        *fetching;         /* The expected one or its base; NULL once both are in. */
    uint32_t next_stretch; /* Of that, after `left`. */
    struct weft_stretch left;
    uint64_t traffic; /* The bytes of all the footprints visited. */
};

static inline bool weft_cache_holds(const struct weft_cache *cache,
                                    const struct weft_footprint *footprint)
{
    return footprint == cache->current || footprint == cache->current_base;
}

/* The memory must last as long as there are visits. What comes late is left out. */
void weft_footprint_add(struct weft_footprint *footprint, const char *start, const char *end);

static inline void weft_footprint_set_stack(struct weft_footprint *footprint, const char *start,
                                            const char *end)
{
    footprint->stretches[0] = (struct weft_stretch){start, end};
}

static inline void weft_cache_fetch(const void *memory, size_t bytes)
{
    for (size_t at = 0; at < bytes; at += WEFT_LINE_BYTES) {
        __builtin_prefetch((const char *)memory + at);
    }
    __builtin_prefetch((const char *)memory + bytes - 1);
}

/* Its process will work next. Without this, whoever followed the current one before is expected. */
void weft_cache_expect(struct weft_cache *cache, const struct weft_footprint *footprint);

/* For the two functions after them. */
void weft_cache_switch(struct weft_cache *cache, struct weft_footprint *footprint);
void weft_cache_fetch_some(struct weft_cache *cache);

/* Its process is about to work. Reads back in one sweep whatever has not been fetched ahead. */
static inline void weft_cache_visit(struct weft_cache *cache, struct weft_footprint *footprint)
{
    if (!weft_cache_holds(cache, footprint)) {
        weft_cache_switch(cache, footprint);
    }
}

/* Call it often: the processor fetches a few dozen lines in the background, but not hundreds. */
static inline void weft_cache_tick(struct weft_cache *cache)
{
    if (WEFT_UNLIKELY(cache->fetching)) {
        weft_cache_fetch_some(cache);
    }
}

#endif
