/* What the two halves of the transport share: the port, and one completion queue. */
#ifndef WEFT_VERBS_ADAPTER_H
#define WEFT_VERBS_ADAPTER_H

#include "transports/verbs/link.h"

/* The most that is ever sent inline. */
enum { WEFT_VERBS_INLINE_BYTES = 256 };

/* A work request's id is the address of its record, with these in the low bits. */
enum weft_verbs_work {
    WEFT_VERBS_DATAGRAM_RECEIVE,
    WEFT_VERBS_DATAGRAM_SEND,
    WEFT_VERBS_CONNECTED_RECEIVE,
    WEFT_VERBS_CONNECTED_SEND,
};

enum { WEFT_VERBS_WORK_MASK = 3 };

struct weft_verbs_adapter {
    struct weft_loop *loop;
    struct weft_system *system;
    struct weft_verbs_link port;
    struct ibv_pd *pd;
    struct ibv_cq *cq;
    /* A quarter of the completion queue. Each kind of work keeps within one, so it never fills. */
    uint32_t cq_share;
    /* Sends whose completion someone waits for. While there are none, completions wake nobody. */
    uint32_t awaited;
    struct weft_timer retry;
    uint64_t retry_delay_ns;
};

static inline uint64_t weft_verbs_work_id(const void *record, enum weft_verbs_work work)
{
    return (uintptr_t)record | work;
}

static inline void *weft_verbs_work_record(const struct ibv_wc *completion)
{
    return (void *)(uintptr_t)(completion->wr_id & ~(uint64_t)WEFT_VERBS_WORK_MASK);
}

/* Something that must be done has failed: starts `retry`, a little later each time. */
void weft_verbs_retry_later(struct weft_verbs_adapter *adapter);

/* Settles for less inline space than `attributes` asks, if need be. Sets errno on failure. */
struct ibv_qp *weft_verbs_create_qp(struct weft_verbs_adapter *adapter,
                                    struct ibv_qp_init_attr *attributes);

/* Registered memory. This header is apart from it, so that memory never used is never touched. */
struct weft_verbs_block {
    struct ibv_mr *mr;
    uint8_t *memory;
    uint32_t key;
    SLIST_ENTRY(weft_verbs_block) link;
};

struct weft_verbs_blocks {
    SLIST_HEAD(, weft_verbs_block) list;
    bool cold; /* As in weft_alloc_cold. */
};

/*
 * Adds one to `blocks`, whose header has `header_bytes`, counting the struct.
 * NULL if memory or locked memory ran out.
 */
struct weft_verbs_block *weft_verbs_block_add(struct weft_verbs_adapter *adapter,
                                              struct weft_verbs_blocks *blocks, size_t header_bytes,
                                              size_t bytes);

void weft_verbs_block_remove_latest(struct weft_verbs_adapter *adapter,
                                    struct weft_verbs_blocks *blocks);
void weft_verbs_blocks_release(struct weft_verbs_adapter *adapter,
                               struct weft_verbs_blocks *blocks);

#endif
