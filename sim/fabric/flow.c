#include "sim/fabric/flow.h"

#include <math.h>
#include <stdlib.h>

#include "sim/fabric/simgrid.h"

/* SimGrid's clock runs only while there are flows, and is brought up to date only when needed. */
struct weft_flows {
    struct weft_fabric *fabric;
    struct weft_task wake;
    uint64_t synced_ns;
    uint32_t moving;
    TAILQ_HEAD(, weft_flow) sent; /* SimGrid has finished these, and their owners do not know. */
};

struct weft_flow {
    struct weft_flows *flows;
    struct weft_piece *piece;
    weft_flow_ended *ended;
    struct weft_simgrid_flow *motion; /* NULL once in `sent`. */
    uint64_t bytes;
    TAILQ_ENTRY(weft_flow) link;
    /* Each link's running totals when this round of sending began. */
    struct mark {
        double fair_ps;
        double taken_ps;
    } marks[];
};

/* Less than this is not worth another round. */
enum { DEBT_BYTES_MIN = 256 };

static void note_sent(void *owner)
{
    struct weft_flow *flow = owner;
    flow->motion = NULL;
    flow->flows->moving--;
    TAILQ_INSERT_TAIL(&flow->flows->sent, flow, link);
}

static void catch_up(struct weft_flows *flows)
{
    uint64_t now_ns = flows->fabric->engine->now_ns;
    if (flows->moving > 0 && now_ns > flows->synced_ns) {
        weft_simgrid_advance(now_ns - flows->synced_ns, note_sent);
    }
    flows->synced_ns = now_ns;
}

/* Call before each change. The new rates are found once, after all of this instant's changes. */
static void prepare_change(struct weft_flows *flows)
{
    catch_up(flows);
    weft_engine_schedule(flows->fabric->engine, &flows->wake, flows->synced_ns);
}

static int32_t weight_of(const struct weft_flow *flow)
{
    return (int32_t)weft_level_weight(flow->piece->stream->level);
}

static struct weft_link *link_at(const struct weft_flow *flow, uint32_t hop)
{
    return &flow->flows->fabric->links[flow->piece->stream->route->links[hop]];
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
    flow->flows->moving++;
    flow->motion = weft_simgrid_flow_start(stream->from, stream->to, bytes, weight_of(flow), flow);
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

static void wake(struct weft_task *task)
{
    struct weft_flows *flows = WEFT_CONTAINER_OF(task, struct weft_flows, wake);
    struct weft_engine *engine = flows->fabric->engine;
    catch_up(flows);
    struct weft_flow *flow;
    while ((flow = TAILQ_FIRST(&flows->sent))) {
        TAILQ_REMOVE(&flows->sent, flow, link);
        uint64_t debt = leave(flow);
        if (debt >= DEBT_BYTES_MIN) {
            enter(flow, debt);
        } else {
            flow->ended(flow->piece);
            free(flow);
        }
    }
    if (flows->moving > 0 && !weft_task_scheduled(task)) {
        uint64_t wait_ns = weft_simgrid_next_end_ns();
        weft_engine_schedule(engine, task, engine->now_ns + WEFT_MAX(wait_ns, 1));
    }
}

struct weft_flow *weft_flow_start(struct weft_piece *piece, weft_flow_ended *ended)
{
    struct weft_fabric *fabric = piece->stream->fabric;
    if (!fabric->flows) {
        fabric->flows = WEFT_NEW(struct weft_flows);
        fabric->flows->fabric = fabric;
        fabric->flows->wake.run = wake;
        TAILQ_INIT(&fabric->flows->sent);
    }
    prepare_change(fabric->flows);
    struct weft_flow *flow =
        weft_sim_calloc(1, sizeof *flow + piece->stream->route->hops * sizeof(struct mark));
    flow->flows = fabric->flows;
    flow->piece = piece;
    flow->ended = ended;
    enter(flow, piece->wire_bytes);
    return flow;
}

struct weft_piece *weft_flow_cancel(struct weft_flow *flow, uint64_t *bytes_left)
{
    struct weft_flows *flows = flow->flows;
    prepare_change(flows);
    *bytes_left = 0;
    if (flow->motion) {
        *bytes_left = weft_simgrid_flow_cancel(flow->motion);
        flows->moving--;
    } else {
        TAILQ_REMOVE(&flows->sent, flow, link);
    }
    *bytes_left += leave(flow);
    struct weft_piece *piece = flow->piece;
    free(flow);
    return piece;
}

void weft_flows_set_bandwidth(struct weft_fabric *fabric, uint32_t link, double bytes_per_s)
{
    if (fabric->flows) {
        prepare_change(fabric->flows);
    }
    fabric->links[link].ps_per_byte = 1e12 / bytes_per_s;
    weft_simgrid_set_bandwidth(link, bytes_per_s);
}

void weft_flows_destroy(struct weft_fabric *fabric)
{
    if (fabric->flows) {
        weft_engine_cancel(fabric->engine, &fabric->flows->wake);
        free(fabric->flows);
    }
}
