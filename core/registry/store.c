#include "core/registry/store.h"

#include <string.h>

static int compare_keys(const struct weft_container_key *a, const struct weft_container_key *b)
{
    return strcmp(a->word, b->word);
}

RB_GENERATE(weft_key_tree, weft_container_key, node, compare_keys)

static struct weft_segment *find_segment(const struct weft_store *store, const char *name)
{
    return weft_hash_find(&store->segments, name, strlen(name));
}

struct weft_segment *weft_segment_find(const struct weft_store *store, const char *name)
{
    struct weft_segment *segment = find_segment(store, name);
    return segment && segment->exists ? segment : NULL;
}

struct weft_segment *weft_segment_open(struct weft_store *store, const char *name)
{
    struct weft_system *system = store->system;
    struct weft_segment *segment = find_segment(store, name);
    if (segment) {
        return segment;
    }
    size_t length = strlen(name);
    segment = weft_calloc(system, 1, sizeof *segment + length + 1);
    if (!segment) {
        return NULL;
    }
    memcpy(segment->name, name, length + 1);
    TAILQ_INIT(&segment->containers);
    TAILQ_INIT(&segment->unindexed);
    if (!WEFT_HASH_ADD(&store->segments, system, segment, segment->name, length)) {
        weft_free(system, segment);
        return NULL;
    }
    return segment;
}

void weft_segment_close(struct weft_store *store, struct weft_segment *segment)
{
    struct weft_system *system = store->system;
    if (!segment->exists && segment->watch_count == 0) {
        weft_hash_remove(&store->segments, system, &segment->hashed);
        weft_free(system, segment);
    }
}

struct weft_term *weft_term_find(const struct weft_hash *table, const char *word)
{
    return weft_hash_find(table, word, strlen(word));
}

struct weft_term *weft_term_open(struct weft_store *store, struct weft_hash *table,
                                 const char *word)
{
    struct weft_system *system = store->system;
    struct weft_term *term = weft_term_find(table, word);
    if (term) {
        return term;
    }
    size_t length = strlen(word);
    term = weft_calloc(system, 1, sizeof *term + length + 1);
    if (!term) {
        return NULL;
    }
    memcpy(term->word, word, length + 1);
    term->table = table;
    TAILQ_INIT(&term->postings);
    TAILQ_INIT(&term->anchors);
    if (!WEFT_HASH_ADD(table, system, term, term->word, length)) {
        weft_free(system, term);
        return NULL;
    }
    return term;
}

void weft_term_close(struct weft_store *store, struct weft_term *term)
{
    struct weft_system *system = store->system;
    if (term->posting_count == 0 && term->anchor_count == 0) {
        weft_hash_remove(term->table, system, &term->hashed);
        weft_free(system, term);
    }
}

/* Returns the term's own copy of the word, or NULL. */
static const char *post(struct weft_store *store, struct weft_posting *posting,
                        struct weft_container *container, struct weft_hash *table, const char *word)
{
    struct weft_term *term = weft_term_open(store, table, word);
    if (!term) {
        return NULL;
    }
    *posting = (struct weft_posting){.term = term, .container = container};
    TAILQ_INSERT_TAIL(&term->postings, posting, link);
    term->posting_count++;
    return term->word;
}

static void unpost(struct weft_store *store, struct weft_posting *posting)
{
    TAILQ_REMOVE(&posting->term->postings, posting, link);
    posting->term->posting_count--;
    weft_term_close(store, posting->term);
}

struct weft_container *weft_container_create(struct weft_store *store, struct weft_segment *segment,
                                             const struct weft_value_record *address)
{
    size_t count = address->token_count;
    struct weft_container *container = weft_alloc(
        store->system, sizeof *container + count * (sizeof(struct weft_posting) + sizeof(char *)));
    if (!container) {
        return NULL;
    }
    *container = (struct weft_container){.segment = segment,
                                         .serial = ++store->containers_made,
                                         .tokens = (const char **)&container->postings[count]};
    TAILQ_INSERT_TAIL(&segment->containers, container, link);
    for (size_t i = 0; i < count; i++) {
        container->tokens[i] =
            post(store, &container->postings[i], container, &segment->tokens, address->tokens[i]);
        if (!container->tokens[i]) {
            weft_container_destroy(store, container);
            return NULL;
        }
        container->token_count++;
    }
    return container;
}

void weft_container_destroy(struct weft_store *store, struct weft_container *container)
{
    while (!RB_EMPTY(&container->keys)) {
        weft_key_destroy(store, RB_ROOT(&container->keys));
    }
    for (size_t i = 0; i < container->token_count; i++) {
        unpost(store, &container->postings[i]);
    }
    TAILQ_REMOVE(&container->segment->containers, container, link);
    weft_free(store->system, container);
}

struct weft_container_key *weft_key_find(const struct weft_container *container, const char *word)
{
    return RB_FIND(weft_key_tree, (struct weft_key_tree *)&container->keys,
                   &(struct weft_container_key){.word = word});
}

struct weft_container_key *weft_key_open(struct weft_store *store, struct weft_container *container,
                                         const char *word)
{
    struct weft_container_key *key = weft_key_find(container, word);
    if (key) {
        return key;
    }
    key = weft_alloc(store->system, sizeof *key);
    if (!key) {
        return NULL;
    }
    key->word = post(store, &key->posting, container, &container->segment->keys, word);
    if (!key->word) {
        weft_free(store->system, key);
        return NULL;
    }
    STAILQ_INIT(&key->entries);
    STAILQ_INIT(&key->staged);
    RB_INSERT(weft_key_tree, &container->keys, key);
    container->key_count++;
    return key;
}

void weft_key_destroy(struct weft_store *store, struct weft_container_key *key)
{
    struct weft_container *container = key->posting.container;
    weft_entries_free(store, &key->entries);
    RB_REMOVE(weft_key_tree, &container->keys, key);
    container->key_count--;
    unpost(store, &key->posting);
    weft_free(store->system, key);
}

void weft_entries_free(struct weft_store *store, struct weft_entry_list *entries)
{
    struct weft_entry *entry;
    while ((entry = STAILQ_FIRST(entries))) {
        STAILQ_REMOVE_HEAD(entries, link);
        weft_item_release(&weft_type_value, store->system, &entry->value);
        weft_free(store->system, entry);
    }
}

void weft_store_release(struct weft_store *store)
{
    struct weft_segment *segment;
    WEFT_HASH_FOREACH(&store->segments, segment) {
        while (!TAILQ_EMPTY(&segment->containers)) {
            weft_container_destroy(store, TAILQ_FIRST(&segment->containers));
        }
        segment->exists = false;
        weft_segment_close(store, segment);
    }
}
