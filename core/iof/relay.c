/* The service's streams: data goes on to each sink, and their least acknowledgement goes back. */
#include "core/iof/service_state.h"

#include "core/base/probe.h"
#include "core/iof/events.h"

static void observe(struct weft_iof_service *service, const struct weft_event_type *type,
                    const struct weft_iof_attachment *attachment)
{
    const struct weft_iof_relay *relay = attachment->relay;
    struct weft_iof_remote sink = attachment->publication->sink;
    WEFT_IOF_OBSERVE(&service->config, *type, relay->stream, (int64_t)relay->offset,
                     weft_name_key(sink.proxy), (int64_t)sink.handle);
}

static void free_attachment(struct weft_iof_service *service,
                            struct weft_iof_attachment *attachment)
{
    attachment->relay->laggards -= attachment->acked == attachment->relay->acked;
    TAILQ_REMOVE(&attachment->relay->attachments, attachment, of_relay);
    LIST_REMOVE(attachment, of_publication);
    weft_handles_remove(&service->attachments, attachment->handle);
    weft_free(service->system, attachment);
}

static void free_relay(struct weft_iof_service *service, struct weft_iof_relay *relay)
{
    struct weft_system *system = service->system;
    while (!TAILQ_EMPTY(&relay->attachments)) {
        free_attachment(service, TAILQ_FIRST(&relay->attachments));
    }
    weft_iof_index_remove(&service->by_stream, &relay->entry);
    weft_hash_remove(&service->relays, system, &relay->hashed);
    weft_free(system, relay);
}

/* The least that any sink has acknowledged. Counts the sinks that are there. */
static uint64_t find_least(struct weft_iof_relay *relay)
{
    uint64_t least = relay->offset;
    const struct weft_iof_attachment *attachment;
    TAILQ_FOREACH(attachment, &relay->attachments, of_relay) {
        if (attachment->acked < least) {
            least = attachment->acked;
            relay->laggards = 0;
        }
        relay->laggards += attachment->acked == least;
    }
    return least;
}

/* Tells the source what all its sinks have taken, and forgets a stream that is over. */
static void acknowledge(struct weft_iof_service *service, struct weft_iof_relay *relay)
{
    if (relay->laggards > 0) {
        return;
    }
    uint64_t least = find_least(relay);
    bool closed = relay->ended && TAILQ_EMPTY(&relay->attachments);
    if (least == relay->acked && !closed) {
        return;
    }
    relay->acked = least;
    struct weft_iof_message ack = {.kind = WEFT_IOF_ACK,
                                   .handle = relay->source.handle,
                                   .stream = relay->stream,
                                   .offset = least,
                                   .closed = closed};
    enum weft_status status =
        weft_iof_send(service->config.control, relay->source.proxy, WEFT_CONTROL_IOF_PROXY, &ack);
    if (closed) {
        free_relay(service, relay);
    }
    weft_iof_report(&service->config, status, "cannot acknowledge forwarded data");
}

static void detach(struct weft_iof_service *service, struct weft_iof_attachment *attachment)
{
    observe(service, &weft_iof_event_detach, attachment);
    free_attachment(service, attachment);
}

static enum weft_status attach(struct weft_iof_service *service, struct weft_iof_relay *relay,
                               struct weft_iof_publication *publication)
{
    struct weft_iof_attachment *attachment = weft_calloc(service->system, 1, sizeof *attachment);
    if (!attachment || weft_handles_add(&service->attachments, service->system, attachment,
                                        &attachment->handle) != WEFT_OK) {
        weft_free(service->system, attachment);
        return WEFT_ERR_MEMORY;
    }
    if (relay->offset > 0) {
        WEFT_PROBE("iof.late_sink");
    }
    attachment->relay = relay;
    attachment->publication = publication;
    attachment->acked = relay->offset;
    relay->laggards += attachment->acked == relay->acked;
    TAILQ_INSERT_TAIL(&relay->attachments, attachment, of_relay);
    LIST_INSERT_HEAD(&publication->attachments, attachment, of_publication);
    observe(service, &weft_iof_event_attach, attachment);
    return WEFT_OK;
}

/* A walk over the sinks that subscriptions lead a stream to, once for each that leads there. */
struct route {
    const struct weft_iof_entry *subscription;
    struct weft_iof_entry *sink;
};

/* Start `route` at zero. NULL after the last. */
static struct weft_iof_publication *next_sink(const struct weft_iof_service *service,
                                              const struct weft_iof_relay *relay,
                                              struct route *route)
{
    for (;;) {
        if (!route->sink) {
            route->subscription = weft_iof_index_match(
                &service->by_origin, weft_iof_selector_of(relay->stream), route->subscription);
        }
        if (!route->subscription) {
            return NULL;
        }
        const struct weft_iof_terms *terms =
            &WEFT_CONTAINER_OF(route->subscription, struct weft_iof_subscription, entry)->terms;
        route->sink = weft_iof_index_match(&service->by_endpoint, terms->target, route->sink);
        if (route->sink) {
            return WEFT_CONTAINER_OF(route->sink, struct weft_iof_publication, entry);
        }
    }
}

/* Attaches the sinks that new routes lead to. The mark keeps overlapping ones from doubling. */
static enum weft_status reroute(struct weft_iof_service *service, struct weft_iof_relay *relay)
{
    uint64_t mark = ++service->marks;
    struct weft_iof_attachment *attachment;
    TAILQ_FOREACH(attachment, &relay->attachments, of_relay) {
        attachment->publication->mark = mark;
    }
    struct route route = {0};
    for (struct weft_iof_publication *sink; (sink = next_sink(service, relay, &route));) {
        if (sink->mark != mark && attach(service, relay, sink) != WEFT_OK) {
            return WEFT_ERR_MEMORY;
        }
        sink->mark = mark;
    }
    relay->epoch = service->epoch;
    return WEFT_OK;
}

static void forward(struct weft_iof_service *service, struct weft_iof_relay *relay,
                    struct weft_span payload)
{
    enum weft_status status = relay->epoch == service->epoch ? WEFT_OK : reroute(service, relay);
    struct weft_iof_message data = {.kind = WEFT_IOF_DATA,
                                    .stream = relay->stream,
                                    .offset = relay->offset,
                                    .payload = payload};
    relay->offset += payload.length;
    relay->ended = payload.length == 0;
    struct weft_iof_attachment *attachment;
    TAILQ_FOREACH(attachment, &relay->attachments, of_relay) {
        data.handle = attachment->handle;
        data.sink = attachment->publication->sink.handle;
        data.serial = ++service->serial;
        enum weft_status sent =
            weft_iof_send(service->config.control, attachment->publication->sink.proxy,
                          WEFT_CONTROL_IOF_PROXY, &data);
        status = sent == WEFT_ERR_MEMORY ? sent : status;
    }
    if (TAILQ_EMPTY(&relay->attachments)) {
        WEFT_PROBE("iof.unrouted");
    } else if (!weft_timer_running(&service->patience)) {
        service->patience_ns = service->config.probe_after_ns;
        weft_timer_start(service->config.control->loop, &service->patience, service->patience_ns);
    }
    acknowledge(service, relay);
    weft_iof_report(&service->config, status, "cannot forward data to a sink");
}

static struct weft_iof_relay *add_relay(struct weft_iof_service *service,
                                        struct weft_iof_remote source,
                                        struct weft_iof_stream stream)
{
    struct weft_system *system = service->system;
    struct weft_iof_relay *relay = weft_calloc(system, 1, sizeof *relay);
    if (relay) {
        relay->source = source;
        relay->stream = stream;
        TAILQ_INIT(&relay->attachments);
        if (WEFT_HASH_ADD(&service->relays, system, relay, &relay->source, sizeof source)) {
            weft_iof_index_add(&service->by_stream, &relay->entry, weft_iof_selector_of(stream));
            return relay;
        }
    }
    weft_free(system, relay);
    weft_iof_report(&service->config, WEFT_ERR_MEMORY, "cannot take up a stream");
    return NULL;
}

void weft_iof_relay_data(struct weft_iof_service *service, struct weft_name from,
                         const struct weft_iof_message *data)
{
    struct weft_iof_remote source = {from, data->handle};
    struct weft_iof_relay *relay = weft_hash_find(&service->relays, &source, sizeof source);
    if (!relay && data->offset == 0 && !(relay = add_relay(service, source, data->stream))) {
        return;
    }
    if (!relay || relay->ended || data->offset != relay->offset) {
        WEFT_PROBE("iof.stale");
        service->counters.stale++;
        return;
    }
    forward(service, relay, data->payload);
}

void weft_iof_relay_ack(struct weft_iof_service *service, struct weft_name from,
                        const struct weft_iof_message *ack)
{
    struct weft_iof_attachment *attachment = weft_handles_find(&service->attachments, ack->handle);
    if (!attachment || !weft_name_equal(attachment->publication->sink.proxy, from) ||
        ack->offset < attachment->acked) {
        WEFT_PROBE("iof.stale");
        service->counters.stale++;
        return;
    }
    struct weft_iof_relay *relay = attachment->relay;
    if (ack->offset > relay->offset ||
        (ack->closed && (!relay->ended || ack->offset != relay->offset))) {
        WEFT_PROBE("iof.malformed");
        service->counters.malformed++;
        return;
    }
    relay->laggards -= attachment->acked == relay->acked && ack->offset > relay->acked;
    attachment->acked = ack->offset;
    if (ack->closed) {
        detach(service, attachment);
    }
    acknowledge(service, relay);
}

static void detach_unrouted(struct weft_iof_service *service, struct weft_iof_relay *relay)
{
    uint64_t mark = ++service->marks;
    struct route route = {0};
    for (struct weft_iof_publication *sink; (sink = next_sink(service, relay, &route));) {
        sink->mark = mark;
    }
    struct weft_iof_attachment *attachment, *next;
    TAILQ_FOREACH_SAFE(attachment, &relay->attachments, of_relay, next) {
        if (attachment->publication->mark != mark) {
            WEFT_PROBE("iof.sink_left");
            detach(service, attachment);
        }
    }
    acknowledge(service, relay);
}

void weft_iof_relay_review(struct weft_iof_service *service, struct weft_iof_selector origin)
{
    struct weft_iof_entry *entry = weft_iof_index_match(&service->by_stream, origin, NULL);
    while (entry) {
        struct weft_iof_relay *relay = WEFT_CONTAINER_OF(entry, struct weft_iof_relay, entry);
        entry = weft_iof_index_match(&service->by_stream, origin, entry);
        detach_unrouted(service, relay);
    }
}

void weft_iof_relay_drop_sink(struct weft_iof_service *service,
                              struct weft_iof_publication *publication)
{
    struct weft_iof_attachment *attachment;
    while ((attachment = LIST_FIRST(&publication->attachments))) {
        struct weft_iof_relay *relay = attachment->relay;
        WEFT_PROBE("iof.sink_left");
        detach(service, attachment);
        acknowledge(service, relay);
    }
}

void weft_iof_relay_orphan(struct weft_iof_service *service, struct weft_name proxy)
{
    struct weft_iof_relay *relay;
    WEFT_HASH_FOREACH(&service->relays, relay) {
        if (!relay->ended && weft_name_equal(relay->source.proxy, proxy)) {
            WEFT_PROBE("iof.source_died");
            forward(service, relay, (struct weft_span){0});
        }
    }
}

void weft_iof_relay_clear(struct weft_iof_service *service)
{
    struct weft_iof_relay *relay;
    WEFT_HASH_FOREACH(&service->relays, relay) {
        free_relay(service, relay);
    }
    weft_handles_release(&service->attachments, service->system);
}
