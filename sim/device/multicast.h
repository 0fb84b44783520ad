/* Membership of multicast groups. A group exists as soon as a queue pair attaches to it. */
#ifndef WEFT_DEVICE_MULTICAST_H
#define WEFT_DEVICE_MULTICAST_H

#include "sim/device/model.h"

enum { WEFT_MAX_MEMBERSHIPS = 8192 }; /* Of one queue pair. */

struct weft_membership {
    TAILQ_ENTRY(weft_membership) link;
    struct weft_qp *qp;
    union ibv_gid gid;
    uint16_t lid;
};

bool weft_membership_matches(const struct weft_membership *member, const union ibv_gid *gid,
                             uint16_t lid);

int weft_call_attach_mcast(struct weft_request *request);
int weft_call_detach_mcast(struct weft_request *request);
void weft_multicast_leave_all(struct weft_qp *qp);

#endif
