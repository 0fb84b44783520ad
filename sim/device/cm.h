/* The connection manager: what the kernel does for librdmacm, which moves queue pairs itself. */
#ifndef WEFT_DEVICE_CM_H
#define WEFT_DEVICE_CM_H

#include "sim/device/model.h"

int weft_call_cm_create_channel(struct weft_request *request);
int weft_call_cm_get_event(struct weft_request *request);
int weft_call_cm_create_id(struct weft_request *request);
int weft_call_cm_migrate(struct weft_request *request);
int weft_call_cm_bind(struct weft_request *request);
int weft_call_cm_resolve_address(struct weft_request *request);
int weft_call_cm_resolve_route(struct weft_request *request);
int weft_call_cm_listen(struct weft_request *request);
int weft_call_cm_join(struct weft_request *request);
int weft_call_cm_connect(struct weft_request *request);
int weft_call_cm_accept(struct weft_request *request);
int weft_call_cm_establish(struct weft_request *request);
int weft_call_cm_reject(struct weft_request *request);
int weft_call_cm_notify(struct weft_request *request);
int weft_call_cm_disconnect(struct weft_request *request);

void weft_cm_id_destroy(struct weft_object *object);
void weft_cm_channel_destroy(struct weft_object *object);

/* Tells the ids that are bound to a failed adapter. */
void weft_cm_remove_adapter(struct weft_adapter *adapter);

/* "is listening", and so on; NULL if the id explains no wait. */
const char *weft_cm_wait_of(const struct weft_object *object);

/* Frees the messages that were to be sent again. */
void weft_cm_release(struct weft_devices *devices);

#endif
