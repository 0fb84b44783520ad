/* The built-in topologies, as SimGrid XML. Private to sim/fabric. */
#ifndef WEFT_TOPOLOGY_H
#define WEFT_TOPOLOGY_H

#include <stdio.h>

#include "sim/fabric/platform.h"

/* The platform is the smallest of its shape with enough hosts, and has at least two. */
void weft_topology_write(const struct weft_platform_config *config, FILE *out);

#endif
