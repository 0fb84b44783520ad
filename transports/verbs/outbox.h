/* Descriptors of signalled sends, and registered space for messages too long to go inline. */
#ifndef WEFT_VERBS_OUTBOX_H
#define WEFT_VERBS_OUTBOX_H

#include "core/base/pool.h"
#include "transports/verbs/adapter.h"

struct weft_verbs_chunk;

struct weft_verbs_send {
    struct weft_rdma_connection *connection; /* NULL for a datagram. */
    uint64_t cookie;
    struct weft_verbs_chunk *chunk; /* Holds its bytes, or is NULL. */
    uint32_t slots;                 /* How many of the send queue's its completion frees. */
};

/* Messages are packed one after another into chunks, so memory follows the bytes in flight. */
struct weft_verbs_outbox {
    struct weft_verbs_adapter *adapter;
    struct weft_pool descriptors;
    size_t chunk_bytes;
    struct weft_verbs_chunk *filling;
    SLIST_HEAD(, weft_verbs_chunk) empty;
    struct weft_verbs_blocks blocks;
};

void weft_verbs_outbox_init(struct weft_verbs_outbox *outbox, struct weft_verbs_adapter *adapter,
                            uint32_t descriptors, size_t message_bytes);

/* Makes room for a message of `bytes`. False if memory or locked memory ran out. */
bool weft_verbs_outbox_reserve(struct weft_verbs_outbox *outbox, size_t bytes);

/*
 * Takes a descriptor and, unless `staged_bytes` is 0, that much space, which `entry` then names.
 * WEFT_ERR_AGAIN if a completion will make room; otherwise WEFT_ERR_MEMORY.
 */
WEFT_MUST_CHECK enum weft_status weft_verbs_outbox_take(struct weft_verbs_outbox *outbox,
                                                        uint64_t cookie, size_t staged_bytes,
                                                        struct ibv_sge *entry,
                                                        struct weft_verbs_send **send);

void weft_verbs_outbox_return(struct weft_verbs_outbox *outbox, struct weft_verbs_send *send);

/* Destroy the queue pairs first. It also frees descriptors that were not returned. */
void weft_verbs_outbox_release(struct weft_verbs_outbox *outbox);

/* Copies the parts to where `entry` points. */
void weft_verbs_gather(const struct ibv_sge *entry, const struct weft_span *parts, size_t count);

#endif
