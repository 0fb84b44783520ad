/* What the fragment transport lets checkers, aimed faults and traces see. Peers are job ranks. */
#ifndef WEFT_FRAGMENT_EVENTS_H
#define WEFT_FRAGMENT_EVENTS_H

#include "core/base/event.h"

enum weft_connection_state {
    WEFT_CONNECTION_CLOSED,
    WEFT_CONNECTION_CONNECTING,
    WEFT_CONNECTION_AWAITING_CONFIRMATION,
    WEFT_CONNECTION_CONNECTED,
    WEFT_CONNECTION_FAILED,
};

extern const char *const weft_connection_state_names[];

enum weft_region_change {
    WEFT_REGION_REGISTERED,
    WEFT_REGION_HELD,
    WEFT_REGION_DROPPED,
    WEFT_REGION_DEREGISTERED,
};

enum weft_discard_reason { WEFT_DISCARD_MALFORMED, WEFT_DISCARD_STALE };

/* Before its first connection: rank, credits, receive descriptors, registrations */
extern struct weft_event_type weft_fragment_started;
/* After that, at the end: descriptors in use */
extern struct weft_event_type weft_fragment_stopped;
/* peer, state */
extern struct weft_event_type weft_fragment_connection;
/* peer; the detail is two weft_rdma_contacts, of this end and of the other */
extern struct weft_event_type weft_fragment_joined;
/* peer, packet kind, credits spent, credits returned, payload bytes */
extern struct weft_event_type weft_fragment_transmitted;
/* peer, reason */
extern struct weft_event_type weft_fragment_discarded;
/* peer, context, tag, sequence, length, bytes delivered so far; the detail is the weft_operation */
extern struct weft_event_type weft_fragment_matched;
/* A probe took a message out of matching: peer, context, tag, sequence; the detail is its selector
 */
extern struct weft_event_type weft_fragment_claimed;
/* An unmatched message was cancelled: peer, context, tag, sequence */
extern struct weft_event_type weft_fragment_withdrawn;
/* transfer, peer, bytes delivered so far, bytes accepted, region or 0; the same detail */
extern struct weft_event_type weft_fragment_accepted;
/* transfer, offset, length, region that they were written to or 0 */
extern struct weft_event_type weft_fragment_landed;
/* transfer, bytes delivered, status */
extern struct weft_event_type weft_fragment_finished;
/* region, change, length, whether the runtime allocated the memory */
extern struct weft_event_type weft_fragment_region;

#endif
