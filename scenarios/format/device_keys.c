/* The `device` key. */
#include <strings.h>

#include "scenarios/format/counter.h"
#include "scenarios/format/profile.h"
#include "scenarios/format/settings.h"

WEFT_SIMULATED_COUNTER(messages, "device.messages", "Work requests that adapters put on the wire.");
WEFT_SIMULATED_COUNTER(retransmits, "device.retransmits", "Times that one was sent again.");

static bool decode_limit(struct weft_decoder *decoder, const struct weft_key *key,
                         const struct weft_node *node, void *field)
{
    if (strcasecmp(node->text, "unlimited") == 0) {
        *(uint64_t *)field = UINT64_MAX;
        return true;
    }
    return weft_type_size.decode(decoder, key, node, field);
}

static char *spell_limit(uint64_t value)
{
    return value == UINT64_MAX ? weft_string_copy("unlimited") : weft_type_size.spell(value);
}

static const struct weft_value_type limit_type = {"size", "{\"type\": [\"number\", \"string\"]}",
                                                  decode_limit, spell_limit};

#define DEVICE(member) WEFT_FIELD(struct weft_device_config, member)
#define LIMIT(member, sentence) {#member, &weft_type_count, DEVICE(limits.member), .help = sentence}

static const struct weft_key keys[] = {
    {"link_layer", &weft_type_word, DEVICE(link_layer), .words = weft_link_layer_names,
     .help = "What every port speaks."},
    {"adapters", &weft_type_count, DEVICE(adapters), .help = "Adapters on each node."},
    {"ports", &weft_type_count, DEVICE(ports), .help = "Ports on each adapter."},
    {"mtu", &weft_type_size, DEVICE(mtu),
     .help = "The ports' MTU: a power of two from 256B to 4KiB."},
    {"memlock", &limit_type, DEVICE(memlock), .help = "How much memory one process may register."},
    LIMIT(max_qp, "Queue pairs on an adapter."),
    LIMIT(max_qp_wr, "Work requests in one queue of a pair."),
    LIMIT(max_sge, "Scatter-gather entries in a work request."),
    {"max_inline_data", &weft_type_size, DEVICE(limits.max_inline_data),
     .help = "The longest inline send."},
    LIMIT(max_cq, "Completion queues on an adapter."),
    LIMIT(max_cqe, "Entries in a completion queue."),
    LIMIT(max_mr, "Memory regions on an adapter."),
    LIMIT(max_mw, "Memory windows on an adapter."),
    LIMIT(max_pd, "Protection domains on an adapter."),
    LIMIT(max_ah, "Address handles on an adapter."),
    LIMIT(max_srq, "Shared receive queues on an adapter."),
    LIMIT(max_srq_wr, "Work requests in a shared receive queue."),
    LIMIT(max_qp_rd_atom, "Reads and atomics outstanding on a queue pair."),
    {"max_mr_size", &limit_type, DEVICE(limits.max_mr_size), .help = "The largest memory region."},
    {0},
};

static void preset(void *value)
{
    *(struct weft_device_config *)value = weft_device_defaults;
}

static bool check(struct weft_decoder *decoder, void *value, const struct weft_node *node)
{
    const struct weft_scenario *scenario = weft_decoder_scenario(decoder);
    weft_profile_set_device(scenario->network.profile, value, node);
    const char *key = "";
    const char *rule = weft_device_config_check(value, scenario->nodes, &key);
    return !rule ||
           weft_reject(decoder,
                       node ? weft_node_at(node, key) : weft_node_at(scenario->root, "nodes"), rule,
                       "the device cannot have this %s", node ? key : "many nodes");
}

static const struct weft_table table = {keys, sizeof(struct weft_device_config), .preset = preset};

static const struct weft_section section = {
    {"device", &weft_type_table, .table = &table, .help = "The simulated RDMA adapters."},
    sizeof(struct weft_device_config),
    .setting = true,
    .check = check,
};
WEFT_REGISTER(weft_sections, section);

const struct weft_device_config *weft_scenario_device(const struct weft_scenario *scenario)
{
    return weft_scenario_section(scenario, &section);
}
