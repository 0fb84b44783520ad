#include "sim/explore/visits.h"

#include "sim/engine/hash.h"

/* One entry, and the head of the table of them. */
struct weft_visits {
    uint64_t key;
    uint32_t count;
    UT_hash_handle hh;
};

uint32_t weft_visits_add(struct weft_visits **visits, uint64_t key)
{
    struct weft_visits *entry;
    HASH_FIND(hh, *visits, &key, sizeof key, entry);
    if (!entry) {
        entry = WEFT_NEW(struct weft_visits);
        entry->key = key;
        HASH_ADD(hh, *visits, key, sizeof key, entry);
    }
    return ++entry->count;
}

uint32_t weft_visits_count(struct weft_visits *visits, uint64_t key)
{
    struct weft_visits *entry;
    HASH_FIND(hh, visits, &key, sizeof key, entry);
    return entry ? entry->count : 0;
}

void weft_visits_destroy(struct weft_visits *visits)
{
    WEFT_HASH_DRAIN(visits, free);
}

uint64_t weft_place_key(const struct weft_choice *choice)
{
    const struct weft_actor *actor = choice->actor;
    return actor->key + choice->kind + (actor->site ? 3 * actor->site->key : 0) +
           (actor->previous_site ? 5 * actor->previous_site->key : 0);
}

bool weft_site_sends(const struct weft_site *site)
{
    return site && strcasestr(site->call, "send");
}
