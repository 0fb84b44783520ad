/* Completion queues and their channels. */
#ifndef WEFT_DEVICE_CQ_H
#define WEFT_DEVICE_CQ_H

#include "sim/device/model.h"

int weft_call_create_channel(struct weft_request *request);
int weft_call_get_cq_event(struct weft_request *request);
int weft_call_create_cq(struct weft_request *request);
int weft_call_resize_cq(struct weft_request *request);
int weft_call_poll_cq(struct weft_request *request);
int weft_call_req_notify_cq(struct weft_request *request);
void weft_cq_destroy(struct weft_object *object);

/* Makes a completion visible, or overruns the queue. Takes `completion`. */
void weft_cq_push(struct weft_cq *cq, struct weft_completion *completion);

/* Removes a queue pair's entries, as mlx5 does when one is reset or destroyed. */
void weft_cq_purge(struct weft_cq *cq, struct weft_qp *qp);

/* Raises IBV_EVENT_CQ_ERR. Its queue pairs fail once the current task has ended. */
void weft_cq_fail(struct weft_cq *cq);

#endif
