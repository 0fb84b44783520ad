/* Chooses a device, port and GID, and translates between addresses and verbs' ways to name them. */
#ifndef WEFT_VERBS_LINK_H
#define WEFT_VERBS_LINK_H

#include <infiniband/verbs.h>

#include "transports/verbs/verbs.h"

/* Every datagram is received behind room for a global routing header. */
enum { WEFT_VERBS_GRH_BYTES = 40 };

struct weft_verbs_link {
    struct ibv_context *context;
    uint8_t number;
    bool ethernet;
    bool global; /* Packets carry GIDs. */
    bool ipv4;   /* They do so in an IPv4 header. */
    uint8_t gid_index;
    union ibv_gid gid; /* Zero unless global. */
    uint16_t lid;      /* Zero on Ethernet. */
    enum ibv_mtu mtu;
    uint32_t max_message_bytes;
    uint32_t max_qp_wr;
    uint32_t max_srq_wr;
    uint32_t max_sge;
    uint32_t max_srq_sge;
    uint32_t max_cqe;
};

/* The errors are weft_verbs_open's. The caller closes `port->context`. */
WEFT_MUST_CHECK enum weft_status weft_verbs_link_open(struct weft_verbs_link *port,
                                                      const struct weft_verbs_options *options,
                                                      struct weft_text *why);

/* The address of one of this port's queue pairs. */
struct weft_address weft_verbs_link_address(const struct weft_verbs_link *port, uint32_t qp_number);

/* The address that the sender of a received datagram knows itself by. */
struct weft_address weft_verbs_link_sender(const struct weft_verbs_link *port,
                                           const struct ibv_wc *completion, const uint8_t *grh);

struct ibv_ah_attr weft_verbs_link_path(const struct weft_verbs_link *port,
                                        const struct weft_address *to, uint8_t service_level);

uint32_t weft_verbs_address_qp(const struct weft_address *address);

/* The status for an errno value from a verbs call. */
enum weft_status weft_verbs_status(int error);

#endif
