#include "core/job/router.h"

#include "core/base/probe.h"
#include "core/job/tree.h"

enum peer_state {
    PEER_UNKNOWN, /* Nobody has needed its address yet. */
    PEER_SOUGHT,
    PEER_FOUND,
    PEER_RETIRED,
    PEER_DEAD,
};

struct weft_router_peer {
    STAILQ_ENTRY(weft_router_peer) link;
    struct weft_name name;
    enum peer_state state;
    bool probe_wanted;
    bool asked; /* An answer is awaited, which will bring the other addresses of its block. */
    struct weft_router *router;
    struct weft_address address;
    struct weft_qos_channel *channel;
    size_t unacknowledged;
    /* These wait for its address. */
    struct weft_letters letters;
    struct weft_lookups lookups;
};

static struct weft_system *system_of(const struct weft_router *router)
{
    return router->control.loop->system;
}

static bool gone(const struct weft_router_peer *peer)
{
    return peer->state >= PEER_RETIRED;
}

static struct weft_router_peer *find_peer(struct weft_router *router, struct weft_name name)
{
    return weft_map_find(&router->peers_by_name, (uint64_t)weft_name_key(name));
}

/* NULL without memory. Peers last as long as the router. */
static struct weft_router_peer *peer_of(struct weft_router *router, struct weft_name name)
{
    struct weft_router_peer *peer = find_peer(router, name);
    if (!peer && (peer = weft_map_add_new(&router->peers_by_name, system_of(router),
                                          (uint64_t)weft_name_key(name), sizeof *peer))) {
        peer->name = name;
        peer->router = router;
        STAILQ_INIT(&peer->letters);
        TAILQ_INIT(&peer->lookups);
        STAILQ_INSERT_TAIL(&router->peers, peer, link);
    }
    return peer;
}

static void count_sent(struct weft_router_peer *peer)
{
    struct weft_router *router = peer->router;
    peer->unacknowledged++;
    router->unacknowledged++;
    if (weft_name_is_rank(peer->name) && router->unacknowledged_by_ranks++ == 0) {
        weft_patience_start(&router->patience, router->member);
    }
}

static void count_settled(struct weft_router_peer *peer, size_t count)
{
    struct weft_router *router = peer->router;
    peer->unacknowledged -= count;
    router->unacknowledged -= count;
    if (weft_name_is_rank(peer->name) && (router->unacknowledged_by_ranks -= count) == 0) {
        weft_patience_stop(&router->patience);
    }
    if (router->draining && router->unacknowledged == 0) {
        weft_loop_defer(router->control.loop, &router->deferred);
    }
}

static void channel_sent(void *owner, void *cookie, enum weft_status status)
{
    struct weft_router_peer *peer = owner;
    struct weft_control_listener *listener = *(struct weft_control_listener **)cookie;
    /* A failure is settled when the channel ends, along with the peer. */
    if (status == WEFT_OK && !gone(peer)) {
        count_settled(peer, 1);
        if (listener && listener->delivered) {
            listener->delivered(listener, peer->name);
        }
    }
}

static void channel_ended(void *owner, enum weft_status status)
{
    struct weft_router_peer *peer = owner;
    peer->channel = NULL;
    if (gone(peer)) {
        return;
    }
    if (status == WEFT_ERR_MEMORY) {
        peer->router->user->broke(peer->router, status);
    }
    WEFT_PROBE("job.channel_gave_up");
    weft_router_declare_dead(peer->router, peer->name);
}

static enum weft_status open_channel(struct weft_router_peer *peer)
{
    static const struct weft_qos_callbacks callbacks = {.sent = channel_sent,
                                                        .ended = channel_ended};
    if (peer->channel) {
        return WEFT_OK;
    }
    const struct weft_job_settings *settings = &peer->router->member->settings.job;
    uint32_t retries = weft_name_is_rank(peer->name) ? UINT32_MAX : settings->control_retries;
    const struct weft_qos_attribute attributes[] = {
        weft_qos_attribute_of(WEFT_QOS_POLICY, WEFT_QOS_ACK),
        weft_qos_attribute_of(WEFT_QOS_WINDOW, settings->control_window),
        weft_qos_attribute_of(WEFT_QOS_TIMEOUT_US, (uint32_t)(settings->control_timeout_ns / 1000)),
        weft_qos_attribute_of(WEFT_QOS_FIRST_SEQUENCE, settings->control_first_sequence),
        weft_qos_attribute_of(WEFT_QOS_RETRY_LIMIT, retries),
    };
    struct weft_qos_request request = {
        .peer = peer->name,
        .address = peer->address,
        .attributes = attributes,
        .attribute_count = WEFT_COUNT_OF(attributes) - (retries == 0),
        .callbacks = &callbacks,
        .owner = peer,
    };
    return weft_qos_open(peer->router->member->qos, &request, &peer->channel, NULL);
}

static enum weft_status transmit(struct weft_router_peer *peer, struct weft_qos_message message)
{
    message.prompt = peer->router->draining;
    message.cookie = &peer->router->control.listeners[message.tag];
    enum weft_status status = open_channel(peer);
    if (status == WEFT_OK) {
        status = weft_qos_send(peer->channel, &message);
    }
    /* The channel has just failed, and has yet to say so. */
    return status == WEFT_ERR_CLOSED ? WEFT_ERR_PEER_DIED : status;
}

static void check(struct weft_router *router, enum weft_status status)
{
    if (status != WEFT_OK && status != WEFT_ERR_PEER_DIED) {
        router->user->broke(router, status);
    }
}

static void probe_now(struct weft_router_peer *peer)
{
    enum weft_status status = open_channel(peer);
    if (status == WEFT_OK) {
        weft_qos_probe(peer->channel);
    }
    check(peer->router, status);
}

static void answer_lookups(struct weft_router_peer *peer)
{
    if (!TAILQ_EMPTY(&peer->lookups)) {
        TAILQ_CONCAT(&peer->router->answered, &peer->lookups, link);
        weft_loop_defer(peer->router->control.loop, &peer->router->deferred);
    }
}

static void found(struct weft_router_peer *peer, const struct weft_address *address)
{
    if (peer->state >= PEER_FOUND) {
        return;
    }
    peer->state = PEER_FOUND;
    peer->address = *address;
    for (struct weft_letter *letter; (letter = weft_letters_take(&peer->letters));) {
        struct weft_span part = {letter->bytes, letter->length};
        enum weft_status status = transmit(
            peer, (struct weft_qos_message){.tag = letter->tag, .parts = &part, .part_count = 1});
        weft_free(system_of(peer->router), letter);
        if (status != WEFT_OK) {
            /* The rest must not overtake it. */
            count_settled(peer, 1 + weft_letters_drop(&peer->letters, system_of(peer->router)));
            check(peer->router, status);
        }
    }
    if (peer->probe_wanted && !gone(peer)) {
        probe_now(peer);
    }
    answer_lookups(peer);
}

/* Asks for one address that is wanted in that name's block, unless an answer is on its way. */
static void ask_in_block(struct weft_router *router, struct weft_name name)
{
    uint32_t block_size = weft_name_is_rank(name) ? WEFT_BLOCK_RANKS : 1;
    name.rank -= name.rank % block_size;
    struct weft_router_peer *wanted = NULL;
    for (uint32_t left = block_size; left > 0; left--, name.rank++) {
        struct weft_router_peer *peer = find_peer(router, name);
        if (peer && peer->asked) {
            return;
        }
        wanted = !wanted && peer && peer->state == PEER_SOUGHT ? peer : wanted;
    }
    if (wanted) {
        wanted->asked = true;
        router->user->ask(router, wanted->name);
    }
}

static void stop_asking(struct weft_router_peer *peer)
{
    if (peer && peer->asked) {
        peer->asked = false;
        ask_in_block(peer->router, peer->name);
    }
}

/* A living peer whose address is known, or has been asked for. */
static enum weft_status seek(struct weft_router *router, struct weft_name name,
                             struct weft_router_peer **sought)
{
    if (!weft_job_has(router->member->shape, name)) {
        return WEFT_ERR_ARGUMENT;
    }
    struct weft_router_peer *peer = peer_of(router, name);
    if (!peer) {
        return WEFT_ERR_MEMORY;
    }
    if (peer->state == PEER_UNKNOWN) {
        const struct weft_address *address = weft_router_address(router, name);
        if (address) {
            found(peer, address);
        } else {
            WEFT_PROBE("job.lookup");
            peer->state = PEER_SOUGHT;
            ask_in_block(router, name);
        }
    }
    *sought = peer;
    return gone(peer) ? WEFT_ERR_PEER_DIED : WEFT_OK;
}

static enum weft_status send_message(struct weft_control *control, struct weft_name to,
                                     enum weft_control_tag tag, const struct weft_span *parts,
                                     size_t part_count)
{
    struct weft_router *router = WEFT_CONTAINER_OF(control, struct weft_router, control);
    struct weft_qos_message message = {.tag = tag, .parts = parts, .part_count = part_count};
    if (weft_name_equal(to, control->self)) {
        weft_loop_defer(control->loop, &router->deferred);
        return weft_letters_keep(&router->to_self, system_of(router), &message);
    }
    struct weft_router_peer *peer;
    enum weft_status status = seek(router, to, &peer);
    if (status != WEFT_OK) {
        /* A process that never existed is as good as dead. */
        return status == WEFT_ERR_ARGUMENT ? WEFT_ERR_PEER_DIED : status;
    }
    status = peer->state == PEER_FOUND
                 ? transmit(peer, message)
                 : weft_letters_keep(&peer->letters, system_of(router), &message);
    if (status == WEFT_OK) {
        count_sent(peer);
    }
    return status;
}

static enum weft_status send_filtered(struct weft_control *control, struct weft_name to,
                                      enum weft_control_tag tag, const struct weft_span *parts,
                                      size_t part_count)
{
    struct weft_control_filter *filter =
        WEFT_CONTAINER_OF(control, struct weft_router, control)->filter;
    return filter->send(filter, send_message, control, to, tag, parts, part_count);
}

static void probe_peer(struct weft_control *control, struct weft_name name)
{
    struct weft_router *router = WEFT_CONTAINER_OF(control, struct weft_router, control);
    if (weft_name_is_rank(name)) {
        name = weft_proxy_of_rank(router->member->shape, name.rank);
    }
    struct weft_router_peer *peer;
    if (weft_name_equal(name, control->self) || seek(router, name, &peer) != WEFT_OK) {
        return;
    }
    WEFT_PROBE("job.probe");
    peer->probe_wanted = true;
    if (peer->state == PEER_FOUND) {
        probe_now(peer);
    }
}

static void probe_silent_ranks(struct weft_patience *patience)
{
    struct weft_router *router = WEFT_CONTAINER_OF(patience, struct weft_router, patience);
    struct weft_router_peer *peer;
    STAILQ_FOREACH(peer, &router->peers, link) {
        if (weft_name_is_rank(peer->name) && peer->unacknowledged > 0) {
            WEFT_PROBE("job.silent_rank");
            probe_peer(&router->control, peer->name);
        }
    }
}

static void deliver(struct weft_router *router, struct weft_name from, enum weft_control_tag tag,
                    struct weft_span payload)
{
    struct weft_control_listener *listener = router->control.listeners[tag];
    if (listener && listener->receive) {
        listener->receive(listener, from, payload);
    }
}

static void receive(struct weft_qos_listener *listener, const struct weft_qos_origin *from,
                    uint32_t tag, struct weft_span payload)
{
    struct weft_router *router = WEFT_CONTAINER_OF(listener, struct weft_router, listener);
    if (tag >= WEFT_CONTROL_TAG_COUNT || !weft_job_has(router->member->shape, from->name) ||
        weft_name_equal(from->name, router->control.self)) {
        WEFT_PROBE("job.malformed");
        return;
    }
    struct weft_router_peer *peer = peer_of(router, from->name);
    if (!peer) {
        router->user->broke(router, WEFT_ERR_MEMORY);
    } else if (gone(peer)) {
        WEFT_PROBE("job.message_from_the_gone");
    } else {
        found(peer, &from->address);
        deliver(router, from->name, (enum weft_control_tag)tag, payload);
    }
}

static void run_deferred(struct weft_deferred *deferred)
{
    struct weft_router *router = WEFT_CONTAINER_OF(deferred, struct weft_router, deferred);
    for (struct weft_letter *letter; (letter = weft_letters_take(&router->to_self));) {
        deliver(router, router->control.self, letter->tag,
                (struct weft_span){letter->bytes, letter->length});
        weft_free(system_of(router), letter);
    }
    for (struct weft_lookup *lookup; (lookup = TAILQ_FIRST(&router->answered));) {
        TAILQ_REMOVE(&router->answered, lookup, link);
        if (gone(lookup->peer)) {
            lookup->done(lookup, WEFT_ERR_PEER_DIED, NULL);
        } else {
            lookup->done(lookup, WEFT_OK, &lookup->peer->address);
        }
    }
    if (router->draining && router->unacknowledged == 0) {
        router->draining = false;
        router->user->drained(router);
    }
}

void weft_router_init(struct weft_router *router, struct weft_member *member,
                      const struct weft_member_options *options,
                      const struct weft_router_user *user)
{
    *router = (struct weft_router){
        .control = {.send = options->filter ? send_filtered : send_message,
                    .probe = probe_peer,
                    .loop = member->loop,
                    .self = member->name},
        .member = member,
        .user = user,
        .listener.receive = receive,
        .filter = options->filter,
        .directory = WEFT_DIRECTORY_EMPTY,
        .peers_by_name.cold = true,
        .address = options->port->address,
        .patience.probe = probe_silent_ranks,
        .deferred.run = run_deferred,
    };
    STAILQ_INIT(&router->peers);
    STAILQ_INIT(&router->to_self);
    TAILQ_INIT(&router->answered);
    weft_qos_listen(member->qos, &router->listener);
    member->control = &router->control;
}

void weft_router_release(struct weft_router *router)
{
    struct weft_router_peer *peer;
    STAILQ_FOREACH(peer, &router->peers, link) {
        peer->state = PEER_RETIRED;
    }
    weft_qos_destroy(router->member->qos);
    STAILQ_FOREACH(peer, &router->peers, link) {
        weft_letters_drop(&peer->letters, system_of(router));
    }
    weft_map_release(&router->peers_by_name, system_of(router));
    weft_letters_drop(&router->to_self, system_of(router));
    weft_directory_release(&router->directory, system_of(router));
    weft_patience_stop(&router->patience);
    weft_loop_cancel(router->control.loop, &router->deferred);
}

enum weft_status weft_router_learn(struct weft_router *router, struct weft_name name,
                                   const struct weft_address *address)
{
    bool rank = weft_name_is_rank(name);
    struct weft_router_peer *peer = rank ? find_peer(router, name) : peer_of(router, name);
    if (peer) {
        found(peer, address);
    }
    if (rank) {
        return weft_directory_add(&router->directory, system_of(router), name.rank, address);
    }
    return peer ? WEFT_OK : WEFT_ERR_MEMORY;
}

const struct weft_address *weft_router_address(struct weft_router *router, struct weft_name name)
{
    if (weft_name_equal(name, router->control.self)) {
        return &router->address;
    }
    const struct weft_router_peer *peer = find_peer(router, name);
    if (peer && peer->state == PEER_FOUND) {
        return &peer->address;
    }
    return weft_name_is_rank(name) ? weft_directory_find(&router->directory, name.rank) : NULL;
}

enum weft_status weft_router_lookup(struct weft_router *router, struct weft_name name,
                                    struct weft_lookup *lookup)
{
    enum weft_status status = seek(router, name, &lookup->peer);
    if (status == WEFT_OK) {
        TAILQ_INSERT_TAIL(&lookup->peer->lookups, lookup, link);
        if (lookup->peer->state == PEER_FOUND) {
            answer_lookups(lookup->peer);
        }
    }
    return status;
}

void weft_router_ask_again(struct weft_router *router)
{
    struct weft_router_peer *peer;
    STAILQ_FOREACH(peer, &router->peers, link) {
        if (peer->asked) {
            router->user->ask(router, peer->name);
        }
    }
}

void weft_router_answered(struct weft_router *router, struct weft_name name)
{
    stop_asking(find_peer(router, name));
}

static void part_with(struct weft_router_peer *peer, enum peer_state state)
{
    peer->state = state;
    if (peer->channel) {
        weft_qos_abort(peer->channel);
        peer->channel = NULL;
    }
    weft_letters_drop(&peer->letters, system_of(peer->router));
    count_settled(peer, peer->unacknowledged);
    stop_asking(peer);
    answer_lookups(peer);
}

static void tell_of_death(struct weft_router *router, unsigned tag, struct weft_name name)
{
    struct weft_control_listener *listener = router->control.listeners[tag];
    if (listener && listener->peer_died) {
        listener->peer_died(listener, name);
    }
}

void weft_router_declare_dead(struct weft_router *router, struct weft_name name)
{
    struct weft_router_peer *peer = peer_of(router, name);
    if (!peer) {
        router->user->broke(router, WEFT_ERR_MEMORY);
        return;
    }
    if (peer->state == PEER_DEAD || weft_name_equal(name, router->control.self)) {
        return;
    }
    bool retired = peer->state == PEER_RETIRED;
    part_with(peer, PEER_DEAD);
    router->dead++;
    for (unsigned tag = 0; tag < WEFT_CONTROL_TAG_COUNT; tag++) {
        if (!retired || tag != WEFT_CONTROL_IOF_SERVICE) {
            tell_of_death(router, tag, name);
        }
    }
    if (weft_name_is_proxy(name)) {
        struct weft_job_shape shape = router->member->shape;
        uint32_t node = weft_node_of_proxy(name);
        for (uint32_t i = 0; i < weft_job_ranks_on(shape, node); i++) {
            weft_router_declare_dead(router, WEFT_NAME_OF_RANK(node * shape.ranks_per_node + i));
        }
    }
}

static void retire(struct weft_router_peer *peer)
{
    if (!gone(peer)) {
        part_with(peer, PEER_RETIRED);
        tell_of_death(peer->router, WEFT_CONTROL_IOF_SERVICE, peer->name);
    }
}

void weft_router_retire(struct weft_router *router, struct weft_name name)
{
    struct weft_router_peer *peer = peer_of(router, name);
    if (peer) {
        retire(peer);
    } else {
        router->user->broke(router, WEFT_ERR_MEMORY);
    }
}

void weft_router_retire_all(struct weft_router *router, bool (*chosen)(struct weft_name name))
{
    struct weft_router_peer *peer;
    STAILQ_FOREACH(peer, &router->peers, link) {
        if (chosen(peer->name)) {
            retire(peer);
        }
    }
}

void weft_router_visit_dead(struct weft_router *router,
                            void (*visit)(void *context, struct weft_name name), void *context)
{
    struct weft_router_peer *peer = router->dead > 0 ? STAILQ_FIRST(&router->peers) : NULL;
    for (; peer; peer = STAILQ_NEXT(peer, link)) {
        if (peer->state == PEER_DEAD) {
            visit(context, peer->name);
        }
    }
}

void weft_router_drain(struct weft_router *router)
{
    router->draining = true;
    struct weft_router_peer *peer;
    STAILQ_FOREACH(peer, &router->peers, link) {
        if (peer->channel) {
            weft_qos_hurry(peer->channel);
        }
    }
    weft_loop_defer(router->control.loop, &router->deferred);
}
