#include <rdma/rdma_cma.h>

#include "tests/unit/support/verbs_rig.h"

#define SECOND UINT64_C(1000000000)

enum { PORT = 7000 };

static struct rig rig;
static struct weft_call call;
static uint32_t channels[2], listener;

static int make(struct rig_end *end, enum weft_call_op op, uint32_t handle,
                struct weft_cm_call body)
{
    call =
        (struct weft_call){.op = (uint16_t)op, .bytes = sizeof call, .handle = handle, .cm = body};
    weft_client_call(end->client, end->actor, &call);
    return call.error;
}

static void command(struct rig_end *end, enum weft_call_op op, uint32_t id)
{
    CHECK_EQUAL(make(end, op, id, (struct weft_cm_call){0}), 0);
}

/* Lets a millisecond pass, then reads an event. Returns its type, or -1. */
static int next_event(struct rig_end *end)
{
    rig_run(&rig, 1000000);
    return make(end, WEFT_CALL_CM_GET_EVENT, channels[end == &rig.b], (struct weft_cm_call){0})
               ? -1
               : (int)call.event.type;
}

static uint32_t create_id(struct rig_end *end)
{
    make(end, WEFT_CALL_CM_CREATE_ID, channels[end == &rig.b],
         (struct weft_cm_call){.port_space = RDMA_PS_TCP});
    return call.handle;
}

static void start(void)
{
    rig_create(&rig, (struct rig_options){0});
    command(&rig.a, WEFT_CALL_CM_CREATE_CHANNEL, 0);
    channels[0] = call.handle;
    command(&rig.b, WEFT_CALL_CM_CREATE_CHANNEL, 0);
    channels[1] = call.handle;
    listener = create_id(&rig.b);
    CHECK_EQUAL(make(&rig.b, WEFT_CALL_CM_LISTEN, listener,
                     (struct weft_cm_call){.backlog = 1, .route.local.port = PORT}),
                0);
}

static uint32_t request(void)
{
    uint32_t id = create_id(&rig.a);
    make(&rig.a, WEFT_CALL_CM_RESOLVE_ADDRESS, id,
         (struct weft_cm_call){.route.remote = {weft_node_ipv4(1), PORT}});
    CHECK_EQUAL(next_event(&rig.a), RDMA_CM_EVENT_ADDR_RESOLVED);
    command(&rig.a, WEFT_CALL_CM_RESOLVE_ROUTE, id);
    CHECK_EQUAL(next_event(&rig.a), RDMA_CM_EVENT_ROUTE_RESOLVED);
    command(&rig.a, WEFT_CALL_CM_CONNECT, id);
    return id;
}

static uint32_t accept_request(void)
{
    CHECK_EQUAL(next_event(&rig.b), RDMA_CM_EVENT_CONNECT_REQUEST);
    uint32_t id = (uint32_t)call.event.detail;
    command(&rig.b, WEFT_CALL_CM_ACCEPT, id);
    return id;
}

static void establish(uint32_t *active, uint32_t *passive)
{
    start();
    *active = request();
    *passive = accept_request();
    CHECK_EQUAL(next_event(&rig.a), RDMA_CM_EVENT_CONNECT_RESPONSE);
    command(&rig.a, WEFT_CALL_CM_ESTABLISH, *active);
    CHECK_EQUAL(next_event(&rig.b), RDMA_CM_EVENT_ESTABLISHED);
}

WEFT_TEST(cm, a_request_beyond_the_backlog_comes_again)
{
    start();
    request();
    request();
    rig_run(&rig, SECOND);
    CHECK_EQUAL(next_event(&rig.b), RDMA_CM_EVENT_CONNECT_REQUEST);
    CHECK_EQUAL(next_event(&rig.b), -1);
    rig_run(&rig, 4 * SECOND);
    CHECK_EQUAL(next_event(&rig.b), RDMA_CM_EVENT_CONNECT_REQUEST);
    CHECK_EQUAL(weft_probe_hits("cm.backlog_full"), 1);
    rig_close(&rig);
}

WEFT_TEST(cm, disconnects_that_cross_give_each_side_one_event)
{
    uint32_t active, passive;
    establish(&active, &passive);
    CHECK_EQUAL(make(&rig.b, WEFT_CALL_CM_NOTIFY, passive, (struct weft_cm_call){0}), EISCONN);
    command(&rig.a, WEFT_CALL_CM_DISCONNECT, active);
    command(&rig.b, WEFT_CALL_CM_DISCONNECT, passive);
    CHECK_EQUAL(next_event(&rig.a), RDMA_CM_EVENT_DISCONNECTED);
    CHECK_EQUAL(next_event(&rig.b), RDMA_CM_EVENT_DISCONNECTED);
    CHECK(next_event(&rig.a) == -1 && next_event(&rig.b) == -1);
    CHECK_EQUAL(weft_probe_hits("cm.disconnects_crossed"), 2);
    rig_close(&rig);
}

WEFT_TEST(cm, a_disconnect_that_is_never_answered_times_out)
{
    uint32_t active, passive;
    establish(&active, &passive);
    command(&rig.a, WEFT_CALL_CM_DISCONNECT, active);
    rig_run(&rig, 68 * SECOND);
    CHECK_EQUAL(next_event(&rig.a), -1);
    CHECK_CONTAINS(rig_describe(&rig.b), "has an event that was never read");
    rig_run(&rig, SECOND);
    CHECK_EQUAL(next_event(&rig.a), RDMA_CM_EVENT_DISCONNECTED);
    CHECK_EQUAL(call.event.detail, -ETIMEDOUT);
    rig_close(&rig);
}

WEFT_TEST(cm, a_reply_to_an_id_that_has_gone_is_rejected)
{
    start();
    uint32_t active = request();
    accept_request();
    command(&rig.a, WEFT_CALL_CM_DESTROY_CHANNEL, channels[0]);
    CHECK_EQUAL(next_event(&rig.b), RDMA_CM_EVENT_REJECTED);
    CHECK_EQUAL(next_event(&rig.b), -1);
    CHECK_EQUAL(make(&rig.a, WEFT_CALL_CM_ESTABLISH, active, (struct weft_cm_call){0}), EINVAL);
    rig_close(&rig);
}

WEFT_TEST(cm, a_failed_adapter_removes_its_ids)
{
    uint32_t active, passive;
    establish(&active, &passive);
    weft_devices_raise(rig.devices, 0, 0, WEFT_DEVICE_ALL, IBV_EVENT_DEVICE_FATAL);
    CHECK_EQUAL(next_event(&rig.a), RDMA_CM_EVENT_DEVICE_REMOVAL);
    CHECK_EQUAL(next_event(&rig.b), -1);
    rig_close(&rig);
}

WEFT_TEST(cm, an_address_is_shared_only_until_one_listens)
{
    start();
    struct weft_cm_call shared = {.reuse_address = true, .route.local = {weft_node_ipv4(1), PORT}};
    uint32_t first = create_id(&rig.b), second = create_id(&rig.b);
    CHECK_EQUAL(make(&rig.b, WEFT_CALL_CM_BIND, first, shared), EADDRINUSE);
    shared.route.local.port++;
    CHECK_EQUAL(make(&rig.a, WEFT_CALL_CM_BIND, create_id(&rig.a), shared), EADDRNOTAVAIL);
    CHECK_EQUAL(make(&rig.b, WEFT_CALL_CM_BIND, first, shared), 0);
    CHECK_EQUAL(make(&rig.b, WEFT_CALL_CM_BIND, second, shared), 0);
    CHECK_EQUAL(make(&rig.b, WEFT_CALL_CM_LISTEN, first, shared), EADDRINUSE);
    rig_close(&rig);
}
