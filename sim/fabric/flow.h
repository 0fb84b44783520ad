/* Bulk transfers, whose rates SimGrid works out. Private to sim/fabric. */
#ifndef WEFT_FLOW_H
#define WEFT_FLOW_H

#include "sim/fabric/state.h"

typedef void weft_flow_ended(struct weft_piece *piece);

/* Sends a piece's bytes over its stream's route. `ended` is called once the last has left. */
struct weft_flow *weft_flow_start(struct weft_piece *piece, weft_flow_ended *ended);

/* Frees it without a call, and returns its piece and how many bytes had not left. */
struct weft_piece *weft_flow_cancel(struct weft_flow *flow, uint64_t *unsent_bytes);

/* Changes a link's bandwidth, for packets and flows, from now on. */
void weft_flows_set_bandwidth(struct weft_fabric *fabric, uint32_t link, double bytes_per_s);

/* Once every flow has ended or been cancelled. */
void weft_flows_destroy(struct weft_fabric *fabric);

#endif
