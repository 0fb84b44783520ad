/*
 * The device's command interface: one verbs call as flat bytes. A request holds no pointer that
 * the device follows, and the reply overwrites it, so a host may copy both between processes.
 */
#ifndef WEFT_DEVICE_CALL_H
#define WEFT_DEVICE_CALL_H

#include <infiniband/verbs.h>
#include <stddef.h>
#include <stdint.h>

/* What a host may want to know of a call. */
enum weft_call_trait {
    /* Goes through the kernel on hardware. See WEFT_CALL_SLOW_NS. */
    WEFT_CALL_SLOW = 1,
    /* A correct program must expect it to fail, so it asks WEFT_CHOICE_FAIL_CALL. */
    WEFT_CALL_FALLIBLE = 2,
    /* Still works after the device has failed. */
    WEFT_CALL_RELEASES = 4,
};

#define WEFT_CALL_SETUP (WEFT_CALL_SLOW | WEFT_CALL_FALLIBLE)
#define WEFT_CALL_TEARDOWN (WEFT_CALL_SLOW | WEFT_CALL_RELEASES)

/* X(operation, name as the user knows it, traits) */
#define WEFT_CALLS(X)                                                                              \
    X(GET_DEVICE_LIST, "ibv_get_device_list", WEFT_CALL_SETUP)                                     \
    X(OPEN_DEVICE, "ibv_open_device", WEFT_CALL_SETUP)                                             \
    X(CLOSE_DEVICE, "ibv_close_device", WEFT_CALL_TEARDOWN)                                        \
    X(QUERY_DEVICE, "ibv_query_device", WEFT_CALL_SETUP)                                           \
    X(QUERY_PORT, "ibv_query_port", WEFT_CALL_SETUP)                                               \
    X(QUERY_GID, "ibv_query_gid", WEFT_CALL_FALLIBLE)                                              \
    X(QUERY_PKEY, "ibv_query_pkey", WEFT_CALL_FALLIBLE)                                            \
    X(QUERY_CLOCK, "ibv_query_rt_values_ex", 0)                                                    \
    X(GET_ASYNC_EVENT, "ibv_get_async_event", WEFT_CALL_RELEASES)                                  \
    X(ALLOC_PD, "ibv_alloc_pd", WEFT_CALL_SETUP)                                                   \
    X(DEALLOC_PD, "ibv_dealloc_pd", WEFT_CALL_TEARDOWN)                                            \
    X(REG_MR, "ibv_reg_mr", WEFT_CALL_SETUP)                                                       \
    X(REREG_MR, "ibv_rereg_mr", WEFT_CALL_SETUP)                                                   \
    X(DEREG_MR, "ibv_dereg_mr", WEFT_CALL_TEARDOWN)                                                \
    X(ALLOC_MW, "ibv_alloc_mw", WEFT_CALL_SETUP)                                                   \
    X(DEALLOC_MW, "ibv_dealloc_mw", WEFT_CALL_TEARDOWN)                                            \
    X(CREATE_CHANNEL, "ibv_create_comp_channel", WEFT_CALL_SETUP)                                  \
    X(DESTROY_CHANNEL, "ibv_destroy_comp_channel", WEFT_CALL_TEARDOWN)                             \
    X(CREATE_CQ, "ibv_create_cq", WEFT_CALL_SETUP)                                                 \
    X(RESIZE_CQ, "ibv_resize_cq", WEFT_CALL_SETUP)                                                 \
    X(DESTROY_CQ, "ibv_destroy_cq", WEFT_CALL_TEARDOWN)                                            \
    X(POLL_CQ, "ibv_poll_cq", WEFT_CALL_RELEASES)                                                  \
    X(REQ_NOTIFY_CQ, "ibv_req_notify_cq", WEFT_CALL_FALLIBLE | WEFT_CALL_RELEASES)                 \
    X(GET_CQ_EVENT, "ibv_get_cq_event", WEFT_CALL_RELEASES)                                        \
    X(CREATE_SRQ, "ibv_create_srq", WEFT_CALL_SETUP)                                               \
    X(MODIFY_SRQ, "ibv_modify_srq", WEFT_CALL_SETUP)                                               \
    X(QUERY_SRQ, "ibv_query_srq", WEFT_CALL_SETUP)                                                 \
    X(DESTROY_SRQ, "ibv_destroy_srq", WEFT_CALL_TEARDOWN)                                          \
    X(POST_SRQ_RECV, "ibv_post_srq_recv", WEFT_CALL_FALLIBLE)                                      \
    X(CREATE_QP, "ibv_create_qp", WEFT_CALL_SETUP)                                                 \
    X(MODIFY_QP, "ibv_modify_qp", WEFT_CALL_SETUP)                                                 \
    X(QUERY_QP, "ibv_query_qp", WEFT_CALL_SETUP)                                                   \
    X(DESTROY_QP, "ibv_destroy_qp", WEFT_CALL_TEARDOWN)                                            \
    X(POST_SEND, "ibv_post_send", WEFT_CALL_FALLIBLE)                                              \
    X(POST_RECV, "ibv_post_recv", WEFT_CALL_FALLIBLE)                                              \
    X(CREATE_AH, "ibv_create_ah", WEFT_CALL_FALLIBLE)                                              \
    X(DESTROY_AH, "ibv_destroy_ah", WEFT_CALL_RELEASES)                                            \
    X(ATTACH_MCAST, "ibv_attach_mcast", WEFT_CALL_SETUP)                                           \
    X(DETACH_MCAST, "ibv_detach_mcast", WEFT_CALL_TEARDOWN)                                        \
    X(CM_CREATE_CHANNEL, "rdma_create_event_channel", WEFT_CALL_SETUP)                             \
    X(CM_DESTROY_CHANNEL, "rdma_destroy_event_channel", WEFT_CALL_TEARDOWN)                        \
    X(CM_GET_EVENT, "rdma_get_cm_event", WEFT_CALL_RELEASES)                                       \
    X(CM_CREATE_ID, "rdma_create_id", WEFT_CALL_SETUP)                                             \
    X(CM_DESTROY_ID, "rdma_destroy_id", WEFT_CALL_TEARDOWN)                                        \
    X(CM_MIGRATE, "rdma_migrate_id", WEFT_CALL_SETUP)                                              \
    X(CM_BIND, "rdma_bind_addr", WEFT_CALL_SETUP)                                                  \
    X(CM_RESOLVE_ADDRESS, "rdma_resolve_addr", WEFT_CALL_SETUP)                                    \
    X(CM_RESOLVE_ROUTE, "rdma_resolve_route", WEFT_CALL_SETUP)                                     \
    X(CM_LISTEN, "rdma_listen", WEFT_CALL_SETUP)                                                   \
    X(CM_CONNECT, "rdma_connect", WEFT_CALL_SETUP)                                                 \
    X(CM_ACCEPT, "rdma_accept", WEFT_CALL_SETUP)                                                   \
    X(CM_ESTABLISH, "rdma_establish", WEFT_CALL_SETUP)                                             \
    X(CM_REJECT, "rdma_reject", WEFT_CALL_SETUP)                                                   \
    X(CM_NOTIFY, "rdma_notify", WEFT_CALL_SETUP)                                                   \
    X(CM_DISCONNECT, "rdma_disconnect", WEFT_CALL_TEARDOWN)                                        \
    X(CM_JOIN, "rdma_join_multicast", WEFT_CALL_SETUP)                                             \
    X(ACK_EVENTS, "ibv_ack_cq_events", WEFT_CALL_RELEASES)                                         \
    X(REFUSE, "a library call", WEFT_CALL_RELEASES)

enum weft_call_op {
#define WEFT_CALL_ENUMERATOR(op, name, traits) WEFT_CALL_##op,
    WEFT_CALLS(WEFT_CALL_ENUMERATOR) WEFT_CALL_COUNT
#undef WEFT_CALL_ENUMERATOR
};

/* By operation, ending with NULL. */
extern const char *const weft_call_names[];
extern const uint8_t weft_call_traits[];

/*
 * Simulated time that a host with a stack should let pass before it delivers a slow call. As on
 * hardware, a send posted just before ibv_destroy_qp or an exit then normally gets out.
 */
enum { WEFT_CALL_SLOW_NS = 10000 };

enum {
    WEFT_CALL_BODY_BYTES = 4072,
    /* No device reports more. Work requests that exceed these travel without their data. */
    WEFT_MAX_SGE = 32,
    WEFT_MAX_INLINE = 1024,
    WEFT_MAX_ADAPTERS = 8,
    WEFT_MAX_PORTS = 4,
    WEFT_COMPLETION_VECTORS = 4,
};

/* Followed by its scatter list, or with IBV_SEND_INLINE its data, padded to 8 bytes. */
struct weft_send_request {
    uint64_t wr_id;
    uint32_t opcode;
    uint32_t flags;
    uint32_t sge_count;
    uint32_t inline_bytes;
    uint32_t immediate; /* Or the key to invalidate. */
    uint32_t rkey;      /* For a bind, the window's new key. */
    uint64_t remote_address;
    union {
        struct {
            uint64_t compare_add;
            uint64_t swap;
        } atomic;
        struct {
            uint32_t ah;
            uint32_t qpn;
            uint32_t qkey;
        } ud;
        struct {
            uint64_t length;
            uint32_t mw;
            uint32_t mr;
            uint32_t access;
            uint32_t type; /* The kind of window that the call used is for. */
        } bind;
    };
};

/* Followed by its scatter list. */
struct weft_recv_request {
    uint64_t wr_id;
    uint64_t sge_count;
};

static inline size_t weft_sge_list_bytes(uint64_t count)
{
    return count <= WEFT_MAX_SGE ? count * sizeof(struct ibv_sge) : 0;
}

/* The bytes that follow a send request. */
static inline size_t weft_send_request_tail(const struct weft_send_request *request)
{
    if (!(request->flags & IBV_SEND_INLINE)) {
        return weft_sge_list_bytes(request->sge_count);
    }
    return request->inline_bytes <= WEFT_MAX_INLINE ? (request->inline_bytes + 7) & ~7u : 0;
}

struct weft_polled {
    struct ibv_wc wc;
    uint64_t time_ns;
};

enum { WEFT_CALL_MAX_POLLED = WEFT_CALL_BODY_BYTES / sizeof(struct weft_polled) };

struct weft_event_reply {
    uint64_t cookie;
    uint32_t type;
    /* A port; for the connection manager a status, a request's new id, or a multicast group. */
    int32_t detail;
};

/* In host byte order. Address 0 is the wildcard. */
struct weft_cm_address {
    uint32_t ipv4;
    uint16_t port;
};

/* Where a connection manager's id is, and where it leads. */
struct weft_cm_route {
    struct weft_cm_address local;
    struct weft_cm_address remote;
    uint8_t adapter;
    uint8_t mtu;
    uint16_t slid;
    union ibv_gid sgid;
    struct ibv_ah_attr vector; /* `port_num` is 0 until the id is bound to a device. */
};

enum { WEFT_CM_PRIVATE_BYTES = 196 };

/* What one end tells the other: struct rdma_conn_param, and where its queue pair starts. */
struct weft_cm_offer {
    uint32_t qp_number;
    uint32_t psn;
    uint8_t responder_resources;
    uint8_t initiator_depth;
    uint8_t flow_control;
    uint8_t retry_count;
    uint8_t rnr_retry_count;
    uint8_t srq;
    uint8_t timeout;
    uint8_t private_bytes;
    uint8_t private_data[WEFT_CM_PRIVATE_BYTES];
};

/* The body of every call to the connection manager. Each reply has the id's `route`. */
struct weft_cm_call {
    struct weft_event_reply event; /* A request that creates or moves an id gives its cookie. */
    uint32_t channel;
    uint32_t port_space;
    uint32_t backlog;
    uint32_t group; /* The library's number for a multicast group. */
    bool datagram;
    bool reuse_address;
    struct weft_cm_route route;
    struct weft_cm_offer offer;
};

/* A `cookie` is the library's own name for an object, which events hand back. */
struct weft_call {
    uint16_t op;
    /* A further part of the user's last call, so not a place to stall, charge time or fail. */
    bool continued;
    /* For a post: accept all `count` requests or none. */
    bool whole;
    uint32_t bytes;  /* Used so far, with this header: of the request, then of the reply. */
    uint32_t handle; /* The object acted on or created in; in the reply, the one created. */
    uint32_t count;  /* Requests to post or completions wanted; in the reply, how many were. */
    int32_t error;   /* 0 or an errno value. */
    uint32_t batch;  /* With `whole`: requests in this part and those that follow. */
    union {
        struct {
            uint64_t guids[WEFT_MAX_ADAPTERS];
        } list;
        struct {
            uint32_t adapter;
            int32_t descriptor;
        } open; /* Also for a completion channel. */
        struct ibv_device_attr device;
        struct {
            uint32_t port;
            uint32_t index;
            union {
                struct ibv_port_attr attr;
                struct ibv_gid_entry gid;
                uint16_t pkey;
                uint64_t now_ns;
            };
        } query;
        struct weft_event_reply event;
        struct weft_cm_call cm;
        struct {
            uint64_t address;
            uint64_t length;
            uint64_t iova;
            uint32_t access; /* For a window, its type. */
            uint32_t key;
            uint32_t changes; /* enum ibv_rereg_mr_flags */
            uint32_t pd;
        } mr;
        struct {
            uint64_t cookie;
            int64_t entries;
            uint32_t channel;
            int32_t vector;
            uint32_t flag; /* Reply: its index among the client's `cq_flags`. */
            bool ignore_overrun;
        } cq;
        bool solicited_only;
        struct {
            uint64_t cookie;
            struct ibv_srq_attr attr;
            uint32_t mask;
        } srq;
        struct {
            uint64_t cookie;
            struct ibv_qp_cap cap;
            uint32_t type;
            uint32_t send_cq;
            uint32_t recv_cq;
            uint32_t srq;
            uint32_t number;
            bool signal_all;
            bool block_own_multicast;
        } create_qp;
        struct {
            struct ibv_qp_attr attr;
            uint32_t mask;
        } qp;
        struct ibv_ah_attr ah;
        struct {
            union ibv_gid gid;
            uint16_t lid;
        } group;
        /*
         * Destroying an object gives EINPROGRESS while events on it are unacknowledged. The library
         * then repeats the call with a descriptor, which the last ACK_EVENTS makes ready.
         */
        struct {
            uint32_t acknowledged;
            int32_t descriptor;
        } destroy;
        char text[200]; /* REFUSE: why the library refused a call, with the errno in `count`. */
        struct weft_polled polled[WEFT_CALL_MAX_POLLED];
        uint8_t body[WEFT_CALL_BODY_BYTES];
    };
};

enum { WEFT_CALL_HEADER_BYTES = offsetof(struct weft_call, body) };

#define WEFT_CALL_BYTES_OF(member) sizeof(((struct weft_call *)0)->member)

#endif
