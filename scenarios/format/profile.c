#include "scenarios/format/profile.h"

#include <strings.h>

#define MBPS UINT64_C(1000000)

/* Fitted by `weft fit` to StackHPC's measurements of ConnectX-4 adapters: see docs/profiles.md. */
static const char *const names[] = {"cx4-ib-edr100", "cx4-roce25", NULL};
static const struct weft_profile named[] = {
    {.link_layer = WEFT_LINK_INFINIBAND,
     .mtu = 4096,
     .bandwidth_bits_per_s = 97980 * MBPS,
     .latency_ns = 100,
     .timing = {.overhead_ns = 713,
                .gap_ns = 103,
                .inline_bits_per_s = 3575 * MBPS,
                .fetch_ns = 555,
                .fetch_gap_ns = 148,
                .pcie_bits_per_s = 135320 * MBPS,
                .staged_bytes = 2663,
                .staging_bits_per_s = 15480 * MBPS}},
    {.link_layer = WEFT_LINK_ROCE,
     .mtu = 4096,
     .bandwidth_bits_per_s = 25007 * MBPS,
     .latency_ns = 250,
     .timing = {.overhead_ns = 732,
                .gap_ns = 148,
                .inline_bits_per_s = 5923 * MBPS,
                .fetch_ns = 564,
                .fetch_gap_ns = 103,
                .pcie_bits_per_s = 27887 * MBPS,
                .staged_bytes = 3501,
                .staging_bits_per_s = 13784 * MBPS}},
};

#define PROFILE(member) WEFT_FIELD(struct weft_profile, member)
#define TIME(name, member, sentence)                                                               \
    {name, &weft_type_duration, PROFILE(member), .max = 1000000000, .help = sentence}
#define RATE(name, member, sentence)                                                               \
    {name,        &weft_type_bandwidth,     PROFILE(member),                                       \
     .min = 1000, .max = 1000000000 * MBPS, .help = sentence}

static const struct weft_key keys[] = {
    {"link_layer", &weft_type_word, PROFILE(link_layer), .fallback = "infiniband",
     .words = weft_link_layer_names,
     .help = "The default of `device.link_layer`, which sets the size of packet headers."},
    {"mtu", &weft_type_size, PROFILE(mtu), .fallback = "4KiB",
     .help = "The default of `device.mtu`."},
    RATE("bandwidth", bandwidth_bits_per_s, "The default of `network.bandwidth`."),
    TIME("latency", latency_ns, "The default of `network.latency`."),
    TIME("overhead", timing.overhead_ns,
         "What software at both ends, the doorbell and the completion add to a message."),
    TIME("gap", timing.gap_ns, "The least time between two messages of a queue pair."),
    RATE("inline_rate", timing.inline_bits_per_s,
         "How fast the processor writes an inline payload across PCIe."),
    TIME("fetch", timing.fetch_ns,
         "The PCIe round trip that fetches a payload which is not inline."),
    TIME("fetch_gap", timing.fetch_gap_ns,
         "How long each such payload keeps its queue pair busy, apart from its size."),
    RATE("pcie_rate", timing.pcie_bits_per_s, "The rate at which its size adds to that."),
    {"staged", &weft_type_size, PROFILE(timing.staged_bytes), .max = 1 << 30,
     .help =
         "How much of such a payload is copied and forwarded whole, before the stages overlap."},
    RATE("staging_rate", timing.staging_bits_per_s, "How fast that part passes those stages."),
    {0},
};

const struct weft_table weft_profile_table = {keys, sizeof(struct weft_profile)};

static bool decode(struct weft_decoder *decoder, const struct weft_key *key,
                   const struct weft_node *node, void *field)
{
    struct weft_arena *arena = weft_decoder_arena(decoder);
    const struct weft_profile **profile = field;
    if (node->kind != WEFT_NODE_SCALAR) {
        struct weft_profile *given = weft_arena_alloc(arena, 1, sizeof *given);
        *profile = given;
        return weft_type_table.decode(decoder, key, node, given);
    }
    for (size_t i = 0; names[i]; i++) {
        if (strcasecmp(node->text, names[i]) == 0) {
            *profile = &named[i];
            return true;
        }
    }
    return weft_reject(decoder, node, weft_suggest(arena, node->text, names),
                       "unknown profile '%s'", node->text);
}

const struct weft_value_type weft_type_profile = {"name or map",
                                                  "{\"type\": [\"string\", \"object\"]}", decode};

void weft_profile_set_links(struct weft_network *network, const struct weft_node *map)
{
    const struct weft_profile *profile = network->profile;
    if (profile && profile->bandwidth_bits_per_s && !weft_node_get(map, "bandwidth")) {
        network->bandwidth_bits_per_s = profile->bandwidth_bits_per_s;
    }
    if (profile && profile->latency_ns && !weft_node_get(map, "latency")) {
        network->latency_ns = profile->latency_ns;
    }
}

void weft_profile_set_device(const struct weft_profile *profile, struct weft_device_config *device,
                             const struct weft_node *map)
{
    if (!profile) {
        return;
    }
    device->timing = profile->timing;
    if (!map || !weft_node_get(map, "link_layer")) {
        device->link_layer = profile->link_layer;
    }
    if (!map || !weft_node_get(map, "mtu")) {
        device->mtu = profile->mtu;
    }
}
