/* Works out the replies to a client's next calls without making them. */
#ifndef WEFT_DEVICE_FORESIGHT_H
#define WEFT_DEVICE_FORESIGHT_H

#include "sim/device/client.h"

enum { WEFT_FORESIGHT_QUEUES = 12 };

/* What the calls foreseen so far will have done. Zero `count` before the first. */
struct weft_foresight {
    size_t count;
    struct weft_foreseen_change {
        const void *queue;
        int32_t entries;
    } changes[WEFT_FORESIGHT_QUEUES];
};

/*
 * Turns a request's header, with a send's first record, into the reply that weft_client_call will
 * give, if nothing happens but the calls foreseen before it. A receive is taken to be well formed,
 * and a send to be made with a lead. False if the reply is not certain or has a body of more than
 * `room` bytes, or if the call would affect more than its own queue; `foresight` is then of no
 * further use.
 */
bool weft_client_foresee(struct weft_client *client, struct weft_foresight *foresight,
                         struct weft_call *call, size_t room);

#endif
