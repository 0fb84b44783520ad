#include <string.h>

#include "core/registry/store.h"
#include "core/wire/buffer.h"

static int compare_ages(const struct weft_container *a, const struct weft_container *b)
{
    return WEFT_ORDER(a->serial, b->serial);
}

RB_GENERATE(weft_selection, weft_container, selected, compare_ages)

static bool tokens_match(const struct weft_container *container,
                         const struct weft_value_record *address)
{
    size_t found = 0;
    for (size_t held = 0, listed = 0;
         held < container->token_count && listed < address->token_count;) {
        int order = strcmp(container->tokens[held], address->tokens[listed]);
        found += order == 0;
        held += order <= 0;
        listed += order >= 0;
    }
    return weft_rule_holds(weft_token_rule(address), address->token_count, found,
                           container->token_count);
}

static bool keys_match(const struct weft_container *container,
                       const struct weft_value_record *address)
{
    size_t listed = 0;
    size_t found = 0;
    for (size_t i = 0; i < address->keyval_count; i = weft_address_next_key(address, i)) {
        listed++;
        found += weft_key_find(container, address->keyvals[i].key) != NULL;
    }
    return weft_rule_holds(weft_key_rule(address), listed, found, container->key_count);
}

bool weft_container_matches(const struct weft_container *container,
                            const struct weft_value_record *address)
{
    return tokens_match(container, address) && keys_match(container, address);
}

/* The words on one side of an address, and the index in which to look them up. */
struct side {
    const struct weft_hash *table;
    struct weft_rule rule;
    const char *first; /* Of `count` strings, `stride` bytes apart. */
    size_t stride;
    size_t count;
    size_t candidates; /* How many containers the index would offer. */
};

static struct weft_term *term_at(const struct side *side, size_t index)
{
    return weft_term_find(side->table, *(const char *const *)(side->first + index * side->stride));
}

/* Counts the candidates. If every word is needed, it keeps only the rarest. */
static void narrow(struct side *side)
{
    if (side->count == 0 || side->rule.negated) {
        side->candidates = SIZE_MAX;
        return;
    }
    size_t rarest = 0;
    size_t fewest = SIZE_MAX;
    for (size_t i = 0; i < side->count; i++) {
        const struct weft_term *term = term_at(side, i);
        size_t containers = term ? term->posting_count : 0;
        side->candidates += containers;
        if (containers < fewest) {
            fewest = containers;
            rarest = i;
        }
    }
    if (weft_rule_needs_all(side->rule)) {
        side->first += rarest * side->stride;
        side->count = 1;
        side->candidates = fewest;
    }
}

static void consider(struct weft_selection *selection, struct weft_container *container,
                     const struct weft_value_record *address)
{
    if (weft_container_matches(container, address)) {
        RB_INSERT(weft_selection, selection, container);
    }
}

struct weft_selection weft_store_select(const struct weft_store *store,
                                        const struct weft_value_record *address)
{
    struct weft_selection selection = RB_INITIALIZER(&selection);
    struct weft_segment *segment = weft_segment_find(store, address->segment);
    if (!segment) {
        return selection;
    }
    struct side tokens = {
        &segment->tokens,        weft_token_rule(address), (const char *)address->tokens,
        sizeof *address->tokens, address->token_count,     0};
    struct side keys = {
        &segment->keys,           weft_key_rule(address), (const char *)address->keyvals,
        sizeof *address->keyvals, address->keyval_count,  0};
    narrow(&tokens);
    narrow(&keys);
    const struct side *side = keys.candidates < tokens.candidates ? &keys : &tokens;
    if (side->candidates == SIZE_MAX) {
        struct weft_container *container;
        TAILQ_FOREACH(container, &segment->containers, link) {
            consider(&selection, container, address);
        }
        return selection;
    }
    for (size_t i = 0; i < side->count; i++) {
        const struct weft_term *term = term_at(side, i);
        const struct weft_posting *posting = term ? TAILQ_FIRST(&term->postings) : NULL;
        for (; posting; posting = TAILQ_NEXT(posting, link)) {
            consider(&selection, posting->container, address);
        }
    }
    return selection;
}

bool weft_selection_covers(struct weft_selection *selection,
                           const struct weft_value_record *address)
{
    for (size_t i = 0; i < address->keyval_count; i++) {
        struct weft_container *container = RB_MIN(weft_selection, selection);
        while (container && !weft_key_find(container, address->keyvals[i].key)) {
            container = RB_NEXT(weft_selection, selection, container);
        }
        if (!container) {
            return false;
        }
    }
    return !RB_EMPTY(selection);
}

struct weft_container_key *weft_key_next(struct weft_key_cursor *cursor)
{
    const struct weft_value_record *address = cursor->address;
    struct weft_container_key *key = NULL;
    if (address->keyval_count == 0) {
        key = cursor->index++ == 0 ? RB_MIN(weft_key_tree, &cursor->container->keys) : cursor->next;
        cursor->next = key ? RB_NEXT(weft_key_tree, &cursor->container->keys, key) : NULL;
    }
    while (!key && cursor->index < address->keyval_count) {
        key = weft_key_find(cursor->container, address->keyvals[cursor->index].key);
        cursor->index = weft_address_next_key(address, cursor->index);
    }
    return key;
}

enum weft_status weft_container_visit(struct weft_container *container,
                                      const struct weft_value_record *address,
                                      weft_entry_visitor *visit, void *context)
{
    struct weft_key_cursor cursor = {.container = container, .address = address};
    for (struct weft_container_key *key; (key = weft_key_next(&cursor));) {
        struct weft_entry *entry;
        STAILQ_FOREACH(entry, &key->entries, link) {
            WEFT_WIRE_TRY(visit(context, key, entry));
        }
    }
    return WEFT_OK;
}

enum weft_status weft_selection_visit(struct weft_selection *selection,
                                      const struct weft_value_record *address,
                                      weft_entry_visitor *visit, void *context)
{
    struct weft_container *container;
    RB_FOREACH(container, weft_selection, selection) {
        WEFT_WIRE_TRY(weft_container_visit(container, address, visit, context));
    }
    return WEFT_OK;
}
