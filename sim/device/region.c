#include "sim/device/region.h"

#include <inttypes.h>

#include "sim/device/context.h"
#include "sim/device/keys.h"
#include "sim/device/object.h"

enum {
    PAGE_BYTES = 4096,
    REMOTE_CHANGES = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC,
    KNOWN_ACCESS = IBV_ACCESS_LOCAL_WRITE | REMOTE_CHANGES | IBV_ACCESS_REMOTE_READ |
                   IBV_ACCESS_MW_BIND | IBV_ACCESS_ZERO_BASED | IBV_ACCESS_HUGETLB |
                   IBV_ACCESS_OPTIONAL_RANGE,
};

/* Counts whole pages, but not by the address's alignment, which may vary from run to run. */
static uint64_t locked_bytes(uint64_t length)
{
    return (length + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES;
}

static int check_access(struct weft_request *request, uint32_t access)
{
    if (access & IBV_ACCESS_ON_DEMAND) {
        return weft_refuse(request, EOPNOTSUPP, "on-demand paging is not supported");
    }
    if (access & ~(uint32_t)KNOWN_ACCESS) {
        return weft_refuse(request, EINVAL, "the access flags %#x are not supported",
                           access & ~(uint32_t)KNOWN_ACCESS);
    }
    if ((access & REMOTE_CHANGES) && !(access & IBV_ACCESS_LOCAL_WRITE)) {
        return weft_refuse(request, EINVAL, "%s needs IBV_ACCESS_LOCAL_WRITE as well",
                           weft_access_name(access & REMOTE_CHANGES));
    }
    return 0;
}

/* `wanted` is to replace a registration of `old_length` bytes. */
static int check_registration(struct weft_request *request, const struct weft_region *wanted,
                              uint64_t old_length)
{
    const struct weft_client *client = request->client;
    const struct weft_device_config *config = &client->devices->config;
    uint64_t length = wanted->length;
    int error = check_access(request, wanted->access);
    if (error) {
        return error;
    }
    if (length == 0 || length > UINT64_MAX - PAGE_BYTES || wanted->address + length < length) {
        return weft_refuse(request, EINVAL, "%" PRIu64 " is not a possible length", length);
    }
    if (length > config->limits.max_mr_size) {
        return weft_refuse(request, EINVAL, "%" PRIu64 " bytes exceed max_mr_size, %" PRIu64,
                           length, config->limits.max_mr_size);
    }
    uint64_t others = client->locked_bytes - locked_bytes(old_length);
    if (locked_bytes(length) > config->memlock - others) {
        return weft_refuse(request, ENOMEM,
                           "%" PRIu64 " bytes more than the %" PRIu64
                           " already registered exceed the memlock limit, %" PRIu64,
                           length, others, config->memlock);
    }
    bool writable = wanted->access & (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND);
    if (wanted->address == 0 ||
        (client->ops->mapped &&
         !client->ops->mapped(client->host, wanted->address, length, writable))) {
        return weft_refuse(request, EFAULT, "the %" PRIu64 " bytes are not all mapped%s", length,
                           writable ? " and writable" : "");
    }
    return 0;
}

static struct weft_region *create(struct weft_request *request, enum weft_kind kind)
{
    struct weft_region *region = weft_object_create(request, kind, sizeof *region);
    if (region) {
        struct weft_adapter *adapter = region->object.context->adapter;
        uint8_t tag = (uint8_t)(++adapter->registrations * 29);
        region->key = weft_numbers_add(&adapter->keys, region) << 8 | tag;
        region->pd = request->object;
        region->pd->object.users++;
        request->call->mr.key = region->key;
    }
    return region;
}

static void set_range(struct weft_region *region, const struct weft_region *wanted)
{
    region->object.client->locked_bytes +=
        locked_bytes(wanted->length) - locked_bytes(region->length);
    region->address = wanted->address;
    region->length = wanted->length;
    region->access = wanted->access;
    region->iova = wanted->access & IBV_ACCESS_ZERO_BASED ? 0 : wanted->iova;
}

int weft_call_reg_mr(struct weft_request *request)
{
    const struct weft_call *call = request->call;
    struct weft_region wanted = {.address = call->mr.address,
                                 .length = call->mr.length,
                                 .iova = call->mr.iova,
                                 .access = call->mr.access};
    int error = check_registration(request, &wanted, 0);
    if (error) {
        return error;
    }
    struct weft_region *region = create(request, WEFT_KIND_MR);
    if (!region) {
        return ENOMEM;
    }
    set_range(region, &wanted);
    return 0;
}

int weft_call_rereg_mr(struct weft_request *request)
{
    struct weft_call *call = request->call;
    struct weft_region *region = request->object;
    struct weft_region wanted = *region;
    if (region->object.users > 0) {
        return weft_refuse(request, EBUSY, "a memory window is bound to the region");
    }
    if (call->mr.changes & IBV_REREG_MR_CHANGE_TRANSLATION) {
        wanted.address = wanted.iova = call->mr.address;
        wanted.length = call->mr.length;
    }
    if (call->mr.changes & IBV_REREG_MR_CHANGE_ACCESS) {
        wanted.access = call->mr.access;
    }
    if (call->mr.changes & IBV_REREG_MR_CHANGE_PD) {
        wanted.pd = weft_object_need(request, WEFT_KIND_PD, call->mr.pd, "pd");
    }
    int error = wanted.pd ? check_registration(request, &wanted, region->length) : EINVAL;
    if (error) {
        return error;
    }
    set_range(region, &wanted);
    region->pd->recent = NULL;
    region->pd->object.users--;
    region->pd = wanted.pd;
    region->pd->object.users++;
    return 0;
}

int weft_call_alloc_mw(struct weft_request *request)
{
    uint32_t type = request->call->mr.access;
    if (type != IBV_MW_TYPE_1 && type != IBV_MW_TYPE_2) {
        return weft_refuse(request, EINVAL, "%u is not a type of memory window", type);
    }
    struct weft_region *window = create(request, WEFT_KIND_MW);
    if (!window) {
        return ENOMEM;
    }
    window->type = (enum ibv_mw_type)type;
    return 0;
}

static void unbind(struct weft_region *window)
{
    if (window->parent) {
        window->parent->object.users--;
        window->parent = NULL;
    }
}

void weft_region_destroy(struct weft_object *object)
{
    struct weft_region *region = (struct weft_region *)object;
    if (object->kind == WEFT_KIND_MR) {
        object->client->locked_bytes -= locked_bytes(region->length);
    }
    unbind(region);
    region->pd->recent = NULL;
    region->pd->object.users--;
    weft_numbers_remove(&object->context->adapter->keys, region->key >> 8);
    weft_plain_destroy(object);
}

static bool may_bind_to(const struct weft_region *region, const struct weft_qp *qp,
                        const struct weft_send_request *request, struct weft_reason *reason)
{
    if (!region || region->pd != qp->pd) {
        return weft_because(reason,
                            "the memory region is not in the queue pair's protection domain");
    }
    if (!(region->access & IBV_ACCESS_MW_BIND)) {
        return weft_because(reason, "the memory region lacks IBV_ACCESS_MW_BIND");
    }
    if ((request->bind.access & REMOTE_CHANGES) && !(region->access & IBV_ACCESS_LOCAL_WRITE)) {
        return weft_because(reason, "a window with %s needs a region with IBV_ACCESS_LOCAL_WRITE",
                            weft_access_name(request->bind.access & REMOTE_CHANGES));
    }
    return weft_keys_cover(region, "key", request->remote_address, request->bind.length, reason);
}

bool weft_window_bind(const struct weft_qp *qp, const struct weft_send_request *request,
                      struct weft_reason *reason)
{
    struct weft_client *client = qp->object.client;
    struct weft_region *window = weft_object_find(client, WEFT_KIND_MW, request->bind.mw);
    struct weft_region *region = weft_object_find(client, WEFT_KIND_MR, request->bind.mr);
    if (!window || window->pd != qp->pd) {
        return weft_because(reason,
                            "the memory window is not in the queue pair's protection domain");
    }
    if (window->type == IBV_MW_TYPE_2 && window->parent) {
        return weft_because(reason, "a type 2 window must be invalidated before it is bound again");
    }
    if (window->type == IBV_MW_TYPE_1 && (request->bind.access & IBV_ACCESS_ZERO_BASED)) {
        return weft_because(reason, "a type 1 window cannot be zero-based");
    }
    bool unbinding = window->type == IBV_MW_TYPE_1 && request->bind.length == 0;
    if (!unbinding && !may_bind_to(region, qp, request, reason)) {
        return false;
    }
    unbind(window);
    window->key = (window->key & ~0xffu) | (request->rkey & 0xff);
    if (!unbinding) {
        window->parent = region;
        region->object.users++;
        window->qp_number = qp->number;
        window->access = request->bind.access;
        window->length = request->bind.length;
        window->address = region->address + (request->remote_address - region->iova);
        window->iova = window->access & IBV_ACCESS_ZERO_BASED ? 0 : request->remote_address;
    }
    return true;
}

bool weft_window_invalidate(const struct weft_qp *qp, uint32_t rkey, struct weft_reason *reason)
{
    struct weft_region *window = weft_keys_find(qp->adapter, rkey, "the key to invalidate", reason);
    if (!window) {
        return false;
    }
    if (window->type != IBV_MW_TYPE_2 || window->pd != qp->pd) {
        return weft_because(reason,
                            "key %#x is not a type 2 window in the queue pair's protection "
                            "domain, so it cannot be invalidated",
                            rkey);
    }
    unbind(window);
    return true;
}

void weft_windows_unbind(const struct weft_qp *qp)
{
    if (qp->adapter->counts[WEFT_KIND_MW] == 0) {
        return;
    }
    struct weft_object *object;
    TAILQ_FOREACH(object, &qp->object.client->objects, link) {
        struct weft_region *window = (struct weft_region *)object;
        if (object->kind == WEFT_KIND_MW && window->type == IBV_MW_TYPE_2 && window->pd == qp->pd &&
            window->qp_number == qp->number) {
            unbind(window);
        }
    }
}
