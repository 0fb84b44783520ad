#include "core/iof/index.h"

enum { OPEN = -1 };

static int compare_entries(const struct weft_iof_entry *a, const struct weft_iof_entry *b)
{
    for (size_t i = 0; i < WEFT_COUNT_OF(a->key); i++) {
        if (a->key[i] != b->key[i]) {
            return a->key[i] < b->key[i] ? -1 : 1;
        }
    }
    return 0;
}

WEFT_RB_GENERATE(weft_iof_entries, weft_iof_entry, node, compare_entries)

static struct weft_iof_entry entry_of(struct weft_iof_selector selector)
{
    return (struct weft_iof_entry){
        .key = {selector.mask & WEFT_NAME_JOB ? (int64_t)selector.name.job : OPEN, selector.tag,
                selector.mask & WEFT_NAME_RANK ? (int64_t)selector.name.rank : OPEN}};
}

void weft_iof_index_add(struct weft_iof_index *index, struct weft_iof_entry *entry,
                        struct weft_iof_selector selector)
{
    *entry = entry_of(selector);
    entry->key[WEFT_IOF_INDEX_FIELDS] = index->added++;
    RB_INSERT(weft_iof_entries, &index->entries, entry);
}

void weft_iof_index_remove(struct weft_iof_index *index, struct weft_iof_entry *entry)
{
    RB_REMOVE(weft_iof_entries, &index->entries, entry);
}

/* False if `entry` matches. Otherwise moves `bound` past all that fail in the same way. */
static bool skip(const struct weft_iof_entry *entry, const struct weft_iof_entry *wanted,
                 struct weft_iof_entry *bound)
{
    size_t field = 0;
    while (field < WEFT_IOF_INDEX_FIELDS &&
           (wanted->key[field] == OPEN || entry->key[field] == OPEN ||
            entry->key[field] == wanted->key[field])) {
        field++;
    }
    if (field == WEFT_IOF_INDEX_FIELDS) {
        return false;
    }
    *bound = *entry;
    bound->key[field] = entry->key[field] < wanted->key[field] ? wanted->key[field] : INT64_MAX;
    while (++field < WEFT_COUNT_OF(bound->key)) {
        bound->key[field] = OPEN;
    }
    return true;
}

struct weft_iof_entry *weft_iof_index_match(const struct weft_iof_index *index,
                                            struct weft_iof_selector selector,
                                            const struct weft_iof_entry *previous)
{
    struct weft_iof_entries entries = index->entries;
    struct weft_iof_entry wanted = entry_of(selector);
    struct weft_iof_entry bound = {.key = {OPEN, OPEN, OPEN, OPEN}};
    if (previous) {
        bound = *previous;
        bound.key[WEFT_IOF_INDEX_FIELDS]++;
    }
    struct weft_iof_entry *entry;
    do {
        entry = RB_NFIND(weft_iof_entries, &entries, &bound);
    } while (entry && skip(entry, &wanted, &bound));
    return entry;
}
