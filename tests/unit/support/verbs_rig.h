/* Two processes with a queue pair each, on the virtual device, driven directly by a test. */
#ifndef WEFT_TEST_VERBS_RIG_H
#define WEFT_TEST_VERBS_RIG_H

#include "sim/device/client.h"
#include "sim/device/faults.h"
#include "sim/engine/verdict.h"
#include "sim/fabric/faults.h"
#include "sim/verbs/port.h"
#include "tests/unit/test.h"

enum {
    RIG_BYTES = 1 << 20,
    RIG_DEPTH = 16,
    RIG_QKEY = 0x1234,
    RIG_DESCRIPTORS = 16,
    RIG_REMOTE = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC,
    RIG_ACCESS = RIG_REMOTE | IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND,
};

struct rig_end {
    struct weft_verbs_port port;
    struct weft_client *client;
    struct weft_actor *actor;
    bool ready[RIG_DESCRIPTORS];
    int descriptors;
    uint8_t cq_flags[4];
    unsigned calls;
    bool unmapped;
    void (*while_blocked)(struct rig_end *end); /* Stands for another thread. */

    struct ibv_context *context;
    struct ibv_pd *pd;
    struct ibv_mr *mr;
    struct ibv_comp_channel *channel;
    struct ibv_cq *send_cq;
    struct ibv_cq *recv_cq;
    struct ibv_srq *srq;
    struct ibv_qp *qp;
    struct ibv_ah *ah; /* To the peer, for UD. */
    uint8_t *memory;   /* RIG_BYTES, in `mr`. A's holds a pattern without zeros, and B's zeros. */
    struct ibv_qp_attr attr;
    struct rig_end *peer;
};

/* Zero gives RC on InfiniBand, between n0 and n1, on the calm schedule. */
struct rig_options {
    enum ibv_qp_type type;
    const struct weft_device_config *config;
    bool roce;
    bool srq;
    bool one_node;
    bool hosted; /* Memory is reached by reading and writing, and empty polls make no call. */
    uint64_t latency_ns;
    struct weft_strategy *strategy;
};

struct rig {
    struct weft_engine *engine;
    struct weft_fabric *fabric;
    struct weft_devices *devices;
    struct rig_end a;
    struct rig_end b;
};

/* Leaves both queue pairs in RESET; each end's `attr` may be changed before connecting. */
void rig_create(struct rig *rig, struct rig_options options);
void rig_connect(struct rig *rig);
void rig_open(struct rig *rig, struct rig_options options);
void rig_close(struct rig *rig);

/* Takes a queue pair from the state it is in up to `state`. */
void rig_raise(struct rig_end *end, enum ibv_qp_state state);
int rig_move(struct rig_end *end, enum ibv_qp_state state);
enum ibv_qp_state rig_state(struct rig_end *end);

/* Runs until nothing is left to do, or for that long. */
void rig_settle(struct rig *rig);
void rig_run(struct rig *rig, uint64_t duration_ns);

/* A signalled request from the start of one end's memory to the start of the other's. */
struct rig_request {
    struct ibv_send_wr wr;
    struct ibv_sge sge;
};
struct rig_request rig_request(const struct rig_end *end, enum ibv_wr_opcode opcode,
                               uint32_t length);
int rig_post(struct rig_end *end, struct rig_request request);
void rig_send(struct rig_end *end, enum ibv_wr_opcode opcode, uint32_t length);
int rig_receive(struct rig_end *end, uint32_t offset, uint32_t length);

/* Settles, then takes the next completion, which must have that status. */
struct ibv_wc rig_expect(struct rig *rig, struct ibv_cq *cq, enum ibv_wc_status status);
bool rig_empty(struct ibv_cq *cq);

/* The type of the next asynchronous event, which is acknowledged; or -1. */
int rig_event(struct rig_end *end);

/* All of the run's notes; and what an end adds to a deadlock report. Valid until the next call. */
const char *rig_notes(const struct rig *rig);
const char *rig_describe(const struct rig_end *end);

/* Gives one answer to every choice of one kind. */
struct rig_strategy {
    struct weft_strategy strategy;
    uint32_t answer;
};
struct rig_strategy rig_always(enum weft_choice_kind kind, uint32_t answer);

#endif
