/* The device's state, shared by the files of this folder and by nothing outside it. */
#ifndef WEFT_DEVICE_MODEL_H
#define WEFT_DEVICE_MODEL_H

#include "core/base/assert.h"
#include "core/base/probe.h"
#include "sim/device/client.h"
#include "sim/device/events.h"
#include "sim/device/faults.h"
#include "sim/device/numbers.h"
#include "sim/engine/journal.h"
#include "sim/engine/verdict.h"

enum {
    WEFT_PSN_MASK = 0xffffff,
    WEFT_MULTICAST_QPN = 0xffffff,
    WEFT_GRH_BYTES = 40,
    WEFT_RECENT_BITS = 5,
    WEFT_MAX_MESSAGE_BYTES = 1 << 30,
    /* The most that perturbation adds to one fetch, journey or completion. */
    WEFT_DEVICE_DELAY_MAX_NS = 1000000,
};

/* In the order in which they can be destroyed. */
enum weft_kind {
    WEFT_KIND_CM_ID,
    WEFT_KIND_CM_CHANNEL,
    WEFT_KIND_QP,
    WEFT_KIND_AH,
    WEFT_KIND_MW,
    WEFT_KIND_MR,
    WEFT_KIND_SRQ,
    WEFT_KIND_CQ,
    WEFT_KIND_CHANNEL,
    WEFT_KIND_PD,
    WEFT_KIND_CONTEXT,
    WEFT_KINDS,
};

struct weft_devices {
    struct weft_engine *engine;
    struct weft_heap *heap; /* The run's, for work requests, packets and completions. */
    struct weft_fabric *fabric;
    struct weft_device_config config;
    uint32_t node_count;
    bool used;
    bool impaired;               /* Whether a fault has ever touched a port or an adapter. */
    bool timed;                  /* Whether the configuration adds any time to sending. */
    struct weft_adapter **nodes; /* Each node's array of adapters, or NULL. */
    struct weft_numbers handles;
    uint64_t *messages;
    uint64_t *retransmits;
    uint64_t packets_sent;
    TAILQ_HEAD(, weft_device_hook) hooks;
    TAILQ_HEAD(, weft_membership) memberships;
    LIST_HEAD(, weft_qp) backed_off; /* Senders that have long been refused with RNR. */
    LIST_HEAD(, weft_cm_message) cm_messages;
    struct weft_site_text *site_texts;
};

struct weft_adapter {
    struct weft_devices *devices;
    uint32_t node;
    uint8_t index;
    uint8_t ports_down; /* Bit 1 << port. */
    bool link_down;
    bool failed;
    uint32_t counts[WEFT_KINDS];
    uint32_t registrations;
    uint32_t qkey_violations[WEFT_MAX_PORTS];
    struct weft_numbers qps;
    struct weft_numbers keys; /* By a key's upper 24 bits. */
    TAILQ_HEAD(, weft_context) contexts;
    /* A node's first adapter holds these for them all. */
    LIST_HEAD(, weft_cm_id) cm_ids;
    uint32_t cm_ports_chosen;
};

struct weft_client {
    struct weft_devices *devices;
    struct weft_actor *actor;
    struct weft_heap *heap; /* The actor's, for objects and receives. */
    const struct weft_client_ops *ops;
    void *host;
    uint64_t lead_ns;
    bool ending;
    bool uses_cm;
    uint32_t cm_ids_created;
    uint32_t qps_created;
    uint64_t locked_bytes;
    uint8_t *cq_flags;
    uint32_t cq_flag_count;
    struct weft_numbers cq_indices;
    char *abandoned; /* What it held when it closed a device. */
    TAILQ_HEAD(, weft_object) objects;
    /* By handle, since the run's table is not in the cache when a process wakes. */
    struct weft_object *recent[1 << WEFT_RECENT_BITS];
};

/* The start of every verbs object. What each call reads comes last, next to the object's own. */
struct weft_object {
    TAILQ_ENTRY(weft_object) link;
    const struct weft_site *site; /* Where it was created. */
    struct weft_context *context; /* NULL for those of the connection manager. */
    uint32_t users;               /* Objects that depend on it. */
    int destroyer;                /* The descriptor of a call that waits to destroy it, or -1. */
    uint32_t events_queued;
    uint32_t events_taken;
    uint32_t handle;
    uint16_t bytes; /* Of the whole object. */
    uint8_t kind;   /* enum weft_kind */
    bool cold;      /* It serves datagrams, and so lies in its process's cold heap. */
    uint64_t cookie;
    struct weft_client *client;
};

/* Events that wait to be read from a descriptor. */
struct weft_notices {
    TAILQ_HEAD(, weft_notice) queue;
    struct weft_client *client;
    int descriptor;
};

struct weft_context {
    struct weft_object object;
    struct weft_adapter *adapter;
    struct weft_notices events;
    TAILQ_ENTRY(weft_context) link;
};

struct weft_pd {
    struct weft_object object;
    const struct weft_region *recent; /* The last that a local key named, or NULL. */
};

/* A memory region or a memory window. */
struct weft_region {
    struct weft_object object;
    struct weft_pd *pd;
    uint32_t key;
    uint32_t access;
    uint64_t iova; /* What work requests call its first byte. */
    uint64_t length;
    uint64_t address;
    /* For a window: */
    enum ibv_mw_type type;
    uint32_t qp_number;         /* The only queue pair that a bound type 2 serves. */
    struct weft_region *parent; /* NULL unless bound. */
};

/* One port of one adapter. */
struct weft_endpoint {
    uint32_t node; /* WEFT_NO_NODE if the address names none. */
    uint8_t adapter;
    uint8_t port;
};

struct weft_route {
    struct ibv_ah_attr attr;
    struct weft_endpoint to;
};

struct weft_ah {
    struct weft_object object;
    struct weft_pd *pd;
    struct weft_route route;
};

struct weft_channel {
    struct weft_object object;
    struct weft_notices events;
};

struct weft_completion {
    STAILQ_ENTRY(weft_completion) link;
    struct weft_qp *qp;
    uint32_t *occupied; /* Polling it frees `slots` of this queue. */
    uint32_t slots;
    bool receive;
    bool solicited;
    struct weft_polled polled;
};

STAILQ_HEAD(weft_completions, weft_completion);

enum weft_arming { WEFT_UNARMED, WEFT_ARMED_SOLICITED, WEFT_ARMED };

struct weft_cq {
    struct weft_object object;
    struct weft_completions entries;
    uint32_t count;
    uint32_t capacity;
    uint32_t index;
    enum weft_arming arming;
    bool failed;
    bool ignore_overrun;
    struct weft_channel *channel;
    const struct weft_site *armed_at;
    struct weft_task fail_users;
};

struct weft_receive {
    STAILQ_ENTRY(weft_receive) link;
    uint64_t wr_id;
    const struct weft_site *site;
    uint32_t sge_count;
    uint32_t length;
    struct ibv_sge sges[];
};

struct weft_receive_queue {
    STAILQ_HEAD(, weft_receive) waiting;
    uint32_t count;
    uint32_t occupied; /* Also those whose completions have not been polled. */
    uint32_t capacity;
    uint16_t max_sge;
    bool starved; /* A message has found it empty since the last post. */
};

struct weft_srq {
    struct weft_object object;
    struct weft_pd *pd;
    struct weft_receive_queue queue;
    uint32_t limit;
    bool failed;
};

/* A posted send. Its packets refer to it, so it may outlive its place in the queue. */
struct weft_work {
    STAILQ_ENTRY(weft_work) link;
    struct weft_qp *qp;
    const struct weft_site *site;
    uint8_t *payload; /* Inline or already read; NULL while it is still in the user's buffer. */
    uint64_t ready_ns;
    uint64_t fetched; /* What an atomic found, once `executed`. */
    uint32_t length;
    uint32_t psn; /* Not cut to 24 bits. */
    uint32_t packets;
    uint32_t references;
    uint32_t undeparted; /* Transfers of an unreliable send that have yet to leave. */
    uint16_t bytes;      /* Of this record. */
    uint8_t status;      /* Other than success: it fails when its turn comes. */
    bool delayed : 1;    /* `ready_ns` has been decided. */
    bool started : 1;
    bool sent : 1;
    bool executed : 1;
    bool excused : 1; /* It was executed, and needs no acknowledgement of its own. */
    bool retired : 1;
    bool other_time : 1; /* Its source is read early if that is usually late, and the reverse. */
    /* Followed by its tail, and for a datagram its struct weft_route. */
    struct weft_send_request request;
};

struct weft_send_queue {
    STAILQ_HEAD(, weft_work) works;
    struct weft_work *next; /* The first that is to be sent, or sent again. */
    uint32_t occupied;
    uint32_t unreported; /* Retired without a completion; the next one frees their slots. */
    uint32_t next_psn;
    uint32_t acked_psn; /* The first that is not acknowledged. */
    uint32_t epoch;     /* Counts the times that it went back. */
    uint32_t rnr_streak;
    uint8_t reads; /* Outstanding reads and atomics. */
    uint8_t retries_left;
    uint8_t rnr_retries_left;
    uint8_t rnr_timer;
    bool awaiting_receiver;
    bool backed_off;
    uint64_t timer_start_ns;
    uint64_t free_ns; /* When the gap after the last request ends. */
    struct weft_task timer;
    struct weft_task fetch;
};

struct weft_responder {
    uint32_t expected_psn;
    uint32_t offset; /* Into the message under way. */
    /* The part of a write that was placed ahead of the rest: its first or its last bytes. */
    uint32_t placed_head;
    uint32_t placed_tail;
    uint8_t reads; /* Responses that have yet to leave. */
    bool refusing; /* It has sent a NAK, and ignores what follows the gap. */
    bool established;
    struct weft_receive *receive; /* Taken by the message under way. */
};

struct weft_qp {
    struct weft_object object;
    struct weft_devices *devices;
    struct weft_adapter *adapter;
    struct weft_actor *actor;
    struct weft_footprint *footprint; /* Its process's. */
    struct weft_pd *pd;
    struct weft_cq *send_cq;
    struct weft_cq *recv_cq;
    struct weft_srq *srq;
    uint32_t number;
    enum ibv_qp_type type;
    uint32_t in_flight; /* Its packets, and the answers to them. */
    uint32_t holders;   /* Queue pairs whose `partner` it is. Both keep it allocated. */
    uint32_t unpolled;  /* Its entries in completion queues. */
    bool signal_all;
    bool block_own_multicast;
    bool destroyed;
    struct weft_endpoint home; /* Its own port. */
    struct weft_endpoint peer;
    struct weft_qp *partner; /* That its last request reached, if it is connected. */
    struct weft_send_queue sq;
    struct weft_receive_queue rq;
    struct weft_responder responder;
    struct weft_stream *requests;
    struct weft_stream *responses;
    struct weft_map lanes;  /* A datagram queue pair's streams, by node and service level. */
    struct weft_held *held; /* Delayed completions: of sends, of receives. */
    char *trouble;          /* Why a packet of its was last discarded. */
    LIST_ENTRY(weft_qp) backed_off;
    struct ibv_qp_attr attr;
};

/* A call being executed. Each handler returns 0 or an errno value. */
struct weft_request {
    struct weft_client *client;
    struct weft_actor *caller;
    struct weft_call *call;
    void *object;   /* What `call->handle` names. */
    uint32_t bytes; /* Of the request's body. */
};

static inline uint64_t weft_devices_now(const struct weft_devices *devices)
{
    return devices->engine->now_ns;
}

static inline void weft_client_wake(struct weft_client *client, enum weft_wake why)
{
    if (client->ops->wake && !client->ending) {
        client->ops->wake(client->host, why);
    }
}

static inline struct weft_heap *weft_object_heap(const struct weft_object *object)
{
    return object->cold ? object->client->heap->cold : object->client->heap;
}

static inline uint32_t weft_mtu_bytes(enum ibv_mtu mtu)
{
    return 128u << mtu;
}

static inline bool weft_opcode_is_atomic(uint32_t opcode)
{
    return opcode == IBV_WR_ATOMIC_CMP_AND_SWP || opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
}

/* Whether data comes back. */
static inline bool weft_opcode_fetches(uint32_t opcode)
{
    return opcode == IBV_WR_RDMA_READ || weft_opcode_is_atomic(opcode);
}

static inline bool weft_opcode_is_write(uint32_t opcode)
{
    return opcode == IBV_WR_RDMA_WRITE || opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
}

/* Whether it stays within the adapter. */
static inline bool weft_opcode_is_local(uint32_t opcode)
{
    return opcode == IBV_WR_BIND_MW || opcode == IBV_WR_LOCAL_INV;
}

/* Whether data goes out. */
static inline bool weft_opcode_carries(uint32_t opcode)
{
    return !weft_opcode_fetches(opcode) && !weft_opcode_is_local(opcode);
}

/* The adapter, which is made if need be. */
struct weft_adapter *weft_adapter_get(struct weft_devices *devices, uint32_t node, uint32_t index);

/* NULL if nothing on that node has used one. */
static inline struct weft_adapter *weft_adapter_find(const struct weft_devices *devices,
                                                     struct weft_endpoint at)
{
    return devices->nodes[at.node] ? &devices->nodes[at.node][at.adapter] : NULL;
}

#endif
