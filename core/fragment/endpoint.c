/* The records of peers and of their lanes. */
#include "core/fragment/state.h"

struct weft_endpoint *weft_endpoint_get(struct weft_fragment *fragment, uint32_t process)
{
    struct weft_endpoint *peer = weft_map_find(&fragment->endpoints, process);
    if (peer ||
        !(peer = weft_map_add_new(&fragment->endpoints, fragment->system, process, sizeof *peer))) {
        return peer;
    }
    peer->fragment = fragment;
    peer->process = process;
    TAILQ_INIT(&peer->queue);
    TAILQ_INIT(&peer->sends);
    TAILQ_INIT(&peer->owed_acks);
    TAILQ_INIT(&peer->inbounds);
    TAILQ_INIT(&peer->recalled);
    return peer;
}

static void init_lane(const struct weft_fragment *fragment, struct weft_lane *lane)
{
    lane->next_sent = lane->next_expected = (uint32_t)fragment->settings.first_sequence;
    TAILQ_INIT(&lane->early);
}

struct weft_lane *weft_lane_get(struct weft_endpoint *peer, uint32_t context)
{
    struct weft_fragment *fragment = peer->fragment;
    if (!peer->has_lane) {
        peer->has_lane = true;
        peer->lane_context = context;
        init_lane(fragment, &peer->lane);
    }
    if (context == peer->lane_context) {
        return &peer->lane;
    }
    uint64_t key = (uint64_t)context << 32 | peer->process;
    struct weft_lane *lane = weft_map_find(&fragment->lanes, key);
    if (!lane && (lane = weft_map_add_new(&fragment->lanes, fragment->system, key, sizeof *lane))) {
        init_lane(fragment, lane);
    }
    return lane;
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
    struct weft_lane *lane;
    WEFT_MAP_FOREACH(&fragment->lanes, lane) {
        weft_messages_release(system, &lane->early);
    }
    weft_map_release(&fragment->lanes, system);
    struct weft_endpoint *peer;
    WEFT_MAP_FOREACH(&fragment->endpoints, peer) {
        weft_messages_release(system, &peer->lane.early);
        weft_messages_release(system, &peer->recalled);
    }
    weft_map_release(&fragment->endpoints, system);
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
