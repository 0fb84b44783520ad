#include "core/iof/proxy.h"

#include "core/base/probe.h"
#include "core/iof/proxy_state.h"

/* A serial this little before the last is a repeat. */
enum { REPEAT_SPAN = 1 << 16 };

struct request {
    uint64_t handle;
    weft_iof_done *done;
    void *context;
};

static struct weft_iof_proxy *proxy_of(struct weft_control_listener *listener)
{
    return WEFT_CONTAINER_OF(listener, struct weft_iof_proxy, listener);
}

enum weft_status weft_iof_proxy_send(struct weft_iof_proxy *proxy,
                                     const struct weft_iof_message *message)
{
    return proxy->silent ? WEFT_ERR_PEER_DIED
                         : weft_iof_send(proxy->config.control, WEFT_NAME_LAUNCHER,
                                         WEFT_CONTROL_IOF_SERVICE, message);
}

enum weft_status weft_iof_proxy_request(struct weft_iof_proxy *proxy,
                                        struct weft_iof_message request, weft_iof_done *done,
                                        void *context)
{
    if (!weft_iof_selector_valid(request.origin) || !weft_iof_selector_valid(request.target)) {
        return WEFT_ERR_ARGUMENT;
    }
    struct request *pending = weft_alloc(proxy->system, sizeof *pending);
    if (!pending ||
        weft_handles_add(&proxy->requests, proxy->system, pending, &request.handle) != WEFT_OK) {
        weft_free(proxy->system, pending);
        return WEFT_ERR_MEMORY;
    }
    *pending = (struct request){request.handle, done, context};
    enum weft_status status = weft_iof_proxy_send(proxy, &request);
    if (status != WEFT_OK) {
        weft_handles_remove(&proxy->requests, request.handle);
        weft_free(proxy->system, pending);
    }
    return status;
}

static void complete(struct weft_iof_proxy *proxy, struct request *pending, enum weft_status status)
{
    struct request request = *pending;
    weft_handles_remove(&proxy->requests, request.handle);
    weft_free(proxy->system, pending);
    if (request.done) {
        request.done(request.context, status);
    } else if (status != WEFT_ERR_CANCELLED) {
        weft_iof_report(&proxy->config, status, "a forwarding request was refused");
    }
}

static void complete_all(struct weft_iof_proxy *proxy, enum weft_status status)
{
    for (uint32_t i = 0; i < proxy->requests.used; i++) {
        struct request *pending = weft_handles_at(&proxy->requests, i);
        if (pending) {
            complete(proxy, pending, status);
        }
    }
}

void weft_iof_proxy_count_stale(struct weft_iof_proxy *proxy)
{
    WEFT_PROBE("iof.stale");
    proxy->counters.stale++;
}

/* Returns false if the message is for nothing that is here. */
static bool dispatch(struct weft_iof_proxy *proxy, const struct weft_iof_message *message)
{
    void *object;
    if (message->kind == WEFT_IOF_DATA) {
        if (proxy->serial != 0 && proxy->serial - message->serial < REPEAT_SPAN) {
            return false;
        }
        proxy->serial = message->serial;
        if ((object = weft_handles_find(&proxy->sinks, message->sink))) {
            weft_iof_sink_take_data(object, message);
        }
    } else if (message->kind == WEFT_IOF_ACK) {
        if ((object = weft_handles_find(&proxy->sources, message->handle))) {
            weft_iof_source_take_ack(object, message);
        }
    } else if ((object = weft_handles_find(&proxy->requests, message->handle))) {
        complete(proxy, object, message->status);
    }
    return object != NULL;
}

static void receive(struct weft_control_listener *listener, struct weft_name from,
                    struct weft_span payload)
{
    struct weft_iof_proxy *proxy = proxy_of(listener);
    struct weft_iof_message message;
    if (!weft_name_equal(from, WEFT_NAME_LAUNCHER) || !weft_iof_decode(payload, &message) ||
        (message.kind > WEFT_IOF_ACK && message.kind != WEFT_IOF_REPLY)) {
        WEFT_PROBE("iof.malformed");
        proxy->counters.malformed++;
    } else if (!dispatch(proxy, &message)) {
        weft_iof_proxy_count_stale(proxy);
    }
}

static void peer_died(struct weft_control_listener *listener, struct weft_name peer)
{
    struct weft_iof_proxy *proxy = proxy_of(listener);
    if (!weft_name_equal(peer, WEFT_NAME_LAUNCHER)) {
        return;
    }
    proxy->silent = true;
    complete_all(proxy, WEFT_ERR_PEER_DIED);
    for (uint32_t i = 0; i < proxy->sources.used; i++) {
        struct weft_iof_source *source = weft_handles_at(&proxy->sources, i);
        if (source) {
            weft_iof_source_abandon(source);
        }
    }
}

enum weft_status weft_iof_proxy_create(const struct weft_iof_config *config,
                                       struct weft_iof_proxy **proxy)
{
    struct weft_loop *loop = config->control->loop;
    struct weft_iof_proxy *created = weft_alloc(loop->system, sizeof *created);
    if (!created) {
        return WEFT_ERR_MEMORY;
    }
    *created = (struct weft_iof_proxy){.listener = {.receive = receive, .peer_died = peer_died},
                                       .config = *config,
                                       .loop = loop,
                                       .system = loop->system};
    if (config->window_bytes == 0) {
        created->config.window_bytes = WEFT_IOF_DEFAULT_WINDOW_BYTES;
    }
    config->control->listeners[WEFT_CONTROL_IOF_PROXY] = &created->listener;
    *proxy = created;
    return WEFT_OK;
}

void weft_iof_proxy_destroy(struct weft_iof_proxy *proxy)
{
    if (!proxy) {
        return;
    }
    proxy->silent = true;
    proxy->config.control->listeners[WEFT_CONTROL_IOF_PROXY] = NULL;
    complete_all(proxy, WEFT_ERR_CANCELLED);
    for (uint32_t i = 0; i < proxy->sources.used; i++) {
        weft_iof_source_destroy(weft_handles_at(&proxy->sources, i));
    }
    for (uint32_t i = 0; i < proxy->sinks.used; i++) {
        weft_iof_sink_destroy(weft_handles_at(&proxy->sinks, i));
    }
    weft_handles_release(&proxy->requests, proxy->system);
    weft_handles_release(&proxy->sources, proxy->system);
    weft_handles_release(&proxy->sinks, proxy->system);
    weft_free(proxy->system, proxy);
}

const struct weft_iof_counters *weft_iof_proxy_counters(const struct weft_iof_proxy *proxy)
{
    return &proxy->counters;
}

void weft_iof_proxy_describe(const struct weft_iof_proxy *proxy, struct weft_text *text)
{
    for (uint32_t i = 0; i < proxy->sources.used; i++) {
        const struct weft_iof_source *source = weft_handles_at(&proxy->sources, i);
        if (source) {
            weft_iof_source_describe(source, text);
        }
    }
    for (uint32_t i = 0; i < proxy->sinks.used; i++) {
        const struct weft_iof_sink *sink = weft_handles_at(&proxy->sinks, i);
        if (sink) {
            weft_iof_sink_describe(sink, text);
        }
    }
    if (proxy->requests.live > 0) {
        weft_text_printf(text, "waits for the forwarding service to answer %u requests\n",
                         proxy->requests.live);
    }
}

enum weft_status weft_iof_subscribe(struct weft_iof_proxy *proxy, struct weft_iof_selector origin,
                                    struct weft_iof_selector target, weft_iof_done *done,
                                    void *context)
{
    struct weft_iof_message request = {WEFT_IOF_SUBSCRIBE, .origin = origin, .target = target};
    return weft_iof_proxy_request(proxy, request, done, context);
}

enum weft_status weft_iof_unsubscribe(struct weft_iof_proxy *proxy, struct weft_iof_selector origin,
                                      struct weft_iof_selector target, weft_iof_done *done,
                                      void *context)
{
    struct weft_iof_message request = {WEFT_IOF_UNSUBSCRIBE, .origin = origin, .target = target};
    return weft_iof_proxy_request(proxy, request, done, context);
}
