#include "sim/hosts/process/parts.h"
#include "tests/unit/test.h"

/* Goes through enough exchanges for a review, as if the simulator had had that share of its core.
 */
static enum weft_manner manner_after_review(int64_t processor_ns)
{
    struct weft_placement placement = {0};
    weft_placement_begin(&placement, false);
    struct weft_thread thread = {.process = &(struct weft_process){0}, .cpu = -1};
    /* The kernel has moved it away from its guests. */
    placement.guest_cpu = -1;
    placement.unpinned = 1;
    enum weft_manner manner = weft_placement_prepare(&placement, &thread);
    CHECK_EQUAL(manner, WEFT_BY_POLLING);
    placement.window_ns -= INT64_C(1000000000000);
    placement.window_cpu_ns -= processor_ns;
    while (placement.exchanges < 64) {
        manner = weft_placement_prepare(&placement, &thread);
    }
    weft_placement_end(&placement);
    return manner;
}

WEFT_TEST(placement, a_second_core_is_kept_only_while_nobody_else_wants_it)
{
    CHECK_EQUAL(manner_after_review(INT64_C(1000000000000)), WEFT_BY_POLLING);
    CHECK(manner_after_review(0) != WEFT_BY_POLLING);
}

WEFT_TEST(placement, a_slow_yield_is_not_repeated_at_once)
{
    struct weft_placement placement = {0};
    struct weft_thread thread = {.process = &(struct weft_process){0}};
    CHECK_EQUAL(weft_placement_prepare(&placement, &thread), WEFT_BY_YIELDING);
    placement.exchange_ns -= INT64_C(1000000000);
    weft_placement_review_yield(&placement);
    CHECK_EQUAL(weft_placement_prepare(&placement, &thread), WEFT_BY_SLEEPING);
}
