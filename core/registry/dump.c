#include "core/registry/server_state.h"

static void dump_contents(const struct weft_segment *segment, struct weft_text *text)
{
    struct weft_container *container;
    TAILQ_FOREACH(container, &segment->containers, link) {
        weft_text_printf(text, "  container");
        for (size_t i = 0; i < container->token_count; i++) {
            weft_text_printf(text, " ");
            weft_item_print(&weft_type_string, text, &container->tokens[i]);
        }
        struct weft_container_key *key;
        RB_FOREACH(key, weft_key_tree, &container->keys) {
            const struct weft_entry *entry;
            STAILQ_FOREACH(entry, &key->entries, link) {
                weft_text_printf(text, "\n    ");
                weft_item_print(&weft_type_string, text, &key->word);
                weft_text_printf(text, " = ");
                weft_item_print(&weft_type_value, text, &entry->value);
            }
        }
        weft_text_printf(text, "\n");
    }
}

struct sizes {
    size_t entries;
    size_t bytes;
};

static enum weft_status measure(void *context, struct weft_container_key *key,
                                struct weft_entry *entry)
{
    struct sizes *sizes = context;
    sizes->entries++;
    sizes->bytes +=
        weft_item_size(&weft_type_keyval, &(struct weft_keyval){key->word, entry->value});
    return WEFT_OK;
}

static void dump_segment(struct weft_store *store, const char *name, unsigned parts,
                         struct weft_text *text)
{
    const struct weft_segment *segment = weft_segment_find(store, name);
    weft_text_printf(text, "segment ");
    weft_item_print(&weft_type_string, text, &name);
    if (parts & WEFT_DUMP_SIZES) {
        struct sizes sizes = {0};
        size_t containers = 0;
        struct weft_container *container;
        TAILQ_FOREACH(container, &segment->containers, link) {
            containers++;
            weft_container_visit(container, &(struct weft_value_record){0}, measure, &sizes);
        }
        weft_text_printf(text, ": %zu containers, %zu entries, %zu bytes", containers,
                         sizes.entries, sizes.bytes);
    }
    weft_text_printf(text, "\n");
    if (parts & WEFT_DUMP_SEGMENTS) {
        dump_contents(segment, text);
    }
}

static enum weft_status dump_segments(struct weft_store *store, const char *only, unsigned parts,
                                      struct weft_text *text)
{
    if (only) {
        dump_segment(store, only, parts, text);
        return WEFT_OK;
    }
    struct weft_registry_result index = {0};
    enum weft_status status = weft_store_index(store, NULL, &index);
    for (size_t i = 0; i < index.name_count; i++) {
        dump_segment(store, index.names[i], parts, text);
    }
    weft_free(store->system, (void *)index.names);
    return status;
}

static void dump_subscriber(const struct weft_subscriber *subscriber, struct weft_text *text)
{
    weft_text_printf(
        text, "subscription of %s%s: ", weft_name_format(subscriber->interest.key.process).text,
        subscriber->dormant ? ", dormant" : "");
    weft_item_print(&weft_type_subscription, text, &subscriber->definition);
    weft_text_printf(text, "\n");
}

static void dump_member(const struct weft_member *member, struct weft_text *text)
{
    const struct weft_shared_trigger *trigger = member->trigger;
    struct weft_trigger definition = trigger->definition;
    definition.id = member->interest.key.id;
    weft_text_printf(text, "%s of %s%s: ", trigger->gate.size > 0 ? "gate" : "trigger",
                     weft_name_format(member->interest.key.process).text,
                     trigger->owner == member ? ", its owner" : "");
    weft_item_print(&weft_type_trigger, text, &definition);
    weft_text_printf(text, "\n");
}

enum weft_status weft_registry_server_dump(struct weft_registry_server *server, unsigned parts,
                                           const char *segment, struct weft_text *text)
{
    if (parts == 0 || parts > WEFT_DUMP_ALL) {
        return WEFT_ERR_ARGUMENT;
    }
    if (segment && !weft_segment_find(&server->store, segment)) {
        return WEFT_ERR_NOT_FOUND;
    }
    if (parts & (WEFT_DUMP_SEGMENTS | WEFT_DUMP_SIZES)) {
        WEFT_WIRE_TRY(dump_segments(&server->store, segment, parts, text));
    }
    struct weft_interest *each;
    WEFT_HASH_FOREACH(&server->interests, each) {
        if (each->kind == WEFT_NOTIFICATION_SUBSCRIPTION && parts & WEFT_DUMP_SUBSCRIPTIONS) {
            dump_subscriber(WEFT_CONTAINER_OF(each, struct weft_subscriber, interest), text);
        } else if (each->kind == WEFT_NOTIFICATION_TRIGGER && parts & WEFT_DUMP_TRIGGERS) {
            dump_member(WEFT_CONTAINER_OF(each, struct weft_member, interest), text);
        }
    }
    const struct weft_parcel *parcel =
        parts & WEFT_DUMP_CALLBACKS ? STAILQ_FIRST(&server->outbox) : NULL;
    for (; parcel; parcel = STAILQ_NEXT(parcel, link)) {
        weft_text_printf(text, "callback pending for %s: %zu bytes\n",
                         weft_name_format(parcel->to).text, parcel->length);
    }
    return text->status;
}
