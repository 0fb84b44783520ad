#include "tests/unit/core/qos/rig.h"

#include <stdlib.h>
#include <string.h>

#include "scenarios/traffic/payload.h"

/* A datagram on its way, or with a cookie the transport's report on one. */
struct qos_flight {
    struct weft_timer timer;
    struct qos_end *from;
    uint64_t cookie;
    size_t length;
    uint8_t bytes[RIG_MTU];
    LIST_ENTRY(qos_flight) link;
};

static struct qos_end *peer_of(struct qos_end *end)
{
    return end == &end->rig->sender ? &end->rig->receiver : &end->rig->sender;
}

static void land(struct weft_timer *timer)
{
    struct qos_flight *flight = WEFT_CONTAINER_OF(timer, struct qos_flight, timer);
    struct qos_end *from = flight->from;
    struct weft_datagram_user *user = (flight->cookie ? from : peer_of(from))->port.user;
    LIST_REMOVE(flight, link);
    if (user && flight->cookie) {
        user->sent(user, flight->cookie, from->completion);
    } else if (user) {
        user->receive(user, &from->port.address, (struct weft_span){flight->bytes, flight->length});
    }
    free(flight);
}

static void launch(const struct qos_flight *model, uint64_t delay_ns)
{
    struct qos_rig *rig = model->from->rig;
    struct qos_flight *flight = malloc(sizeof *flight);
    *flight = *model;
    LIST_INSERT_HEAD(&rig->flights, flight, link);
    weft_timer_start(&rig->fake.loop, &flight->timer, delay_ns);
}

static void sight(struct qos_rig *rig, const struct weft_qos_packet *packet, uint8_t service_level)
{
    rig->counts[packet->kind]++;
    if (rig->logged < RIG_LOG) {
        const struct weft_span *missing = &packet->ack.missing;
        rig->log[rig->logged++] =
            (struct qos_sighting){*packet, rig->fake.now_ns, service_level,
                                  missing->length > 0 ? *(const uint8_t *)missing->data : 0};
    }
}

static enum weft_status transmit(struct weft_datagram_port *port,
                                 const struct weft_datagram *datagram)
{
    struct qos_end *end = WEFT_CONTAINER_OF(port, struct qos_end, port);
    struct qos_rig *rig = end->rig;
    if (end->refusal != WEFT_OK) {
        return end->refusal;
    }
    struct qos_flight flight = {.timer.fire = land, .from = end};
    for (size_t i = 0; i < datagram->part_count; i++) {
        CHECK(flight.length + datagram->parts[i].length <= port->mtu);
        memcpy(flight.bytes + flight.length, datagram->parts[i].data, datagram->parts[i].length);
        flight.length += datagram->parts[i].length;
    }
    struct weft_qos_packet packet;
    CHECK(weft_qos_packet_decode((struct weft_span){flight.bytes, flight.length}, &packet));
    sight(rig, &packet, datagram->service_level);
    uint64_t delay_ns = RIG_LATENCY_NS;
    unsigned copies = rig->fate ? rig->fate(rig, &packet, &delay_ns) : 1;
    if (rig->losses[packet.kind] > 0) {
        rig->losses[packet.kind]--;
        copies = 0;
    }
    for (unsigned copy = 1; copy <= copies; copy++) {
        launch(&flight, delay_ns * copy * copy);
    }
    flight.cookie = datagram->cookie;
    if (flight.cookie) {
        launch(&flight, 1);
    }
    return WEFT_OK;
}

static void receive(struct weft_qos_listener *listener, const struct weft_qos_origin *from,
                    uint32_t tag, struct weft_span payload)
{
    struct qos_rig *rig = WEFT_CONTAINER_OF(listener, struct qos_rig, listener);
    CHECK(weft_name_equal(from->name, WEFT_NAME_OF_RANK(0)));
    CHECK(!rig->ordered || tag == rig->received);
    CHECK_EQUAL(weft_payload_match(payload, tag, 0), payload.length);
    rig->received++;
    rig->received_bytes += payload.length;
}

static void closed(struct weft_qos_listener *listener, const struct weft_qos_origin *)
{
    WEFT_CONTAINER_OF(listener, struct qos_rig, listener)->closed++;
}

static void opened(void *owner)
{
    ((struct qos_rig *)owner)->opened++;
}

static void sent(void *owner, void *cookie, enum weft_status status)
{
    struct qos_rig *rig = owner;
    if (rig->ordered) {
        CHECK_EQUAL((uintptr_t)cookie, rig->succeeded + rig->failed);
        CHECK(status != WEFT_OK || (uintptr_t)cookie < rig->received);
    }
    rig->succeeded += status == WEFT_OK;
    rig->failed += status != WEFT_OK;
    rig->last_status = status;
    if (rig->on_sent) {
        rig->on_sent(rig);
    }
}

static void ended(void *owner, enum weft_status status)
{
    struct qos_rig *rig = owner;
    rig->ended++;
    rig->outcome = status;
    rig->channel = NULL;
}

static void start_end(struct qos_rig *rig, struct qos_end *end, uint8_t rank)
{
    *end = (struct qos_end){.port = {transmit, {{rank}}, RIG_MTU, NULL}, .rig = rig};
    struct weft_qos_config config = {&rig->fake.loop, &end->port, WEFT_NAME_OF_RANK(rank), RIG_KEY};
    CHECK_OK(weft_qos_create(&config, &end->qos));
}

void qos_rig_init(struct qos_rig *rig)
{
    *rig = (struct qos_rig){.listener = {.receive = receive, .closed = closed},
                            .log = calloc(RIG_LOG, sizeof *rig->log)};
    fake_system_init(&rig->fake);
    start_end(rig, &rig->sender, 0);
    start_end(rig, &rig->receiver, 1);
    weft_qos_listen(rig->receiver.qos, &rig->listener);
}

void qos_rig_release(struct qos_rig *rig)
{
    weft_qos_destroy(rig->sender.qos);
    weft_qos_destroy(rig->receiver.qos);
    struct qos_flight *flight, *next;
    LIST_FOREACH_SAFE(flight, &rig->flights, link, next) {
        weft_timer_stop(&rig->fake.loop, &flight->timer);
        free(flight);
    }
    free(rig->log);
    CHECK_EQUAL(rig->succeeded + rig->failed, rig->sends);
    CHECK_EQUAL(rig->fake.live_allocations, 0);
    CHECK(weft_loop_settle(&rig->fake.loop) == WEFT_NEVER);
}

enum weft_status qos_rig_open(struct qos_rig *rig, const struct weft_qos_attribute *attributes,
                              size_t count)
{
    static const struct weft_qos_callbacks callbacks = {opened, sent, ended};
    struct weft_qos_request request = {WEFT_NAME_OF_RANK(1),
                                       rig->receiver.port.address,
                                       .attributes = attributes,
                                       count,
                                       &callbacks,
                                       rig};
    rig->ordered = attributes[0].value == WEFT_QOS_ACK;
    return weft_qos_open(rig->sender.qos, &request, &rig->channel, NULL);
}

void qos_rig_connect(struct qos_rig *rig, const struct weft_qos_attribute *attributes, size_t count)
{
    qos_rig_init(rig);
    CHECK_OK(qos_rig_open(rig, attributes, count));
    qos_rig_run(rig, 2 * US);
    CHECK_EQUAL(rig->opened, 1);
}

enum weft_status qos_rig_send(struct qos_rig *rig, size_t bytes, bool prompt)
{
    uint8_t *buffer = malloc(bytes + 1);
    weft_payload_fill(buffer, bytes, rig->sends, 0);
    struct weft_span parts[] = {{buffer, bytes / 3}, {buffer + bytes / 3, bytes - bytes / 3}};
    struct weft_qos_message message = {rig->sends, parts, 2, prompt, (void *)(uintptr_t)rig->sends};
    enum weft_status status = weft_qos_send(rig->channel, &message);
    rig->sends += status == WEFT_OK;
    free(buffer);
    return status;
}

void qos_rig_send_many(struct qos_rig *rig, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        CHECK_OK(qos_rig_send(rig, 8, false));
    }
}

void qos_rig_run(struct qos_rig *rig, uint64_t duration_ns)
{
    fake_system_run(&rig->fake, duration_ns);
}

void qos_rig_forge(struct qos_end *to, struct weft_qos_packet packet)
{
    uint8_t bytes[WEFT_QOS_MAX_HEADER_BYTES];
    packet.job_key = packet.job_key ? packet.job_key : RIG_KEY;
    to->port.user->receive(to->port.user, &peer_of(to)->port.address,
                           (struct weft_span){bytes, weft_qos_packet_encode(&packet, bytes)});
}

const struct qos_sighting *qos_rig_seen(const struct qos_rig *rig, enum weft_qos_packet_kind kind,
                                        int index)
{
    const struct qos_sighting *found = NULL;
    for (size_t i = 0; i < rig->logged; i++) {
        if (rig->log[i].packet.kind == kind) {
            found = &rig->log[i];
            if (index-- == 0) {
                return found;
            }
        }
    }
    CHECK(found && index < -1);
    return found;
}
