#include "core/iof/index.h"

#include "core/base/random.h"
#include "tests/unit/test.h"

enum { ENTRIES = 200 };

static struct weft_iof_selector draw(struct weft_random *random)
{
    uint64_t bits = weft_random_next(random);
    return (struct weft_iof_selector){{bits % 3, bits / 3 % 4 - 1},
                                      (enum weft_name_mask)(bits >> 32 & 3),
                                      (int32_t)(bits >> 40 & 3) - 1};
}

WEFT_TEST(iof_index, finds_exactly_what_a_scan_would)
{
    struct weft_random random = {.seed = 1};
    struct weft_iof_index index = {0};
    struct weft_iof_entry entries[ENTRIES];
    struct weft_iof_selector selectors[ENTRIES];
    for (size_t i = 0; i < ENTRIES; i++) {
        selectors[i] = draw(&random);
        weft_iof_index_add(&index, &entries[i], selectors[i]);
    }
    for (size_t removed = 0; removed < ENTRIES; removed++) {
        struct weft_iof_selector wanted = draw(&random);
        unsigned found[ENTRIES] = {0};
        for (struct weft_iof_entry *at = NULL; (at = weft_iof_index_match(&index, wanted, at));) {
            found[at - entries]++;
        }
        for (size_t i = 0; i < ENTRIES; i++) {
            struct weft_iof_selector other = selectors[i];
            bool tags = other.tag == wanted.tag || other.tag < 0 || wanted.tag < 0;
            CHECK_EQUAL(found[i],
                        i >= removed && tags &&
                            weft_name_matches(other.name, wanted.name, other.mask & wanted.mask));
        }
        weft_iof_index_remove(&index, &entries[removed]);
    }
}
