#include "core/base/event.h"

#include <string.h>

const struct weft_event_type *weft_event_type_find(const char *name)
{
    WEFT_REGISTERED_FOREACH(weft_event_types, struct weft_event_type, type) {
        if (strcmp(type->name, name) == 0) {
            return type;
        }
    }
    return NULL;
}

bool weft_event_field_is_process(const struct weft_event_field *field)
{
    static const char *const names[] = {"process", "opener", "origin", "proxy"};
    for (size_t i = 0; i < WEFT_COUNT_OF(names); i++) {
        if (strcmp(field->name, names[i]) == 0) {
            return true;
        }
    }
    return false;
}

bool weft_event_field_is_status(const struct weft_event_field *field)
{
    return !field->words && strcmp(field->name, "status") == 0;
}
