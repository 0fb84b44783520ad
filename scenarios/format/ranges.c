/* Bounds on a quantity, and the sizes of messages. */
#include <string.h>

#include "core/base/random.h"
#include "scenarios/format/decoder.h"

#define LIMITS                                                                                     \
    "\"additionalProperties\": false, \"properties\": {"                                           \
    "\"min\": {\"type\": [\"number\", \"string\"]}, \"max\": {\"type\": [\"number\", "             \
    "\"string\"]}}"
#define BOUNDS_SCHEMA "{\"type\": [\"number\", \"string\", \"object\"], " LIMITS "}"

/* {min: A, max: B}, of which one may be missing; A..B; or one value. */
static bool decode_range(struct weft_decoder *decoder, const struct weft_key *key,
                         const struct weft_node *node, enum weft_dimension dimension,
                         struct weft_bounds *bounds)
{
    static const struct weft_key names[] = {{"min"}, {"max"}, {0}};
    static const struct weft_table table = {names};
    const struct weft_node *min = node, *max = node;
    const char *dots = strstr(node->text, "..");
    if (node->kind == WEFT_NODE_MAP && node->count) {
        if (!weft_decode_check_keys(decoder, node, &(struct weft_target){&table}, 1)) {
            return false;
        }
        min = weft_node_get(node, "min");
        max = weft_node_get(node, "max");
    } else if (dots) {
        struct weft_arena *arena = decoder->arena;
        min = weft_node_scalar(arena, node->place,
                               weft_arena_copy(arena, node->text, (size_t)(dots - node->text)));
        max = weft_node_scalar(arena, node->place, dots + 2);
    }
    *bounds = (struct weft_bounds){true, 0, UINT64_MAX};
    if ((min && !weft_decode_quantity(decoder, key, min, dimension, &bounds->min)) ||
        (max && !weft_decode_quantity(decoder, key, max, dimension, &bounds->max))) {
        return false;
    }
    return bounds->min <= bounds->max ||
           weft_reject(decoder, node, "swap them", "%s: min is more than max", key->name);
}

static bool decode_counts(struct weft_decoder *decoder, const struct weft_key *key,
                          const struct weft_node *node, void *field)
{
    return decode_range(decoder, key, node, WEFT_DIMENSION_COUNT, field);
}

static bool decode_durations(struct weft_decoder *decoder, const struct weft_key *key,
                             const struct weft_node *node, void *field)
{
    return decode_range(decoder, key, node, WEFT_DIMENSION_DURATION, field);
}

static bool decode_bandwidths(struct weft_decoder *decoder, const struct weft_key *key,
                              const struct weft_node *node, void *field)
{
    return decode_range(decoder, key, node, WEFT_DIMENSION_BANDWIDTH, field);
}

static bool decode_byte_counts(struct weft_decoder *decoder, const struct weft_key *key,
                               const struct weft_node *node, void *field)
{
    return decode_range(decoder, key, node, WEFT_DIMENSION_SIZE, field);
}

const struct weft_value_type weft_type_count_bounds = {"count or bounds", BOUNDS_SCHEMA,
                                                       decode_counts};
const struct weft_value_type weft_type_size_bounds = {"size or bounds", BOUNDS_SCHEMA,
                                                      decode_byte_counts};
const struct weft_value_type weft_type_duration_bounds = {"duration or bounds", BOUNDS_SCHEMA,
                                                          decode_durations};
const struct weft_value_type weft_type_bandwidth_bounds = {"bandwidth or bounds", BOUNDS_SCHEMA,
                                                           decode_bandwidths};

static bool decode_size_list(struct weft_decoder *decoder, const struct weft_key *key,
                             const struct weft_node *node, struct weft_sizes *sizes)
{
    if (node->count == 0) {
        return weft_reject(decoder, node, "list one size or more", "'%s' is an empty list",
                           key->name);
    }
    uint64_t *items = weft_arena_alloc(decoder->arena, node->count, sizeof *items);
    *sizes = (struct weft_sizes){items, node->count, UINT64_MAX, 0};
    for (size_t i = 0; i < node->count; i++) {
        if (!weft_decode_quantity(decoder, key, node->values[i], WEFT_DIMENSION_SIZE, &items[i])) {
            return false;
        }
        sizes->min = WEFT_MIN(sizes->min, items[i]);
        sizes->max = WEFT_MAX(sizes->max, items[i]);
    }
    return true;
}

static bool decode_sizes(struct weft_decoder *decoder, const struct weft_key *key,
                         const struct weft_node *node, void *field)
{
    struct weft_sizes *sizes = field;
    if (node->kind == WEFT_NODE_LIST) {
        return decode_size_list(decoder, key, node, sizes);
    }
    struct weft_bounds range;
    if (!decode_range(decoder, key, node, WEFT_DIMENSION_SIZE, &range)) {
        return false;
    }
    if (node->kind == WEFT_NODE_MAP && node->count != 2) {
        return weft_reject(decoder, node, "write {min: 1B, max: 64KiB}",
                           "%s: a range needs both min and max", key->name);
    }
    uint64_t *only = weft_arena_alloc(decoder->arena, 1, sizeof *only);
    *only = range.min;
    *sizes = (struct weft_sizes){only, range.min == range.max, range.min, range.max};
    return true;
}

static char *spell_size(uint64_t value)
{
    return weft_type_size.spell(value);
}

const struct weft_value_type weft_type_sizes = {
    "sizes", "{\"type\": [\"number\", \"string\", \"object\", \"array\"], " LIMITS "}",
    decode_sizes, spell_size};

uint64_t weft_sizes_at(const struct weft_sizes *sizes, uint64_t key, uint64_t index)
{
    if (sizes->min == sizes->max) {
        return sizes->min;
    }
    if (sizes->count) {
        return sizes->items[index % sizes->count];
    }
    uint64_t choices = sizes->max - sizes->min + 1;
    return sizes->min + (choices ? weft_mix(key, index) % choices : weft_mix(key, index));
}
