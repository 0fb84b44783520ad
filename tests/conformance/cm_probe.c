/*
 * Records how a connection manager behaves, as verbs_probe does for a device.
 *
 *   cm_probe ADDRESS [NAME_PREFIX]
 *
 * ADDRESS is this host's own. Each case connects a client C to a server S through a listener L, and
 * prints one line: what calls returned, and the events of each side as C:EVENT or S:EVENT/STATUS.
 */
#include <arpa/inet.h>
#include <poll.h>
#include <rdma/rdma_verbs.h>
#include <stdio.h>
#include <stdlib.h>

#define NEED(condition) ((condition) ? (void)0 : (perror("cm_probe: " #condition), exit(2)))

enum { QUIET_MS = 300, PATIENT_MS = 20000, GRH_BYTES = 40 };

struct side {
    const char *name;
    struct rdma_event_channel *channel;
    struct rdma_cm_id *id;
    struct rdma_cm_event event; /* The last one. */
    char private_data[256];
};

static struct side client = {.name = "C"}, server = {.name = "S"};
static struct rdma_cm_id *listener;
static struct sockaddr_in address = {.sin_family = AF_INET};
static char buffer[256];

static void step(const char *name, int result)
{
    printf(" %s=%s", name, result ? strerrorname_np(errno) : "0");
}

static bool take_event(struct side *side, int wait_ms)
{
    struct rdma_cm_event *event;
    if (poll(&(struct pollfd){side->channel->fd, POLLIN, 0}, 1, wait_ms) != 1) {
        return false;
    }
    NEED(rdma_get_cm_event(side->channel, &event) == 0);
    side->event = *event;
    if (event->param.conn.private_data_len > 0) {
        memcpy(side->private_data, event->param.conn.private_data,
               event->param.conn.private_data_len);
    }
    side->id = event->event == RDMA_CM_EVENT_CONNECT_REQUEST ? event->id : side->id;
    NEED(rdma_ack_cm_event(event) == 0);
    return true;
}

static void show_within(struct side *side, int wait_ms)
{
    bool came = take_event(side, wait_ms);
    printf(" %s:%s", side->name,
           came ? rdma_event_str(side->event.event) + strlen("RDMA_CM_EVENT_") : "none");
    if (came && side->event.status != 0) {
        printf("/%d", side->event.status);
    }
}

static void show(struct side *side)
{
    show_within(side, PATIENT_MS);
}

static void show_private_data(const struct side *side)
{
    printf("[%s/%u]", side->private_data, side->event.param.conn.private_data_len);
}

static void show_offer(const struct side *side)
{
    const struct rdma_conn_param *param = &side->event.param.conn;
    show_private_data(side);
    printf("[responder=%u initiator=%u rnr=%u]", param->responder_resources, param->initiator_depth,
           param->rnr_retry_count);
}

static void show_qp(const struct side *side)
{
    struct ibv_qp_attr attr;
    struct ibv_qp_init_attr init;
    NEED(ibv_query_qp(side->id->qp, &attr, IBV_QP_STATE, &init) == 0);
    printf(" %s.qp{state=%d", side->name, attr.qp_state);
    if (attr.qp_state == IBV_QPS_RTS) {
        printf(" access=%u reads=%u/%u retry=%u rnr=%u/%u", attr.qp_access_flags,
               attr.max_rd_atomic, attr.max_dest_rd_atomic, attr.retry_cnt, attr.rnr_retry,
               attr.min_rnr_timer);
    }
    putchar('}');
}

static int create_qp(struct rdma_cm_id *id)
{
    return rdma_create_qp(
        id, NULL, &(struct ibv_qp_init_attr){.cap = {4, 4, 1, 1, 0}, .qp_type = id->qp_type});
}

static void resolve(enum rdma_port_space space, bool listening)
{
    address.sin_port = 0;
    NEED(rdma_create_id(server.channel, &listener, NULL, space) == 0);
    NEED(rdma_bind_addr(listener, (struct sockaddr *)&address) == 0);
    NEED(!listening || rdma_listen(listener, 1) == 0);
    address.sin_port = rdma_get_src_port(listener);
    NEED(rdma_create_id(client.channel, &client.id, NULL, space) == 0);
    NEED(rdma_resolve_addr(client.id, NULL, (struct sockaddr *)&address, PATIENT_MS) == 0);
    NEED(take_event(&client, PATIENT_MS) && rdma_resolve_route(client.id, PATIENT_MS) == 0);
    NEED(take_event(&client, PATIENT_MS) && client.event.event == RDMA_CM_EVENT_ROUTE_RESOLVED);
}

static struct rdma_conn_param question = {"ask",
                                          4,
                                          .responder_resources = 2,
                                          .initiator_depth = 8,
                                          .retry_count = 5,
                                          .rnr_retry_count = 3};
static struct rdma_conn_param answer = {"yes", 4, .responder_resources = 4, .initiator_depth = 1,
                                        .rnr_retry_count = 6};

static void request(enum rdma_port_space space)
{
    resolve(space, true);
    NEED(create_qp(client.id) == 0 && rdma_connect(client.id, &question) == 0);
    NEED(take_event(&server, PATIENT_MS) && create_qp(server.id) == 0);
}

static void establish(void)
{
    request(RDMA_PS_TCP);
    NEED(rdma_accept(server.id, &answer) == 0);
    NEED(take_event(&client, PATIENT_MS) && take_event(&server, PATIENT_MS));
}

static void destroy(struct rdma_cm_id **id)
{
    if (*id && (*id)->qp) {
        rdma_destroy_qp(*id);
    }
    NEED(!*id || rdma_destroy_id(*id) == 0);
    *id = NULL;
}

static void connects(void)
{
    request(RDMA_PS_TCP);
    show_offer(&server);
    show_qp(&server);
    step("accept", rdma_accept(server.id, &answer));
    show_qp(&server);
    show_within(&server, QUIET_MS);
    show(&client);
    show_offer(&client);
    show_qp(&client);
    show(&server);
}

static void disconnects(void)
{
    establish();
    step("C.disconnect", rdma_disconnect(client.id));
    show(&server);
    show_qp(&client);
    show_qp(&server);
    show_within(&client, QUIET_MS);
    step("S.disconnect", rdma_disconnect(server.id));
    show(&client);
    step("again", rdma_disconnect(client.id));
    show(&client);
    show(&server);
}

static void peer_destroyed(void)
{
    establish();
    destroy(&client.id);
    show(&server);
}

static void rejects(void)
{
    request(RDMA_PS_TCP);
    step("reject", rdma_reject(server.id, "no", 3));
    show(&client);
    show_private_data(&client);
    show_qp(&client);
}

static void request_destroyed(void)
{
    request(RDMA_PS_TCP);
    destroy(&server.id);
    show(&client);
}

static void request_withdrawn(void)
{
    request(RDMA_PS_TCP);
    destroy(&client.id);
    show_within(&server, QUIET_MS);
    step("accept", rdma_accept(server.id, &answer));
}

static void listener_destroyed(void)
{
    resolve(RDMA_PS_TCP, true);
    NEED(create_qp(client.id) == 0 && rdma_connect(client.id, NULL) == 0);
    NEED(poll(&(struct pollfd){server.channel->fd, POLLIN, 0}, 1, PATIENT_MS) == 1);
    destroy(&listener);
    show(&client);
    show_within(&server, QUIET_MS);
}

static void no_listener(void)
{
    resolve(RDMA_PS_TCP, false);
    NEED(create_qp(client.id) == 0 && rdma_connect(client.id, NULL) == 0);
    show(&client);
}

static void without_qp(void)
{
    resolve(RDMA_PS_TCP, true);
    NEED(rdma_connect(client.id, &(struct rdma_conn_param){.qp_num = 0x7001}) == 0);
    NEED(take_event(&server, PATIENT_MS));
    NEED(rdma_accept(server.id, &(struct rdma_conn_param){.qp_num = 0x7002}) == 0);
    show(&client);
    struct ibv_qp_attr attr = {.qp_state = IBV_QPS_RTR};
    int mask;
    step("attr", rdma_init_qp_attr(client.id, &attr, &mask));
    printf(" dest=%#x", attr.dest_qp_num);
    step("notify", rdma_notify(server.id, IBV_EVENT_COMM_EST));
    show(&server);
    step("establish", rdma_establish(client.id));
    show_within(&server, QUIET_MS);
}

static void misuse(void)
{
    resolve(RDMA_PS_TCP, true);
    NEED(rdma_create_id(server.channel, &server.id, NULL, RDMA_PS_TCP) == 0);
    step("same_port", rdma_bind_addr(server.id, (struct sockaddr *)&address));
    step("route_again", rdma_resolve_route(client.id, PATIENT_MS));
    step("listen_on_client", rdma_listen(client.id, 1));
    step("long_data", rdma_connect(client.id, &(struct rdma_conn_param){buffer, 57, .qp_num = 9}));
}

static void migrates(void)
{
    establish();
    NEED(rdma_disconnect(client.id) == 0);
    NEED(poll(&(struct pollfd){server.channel->fd, POLLIN, 0}, 1, PATIENT_MS) == 1);
    step("migrate", rdma_migrate_id(server.id, client.channel));
    show_within(&server, 0);
    show(&client);
}

static void send_datagram(struct rdma_cm_id *from, struct rdma_ud_param to,
                          struct rdma_cm_id *receiver)
{
    struct ibv_mr *mr = rdma_reg_msgs(from, buffer, sizeof buffer);
    struct ibv_ah *ah = ibv_create_ah(from->pd, &to.ah_attr);
    struct ibv_wc wc;
    NEED(mr && ah && rdma_post_recv(receiver, NULL, buffer, sizeof buffer, mr) == 0);
    NEED(rdma_post_ud_send(from, NULL, buffer, 8, mr, IBV_SEND_SIGNALED, ah, to.qp_num) == 0);
    NEED(rdma_get_send_comp(from, &wc) == 1 && rdma_get_recv_comp(receiver, &wc) == 1);
    printf(" received=%u", wc.byte_len - GRH_BYTES);
    NEED(ibv_destroy_ah(ah) == 0 && ibv_dereg_mr(mr) == 0);
}

static void datagram(void)
{
    request(RDMA_PS_UDP);
    show_private_data(&server);
    step("accept", rdma_accept(server.id, &answer));
    show(&client);
    show_private_data(&client);
    send_datagram(client.id, client.event.param.ud, server.id);
}

static void datagram_rejected(void)
{
    request(RDMA_PS_UDP);
    step("reject", rdma_reject(server.id, NULL, 0));
    show(&client);
}

static const struct {
    const char *name;
    void (*run)(void);
} cases[] = {
#define CASE(name) {#name, name}
    CASE(connects),           CASE(disconnects),
    CASE(peer_destroyed),     CASE(rejects),
    CASE(request_destroyed),  CASE(request_withdrawn),
    CASE(listener_destroyed), CASE(no_listener),
    CASE(without_qp),         CASE(misuse),
    CASE(migrates),           CASE(datagram),
    CASE(datagram_rejected),
};

int main(int argc, char **argv)
{
    if (argc < 2 || inet_pton(AF_INET, argv[1], &address.sin_addr) != 1) {
        fputs("usage: cm_probe ADDRESS [NAME_PREFIX]\n", stderr);
        return 2;
    }
    const char *prefix = argc > 2 ? argv[2] : "";
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        if (strncmp(cases[i].name, prefix, strlen(prefix)) != 0) {
            continue;
        }
        client.channel = rdma_create_event_channel();
        server.channel = rdma_create_event_channel();
        NEED(client.channel && server.channel);
        printf("%s:", cases[i].name);
        cases[i].run();
        putchar('\n');
        fflush(stdout);
        destroy(&client.id);
        destroy(&server.id);
        destroy(&listener);
        rdma_destroy_event_channel(client.channel);
        rdma_destroy_event_channel(server.channel);
    }
    return 0;
}
