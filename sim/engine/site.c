#include "sim/engine/site.h"

#include "sim/engine/hash.h"
#include "sim/engine/parts.h"

/* One site, and the head of the table of them. */
struct weft_sites {
    struct weft_site site;
    UT_hash_handle hh;
};

static uint64_t key_of(const char *call, const struct weft_frame *frames, size_t frame_count)
{
    uint64_t key = weft_hash_bytes(call, strlen(call));
    for (size_t i = 0; i < frame_count; i++) {
        /* The module's name is left out too, so that a renamed program keeps its schedules. */
        key = weft_mix(key, frames[i].offset);
    }
    return key;
}

const struct weft_site *weft_site_get(struct weft_engine *engine, const char *call,
                                      const struct weft_frame *frames, size_t frame_count)
{
    frame_count = WEFT_MIN(frame_count, (size_t)WEFT_SITE_FRAMES);
    uint64_t key = key_of(call, frames, frame_count);
    struct weft_sites *entry;
    HASH_FIND(hh, engine->sites, &key, sizeof key, entry);
    if (entry) {
        return &entry->site;
    }

    size_t text_bytes = strlen(call) + 1;
    for (size_t i = 0; i < frame_count; i++) {
        text_bytes += strlen(frames[i].module) + 1;
    }
    entry = weft_sim_calloc(1, sizeof *entry + text_bytes);
    char *text = (char *)(entry + 1);
    entry->site = (struct weft_site){.call = text, .key = key, .frame_count = frame_count};
    text = stpcpy(text, call) + 1;
    for (size_t i = 0; i < frame_count; i++) {
        entry->site.frames[i] = (struct weft_frame){text, frames[i].offset};
        text = stpcpy(text, frames[i].module) + 1;
    }
    HASH_ADD(hh, engine->sites, site.key, sizeof key, entry);
    return &entry->site;
}

void weft_sites_destroy(struct weft_sites *sites)
{
    WEFT_HASH_DRAIN(sites, free);
}
