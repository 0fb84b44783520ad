#include "sim/fabric/link.h"

#include "sim/engine/memory.h"

/* What a competitor sends in one turn of the link's arbiter: a packet of the largest MTU. */
enum { TURN_BYTES = 4096 };

static uint64_t *queue_of(struct weft_link *link, unsigned level)
{
    if (level == 0) {
        return &link->busy_ps;
    }
    if (!link->levels_ps) {
        link->levels_ps = weft_sim_calloc(WEFT_SERVICE_LEVELS, sizeof *link->levels_ps);
    }
    return &link->levels_ps[level];
}

/* Returns what other levels' queues send while this train does, and holds them back in turn. */
static uint64_t share_with_levels(struct weft_link *link, uint8_t level, uint64_t start_ps,
                                  uint64_t own_ps)
{
    uint64_t others_ps = 0;
    for (unsigned other = 0; other < WEFT_SERVICE_LEVELS; other++) {
        uint64_t *queue_ps = queue_of(link, other);
        if (other != level && *queue_ps > start_ps) {
            uint64_t entitled_ps =
                own_ps * weft_level_weight((uint8_t)other) / weft_level_weight(level);
            others_ps += WEFT_MIN(entitled_ps, *queue_ps - start_ps);
            *queue_ps += own_ps;
        }
    }
    return others_ps;
}

void weft_link_transmit(struct weft_link *link, struct weft_passage *passage, uint64_t bytes,
                        uint8_t level)
{
    uint64_t own_ps = (uint64_t)((double)bytes * link->ps_per_byte);
    uint64_t start_ps = passage->head_ps;
    uint64_t duration_ps = own_ps;
    if (link->shared) {
        uint64_t *queue_ps = queue_of(link, level);
        if (link->flow_weight > 0) {
            double rivals = (double)link->flow_weight / weft_level_weight(level);
            start_ps += (uint64_t)(rivals * TURN_BYTES * link->ps_per_byte);
            duration_ps += (uint64_t)(rivals * (double)own_ps);
            link->taken_ps += (double)own_ps / link->flow_weight;
        }
        start_ps = WEFT_MAX(start_ps, *queue_ps);
        if (link->levels_ps) {
            duration_ps += share_with_levels(link, level, start_ps, own_ps);
        }
        *queue_ps = start_ps + duration_ps;
    }
    passage->head_ps = start_ps;
    passage->tail_ps = WEFT_MAX(passage->tail_ps, start_ps + duration_ps);
}

void weft_link_add_flow_weight(struct weft_link *link, uint64_t now_ps, int32_t weight)
{
    if (link->flow_weight > 0) {
        link->fair_ps += (double)(now_ps - link->counted_ps) / link->flow_weight;
    }
    link->counted_ps = now_ps;
    link->flow_weight += (uint32_t)weight;
}
