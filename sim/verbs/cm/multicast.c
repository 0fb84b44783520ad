/* Multicast groups, named by IP address. */
#include "sim/verbs/cm/cm.h"

enum { FIRST_MULTICAST_LID = 0xc000, MULTICAST_LIDS = 0x3fff, MULTICAST_QPN = 0xffffff };

static bool name_group(const struct sockaddr *address, union ibv_gid *gid)
{
    *gid = (union ibv_gid){.raw = {0xff, 0x0e, [10] = 0xff, [11] = 0xff}};
    if (address && address->sa_family == AF_INET) {
        memcpy(gid->raw + 12, &((const struct sockaddr_in *)address)->sin_addr, 4);
    } else if (address && address->sa_family == AF_INET6) {
        memcpy(gid->raw + 1, ((const struct sockaddr_in6 *)address)->sin6_addr.s6_addr + 1, 15);
    } else {
        return false;
    }
    return true;
}

static void forget(struct weft_cm_group *group)
{
    LIST_REMOVE(group, link);
    weft_block_free(group);
}

static int join(struct rdma_cm_id *id, const struct sockaddr *address, bool send_only,
                void *context, struct weft_caller caller)
{
    struct weft_cm_handle *own = weft_cm_of(id);
    union ibv_gid gid;
    if (!name_group(address, &gid)) {
        return weft_cm_refuse(id, EINVAL, "a group needs an AF_INET or AF_INET6 address", caller);
    }
    struct weft_cm_group *group = weft_block_create(weft_block_of(id)->port, sizeof *group);
    if (!group) {
        return ENOMEM;
    }
    *group = (struct weft_cm_group){
        .number = own->groups_joined++, .gid = gid, .send_only = send_only, .context = context};
    if (own->route.slid != 0) {
        group->lid =
            (uint16_t)(FIRST_MULTICAST_LID + (gid.raw[14] << 8 | gid.raw[15]) % MULTICAST_LIDS);
    }
    LIST_INSERT_HEAD(&own->groups, group, link);
    struct weft_call call;
    weft_cm_begin(&call, WEFT_CALL_CM_JOIN, id);
    call.cm.group = group->number;
    int error = weft_cm_make(&call, id, caller);
    if (error) {
        forget(group);
    }
    return weft_cm_complete(id, error);
}

int rdma_join_multicast(struct rdma_cm_id *id, struct sockaddr *addr, void *context)
{
    return rdma_seterrno(join(id, addr, false, context, WEFT_CALLER));
}

int rdma_join_multicast_ex(struct rdma_cm_id *id, struct rdma_cm_join_mc_attr_ex *mc_join_attr,
                           void *context)
{
    const struct rdma_cm_join_mc_attr_ex *attr = mc_join_attr;
    if (attr->comp_mask != (RDMA_CM_JOIN_MC_ATTR_ADDRESS | RDMA_CM_JOIN_MC_ATTR_JOIN_FLAGS) ||
        attr->join_flags >= RDMA_MC_JOIN_FLAG_RESERVED) {
        return rdma_seterrno(weft_cm_refuse(
            id, EINVAL, "rdma_join_multicast_ex needs an address and valid join_flags",
            WEFT_CALLER));
    }
    return rdma_seterrno(join(id, attr->addr,
                              attr->join_flags == RDMA_MC_JOIN_FLAG_SENDONLY_FULLMEMBER, context,
                              WEFT_CALLER));
}

bool weft_cm_group_joined(struct rdma_cm_event *event, uint32_t number)
{
    struct rdma_cm_id *id = event->id;
    struct weft_cm_group *group = LIST_FIRST(&weft_cm_of(id)->groups);
    while (group && group->number != number) {
        group = LIST_NEXT(group, link);
    }
    if (!group) {
        return false;
    }
    struct rdma_ud_param *param = &event->param.ud;
    *param = (struct rdma_ud_param){group->context, 0, weft_cm_of(id)->route.vector, MULTICAST_QPN,
                                    RDMA_UDP_QKEY};
    param->ah_attr.is_global = 1;
    param->ah_attr.grh.dgid = group->gid;
    param->ah_attr.dlid = group->lid;
    group->attached = id->qp && !group->send_only;
    event->status = group->attached ? -ibv_attach_mcast(id->qp, &group->gid, group->lid) : 0;
    if (event->status != 0) {
        group->attached = false;
        event->event = RDMA_CM_EVENT_MULTICAST_ERROR;
    }
    return true;
}

int rdma_leave_multicast(struct rdma_cm_id *id, struct sockaddr *addr)
{
    union ibv_gid gid;
    struct weft_cm_group *group =
        name_group(addr, &gid) ? LIST_FIRST(&weft_cm_of(id)->groups) : NULL;
    while (group && memcmp(&group->gid, &gid, sizeof gid) != 0) {
        group = LIST_NEXT(group, link);
    }
    if (!group) {
        return rdma_seterrno(
            weft_cm_refuse(id, EADDRNOTAVAIL, "the id has not joined that group", WEFT_CALLER));
    }
    if (group->attached && id->qp) {
        ibv_detach_mcast(id->qp, &group->gid, group->lid);
    }
    forget(group);
    return 0;
}
