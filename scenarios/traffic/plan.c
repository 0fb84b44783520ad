#include "scenarios/traffic/plan.h"

#include <stdckdint.h>
#include <stdlib.h>

#include "core/wire/type.h"
#include "scenarios/format/memory.h"

static int compare_pairs(const void *left, const void *right)
{
    const struct weft_recorded *a = *(const struct weft_recorded *const *)left;
    const struct weft_recorded *b = *(const struct weft_recorded *const *)right;
    int order = WEFT_ORDER(weft_plan_pair(a->from, a->to), weft_plan_pair(b->from, b->to));
    return order ? order : WEFT_ORDER(a, b);
}

static bool check_absent(struct weft_decoder *decoder, const struct weft_node *map,
                         const char *const *keys)
{
    for (; *keys; keys++) {
        const struct weft_node *node = weft_node_get(map, *keys);
        if (node) {
            return weft_reject(decoder, node, "remove it: the file describes each message",
                               "'%s' cannot be used with 'csv'", *keys);
        }
    }
    return true;
}

bool weft_plan_check(struct weft_decoder *decoder, struct weft_plan *plan,
                     const struct weft_node *map, const char *const *also_replaced)
{
    if (!weft_node_get(map, "csv")) {
        return true;
    }
    static const char *const replaced[] = {"from", "to", "size", "count", "interval", NULL};
    if (!check_absent(decoder, map, replaced) || !check_absent(decoder, map, also_replaced)) {
        return false;
    }
    size_t count = plan->recording.count;
    plan->by_pair = weft_arena_alloc(weft_decoder_arena(decoder), count, sizeof *plan->by_pair);
    for (size_t i = 0; i < count; i++) {
        plan->by_pair[i] = &plan->recording.messages[i];
    }
    qsort(plan->by_pair, count, sizeof *plan->by_pair, compare_pairs);
    plan->from = plan->recording.senders;
    plan->to = plan->recording.receivers;
    return true;
}

/* How many recorded messages belong to earlier pairs. */
static size_t count_before(const struct weft_plan *plan, uint64_t pair)
{
    size_t low = 0;
    size_t high = plan->recording.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (weft_plan_pair(plan->by_pair[middle]->from, plan->by_pair[middle]->to) < pair) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

struct weft_leg weft_plan_leg(const struct weft_plan *plan, uint32_t from, uint32_t to)
{
    if (!plan->by_pair) {
        return (struct weft_leg){plan->count, NULL};
    }
    size_t first = count_before(plan, weft_plan_pair(from, to));
    size_t past = count_before(plan, weft_plan_pair(from, to) + 1);
    return (struct weft_leg){past - first, plan->by_pair + first};
}

bool weft_plan_next_receiver(const struct weft_plan *plan, uint32_t from, size_t *cursor,
                             uint32_t *to)
{
    if (!plan->by_pair) {
        *to = *cursor < plan->to.count ? plan->to.items[*cursor] : 0;
        return (*cursor)++ < plan->to.count;
    }
    size_t next = count_before(plan, weft_plan_pair(from, 0) + *cursor);
    if (next == plan->recording.count || plan->by_pair[next]->from != from) {
        return false;
    }
    *to = plan->by_pair[next]->to;
    *cursor = (size_t)*to + 1;
    return true;
}

struct weft_recorded weft_plan_message(const struct weft_plan *plan, struct weft_leg leg,
                                       uint64_t index)
{
    if (leg.recorded) {
        return *leg.recorded[index];
    }
    uint64_t time_ns;
    if (ckd_mul(&time_ns, index, plan->interval_ns)) {
        time_ns = UINT64_MAX;
    }
    return (struct weft_recorded){.time_ns = time_ns,
                                  .bytes = weft_sizes_at(&plan->sizes, leg.size_stream, index),
                                  .tag = (int32_t)index};
}
