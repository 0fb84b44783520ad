/* A whole job on fake systems: pipes, children, and a network that can lose any datagram. */
#ifndef WEFT_FAKE_CLUSTER_H
#define WEFT_FAKE_CLUSTER_H

#include "core/base/rdma.h"
#include "core/job/launcher.h"
#include "core/job/proxy.h"
#include "core/job/runtime.h"
#include "core/job/ticket.h"
#include "tests/unit/support/fake_system.h"

enum { FAKE_PROCESSES = 512, FAKE_WATCHES = 512, FAKE_PIPE_BYTES = 256 };

struct fake_process {
    struct fake_system fake;
    struct fake_cluster *cluster;
    struct fake_process *parent;
    struct weft_name name;
    struct weft_ticket_text ticket;
    struct weft_datagram_port port;
    struct weft_rdma rdma;
    struct weft_watch *watches[FAKE_WATCHES];
    size_t watch_count;
    int streams[3];
    LIST_HEAD(, fake_block) blocks;
    uint64_t wake_ns;
    uint64_t paused_until_ns;
    bool started;
    bool ending;
    bool ended;
    struct weft_exit exit;

    /* One of these three is set. */
    struct weft_launcher *launcher;
    struct weft_proxy *proxy;
    struct weft_runtime *runtime;
    struct weft_launcher_user launcher_user;
    struct weft_proxy_user proxy_user;

    /* For a rank's program. */
    struct weft_control_listener listener;
    struct weft_timer timer;
    enum weft_status gates[2];
    unsigned gates_passed;
    unsigned received;
    unsigned deaths_heard;
};

struct fake_cluster {
    /* The test sets these. */
    struct weft_job_description job;
    struct weft_settings settings;
    void (*rank_started)(struct fake_process *rank); /* Default: fake_rank_join. */
    void (*rank_joined)(struct fake_process *rank);  /* Default: fake_rank_leave. */
    bool (*loses)(struct fake_cluster *cluster, struct fake_process *from, struct fake_process *to);
    void (*observer)(struct fake_process *process, const struct weft_event *event);
    const struct weft_name *unspawnable;
    uint64_t failing_allocation; /* Counted over all processes, from 1. */
    uint64_t parameter;
    const char *input;

    uint64_t now_ns;
    uint64_t datagrams;
    uint64_t allocations;
    bool finished;
    uint64_t finished_ns;
    struct weft_job_result result;
    char output[1 << 14];

    struct fake_process *processes[FAKE_PROCESSES];
    size_t process_count;
    struct fake_pipe *pipes;
    size_t pipe_count;
    STAILQ_HEAD(, fake_packet) packets;
};

void fake_cluster_init(struct fake_cluster *cluster, uint32_t ranks, uint32_t ranks_per_node);

/* Runs until nothing is left to do, or until that time. A process that exits must leak nothing. */
void fake_cluster_run(struct fake_cluster *cluster, uint64_t until_ns);

void fake_cluster_release(struct fake_cluster *cluster);

/* NULL if it has not been spawned. */
struct fake_process *fake_cluster_find(struct fake_cluster *cluster, struct weft_name name);

struct weft_member *fake_process_member(struct fake_process *process);

/* It ends after its current step. Without a signal, it first destroys its part of the job. */
void fake_process_end(struct fake_process *process, struct weft_exit exit);

/* Leaving ends with exit status 0. */
void fake_rank_join(struct fake_process *rank);
void fake_rank_leave(struct fake_process *rank);
void fake_rank_print(struct fake_process *rank, const char *text);

#endif
