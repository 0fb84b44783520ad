#include "core/qos/index.h"

enum weft_status weft_qos_index_add(struct weft_map *index, struct weft_system *system,
                                    uint64_t key, struct weft_qos_entry *entry)
{
    entry->next = NULL;
    struct weft_qos_entry *last = weft_map_find(index, key);
    if (!last) {
        return weft_map_add(index, system, key, entry);
    }
    while (last->next) {
        last = last->next;
    }
    last->next = entry;
    return WEFT_OK;
}

void weft_qos_index_remove(struct weft_map *index, uint64_t key, struct weft_qos_entry *entry)
{
    struct weft_map_slot *slot = weft_map_slot(index, key);
    struct weft_qos_entry *before = slot->object;
    if (before != entry) {
        while (before->next != entry) {
            before = before->next;
        }
        before->next = entry->next;
    } else if (entry->next) {
        slot->object = entry->next;
    } else {
        weft_map_remove(index, key);
    }
}
