/* The keys `expect` and `known_failure`. */
#include <ctype.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>

#include "scenarios/format/counter.h"
#include "scenarios/format/decoder.h"
#include "scenarios/format/traffic.h"

enum { DIGEST_DIGITS = 16, LONGEST_PATTERN = 1000, MOST_PATTERN_STEPS = 20000 };

#define BOUNDS_BY_NAME                                                                             \
    "{\"type\": [\"object\", \"null\"], "                                                          \
    "\"additionalProperties\": {\"type\": [\"number\", \"string\", \"object\"]}}"

/* regcomp unrolls repeats, so stacked ones cost time and memory as their product. */
static bool pattern_is_small(const char *pattern)
{
    uint64_t steps = strlen(pattern);
    for (const char *at = pattern; *at && steps <= MOST_PATTERN_STEPS; at++) {
        if (*at == '\\' && at[1]) {
            at++;
        } else if (*at == '{') {
            char *end;
            unsigned long least = strtoul(at + 1, &end, 10);
            unsigned long most = *end == ',' ? strtoul(end + 1, NULL, 10) : 0;
            steps *= WEFT_MIN(WEFT_MAX(least, most), MOST_PATTERN_STEPS) + 1;
        } else if (at > pattern && strchr("+*?", *at) && strchr(")+*?}", at[-1])) {
            steps *= 2;
        }
    }
    return strlen(pattern) <= LONGEST_PATTERN && steps <= MOST_PATTERN_STEPS;
}

/* POSIX has no \d, which people expect, and would quietly read it as the letter. */
static const char *spell_out_digits(struct weft_arena *arena, const char *pattern)
{
    char *text = weft_arena_alloc(arena, strlen(pattern) + 1, strlen("[^0-9]"));
    char *out = text;
    bool in_set = false;
    for (const char *at = pattern; *at; at++) {
        if (*at == '\\' && (at[1] == 'd' || (at[1] == 'D' && !in_set))) {
            at++;
            out = stpcpy(out, in_set ? "0-9" : *at == 'd' ? "[0-9]" : "[^0-9]");
        } else if (*at == '\\' && at[1] && !in_set) {
            out = mempcpy(out, at++, 2);
        } else {
            in_set = *at == '[' || (in_set && (*at != ']' || at[-1] == ':'));
            *out++ = *at;
        }
    }
    return text;
}

static bool decode_pattern(struct weft_decoder *decoder, const struct weft_key *key,
                           const struct weft_node *node, void *field)
{
    static const char help[] = "write a POSIX extended regular expression, in single quotes";
    if (!weft_decode_scalar(decoder, key, node, help)) {
        return false;
    }
    if (!pattern_is_small(node->text)) {
        return weft_reject(decoder, node, "shorten it, or use fewer counted and nested repeats",
                           "%s: the expression passes the limit on its size", key->name);
    }
    const char *pattern = spell_out_digits(decoder->arena, node->text);
    regex_t compiled;
    int code = regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB);
    if (code != 0) {
        char reason[100];
        regerror(code, &compiled, reason, sizeof reason);
        return weft_reject(decoder, node, help, "%s: %s", key->name, reason);
    }
    regfree(&compiled);
    *(const char **)field = pattern;
    return true;
}

static const struct weft_value_type pattern_type = {"regular expression", "{\"type\": \"string\"}",
                                                    decode_pattern};

static bool decode_digest(struct weft_decoder *decoder, const struct weft_key *key,
                          const struct weft_node *node, void *field)
{
    if (strlen(node->text) != DIGEST_DIGITS ||
        strspn(node->text, "0123456789abcdefABCDEF") != DIGEST_DIGITS) {
        return weft_reject(decoder, node, "copy the digest that 'weft run' prints",
                           "%s needs 16 hexadecimal digits", key->name);
    }
    char *digest = weft_arena_copy(decoder->arena, node->text, DIGEST_DIGITS);
    for (char *at = digest; *at; at++) {
        *at = (char)tolower((unsigned char)*at);
    }
    *(const char **)field = digest;
    return true;
}

static const struct weft_value_type digest_type = {"text", "{\"type\": [\"string\", \"number\"]}",
                                                   decode_digest};

static bool decode_named_bounds(struct weft_decoder *decoder, const struct weft_node *name,
                                const struct weft_node *value, struct weft_named_bounds *entry)
{
    bool bytes = strstr(name->text, "bytes") != NULL;
    struct weft_key key = {name->text, bytes ? &weft_type_size_bounds : &weft_type_count_bounds,
                           WEFT_FIELD(struct weft_named_bounds, bounds)};
    *entry = (struct weft_named_bounds){.name = name->text, .node = name};
    return weft_decode_key(decoder, &key, value, entry);
}

/* A name without bounds, alone or in a list, must have counted at least once. */
static bool decode_bounds_map(struct weft_decoder *decoder, const struct weft_key *key,
                              const struct weft_node *node, void *field)
{
    struct weft_bounds_map *map = field;
    map->count = node->kind == WEFT_NODE_SCALAR ? 1 : node->count;
    map->items = weft_arena_alloc(decoder->arena, map->count, sizeof *map->items);
    for (size_t i = 0; i < map->count; i++) {
        const struct weft_node *entry = node->kind == WEFT_NODE_LIST ? node->values[i] : node;
        size_t at = entry == node ? i : 0;
        if (entry->kind == WEFT_NODE_SCALAR) {
            map->items[i] = (struct weft_named_bounds){entry->text, {true, 1, UINT64_MAX}, entry};
        } else if (entry->kind != WEFT_NODE_MAP || (entry != node && entry->count != 1)) {
            return weft_reject(decoder, entry, "write 'NAME: 3' or 'NAME: {min: 1}'",
                               "'%s' needs names, each with a number or bounds", key->name);
        } else if (!decode_named_bounds(decoder, entry->keys[at], entry->values[at],
                                        &map->items[i])) {
            return false;
        }
    }
    return true;
}

static const struct weft_value_type bounds_map_type = {
    "bounds by name", "{\"anyOf\": [" BOUNDS_BY_NAME ", {\"type\": [\"array\", \"string\"]}]}",
    decode_bounds_map};

#define MEASURE(which) WEFT_FIELD(struct weft_item_bounds, measures[WEFT_MEASURE_##which])

static const struct weft_key measure_keys[] = {
    {"latency_min", &weft_type_duration_bounds, MEASURE(LATENCY_MIN),
     .help = "The shortest latency of the item's messages."},
    {"latency_p50", &weft_type_duration_bounds, MEASURE(LATENCY_P50),
     .help = "The median latency."},
    {"latency_p90", &weft_type_duration_bounds, MEASURE(LATENCY_P90),
     .help = "The 90th percentile of latency."},
    {"latency_p99", &weft_type_duration_bounds, MEASURE(LATENCY_P99),
     .help = "The 99th percentile of latency."},
    {"latency_max", &weft_type_duration_bounds, MEASURE(LATENCY_MAX),
     .help = "The longest latency."},
    {"duration", &weft_type_duration_bounds, MEASURE(DURATION),
     .help = "The time from the item's start to its last delivery."},
    {"throughput", &weft_type_bandwidth_bounds, MEASURE(THROUGHPUT),
     .help = "The bytes that it delivered, divided by that time."},
    {0},
};
static const struct weft_table measure_table = {measure_keys, sizeof(struct weft_item_bounds)};

const char *weft_measure_name(enum weft_measure measure)
{
    return measure_keys[measure].name;
}

static bool decode_item_bounds(struct weft_decoder *decoder, const struct weft_key *key,
                               const struct weft_node *node, void *field)
{
    if (node->kind != WEFT_NODE_MAP && node->kind != WEFT_NODE_EMPTY) {
        return weft_reject(decoder, node, "write 'NAME: {latency_p99: {max: 10us}}'",
                           "'%s' needs the names of traffic items here", key->name);
    }
    WEFT_LIST_OF(struct weft_item_bounds) list = {.count = node->count};
    list.items = weft_arena_alloc(decoder->arena, list.count, sizeof *list.items);
    for (size_t i = 0; i < list.count; i++) {
        int64_t index = weft_traffic_find(decoder, node->keys[i]);
        struct weft_key inner = {node->keys[i]->text, &weft_type_table, .table = key->table};
        if (index < 0 || !weft_decode_key(decoder, &inner, node->values[i], &list.items[i])) {
            return false;
        }
        list.items[i].item = (size_t)index;
    }
    memcpy(field, &list, sizeof list);
    return true;
}

static const struct weft_value_type item_bounds_type = {"maps by name", "{\"type\": \"object\"}",
                                                        decode_item_bounds};

static bool check_foreseen(struct weft_decoder *, void *value, const struct weft_node *)
{
    ((struct weft_foreseen *)value)->given = true;
    return true;
}

static const struct weft_key foreseen_keys[] = {
    {"kind", &weft_type_word, WEFT_FIELD(struct weft_foreseen, kind), .required = true,
     .words = weft_failure_names, .help = "The kind of failure."},
    {"matches", &pattern_type, WEFT_FIELD(struct weft_foreseen, matches),
     .help = "Something that the failure's message must match."},
    {0},
};
static const struct weft_table foreseen_table = {foreseen_keys, sizeof(struct weft_foreseen),
                                                 .check = check_foreseen, .shorthand = "kind"};

static const struct weft_key output_keys[] = {
    {"contains", &weft_type_text, WEFT_LIST_FIELD(struct weft_output_expect, contains),
     .help = "Text that the output must hold."},
    {"matches", &pattern_type, WEFT_LIST_FIELD(struct weft_output_expect, matches),
     .help = "Expressions that some line of the output must match."},
    {0},
};
static const struct weft_table output_table = {output_keys, sizeof(struct weft_output_expect),
                                               .shorthand = "contains"};

static bool check_seed(struct weft_decoder *decoder, const struct weft_expect *expect,
                       const struct weft_node *map)
{
    const char *key = expect->digest ? "digest" : expect->traffic.count > 0 ? "traffic" : NULL;
    if (!key || decoder->scenario->seed == 0 || decoder->scenario->seeds > 0) {
        return true;
    }
    return weft_reject(decoder, weft_node_at(map, key),
                       "remove it or 'seed'; 'seeds: N' tries seed 0 as well as 1 to N",
                       "'expect.%s' applies at seed 0 only, so with 'seed: %llu' it checks nothing",
                       key, (unsigned long long)decoder->scenario->seed);
}

static bool check_expect(struct weft_decoder *decoder, void *value, const struct weft_node *map)
{
    const struct weft_bounds_map *counters = &((struct weft_expect *)value)->counters;
    for (size_t i = 0; i < counters->count; i++) {
        const struct weft_named_bounds *entry = &counters->items[i];
        if (!weft_counter_type_find(entry->name)) {
            const char **names = weft_counter_names(decoder->arena);
            return weft_reject(decoder, entry->node,
                               weft_suggest(decoder->arena, entry->name, names),
                               "unknown counter '%s'", entry->name);
        }
    }
    return check_seed(decoder, value, map);
}

static const struct weft_key expect_keys[] = {
    {"finish_within", &weft_type_duration, WEFT_FIELD(struct weft_expect, finish_within_ns),
     .fallback = "10min", .min = 1,
     .help = "The run must end by this simulated time; perturbed seeds get 1 s more."},
    {"counters", &bounds_map_type, WEFT_FIELD(struct weft_expect, counters),
     .help = "The value of each named counter: a number, or `min` and `max`."},
    {"probes", &bounds_map_type, WEFT_FIELD(struct weft_expect, probes),
     .help = "How often each named probe fires; those in a plain list must fire at least once."},
    {"traffic", &item_bounds_type, WEFT_FIELD(struct weft_expect, traffic), .table = &measure_table,
     .help = "Bounds on each named traffic item, which apply at seed 0 only."},
    {"output", &weft_type_table, WEFT_FIELD(struct weft_expect, output), .table = &output_table,
     .help = "What programs must print, on standard output and standard error together."},
    {"digest", &digest_type, WEFT_FIELD(struct weft_expect, digest),
     .help = "The run's digest, which applies at seed 0 only."},
    {"failure", &weft_type_table, WEFT_FIELD(struct weft_expect, failure), .table = &foreseen_table,
     .help = "A failure that every seed must show; the run then passes."},
    {0},
};
static const struct weft_table expect_table = {expect_keys, sizeof(struct weft_expect),
                                               .check = check_expect};

static const struct weft_key expectation_keys[] = {
    {"expect", &weft_type_table, WEFT_FIELD(struct weft_scenario, expect), .table = &expect_table,
     .help = "What must hold, beyond finishing with every byte and invariant intact."},
    {"known_failure", &weft_type_table, WEFT_FIELD(struct weft_scenario, known_failure),
     .table = &foreseen_table,
     .help = "An open bug: a run that shows it is a skip, and the scenario fails once none does."},
    {0},
};
const struct weft_table weft_expectation_table = {expectation_keys, sizeof(struct weft_scenario)};
