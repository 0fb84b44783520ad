/*
 * The RDMA adapters of every node in one run. A node's are made when it first needs them.
 *
 * Counters: device.messages (work requests put on the wire) and device.retransmits (times that one
 * was sent again).
 */
#ifndef WEFT_DEVICES_H
#define WEFT_DEVICES_H

#include "sim/fabric/fabric.h"

struct weft_devices;

enum weft_link_layer { WEFT_LINK_INFINIBAND, WEFT_LINK_ROCE };

/* As scenarios spell them, ending with NULL. */
extern const char *const weft_link_layer_names[];

/* What each adapter reports and enforces. The names are those of struct ibv_device_attr. */
struct weft_device_limits {
    uint32_t max_qp;
    uint32_t max_qp_wr;
    uint32_t max_sge;
    uint32_t max_inline_data;
    uint32_t max_cq;
    uint32_t max_cqe;
    uint32_t max_mr;
    uint32_t max_mw;
    uint32_t max_pd;
    uint32_t max_ah;
    uint32_t max_srq;
    uint32_t max_srq_wr;
    uint32_t max_qp_rd_atom;
    uint64_t max_mr_size;
};

/* What hosts and adapters add to a message's journey. All are 0 unless a profile sets them. */
struct weft_device_timing {
    uint32_t overhead_ns; /* Of every message: software at both ends, doorbell and completion. */
    uint32_t gap_ns;      /* The least time between two messages of one queue pair. */
    /* An inline payload, which the processor writes across PCIe. */
    uint64_t inline_bits_per_s;
    /* Any other payload, which the adapter fetches. */
    uint32_t fetch_ns;
    /* It keeps the queue pair busy for this long, and for its size at that rate. */
    uint32_t fetch_gap_ns;
    uint64_t pcie_bits_per_s;
    /* Its first bytes are copied and forwarded whole, before the stages of its way overlap. */
    uint32_t staged_bytes;
    uint64_t staging_bits_per_s;
};

/* From its post until a message that carries `bytes` may leave, if its queue pair is idle. */
uint64_t weft_device_delay_ns(const struct weft_device_timing *timing, uint64_t bytes,
                              bool inlined);

/* From then until the next may. */
uint64_t weft_device_gap_ns(const struct weft_device_timing *timing, uint64_t bytes, bool inlined);

/* What each packet of a connection adds to its payload on the wire. */
static inline uint32_t weft_link_header_bytes(enum weft_link_layer link_layer)
{
    /* Ethernet with its preamble and gap, IPv4, UDP, BTH and ICRC; or LRH, BTH and both CRCs. */
    return link_layer == WEFT_LINK_ROCE ? 38 + 20 + 8 + 12 + 4 : 8 + 12 + 6;
}

/* The scenario's `device` key. */
struct weft_device_config {
    enum weft_link_layer link_layer;
    uint32_t adapters; /* On each node. */
    uint32_t ports;    /* On each adapter. */
    uint32_t mtu;      /* Bytes. */
    uint64_t memlock;  /* Bytes that one process may register; UINT64_MAX for no limit. */
    struct weft_device_limits limits;
    struct weft_device_timing timing;
};

extern const struct weft_device_config weft_device_defaults;

/* NULL if it can serve that many nodes. Otherwise says what is wrong, and sets `*key` to where. */
const char *weft_device_config_check(const struct weft_device_config *config, uint32_t nodes,
                                     const char **key);

/* `config` has passed that check, and is copied. Takes the fabric's link listener. */
struct weft_devices *weft_devices_create(struct weft_engine *engine, struct weft_fabric *fabric,
                                         uint32_t nodes, const struct weft_device_config *config);

/* Destroy the clients first, then the fabric, then this, then the engine. */
void weft_devices_destroy(struct weft_devices *devices);

const struct weft_device_config *weft_devices_config(const struct weft_devices *devices);

/* Whether any process has opened a device. */
bool weft_devices_used(const struct weft_devices *devices);

/* A node's IPv4 address, in host byte order: 198.18.0.1 for n0. */
static inline uint32_t weft_node_ipv4(uint32_t node)
{
    return 0xc6120000u + node + 1;
}

#endif
