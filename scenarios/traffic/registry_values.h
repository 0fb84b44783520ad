/* Turns a script's records into real ones, and compares what came with what was expected. */
#ifndef WEFT_REGISTRY_VALUES_H
#define WEFT_REGISTRY_VALUES_H

#include "scenarios/traffic/registry_keys.h"

/* What a script's variables stand for, and memory that lasts until `used` is reset. */
struct weft_spelling {
    uint64_t rank;
    uint64_t next;
    uint64_t size;
    uint64_t round;
    char *scratch;
    size_t capacity;
    size_t used;
};

/* Zeroed. */
void *weft_spelling_alloc(struct weft_spelling *spelling, size_t bytes);

/* NULL for NULL. */
const char *weft_spell_text(struct weft_spelling *spelling, const char *text);
struct weft_value_record weft_spell_record(struct weft_spelling *spelling,
                                           const struct weft_record_script *script);

/* Appends to `complaint` how the records differ from what the step expects, if they do. */
void weft_compare_records(struct weft_spelling *spelling, const struct weft_registry_step *step,
                          const struct weft_value_record *records, size_t count, bool ordered,
                          struct weft_text *complaint);

/* The same for the result of the step's command. */
void weft_compare_result(struct weft_spelling *spelling, const struct weft_registry_step *step,
                         const struct weft_registry_result *result, struct weft_text *complaint);

#endif
