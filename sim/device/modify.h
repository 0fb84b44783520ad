/* ibv_modify_qp: which transitions are legal, and which attributes each takes. */
#ifndef WEFT_DEVICE_MODIFY_H
#define WEFT_DEVICE_MODIFY_H

#include "sim/device/model.h"

int weft_call_modify_qp(struct weft_request *request);

#endif
