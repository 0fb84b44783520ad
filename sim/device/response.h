/* What an RC requester makes of acknowledgements, refusals and returning data. */
#ifndef WEFT_DEVICE_RESPONSE_H
#define WEFT_DEVICE_RESPONSE_H

#include "sim/device/wire.h"

/* `packet` answers a request of `qp` that is still in its send queue. */
void weft_response_arrive(struct weft_qp *qp, const struct weft_packet *packet,
                          struct weft_piece piece);

#endif
