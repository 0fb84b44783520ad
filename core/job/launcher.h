/*
 * The process that starts a job and sees it to its end. It spawns one proxy for each node, and
 * holds the registry and the forwarding service.
 */
#ifndef WEFT_JOB_LAUNCHER_H
#define WEFT_JOB_LAUNCHER_H

#include "core/base/text.h"
#include "core/job/member.h"

struct weft_launcher;

enum { WEFT_JOB_MESSAGE_BYTES = 1024 };

struct weft_job_result {
    bool failed;
    enum weft_failure_kind kind;
    /* What mpirun would exit with: 0, a rank's status, 128 + its signal, or 1. */
    int status;
    char message[WEFT_JOB_MESSAGE_BYTES]; /* "rank 3 on n1 was killed by signal 11" */
    bool unstarted; /* It failed because a proxy never came up, through no fault of the ranks. */
};

/* All are called from the loop, and all but `finished` may be NULL. */
struct weft_launcher_user {
    /* The start-up gate has opened; no rank knows yet. Not called if no rank joins. */
    void (*opened)(struct weft_launcher_user *user);
    /* The first failure. The job is being killed, and `finished` follows. */
    void (*failed)(struct weft_launcher_user *user, const struct weft_job_result *result);
    /* Every proxy has ended, and all output is written. The launcher may be destroyed here. */
    void (*finished)(struct weft_launcher_user *user, const struct weft_job_result *result);
};

struct weft_job_description {
    struct weft_job_shape shape;
    /* Random on a real network. Datagrams that do not start with it are dropped unread. */
    uint64_t key;
    /*
     * The job outlives ranks and proxies that SIGKILL ends: survivors are told, and gates report
     * WEFT_ERR_PEER_DIED once every survivor has arrived. Any other abnormal end still fails it.
     */
    bool outlive_kills;
    /* A rank that is not part-way through the job may exit with this, as well as with 0. */
    int expected_status;
    /* Whether descriptor 0 goes to rank 0. Other ranks read end-of-file. */
    bool forward_input;
    /* Publishes every rank's standard input as a sink, before the start-up gate opens. */
    bool publish_inputs;
    /* Whether every rank's standard output and error go to descriptors 1 and 2. */
    bool forward_output;
};

/*
 * The first proxy is spawned from the loop, so routes installed before then miss nothing.
 * Errors: WEFT_ERR_ARGUMENT, WEFT_ERR_MEMORY.
 */
WEFT_MUST_CHECK enum weft_status weft_launcher_create(const struct weft_member_options *options,
                                                      const struct weft_job_description *job,
                                                      struct weft_launcher_user *user,
                                                      struct weft_launcher **launcher);

/* Kills any proxies that are left. `launcher` may be NULL. */
void weft_launcher_destroy(struct weft_launcher *launcher);

struct weft_member *weft_launcher_member(struct weft_launcher *launcher);

/* Sends a signal to every rank. */
void weft_launcher_signal(struct weft_launcher *launcher, int signal);

/* Fails the job and kills its ranks. Only the first failure is kept. */
void weft_launcher_abort(struct weft_launcher *launcher, enum weft_failure_kind kind, int status,
                         const char *message);

/* Appends a line for each thing that it waits on, other than ranks at work. */
void weft_launcher_describe(const struct weft_launcher *launcher, struct weft_text *text);

#endif
