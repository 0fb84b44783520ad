/* Types of value that speak of ranks, hosts and messages. */
#ifndef WEFT_VALUES_H
#define WEFT_VALUES_H

#include "scenarios/format/keys.h"

/* Ranks or hosts, all of which exist, without repeats and in the order written. */
struct weft_members {
    const uint32_t *items;
    uint32_t count;
    bool all;      /* Written as `all`; `items` lists them still. */
    bool launcher; /* Among them, though not in `items`. Only weft_type_processes allows it. */
    const uint64_t *sorted; /* Private. */
};

/* The position of a rank or host in `items`, or -1. */
int64_t weft_members_find(const struct weft_members *members, uint32_t member);

static inline bool weft_members_has(const struct weft_members *members, uint32_t member)
{
    return weft_members_find(members, member) >= 0;
}

/* struct weft_members: 3, [1, 2], 0-7 or all; hosts are n3, [n1, n2], n0-n7 or all. */
extern const struct weft_value_type weft_type_ranks;
extern const struct weft_value_type weft_type_processes; /* Ranks, and `launcher`. */
extern const struct weft_value_type weft_type_hosts;

/* uint32_t: exactly one. */
extern const struct weft_value_type weft_type_rank;
extern const struct weft_value_type weft_type_host;

/* 4KiB; [8B, 1MiB], used in turn; or a range, {min: 1B, max: 64KiB} or 1B..64KiB. */
struct weft_sizes {
    const uint64_t *items;
    size_t count; /* 0 for a range. */
    uint64_t min;
    uint64_t max;
};

/* struct weft_sizes. The key's limits apply to each size. */
extern const struct weft_value_type weft_type_sizes;

/* The size of message `index`. A range draws from the stream `key`, the same at every seed. */
uint64_t weft_sizes_at(const struct weft_sizes *sizes, uint64_t key, uint64_t index);

/* A value, or a map with `min`, `max` or both. */
struct weft_bounds {
    bool given;
    uint64_t min;
    uint64_t max;
};

/* struct weft_bounds */
extern const struct weft_value_type weft_type_count_bounds;
extern const struct weft_value_type weft_type_size_bounds;
extern const struct weft_value_type weft_type_duration_bounds;
extern const struct weft_value_type weft_type_bandwidth_bounds;

#endif
