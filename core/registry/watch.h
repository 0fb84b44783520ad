/* Interest in the entries that some addresses name, for subscriptions and triggers. */
#ifndef WEFT_REGISTRY_WATCH_H
#define WEFT_REGISTRY_WATCH_H

#include "core/registry/store.h"

/* Set the first two and leave the rest at zero. */
struct weft_store_watch {
    /*
     * Called for each address that names the entry, perhaps more than once for one change, which
     * `store->changes` numbers. It must not alter the store, nor select from it.
     */
    void (*changed)(struct weft_store_watch *watch, const struct weft_value_record *address,
                    const struct weft_container *container,
                    const struct weft_registry_change *change);
    /* It is also called for changes to other keys that may alter what an address names. */
    bool wary;
    SLIST_HEAD(, weft_anchor) anchors;
};

/* The addresses must last until it is stopped. After an error, it is stopped. */
WEFT_MUST_CHECK enum weft_status weft_store_watch_start(struct weft_store *store,
                                                        struct weft_store_watch *watch,
                                                        const struct weft_value_record *addresses,
                                                        size_t count);
void weft_store_watch_stop(struct weft_store *store, struct weft_store_watch *watch);

/* Tells the watches. Keys that the command adds, or deletes, must be in the container. */
void weft_store_announce(struct weft_store *store, const struct weft_container_key *key,
                         const struct weft_value *before, const struct weft_value *after);

#endif
