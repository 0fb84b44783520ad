/* What forwarding lets others observe. `origin` and `proxy` are weft_name_key of a name. */
#ifndef WEFT_IOF_EVENTS_H
#define WEFT_IOF_EVENTS_H

#include "core/base/event.h"

/* Reports an event about a stream. Its detail points to the job's key, a uint64_t. */
#define WEFT_IOF_OBSERVE(config, event_type, stream, ...)                                          \
    weft_observe((config)->control->loop->system,                                                  \
                 &(struct weft_event){&(event_type),                                               \
                                      {weft_name_key((stream).origin), (stream).tag, __VA_ARGS__}, \
                                      &(config)->job_key})

/* "iof.send": origin, tag, offset, length, window. A source sends bytes, or with none its end. */
extern struct weft_event_type weft_iof_event_send;
/* "iof.acked": origin, tag, offset, closed. A source takes an acknowledgement. */
extern struct weft_event_type weft_iof_event_acked;
/* "iof.attach" and "iof.detach": origin, tag, offset, proxy, sink. In the service. */
extern struct weft_event_type weft_iof_event_attach;
extern struct weft_event_type weft_iof_event_detach;
/* "iof.write": origin, tag, offset, length, proxy, sink. A sink takes bytes, or with none the end.
 */
extern struct weft_event_type weft_iof_event_write;

#endif
