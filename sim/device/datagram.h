/* Sending and receiving on UD queue pairs. */
#ifndef WEFT_DEVICE_DATAGRAM_H
#define WEFT_DEVICE_DATAGRAM_H

#include "sim/device/wire.h"

void weft_datagram_send(struct weft_qp *qp, struct weft_work *work);
void weft_datagram_arrive(struct weft_qp *qp, const struct weft_packet *packet);

#endif
