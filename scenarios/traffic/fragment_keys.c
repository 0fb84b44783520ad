#include "scenarios/traffic/fragment_keys.h"

#include <stdlib.h>
#include <string.h>

#include "core/wire/type.h"
#include "scenarios/format/memory.h"

#define FIELD(member) WEFT_FIELD(struct weft_fragment_traffic, member)
#define LIST_FIELD(member) WEFT_LIST_FIELD(struct weft_fragment_traffic, member)

#define LARGEST_BYTES ((uint64_t)4 << 30)
#define LONGEST_NS ((uint64_t)3600 * 1000000000)

enum { MOST_MESSAGES = 1000000000, WIDEST_WINDOW = 1 << 20 };

const char *const weft_send_mode_words[] = {
    "standard", "synchronous", "ready", "buffered", "complete", NULL,
};
static const char *const patterns[] = {"stream", "ping-pong", "ring", "incast", "all-to-all", NULL};
static const char *const probings[] = {"none", "look", "claim", NULL};
static const char *const cancellings[] = {"none", "receives", "sends", NULL};
static const char *const origins[] = {"runtime", "user", NULL};

static const struct weft_key keys[] = {
    {"pattern", &weft_type_word, FIELD(pattern), .fallback = "stream", .words = patterns,
     .help = "Who sends to whom: each of `from` to each of `to`; each of `from` to its partner in "
             "`to` and back; each of `from` to the next; many to one; or all to all."},
    {"from", &weft_type_ranks, FIELD(plan.from), .fallback = "all",
     .help = "The senders; `stream` and `ping-pong` require it."},
    {"to", &weft_type_ranks, FIELD(plan.to), .fallback = "all",
     .help = "The receivers; `stream`, `ping-pong` and `incast` require it."},
    {"size", &weft_type_sizes, FIELD(plan.sizes), .fallback = "8B", .max = LARGEST_BYTES,
     .help = "The length of each message: a size, a list used in turn, or a range."},
    {"count", &weft_type_count, FIELD(plan.count), .fallback = "1", .min = 1, .max = MOST_MESSAGES,
     .help = "Messages from each sender to each of its receivers, or round trips."},
    {"tag", &weft_type_integer, LIST_FIELD(tags), .fallback = "0", .min = INT32_MIN,
     .max = INT32_MAX, .help = "The tag, or a list used in turn; those below -1 are internal."},
    {"mode", &weft_type_word, LIST_FIELD(modes), .fallback = "standard",
     .words = weft_send_mode_words, .help = "The send mode, or a list used in turn."},
    {"interval", &weft_type_duration, FIELD(plan.interval_ns), .fallback = "0ns", .max = LONGEST_NS,
     .help = "Message n to each receiver leaves no sooner than n intervals after the start."},
    {"window", &weft_type_count, FIELD(window), .min = 1, .max = WIDEST_WINDOW,
     .help = "Requests outstanding for each peer; by default as many as hold 1 MiB, from 2 to 16."},
    {"csv", &weft_type_recording, FIELD(plan.recording), .max = LARGEST_BYTES,
     .help = "A file of recorded messages, with the columns time, from, to, size and tag."},
    {"any_source", &weft_type_bool, FIELD(any_source), .fallback = "false",
     .help = "Receives name no sender."},
    {"any_tag", &weft_type_bool, FIELD(any_tag), .fallback = "false",
     .help = "Receives name no tag."},
    {"receive_after", &weft_type_duration, FIELD(receive_after_ns), .fallback = "0ns",
     .max = LONGEST_NS, .help = "How long after the start the first receive is posted."},
    {"receive_interval", &weft_type_duration, FIELD(receive_interval_ns), .fallback = "0ns",
     .max = LONGEST_NS, .help = "Paces receives as `interval` paces sends."},
    {"receive_size", &weft_type_size, FIELD(receive_bytes), .max = LARGEST_BYTES,
     .help = "The room in each receive, if less than is sent; longer messages are truncated."},
    {"probe", &weft_type_word, FIELD(probing), .fallback = "none", .words = probings,
     .help = "Each receive follows a probe, which looks at the message or claims it."},
    {"cancel", &weft_type_word, FIELD(cancelling), .fallback = "none", .words = cancellings,
     .help = "Each of these is cancelled as soon as it starts, and started again if that worked."},
    {"persistent", &weft_type_bool, FIELD(persistent), .fallback = "false",
     .help = "Requests are made once and restarted for each message."},
    {"memory", &weft_type_word, FIELD(memory), .fallback = "runtime", .words = origins,
     .help = "Who allocates the buffers; only the runtime's stay registered between messages."},
    {"attach", &weft_type_size, FIELD(attached_bytes), .max = LARGEST_BYTES,
     .help = "Each sender's space for buffered sends; by default 1 MiB or two messages."},
    {"may_fail", &weft_type_bool, FIELD(may_fail), .fallback = "false",
     .help = "An error, such as a peer's death, ends the traffic with that peer and not the run."},
    {0},
};

static bool given(const struct weft_node *map, const char *key)
{
    return weft_node_get(map, key) != NULL;
}

static int compare_by_receiver(const void *left, const void *right)
{
    const struct weft_route *a = left;
    const struct weft_route *b = right;
    return WEFT_ORDER(weft_plan_pair(a->to, a->from), weft_plan_pair(b->to, b->from));
}

static void list_routes(struct weft_arena *arena, struct weft_fragment_traffic *traffic)
{
    struct weft_route *routes = NULL;
    for (size_t first = 0; first < traffic->plan.recording.count;) {
        const struct weft_recorded *message = traffic->plan.by_pair[first];
        struct weft_route *route = WEFT_APPEND(routes, traffic->route_count);
        *route = (struct weft_route){message->from, message->to,
                                     weft_plan_leg(&traffic->plan, message->from, message->to)};
        for (uint64_t i = 0; i < route->leg.count; i++) {
            route->largest_bytes = WEFT_MAX(route->largest_bytes, route->leg.recorded[i]->bytes);
        }
        traffic->largest_bytes = WEFT_MAX(traffic->largest_bytes, route->largest_bytes);
        first += route->leg.count;
    }
    struct weft_route *by_receiver = weft_arena_alloc(arena, traffic->route_count, sizeof *routes);
    struct weft_route *by_sender = weft_arena_alloc(arena, traffic->route_count, sizeof *routes);
    memcpy(by_sender, routes, traffic->route_count * sizeof *routes);
    memcpy(by_receiver, routes, traffic->route_count * sizeof *routes);
    qsort(by_receiver, traffic->route_count, sizeof *routes, compare_by_receiver);
    traffic->routes[WEFT_SENDING] = by_sender;
    traffic->routes[WEFT_RECEIVING] = by_receiver;
    free(routes);
}

static bool check_partners(struct weft_decoder *decoder,
                           const struct weft_fragment_traffic *traffic, const struct weft_node *map)
{
    if (traffic->plan.from.count != traffic->plan.to.count) {
        return weft_reject(decoder, weft_node_at(map, "to"), "list one partner for each of 'from'",
                           "ping-pong has %u ranks in 'from' but %u in 'to'",
                           traffic->plan.from.count, traffic->plan.to.count);
    }
    for (uint32_t i = 0; i < traffic->plan.to.count; i++) {
        if (weft_members_has(&traffic->plan.from, traffic->plan.to.items[i])) {
            return weft_reject(decoder, weft_node_at(map, "to"), "give each rank one partner",
                               "rank %u is in both 'from' and 'to'", traffic->plan.to.items[i]);
        }
    }
    return true;
}

static bool check_pattern(struct weft_decoder *decoder, struct weft_fragment_traffic *traffic,
                          const struct weft_node *map)
{
    enum weft_pattern pattern = traffic->pattern;
    bool needs_from = pattern == WEFT_PATTERN_STREAM || pattern == WEFT_PATTERN_PING_PONG;
    const char *missing = needs_from && !given(map, "from") ? "from" : NULL;
    if (!missing && (needs_from || pattern == WEFT_PATTERN_INCAST) && !given(map, "to")) {
        missing = "to";
    }
    if (missing) {
        return weft_reject(decoder, map, "name a rank, a list of ranks, or all",
                           "fragment traffic needs '%s'", missing);
    }
    switch (pattern) {
    case WEFT_PATTERN_STREAM:
        break;
    case WEFT_PATTERN_PING_PONG:
        return check_partners(decoder, traffic, map);
    case WEFT_PATTERN_INCAST:
        if (traffic->plan.to.count != 1) {
            return weft_reject(decoder, weft_node_at(map, "to"), "name one rank",
                               "an incast has one receiver");
        }
        break;
    case WEFT_PATTERN_RING:
    case WEFT_PATTERN_ALL_TO_ALL:
        if (given(map, "to") && !(traffic->plan.to.all && traffic->plan.from.all)) {
            return weft_reject(decoder, weft_node_at(map, "to"), "list its members in 'from'",
                               "the pattern %s takes no 'to'", patterns[pattern]);
        }
        traffic->plan.to = traffic->plan.from;
        break;
    }
    return true;
}

static bool check_tags(struct weft_decoder *decoder, const struct weft_fragment_traffic *traffic,
                       const struct weft_node *map)
{
    const struct weft_node *at = weft_node_at(map, "tag");
    for (size_t i = 0; i < traffic->tags.count; i++) {
        if (traffic->tags.items[i] == WEFT_ANY_TAG) {
            return weft_reject(decoder, at, "for a wildcard, write 'any_tag: true'",
                               "no message can have the tag -1");
        }
        if (traffic->tags.items[i] < 0 && traffic->any_tag) {
            return weft_reject(decoder, at, "use tags from 0", "'any_tag' matches no negative tag");
        }
    }
    if (traffic->any_source && !traffic->any_tag &&
        (traffic->tags.count > 1 || traffic->plan.recording.count > 0)) {
        return weft_reject(decoder, weft_node_at(map, "any_source"), "add 'any_tag: true'",
                           "a receive from any source cannot know which tag comes next");
    }
    return true;
}

static bool check_requests(struct weft_decoder *decoder,
                           const struct weft_fragment_traffic *traffic, const struct weft_node *map)
{
    if (traffic->tags.count == 0 || traffic->modes.count == 0) {
        const char *key = traffic->tags.count == 0 ? "tag" : "mode";
        return weft_reject(decoder, weft_node_at(map, key), "give one, or leave the key out",
                           "the list of '%s' is empty", key);
    }
    bool uniform = traffic->plan.sizes.count == 1 && traffic->tags.count == 1 &&
                   traffic->modes.count == 1 && traffic->probing == WEFT_PROBING_NONE &&
                   traffic->cancelling == WEFT_CANCELLING_NONE;
    if (traffic->persistent && !uniform) {
        return weft_reject(decoder, weft_node_at(map, "persistent"),
                           "give one size, tag and mode, and neither 'probe' nor 'cancel'",
                           "persistent requests are the same for every message");
    }
    if (traffic->probing != WEFT_PROBING_NONE && traffic->cancelling != WEFT_CANCELLING_NONE) {
        return weft_reject(decoder, weft_node_at(map, "cancel"), "use two items",
                           "'cancel' cannot be used with 'probe'");
    }
    return true;
}

static bool check_attached(struct weft_decoder *decoder, struct weft_fragment_traffic *traffic,
                           const struct weft_node *map)
{
    for (size_t i = 0; i < traffic->modes.count; i++) {
        traffic->buffered |= traffic->modes.items[i] == WEFT_SEND_BUFFERED;
    }
    if (!given(map, "attach")) {
        traffic->attached_bytes = WEFT_MAX(2 * traffic->largest_bytes, 1 << 20);
    } else if (!traffic->buffered) {
        return weft_reject(decoder, weft_node_at(map, "attach"), "add 'mode: buffered'",
                           "only buffered sends use attached space");
    } else if (traffic->attached_bytes < traffic->largest_bytes) {
        return weft_reject(decoder, weft_node_at(map, "attach"), "attach at least one message",
                           "the longest message would never fit");
    }
    return true;
}

static bool check(struct weft_decoder *decoder, void *value, const struct weft_node *map)
{
    struct weft_fragment_traffic *traffic = value;
    if (!given(map, "receive_size")) {
        traffic->receive_bytes = UINT64_MAX;
    }
    if (!weft_plan_check(decoder, &traffic->plan, map,
                         (const char *[]){"pattern", "tag", "persistent", NULL})) {
        return false;
    }
    if (given(map, "csv")) {
        list_routes(weft_decoder_arena(decoder), traffic);
    } else {
        traffic->largest_bytes = traffic->plan.sizes.count == 0 ? traffic->plan.sizes.max : 0;
        for (size_t i = 0; i < traffic->plan.sizes.count; i++) {
            traffic->largest_bytes = WEFT_MAX(traffic->largest_bytes, traffic->plan.sizes.items[i]);
        }
        if (!check_pattern(decoder, traffic, map)) {
            return false;
        }
    }
    return check_requests(decoder, traffic, map) && check_tags(decoder, traffic, map) &&
           check_attached(decoder, traffic, map);
}

const struct weft_table weft_fragment_traffic_table = {
    .keys = keys,
    .size = sizeof(struct weft_fragment_traffic),
    .check = check,
};

struct walk {
    const struct weft_fragment_traffic *traffic;
    uint32_t rank;
    enum weft_direction direction;
    void (*visit)(void *context, const struct weft_route *route);
    void *context;
};

static uint32_t near_end(const struct walk *walk, const struct weft_route *route)
{
    return walk->direction == WEFT_SENDING ? route->from : route->to;
}

static void walk_recording(const struct walk *walk)
{
    const struct weft_route *routes = walk->traffic->routes[walk->direction];
    size_t count = walk->traffic->route_count;
    size_t first = 0;
    for (size_t past = count; first < past;) {
        size_t middle = first + (past - first) / 2;
        if (near_end(walk, &routes[middle]) < walk->rank) {
            first = middle + 1;
        } else {
            past = middle;
        }
    }
    for (size_t i = first; i < count && near_end(walk, &routes[i]) == walk->rank; i++) {
        walk->visit(walk->context, &routes[i]);
    }
}

static void visit_peer(const struct walk *walk, uint32_t peer)
{
    bool sending = walk->direction == WEFT_SENDING;
    uint32_t from = sending ? walk->rank : peer, to = sending ? peer : walk->rank;
    struct weft_route route = {from,
                               to,
                               {walk->traffic->plan.count, .size_stream = weft_plan_pair(from, to)},
                               walk->traffic->largest_bytes};
    walk->visit(walk->context, &route);
}

void weft_routes_visit(const struct weft_fragment_traffic *traffic, uint32_t rank,
                       enum weft_direction direction,
                       void (*visit)(void *context, const struct weft_route *route), void *context)
{
    struct walk walk = {traffic, rank, direction, visit, context};
    bool sending = direction == WEFT_SENDING;
    if (traffic->pattern == WEFT_PATTERN_PING_PONG) {
        sending = weft_members_has(&traffic->plan.from, rank);
    }
    const struct weft_members *near = sending ? &traffic->plan.from : &traffic->plan.to;
    const struct weft_members *far = sending ? &traffic->plan.to : &traffic->plan.from;
    int64_t place = weft_members_find(near, rank);
    if (place < 0) {
        return;
    }
    if (traffic->plan.recording.count > 0) {
        walk_recording(&walk);
    } else if (traffic->pattern == WEFT_PATTERN_PING_PONG) {
        visit_peer(&walk, far->items[place]);
    } else if (traffic->pattern == WEFT_PATTERN_RING) {
        visit_peer(&walk, far->items[(place + (sending ? 1 : far->count - 1)) % far->count]);
    } else {
        /* Each starts at a different peer. A rank sends to itself only if it is all alone. */
        for (uint32_t i = 0; i < far->count; i++) {
            uint32_t peer = far->items[(place + i) % far->count];
            if (peer != rank || (near->count == 1 && far->count == 1)) {
                visit_peer(&walk, peer);
            }
        }
    }
}

struct weft_planned weft_route_message(const struct weft_fragment_traffic *traffic,
                                       const struct weft_route *route, uint64_t index)
{
    struct weft_recorded message = weft_plan_message(&traffic->plan, route->leg, index);
    return (struct weft_planned){
        .bytes = message.bytes,
        .tag = route->leg.recorded
                   ? message.tag
                   : traffic->tags.items[(uint32_t)index % (uint32_t)traffic->tags.count],
        .mode = traffic->modes.items[(uint32_t)index % (uint32_t)traffic->modes.count],
        .time_ns = message.time_ns,
    };
}
