#include "core/iof/service.h"

#include <inttypes.h>

#include "core/base/probe.h"
#include "core/iof/service_state.h"

enum { DEFAULT_PATIENCE_NS = 1000000000 };

static const uint64_t patience_max_ns = UINT64_C(60000000000);

static struct weft_iof_service *service_of(struct weft_control_listener *listener)
{
    return WEFT_CONTAINER_OF(listener, struct weft_iof_service, listener);
}

static void serve(struct weft_iof_service *service, struct weft_name from,
                  const struct weft_iof_message *request)
{
    struct weft_iof_message reply = {.kind = WEFT_IOF_REPLY,
                                     .handle = request->handle,
                                     .status = weft_iof_routes_change(service, from, request)};
    weft_iof_report(&service->config,
                    weft_iof_send(service->config.control, from, WEFT_CONTROL_IOF_PROXY, &reply),
                    "cannot answer a forwarding request");
}

static void receive(struct weft_control_listener *listener, struct weft_name from,
                    struct weft_span payload)
{
    struct weft_iof_service *service = service_of(listener);
    struct weft_iof_message message;
    if (!weft_iof_decode(payload, &message) || message.kind == WEFT_IOF_REPLY) {
        WEFT_PROBE("iof.malformed");
        service->counters.malformed++;
    } else if (message.kind == WEFT_IOF_DATA) {
        weft_iof_relay_data(service, from, &message);
    } else if (message.kind == WEFT_IOF_ACK) {
        weft_iof_relay_ack(service, from, &message);
    } else {
        serve(service, from, &message);
    }
}

static void peer_died(struct weft_control_listener *listener, struct weft_name peer)
{
    weft_iof_relay_orphan(service_of(listener), peer);
    weft_iof_routes_forget(service_of(listener), &peer);
}

static const struct weft_iof_attachment *first_debt(const struct weft_iof_publication *publication)
{
    const struct weft_iof_attachment *attachment = LIST_FIRST(&publication->attachments);
    while (attachment && !weft_iof_attachment_owes(attachment)) {
        attachment = LIST_NEXT(attachment, of_publication);
    }
    return attachment;
}

static void probe_debtors(struct weft_timer *timer)
{
    struct weft_iof_service *service = WEFT_CONTAINER_OF(timer, struct weft_iof_service, patience);
    struct weft_control *control = service->config.control;
    service->patience_ns = WEFT_MIN(2 * service->patience_ns, patience_max_ns);
    struct weft_iof_publication *each;
    WEFT_HASH_FOREACH(&service->publications, each) {
        if (first_debt(each)) {
            WEFT_PROBE("iof.sink_probed");
            control->probe(control, each->sink.proxy);
            weft_timer_start(control->loop, timer, service->patience_ns);
        }
    }
}

enum weft_status weft_iof_service_create(const struct weft_iof_config *config,
                                         struct weft_iof_service **service)
{
    struct weft_system *system = config->control->loop->system;
    struct weft_iof_service *created = weft_calloc(system, 1, sizeof *created);
    if (!created) {
        return WEFT_ERR_MEMORY;
    }
    created->listener = (struct weft_control_listener){.receive = receive, .peer_died = peer_died};
    created->config = *config;
    if (config->probe_after_ns == 0) {
        created->config.probe_after_ns = DEFAULT_PATIENCE_NS;
    }
    created->system = system;
    created->patience.fire = probe_debtors;
    config->control->listeners[WEFT_CONTROL_IOF_SERVICE] = &created->listener;
    *service = created;
    return WEFT_OK;
}

void weft_iof_service_destroy(struct weft_iof_service *service)
{
    if (service) {
        service->config.control->listeners[WEFT_CONTROL_IOF_SERVICE] = NULL;
        weft_timer_stop(service->config.control->loop, &service->patience);
        weft_iof_relay_clear(service);
        weft_iof_routes_forget(service, NULL);
        weft_free(service->system, service);
    }
}

const struct weft_iof_counters *weft_iof_service_counters(const struct weft_iof_service *service)
{
    return &service->counters;
}

void weft_iof_service_describe(const struct weft_iof_service *service, struct weft_text *text)
{
    struct weft_iof_publication *each;
    WEFT_HASH_FOREACH(&service->publications, each) {
        const struct weft_iof_attachment *debt = first_debt(each);
        if (debt) {
            weft_text_printf(
                text, "waits for a sink in %s to take stream %d of %s from byte %" PRIu64 "\n",
                weft_name_format(each->sink.proxy).text, debt->relay->stream.tag,
                weft_name_format(debt->relay->stream.origin).text, debt->acked);
        }
    }
}
