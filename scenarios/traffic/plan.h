/* When `fragment`, `qos` and `proxy` traffic sends what: by a rule, or as a recording says. */
#ifndef WEFT_TRAFFIC_PLAN_H
#define WEFT_TRAFFIC_PLAN_H

#include "scenarios/format/recording.h"

struct weft_plan {
    struct weft_members from;
    struct weft_members to;
    struct weft_sizes sizes;
    uint64_t count;
    uint64_t interval_ns;
    struct weft_recording recording;
    const struct weft_recorded **by_pair; /* Derived: by sender, receiver and time. */
};

/* The messages from one process to another. */
struct weft_leg {
    uint64_t count;
    const struct weft_recorded *const *recorded; /* NULL without a recording. */
    uint64_t size_stream; /* Legs that differ in this draw different sizes from a range. */
};

/* Orders pairs by their first rank and then their second. */
static inline uint64_t weft_plan_pair(uint32_t first, uint32_t second)
{
    return (uint64_t)first << 32 | second;
}

/*
 * With `csv`, rejects the plan's other keys and those of `also_replaced`, which ends with NULL, and
 * takes `from` and `to` from the recording.
 */
bool weft_plan_check(struct weft_decoder *decoder, struct weft_plan *plan,
                     const struct weft_node *map, const char *const *also_replaced);

struct weft_leg weft_plan_leg(const struct weft_plan *plan, uint32_t from, uint32_t to);

/* Visits a rank's receivers: start `cursor` at 0. False after the last. */
bool weft_plan_next_receiver(const struct weft_plan *plan, uint32_t from, size_t *cursor,
                             uint32_t *to);

/* Its `time_ns`, `bytes` and `tag`. */
struct weft_recorded weft_plan_message(const struct weft_plan *plan, struct weft_leg leg,
                                       uint64_t index);

#endif
