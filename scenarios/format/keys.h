/*
 * Tables of keys. One table gives the parser, the key reference and the JSON Schema:
 *
 *   static const struct weft_key keys[] = {
 *       {"size", &weft_type_size, WEFT_FIELD(struct ping, bytes), .fallback = "8B",
 *        .max = 1 << 30, .help = "The length of each message."},
 *       {0},
 *   };
 *   static const struct weft_table table = {keys, sizeof(struct ping), .check = check_ping};
 *
 * Decoded values live in the scenario's arena, and nothing changes them once it is loaded.
 */
#ifndef WEFT_KEYS_H
#define WEFT_KEYS_H

#include "core/base/bytes.h"
#include "scenarios/format/tree.h"

struct weft_decoder;
struct weft_key;
struct weft_scenario;

struct weft_value_type {
    const char *name;   /* For the reference: "duration". */
    const char *schema; /* A JSON Schema, as text. */
    /* Fills `field`, or returns what weft_reject does. */
    bool (*decode)(struct weft_decoder *decoder, const struct weft_key *key,
                   const struct weft_node *node, void *field);
    /* Optional: spells a limit or a default of this type, for the caller to free. */
    char *(*spell)(uint64_t value);
};

struct weft_key {
    const char *name;
    const struct weft_value_type *type;
    /* WEFT_FIELD or WEFT_LIST_FIELD gives these three. */
    size_t offset;
    size_t size;
    bool list;

    bool required;
    /* The default, as a user would write it. Without one the field keeps what it had. */
    const char *fallback;
    /* Inclusive limits of a number. A `max` of 0 means the most that the field holds. */
    int64_t min;
    uint64_t max;
    const char *const *words;         /* For weft_type_word; ends with NULL. */
    const struct weft_table *table;   /* For weft_type_table. */
    const struct weft_family *family; /* For weft_type_item. */
    const char *help;                 /* One sentence. */
};

#define WEFT_FIELD(type, member)                                                                   \
    .offset = offsetof(type, member), .size = sizeof(((type *)0)->member)

/* A list of any type of value. A single value is read as a list of one. */
#define WEFT_LIST_OF(type)                                                                         \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count;                                                                              \
    }
#define WEFT_LIST_FIELD(type, member)                                                              \
    .offset = offsetof(type, member), .size = sizeof(*((type *)0)->member.items), .list = true

struct weft_table {
    const struct weft_key *keys; /* Decoded in this order. Ends with {0}. */
    size_t size;                 /* Of the struct that they fill, which starts at zero. */
    /* Optional: sets defaults that are defined elsewhere, before any key is read. */
    void (*preset)(void *value);
    /* Optional: checks the keys together and derives the rest. Returns what weft_reject does. */
    bool (*check)(struct weft_decoder *decoder, void *value, const struct weft_node *map);
    /* Optional: the key that a value other than a map stands for, as in `- flush: 3`. */
    const char *shorthand;
};

/* Lists whose items each name their kind, as `- fragment: {...}` does. */
struct weft_family {
    const char *noun;                /* "traffic", "fault" */
    const struct weft_table *common; /* Optional: keys that every kind takes beside its own. */
};

/* Register it, or a struct that starts with it: WEFT_REGISTER(weft_kinds, variable). */
struct weft_kind {
    const struct weft_family *family;
    const char *name;
    const struct weft_table *table;
    const char *help;
};

struct weft_item {
    const struct weft_kind *kind;
    void *common; /* Decoded and checked before `value`. */
    void *value;
    const struct weft_node *node; /* The map of its keys. */
};

/* The field of each of these is an integer or enumeration of any width. */
extern const struct weft_value_type weft_type_count;     /* Unsigned: 1_000, 1e3, 0x10. */
extern const struct weft_value_type weft_type_integer;   /* Signed. */
extern const struct weft_value_type weft_type_size;      /* In bytes. */
extern const struct weft_value_type weft_type_duration;  /* In nanoseconds. */
extern const struct weft_value_type weft_type_bandwidth; /* In bits a second. */
extern const struct weft_value_type weft_type_word;      /* An index into `words`. */

extern const struct weft_value_type weft_type_bool;     /* bool */
extern const struct weft_value_type weft_type_fraction; /* double, from 0 to 1: 0.05 or 5%. */
extern const struct weft_value_type weft_type_text;     /* const char * */
extern const struct weft_value_type weft_type_path;     /* const char *, made absolute. */
extern const struct weft_value_type weft_type_table;    /* The struct that `table` fills. */
extern const struct weft_value_type weft_type_item;     /* struct weft_item */
extern const struct weft_value_type weft_type_raw;      /* const struct weft_node * */
extern const struct weft_value_type weft_type_pairs;    /* struct weft_pairs: a map of texts. */

struct weft_pairs {
    const char **names;
    const char **values;
    size_t count;
};

WEFT_REGISTERED_DECLARE(weft_kinds, const struct weft_kind);

/* For `check` and `decode` functions. */

struct weft_arena *weft_decoder_arena(struct weft_decoder *decoder);

/* It fills in this order: its size, settings, traffic, workloads, other sections, `expect`. */
const struct weft_scenario *weft_decoder_scenario(const struct weft_decoder *decoder);

/* Reports bad input at `node`, with a remedy unless `help` is NULL. Returns false. */
WEFT_PRINTF(4, 5)
bool weft_reject(struct weft_decoder *decoder, const struct weft_node *node, const char *help,
                 const char *format, ...);

/* Where to report `key`: its value if the user gave it, or else the map. */
const struct weft_node *weft_node_at(const struct weft_node *map, const char *key);

/* A remedy for a mistyped `word`: "did you mean 'x'?", or the choices. `words` ends with NULL. */
const char *weft_suggest(struct weft_arena *arena, const char *word, const char *const *words);

/* Decodes `node` as `key` describes into the struct at `base`, for types built on others. */
bool weft_decode_key(struct weft_decoder *decoder, const struct weft_key *key,
                     const struct weft_node *node, void *base);

/* Reads the text file that `node` names. It then travels with the scenario's text. */
bool weft_decode_file(struct weft_decoder *decoder, const struct weft_node *node,
                      struct weft_source *file);

#endif
