/* Each process's transport endpoint. */
#include "core/p2p/state.h"

/* A new record is neither added nor removed, which is the same as having none. */
static enum weft_status record_all(struct weft_p2p *p2p, const uint32_t *processes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!weft_map_find(&p2p->peers, processes[i]) &&
            !weft_map_add_new(&p2p->peers, p2p->system, processes[i], sizeof(struct weft_peer))) {
            return WEFT_ERR_MEMORY;
        }
    }
    return WEFT_OK;
}

/* `endpoints` is all NULL, since the transport leaves alone the slots that it cannot fill. */
static enum weft_status add(struct weft_p2p *p2p, const uint32_t *processes, size_t count,
                            struct weft_endpoint **endpoints)
{
    struct weft_matching_transport *transport = p2p->transport;
    enum weft_status status = transport->ops->add_peers(transport, processes, count, endpoints);
    if (status != WEFT_OK) {
        return status;
    }
    for (size_t i = 0; i < count && status == WEFT_OK; i++) {
        if (!endpoints[i]) {
            WEFT_PROBE("p2p.unreachable_peer");
            status = WEFT_ERR_UNREACHABLE;
        }
    }
    if (status == WEFT_OK) {
        status = record_all(p2p, processes, count);
    }
    for (size_t i = 0; i < count && status == WEFT_OK; i++) {
        struct weft_peer *peer = weft_map_find(&p2p->peers, processes[i]);
        if (!peer->endpoint) {
            peer->endpoint = endpoints[i];
            peer->removed = false;
            endpoints[i] = NULL;
        }
    }
    transport->ops->remove_peers(transport, endpoints, count);
    return status;
}

enum weft_status weft_p2p_add_peers(struct weft_p2p *p2p, const uint32_t *processes, size_t count)
{
    if (count == 0) {
        return WEFT_OK;
    }
    if (p2p->refusal == WEFT_ERR_CLOSED) {
        return WEFT_ERR_CLOSED;
    }
    struct weft_endpoint **endpoints = weft_calloc(p2p->system, count, sizeof *endpoints);
    if (!endpoints) {
        return WEFT_ERR_MEMORY;
    }
    enum weft_status status = add(p2p, processes, count, endpoints);
    weft_free(p2p->system, endpoints);
    return status;
}

static void give_back(struct weft_p2p *p2p, struct weft_peer *peer)
{
    p2p->transport->ops->remove_peers(p2p->transport, &peer->endpoint, 1);
    peer->endpoint = NULL;
    peer->removed = true;
}

enum weft_status weft_p2p_remove_peers(struct weft_p2p *p2p, const uint32_t *processes,
                                       size_t count)
{
    enum weft_status status = record_all(p2p, processes, count);
    for (size_t i = 0; i < count && status == WEFT_OK; i++) {
        const struct weft_peer *peer = weft_map_find(&p2p->peers, processes[i]);
        if (peer->pending > 0) {
            WEFT_PROBE("p2p.peer_busy");
            status = WEFT_ERR_BUSY;
        }
    }
    for (size_t i = 0; i < count && status == WEFT_OK; i++) {
        give_back(p2p, weft_map_find(&p2p->peers, processes[i]));
    }
    return status;
}

enum weft_status weft_peer_use(struct weft_communicator *communicator, int32_t rank,
                               struct weft_peer **used)
{
    struct weft_p2p *p2p = communicator->p2p;
    uint32_t process = weft_communicator_process(communicator, (uint32_t)rank);
    struct weft_peer *peer = weft_map_find(&p2p->peers, process);
    if (!peer || !peer->endpoint) {
        struct weft_endpoint *endpoint = NULL;
        enum weft_status status =
            peer && peer->removed ? WEFT_ERR_UNREACHABLE : add(p2p, &process, 1, &endpoint);
        if (status != WEFT_OK) {
            return status;
        }
        peer = weft_map_find(&p2p->peers, process);
    }
    *used = peer;
    return WEFT_OK;
}

void weft_peers_release(struct weft_p2p *p2p)
{
    struct weft_peer *peer;
    WEFT_MAP_FOREACH(&p2p->peers, peer) {
        give_back(p2p, peer);
    }
    weft_map_release(&p2p->peers, p2p->system);
}
