/* Results as JSON, and back. */
#include "scenarios/report/json.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "scenarios/report/result.h"

enum { MOST_COUNTS = 10000 };

/* A run that weft could not do has no verdict, so it is a skip that is marked as an error. */
static const char *const statuses[] = {"pass", "fail", "skip", NULL};

static const char *const measure_names[WEFT_MEASURES] = {
    "latency_min_ns", "latency_p50_ns", "latency_p90_ns", "latency_p99_ns",
    "latency_max_ns", "duration_ns",    "throughput_bps",
};

static json_t *json_of_bytes(const char *data, size_t length)
{
    char *text = weft_utf8_repair(data, length);
    json_t *json = weft_need(json_string_nocheck(text));
    free(text);
    return json;
}

json_t *weft_json_text(const char *text)
{
    return text ? json_of_bytes(text, strlen(text)) : NULL;
}

static void put(json_t *object, const char *key, json_t *value)
{
    if (value) {
        json_object_set_new(object, key, value);
    }
}

static json_t *number(uint64_t value)
{
    return json_integer((json_int_t)WEFT_MIN(value, INT64_MAX));
}

static json_t *json_of_counts(const struct weft_result_counts *counts)
{
    json_t *object = json_object();
    for (size_t i = 0; i < counts->count; i++) {
        put(object, counts->items[i].name, number(counts->items[i].value));
    }
    return object;
}

static json_t *json_of_lines(const struct weft_result_lines *lines)
{
    json_t *array = lines->count ? json_array() : NULL;
    for (size_t i = 0; i < lines->count; i++) {
        json_array_append_new(array, weft_json_text(lines->items[i]));
    }
    return array;
}

static json_t *json_of_items(const struct weft_result *result)
{
    json_t *array = result->items.count ? json_array() : NULL;
    for (size_t i = 0; i < result->items.count; i++) {
        const struct weft_result_item *item = &result->items.items[i];
        json_t *object =
            json_pack("{so so so so so}", "name", weft_json_text(item->name), "kind",
                      weft_json_text(item->kind), "messages", number(item->messages), "bytes",
                      number(item->bytes), "latency_samples", number(item->samples));
        for (size_t j = item->samples ? 0 : WEFT_MEASURE_DURATION; j < WEFT_MEASURES; j++) {
            put(object, measure_names[j], number(item->measures[j]));
        }
        json_array_append_new(array, object);
    }
    return array;
}

static void put_verdict(json_t *json, const struct weft_result *result)
{
    json_t *details = json;
    if (result->outcome == WEFT_OUTCOME_FAIL) {
        details = json_pack("{ss}", "kind", weft_failure_names[result->kind]);
        put(json, "failure", details);
    }
    put(details, result->outcome == WEFT_OUTCOME_ERROR ? "error" : "message",
        weft_json_text(result->message));
    put(details, "replay", weft_json_text(result->replay));
    put(details, "command", weft_json_text(result->command));
    put(json, "known_failure", result->known_failure ? json_true() : NULL);
}

json_t *weft_result_to_json(const struct weft_result *result)
{
    json_t *json = weft_need(json_object());
    put(json, "scenario", weft_json_text(result->scenario));
    put(json, "file", weft_json_text(result->file));
    put(json, "backend", weft_json_text(result->backend));
    put(json, "seed", json_sprintf("%" PRIu64, result->seed));
    put(json, "status", json_string(statuses[WEFT_MIN(result->outcome, WEFT_OUTCOME_SKIP)]));
    put(json, "exact", json_boolean(result->simulated && !result->inexact));
    if (result->simulated) {
        put(json, "inexact_because", weft_json_text(result->inexact));
        put(json, "digest", json_sprintf("%016" PRIx64, result->digest));
        put(json, "virtual_time_ns", number(result->virtual_time_ns));
    }
    put(json, "wall_time_ns", number(result->wall_time_ns));
    put(json, "counters", json_of_counts(&result->counters));
    put_verdict(json, result);
    put(json, "traffic", json_of_items(result));
    put(json, "probes", result->probes.count ? json_of_counts(&result->probes) : NULL);
    put(json, "notes", json_of_lines(&result->notes));
    put(json, "warnings", json_of_lines(&result->warnings));
    put(json, "left_out", json_of_lines(&result->left_out));
    put(json, "output",
        result->output_length ? json_of_bytes(result->output, result->output_length) : NULL);
    return json;
}

static char *text_at(json_t *object, const char *key)
{
    return weft_string_copy(json_string_value(json_object_get(object, key)));
}

static uint64_t number_at(json_t *object, const char *key)
{
    return (uint64_t)json_integer_value(json_object_get(object, key));
}

bool weft_json_parse_number(const char *text, int base, uint64_t *value)
{
    char *end;
    errno = 0;
    *value = strtoull(text, &end, base);
    return errno == 0 && end != text && !*end && *text != '-';
}

static int index_of(const char *const *words, const char *word)
{
    for (int i = 0; word && words[i]; i++) {
        if (strcmp(words[i], word) == 0) {
            return i;
        }
    }
    return -1;
}

static void read_lines(struct weft_result_lines *lines, json_t *array)
{
    size_t index;
    json_t *line;
    json_array_foreach(array, index, line) {
        if (json_is_string(line)) {
            *WEFT_APPEND(lines->items, lines->count) = weft_string_copy(json_string_value(line));
        }
    }
}

static bool read_counts(struct weft_result *result, json_t *object,
                        void (*add)(struct weft_result *, const char *, uint64_t))
{
    if (json_object_size(object) > MOST_COUNTS) {
        return false;
    }
    const char *name;
    json_t *value;
    json_object_foreach(object, name, value) {
        add(result, name, (uint64_t)json_integer_value(value));
    }
    return true;
}

static bool read_items(struct weft_result *result, json_t *array)
{
    size_t index;
    json_t *object;
    json_array_foreach(array, index, object) {
        struct weft_result_item *item = WEFT_APPEND(result->items.items, result->items.count);
        *item = (struct weft_result_item){text_at(object, "name"), text_at(object, "kind"),
                                          number_at(object, "messages"), number_at(object, "bytes"),
                                          number_at(object, "latency_samples")};
        for (size_t i = 0; i < WEFT_MEASURES; i++) {
            item->measures[i] = number_at(object, measure_names[i]);
        }
        if (!item->name || !item->kind) {
            return false;
        }
    }
    return true;
}

static bool read_verdict(struct weft_result *result, json_t *json)
{
    int status = index_of(statuses, json_string_value(json_object_get(json, "status")));
    json_t *details = status == WEFT_OUTCOME_FAIL ? json_object_get(json, "failure") : json;
    int kind = index_of(weft_failure_names, json_string_value(json_object_get(details, "kind")));
    bool error = status == WEFT_OUTCOME_SKIP && json_object_get(json, "error");
    result->outcome = error ? WEFT_OUTCOME_ERROR : (enum weft_outcome)WEFT_MAX(status, 0);
    result->kind = (enum weft_failure_kind)WEFT_MAX(kind, 0);
    result->message = text_at(details, error ? "error" : "message");
    result->replay = text_at(details, "replay");
    result->command = text_at(details, "command");
    result->known_failure = json_is_true(json_object_get(json, "known_failure"));
    return status >= 0 && (status != WEFT_OUTCOME_FAIL || (kind >= 0 && result->message));
}

bool weft_result_from_json(struct weft_result *result, json_t *json)
{
    const char *seed = json_string_value(json_object_get(json, "seed"));
    const char *digest = json_string_value(json_object_get(json, "digest"));
    *result = (struct weft_result){.scenario = text_at(json, "scenario"),
                                   .file = text_at(json, "file"),
                                   .backend = text_at(json, "backend"),
                                   .simulated = digest != NULL,
                                   .inexact = text_at(json, "inexact_because"),
                                   .virtual_time_ns = number_at(json, "virtual_time_ns"),
                                   .wall_time_ns = number_at(json, "wall_time_ns"),
                                   .output = text_at(json, "output")};
    result->output_length = result->output ? strlen(result->output) : 0;
    read_lines(&result->notes, json_object_get(json, "notes"));
    read_lines(&result->warnings, json_object_get(json, "warnings"));
    read_lines(&result->left_out, json_object_get(json, "left_out"));
    bool good = result->scenario && result->backend && seed &&
                weft_json_parse_number(seed, 10, &result->seed) &&
                (!digest || weft_json_parse_number(digest, 16, &result->digest)) &&
                read_verdict(result, json) &&
                read_counts(result, json_object_get(json, "counters"), weft_result_count) &&
                read_counts(result, json_object_get(json, "probes"), weft_result_count_probe) &&
                read_items(result, json_object_get(json, "traffic"));
    if (!good) {
        weft_result_release(result);
    }
    return good;
}
