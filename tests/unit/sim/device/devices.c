#include <stdlib.h>

#include "tests/unit/support/verbs_rig.h"

static struct rig rig;

WEFT_TEST(devices, a_configuration_is_checked)
{
    const char *key;
    struct weft_device_config config = weft_device_defaults;
    CHECK(!weft_device_config_check(&config, 16384, &key));
    config.ports = 3;
    CHECK_CONTAINS(weft_device_config_check(&config, 16384, &key), "49151");
    config.mtu = 1500;
    CHECK(weft_device_config_check(&config, 2, &key) != NULL);
    CHECK_TEXT(key, "mtu");
}

WEFT_TEST(devices, every_port_of_every_adapter_has_its_own_address)
{
    struct weft_device_config config = weft_device_defaults;
    config.adapters = config.ports = 2;
    for (int roce = 0; roce < 2; roce++) {
        rig_create(&rig, (struct rig_options){.config = &config, .roce = roce});
        int count;
        struct ibv_device **list = ibv_get_device_list(&count);
        CHECK_EQUAL(count, 2);
        CHECK_TEXT(ibv_get_device_name(list[1]), "weft1");
        CHECK(ibv_get_device_guid(list[0]) != ibv_get_device_guid(list[1]));
        ibv_free_device_list(list);
        struct ibv_gid_entry gids[8];
        CHECK_EQUAL(ibv_query_gid_table(rig.b.context, gids, 8, 0), roce ? 8 : 2);
        struct ibv_port_attr port;
        CHECK_EQUAL(ibv_query_port(rig.b.context, 3, &port), EINVAL);
        CHECK_EQUAL(ibv_query_port(rig.b.context, 2, &port), 0);
        CHECK(port.active_width == 2 && port.active_speed == 32);

        rig.b.attr.port_num = rig.b.attr.ah_attr.port_num = 2;
        rig.a.attr.ah_attr.dlid = port.lid;
        rig.a.attr.ah_attr.grh.dgid = gids[roce ? 7 : 1].gid;
        rig_connect(&rig);
        weft_devices_set_port(rig.devices, 1, 0, 1, false);
        rig_send(&rig.a, IBV_WR_RDMA_WRITE, 8);
        rig_expect(&rig, rig.a.send_cq, IBV_WC_SUCCESS);

        CHECK_EQUAL(weft_devices_set_port(rig.devices, 1, 0, 2, false), 1);
        rig_send(&rig.a, IBV_WR_RDMA_WRITE, 8);
        rig_expect(&rig, rig.a.send_cq, IBV_WC_RETRY_EXC_ERR);
        CHECK_CONTAINS(rig_notes(&rig), "port 2 of n1 was down");
        rig_close(&rig);
    }
}

WEFT_TEST(devices, limits_are_reported_and_enforced)
{
    struct weft_device_config config = weft_device_defaults;
    config.limits.max_cq = 3;
    config.limits.max_qp_wr = RIG_DEPTH;
    rig_create(&rig, (struct rig_options){.config = &config});
    struct ibv_device_attr_ex attr;
    CHECK(ibv_query_device_ex(rig.a.context, NULL, &attr) == 0 && attr.orig_attr.max_cq == 3);
    CHECK(!ibv_create_cq(rig.a.context, 0, NULL, NULL, 0) && errno == EINVAL);
    CHECK(!ibv_create_cq(rig.a.context, 1, NULL, NULL, 4) && errno == EINVAL);
    struct ibv_cq *cq = ibv_create_cq(rig.a.context, 1, NULL, NULL, 0);
    CHECK(cq && !ibv_create_cq(rig.a.context, 1, NULL, NULL, 0) && errno == ENOMEM);
    struct ibv_qp_init_attr init = {
        .send_cq = cq, .cap.max_send_wr = RIG_DEPTH + 1, .qp_type = IBV_QPT_RC};
    CHECK(!ibv_create_qp(rig.a.pd, &init) && errno == EINVAL);
    init.recv_cq = cq;
    CHECK(!ibv_create_qp(rig.a.pd, &init) && errno == EINVAL);
    init.qp_type = IBV_QPT_RAW_PACKET;
    CHECK(!ibv_create_qp(rig.a.pd, &init) && errno == EOPNOTSUPP);

    CHECK_CONTAINS(rig_notes(&rig), "no completion queue left: max_cq is 3");
    CHECK_CONTAINS(rig_notes(&rig), "recv_cq is not a completion queue");
    CHECK_CONTAINS(rig_notes(&rig), "cap.max_send_wr is 17");
    rig_close(&rig);
}

WEFT_TEST(devices, objects_left_when_a_context_closes_count_as_leaks)
{
    rig_open(&rig, (struct rig_options){0});
    CHECK_EQUAL(ibv_destroy_qp(rig.a.qp), 0);
    CHECK_EQUAL(ibv_close_device(rig.a.context), 0);
    char *leaks = weft_client_leaks(rig.a.client);
    CHECK_CONTAINS(leaks, "1 memory region from ");
    CHECK_CONTAINS(leaks, "2 completion queues, the first from ");
    CHECK(!strstr(leaks, "queue pair"));
    free(leaks);
    CHECK_EQUAL(ibv_dealloc_pd(rig.a.pd), EINVAL);
    rig_close(&rig);
}

WEFT_TEST(devices, a_child_of_fork_builds_on_its_parents_context_and_leaves_the_rest_alone)
{
    rig_open(&rig, (struct rig_options){.one_node = true});
    static const struct weft_client_ops no_memory;
    struct weft_client *parent = rig.a.client;
    rig.a.client = weft_client_create(rig.devices, rig.a.actor, &no_memory, NULL);

    struct ibv_cq *cq = ibv_create_cq(rig.a.context, 1, NULL, NULL, 0);
    struct ibv_qp *qp = ibv_create_qp(
        rig.a.pd, &(struct ibv_qp_init_attr){.send_cq = cq, .recv_cq = cq, .qp_type = IBV_QPT_RC});
    CHECK(qp && ibv_destroy_qp(qp) == 0 && ibv_destroy_cq(cq) == 0);
    CHECK_EQUAL(rig_receive(&rig.a, 0, 8), EINVAL);
    CHECK_CONTAINS(rig_notes(&rig), "belongs to the parent process");
    CHECK_EQUAL(ibv_destroy_qp(rig.a.qp), 0);
    CHECK(!weft_client_leaks(rig.a.client));

    weft_client_destroy(rig.a.client);
    rig.a.client = parent;
    rig_send(&rig.b, IBV_WR_RDMA_WRITE, 8);
    rig_expect(&rig, rig.b.send_cq, IBV_WC_SUCCESS);
    rig_close(&rig);
}

WEFT_TEST(devices, a_damaged_call_is_refused)
{
    rig_open(&rig, (struct rig_options){0});
    struct weft_call call = {.op = WEFT_CALL_COUNT, .bytes = WEFT_CALL_HEADER_BYTES};
    weft_client_call(rig.a.client, rig.a.actor, &call);
    CHECK_EQUAL(call.error, EPROTO);
    for (unsigned op = WEFT_CALL_POST_SEND; op <= WEFT_CALL_POST_RECV; op++) {
        call = (struct weft_call){
            .op = (uint16_t)op, .bytes = 32, .handle = rig.a.qp->handle, .count = 1};
        weft_client_call(rig.a.client, rig.a.actor, &call);
        CHECK(call.error == EINVAL && call.count == 0);
    }
    rig_close(&rig);
}
