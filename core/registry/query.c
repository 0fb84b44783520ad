#include <stdlib.h>

#include "core/registry/store.h"
#include "core/wire/buffer.h"

enum weft_status weft_record_list_add(struct weft_record_list *list, struct weft_system *system,
                                      const struct weft_value_record *record)
{
    if (list->count == list->capacity) {
        size_t capacity = 2 * list->capacity + 1;
        void *items = system->ops->resize(system, list->items, capacity * sizeof *list->items);
        if (!items) {
            return WEFT_ERR_MEMORY;
        }
        list->items = items;
        list->capacity = capacity;
    }
    WEFT_WIRE_TRY(
        weft_item_copy(&weft_type_value_record, system, &list->items[list->count], record));
    list->count++;
    return WEFT_OK;
}

void weft_record_list_release(struct weft_record_list *list, struct weft_system *system)
{
    for (size_t i = 0; i < list->count; i++) {
        weft_item_release(&weft_type_value_record, system, &list->items[i]);
    }
    weft_free(system, list->items);
    *list = (struct weft_record_list){0};
}

struct weft_value_record weft_container_heading(const struct weft_container *container,
                                                const struct weft_value_record *address)
{
    if (address->mode & WEFT_MODE_STRIPPED) {
        return (struct weft_value_record){.mode = WEFT_MODE_STRIPPED};
    }
    return (struct weft_value_record){.segment = container->segment->name,
                                      .tokens = container->tokens,
                                      .token_count = container->token_count};
}

static bool meets(const struct weft_container *container, const struct weft_keyval *condition)
{
    const struct weft_container_key *key = weft_key_find(container, condition->key);
    const struct weft_entry *entry = key ? STAILQ_FIRST(&key->entries) : NULL;
    while (entry && weft_item_compare(&weft_type_value, &entry->value, &condition->value) != 0) {
        entry = STAILQ_NEXT(entry, link);
    }
    return entry != NULL;
}

/* Counts keyvals, and lists them if it has somewhere to. */
struct gathering {
    struct weft_keyval *keyvals;
    size_t count;
};

static enum weft_status gather(void *context, struct weft_container_key *key,
                               struct weft_entry *entry)
{
    struct gathering *gathering = context;
    if (gathering->keyvals) {
        gathering->keyvals[gathering->count] = (struct weft_keyval){key->word, entry->value};
    }
    gathering->count++;
    return WEFT_OK;
}

static enum weft_status copy_container(struct weft_system *system, struct weft_container *container,
                                       const struct weft_value_record *address,
                                       struct weft_record_list *list)
{
    struct gathering counted = {0};
    weft_container_visit(container, address, gather, &counted);
    struct gathering listed = {weft_alloc(system, (counted.count + 1) * sizeof *listed.keyvals), 0};
    if (!listed.keyvals) {
        return WEFT_ERR_MEMORY;
    }
    weft_container_visit(container, address, gather, &listed);
    struct weft_value_record record = weft_container_heading(container, address);
    record.keyvals = listed.keyvals;
    record.keyval_count = listed.count;
    enum weft_status status = weft_record_list_add(list, system, &record);
    weft_free(system, listed.keyvals);
    return status;
}

enum weft_status weft_store_get(struct weft_store *store, const struct weft_value_record *address,
                                const struct weft_keyval *conditions, size_t condition_count,
                                struct weft_record_list *list)
{
    struct weft_selection selection = weft_store_select(store, address);
    struct weft_container *container;
    RB_FOREACH(container, weft_selection, &selection) {
        size_t met = 0;
        while (met < condition_count && meets(container, &conditions[met])) {
            met++;
        }
        if (met == condition_count) {
            WEFT_WIRE_TRY(copy_container(store->system, container, address, list));
        }
    }
    return WEFT_OK;
}

static const char **list_terms(struct weft_system *system, const struct weft_hash *table,
                               size_t *count)
{
    const char **words = weft_alloc(system, (weft_hash_count(table) + 1) * sizeof *words);
    const struct weft_term *term;
    WEFT_HASH_FOREACH(table, term) {
        if (words && term->posting_count > 0) {
            words[(*count)++] = term->word;
        }
    }
    return words;
}

static const char **list_segments(const struct weft_store *store, size_t *count)
{
    const char **names =
        weft_alloc(store->system, (weft_hash_count(&store->segments) + 1) * sizeof *names);
    const struct weft_segment *segment;
    WEFT_HASH_FOREACH(&store->segments, segment) {
        if (names && segment->exists) {
            names[(*count)++] = segment->name;
        }
    }
    return names;
}

static enum weft_status sort_words(const char *const *words, size_t count)
{
    if (!words) {
        return WEFT_ERR_MEMORY;
    }
    qsort((void *)words, count, sizeof *words, weft_compare_words);
    return WEFT_OK;
}

enum weft_status weft_store_index(struct weft_store *store, const char *segment,
                                  struct weft_registry_result *result)
{
    if (!segment) {
        result->names = list_segments(store, &result->name_count);
        return sort_words(result->names, result->name_count);
    }
    const struct weft_segment *found = weft_segment_find(store, segment);
    if (!found) {
        return WEFT_ERR_NOT_FOUND;
    }
    result->names = list_terms(store->system, &found->tokens, &result->name_count);
    result->keys = list_terms(store->system, &found->keys, &result->key_count);
    WEFT_WIRE_TRY(sort_words(result->names, result->name_count));
    return sort_words(result->keys, result->key_count);
}
