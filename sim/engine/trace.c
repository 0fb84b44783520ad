/* The readable trace, declared in journal.h. */
#include "sim/engine/journal.h"
#include "sim/engine/print.h"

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
    weft_print_microseconds(out, actor->engine->now_ns, 10);
    weft_print_text(out, " us  ");
    weft_print_padded(out, actor->name, 18);
    weft_print_text(out, " ");
    weft_print_text(out, event->type->name);
    const struct weft_event_field *fields = event->type->fields;
    for (size_t i = 0; i < WEFT_EVENT_FIELDS && fields[i].name; i++) {
        const char *word = weft_event_word(&fields[i], event->values[i]);
        weft_print_text(out, " ");
        weft_print_text(out, fields[i].name);
        if (word) {
            weft_print_text(out, "=");
            weft_print_text(out, word);
        } else if (weft_event_field_is_process(&fields[i])) {
            fprintf(out, "='%s'", weft_name_format(weft_name_from_key(event->values[i])).text);
        } else {
            weft_print_number(out, "=", event->values[i]);
        }
    }
    weft_print_text(out, "\n");
}
