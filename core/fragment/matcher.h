/*
 * The queues of posted receives and unexpected messages. Every operation takes constant time.
 *
 * There is one queue for each selector in use. A receive waits in the queue of its own selector,
 * and a message in those of all the selectors that fit it, of which there are at most four.
 */
#ifndef WEFT_FRAGMENT_MATCHER_H
#define WEFT_FRAGMENT_MATCHER_H

#include "core/base/pool.h"
#include "core/p2p/transport.h"

/* A selector's shape has a bit for each wildcard. */
enum { WEFT_SELECTOR_SHAPES = 4 };

struct weft_match_queue;

/* Embed these two in a receive and in a message. */
struct weft_posted {
    struct weft_match_queue *queue;
    uint64_t order;
    TAILQ_ENTRY(weft_posted) link;
    TAILQ_ENTRY(weft_posted) age_link;
};

struct weft_unexpected {
    struct weft_match_queue *queues[WEFT_SELECTOR_SHAPES];
    TAILQ_ENTRY(weft_unexpected) links[WEFT_SELECTOR_SHAPES];
    TAILQ_ENTRY(weft_unexpected) age_link;
};

struct weft_matcher {
    /* Everything that waits, oldest first, through `age_link`. Read only. */
    TAILQ_HEAD(, weft_posted) posted;
    TAILQ_HEAD(, weft_unexpected) unexpected;

    struct weft_pool queues;
    LIST_HEAD(weft_match_bucket, weft_match_queue) * buckets;
    size_t bucket_count;
    size_t posted_by_shape[WEFT_SELECTOR_SHAPES];
    uint64_t posts;
};

void weft_matcher_init(struct weft_matcher *matcher, struct weft_system *system);

/* Frees its own memory, and forgets what waits. */
void weft_matcher_release(struct weft_matcher *matcher);

/* WEFT_ERR_MEMORY changes nothing. */
WEFT_MUST_CHECK enum weft_status weft_matcher_add_posted(struct weft_matcher *matcher,
                                                         struct weft_posted *posted,
                                                         const struct weft_selector *selector);
WEFT_MUST_CHECK enum weft_status weft_matcher_add_unexpected(struct weft_matcher *matcher,
                                                             struct weft_unexpected *unexpected,
                                                             const struct weft_selector *label);

void weft_matcher_remove_posted(struct weft_matcher *matcher, struct weft_posted *posted);
void weft_matcher_remove_unexpected(struct weft_matcher *matcher,
                                    struct weft_unexpected *unexpected);

/* The oldest receive that a message with this label fits, or NULL. */
struct weft_posted *weft_matcher_find_posted(struct weft_matcher *matcher,
                                             const struct weft_selector *label);

/* The oldest message that fits, or NULL. For any source, the system's choice picks the sender. */
struct weft_unexpected *weft_matcher_find_unexpected(struct weft_matcher *matcher,
                                                     const struct weft_selector *selector);

/* The next message with the same label, or NULL. */
struct weft_unexpected *weft_matcher_next_alike(const struct weft_unexpected *unexpected);

#endif
