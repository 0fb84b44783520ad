/* One rank's side of the messages to one peer, from one peer, or from any: a window of requests. */
#ifndef WEFT_TRAFFIC_FRAGMENT_FLOW_H
#define WEFT_TRAFFIC_FRAGMENT_FLOW_H

#include "core/p2p/p2p.h"
#include "scenarios/traffic/fragment_keys.h"
#include "scenarios/traffic/kind.h"

/* What a rank's flows share. */
struct weft_flow_group {
    struct weft_part *part;
    const struct weft_fragment_traffic *traffic;
    struct weft_p2p *p2p;
    struct weft_communicator *communicator; /* Of the whole job. */
    size_t unfinished;                      /* The part is done when this reaches 0. */
    bool halted;                            /* The run has failed, or is over. */
    bool incomplete;                        /* A flow has ended early, as `may_fail` allows. */
    uint64_t *messages;
    uint64_t *bytes;
    uint64_t *truncated;
    uint64_t *cancelled;
    uint64_t *failed;
};

/* A route, and how many of its messages have been dealt with. */
struct weft_course {
    struct weft_route route;
    uint64_t done;
};

/* Set the first group of fields and leave the rest at zero. */
struct weft_flow {
    struct weft_flow_group *group;
    enum weft_direction direction;
    struct weft_course *courses; /* By sender. Only a receive from any source has several. */
    size_t course_count;
    struct weft_flow *partner; /* In a ping-pong, the other direction. */
    bool serves;               /* This rank sends first. */

    uint64_t total;
    uint64_t started;
    uint64_t retired;
    uint64_t buffer_bytes;
    uint32_t window;
    bool finished;
    bool gave_up;
    uint64_t last_sent_ns;
    uint64_t backoff_ns;
    struct weft_slot *slots;
    uint8_t *buffers;
    struct weft_request *probe;
    struct weft_timer timer;
};

/* Allocates its buffers. False if that failed the run. */
bool weft_flow_prepare(struct weft_flow *flow);

/* Starts and retires whatever it can; its requests and its timer then keep it going. */
void weft_flow_pump(struct weft_flow *flow);

void weft_flow_describe(const struct weft_flow *flow, struct weft_text *text);
void weft_flow_release(struct weft_flow *flow);

#endif
