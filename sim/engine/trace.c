/* The readable trace, declared in journal.h. */
#include "sim/engine/journal.h"

#include <inttypes.h>

const char *weft_event_word(const struct weft_event_field *field, int64_t value)
{
    if (weft_event_field_is_status(field) && value >= 0 && value < WEFT_STATUS_COUNT) {
        return weft_status_name((enum weft_status)value);
    }
    for (int64_t i = 0; field->words && field->words[i]; i++) {
        if (i == value) {
            return field->words[i];
        }
    }
    return NULL;
}

void weft_trace_text(void *context, struct weft_actor *actor, const struct weft_event *event)
{
    FILE *out = context;
    uint64_t now_ns = actor->engine->now_ns;
    fprintf(out, "%10" PRIu64 ".%03" PRIu64 " us  %-18s %s", now_ns / 1000, now_ns % 1000,
            actor->name, event->type->name);
    const struct weft_event_field *fields = event->type->fields;
    for (size_t i = 0; i < WEFT_EVENT_FIELDS && fields[i].name; i++) {
        const char *word = weft_event_word(&fields[i], event->values[i]);
        if (word) {
            fprintf(out, " %s=%s", fields[i].name, word);
        } else if (weft_event_field_is_process(&fields[i])) {
            fprintf(out, " %s='%s'", fields[i].name,
                    weft_name_format(weft_name_from_key(event->values[i])).text);
        } else {
            fprintf(out, " %s=%" PRId64, fields[i].name, event->values[i]);
        }
    }
    fputc('\n', out);
}
