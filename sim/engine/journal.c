#include "sim/engine/journal.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/random.h"
#include "sim/engine/parts.h"

/* An event as it is hashed. It has no padding. */
struct hashed {
    uint64_t time_ns;
    uint64_t actor_and_type;
    int64_t values[WEFT_EVENT_FIELDS];
};

struct subscription {
    weft_listener *listener;
    void *context;
};

struct audience {
    struct subscription *subscriptions;
    size_t count;
    size_t capacity;
};

enum { BATCH_EVENTS = 64, EVERY_TYPE = 0 };

struct weft_journal {
    uint64_t digest; /* Of the batches before this one. */
    size_t batched;
    struct hashed batch[BATCH_EVENTS];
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

static void tell(const struct audience *audience, struct weft_actor *actor,
                 const struct weft_event *event)
{
    for (size_t i = 0; i < audience->count; i++) {
        audience->subscriptions[i].listener(audience->subscriptions[i].context, actor, event);
    }
}

void weft_journal_announce(struct weft_actor *actor, const struct weft_event *event)
{
    const struct weft_journal *journal = actor->engine->journal;
    tell(&journal->audiences[EVERY_TYPE], actor, event);
    tell(&journal->audiences[event->type->index], actor, event);
}

uint64_t weft_journal_digest(struct weft_engine *engine)
{
    const struct weft_journal *journal = engine->journal;
    return weft_mix(journal->digest,
                    weft_hash_bytes(journal->batch, journal->batched * sizeof *journal->batch));
}

void weft_record(struct weft_actor *actor, const struct weft_event *event)
{
    struct weft_engine *engine = actor->engine;
    struct weft_journal *journal = engine->journal;
    if (journal->batched == BATCH_EVENTS) {
        journal->digest = weft_journal_digest(engine);
        journal->batched = 0;
    }
    struct hashed *hashed = &journal->batch[journal->batched++];
    hashed->time_ns = engine->now_ns;
    hashed->actor_and_type = actor->key ^ event->type->name_hash;
    memcpy(hashed->values, event->values, sizeof hashed->values);
    weft_journal_announce(actor, event);
}
