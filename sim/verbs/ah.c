/* Address handles. */
#include <endian.h>

#include "sim/verbs/query.h"

static struct ibv_ah *create(struct ibv_pd *pd, const struct ibv_ah_attr *attr,
                             struct weft_caller caller)
{
    const struct weft_verbs_block *block = weft_block_of(pd);
    struct ibv_ah *ah = weft_block_create_as(block->port, sizeof *ah, true);
    struct weft_call call;
    WEFT_CALL_BEGIN(&call, CREATE_AH, block, ah);
    call.ah = *attr;
    if (!weft_block_open(ah, &call, caller)) {
        return NULL;
    }
    *ah = (struct ibv_ah){pd->context, pd, call.handle};
    return ah;
}

struct ibv_ah *ibv_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
    return create(pd, attr, WEFT_CALLER);
}

int ibv_destroy_ah(struct ibv_ah *ah)
{
    return weft_block_close(ah, WEFT_CALL_DESTROY_AH, WEFT_CALLER);
}

static union ibv_gid map_ipv4(const uint8_t *address)
{
    union ibv_gid gid = {.raw = {[10] = 0xff, [11] = 0xff}};
    memcpy(gid.raw + 12, address, 4);
    return gid;
}

/* Turns a received header round. Returns the GID that the packet was sent to. */
static union ibv_gid reverse(const struct ibv_grh *grh, struct ibv_global_route *route)
{
    uint32_t first_word = be32toh(grh->version_tclass_flow);
    route->hop_limit = 0xff;
    if (first_word >> 28 == 6) {
        route->dgid = grh->sgid;
        route->flow_label = first_word & IB_GRH_FLOWLABEL_MASK;
        route->traffic_class = (uint8_t)(first_word >> 20);
        return grh->dgid;
    }
    const uint8_t *ipv4 = (const uint8_t *)grh + 20;
    route->dgid = map_ipv4(ipv4 + 12);
    route->traffic_class = ipv4[1];
    return map_ipv4(ipv4 + 16);
}

static int init_from(struct ibv_context *context, uint8_t port, const struct ibv_wc *wc,
                     const struct ibv_grh *grh, struct ibv_ah_attr *attr, struct weft_caller caller)
{
    *attr = (struct ibv_ah_attr){.dlid = wc->slid,
                                 .sl = wc->sl,
                                 .src_path_bits = wc->dlid_path_bits,
                                 .port_num = port,
                                 .is_global = (wc->wc_flags & IBV_WC_GRH) != 0};
    if (!attr->is_global) {
        return 0;
    }
    union ibv_gid own = reverse(grh, &attr->grh);
    struct weft_call call;
    int result = -1;
    /* The last entry with that GID is the RoCE v2 one. */
    for (uint8_t index = 0;
         !weft_library_query(context, WEFT_CALL_QUERY_GID, port, index, &call, caller); index++) {
        if (memcmp(&call.query.gid.gid, &own, sizeof own) == 0) {
            attr->grh.sgid_index = index;
            result = 0;
        }
    }
    if (result != 0) {
        weft_library_refuse(weft_context_block(context)->port, ENOENT,
                            "the routing header was not addressed to a GID of this port", caller);
    }
    return result;
}

int ibv_init_ah_from_wc(struct ibv_context *context, uint8_t port_num, struct ibv_wc *wc,
                        struct ibv_grh *grh, struct ibv_ah_attr *ah_attr)
{
    return init_from(context, port_num, wc, grh, ah_attr, WEFT_CALLER);
}

struct ibv_ah *ibv_create_ah_from_wc(struct ibv_pd *pd, struct ibv_wc *wc, struct ibv_grh *grh,
                                     uint8_t port_num)
{
    struct ibv_ah_attr attr;
    return init_from(pd->context, port_num, wc, grh, &attr, WEFT_CALLER)
               ? NULL
               : create(pd, &attr, WEFT_CALLER);
}
