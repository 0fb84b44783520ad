/* Events that a process reads from a descriptor: asynchronous ones, and a channel's. */
#ifndef WEFT_DEVICE_ASYNC_H
#define WEFT_DEVICE_ASYNC_H

#include "sim/device/model.h"

void weft_notices_init(struct weft_notices *notices, struct weft_client *client, int descriptor);

/* `object` is NULL for an event of a port or of the device. */
void weft_notices_add(struct weft_notices *notices, struct weft_object *object, uint32_t type,
                      int32_t detail);

/* Puts the oldest in the reply. EAGAIN if there is none. */
int weft_notices_take(struct weft_notices *notices, struct weft_call *call);

/* What the one after the `skipped` oldest is about, or NULL. */
struct weft_object *weft_notices_peek(const struct weft_notices *notices, uint32_t skipped);

/* Moves those about `object` to another queue, or drops them if `to` is NULL. */
void weft_notices_move(struct weft_notices *notices, struct weft_notices *to,
                       struct weft_object *object);
void weft_notices_clear(struct weft_notices *notices);

/* Raises an event about a queue pair, completion queue or shared receive queue. */
void weft_async_raise(struct weft_object *object, enum ibv_event_type type);

/* Raises one on each of the adapter's contexts, and returns how many there are. */
uint32_t weft_async_broadcast(struct weft_adapter *adapter, enum ibv_event_type type,
                              uint32_t port);

/* Sets both causes of a port being down, and returns how many events that raised. */
uint32_t weft_async_set_ports(struct weft_adapter *adapter, uint8_t ports_down, bool link_down);

static inline bool weft_port_active(const struct weft_adapter *adapter, uint32_t port)
{
    return !adapter->link_down && !(adapter->ports_down >> port & 1);
}

#endif
