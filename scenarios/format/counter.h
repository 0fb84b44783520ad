/* The counters that results report and `expect` may name. */
#ifndef WEFT_COUNTER_H
#define WEFT_COUNTER_H

#include "scenarios/format/memory.h"

struct weft_counter_type {
    const char *name; /* "layer.what" */
    const char *help; /* One sentence. */
    bool simulated;   /* Only the simulator counts it. */
};

#define WEFT_COUNTER(variable, counter_name, sentence)                                             \
    static const struct weft_counter_type variable = {counter_name, sentence, false};              \
    WEFT_REGISTER(weft_counter_types, variable)

/* Declares a name that the simulator counts with weft_verdict_counter. */
#define WEFT_SIMULATED_COUNTER(variable, counter_name, sentence)                                   \
    static const struct weft_counter_type variable = {counter_name, sentence, true};               \
    WEFT_REGISTER(weft_counter_types, variable)

WEFT_REGISTERED_DECLARE(weft_counter_types, const struct weft_counter_type);

/* NULL if there is none of that name. */
const struct weft_counter_type *weft_counter_type_find(const char *name);

/* All of them, in order, ending with NULL. */
const char **weft_counter_names(struct weft_arena *arena);

#endif
