/* Sends datagrams round a ring with verbs of its own, and uses MPI only to swap addresses. */
#include "cases.h"

#include <assert.h>
#include <infiniband/verbs.h>

enum { PORT = 1, QKEY = 7, HEADER_WORDS = 10 };

static int words[HEADER_WORDS + 2];

static struct ibv_context *open_device(void)
{
    struct ibv_device **devices = ibv_get_device_list(NULL);
    struct ibv_context *context = ibv_open_device(devices[0]);
    ibv_free_device_list(devices);
    return context;
}

static struct ibv_qp *ready_queue_pair(struct ibv_pd *pd, struct ibv_cq *cq)
{
    struct ibv_qp *qp = ibv_create_qp(pd, &(struct ibv_qp_init_attr){.send_cq = cq,
                                                                     .recv_cq = cq,
                                                                     .cap = {1, 1, 1, 1, 0},
                                                                     .qp_type = IBV_QPT_UD,
                                                                     .sq_sig_all = 1});
    struct ibv_qp_attr attributes = {.qp_state = IBV_QPS_INIT, .port_num = PORT, .qkey = QKEY};
    ibv_modify_qp(qp, &attributes, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY);
    attributes.qp_state = IBV_QPS_RTR;
    ibv_modify_qp(qp, &attributes, IBV_QP_STATE);
    attributes.qp_state = IBV_QPS_RTS;
    ibv_modify_qp(qp, &attributes, IBV_QP_STATE | IBV_QP_SQ_PSN);
    return qp;
}

CASE(ring)
{
    struct ibv_context *context = open_device();
    struct ibv_pd *pd = ibv_alloc_pd(context);
    struct ibv_cq *cq = ibv_create_cq(context, 2, NULL, NULL, 0);
    struct ibv_mr *mr = ibv_reg_mr(pd, words, sizeof words, IBV_ACCESS_LOCAL_WRITE);
    struct ibv_qp *qp = ready_queue_pair(pd, cq);
    struct ibv_sge in = {(uintptr_t)words, (HEADER_WORDS + 1) * sizeof(int), mr->lkey};
    ibv_post_recv(qp, &(struct ibv_recv_wr){.sg_list = &in, .num_sge = 1},
                  &(struct ibv_recv_wr *){0});

    struct ibv_port_attr port;
    ibv_query_port(context, PORT, &port);
    unsigned address[] = {port.lid, qp->qp_num};
    int previous = (rank + size - 1) % size;
    MPI_Sendrecv_replace(address, 2, MPI_UNSIGNED, previous, 0, (rank + 1) % size, 0, WORLD,
                         MPI_STATUS_IGNORE);

    words[HEADER_WORDS + 1] = rank;
    struct ibv_sge out = {(uintptr_t)&words[HEADER_WORDS + 1], sizeof(int), mr->lkey};
    struct ibv_ah *ah =
        ibv_create_ah(pd, &(struct ibv_ah_attr){.dlid = (uint16_t)address[0], .port_num = PORT});
    struct ibv_send_wr send = {
        .sg_list = &out, .num_sge = 1, .opcode = IBV_WR_SEND, .wr.ud = {ah, address[1], QKEY}};
    ibv_post_send(qp, &send, &(struct ibv_send_wr *){0});
    struct ibv_wc completion = {0};
    for (int done = 0; done < 2; done += ibv_poll_cq(cq, 1, &completion)) {
        assert(completion.status == IBV_WC_SUCCESS);
    }
    assert(words[HEADER_WORDS] == previous);
}

CASE(channel)
{
    ibv_create_comp_channel(open_device());
}
