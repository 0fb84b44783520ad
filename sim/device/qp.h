/* A queue pair's life: creation, states, failure and destruction. */
#ifndef WEFT_DEVICE_QP_H
#define WEFT_DEVICE_QP_H

#include "sim/device/model.h"

int weft_call_create_qp(struct weft_request *request);
int weft_call_query_qp(struct weft_request *request);
void weft_qp_destroy(struct weft_object *object);

/* Enters a state, with all that follows from it. The transition is legal. */
void weft_qp_enter(struct weft_qp *qp, enum ibv_qp_state state);

static inline void weft_qp_fail(struct weft_qp *qp)
{
    weft_qp_enter(qp, IBV_QPS_ERR);
}

/* After a send has failed. Only RC stops receiving too (InfiniBand specification, "Send Queue
 * Error"). */
static inline void weft_qp_fail_sending(struct weft_qp *qp)
{
    weft_qp_enter(qp, qp->type == IBV_QPT_RC ? IBV_QPS_ERR : IBV_QPS_SQE);
}

/* Fails those that use a broken queue, with IBV_EVENT_QP_FATAL. */
void weft_qp_fail_users(const struct weft_object *queue);

#endif
