/* Things that have selectors, ordered so that those matching another are found without a scan. */
#ifndef WEFT_IOF_INDEX_H
#define WEFT_IOF_INDEX_H

#include "core/iof/iof.h"

enum { WEFT_IOF_INDEX_FIELDS = 3 };

/* Embedded in the thing. */
struct weft_iof_entry {
    /* Job, tag and rank, each -1 if the selector leaves it open; then the order of arrival. */
    int64_t key[WEFT_IOF_INDEX_FIELDS + 1];
    RB_ENTRY(weft_iof_entry) node;
};

/* Zero is an empty index. It owns no memory. */
struct weft_iof_index {
    RB_HEAD(weft_iof_entries, weft_iof_entry) entries;
    int64_t added;
};

void weft_iof_index_add(struct weft_iof_index *index, struct weft_iof_entry *entry,
                        struct weft_iof_selector selector);
void weft_iof_index_remove(struct weft_iof_index *index, struct weft_iof_entry *entry);

/* The first entry that matches `selector`, or the first after `previous`; NULL if there is none. */
struct weft_iof_entry *weft_iof_index_match(const struct weft_iof_index *index,
                                            struct weft_iof_selector selector,
                                            const struct weft_iof_entry *previous);

#endif
