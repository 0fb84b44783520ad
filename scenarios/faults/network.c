/* Faults of the simulated fabric. */
#include <stdlib.h>

#include "scenarios/faults/effect.h"
#include "scenarios/faults/network_keys.h"
#include "sim/fabric/faults.h"

/* A partition uses both wires, one each way. */
struct packets {
    struct weft_sim_fault sim;
    struct weft_wire_fault wires[2];
    size_t wire_count;
    bool *nobody; /* Three arrays of flags, one after another. */
};

static const bool *mark(bool *flags, const struct weft_members *hosts)
{
    for (uint32_t i = 0; i < hosts->count; i++) {
        flags[hosts->items[i]] = true;
    }
    return hosts->count > 0 ? flags : NULL;
}

static void start_packets(struct weft_sim_fault *sim)
{
    static const enum weft_wire_traffic classes[] = {
        [WEFT_PACKETS_ALL] = WEFT_WIRE_ALL,
        [WEFT_PACKETS_DATAGRAMS] = WEFT_WIRE_DATAGRAMS,
        [WEFT_PACKETS_CONNECTIONS] = WEFT_WIRE_CONNECTIONS,
    };
    struct packets *packets = (struct packets *)sim;
    const struct weft_fault *fault = sim->fault;
    const struct weft_packet_fault *config = fault->config;
    size_t nodes = sim->run->world.nodes;
    packets->nobody = weft_sim_calloc(3 * nodes, sizeof(bool));
    packets->wire_count = 1;
    packets->wires[0] = (struct weft_wire_fault){
        .effect = fault->kind == &weft_fault_duplicate ? WEFT_WIRE_DUPLICATE
                  : fault->kind == &weft_fault_delay   ? WEFT_WIRE_DELAY
                                                       : WEFT_WIRE_DROP,
        .traffic = classes[config->traffic],
        .from = mark(packets->nobody + nodes, &config->from),
        .to = mark(packets->nobody + 2 * nodes, &config->to),
        .probability = fault->timing->probability,
        .skip = fault->timing->skip,
        .limit = fault->timing->count,
        .delay_ns = config->delay_ns,
        .actor = sim->actor,
    };
}

static void start_partition(struct weft_sim_fault *sim)
{
    start_packets(sim);
    struct packets *packets = (struct packets *)sim;
    struct weft_wire_fault *out = &packets->wires[0];
    size_t nodes = sim->run->world.nodes;
    bool *others = packets->nobody + 2 * nodes;
    for (size_t node = 0; !out->to && node < nodes; node++) {
        others[node] = !out->from[node];
    }
    out->to = others;
    out->probability = 1;
    packets->wires[1] = *out;
    packets->wires[1].from = out->to;
    packets->wires[1].to = out->from;
    packets->wire_count = 2;
}

/* It must catch the packet whose event set it off, but cannot yet interrupt flows under way. */
static void arm_packets(struct weft_sim_fault *sim)
{
    struct packets *packets = (struct packets *)sim;
    for (size_t i = 0; i < packets->wire_count; i++) {
        const bool *from = packets->wires[i].from;
        packets->wires[i].from = packets->nobody;
        weft_fabric_add_fault(sim->run->world.fabric, &packets->wires[i]);
        packets->wires[i].from = from;
    }
}

static void end_packets(struct weft_sim_fault *sim)
{
    struct packets *packets = (struct packets *)sim;
    for (size_t i = 0; i < packets->wire_count; i++) {
        weft_fabric_remove_fault(sim->run->world.fabric, &packets->wires[i]);
    }
}

static void begin_packets(struct weft_sim_fault *sim)
{
    struct packets *packets = (struct packets *)sim;
    end_packets(sim);
    for (size_t i = 0; i < packets->wire_count; i++) {
        weft_fabric_add_fault(sim->run->world.fabric, &packets->wires[i]);
    }
}

static void collect_packets(struct weft_sim_fault *sim)
{
    const struct weft_wire_fault *wires = ((struct packets *)sim)->wires;
    sim->fault->touched = wires[0].touched + wires[1].touched;
    sim->fault->skipped = sim->fault->timing->skip - wires[0].skip;
}

static void destroy_packets(struct weft_sim_fault *sim)
{
    free(((struct packets *)sim)->nobody);
}

#define PACKET_EFFECT(name, starter)                                                               \
    static const struct weft_fault_effect name##_effect = {                                        \
        &weft_fault_##name, sizeof(struct packets), starter,        arm_packets, begin_packets,    \
        end_packets,        collect_packets,        destroy_packets};                              \
    WEFT_REGISTER(weft_fault_effects, name##_effect)

PACKET_EFFECT(drop, start_packets);
PACKET_EFFECT(duplicate, start_packets);
PACKET_EFFECT(delay, start_packets);
PACKET_EFFECT(partition, start_partition);

struct links {
    struct weft_sim_fault sim;
    bool uncounted; /* This spell has yet to meet a transfer. */
    uint64_t impaired_before;
};

static uint64_t impaired_transfers(const struct weft_sim_fault *sim)
{
    const struct weft_members *nodes = &((const struct weft_link_fault *)sim->fault->config)->nodes;
    uint64_t total = 0;
    for (uint32_t i = 0; i < nodes->count; i++) {
        total += weft_fabric_impaired_transfers(sim->run->world.fabric, nodes->items[i]);
    }
    return total;
}

static void collect_links(struct weft_sim_fault *sim)
{
    struct links *links = (struct links *)sim;
    if (links->uncounted && impaired_transfers(sim) > links->impaired_before) {
        links->uncounted = false;
        sim->fault->touched++;
    }
}

/* Sets a link to what the faults in force on it, other than `ending`, add up to. */
static void degrade(struct weft_sim_fault *sim, uint32_t node, const struct weft_fault *ending)
{
    struct weft_fabric *fabric = sim->run->world.fabric;
    const struct weft_faults *faults = sim->fault->set;
    weft_fabric_degrade(fabric, node, 1, 0);
    double full_bits_per_s = 8 * (double)weft_fabric_node_bytes_per_s(fabric, node);
    double fraction = 1;
    double ceiling = 1;
    uint64_t latency_ns = 0;
    for (const struct weft_fault *each = faults->items; each < faults->items + faults->count;
         each++) {
        const struct weft_link_fault *config = each->config;
        if (each->kind != &weft_fault_degrade || each->phase != WEFT_FAULT_ACTIVE ||
            each == ending || !weft_members_has(&config->nodes, node)) {
            continue;
        }
        fraction *= config->fraction;
        latency_ns += config->latency_ns;
        if (config->bandwidth_bits_per_s > 0) {
            ceiling = WEFT_MIN(ceiling, (double)config->bandwidth_bits_per_s / full_bits_per_s);
        }
    }
    weft_fabric_degrade(fabric, node, WEFT_MAX(WEFT_MIN(fraction, ceiling), 1e-12), latency_ns);
}

static void set_links(struct weft_sim_fault *sim, bool impaired)
{
    const struct weft_members *nodes = &((const struct weft_link_fault *)sim->fault->config)->nodes;
    for (uint32_t i = 0; i < nodes->count; i++) {
        if (sim->fault->kind == &weft_fault_degrade) {
            degrade(sim, nodes->items[i], impaired ? NULL : sim->fault);
        } else if (impaired) {
            weft_fabric_link_down(sim->run->world.fabric, nodes->items[i]);
        } else {
            weft_fabric_link_up(sim->run->world.fabric, nodes->items[i]);
        }
    }
}

static void begin_links(struct weft_sim_fault *sim)
{
    struct links *links = (struct links *)sim;
    links->uncounted = true;
    links->impaired_before = impaired_transfers(sim);
    set_links(sim, true);
}

static void end_links(struct weft_sim_fault *sim)
{
    collect_links(sim);
    ((struct links *)sim)->uncounted = false;
    set_links(sim, false);
}

#define LINK_EFFECT(name)                                                                          \
    static const struct weft_fault_effect name##_effect = {                                        \
        &weft_fault_##name, sizeof(struct links), .begin = begin_links, .end = end_links,          \
        .collect = collect_links};                                                                 \
    WEFT_REGISTER(weft_fault_effects, name##_effect)

LINK_EFFECT(link_down);
LINK_EFFECT(degrade);
