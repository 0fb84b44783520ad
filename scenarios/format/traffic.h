/* The keys that every traffic item has, which name it and say when it starts. */
#ifndef WEFT_FORMAT_TRAFFIC_H
#define WEFT_FORMAT_TRAFFIC_H

#include "scenarios/format/scenario.h"

enum { WEFT_MAX_TRAFFIC_ITEMS = 10000, WEFT_MAX_RANK_ITEMS = 1 << 24 };

extern const struct weft_family weft_traffic_family;

/* The `common` part of an item of that family. */
struct weft_traffic_order {
    const char *name; /* "traffic[2]" if none was given. */
    uint64_t start_ns;
    WEFT_LIST_OF(const struct weft_node *) after_names;
    /* Indexes in `traffic`: the items that it waits for, and those that wait for it. */
    WEFT_LIST_OF(uint32_t) after;
    WEFT_LIST_OF(uint32_t) followers;
};

static inline const struct weft_traffic_order *
weft_traffic_order_of(const struct weft_scenario *scenario, size_t index)
{
    return scenario->traffic.items[index].common;
}

/* Once `traffic` is decoded: names its items and resolves `after`, which may not form a circle. */
bool weft_traffic_resolve(struct weft_decoder *decoder);

/* The index of the item that `name` names, or -1 once that is rejected. */
int64_t weft_traffic_find(struct weft_decoder *decoder, const struct weft_node *name);

#endif
