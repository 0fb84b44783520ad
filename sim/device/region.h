/* Memory regions and memory windows. */
#ifndef WEFT_DEVICE_REGION_H
#define WEFT_DEVICE_REGION_H

#include "sim/device/explain.h"

int weft_call_reg_mr(struct weft_request *request);
int weft_call_rereg_mr(struct weft_request *request);
int weft_call_alloc_mw(struct weft_request *request);
void weft_region_destroy(struct weft_object *object);

/* Executes IBV_WR_BIND_MW. On failure nothing has changed. */
bool weft_window_bind(const struct weft_qp *qp, const struct weft_send_request *request,
                      struct weft_reason *reason);

/* Executes a local or remote invalidation that comes through `qp`. */
bool weft_window_invalidate(const struct weft_qp *qp, uint32_t rkey, struct weft_reason *reason);

/* Unbinds the type 2 windows of a queue pair that is going away. */
void weft_windows_unbind(const struct weft_qp *qp);

#endif
