/*
 * The buffers of one receive queue, whose number follows the traffic.
 *
 * A queue uses its buffers in rotation, so even small messages would soon have touched a page of
 * each. Each buffer therefore starts with a short head, and the heads lie side by side.
 */
#ifndef WEFT_VERBS_INBOX_H
#define WEFT_VERBS_INBOX_H

#include "transports/verbs/adapter.h"

struct weft_verbs_buffer;

/* Set the first group of fields and leave the rest at zero. */
struct weft_verbs_inbox {
    struct weft_verbs_adapter *adapter;
    struct ibv_qp *qp; /* Either this or `srq`. */
    struct ibv_srq *srq;
    uint32_t buffer_bytes;
    uint32_t limit;
    bool split; /* The queue takes two scatter entries. */

    uint32_t total;
    uint32_t posted;
    uint32_t backlog;     /* Arrivals since the completion queue was last found empty. */
    uint32_t usual_bytes; /* The longest message so far that a head could hold. */
    bool cannot_grow;
    SLIST_HEAD(, weft_verbs_buffer) idle;
    struct weft_verbs_blocks blocks;
};

/* Grows towards `count` buffers. WEFT_ERR_MEMORY only if it has none at all. */
enum weft_status weft_verbs_inbox_reserve(struct weft_verbs_inbox *inbox, uint32_t count);

/* The message of a receive completion, empty after an error. It lasts until the next refill. */
struct weft_span weft_verbs_inbox_take(struct weft_verbs_inbox *inbox,
                                       const struct ibv_wc *completion);

/* Posts the idle buffers, with more if the backlog calls for it. Failures are retried later. */
void weft_verbs_inbox_refill(struct weft_verbs_inbox *inbox, bool caught_up);

/* Destroy the queue first. */
void weft_verbs_inbox_release(struct weft_verbs_inbox *inbox);

#endif
