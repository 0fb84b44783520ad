#include "sim/device/devices.h"

#include <stdlib.h>

#include "sim/device/async.h"
#include "sim/device/cm.h"
#include "sim/device/explain.h"

static void adapter_init(struct weft_adapter *adapter, struct weft_devices *devices, uint32_t node,
                         uint32_t index)
{
    /* Numbers differ between adapters, so that using one's own in place of a peer's fails. */
    uint32_t first = 0x100 + (node * WEFT_MAX_ADAPTERS + index) * 0x68 % 0xfff00;
    adapter->devices = devices;
    adapter->node = node;
    adapter->index = (uint8_t)index;
    adapter->qps.heap = adapter->keys.heap = devices->heap;
    adapter->qps.first = first;
    adapter->keys.first = first + 0x1000;
    TAILQ_INIT(&adapter->contexts);
}

struct weft_adapter *weft_adapter_get(struct weft_devices *devices, uint32_t node, uint32_t index)
{
    WEFT_ASSERT(node < devices->node_count && index < devices->config.adapters);
    if (!devices->nodes[node]) {
        devices->nodes[node] = weft_heap_take_zeroed(devices->heap, devices->config.adapters *
                                                                        sizeof **devices->nodes);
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
    const uint64_t large = WEFT_MAX_MESSAGE_BYTES;
    devices->timed = weft_device_delay_ns(timing, large, true) ||
                     weft_device_delay_ns(timing, large, false) ||
                     weft_device_gap_ns(timing, large, false);
    devices->node_count = nodes;
    devices->nodes = weft_sim_calloc(nodes, sizeof *devices->nodes);
    devices->heap = devices->handles.heap = engine->heap;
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
    weft_cm_release(devices);
    weft_explain_release(devices);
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
