/* The forwarding service: one, in the launcher, routes every stream to its sinks. */
#ifndef WEFT_IOF_SERVICE_H
#define WEFT_IOF_SERVICE_H

#include "core/base/text.h"
#include "core/iof/iof.h"

struct weft_iof_service;

/* Takes the control slot WEFT_CONTROL_IOF_SERVICE. Error: WEFT_ERR_MEMORY. */
WEFT_MUST_CHECK enum weft_status weft_iof_service_create(const struct weft_iof_config *config,
                                                         struct weft_iof_service **service);

/* `service` may be NULL. Not from within `failed`. */
void weft_iof_service_destroy(struct weft_iof_service *service);

const struct weft_iof_counters *weft_iof_service_counters(const struct weft_iof_service *service);

/* Appends a line for each sink that owes an acknowledgement. */
void weft_iof_service_describe(const struct weft_iof_service *service, struct weft_text *text);

#endif
