#include "sim/device/dma.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "sim/device/explain.h"

enum { BOUNCE_BYTES = 256 * 1024, LINE_BYTES = 64, BULK_BYTES = 16 * 1024, CROWD_NODES = 32 };

#ifdef __SSE2__
enum { AHEAD_BYTES = 1024 };

/* As an adapter would, it leaves the processor's cache alone. The two must not overlap. */
static void copy_past_cache(char *to, const char *from, size_t length)
{
    size_t done = -(uintptr_t)to % LINE_BYTES;
    memcpy(to, from, done);
    for (; done + LINE_BYTES <= length; done += LINE_BYTES) {
        _mm_prefetch(from + done + AHEAD_BYTES, _MM_HINT_NTA);
        for (size_t at = done; at < done + LINE_BYTES; at += sizeof(__m128i)) {
            _mm_stream_si128((void *)(to + at), _mm_loadu_si128((const void *)(from + at)));
        }
    }
    _mm_sfence();
    memcpy(to + done, from + done, length - done);
}
#else
#define copy_past_cache memcpy
#endif

/* NULL if the memory is in another process. */
static void *locate(const struct weft_client *client, uint64_t address, size_t length)
{
    if (!client) {
        return (void *)(uintptr_t)address;
    }
    return client->ops->locate ? client->ops->locate(client->host, address, length) : NULL;
}

static bool unmapped(const struct weft_client *client)
{
    if (!client->ending) {
        WEFT_PROBE("device.memory_unmapped");
        weft_explain(client, "the adapter used memory that was unmapped while still registered");
    }
    return false;
}

static bool read_from(const struct weft_client *client, uint64_t address, void *to, size_t length)
{
    return (client->ops->read && client->ops->read(client->host, address, to, length)) ||
           unmapped(client);
}

static bool write_to(const struct weft_client *client, uint64_t address, const void *from,
                     size_t length)
{
    return (client->ops->write && client->ops->write(client->host, address, from, length)) ||
           unmapped(client);
}

static bool bounce(const struct weft_client *to, uint64_t to_address,
                   const struct weft_client *from, uint64_t from_address, size_t length)
{
    struct weft_heap *heap = to->devices->heap;
    size_t capacity = WEFT_MIN(length, BOUNCE_BYTES);
    void *buffer = weft_heap_take(heap, capacity);
    bool copied = true;
    for (size_t done = 0; copied && done < length; done += capacity) {
        size_t part = WEFT_MIN(length - done, capacity);
        copied = read_from(from, from_address + done, buffer, part) &&
                 write_to(to, to_address + done, buffer, part);
    }
    weft_heap_give(heap, buffer, capacity);
    return copied;
}

static bool copy_range(const struct weft_client *to, uint64_t to_address,
                       const struct weft_client *from, uint64_t from_address, size_t length)
{
    void *target = locate(to, to_address, length);
    const void *source = locate(from, from_address, length);
    if (target && source) {
        /* Among many nodes, bulk data is evicted before it is read, and evicts their state. */
        if (length >= BULK_BYTES && to && to != from && to->devices->node_count >= CROWD_NODES) {
            copy_past_cache(target, source, length);
        } else {
            memmove(target, source, length);
        }
        return true;
    }
    if (target) {
        return read_from(from, from_address, target, length);
    }
    return source ? write_to(to, to_address, source, length)
                  : bounce(to, to_address, from, from_address, length);
}

bool weft_dma_copy(const struct weft_buffer *to, uint64_t to_offset, const struct weft_buffer *from,
                   uint64_t from_offset, uint64_t length)
{
    const struct weft_extent *target = to->extents;
    const struct weft_extent *source = from->extents;
    bool copied = true;
    while (length > 0) {
        for (; to_offset >= target->length; target++) {
            to_offset -= target->length;
        }
        for (; from_offset >= source->length; source++) {
            from_offset -= source->length;
        }
        uint64_t part = WEFT_MIN(target->length - to_offset, source->length - from_offset);
        part = WEFT_MIN(part, length);
        copied &= copy_range(to->client, target->address + to_offset, from->client,
                             source->address + from_offset, part);
        to_offset += part;
        from_offset += part;
        length -= part;
    }
    return copied;
}

uint8_t *weft_dma_capture(struct weft_devices *devices, const struct weft_buffer *from,
                          uint32_t length)
{
    uint8_t *copy = weft_heap_take(devices->heap, length);
    struct weft_buffer to;
    weft_buffer_wrap(&to, copy, length);
    if (!weft_dma_copy(&to, 0, from, 0, length)) {
        weft_heap_give(devices->heap, copy, length);
        return NULL;
    }
    return copy;
}
