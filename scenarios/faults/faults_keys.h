/* The `faults` key: what every kind of fault has in common. */
#ifndef WEFT_FAULTS_KEYS_H
#define WEFT_FAULTS_KEYS_H

#include "core/base/event.h"
#include "scenarios/format/scenario.h"

/* The processes that pass all the tests given; with none given, every process. */
struct weft_subjects {
    struct weft_members nodes;
    struct weft_members ranks;
    const char *process;
};

/* Its keys, for the table of a struct whose `member` is one. */
#define WEFT_SUBJECT_KEYS(type, member)                                                            \
    {"node", &weft_type_hosts, WEFT_FIELD(type, member.nodes),                                     \
     .help = "Only processes on these hosts."},                                                    \
        {"rank", &weft_type_ranks, WEFT_FIELD(type, member.ranks), .help = "Only these ranks."},   \
        {"process", &weft_type_text, WEFT_FIELD(type, member.process),                             \
         .help = "Only the launcher, a proxy, or the program of that name."}

/* `name` is a process's ("rank 2"), or starts with that of its owner ("rank 2 qp 17"). */
bool weft_subjects_include(const struct weft_subjects *selector, const char *name, uint32_t node);

static inline bool weft_subjects_given(const struct weft_subjects *selector)
{
    return selector->nodes.count > 0 || selector->ranks.count > 0 || selector->process;
}

/* The event or probe that a fault waits for. */
struct weft_aim {
    const char *event; /* At most one of these two. */
    const char *probe;
    const struct weft_node *where;
    struct weft_subjects source;
    uint64_t nth;
    uint64_t delay_ns;
    /* Derived. */
    bool foreign; /* This worker has no such event or probe. */
    const struct weft_event_type *type;
    unsigned tested; /* A bit for each field that must have its value. */
    int64_t values[WEFT_EVENT_FIELDS];
};

struct weft_fault_timing {
    uint64_t at_ns;
    uint64_t jitter_ns;
    struct weft_aim when;
    uint64_t for_ns; /* 0 for ever. */
    uint64_t every_ns;
    uint64_t times;
    double probability;
    uint64_t skip;
    uint64_t count; /* 0 for no limit. */
    bool optional;
    /* Derived. */
    bool timed; /* It waits for the start-up gate. */
    bool aimed;
};

enum weft_fault_style {
    WEFT_FAULT_FILTER, /* While it lasts, it acts on each packet, message or call that it names. */
    WEFT_FAULT_SPELL,  /* It begins, and may end. */
    WEFT_FAULT_STRIKE, /* It happens, and is over. */
    WEFT_FAULT_STANDING, /* It lasts the whole run, and takes no common key but `optional`. */
};

struct weft_fault_kind {
    struct weft_kind kind;
    enum weft_fault_style style;
    bool once; /* A filter that acts once, unless `count`, `for` or `probability` is given. */
};

extern const struct weft_family weft_fault_family;

/* Defines and registers weft_fault_NAME. The rest of the arguments are its style and `once`. */
#define WEFT_FAULT_KIND(name, table, help, ...)                                                    \
    const struct weft_fault_kind weft_fault_##name = {{&weft_fault_family, #name, &(table), help}, \
                                                      __VA_ARGS__};                                \
    WEFT_REGISTER(weft_kinds, weft_fault_##name)

/* Items' `common` is a struct weft_fault_timing. */
struct weft_fault_list {
    WEFT_LIST_OF(struct weft_item) faults;
};

const struct weft_fault_list *weft_scenario_faults(const struct weft_scenario *scenario);

static inline const struct weft_fault_kind *weft_fault_kind_of(const struct weft_item *item)
{
    return (const struct weft_fault_kind *)item->kind;
}

/*
 * Checks that need the simulator's vocabulary: WEFT_REGISTER(weft_fault_checks, variable). A
 * worker without them cannot run that kind either.
 */
struct weft_fault_check {
    const struct weft_fault_kind *kind;
    bool (*check)(struct weft_decoder *decoder, void *value, const struct weft_node *map);
};

/* The index of `node`'s text among `words`, in any case; or -1, having rejected it. */
int weft_fault_word(struct weft_decoder *decoder, const struct weft_node *node, const char *noun,
                    const char *const *words);

/* Rejects a scalar that names a rank or a proxy beyond the scenario's last. */
bool weft_fault_check_member(struct weft_decoder *decoder, const struct weft_node *node);

/* aim_keys.c */
extern const struct weft_table weft_aim_table;

#endif
