/* Device contexts, and the simplest things in them: protection domains and address handles. */
#ifndef WEFT_DEVICE_CONTEXT_H
#define WEFT_DEVICE_CONTEXT_H

#include "sim/device/model.h"

int weft_call_get_device_list(struct weft_request *request);
int weft_call_open_device(struct weft_request *request);
int weft_call_close_device(struct weft_request *request);
int weft_call_get_async_event(struct weft_request *request);
int weft_call_alloc_pd(struct weft_request *request);
int weft_call_create_ah(struct weft_request *request);

/*
 * The caller's own stand-in for a context or protection domain that it got through fork, which
 * keeps the original's handle as its cookie. NULL if the adapter has no room.
 */
struct weft_object *weft_context_inherit(const struct weft_request *request,
                                         const struct weft_object *original);

void weft_context_destroy(struct weft_object *object);
void weft_ah_destroy(struct weft_object *object);

/* For an object that holds nothing. */
void weft_plain_destroy(struct weft_object *object);

#endif
