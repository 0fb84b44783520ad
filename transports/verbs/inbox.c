#include "transports/verbs/inbox.h"

#include <string.h>

#include "core/base/probe.h"

enum { SHORTEST_HEAD_BYTES = 320, LONGEST_HEAD_BYTES = 2112, HEAD_GRAIN = 64 };
enum { POSTS_PER_CALL = 16, BACKLOG_SHARE = 2 };

struct weft_verbs_buffer {
    struct bodies *bodies;
    SLIST_ENTRY(weft_verbs_buffer) link;
};

/* Each has room for a whole message, of which the adapter skips what goes in the head. */
struct bodies {
    struct weft_verbs_block block;
    uint8_t *heads;
    uint32_t head_key;
    uint32_t head_bytes; /* 0 if there are none. */
    struct weft_verbs_buffer buffers[];
};

static uint8_t *head_of(const struct weft_verbs_buffer *buffer)
{
    const struct bodies *bodies = buffer->bodies;
    return bodies->heads + (size_t)(buffer - bodies->buffers) * bodies->head_bytes;
}

static uint8_t *body_of(const struct weft_verbs_inbox *inbox,
                        const struct weft_verbs_buffer *buffer)
{
    const struct bodies *bodies = buffer->bodies;
    return bodies->block.memory + (size_t)(buffer - bodies->buffers) * inbox->buffer_bytes;
}

/*
 * Receive buffers take half of the locked memory that is left at most, so that other uses find
 * some. Nothing reports how much that is, but memory that is registered twice counts twice.
 */
static bool leaves_as_much(const struct weft_verbs_block *block)
{
    struct ibv_mr *again = ibv_reg_mr(block->mr->pd, block->memory, block->mr->length, 0);
    if (again) {
        ibv_dereg_mr(again);
    }
    return again != NULL;
}

/* Buffers work without heads, so they do without where memory is short. */
static void add_heads(struct weft_verbs_inbox *inbox, struct bodies *bodies, size_t count)
{
    uint32_t bytes = WEFT_MAX(inbox->usual_bytes, SHORTEST_HEAD_BYTES);
    bytes += -bytes % HEAD_GRAIN;
    const struct weft_verbs_block *heads =
        inbox->split && !inbox->cannot_grow && bytes < inbox->buffer_bytes
            ? weft_verbs_block_add(inbox->adapter, &inbox->blocks, sizeof *heads, count * bytes)
            : NULL;
    if (heads && !leaves_as_much(heads)) {
        weft_verbs_block_remove_latest(inbox->adapter, &inbox->blocks);
        heads = NULL;
    }
    bodies->heads = heads ? heads->memory : bodies->block.memory;
    bodies->head_key = heads ? heads->key : 0;
    bodies->head_bytes = heads ? bytes : 0;
}

static bool add_buffers(struct weft_verbs_inbox *inbox, size_t count)
{
    struct weft_verbs_block *block =
        weft_verbs_block_add(inbox->adapter, &inbox->blocks,
                             sizeof(struct bodies) + count * sizeof(struct weft_verbs_buffer),
                             count * inbox->buffer_bytes);
    if (!block) {
        return false;
    }
    if (inbox->total + count > 1 && !leaves_as_much(block)) {
        weft_verbs_block_remove_latest(inbox->adapter, &inbox->blocks);
        return false;
    }
    struct bodies *bodies = WEFT_CONTAINER_OF(block, struct bodies, block);
    add_heads(inbox, bodies, count);
    for (size_t i = count; i-- > 0;) {
        bodies->buffers[i].bodies = bodies;
        SLIST_INSERT_HEAD(&inbox->idle, &bodies->buffers[i], link);
    }
    inbox->total += (uint32_t)count;
    return true;
}

enum weft_status weft_verbs_inbox_reserve(struct weft_verbs_inbox *inbox, uint32_t count)
{
    count = WEFT_MIN(count, inbox->limit);
    if (count <= inbox->total || (inbox->cannot_grow && inbox->total > 0)) {
        return WEFT_OK;
    }
    uint32_t more = count - inbox->total;
    while (!add_buffers(inbox, more)) {
        WEFT_PROBE("verbs.receive_memory_short");
        inbox->cannot_grow = true;
        if (inbox->total > 0) {
            break;
        }
        if (more == 1) {
            return WEFT_ERR_MEMORY;
        }
        more = (more + 3) / 4;
    }
    return WEFT_OK;
}

struct weft_span weft_verbs_inbox_take(struct weft_verbs_inbox *inbox,
                                       const struct ibv_wc *completion)
{
    struct weft_verbs_buffer *buffer = weft_verbs_work_record(completion);
    SLIST_INSERT_HEAD(&inbox->idle, buffer, link);
    inbox->posted--;
    uint8_t *head = head_of(buffer);
    if (completion->status != IBV_WC_SUCCESS) {
        return (struct weft_span){head, 0};
    }
    inbox->backlog++;
    uint32_t length = completion->byte_len;
    if (length <= buffer->bodies->head_bytes) {
        return (struct weft_span){head, length};
    }
    if (length <= LONGEST_HEAD_BYTES) {
        inbox->usual_bytes = WEFT_MAX(inbox->usual_bytes, length);
    }
    return (struct weft_span){memmove(body_of(inbox, buffer), head, buffer->bodies->head_bytes),
                              length};
}

/* Posts a chain of idle buffers, and returns whether the queue took them all. */
static bool post_some(struct weft_verbs_inbox *inbox)
{
    struct ibv_recv_wr requests[POSTS_PER_CALL];
    struct ibv_sge entries[POSTS_PER_CALL][2];
    enum weft_verbs_work work =
        inbox->srq ? WEFT_VERBS_CONNECTED_RECEIVE : WEFT_VERBS_DATAGRAM_RECEIVE;
    size_t count = 0;
    for (struct weft_verbs_buffer *buffer = SLIST_FIRST(&inbox->idle);
         buffer && count < POSTS_PER_CALL; buffer = SLIST_NEXT(buffer, link), count++) {
        const struct bodies *bodies = buffer->bodies;
        uint32_t head = bodies->head_bytes;
        entries[count][0] = (struct ibv_sge){(uintptr_t)head_of(buffer), head, bodies->head_key};
        entries[count][1] = (struct ibv_sge){(uintptr_t)body_of(inbox, buffer) + head,
                                             inbox->buffer_bytes - head, bodies->block.key};
        requests[count] = (struct ibv_recv_wr){
            .wr_id = weft_verbs_work_id(buffer, work),
            .next = &requests[count + 1],
            .sg_list = &entries[count][head == 0],
            .num_sge = 1 + (head > 0),
        };
    }
    requests[count - 1].next = NULL;

    struct ibv_recv_wr *refused = requests;
    int error = inbox->srq ? ibv_post_srq_recv(inbox->srq, requests, &refused)
                           : ibv_post_recv(inbox->qp, requests, &refused);
    size_t accepted = error ? (size_t)(refused - requests) : count;
    inbox->posted += (uint32_t)accepted;
    while (accepted-- > 0) {
        SLIST_REMOVE_HEAD(&inbox->idle, link);
    }
    return error == 0;
}

void weft_verbs_inbox_refill(struct weft_verbs_inbox *inbox, bool caught_up)
{
    if (inbox->backlog > inbox->total / BACKLOG_SHARE && inbox->total < inbox->limit) {
        WEFT_PROBE("verbs.receive_queue_grows");
        bool ran_dry = inbox->backlog >= inbox->total;
        weft_verbs_inbox_reserve(inbox, (ran_dry ? 4 : 2) * inbox->total);
    }
    if (caught_up) {
        inbox->backlog = 0;
    }
    while (!SLIST_EMPTY(&inbox->idle)) {
        if (!post_some(inbox)) {
            WEFT_PROBE("verbs.repost_failed");
            weft_verbs_retry_later(inbox->adapter);
            return;
        }
    }
}

void weft_verbs_inbox_release(struct weft_verbs_inbox *inbox)
{
    weft_verbs_blocks_release(inbox->adapter, &inbox->blocks);
}
