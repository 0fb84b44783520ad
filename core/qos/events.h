/*
 * What channels report to `observe`. Each event starts with two fields that name the channel: the
 * opener's name, as weft_name_key, and the opener's number for it. Its detail points to the job's
 * key, a uint64_t.
 */
#ifndef WEFT_QOS_EVENTS_H
#define WEFT_QOS_EVENTS_H

#include "core/base/event.h"

/* At the opener. */
extern struct weft_event_type weft_qos_event_open;     /* label, policy, window, resend limit */
extern struct weft_event_type weft_qos_event_send;     /* tag, length, label */
extern struct weft_event_type weft_qos_event_segment;  /* sequence: its first transmission */
extern struct weft_event_type weft_qos_event_resend;   /* sequence, label */
extern struct weft_event_type weft_qos_event_acked;    /* cumulative sequence */
extern struct weft_event_type weft_qos_event_complete; /* status */
extern struct weft_event_type weft_qos_event_end;      /* status */

/* At the acceptor. */
extern struct weft_event_type weft_qos_event_deliver; /* tag, length, label */
extern struct weft_event_type weft_qos_event_ack;     /* reason, cumulative, missing, label */

#endif
