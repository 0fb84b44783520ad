/* What forwarding lets others observe. `origin` and `proxy` are weft_name_key of a name. */
#ifndef WEFT_IOF_EVENTS_H
#define WEFT_IOF_EVENTS_H

#include "core/base/event.h"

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
