#include "sim/device/devices.h"

#include <stdlib.h>

#include "sim/device/address.h"
#include "sim/device/async.h"
#include "sim/device/cm.h"
#include "sim/device/explain.h"

const struct weft_device_config weft_device_defaults = {
    .link_layer = WEFT_LINK_INFINIBAND,
    .adapters = 1,
    .ports = 1,
    .mtu = 4096,
    .memlock = UINT64_MAX,
    .limits = {.max_qp = 131072,
               .max_qp_wr = 32768,
               .max_sge = 30,
               .max_inline_data = 912,
               .max_cq = 131072,
               .max_cqe = 4194303,
               .max_mr = 1048576,
               .max_mw = 1048576,
               .max_pd = 131072,
               .max_ah = 1048576,
               .max_srq = 131072,
               .max_srq_wr = 32767,
               .max_qp_rd_atom = 16,
               .max_mr_size = UINT64_MAX},
};

/* Keys and queue pair numbers have 24 bits for an index, and regions share theirs with windows. */
enum { MOST_OBJECTS = 1 << 22 };

const char *weft_device_config_check(const struct weft_device_config *config, uint32_t nodes,
                                     const char **key)
{
    const struct weft_device_limits *limits = &config->limits;
    uint64_t ports = (uint64_t)nodes * config->adapters * config->ports;
#define COUNT_RULE(limit)                                                                          \
    {                                                                                              \
#limit, limits->limit <= MOST_OBJECTS, #limit " is at most 4194304"                        \
    }
    const struct {
        const char *key;
        bool holds;
        const char *text;
    } rules[] = {
        {"adapters", config->adapters >= 1 && config->adapters <= WEFT_MAX_ADAPTERS,
         "a node has 1 to 8 adapters"},
        {"ports", config->ports >= 1 && config->ports <= WEFT_MAX_PORTS,
         "an adapter has 1 to 4 ports"},
        {"mtu", config->mtu >= 256 && config->mtu <= 4096 && !(config->mtu & (config->mtu - 1)),
         "the MTU is 256, 512, 1024, 2048 or 4096 bytes"},
        {"link_layer", config->link_layer == WEFT_LINK_ROCE || ports < WEFT_FIRST_MULTICAST_LID,
         "an InfiniBand subnet has at most 49151 ports; use fewer, or link_layer: roce"},
        {"link_layer", nodes < UINT16_MAX, "there are addresses for 65534 nodes at most"},
        {"max_sge", limits->max_sge >= 1 && limits->max_sge <= WEFT_MAX_SGE,
         "max_sge is from 1 to 32"},
        {"max_inline_data", limits->max_inline_data <= WEFT_MAX_INLINE,
         "max_inline_data is at most 1024"},
        {"max_qp_rd_atom", limits->max_qp_rd_atom >= 1 && limits->max_qp_rd_atom <= 128,
         "max_qp_rd_atom is from 1 to 128"},
        COUNT_RULE(max_qp),
        COUNT_RULE(max_qp_wr),
        COUNT_RULE(max_cq),
        COUNT_RULE(max_cqe),
        COUNT_RULE(max_mr),
        COUNT_RULE(max_mw),
        COUNT_RULE(max_pd),
        COUNT_RULE(max_ah),
        COUNT_RULE(max_srq),
        COUNT_RULE(max_srq_wr),
    };
    for (size_t i = 0; i < WEFT_COUNT_OF(rules); i++) {
        if (!rules[i].holds) {
            *key = rules[i].key;
            return rules[i].text;
        }
    }
    return NULL;
}

static void adapter_init(struct weft_adapter *adapter, struct weft_devices *devices, uint32_t node,
                         uint32_t index)
{
    /* Numbers differ between adapters, so that using one's own in place of a peer's fails. */
    uint32_t first = 0x100 + (node * WEFT_MAX_ADAPTERS + index) * 0x68 % 0xfff00;
    adapter->devices = devices;
    adapter->node = node;
    adapter->index = (uint8_t)index;
    adapter->qps.first = first;
    adapter->keys.first = first + 0x1000;
    TAILQ_INIT(&adapter->contexts);
}

struct weft_adapter *weft_adapter_get(struct weft_devices *devices, uint32_t node, uint32_t index)
{
    WEFT_ASSERT(node < devices->node_count && index < devices->config.adapters);
    if (!devices->nodes[node]) {
        devices->nodes[node] = weft_sim_calloc(devices->config.adapters, sizeof **devices->nodes);
        for (uint32_t i = 0; i < devices->config.adapters; i++) {
            adapter_init(&devices->nodes[node][i], devices, node, i);
        }
    }
    return &devices->nodes[node][index];
}

static void link_changed(void *context, uint32_t node, bool up)
{
    struct weft_devices *devices = context;
    for (uint32_t i = 0; i < devices->config.adapters; i++) {
        struct weft_adapter *adapter = weft_adapter_get(devices, node, i);
        weft_async_set_ports(adapter, adapter->ports_down, !up);
    }
}

struct weft_devices *weft_devices_create(struct weft_engine *engine, struct weft_fabric *fabric,
                                         uint32_t nodes, const struct weft_device_config *config)
{
    const struct weft_device_timing *timing = &config->timing;
    struct weft_devices *devices = WEFT_NEW(struct weft_devices);
    devices->engine = engine;
    devices->fabric = fabric;
    devices->config = *config;
    devices->timed = timing->doorbell_ns || timing->dma_read_ns || timing->message_gap_ns ||
                     timing->pcie_bytes_per_s;
    devices->node_count = nodes;
    devices->nodes = weft_sim_calloc(nodes, sizeof *devices->nodes);
    devices->handles.first = 1;
    devices->messages = weft_verdict_counter(engine, "device.messages");
    devices->retransmits = weft_verdict_counter(engine, "device.retransmits");
    TAILQ_INIT(&devices->hooks);
    TAILQ_INIT(&devices->memberships);
    weft_fabric_on_link(fabric, link_changed, devices);
    return devices;
}

void weft_devices_destroy(struct weft_devices *devices)
{
    for (uint32_t node = 0; node < devices->node_count; node++) {
        for (uint32_t i = 0; devices->nodes[node] && i < devices->config.adapters; i++) {
            weft_numbers_release(&devices->nodes[node][i].qps);
            weft_numbers_release(&devices->nodes[node][i].keys);
        }
        free(devices->nodes[node]);
    }
    weft_cm_release(devices);
    weft_explain_release(devices);
    weft_numbers_release(&devices->handles);
    weft_arena_release(&devices->arena);
    free(devices->nodes);
    free(devices);
}

const struct weft_device_config *weft_devices_config(const struct weft_devices *devices)
{
    return &devices->config;
}

bool weft_devices_used(const struct weft_devices *devices)
{
    return devices->used;
}
