/* A completion's way from its work queue to its completion queue, where it may be held up. */
#ifndef WEFT_DEVICE_COMPLETION_H
#define WEFT_DEVICE_COMPLETION_H

#include "sim/device/model.h"

/* One that frees `slots` of `*occupied` when polled. Fill in the rest, then pass it on. */
static inline struct weft_completion *weft_completion_new(struct weft_qp *qp, uint32_t *occupied,
                                                          uint32_t slots, uint64_t wr_id,
                                                          enum ibv_wc_status status)
{
    struct weft_completion *completion = weft_heap_take(qp->devices->heap, sizeof *completion);
    completion->qp = qp;
    completion->occupied = occupied;
    completion->slots = slots;
    completion->receive = false;
    completion->solicited = false;
    completion->polled.wc = (struct ibv_wc){.wr_id = wr_id, .status = status, .qp_num = qp->number};
    return completion;
}

static inline void weft_completion_free(struct weft_completion *completion)
{
    *completion->occupied -= completion->slots;
    weft_heap_give(completion->qp->devices->heap, completion, sizeof *completion);
}

/* Now or later, but after the earlier ones of its work queue. */
void weft_completion_deliver(struct weft_completion *completion);

/* Lets those that are held up appear at once. */
void weft_completions_release(struct weft_qp *qp);

/* Drops all of the queue pair's that have not been polled. */
void weft_completions_discard(struct weft_qp *qp);

#endif
