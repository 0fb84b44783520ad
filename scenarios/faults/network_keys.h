/* The faults that act on links and packets. */
#ifndef WEFT_FAULTS_NETWORK_KEYS_H
#define WEFT_FAULTS_NETWORK_KEYS_H

#include "scenarios/faults/faults_keys.h"

enum weft_packet_class { WEFT_PACKETS_ALL, WEFT_PACKETS_DATAGRAMS, WEFT_PACKETS_CONNECTIONS };

/* drop, duplicate, delay and partition. An empty set of hosts means all. */
struct weft_packet_fault {
    struct weft_members from;
    struct weft_members to;
    enum weft_packet_class traffic;
    uint64_t delay_ns;
};

/* link_down and degrade. */
struct weft_link_fault {
    struct weft_members nodes;
    uint64_t bandwidth_bits_per_s;
    double fraction;
    uint64_t latency_ns;
};

extern const struct weft_fault_kind weft_fault_drop, weft_fault_duplicate, weft_fault_delay,
    weft_fault_partition, weft_fault_link_down, weft_fault_degrade;

#endif
