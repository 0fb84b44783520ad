#include "core/base/pool.h"

#include "tests/unit/support/fake_system.h"
#include "tests/unit/test.h"

WEFT_TEST(pool, stops_at_its_limit_and_reuses_what_returns)
{
    struct fake_system fake;
    fake_system_init(&fake);
    struct weft_pool pool;
    weft_pool_init(&pool, &fake.system, 12, 5);
    void *last = NULL;
    for (int i = 0; i < 5; i++) {
        CHECK(!weft_pool_exhausted(&pool));
        last = weft_pool_take(&pool);
        CHECK(last && (uintptr_t)last % 8 == 0);
    }
    CHECK(weft_pool_exhausted(&pool));
    CHECK(!weft_pool_take(&pool));

    weft_pool_return(&pool, last);
    CHECK(weft_pool_take(&pool) == last);
    weft_pool_release(&pool);
    CHECK_EQUAL(fake.live_allocations, 0);
}

WEFT_TEST(pool, survives_a_failed_allocation)
{
    struct fake_system fake;
    fake_system_init(&fake);
    struct weft_pool pool;
    weft_pool_init(&pool, &fake.system, 8, WEFT_POOL_UNBOUNDED);
    fake.failing_allocation = 1;
    CHECK(!weft_pool_take(&pool));
    CHECK(weft_pool_take(&pool));
    CHECK_EQUAL(pool.in_use, 1);
    weft_pool_release(&pool);
}
