#include "sim/hosts/fiber/globals.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "sim/engine/memory.h"

/* The last to be installed, which saves looking at its regions again. */
static struct weft_globals *installed;

static size_t total_bytes(const struct weft_image *image, bool paged)
{
    size_t bytes = 0;
    for (size_t i = 0; i < image->region_count; i++) {
        bytes += image->regions[i]->paged == paged ? image->regions[i]->bytes : 0;
    }
    return bytes;
}

/* Goes through a rank's regions: `store` is where the latest is kept while it is not in place. */
struct cursor {
    struct weft_region *region;
    struct weft_tenancy *tenancy;
    char *store;
    size_t index;
    char *next[2];
};

static struct cursor cursor_of(const struct weft_globals *globals)
{
    return (struct cursor){.next = {globals->copied, globals->paged}};
}

static bool advance(const struct weft_globals *globals, struct cursor *at)
{
    if (at->index == globals->image->region_count) {
        return false;
    }
    at->region = globals->image->regions[at->index++];
    at->tenancy = at->region->shared ? at->region->shared : &at->region->tenancy;
    at->store = at->next[at->region->paged];
    at->next[at->region->paged] += at->region->bytes;
    return true;
}

static void *mapped(void *pages)
{
    return weft_need(pages == MAP_FAILED ? NULL : pages);
}

void weft_globals_init(struct weft_globals *globals, const struct weft_image *image,
                       struct weft_heap *heap)
{
    size_t paged = total_bytes(image, true);
    *globals = (struct weft_globals){.image = image,
                                     .copied = weft_heap_take(heap, total_bytes(image, false) + 1),
                                     .fresh = true};
    if (paged > 0) {
        globals->paged = mapped(mmap(NULL, paged, PROT_READ | PROT_WRITE,
                                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
    }
}

void weft_globals_release(struct weft_globals *globals)
{
    if (installed == globals) {
        installed = NULL;
    }
    for (struct cursor at = cursor_of(globals); advance(globals, &at);) {
        if (at.tenancy->store == at.store) {
            *at.tenancy = (struct weft_tenancy){0};
        }
    }
    if (globals->paged) {
        munmap(globals->paged, total_bytes(globals->image, true));
    }
    *globals = (struct weft_globals){0};
}

static void move(const struct weft_region *region, char *to, char *from)
{
    if (region->paged) {
        /* The source stays mapped, though empty, so that nothing else can take its address. */
        mapped(mremap(from, region->bytes, region->bytes,
                      MREMAP_MAYMOVE | MREMAP_FIXED | MREMAP_DONTUNMAP, to));
    } else {
        memcpy(to, from, region->bytes);
    }
}

/* In place, so that a rank which never has to make way never touches its store. */
static void initialise(const struct weft_region *region, char *store)
{
    if (region->paged) {
        move(region, region->address, store);
    } else {
        memset(region->address + region->initial_bytes, 0, region->bytes - region->initial_bytes);
    }
    memcpy(region->address, region->initial, region->initial_bytes);
}

void weft_globals_install(struct weft_globals *globals)
{
    if (installed == globals) {
        return;
    }
    for (struct cursor at = cursor_of(globals); advance(globals, &at);) {
        struct weft_tenancy last = *at.tenancy;
        if (last.store != at.store) {
            if (last.store) {
                move(last.region, last.store, last.region->address);
            }
            if (globals->fresh) {
                initialise(at.region, at.store);
            } else {
                move(at.region, at.region->address, at.store);
            }
            *at.tenancy = (struct weft_tenancy){at.region, at.store};
        }
    }
    globals->fresh = false;
    installed = globals;
}

void *weft_globals_locate(const struct weft_globals *globals, uintptr_t address)
{
    for (struct cursor at = cursor_of(globals); installed != globals && advance(globals, &at);) {
        uintptr_t offset = address - (uintptr_t)at.region->address;
        if (offset < at.region->bytes && at.tenancy->store != at.store) {
            return at.store + offset;
        }
    }
    return (void *)address;
}
