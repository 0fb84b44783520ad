#include "core/registry/watch.h"

#include "core/wire/buffer.h"

/* Hangs one address of a watch on a word that every change it wants must involve. */
struct weft_anchor {
    struct weft_store_watch *watch;
    const struct weft_value_record *address;
    struct weft_segment *segment;
    struct weft_term *term; /* NULL if there is no such word. */
    TAILQ_ENTRY(weft_anchor) link;
    SLIST_ENTRY(weft_anchor) sibling;
};

static struct weft_anchor_list *list_of(const struct weft_anchor *anchor)
{
    return anchor->term ? &anchor->term->anchors : &anchor->segment->unindexed;
}

static bool minds_other_keys(const struct weft_anchor *anchor)
{
    struct weft_rule rule = weft_key_rule(anchor->address);
    return anchor->watch->wary &&
           (rule.negated || rule.kind == WEFT_RULE_EXACT || rule.kind == WEFT_RULE_XOR);
}

static enum weft_status hang(struct weft_store *store, const struct weft_anchor *model,
                             struct weft_hash *table, const char *word)
{
    struct weft_anchor *anchor = weft_alloc(store->system, sizeof *anchor);
    struct weft_term *term = anchor && word ? weft_term_open(store, table, word) : NULL;
    if (!anchor || (word && !term)) {
        weft_free(store->system, anchor);
        return WEFT_ERR_MEMORY;
    }
    *anchor = *model;
    anchor->term = term;
    if (term) {
        term->anchor_count++;
    }
    anchor->segment->watch_count++;
    TAILQ_INSERT_TAIL(list_of(anchor), anchor, link);
    SLIST_INSERT_HEAD(&anchor->watch->anchors, anchor, sibling);
    return WEFT_OK;
}

/* How busy a word is: the watches already on it, and the containers whose changes it would see. */
static size_t load_of(const struct weft_hash *table, const char *word)
{
    const struct weft_term *term = weft_term_find(table, word);
    return term ? term->anchor_count + term->posting_count : 0;
}

struct token_choice {
    size_t first;
    size_t count;
    size_t load;
};

static struct token_choice choose_tokens(const struct weft_segment *segment,
                                         const struct weft_value_record *address)
{
    struct weft_rule rule = weft_token_rule(address);
    struct token_choice quietest = {.load = SIZE_MAX};
    struct token_choice all = {.count = address->token_count};
    if (address->token_count == 0 || rule.negated) {
        return quietest;
    }
    for (size_t i = 0; i < address->token_count; i++) {
        size_t load = load_of(&segment->tokens, address->tokens[i]);
        all.load += load;
        if (load < quietest.load) {
            quietest = (struct token_choice){i, 1, load};
        }
    }
    return weft_rule_needs_all(rule) ? quietest : all;
}

static enum weft_status hang_address(struct weft_store *store, const struct weft_anchor *model)
{
    const struct weft_value_record *address = model->address;
    struct weft_segment *segment = model->segment;
    struct token_choice tokens = choose_tokens(segment, address);
    size_t key_load = address->keyval_count > 0 ? 0 : SIZE_MAX;
    for (size_t i = 0; i < address->keyval_count; i++) {
        key_load += load_of(&segment->keys, address->keyvals[i].key);
    }
    if (key_load < tokens.load && !minds_other_keys(model)) {
        for (size_t i = 0; i < address->keyval_count; i = weft_address_next_key(address, i)) {
            WEFT_WIRE_TRY(hang(store, model, &segment->keys, address->keyvals[i].key));
        }
        return WEFT_OK;
    }
    for (size_t i = 0; i < tokens.count; i++) {
        WEFT_WIRE_TRY(hang(store, model, &segment->tokens, address->tokens[tokens.first + i]));
    }
    return tokens.count > 0 ? WEFT_OK : hang(store, model, NULL, NULL);
}

enum weft_status weft_store_watch_start(struct weft_store *store, struct weft_store_watch *watch,
                                        const struct weft_value_record *addresses, size_t count)
{
    enum weft_status status = WEFT_OK;
    for (size_t i = 0; i < count && status == WEFT_OK; i++) {
        struct weft_anchor model = {.watch = watch,
                                    .address = &addresses[i],
                                    .segment = weft_segment_open(store, addresses[i].segment)};
        status = model.segment ? hang_address(store, &model) : WEFT_ERR_MEMORY;
        if (model.segment) {
            weft_segment_close(store, model.segment);
        }
    }
    if (status != WEFT_OK) {
        weft_store_watch_stop(store, watch);
    }
    return status;
}

void weft_store_watch_stop(struct weft_store *store, struct weft_store_watch *watch)
{
    struct weft_anchor *anchor;
    while ((anchor = SLIST_FIRST(&watch->anchors))) {
        SLIST_REMOVE_HEAD(&watch->anchors, sibling);
        TAILQ_REMOVE(list_of(anchor), anchor, link);
        if (anchor->term) {
            anchor->term->anchor_count--;
            weft_term_close(store, anchor->term);
        }
        anchor->segment->watch_count--;
        weft_segment_close(store, anchor->segment);
        weft_free(store->system, anchor);
    }
}

static void tell(const struct weft_anchor_list *anchors, const struct weft_container *container,
                 const struct weft_registry_change *change)
{
    const struct weft_anchor *anchor;
    TAILQ_FOREACH(anchor, anchors, link) {
        const struct weft_value_record *address = anchor->address;
        bool selected = address->keyval_count == 0 ||
                        weft_address_find_key(address, change->key) < address->keyval_count;
        if (minds_other_keys(anchor) || (selected && weft_container_matches(container, address))) {
            anchor->watch->changed(anchor->watch, address, container, change);
        }
    }
}

void weft_store_announce(struct weft_store *store, const struct weft_container_key *key,
                         const struct weft_value *before, const struct weft_value *after)
{
    const struct weft_container *container = key->posting.container;
    struct weft_registry_change change = {container->segment->name,
                                          container->tokens,
                                          container->token_count,
                                          key->word,
                                          before,
                                          after};
    store->changes++;
    weft_observe(
        store->system,
        &(struct weft_event){&weft_event_registry_change, {(int64_t)container->serial}, &change});
    if (container->segment->watch_count == 0) {
        return;
    }
    for (size_t i = 0; i < container->token_count; i++) {
        tell(&container->postings[i].term->anchors, container, &change);
    }
    tell(&key->posting.term->anchors, container, &change);
    tell(&container->segment->unindexed, container, &change);
}
