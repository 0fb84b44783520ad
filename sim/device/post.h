/* Accepts or refuses send requests. */
#ifndef WEFT_DEVICE_POST_H
#define WEFT_DEVICE_POST_H

#include "sim/device/model.h"

int weft_call_post_send(struct weft_request *request);

#endif
