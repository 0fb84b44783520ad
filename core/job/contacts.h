/*
 * A contact is a process's name and address. Neighbours' differ in a few bytes, so a list holds for
 * each a mask of the bytes that differ from the one before, and then those bytes.
 */
#ifndef WEFT_JOB_CONTACTS_H
#define WEFT_JOB_CONTACTS_H

#include "core/base/bytes.h"
#include "core/base/datagram.h"
#include "core/base/name.h"

enum {
    WEFT_CONTACT_BYTES = 8 + sizeof(struct weft_address),
    WEFT_LISTED_CONTACT_BYTES = WEFT_CONTACT_BYTES / 8 + WEFT_CONTACT_BYTES, /* At most. */
};

/* One on its own. These two return the position after it. */
uint8_t *weft_contact_put(uint8_t *at, struct weft_name name, const struct weft_address *address);
const uint8_t *weft_contact_get(const uint8_t *at, struct weft_name *name,
                                struct weft_address *address);

/* In each of these, set the first field and leave the rest at zero. */
struct weft_contacts_writer {
    uint8_t *start;
    size_t length;
    uint8_t last[WEFT_CONTACT_BYTES];
};

struct weft_contacts_reader {
    struct weft_reader bytes;
    uint8_t last[WEFT_CONTACT_BYTES];
};

void weft_contacts_add(struct weft_contacts_writer *list, struct weft_name name,
                       const struct weft_address *address);

/* False at the end. If that came within a contact, `bytes.overrun` is set. */
bool weft_contacts_next(struct weft_contacts_reader *list, struct weft_name *name,
                        struct weft_address *address);

#endif
