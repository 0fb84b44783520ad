/* Works through a send queue: starts requests in order, sends them, and retires them. */
#ifndef WEFT_DEVICE_REQUESTER_H
#define WEFT_DEVICE_REQUESTER_H

#include "sim/device/model.h"

void weft_requester_init(struct weft_qp *qp);

/* Does whatever has become possible. It may fail the queue pair. */
void weft_requester_run(struct weft_qp *qp);

/* The same, once the current task has ended. */
void weft_requester_run_soon(struct weft_qp *qp);

#endif
