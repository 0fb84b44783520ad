/* The network's shape: hosts, links and routes, held by SimGrid. A process loads one, once. */
#ifndef WEFT_PLATFORM_H
#define WEFT_PLATFORM_H

#include <stdint.h>

enum weft_topology {
    WEFT_TOPOLOGY_STAR,
    WEFT_TOPOLOGY_FAT_TREE,
    WEFT_TOPOLOGY_TORUS,
    WEFT_TOPOLOGY_DRAGONFLY,
};

struct weft_platform_config {
    uint32_t nodes;
    /* A SimGrid XML file's name, for messages, or NULL. */
    const char *file;
    /* Its text. Its first hosts in natural order of name become n0, n1, ... */
    const char *text;
    /* Without a file: */
    enum weft_topology topology;
    uint64_t bandwidth_bits_per_s;
    uint64_t latency_ns;
};

struct weft_platform;

/* Lasts until the process ends. On bad input returns NULL and sets `*error`, for the caller to
 * free. */
struct weft_platform *weft_platform_load(const struct weft_platform_config *config, char **error);

uint32_t weft_platform_nodes(const struct weft_platform *platform);

/*
 * Whether another run here would give the digest that it gives in a fresh process. It would not
 * after a bulk flow, because SimGrid's clock cannot be set back.
 */
bool weft_platform_pristine(const struct weft_platform *platform);

#endif
