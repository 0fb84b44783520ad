/* The actors of a run, declared in choice.h. */
#include "sim/engine/choice.h"

#include "sim/engine/hash.h"
#include "sim/engine/parts.h"

struct record {
    struct weft_actor actor;
    uint32_t namesakes;
    UT_hash_handle hh;
    char name[];
};

struct weft_actors {
    struct record **by_id;
    size_t capacity;
    uint32_t count;
    struct record *by_key;
};

struct weft_actors *weft_actors_create(void)
{
    return WEFT_NEW(struct weft_actors);
}

void weft_actors_destroy(struct weft_actors *actors)
{
    WEFT_HASH_DRAIN(actors->by_key, free);
    free(actors->by_id);
    free(actors);
}

struct weft_actor *weft_actor_create(struct weft_engine *engine, uint32_t node, const char *format,
                                     ...)
{
    char name[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name, sizeof name - sizeof "#4294967295", format, arguments);
    va_end(arguments);

    struct weft_actors *actors = engine->actors;
    size_t stem = strlen(name);
    uint64_t key;
    for (;;) {
        key = weft_hash_bytes(name, strlen(name));
        struct record *taken;
        HASH_FIND(hh, actors->by_key, &key, sizeof key, taken);
        if (!taken) {
            break;
        }
        snprintf(name + stem, sizeof name - stem, "#%u", ++taken->namesakes + 1);
    }

    size_t name_bytes = strlen(name) + 1;
    struct record *record = weft_sim_calloc(1, sizeof *record + name_bytes);
    record->actor.engine = engine;
    record->actor.name = memcpy(record->name, name, name_bytes);
    record->actor.key = key;
    record->actor.id = actors->count;
    record->actor.node = node;
    HASH_ADD(hh, actors->by_key, actor.key, sizeof key, record);
    WEFT_RESERVE(actors->by_id, actors->capacity, (size_t)actors->count + 1);
    actors->by_id[actors->count++] = record;
    return &record->actor;
}

struct weft_actor *weft_actor_at(const struct weft_engine *engine, uint32_t id)
{
    return id < engine->actors->count ? &engine->actors->by_id[id]->actor : NULL;
}
