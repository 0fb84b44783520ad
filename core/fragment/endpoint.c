/* The records of peers and of their lanes. */
#include "core/fragment/state.h"

struct weft_endpoint *weft_endpoint_get(struct weft_fragment *fragment, uint32_t process)
{
    struct weft_system *system = fragment->system;
    struct weft_endpoint *peer;
    HASH_FIND(hh, fragment->endpoints, &process, sizeof process, peer);
    if (peer || !(peer = weft_calloc(system, 1, sizeof *peer))) {
        return peer;
    }
    peer->fragment = fragment;
    peer->process = process;
    TAILQ_INIT(&peer->queue);
    TAILQ_INIT(&peer->sends);
    TAILQ_INIT(&peer->owed_acks);
    TAILQ_INIT(&peer->inbounds);
    TAILQ_INIT(&peer->recalled);
    HASH_ADD(hh, fragment->endpoints, process, sizeof process, peer);
    if (!WEFT_HASH_ADDED(peer, hh)) {
        weft_free(system, peer);
        return NULL;
    }
    return peer;
}

void weft_endpoint_free_if_unused(struct weft_endpoint *peer)
{
    struct weft_system *system = peer->fragment->system;
    if (peer->references == 0 && peer->state == WEFT_CONNECTION_CLOSED) {
        HASH_DEL(peer->fragment->endpoints, peer);
        weft_free(system, peer);
    }
}

static struct weft_lane *add_lane(struct weft_fragment *fragment, uint64_t key)
{
    struct weft_system *system = fragment->system;
    struct weft_lane *lane = weft_alloc(system, sizeof *lane);
    if (!lane) {
        return NULL;
    }
    uint32_t first = (uint32_t)fragment->settings.first_sequence;
    *lane = (struct weft_lane){.key = key, .next_sent = first, .next_expected = first};
    TAILQ_INIT(&lane->early);
    HASH_ADD(hh, fragment->lanes, key, sizeof key, lane);
    if (!WEFT_HASH_ADDED(lane, hh)) {
        weft_free(system, lane);
        return NULL;
    }
    return lane;
}

struct weft_lane *weft_lane_get(struct weft_endpoint *peer, uint32_t context)
{
    uint64_t key = (uint64_t)context << 32 | peer->process;
    struct weft_lane *lane = peer->latest_lane;
    if (!lane || lane->key != key) {
        HASH_FIND(hh, peer->fragment->lanes, &key, sizeof key, lane);
        peer->latest_lane = lane ? lane : add_lane(peer->fragment, key);
    }
    return peer->latest_lane;
}

void weft_messages_release(struct weft_system *system, struct weft_messages *messages)
{
    struct weft_message *message;
    while ((message = TAILQ_FIRST(messages))) {
        TAILQ_REMOVE(messages, message, link);
        weft_free(system, message);
    }
}

void weft_endpoints_release(struct weft_fragment *fragment)
{
    struct weft_system *system = fragment->system;
    struct weft_lane *lane = fragment->lanes;
    HASH_CLEAR(hh, fragment->lanes);
    while (lane) {
        struct weft_lane *next = lane->hh.next;
        weft_messages_release(system, &lane->early);
        weft_free(system, lane);
        lane = next;
    }
    struct weft_endpoint *peer = fragment->endpoints;
    HASH_CLEAR(hh, fragment->endpoints);
    while (peer) {
        struct weft_endpoint *next = peer->hh.next;
        weft_messages_release(system, &peer->recalled);
        weft_free(system, peer);
        peer = next;
    }
}

void weft_fragment_discard(struct weft_fragment *fragment, uint32_t process,
                           enum weft_discard_reason reason)
{
    if (reason == WEFT_DISCARD_MALFORMED) {
        WEFT_PROBE("fragment.malformed");
        fragment->counters.malformed++;
    } else {
        fragment->counters.stale++;
    }
    weft_observe(fragment->system, WEFT_EVENT(weft_fragment_discarded, process, reason));
}
