#include "scenarios/report/result.h"

#include <stdlib.h>
#include <string.h>

void weft_result_init(struct weft_result *result, const struct weft_scenario *scenario,
                      const char *backend, uint64_t seed)
{
    *result = (struct weft_result){.scenario = weft_string_copy(scenario->name),
                                   .file = weft_string_copy(scenario->file),
                                   .backend = weft_string_copy(backend),
                                   .seed = seed};
}

static void release_counts(struct weft_result_counts *counts)
{
    for (size_t i = 0; i < counts->count; i++) {
        free(counts->items[i].name);
    }
    free(counts->items);
}

static void release_lines(struct weft_result_lines *lines)
{
    for (size_t i = 0; i < lines->count; i++) {
        free(lines->items[i]);
    }
    free(lines->items);
}

void weft_result_release(struct weft_result *result)
{
    char *texts[] = {result->scenario, result->file,    result->backend, result->message,
                     result->replay,   result->command, result->inexact, result->output};
    for (size_t i = 0; i < WEFT_COUNT_OF(texts); i++) {
        free(texts[i]);
    }
    for (size_t i = 0; i < result->items.count; i++) {
        free(result->items.items[i].name);
        free(result->items.items[i].kind);
    }
    free(result->items.items);
    release_counts(&result->counters);
    release_counts(&result->probes);
    release_lines(&result->notes);
    release_lines(&result->warnings);
    release_lines(&result->left_out);
    *result = (struct weft_result){0};
}

WEFT_PRINTF(3, 0)
static void conclude(struct weft_result *result, enum weft_outcome outcome, const char *format,
                     va_list arguments)
{
    char *message = weft_string_vformat(format, arguments);
    free(result->message);
    result->message = message;
    result->outcome = outcome;
}

void weft_result_fail(struct weft_result *result, enum weft_failure_kind kind, const char *format,
                      ...)
{
    va_list arguments;
    va_start(arguments, format);
    conclude(result, WEFT_OUTCOME_FAIL, format, arguments);
    va_end(arguments);
    result->kind = kind;
}

void weft_result_conclude(struct weft_result *result, enum weft_outcome outcome, const char *format,
                          ...)
{
    va_list arguments;
    va_start(arguments, format);
    conclude(result, outcome, format, arguments);
    va_end(arguments);
}

void weft_result_note(struct weft_result *result, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    *WEFT_APPEND(result->notes.items, result->notes.count) = weft_string_vformat(format, arguments);
    va_end(arguments);
}

void weft_result_warn(struct weft_result *result, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    *WEFT_APPEND(result->warnings.items, result->warnings.count) =
        weft_string_vformat(format, arguments);
    va_end(arguments);
}

static struct weft_result_counter *find(const struct weft_result_counts *counts, const char *name)
{
    return counts->count ? bsearch(&name, counts->items, counts->count, sizeof *counts->items,
                                   weft_compare_texts)
                         : NULL;
}

static void add(struct weft_result_counts *counts, const char *name, uint64_t amount)
{
    struct weft_result_counter *entry = find(counts, name);
    if (!entry) {
        entry = WEFT_APPEND(counts->items, counts->count);
        for (; entry > counts->items && strcmp(entry[-1].name, name) > 0; entry--) {
            entry[0] = entry[-1];
        }
        *entry = (struct weft_result_counter){weft_string_copy(name), 0};
    }
    entry->value += amount;
}

void weft_result_count(struct weft_result *result, const char *name, uint64_t amount)
{
    add(&result->counters, name, amount);
}

void weft_result_count_probe(struct weft_result *result, const char *name, uint64_t hits)
{
    add(&result->probes, name, hits);
}

uint64_t weft_result_counter(const struct weft_result *result, const char *name)
{
    const struct weft_result_counter *entry = find(&result->counters, name);
    return entry ? entry->value : 0;
}

uint64_t weft_result_probe(const struct weft_result *result, const char *name)
{
    const struct weft_result_counter *entry = find(&result->probes, name);
    return entry ? entry->value : 0;
}
