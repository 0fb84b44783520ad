#include "transports/verbs/inbox.h"

#include <string.h>

#include "core/base/probe.h"

enum { HEAD_BYTES = 320, POSTS_PER_CALL = 16, BACKLOG_SHARE = 2 };

struct weft_verbs_buffer {
    uint8_t *head;
    uint8_t *body; /* Has room for the whole message; the adapter skips its first HEAD_BYTES. */
    uint32_t key;
    SLIST_ENTRY(weft_verbs_buffer) link;
};

struct buffer_block {
    struct weft_verbs_block block;
    struct weft_verbs_buffer buffers[];
};

static uint32_t head_bytes(const struct weft_verbs_inbox *inbox)
{
    return inbox->split && inbox->buffer_bytes > HEAD_BYTES ? HEAD_BYTES : 0;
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

static bool add_buffers(struct weft_verbs_inbox *inbox, size_t count)
{
    size_t head = head_bytes(inbox);
    struct weft_verbs_block *block =
        weft_verbs_block_add(inbox->adapter, &inbox->blocks,
                             sizeof(struct buffer_block) + count * sizeof(struct weft_verbs_buffer),
                             count * (head + inbox->buffer_bytes));
    if (!block) {
        return false;
    }
    if (inbox->total + count > 1 && !leaves_as_much(block)) {
        weft_verbs_block_remove_latest(inbox->adapter, &inbox->blocks);
        return false;
    }
    struct weft_verbs_buffer *buffers =
        WEFT_CONTAINER_OF(block, struct buffer_block, block)->buffers;
    for (size_t i = count; i-- > 0;) {
        buffers[i] = (struct weft_verbs_buffer){
            .head = block->memory + i * head,
            .body = block->memory + count * head + i * inbox->buffer_bytes,
            .key = block->key,
        };
        SLIST_INSERT_HEAD(&inbox->idle, &buffers[i], link);
    }
    inbox->total += (uint32_t)count;
    return true;
}

enum weft_status weft_verbs_inbox_reserve(struct weft_verbs_inbox *inbox, uint32_t count)
{
    count = WEFT_MIN(count, inbox->limit);
    if (count <= inbox->total || inbox->cannot_grow) {
        return WEFT_OK;
    }
    uint32_t more = count - inbox->total;
    while (!add_buffers(inbox, more)) {
        WEFT_PROBE("verbs.receive_memory_short");
        if (inbox->total > 0) {
            inbox->cannot_grow = true;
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
    if (completion->status != IBV_WC_SUCCESS) {
        return (struct weft_span){buffer->head, 0};
    }
    inbox->backlog++;
    uint32_t head = head_bytes(inbox);
    if (completion->byte_len <= head) {
        return (struct weft_span){buffer->head, completion->byte_len};
    }
    memcpy(buffer->body, buffer->head, head);
    return (struct weft_span){buffer->body, completion->byte_len};
}

/* Posts a chain of idle buffers, and returns whether the queue took them all. */
static bool post_some(struct weft_verbs_inbox *inbox)
{
    struct ibv_recv_wr requests[POSTS_PER_CALL];
    struct ibv_sge entries[POSTS_PER_CALL][2];
    enum weft_verbs_work work =
        inbox->srq ? WEFT_VERBS_CONNECTED_RECEIVE : WEFT_VERBS_DATAGRAM_RECEIVE;
    uint32_t head = head_bytes(inbox);
    size_t count = 0;
    for (struct weft_verbs_buffer *buffer = SLIST_FIRST(&inbox->idle);
         buffer && count < POSTS_PER_CALL; buffer = SLIST_NEXT(buffer, link), count++) {
        entries[count][0] = (struct ibv_sge){(uintptr_t)buffer->head, head, buffer->key};
        entries[count][1] = (struct ibv_sge){(uintptr_t)buffer->body + head,
                                             inbox->buffer_bytes - head, buffer->key};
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
