/*
 * SimGrid, in C. It holds the platform, finds routes and shares bandwidth among flows. It has one
 * engine for the life of a process, so there is no object to pass around. Private to sim/fabric.
 */
#ifndef WEFT_SIMGRID_H
#define WEFT_SIMGRID_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Returns NULL, or what was wrong, in text that SimGrid's wrapper keeps. Hosts count from 0. */
const char *weft_simgrid_load(const char *path);
uint32_t weft_simgrid_host_count(void);
const char *weft_simgrid_host_name(uint32_t host);

/* Links are numbered from 0 as routes first use them. */
struct weft_simgrid_route {
    const uint32_t *links; /* Valid until the next call. */
    uint32_t count;        /* 0 if there is no route. */
    double latency_s;
};
struct weft_simgrid_route weft_simgrid_find_route(uint32_t from, uint32_t to);

struct weft_simgrid_link {
    double bytes_per_s;
    double latency_s;
    bool shared; /* Otherwise each user gets the whole bandwidth. */
};
struct weft_simgrid_link weft_simgrid_get_link(uint32_t link);
void weft_simgrid_set_bandwidth(uint32_t link, double bytes_per_s);

/* A flow claims a share of each link in proportion to its weight, until it is stopped. */
struct weft_simgrid_flow;
struct weft_simgrid_flow *weft_simgrid_flow_start(uint32_t from, uint32_t to, double weight);
void weft_simgrid_flow_stop(struct weft_simgrid_flow *flow);

/* Finds the max-min fair rates of the flows that there are now. */
void weft_simgrid_share(void);
double weft_simgrid_flow_bytes_per_s(const struct weft_simgrid_flow *flow);

/* Whether any flow was ever started. */
bool weft_simgrid_has_flowed(void);

#ifdef __cplusplus
}
#endif

#endif
