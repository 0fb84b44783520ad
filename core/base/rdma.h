/*
 * The reliable half of the transport: connections that carry messages and remote writes once and
 * in order. A decorator can wrap `ops` to inject faults, and interpose on `user` to see arrivals.
 */
#ifndef WEFT_RDMA_H
#define WEFT_RDMA_H

#include "core/base/bytes.h"
#include "core/base/status.h"

struct weft_rdma;
struct weft_rdma_connection;

/* What one end of a connection tells the other. Opaque above the transport: send it as bytes. */
struct weft_rdma_contact {
    uint8_t bytes[32];
};

/* Registered memory. The transport owns it. A peer writes byte i at `remote_offset + i`. */
struct weft_rdma_region {
    uint64_t remote_offset;
    uint32_t remote_key;
};

struct weft_rdma_write {
    const struct weft_rdma_region *region; /* Covers `source`. */
    struct weft_span source;               /* From 1 to `max_write_bytes` long. */
    uint64_t remote_offset;
    uint32_t remote_key;
    uint64_t cookie; /* Not 0. */
};

/* All are called from the loop, never from within `ops`. `context` is the connection's. */
struct weft_rdma_user {
    /* `message` is valid until it returns, and is unchecked input. */
    void (*receive)(struct weft_rdma_user *user, void *context, struct weft_span message);
    /* A send or write with a cookie has finished. Called once for each, also after a failure. */
    void (*sent)(struct weft_rdma_user *user, void *context, uint64_t cookie,
                 enum weft_status status);
    /* There is room again, after a send or write was refused with WEFT_ERR_AGAIN. */
    void (*writable)(struct weft_rdma_user *user, void *context);
    /* The connection broke, and is now as after `disconnect`. */
    void (*failed)(struct weft_rdma_user *user, void *context, enum weft_status status);
};

struct weft_rdma_limits {
    size_t message_bytes;      /* The longest message; the same in every process. */
    uint32_t receive_buffers;  /* The most that the shared receive queue may grow to. */
    uint32_t send_descriptors; /* Sends and writes whose completion is awaited. */
};

/* Errors are WEFT_ERR_MEMORY (locked memory too) or WEFT_ERR_TRANSPORT, and change nothing. */
struct weft_rdma_ops {
    /* Comes first. Until then this half of the transport holds no resources. */
    enum weft_status (*start)(struct weft_rdma *rdma, const struct weft_rdma_limits *limits);
    /* Destroys every connection, with no more callbacks. Regions stay until deregistered. */
    void (*stop)(struct weft_rdma *rdma);

    /* Makes one end, which lasts until `stop`. */
    enum weft_status (*open)(struct weft_rdma *rdma, void *context,
                             struct weft_rdma_connection **connection,
                             struct weft_rdma_contact *local);
    /* Joins it to the other end, or to itself. Send only once both ends have done this. */
    enum weft_status (*connect)(struct weft_rdma *rdma, struct weft_rdma_connection *connection,
                                const struct weft_rdma_contact *remote);
    /* Nothing arrives or is written through it afterwards. May be repeated. */
    void (*disconnect)(struct weft_rdma *rdma, struct weft_rdma_connection *connection);

    /* Copies the header and the payload as one message. Also fails with WEFT_ERR_AGAIN. */
    enum weft_status (*send)(struct weft_rdma *rdma, struct weft_rdma_connection *connection,
                             struct weft_span header, struct weft_span payload, uint64_t cookie);
    /* Lands before any later message arrives. Also fails with WEFT_ERR_AGAIN. */
    enum weft_status (*write)(struct weft_rdma *rdma, struct weft_rdma_connection *connection,
                              const struct weft_rdma_write *write);

    /* Peers may write to it only if it is `writable`. */
    enum weft_status (*register_region)(struct weft_rdma *rdma, struct weft_span memory,
                                        bool writable, struct weft_rdma_region **region);
    void (*deregister_region)(struct weft_rdma *rdma, struct weft_rdma_region *region);
};

struct weft_rdma {
    const struct weft_rdma_ops *ops;
    struct weft_rdma_user *user; /* Set it before `start`. */
    size_t max_write_bytes;
};

#endif
