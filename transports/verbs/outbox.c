#include "transports/verbs/outbox.h"

#include <string.h>

#include "core/base/probe.h"

enum { SMALLEST_CHUNK_BYTES = 8192 };

struct weft_verbs_chunk {
    struct weft_verbs_block block;
    size_t filled;
    uint32_t messages;
    SLIST_ENTRY(weft_verbs_chunk) link;
};

void weft_verbs_outbox_init(struct weft_verbs_outbox *outbox, struct weft_verbs_adapter *adapter,
                            uint32_t descriptors, size_t message_bytes)
{
    *outbox = (struct weft_verbs_outbox){
        .adapter = adapter,
        .chunk_bytes = WEFT_MAX(message_bytes, SMALLEST_CHUNK_BYTES),
    };
    weft_pool_init(&outbox->descriptors, adapter->system, sizeof(struct weft_verbs_send),
                   descriptors);
}

static struct weft_verbs_chunk *take_empty_chunk(struct weft_verbs_outbox *outbox)
{
    struct weft_verbs_chunk *chunk = SLIST_FIRST(&outbox->empty);
    if (chunk) {
        SLIST_REMOVE_HEAD(&outbox->empty, link);
        return chunk;
    }
    struct weft_verbs_block *block =
        weft_verbs_block_add(outbox->adapter, &outbox->blocks, sizeof *chunk, outbox->chunk_bytes);
    if (!block) {
        return NULL;
    }
    chunk = WEFT_CONTAINER_OF(block, struct weft_verbs_chunk, block);
    chunk->filled = 0;
    chunk->messages = 0;
    return chunk;
}

bool weft_verbs_outbox_reserve(struct weft_verbs_outbox *outbox, size_t bytes)
{
    if (outbox->filling && bytes <= outbox->chunk_bytes - outbox->filling->filled) {
        return true;
    }
    struct weft_verbs_chunk *chunk = take_empty_chunk(outbox);
    if (chunk) {
        outbox->filling = chunk;
    }
    return chunk != NULL;
}

enum weft_status weft_verbs_outbox_take(struct weft_verbs_outbox *outbox, uint64_t cookie,
                                        size_t staged_bytes, struct ibv_sge *entry,
                                        struct weft_verbs_send **send)
{
    if (weft_pool_exhausted(&outbox->descriptors)) {
        WEFT_PROBE("verbs.send_descriptors_exhausted");
        return WEFT_ERR_AGAIN;
    }
    if ((staged_bytes > 0 && !weft_verbs_outbox_reserve(outbox, staged_bytes)) ||
        !(*send = weft_pool_take(&outbox->descriptors))) {
        WEFT_PROBE("verbs.send_memory_short");
        return outbox->descriptors.in_use > 0 ? WEFT_ERR_AGAIN : WEFT_ERR_MEMORY;
    }
    **send = (struct weft_verbs_send){.cookie = cookie, .slots = 1};
    outbox->adapter->awaited += cookie != 0;
    if (staged_bytes > 0) {
        struct weft_verbs_chunk *chunk = outbox->filling;
        *entry = (struct ibv_sge){(uintptr_t)chunk->block.memory + chunk->filled,
                                  (uint32_t)staged_bytes, chunk->block.key};
        chunk->filled += staged_bytes;
        chunk->messages++;
        (*send)->chunk = chunk;
    }
    return WEFT_OK;
}

void weft_verbs_outbox_return(struct weft_verbs_outbox *outbox, struct weft_verbs_send *send)
{
    struct weft_verbs_chunk *chunk = send->chunk;
    if (chunk && --chunk->messages == 0) {
        chunk->filled = 0;
        if (chunk != outbox->filling) {
            SLIST_INSERT_HEAD(&outbox->empty, chunk, link);
        }
    }
    outbox->adapter->awaited -= send->cookie != 0;
    weft_pool_return(&outbox->descriptors, send);
}

void weft_verbs_outbox_release(struct weft_verbs_outbox *outbox)
{
    weft_pool_release(&outbox->descriptors);
    weft_verbs_blocks_release(outbox->adapter, &outbox->blocks);
}

void weft_verbs_gather(const struct ibv_sge *entry, const struct weft_span *parts, size_t count)
{
    uint8_t *at = (uint8_t *)(uintptr_t)entry->addr;
    for (size_t i = 0; i < count; i++) {
        if (parts[i].length > 0) {
            memcpy(at, parts[i].data, parts[i].length);
            at += parts[i].length;
        }
    }
}
