/*
 * One direction of a link during one run, and how packets and flows share it. Times are in
 * picoseconds, since a small packet takes less than a nanosecond. Private to sim/fabric.
 */
#ifndef WEFT_LINK_H
#define WEFT_LINK_H

#include <stdint.h>

enum { WEFT_SERVICE_LEVELS = 16, WEFT_PS_PER_NS = 1000 };

struct weft_link {
    double ps_per_byte;
    uint64_t latency_ps;
    uint64_t busy_ps;     /* When service level 0 has sent all that it has queued. */
    uint64_t *levels_ps;  /* The same for each level, once any but 0 has been used. */
    uint32_t flow_weight; /* Of the flows that cross it now. */
    bool shared;
    bool known; /* Whether this has been filled in. */
    /*
     * Running totals for one unit of flow weight: the time on the link that was its fair share,
     * and the part of that which packets took.
     */
    double fair_ps;
    double taken_ps;
    double flowing_per_ns;   /* The bytes that its flows send, at their present rates. */
    uint64_t landed_ps;      /* When the latest short flow that ends with this link arrives. */
    uint64_t counted_ps;     /* When `fair_ps` was last brought up to date. */
    double full_bytes_per_s; /* Before any fault changed it; 0 if none has. */
};

/* When the first and last bits of a train of packets pass some point. */
struct weft_passage {
    uint64_t head_ps;
    uint64_t tail_ps;
};

/* Each service level has twice the weight of the one below, up to level 7. */
static inline uint32_t weft_level_weight(uint8_t level)
{
    return 1U << (level < 7 ? level : 7);
}

/*
 * Queues a train that reaches the link at `*passage`, and sets that to when it leaves the near
 * end. Switches cut through, so the head goes on before the tail has come.
 */
void weft_link_transmit(struct weft_link *link, struct weft_passage *passage, uint64_t bytes,
                        uint8_t level);

/* Brings the running totals up to `now_ps`, and then changes the weight of the flows. */
void weft_link_add_flow_weight(struct weft_link *link, uint64_t now_ps, int32_t weight);

#endif
