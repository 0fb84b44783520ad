/* The receiving side of RC and UC: sequence numbers, execution and answers. */
#ifndef WEFT_DEVICE_RESPONDER_H
#define WEFT_DEVICE_RESPONDER_H

#include "sim/device/wire.h"

/* `qp` is in a state to receive, and `packet` is a request from its peer's port. */
void weft_responder_arrive(struct weft_qp *qp, const struct weft_packet *packet,
                           struct weft_piece piece);

#endif
