/* The replacement librdmacm from within. Like the real one, it moves queue pairs through verbs. */
#ifndef WEFT_VERBS_CM_H
#define WEFT_VERBS_CM_H

#include <rdma/rdma_cma.h>
#include <rdma/rdma_verbs.h>

#include "sim/verbs/library.h"

struct weft_cm_device {
    struct ibv_context *context;
    struct ibv_pd *pd; /* For ids that are given none; it lasts while any is on the device. */
    unsigned ids;
    uint8_t max_rd_atomic;
};

struct weft_cm_group {
    LIST_ENTRY(weft_cm_group) link;
    uint32_t number;
    union ibv_gid gid;
    uint16_t lid;
    bool send_only;
    bool attached;
    void *context;
};

struct weft_cm_handle {
    struct rdma_cm_id id;
    struct weft_cm_device *device;
    bool synchronous; /* It has a channel of its own, and each call waits for its event. */
    bool passive;
    bool reuse_address;
    bool negotiating; /* It has made or received a request. */
    bool failed;      /* Connecting has, and later events would only confuse. */
    sa_family_t family;
    uint8_t timeout;
    struct weft_cm_route route;
    struct weft_cm_offer own;
    struct weft_cm_offer peer;
    struct ibv_sa_path_rec path;
    bool has_qp_template; /* For the ids that rdma_get_request returns. */
    struct ibv_qp_init_attr qp_template;
    uint32_t groups_joined;
    LIST_HEAD(, weft_cm_group) groups;
};

static inline struct weft_cm_handle *weft_cm_of(struct rdma_cm_id *id)
{
    return (struct weft_cm_handle *)id;
}

/* The functions below that return an int return 0 or an errno value, for rdma_seterrno. */

static inline int weft_cm_refuse(struct rdma_cm_id *id, int error, const char *why,
                                 struct weft_caller caller)
{
    return weft_library_refuse(weft_block_of(id)->port, error, why, caller);
}

static inline void weft_cm_begin(struct weft_call *call, enum weft_call_op op,
                                 struct rdma_cm_id *id)
{
    weft_call_begin(call, op, weft_block_of(id)->handle, sizeof call->cm);
    call->cm.reuse_address = weft_cm_of(id)->reuse_address;
}

static inline int weft_cm_make(struct weft_call *call, struct rdma_cm_id *id,
                               struct weft_caller caller)
{
    return weft_call_make(weft_block_of(id)->port, call, caller);
}

/* A call on the id that has no arguments. */
int weft_cm_command(struct rdma_cm_id *id, enum weft_call_op op, struct weft_caller caller);

/* Ends a call that leads to an event. A synchronous id waits for that, unless `error` is set. */
int weft_cm_complete(struct rdma_cm_id *id, int error);

/* Copies the route into the public fields, and puts the id on its device. */
int weft_cm_adopt_route(struct rdma_cm_id *id, const struct weft_cm_route *route);

/* An id for the request that a listener has received. NULL with errno set. */
struct rdma_cm_id *weft_cm_id_for_request(struct rdma_cm_id *listener,
                                          const struct weft_call *event, struct weft_caller caller);

/* Takes its queue pair, if it has one, from INIT to RTS. */
int weft_cm_qp_connect(struct rdma_cm_id *id);
int weft_cm_qp_fail(struct rdma_cm_id *id);

/* Finishes a MULTICAST_JOIN event. False if the group has been left already. */
bool weft_cm_group_joined(struct rdma_cm_event *event, uint32_t number);

#endif
