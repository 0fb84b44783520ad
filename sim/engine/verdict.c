#include "sim/engine/verdict.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "sim/engine/parts.h"

enum { NOTES_MAX = 100 };

void weft_verdict_destroy(struct weft_verdict *verdict)
{
    for (size_t i = 0; i < verdict->note_count; i++) {
        free(verdict->notes[i].text);
    }
    for (size_t i = 0; i < verdict->counter_count; i++) {
        free(verdict->counters[i]->name);
        free(verdict->counters[i]);
    }
    free(verdict->notes);
    free(verdict->counters);
    free(verdict->failure);
    free(verdict->refusal);
    free(verdict->inexact);
    free(verdict);
}

void weft_verdict_fail(struct weft_engine *engine, enum weft_failure_kind kind, const char *format,
                       ...)
{
    struct weft_verdict *verdict = engine->verdict;
    if (!verdict->failure) {
        va_list arguments;
        va_start(arguments, format);
        verdict->failure = weft_string_vformat(format, arguments);
        va_end(arguments);
        verdict->failure_kind = kind;
    }
    weft_engine_stop(engine);
}

void weft_verdict_refuse(struct weft_engine *engine, const char *format, ...)
{
    if (!engine->verdict->refusal) {
        va_list arguments;
        va_start(arguments, format);
        engine->verdict->refusal = weft_string_vformat(format, arguments);
        va_end(arguments);
    }
    weft_engine_stop(engine);
}

void weft_verdict_inexact(struct weft_engine *engine, const char *format, ...)
{
    if (!engine->verdict->inexact) {
        va_list arguments;
        va_start(arguments, format);
        engine->verdict->inexact = weft_string_vformat(format, arguments);
        va_end(arguments);
    }
}

void weft_verdict_note(struct weft_engine *engine, const char *format, ...)
{
    struct weft_verdict *verdict = engine->verdict;
    va_list arguments;
    va_start(arguments, format);
    char *text = weft_string_vformat(format, arguments);
    va_end(arguments);
    for (size_t i = 0; i < verdict->note_count; i++) {
        if (strcmp(verdict->notes[i].text, text) == 0) {
            verdict->notes[i].repeats++;
            free(text);
            return;
        }
    }
    if (verdict->note_count == NOTES_MAX) {
        verdict->notes_dropped++;
        free(text);
        return;
    }
    WEFT_RESERVE(verdict->notes, verdict->note_capacity, verdict->note_count + 1);
    verdict->notes[verdict->note_count++] = (struct weft_note){.text = text};
}

uint64_t *weft_verdict_counter(struct weft_engine *engine, const char *name)
{
    struct weft_verdict *verdict = engine->verdict;
    for (size_t i = 0; i < verdict->counter_count; i++) {
        if (strcmp(verdict->counters[i]->name, name) == 0) {
            return &verdict->counters[i]->value;
        }
    }
    struct weft_counter *counter = WEFT_NEW(struct weft_counter);
    counter->name = weft_need(strdup(name));
    WEFT_RESERVE(verdict->counters, verdict->counter_capacity, verdict->counter_count + 1);
    verdict->counters[verdict->counter_count++] = counter;
    return &counter->value;
}

void weft_verdict_describe_waits(const struct weft_engine *engine, FILE *out)
{
    const struct weft_actor *actor;
    for (uint32_t id = 0; (actor = weft_actor_at(engine, id)); id++) {
        if (actor->describe) {
            actor->describe(actor, out);
        }
    }
}

struct weft_duration_text weft_duration_format(uint64_t ns)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    size_t unit = 0;
    double value = (double)ns;
    for (; value >= 1000 && unit + 1 < WEFT_COUNT_OF(units); unit++) {
        value /= 1000;
    }
    struct weft_duration_text out;
    snprintf(out.text, sizeof out.text, value < 1000 ? "%.4g %s" : "%.0f %s", value, units[unit]);
    return out;
}
