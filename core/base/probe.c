#include "core/base/probe.h"

#include <string.h>

WEFT_REGISTERED_DECLARE(weft_probes, struct weft_probe);

static weft_probe_visitor *current_listener;
static void *listener_context;

void weft_probe_hit(struct weft_probe *probe)
{
    probe->hits++;
    if (current_listener) {
        current_listener(probe, listener_context);
    }
}

uint64_t weft_probe_hits(const char *name)
{
    uint64_t hits = 0;
    WEFT_REGISTERED_FOREACH(weft_probes, struct weft_probe, probe) {
        if (strcmp(probe->name, name) == 0) {
            hits += probe->hits;
        }
    }
    return hits;
}

void weft_probe_visit(weft_probe_visitor *visit, void *context)
{
    WEFT_REGISTERED_FOREACH(weft_probes, struct weft_probe, probe) {
        visit(probe, context);
    }
}

void weft_probe_reset(void)
{
    WEFT_REGISTERED_FOREACH(weft_probes, struct weft_probe, probe) {
        probe->hits = 0;
    }
}

void weft_probe_listen(weft_probe_visitor *listener, void *context)
{
    current_listener = listener;
    listener_context = context;
}
