#include <string.h>

#include "core/base/probe.h"
#include "core/registry/watch.h"
#include "core/wire/buffer.h"

static struct weft_container *take_oldest(struct weft_selection *selection)
{
    struct weft_container *container = RB_MIN(weft_selection, selection);
    return container ? RB_REMOVE(weft_selection, selection, container) : NULL;
}

static void drop_if_empty(struct weft_store *store, struct weft_container *container)
{
    if (container->key_count == 0) {
        weft_container_destroy(store, container);
    }
}

/* A put first allocates all that it needs, so that it can then finish without failing. */
static enum weft_status stage(struct weft_store *store, struct weft_container *container,
                              const struct weft_keyval *keyval)
{
    struct weft_container_key *key = weft_key_open(store, container, keyval->key);
    struct weft_entry *entry = key ? weft_calloc(store->system, 1, sizeof *entry) : NULL;
    if (!entry) {
        return WEFT_ERR_MEMORY;
    }
    STAILQ_INSERT_TAIL(&key->staged, entry, link);
    return weft_item_copy(&weft_type_value, store->system, &entry->value, &keyval->value);
}

static enum weft_status stage_all(struct weft_store *store, struct weft_selection *selection,
                                  const struct weft_value_record *record)
{
    struct weft_container *container;
    RB_FOREACH(container, weft_selection, selection) {
        for (size_t i = 0; i < record->keyval_count; i++) {
            WEFT_WIRE_TRY(stage(store, container, &record->keyvals[i]));
        }
    }
    return WEFT_OK;
}

static void unstage(struct weft_store *store, struct weft_container_key *key)
{
    weft_entries_free(store, &key->staged);
    if (STAILQ_EMPTY(&key->entries)) {
        weft_key_destroy(store, key);
    }
}

/* Old and new entries pair off in order, as changes; the rest are deleted or added. */
static void commit(struct weft_store *store, struct weft_container_key *key, bool overwrite)
{
    const struct weft_entry *old = overwrite ? STAILQ_FIRST(&key->entries) : NULL;
    const struct weft_entry *fresh = STAILQ_FIRST(&key->staged);
    while (old || fresh) {
        if (!old || !fresh || weft_item_compare(&weft_type_value, &old->value, &fresh->value)) {
            weft_store_announce(store, key, old ? &old->value : NULL, fresh ? &fresh->value : NULL);
        }
        old = old ? STAILQ_NEXT(old, link) : NULL;
        fresh = fresh ? STAILQ_NEXT(fresh, link) : NULL;
    }
    if (overwrite) {
        weft_entries_free(store, &key->entries);
    }
    STAILQ_CONCAT(&key->entries, &key->staged);
}

static enum weft_status write_selection(struct weft_store *store, struct weft_selection *selection,
                                        const struct weft_value_record *record)
{
    enum weft_status status = stage_all(store, selection, record);
    for (struct weft_container *container; (container = take_oldest(selection));) {
        for (size_t i = 0; i < record->keyval_count; i++) {
            struct weft_container_key *key = weft_key_find(container, record->keyvals[i].key);
            if (status == WEFT_OK && !STAILQ_EMPTY(&key->staged)) {
                commit(store, key, record->mode & WEFT_MODE_OVERWRITE);
            } else if (status != WEFT_OK && key) {
                WEFT_PROBE("registry.put_undone");
                unstage(store, key);
            }
        }
        drop_if_empty(store, container);
    }
    return status;
}

static enum weft_status write_new(struct weft_store *store, const struct weft_value_record *record)
{
    struct weft_segment *segment = weft_segment_open(store, record->segment);
    if (!segment) {
        return WEFT_ERR_MEMORY;
    }
    enum weft_status status = WEFT_ERR_MEMORY;
    struct weft_container *container = weft_container_create(store, segment, record);
    if (container) {
        struct weft_selection selection = RB_INITIALIZER(&selection);
        RB_INSERT(weft_selection, &selection, container);
        status = write_selection(store, &selection, record);
    }
    segment->exists |= status == WEFT_OK;
    weft_segment_close(store, segment);
    return status;
}

enum weft_status weft_store_put(struct weft_store *store, const struct weft_value_record *record)
{
    if (record->keyval_count == 0) {
        return WEFT_ERR_ARGUMENT;
    }
    struct weft_value_record by_tokens = *record;
    by_tokens.keyval_count = 0;
    struct weft_selection selection = weft_store_select(store, &by_tokens);
    if (!RB_EMPTY(&selection)) {
        return write_selection(store, &selection, record);
    }
    if (record->token_count == 0) {
        return WEFT_ERR_ARGUMENT;
    }
    /* A container made from these tokens is the very thing that a negated rule excludes. */
    return weft_token_rule(record).negated ? WEFT_ERR_NOT_FOUND : write_new(store, record);
}

static enum weft_status announce_deletion(void *store, struct weft_container_key *key,
                                          struct weft_entry *entry)
{
    weft_store_announce(store, key, &entry->value, NULL);
    return WEFT_OK;
}

void weft_store_delete(struct weft_store *store, const struct weft_value_record *address)
{
    struct weft_selection selection = weft_store_select(store, address);
    for (struct weft_container *container; (container = take_oldest(&selection));) {
        weft_container_visit(container, address, announce_deletion, store);
        struct weft_key_cursor cursor = {.container = container, .address = address};
        for (struct weft_container_key *key; (key = weft_key_next(&cursor));) {
            weft_key_destroy(store, key);
        }
        drop_if_empty(store, container);
    }
}

enum weft_status weft_store_delete_segment(struct weft_store *store, const char *name)
{
    struct weft_segment *segment = weft_segment_find(store, name);
    if (!segment) {
        return WEFT_ERR_NOT_FOUND;
    }
    weft_store_delete(store, &(struct weft_value_record){.segment = name});
    segment->exists = false;
    weft_segment_close(store, segment);
    return WEFT_OK;
}

struct step {
    struct weft_store *store;
    int64_t amount;
};

static enum weft_status check_step(void *context, struct weft_container_key *,
                                   struct weft_entry *entry)
{
    const struct step *step = context;
    weft_wide number;
    if (!weft_value_number(entry->value, &number)) {
        return WEFT_ERR_MISMATCH;
    }
    return weft_integer_fits(entry->value.type, number + step->amount) ? WEFT_OK
                                                                       : WEFT_ERR_OVERFLOW;
}

static enum weft_status take_step(void *context, struct weft_container_key *key,
                                  struct weft_entry *entry)
{
    const struct step *step = context;
    const struct weft_type *type = entry->value.type;
    union {
        uint8_t bits8;
        uint16_t bits16;
        uint32_t bits32;
        uint64_t bits64;
    } before;
    weft_wide number = 0;
    weft_value_number(entry->value, &number);
    memcpy(&before, entry->value.datum, type->item_bytes);
    weft_integer_store(type, (void *)entry->value.datum, number + step->amount);
    weft_store_announce(step->store, key, &(struct weft_value){type, &before}, &entry->value);
    return WEFT_OK;
}

enum weft_status weft_store_step(struct weft_store *store, const struct weft_value_record *address,
                                 int64_t amount)
{
    struct weft_selection selection = weft_store_select(store, address);
    struct step step = {store, amount};
    if (!weft_selection_covers(&selection, address)) {
        return WEFT_ERR_NOT_FOUND;
    }
    WEFT_WIRE_TRY(weft_selection_visit(&selection, address, check_step, &step));
    return weft_selection_visit(&selection, address, take_step, &step);
}
