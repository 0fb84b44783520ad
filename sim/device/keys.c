#include "sim/device/keys.h"

#include <inttypes.h>

/* A distance beyond this is between unrelated addresses, and would vary from run to run. */
enum { NEAR_BYTES = 1 << 20 };

const char *weft_access_name(uint32_t access)
{
    static const char *const names[] = {"IBV_ACCESS_LOCAL_WRITE", "IBV_ACCESS_REMOTE_WRITE",
                                        "IBV_ACCESS_REMOTE_READ", "IBV_ACCESS_REMOTE_ATOMIC",
                                        "IBV_ACCESS_MW_BIND"};
    return names[__builtin_ctz(access)];
}

/* Completes a sentence that starts with the key and its region. */
WEFT_PRINTF(4, 5)
static bool blame(const struct weft_region *region, const char *role, struct weft_reason *reason,
                  const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char problem[160];
    vsnprintf(problem, sizeof problem, format, arguments);
    va_end(arguments);
    return weft_because(reason, "%s %#x names the %s of %" PRIu64 " bytes from %s, %s", role,
                        region->key, weft_kind_name(region->object.kind), region->length,
                        weft_explain_site(region->object.client->devices, region->object.site),
                        problem);
}

static void explain_missing(const struct weft_adapter *adapter, uint32_t key, const char *role,
                            struct weft_reason *reason)
{
    const struct weft_region *region = weft_numbers_find(&adapter->keys, key >> 8);
    if (region) {
        weft_because(reason, "%s %#x is out of date or damaged: the nearest key is %#x", role, key,
                     region->key);
    } else if (weft_numbers_issued(&adapter->keys, key >> 8)) {
        weft_because(reason, "%s %#x has been deregistered", role, key);
    } else {
        weft_because(reason, "%s %#x was never issued by this adapter of n%u", role, key,
                     adapter->node);
    }
}

struct weft_region *weft_keys_find(const struct weft_adapter *adapter, uint32_t key,
                                   const char *role, struct weft_reason *reason)
{
    struct weft_region *region = weft_numbers_find(&adapter->keys, key >> 8);
    if (WEFT_UNLIKELY(!region || region->key != key)) {
        explain_missing(adapter, key, role, reason);
        return NULL;
    }
    return region;
}

static bool explain_outside(const struct weft_region *region, const char *role, uint64_t offset,
                            uint64_t length, struct weft_reason *reason)
{
    if (offset <= region->length) {
        return blame(region, role, reason,
                     "but %" PRIu64 " bytes at offset %" PRIu64 " end %" PRIu64 " past its end",
                     length, offset, length - (region->length - offset));
    }
    if (-offset < NEAR_BYTES) {
        return blame(region, role, reason, "but the address is %" PRIu64 " bytes before its start",
                     -offset);
    }
    if (offset - region->length < NEAR_BYTES) {
        return blame(region, role, reason, "but the address is %" PRIu64 " bytes past its end",
                     offset - region->length);
    }
    return blame(region, role, reason, "but the address is far outside it");
}

bool weft_keys_cover(const struct weft_region *region, const char *role, uint64_t address,
                     uint64_t length, struct weft_reason *reason)
{
    uint64_t offset = address - region->iova;
    return (offset <= region->length && length <= region->length - offset) ||
           explain_outside(region, role, offset, length, reason);
}

static bool translate(const struct weft_region *region, const char *role, const struct weft_pd *pd,
                      uint32_t access, struct weft_extent *extent, struct weft_reason *reason)
{
    if (WEFT_UNLIKELY(region->pd != pd)) {
        return blame(region, role, reason, "which is in another protection domain than the queue");
    }
    if (WEFT_UNLIKELY(access & ~region->access)) {
        return blame(region, role, reason, "which lacks %s", weft_access_name(access));
    }
    if (!weft_keys_cover(region, role, extent->address, extent->length, reason)) {
        return false;
    }
    extent->address += region->address - region->iova;
    return true;
}

static const struct weft_region *find_local(struct weft_pd *pd, uint32_t lkey,
                                            struct weft_reason *reason)
{
    const struct weft_region *region =
        weft_keys_find(pd->object.context->adapter, lkey, "lkey", reason);
    if (region && region->object.kind != WEFT_KIND_MR) {
        blame(region, "lkey", reason, "which is only for remote access");
        return NULL;
    }
    if (region && region->pd == pd) {
        pd->recent = region;
    }
    return region;
}

bool weft_keys_local(struct weft_pd *pd, const struct ibv_sge *sges, uint64_t length,
                     uint32_t access, struct weft_buffer *buffer, struct weft_reason *reason)
{
    buffer->client = pd->object.client;
    buffer->count = 0;
    for (const struct ibv_sge *sge = sges; length > 0; sge++) {
        if (sge->length == 0) {
            continue;
        }
        const struct weft_region *region = pd->recent;
        if ((!region || region->key != sge->lkey) &&
            !(region = find_local(pd, sge->lkey, reason))) {
            return false;
        }
        struct weft_extent *extent = &buffer->extents[buffer->count++];
        *extent = (struct weft_extent){sge->addr, WEFT_MIN(sge->length, length)};
        if (!translate(region, "lkey", pd, access, extent, reason)) {
            return false;
        }
        length -= extent->length;
    }
    return true;
}

bool weft_keys_remote(const struct weft_qp *qp, uint32_t rkey, uint64_t address, uint64_t length,
                      uint32_t access, struct weft_buffer *buffer, struct weft_reason *reason)
{
    weft_buffer_set(buffer, qp->object.client, address, length);
    if (length == 0) {
        return true;
    }
    const struct weft_region *region = weft_keys_find(qp->adapter, rkey, "rkey", reason);
    if (!region) {
        return false;
    }
    if (region->object.kind == WEFT_KIND_MW && !region->parent) {
        return blame(region, "rkey", reason, "which is not bound, or has been invalidated");
    }
    if (region->type == IBV_MW_TYPE_2 && region->qp_number != qp->number) {
        return blame(region, "rkey", reason, "which was bound through queue pair %#x",
                     region->qp_number);
    }
    return translate(region, "rkey", qp->pd, access, buffer->extents, reason);
}
