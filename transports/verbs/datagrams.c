#include "transports/verbs/datagrams.h"

#include <errno.h>
#include <string.h>

#include "core/base/probe.h"
#include "core/base/random.h"

/* The key spells "weft". Keys with the top bit set need privileges. */
enum { QUEUE_KEY = 0x77656674, SEND_DEPTH = 128, MTU_UNIT_BYTES = 128 };

struct route_key {
    struct weft_address to;
    uint8_t service_level;
};

struct weft_verbs_route {
    struct route_key key;
    struct ibv_ah *handle;
};

static void forget_routes(struct weft_verbs_datagrams *datagrams)
{
    struct weft_verbs_route *route;
    WEFT_MAP_FOREACH(&datagrams->routes, route) {
        ibv_destroy_ah(route->handle);
    }
    weft_map_release(&datagrams->routes, datagrams->adapter->system);
}

static enum weft_status create_handle(struct weft_verbs_datagrams *datagrams,
                                      const struct route_key *key, struct ibv_ah **handle)
{
    struct weft_verbs_adapter *adapter = datagrams->adapter;
    struct ibv_ah_attr path = weft_verbs_link_path(&adapter->port, &key->to, key->service_level);
    *handle = ibv_create_ah(adapter->pd, &path);
    if (!*handle && errno == ENOMEM && datagrams->routes.count > 0) {
        WEFT_PROBE("verbs.address_handles_exhausted");
        /* A handle must outlive the sends that use it. */
        if (datagrams->outbox.descriptors.in_use > 0) {
            return WEFT_ERR_AGAIN;
        }
        forget_routes(datagrams);
        *handle = ibv_create_ah(adapter->pd, &path);
    }
    return *handle ? WEFT_OK : weft_verbs_status(errno);
}

/* The route, or NULL; and the number that it has or would have in the map. */
static struct weft_verbs_route *look_up(const struct weft_verbs_datagrams *datagrams,
                                        const struct route_key *key, uint64_t *number)
{
    struct weft_verbs_route *route;
    *number = weft_hash_bytes(key, sizeof *key);
    while ((route = weft_map_find(&datagrams->routes, *number)) &&
           memcmp(&route->key, key, sizeof *key) != 0) {
        ++*number;
    }
    return route;
}

static enum weft_status find_route(struct weft_verbs_datagrams *datagrams,
                                   const struct weft_datagram *datagram, struct ibv_ah **handle)
{
    struct weft_system *system = datagrams->adapter->system;
    struct route_key key = {*datagram->to, datagram->service_level};
    uint64_t number;
    struct weft_verbs_route *route = look_up(datagrams, &key, &number);
    if (route) {
        *handle = route->handle;
        return WEFT_OK;
    }
    enum weft_status status = create_handle(datagrams, &key, handle);
    if (status != WEFT_OK) {
        return status;
    }
    route = weft_map_add_new(&datagrams->routes, system, number, sizeof *route);
    if (!route) {
        ibv_destroy_ah(*handle);
        return WEFT_ERR_MEMORY;
    }
    *route = (struct weft_verbs_route){key, *handle};
    return WEFT_OK;
}

static enum weft_status post(struct weft_verbs_datagrams *datagrams,
                             const struct weft_datagram *datagram, size_t length)
{
    uint8_t small[WEFT_VERBS_INLINE_BYTES];
    bool inlined = length <= datagrams->inline_bytes;
    struct ibv_sge entry = {(uintptr_t)small, (uint32_t)length, 0};
    struct ibv_send_wr request = {
        .sg_list = &entry,
        .num_sge = length > 0,
        .opcode = IBV_WR_SEND,
        .send_flags = IBV_SEND_SIGNALED | IBV_SEND_SOLICITED | (inlined ? IBV_SEND_INLINE : 0),
        .wr.ud = {.remote_qpn = weft_verbs_address_qp(datagram->to), .remote_qkey = QUEUE_KEY},
    };
    enum weft_status status = find_route(datagrams, datagram, &request.wr.ud.ah);
    if (status != WEFT_OK) {
        return status;
    }
    struct weft_verbs_send *send;
    status = weft_verbs_outbox_take(&datagrams->outbox, datagram->cookie, inlined ? 0 : length,
                                    &entry, &send);
    if (status != WEFT_OK) {
        return status;
    }
    weft_verbs_gather(&entry, datagram->parts, datagram->part_count);
    request.wr_id = weft_verbs_work_id(send, WEFT_VERBS_DATAGRAM_SEND);
    struct ibv_send_wr *refused;
    int error = ibv_post_send(datagrams->qp, &request, &refused);
    if (error) {
        WEFT_PROBE("verbs.datagram_refused");
        weft_verbs_outbox_return(&datagrams->outbox, send);
        return weft_verbs_status(error);
    }
    return WEFT_OK;
}

static enum weft_status send_datagram(struct weft_datagram_port *port,
                                      const struct weft_datagram *datagram)
{
    struct weft_verbs_datagrams *datagrams =
        WEFT_CONTAINER_OF(port, struct weft_verbs_datagrams, port);
    size_t length = 0;
    for (size_t i = 0; i < datagram->part_count; i++) {
        length += datagram->parts[i].length;
    }
    if (length > port->mtu) {
        return WEFT_ERR_ARGUMENT;
    }
    enum weft_status status =
        datagrams->broken ? WEFT_ERR_AGAIN : post(datagrams, datagram, length);
    if (status == WEFT_ERR_AGAIN && !datagrams->refused) {
        datagrams->refused = true;
        datagrams->adapter->awaited++;
    }
    return status;
}

static int bring_up(struct weft_verbs_datagrams *datagrams)
{
    struct ibv_qp_attr attributes = {
        .qp_state = IBV_QPS_INIT,
        .port_num = datagrams->adapter->port.number,
        .qkey = QUEUE_KEY,
    };
    int error = ibv_modify_qp(datagrams->qp, &attributes,
                              IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY);
    if (!error) {
        attributes.qp_state = IBV_QPS_RTR;
        error = ibv_modify_qp(datagrams->qp, &attributes, IBV_QP_STATE);
    }
    if (!error) {
        attributes.qp_state = IBV_QPS_RTS;
        error = ibv_modify_qp(datagrams->qp, &attributes, IBV_QP_STATE | IBV_QP_SQ_PSN);
    }
    return error;
}

enum weft_status weft_verbs_datagrams_open(struct weft_verbs_datagrams *datagrams,
                                           struct weft_verbs_adapter *adapter, uint32_t buffers)
{
    const struct weft_verbs_link *port = &adapter->port;
    uint32_t receives = WEFT_MIN(adapter->cq_share, port->max_qp_wr);
    uint32_t sends = WEFT_MIN(receives, SEND_DEPTH);
    struct ibv_qp_init_attr attributes = {
        .send_cq = adapter->cq,
        .recv_cq = adapter->cq,
        .cap = {.max_send_wr = sends,
                .max_recv_wr = receives,
                .max_send_sge = 1,
                .max_recv_sge = WEFT_MIN(port->max_sge, 2),
                .max_inline_data = WEFT_VERBS_INLINE_BYTES},
        .qp_type = IBV_QPT_UD,
    };
    datagrams->adapter = adapter;
    datagrams->qp = weft_verbs_create_qp(adapter, &attributes);
    if (!datagrams->qp) {
        return weft_verbs_status(errno);
    }
    datagrams->inline_bytes = attributes.cap.max_inline_data;
    datagrams->port = (struct weft_datagram_port){
        .send = send_datagram,
        .address = weft_verbs_link_address(port, datagrams->qp->qp_num),
        .mtu = (size_t)MTU_UNIT_BYTES << port->mtu,
    };
    datagrams->inbox = (struct weft_verbs_inbox){
        .adapter = adapter,
        .qp = datagrams->qp,
        .buffer_bytes = WEFT_VERBS_GRH_BYTES + (uint32_t)datagrams->port.mtu,
        .limit = receives,
        .split = port->max_sge >= 2,
    };
    weft_verbs_outbox_init(&datagrams->outbox, adapter, sends, datagrams->port.mtu);
    datagrams->inbox.blocks.cold = datagrams->outbox.blocks.cold = datagrams->routes.cold = true;
    int error = bring_up(datagrams);
    if (error) {
        return weft_verbs_status(error);
    }
    enum weft_status status = weft_verbs_inbox_reserve(&datagrams->inbox, buffers);
    weft_verbs_inbox_refill(&datagrams->inbox, true);
    return status;
}

void weft_verbs_datagrams_close(struct weft_verbs_datagrams *datagrams)
{
    if (datagrams->qp) {
        ibv_destroy_qp(datagrams->qp);
        forget_routes(datagrams);
        weft_verbs_inbox_release(&datagrams->inbox);
        weft_verbs_outbox_release(&datagrams->outbox);
    }
}

void weft_verbs_datagrams_received(struct weft_verbs_datagrams *datagrams,
                                   const struct ibv_wc *completion)
{
    struct weft_span message = weft_verbs_inbox_take(&datagrams->inbox, completion);
    struct weft_datagram_user *user = datagrams->port.user;
    datagrams->broken |= completion->status != IBV_WC_SUCCESS;
    if (user && message.length >= WEFT_VERBS_GRH_BYTES) {
        const uint8_t *grh = message.data;
        struct weft_address from =
            weft_verbs_link_sender(&datagrams->adapter->port, completion, grh);
        user->receive(
            user, &from,
            (struct weft_span){grh + WEFT_VERBS_GRH_BYTES, message.length - WEFT_VERBS_GRH_BYTES});
    }
}

static void announce_room(struct weft_verbs_datagrams *datagrams)
{
    if (datagrams->refused && !datagrams->broken) {
        datagrams->refused = false;
        datagrams->adapter->awaited--;
        if (datagrams->port.user) {
            datagrams->port.user->writable(datagrams->port.user);
        }
    }
}

void weft_verbs_datagrams_sent(struct weft_verbs_datagrams *datagrams,
                               const struct ibv_wc *completion)
{
    struct weft_verbs_send *send = weft_verbs_work_record(completion);
    uint64_t cookie = send->cookie;
    bool failed = completion->status != IBV_WC_SUCCESS;
    weft_verbs_outbox_return(&datagrams->outbox, send);
    datagrams->broken |= failed;
    struct weft_datagram_user *user = datagrams->port.user;
    if (user && cookie != 0) {
        user->sent(user, cookie, failed ? WEFT_ERR_TRANSPORT : WEFT_OK);
    }
    announce_room(datagrams);
}

/* Flushes the queue pair and starts it afresh. It keeps its number, and so its address. */
static bool recover(struct weft_verbs_datagrams *datagrams)
{
    bool flushed = datagrams->inbox.posted == 0 && datagrams->outbox.descriptors.in_use == 0;
    struct ibv_qp_attr attributes = {.qp_state = flushed ? IBV_QPS_RESET : IBV_QPS_ERR};
    return ibv_modify_qp(datagrams->qp, &attributes, IBV_QP_STATE) == 0 && flushed &&
           bring_up(datagrams) == 0;
}

void weft_verbs_datagrams_tend(struct weft_verbs_datagrams *datagrams, bool caught_up)
{
    if (datagrams->broken) {
        if (!recover(datagrams)) {
            weft_verbs_retry_later(datagrams->adapter);
            return;
        }
        WEFT_PROBE("verbs.datagrams_recovered");
        datagrams->broken = false;
        announce_room(datagrams);
    }
    weft_verbs_inbox_refill(&datagrams->inbox, caught_up);
}
