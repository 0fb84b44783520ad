/* A program from weftcc with its libraries, loaded into the simulator. */
#ifndef WEFT_FIBER_IMAGE_H
#define WEFT_FIBER_IMAGE_H

#include "sim/hosts/fiber/module.h"

/* Memory of which each rank has its own copy. */
struct weft_region {
    char *address;
    size_t bytes;
    /* What a rank starts with. The rest is zero. */
    char *initial;
    size_t initial_bytes;
    bool paged; /* Too large to copy at each switch: it is whole pages, which are moved instead. */
};

enum { WEFT_MIRRORED_VARIABLES = 8 };

struct weft_image {
    void (*entry)(void);          /* It calls __libc_start_main. */
    struct weft_module **modules; /* Each after those that it needs. */
    size_t module_count;
    struct weft_region *regions;
    size_t region_count;
    void *mirrors[WEFT_MIRRORED_VARIABLES]; /* See weft_library_mirror. */
    unsigned needs;                         /* See enum weft_library_state. */
};

/*
 * Loads a program, or finds it loaded; it stays until the process ends. None of its code has run.
 * On failure returns NULL, with a complete message in `*error`, which lasts likewise.
 */
const struct weft_image *weft_image_load(const char *path, const char **error);

#endif
