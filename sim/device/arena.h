/* Small blocks for work requests, packets and completions: queues cost only what they hold. */
#ifndef WEFT_DEVICE_ARENA_H
#define WEFT_DEVICE_ARENA_H

#include <stddef.h>

enum { WEFT_ARENA_GRAIN = 16, WEFT_ARENA_FINE_BYTES = 512, WEFT_ARENA_CLASSES = 50 };

/* Zero is an empty arena. */
struct weft_arena {
    struct weft_arena_block *free[WEFT_ARENA_CLASSES];
    struct weft_arena_block *slabs;
    char *unused;
    size_t unused_bytes;
};

struct weft_arena_block {
    struct weft_arena_block *next;
};

#ifdef __SANITIZE_ADDRESS__
#define WEFT_ARENA_QUICK_BYTES 0 /* Everything comes from malloc, so that misuse shows. */
#else
#define WEFT_ARENA_QUICK_BYTES WEFT_ARENA_FINE_BYTES
#endif

void *weft_arena_take_slowly(struct weft_arena *arena, size_t bytes);
void weft_arena_give_slowly(struct weft_arena *arena, void *memory, size_t bytes);

/* Uninitialised memory. `bytes` is not 0. */
static inline void *weft_arena_take(struct weft_arena *arena, size_t bytes)
{
    size_t class = (bytes - 1) / WEFT_ARENA_GRAIN;
    if (bytes > WEFT_ARENA_QUICK_BYTES || !arena->free[class]) {
        return weft_arena_take_slowly(arena, bytes);
    }
    struct weft_arena_block *block = arena->free[class];
    arena->free[class] = block->next;
    return block;
}

/* `bytes` is what was asked for. */
static inline void weft_arena_give(struct weft_arena *arena, void *memory, size_t bytes)
{
    if (bytes > WEFT_ARENA_QUICK_BYTES) {
        weft_arena_give_slowly(arena, memory, bytes);
        return;
    }
    struct weft_arena_block *block = memory;
    struct weft_arena_block **list = &arena->free[(bytes - 1) / WEFT_ARENA_GRAIN];
    block->next = *list;
    *list = block;
}

/* Every block has been given back. */
void weft_arena_release(struct weft_arena *arena);

#endif
