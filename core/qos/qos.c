/* The endpoint: it owns the port, checks what arrives and hands it to the right end. */
#include "core/qos/qos.h"

#include "core/base/assert.h"
#include "core/base/probe.h"
#include "core/qos/internal.h"

static const struct weft_qos_policy *const policies[] = {
    [WEFT_QOS_NOOP] = &weft_qos_noop_policy,
    [WEFT_QOS_ACK] = &weft_qos_ack_policy,
};

enum weft_status weft_qos_configure(const struct weft_qos_attribute *attributes, size_t count,
                                    struct weft_qos_settings *settings,
                                    const struct weft_qos_policy **policy,
                                    struct weft_qos_reason *reason)
{
    enum weft_status status = weft_qos_settings_read(settings, attributes, count, reason);
    if (status != WEFT_OK) {
        return status;
    }
    uint32_t id = settings->values[WEFT_QOS_POLICY];
    if (id >= WEFT_COUNT_OF(policies)) {
        weft_qos_reject(reason, "policy %u is unsupported", id);
        return WEFT_ERR_UNSUPPORTED;
    }
    *policy = policies[id];
    return (*policy)->create(settings, reason);
}

enum weft_status weft_qos_validate(const struct weft_qos_attribute *attributes, size_t count,
                                   struct weft_qos_reason *reason)
{
    struct weft_qos_settings settings;
    const struct weft_qos_policy *policy;
    return weft_qos_configure(attributes, count, &settings, &policy, reason);
}

size_t weft_qos_segment_bytes(const struct weft_qos *qos)
{
    return WEFT_MIN(qos->config.port->mtu - WEFT_QOS_DATA_HEADER_BYTES, UINT16_MAX);
}

void weft_qos_count_stale(struct weft_qos *qos)
{
    WEFT_PROBE("qos.stale");
    qos->counters.stale++;
}

void weft_qos_count_malformed(struct weft_qos *qos)
{
    WEFT_PROBE("qos.malformed");
    qos->counters.malformed++;
}

enum weft_status weft_qos_transmit(struct weft_qos *qos, struct weft_datagram datagram,
                                   struct weft_qos_packet *packet, struct weft_qos_waiter *waiter)
{
    uint8_t header[WEFT_QOS_MAX_HEADER_BYTES];
    packet->job_key = qos->config.job_key;
    struct weft_span parts[] = {{header, weft_qos_packet_encode(packet, header)},
                                packet->segment.bytes};
    datagram.parts = parts;
    datagram.part_count = parts[1].length > 0 ? 2 : 1;
    enum weft_status status = qos->config.port->send(qos->config.port, &datagram);
    if (status == WEFT_ERR_AGAIN && waiter && !waiter->waiting) {
        WEFT_PROBE("qos.port_full");
        waiter->waiting = true;
        TAILQ_INSERT_TAIL(&qos->waiters, waiter, link);
    }
    return status;
}

void weft_qos_stop_waiting(struct weft_qos *qos, struct weft_qos_waiter *waiter)
{
    if (waiter->waiting) {
        waiter->waiting = false;
        TAILQ_REMOVE(&qos->waiters, waiter, link);
    }
}

static struct weft_qos *qos_of(struct weft_datagram_user *user)
{
    return WEFT_CONTAINER_OF(user, struct weft_qos, user);
}

static void on_writable(struct weft_datagram_user *user)
{
    struct weft_qos *qos = qos_of(user);
    struct weft_qos_waiter *waiter;
    while ((waiter = TAILQ_FIRST(&qos->waiters))) {
        weft_qos_stop_waiting(qos, waiter);
        waiter->resume(waiter);
        if (waiter->waiting) {
            return;
        }
    }
}

static void on_sent(struct weft_datagram_user *user, uint64_t cookie, enum weft_status status)
{
    for (size_t i = 0; i < WEFT_COUNT_OF(policies); i++) {
        if (policies[i]->sent) {
            policies[i]->sent(qos_of(user), cookie, status);
        }
    }
}

static void on_receive(struct weft_datagram_user *user, const struct weft_address *from,
                       struct weft_span payload)
{
    struct weft_qos *qos = qos_of(user);
    struct weft_qos_packet packet;
    bool well_formed = weft_qos_packet_decode(payload, &packet);
    if (payload.length >= sizeof packet.job_key && packet.job_key != qos->config.job_key) {
        WEFT_PROBE("qos.wrong_key");
        qos->counters.wrong_key++;
        return;
    }
    if (!well_formed) {
        weft_qos_count_malformed(qos);
        return;
    }
    switch (packet.kind) {
    case WEFT_QOS_PACKET_OPEN:
    case WEFT_QOS_PACKET_DATA:
    case WEFT_QOS_PACKET_PROBE:
    case WEFT_QOS_PACKET_CLOSE:
        weft_qos_incoming_receive(qos, from, &packet);
        break;
    case WEFT_QOS_PACKET_REPLY:
    case WEFT_QOS_PACKET_ACK:
    case WEFT_QOS_PACKET_CLOSED:
        weft_qos_channel_receive(qos, &packet);
        break;
    }
}

enum weft_status weft_qos_create(const struct weft_qos_config *config, struct weft_qos **qos)
{
    if (config->port->mtu < WEFT_QOS_MIN_MTU) {
        return WEFT_ERR_ARGUMENT;
    }
    struct weft_qos *created = weft_alloc_cold(config->loop->system, sizeof *created);
    if (!created) {
        return WEFT_ERR_MEMORY;
    }
    *created = (struct weft_qos){
        .user = {.receive = on_receive, .sent = on_sent, .writable = on_writable},
        .config = *config,
        .system = config->loop->system,
        .channels_by_peer.cold = true,
        .incoming_by_opener.cold = true,
    };
    TAILQ_INIT(&created->waiters);
    for (size_t i = 0; i < WEFT_COUNT_OF(policies); i++) {
        if (policies[i]->start) {
            policies[i]->start(created);
        }
    }
    config->port->user = &created->user;
    *qos = created;
    return WEFT_OK;
}

void weft_qos_destroy(struct weft_qos *qos)
{
    if (!qos) {
        return;
    }
    qos->destroying = true;
    weft_qos_incoming_destroy_all(qos);
    weft_qos_channels_destroy(qos);
    for (size_t i = 0; i < WEFT_COUNT_OF(policies); i++) {
        if (policies[i]->shutdown) {
            policies[i]->shutdown(qos);
        }
    }
    while (!LIST_EMPTY(&qos->listeners)) {
        weft_qos_unlisten(LIST_FIRST(&qos->listeners));
    }
    qos->config.port->user = NULL;
    weft_free(qos->system, qos);
}

const struct weft_qos_counters *weft_qos_counters(const struct weft_qos *qos)
{
    return &qos->counters;
}

struct weft_qos_listener *weft_qos_listener_of(const struct weft_qos *qos, uint32_t label)
{
    struct weft_qos_listener *listener;
    LIST_FOREACH(listener, &qos->listeners, link) {
        if (listener->label == label) {
            break;
        }
    }
    return listener;
}

void weft_qos_listen(struct weft_qos *qos, struct weft_qos_listener *listener)
{
    WEFT_ASSERT(!weft_qos_listener_of(qos, listener->label));
    LIST_INSERT_HEAD(&qos->listeners, listener, link);
}

void weft_qos_unlisten(struct weft_qos_listener *listener)
{
    if (listener->link.le_prev) {
        LIST_REMOVE(listener, link);
        listener->link.le_prev = NULL;
    }
}
