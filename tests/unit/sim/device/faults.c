#include "tests/unit/support/verbs_rig.h"

static struct rig rig;

static int fail_posts(struct weft_device_hook *, struct weft_actor *caller, enum weft_call_op op)
{
    return op == WEFT_CALL_POST_SEND && caller == rig.a.actor ? EPERM : 0;
}

static enum ibv_wc_status fail_by_length(struct weft_device_hook *,
                                         const struct weft_work_info *work)
{
    return work->length == (work->receive ? 2 : 3) ? IBV_WC_GENERAL_ERR : IBV_WC_SUCCESS;
}

static void flip(struct weft_device_hook *, const struct weft_work_info *work, uint8_t *payload)
{
    payload[work->length - 1] ^= 0x80;
}

WEFT_TEST(device_faults, hooks_fail_calls_and_work_and_change_payloads)
{
    rig_open(&rig, (struct rig_options){0});
    struct weft_device_hook calls = {.fail_call = fail_posts};
    struct weft_device_hook work = {.fail_work = fail_by_length, .tamper = flip};
    weft_devices_add_hook(rig.devices, &calls);
    weft_devices_add_hook(rig.devices, &work);
    CHECK_EQUAL(rig_post(&rig.a, rig_request(&rig.a, IBV_WR_SEND, 1)), EPERM);
    weft_devices_remove_hook(rig.devices, &calls);

    rig_send(&rig.a, IBV_WR_RDMA_WRITE, 1);
    rig_expect(&rig, rig.a.send_cq, IBV_WC_SUCCESS);
    CHECK(rig.b.memory[0] == 0x81 && rig.a.memory[0] == 1);

    rig_receive(&rig.b, 0, 8);
    rig_send(&rig.a, IBV_WR_SEND, 2);
    rig_expect(&rig, rig.b.recv_cq, IBV_WC_GENERAL_ERR);
    rig_expect(&rig, rig.a.send_cq, IBV_WC_REM_OP_ERR);

    rig_move(&rig.a, IBV_QPS_RESET);
    rig_raise(&rig.a, IBV_QPS_RTS);
    rig_send(&rig.a, IBV_WR_SEND, 3);
    rig_expect(&rig, rig.a.send_cq, IBV_WC_GENERAL_ERR);
    rig_close(&rig);
}

WEFT_TEST(device_faults, a_strategy_can_fail_any_call_but_a_release)
{
    struct rig_strategy failing = rig_always(WEFT_CHOICE_FAIL_CALL, 0);
    rig_open(&rig, (struct rig_options){.strategy = &failing.strategy});
    failing.answer = 1;
    CHECK(!ibv_alloc_pd(rig.a.context) && errno == ENOMEM);
    CHECK(!ibv_create_comp_channel(rig.a.context) && errno == ENOMEM);
    CHECK_EQUAL(rig_receive(&rig.a, 0, 8), ENOMEM);
    CHECK_EQUAL(ibv_destroy_qp(rig.a.qp), 0);
    rig_close(&rig);
}

WEFT_TEST(device_faults, a_link_that_goes_down_raises_port_events)
{
    rig_open(&rig, (struct rig_options){0});
    weft_fabric_link_down(rig.fabric, 1);
    rig_send(&rig.a, IBV_WR_RDMA_WRITE, 8);
    rig_run(&rig, 10000);
    struct ibv_port_attr port;
    CHECK(ibv_query_port(rig.b.context, 1, &port) == 0 && port.state == IBV_PORT_DOWN);
    weft_fabric_link_up(rig.fabric, 1);

    rig_expect(&rig, rig.a.send_cq, IBV_WC_SUCCESS);
    CHECK_EQUAL(rig_event(&rig.b), IBV_EVENT_PORT_ERR);
    CHECK_EQUAL(rig_event(&rig.b), IBV_EVENT_PORT_ACTIVE);
    CHECK_EQUAL(rig_event(&rig.a), -1);
    rig_close(&rig);
}

WEFT_TEST(device_faults, each_event_brings_its_consequences)
{
    const uint32_t fatal = 1 << IBV_EVENT_CQ_ERR | 1 << IBV_EVENT_QP_FATAL |
                           1 << IBV_EVENT_QP_REQ_ERR | 1 << IBV_EVENT_QP_ACCESS_ERR |
                           1 << IBV_EVENT_SRQ_ERR;
    for (enum ibv_event_type type = 0; weft_async_event_names[type]; type++) {
        rig_open(&rig, (struct rig_options){.srq = true});
        uint32_t raised =
            weft_devices_raise(rig.devices, 1, WEFT_DEVICE_ALL, rig.b.qp->qp_num, type);
        rig_settle(&rig);
        CHECK_EQUAL(raised > 0, type != IBV_EVENT_PORT_ACTIVE);
        CHECK_EQUAL(rig_event(&rig.b), raised ? (int)type : -1);
        if (type != IBV_EVENT_DEVICE_FATAL) {
            CHECK_EQUAL(rig_state(&rig.b), fatal >> type & 1 ? IBV_QPS_ERR : IBV_QPS_RTS);
        }
        rig_close(&rig);
    }
}

WEFT_TEST(device_faults, a_failed_adapter_flushes_and_allows_only_releases)
{
    rig_open(&rig, (struct rig_options){0});
    rig_receive(&rig.a, 0, 8);
    weft_devices_raise(rig.devices, 0, 0, WEFT_DEVICE_ALL, IBV_EVENT_DEVICE_FATAL);
    rig_expect(&rig, rig.a.recv_cq, IBV_WC_WR_FLUSH_ERR);
    CHECK(!ibv_alloc_pd(rig.a.context) && errno == EIO);
    CHECK(!ibv_open_device(rig.a.context->device) && errno == EIO);
    CHECK_EQUAL(ibv_destroy_qp(rig.a.qp), 0);
    rig_close(&rig);
}
