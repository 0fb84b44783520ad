/*
 * The library that is preloaded into every hosted process.
 *
 * Syscall user dispatch turns each system call made outside this library into a SIGSYS, whose
 * handler emulates the call or passes it on. That code interrupts the C library and sanitizers at
 * any point, so it uses neither: no errno, no malloc and no locks. One thread runs at a time.
 */
#ifndef WEFT_GUEST_H
#define WEFT_GUEST_H

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>

#include "core/base/macros.h"
#include "sim/hosts/guest/environment.h"
#include "sim/hosts/guest/protocol.h"

#define GUEST_EXPORT __attribute__((visibility("default")))
#define GUEST_NS_PER_S INT64_C(1000000000)

/* Real system calls, which return a negated errno value on failure. */

static inline long guest_real(long number, const long args[6])
{
    register long r10 __asm__("r10") = args[3];
    register long r8 __asm__("r8") = args[4];
    register long r9 __asm__("r9") = args[5];
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(args[0]), "S"(args[1]), "d"(args[2]), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

#define GUEST_WORDS(a, b, c, d, e, f, ...)                                                         \
    ((const long[6]){(long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f)})
#define REAL(name, ...) guest_real(SYS_##name, GUEST_WORDS(__VA_ARGS__, 0, 0, 0, 0, 0, 0))

/* Intercepted system calls: trap.c */

struct guest_trap {
    long number;
    long args[6];
    ucontext_t *context;
};

struct guest_handler {
    long number;
    const char *name;
    long (*handle)(struct guest_trap *trap);
};

/* Has `function` emulate a system call. One that no file names goes to the kernel unchanged. */
#define GUEST_HANDLES(call, function)                                                              \
    static struct guest_handler handler_##call = {SYS_##call, #call, function};                    \
    WEFT_REGISTER(guest_handlers, handler_##call)

static inline long guest_pass(const struct guest_trap *trap)
{
    return guest_real(trap->number, trap->args);
}

void guest_traps_install(void);
/* Installs a real handler. Programs' own are kept in `process->actions`. */
void guest_catch(int signal, void (*handler)(int, siginfo_t *, void *), unsigned long flags);
/* Starts to intercept the calling thread's system calls and its reads of the cycle counter. */
void guest_intercept(void);
bool guest_owns_code(uintptr_t address);
long guest_succeed(struct guest_trap *trap);
long guest_absent(struct guest_trap *trap);

/* The calling thread. */

struct guest_thread {
    struct weft_mailbox *channel; /* NULL in a process that weft does not control. */
    struct weft_guest_process *process;
    uint32_t slot;

    /* The call that it is in. */
    const char *name;
    uintptr_t ip;
    uintptr_t sp;
    ucontext_t *context; /* NULL unless that is a system call. */

    int *cleared_at_exit;
    void *signal_stack;
    void *exec_memory;
    size_t exec_bytes;
    bool leak_checking; /* A sanitizer's helper is running outside our control. */
    bool unwinding;
    uint32_t lookups_failed;
    uint32_t locks_taken;

    struct guest_idleness {
        uint64_t since_ns;
        uint64_t polls;
        uint64_t clock_reads;
        uint64_t credit;
        uint64_t poll_ns; /* What each unit of that credit stands for. */
        uint64_t naps;
        uint32_t epoch;
    } idle;

    struct guest_spin {
        bool stepping;
        bool preempted;
        time_t first_probed_s; /* Its processor time then, rounded up; or 0. */
        uint32_t probes;       /* Since its last request. */
        uint32_t alert;        /* Requests for which it still watches itself. */
        int timer;             /* The kernel's id, plus 1. */
    } spin;
};

extern thread_local struct guest_thread guest_self;
extern void *guest_area;
extern bool guest_uses_device;
extern int guest_reserved; /* The first reserved descriptor. */

/* Requests: channel.c */

long guest_request(enum weft_ask request, const long args[6]);
/* A request that is answered at once, or one whose place does not matter. */
#define GUEST_ASK(request, ...)                                                                    \
    guest_request(WEFT_ASK_##request, GUEST_WORDS(__VA_ARGS__, 0, 0, 0, 0, 0, 0))
/* A request that says which call made it, and from where. */
#define GUEST_ASK_HERE(request, ...) (guest_locate(), GUEST_ASK(request, __VA_ARGS__))

/* Takes over a slot in a new thread, and waits for its first turn. */
void guest_attach(uint32_t slot);

/* The descriptor that came with a reply, unless `result` is an error. */
long guest_receive_descriptor(long result, bool close_on_exec, bool nonblocking);
/* Reports that the process "WHAT DETAIL", which weft cannot control. */
void guest_inexact(const char *what, const char *detail);
/* Copies a path into the channel's `text`; false if it is too long. */
bool guest_put_text(const char *text);

/* Marks the start of a call that reaches this library as a function. */
#define GUEST_ENTER(call)                                                                          \
    (guest_self.name = (call), guest_self.context = NULL,                                          \
     guest_self.ip = (uintptr_t)__builtin_return_address(0),                                       \
     guest_self.sp = (uintptr_t)__builtin_frame_address(0) + 2 * sizeof(void *))

/* Call chains: chains.c */

/* Puts the current call's name and chain in the channel. A request must follow. */
void guest_locate(void);
/* Fills the channel's `frames` with the whole stack. */
void guest_backtrace(void);
bool guest_in_libc(uintptr_t address);

/* Polling: idle.c */

/* Roughly what each kind of poll costs in real time, so that slow ones are repeated less. */
enum { GUEST_CHEAP = 1, GUEST_TRAPPED = 16 };

/* The thread has done something other than poll in vain. */
void guest_busy(void);
/* A request that makes it busy. */
#define GUEST_ACT(request, ...) guest_acted(GUEST_ASK_HERE(request, __VA_ARGS__))
long guest_acted(long result);

/* Names what is polled: a system call, or 0 for a completion queue, and a number. */
static inline uint32_t guest_poll_identity(long call, long which)
{
    return (uint32_t)which + (uint32_t)call * 0x9e3779b1U;
}

/* Whether this poll has found nothing before, and nothing has changed since. */
bool guest_poll_repeats(uint32_t identity);
/* Whether time has already passed for one more such repeat. */
bool guest_poll_prepaid(uint64_t weight);
/* Longer if `announced`: whatever the poll looks for will cut the pause short. */
uint64_t guest_poll_pause_ns(bool announced);
/* Records a poll that found nothing, after pausing for that long. */
void guest_poll_missed(uint32_t identity, uint64_t paused_ns);
/* Before a system call that may poll: lets others run, unless it is a repeat. */
void guest_sync(uint32_t identity);
/* After one that found nothing: lets time pass if it is a repeat. */
void guest_idle(uint32_t identity, unsigned weight);
/* Around a sleep: whether its time has already passed; and, if not, after it. */
bool guest_nap_prepaid(uint64_t ns);
void guest_napped(void);
/* Moves the thread's clock on and returns it. */
uint64_t guest_read_clock(unsigned weight);

/* Time: clock.c */

static inline uint64_t guest_now_ns(void)
{
    return guest_self.channel->now_ns + guest_self.channel->debt_ns;
}

/* What a clock reads when the run starts, or -EINVAL. */
int64_t guest_clock_origin_ns(clockid_t clock);
/* These saturate, and give -EINVAL for a malformed time. */
int64_t guest_timespec_ns(const struct timespec *time);
int64_t guest_timeval_ns(const struct timeval *time);
struct timespec guest_timespec(int64_t ns);
struct timeval guest_timeval(int64_t ns);
int64_t guest_deadline_after(int64_t ns);
/* The simulated time for a timeout, relative if `origin_ns` is negative. NULL means none. */
int64_t guest_deadline(const struct timespec *timeout, int64_t origin_ns);
int64_t guest_remaining_ns(int64_t deadline_ns);
/* Redirects the clock functions that the kernel maps into every process. */
bool guest_clocks_install(void);

/* Signals: signals.c, faults.c */

static inline uint64_t guest_signals_due(void)
{
    return guest_self.channel->pending_signals & ~guest_self.channel->blocked_signals;
}

/* Whether the call that the next signal interrupts is to be repeated. */
bool guest_signal_restarts(void);
/* Runs the handlers of signals that are due. `context` may be NULL. */
void guest_deliver_signals(ucontext_t *context);
void guest_handle_signal(siginfo_t *info, ucontext_t *context);
void guest_raise(int signal);
/* Blocks exactly that set, unless it is NULL, and returns the old one. */
uint64_t guest_swap_mask(const uint64_t *mask);
/* Ends a call that swapped the mask: runs what it let in, and puts `old` back. */
long guest_restore_mask(uint64_t old, long result);
void guest_signals_reset(void);
void guest_faults_install(void);
void guest_signal_stack_create(void);
void guest_signal_stack_destroy(void);
[[noreturn]] void guest_die(const siginfo_t *info);

/* Loops that wait on memory: spin.c */

void guest_spin_install(void);
void guest_spin_step(ucontext_t *context);
/* Around each request. */
void guest_spin_suspend(void);
void guest_spin_resume(void);
void guest_spin_forget(void);

/* Descriptors: descriptors.c, transfer.c, sockets.c */

enum guest_file_kind {
    GUEST_FILE_PLAIN, /* It never waits for another hosted thread. */
    GUEST_FILE_RANDOM,
    GUEST_FILE_OUTPUT,
    GUEST_FILE_SHARED,    /* A pipe or a local socket. */
    GUEST_FILE_ANONYMOUS, /* An eventfd, say. */
    GUEST_FILE_VIRTUAL,
};

struct guest_file {
    int descriptor;
    enum guest_file_kind kind;
    enum weft_socket_role role;
    uint64_t inode;
};

/* A bad descriptor is plain, so that the kernel reports it. */
struct guest_file guest_file_of(long descriptor);
void guest_touch(const struct guest_file *file);
/* Makes a real system call on `descriptor` as if that had O_NONBLOCK. */
long guest_try(int descriptor, long number, const long args[6]);
/* An attempt gave EAGAIN: waits, and returns 0 to try again or else the call's result. */
long guest_await(const struct guest_file *file, bool writing, bool may_block, int64_t *deadline_ns);
/* Repeats `attempt` while it gives EAGAIN, as far as the descriptor blocks. */
long guest_persist(const struct guest_file *file, bool writing, const struct guest_trap *trap,
                   long (*attempt)(const struct guest_file *file, const struct guest_trap *trap));
void guest_put_endpoint(struct weft_ip_endpoint endpoint, void *address, unsigned *length);
void guest_put_netlink_address(uint32_t port, void *address, unsigned *length);
long guest_get_endpoint(const void *address, unsigned length, struct weft_ip_endpoint *endpoint);

/* File locks: locks.c */

/* The commands of fcntl that get and set them. */
long guest_control_lock(struct guest_trap *trap);

/* Randomness: identity.c */

void guest_random_fill(void *buffer, size_t length);

#endif
