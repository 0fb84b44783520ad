#include "scenarios/traffic/tally.h"

#include <stdlib.h>
#include <string.h>

#include "scenarios/traffic/kind.h"

/* A histogram with 128 steps to each doubling, so a percentile is within 0.4% of a sample. */
enum { STEP_BITS = 7, STEPS = 1 << STEP_BITS, OCTAVES = 64 - STEP_BITS + 1 };

struct item {
    uint64_t messages;
    uint64_t bytes;
    uint64_t samples;
    uint64_t first_ns; /* Both from the gate. */
    uint64_t last_ns;
    uint64_t shortest_ns;
    uint64_t longest_ns;
    uint64_t *octaves[OCTAVES]; /* Each made on first use. */
};

struct counter {
    bool used;
    uint64_t value;
};

struct weft_tally {
    const struct weft_scenario *scenario;
    bool open;
    bool shared;
    uint64_t origin_ns;
    uint64_t progress_ns;
    struct counter *counters; /* One for each registered type. */
    struct item items[];
};

static size_t counter_types(void)
{
    return (size_t)(__stop_weft_counter_types - __start_weft_counter_types);
}

struct weft_tally *weft_tally_create(const struct weft_scenario *scenario)
{
    size_t count = scenario->traffic.count;
    struct weft_tally *tally = weft_need(calloc(1, sizeof *tally + count * sizeof(struct item)));
    tally->scenario = scenario;
    tally->counters = weft_need(calloc(counter_types() + 1, sizeof *tally->counters));
    for (size_t i = 0; i < count; i++) {
        tally->items[i].first_ns = UINT64_MAX;
        tally->items[i].shortest_ns = UINT64_MAX;
        const struct weft_traffic_kind *kind = weft_traffic_kind_of(scenario, i);
        for (size_t j = 0; kind->counters && kind->counters[j]; j++) {
            weft_tally_counter(tally, kind->counters[j]);
        }
    }
    return tally;
}

void weft_tally_destroy(struct weft_tally *tally)
{
    for (size_t i = 0; i < tally->scenario->traffic.count; i++) {
        for (size_t j = 0; j < OCTAVES; j++) {
            free(tally->items[i].octaves[j]);
        }
    }
    free(tally->counters);
    free(tally);
}

void weft_tally_share(struct weft_tally *tally)
{
    tally->shared = true;
}

bool weft_tally_shared(const struct weft_tally *tally)
{
    return tally->shared;
}

uint64_t *weft_tally_counter(struct weft_tally *tally, const struct weft_counter_type *counter)
{
    size_t index = 0;
    while (__start_weft_counter_types[index] != counter) {
        index++;
    }
    tally->counters[index].used = true;
    return &tally->counters[index].value;
}

void weft_tally_gate_opened(struct weft_tally *tally, uint64_t now_ns)
{
    if (!tally->open) {
        tally->open = true;
        tally->origin_ns = now_ns;
    }
    tally->progress_ns = now_ns;
}

static uint64_t since_gate(struct weft_tally *tally, uint64_t now_ns)
{
    tally->progress_ns = now_ns;
    return tally->open ? now_ns - tally->origin_ns : 0;
}

void weft_tally_started(struct weft_tally *tally, size_t item, uint64_t now_ns)
{
    uint64_t at_ns = since_gate(tally, now_ns);
    tally->items[item].first_ns = WEFT_MIN(tally->items[item].first_ns, at_ns);
}

void weft_tally_delivered(struct weft_tally *tally, size_t item, uint64_t bytes, uint64_t now_ns)
{
    tally->items[item].messages++;
    tally->items[item].bytes += bytes;
    tally->items[item].last_ns = since_gate(tally, now_ns);
}

static void add_samples(struct item *item, uint64_t latency_ns, uint64_t count)
{
    unsigned octave =
        latency_ns < STEPS ? 0 : 64 - STEP_BITS - (unsigned)__builtin_clzll(latency_ns);
    if (!item->octaves[octave]) {
        item->octaves[octave] = weft_need(calloc(STEPS, sizeof(uint64_t)));
    }
    item->octaves[octave][(octave ? latency_ns >> (octave - 1) : latency_ns) % STEPS] += count;
    item->samples += count;
}

static uint64_t middle_of(unsigned octave, unsigned step)
{
    return octave ? ((uint64_t)(STEPS + step) << (octave - 1)) + (UINT64_C(1) << (octave - 1)) / 2
                  : step;
}

void weft_tally_latency(struct weft_tally *tally, size_t item, uint64_t latency_ns)
{
    struct item *entry = &tally->items[item];
    add_samples(entry, latency_ns, 1);
    entry->shortest_ns = WEFT_MIN(entry->shortest_ns, latency_ns);
    entry->longest_ns = WEFT_MAX(entry->longest_ns, latency_ns);
}

uint64_t weft_tally_progress_ns(const struct weft_tally *tally)
{
    return tally->progress_ns;
}

/* Numbers travel as the signed integers with the same bits. */
static json_t *encode_item(const struct item *item)
{
    json_t *histogram = json_array();
    for (unsigned octave = 0; octave < OCTAVES; octave++) {
        for (unsigned step = 0; item->octaves[octave] && step < STEPS; step++) {
            if (item->octaves[octave][step]) {
                json_array_append_new(histogram,
                                      json_pack("[II]", (json_int_t)middle_of(octave, step),
                                                (json_int_t)item->octaves[octave][step]));
            }
        }
    }
    return json_pack("[IIIIIIo]", (json_int_t)item->messages, (json_int_t)item->bytes,
                     (json_int_t)item->first_ns, (json_int_t)item->last_ns,
                     (json_int_t)item->shortest_ns, (json_int_t)item->longest_ns, histogram);
}

char *weft_tally_encode(const struct weft_tally *tally)
{
    json_t *counters = json_object();
    for (size_t i = 0; i < counter_types(); i++) {
        if (tally->counters[i].used) {
            json_object_set_new(counters, __start_weft_counter_types[i]->name,
                                json_integer((json_int_t)tally->counters[i].value));
        }
    }
    json_t *items = json_array();
    for (size_t i = 0; i < tally->scenario->traffic.count; i++) {
        json_array_append_new(items, encode_item(&tally->items[i]));
    }
    json_t *whole = weft_need(json_pack("[oo]", counters, items));
    char *text = weft_need(json_dumps(whole, JSON_COMPACT));
    json_decref(whole);
    return text;
}

static bool merge_item(struct item *item, json_t *json)
{
    json_int_t messages, bytes, first_ns, last_ns, shortest_ns, longest_ns;
    json_t *histogram, *pair;
    if (json_unpack(json, "[IIIIIIo]", &messages, &bytes, &first_ns, &last_ns, &shortest_ns,
                    &longest_ns, &histogram) != 0) {
        return false;
    }
    item->messages += (uint64_t)messages;
    item->bytes += (uint64_t)bytes;
    item->first_ns = WEFT_MIN(item->first_ns, (uint64_t)first_ns);
    item->last_ns = WEFT_MAX(item->last_ns, (uint64_t)last_ns);
    item->shortest_ns = WEFT_MIN(item->shortest_ns, (uint64_t)shortest_ns);
    item->longest_ns = WEFT_MAX(item->longest_ns, (uint64_t)longest_ns);
    size_t index;
    json_array_foreach(histogram, index, pair) {
        json_int_t latency_ns, count;
        if (json_unpack(pair, "[II]", &latency_ns, &count) != 0) {
            return false;
        }
        add_samples(item, (uint64_t)latency_ns, (uint64_t)count);
    }
    return true;
}

static bool merge(struct weft_tally *tally, json_t *whole)
{
    json_t *counters, *items, *value;
    if (json_unpack(whole, "[oo]", &counters, &items) != 0 ||
        json_array_size(items) != tally->scenario->traffic.count) {
        return false;
    }
    const char *name;
    json_object_foreach(counters, name, value) {
        const struct weft_counter_type *type = weft_counter_type_find(name);
        if (!type) {
            return false;
        }
        *weft_tally_counter(tally, type) += (uint64_t)json_integer_value(value);
    }
    size_t index;
    json_array_foreach(items, index, value) {
        if (!merge_item(&tally->items[index], value)) {
            return false;
        }
    }
    return true;
}

bool weft_tally_merge(struct weft_tally *tally, struct weft_span encoded)
{
    json_t *whole = json_loadb(encoded.data, encoded.length, 0, NULL);
    bool good = whole && merge(tally, whole);
    json_decref(whole);
    return good;
}

/* The smallest sample that at least `percent` in a hundred do not exceed. */
static uint64_t percentile(const struct item *item, unsigned percent)
{
    uint64_t wanted = (item->samples * percent + 99) / 100;
    uint64_t seen = 0;
    for (unsigned octave = 0; octave < OCTAVES; octave++) {
        for (unsigned step = 0; item->octaves[octave] && step < STEPS; step++) {
            seen += item->octaves[octave][step];
            if (seen >= wanted) {
                return WEFT_MIN(WEFT_MAX(middle_of(octave, step), item->shortest_ns),
                                item->longest_ns);
            }
        }
    }
    return item->longest_ns;
}

static void measure(const struct item *item, uint64_t *measures)
{
    if (item->samples) {
        measures[WEFT_MEASURE_LATENCY_MIN] = item->shortest_ns;
        measures[WEFT_MEASURE_LATENCY_P50] = percentile(item, 50);
        measures[WEFT_MEASURE_LATENCY_P90] = percentile(item, 90);
        measures[WEFT_MEASURE_LATENCY_P99] = percentile(item, 99);
        measures[WEFT_MEASURE_LATENCY_MAX] = item->longest_ns;
    }
    if (item->last_ns > item->first_ns) {
        uint64_t duration_ns = item->last_ns - item->first_ns;
        measures[WEFT_MEASURE_DURATION] = duration_ns;
        measures[WEFT_MEASURE_THROUGHPUT] =
            (uint64_t)WEFT_MIN((double)item->bytes * 8e9 / (double)duration_ns, 0x1p62);
    }
}

void weft_tally_report(const struct weft_tally *tally, struct weft_result *result)
{
    for (size_t i = 0; i < counter_types(); i++) {
        if (tally->counters[i].used) {
            weft_result_count(result, __start_weft_counter_types[i]->name,
                              tally->counters[i].value);
        }
    }
    for (size_t i = 0; i < tally->scenario->traffic.count; i++) {
        const struct item *item = &tally->items[i];
        struct weft_result_item *entry = WEFT_APPEND(result->items.items, result->items.count);
        *entry = (struct weft_result_item){
            weft_string_copy(weft_traffic_order_of(tally->scenario, i)->name),
            weft_string_copy(tally->scenario->traffic.items[i].kind->name), item->messages,
            item->bytes, item->samples};
        measure(item, entry->measures);
    }
}
