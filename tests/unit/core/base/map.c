#include "core/base/map.h"

#include "core/base/random.h"
#include "tests/unit/support/fake_system.h"
#include "tests/unit/test.h"

WEFT_TEST(map, finds_and_visits_what_was_added_whichever_allocation_fails)
{
    for (uint64_t failing = 0; failing < 12; failing++) {
        struct fake_system fake;
        fake_system_init(&fake);
        fake.failing_allocation = failing;
        struct weft_map map = {0};
        for (uint64_t i = 0; i < 500; i++) {
            uint64_t key = i << i % 3 * 20;
            CHECK(!weft_map_find(&map, key));
            uint64_t *object = weft_map_add_new(&map, &fake.system, key, sizeof *object);
            CHECK(weft_map_find(&map, key) == object);
            if (object) {
                *object = key;
            }
        }
        size_t visited = 0;
        const uint64_t *object;
        WEFT_MAP_FOREACH(&map, object) {
            visited += weft_map_find(&map, *object) == object;
        }
        CHECK_EQUAL(visited, 500 - (failing > 0));
        weft_map_release(&map, &fake.system);
        CHECK_EQUAL(fake.live_allocations, 0);
    }
}

WEFT_TEST(map, removing_a_key_leaves_every_other)
{
    enum { KEYS = 24 };
    struct fake_system fake;
    fake_system_init(&fake);
    struct weft_map map = {0};
    struct weft_random random = {.seed = 1};
    void *objects[KEYS] = {0};
    for (unsigned turn = 0; turn < 5000; turn++) {
        uint64_t index = weft_random_below(&random, KEYS);
        if (objects[index]) {
            weft_map_remove(&map, weft_mix(0, index));
            weft_free(&fake.system, objects[index]);
            objects[index] = NULL;
        } else {
            objects[index] = weft_map_add_new(&map, &fake.system, weft_mix(0, index), 1);
        }
        unsigned held = 0;
        for (index = 0; index < KEYS; index++) {
            CHECK(weft_map_find(&map, weft_mix(0, index)) == objects[index]);
            held += objects[index] != NULL;
        }
        CHECK(map.count == held);
    }
    weft_map_release(&map, &fake.system);
    CHECK_EQUAL(fake.live_allocations, 0);
}
