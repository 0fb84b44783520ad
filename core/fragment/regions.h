/*
 * The registration cache. Only memory allocated here stays registered while idle: other memory
 * can be freed and its address reused without our knowing, which would leave a stale region.
 */
#ifndef WEFT_FRAGMENT_REGIONS_H
#define WEFT_FRAGMENT_REGIONS_H

#include "core/base/list.h"
#include "core/base/rdma.h"
#include "core/base/system.h"

struct weft_allocation;

struct weft_region {
    uint64_t id; /* From 1; never used again. */
    struct weft_rdma_region *registered;
    struct weft_span memory;
    bool writable;
    uint32_t references;
    struct weft_allocation *allocation; /* NULL for memory from elsewhere. */
    TAILQ_ENTRY(weft_region) allocation_link;
    TAILQ_ENTRY(weft_region) idle_link;
};

struct weft_regions {
    struct weft_system *system;
    struct weft_rdma *rdma;
    size_t limit;
    size_t count;
    uint64_t last_id;
    struct weft_region *latest_foreign;
    TAILQ_HEAD(, weft_region) idle; /* Least recently used first. */
    RB_HEAD(weft_allocation_tree, weft_allocation) by_address;
    TAILQ_HEAD(, weft_allocation) by_age;
};

void weft_regions_init(struct weft_regions *regions, struct weft_system *system,
                       struct weft_rdma *rdma, size_t limit);

/* None may be held. Frees the allocations too. */
void weft_regions_release(struct weft_regions *regions);

/* A reference to a region that covers `memory`, or NULL if one cannot be had just now. */
struct weft_region *weft_regions_hold(struct weft_regions *regions, struct weft_span memory,
                                      bool writable);
void weft_regions_drop(struct weft_regions *regions, struct weft_region *region);

/* Deregisters every idle region. */
void weft_regions_flush(struct weft_regions *regions);

void *weft_regions_allocate(struct weft_regions *regions, size_t bytes);

/* WEFT_ERR_NOT_FOUND, or WEFT_ERR_BUSY while a region in it is held. */
enum weft_status weft_regions_free(struct weft_regions *regions, void *memory);

#endif
