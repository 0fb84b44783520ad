/* What the launcher, the proxies and the ranks of a job have in common. */
#ifndef WEFT_JOB_MEMBER_H
#define WEFT_JOB_MEMBER_H

#include "core/base/control.h"
#include "core/base/datagram.h"
#include "core/job/settings.h"

struct weft_iof_proxy;
struct weft_qos;
struct weft_rdma;
struct weft_registry;

typedef enum weft_status weft_control_send(struct weft_control *control, struct weft_name to,
                                           enum weft_control_tag tag, const struct weft_span *parts,
                                           size_t part_count);

/* Stands in front of every control message that a process sends. `next` sends one for real. */
struct weft_control_filter {
    enum weft_status (*send)(struct weft_control_filter *filter, weft_control_send *next,
                             struct weft_control *control, struct weft_name to,
                             enum weft_control_tag tag, const struct weft_span *parts,
                             size_t part_count);
};

/* What a process lends to its part of the job. The loop and the transport must outlive that part.
 */
struct weft_member_options {
    struct weft_loop *loop;
    struct weft_datagram_port *port;
    struct weft_rdma *rdma;               /* Ranks only. */
    const struct weft_settings *settings; /* Copied; NULL means the defaults. */
    struct weft_control_filter *filter;   /* Optional. */
};

enum { WEFT_JOB_MAX_RANKS = 1 << 20 };

/* Rank r runs on node r / ranks_per_node. */
struct weft_job_shape {
    uint32_t ranks;
    uint32_t ranks_per_node;
};

static inline uint32_t weft_job_nodes(struct weft_job_shape shape)
{
    return (shape.ranks - 1) / shape.ranks_per_node + 1;
}

static inline uint32_t weft_job_ranks_on(struct weft_job_shape shape, uint32_t node)
{
    return WEFT_MIN(shape.ranks_per_node, shape.ranks - node * shape.ranks_per_node);
}

/* A process's services. Read the fields; the launcher, proxy or runtime owns them. */
struct weft_member {
    struct weft_loop *loop;
    struct weft_name name;
    struct weft_job_shape shape;
    struct weft_settings settings;
    struct weft_control *control; /* WEFT_CONTROL_USER is the caller's. */
    struct weft_qos *qos;
};

/* These two are made on first use, and are NULL if memory ran out. */
struct weft_registry *weft_member_registry(struct weft_member *member);
struct weft_iof_proxy *weft_member_iof(struct weft_member *member);

/* Set `done`. `address` is NULL unless `status` is WEFT_OK; the error is WEFT_ERR_PEER_DIED. */
struct weft_lookup {
    void (*done)(struct weft_lookup *lookup, enum weft_status status,
                 const struct weft_address *address);
    /* Private. */
    struct weft_router_peer *peer;
    TAILQ_ENTRY(weft_lookup) link;
};

/*
 * Finds where a process's datagrams go, for opening a channel of one's own. After WEFT_OK, `done`
 * is called once from the loop, unless this process's part of the job is destroyed first.
 * Errors: WEFT_ERR_ARGUMENT (no such process), WEFT_ERR_MEMORY, WEFT_ERR_PEER_DIED.
 */
WEFT_MUST_CHECK enum weft_status
weft_member_lookup(struct weft_member *member, struct weft_name name, struct weft_lookup *lookup);

#endif
