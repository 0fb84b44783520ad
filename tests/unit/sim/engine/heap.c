#include "sim/engine/heap.h"

#include "core/base/random.h"
#include "tests/unit/test.h"

enum { BLOCKS = 300, HEAPS = 4 };

struct block {
    uint8_t *memory;
    size_t bytes;
    bool sized; /* From weft_heap_take. */
};

static bool holds(const struct block *block, size_t bytes, uint8_t mark)
{
    size_t same = 0;
    while (same < bytes && block->memory[same] == mark) {
        same++;
    }
    return same == bytes;
}

/* Sizes of every class, and each way of taking and returning them, in any heap of the run. */
WEFT_TEST(heap, blocks_keep_their_bytes_and_never_overlap)
{
    struct weft_heap *heaps[HEAPS] = {weft_heap_create(NULL)};
    heaps[1] = weft_heap_create(heaps[0]);
    heaps[2] = weft_heap_create_divided(heaps[1]);
    heaps[3] = heaps[2]->cold;
    static struct block blocks[BLOCKS];
    struct weft_random random = {.seed = 1};
    for (unsigned turn = 0; turn < 20000; turn++) {
        size_t index = weft_random_below(&random, BLOCKS);
        struct block *block = &blocks[index];
        struct weft_heap *heap = heaps[weft_random_below(&random, HEAPS)];
        size_t bytes = 1 + weft_random_below(&random, UINT64_C(2) << turn % 17);
        CHECK(holds(block, block->bytes, (uint8_t)index));
        if (block->sized) {
            weft_heap_give(heap, block->memory, block->bytes);
            *block = (struct block){weft_heap_resize(heap, NULL, bytes), bytes, false};
        } else if (turn % 2) {
            block->memory = weft_heap_resize(heap, block->memory, bytes);
            CHECK(holds(block, WEFT_MIN(bytes, block->bytes), (uint8_t)index));
            block->bytes = bytes;
        } else {
            weft_heap_free(heap, block->memory);
            *block = (struct block){weft_heap_take(heap, bytes), bytes, true};
        }
        CHECK((uintptr_t)block->memory % alignof(max_align_t) == 0);
        memset(block->memory, (uint8_t)index, bytes);
    }
    weft_heap_destroy(heaps[0]);
}

WEFT_TEST(heap, a_map_finds_what_it_added_as_it_grows)
{
    struct weft_heap *heap = weft_heap_create(NULL);
    struct weft_map map = {0};
    for (uint64_t round = 0; round < 2; round++) {
        for (uint64_t key = 0; key < 1000; key++) {
            uint64_t *value = weft_heap_map_get(heap, &map, key << 32, sizeof *value);
            CHECK_EQUAL(*value, round * key);
            *value = key;
        }
    }
    CHECK_EQUAL(map.count, 1000);
    weft_heap_destroy(heap);
}

static bool has(const struct weft_footprint *footprint, const char *memory)
{
    bool found = false;
    for (uint32_t i = 1; i <= footprint->count; i++) {
        found |= memory >= footprint->stretches[i].start && memory < footprint->stretches[i].end;
    }
    return found;
}

WEFT_TEST(heap, cold_blocks_stay_out_of_the_warm_footprint_even_once_freed)
{
    struct weft_heap *run = weft_heap_create(NULL);
    struct weft_heap *heap = weft_heap_create_divided(run);
    for (unsigned turn = 0; turn < 100; turn++) {
        char *cold = weft_heap_resize(heap->cold, NULL, 200);
        CHECK(!has(&heap->footprint, cold));
        weft_heap_free(heap, cold);
        char *warm = weft_heap_resize(heap, NULL, 200);
        CHECK_EQUAL(has(&heap->footprint, warm), WEFT_HEAP_POOLS);
    }
    weft_heap_destroy(run);
}
