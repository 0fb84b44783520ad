/*
 * What the simulator and a hosted process share.
 *
 * A run has one area of shared memory, cut into slots: one for each process and one, its channel,
 * for each thread. Exactly one side runs at any time. A thread writes a request in its channel,
 * gives the turn to the simulator, and sleeps until the reply is there.
 */
#ifndef WEFT_GUEST_PROTOCOL_H
#define WEFT_GUEST_PROTOCOL_H

#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>

#include "sim/device/call.h"

enum {
    WEFT_SLOT_BYTES = 32768,
    WEFT_SLOTS = 16384,
    /* Above every real process id, so that neither kind can be taken for the other. */
    WEFT_FIRST_PID = 5000000,
    WEFT_SIGNALS = 64,
    /* Asks a thread that has made no request for a while whether it is spinning on memory. */
    WEFT_PROBE_SIGNAL = SIGURG,
    /* A result: a signal cut the call short, and SA_RESTART decides what follows. */
    WEFT_RESTART = -512,
    WEFT_BACKTRACE_FRAMES = 24,
    WEFT_HOSTED_CPUS = 4,
    WEFT_BOOTED_S = 1000, /* How long each node has been up when a run starts. */
    WEFT_MAX_DATAGRAM = 65507,
    WEFT_NETLINK_PORT = 1, /* The address of every netlink socket. */
};

#define WEFT_AREA_BYTES ((size_t)WEFT_SLOTS * WEFT_SLOT_BYTES)
#define WEFT_NO_DEADLINE INT64_MAX
#define WEFT_SIGNAL_BIT(signal) (UINT64_C(1) << ((signal) - 1))
#define WEFT_IGNORED_BY_DEFAULT                                                                    \
    (WEFT_SIGNAL_BIT(SIGCHLD) | WEFT_SIGNAL_BIT(SIGURG) | WEFT_SIGNAL_BIT(SIGWINCH) |              \
     WEFT_SIGNAL_BIT(SIGCONT) | WEFT_SIGNAL_BIT(SIGTSTP) | WEFT_SIGNAL_BIT(SIGTTIN) |              \
     WEFT_SIGNAL_BIT(SIGTTOU))

/* Descriptors that every hosted process holds, counting from a high number. */
enum weft_reserved {
    WEFT_RESERVED_AREA,
    WEFT_RESERVED_COURIER,  /* Brings the descriptor that goes with a reply. */
    WEFT_RESERVED_LIFELINE, /* Has the kernel kill the process when the simulator ends. */
    WEFT_RESERVED_COUNT,
};

/* What a socket made by the simulator stands for. It is kept as the socket's SO_PRIORITY. */
enum weft_socket_role {
    WEFT_ROLE_NONE,
    WEFT_ROLE_UNCONNECTED,
    WEFT_ROLE_STREAM,
    WEFT_ROLE_DATAGRAM, /* Each message starts with a struct weft_ip_endpoint. */
    WEFT_ROLE_NOTIFIER, /* A timerfd or signalfd: it holds one byte while it is readable. */
    WEFT_ROLE_NETLINK,
};

/*
 * In host byte order. The network is IPv4, which an IPv6 socket reaches by mapped addresses. The
 * one native address, ::1, travels as an IPv4 address that nobody uses.
 */
struct weft_ip_endpoint {
    uint32_t address;
    uint16_t port;
    bool spelled_as_ipv6;
};

enum { WEFT_IPV6_LOOPBACK = 0x7fffff01 };

static inline int64_t weft_ip_pack(struct weft_ip_endpoint endpoint)
{
    return (int64_t)endpoint.spelled_as_ipv6 << 48 | (int64_t)endpoint.port << 32 |
           endpoint.address;
}

static inline struct weft_ip_endpoint weft_ip_unpack(int64_t word)
{
    return (struct weft_ip_endpoint){(uint32_t)word, (uint16_t)(word >> 32), word >> 48};
}

/* Arguments follow in order; results are 0 or more, or a negated errno value. */
enum weft_ask {
    /* These take simulated time, and other threads may run first. */
    WEFT_ASK_SYNC,
    WEFT_ASK_IDLE,          /* longest pause, enum weft_idleness */
    WEFT_ASK_SLEEP,         /* deadline, signals that end it although blocked */
    WEFT_ASK_AWAIT_IO,      /* deadline, descriptor or -1, its inode, writing */
    WEFT_ASK_CHANNEL_AWAIT, /* a descriptor for the device */
    WEFT_ASK_DEVICE,        /* enum weft_device_argument; `call` -> whether it paused */
    WEFT_ASK_WAIT_ON_WORD,  /* address, shared, bit set, value, deadline */
    WEFT_ASK_WAKE_ON_WORD,  /* address, shared, bit set, count */
    WEFT_ASK_LOCK,
    WEFT_ASK_AWAIT_CHILD, /* pid as wait4 takes it, options -> real pid or 0; `signal` */
    WEFT_ASK_AWAIT_VFORK, /* child's pid */
    WEFT_ASK_KILL,        /* pid as kill takes it, thread or 0; `signal` */
    WEFT_ASK_CONNECT,     /* inode, endpoint, whether SO_ERROR is to hold a failure */
    WEFT_ASK_LISTEN,      /* inode */
    WEFT_ASK_EXIT,        /* status */
    WEFT_ASK_EXIT_THREAD,
    WEFT_ASK_DIE,    /* `signal`, `frames` */
    WEFT_ASK_ESCAPE, /* Runs a program that cannot be controlled. */
    /* These are answered at once. */
    WEFT_ASK_HELLO,    /* A new program image has taken control of itself. */
    WEFT_ASK_LINGER,   /* An explored run may stall the thread here, after this call or its last. */
    WEFT_ASK_FLUSH,    /* Output is waiting. */
    WEFT_ASK_CATCH_UP, /* Only makes the calls that it took from its forecast. */
    WEFT_ASK_INEXACT,  /* `text` */
    WEFT_ASK_PATH,     /* `text` -> 1 if it was replaced */
    WEFT_ASK_CLONE,    /* whether a thread -> the slot of its channel */
    WEFT_ASK_CLONED,   /* its real id or an error, whether by vfork -> virtual id */
    WEFT_ASK_INSPECT,  /* `text` -> whether that program can be controlled */
    WEFT_ASK_IDENTIFY, /* a real pid or a virtual one -> the other */
    WEFT_ASK_GROUP,    /* pid, new group or -1, new session -> group; session in args[0] */
    WEFT_ASK_FILE_LOCKED, /* descriptor, start of a lock in its way -> whether the run holds that */
    WEFT_ASK_TAKE_SIGNAL, /* set -> its number or 0; `signal` */
    WEFT_ASK_SIGNALFD,    /* inode or 0, set -> a descriptor if new */
    WEFT_ASK_TIMER_CREATE,  /* clock's origin, signal or -1 for timerfd, thread, value -> id */
    WEFT_ASK_TIMER_SET,     /* id, first or -1 to read, interval, absolute -> old in args[1, 2] */
    WEFT_ASK_TIMER_DELETE,  /* id */
    WEFT_ASK_NOTIFIER_READ, /* inode -> bytes in `text` */
    WEFT_ASK_CHANNEL_OPEN,  /* -> a descriptor for the device */
    WEFT_ASK_CHANNEL_NAME,  /* its number here, or a negated errno value */
    WEFT_ASK_CHANNEL_CLOSE, /* that number */
    WEFT_ASK_SOCKET,        /* its role, whether IPv6 -> a descriptor */
    WEFT_ASK_BIND,          /* inode, endpoint */
    WEFT_ASK_AIM,           /* inode of a datagram socket, endpoint */
    WEFT_ASK_ACCEPT,        /* inode -> a descriptor; its peer in args[1] */
    WEFT_ASK_SOCKET_NAME,   /* inode, whether the peer's -> args[1] */
    WEFT_ASK_SOCKET_OPTION, /* inode, level, name, value or -1 to read -> value */
    WEFT_REQUESTS,
};

/* The id of the one timer behind alarm and setitimer. A timerfd's id is its inode, negated. */
enum { WEFT_ALARM_TIMER = INT32_MAX };

enum weft_device_argument {
    WEFT_DEVICE_PAUSE_NS, /* For a poll that finds nothing. */
    WEFT_DEVICE_PACE,
    WEFT_DEVICE_RANGE,
};

enum weft_pace {
    WEFT_PACE_USUAL,
    WEFT_PACE_REPEAT, /* A poll that has found nothing before. */
    WEFT_PACE_QUICK,  /* Unless it is stalled, it is made at once, and its cost is in `debt_ns`. */
};

static inline bool weft_call_is_empty_poll(const struct weft_call *reply)
{
    return reply->op == WEFT_CALL_POLL_CQ && reply->count == 0 && !reply->error;
}

/* What a call costs that does not enter the kernel on hardware. */
enum { WEFT_CALL_NS = 50 };

/* What a process may do with memory that it registers. */
enum weft_range { WEFT_RANGE_UNMAPPED, WEFT_RANGE_READABLE, WEFT_RANGE_WRITABLE };

enum weft_idleness { WEFT_IDLE_POLLS, WEFT_IDLE_CLOCK, WEFT_IDLE_MEMORY };

/* What a thread has done since its last request that others may be waiting for. */
enum weft_touch {
    WEFT_TOUCHED_MEMORY = 1,
    WEFT_TOUCHED_NETWORK = 2, /* A virtual socket. */
    WEFT_TOUCHED_NODE = 4,    /* A descriptor that only its own node can hold. */
    WEFT_TOUCHED_WORLD = 8,   /* A pipe or local socket, which a file name may lead to. */
    WEFT_TOUCHED_ALL = 15,
    WEFT_TOUCHED_PROGRESS = 16,
};

/* The kernel's struct sigaction. */
struct weft_guest_action {
    uintptr_t handler;
    uint64_t flags;
    uintptr_t restorer;
    uint64_t mask;
};

/* A child starts with a copy. */
struct weft_guest_process {
    int32_t pid;
    int32_t parent_pid;
    int32_t simulator_pid;
    int32_t parent_death_signal;
    uint32_t node;
    uint32_t threads;
    bool debuggable;
    bool explored; /* The run may stall or reorder threads. */
    uint64_t random_seed;
    uint64_t random_drawn;
    uint64_t random_device_drawn;
    uint64_t born_ns;
    /* Inodes of the pipes that lead to weft's output, and of an input that comes from outside. */
    uint64_t outputs[2];
    uint64_t outside_input;
    struct weft_guest_action actions[WEFT_SIGNALS + 1];
    char libraries[PATH_MAX]; /* The folder of the preloaded libraries. */
};

struct weft_guest_frames {
    uint32_t count;
    uint64_t offsets[WEFT_BACKTRACE_FRAMES];
    char modules[PATH_MAX]; /* A string for each frame; the program's own is empty. */
};

enum { WEFT_FORECAST_CALLS = 20, WEFT_FORECAST_BODY_BYTES = 4 * sizeof(struct weft_polled) };

/* All that the reply to a quick call depends on. It has no padding. */
struct weft_call_shape {
    uint8_t header[WEFT_CALL_HEADER_BYTES];
    /* Of a send. */
    uint32_t opcode;
    uint32_t flags;
    uint32_t sge_count;
    uint32_t inline_bytes;
    uint32_t ah;
};

static inline struct weft_call_shape weft_call_shape_of(const struct weft_call *call)
{
    struct weft_call_shape shape = {0};
    memcpy(shape.header, call, sizeof shape.header);
    if (call->op == WEFT_CALL_POST_SEND) {
        const struct weft_send_request *send = (const void *)call->body;
        shape.opcode = send->opcode;
        shape.flags = send->flags & IBV_SEND_INLINE;
        shape.sge_count = send->sge_count;
        shape.inline_bytes = send->inline_bytes;
        shape.ah =
            send->opcode == IBV_WR_SEND || send->opcode == IBV_WR_SEND_WITH_IMM ? send->ud.ah : 0;
    }
    return shape;
}

/* The quick calls that a thread is expected to make next: see sim/hosts/process/forecast.c. */
struct weft_forecast {
    uint32_t count;
    uint32_t used;
    struct weft_forecast_call {
        uint64_t chain;
        struct weft_call_shape shape;
        uint32_t debt_ns; /* The thread's, when it made the call. */
        /* The reply, for which the thread swaps its request. */
        uint8_t bytes[WEFT_CALL_HEADER_BYTES + WEFT_FORECAST_BODY_BYTES];
    } calls[WEFT_FORECAST_CALLS];
};

/* The kernel itself writes WEFT_TURN_GONE when a thread has ended. */
enum weft_turn { WEFT_TURN_GONE, WEFT_TURN_SIMULATOR, WEFT_TURN_GUEST };

/* How a thread waits for its turn. Only one that is asleep needs waking. */
enum weft_vigil {
    WEFT_VIGIL_ASLEEP,
    WEFT_VIGIL_AWAKE, /* It will look once more before it sleeps. */
    WEFT_VIGIL_POLLING,
    WEFT_VIGIL_RELAY, /* Plus a slot: it is asked to wake that thread, and then sleep. */
};

/* How both sides first wait for the other: see sim/hosts/process/placement.c. */
enum weft_manner { WEFT_BY_SLEEPING, WEFT_BY_YIELDING, WEFT_BY_POLLING };

struct weft_mailbox {
    _Atomic uint32_t turn;
    _Atomic uint32_t vigil;
    _Atomic bool watched; /* The simulator will look at `turn`, and need not be woken. */
    bool overtaken;       /* Another thread has run since this one last did. */
    enum weft_manner manner;
    uint32_t process_slot;
    int32_t tid;

    uint32_t request;
    uint64_t chain; /* A key for where it was made, or 0. If that is new, `frames` has it. */
    char name[32];  /* The system call that made it. */
    uint32_t touched;
    int64_t args[5];
    int64_t result;

    uint64_t now_ns;
    uint64_t
        debt_ns; /* How far clock reads and quick calls have taken this thread beyond `now_ns`. */
    uint64_t blocked_signals;
    uint64_t pending_signals;
    uint32_t pollers; /* Threads of the run that are pausing between polls. */
    bool stirred;     /* Something has changed that a poll might see. The thread clears it. */

    /*
     * In place of a reply, when the process is about to end. The thread names each of its modules
     * in `text`, is told the offset of its __gcov_exit, calls that, and at last clears this.
     */
    bool saving_coverage;

    siginfo_t signal;
    struct weft_forecast forecast;
    union {
        struct weft_call call;
        char text[PATH_MAX];
    };
    struct weft_guest_frames frames;
    /* The thread's own: see idle.c. */
    uint64_t vain_polls[1024];
};

static_assert(sizeof(struct weft_mailbox) <= WEFT_SLOT_BYTES, "a channel fits a slot");
static_assert(sizeof(struct weft_guest_process) <= WEFT_SLOT_BYTES, "a process fits a slot");

/* Slot 0 holds only this, by which a library from another version of weft knows to give up. */
#define WEFT_AREA_STAMP                                                                            \
    ((uint64_t)WEFT_REQUESTS << 40 | sizeof(struct weft_mailbox) << 20 |                           \
     sizeof(struct weft_guest_process))

static inline void *weft_slot(void *area, uint32_t slot)
{
    return (char *)area + (size_t)slot * WEFT_SLOT_BYTES;
}

#endif
