/* The call chains that threads have named, so that a request need only give a number. */
#include "sim/engine/hash.h"
#include "sim/hosts/process/parts.h"

struct entry {
    struct weft_chain chain;
    uint64_t key;
    uint32_t number;
    size_t frame_count;
    struct weft_frame frames[WEFT_SITE_FRAMES];
    const struct weft_site *site; /* For the call last made there. */
    const struct weft_site *return_site;
    UT_hash_handle hh;
};

struct weft_chains {
    struct entry *by_key;
    struct entry **by_number;
    size_t count;
    size_t capacity;
};

size_t weft_thread_frames(const struct weft_thread *thread, struct weft_frame *frames)
{
    struct weft_guest_frames *given = &thread->channel->frames;
    const char *module = given->modules;
    const char *end = module + sizeof given->modules;
    given->modules[sizeof given->modules - 1] = '\0';
    size_t count = 0;
    while (count < WEFT_MIN(given->count, (uint32_t)WEFT_BACKTRACE_FRAMES) && module < end) {
        frames[count] =
            (struct weft_frame){*module ? module : thread->process->path, given->offsets[count]};
        module += strlen(module) + 1;
        count++;
    }
    return count;
}

static bool answer_chain(struct weft_thread *thread, int64_t *args)
{
    (void)args;
    struct weft_processes *host = thread->process->host;
    if (!host->chains) {
        host->chains = WEFT_NEW(struct weft_chains);
    }
    struct weft_chains *chains = host->chains;
    struct weft_frame frames[WEFT_BACKTRACE_FRAMES];
    size_t count = weft_thread_frames(thread, frames);
    count = WEFT_MIN(count, (size_t)WEFT_SITE_FRAMES);
    uint64_t key = 0;
    for (size_t i = 0; i < count; i++) {
        key = weft_mix(key + weft_hash_bytes(frames[i].module, strlen(frames[i].module)),
                       frames[i].offset);
    }
    struct entry *entry;
    HASH_FIND(hh, chains->by_key, &key, sizeof key, entry);
    if (!entry) {
        entry = WEFT_NEW(struct entry);
        *entry =
            (struct entry){.key = key, .number = (uint32_t)++chains->count, .frame_count = count};
        for (size_t i = 0; i < count; i++) {
            entry->frames[i] =
                (struct weft_frame){weft_string_format("%s", frames[i].module), frames[i].offset};
        }
        HASH_ADD(hh, chains->by_key, key, sizeof key, entry);
        WEFT_RESERVE(chains->by_number, chains->capacity, chains->count);
        chains->by_number[chains->count - 1] = entry;
    }
    return weft_thread_reply(thread, entry->number);
}

WEFT_ANSWERS(CHAIN, WEFT_AT_ONCE, answer_chain);

const struct weft_site *weft_chain_site(struct weft_thread *thread, const char *call)
{
    const struct weft_chains *chains = thread->process->host->chains;
    uint32_t number = thread->channel->chain;
    if (!chains || number == 0 || number > chains->count) {
        return NULL;
    }
    struct entry *entry = chains->by_number[number - 1];
    thread->chain = &entry->chain;
    if (!entry->site || strcmp(entry->site->call, call) != 0) {
        entry->site =
            weft_site_get(weft_thread_engine(thread), call, entry->frames, entry->frame_count);
    }
    return entry->site;
}

const struct weft_site *weft_chain_return_site(struct weft_thread *thread)
{
    struct entry *entry = WEFT_CONTAINER_OF(thread->chain, struct entry, chain);
    if (!entry->return_site) {
        entry->return_site = weft_site_get(weft_thread_engine(thread), WEFT_SITE_RETURN,
                                           entry->frames, entry->frame_count);
    }
    return entry->return_site;
}

static void free_entry(struct entry *entry)
{
    for (size_t i = 0; i < entry->frame_count; i++) {
        free((char *)entry->frames[i].module);
    }
    free(entry);
}

void weft_chains_destroy(struct weft_chains *chains)
{
    if (chains) {
        WEFT_HASH_DRAIN(chains->by_key, free_entry);
        free(chains->by_number);
        free(chains);
    }
}
