/* A loaded, checked scenario. It never changes, so any number of runs may share it. */
#ifndef WEFT_SCENARIO_H
#define WEFT_SCENARIO_H

#include "core/base/failure.h"
#include "scenarios/format/values.h"

enum { WEFT_SCENARIO_VERSION = 1, WEFT_MAX_NODES = 1 << 16, WEFT_MAX_RANKS = 1 << 17 };

struct weft_network {
    unsigned topology;           /* An enum weft_topology. */
    unsigned model;              /* An enum weft_fabric_model. */
    struct weft_source platform; /* Its `text` is NULL without a file. */
    uint64_t bandwidth_bits_per_s;
    uint64_t latency_ns;
    const struct weft_profile *profile; /* Or NULL. */
};

struct weft_named_bounds {
    const char *name;
    struct weft_bounds bounds;
    const struct weft_node *node; /* The name, where it was written. */
};

struct weft_bounds_map {
    struct weft_named_bounds *items;
    size_t count;
};

/* What is measured of each traffic item. */
enum weft_measure {
    WEFT_MEASURE_LATENCY_MIN,
    WEFT_MEASURE_LATENCY_P50,
    WEFT_MEASURE_LATENCY_P90,
    WEFT_MEASURE_LATENCY_P99,
    WEFT_MEASURE_LATENCY_MAX,
    WEFT_MEASURE_DURATION,
    WEFT_MEASURE_THROUGHPUT,
    WEFT_MEASURES,
};

/* As `expect` spells it: "latency_p50". */
const char *weft_measure_name(enum weft_measure measure);

struct weft_item_bounds {
    size_t item; /* Its index in `traffic`. */
    struct weft_bounds measures[WEFT_MEASURES];
};

/* A failure that the scenario foresees. */
struct weft_foreseen {
    bool given;
    enum weft_failure_kind kind;
    const char *matches; /* An extended regular expression for its message, or NULL. */
};

struct weft_expect {
    uint64_t finish_within_ns;
    struct weft_bounds_map counters;
    struct weft_bounds_map probes;
    WEFT_LIST_OF(struct weft_item_bounds) traffic;
    struct weft_output_expect {
        WEFT_LIST_OF(const char *) contains;
        WEFT_LIST_OF(const char *) matches;
    } output;
    const char *digest; /* Sixteen lower-case hexadecimal digits, or NULL. */
    struct weft_foreseen failure;
};

struct weft_scenario {
    const char *file;   /* As the user named it. */
    const char *folder; /* Absolute. */
    const struct weft_node *root;

    uint32_t version;
    const char *name;
    const char *description;
    uint64_t seed;
    uint64_t seeds; /* `run` tries 0 to this; 0 if not given. */
    uint32_t nodes;
    uint32_t ranks_per_node;
    uint32_t ranks;
    struct weft_network network;
    WEFT_LIST_OF(struct weft_item) traffic;
    struct weft_expect expect;
    struct weft_foreseen known_failure;

    /* Private. */
    struct weft_arena *arena;
    struct weft_section_value *sections;
    size_t section_count;
};

/*
 * A top-level key that another folder defines: WEFT_REGISTER(weft_sections, variable). Its `key`
 * places the value in a struct of `size` bytes.
 */
struct weft_section {
    struct weft_key key;
    size_t size;
    bool workload; /* A scenario that has it needs no `traffic`. */
    bool setting;  /* It is decoded before `traffic`, whose checks may read it. */
    /* Optional, and called whether or not the key was given; `node` is NULL if not. */
    bool (*check)(struct weft_decoder *decoder, void *value, const struct weft_node *node);
};

/* That struct, with defaults if the scenario leaves the key out. */
const void *weft_scenario_section(const struct weft_scenario *scenario,
                                  const struct weft_section *section);

/* From the command line. Files are laid over the scenario in order, and then settings. */
struct weft_overrides {
    WEFT_LIST_OF(const char *) files;    /* --with */
    const char *platform;                /* --platform, or NULL */
    WEFT_LIST_OF(const char *) settings; /* --set: "device.link_layer=roce" */
};

/*
 * These return NULL for bad input, with a complete message of several lines in `*error`, for the
 * caller to print and free. `overrides` may be NULL. Nothing passed in need outlive the call.
 */
struct weft_scenario *weft_scenario_load(const char *path, const struct weft_overrides *overrides,
                                         char **error);
struct weft_scenario *weft_scenario_load_text(const struct weft_source *source,
                                              const struct weft_overrides *overrides, char **error);

/*
 * YAML for the same scenario, with its name, overrides, platform and recordings inside, for the
 * caller to free. Only programs' paths still depend on `folder`.
 */
char *weft_scenario_text(const struct weft_scenario *scenario);

/* Whether a list such as `faults` or `traffic` has an item of that kind. */
bool weft_scenario_uses(const struct weft_scenario *scenario, const char *list, const char *kind);

/* `scenario` may be NULL. */
void weft_scenario_destroy(struct weft_scenario *scenario);

#endif
