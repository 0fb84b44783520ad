#include "sim/device/arena.h"

#include <stdbool.h>
#include <stdlib.h>

#include "sim/engine/memory.h"

enum {
    SLAB_BYTES = 32768,
    FINE_CLASSES = WEFT_ARENA_FINE_BYTES / WEFT_ARENA_GRAIN,
    COARSE_GRAIN = 512,
    LARGEST_BYTES = (WEFT_ARENA_CLASSES - FINE_CLASSES) * COARSE_GRAIN,
};

static bool pooled(size_t bytes)
{
    return WEFT_ARENA_QUICK_BYTES != 0 && bytes <= LARGEST_BYTES;
}

/* Rounds `*bytes` up to the size of its class. */
static struct weft_arena_block **free_list(struct weft_arena *arena, size_t *bytes)
{
    bool fine = *bytes <= WEFT_ARENA_FINE_BYTES;
    size_t grain = fine ? WEFT_ARENA_GRAIN : COARSE_GRAIN;
    size_t class = (*bytes - 1) / grain;
    *bytes = (class + 1) * grain;
    return &arena->free[fine ? class : FINE_CLASSES + class];
}

void *weft_arena_take_slowly(struct weft_arena *arena, size_t bytes)
{
    if (!pooled(bytes)) {
        return weft_need(malloc(bytes));
    }
    struct weft_arena_block **list = free_list(arena, &bytes);
    struct weft_arena_block *block = *list;
    if (block) {
        *list = block->next;
        return block;
    }
    if (arena->unused_bytes < bytes) {
        struct weft_arena_block *slab = weft_need(malloc(SLAB_BYTES));
        slab->next = arena->slabs;
        arena->slabs = slab;
        arena->unused = (char *)slab + WEFT_ARENA_GRAIN;
        arena->unused_bytes = SLAB_BYTES - WEFT_ARENA_GRAIN;
    }
    arena->unused += bytes;
    arena->unused_bytes -= bytes;
    return arena->unused - bytes;
}

void weft_arena_give_slowly(struct weft_arena *arena, void *memory, size_t bytes)
{
    if (!pooled(bytes)) {
        free(memory);
        return;
    }
    struct weft_arena_block **list = free_list(arena, &bytes);
    struct weft_arena_block *block = memory;
    block->next = *list;
    *list = block;
}

void weft_arena_release(struct weft_arena *arena)
{
    while (arena->slabs) {
        struct weft_arena_block *slab = arena->slabs;
        arena->slabs = slab->next;
        free(slab);
    }
}
