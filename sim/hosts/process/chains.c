/* The call chains that threads have described, so that a request need only give a key. */
#include "sim/engine/hash.h"
#include "sim/hosts/process/parts.h"

/* One chain, and the head of the table of them. */
struct weft_chains {
    struct weft_chain chain;
    uint64_t key;
    size_t frame_count;
    struct weft_frame frames[WEFT_SITE_FRAMES];
    const struct weft_site *site; /* For the call last made there. */
    const struct weft_site *return_site;
    UT_hash_handle hh;
};

size_t weft_thread_frames(const struct weft_thread *thread, struct weft_frame *frames)
{
    struct weft_guest_frames *given = &thread->channel->frames;
    const char *module = given->modules;
    const char *end = module + sizeof given->modules;
    size_t count = 0;
    while (count < WEFT_MIN(given->count, (uint32_t)WEFT_BACKTRACE_FRAMES) &&
           memchr(module, '\0', (size_t)(end - module))) {
        frames[count] =
            (struct weft_frame){*module ? module : thread->process->path, given->offsets[count]};
        module += strlen(module) + 1;
        count++;
    }
    return count;
}

static struct weft_chains *add(struct weft_thread *thread, uint64_t key)
{
    struct weft_frame frames[WEFT_BACKTRACE_FRAMES];
    size_t count = weft_thread_frames(thread, frames);
    struct weft_chains *entry = WEFT_NEW(struct weft_chains);
    entry->key = key;
    entry->frame_count = WEFT_MIN(count, (size_t)WEFT_SITE_FRAMES);
    for (size_t i = 0; i < entry->frame_count; i++) {
        entry->frames[i] =
            (struct weft_frame){weft_string_format("%s", frames[i].module), frames[i].offset};
    }
    HASH_ADD(hh, thread->process->host->chains, key, sizeof key, entry);
    return entry;
}

const struct weft_site *weft_chain_site(struct weft_thread *thread, const char *call)
{
    if (!thread->channel->chain) {
        return NULL;
    }
    /* A thread's key leaves out which program it runs. */
    uint64_t key = thread->channel->chain + thread->process->path_key;
    struct weft_chains *entry;
    HASH_FIND(hh, thread->process->host->chains, &key, sizeof key, entry);
    entry = entry ? entry : add(thread, key);
    thread->chain = &entry->chain;
    if (!entry->site || strcmp(entry->site->call, call) != 0) {
        entry->site =
            weft_site_get(weft_thread_engine(thread), call, entry->frames, entry->frame_count);
    }
    return entry->site;
}

const struct weft_site *weft_chain_return_site(struct weft_engine *engine, struct weft_chain *chain)
{
    struct weft_chains *entry = WEFT_CONTAINER_OF(chain, struct weft_chains, chain);
    if (!entry->return_site) {
        entry->return_site =
            weft_site_get(engine, WEFT_SITE_RETURN, entry->frames, entry->frame_count);
    }
    return entry->return_site;
}

static void free_entry(struct weft_chains *entry)
{
    for (size_t i = 0; i < entry->frame_count; i++) {
        free((char *)entry->frames[i].module);
    }
    free(entry);
}

void weft_chains_destroy(struct weft_chains *chains)
{
    WEFT_HASH_DRAIN(chains, free_entry);
}
