#include "core/fragment/regions.h"

#include "tests/unit/support/fake_rdma.h"
#include "tests/unit/support/fake_system.h"
#include "tests/unit/support/toggles.h"
#include "tests/unit/test.h"

static struct fake_system fake;
static struct fake_rdma rdma;
static struct weft_regions regions;

static void set_up(size_t limit)
{
    fake_system_init(&fake);
    fake_rdma_init(&rdma, NULL);
    weft_regions_init(&regions, &fake.system, &rdma.rdma, limit);
}

static void tear_down(void)
{
    weft_regions_release(&regions);
    CHECK_EQUAL(rdma.live_regions, 0);
    CHECK_EQUAL(fake.live_allocations, 0);
}

static struct weft_region *hold(const void *memory, size_t length)
{
    return weft_regions_hold(&regions, (struct weft_span){memory, length}, true);
}

/* Returns the id of the region that it used. */
static uint64_t use(const void *memory, size_t length)
{
    struct weft_region *region = hold(memory, length);
    CHECK(region);
    uint64_t id = region->id;
    weft_regions_drop(&regions, region);
    return id;
}

WEFT_TEST(fragment_regions, a_covering_region_of_the_same_allocation_is_reused)
{
    set_up(8);
    uint8_t *memory = weft_regions_allocate(&regions, 1000);
    uint64_t id = use(memory + 100, 500);
    CHECK_EQUAL(use(memory + 100, 500), id);
    CHECK_EQUAL(use(memory + 599, 1), id);
    CHECK_EQUAL(rdma.registrations, 1);

    CHECK(use(memory + 99, 10) != id);
    CHECK(use(memory + 599, 2) != id);
    CHECK(use(memory + 600, 10) != id);
    tear_down();
}

WEFT_TEST(fragment_regions, freeing_an_allocation_takes_its_regions_with_it)
{
    set_up(8);
    uint8_t *memory = weft_regions_allocate(&regions, 1000);
    struct weft_region *region = hold(memory, 1000);
    uint64_t id = region->id;
    CHECK_STATUS(weft_regions_free(&regions, memory), WEFT_ERR_BUSY);
    weft_regions_drop(&regions, region);
    CHECK_STATUS(weft_regions_free(&regions, memory + 1), WEFT_ERR_NOT_FOUND);
    CHECK_OK(weft_regions_free(&regions, memory));
    CHECK_EQUAL(rdma.live_regions, 0);

    CHECK(use(weft_regions_allocate(&regions, 1000), 1000) != id);
    CHECK(!weft_regions_allocate(&regions, SIZE_MAX));
    CHECK_OK(weft_regions_free(&regions, weft_regions_allocate(&regions, 0)));
    tear_down();
}

WEFT_TEST(fragment_regions, foreign_memory_is_shared_only_while_held_and_only_whole)
{
    set_up(8);
    uint8_t memory[100];
    struct weft_region *first = hold(memory, 100);
    CHECK_EQUAL(use(memory, 100), first->id);
    struct weft_region *readable =
        weft_regions_hold(&regions, (struct weft_span){memory, 100}, false);
    CHECK(readable != first);
    CHECK(use(memory, 50) != first->id);
    weft_regions_drop(&regions, readable);
    CHECK_EQUAL(rdma.live_regions, 1);

    weft_regions_drop(&regions, first);
    CHECK_EQUAL(rdma.live_regions, 0);
    CHECK_STATUS(weft_regions_free(&regions, memory), WEFT_ERR_NOT_FOUND);
    tear_down();
}

WEFT_TEST(fragment_regions, only_idle_regions_are_evicted_and_the_oldest_first)
{
    set_up(3);
    uint8_t *memory = weft_regions_allocate(&regions, 100);
    struct weft_region *busy = hold(memory, 10);
    uint64_t old = use(memory + 10, 10);
    uint64_t recent = use(memory + 20, 10);
    struct weft_region *second = hold(memory + 30, 10);
    CHECK_EQUAL(use(memory + 20, 10), recent);
    struct weft_region *third = hold(memory + 10, 10);
    CHECK(third->id != old);

    CHECK(!hold(memory + 40, 10));
    CHECK_EQUAL(use(memory, 10), busy->id);
    weft_regions_drop(&regions, busy);
    weft_regions_drop(&regions, second);
    weft_regions_drop(&regions, third);
    tear_down();
}

WEFT_TEST(fragment_regions, idle_regions_make_way_when_locked_memory_runs_out)
{
    set_up(8);
    rdma.lockable_bytes = 100;
    uint8_t *memory = weft_regions_allocate(&regions, 300);
    use(memory, 50);
    use(memory + 50, 50);
    use(memory + 100, 100);
    CHECK_EQUAL(weft_probe_hits("fragment.region_evicted"), 2);
    CHECK(!hold(memory, 101));
    tear_down();
}

WEFT_TEST(fragment_regions, each_of_many_allocations_keeps_its_own_region)
{
    set_up(TOGGLED);
    uint8_t *blocks[TOGGLED] = {0};
    uint64_t ids[TOGGLED];
    for (unsigned step = 0; step < TOGGLES; step++) {
        unsigned i = toggled_at(step);
        if (blocks[i]) {
            CHECK_EQUAL(use(blocks[i] + i, 1), ids[i]);
            weft_regions_free(&regions, blocks[i]);
            blocks[i] = NULL;
        } else {
            blocks[i] = weft_regions_allocate(&regions, 100 + i);
            ids[i] = use(blocks[i], 100 + i);
        }
    }
    tear_down();
}
