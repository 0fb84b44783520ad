#include "transports/verbs/adapter.h"

#include <errno.h>

/* A process is deaf while it cannot repost, so even the longest wait is far short of its peers'. */
enum { RETRY_FIRST_NS = 10000, RETRY_LONGEST_NS = 50000000, SMALLEST_INLINE_BYTES = 64 };

void weft_verbs_retry_later(struct weft_verbs_adapter *adapter)
{
    if (!weft_timer_running(&adapter->retry)) {
        uint64_t doubled_ns = WEFT_MAX(2 * adapter->retry_delay_ns, RETRY_FIRST_NS);
        adapter->retry_delay_ns = WEFT_MIN(doubled_ns, RETRY_LONGEST_NS);
        weft_timer_start(adapter->loop, &adapter->retry, adapter->retry_delay_ns);
    }
}

struct ibv_qp *weft_verbs_create_qp(struct weft_verbs_adapter *adapter,
                                    struct ibv_qp_init_attr *attributes)
{
    /* No query reports the inline limit: a device only refuses what is above it. */
    for (;;) {
        uint32_t asked = attributes->cap.max_inline_data;
        struct ibv_qp *qp = ibv_create_qp(adapter->pd, attributes);
        if (qp) {
            attributes->cap.max_inline_data = asked;
            return qp;
        }
        if (errno != EINVAL || asked == 0) {
            return NULL;
        }
        attributes->cap.max_inline_data = asked > SMALLEST_INLINE_BYTES ? asked / 2 : 0;
    }
}

struct weft_verbs_block *weft_verbs_block_add(struct weft_verbs_adapter *adapter,
                                              struct weft_verbs_blocks *blocks, size_t header_bytes,
                                              size_t bytes)
{
    typeof(weft_alloc) *allocate = blocks->cold ? weft_alloc_cold : weft_alloc;
    struct weft_verbs_block *block = allocate(adapter->system, header_bytes);
    uint8_t *memory = block ? allocate(adapter->system, bytes) : NULL;
    struct ibv_mr *mr =
        memory ? ibv_reg_mr(adapter->pd, memory, bytes, IBV_ACCESS_LOCAL_WRITE) : NULL;
    if (!mr) {
        weft_free(adapter->system, memory);
        weft_free(adapter->system, block);
        return NULL;
    }
    *block = (struct weft_verbs_block){.mr = mr, .memory = memory, .key = mr->lkey};
    SLIST_INSERT_HEAD(&blocks->list, block, link);
    return block;
}

void weft_verbs_block_remove_latest(struct weft_verbs_adapter *adapter,
                                    struct weft_verbs_blocks *blocks)
{
    struct weft_verbs_block *block = SLIST_FIRST(&blocks->list);
    SLIST_REMOVE_HEAD(&blocks->list, link);
    ibv_dereg_mr(block->mr);
    weft_free(adapter->system, block->memory);
    weft_free(adapter->system, block);
}

void weft_verbs_blocks_release(struct weft_verbs_adapter *adapter, struct weft_verbs_blocks *blocks)
{
    while (!SLIST_EMPTY(&blocks->list)) {
        weft_verbs_block_remove_latest(adapter, blocks);
    }
}
