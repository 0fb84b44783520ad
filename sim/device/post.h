/* Accepts or refuses send requests. */
#ifndef WEFT_DEVICE_POST_H
#define WEFT_DEVICE_POST_H

#include "sim/device/model.h"

/* Refuses one that its queue pair could never take. */
int weft_send_check(struct weft_request *request, const struct weft_send_request *posted);

int weft_call_post_send(struct weft_request *request);

#endif
