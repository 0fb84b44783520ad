/* The counters that the fragment transport's checker keeps. */
#include "scenarios/format/counter.h"

WEFT_SIMULATED_COUNTER(connections, "fragment.connections",
                       "Ends of connections that came up: two for each pair of ranks.");
WEFT_SIMULATED_COUNTER(registrations, "fragment.registrations",
                       "Regions that were registered for rendezvous transfers.");
WEFT_SIMULATED_COUNTER(malformed, "fragment.malformed",
                       "Packets that were dropped because they made no sense.");
WEFT_SIMULATED_COUNTER(stale, "fragment.stale",
                       "Packets that were dropped because they came twice, or too late.");
