#include "core/job/contacts.h"

#include "core/base/random.h"
#include "tests/unit/test.h"

enum { CONTACTS = 200 };

/* Each differs from the last in a few bytes, or in all. */
static void make_addresses(struct weft_address addresses[CONTACTS])
{
    for (uint32_t i = 1; i < CONTACTS; i++) {
        addresses[i] = addresses[i - 1];
        for (uint64_t change = 0; change < i % 40; change++) {
            uint64_t random = weft_mix(i, change);
            addresses[i].bytes[random % sizeof addresses[i].bytes] = (uint8_t)(random >> 32);
        }
    }
}

WEFT_TEST(job_contacts, a_list_reads_back_as_written)
{
    struct weft_address addresses[CONTACTS] = {0};
    make_addresses(addresses);
    uint8_t bytes[CONTACTS * WEFT_LISTED_CONTACT_BYTES];
    struct weft_contacts_writer out = {.start = bytes};
    for (uint32_t i = 0; i < CONTACTS; i++) {
        weft_contacts_add(&out, WEFT_NAME_OF_RANK(i * 999), &addresses[i]);
    }
    struct weft_contacts_reader in = {.bytes =
                                          weft_reader_of((struct weft_span){bytes, out.length})};
    struct weft_name name;
    struct weft_address address;
    uint32_t count = 0;
    for (; weft_contacts_next(&in, &name, &address) && count < CONTACTS; count++) {
        CHECK(weft_name_equal(name, WEFT_NAME_OF_RANK(count * 999)));
        CHECK(memcmp(&address, &addresses[count], sizeof address) == 0);
    }
    CHECK_EQUAL(count, CONTACTS);
    CHECK(!in.bytes.overrun);
}

WEFT_TEST(job_contacts, a_neighbour_costs_only_what_differs)
{
    uint8_t bytes[2 * WEFT_LISTED_CONTACT_BYTES];
    struct weft_contacts_writer list = {.start = bytes};
    struct weft_address address;
    memset(&address, 7, sizeof address);
    weft_contacts_add(&list, WEFT_NAME_OF_RANK(1), &address);
    size_t first = list.length;
    address.bytes[20]++;
    weft_contacts_add(&list, WEFT_NAME_OF_RANK(2), &address);
    CHECK_EQUAL(list.length - first, 4 + 2);
}
