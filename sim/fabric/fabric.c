#include "sim/fabric/fabric.h"

#include <math.h>
#include <stdlib.h>

#include "sim/engine/verdict.h"
#include "sim/fabric/flow.h"
#include "sim/fabric/simgrid.h"

/* Picoseconds in 64 bits last a little over twice as long. */
static const uint64_t longest_run_ns = UINT64_C(100) * 24 * 3600 * 1000000000;

/* For a platform with one host, which has no link to go by: 100 Gb/s. */
static const uint64_t lone_node_bytes_per_s = UINT64_C(12500000000);

struct weft_fabric *weft_fabric_create(struct weft_engine *engine, struct weft_platform *platform,
                                       enum weft_fabric_model model)
{
    struct weft_fabric *fabric = WEFT_NEW(struct weft_fabric);
    fabric->engine = engine;
    fabric->heap = engine->heap;
    fabric->platform = platform;
    fabric->model = model;
    TAILQ_INIT(&fabric->faults);
    fabric->loopback_bytes_per_s = weft_fabric_node_bytes_per_s(fabric, 0);
    return fabric;
}

void weft_fabric_destroy(struct weft_fabric *fabric)
{
    while (!LIST_EMPTY(&fabric->streams)) {
        weft_stream_discard(LIST_FIRST(&fabric->streams));
    }
    weft_faults_clear(fabric);
    weft_flows_destroy(fabric);
    for (size_t i = 0; i < fabric->link_capacity; i++) {
        free(fabric->links[i].levels_ps);
    }
    free(fabric->links);
    free(fabric);
}

const struct weft_route *weft_fabric_route(struct weft_fabric *fabric, uint32_t from, uint32_t to)
{
    const struct weft_route *route = weft_platform_route(fabric->platform, from, to);
    if (route->hops == 0) {
        weft_verdict_refuse(fabric->engine, "the platform has no route from host %s to host %s",
                            weft_simgrid_host_name(from), weft_simgrid_host_name(to));
        return NULL;
    }
    for (uint32_t hop = 0; hop < route->hops; hop++) {
        uint32_t number = route->links[hop];
        WEFT_RESERVE(fabric->links, fabric->link_capacity, (size_t)number + 1);
        if (!fabric->links[number].known) {
            struct weft_simgrid_link link = weft_simgrid_get_link(number);
            fabric->links[number] =
                (struct weft_link){.ps_per_byte = 1e12 / link.bytes_per_s,
                                   .latency_ps = (uint64_t)llround(link.latency_s * 1e12),
                                   .shared = link.shared,
                                   .known = true};
        }
    }
    return route;
}

void weft_fabric_run(struct weft_fabric *fabric, uint64_t limit_ns)
{
    while (weft_engine_step(fabric->engine, WEFT_MIN(limit_ns, longest_run_ns))) {
    }
}

uint64_t weft_fabric_node_bytes_per_s(struct weft_fabric *fabric, uint32_t node)
{
    const struct weft_route *route = weft_platform_hosts(fabric->platform) > 1
                                         ? weft_platform_route(fabric->platform, node, node == 0)
                                         : NULL;
    return route && route->hops > 0
               ? (uint64_t)llround(weft_simgrid_get_link(route->links[0]).bytes_per_s)
               : lone_node_bytes_per_s;
}

void weft_fabric_on_link(struct weft_fabric *fabric,
                         void (*changed)(void *context, uint32_t node, bool up), void *context)
{
    fabric->link_changed = changed;
    fabric->link_context = context;
}
