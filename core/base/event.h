/* Typed events: what the digest hashes, traces print, checkers follow and faults aim at. */
#ifndef WEFT_EVENT_H
#define WEFT_EVENT_H

#include <stdbool.h>
#include <stdint.h>

#include "core/base/macros.h"

enum { WEFT_EVENT_FIELDS = 6 };

/*
 * By their names, fields called process, opener, origin or proxy hold a weft_name_key, and one
 * called status that has no words holds an enum weft_status.
 */
struct weft_event_field {
    const char *name;
    /* For an enumeration, the word for each value from 0, ending with NULL. */
    const char *const *words;
};

struct weft_event_type {
    const char *name; /* "layer.what" */
    struct weft_event_field fields[WEFT_EVENT_FIELDS];
    /* Filled in by the simulator. */
    uint32_t index;
    uint32_t name_hash;
};

/* Defines and registers a type: WEFT_EVENT_TYPE(weft_qos_resent, "qos.resend", {"sequence"}). */
#define WEFT_EVENT_TYPE(variable, type_name, ...)                                                  \
    _Pragma("GCC diagnostic push")                                                                 \
        _Pragma("GCC diagnostic ignored \"-Wmissing-field-initializers\"") struct weft_event_type  \
            variable = {.name = type_name, .fields = {__VA_ARGS__}};                               \
    _Pragma("GCC diagnostic pop") WEFT_REGISTER(weft_event_types, variable)

struct weft_event {
    const struct weft_event_type *type;
    /* These reach the digest, so they hold no address and nothing that a program sent. */
    int64_t values[WEFT_EVENT_FIELDS];
    /* Optional, for listeners alone; the type's header says what it points to. */
    const void *detail;
};

/* A temporary event: WEFT_EVENT(weft_qos_resent, sequence). */
#define WEFT_EVENT(variable, ...)                                                                  \
    (&(struct weft_event){.type = &(variable), .values = {__VA_ARGS__}})

WEFT_REGISTERED_DECLARE(weft_event_types, struct weft_event_type);

bool weft_event_field_is_process(const struct weft_event_field *field);
bool weft_event_field_is_status(const struct weft_event_field *field);

/* NULL if no linked type has that name. */
const struct weft_event_type *weft_event_type_find(const char *name);

#endif
