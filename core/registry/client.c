#include "core/registry/client.h"

#include "core/base/probe.h"
#include "core/registry/client_state.h"

static struct weft_registry *enter(struct weft_control_listener *listener)
{
    struct weft_registry *registry = WEFT_CONTAINER_OF(listener, struct weft_registry, listener);
    registry->depth++;
    return registry;
}

static void leave(struct weft_registry *registry)
{
    if (--registry->depth == 0 && registry->destroyed) {
        weft_free(registry->system, registry);
    }
}

void weft_registry_note_dropped(struct weft_registry *registry)
{
    WEFT_PROBE("registry.dropped_by_client");
    registry->dropped++;
}

static void receive(struct weft_control_listener *listener, struct weft_name from,
                    struct weft_span payload)
{
    struct weft_registry *registry = enter(listener);
    struct weft_reader reader = weft_reader_of(payload);
    unsigned kind = (unsigned)weft_get(&reader, 1);
    if (kind > WEFT_REGISTRY_ENDED ||
        (kind != WEFT_REGISTRY_RELAY && !weft_name_equal(from, registry->server))) {
        weft_registry_note_dropped(registry);
    } else if (kind >= WEFT_REGISTRY_NOTIFY) {
        weft_handlers_receive(registry, kind, &reader);
    } else {
        weft_request_reply(registry, kind, &reader);
    }
    leave(registry);
}

static void shut(struct weft_registry *registry, enum weft_status status)
{
    registry->closed = status;
    while (!TAILQ_EMPTY(&registry->requests)) {
        weft_request_finish(TAILQ_FIRST(&registry->requests), status, 0);
    }
    weft_handlers_end_all(registry, status);
}

static void peer_died(struct weft_control_listener *listener, struct weft_name peer)
{
    struct weft_registry *registry = enter(listener);
    if (weft_name_equal(peer, registry->server)) {
        WEFT_PROBE("registry.server_died");
        shut(registry, WEFT_ERR_PEER_DIED);
    }
    leave(registry);
}

static void probe_server(struct weft_timer *timer)
{
    struct weft_registry *registry = WEFT_CONTAINER_OF(timer, struct weft_registry, probe);
    WEFT_PROBE("registry.server_probed");
    registry->control->probe(registry->control, registry->server);
    registry->probe_interval_ns =
        WEFT_MIN(2 * registry->probe_interval_ns, WEFT_REGISTRY_LAST_PROBE_NS);
    weft_timer_start(registry->control->loop, timer, registry->probe_interval_ns);
}

void weft_registry_wait_more(struct weft_registry *registry)
{
    if (registry->waits++ == 0) {
        registry->probe_interval_ns = WEFT_REGISTRY_FIRST_PROBE_NS;
        weft_timer_start(registry->control->loop, &registry->probe, registry->probe_interval_ns);
    }
}

void weft_registry_wait_less(struct weft_registry *registry)
{
    if (--registry->waits == 0) {
        weft_timer_stop(registry->control->loop, &registry->probe);
    }
}

struct weft_registry *weft_registry_create(struct weft_control *control, struct weft_name server,
                                           const struct weft_type_table *types)
{
    struct weft_registry *registry = weft_alloc(control->loop->system, sizeof *registry);
    if (!registry) {
        return NULL;
    }
    *registry = (struct weft_registry){.listener = {.receive = receive, .peer_died = peer_died},
                                       .control = control,
                                       .system = control->loop->system,
                                       .types = types,
                                       .server = server,
                                       .probe.fire = probe_server};
    TAILQ_INIT(&registry->requests);
    control->listeners[WEFT_CONTROL_REGISTRY_CLIENT] = &registry->listener;
    return registry;
}

void weft_registry_destroy(struct weft_registry *registry)
{
    if (!registry || registry->destroyed) {
        return;
    }
    enter(&registry->listener);
    registry->destroyed = true;
    registry->control->listeners[WEFT_CONTROL_REGISTRY_CLIENT] = NULL;
    shut(registry, WEFT_ERR_CANCELLED);
    leave(registry);
}

enum weft_status weft_registry_rebroadcast(struct weft_registry *registry, struct weft_name to,
                                           const struct weft_notification *notification)
{
    if (notification->kind != WEFT_NOTIFICATION_TRIGGER || !notification->name) {
        return WEFT_ERR_ARGUMENT;
    }
    if (registry->destroyed) {
        return WEFT_ERR_CANCELLED;
    }
    struct weft_registry_news news;
    enum weft_status status = weft_registry_pack_news(&news, registry->system, notification, true);
    if (status == WEFT_OK) {
        status = registry->control->send(registry->control, to, WEFT_CONTROL_REGISTRY_CLIENT,
                                         news.parts, WEFT_COUNT_OF(news.parts));
    }
    weft_buffer_release(&news.body);
    return status;
}

void weft_registry_describe(const struct weft_registry *registry, struct weft_text *text)
{
    const struct weft_registry_batch *request;
    TAILQ_FOREACH(request, &registry->requests, link) {
        weft_text_printf(text, "waits for the registry to answer its %s request\n",
                         weft_registry_code_names[request->code]);
    }
    weft_handlers_describe(registry, text);
}

uint64_t weft_registry_dropped(const struct weft_registry *registry)
{
    return registry->dropped;
}
