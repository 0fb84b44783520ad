#include "sim/engine/heap.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "core/base/list.h"
#include "sim/engine/memory.h"

enum {
    /* Above the fine classes, there are this many for each doubling. */
    STEPS = 8,
    FINE_CLASSES = WEFT_HEAP_FINE_BYTES / WEFT_HEAP_GRAIN,
    SMALL_BYTES = WEFT_HEAP_FINE_BYTES << (WEFT_HEAP_CLASSES - FINE_CLASSES) / STEPS,
    /* Any process of a job takes about so much. Whole pages spare it misses in the TLB. */
    FIRST_SLAB_BYTES = 16 << 10,
    FIRST_COLD_SLAB_BYTES = 9216,
    /* Later slabs grow with the heap, so that a large one does not share each page with others. */
    SLAB_BYTES = 1024,
    LARGEST_SLAB_BYTES = 16 << 10,
    GROWTH_SHARE = 8,
    FIRST_SUPPLY_BYTES = 112 << 10,
    LARGEST_SUPPLY_BYTES = 512 << 10,
    PAGE_BYTES = 4096,
    FEWEST_PAGES = 2,
    MOST_PAGES = 16,
};

/* Precedes each block from malloc. */
struct large {
    alignas(max_align_t) LIST_ENTRY(large) link;
};

/* Precedes each block from weft_heap_resize that is not whole pages. */
struct sized {
    alignas(max_align_t) size_t bytes;
    struct weft_heap *heap;
};

/* Describes whole pages, from outside them. */
struct pages {
    char *memory;
    size_t count;
    struct pages *next_free;
};

struct supply {
    char *unused;
    size_t left;
    size_t total;
};

struct weft_heap_source {
    LIST_HEAD(, large) blocks;
    struct supply first_slabs;
    struct supply slabs;
    struct supply pages;
    struct weft_heap *first;
    struct weft_map pages_by_address;
    struct pages *free_pages[MOST_PAGES + 1];
};

[[gnu::noinline]] static void *take_large(struct weft_heap_source *source, size_t bytes)
{
    struct large *large = weft_need(malloc(sizeof *large + bytes));
    LIST_INSERT_HEAD(&source->blocks, large, link);
    return large + 1;
}

static void restock(struct weft_heap_source *source, struct supply *supply)
{
    supply->left = WEFT_MIN(WEFT_MAX(supply->total / 16, FIRST_SUPPLY_BYTES), LARGEST_SUPPLY_BYTES);
    supply->left -= supply->left % FIRST_SLAB_BYTES;
    supply->unused = take_large(source, supply->left + PAGE_BYTES);
    supply->unused += -(uintptr_t)supply->unused % PAGE_BYTES;
    /* Slabs are soon filled, and one call maps their pages for less than a fault on each. */
    if (supply != &source->pages && supply->total >= LARGEST_SUPPLY_BYTES) {
        madvise(supply->unused, supply->left, MADV_POPULATE_WRITE);
    }
    supply->total += supply->left;
}

static char *draw(struct weft_heap_source *source, struct supply *supply, size_t bytes)
{
    if (supply->left < bytes) {
        restock(source, supply);
    }
    supply->left -= bytes;
    supply->unused += bytes;
    return supply->unused - bytes;
}

/* Its footprint has only what has been taken. */
static void *carve(struct weft_heap *heap, size_t bytes)
{
    char *memory = heap->unused;
    heap->unused += bytes;
    weft_footprint_add(&heap->footprint, memory, heap->unused);
    return memory;
}

static struct weft_heap *create(struct weft_heap_source *source, struct supply *supply,
                                size_t slab_bytes)
{
    char *slab = draw(source, supply, slab_bytes);
    struct weft_heap *heap = (struct weft_heap *)slab;
    *heap = (struct weft_heap){
        .cold = heap, .source = source, .unused = slab, .end = slab + slab_bytes};
    return carve(heap, sizeof *heap + -sizeof *heap % WEFT_HEAP_GRAIN);
}

struct weft_heap *weft_heap_create(struct weft_heap *kin)
{
    struct weft_heap_source *source = kin ? kin->source : WEFT_NEW(struct weft_heap_source);
    struct weft_heap *heap = create(source, &source->first_slabs, FIRST_SLAB_BYTES);
    if (!kin) {
        source->first = heap;
    }
    return heap;
}

struct weft_heap *weft_heap_create_divided(struct weft_heap *kin)
{
    struct weft_heap *heap = create(kin->source, &kin->source->first_slabs, FIRST_SLAB_BYTES);
    heap->cold = create(kin->source, &kin->source->slabs, FIRST_COLD_SLAB_BYTES);
    heap->cold->footprint.base = &heap->footprint;
    return heap;
}

void weft_heap_destroy(struct weft_heap *heap)
{
    struct weft_heap_source *source = heap->source;
    struct large *large;
    struct large *next;
    LIST_FOREACH_SAFE(large, &source->blocks, link, next) {
        free(large);
    }
    free(source);
}

/* Rounds `*bytes` up to the size of its class. */
static struct weft_heap_block **free_list(struct weft_heap *heap, size_t *bytes)
{
    size_t class = 0;
    size_t grain = WEFT_HEAP_GRAIN;
    for (size_t floor = WEFT_HEAP_FINE_BYTES; *bytes > floor; floor *= 2) {
        class = class == 0 ? FINE_CLASSES - STEPS : class + STEPS;
        grain = floor / STEPS;
    }
    *bytes += -*bytes & (grain - 1);
    return &heap->free[class + (*bytes >> __builtin_ctzl(grain)) - 1];
}

/* While one heap alone grows, its slabs join. */
[[gnu::noinline]] static void extend(struct weft_heap *heap, size_t bytes)
{
    struct supply *slabs = &heap->source->slabs;
    size_t rest = (size_t)(heap->end - heap->unused);
    bytes -= slabs->unused == heap->end && slabs->left >= bytes + SLAB_BYTES ? rest : 0;
    bytes = WEFT_MAX(bytes, WEFT_MIN(WEFT_MAX(heap->grown_bytes / GROWTH_SHARE, SLAB_BYTES),
                                     LARGEST_SLAB_BYTES));
    bytes += -bytes % WEFT_LINE_BYTES;
    heap->grown_bytes += bytes;
    char *slab = draw(heap->source, slabs, bytes);
    if (slab != heap->end) {
        if (rest > 0) {
            rest = WEFT_MIN(rest, WEFT_HEAP_FINE_BYTES);
            weft_heap_give(heap, carve(heap, rest), rest);
        }
        heap->unused = slab;
    }
    heap->end = slab + bytes;
}

void *weft_heap_take_slowly(struct weft_heap *heap, size_t bytes)
{
    if (!WEFT_HEAP_POOLS || bytes > SMALL_BYTES) {
        return take_large(heap->source, bytes);
    }
    struct weft_heap_block **list = free_list(heap, &bytes);
    struct weft_heap_block *block = *list;
    if (block) {
        *list = block->next;
        return block;
    }
    if ((uintptr_t)heap->end - (uintptr_t)heap->unused < bytes) {
        extend(heap, bytes);
    }
    return carve(heap, bytes);
}

void weft_heap_give_slowly(struct weft_heap *heap, void *memory, size_t bytes)
{
    if (!WEFT_HEAP_POOLS || bytes > SMALL_BYTES) {
        struct large *large = (struct large *)memory - 1;
        LIST_REMOVE(large, link);
        free(large);
        return;
    }
    struct weft_heap_block **list = free_list(heap, &bytes);
    struct weft_heap_block *block = memory;
    block->next = *list;
    *list = block;
}

static void *take_pages(struct weft_heap_source *source, size_t count)
{
    struct pages *pages = source->free_pages[count];
    if (pages) {
        source->free_pages[count] = pages->next_free;
        return pages->memory;
    }
    char *memory = draw(source, &source->pages, count * PAGE_BYTES);
    pages = weft_heap_map_get(source->first, &source->pages_by_address, (uintptr_t)memory,
                              sizeof *pages);
    *pages = (struct pages){memory, count, NULL};
    return memory;
}

/* NULL if it has a header instead. */
static struct pages *pages_at(const struct weft_heap *heap, const void *memory)
{
    return (uintptr_t)memory % PAGE_BYTES == 0
               ? weft_map_find(&heap->source->pages_by_address, (uintptr_t)memory)
               : NULL;
}

static void *take_unsized(struct weft_heap *heap, size_t bytes)
{
    if (WEFT_HEAP_POOLS && bytes >= (size_t)FEWEST_PAGES * PAGE_BYTES &&
        bytes <= (size_t)MOST_PAGES * PAGE_BYTES) {
        return take_pages(heap->source, (bytes + PAGE_BYTES - 1) / PAGE_BYTES);
    }
    struct sized *sized = weft_heap_take(heap, sizeof *sized + bytes);
    *sized = (struct sized){bytes, heap};
    return sized + 1;
}

void *weft_heap_resize(struct weft_heap *heap, void *memory, size_t bytes)
{
    void *block = take_unsized(heap, bytes);
    if (memory) {
        const struct pages *pages = pages_at(heap, memory);
        size_t held = pages ? pages->count * PAGE_BYTES : ((struct sized *)memory - 1)->bytes;
        memcpy(block, memory, WEFT_MIN(bytes, held));
        weft_heap_free(heap, memory);
    }
    return block;
}

void weft_heap_free(struct weft_heap *heap, void *memory)
{
    if (!memory) {
        return;
    }
    struct pages *pages = pages_at(heap, memory);
    if (pages) {
        pages->next_free = heap->source->free_pages[pages->count];
        heap->source->free_pages[pages->count] = pages;
    } else {
        struct sized *sized = (struct sized *)memory - 1;
        weft_heap_give(sized->heap, sized, sizeof *sized + sized->bytes);
    }
}

void *weft_heap_grow(struct weft_heap *heap, void *array, uint32_t *capacity, size_t needed,
                     size_t size)
{
    size_t grown = WEFT_MAX(needed, 2 * (size_t)*capacity + 2);
    char *moved = weft_heap_resize(heap, array, grown * size);
    memset(moved + *capacity * size, 0, (grown - *capacity) * size);
    *capacity = (uint32_t)grown;
    return moved;
}

void weft_heap_map_clear(struct weft_heap *heap, struct weft_map *map)
{
    if (map->slots) {
        weft_heap_give(heap, map->slots, map->capacity * sizeof *map->slots);
    }
    *map = (struct weft_map){0};
}

void weft_heap_map_add(struct weft_heap *heap, struct weft_map *map, uint64_t key, void *object)
{
    if (weft_map_full(map)) {
        struct weft_map old = *map;
        uint32_t capacity = weft_map_next_capacity(map);
        weft_map_move(map, weft_heap_take_zeroed(heap, capacity * sizeof *map->slots), capacity);
        weft_heap_map_clear(heap, &old);
    }
    weft_map_put(map, key, object);
}
