/* The network transport, on whichever libibverbs is linked. */
#ifndef WEFT_VERBS_H
#define WEFT_VERBS_H

#include "core/base/datagram.h"
#include "core/base/loop.h"
#include "core/base/rdma.h"
#include "core/base/text.h"

struct weft_verbs;

/* Zero gives every default. */
struct weft_verbs_options {
    const char *device; /* Default: the first with an active port, InfiniBand before Ethernet. */
    uint32_t port;      /* From 1. Default: the first that is active. */
    /* Default: none on InfiniBand, which goes by LID; on Ethernet, an IPv4 RoCEv2 GID. */
    bool gid_chosen;
    uint32_t gid_index;
    /* Datagram receive buffers to begin with; more follow the traffic. A process that many others
     * write to unasked, such as the launcher, should ask for as many as can arrive in a burst. */
    uint32_t datagram_buffers;
};

/*
 * Opens a port and adds a poller and a watch to `loop`. On failure nothing is left open, and a
 * line without its newline is appended to `why`, which may be NULL.
 *
 * WEFT_ERR_NO_DEVICE  No device, port or GID fits the options.
 * WEFT_ERR_MEMORY     Memory, or locked memory, ran out.
 * WEFT_ERR_TRANSPORT  The device refused something else.
 */
WEFT_MUST_CHECK enum weft_status weft_verbs_open(struct weft_loop *loop,
                                                 const struct weft_verbs_options *options,
                                                 struct weft_verbs **verbs, struct weft_text *why);

/*
 * Drops whatever is in flight. The connected half must be stopped and its regions deregistered.
 * Call it from a timer, a deferred call or outside the loop, not from the transport's callbacks.
 * `verbs` may be NULL.
 */
void weft_verbs_close(struct weft_verbs *verbs);

/* The two halves, which last until the transport closes. */
struct weft_datagram_port *weft_verbs_datagram_port(struct weft_verbs *verbs);
struct weft_rdma *weft_verbs_rdma(struct weft_verbs *verbs);

/*
 * Datagrams that have not left yet. A process whose last words matter closes once this is 0. It
 * may poll, and makes their leaving wake the loop.
 */
unsigned weft_verbs_datagrams_unsent(struct weft_verbs *verbs);

#endif
