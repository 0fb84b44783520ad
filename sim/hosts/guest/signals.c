/*
 * Virtual signals. The kernel never delivers one to a program: the simulator queues it, and its
 * handler is called as a function when the thread next returns from this library.
 */
#include <sys/signalfd.h>

#include "sim/hosts/guest/guest.h"

#define UNBLOCKABLE (WEFT_SIGNAL_BIT(SIGKILL) | WEFT_SIGNAL_BIT(SIGSTOP))

static bool has_handler(const struct weft_guest_action *action)
{
    return action->handler != (uintptr_t)SIG_DFL && action->handler != (uintptr_t)SIG_IGN;
}

void guest_signals_reset(void)
{
    for (int signal = 1; signal <= WEFT_SIGNALS; signal++) {
        struct weft_guest_action *action = &guest_self.process->actions[signal];
        *action = (struct weft_guest_action){.handler = has_handler(action) ? 0 : action->handler};
    }
}

bool guest_signal_restarts(void)
{
    uint64_t due = guest_signals_due();
    if (!due) {
        return true;
    }
    const struct weft_guest_action *action = &guest_self.process->actions[__builtin_ctzll(due) + 1];
    return !has_handler(action) || (action->flags & SA_RESTART);
}

void guest_handle_signal(siginfo_t *info, ucontext_t *context)
{
    int signal = info->si_signo;
    struct weft_guest_action *kept = &guest_self.process->actions[signal];
    struct weft_guest_action action = *kept;
    if (!has_handler(&action)) {
        if (!action.handler && !(WEFT_SIGNAL_BIT(signal) & WEFT_IGNORED_BY_DEFAULT)) {
            guest_die(info);
        }
        return;
    }
    if (action.flags & SA_RESETHAND) {
        kept->handler = (uintptr_t)SIG_DFL;
    }
    uint64_t during = guest_self.channel->blocked_signals | action.mask |
                      (action.flags & SA_NODEFER ? 0 : WEFT_SIGNAL_BIT(signal));
    uint64_t before = guest_swap_mask(&during);
    guest_busy();
    ((void (*)(int, siginfo_t *, void *))action.handler)(signal, info, context);
    guest_swap_mask(&before);
}

/* Kept out of line, so that only a thread with a signal to handle needs this much stack. */
__attribute__((noinline)) static void deliver_next(ucontext_t *context)
{
    ucontext_t blank = {0};
    if (GUEST_ASK(TAKE_SIGNAL, guest_signals_due()) > 0) {
        siginfo_t info = guest_self.channel->signal;
        guest_handle_signal(&info, context ? context : &blank);
    }
}

void guest_deliver_signals(ucontext_t *context)
{
    while (guest_signals_due()) {
        deliver_next(context);
    }
}

uint64_t guest_swap_mask(const uint64_t *mask)
{
    uint64_t old = guest_self.channel->blocked_signals;
    if (mask) {
        guest_self.channel->blocked_signals = *mask & ~UNBLOCKABLE;
    }
    return old;
}

long guest_restore_mask(uint64_t old, long result)
{
    if (result == -EINTR && old != guest_self.channel->blocked_signals) {
        guest_deliver_signals(NULL);
    }
    guest_swap_mask(&old);
    return result;
}

static long set_action(struct guest_trap *trap)
{
    int signal = (int)trap->args[0];
    const struct weft_guest_action *wanted = (void *)trap->args[1];
    if (signal < 1 || signal > WEFT_SIGNALS ||
        (wanted && (WEFT_SIGNAL_BIT(signal) & UNBLOCKABLE))) {
        return -EINVAL;
    }
    struct weft_guest_action old = guest_self.process->actions[signal];
    if (wanted) {
        guest_self.process->actions[signal] = *wanted;
    }
    if (trap->args[2]) {
        *(struct weft_guest_action *)trap->args[2] = old;
    }
    return 0;
}

GUEST_HANDLES(rt_sigaction, set_action);

static long set_mask(struct guest_trap *trap)
{
    uint64_t old = guest_swap_mask(NULL);
    if (trap->args[1]) {
        int how = (int)trap->args[0];
        uint64_t set = *(const uint64_t *)trap->args[1];
        if (how != SIG_BLOCK && how != SIG_UNBLOCK && how != SIG_SETMASK) {
            return -EINVAL;
        }
        set = how == SIG_BLOCK ? old | set : how == SIG_UNBLOCK ? old & ~set : set;
        guest_swap_mask(&set);
    }
    if (trap->args[2]) {
        *(uint64_t *)trap->args[2] = old;
    }
    return 0;
}

GUEST_HANDLES(rt_sigprocmask, set_mask);

static long list_pending(struct guest_trap *trap)
{
    guest_sync(guest_poll_identity(trap->number, 0));
    guest_idle(guest_poll_identity(trap->number, 0), GUEST_TRAPPED);
    *(uint64_t *)trap->args[0] = guest_self.channel->pending_signals & guest_swap_mask(NULL);
    return 0;
}

GUEST_HANDLES(rt_sigpending, list_pending);

static long suspend(struct guest_trap *trap)
{
    uint64_t old = guest_swap_mask(trap->number == SYS_pause ? NULL : (void *)trap->args[0]);
    return guest_restore_mask(old, GUEST_ACT(SLEEP, WEFT_NO_DEADLINE, 0));
}

GUEST_HANDLES(pause, suspend);
GUEST_HANDLES(rt_sigsuspend, suspend);

static long await_signal(struct guest_trap *trap)
{
    uint64_t set = *(const uint64_t *)trap->args[0];
    int64_t deadline_ns = guest_deadline((void *)trap->args[2], -1);
    if (deadline_ns < 0) {
        return deadline_ns;
    }
    long result = GUEST_ACT(SLEEP, deadline_ns, set);
    long signal = GUEST_ASK(TAKE_SIGNAL, set);
    if (signal <= 0) {
        return result < 0 ? result : -EAGAIN;
    }
    if (trap->args[1]) {
        *(siginfo_t *)trap->args[1] = guest_self.channel->signal;
    }
    return signal;
}

GUEST_HANDLES(rt_sigtimedwait, await_signal);

static long create_signalfd(struct guest_trap *trap)
{
    uint64_t set = *(const uint64_t *)trap->args[1];
    long flags = trap->number == SYS_signalfd4 ? trap->args[3] : 0;
    if ((int)trap->args[0] == -1) {
        return guest_receive_descriptor(GUEST_ASK(SIGNALFD, 0, set), flags & SFD_CLOEXEC,
                                        flags & SFD_NONBLOCK);
    }
    struct guest_file file = guest_file_of(trap->args[0]);
    long result = file.role == WEFT_ROLE_NOTIFIER ? GUEST_ASK(SIGNALFD, file.inode, set) : -EINVAL;
    return result < 0 ? result : file.descriptor;
}

GUEST_HANDLES(signalfd, create_signalfd);
GUEST_HANDLES(signalfd4, create_signalfd);

static long send_signal(int pid, int thread, int signal, int code, const siginfo_t *given)
{
    if (signal < 0 || signal > WEFT_SIGNALS) {
        return -EINVAL;
    }
    siginfo_t info = {.si_code = code};
    info.si_pid = guest_self.process->pid;
    info.si_uid = (uid_t)REAL(getuid, 0);
    guest_self.channel->signal = given ? *given : info;
    guest_self.channel->signal.si_signo = signal;
    return GUEST_ACT(KILL, pid, thread);
}

void guest_raise(int signal)
{
    send_signal(guest_self.process->pid, guest_self.channel->tid, signal, SI_USER, NULL);
}

static long kill_call(struct guest_trap *trap)
{
    int first = (int)trap->args[0];
    int second = (int)trap->args[1];
    switch (trap->number) {
    case SYS_kill:
        return send_signal(first, 0, second, SI_USER, NULL);
    case SYS_rt_sigqueueinfo:
        return send_signal(first, 0, second, 0, (void *)trap->args[2]);
    case SYS_tkill:
        return send_signal(guest_self.process->pid, first, second, SI_TKILL, NULL);
    case SYS_tgkill:
        return send_signal(first, second, (int)trap->args[2], SI_TKILL, NULL);
    default:
        return send_signal(first, second, (int)trap->args[2], 0, (void *)trap->args[3]);
    }
}

GUEST_HANDLES(kill, kill_call);
GUEST_HANDLES(tkill, kill_call);
GUEST_HANDLES(tgkill, kill_call);
GUEST_HANDLES(rt_sigqueueinfo, kill_call);
GUEST_HANDLES(rt_tgsigqueueinfo, kill_call);
