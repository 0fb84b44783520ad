#include "sim/device/faults.h"

#include "sim/device/async.h"
#include "sim/device/cm.h"
#include "sim/device/cq.h"
#include "sim/device/object.h"
#include "sim/device/qp.h"

static bool selects(uint32_t wanted, uint32_t value)
{
    return wanted == WEFT_DEVICE_ALL || wanted == value;
}

static uint32_t set_port(struct weft_adapter *adapter, uint32_t port, bool up)
{
    uint32_t down = adapter->ports_down;
    for (uint32_t i = 1; i <= adapter->devices->config.ports; i++) {
        if (selects(port, i)) {
            down = up ? down & ~(1u << i) : down | 1u << i;
        }
    }
    return weft_async_set_ports(adapter, (uint8_t)down, adapter->link_down);
}

uint32_t weft_devices_set_port(struct weft_devices *devices, uint32_t node, uint32_t adapter,
                               uint32_t port, bool up)
{
    uint32_t raised = 0;
    for (uint32_t i = 0; i < devices->config.adapters; i++) {
        if (selects(adapter, i)) {
            raised += set_port(weft_adapter_get(devices, node, i), port, up);
        }
    }
    return raised;
}

static uint32_t fail_adapter(struct weft_adapter *adapter)
{
    if (adapter->failed) {
        return 0;
    }
    adapter->failed = adapter->devices->impaired = true;
    uint32_t raised = weft_async_broadcast(adapter, IBV_EVENT_DEVICE_FATAL, 0);
    weft_cm_remove_adapter(adapter);
    for (uint32_t i = 0; i < adapter->qps.issued; i++) {
        struct weft_qp *qp = weft_numbers_find(&adapter->qps, adapter->qps.first + i);
        if (qp && qp->attr.qp_state != IBV_QPS_RESET) {
            weft_qp_fail(qp);
        }
    }
    return raised;
}

/* False if it had failed already. */
static bool raise_on(struct weft_object *object, enum ibv_event_type type)
{
    if (type == IBV_EVENT_CQ_ERR) {
        struct weft_cq *cq = (struct weft_cq *)object;
        if (cq->failed) {
            return false;
        }
        weft_cq_fail(cq);
        return true;
    }
    weft_async_raise(object, type);
    if (type == IBV_EVENT_SRQ_ERR) {
        ((struct weft_srq *)object)->failed = true;
        weft_qp_fail_users(object);
    } else if (type == IBV_EVENT_SRQ_LIMIT_REACHED) {
        ((struct weft_srq *)object)->limit = 0;
    } else if (type == IBV_EVENT_QP_FATAL || type == IBV_EVENT_QP_REQ_ERR ||
               type == IBV_EVENT_QP_ACCESS_ERR) {
        weft_qp_fail((struct weft_qp *)object);
    }
    return true;
}

static uint32_t raise_on_objects(struct weft_adapter *adapter, enum weft_kind kind,
                                 uint32_t qp_number, enum ibv_event_type type)
{
    const struct weft_object *qp = weft_numbers_find(&adapter->qps, qp_number);
    uint32_t raised = 0;
    struct weft_context *context;
    TAILQ_FOREACH(context, &adapter->contexts, link) {
        struct weft_object *object;
        TAILQ_FOREACH(object, &context->object.client->objects, link) {
            if (object->kind == kind && object->context == context &&
                (qp_number == WEFT_DEVICE_ALL ||
                 (qp && (qp == object || weft_object_uses(qp, object))))) {
                raised += raise_on(object, type);
            }
        }
    }
    return raised;
}

static uint32_t raise_on_adapter(struct weft_adapter *adapter, uint32_t qp_number,
                                 enum ibv_event_type type)
{
    switch (type) {
    case IBV_EVENT_DEVICE_FATAL:
        return fail_adapter(adapter);
    case IBV_EVENT_PORT_ACTIVE:
    case IBV_EVENT_PORT_ERR:
        return set_port(adapter, WEFT_DEVICE_ALL, type == IBV_EVENT_PORT_ACTIVE);
    case IBV_EVENT_LID_CHANGE:
    case IBV_EVENT_PKEY_CHANGE:
    case IBV_EVENT_SM_CHANGE:
    case IBV_EVENT_CLIENT_REREGISTER:
    case IBV_EVENT_GID_CHANGE:
        return weft_async_broadcast(adapter, type, 1);
    case IBV_EVENT_CQ_ERR:
        return raise_on_objects(adapter, WEFT_KIND_CQ, qp_number, type);
    case IBV_EVENT_SRQ_ERR:
    case IBV_EVENT_SRQ_LIMIT_REACHED:
        return raise_on_objects(adapter, WEFT_KIND_SRQ, qp_number, type);
    default:
        WEFT_ASSERT(type <= IBV_EVENT_GID_CHANGE);
        return raise_on_objects(adapter, WEFT_KIND_QP, qp_number, type);
    }
}

uint32_t weft_devices_raise(struct weft_devices *devices, uint32_t node, uint32_t adapter,
                            uint32_t qp_number, enum ibv_event_type type)
{
    uint32_t raised = 0;
    for (uint32_t i = 0; i < devices->config.adapters; i++) {
        if (selects(adapter, i)) {
            raised += raise_on_adapter(weft_adapter_get(devices, node, i), qp_number, type);
        }
    }
    return raised;
}
