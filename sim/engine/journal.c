#include "sim/engine/journal.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/random.h"
#include "sim/engine/parts.h"

struct subscription {
    weft_listener *listener;
    void *context;
};

struct audience {
    struct subscription *subscriptions;
    size_t count;
    size_t capacity;
};

enum { EVERY_TYPE = 0 };

struct weft_journal {
    uint64_t digest;
    struct audience audiences[]; /* By the type's index. */
};

static uint32_t type_count;

__attribute__((constructor)) static void number_types(void)
{
    WEFT_REGISTERED_FOREACH(weft_event_types, struct weft_event_type, type) {
        type->index = ++type_count;
        type->name_hash = (uint32_t)weft_hash_bytes(type->name, strlen(type->name));
    }
}

struct weft_journal *weft_journal_create(void)
{
    return weft_sim_calloc(1, sizeof(struct weft_journal) +
                                  (type_count + 1) * sizeof(struct audience));
}

void weft_journal_destroy(struct weft_journal *journal)
{
    for (uint32_t i = 0; i <= type_count; i++) {
        free(journal->audiences[i].subscriptions);
    }
    free(journal);
}

void weft_journal_listen(struct weft_engine *engine, const struct weft_event_type *type,
                         weft_listener *listener, void *context)
{
    struct audience *audience = &engine->journal->audiences[type ? type->index : EVERY_TYPE];
    WEFT_RESERVE(audience->subscriptions, audience->capacity, audience->count + 1);
    audience->subscriptions[audience->count++] = (struct subscription){listener, context};
}

bool weft_journal_is_awaited(const struct weft_engine *engine, const struct weft_event_type *type)
{
    return engine->journal->audiences[type->index].count > 0;
}

bool weft_journal_is_heard(const struct weft_engine *engine, const struct weft_event_type *type)
{
    return engine->journal->audiences[EVERY_TYPE].count > 0 ||
           weft_journal_is_awaited(engine, type);
}

static void tell(const struct audience *audience, struct weft_actor *actor,
                 const struct weft_event *event)
{
    for (size_t i = 0; i < audience->count; i++) {
        audience->subscriptions[i].listener(audience->subscriptions[i].context, actor, event);
    }
}

__attribute__((noinline)) void weft_journal_announce(struct weft_actor *actor,
                                                     const struct weft_event *event)
{
    const struct weft_journal *journal = actor->engine->journal;
    tell(&journal->audiences[EVERY_TYPE], actor, event);
    tell(&journal->audiences[event->type->index], actor, event);
}

uint64_t weft_journal_digest(const struct weft_engine *engine)
{
    return engine->journal->digest;
}

/* Inlined, the hash works on registers. A copy would wait for the caller's stores to finish. */
__attribute__((flatten)) void weft_record(struct weft_actor *actor, const struct weft_event *event)
{
    struct weft_engine *engine = actor->engine;
    struct weft_journal *journal = engine->journal;
    const int64_t *values = event->values;
    static_assert(WEFT_EVENT_FIELDS == 6, "the digest must take every field");
    const int64_t hashed[2 + WEFT_EVENT_FIELDS] = {(int64_t)(journal->digest + engine->now_ns),
                                                   (int64_t)(actor->key ^ event->type->name_hash),
                                                   values[0],
                                                   values[1],
                                                   values[2],
                                                   values[3],
                                                   values[4],
                                                   values[5]};
    journal->digest = XXH3_64bits(hashed, sizeof hashed);
    weft_cache_tick(&engine->cache);
    if (weft_journal_is_heard(engine, event->type)) {
        weft_journal_announce(actor, event);
    }
}
