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
    POLLS_BEFORE_SLEEP = 8000,
    YIELDS_BEFORE_SLEEP = 3,
};

static void wake(struct weft_mailbox *channel)
{
    syscall(SYS_futex, &channel->turn, FUTEX_WAKE, 1);
}

static bool is_running(struct weft_mailbox *channel)
{
    return atomic_load(&channel->turn) == WEFT_TURN_GUEST;
}

void weft_thread_release(struct weft_thread *thread)
{
    struct weft_processes *host = thread->process->host;
    struct weft_mailbox *last = host->last_run ? host->last_run->channel : NULL;
    thread->channel->overtaken = host->last_run != thread;
    host->last_run = thread;
    atomic_store(&thread->channel->turn, WEFT_TURN_GUEST);
    uint32_t vigil = atomic_load(&thread->channel->vigil);
    if (vigil == WEFT_VIGIL_AWAKE || vigil == WEFT_VIGIL_POLLING) {
        return;
    }
    /* A thread that is still polling on the guests' core can wake this one far more cheaply. */
    uint32_t polling = WEFT_VIGIL_POLLING;
    if (!last ||
        !atomic_compare_exchange_strong(&last->vigil, &polling, WEFT_VIGIL_RELAY + thread->slot)) {
        wake(thread->channel);
    }
}

/* Returns false if the process has died. */
static bool await_turn(struct weft_thread *thread, bool probe)
{
    struct timespec patience = {.tv_nsec = FIRST_PATIENCE_NS};
    atomic_store(&thread->channel->watched, false);
    while (is_running(thread->channel)) {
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
        /* In case whoever was to wake it has been killed. */
        wake(thread->channel);
        if (probe) {
            tgkill(thread->process->real_pid, thread->real_tid, WEFT_PROBE_SIGNAL);
        }
        patience.tv_nsec = WEFT_MIN(2 * patience.tv_nsec, (long)MOST_PATIENCE_NS);
    }
    return true;
}

bool weft_thread_exchange(struct weft_thread *thread)
{
    struct weft_placement *placement = &thread->process->host->placement;
    struct weft_mailbox *channel = thread->channel;
    enum weft_manner manner = weft_placement_prepare(placement, thread);
    channel->manner = manner;
    atomic_store_explicit(&channel->watched, true, memory_order_relaxed);
    weft_thread_release(thread);
    if (manner == WEFT_BY_POLLING) {
        for (int i = 0; i < POLLS_BEFORE_SLEEP && is_running(channel); i++) {
            __builtin_ia32_pause();
        }
    } else if (manner == WEFT_BY_YIELDING) {
        for (int i = 0; i < YIELDS_BEFORE_SLEEP && is_running(channel); i++) {
            sched_yield();
        }
        weft_placement_review_yield(placement);
    }
    return await_turn(thread, true);
}

void weft_thread_await_gone(struct weft_thread *thread)
{
    await_turn(thread, false);
}

bool weft_process_dead(const struct weft_process *process, int timeout_ms)
{
    struct pollfd watched = {(int)syscall(SYS_pidfd_open, process->real_pid, 0), POLLIN, 0};
    if (watched.fd < 0) {
        if (errno != ESRCH) {
            weft_verdict_refuse(process->host->engine, "cannot watch %s: pidfd_open: %s",
                                process->name, strerror(errno));
        }
        return true;
    }
    int ready;
    while ((ready = poll(&watched, 1, timeout_ms)) < 0 && errno == EINTR) {
    }
    close(watched.fd);
    return ready > 0;
}

static bool move_memory(struct weft_process *process, typeof(process_vm_readv) *call,
                        uint64_t address, void *local, size_t length)
{
    /* The first thread's id leads nowhere once that thread has ended. */
    const struct weft_thread *thread = TAILQ_FIRST(&process->threads);
    for (size_t done = 0; done < length;) {
        struct iovec ours = {(char *)local + done, length - done};
        struct iovec theirs = {(void *)(uintptr_t)(address + done), length - done};
        ssize_t moved = thread ? call(thread->real_tid, &ours, 1, &theirs, 1, 0) : 0;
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
    return move_memory(process, process_vm_readv, address, buffer, length);
}

bool weft_process_write(struct weft_process *process, uint64_t address, const void *data,
                        size_t length)
{
    return move_memory(process, process_vm_writev, address, (void *)data, length);
}

bool weft_thread_reply_descriptor(struct weft_thread *thread, int descriptor)
{
    alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof descriptor)] = {0};
    struct msghdr message = {.msg_control = control, .msg_controllen = sizeof control};
    struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(sizeof descriptor);
    memcpy(CMSG_DATA(rights), &descriptor, sizeof descriptor);
    bool sent = sendmsg(thread->process->host->courier[0], &message, MSG_DONTWAIT) >= 0;
    return weft_thread_reply(thread, sent ? 0 : -ENFILE);
}
