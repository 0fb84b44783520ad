/* Questions about a port. */
#ifndef WEFT_VERBS_QUERY_H
#define WEFT_VERBS_QUERY_H

#include "sim/verbs/library.h"

/* Leaves the answer in `call->query`. Returns 0 or an errno value. */
int weft_library_query(struct ibv_context *context, enum weft_call_op op, uint32_t port,
                       uint32_t index, struct weft_call *call, struct weft_caller caller);

/* Exported, and used by ibv_devinfo, but in no installed header. `*type` is 1 for RoCE v2. */
int ibv_query_gid_type(struct ibv_context *context, uint8_t port_num, unsigned index,
                       unsigned *type);

#endif
