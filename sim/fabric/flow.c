#include "sim/fabric/flow.h"

#include <math.h>
#include <stdlib.h>

#include "sim/fabric/simgrid.h"

/*
 * SimGrid finds the rates, at a cost that grows with the number of flows. So among many, it is
 * asked only when this part of them have come or gone, or this part of the time of one of those
 * has passed. Until then a new flow has what its links can spare, so none carries too much.
 */
enum { PATIENCE = 16 };

/* Less than this is not worth another round. */
enum { DEBT_BYTES_MIN = 256 };

struct weft_flows {
    struct weft_fabric *fabric;
    struct weft_task share;
    TAILQ_HEAD(, weft_flow) moving;
    uint32_t count;
    uint32_t changes; /* Since the rates were found. */
};

struct weft_flow {
    struct weft_task end;
    struct weft_flows *flows;
    struct weft_piece *piece;
    weft_flow_ended *ended;
    struct weft_simgrid_flow *claim;
    uint64_t bytes; /* Of this round of sending. */
    double bytes_per_ns;
    double left; /* As of `counted_ns`. */
    uint64_t counted_ns;
    TAILQ_ENTRY(weft_flow) link;
    /* Each link's running totals when this round began. */
    struct mark {
        double fair_ps;
        double taken_ps;
    } marks[];
};

static struct weft_engine *engine_of(const struct weft_flow *flow)
{
    return flow->flows->fabric->engine;
}

static struct weft_link *link_at(const struct weft_flow *flow, uint32_t hop)
{
    return &flow->flows->fabric->links[flow->piece->stream->route->links[hop]];
}

static void set_rate(struct weft_flow *flow, double bytes_per_ns)
{
    for (uint32_t hop = 0; hop < flow->piece->stream->route->hops; hop++) {
        link_at(flow, hop)->flowing_per_ns += bytes_per_ns - flow->bytes_per_ns;
    }
    flow->bytes_per_ns = bytes_per_ns;
}

static double bytes_left(const struct weft_flow *flow)
{
    double elapsed_ns = (double)(engine_of(flow)->now_ns - flow->counted_ns);
    return fmax(flow->left - elapsed_ns * flow->bytes_per_ns, 0);
}

static void send_at_rate(struct weft_flow *flow, double bytes, double bytes_per_ns)
{
    /* What is just over a whole nanosecond is so by rounding. No run lasts as long as the limit. */
    double duration_ns = fmin(fmax(ceil(bytes / bytes_per_ns - 1e-3), 0), 1e18);
    struct weft_engine *engine = engine_of(flow);
    set_rate(flow, bytes_per_ns);
    flow->left = bytes;
    flow->counted_ns = engine->now_ns;
    weft_engine_schedule(engine, &flow->end, engine->now_ns + (uint64_t)duration_ns);
}

static void share(struct weft_task *task)
{
    struct weft_flows *flows = WEFT_CONTAINER_OF(task, struct weft_flows, share);
    weft_simgrid_share();
    struct weft_flow *flow;
    TAILQ_FOREACH(flow, &flows->moving, link) {
        double bytes_per_ns = weft_simgrid_flow_bytes_per_s(flow->claim) / 1e9;
        if (bytes_per_ns != flow->bytes_per_ns) {
            send_at_rate(flow, bytes_left(flow), bytes_per_ns);
        }
    }
    flows->changes = 0;
}

/* With no delay, the rates are still found only once, after all of this instant's changes. */
static void share_within(struct weft_flows *flows, uint64_t delay_ns)
{
    struct weft_engine *engine = flows->fabric->engine;
    uint64_t at_ns = engine->now_ns + delay_ns;
    if (!weft_task_scheduled(&flows->share) || at_ns <= flows->share.at_ns) {
        weft_engine_schedule(engine, &flows->share, at_ns);
    }
}

static int32_t weight_of(const struct weft_flow *flow)
{
    return (int32_t)weft_level_weight(flow->piece->stream->level);
}

static void enter(struct weft_flow *flow, uint64_t bytes)
{
    const struct weft_stream *stream = flow->piece->stream;
    for (uint32_t hop = 0; hop < stream->route->hops; hop++) {
        struct weft_link *link = link_at(flow, hop);
        weft_link_add_flow_weight(link, weft_fabric_now_ps(stream->fabric), weight_of(flow));
        flow->marks[hop] = (struct mark){link->fair_ps, link->taken_ps};
    }
    flow->bytes = bytes;
}

/* What it gets if no other flow leaves any of its share to spare. */
static double least_bytes_per_ns(const struct weft_flow *flow)
{
    double slowest_ps_per_byte = 0;
    for (uint32_t hop = 0; hop < flow->piece->stream->route->hops; hop++) {
        const struct weft_link *link = link_at(flow, hop);
        double sharers = link->shared ? fmax((double)link->flow_weight / weight_of(flow), 1) : 1;
        slowest_ps_per_byte = fmax(slowest_ps_per_byte, link->ps_per_byte * sharers);
    }
    return WEFT_PS_PER_NS / slowest_ps_per_byte;
}

static double spare_bytes_per_ns(const struct weft_flow *flow)
{
    double spare = INFINITY;
    for (uint32_t hop = 0; hop < flow->piece->stream->route->hops; hop++) {
        const struct weft_link *link = link_at(flow, hop);
        double used = link->shared ? link->flowing_per_ns : 0;
        spare = fmin(spare, WEFT_PS_PER_NS / link->ps_per_byte - used);
    }
    return fmax(spare, 0);
}

/* The flow has come or gone. */
static void note_change(const struct weft_flow *flow)
{
    struct weft_flows *flows = flow->flows;
    double bytes_per_ns = fmax(flow->bytes_per_ns, least_bytes_per_ns(flow));
    double duration_ns = fmin((double)flow->piece->wire_bytes / bytes_per_ns, 1e18);
    bool enough = ++flows->changes >= flows->count / PATIENCE;
    share_within(flows, enough ? 0 : (uint64_t)duration_ns / PATIENCE);
}

/*
 * SimGrid does not see packets. Returns the bytes that the flow could not really have sent, since
 * packets had the link: what they took of its share, less whatever of that it had to spare.
 */
static uint64_t leave(struct weft_flow *flow)
{
    const struct weft_stream *stream = flow->piece->stream;
    double debt = 0;
    for (uint32_t hop = 0; hop < stream->route->hops; hop++) {
        struct weft_link *link = link_at(flow, hop);
        weft_link_add_flow_weight(link, weft_fabric_now_ps(stream->fabric), -weight_of(flow));
        double bytes_per_ps = weight_of(flow) / link->ps_per_byte;
        double share = (link->fair_ps - flow->marks[hop].fair_ps) * bytes_per_ps;
        double taken = (link->taken_ps - flow->marks[hop].taken_ps) * bytes_per_ps;
        debt = fmax(debt, fmin(taken, share) - fmax(share - (double)flow->bytes, 0));
    }
    /* The share that packets take leaves flows some, so each round is shorter than the last. */
    return (uint64_t)fmin(debt, 0.999 * (double)flow->bytes);
}

static struct weft_piece *destroy(struct weft_flow *flow)
{
    struct weft_flows *flows = flow->flows;
    struct weft_piece *piece = flow->piece;
    weft_engine_cancel(engine_of(flow), &flow->end);
    weft_simgrid_flow_stop(flow->claim);
    TAILQ_REMOVE(&flows->moving, flow, link);
    flows->count--;
    note_change(flow);
    set_rate(flow, 0);
    free(flow);
    return piece;
}

static void end_round(struct weft_task *task)
{
    struct weft_flow *flow = WEFT_CONTAINER_OF(task, struct weft_flow, end);
    uint64_t debt = leave(flow);
    if (debt >= DEBT_BYTES_MIN) {
        enter(flow, debt);
        send_at_rate(flow, (double)debt, flow->bytes_per_ns);
    } else {
        weft_flow_ended *ended = flow->ended;
        ended(destroy(flow));
    }
}

struct weft_flow *weft_flow_start(struct weft_piece *piece, weft_flow_ended *ended)
{
    const struct weft_stream *stream = piece->stream;
    struct weft_fabric *fabric = stream->fabric;
    if (!fabric->flows) {
        fabric->flows = WEFT_NEW(struct weft_flows);
        fabric->flows->fabric = fabric;
        fabric->flows->share.run = share;
        TAILQ_INIT(&fabric->flows->moving);
    }
    struct weft_flow *flow =
        weft_sim_calloc(1, sizeof *flow + stream->route->hops * sizeof(struct mark));
    flow->end.run = end_round;
    flow->flows = fabric->flows;
    flow->piece = piece;
    flow->ended = ended;
    flow->claim = weft_simgrid_flow_start(stream->from, stream->to, weight_of(flow));
    TAILQ_INSERT_TAIL(&fabric->flows->moving, flow, link);
    fabric->flows->count++;
    enter(flow, piece->wire_bytes);
    send_at_rate(flow, (double)piece->wire_bytes, spare_bytes_per_ns(flow));
    note_change(flow);
    return flow;
}

struct weft_piece *weft_flow_cancel(struct weft_flow *flow, uint64_t *unsent_bytes)
{
    *unsent_bytes = (uint64_t)ceil(bytes_left(flow)) + leave(flow);
    return destroy(flow);
}

void weft_flows_set_bandwidth(struct weft_fabric *fabric, uint32_t link, double bytes_per_s)
{
    fabric->links[link].ps_per_byte = 1e12 / bytes_per_s;
    weft_simgrid_set_bandwidth(link, bytes_per_s);
    if (fabric->flows) {
        share_within(fabric->flows, 0);
    }
}

void weft_flows_destroy(struct weft_fabric *fabric)
{
    if (fabric->flows) {
        weft_engine_cancel(fabric->engine, &fabric->flows->share);
        free(fabric->flows);
    }
}
