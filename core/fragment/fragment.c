#include "core/fragment/fragment.h"

#include "core/fragment/state.h"

static struct weft_fragment *fragment_of(struct weft_matching_transport *transport)
{
    return WEFT_CONTAINER_OF(transport, struct weft_fragment, transport);
}

static void remove_peers(struct weft_matching_transport *, struct weft_endpoint *const *endpoints,
                         size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (endpoints[i]) {
            WEFT_ASSERT(endpoints[i]->references > 0);
            endpoints[i]->references--;
        }
    }
}

static enum weft_status add_peers(struct weft_matching_transport *transport,
                                  const uint32_t *processes, size_t count,
                                  struct weft_endpoint **endpoints)
{
    struct weft_fragment *fragment = fragment_of(transport);
    for (size_t i = 0; i < count; i++) {
        if (processes[i] >= fragment->job_size) {
            continue;
        }
        endpoints[i] = weft_endpoint_get(fragment, processes[i]);
        if (!endpoints[i]) {
            remove_peers(transport, endpoints, i);
            return WEFT_ERR_MEMORY;
        }
        endpoints[i]->references++;
    }
    return WEFT_OK;
}

static enum weft_status start_send(struct weft_matching_transport *,
                                   struct weft_operation *operation)
{
    WEFT_ASSERT(operation->endpoint->references > 0);
    return weft_send_start(WEFT_CONTAINER_OF(operation, struct weft_send, operation));
}

static enum weft_status start_receive(struct weft_matching_transport *transport,
                                      struct weft_operation *operation,
                                      struct weft_message *claimed)
{
    return weft_receive_start(fragment_of(transport),
                              WEFT_CONTAINER_OF(operation, struct weft_receive, operation),
                              claimed);
}

static enum weft_status probe(struct weft_matching_transport *transport,
                              const struct weft_selector *selector, struct weft_endpoint *endpoint,
                              struct weft_envelope *envelope, struct weft_message **claimed)
{
    return weft_receive_probe(fragment_of(transport), selector, endpoint, envelope, claimed);
}

static void cancel(struct weft_matching_transport *transport, struct weft_operation *operation)
{
    if (operation->kind == WEFT_OPERATION_SEND) {
        weft_send_cancel(WEFT_CONTAINER_OF(operation, struct weft_send, operation));
    } else {
        weft_receive_cancel(fragment_of(transport),
                            WEFT_CONTAINER_OF(operation, struct weft_receive, operation));
    }
}

static void *allocate(struct weft_matching_transport *transport, size_t bytes)
{
    return weft_regions_allocate(&fragment_of(transport)->regions, bytes);
}

static enum weft_status release(struct weft_matching_transport *transport, void *memory)
{
    return weft_regions_free(&fragment_of(transport)->regions, memory);
}

static void visit_unexpected(struct weft_matching_transport *transport,
                             weft_envelope_visitor *visit, void *context)
{
    struct weft_fragment *fragment = fragment_of(transport);
    struct weft_message *message;
    TAILQ_FOREACH(message, &fragment->claimed, link) {
        visit(&message->arrival.envelope, context);
    }
    struct weft_unexpected *unexpected;
    TAILQ_FOREACH(unexpected, &fragment->matcher.unexpected, age_link) {
        message = WEFT_CONTAINER_OF(unexpected, struct weft_message, unexpected);
        visit(&message->arrival.envelope, context);
    }
}

static void describe_endpoint(struct weft_matching_transport *transport,
                              const struct weft_endpoint *peer, struct weft_text *text)
{
    weft_text_printf(text, "%s", weft_connection_state_names[peer->state]);
    if (peer->state == WEFT_CONNECTION_FAILED) {
        weft_text_printf(text, ": %s", weft_status_text(peer->failure));
    } else if (peer->state == WEFT_CONNECTION_CONNECTED) {
        unsigned credits = (unsigned)fragment_of(transport)->settings.credits;
        uint16_t in_flight = (uint16_t)(peer->credits.spent - peer->credits.regained);
        weft_text_printf(text, ", %u of %u credits", credits - in_flight, credits);
    }
}

static void finalize(struct weft_matching_transport *transport)
{
    struct weft_fragment *fragment = fragment_of(transport);
    if (fragment->finalized) {
        return;
    }
    fragment->finalized = true;
    fragment->control->listeners[WEFT_CONTROL_CONNECT] = NULL;
    if (fragment->started) {
        fragment->rdma->ops->stop(fragment->rdma);
    }
    struct weft_endpoint *peer;
    WEFT_MAP_FOREACH(&fragment->endpoints, peer) {
        weft_send_fail_all(peer, WEFT_ERR_CLOSED, true);
        weft_inbound_fail_all(peer, WEFT_ERR_CLOSED);
    }
    weft_receive_fail_hopeless(fragment);
    weft_receive_release_messages(fragment);
    weft_regions_flush(&fragment->regions);
    weft_loop_cancel(transport->loop, &fragment->resume_starved);
    weft_timer_stop(transport->loop, &fragment->reset_timer);
    if (fragment->started) {
        size_t in_use = fragment->inbound_pool.in_use + fragment->send_handles.live;
        weft_observe(fragment->system, WEFT_EVENT(weft_fragment_stopped, (int64_t)in_use));
    }
}

static bool settle(uint64_t *setting, uint64_t fallback, uint64_t most)
{
    if (*setting == 0) {
        *setting = fallback;
    }
    return *setting <= most;
}

static bool settle_all(struct weft_fragment_settings *settings)
{
    return settle(&settings->eager_limit, 12 << 10, WEFT_FRAGMENT_EAGER_MAX) &&
           settle(&settings->credits, 32, WEFT_FRAGMENT_CREDITS_MAX) &&
           settle(&settings->first_sequence, 0, UINT32_MAX) &&
           settle(&settings->receive_buffers, 512, UINT32_MAX) &&
           settle(&settings->send_descriptors, 256, UINT32_MAX) &&
           settle(&settings->receive_descriptors, 256, UINT32_MAX) &&
           settle(&settings->registrations, 1024, UINT32_MAX) &&
           settle(&settings->write_size, 1 << 30, UINT32_MAX);
}

enum weft_status weft_fragment_create(struct weft_control *control, struct weft_rdma *rdma,
                                      uint32_t job_size,
                                      const struct weft_fragment_settings *settings,
                                      struct weft_fragment **created)
{
    static const struct weft_matching_ops ops = {
        .add_peers = add_peers,
        .remove_peers = remove_peers,
        .send = start_send,
        .receive = start_receive,
        .probe = probe,
        .cancel = cancel,
        .allocate = allocate,
        .release = release,
        .visit_unexpected = visit_unexpected,
        .describe_endpoint = describe_endpoint,
        .finalize = finalize,
    };
    struct weft_fragment_settings settled = *settings;
    if (!settle_all(&settled)) {
        return WEFT_ERR_ARGUMENT;
    }
    struct weft_system *system = control->loop->system;
    struct weft_fragment *fragment = weft_alloc(system, sizeof *fragment);
    if (!fragment) {
        return WEFT_ERR_MEMORY;
    }
    *fragment = (struct weft_fragment){
        .transport = {.ops = &ops,
                      .loop = control->loop,
                      .operation_bytes =
                          WEFT_MAX(sizeof(struct weft_send), sizeof(struct weft_receive)),
                      .max_context = UINT32_MAX,
                      .max_tag = INT32_MAX},
        .system = system,
        .rdma = rdma,
        .rank = control->self.rank,
        .control = control,
        .settings = settled,
        .job_size = job_size,
    };
    TAILQ_INIT(&fragment->claimed);
    weft_matcher_init(&fragment->matcher, system);
    weft_regions_init(&fragment->regions, system, rdma, settled.registrations);
    weft_inbound_init(fragment);
    weft_flow_init(fragment);
    weft_connect_init(fragment);
    *created = fragment;
    return WEFT_OK;
}

void weft_fragment_destroy(struct weft_fragment *fragment)
{
    if (!fragment) {
        return;
    }
    finalize(&fragment->transport);
    weft_endpoints_release(fragment);
    weft_regions_release(&fragment->regions);
    weft_pool_release(&fragment->inbound_pool);
    weft_handles_release(&fragment->inbound_handles, fragment->system);
    weft_handles_release(&fragment->send_handles, fragment->system);
    weft_free(fragment->system, fragment);
}

struct weft_matching_transport *weft_fragment_transport(struct weft_fragment *fragment)
{
    return &fragment->transport;
}

struct weft_fragment_counters weft_fragment_counters(const struct weft_fragment *fragment)
{
    return fragment->counters;
}
