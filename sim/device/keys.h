/* Checks memory keys and translates addresses. Each function says why, when it returns false. */
#ifndef WEFT_DEVICE_KEYS_H
#define WEFT_DEVICE_KEYS_H

#include "sim/device/dma.h"
#include "sim/device/explain.h"

/* The first `length` bytes of a scatter list, which has as many. `access` is 0 for reading. */
bool weft_keys_local(struct weft_pd *pd, const struct ibv_sge *sges, uint64_t length,
                     uint32_t access, struct weft_buffer *buffer, struct weft_reason *reason);

/* What a request that arrives on `qp` may reach. An empty range needs no key. */
bool weft_keys_remote(const struct weft_qp *qp, uint32_t rkey, uint64_t address, uint64_t length,
                      uint32_t access, struct weft_buffer *buffer, struct weft_reason *reason);

/* The region or window with exactly that key, or NULL. */
struct weft_region *weft_keys_find(const struct weft_adapter *adapter, uint32_t key,
                                   const char *role, struct weft_reason *reason);

/* Whether the range lies within the region. */
bool weft_keys_cover(const struct weft_region *region, const char *role, uint64_t address,
                     uint64_t length, struct weft_reason *reason);

/* "IBV_ACCESS_REMOTE_READ", for the lowest flag that is set. */
const char *weft_access_name(uint32_t access);

#endif
