/* The typed attributes that a channel is opened with. */
#ifndef WEFT_QOS_ATTRIBUTES_H
#define WEFT_QOS_ATTRIBUTES_H

#include <stddef.h>
#include <stdint.h>

enum weft_qos_policy_id { WEFT_QOS_NOOP, WEFT_QOS_ACK };

enum weft_qos_type { WEFT_QOS_UINT8, WEFT_QOS_UINT32, WEFT_QOS_BOOLEAN };

enum weft_qos_key {
    WEFT_QOS_POLICY,        /* 8 bits; required. */
    WEFT_QOS_WINDOW,        /* 32 bits; required: 1-1000 for noop, 1-100 segments for ack. */
    WEFT_QOS_SERVICE_LEVEL, /* 8 bits: 0, the default, to 15. */
    /* The rest apply to the acknowledged policy alone. */
    WEFT_QOS_TIMEOUT_US,     /* 32 bits; required, and not 0. */
    WEFT_QOS_FIRST_SEQUENCE, /* 32 bits: 1 by default. */
    WEFT_QOS_RETRY,          /* Boolean, local: on by default. */
    WEFT_QOS_RETRY_LIMIT,    /* 32 bits, local: by default, enough to outlast 30 s of silence. */
};

enum { WEFT_QOS_KEY_COUNT = WEFT_QOS_RETRY_LIMIT + 1 };

struct weft_qos_attribute {
    enum weft_qos_key key;
    enum weft_qos_type type;
    uint32_t value;
};

/* Why attributes were rejected, as in "window must be from 1 to 100, not 0". */
struct weft_qos_reason {
    char text[96];
};

/* An attribute of the type that its key requires. */
struct weft_qos_attribute weft_qos_attribute_of(enum weft_qos_key key, uint32_t value);

#endif
