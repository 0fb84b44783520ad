/* What an adapter says of itself and its ports. */
#ifndef WEFT_DEVICE_QUERY_H
#define WEFT_DEVICE_QUERY_H

#include "sim/device/model.h"

int weft_call_query_device(struct weft_request *request);
int weft_call_query_port(struct weft_request *request);
int weft_call_query_gid(struct weft_request *request);
int weft_call_query_pkey(struct weft_request *request);
int weft_call_query_clock(struct weft_request *request);

static inline enum ibv_mtu weft_active_mtu(const struct weft_devices *devices)
{
    return (enum ibv_mtu)(__builtin_ctz(devices->config.mtu) - 7);
}

#endif
