/* Substitutes for signal handlers, masks and timers. A rank gets only the signals that it causes.
 */
#include "sim/hosts/fiber/library_signals.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#include "sim/engine/verdict.h"
#include "sim/hosts/fiber/crash.h"

/* By the number that setitimer takes. Processor time is simulated time, so all three count that. */
static const int timer_signals[] = {
    [ITIMER_REAL] = SIGALRM, [ITIMER_VIRTUAL] = SIGVTALRM, [ITIMER_PROF] = SIGPROF};

struct timer {
    uint64_t due_ns; /* 0 unless it is running. */
    uint64_t interval_ns;
};

struct weft_signals {
    struct sigaction actions[NSIG];
    sigset_t blocked;
    sigset_t pending;
    struct timer timers[WEFT_COUNT_OF(timer_signals)];
};

static struct weft_signals *signals(void)
{
    return WEFT_LIBRARY_STATE(signals);
}

static uint64_t now_ns(void)
{
    return weft_fiber_running->actor->engine->now_ns;
}

bool weft_signals_handle(siginfo_t *info, void *context)
{
    struct weft_library *library = &weft_fiber_running->library;
    struct sigaction *installed =
        library->signals ? &library->signals->actions[info->si_signo] : NULL;
    if (!installed || installed->sa_handler == SIG_DFL || installed->sa_handler == SIG_IGN) {
        return false;
    }
    struct sigaction action = *installed;
    if ((unsigned)action.sa_flags & SA_RESETHAND) {
        *installed = (struct sigaction){.sa_handler = SIG_DFL};
    }
    library->signals_handled++;
    library->interruptions += !(action.sa_flags & SA_RESTART);
    if (action.sa_flags & SA_SIGINFO) {
        action.sa_sigaction(info->si_signo, info, context);
    } else {
        action.sa_handler(info->si_signo);
    }
    return true;
}

/* By signal(7). Nothing could continue a rank that had stopped, so none does. */
static bool is_fatal(int signal)
{
    static const char harmless[] = {SIGCHLD, SIGURG,  SIGWINCH, SIGCONT,
                                    SIGSTOP, SIGTSTP, SIGTTIN,  SIGTTOU};
    return !memchr(harmless, signal, sizeof harmless);
}

static void deliver(int signal)
{
    struct weft_signals *own = signals();
    if (signal != SIGKILL && sigismember(&own->blocked, signal)) {
        sigaddset(&own->pending, signal);
    } else if (own->actions[signal].sa_handler != SIG_IGN &&
               !weft_signals_handle(&(siginfo_t){.si_signo = signal}, &(ucontext_t){0}) &&
               is_fatal(signal)) {
        weft_crash_by(signal);
    }
}

static int rank_raise(int signal)
{
    if (weft_fiber_running->library.forked || signal <= 0 || signal >= NSIG) {
        return raise(signal);
    }
    deliver(signal);
    return 0;
}
WEFT_SUBSTITUTE(raise, rank_raise);

static int rank_kill(pid_t pid, int signal)
{
    return pid == weft_library_pid() ? rank_raise(signal) : kill(pid, signal);
}
WEFT_SUBSTITUTE(kill, rank_kill);

/* Children and pipes are real, so what the kernel says of them can only go to the whole process. */
static bool is_real(int signal)
{
    return weft_fiber_running->library.forked || signal == SIGCHLD || signal == SIGPIPE;
}

static int rank_sigaction(int signal, const struct sigaction *action, struct sigaction *previous)
{
    if (is_real(signal)) {
        weft_fiber_running->fibers->engine->verdict->spoils_process |= action != NULL;
        return sigaction(signal, action, previous);
    }
    if (signal <= 0 || signal >= NSIG || (action && (signal == SIGKILL || signal == SIGSTOP))) {
        return weft_library_fail_with(EINVAL);
    }
    struct sigaction *installed = &signals()->actions[signal];
    struct sigaction before = *installed;
    *installed = action ? *action : before;
    if (previous) {
        *previous = before;
    }
    return 0;
}
WEFT_SUBSTITUTE(sigaction, rank_sigaction);

static sighandler_t install(int signal, sighandler_t handler, int flags)
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = flags};
    return rank_sigaction(signal, &action, &action) == 0 ? action.sa_handler : SIG_ERR;
}

static sighandler_t rank_signal(int signal, sighandler_t handler)
{
    return install(signal, handler, SA_RESTART);
}
WEFT_SUBSTITUTE(signal, rank_signal);

/* What `signal` means to a program that was compiled as strict ISO C. */
static sighandler_t rank_sysv_signal(int signal, sighandler_t handler)
{
    return install(signal, handler, (int)(SA_RESETHAND | SA_NODEFER));
}
WEFT_SUBSTITUTE(__sysv_signal, rank_sysv_signal);

static int rank_pthread_sigmask(int how, const sigset_t *set, sigset_t *previous)
{
    if (weft_fiber_running->library.forked) {
        return pthread_sigmask(how, set, previous);
    }
    if (set && how != SIG_BLOCK && how != SIG_UNBLOCK && how != SIG_SETMASK) {
        return EINVAL;
    }
    struct weft_signals *own = signals();
    sigset_t before = own->blocked;
    for (int signal = 1; set && signal < NSIG; signal++) {
        bool listed = sigismember(set, signal) == 1;
        if (listed || how == SIG_SETMASK) {
            (listed && how != SIG_UNBLOCK ? sigaddset : sigdelset)(&own->blocked, signal);
        }
    }
    if (previous) {
        *previous = before;
    }
    for (int signal = 1; signal < NSIG; signal++) {
        if (sigismember(&own->pending, signal) == 1) {
            sigdelset(&own->pending, signal);
            deliver(signal);
        }
    }
    return 0;
}
WEFT_SUBSTITUTE(pthread_sigmask, rank_pthread_sigmask);

static int rank_sigprocmask(int how, const sigset_t *set, sigset_t *previous)
{
    return rank_pthread_sigmask(how, set, previous) == 0 ? 0 : weft_library_fail_with(EINVAL);
}
WEFT_SUBSTITUTE(sigprocmask, rank_sigprocmask);

uint64_t weft_signals_due_ns(const struct weft_fiber *fiber)
{
    const struct weft_signals *own = fiber->library.signals;
    uint64_t due_ns = WEFT_NEVER;
    for (size_t i = 0; own && i < WEFT_COUNT_OF(own->timers); i++) {
        due_ns = own->timers[i].due_ns ? WEFT_MIN(due_ns, own->timers[i].due_ns) : due_ns;
    }
    return due_ns;
}

void weft_signals_expire(void)
{
    struct weft_signals *own = weft_fiber_running->library.signals;
    for (size_t i = 0; own && i < WEFT_COUNT_OF(own->timers); i++) {
        struct timer *timer = &own->timers[i];
        if (timer->due_ns != 0 && timer->due_ns <= now_ns()) {
            timer->due_ns = timer->interval_ns ? now_ns() + timer->interval_ns : 0;
            deliver(timer_signals[i]);
        }
    }
}

static int rank_setitimer(__itimer_which_t which, const struct itimerval *wanted,
                          struct itimerval *previous)
{
    if (weft_fiber_running->library.forked) {
        return setitimer(which, wanted, previous);
    }
    if ((size_t)which >= WEFT_COUNT_OF(timer_signals)) {
        return weft_library_fail_with(EINVAL);
    }
    struct timer *timer = &signals()->timers[which];
    struct timer before = *timer;
    if (wanted) {
        uint64_t delay_ns = weft_timeval_ns(wanted->it_value);
        *timer = (struct timer){delay_ns ? now_ns() + delay_ns : 0,
                                weft_timeval_ns(wanted->it_interval)};
        weft_fiber_attend();
    }
    if (previous) {
        previous->it_interval = weft_timeval_of(before.interval_ns);
        previous->it_value = weft_timeval_of(before.due_ns - WEFT_MIN(before.due_ns, now_ns()));
    }
    return 0;
}
WEFT_SUBSTITUTE(setitimer, rank_setitimer);

static int rank_getitimer(__itimer_which_t which, struct itimerval *current)
{
    return weft_fiber_running->library.forked ? getitimer(which, current)
                                              : rank_setitimer(which, NULL, current);
}
WEFT_SUBSTITUTE(getitimer, rank_getitimer);

static unsigned rank_alarm(unsigned seconds)
{
    struct itimerval timer = {.it_value.tv_sec = seconds};
    rank_setitimer(ITIMER_REAL, &timer, &timer);
    return (unsigned)timer.it_value.tv_sec + (timer.it_value.tv_usec > 0);
}
WEFT_SUBSTITUTE(alarm, rank_alarm);
