/* Copies between the memory of processes, and the simulator's own. */
#ifndef WEFT_DEVICE_DMA_H
#define WEFT_DEVICE_DMA_H

#include "sim/device/model.h"

/* Ranges of one address space, taken as one run of bytes. */
struct weft_buffer {
    struct weft_client *client; /* NULL for the simulator. */
    uint32_t count;
    struct weft_extent {
        uint64_t address;
        uint64_t length;
    } extents[WEFT_MAX_SGE];
};

static inline void weft_buffer_set(struct weft_buffer *buffer, struct weft_client *client,
                                   uint64_t address, uint64_t length)
{
    buffer->client = client;
    buffer->count = 1;
    buffer->extents[0] = (struct weft_extent){address, length};
}

static inline void weft_buffer_wrap(struct weft_buffer *buffer, const void *data, size_t length)
{
    weft_buffer_set(buffer, NULL, (uintptr_t)data, length);
}

/*
 * Both buffers are long enough. False if a process has unmapped what it registered; hardware would
 * go on using the pinned pages, so that fails nothing, and is only noted.
 */
bool weft_dma_copy(const struct weft_buffer *to, uint64_t to_offset, const struct weft_buffer *from,
                   uint64_t from_offset, uint64_t length);

/* A copy of the first `length` bytes, which is not 0, from the run's heap; or NULL, as above. */
uint8_t *weft_dma_capture(struct weft_devices *devices, const struct weft_buffer *from,
                          uint32_t length);

#endif
