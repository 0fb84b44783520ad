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
