#include "core/base/map.h"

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
