#include "core/qos/events.h"

static const char *const policies[] = {"noop", "ack", NULL};
static const char *const reasons[] = {"window",    "timer",     "gap", "filled",
                                      "duplicate", "requested", NULL};

WEFT_EVENT_TYPE(weft_qos_event_open, "qos.open", {"opener"}, {"channel"}, {"label"},
                {"policy", policies}, {"window"}, {"limit"});
WEFT_EVENT_TYPE(weft_qos_event_send, "qos.send", {"opener"}, {"channel"}, {"tag"}, {"length"},
                {"label"});
WEFT_EVENT_TYPE(weft_qos_event_segment, "qos.segment", {"opener"}, {"channel"}, {"sequence"});
WEFT_EVENT_TYPE(weft_qos_event_resend, "qos.resend", {"opener"}, {"channel"}, {"sequence"},
                {"label"});
WEFT_EVENT_TYPE(weft_qos_event_acked, "qos.acked", {"opener"}, {"channel"}, {"cumulative"});
WEFT_EVENT_TYPE(weft_qos_event_complete, "qos.complete", {"opener"}, {"channel"}, {"status"});
WEFT_EVENT_TYPE(weft_qos_event_end, "qos.end", {"opener"}, {"channel"}, {"status"});
WEFT_EVENT_TYPE(weft_qos_event_deliver, "qos.deliver", {"opener"}, {"channel"}, {"tag"}, {"length"},
                {"label"});
WEFT_EVENT_TYPE(weft_qos_event_ack, "qos.ack", {"opener"}, {"channel"}, {"reason", reasons},
                {"cumulative"}, {"missing"}, {"label"});
