/* A program from weftcc with its libraries, loaded into the simulator. */
#ifndef WEFT_FIBER_IMAGE_H
#define WEFT_FIBER_IMAGE_H

#include "sim/hosts/fiber/module.h"

/* Whose bytes are in place: where they go when another rank's are needed. Zero if nobody's. */
struct weft_tenancy {
    const struct weft_region *region;
    char *store;
};

/* Memory of which each rank has its own copy. */
struct weft_region {
    char *address;
    size_t bytes;
    /* What a rank starts with. The rest is zero. */
    const char *initial;
    size_t initial_bytes;
    bool paged; /* Too large to copy at each switch: it is whole pages, which are moved instead. */
    struct weft_tenancy tenancy;
    struct weft_tenancy *shared; /* Used instead, if other regions have the same addresses. */
};

/* A region that starts as a copy of what `initial` holds now. */
struct weft_region weft_image_region(char *address, size_t bytes, const char *initial,
                                     size_t initial_bytes);

/* A module's thread-local variables. It has no bytes if there are none, and no address if too many.
 */
struct weft_region weft_image_thread_region(const struct weft_module *module);

enum { WEFT_MIRRORED_VARIABLES = 8 };

struct weft_image {
    void (*entry)(void);          /* It calls __libc_start_main. */
    struct weft_module **modules; /* Each after those that it needs. */
    size_t module_count;
    struct weft_region **regions; /* Images share those of the libraries that they share. */
    size_t region_count;
    void *mirrors[WEFT_MIRRORED_VARIABLES]; /* See weft_library_mirror. */
    uintptr_t shift; /* How far it is from the first instance of its program. */
    unsigned needs;  /* See enum weft_library_state. */
};

/*
 * Loads a program, or finds it loaded; it stays until the process ends. None of its code has run.
 * On failure returns NULL, with a complete message in `*error`, which lasts likewise.
 */
const struct weft_image *weft_image_load(const char *path, const char **error);

/*
 * The image for one of a job's ranks. A program with large globals and no libraries of its own is
 * loaded again for each of the first thousand or so, which costs less than swapping them.
 */
const struct weft_image *weft_image_instance(const struct weft_image *first, uint32_t rank);

#endif
