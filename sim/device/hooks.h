/* Where the device asks the scenario's faults. */
#ifndef WEFT_DEVICE_HOOKS_H
#define WEFT_DEVICE_HOOKS_H

#include "sim/device/model.h"

/* An errno value that has been explained, or 0. Also asks WEFT_CHOICE_FAIL_CALL. */
int weft_hooks_fail_call(struct weft_request *request);

/* If true, its status is set. */
bool weft_hooks_fail_send(struct weft_work *work);

/* If true, the receive that `work` has just taken on `qp` has completed with an error. */
bool weft_hooks_fail_receive(struct weft_qp *qp, const struct weft_work *work);

void weft_hooks_tamper(struct weft_work *work);

#endif
