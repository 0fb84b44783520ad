/* Passes the turn to a real thread and back, and reaches into its process. */
#include <linux/futex.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>

#include "sim/hosts/process/parts.h"

enum {
    /* Longer than a clock tick, so that waiting does not reprogram the processor's timer. */
    FIRST_PATIENCE_NS = 5000000,
    MOST_PATIENCE_NS = 80000000,
    EXCHANGES_PER_LOOK = 64,
    REBALANCE_NS = 25000000,
};

/*
 * A hand-off between cores costs ten times one within a core, so the simulator and its guests
 * share one. Now and then the simulator lets the kernel move it to an idle core, and the guests
 * follow; so runs that began on the same core drift apart.
 */
static void pin(pid_t thread, int cpu)
{
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(cpu, &only);
    sched_setaffinity(thread, sizeof only, &only);
}

void weft_processes_pin(struct weft_processes *host)
{
    host->cpu = sched_getcpu();
    pin(0, host->cpu);
}

void weft_processes_unpin(struct weft_processes *host)
{
    sched_setaffinity(0, sizeof host->allowed_cpus, &host->allowed_cpus);
}

static bool time_to_rebalance(struct weft_processes *host)
{
    /* Spans runs, since each may be shorter than this. It affects nothing but speed. */
    static int64_t last_ns;
    if (++host->exchanges % EXCHANGES_PER_LOOK != 0) {
        return false;
    }
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    int64_t now_ns = now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
    if (now_ns - last_ns < REBALANCE_NS) {
        return false;
    }
    last_ns = now_ns;
    return true;
}

void weft_thread_release(struct weft_thread *thread)
{
    atomic_store(&thread->channel->turn, WEFT_TURN_GUEST);
    syscall(SYS_futex, &thread->channel->turn, FUTEX_WAKE, 1);
}

/* Returns false if the process has died. */
static bool await_turn(struct weft_thread *thread, bool probe)
{
    struct timespec patience = {.tv_nsec = FIRST_PATIENCE_NS};
    while (atomic_load(&thread->channel->turn) == WEFT_TURN_GUEST) {
        if (syscall(SYS_futex, &thread->channel->turn, FUTEX_WAIT, WEFT_TURN_GUEST, &patience) ==
                0 ||
            errno != ETIMEDOUT) {
            continue;
        }
        /* The loader and a sanitizer's helper write without saying so. */
        weft_hosted_drain(thread->process->hosted);
        if (weft_process_dead(thread->process, 0)) {
            return false;
        }
        if (probe) {
            tgkill(thread->process->real_pid, thread->real_tid, WEFT_PROBE_SIGNAL);
        }
        patience.tv_nsec = WEFT_MIN(2 * patience.tv_nsec, (long)MOST_PATIENCE_NS);
    }
    return true;
}

bool weft_thread_exchange(struct weft_thread *thread)
{
    struct weft_processes *host = thread->process->host;
    if (thread->cpu != host->cpu) {
        thread->cpu = host->cpu;
        pin(thread->real_tid, host->cpu);
    }
    bool rebalancing = time_to_rebalance(host);
    if (rebalancing) {
        weft_processes_unpin(host);
    }
    weft_thread_release(thread);
    bool alive = await_turn(thread, true);
    if (rebalancing) {
        weft_processes_pin(host);
    }
    return alive;
}

void weft_thread_await_gone(struct weft_thread *thread)
{
    await_turn(thread, false);
}

bool weft_process_dead(const struct weft_process *process, int timeout_ms)
{
    struct pollfd watched = {(int)syscall(SYS_pidfd_open, process->real_pid, 0), POLLIN, 0};
    if (watched.fd < 0) {
        return errno == ESRCH || timeout_ms < 0;
    }
    int ready;
    while ((ready = poll(&watched, 1, timeout_ms)) < 0 && errno == EINTR) {
    }
    close(watched.fd);
    return ready > 0;
}

static bool move_memory(struct weft_process *process, long call, uint64_t address, void *local,
                        size_t length)
{
    /* The first thread's id leads nowhere once that thread has ended. */
    const struct weft_thread *thread = TAILQ_FIRST(&process->threads);
    for (size_t done = 0; done < length;) {
        struct iovec ours = {(char *)local + done, length - done};
        struct iovec theirs = {(void *)(uintptr_t)(address + done), length - done};
        long moved = thread ? syscall(call, thread->real_tid, &ours, 1, &theirs, 1, 0) : 0;
        if (moved < 0 && (errno == EPERM || errno == ENOSYS)) {
            weft_verdict_refuse(
                process->host->engine,
                "cannot reach the memory of %s: process_vm_readv: %s\n"
                "help: a container must allow that call; current ones do by default",
                process->name, strerror(errno));
        }
        if (moved <= 0) {
            return false;
        }
        done += (size_t)moved;
    }
    return true;
}

bool weft_process_read(struct weft_process *process, uint64_t address, void *buffer, size_t length)
{
    return move_memory(process, SYS_process_vm_readv, address, buffer, length);
}

bool weft_process_write(struct weft_process *process, uint64_t address, const void *data,
                        size_t length)
{
    return move_memory(process, SYS_process_vm_writev, address, (void *)data, length);
}

bool weft_thread_reply_descriptor(struct weft_thread *thread, int descriptor)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof descriptor)] = {0};
    struct msghdr message = {.msg_control = control, .msg_controllen = sizeof control};
    struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(sizeof descriptor);
    memcpy(CMSG_DATA(rights), &descriptor, sizeof descriptor);
    bool sent = sendmsg(thread->process->host->courier[0], &message, MSG_DONTWAIT) >= 0;
    return weft_thread_reply(thread, sent ? 0 : -ENFILE);
}
