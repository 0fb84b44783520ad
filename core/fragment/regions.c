#include "core/fragment/regions.h"

#include "core/base/assert.h"
#include "core/base/probe.h"
#include "core/fragment/events.h"

/* So many of an allocation's regions, the latest used, are searched for one that covers a range. */
enum { SEARCH_DEPTH = 64 };

struct weft_allocation {
    uintptr_t start;
    size_t bytes;
    TAILQ_HEAD(, weft_region) regions;
    RB_ENTRY(weft_allocation) node;
    TAILQ_ENTRY(weft_allocation) link;
    alignas(max_align_t) uint8_t memory[];
};

/* Ranges that overlap compare equal, so a search for one byte finds the allocation around it. */
static int compare_allocations(const struct weft_allocation *a, const struct weft_allocation *b)
{
    return (a->start >= b->start + b->bytes) - (b->start >= a->start + a->bytes);
}

WEFT_RB_GENERATE(weft_allocation_tree, weft_allocation, node, compare_allocations)

static bool covers(uintptr_t start, size_t bytes, struct weft_span memory)
{
    uintptr_t offset = (uintptr_t)memory.data - start;
    return offset <= bytes && memory.length <= bytes - offset;
}

static struct weft_allocation *allocation_around(struct weft_regions *regions,
                                                 struct weft_span memory)
{
    struct weft_allocation key = {.start = (uintptr_t)memory.data, .bytes = 1};
    struct weft_allocation *found = RB_FIND(weft_allocation_tree, &regions->by_address, &key);
    return found && covers(found->start, found->bytes, memory) ? found : NULL;
}

static void observe(struct weft_regions *regions, const struct weft_region *region,
                    enum weft_region_change change)
{
    weft_observe(regions->system,
                 WEFT_EVENT(weft_fragment_region, (int64_t)region->id, change,
                            (int64_t)region->memory.length, region->allocation != NULL));
}

static void deregister(struct weft_regions *regions, struct weft_region *region)
{
    observe(regions, region, WEFT_REGION_DEREGISTERED);
    if (region->allocation) {
        TAILQ_REMOVE(&region->allocation->regions, region, allocation_link);
        TAILQ_REMOVE(&regions->idle, region, idle_link);
    }
    if (regions->latest_foreign == region) {
        regions->latest_foreign = NULL;
    }
    regions->rdma->ops->deregister_region(regions->rdma, region->registered);
    regions->count--;
    weft_free(regions->system, region);
}

static bool evict(struct weft_regions *regions)
{
    struct weft_region *oldest = TAILQ_FIRST(&regions->idle);
    if (oldest) {
        WEFT_PROBE("fragment.region_evicted");
        deregister(regions, oldest);
    }
    return oldest != NULL;
}

static struct weft_region *find_covering(struct weft_allocation *allocation,
                                         struct weft_span memory)
{
    struct weft_region *region = TAILQ_FIRST(&allocation->regions);
    for (unsigned depth = 0; region && depth < SEARCH_DEPTH; depth++) {
        if (covers((uintptr_t)region->memory.data, region->memory.length, memory)) {
            return region;
        }
        region = TAILQ_NEXT(region, allocation_link);
    }
    return NULL;
}

/* Every holder of a foreign region uses all of it, so no part can have been unmapped meanwhile. */
static struct weft_region *find_identical(struct weft_regions *regions, struct weft_span memory,
                                          bool writable)
{
    struct weft_region *region = regions->latest_foreign;
    bool same = region && region->memory.data == memory.data &&
                region->memory.length == memory.length && region->writable == writable;
    return same ? region : NULL;
}

static struct weft_region *add(struct weft_regions *regions, struct weft_allocation *allocation,
                               struct weft_span memory, bool writable)
{
    if (regions->count == regions->limit && !evict(regions)) {
        WEFT_PROBE("fragment.registrations_exhausted");
        return NULL;
    }
    struct weft_region *region = weft_alloc(regions->system, sizeof *region);
    if (!region) {
        return NULL;
    }
    *region = (struct weft_region){
        .memory = memory,
        .writable = writable || allocation,
        .allocation = allocation,
    };
    struct weft_rdma *rdma = regions->rdma;
    while (rdma->ops->register_region(rdma, memory, region->writable, &region->registered) !=
           WEFT_OK) {
        if (!evict(regions)) {
            WEFT_PROBE("fragment.registration_refused");
            weft_free(regions->system, region);
            return NULL;
        }
    }
    region->id = ++regions->last_id;
    regions->count++;
    if (allocation) {
        TAILQ_INSERT_HEAD(&allocation->regions, region, allocation_link);
        TAILQ_INSERT_TAIL(&regions->idle, region, idle_link);
    } else {
        regions->latest_foreign = region;
    }
    observe(regions, region, WEFT_REGION_REGISTERED);
    return region;
}

void weft_regions_init(struct weft_regions *regions, struct weft_system *system,
                       struct weft_rdma *rdma, size_t limit)
{
    *regions = (struct weft_regions){.system = system, .rdma = rdma, .limit = limit};
    TAILQ_INIT(&regions->idle);
    TAILQ_INIT(&regions->by_age);
}

struct weft_region *weft_regions_hold(struct weft_regions *regions, struct weft_span memory,
                                      bool writable)
{
    struct weft_allocation *allocation = allocation_around(regions, memory);
    struct weft_region *region =
        allocation ? find_covering(allocation, memory) : find_identical(regions, memory, writable);
    if (region) {
        WEFT_PROBE("fragment.region_reused");
    } else if (!(region = add(regions, allocation, memory, writable))) {
        return NULL;
    }
    if (allocation) {
        TAILQ_REMOVE(&allocation->regions, region, allocation_link);
        TAILQ_INSERT_HEAD(&allocation->regions, region, allocation_link);
        if (region->references == 0) {
            TAILQ_REMOVE(&regions->idle, region, idle_link);
        }
    }
    region->references++;
    observe(regions, region, WEFT_REGION_HELD);
    return region;
}

void weft_regions_drop(struct weft_regions *regions, struct weft_region *region)
{
    WEFT_ASSERT(region->references > 0);
    observe(regions, region, WEFT_REGION_DROPPED);
    if (--region->references > 0) {
        return;
    }
    if (region->allocation) {
        TAILQ_INSERT_TAIL(&regions->idle, region, idle_link);
    } else {
        deregister(regions, region);
    }
}

void weft_regions_flush(struct weft_regions *regions)
{
    while (!TAILQ_EMPTY(&regions->idle)) {
        deregister(regions, TAILQ_FIRST(&regions->idle));
    }
}

void *weft_regions_allocate(struct weft_regions *regions, size_t bytes)
{
    bytes = WEFT_MAX(bytes, 1);
    struct weft_allocation *allocation =
        bytes < PTRDIFF_MAX - sizeof *allocation
            ? weft_alloc(regions->system, sizeof *allocation + bytes)
            : NULL;
    if (!allocation) {
        return NULL;
    }
    allocation->start = (uintptr_t)allocation->memory;
    allocation->bytes = bytes;
    TAILQ_INIT(&allocation->regions);
    RB_INSERT(weft_allocation_tree, &regions->by_address, allocation);
    TAILQ_INSERT_TAIL(&regions->by_age, allocation, link);
    return allocation->memory;
}

enum weft_status weft_regions_free(struct weft_regions *regions, void *memory)
{
    struct weft_allocation *allocation = allocation_around(regions, (struct weft_span){memory, 1});
    if (!allocation || (void *)allocation->memory != memory) {
        return WEFT_ERR_NOT_FOUND;
    }
    struct weft_region *region;
    TAILQ_FOREACH(region, &allocation->regions, allocation_link) {
        if (region->references > 0) {
            return WEFT_ERR_BUSY;
        }
    }
    while ((region = TAILQ_FIRST(&allocation->regions))) {
        deregister(regions, region);
    }
    RB_REMOVE(weft_allocation_tree, &regions->by_address, allocation);
    TAILQ_REMOVE(&regions->by_age, allocation, link);
    weft_free(regions->system, allocation);
    return WEFT_OK;
}

void weft_regions_release(struct weft_regions *regions)
{
    while (!TAILQ_EMPTY(&regions->by_age)) {
        enum weft_status status = weft_regions_free(regions, TAILQ_FIRST(&regions->by_age)->memory);
        WEFT_ASSERT(status == WEFT_OK);
    }
    WEFT_ASSERT(regions->count == 0);
}
