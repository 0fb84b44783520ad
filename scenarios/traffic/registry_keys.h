/* The keys of `registry` traffic: a script of commands, with what each should find. */
#ifndef WEFT_REGISTRY_KEYS_H
#define WEFT_REGISTRY_KEYS_H

#include "core/registry/command.h"
#include "scenarios/format/scenario.h"

/* Text in all of these may hold $rank, $next, $size and $round. */
struct weft_keyval_script {
    const char *key;
    const struct weft_type *type; /* NULL for no value. */
    const char *text;
    struct weft_span blob;
};

struct weft_keyvals_script {
    struct weft_keyval_script *items;
    size_t count;
};

struct weft_record_script {
    const char *segment;
    WEFT_LIST_OF(const char *) tokens;
    WEFT_LIST_OF(const char *) keys;
    struct weft_keyvals_script values;
    unsigned token_rule;
    unsigned key_rule;
    bool overwrite;
    bool stripped;
    unsigned change; /* In an expected record: 0 for any, then added, deleted, changed, snapshot. */
};

/* A subscription or a trigger. */
struct weft_watcher_script {
    const char *name;
    bool shared;
    struct weft_record_script record;
    WEFT_LIST_OF(unsigned) on;
    bool one_shot;
    unsigned action; /* Derived. */
    size_t slot;     /* Derived: its place among the item's watchers. */
};

/* Steps that send a command have its code. */
enum {
    WEFT_STEP_BEGIN = WEFT_REGISTRY_COMPOUND,
    WEFT_STEP_EXECUTE,
    WEFT_STEP_ABANDON,
    WEFT_STEP_WAIT,
    WEFT_STEP_QUIET,
    WEFT_STEP_SLEEP,
};

/* Each kind of step uses some of the fields. */
struct weft_registry_step {
    struct weft_record_script record;
    struct weft_keyvals_script conditions;
    struct weft_watcher_script watcher;
    WEFT_LIST_OF(struct weft_watcher_script) attached;
    unsigned test;
    bool counters;
    struct weft_members owner;
    const char *name;
    struct weft_members among;
    uint32_t subject;
    WEFT_LIST_OF(unsigned) parts;
    uint64_t duration_ns;

    WEFT_LIST_OF(struct weft_record_script) expect;
    struct weft_bounds records;
    bool any_order;
    WEFT_LIST_OF(const char *) names;
    WEFT_LIST_OF(const char *) keys;
    WEFT_LIST_OF(const char *) contains;

    /* Derived. */
    unsigned code;
    const struct weft_node *node;
    const struct weft_step_terms *terms;
    size_t slot; /* Of the watcher that `name` refers to. */
    struct weft_name *participants;
};

/* What every step takes. */
struct weft_step_terms {
    struct weft_members only;
    uint32_t statuses; /* A bit for each that is acceptable. */
};

struct weft_registry_traffic {
    struct weft_members from;
    uint64_t count;
    WEFT_LIST_OF(struct weft_item) steps;
    /* Derived. */
    size_t watcher_count;
    size_t scratch_bytes; /* Enough to spell out any one step. */
};

extern const struct weft_table weft_registry_traffic_table;

/* registry_values.c: struct weft_keyvals_script, from a map of keys to values or lists of them. */
extern const struct weft_value_type weft_type_registry_values;

#endif
