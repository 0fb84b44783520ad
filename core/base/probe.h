/* Probes name rare situations that some test ought to reach. They only count. */
#ifndef WEFT_PROBE_H
#define WEFT_PROBE_H

#include <stdint.h>

#include "core/base/macros.h"

struct weft_probe {
    const char *name; /* "layer.situation"; several places may share one. */
    uint64_t hits;
};

#define WEFT_PROBE(probe_name)                                                                     \
    do {                                                                                           \
        static struct weft_probe weft_probe_here = {probe_name, 0};                                \
        WEFT_REGISTER(weft_probes, weft_probe_here);                                               \
        weft_probe_hit(&weft_probe_here);                                                          \
    } while (0)

typedef void weft_probe_visitor(const struct weft_probe *probe, void *context);

void weft_probe_hit(struct weft_probe *probe);

/* The hits in this process of every probe with that name. */
uint64_t weft_probe_hits(const char *name);

/* Visits every probe, fired or not. */
void weft_probe_visit(weft_probe_visitor *visit, void *context);

void weft_probe_reset(void);

/* Calls `listener` at each hit from now on; NULL stops that. */
void weft_probe_listen(weft_probe_visitor *listener, void *context);

#endif
