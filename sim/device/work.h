/* One posted send: its payload, and its end. */
#ifndef WEFT_DEVICE_WORK_H
#define WEFT_DEVICE_WORK_H

#include "sim/device/keys.h"

static inline const struct ibv_sge *weft_work_sges(const struct weft_work *work)
{
    return (const struct ibv_sge *)(work + 1);
}

/* Only for a datagram. */
static inline struct weft_route *weft_work_route(struct weft_work *work)
{
    return (struct weft_route *)((char *)work + work->bytes) - 1;
}

void weft_work_free(struct weft_work *work);

static inline void weft_work_release(struct weft_work *work)
{
    if (--work->references == 0) {
        weft_work_free(work);
    }
}

/* Its local buffers. If a key is bad: explains that, sets its status and returns false. */
bool weft_work_buffer(struct weft_work *work, struct weft_buffer *buffer);

/* Reads its payload now, rather than when it arrives. */
void weft_work_capture(struct weft_work *work);

/* Takes the first of the send queue off it, with a completion if one is owed. */
void weft_work_retire(struct weft_qp *qp, enum ibv_wc_status status);

/* Empties the send queue, with flush errors or silently. What is on the wire may still arrive. */
void weft_works_abandon(struct weft_qp *qp, bool flush);

#endif
