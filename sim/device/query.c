#include "sim/device/query.h"

#include "sim/device/address.h"
#include "sim/device/async.h"
#include "sim/device/multicast.h"

enum { VENDOR_ID = 0x027766, PHYSICAL_POLLING = 2, PHYSICAL_DISABLED = 3, PHYSICAL_LINK_UP = 5 };

static struct weft_adapter *adapter_of(const struct weft_request *request)
{
    return ((const struct weft_context *)request->object)->adapter;
}

int weft_call_query_device(struct weft_request *request)
{
    const struct weft_adapter *adapter = adapter_of(request);
    const struct weft_device_limits *limits = &adapter->devices->config.limits;
    uint64_t guid = weft_address_guid(weft_endpoint_of(adapter, 0));
    request->call->device = (struct ibv_device_attr){
        .fw_ver = WEFT_VERSION,
        .node_guid = guid,
        .sys_image_guid = guid,
        .max_mr_size = limits->max_mr_size,
        .page_size_cap = ~UINT64_C(0xfff),
        .vendor_id = VENDOR_ID,
        .vendor_part_id = 1,
        .max_qp = (int)limits->max_qp,
        .max_qp_wr = (int)limits->max_qp_wr,
        .device_cap_flags =
            IBV_DEVICE_BAD_QKEY_CNTR | IBV_DEVICE_CURR_QP_STATE_MOD | IBV_DEVICE_PORT_ACTIVE_EVENT |
            IBV_DEVICE_SYS_IMAGE_GUID | IBV_DEVICE_RC_RNR_NAK_GEN | IBV_DEVICE_SRQ_RESIZE |
            IBV_DEVICE_MEM_WINDOW | IBV_DEVICE_MEM_MGT_EXTENSIONS | IBV_DEVICE_MEM_WINDOW_TYPE_2B,
        .max_sge = (int)limits->max_sge,
        .max_sge_rd = (int)limits->max_sge,
        .max_cq = (int)limits->max_cq,
        .max_cqe = (int)limits->max_cqe,
        .max_mr = (int)limits->max_mr,
        .max_pd = (int)limits->max_pd,
        .max_qp_rd_atom = (int)limits->max_qp_rd_atom,
        .max_res_rd_atom = (int)(limits->max_qp_rd_atom * limits->max_qp),
        .max_qp_init_rd_atom = (int)limits->max_qp_rd_atom,
        .atomic_cap = IBV_ATOMIC_HCA,
        .max_mw = (int)limits->max_mw,
        .max_mcast_grp = WEFT_MAX_MEMBERSHIPS,
        .max_mcast_qp_attach = WEFT_MAX_MEMBERSHIPS,
        .max_total_mcast_qp_attach = WEFT_MAX_MEMBERSHIPS,
        .max_ah = (int)limits->max_ah,
        .max_srq = (int)limits->max_srq,
        .max_srq_wr = (int)limits->max_srq_wr,
        .max_srq_sge = (int)limits->max_sge,
        .max_pkeys = 1,
        .phys_port_cnt = (uint8_t)adapter->devices->config.ports,
    };
    return 0;
}

/* Reports the standard width and lane speed whose product is nearest to the link's. */
static void set_speed(struct ibv_port_attr *attr, uint64_t bytes_per_s)
{
    static const struct {
        uint8_t code;
        uint32_t value;
    } widths[] = {{2, 4}, {1, 1}, {16, 2}, {4, 8}, {8, 12}},
      lane_mbps[] = {{1, 2500},   {2, 5000},   {4, 10000},   {16, 14000},
                     {32, 25000}, {64, 50000}, {128, 100000}};
    uint64_t mbps = bytes_per_s / 125000;
    uint64_t least = UINT64_MAX;
    for (size_t w = 0; w < WEFT_COUNT_OF(widths); w++) {
        for (size_t s = 0; s < WEFT_COUNT_OF(lane_mbps); s++) {
            uint64_t rate = (uint64_t)widths[w].value * lane_mbps[s].value;
            uint64_t distance = rate > mbps ? rate - mbps : mbps - rate;
            if (distance < least) {
                least = distance;
                attr->active_width = widths[w].code;
                attr->active_speed = lane_mbps[s].code;
            }
        }
    }
}

static int check_port(struct weft_request *request)
{
    uint32_t port = request->call->query.port;
    uint32_t ports = request->client->devices->config.ports;
    return port >= 1 && port <= ports
               ? 0
               : weft_refuse(request, EINVAL, "there is no port %u; ports are 1 to %u", port,
                             ports);
}

int weft_call_query_port(struct weft_request *request)
{
    if (check_port(request)) {
        return EINVAL;
    }
    const struct weft_adapter *adapter = adapter_of(request);
    const struct weft_devices *devices = adapter->devices;
    uint32_t port = request->call->query.port;
    bool roce = devices->config.link_layer == WEFT_LINK_ROCE;
    bool active = weft_port_active(adapter, port);
    uint8_t physical_down = roce ? PHYSICAL_DISABLED : PHYSICAL_POLLING;
    request->call->query.attr = (struct ibv_port_attr){
        .state = active ? IBV_PORT_ACTIVE : IBV_PORT_DOWN,
        .max_mtu = IBV_MTU_4096,
        .active_mtu = weft_active_mtu(devices),
        .gid_tbl_len = WEFT_GID_TABLE_LENGTH,
        .port_cap_flags = IBV_PORT_CM_SUP | (roce ? IBV_PORT_IP_BASED_GIDS : 0),
        .max_msg_sz = WEFT_MAX_MESSAGE_BYTES,
        .qkey_viol_cntr = adapter->qkey_violations[port - 1],
        .pkey_tbl_len = 1,
        .lid = weft_address_lid(devices, weft_endpoint_of(adapter, port)),
        .sm_lid = roce ? 0 : 1,
        .max_vl_num = roce ? 1 : 4,
        .subnet_timeout = roce ? 0 : 18,
        .phys_state = active ? PHYSICAL_LINK_UP : physical_down,
        .link_layer = roce ? IBV_LINK_LAYER_ETHERNET : IBV_LINK_LAYER_INFINIBAND,
        .flags = roce ? IBV_QPF_GRH_REQUIRED : 0,
    };
    set_speed(&request->call->query.attr,
              weft_fabric_node_bytes_per_s(devices->fabric, adapter->node));
    return 0;
}

int weft_call_query_gid(struct weft_request *request)
{
    if (check_port(request)) {
        return EINVAL;
    }
    struct weft_call *call = request->call;
    const struct weft_adapter *adapter = adapter_of(request);
    if (call->query.index >= WEFT_GID_TABLE_LENGTH) {
        return weft_refuse(request, EINVAL, "index %d is outside the GID table of %d entries",
                           (int)call->query.index, WEFT_GID_TABLE_LENGTH);
    }
    if (call->query.index >= weft_address_gid_count(adapter->devices)) {
        return ENODATA; /* Programs scan the table, so this is no mistake. */
    }
    call->query.gid = weft_address_gid(
        adapter->devices, weft_endpoint_of(adapter, call->query.port), call->query.index);
    return 0;
}

int weft_call_query_pkey(struct weft_request *request)
{
    if (check_port(request)) {
        return EINVAL;
    }
    if (request->call->query.index != 0) {
        return weft_refuse(request, EINVAL, "index %d is outside the P_Key table of 1 entry",
                           (int)request->call->query.index);
    }
    request->call->query.pkey = WEFT_DEFAULT_PKEY;
    return 0;
}

int weft_call_query_clock(struct weft_request *request)
{
    request->call->query.now_ns = weft_devices_now(request->client->devices);
    return 0;
}
