#include "core/registry/events.h"

static const char *const kinds[] = {"trigger", "subscription", NULL};

WEFT_EVENT_TYPE(weft_event_registry_submit, "registry.submit", {"process"}, {"request"},
                {"command", weft_registry_code_names});
WEFT_EVENT_TYPE(weft_event_registry_complete, "registry.complete", {"process"}, {"request"},
                {"status"});
WEFT_EVENT_TYPE(weft_event_registry_deliver, "registry.deliver", {"process"}, {"id"}, {"status"},
                {"records"});
WEFT_EVENT_TYPE(weft_event_registry_triggered, "registry.triggered", {"process"}, {"id"},
                {"status"});
WEFT_EVENT_TYPE(weft_event_registry_change, "registry.change", {"container"});
WEFT_EVENT_TYPE(weft_event_registry_execute, "registry.execute", {"process"}, {"request"},
                {"command", weft_registry_code_names}, {"status"});
WEFT_EVENT_TYPE(weft_event_registry_reply, "registry.reply", {"process"}, {"request"}, {"status"});
WEFT_EVENT_TYPE(weft_event_registry_notify, "registry.notify", {"process"}, {"id"}, {"kind", kinds},
                {"routed"});
WEFT_EVENT_TYPE(weft_event_registry_fire, "registry.fire", {"process"}, {"id"});
WEFT_EVENT_TYPE(weft_event_registry_end, "registry.end", {"process"}, {"id"}, {"status"});
