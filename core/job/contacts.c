#include "core/job/contacts.h"

#include <endian.h>
#include <string.h>

enum { NAME_BYTES = 8, MASK_BYTES = WEFT_CONTACT_BYTES / 8 };

uint8_t *weft_contact_put(uint8_t *at, struct weft_name name, const struct weft_address *address)
{
    at = weft_put(at, (uint64_t)weft_name_key(name), NAME_BYTES);
    memcpy(at, address, sizeof *address);
    return at + sizeof *address;
}

const uint8_t *weft_contact_get(const uint8_t *at, struct weft_name *name,
                                struct weft_address *address)
{
    struct weft_reader reader = weft_reader_of((struct weft_span){at, NAME_BYTES});
    *name = weft_name_from_key((int64_t)weft_get(&reader, NAME_BYTES));
    memcpy(address, at + NAME_BYTES, sizeof *address);
    return at + WEFT_CONTACT_BYTES;
}

void weft_contacts_add(struct weft_contacts_writer *list, struct weft_name name,
                       const struct weft_address *address)
{
    uint8_t whole[WEFT_CONTACT_BYTES];
    weft_contact_put(whole, name, address);
    uint8_t *at = list->start + list->length + MASK_BYTES;
    uint32_t mask = 0;
    for (unsigned word = 0; word < WEFT_CONTACT_BYTES; word += sizeof(uint64_t)) {
        uint64_t now, before;
        memcpy(&now, whole + word, sizeof now);
        memcpy(&before, list->last + word, sizeof before);
        for (uint64_t changes = le64toh(now ^ before); changes;) {
            unsigned byte = (unsigned)__builtin_ctzll(changes) / 8;
            changes &= ~(UINT64_C(0xff) << 8 * byte);
            mask |= 1U << (word + byte);
            *at++ = whole[word + byte];
        }
    }
    weft_put(list->start + list->length, mask, MASK_BYTES);
    memcpy(list->last, whole, sizeof whole);
    list->length = (size_t)(at - list->start);
}

bool weft_contacts_next(struct weft_contacts_reader *list, struct weft_name *name,
                        struct weft_address *address)
{
    if (list->bytes.left == 0) {
        return false;
    }
    for (uint32_t mask = (uint32_t)weft_get(&list->bytes, MASK_BYTES); mask; mask &= mask - 1) {
        list->last[__builtin_ctz(mask)] = (uint8_t)weft_get(&list->bytes, 1);
    }
    weft_contact_get(list->last, name, address);
    return !list->bytes.overrun;
}
