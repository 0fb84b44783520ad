#include "sim/fabric/topology.h"

#include <inttypes.h>

#include "core/base/macros.h"

static uint32_t divide_up(uint32_t count, uint32_t by)
{
    return (count + by - 1) / by;
}

/* The shortest side, from 2, of a square or cube that holds `count`. */
static uint32_t side_for(uint32_t count, unsigned dimensions)
{
    uint64_t side = 2;
    while (side * side * (dimensions == 3 ? side : 1) < count) {
        side++;
    }
    return (uint32_t)side;
}

/* Each of these writes the attributes of a shape, and returns how many hosts it has. */

static uint32_t write_fat_tree(uint32_t nodes, FILE *out)
{
    uint32_t per_leaf = side_for(nodes, 2);
    uint32_t leaves = divide_up(nodes, per_leaf);
    /* As many spines as a leaf has hosts: full bisection. */
    fprintf(out, "topology=\"FAT_TREE\" topo_parameters=\"2;%u,%u;1,%u;1,1\"", per_leaf, leaves,
            per_leaf);
    return per_leaf * leaves;
}

static uint32_t write_torus(uint32_t nodes, FILE *out)
{
    uint32_t hosts = side_for(nodes, 3);
    fprintf(out, "topology=\"TORUS\" topo_parameters=\"%u", hosts);
    if (hosts < nodes) {
        uint32_t side = side_for(divide_up(nodes, hosts), 2);
        fprintf(out, ",%u", side);
        hosts *= side;
    }
    if (hosts < nodes) {
        uint32_t side = divide_up(nodes, hosts);
        fprintf(out, ",%u", side);
        hosts *= side;
    }
    fputc('"', out);
    return hosts;
}

static uint32_t write_dragonfly(uint32_t nodes, FILE *out)
{
    /* SimGrid gives each group's link to another a router of its own, so groups need that many. */
    uint32_t groups = side_for(nodes, 3);
    uint32_t per_router = divide_up(nodes, groups * groups);
    fprintf(out, "topology=\"DRAGONFLY\" topo_parameters=\"%u,1;1,1;%u,1;%u\"", groups, groups,
            per_router);
    return groups * groups * per_router;
}

void weft_topology_write(const struct weft_platform_config *config, FILE *out)
{
    fprintf(out,
            "<?xml version=\"1.0\"?>\n"
            "<!DOCTYPE platform SYSTEM \"https://simgrid.org/simgrid.dtd\">\n"
            "<platform version=\"4.1\"><zone id=\"world\" routing=\"Full\">"
            "<cluster id=\"fabric\" prefix=\"n\" suffix=\"\" speed=\"1Gf\" "
            "sharing_policy=\"SPLITDUPLEX\" bw=\"%" PRIu64 "bps\" lat=\"%" PRIu64 "ns\" ",
            config->bandwidth_bits_per_s, config->latency_ns);
    uint32_t hosts = WEFT_MAX(config->nodes, 2);
    switch (config->topology) {
    case WEFT_TOPOLOGY_STAR:
        break;
    case WEFT_TOPOLOGY_FAT_TREE:
        hosts = write_fat_tree(hosts, out);
        break;
    case WEFT_TOPOLOGY_TORUS:
        hosts = write_torus(hosts, out);
        break;
    case WEFT_TOPOLOGY_DRAGONFLY:
        hosts = write_dragonfly(hosts, out);
        break;
    }
    fprintf(out, " radical=\"0-%u\"/></zone></platform>\n", hosts - 1);
}
