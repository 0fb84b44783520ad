#include "transports/verbs/connections.h"

#include <errno.h>
#include <string.h>

#include "core/base/probe.h"

enum { SEND_DEPTH = 64, FIRST_RECEIVE_BUFFERS = 4 };

/* A packet is resent after 4.096 us << 14 = 67 ms, 7 times. A receiver that is not ready is asked
 * again every 0.12 ms, for ever (ibv_modify_qp(3); IBA 1.4, table 45). */
enum { ACK_TIMEOUT = 14, RETRIES = 7, RNR_TIMER = 7, RNR_RETRY_FOREVER = 7 };

/* A contact is an address, then the port's MTU. */
enum { MTU_AT = sizeof(struct weft_address) };

enum shortage { SHORT_OF_NOTHING, SHORT_OF_SLOTS, SHORT_OF_OUTBOX };

struct weft_rdma_connection {
    struct ibv_qp *qp;
    void *context;
    uint32_t inline_bytes;
    uint32_t slots_used;
    uint32_t unsignalled; /* Sends since the last signalled one. */
    bool joined;
    bool broken;
    enum shortage shortage;
    TAILQ_ENTRY(weft_rdma_connection) link;
};

struct region {
    struct weft_rdma_region public;
    struct ibv_mr *mr;
};

static struct weft_verbs_connections *connections_of(struct weft_rdma *rdma)
{
    return WEFT_CONTAINER_OF(rdma, struct weft_verbs_connections, rdma);
}

static uint32_t send_depth(const struct weft_verbs_connections *connections)
{
    return WEFT_MIN(connections->adapter->port.max_qp_wr, SEND_DEPTH);
}

static void release(struct weft_verbs_connections *connections)
{
    struct weft_rdma_connection *connection;
    WEFT_MAP_FOREACH(&connections->by_qp_number, connection) {
        ibv_destroy_qp(connection->qp);
    }
    weft_map_release(&connections->by_qp_number, connections->adapter->system);
    ibv_destroy_srq(connections->srq);
    connections->srq = NULL;
    weft_verbs_inbox_release(&connections->inbox);
    weft_verbs_outbox_release(&connections->outbox);
}

static enum weft_status start(struct weft_rdma *rdma, const struct weft_rdma_limits *limits)
{
    struct weft_verbs_connections *connections = connections_of(rdma);
    struct weft_verbs_adapter *adapter = connections->adapter;
    WEFT_ASSERT(!connections->srq && !connections->stopped);
    uint32_t receives = WEFT_MIN(adapter->cq_share, adapter->port.max_srq_wr);
    receives = WEFT_MIN(receives, limits->receive_buffers);
    struct ibv_srq_init_attr attributes = {
        .attr = {.max_wr = receives, .max_sge = WEFT_MIN(adapter->port.max_srq_sge, 2)},
    };
    connections->srq = ibv_create_srq(adapter->pd, &attributes);
    if (!connections->srq) {
        return weft_verbs_status(errno);
    }
    connections->inbox = (struct weft_verbs_inbox){
        .adapter = adapter,
        .srq = connections->srq,
        .buffer_bytes = (uint32_t)limits->message_bytes,
        .limit = receives,
        .split = adapter->port.max_srq_sge >= 2,
    };
    /* The other half of this share of the completion queue is for unsignalled sends. */
    uint32_t descriptors = WEFT_MIN(limits->send_descriptors, (adapter->cq_share + 1) / 2);
    weft_verbs_outbox_init(&connections->outbox, adapter, descriptors, limits->message_bytes);

    /* With room for one message, sending still works once regions have used up locked memory. */
    if (!weft_verbs_outbox_reserve(&connections->outbox, limits->message_bytes) ||
        weft_verbs_inbox_reserve(&connections->inbox, FIRST_RECEIVE_BUFFERS) != WEFT_OK) {
        release(connections);
        return WEFT_ERR_MEMORY;
    }
    weft_verbs_inbox_refill(&connections->inbox, true);
    return WEFT_OK;
}

static void stop(struct weft_rdma *rdma)
{
    struct weft_verbs_connections *connections = connections_of(rdma);
    if (connections->srq) {
        release(connections);
        connections->stopped = true;
    }
}

static enum weft_status open_connection(struct weft_rdma *rdma, void *context,
                                        struct weft_rdma_connection **opened,
                                        struct weft_rdma_contact *local)
{
    struct weft_verbs_connections *connections = connections_of(rdma);
    struct weft_verbs_adapter *adapter = connections->adapter;
    struct weft_system *system = adapter->system;
    struct weft_rdma_connection *connection = weft_alloc(system, sizeof *connection);
    if (!connection) {
        return WEFT_ERR_MEMORY;
    }
    struct ibv_qp_init_attr attributes = {
        .send_cq = adapter->cq,
        .recv_cq = adapter->cq,
        .srq = connections->srq,
        .cap = {.max_send_wr = send_depth(connections),
                .max_send_sge = 1,
                .max_inline_data = connections->inline_bytes},
        .qp_type = IBV_QPT_RC,
    };
    struct ibv_qp *qp = weft_verbs_create_qp(adapter, &attributes);
    if (!qp) {
        enum weft_status status = weft_verbs_status(errno);
        weft_free(system, connection);
        return status;
    }
    connections->inline_bytes = attributes.cap.max_inline_data;
    *connection = (struct weft_rdma_connection){
        .qp = qp,
        .context = context,
        .inline_bytes = connections->inline_bytes,
    };
    if (weft_map_add(&connections->by_qp_number, system, qp->qp_num, connection) != WEFT_OK) {
        ibv_destroy_qp(qp);
        weft_free(system, connection);
        return WEFT_ERR_MEMORY;
    }
    struct weft_address address = weft_verbs_link_address(&adapter->port, qp->qp_num);
    *local = (struct weft_rdma_contact){.bytes[MTU_AT] = (uint8_t)adapter->port.mtu};
    memcpy(local->bytes, address.bytes, sizeof address.bytes);
    *opened = connection;
    return WEFT_OK;
}

static enum weft_status connect_to(struct weft_rdma *rdma, struct weft_rdma_connection *connection,
                                   const struct weft_rdma_contact *remote)
{
    static const struct {
        enum ibv_qp_state state;
        int mask;
    } steps[] = {
        {IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS},
        {IBV_QPS_RTR, IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                          IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER},
        {IBV_QPS_RTS, IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN |
                          IBV_QP_MAX_QP_RD_ATOMIC},
    };
    const struct weft_verbs_link *port = &connections_of(rdma)->adapter->port;
    struct weft_address address;
    memcpy(address.bytes, remote->bytes, sizeof address.bytes);
    struct ibv_qp_attr attributes = {
        .path_mtu = WEFT_MIN(port->mtu, (enum ibv_mtu)remote->bytes[MTU_AT]),
        .dest_qp_num = weft_verbs_address_qp(&address),
        .qp_access_flags = IBV_ACCESS_REMOTE_WRITE,
        .ah_attr = weft_verbs_link_path(port, &address, 0),
        .min_rnr_timer = RNR_TIMER,
        .port_num = port->number,
        .timeout = ACK_TIMEOUT,
        .retry_cnt = RETRIES,
        .rnr_retry = RNR_RETRY_FOREVER,
    };
    for (size_t i = 0; i < WEFT_COUNT_OF(steps); i++) {
        attributes.qp_state = steps[i].state;
        int error = ibv_modify_qp(connection->qp, &attributes, IBV_QP_STATE | steps[i].mask);
        if (error) {
            return weft_verbs_status(error);
        }
        connection->joined = true;
    }
    return WEFT_OK;
}

static void set_shortage(struct weft_verbs_connections *connections,
                         struct weft_rdma_connection *connection, enum shortage shortage)
{
    if (connection->shortage == shortage) {
        return;
    }
    if (connection->shortage == SHORT_OF_OUTBOX) {
        TAILQ_REMOVE(&connections->starved, connection, link);
    }
    if (shortage == SHORT_OF_OUTBOX) {
        TAILQ_INSERT_TAIL(&connections->starved, connection, link);
    }
    connections->adapter->awaited += shortage != SHORT_OF_NOTHING;
    connections->adapter->awaited -= connection->shortage != SHORT_OF_NOTHING;
    connection->shortage = shortage;
}

/* The queue pair is kept, so that its completions can still be told from a successor's. */
static void disconnect(struct weft_rdma *rdma, struct weft_rdma_connection *connection)
{
    if (connection->joined && !connection->broken) {
        struct ibv_qp_attr attributes = {.qp_state = IBV_QPS_ERR};
        ibv_modify_qp(connection->qp, &attributes, IBV_QP_STATE);
    }
    connection->broken = true;
    set_shortage(connections_of(rdma), connection, SHORT_OF_NOTHING);
}

/* Finds room for a request. `*send` is NULL if it can go unsignalled. */
static enum weft_status admit(struct weft_verbs_connections *connections,
                              struct weft_rdma_connection *connection, uint64_t cookie,
                              size_t staged_bytes, struct ibv_sge *entry,
                              struct weft_verbs_send **send)
{
    uint32_t depth = send_depth(connections);
    *send = NULL;
    if (connection->broken) {
        return WEFT_ERR_TRANSPORT;
    }
    if (connection->slots_used == depth) {
        WEFT_PROBE("verbs.send_queue_full");
        set_shortage(connections, connection, SHORT_OF_SLOTS);
        return WEFT_ERR_AGAIN;
    }
    if (cookie == 0 && staged_bytes == 0 && connection->unsignalled + 1 < depth / 2 &&
        connections->unsignalled < connections->adapter->cq_share / 2) {
        return WEFT_OK;
    }
    enum weft_status status =
        weft_verbs_outbox_take(&connections->outbox, cookie, staged_bytes, entry, send);
    if (status == WEFT_ERR_AGAIN) {
        set_shortage(connections, connection, SHORT_OF_OUTBOX);
    }
    return status;
}

static enum weft_status post(struct weft_verbs_connections *connections,
                             struct weft_rdma_connection *connection, struct ibv_send_wr *request,
                             struct weft_verbs_send *send)
{
    request->wr_id = weft_verbs_work_id(send, WEFT_VERBS_CONNECTED_SEND);
    request->send_flags |= send ? IBV_SEND_SIGNALED : 0;
    struct ibv_send_wr *refused;
    int error = ibv_post_send(connection->qp, request, &refused);
    if (error) {
        WEFT_PROBE("verbs.send_refused");
        if (send) {
            weft_verbs_outbox_return(&connections->outbox, send);
        }
        return weft_verbs_status(error);
    }
    connection->slots_used++;
    if (send) {
        send->connection = connection;
        send->slots += connection->unsignalled;
        connection->unsignalled = 0;
    } else {
        connection->unsignalled++;
        connections->unsignalled++;
    }
    return WEFT_OK;
}

static enum weft_status send_message(struct weft_rdma *rdma,
                                     struct weft_rdma_connection *connection,
                                     struct weft_span header, struct weft_span payload,
                                     uint64_t cookie)
{
    struct weft_verbs_connections *connections = connections_of(rdma);
    size_t length = header.length + payload.length;
    if (length > connections->inbox.buffer_bytes) {
        return WEFT_ERR_ARGUMENT;
    }
    uint8_t small[WEFT_VERBS_INLINE_BYTES];
    bool inlined = length <= connection->inline_bytes;
    struct ibv_sge entry = {(uintptr_t)small, (uint32_t)length, 0};
    struct weft_verbs_send *send;
    enum weft_status status =
        admit(connections, connection, cookie, inlined ? 0 : length, &entry, &send);
    if (status != WEFT_OK) {
        return status;
    }
    weft_verbs_gather(&entry, (struct weft_span[]){header, payload}, 2);
    /* Only the fields that a send uses are set: clearing the rest shows in its latency. */
    struct ibv_send_wr request;
    request.next = NULL;
    request.sg_list = &entry;
    request.num_sge = length > 0;
    request.opcode = IBV_WR_SEND;
    request.send_flags = IBV_SEND_SOLICITED | (inlined ? IBV_SEND_INLINE : 0);
    return post(connections, connection, &request, send);
}

static enum weft_status write_remote(struct weft_rdma *rdma,
                                     struct weft_rdma_connection *connection,
                                     const struct weft_rdma_write *write)
{
    struct weft_verbs_connections *connections = connections_of(rdma);
    const struct region *region = WEFT_CONTAINER_OF(write->region, struct region, public);
    struct ibv_sge entry = {(uintptr_t)write->source.data, (uint32_t)write->source.length,
                            region->mr->lkey};
    struct weft_verbs_send *send;
    enum weft_status status = admit(connections, connection, write->cookie, 0, &entry, &send);
    if (status != WEFT_OK) {
        return status;
    }
    struct ibv_send_wr request = {
        .sg_list = &entry,
        .num_sge = 1,
        .opcode = IBV_WR_RDMA_WRITE,
        .wr.rdma = {.remote_addr = write->remote_offset, .rkey = write->remote_key},
    };
    return post(connections, connection, &request, send);
}

static enum weft_status register_region(struct weft_rdma *rdma, struct weft_span memory,
                                        bool writable, struct weft_rdma_region **registered)
{
    struct weft_verbs_adapter *adapter = connections_of(rdma)->adapter;
    struct region *region = weft_alloc(adapter->system, sizeof *region);
    if (!region) {
        return WEFT_ERR_MEMORY;
    }
    unsigned access = writable ? IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE : 0;
    region->mr = ibv_reg_mr(adapter->pd, (void *)memory.data, memory.length, access);
    if (!region->mr) {
        enum weft_status status = weft_verbs_status(errno);
        weft_free(adapter->system, region);
        return status;
    }
    region->public = (struct weft_rdma_region){(uintptr_t)memory.data, region->mr->rkey};
    *registered = &region->public;
    return WEFT_OK;
}

static void deregister_region(struct weft_rdma *rdma, struct weft_rdma_region *registered)
{
    struct region *region = WEFT_CONTAINER_OF(registered, struct region, public);
    ibv_dereg_mr(region->mr);
    weft_free(connections_of(rdma)->adapter->system, region);
}

void weft_verbs_connections_init(struct weft_verbs_connections *connections,
                                 struct weft_verbs_adapter *adapter)
{
    static const struct weft_rdma_ops ops = {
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
    *connections = (struct weft_verbs_connections){
        .rdma = {.ops = &ops, .max_write_bytes = adapter->port.max_message_bytes},
        .adapter = adapter,
        .inline_bytes = WEFT_VERBS_INLINE_BYTES,
    };
    TAILQ_INIT(&connections->starved);
}

static struct weft_rdma_connection *connection_of(struct weft_verbs_connections *connections,
                                                  const struct ibv_wc *completion)
{
    struct weft_rdma_connection *connection =
        weft_map_find(&connections->by_qp_number, completion->qp_num);
    WEFT_ASSERT(connection);
    return connection;
}

/* Fails the connection at its first error, and returns the completion's status. */
static enum weft_status check(struct weft_verbs_connections *connections,
                              struct weft_rdma_connection *connection,
                              const struct ibv_wc *completion)
{
    if (completion->status == IBV_WC_SUCCESS) {
        return WEFT_OK;
    }
    enum weft_status status =
        completion->status == IBV_WC_RETRY_EXC_ERR ? WEFT_ERR_RETRIES : WEFT_ERR_TRANSPORT;
    if (!connection->broken) {
        WEFT_PROBE("verbs.connection_broke");
        disconnect(&connections->rdma, connection);
        connections->rdma.user->failed(connections->rdma.user, connection->context, status);
    }
    return status;
}

void weft_verbs_connections_received(struct weft_verbs_connections *connections,
                                     const struct ibv_wc *completion)
{
    if (!connections->srq) {
        return;
    }
    struct weft_span message = weft_verbs_inbox_take(&connections->inbox, completion);
    struct weft_rdma_connection *connection = connection_of(connections, completion);
    if (check(connections, connection, completion) == WEFT_OK && !connection->broken) {
        connections->rdma.user->receive(connections->rdma.user, connection->context, message);
    }
}

static void wake(struct weft_verbs_connections *connections,
                 struct weft_rdma_connection *connection)
{
    set_shortage(connections, connection, SHORT_OF_NOTHING);
    connections->rdma.user->writable(connections->rdma.user, connection->context);
}

static void wake_starved(struct weft_verbs_connections *connections)
{
    struct weft_rdma_connection *connection;
    while ((connection = TAILQ_FIRST(&connections->starved))) {
        wake(connections, connection);
        if (connection->shortage == SHORT_OF_OUTBOX) {
            return;
        }
    }
}

void weft_verbs_connections_sent(struct weft_verbs_connections *connections,
                                 const struct ibv_wc *completion)
{
    if (!connections->srq) {
        return;
    }
    struct weft_verbs_send *send = weft_verbs_work_record(completion);
    if (!send) {
        check(connections, connection_of(connections, completion), completion);
        return;
    }
    struct weft_rdma_connection *connection = send->connection;
    uint64_t cookie = send->cookie;
    connection->slots_used -= send->slots;
    connections->unsignalled -= send->slots - 1;
    weft_verbs_outbox_return(&connections->outbox, send);
    enum weft_status status = check(connections, connection, completion);
    if (cookie != 0) {
        connections->rdma.user->sent(connections->rdma.user, connection->context, cookie, status);
    }
    wake_starved(connections);
    if (connection->shortage == SHORT_OF_SLOTS) {
        wake(connections, connection);
    }
}

void weft_verbs_connections_tend(struct weft_verbs_connections *connections, bool caught_up)
{
    if (connections->srq) {
        weft_verbs_inbox_refill(&connections->inbox, caught_up);
    }
}
