#include "scenarios/format/traffic.h"

#include <stdlib.h>
#include <string.h>

#include "scenarios/format/decoder.h"

static bool decode_name(struct weft_decoder *decoder, const struct weft_key *key,
                        const struct weft_node *node, void *field)
{
    *(const struct weft_node **)field = node;
    return weft_decode_scalar(decoder, key, node, "write the 'name' of another traffic item");
}

static const struct weft_value_type name_type = {"name", "{\"type\": [\"string\", \"number\"]}",
                                                 decode_name};

static const struct weft_key order_keys[] = {
    {"name", &weft_type_text, WEFT_FIELD(struct weft_traffic_order, name),
     .help = "Names the item for `after`, `expect` and results; otherwise it is `traffic[N]`."},
    {"start", &weft_type_duration, WEFT_FIELD(struct weft_traffic_order, start_ns), .fallback = "0",
     .help = "The item starts no sooner than this after the start-up gate opens."},
    {"after", &name_type, WEFT_LIST_FIELD(struct weft_traffic_order, after_names),
     .help = "The item starts only once these items have finished in every process."},
    {0},
};
static const struct weft_table order_table = {order_keys, sizeof(struct weft_traffic_order)};

const struct weft_family weft_traffic_family = {"traffic", &order_table};

static struct weft_traffic_order *order_at(const struct weft_decoder *decoder, size_t index)
{
    return decoder->scenario->traffic.items[index].common;
}

int64_t weft_traffic_find(struct weft_decoder *decoder, const struct weft_node *name)
{
    size_t count = decoder->scenario->traffic.count;
    const struct weft_item_name *found =
        bsearch(&name->text, decoder->item_names, count, sizeof *found, weft_compare_texts);
    if (found) {
        return found->index;
    }
    const char **names = weft_arena_alloc(decoder->arena, count + 1, sizeof *names);
    for (size_t i = 0; i < count; i++) {
        names[i] = order_at(decoder, i)->name;
    }
    weft_reject(decoder, name, weft_suggest(decoder->arena, name->text, names),
                "no traffic item is named '%s'", name->text);
    return -1;
}

static bool index_names(struct weft_decoder *decoder)
{
    size_t count = decoder->scenario->traffic.count;
    struct weft_item_name *names = weft_arena_alloc(decoder->arena, count, sizeof *names);
    for (uint32_t i = 0; i < count; i++) {
        struct weft_traffic_order *order = order_at(decoder, i);
        if (!order->name || !*order->name) {
            order->name = weft_arena_format(decoder->arena, "traffic[%u]", i);
        }
        names[i] = (struct weft_item_name){order->name, i};
    }
    qsort(names, count, sizeof *names, weft_compare_texts);
    decoder->item_names = names;
    for (size_t i = 1; i < count; i++) {
        if (strcmp(names[i - 1].name, names[i].name) == 0) {
            uint32_t later = WEFT_MAX(names[i - 1].index, names[i].index);
            return weft_reject(decoder,
                               weft_node_at(decoder->scenario->traffic.items[later].node, "name"),
                               "rename one", "two traffic items are named '%s'", names[i].name);
        }
    }
    return true;
}

static bool resolve_after(struct weft_decoder *decoder, struct weft_traffic_order *order)
{
    order->after.items =
        weft_arena_alloc(decoder->arena, order->after_names.count, sizeof(uint32_t));
    for (size_t i = 0; i < order->after_names.count; i++) {
        int64_t index = weft_traffic_find(decoder, order->after_names.items[i]);
        if (index < 0) {
            return false;
        }
        order->after.items[order->after.count++] = (uint32_t)index;
        order_at(decoder, (size_t)index)->followers.count++;
    }
    return true;
}

/* Each item's `followers.count` is already right. */
static void list_followers(struct weft_decoder *decoder)
{
    size_t count = decoder->scenario->traffic.count;
    for (size_t i = 0; i < count; i++) {
        struct weft_traffic_order *order = order_at(decoder, i);
        order->followers.items =
            weft_arena_alloc(decoder->arena, order->followers.count, sizeof(uint32_t));
        order->followers.count = 0;
    }
    for (uint32_t i = 0; i < count; i++) {
        const struct weft_traffic_order *order = order_at(decoder, i);
        for (size_t j = 0; j < order->after.count; j++) {
            struct weft_traffic_order *earlier = order_at(decoder, order->after.items[j]);
            earlier->followers.items[earlier->followers.count++] = i;
        }
    }
}

/* Kahn's algorithm: whatever is never freed to start is in a circle, or behind one. */
static bool check_circles(struct weft_decoder *decoder)
{
    size_t count = decoder->scenario->traffic.count;
    size_t *waiting = weft_arena_alloc(decoder->arena, count, sizeof *waiting);
    size_t *ready = weft_arena_alloc(decoder->arena, count, sizeof *ready);
    size_t ready_count = 0;
    for (size_t i = 0; i < count; i++) {
        waiting[i] = order_at(decoder, i)->after.count;
        if (waiting[i] == 0) {
            ready[ready_count++] = i;
        }
    }
    for (size_t i = 0; i < ready_count; i++) {
        const struct weft_traffic_order *order = order_at(decoder, ready[i]);
        for (size_t j = 0; j < order->followers.count; j++) {
            if (--waiting[order->followers.items[j]] == 0) {
                ready[ready_count++] = order->followers.items[j];
            }
        }
    }
    for (size_t i = 0; i < count; i++) {
        if (waiting[i]) {
            return weft_reject(decoder, order_at(decoder, i)->after_names.items[0],
                               "remove an 'after' from the circle",
                               "'%s' can never start, because 'after' leads round in a circle",
                               order_at(decoder, i)->name);
        }
    }
    return true;
}

bool weft_traffic_resolve(struct weft_decoder *decoder)
{
    const struct weft_scenario *scenario = decoder->scenario;
    /* Each rank considers each item. */
    size_t limit = WEFT_MIN(WEFT_MAX_TRAFFIC_ITEMS, WEFT_MAX_RANK_ITEMS / scenario->ranks);
    if (scenario->traffic.count > limit) {
        return weft_reject(decoder, scenario->traffic.items[limit].node,
                           "use lists of ranks, 'count' or a recording",
                           "traffic passes the limit of %zu items for %u ranks", limit,
                           scenario->ranks);
    }
    if (!index_names(decoder)) {
        return false;
    }
    for (size_t i = 0; i < scenario->traffic.count; i++) {
        if (!resolve_after(decoder, order_at(decoder, i))) {
            return false;
        }
    }
    list_followers(decoder);
    return check_circles(decoder);
}
