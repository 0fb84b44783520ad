/* The platform's routes and links, which it keeps from run to run. Private to sim/fabric. */
#ifndef WEFT_ROUTE_H
#define WEFT_ROUTE_H

#include "sim/fabric/platform.h"

struct weft_route {
    uint32_t hops; /* 0 if there is no route. */
    /* What the route takes beyond its links' latencies, as in zones that go by coordinates. */
    uint64_t extra_latency_ps;
    uint32_t links[]; /* As sim/fabric/simgrid.h numbers them. */
};

/* `from` and `to` differ. */
const struct weft_route *weft_platform_route(struct weft_platform *platform, uint32_t from,
                                             uint32_t to);

/* The hosts of the platform, which may be more than the nodes in use. */
uint32_t weft_platform_hosts(const struct weft_platform *platform);

#endif
