#include "core/base/handles.h"

#include "tests/unit/support/fake_system.h"
#include "tests/unit/test.h"

WEFT_TEST(handles, stale_handle_misses_the_slots_next_object)
{
    struct fake_system fake;
    fake_system_init(&fake);
    struct weft_handles handles = {0};
    int first, second;
    uint64_t old, fresh;
    CHECK_OK(weft_handles_add(&handles, &fake.system, &first, &old));
    weft_handles_remove(&handles, old);
    CHECK_OK(weft_handles_add(&handles, &fake.system, &second, &fresh));

    CHECK(weft_handles_find(&handles, old) == NULL);
    CHECK(weft_handles_find(&handles, fresh) == &second);
    CHECK(weft_handles_find(&handles, 0) == NULL);
    CHECK(weft_handles_find(&handles, fresh + 1) == NULL);
    CHECK(weft_handles_at(&handles, 0) == &second);
    weft_handles_release(&handles, &fake.system);
    CHECK_EQUAL(fake.live_allocations, 0);
}

WEFT_TEST(handles, failed_growth_keeps_the_table)
{
    struct fake_system fake;
    fake_system_init(&fake);
    struct weft_handles handles = {0};
    int object;
    uint64_t handle = 0;
    fake.failing_allocation = 2;
    enum weft_status status;
    do {
        status = weft_handles_add(&handles, &fake.system, &object, &handle);
    } while (status == WEFT_OK);

    CHECK_STATUS(status, WEFT_ERR_MEMORY);
    CHECK(weft_handles_find(&handles, handle) == &object);
    CHECK_OK(weft_handles_add(&handles, &fake.system, &object, &handle));
    weft_handles_release(&handles, &fake.system);
}
