/* The fault that truncates, alters or repeats a runtime message as it is sent. */
#ifndef WEFT_FAULTS_INJECT_KEYS_H
#define WEFT_FAULTS_INJECT_KEYS_H

#include "core/base/control.h"
#include "scenarios/faults/faults_keys.h"

/* How a message leaves its process: as a control message, by its tag, or one of these. */
enum { WEFT_ROUTE_DATAGRAM = WEFT_CONTROL_TAG_COUNT, WEFT_ROUTE_CONNECTION };

/* The messages of one layer, or of one kind in it. */
struct weft_message_class {
    unsigned routes;    /* A bit for each. */
    size_t kind_offset; /* Where a message has the byte that gives its kind. */
    int kind;           /* -1 for any. */
};

struct weft_byte_change {
    int64_t offset; /* A negative one counts from the end. */
    int16_t value;  /* -1 inverts the byte. */
};

struct weft_inject_fault {
    struct weft_message_class message;
    struct weft_subjects senders;
    int64_t keep; /* Bytes; a negative number is how many to cut. */
    WEFT_LIST_OF(struct weft_byte_change) changes;
    uint32_t repeats;
    uint32_t repeat_after;
    bool truncates; /* Derived. */
};

extern const struct weft_fault_kind weft_fault_inject;

/* Whether any of its faults can make a message arrive other than as it was sent. */
bool weft_faults_alter_messages(const struct weft_scenario *scenario);

#endif
