/* The datagram half of the transport: one UD queue pair. */
#ifndef WEFT_VERBS_DATAGRAMS_H
#define WEFT_VERBS_DATAGRAMS_H

#include "core/base/map.h"
#include "transports/verbs/inbox.h"
#include "transports/verbs/outbox.h"

struct weft_verbs_datagrams {
    struct weft_datagram_port port;
    struct weft_verbs_adapter *adapter;
    struct ibv_qp *qp;
    uint32_t inline_bytes;
    bool refused; /* The user is owed a call of `writable`. */
    bool broken;  /* An error completion has stopped the queue pair. */
    struct weft_verbs_inbox inbox;
    struct weft_verbs_outbox outbox;
    struct weft_map routes;
};

/* `datagrams` starts at zero. Close it after a failure too. */
WEFT_MUST_CHECK enum weft_status weft_verbs_datagrams_open(struct weft_verbs_datagrams *datagrams,
                                                           struct weft_verbs_adapter *adapter,
                                                           uint32_t buffers);
void weft_verbs_datagrams_close(struct weft_verbs_datagrams *datagrams);

void weft_verbs_datagrams_received(struct weft_verbs_datagrams *datagrams,
                                   const struct ibv_wc *completion);
void weft_verbs_datagrams_sent(struct weft_verbs_datagrams *datagrams,
                               const struct ibv_wc *completion);

/* Call after a batch of completions, and when the adapter's retry timer fires. */
void weft_verbs_datagrams_tend(struct weft_verbs_datagrams *datagrams, bool caught_up);

#endif
