#include "core/fragment/events.h"

#include "core/fragment/packet.h"

const char *const weft_connection_state_names[] = {
    "closed", "connecting", "awaiting_confirmation", "connected", "failed", NULL,
};

static const char *const changes[] = {"registered", "held", "dropped", "deregistered", NULL};
static const char *const reasons[] = {"malformed", "stale", NULL};

WEFT_EVENT_TYPE(weft_fragment_started, "fragment.start", {"rank"}, {"credits"},
                {"receive_descriptors"}, {"registrations"});
WEFT_EVENT_TYPE(weft_fragment_stopped, "fragment.stop", {"descriptors"});
WEFT_EVENT_TYPE(weft_fragment_connection, "fragment.connection", {"peer"},
                {"state", weft_connection_state_names});
WEFT_EVENT_TYPE(weft_fragment_joined, "fragment.join", {"peer"});
WEFT_EVENT_TYPE(weft_fragment_transmitted, "fragment.send", {"peer"}, {"kind", weft_packet_names},
                {"spent"}, {"returned"}, {"bytes"});
WEFT_EVENT_TYPE(weft_fragment_discarded, "fragment.discard", {"peer"}, {"reason", reasons});
WEFT_EVENT_TYPE(weft_fragment_matched, "fragment.match", {"peer"}, {"context"}, {"tag"},
                {"sequence"}, {"length"}, {"delivered"});
WEFT_EVENT_TYPE(weft_fragment_claimed, "fragment.claim", {"peer"}, {"context"}, {"tag"},
                {"sequence"});
WEFT_EVENT_TYPE(weft_fragment_withdrawn, "fragment.withdraw", {"peer"}, {"context"}, {"tag"},
                {"sequence"});
WEFT_EVENT_TYPE(weft_fragment_accepted, "fragment.accept", {"transfer"}, {"peer"}, {"delivered"},
                {"accepted"}, {"region"});
WEFT_EVENT_TYPE(weft_fragment_landed, "fragment.land", {"transfer"}, {"offset"}, {"length"},
                {"region"});
WEFT_EVENT_TYPE(weft_fragment_finished, "fragment.finish", {"transfer"}, {"delivered"}, {"status"});
WEFT_EVENT_TYPE(weft_fragment_region, "fragment.region", {"region"}, {"change", changes},
                {"length"}, {"allocated"});
