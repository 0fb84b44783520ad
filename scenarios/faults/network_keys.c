#include "scenarios/faults/network_keys.h"

static const char *const classes[] = {"all", "datagrams", "connections", NULL};

#define PACKET(member) WEFT_FIELD(struct weft_packet_fault, member)
#define PATH_KEYS                                                                                  \
    {"from", &weft_type_hosts, PACKET(from), .help = "Only packets that leave these hosts."},      \
        {"to", &weft_type_hosts, PACKET(to), .help = "Only packets for these hosts."},             \
        {"traffic",        &weft_type_word,                                                        \
         PACKET(traffic),  .fallback = "all",                                                      \
         .words = classes, .help = "Only the packets of datagrams, or of connections."}

static bool check_path(struct weft_decoder *decoder, void *value, const struct weft_node *map)
{
    const struct weft_packet_fault *fault = value;
    if (fault->from.count == 1 && fault->to.count == 1 &&
        fault->from.items[0] == fault->to.items[0]) {
        return weft_reject(decoder, weft_node_at(map, "to"), "name two different hosts",
                           "packets within one host never reach the wire");
    }
    return true;
}

static const struct weft_key path_keys[] = {PATH_KEYS, {0}};
static const struct weft_table path_table = {path_keys, sizeof(struct weft_packet_fault),
                                             .check = check_path};

static const struct weft_key delay_keys[] = {
    PATH_KEYS,
    {"by", &weft_type_duration, PACKET(delay_ns), .required = true, .min = 1,
     .max = UINT64_C(3600000000000), .help = "How much later each packet arrives."},
    {0},
};
static const struct weft_table delay_table = {delay_keys, sizeof(struct weft_packet_fault),
                                              .check = check_path};

static bool check_sides(struct weft_decoder *decoder, void *value, const struct weft_node *map)
{
    const struct weft_packet_fault *fault = value;
    for (uint32_t i = 0; i < fault->to.count; i++) {
        if (weft_members_has(&fault->from, fault->to.items[i])) {
            return weft_reject(decoder, weft_node_at(map, "and"), "put it on one side",
                               "n%u is on both sides of the partition", fault->to.items[i]);
        }
    }
    return fault->from.count < weft_decoder_scenario(decoder)->nodes ||
           weft_reject(decoder, weft_node_at(map, "between"), "leave some hosts out",
                       "the other side of the partition is empty");
}

static const struct weft_key partition_keys[] = {
    {"between", &weft_type_hosts, PACKET(from), .required = true, .help = "The hosts on one side."},
    {"and", &weft_type_hosts, PACKET(to), .help = "The hosts on the other; by default, the rest."},
    {0},
};
static const struct weft_table partition_table = {partition_keys, sizeof(struct weft_packet_fault),
                                                  .check = check_sides};

#define LINK(member) WEFT_FIELD(struct weft_link_fault, member)
#define NODE_KEY                                                                                   \
    {"node", &weft_type_hosts, LINK(nodes), .required = true,                                      \
     .help = "The hosts whose links it acts on."}

static const struct weft_key link_keys[] = {NODE_KEY, {0}};
static const struct weft_table link_table = {link_keys, sizeof(struct weft_link_fault),
                                             .shorthand = "node"};

static bool check_degrade(struct weft_decoder *decoder, void *value, const struct weft_node *map)
{
    const struct weft_link_fault *fault = value;
    if (fault->fraction == 0) {
        return weft_reject(decoder, weft_node_at(map, "fraction"), "use link_down instead",
                           "a degraded link must keep some bandwidth");
    }
    return fault->fraction < 1 || fault->bandwidth_bits_per_s || fault->latency_ns ||
           weft_reject(decoder, map, "give 'bandwidth', 'fraction' or 'latency'",
                       "this leaves the link as it was");
}

static const struct weft_key degrade_keys[] = {
    NODE_KEY,
    {"bandwidth", &weft_type_bandwidth, LINK(bandwidth_bits_per_s), .min = 1,
     .help = "The most that the link still carries."},
    {"fraction", &weft_type_fraction, LINK(fraction), .fallback = "1",
     .help = "The share of its bandwidth that the link keeps."},
    {"latency", &weft_type_duration, LINK(latency_ns), .max = UINT64_C(3600000000000),
     .help = "Added to the link's latency."},
    {0},
};
static const struct weft_table degrade_table = {degrade_keys, sizeof(struct weft_link_fault),
                                                .check = check_degrade};

WEFT_FAULT_KIND(drop, path_table, "Loses packets.", WEFT_FAULT_FILTER);
WEFT_FAULT_KIND(duplicate, path_table, "Delivers packets twice.", WEFT_FAULT_FILTER);
WEFT_FAULT_KIND(delay, delay_table, "Holds packets back.", WEFT_FAULT_FILTER);
WEFT_FAULT_KIND(partition, partition_table, "Loses every packet between two groups of hosts.",
                WEFT_FAULT_SPELL);
WEFT_FAULT_KIND(link_down, link_table, "Cuts hosts off, and tells their ports.", WEFT_FAULT_SPELL);
WEFT_FAULT_KIND(degrade, degrade_table, "Slows the links of hosts.", WEFT_FAULT_SPELL);
