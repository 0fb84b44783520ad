/* The unreliable half of the transport: datagrams that may be lost, repeated or reordered. */
#ifndef WEFT_DATAGRAM_H
#define WEFT_DATAGRAM_H

#include "core/base/bytes.h"
#include "core/base/status.h"

/* Where a process's datagrams go. Opaque above the transport: compare and send it as bytes. */
struct weft_address {
    uint8_t bytes[24];
};

/* Whoever owns the port. All three are called from the loop, never from within `send`. */
struct weft_datagram_user {
    /* `payload` is valid until it returns. */
    void (*receive)(struct weft_datagram_user *user, const struct weft_address *from,
                    struct weft_span payload);
    /* The transport has finished with a send whose cookie was not 0. */
    void (*sent)(struct weft_datagram_user *user, uint64_t cookie, enum weft_status status);
    /* There is room again, after a send was refused with WEFT_ERR_AGAIN. */
    void (*writable)(struct weft_datagram_user *user);
};

struct weft_datagram {
    const struct weft_address *to;
    uint8_t service_level;
    uint64_t cookie;
    const struct weft_span *parts;
    size_t part_count;
};

struct weft_datagram_port {
    /* Copies the parts, which total `mtu` at most. On any error nothing was sent. */
    enum weft_status (*send)(struct weft_datagram_port *port, const struct weft_datagram *datagram);
    struct weft_address address;
    size_t mtu;
    struct weft_datagram_user *user; /* Arrivals are dropped while it is NULL. */
};

#endif
