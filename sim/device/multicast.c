#include "sim/device/multicast.h"

#include <stdlib.h>

#include "sim/device/address.h"

bool weft_membership_matches(const struct weft_membership *member, const union ibv_gid *gid,
                             uint16_t lid)
{
    return memcmp(&member->gid, gid, sizeof *gid) == 0 &&
           (member->lid == lid || member->qp->devices->config.link_layer == WEFT_LINK_ROCE);
}

static struct weft_membership *find(const struct weft_qp *qp, const struct weft_call *call)
{
    struct weft_membership *member;
    TAILQ_FOREACH(member, &qp->devices->memberships, link) {
        if (member->qp == qp &&
            (!call || weft_membership_matches(member, &call->group.gid, call->group.lid))) {
            break;
        }
    }
    return member;
}

int weft_call_attach_mcast(struct weft_request *request)
{
    const struct weft_call *call = request->call;
    struct weft_qp *qp = request->object;
    if (qp->type != IBV_QPT_UD) {
        return weft_refuse(request, EINVAL, "only a UD queue pair can join a multicast group");
    }
    if (!weft_gid_is_multicast(&call->group.gid)) {
        return weft_refuse(request, EINVAL, "a multicast GID starts with 0xff");
    }
    if (qp->devices->config.link_layer == WEFT_LINK_INFINIBAND &&
        (call->group.lid < WEFT_FIRST_MULTICAST_LID || call->group.lid == UINT16_MAX)) {
        return weft_refuse(request, EINVAL, "the LID is %#x; multicast LIDs are 0xc000 to 0xfffe",
                           call->group.lid);
    }
    if (find(qp, call)) {
        return 0;
    }
    if (qp->object.users == WEFT_MAX_MEMBERSHIPS) {
        return weft_refuse(request, ENOMEM, "the queue pair is in max_mcast_grp groups already");
    }
    struct weft_membership *member = WEFT_NEW(struct weft_membership);
    *member = (struct weft_membership){.qp = qp, .gid = call->group.gid, .lid = call->group.lid};
    TAILQ_INSERT_TAIL(&qp->devices->memberships, member, link);
    qp->object.users++;
    return 0;
}

static void leave(struct weft_membership *member)
{
    member->qp->object.users--;
    TAILQ_REMOVE(&member->qp->devices->memberships, member, link);
    free(member);
}

int weft_call_detach_mcast(struct weft_request *request)
{
    struct weft_membership *member = find(request->object, request->call);
    if (!member) {
        return weft_refuse(request, EINVAL, "the queue pair is not attached to that group");
    }
    leave(member);
    return 0;
}

void weft_multicast_leave_all(struct weft_qp *qp)
{
    while (qp->object.users > 0) {
        leave(find(qp, NULL));
    }
}
