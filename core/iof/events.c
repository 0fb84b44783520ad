#include "core/iof/events.h"

WEFT_EVENT_TYPE(weft_iof_event_send, "iof.send", {"origin"}, {"tag"}, {"offset"}, {"length"},
                {"window"});
WEFT_EVENT_TYPE(weft_iof_event_acked, "iof.acked", {"origin"}, {"tag"}, {"offset"}, {"closed"});
WEFT_EVENT_TYPE(weft_iof_event_attach, "iof.attach", {"origin"}, {"tag"}, {"offset"}, {"proxy"},
                {"sink"});
WEFT_EVENT_TYPE(weft_iof_event_detach, "iof.detach", {"origin"}, {"tag"}, {"offset"}, {"proxy"},
                {"sink"});
WEFT_EVENT_TYPE(weft_iof_event_write, "iof.write", {"origin"}, {"tag"}, {"offset"}, {"length"},
                {"proxy"}, {"sink"});
