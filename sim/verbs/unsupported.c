/* What the device lacks. Each fails as it does with a provider that lacks it, and is named. */
#include "sim/verbs/library.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

#define REFUSE(context, name)                                                                      \
    weft_library_refuse(weft_context_block(context)->port, EOPNOTSUPP, name " is not supported",   \
                        WEFT_CALLER)

/* Operations that return an object: X(result, member, parameters, context, name for the user). */
#define CREATORS(X)                                                                                \
    X(struct ibv_mr, alloc_null_mr, (struct ibv_pd * pd), pd->context, "ibv_alloc_null_mr")        \
    X(struct ibv_counters, create_counters,                                                        \
      (struct ibv_context * c, struct ibv_counters_init_attr * a), c, "ibv_create_counters")       \
    X(struct ibv_dm, alloc_dm, (struct ibv_context * c, struct ibv_alloc_dm_attr * a), c,          \
      "device memory")                                                                             \
    X(struct ibv_flow_action, create_flow_action_esp,                                              \
      (struct ibv_context * c, struct ibv_flow_action_esp_attr * a), c, "flow steering")           \
    X(struct ibv_flow, ibv_create_flow, (struct ibv_qp * qp, struct ibv_flow_attr * a),            \
      qp->context, "flow steering")                                                                \
    X(struct ibv_pd, alloc_parent_domain,                                                          \
      (struct ibv_context * c, struct ibv_parent_domain_init_attr * a), c, "a parent domain")      \
    X(struct ibv_td, alloc_td, (struct ibv_context * c, struct ibv_td_init_attr * a), c,           \
      "a thread domain")                                                                           \
    X(struct ibv_rwq_ind_table, create_rwq_ind_table,                                              \
      (struct ibv_context * c, struct ibv_rwq_ind_table_init_attr * a), c, "receive-side scaling") \
    X(struct ibv_wq, create_wq, (struct ibv_context * c, struct ibv_wq_init_attr * a), c,          \
      "ibv_create_wq")                                                                             \
    X(struct ibv_qp, open_qp, (struct ibv_context * c, struct ibv_qp_open_attr * a), c, "XRC")     \
    X(struct ibv_xrcd, open_xrcd, (struct ibv_context * c, struct ibv_xrcd_init_attr * a), c,      \
      "XRC")                                                                                       \
    X(struct ibv_srq, create_srq_ex, (struct ibv_context * c, struct ibv_srq_init_attr_ex * a), c, \
      "a shared receive queue for XRC or tag matching")

/* Operations that return an errno value. */
#define ACTIONS(X)                                                                                 \
    X(int, advise_mr,                                                                              \
      (struct ibv_pd * pd, enum ibv_advise_mr_advice advice, uint32_t flags, struct ibv_sge *sges, \
       uint32_t count),                                                                            \
      pd->context, "on-demand paging")                                                             \
    X(int, modify_qp_rate_limit, (struct ibv_qp * qp, struct ibv_qp_rate_limit_attr * a),          \
      qp->context, "packet pacing")                                                                \
    X(int, modify_cq, (struct ibv_cq * cq, struct ibv_modify_cq_attr * a), cq->context,            \
      "event moderation")                                                                          \
    X(int, get_srq_num, (struct ibv_srq * srq, uint32_t *number), srq->context, "XRC")

#define DEFINE_CREATOR(result, member, parameters, context, name)                                  \
    static result *refuse_##member parameters                                                      \
    {                                                                                              \
        REFUSE(context, name);                                                                     \
        return NULL;                                                                               \
    }
#define DEFINE_ACTION(result, member, parameters, context, name)                                   \
    static result refuse_##member parameters                                                       \
    {                                                                                              \
        return REFUSE(context, name);                                                              \
    }
#define SET(result, member, parameters, owner, name) context->member = refuse_##member;

CREATORS(DEFINE_CREATOR)
ACTIONS(DEFINE_ACTION)

void weft_library_set_unsupported_ops(struct verbs_context *context)
{
    CREATORS(SET)
    ACTIONS(SET)
}

struct ibv_mr *ibv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length, uint64_t iova,
                                 int fd, int access)
{
    REFUSE(pd->context, "ibv_reg_dmabuf_mr");
    return NULL;
}

struct ibv_context *ibv_import_device(int cmd_fd)
{
    struct weft_verbs_port *port = weft_verbs_current_port();
    if (port) {
        weft_library_refuse(port, EOPNOTSUPP, "ibv_import_device is not supported", WEFT_CALLER);
    }
    errno = EOPNOTSUPP;
    return NULL;
}

struct ibv_pd *ibv_import_pd(struct ibv_context *context, uint32_t pd_handle)
{
    REFUSE(context, "ibv_import_pd");
    return NULL;
}

struct ibv_mr *ibv_import_mr(struct ibv_pd *pd, uint32_t mr_handle)
{
    REFUSE(pd->context, "ibv_import_mr");
    return NULL;
}

struct ibv_dm *ibv_import_dm(struct ibv_context *context, uint32_t dm_handle)
{
    REFUSE(context, "ibv_import_dm");
    return NULL;
}

int ibv_set_ece(struct ibv_qp *qp, struct ibv_ece *ece)
{
    return REFUSE(qp->context, "enhanced connection establishment");
}

int ibv_query_ece(struct ibv_qp *qp, struct ibv_ece *ece)
{
    return REFUSE(qp->context, "enhanced connection establishment");
}

int ibv_resolve_eth_l2_from_gid(struct ibv_context *context, struct ibv_ah_attr *attr,
                                uint8_t eth_mac[ETHERNET_LL_SIZE], uint16_t *vid)
{
    return -REFUSE(context, "ibv_resolve_eth_l2_from_gid");
}

/* NOLINTEND(misc-unused-parameters) */
