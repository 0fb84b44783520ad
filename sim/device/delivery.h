/* Places an arriving message in memory, for every type of queue pair. */
#ifndef WEFT_DEVICE_DELIVERY_H
#define WEFT_DEVICE_DELIVERY_H

#include "sim/device/dma.h"
#include "sim/device/wire.h"

enum weft_outcome {
    WEFT_PLACED,
    WEFT_VANISHED, /* Its payload can no longer be read, so it never left the sender. */
    WEFT_NO_RECEIVE,
    WEFT_DENIED,        /* The key does not allow it. */
    WEFT_INVALID,       /* The queue pair does not allow it. */
    WEFT_RECEIVE_SHORT, /* For these two the receive has completed with an error. */
    WEFT_RECEIVE_FAILED,
};

/* Each sets `reason` unless the outcome is WEFT_PLACED or WEFT_VANISHED. */

/* Part of a send, which goes `skip` bytes further into the receive than it is into the message. */
enum weft_outcome weft_deliver_send(struct weft_qp *qp, const struct weft_packet *packet,
                                    struct weft_piece piece, uint32_t skip,
                                    struct weft_reason *reason);

/* Part of a write. With immediate data, its last packet needs a receive. */
enum weft_outcome weft_deliver_write(struct weft_qp *qp, const struct weft_packet *packet,
                                     struct weft_piece piece, struct weft_reason *reason);

/* The memory that a write, read or atomic names, if the queue pair and the key allow `access`. */
enum weft_outcome weft_deliver_locate(const struct weft_qp *qp, const struct weft_work *work,
                                      uint32_t access, struct weft_buffer *buffer,
                                      struct weft_reason *reason);

/* The successful completion of the receive that `packet` has taken. Deliver it. */
struct weft_completion *weft_deliver_finish(struct weft_qp *qp, const struct weft_packet *packet);

#endif
