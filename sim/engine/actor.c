/* The actors of a run, declared in choice.h. */
#include "sim/engine/choice.h"

#include "core/base/random.h"
#include "sim/engine/parts.h"

/* More processes than this do not all fit in the cache. */
enum { CROWD = 160 };

enum { NAME_BYTES = 256, SUFFIX_BYTES = sizeof " qp 4294967295#4294967295" };

struct record {
    struct weft_actor actor;
    uint32_t namesakes;
    char name[];
};

struct weft_actors {
    struct weft_actor **by_id;
    uint32_t capacity;
    uint32_t count;
    uint32_t housed;
    struct weft_map by_key;
};

struct weft_actors *weft_actors_create(struct weft_engine *engine)
{
    return WEFT_HEAP_NEW(engine->heap, struct weft_actors);
}

static struct record *add(struct weft_engine *engine, struct weft_heap *heap, uint32_t node,
                          const char *name)
{
    struct weft_actors *actors = engine->actors;
    size_t length = strlen(name);
    struct record *record = weft_heap_take_zeroed(heap, sizeof *record + length + 1);
    record->actor.engine = engine;
    record->actor.heap = heap;
    record->actor.name = memcpy(record->name, name, length);
    record->actor.key = weft_hash_bytes(name, length);
    record->actor.id = actors->count;
    record->actor.node = node;
    WEFT_HEAP_RESERVE(engine->heap, actors->by_id, actors->capacity, actors->count + 1);
    actors->by_id[actors->count++] = &record->actor;
    return record;
}

static struct weft_actor *add_unique(struct weft_engine *engine, struct weft_heap *heap,
                                     uint32_t node, const char *wanted)
{
    char name[NAME_BYTES];
    char *suffix = mempcpy(name, wanted, strnlen(wanted, NAME_BYTES - 2 * SUFFIX_BYTES));
    *suffix = '\0';
    struct weft_map *by_key = &engine->actors->by_key;
    struct record *taken;
    while ((taken = weft_map_find(by_key, weft_hash_bytes(name, strlen(name))))) {
        snprintf(suffix, SUFFIX_BYTES, "#%u", ++taken->namesakes + 1);
    }
    struct record *record = add(engine, heap, node, name);
    weft_heap_map_add(engine->heap, by_key, record->actor.key, record);
    return &record->actor;
}

struct weft_actor *weft_actor_create(struct weft_engine *engine, uint32_t node, const char *format,
                                     ...)
{
    char name[NAME_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);
    return add_unique(engine, engine->heap, node, name);
}

struct weft_actor *weft_actor_create_housed(struct weft_engine *engine, uint32_t node,
                                            const char *name, bool divided)
{
    engine->crowded = ++engine->actors->housed > CROWD;
    return add_unique(
        engine, divided ? weft_heap_create_divided(engine->heap) : weft_heap_create(engine->heap),
        node, name);
}

struct weft_actor *weft_actor_create_part(struct weft_actor *process, struct weft_heap *heap,
                                          const char kind[static 3], uint32_t number)
{
    char name[NAME_BYTES];
    snprintf(name, sizeof name, "%s %s %u", process->name, kind, number);
    struct weft_actor *actor = &add(process->engine, heap, process->node, name)->actor;
    actor->process = process;
    return actor;
}

struct weft_actor *weft_actor_at(const struct weft_engine *engine, uint32_t id)
{
    return id < engine->actors->count ? engine->actors->by_id[id] : NULL;
}
