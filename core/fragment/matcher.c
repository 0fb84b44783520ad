#include "core/fragment/matcher.h"

#include "core/base/probe.h"

enum { EXACT = 0, ANY_SOURCE = 1, ANY_TAG = 2 };

enum { FIRST_BUCKETS = 8, TAGS_PER_RUN = 64 };

/*
 * Queues come and go with nearly every message. uthash would free and remake its table each time
 * the last one went, and lets chains grow to ten, so they have a small table of their own.
 */
struct weft_match_queue {
    LIST_ENTRY(weft_match_queue) chain;
    struct weft_selector selector;
    uint32_t sender_count;
    TAILQ_HEAD(, weft_posted) posted;
    TAILQ_HEAD(, weft_unexpected) unexpected;
    /* An any-source queue lists each sender's queue for the same tag while that has messages. */
    union {
        TAILQ_HEAD(, weft_match_queue) senders;
        TAILQ_ENTRY(weft_match_queue) sender_link;
    };
};

static unsigned shape_of(const struct weft_selector *selector)
{
    return (selector->source == WEFT_ANY_SOURCE ? ANY_SOURCE : 0) |
           (selector->tag == WEFT_ANY_TAG ? ANY_TAG : 0);
}

static unsigned shapes_fitting(const struct weft_selector *label)
{
    return label->tag < 0 ? ANY_TAG : WEFT_SELECTOR_SHAPES;
}

static struct weft_selector widen(const struct weft_selector *label, unsigned shape)
{
    return (struct weft_selector){
        .context = label->context,
        .source = shape & ANY_SOURCE ? WEFT_ANY_SOURCE : label->source,
        .tag = shape & ANY_TAG ? WEFT_ANY_TAG : label->tag,
    };
}

/* Neighbouring tags get neighbouring buckets, which keeps a large table in the cache. */
static struct weft_match_bucket *bucket_of(const struct weft_matcher *matcher,
                                           const struct weft_selector *selector)
{
    uint32_t tag = (uint32_t)selector->tag;
    uint64_t hash =
        ((uint64_t)selector->context << 32 | (uint32_t)selector->source) * WEFT_GOLDEN_RATIO;
    hash = ((hash ^ hash >> 32) + tag / TAGS_PER_RUN) * WEFT_GOLDEN_RATIO;
    return &matcher->buckets[((hash >> 32) + tag % TAGS_PER_RUN) & (matcher->bucket_count - 1)];
}

static bool equal(const struct weft_selector *a, const struct weft_selector *b)
{
    return a->tag == b->tag && a->source == b->source && a->context == b->context;
}

static struct weft_match_queue *find(const struct weft_matcher *matcher,
                                     const struct weft_selector *selector)
{
    struct weft_match_queue *queue =
        matcher->buckets ? LIST_FIRST(bucket_of(matcher, selector)) : NULL;
    while (queue && !equal(&queue->selector, selector)) {
        queue = LIST_NEXT(queue, chain);
    }
    return queue;
}

static void insert(struct weft_matcher *matcher, struct weft_match_queue *queue)
{
    struct weft_match_bucket *bucket = bucket_of(matcher, &queue->selector);
    LIST_INSERT_HEAD(bucket, queue, chain);
}

static bool grow(struct weft_matcher *matcher)
{
    struct weft_system *system = matcher->queues.system;
    struct weft_match_bucket *old = matcher->buckets;
    size_t old_count = matcher->bucket_count;
    size_t count = WEFT_MAX(4 * old_count, FIRST_BUCKETS);
    struct weft_match_bucket *buckets = weft_calloc(system, count, sizeof *buckets);
    if (!buckets) {
        return false;
    }
    matcher->buckets = buckets;
    matcher->bucket_count = count;
    for (size_t i = 0; i < old_count; i++) {
        for (struct weft_match_queue *queue; (queue = LIST_FIRST(&old[i]));) {
            LIST_REMOVE(queue, chain);
            insert(matcher, queue);
        }
    }
    weft_free(system, old);
    return true;
}

static struct weft_match_queue *find_or_add(struct weft_matcher *matcher,
                                            const struct weft_selector *selector)
{
    struct weft_match_queue *queue = find(matcher, selector);
    if (queue) {
        return queue;
    }
    if (2 * matcher->queues.in_use >= matcher->bucket_count && !grow(matcher)) {
        return NULL;
    }
    queue = weft_pool_take(&matcher->queues);
    if (queue) {
        queue->selector = *selector;
        queue->sender_count = 0;
        TAILQ_INIT(&queue->posted);
        TAILQ_INIT(&queue->unexpected);
        TAILQ_INIT(&queue->senders);
        insert(matcher, queue);
    }
    return queue;
}

static void remove_if_empty(struct weft_matcher *matcher, struct weft_match_queue *queue)
{
    if (TAILQ_EMPTY(&queue->posted) && TAILQ_EMPTY(&queue->unexpected)) {
        LIST_REMOVE(queue, chain);
        weft_pool_return(&matcher->queues, queue);
    }
}

void weft_matcher_init(struct weft_matcher *matcher, struct weft_system *system)
{
    *matcher = (struct weft_matcher){0};
    TAILQ_INIT(&matcher->posted);
    TAILQ_INIT(&matcher->unexpected);
    weft_pool_init(&matcher->queues, system, sizeof(struct weft_match_queue), WEFT_POOL_UNBOUNDED);
}

void weft_matcher_release(struct weft_matcher *matcher)
{
    weft_free(matcher->queues.system, matcher->buckets);
    weft_pool_release(&matcher->queues);
    weft_matcher_init(matcher, matcher->queues.system);
}

enum weft_status weft_matcher_add_posted(struct weft_matcher *matcher, struct weft_posted *posted,
                                         const struct weft_selector *selector)
{
    posted->queue = find_or_add(matcher, selector);
    if (!posted->queue) {
        return WEFT_ERR_MEMORY;
    }
    posted->order = matcher->posts++;
    TAILQ_INSERT_TAIL(&posted->queue->posted, posted, link);
    TAILQ_INSERT_TAIL(&matcher->posted, posted, age_link);
    matcher->posted_by_shape[shape_of(selector)]++;
    return WEFT_OK;
}

void weft_matcher_remove_posted(struct weft_matcher *matcher, struct weft_posted *posted)
{
    matcher->posted_by_shape[shape_of(&posted->queue->selector)]--;
    TAILQ_REMOVE(&matcher->posted, posted, age_link);
    TAILQ_REMOVE(&posted->queue->posted, posted, link);
    remove_if_empty(matcher, posted->queue);
}

enum weft_status weft_matcher_add_unexpected(struct weft_matcher *matcher,
                                             struct weft_unexpected *unexpected,
                                             const struct weft_selector *label)
{
    unsigned shapes = shapes_fitting(label);
    struct weft_match_queue **queues = unexpected->queues;
    for (unsigned shape = 0; shape < shapes; shape++) {
        struct weft_selector selector = widen(label, shape);
        queues[shape] = find_or_add(matcher, &selector);
        if (!queues[shape]) {
            while (shape-- > 0) {
                remove_if_empty(matcher, queues[shape]);
            }
            return WEFT_ERR_MEMORY;
        }
    }
    for (unsigned shape = 0; shape < shapes; shape++) {
        struct weft_match_queue *queue = queues[shape];
        if (!(shape & ANY_SOURCE) && TAILQ_EMPTY(&queue->unexpected)) {
            TAILQ_INSERT_TAIL(&queues[shape | ANY_SOURCE]->senders, queue, sender_link);
            queues[shape | ANY_SOURCE]->sender_count++;
        }
        TAILQ_INSERT_TAIL(&queue->unexpected, unexpected, links[shape]);
    }
    TAILQ_INSERT_TAIL(&matcher->unexpected, unexpected, age_link);
    return WEFT_OK;
}

void weft_matcher_remove_unexpected(struct weft_matcher *matcher,
                                    struct weft_unexpected *unexpected)
{
    struct weft_match_queue **queues = unexpected->queues;
    unsigned shapes = shapes_fitting(&queues[EXACT]->selector);
    for (unsigned shape = 0; shape < shapes; shape++) {
        struct weft_match_queue *queue = queues[shape];
        TAILQ_REMOVE(&queue->unexpected, unexpected, links[shape]);
        if (!(shape & ANY_SOURCE) && TAILQ_EMPTY(&queue->unexpected)) {
            TAILQ_REMOVE(&queues[shape | ANY_SOURCE]->senders, queue, sender_link);
            queues[shape | ANY_SOURCE]->sender_count--;
        }
        remove_if_empty(matcher, queue);
    }
    /* The next oldest is likely to go next, and in a deep queue it has left the cache. */
    const struct weft_unexpected *next = TAILQ_NEXT(unexpected, age_link);
    if (next) {
        __builtin_prefetch(TAILQ_NEXT(next, age_link));
        __builtin_prefetch(next->queues[EXACT]);
        __builtin_prefetch(next->queues[ANY_SOURCE]);
    }
    TAILQ_REMOVE(&matcher->unexpected, unexpected, age_link);
}

struct weft_posted *weft_matcher_find_posted(struct weft_matcher *matcher,
                                             const struct weft_selector *label)
{
    /* Messages mostly come in the order of their receives. */
    struct weft_posted *oldest = TAILQ_FIRST(&matcher->posted);
    if (!oldest || equal(&oldest->queue->selector, label)) {
        return oldest;
    }
    oldest = NULL;
    unsigned shapes = shapes_fitting(label);
    for (unsigned shape = 0; shape < shapes; shape++) {
        if (matcher->posted_by_shape[shape] == 0) {
            continue;
        }
        struct weft_selector selector = widen(label, shape);
        struct weft_match_queue *queue = find(matcher, &selector);
        struct weft_posted *first = queue ? TAILQ_FIRST(&queue->posted) : NULL;
        if (first && (!oldest || first->order < oldest->order)) {
            oldest = first;
        }
    }
    return oldest;
}

struct weft_unexpected *weft_matcher_find_unexpected(struct weft_matcher *matcher,
                                                     const struct weft_selector *selector)
{
    struct weft_match_queue *queue =
        TAILQ_EMPTY(&matcher->unexpected) ? NULL : find(matcher, selector);
    struct weft_unexpected *oldest = queue ? TAILQ_FIRST(&queue->unexpected) : NULL;
    if (!oldest || selector->source != WEFT_ANY_SOURCE) {
        return oldest;
    }
    uint32_t pick = weft_choice(matcher->queues.system, WEFT_FREEDOM_WILDCARD, queue->sender_count);
    if (pick == 0) {
        return oldest;
    }
    WEFT_PROBE("fragment.wildcard_takes_younger");
    struct weft_match_queue *sender = TAILQ_FIRST(&queue->senders);
    while (TAILQ_FIRST(&sender->unexpected) == oldest || --pick > 0) {
        sender = TAILQ_NEXT(sender, sender_link);
    }
    return TAILQ_FIRST(&sender->unexpected);
}

struct weft_unexpected *weft_matcher_next_alike(const struct weft_unexpected *unexpected)
{
    return TAILQ_NEXT(unexpected, links[EXACT]);
}
