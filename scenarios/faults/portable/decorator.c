#include "scenarios/faults/portable/decorator.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "core/base/assert.h"
#include "core/base/rdma.h"
#include "scenarios/faults/network_keys.h"
#include "scenarios/faults/portable/inject.h"
#include "scenarios/faults/process_keys.h"

/*
 * Addresses say nothing of hosts, so where packet faults apply a datagram ends with its sender's.
 */
enum { NODE_BYTES = 4, MOST_PARTS = 16 };

/* A datagram that is being delayed. */
struct latecomer {
    struct weft_timer timer;
    struct weft_decorator *decorator;
    struct weft_address from;
    size_t length;
    LIST_ENTRY(latecomer) link;
    uint8_t bytes[];
};

struct weft_decorator {
    struct weft_injector injector;
    struct weft_loop *loop;
    bool fails_calls;
    bool handles_packets;
    struct weft_datagram_port port;
    struct weft_datagram_user port_user;
    struct weft_datagram_port *real_port;
    struct weft_rdma rdma;
    struct weft_rdma *real_rdma;
    struct weft_control_filter filter;
    struct weft_control *control;
    weft_control_send *real_send;
    LIST_HEAD(, latecomer) latecomers;
};

#define DECORATOR(pointer, member) WEFT_CONTAINER_OF(pointer, struct weft_decorator, member)

static const char POST_SEND[] = "ibv_post_send";
static const char REG_MR[] = "ibv_reg_mr";
static const char CREATE_QP[] = "ibv_create_qp";
static const char MODIFY_QP[] = "ibv_modify_qp";

bool weft_decorator_can_fail(const char *call)
{
    return !strcasecmp(call, POST_SEND) || !strcasecmp(call, REG_MR) ||
           !strcasecmp(call, CREATE_QP) || !strcasecmp(call, MODIFY_QP);
}

/* What the transport would report if `call` failed now. */
static enum weft_status attempt(struct weft_decorator *decorator, const char *call)
{
    struct weft_injector *self = &decorator->injector;
    for (size_t i = 0; decorator->fails_calls && i < self->faults->count; i++) {
        struct weft_fault *fault = &self->faults->items[i];
        const struct weft_call_fault *config = fault->config;
        if (fault->kind == &weft_fault_fail_call && strcasecmp(config->call, call) == 0 &&
            weft_subjects_include(&config->callers, self->name, self->node) &&
            weft_fault_strikes(fault)) {
            return config->error == ENOMEM && call != POST_SEND ? WEFT_ERR_MEMORY
                                                                : WEFT_ERR_TRANSPORT;
        }
    }
    return WEFT_OK;
}

static enum weft_status emit_datagram(struct weft_decorator *decorator,
                                      struct weft_datagram datagram)
{
    struct weft_span parts[MOST_PARTS];
    uint8_t node[NODE_BYTES];
    if (decorator->handles_packets) {
        WEFT_ASSERT(datagram.part_count < MOST_PARTS);
        datagram.parts = memcpy(parts, datagram.parts, datagram.part_count * sizeof *parts);
        weft_put(node, decorator->injector.node, NODE_BYTES);
        parts[datagram.part_count++] = (struct weft_span){node, sizeof node};
    }
    return decorator->real_port->send(decorator->real_port, &datagram);
}

static enum weft_status emit(struct weft_injector *injector, const struct weft_destination *to,
                             const struct weft_span *parts, size_t part_count, uint64_t cookie)
{
    struct weft_decorator *decorator = DECORATOR(injector, injector);
    if (to->route < WEFT_CONTROL_TAG_COUNT) {
        return decorator->real_send(decorator->control, to->name, to->route, parts, part_count);
    }
    enum weft_status status = attempt(decorator, POST_SEND);
    if (status != WEFT_OK) {
        return status;
    }
    if (to->route == WEFT_ROUTE_DATAGRAM) {
        return emit_datagram(decorator, (struct weft_datagram){&to->address, to->service_level,
                                                               cookie, parts, part_count});
    }
    return decorator->real_rdma->ops->send(decorator->real_rdma, to->connection, parts[0],
                                           part_count > 1 ? parts[1] : (struct weft_span){0},
                                           cookie);
}

static enum weft_status send_control(struct weft_control_filter *filter, weft_control_send *next,
                                     struct weft_control *control, struct weft_name to,
                                     enum weft_control_tag tag, const struct weft_span *parts,
                                     size_t part_count)
{
    struct weft_decorator *decorator = DECORATOR(filter, filter);
    decorator->control = control;
    decorator->real_send = next;
    return weft_injector_send(&decorator->injector, &(struct weft_destination){tag, to}, parts,
                              part_count, 0);
}

static enum weft_status send_datagram(struct weft_datagram_port *port,
                                      const struct weft_datagram *datagram)
{
    struct weft_destination to = {WEFT_ROUTE_DATAGRAM, .address = *datagram->to,
                                  .service_level = datagram->service_level};
    return weft_injector_send(&DECORATOR(port, port)->injector, &to, datagram->parts,
                              datagram->part_count, datagram->cookie);
}

static void pass_up(struct weft_decorator *decorator, const struct weft_address *from,
                    struct weft_span payload)
{
    if (decorator->port.user) {
        decorator->port.user->receive(decorator->port.user, from, payload);
    }
}

static void arrive_late(struct weft_timer *timer)
{
    struct latecomer *late = WEFT_CONTAINER_OF(timer, struct latecomer, timer);
    LIST_REMOVE(late, link);
    pass_up(late->decorator, &late->from, (struct weft_span){late->bytes, late->length});
    free(late);
}

static void hold_back(struct weft_decorator *decorator, const struct weft_address *from,
                      struct weft_span payload, uint64_t delay_ns)
{
    struct latecomer *late = weft_need(malloc(sizeof *late + payload.length));
    *late = (struct latecomer){{.fire = arrive_late}, decorator, *from, payload.length};
    memcpy(late->bytes, payload.data, payload.length);
    LIST_INSERT_HEAD(&decorator->latecomers, late, link);
    weft_timer_start(decorator->loop, &late->timer, delay_ns);
}

static bool acts_on_packets(const struct weft_fault_kind *kind)
{
    return kind == &weft_fault_drop || kind == &weft_fault_duplicate || kind == &weft_fault_delay;
}

static bool includes(const struct weft_members *hosts, uint32_t node)
{
    return hosts->count == 0 || weft_members_has(hosts, node);
}

static void receive(struct weft_datagram_user *user, const struct weft_address *from,
                    struct weft_span payload)
{
    struct weft_decorator *decorator = DECORATOR(user, port_user);
    const struct weft_injector *self = &decorator->injector;
    uint32_t sender = self->node;
    if (decorator->handles_packets && payload.length >= NODE_BYTES) {
        payload.length -= NODE_BYTES;
        struct weft_reader reader = {(const uint8_t *)payload.data + payload.length, NODE_BYTES};
        sender = (uint32_t)weft_get(&reader, NODE_BYTES);
    }
    uint64_t delay_ns = 0;
    bool twice = false;
    for (size_t i = 0; sender != self->node && i < self->faults->count; i++) {
        struct weft_fault *fault = &self->faults->items[i];
        const struct weft_packet_fault *config = fault->config;
        if (!acts_on_packets(fault->kind) || !includes(&config->from, sender) ||
            !includes(&config->to, self->node) || !weft_fault_strikes(fault)) {
            continue;
        }
        if (fault->kind == &weft_fault_drop) {
            return;
        }
        twice |= fault->kind == &weft_fault_duplicate;
        delay_ns += config->delay_ns;
    }
    if (twice) {
        hold_back(decorator, from, payload, delay_ns);
    }
    if (delay_ns > 0) {
        hold_back(decorator, from, payload, delay_ns);
    } else {
        pass_up(decorator, from, payload);
    }
}

static void sent(struct weft_datagram_user *user, uint64_t cookie, enum weft_status status)
{
    struct weft_datagram_user *above = DECORATOR(user, port_user)->port.user;
    if (above) {
        above->sent(above, cookie, status);
    }
}

static void writable(struct weft_datagram_user *user)
{
    struct weft_datagram_user *above = DECORATOR(user, port_user)->port.user;
    if (above) {
        above->writable(above);
    }
}

static struct weft_rdma *real(struct weft_rdma *rdma)
{
    return DECORATOR(rdma, rdma)->real_rdma;
}

static enum weft_status start(struct weft_rdma *rdma, const struct weft_rdma_limits *limits)
{
    real(rdma)->user = rdma->user;
    enum weft_status status = real(rdma)->ops->start(real(rdma), limits);
    rdma->max_write_bytes = real(rdma)->max_write_bytes;
    return status;
}

static void stop(struct weft_rdma *rdma)
{
    real(rdma)->ops->stop(real(rdma));
}

static enum weft_status open_connection(struct weft_rdma *rdma, void *context,
                                        struct weft_rdma_connection **connection,
                                        struct weft_rdma_contact *local)
{
    enum weft_status status = attempt(DECORATOR(rdma, rdma), CREATE_QP);
    return status != WEFT_OK ? status
                             : real(rdma)->ops->open(real(rdma), context, connection, local);
}

static enum weft_status connect_to(struct weft_rdma *rdma, struct weft_rdma_connection *connection,
                                   const struct weft_rdma_contact *remote)
{
    enum weft_status status = attempt(DECORATOR(rdma, rdma), MODIFY_QP);
    return status != WEFT_OK ? status : real(rdma)->ops->connect(real(rdma), connection, remote);
}

static void disconnect(struct weft_rdma *rdma, struct weft_rdma_connection *connection)
{
    real(rdma)->ops->disconnect(real(rdma), connection);
}

static enum weft_status send_message(struct weft_rdma *rdma,
                                     struct weft_rdma_connection *connection,
                                     struct weft_span header, struct weft_span payload,
                                     uint64_t cookie)
{
    struct weft_destination to = {WEFT_ROUTE_CONNECTION, .connection = connection};
    return weft_injector_send(&DECORATOR(rdma, rdma)->injector, &to,
                              (struct weft_span[]){header, payload}, 2, cookie);
}

static enum weft_status write_remote(struct weft_rdma *rdma,
                                     struct weft_rdma_connection *connection,
                                     const struct weft_rdma_write *write)
{
    enum weft_status status = attempt(DECORATOR(rdma, rdma), POST_SEND);
    return status != WEFT_OK ? status : real(rdma)->ops->write(real(rdma), connection, write);
}

static enum weft_status register_region(struct weft_rdma *rdma, struct weft_span memory,
                                        bool remotely_writable, struct weft_rdma_region **region)
{
    enum weft_status status = attempt(DECORATOR(rdma, rdma), REG_MR);
    return status != WEFT_OK
               ? status
               : real(rdma)->ops->register_region(real(rdma), memory, remotely_writable, region);
}

static void deregister_region(struct weft_rdma *rdma, struct weft_rdma_region *region)
{
    real(rdma)->ops->deregister_region(real(rdma), region);
}

static const struct weft_rdma_ops rdma_ops = {
    .start = start,
    .stop = stop,
    .open = open_connection,
    .connect = connect_to,
    .disconnect = disconnect,
    .send = send_message,
    .write = write_remote,
    .register_region = register_region,
    .deregister_region = deregister_region,
};

static void wrap(struct weft_decorator *decorator, struct weft_member_options *options)
{
    decorator->filter.send = send_control;
    options->filter = &decorator->filter;
    decorator->real_port = options->port;
    decorator->port = *options->port;
    decorator->port.send = send_datagram;
    decorator->port.mtu -= decorator->handles_packets ? NODE_BYTES : 0;
    decorator->port_user = (struct weft_datagram_user){receive, sent, writable};
    options->port->user = &decorator->port_user;
    options->port = &decorator->port;
    if (options->rdma) {
        decorator->real_rdma = options->rdma;
        decorator->rdma = *options->rdma;
        decorator->rdma.ops = &rdma_ops;
        options->rdma = &decorator->rdma;
    }
}

struct weft_decorator *weft_decorator_create(struct weft_faults *faults, const char *name,
                                             uint32_t node, bool whole,
                                             struct weft_member_options *options)
{
    struct weft_decorator model = {.injector = {faults, name, node, emit}, .loop = options->loop};
    bool injects = false;
    for (size_t i = 0; i < faults->count; i++) {
        injects |= faults->items[i].kind == &weft_fault_inject;
        model.fails_calls |= whole && faults->items[i].kind == &weft_fault_fail_call;
        model.handles_packets |= whole && acts_on_packets(faults->items[i].kind);
    }
    if (!injects && !model.fails_calls && !model.handles_packets) {
        return NULL;
    }
    struct weft_decorator *decorator = weft_need(malloc(sizeof *decorator));
    *decorator = model;
    wrap(decorator, options);
    return decorator;
}

void weft_decorator_destroy(struct weft_decorator *decorator)
{
    if (!decorator) {
        return;
    }
    struct latecomer *late, *next;
    LIST_FOREACH_SAFE(late, &decorator->latecomers, link, next) {
        weft_timer_stop(decorator->loop, &late->timer);
        free(late);
    }
    weft_injector_release(&decorator->injector);
    free(decorator);
}
