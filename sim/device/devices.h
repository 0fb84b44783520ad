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

/* What an adapter adds to a message's journey. All are 0 unless a profile sets them. */
struct weft_device_timing {
    uint32_t doorbell_ns;      /* From the post until the adapter has the request. */
    uint32_t dma_read_ns;      /* Fetching a payload that is not inline. */
    uint32_t completion_ns;    /* Writing a completion to the host. */
    uint32_t message_gap_ns;   /* The least time between two messages of one queue pair. */
    uint64_t pcie_bytes_per_s; /* The rate of fetching payloads; 0 for no limit. */
};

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
