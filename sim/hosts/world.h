/* The simulated cluster of one run, and the processes on it, whichever host runs them. */
#ifndef WEFT_WORLD_H
#define WEFT_WORLD_H

#include "core/base/list.h"
#include "sim/fabric/fabric.h"

struct weft_devices;

/* What faults may do to any process. Each host embeds it in its own record. */
struct weft_inhabitant {
    struct weft_actor *actor; /* Gives its name and node. */
    /* It runs no code before then. Its adapter keeps working. */
    void (*pause)(struct weft_inhabitant *inhabitant, uint64_t until_ns);
    /* It ends at once, as by SIGKILL, and is not judged. It may leave the world meanwhile. */
    void (*crash)(struct weft_inhabitant *inhabitant);
    TAILQ_ENTRY(weft_inhabitant) link;
};

/* The runner fills it in, and owns what it points to. */
struct weft_world {
    struct weft_engine *engine;
    struct weft_fabric *fabric;
    struct weft_devices *devices; /* Every node's adapters: see sim/device. */
    uint32_t nodes;
    TAILQ_HEAD(, weft_inhabitant) inhabitants; /* The living, in order of birth. */
};

#endif
