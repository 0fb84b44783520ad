/* Applies `inject` faults to the messages that one process sends. */
#ifndef WEFT_FAULT_INJECT_H
#define WEFT_FAULT_INJECT_H

#include "core/base/datagram.h"
#include "scenarios/faults/inject_keys.h"
#include "scenarios/faults/portable/fault.h"

/* Where a message is going. Only the fields of its route are set. */
struct weft_destination {
    unsigned route;
    struct weft_name name;
    struct weft_address address;
    uint8_t service_level;
    struct weft_rdma_connection *connection;
};

struct weft_injector {
    struct weft_faults *faults;
    const char *name;
    uint32_t node;
    /* Sends for real. A copy has no cookie. */
    enum weft_status (*emit)(struct weft_injector *injector, const struct weft_destination *to,
                             const struct weft_span *parts, size_t part_count, uint64_t cookie);
    struct weft_echo *echoes; /* Copies yet to be sent. */
    size_t echo_count;
};

WEFT_MUST_CHECK enum weft_status weft_injector_send(struct weft_injector *injector,
                                                    const struct weft_destination *to,
                                                    const struct weft_span *parts,
                                                    size_t part_count, uint64_t cookie);

void weft_injector_release(struct weft_injector *injector);

#endif
