/* Sends itself messages over one queue pair, and sleeps until each one arrives. */
#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>

static void check(int failed, const char *what)
{
    if (failed) {
        fprintf(stderr, "%s failed\n", what);
        exit(1);
    }
}

static void await_message(struct ibv_cq *cq)
{
    struct ibv_wc wc;
    while (ibv_poll_cq(cq, 1, &wc) == 0) {
        ibv_req_notify_cq(cq, 0);
        struct ibv_cq *source;
        void *context;
        check(ibv_get_cq_event(cq->channel, &source, &context), "ibv_get_cq_event");
        ibv_ack_cq_events(source, 1);
    }
    check(wc.status != IBV_WC_SUCCESS, "the receive");
}

static void connect_to_self(struct ibv_qp *qp)
{
    struct ibv_port_attr port;
    check(ibv_query_port(qp->context, 1, &port), "ibv_query_port");
    struct ibv_qp_attr attr = {.qp_state = IBV_QPS_INIT,
                               .port_num = 1,
                               .path_mtu = port.active_mtu,
                               .dest_qp_num = qp->qp_num,
                               .ah_attr = {.dlid = port.lid, .port_num = 1},
                               .timeout = 14,
                               .retry_cnt = 7};
    int mask = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS;
    check(ibv_modify_qp(qp, &attr, mask), "the move to INIT");
    attr.qp_state = IBV_QPS_RTR;
    mask = IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
           IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
    check(ibv_modify_qp(qp, &attr, mask), "the move to RTR");
    attr.qp_state = IBV_QPS_RTS;
    mask = IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
           IBV_QP_MAX_QP_RD_ATOMIC;
    check(ibv_modify_qp(qp, &attr, mask), "the move to RTS");
}

int main(void)
{
    enum { MESSAGES = 10 };
    struct ibv_device **devices = ibv_get_device_list(NULL);
    check(!devices || !devices[0], "finding a device");
    struct ibv_context *context = ibv_open_device(devices[0]);
    check(!context, "ibv_open_device");
    struct ibv_pd *pd = ibv_alloc_pd(context);
    struct ibv_comp_channel *channel = ibv_create_comp_channel(context);
    check(!pd || !channel, "set-up");
    struct ibv_cq *cq = ibv_create_cq(context, MESSAGES, NULL, channel, 0);
    check(!cq, "ibv_create_cq");
    struct ibv_qp_init_attr shape = {
        .send_cq = cq, .recv_cq = cq, .cap = {MESSAGES, MESSAGES, 1, 1}, .qp_type = IBV_QPT_RC};
    struct ibv_qp *qp = ibv_create_qp(pd, &shape);
    check(!qp, "ibv_create_qp");
    connect_to_self(qp);

    for (int i = 0; i < MESSAGES; i++) {
        struct ibv_recv_wr receive = {0}, *bad_receive;
        struct ibv_send_wr send = {.opcode = IBV_WR_SEND}, *bad_send;
        check(ibv_post_recv(qp, &receive, &bad_receive), "ibv_post_recv");
        check(ibv_post_send(qp, &send, &bad_send), "ibv_post_send");
        await_message(cq);
    }
    puts("all messages arrived");

    ibv_destroy_qp(qp);
    ibv_destroy_cq(cq);
    ibv_destroy_comp_channel(channel);
    ibv_dealloc_pd(pd);
    ibv_close_device(context);
    ibv_free_device_list(devices);
    return 0;
}
