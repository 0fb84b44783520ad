#include <string.h>

#include "core/base/probe.h"
#include "core/registry/server_state.h"

enum { RETRY_NS = 100000 };

/* False if it is worth trying again. A peer's death is dealt with when that is reported. */
static bool hand_over(struct weft_registry_server *server, struct weft_name to,
                      const struct weft_span *parts, size_t part_count)
{
    return server->control->send(server->control, to, WEFT_CONTROL_REGISTRY_CLIENT, parts,
                                 part_count) != WEFT_ERR_MEMORY;
}

static void drop_first(struct weft_registry_server *server)
{
    struct weft_parcel *parcel = STAILQ_FIRST(&server->outbox);
    STAILQ_REMOVE_HEAD(&server->outbox, link);
    weft_free(server->system, parcel);
}

static void retry(struct weft_timer *timer)
{
    struct weft_registry_server *server =
        WEFT_CONTAINER_OF(timer, struct weft_registry_server, retry);
    for (struct weft_parcel *parcel; (parcel = STAILQ_FIRST(&server->outbox));) {
        if (!hand_over(server, parcel->to, &(struct weft_span){parcel->bytes, parcel->length}, 1)) {
            weft_timer_start(server->control->loop, timer, RETRY_NS);
            return;
        }
        drop_first(server);
    }
}

void weft_outbox_init(struct weft_registry_server *server)
{
    STAILQ_INIT(&server->outbox);
    server->retry.fire = retry;
}

void weft_outbox_release(struct weft_registry_server *server)
{
    weft_timer_stop(server->control->loop, &server->retry);
    while (!STAILQ_EMPTY(&server->outbox)) {
        drop_first(server);
    }
}

void weft_outbox_send(struct weft_registry_server *server, struct weft_name to,
                      const struct weft_span *parts, size_t part_count)
{
    if (STAILQ_EMPTY(&server->outbox) && hand_over(server, to, parts, part_count)) {
        return;
    }
    WEFT_PROBE("registry.send_deferred");
    size_t length = 0;
    for (size_t i = 0; i < part_count; i++) {
        length += parts[i].length;
    }
    struct weft_parcel *parcel = weft_alloc(server->system, sizeof *parcel + length);
    if (!parcel) {
        weft_fail(server->system, WEFT_FAILURE_EXIT,
                  "the registry is out of memory and cannot answer %s", weft_name_format(to).text);
        return;
    }
    *parcel = (struct weft_parcel){.to = to};
    for (size_t i = 0; i < part_count; i++) {
        if (parts[i].length > 0) {
            memcpy(parcel->bytes + parcel->length, parts[i].data, parts[i].length);
            parcel->length += parts[i].length;
        }
    }
    STAILQ_INSERT_TAIL(&server->outbox, parcel, link);
    if (!weft_timer_running(&server->retry)) {
        weft_timer_start(server->control->loop, &server->retry, RETRY_NS);
    }
}

enum weft_status weft_outbox_notify(struct weft_registry_server *server, struct weft_name to,
                                    const struct weft_notification *notification, bool routed)
{
    struct weft_registry_news news;
    enum weft_status status = weft_registry_pack_news(&news, server->system, notification, routed);
    if (status == WEFT_OK) {
        weft_observe(server->system, &(struct weft_event){&weft_event_registry_notify,
                                                          {weft_name_key(to), notification->id,
                                                           notification->kind, routed},
                                                          notification});
        weft_outbox_send(server, to, news.parts, WEFT_COUNT_OF(news.parts));
    }
    weft_buffer_release(&news.body);
    return status;
}
