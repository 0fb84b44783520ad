/* Receive queues, a queue pair's own and shared ones. */
#ifndef WEFT_DEVICE_RECEIVE_H
#define WEFT_DEVICE_RECEIVE_H

#include "sim/device/explain.h"

int weft_call_create_srq(struct weft_request *request);
int weft_call_modify_srq(struct weft_request *request);
int weft_call_query_srq(struct weft_request *request);
int weft_call_post_srq_recv(struct weft_request *request);
int weft_call_post_recv(struct weft_request *request);
void weft_srq_destroy(struct weft_object *object);

void weft_receive_queue_init(struct weft_receive_queue *queue, uint32_t capacity, uint32_t max_sge);

/* Makes the oldest the responder's `receive`, unless it has one. False if there is none. */
bool weft_receive_take(struct weft_qp *qp);

/* Ends the responder's `receive`. Fill in the completion, and deliver it. */
struct weft_completion *weft_receive_finish(struct weft_qp *qp, enum ibv_wc_status status);

/* Completes it with an error, and explains that. The caller then fails the queue pair. */
void weft_receive_fail(struct weft_qp *qp, enum ibv_wc_status status, const char *why);

/* Ends all that the queue pair holds: with flush errors, or silently. */
void weft_receives_flush(struct weft_qp *qp);
void weft_receives_discard(struct weft_qp *qp);

#endif
