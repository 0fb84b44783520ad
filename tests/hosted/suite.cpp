// A verbs test suite such as a user would have, run by `weft run -n 1`.
#include <chrono>
#include <future>
#include <random>
#include <thread>

#include <gtest/gtest.h>
#include <infiniband/verbs.h>

namespace
{

using namespace std::chrono_literals;

// Two queue pairs on one port, connected to each other.
class Loopback : public testing::Test
{
  protected:
    static constexpr int access = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ |
                                  IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC;

    ibv_context *context = nullptr;
    ibv_pd *pd = nullptr;
    ibv_mr *mr = nullptr;
    ibv_cq *cqs[2] = {};
    ibv_qp *qps[2] = {};
    uint64_t words[2] = {};

    void SetUp() override
    {
        ibv_device **devices = ibv_get_device_list(nullptr);
        ASSERT_TRUE(devices && devices[0]);
        context = ibv_open_device(devices[0]);
        ibv_free_device_list(devices);
        ASSERT_TRUE(context && (pd = ibv_alloc_pd(context)));
        ASSERT_TRUE(mr = ibv_reg_mr(pd, words, sizeof words, access));
        for (int i = 0; i < 2; i++) {
            ibv_qp_init_attr init = {};
            init.send_cq = init.recv_cq = cqs[i] = ibv_create_cq(context, 8, nullptr, nullptr, 0);
            init.cap = {4, 4, 1, 1, 0};
            init.qp_type = IBV_QPT_RC;
            init.sq_sig_all = 1;
            ASSERT_TRUE(qps[i] = ibv_create_qp(pd, &init));
        }
        connect(qps[0], qps[1]);
        connect(qps[1], qps[0]);
    }

    void TearDown() override
    {
        for (int i = 0; i < 2; i++) {
            EXPECT_EQ(ibv_destroy_qp(qps[i]), 0);
            EXPECT_EQ(ibv_destroy_cq(cqs[i]), 0);
        }
        EXPECT_EQ(ibv_dereg_mr(mr), 0);
        EXPECT_EQ(ibv_dealloc_pd(pd), 0);
        EXPECT_EQ(ibv_close_device(context), 0);
    }

    void connect(ibv_qp *qp, const ibv_qp *peer)
    {
        ibv_port_attr port = {};
        ibv_qp_attr attr = {};
        ASSERT_EQ(ibv_query_port(context, 1, &port), 0);
        ASSERT_EQ(ibv_query_gid(context, 1, 0, &attr.ah_attr.grh.dgid), 0);
        attr.port_num = attr.ah_attr.port_num = attr.ah_attr.grh.hop_limit = 1;
        attr.ah_attr.is_global = port.link_layer == IBV_LINK_LAYER_ETHERNET;
        attr.ah_attr.dlid = port.lid;
        attr.qp_access_flags = access;
        attr.path_mtu = port.active_mtu;
        attr.dest_qp_num = peer->qp_num;
        attr.max_dest_rd_atomic = attr.max_rd_atomic = 1;
        attr.min_rnr_timer = attr.timeout = 14;
        attr.retry_cnt = attr.rnr_retry = 2;
        const std::pair<ibv_qp_state, int> steps[] = {
            {IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS},
            {IBV_QPS_RTR, IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                              IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER},
            {IBV_QPS_RTS, IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                              IBV_QP_MAX_QP_RD_ATOMIC},
        };
        for (auto [state, mask] : steps) {
            attr.qp_state = state;
            ASSERT_EQ(ibv_modify_qp(qp, &attr, mask | IBV_QP_STATE), 0);
        }
    }

    // From or into words[0], aimed at words[1].
    int post(ibv_wr_opcode opcode, uint32_t rkey)
    {
        ibv_sge sge = {reinterpret_cast<uintptr_t>(&words[0]), sizeof *words, mr->lkey};
        ibv_send_wr wr = {};
        ibv_send_wr *bad = nullptr;
        wr.opcode = opcode;
        wr.sg_list = &sge;
        wr.num_sge = 1;
        if (opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
            wr.wr.atomic = {reinterpret_cast<uintptr_t>(&words[1]), 5, 0, rkey};
        } else {
            wr.wr.rdma = {reinterpret_cast<uintptr_t>(&words[1]), rkey};
        }
        return ibv_post_send(qps[0], &wr, &bad);
    }

    void post_receive()
    {
        ibv_sge sge = {reinterpret_cast<uintptr_t>(&words[1]), sizeof *words, mr->lkey};
        ibv_recv_wr wr = {0, nullptr, &sge, 1};
        ibv_recv_wr *bad = nullptr;
        ASSERT_EQ(ibv_post_recv(qps[1], &wr, &bad), 0);
    }

    // -1 if nothing completes within ten seconds.
    int await(int side)
    {
        auto deadline = std::chrono::steady_clock::now() + 10s;
        ibv_wc wc;
        while (ibv_poll_cq(cqs[side], 1, &wc) == 0) {
            if (std::chrono::steady_clock::now() > deadline) {
                return -1;
            }
        }
        return wc.status;
    }
};

TEST_F(Loopback, SendsToAThreadThatWaits)
{
    words[0] = std::random_device()();
    post_receive();
    auto received = std::async(std::launch::async, [this] { return await(1); });
    std::this_thread::sleep_for(5ms);
    ASSERT_EQ(post(IBV_WR_SEND, 0), 0);
    EXPECT_EQ(await(0), IBV_WC_SUCCESS);
    EXPECT_EQ(received.get(), IBV_WC_SUCCESS);
    EXPECT_EQ(words[1], words[0]);
    std::cout << "sent " << words[1] << "\n";
}

TEST_F(Loopback, WritesAddsAndReads)
{
    words[0] = 37;
    for (auto opcode : {IBV_WR_RDMA_WRITE, IBV_WR_ATOMIC_FETCH_AND_ADD, IBV_WR_RDMA_READ}) {
        ASSERT_EQ(post(opcode, mr->rkey), 0);
        ASSERT_EQ(await(0), IBV_WC_SUCCESS);
    }
    EXPECT_EQ(words[0], 42U);
}

TEST_F(Loopback, WrongKeyFailsAndFlushesTheRest)
{
    ASSERT_EQ(post(IBV_WR_RDMA_WRITE, mr->rkey + 1), 0);
    ASSERT_EQ(post(IBV_WR_RDMA_WRITE, mr->rkey), 0);
    EXPECT_EQ(await(0), IBV_WC_REM_ACCESS_ERR);
    EXPECT_EQ(await(0), IBV_WC_WR_FLUSH_ERR);
}

TEST_F(Loopback, SendWithoutReceiveRunsOutOfRetries)
{
    ASSERT_EQ(post(IBV_WR_SEND, 0), 0);
    EXPECT_EQ(await(0), IBV_WC_RNR_RETRY_EXC_ERR);
    EXPECT_EQ(await(1), -1);
}

TEST_F(Loopback, ObjectsInUseCannotBeDestroyed)
{
    EXPECT_EQ(ibv_destroy_cq(cqs[0]), EBUSY);
    EXPECT_EQ(ibv_dealloc_pd(pd), EBUSY);
}

void open_and_abort()
{
    ibv_device *const *devices = ibv_get_device_list(nullptr);
    if (ibv_open_device(devices[0])) {
        std::cerr << "opened " << ibv_get_device_name(devices[0]);
        abort();
    }
}

using LoopbackDeathTest = Loopback;

TEST_F(LoopbackDeathTest, ForkedChildDiesAndParentCarriesOn)
{
    EXPECT_EXIT(open_and_abort(), testing::KilledBySignal(SIGABRT), "opened weft0");
    EXPECT_EXIT(exit(3), testing::ExitedWithCode(3), "");
    ASSERT_EQ(post(IBV_WR_RDMA_WRITE, mr->rkey), 0);
    EXPECT_EQ(await(0), IBV_WC_SUCCESS);
}

TEST_F(LoopbackDeathTest, ReexecutedChildDies)
{
    testing::GTEST_FLAG(death_test_style) = "threadsafe";
    EXPECT_DEATH(ibv_dealloc_pd(nullptr), "");
}

} // namespace
