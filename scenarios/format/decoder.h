/* The decoder's state, for the files of this folder. */
#ifndef WEFT_DECODER_H
#define WEFT_DECODER_H

#include "scenarios/format/quantity.h"
#include "scenarios/format/scenario.h"

enum { WEFT_MAX_DECODED_BYTES = 512 << 20 };

/* A step on the way from the root to the value being read. */
struct weft_step {
    const struct weft_step *parent;
    const char *key; /* NULL in a list. */
    size_t index;
};

/* A node to replace once all is decoded, so that the tree needs no other file. */
struct weft_rewrite {
    struct weft_rewrite *next;
    const struct weft_node *node;
    const struct weft_node *replacement;
};

struct weft_item_name {
    const char *name;
    uint32_t index;
};

/* A table and the struct that it fills. Several may share the keys of one map. */
struct weft_target {
    const struct weft_table *table;
    void *value;
};

struct weft_decoder {
    struct weft_arena *arena;
    const struct weft_scenario *scenario;
    struct weft_target *targets; /* Of the top level. */
    size_t target_count;
    const struct weft_step *step;
    struct weft_rewrite *rewrites;
    const uint32_t *counting;                /* 0, 1, 2, ... for each rank; made on first use. */
    const struct weft_item_name *item_names; /* Of traffic, in order of name. */
    char *error;
};

/* Refuses the keys of `map` that none of the targets has. */
bool weft_decode_check_keys(struct weft_decoder *decoder, const struct weft_node *map,
                            const struct weft_target *targets, size_t count);

/* Decodes one target's keys, and ignores the others. */
bool weft_decode_target(struct weft_decoder *decoder, const struct weft_node *map,
                        struct weft_target target);

/* Rejects a list, a map or an empty value. `help` says what to write. */
bool weft_decode_scalar(struct weft_decoder *decoder, const struct weft_key *key,
                        const struct weft_node *node, const char *help);

/* A whole quantity within the key's limits. */
bool weft_decode_quantity(struct weft_decoder *decoder, const struct weft_key *key,
                          const struct weft_node *node, enum weft_dimension dimension,
                          uint64_t *value);

/* The members whose flags are set, of `limit` in all. */
struct weft_members weft_members_of_flags(struct weft_arena *arena, const bool *flags,
                                          uint32_t limit);

/* A rank of the scenario. Returns NULL, or a phrase that can follow the quoted text. */
const char *weft_rank_parse(const struct weft_scenario *scenario, const char *text, uint32_t *rank);

/* An integer field of `size` bytes. */
uint64_t weft_field_load(const void *field, size_t size);

/* The kinds of a family in order of name, ending with NULL. */
const struct weft_kind **weft_family_kinds(struct weft_arena *arena,
                                           const struct weft_family *family);

/* Every table of top-level keys, in the order of decoding, with a zeroed value for each. */
size_t weft_scenario_targets(struct weft_scenario *scenario, struct weft_target **targets);

/* The keys `expect` and `known_failure`, for a struct weft_scenario. */
extern const struct weft_table weft_expectation_table;

/* Lays files and settings over `root`. NULL, with the decoder's error set, for bad input. */
const struct weft_node *weft_overrides_apply(struct weft_decoder *decoder,
                                             const struct weft_node *root,
                                             const struct weft_overrides *overrides);

/* Decodes and parses a scenario's text, less the keys that only hold anchors. NULL likewise. */
const struct weft_node *weft_document_parse(struct weft_decoder *decoder,
                                            const struct weft_source *raw);
const struct weft_node *weft_document_read(struct weft_decoder *decoder, const char *path);

#endif
