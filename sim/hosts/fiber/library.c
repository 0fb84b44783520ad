/* The table of substitutes, the variables that go with them, and what a rank owns. */
#include "sim/hosts/fiber/library.h"

#include <argp.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sysexits.h>
#include <unistd.h>

#include "sim/hosts/fiber/library_cxx.h"
#include "sim/hosts/fiber/library_threads.h"

WEFT_REGISTERED_DECLARE(weft_substitutes, struct weft_substitute);

void *weft_library_substitute(const char *name, unsigned *needs)
{
    *needs |= strstr(name, "getopt") || strcmp(name, "argp_parse") == 0 ? WEFT_NEEDS_GETOPT : 0;
    *needs |= strncmp(name, "_Z", 2) == 0 ? WEFT_NEEDS_CXX : 0;
    *needs |=
        strncmp(name, "GOMP_", 5) == 0 || strncmp(name, "omp_", 4) == 0 ? WEFT_NEEDS_OPENMP : 0;
    *needs |= strncmp(name, "ibv_", 4) == 0 ? WEFT_NEEDS_VERBS : 0;
    WEFT_REGISTERED_FOREACH(weft_substitutes, struct weft_substitute, substitute) {
        if (*substitute->name == *name && strcmp(substitute->name, name) == 0) {
            return (void *)substitute->function;
        }
    }
    return NULL;
}

#define REGION_OF(variable, value)                                                                 \
    {.address = (char *)&(variable),                                                               \
     .bytes = sizeof(variable),                                                                    \
     .initial = (const char *)&(value),                                                            \
     .initial_bytes = sizeof(variable)}

struct weft_region *weft_library_regions(enum weft_library_state need, size_t *count)
{
    static const int one = 1;
    static const char *const none = NULL;
    static struct weft_region getopt_regions[] = {REGION_OF(optind, one), REGION_OF(opterr, one),
                                                  REGION_OF(optopt, none), REGION_OF(optarg, none)};
    *count = WEFT_COUNT_OF(getopt_regions);
    return need == WEFT_NEEDS_CXX      ? weft_cxx_regions(count)
           : need == WEFT_NEEDS_OPENMP ? weft_threads_openmp_regions(count)
                                       : getopt_regions;
}

#define MIRRORED(variable) {#variable, &(variable), sizeof(variable)}
static const struct {
    const char *name;
    void *address;
    size_t bytes;
} mirrored[WEFT_MIRRORED_VARIABLES] = {MIRRORED(stdin),   MIRRORED(stdout), MIRRORED(stderr),
                                       MIRRORED(environ), MIRRORED(optind), MIRRORED(opterr),
                                       MIRRORED(optopt),  MIRRORED(optarg)};

void weft_library_find_mirrors(struct weft_image *image, void *program)
{
    for (size_t i = 0; i < WEFT_MIRRORED_VARIABLES; i++) {
        void *copy = dlsym(program, mirrored[i].name);
        image->mirrors[i] = weft_module_at(copy) ? copy : NULL;
    }
}

void weft_library_mirror(bool inwards)
{
    void *const *copies = weft_fiber_running->globals.image->mirrors;
    for (size_t i = 0; i < WEFT_MIRRORED_VARIABLES; i++) {
        if (copies[i]) {
            memcpy(inwards ? mirrored[i].address : copies[i],
                   inwards ? copies[i] : mirrored[i].address, mirrored[i].bytes);
        }
    }
}

void weft_library_begin(void)
{
    weft_library_mirror(false);
    argp_err_exit_status = EX_USAGE; /* weft has set its own. */
    weft_threads_begin();
    if (weft_fiber_running->globals.image->needs & WEFT_NEEDS_CXX) {
        weft_cxx_begin();
    }
}

void *weft_library_own(struct weft_fiber *fiber, void *thing, void (*release)(void *thing))
{
    struct weft_library *library = &fiber->library;
    WEFT_RESERVE(library->owned, library->owned_capacity, library->owned_count + 1);
    library->owned[library->owned_count++] = (struct weft_possession){thing, release};
    return thing;
}

void weft_library_disown(struct weft_fiber *fiber, const void *thing, void (*release)(void *thing))
{
    struct weft_library *library = &fiber->library;
    for (size_t i = library->owned_count; i-- > 0;) {
        if (library->owned[i].thing == thing && library->owned[i].release == release) {
            library->owned[i] = library->owned[--library->owned_count];
            return;
        }
    }
}

void *weft_library_keep(struct weft_fiber *fiber, void *block)
{
    return weft_library_own(fiber, block, free);
}

void *weft_library_state(void *pointer, size_t bytes)
{
    void **state = pointer;
    if (!*state) {
        *state = weft_library_keep(weft_fiber_running, weft_sim_calloc(1, bytes));
    }
    return *state;
}

void weft_library_release(struct weft_fiber *fiber)
{
    struct weft_library *library = &fiber->library;
    for (size_t i = library->owned_count; i-- > 0;) {
        library->owned[i].release(library->owned[i].thing);
    }
    free(library->owned);
    *library = (struct weft_library){0};
}
