/* Apart from the rest, so that whatever reads scenarios can link it without the simulator. */
#include "sim/device/devices.h"

#include "sim/device/address.h"

const char *const weft_link_layer_names[] = {"infiniband", "roce", NULL};

const struct weft_device_config weft_device_defaults = {
    .link_layer = WEFT_LINK_INFINIBAND,
    .adapters = 1,
    .ports = 1,
    .mtu = 4096,
    .memlock = UINT64_MAX,
    .limits = {.max_qp = 131072,
               .max_qp_wr = 32768,
               .max_sge = 30,
               .max_inline_data = 912,
               .max_cq = 131072,
               .max_cqe = 4194303,
               .max_mr = 1048576,
               .max_mw = 1048576,
               .max_pd = 131072,
               .max_ah = 1048576,
               .max_srq = 131072,
               .max_srq_wr = 32767,
               .max_qp_rd_atom = 16,
               .max_mr_size = UINT64_MAX},
};

/* Keys and queue pair numbers have 24 bits for an index, and regions share theirs with windows. */
enum { MOST_OBJECTS = 1 << 22 };

const char *weft_device_config_check(const struct weft_device_config *config, uint32_t nodes,
                                     const char **key)
{
    const struct weft_device_limits *limits = &config->limits;
    uint64_t ports = (uint64_t)nodes * config->adapters * config->ports;
#define COUNT_RULE(limit) {#limit, limits->limit <= MOST_OBJECTS, #limit " is at most 4194304"}
    const struct {
        const char *key;
        bool holds;
        const char *text;
    } rules[] = {
        {"adapters", config->adapters >= 1 && config->adapters <= WEFT_MAX_ADAPTERS,
         "a node has 1 to 8 adapters"},
        {"ports", config->ports >= 1 && config->ports <= WEFT_MAX_PORTS,
         "an adapter has 1 to 4 ports"},
        {"mtu", config->mtu >= 256 && config->mtu <= 4096 && !(config->mtu & (config->mtu - 1)),
         "the MTU is 256, 512, 1024, 2048 or 4096 bytes"},
        {"link_layer", config->link_layer == WEFT_LINK_ROCE || ports < WEFT_FIRST_MULTICAST_LID,
         "an InfiniBand subnet has at most 49151 ports; use fewer, or link_layer: roce"},
        {"link_layer", nodes < UINT16_MAX, "there are addresses for 65534 nodes at most"},
        {"max_sge", limits->max_sge >= 1 && limits->max_sge <= WEFT_MAX_SGE,
         "max_sge is from 1 to 32"},
        {"max_inline_data", limits->max_inline_data <= WEFT_MAX_INLINE,
         "max_inline_data is at most 1024"},
        {"max_qp_rd_atom", limits->max_qp_rd_atom >= 1 && limits->max_qp_rd_atom <= 128,
         "max_qp_rd_atom is from 1 to 128"},
        COUNT_RULE(max_qp),
        COUNT_RULE(max_qp_wr),
        COUNT_RULE(max_cq),
        COUNT_RULE(max_cqe),
        COUNT_RULE(max_mr),
        COUNT_RULE(max_mw),
        COUNT_RULE(max_pd),
        COUNT_RULE(max_ah),
        COUNT_RULE(max_srq),
        COUNT_RULE(max_srq_wr),
    };
    for (size_t i = 0; i < WEFT_COUNT_OF(rules); i++) {
        if (!rules[i].holds) {
            *key = rules[i].key;
            return rules[i].text;
        }
    }
    return NULL;
}

static uint64_t transfer_ns(uint64_t bytes, uint64_t bits_per_s)
{
    return bits_per_s ? bytes * UINT64_C(8000000000) / bits_per_s : 0;
}

uint64_t weft_device_delay_ns(const struct weft_device_timing *timing, uint64_t bytes, bool inlined)
{
    if (inlined || bytes == 0) {
        return timing->overhead_ns + transfer_ns(bytes, timing->inline_bits_per_s);
    }
    return (uint64_t)timing->overhead_ns + timing->fetch_ns +
           transfer_ns(WEFT_MIN(bytes, timing->staged_bytes), timing->staging_bits_per_s);
}

uint64_t weft_device_gap_ns(const struct weft_device_timing *timing, uint64_t bytes, bool inlined)
{
    if (inlined || bytes == 0) {
        return timing->gap_ns;
    }
    return WEFT_MAX(timing->gap_ns,
                    timing->fetch_gap_ns + transfer_ns(bytes, timing->pcie_bits_per_s));
}
