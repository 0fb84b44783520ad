/*
 * The tree that gates are relayed through. It is a heap of the daemons' ranks: the launcher, 0, is
 * the root, and the proxy of node i is i + 1.
 */
#ifndef WEFT_JOB_TREE_H
#define WEFT_JOB_TREE_H

#include "core/job/member.h"

struct weft_tree_children {
    uint32_t first_node;
    uint32_t count;
};

static inline uint32_t weft_node_of_proxy(struct weft_name proxy)
{
    return proxy.rank - 1;
}

static inline struct weft_name weft_proxy_of_rank(struct weft_job_shape shape, uint32_t rank)
{
    return WEFT_NAME_PROXY(rank / shape.ranks_per_node);
}

static inline bool weft_name_is_rank(struct weft_name name)
{
    return name.job == WEFT_JOB_APPLICATION;
}

static inline bool weft_name_is_proxy(struct weft_name name)
{
    return name.job == WEFT_JOB_DAEMONS && name.rank > 0;
}

static inline bool weft_job_has(struct weft_job_shape shape, struct weft_name name)
{
    return weft_name_is_rank(name)
               ? name.rank < shape.ranks
               : name.job == WEFT_JOB_DAEMONS && name.rank <= weft_job_nodes(shape);
}

static inline bool weft_job_shape_valid(struct weft_job_shape shape)
{
    return shape.ranks > 0 && shape.ranks <= WEFT_JOB_MAX_RANKS && shape.ranks_per_node > 0;
}

static inline struct weft_name weft_tree_parent(const struct weft_member *member, uint32_t node)
{
    return (struct weft_name){WEFT_JOB_DAEMONS, node / member->settings.job.fanout};
}

static inline struct weft_tree_children weft_tree_children(const struct weft_member *member,
                                                           struct weft_name daemon)
{
    uint64_t fanout = member->settings.job.fanout;
    uint64_t nodes = weft_job_nodes(member->shape);
    uint64_t first = WEFT_MIN(daemon.rank * fanout, nodes);
    return (struct weft_tree_children){(uint32_t)first, (uint32_t)WEFT_MIN(fanout, nodes - first)};
}

#endif
