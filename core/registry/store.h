/*
 * The server's segments, containers and entries. Each segment indexes its containers, and the
 * watches on it, by token and by key, so that a command costs what it touches.
 *
 * Addresses here have been through weft_address_prepare.
 */
#ifndef WEFT_REGISTRY_STORE_H
#define WEFT_REGISTRY_STORE_H

#include "core/base/hash.h"
#include "core/base/list.h"
#include "core/registry/address.h"
#include "core/registry/events.h"
#include "core/wire/integer.h"

TAILQ_HEAD(weft_anchor_list, weft_anchor);

/* A token or a key of one segment. It lasts while a container has it or a watch hangs on it. */
struct weft_term {
    TAILQ_HEAD(, weft_posting) postings;
    struct weft_anchor_list anchors;
    size_t posting_count;
    size_t anchor_count;
    struct weft_hash *table;
    struct weft_hashed hashed;
    char word[];
};

struct weft_posting {
    struct weft_term *term;
    struct weft_container *container;
    TAILQ_ENTRY(weft_posting) link;
};

struct weft_entry {
    struct weft_value value;
    STAILQ_ENTRY(weft_entry) link;
};

STAILQ_HEAD(weft_entry_list, weft_entry);

struct weft_container_key {
    const char *word;
    struct weft_posting posting;
    struct weft_entry_list entries;
    struct weft_entry_list staged; /* What the put in progress is about to write. */
    RB_ENTRY(weft_container_key) node;
};

/* It goes with its last entry. */
struct weft_container {
    struct weft_segment *segment;
    uint64_t serial;
    RB_HEAD(weft_key_tree, weft_container_key) keys;
    size_t key_count;
    const char **tokens; /* Sorted. */
    size_t token_count;
    TAILQ_ENTRY(weft_container) link;
    RB_ENTRY(weft_container) selected;
    struct weft_posting postings[];
};

struct weft_segment {
    bool exists; /* Otherwise only watches keep it. */
    size_t watch_count;
    TAILQ_HEAD(, weft_container) containers;
    struct weft_hash tokens;
    struct weft_hash keys;
    struct weft_anchor_list unindexed; /* Watches that any change could concern. */
    struct weft_hashed hashed;
    char name[];
};

/* Set `system` and leave the rest at zero. */
struct weft_store {
    struct weft_system *system;
    struct weft_hash segments;
    uint64_t containers_made;
    uint64_t changes;
};

/* Containers, oldest first. A store can have only one selection at a time. */
RB_HEAD(weft_selection, weft_container);

RB_PROTOTYPE(weft_selection, weft_container, selected, unused)
RB_PROTOTYPE(weft_key_tree, weft_container_key, node, unused)

/* store.c: the structure. Those that make something return NULL without memory. */

/* Every watch must have gone. */
void weft_store_release(struct weft_store *store);

/* NULL unless it exists. */
struct weft_segment *weft_segment_find(const struct weft_store *store, const char *name);
/* Finds or makes the record of one, without making it exist. `close` frees it if unused. */
struct weft_segment *weft_segment_open(struct weft_store *store, const char *name);
void weft_segment_close(struct weft_store *store, struct weft_segment *segment);

struct weft_term *weft_term_find(const struct weft_hash *table, const char *word);
struct weft_term *weft_term_open(struct weft_store *store, struct weft_hash *table,
                                 const char *word);
void weft_term_close(struct weft_store *store, struct weft_term *term);

struct weft_container *weft_container_create(struct weft_store *store, struct weft_segment *segment,
                                             const struct weft_value_record *address);
void weft_container_destroy(struct weft_store *store, struct weft_container *container);

struct weft_container_key *weft_key_find(const struct weft_container *container, const char *word);
struct weft_container_key *weft_key_open(struct weft_store *store, struct weft_container *container,
                                         const char *word);
void weft_key_destroy(struct weft_store *store, struct weft_container_key *key);

void weft_entries_free(struct weft_store *store, struct weft_entry_list *entries);

/* select.c: what an address names. None of these allocates. */

bool weft_container_matches(const struct weft_container *container,
                            const struct weft_value_record *address);
struct weft_selection weft_store_select(const struct weft_store *store,
                                        const struct weft_value_record *address);

/* Whether the selection has an entry, and one for each key listed. */
bool weft_selection_covers(struct weft_selection *selection,
                           const struct weft_value_record *address);

/* Steps through the keys of a container that an address selects. Start with the rest at zero. */
struct weft_key_cursor {
    struct weft_container *container;
    const struct weft_value_record *address;
    size_t index;
    struct weft_container_key *next;
};

/* NULL after the last. The key returned may be destroyed. */
struct weft_container_key *weft_key_next(struct weft_key_cursor *cursor);

/* Calls `visit` for each selected entry until it returns an error, which is passed on. */
typedef enum weft_status weft_entry_visitor(void *context, struct weft_container_key *key,
                                            struct weft_entry *entry);
enum weft_status weft_container_visit(struct weft_container *container,
                                      const struct weft_value_record *address,
                                      weft_entry_visitor *visit, void *context);
enum weft_status weft_selection_visit(struct weft_selection *selection,
                                      const struct weft_value_record *address,
                                      weft_entry_visitor *visit, void *context);

/* edit.c: each does all that it is asked, or nothing. */

WEFT_MUST_CHECK enum weft_status weft_store_put(struct weft_store *store,
                                                const struct weft_value_record *record);
void weft_store_delete(struct weft_store *store, const struct weft_value_record *address);
enum weft_status weft_store_delete_segment(struct weft_store *store, const char *name);
enum weft_status weft_store_step(struct weft_store *store, const struct weft_value_record *address,
                                 int64_t amount);

/* query.c */

/* Records that own their contents. Zero is an empty list. */
struct weft_record_list {
    struct weft_value_record *items;
    size_t count;
    size_t capacity;
};

/* Appends a copy. */
WEFT_MUST_CHECK enum weft_status weft_record_list_add(struct weft_record_list *list,
                                                      struct weft_system *system,
                                                      const struct weft_value_record *record);
void weft_record_list_release(struct weft_record_list *list, struct weft_system *system);

/* A record without keyvals that says where a container is, unless `address` is stripped. */
struct weft_value_record weft_container_heading(const struct weft_container *container,
                                                const struct weft_value_record *address);

/* Appends a record for each container that is addressed and meets the conditions. */
WEFT_MUST_CHECK enum weft_status weft_store_get(struct weft_store *store,
                                                const struct weft_value_record *address,
                                                const struct weft_keyval *conditions,
                                                size_t condition_count,
                                                struct weft_record_list *list);

/* Fills `names` and `keys` with arrays to free, of strings that are the store's. */
WEFT_MUST_CHECK enum weft_status weft_store_index(struct weft_store *store, const char *segment,
                                                  struct weft_registry_result *result);

#endif
