/* What the files of the process host share. */
#ifndef WEFT_PROCESS_PARTS_H
#define WEFT_PROCESS_PARTS_H

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/base/probe.h"
#include "sim/device/client.h"
#include "sim/engine/journal.h"
#include "sim/engine/site.h"
#include "sim/engine/verdict.h"
#include "sim/hosts/guest/protocol.h"
#include "sim/hosts/process/processes.h"

enum weft_wait {
    WEFT_WAIT_NONE, /* Running, or scheduled to. */
    WEFT_WAIT_POLLING,
    WEFT_WAIT_SLEEP,
    WEFT_WAIT_IO,
    WEFT_WAIT_FUTEX,
    WEFT_WAIT_CHILD,
    /* A signal does not end these. */
    WEFT_WAIT_VFORK,
    WEFT_WAIT_HANDSHAKE,
    WEFT_WAIT_LISTENER,
    WEFT_WAIT_ESCAPED,
};

enum weft_waking { WEFT_NOT_WOKEN, WEFT_WOKEN_BY_EVENT, WEFT_WOKEN_BY_TIME, WEFT_WOKEN_BY_SIGNAL };

struct weft_queued_signal {
    siginfo_t info;
    TAILQ_ENTRY(weft_queued_signal) link;
};

struct weft_signal_queue {
    uint64_t set;
    TAILQ_HEAD(, weft_queued_signal) items;
};

struct weft_thread {
    struct weft_process *process;
    struct weft_actor *actor;
    struct weft_mailbox *channel; /* NULL once it has ended. */
    uint32_t slot;
    pid_t real_tid;
    int cpu; /* Where it is pinned. */

    struct weft_task task;
    bool requesting; /* The channel holds a request that is not yet answered. */
    bool may_linger; /* Its handler has allowed a stall before the reply. */
    bool answered;   /* Only that stall is left. */
    enum weft_wait wait;
    enum weft_waking waking;
    uint64_t waiting_since_ns;
    bool disturbed; /* A descriptor may have become ready since it last ran. */
    uint64_t awaited_signals;
    struct weft_signal_queue signals;

    struct weft_chain *chain;      /* Of its request. */
    struct weft_chain *vain_chain; /* Of its last request, if that was a poll that found nothing. */
    struct weft_habit *habits;
    struct weft_habit *habit; /* Its last request. */
    bool found_nothing;
    uint8_t poll[WEFT_CALL_HEADER_BYTES]; /* The request to repeat after a pause. */
    uint64_t progress_ns;                 /* The run's, when it last looked. */
    uint64_t fruitless_calls;             /* Since that changed. */

    TAILQ_ENTRY(weft_thread) link; /* Among its process's living threads. */
    TAILQ_ENTRY(weft_thread) futex_link;
    SLIST_ENTRY(weft_thread) owned_link;
};

/* An eventfd that the device makes readable, under the number that the process has for it. */
struct weft_device_channel {
    int own;
    bool open;
    bool ready;
};

struct weft_process {
    struct weft_processes *host;
    struct weft_hosted *hosted;
    struct weft_process *parent; /* NULL for one that weft started, or an orphan. */
    struct weft_inhabitant inhabitant;
    struct weft_guest_process *shared;
    uint32_t slot;
    uint32_t node;
    pid_t pid;
    pid_t real_pid;
    pid_t group;
    pid_t session;
    char *name;
    char *path; /* Of its executable, once that is under control. */
    uint64_t path_key;
    bool loading;      /* Between an exec and the new image's greeting. */
    uint32_t children; /* Ever started; likewise threads. */
    uint32_t threads_started;
    TAILQ_HEAD(, weft_thread) threads;

    uint64_t paused_until_ns;
    bool doomed;
    bool stopped;
    bool stop_reported;
    bool borrowing; /* A child of vfork that has not yet let its parent go on. */
    bool ended;
    bool reaped;
    struct weft_exit exit;
    struct weft_thread *last_thread; /* The one that ended it, if any. */
    char *backtrace;

    struct weft_signal_queue signals;
    int32_t timers_created;
    struct weft_client *client;
    enum weft_range registering; /* What the memory of the call in hand allows. */
    struct weft_device_channel *channels;
    size_t channel_capacity;

    TAILQ_ENTRY(weft_process) link; /* Until it is reaped. */
    SLIST_ENTRY(weft_process) owned_link;
};

struct weft_hosted {
    struct weft_command command;
    struct weft_process *first;
    bool victim;
    int lifeline; /* These three are -1 before it starts. */
    int outputs[2];
    char last_error[200]; /* The last line of its standard error. */
    size_t last_error_length;
    bool line_ended;
    char *child_crash; /* The report of the last of its other processes to crash. */
    SLIST_ENTRY(weft_hosted) link;
};

struct weft_placement {
    cpu_set_t allowed;
    int guest_cpu;
    bool frugal; /* It keeps to one core. */
    bool apart;  /* The simulator has a core of its own. */
    uint32_t exchanges;
    uint32_t unpinned;   /* Exchanges for which it is still free to move. */
    int64_t exchange_ns; /* When the latest began. */
    int64_t window_ns;
    int64_t window_cpu_ns;
};

struct weft_processes {
    struct weft_world *world;
    struct weft_engine *engine;
    struct weft_process_hooks hooks;
    char *libraries;
    const char *scratch;

    int area_descriptor;
    void *area;
    uint32_t slots_used;
    uint32_t *free_slots;
    size_t free_slot_count;
    size_t free_slot_capacity;
    int courier[2]; /* Ours, and theirs. */
    int offered_channel;
    struct rlimit descriptor_limit; /* As weft was given it. */
    struct weft_placement placement;
    struct weft_thread *last_run;
    struct weft_mailbox *understudy; /* Holds a call that a thread took from its forecast. */

    pid_t last_pid;
    uint32_t pollers;
    uint64_t delayed_ns;       /* All the perturbing delays so far. */
    uint64_t delayed_until_ns; /* When the last of them ends, or 0. */
    struct weft_thread *last_stalled;
    struct weft_thread *culprit;
    TAILQ_HEAD(, weft_process) processes;
    TAILQ_HEAD(, weft_thread) futex_waiters;
    SLIST_HEAD(, weft_hosted) programs;
    /* Records outlive what they describe, so that no pointer to one dangles. */
    SLIST_HEAD(, weft_process) all_processes;
    SLIST_HEAD(, weft_thread) all_threads;

    struct weft_chains *chains;
    struct weft_sockets *sockets;
    struct weft_timers *timers;
    struct weft_system_files *files;
    uint64_t uuids_drawn;
};

/* Requests: thread.c */

enum weft_request_timing {
    WEFT_AT_ONCE,
    WEFT_AFTER_DEBT, /* The thread's own clock may be ahead; the run catches up first. */
    WEFT_AFTER_STALL,
    WEFT_UNLESS_STALLED, /* At once, or else after the debt and the stall. */
};

/* `answer` returns false if the thread now waits, and is then called again; or has ended. */
struct weft_request_handler {
    enum weft_ask request;
    enum weft_request_timing timing;
    bool (*answer)(struct weft_thread *thread, int64_t *args);
};

#define WEFT_ANSWERS(request, timing, function)                                                    \
    static struct weft_request_handler handler_##request = {WEFT_ASK_##request, timing, function}; \
    WEFT_REGISTER(weft_request_handlers, handler_##request)

static inline bool weft_thread_reply(struct weft_thread *thread, int64_t result)
{
    thread->channel->result = result;
    return true;
}

static inline const char *weft_thread_text(struct weft_thread *thread)
{
    thread->channel->text[sizeof thread->channel->text - 1] = '\0';
    return thread->channel->text;
}

static inline struct weft_engine *weft_thread_engine(const struct weft_thread *thread)
{
    return thread->process->host->engine;
}

/* NULL if the run has too many. It does not run until it is scheduled. */
struct weft_thread *weft_thread_create(struct weft_process *process);
void weft_thread_schedule(struct weft_thread *thread, uint64_t delay_ns);
void weft_thread_end(struct weft_thread *thread);
/* Returns false, for a handler to return. */
bool weft_thread_block(struct weft_thread *thread, enum weft_wait wait, int64_t deadline_ns);
/* Does nothing unless it waits for that. */
void weft_thread_wake(struct weft_thread *thread, enum weft_wait wait);
void weft_thread_interrupt(struct weft_thread *thread);

/* Whether nothing but a stall could hold up its next few quick calls. */
bool weft_thread_runs_undisturbed(const struct weft_thread *thread);

/* Replies given in advance: forecast.c */

void weft_forecast_note_request(struct weft_thread *thread, const struct weft_site *site);
void weft_forecast_note_reply(struct weft_thread *thread);
/* Just before the thread runs. */
void weft_forecast_make(struct weft_thread *thread);
/* Writes a call that the thread has taken into `channel`, as a request. */
void weft_forecast_recall(const struct weft_forecast_call *made, struct weft_mailbox *channel);
void weft_forecast_forget(struct weft_thread *thread);

/* Waits: waits.c */

/* Something has changed that its threads may poll for; with `io`, or block on. */
void weft_process_stir(struct weft_process *process, bool io, const struct weft_thread *except);
void weft_node_stir(struct weft_processes *host, uint32_t node, const struct weft_thread *except);
void weft_process_touch(struct weft_process *process, uint32_t touched,
                        const struct weft_thread *toucher);
int64_t weft_futex_wake(struct weft_thread *waker, int64_t address, bool shared, uint32_t bits,
                        int64_t count);

/* The real side of a thread: handoff.c, placement.c */

/* Gives it the turn, and returns when it has a request; false if its process died instead. */
bool weft_thread_exchange(struct weft_thread *thread);
/* Gives it the turn for good. */
void weft_thread_release(struct weft_thread *thread);
void weft_thread_await_gone(struct weft_thread *thread);
/* Whether it has really ended, waiting that long (-1 for ever). */
bool weft_process_dead(const struct weft_process *process, int timeout_ms);
bool weft_process_read(struct weft_process *process, uint64_t address, void *buffer, size_t length);
bool weft_process_write(struct weft_process *process, uint64_t address, const void *data,
                        size_t length);
/* Sends a copy of `descriptor` with the reply. */
bool weft_thread_reply_descriptor(struct weft_thread *thread, int descriptor);
void weft_placement_begin(struct weft_placement *placement, bool frugal);
/* Before each exchange. */
enum weft_manner weft_placement_prepare(struct weft_placement *placement,
                                        struct weft_thread *thread);
void weft_placement_review_yield(const struct weft_placement *placement);
void weft_placement_end(struct weft_placement *placement);

/* The host and its programs: processes.c, launch.c, filter.c */

/* 0 if none is left. The slot is zeroed. */
uint32_t weft_slot_take(struct weft_processes *host);
void weft_slot_give(struct weft_processes *host, uint32_t slot);
/* Starts the real process, or refuses the run. */
bool weft_hosted_launch(struct weft_hosted *hosted);
void weft_hosted_drain(struct weft_hosted *hosted);
/* For good: denies this process and its descendants every socket but local ones. Signal-safe. */
bool weft_filter_install(void);

/* Processes: lifecycle.c, family.c, coverage.c */

/* With its first thread. NULL if the run has too many. */
struct weft_process *weft_process_create(struct weft_processes *host, struct weft_hosted *hosted,
                                         struct weft_process *parent);
/* `thread` is the one that asked to end it, or NULL if it is killed. */
void weft_process_end(struct weft_process *process, struct weft_exit exit,
                      struct weft_thread *thread);
/* It died without saying so. */
void weft_process_lost(struct weft_process *process);
/* Only just before it is ended, and only if GCOV_PREFIX is set. */
void weft_process_save_coverage(struct weft_process *process);
void weft_process_free(struct weft_process *process);
/* By a real or a virtual id, until it is reaped. */
struct weft_process *weft_process_find(struct weft_processes *host, pid_t pid);
struct weft_thread *weft_thread_find(struct weft_process *process, pid_t tid);
/* Tells the parent of a process that has ended or stopped. */
void weft_family_notify(struct weft_process *child);
void weft_family_orphan(struct weft_process *parent);
void weft_family_return_memory(struct weft_process *child);

/* Signals and timers: signals.c, timers.c */

/* To `thread`, or if that is NULL to any that will take it. */
void weft_signal_send(struct weft_process *process, struct weft_thread *thread,
                      const siginfo_t *info);
/* Removes the lowest pending signal of `set`. */
bool weft_signal_take(struct weft_thread *thread, uint64_t set, siginfo_t *info);
void weft_signal_queue_clear(struct weft_signal_queue *queue);

static inline uint64_t weft_signals_pending(const struct weft_thread *thread)
{
    return thread->signals.set | thread->process->signals.set;
}

/* Makes signalfds readable that want one of `set`. */
void weft_signalfds_notify(struct weft_process *process, uint64_t set);
/* An exec keeps the alarm. */
void weft_timers_cancel(struct weft_process *process, bool keep_alarm);
void weft_timers_destroy(struct weft_processes *host);

/* Call chains and reports: chains.c, report.c */

struct weft_chain {
    uint32_t spins; /* How often in a row an empty poll here was at once repeated. */
};

/* Sets `thread->chain` from its request, and returns the site of `call` there, or NULL. */
const struct weft_site *weft_chain_site(struct weft_thread *thread, const char *call);
/* The place just after a call made there. */
const struct weft_site *weft_chain_return_site(struct weft_engine *engine,
                                               struct weft_chain *chain);
/* The channel's frames, which point into it. */
size_t weft_thread_frames(const struct weft_thread *thread, struct weft_frame *frames);
void weft_chains_destroy(struct weft_chains *chains);
void weft_thread_describe(const struct weft_actor *actor, FILE *out);
/* These are for the caller to free. */
char *weft_thread_backtrace(const struct weft_thread *thread);
char *weft_process_describe_end(const struct weft_process *process);
/* Whether a signal means that the program itself went wrong. */
bool weft_signal_is_fault(int signal);

/* The device: device.c */

/* What the thread's device call is named, and costs, and whether it may be stalled. */
const char *weft_device_request_name(const struct weft_thread *thread);
enum weft_request_timing weft_device_request_timing(const struct weft_thread *thread,
                                                    uint64_t *cost_ns);
bool weft_device_request_is_quick(const struct weft_thread *thread);
/* Whether a thread waits instead of taking this reply at `chain`; and may be stalled after it. */
bool weft_device_reply_pauses(const struct weft_chain *chain, const struct weft_call *reply);
bool weft_device_reply_lingers(const struct weft_thread *thread, const struct weft_call *reply);
/* Notes what it leaked, if `tidy`, and lets go of the device. */
void weft_process_leave_device(struct weft_process *process, bool tidy);

/* The network and system files: sockets.c, streams.c, files.c */

/* A pair of sockets with a role: ours, which never blocks, and then theirs. Returns -errno or 0. */
int weft_socket_pair(enum weft_socket_role role, int pair[2], uint64_t *inode);
/* Carries what processes have written, and notices what they have closed. */
void weft_sockets_pump(struct weft_processes *host);
/* "a connection on port 18515", to free; NULL unless it is a virtual socket. */
char *weft_socket_describe(struct weft_processes *host, uint64_t inode);
/* Whether a caller that has waited so long for a listener on `node` should go on waiting. */
bool weft_listener_expected(struct weft_processes *host, uint32_t node, uint64_t waited_ns);
void weft_sockets_destroy(struct weft_processes *host);
void weft_system_files_destroy(struct weft_system_files *files);

#endif
