/* The connected half of the transport: RC queue pairs on one shared receive queue. */
#ifndef WEFT_VERBS_CONNECTIONS_H
#define WEFT_VERBS_CONNECTIONS_H

#include "core/base/map.h"
#include "transports/verbs/inbox.h"
#include "transports/verbs/outbox.h"

struct weft_verbs_connections {
    struct weft_rdma rdma;
    struct weft_verbs_adapter *adapter;
    struct ibv_srq *srq; /* NULL unless it is running. */
    bool stopped;
    uint32_t inline_bytes;
    /* Sends that no completion is due for. An error would still raise one for each. */
    uint32_t unsignalled;
    struct weft_map by_qp_number;
    TAILQ_HEAD(, weft_rdma_connection) starved; /* Waiting for the outbox. */
    struct weft_verbs_inbox inbox;
    struct weft_verbs_outbox outbox;
};

void weft_verbs_connections_init(struct weft_verbs_connections *connections,
                                 struct weft_verbs_adapter *adapter);

/* These three do nothing unless it is running. */
void weft_verbs_connections_received(struct weft_verbs_connections *connections,
                                     const struct ibv_wc *completion);
void weft_verbs_connections_sent(struct weft_verbs_connections *connections,
                                 const struct ibv_wc *completion);

/* Call after a batch of completions, and when the adapter's retry timer fires. */
void weft_verbs_connections_tend(struct weft_verbs_connections *connections, bool caught_up);

#endif
