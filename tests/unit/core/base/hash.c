#include "core/base/hash.h"

#include "tests/unit/support/fake_system.h"
#include "tests/unit/test.h"

enum { MANY = 3000 };

static struct item {
    uint32_t key;
    bool added;
    struct weft_hashed hashed;
} items[MANY];

static void check_holds_those_added(const struct weft_hash *table)
{
    size_t count = 0;
    for (const struct item *item = items; item < items + MANY; item++) {
        CHECK(weft_hash_find(table, &item->key, sizeof item->key) == (item->added ? item : NULL));
        count += item->added;
    }
    CHECK_EQUAL(weft_hash_count(table), count);
}

/* Removes every `stride`th, checking that they come in the order in which they were added. */
static void thin_out(struct weft_hash *table, struct weft_system *system, unsigned stride)
{
    struct item *item, *previous = NULL;
    WEFT_HASH_FOREACH(table, item) {
        CHECK(!previous || previous < item);
        previous = item;
        if ((item - items + 1) % stride == 0) {
            weft_hash_remove(table, system, &item->hashed);
            item->added = false;
        }
    }
}

WEFT_TEST(hash, keeps_its_order_and_survives_each_allocation_failing)
{
    bool failed = true;
    for (unsigned victim = 1; failed; victim++) {
        struct fake_system fake;
        fake_system_init(&fake);
        fake.failing_allocation = victim;
        struct weft_hash table = {0};
        unsigned refusals = 0;
        for (struct item *item = items; item < items + MANY; item++) {
            item->key = (uint32_t)(item - items);
            item->added = WEFT_HASH_ADD(&table, &fake.system, item, &item->key, sizeof item->key);
            refusals += !item->added;
        }
        failed = fake.allocations >= victim;
        CHECK_EQUAL(refusals, failed);
        for (unsigned stride = 3; stride > 0; stride--) {
            check_holds_those_added(&table);
            thin_out(&table, &fake.system, stride);
        }
        CHECK(!weft_hash_find(&table, "", 0));
        CHECK_EQUAL(fake.live_allocations, 0);
    }
}
