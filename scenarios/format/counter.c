#include "scenarios/format/counter.h"

#include <stdlib.h>
#include <string.h>

const struct weft_counter_type *weft_counter_type_find(const char *name)
{
    WEFT_REGISTERED_FOREACH(weft_counter_types, const struct weft_counter_type, counter) {
        if (strcmp(counter->name, name) == 0) {
            return counter;
        }
    }
    return NULL;
}

const char **weft_counter_names(struct weft_arena *arena)
{
    size_t count = (size_t)(__stop_weft_counter_types - __start_weft_counter_types);
    const char **names = weft_arena_alloc(arena, count + 1, sizeof *names);
    for (size_t i = 0; i < count; i++) {
        names[i] = __start_weft_counter_types[i]->name;
    }
    qsort(names, count, sizeof *names, weft_compare_texts);
    return names;
}
