#include "sim/explore/whereabouts.h"

#include "sim/engine/hash.h"

enum { FUNCTIONS_MAX = 4 };

/* One entry, and the head of the table of them. */
struct weft_gazetteer {
    uint64_t key;
    struct weft_whereabouts whereabouts;
    UT_hash_handle hh;
};

void weft_whereabouts_release(struct weft_whereabouts *whereabouts)
{
    free(whereabouts->call);
    free(whereabouts->function);
    free(whereabouts->text);
}

static char *name_functions(const struct weft_site *site)
{
    struct weft_source_place places[FUNCTIONS_MAX];
    size_t count = weft_site_places(site, places, FUNCTIONS_MAX);
    char *chain = NULL;
    for (size_t i = 0; i < count && places[i].function; i++) {
        /* The compiler's clones, such as serve.constprop.0, are the user's one function. */
        char *longer =
            weft_string_format("%s%s%.*s", chain ? chain : "", chain ? " < " : "",
                               (int)strcspn(places[i].function, "."), places[i].function);
        free(chain);
        chain = longer;
    }
    return chain;
}

const struct weft_whereabouts *weft_gazetteer_find(struct weft_gazetteer **gazetteer,
                                                   const struct weft_site *site)
{
    static const struct weft_whereabouts unknown;
    if (!site) {
        return &unknown;
    }
    struct weft_gazetteer *entry;
    HASH_FIND(hh, *gazetteer, &site->key, sizeof site->key, entry);
    if (!entry) {
        entry = WEFT_NEW(struct weft_gazetteer);
        entry->key = site->key;
        entry->whereabouts = (struct weft_whereabouts){
            weft_string_format("%s", site->call), name_functions(site), weft_site_describe(site)};
        HASH_ADD(hh, *gazetteer, key, sizeof entry->key, entry);
    }
    return &entry->whereabouts;
}

static void free_entry(struct weft_gazetteer *entry)
{
    weft_whereabouts_release(&entry->whereabouts);
    free(entry);
}

void weft_gazetteer_destroy(struct weft_gazetteer *gazetteer)
{
    WEFT_HASH_DRAIN(gazetteer, free_entry);
}
