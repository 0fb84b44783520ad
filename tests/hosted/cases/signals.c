/* Signals and timers. */
#include <setjmp.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/time.h>

#include "tests/hosted/cases/case.h"

static volatile sig_atomic_t caught;
static sigjmp_buf escape;
static int ends[2];

static void count(int)
{
    caught++;
}

static void jump(int signal)
{
    siglongjmp(escape, signal);
}

static void handle(int signal, void (*handler)(int), int flags)
{
    caught = 0;
    CHECK(sigaction(signal, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL) ==
          0);
}

static sigset_t block(int signal)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, signal);
    CHECK(sigprocmask(SIG_BLOCK, &set, NULL) == 0);
    return set;
}

static void write_late(void)
{
    sleep(5);
    CHECK(write(ends[1], "x", 1) == 1);
}

CASE(interruptions)
{
    char byte;
    CHECK(pipe(ends) == 0);
    pid_t child = in_child(write_late);
    handle(SIGALRM, count, 0);
    alarm(1);
    FAILS_WITH(read(ends[0], &byte, 1), EINTR);
    alarm(1);
    struct timespec left;
    FAILS_WITH(nanosleep(&(struct timespec){3, 500 * MS}, &left), EINTR);
    CHECK(caught == 2 && left.tv_sec == 2);
    handle(SIGALRM, count, SA_RESTART);
    alarm(1);
    CHECK(read(ends[0], &byte, 1) == 1 && caught == 1 && status_of(child) == 0);
}

CASE(interval_timers)
{
    handle(SIGALRM, count, 0);
    int64_t start_ns = now_ns();
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{1, 0}, {1, 0}}, NULL) == 0);
    while (caught < 3) {
    }
    struct itimerval setting;
    CHECK(took(start_ns, 3000 * MS) && getitimer(ITIMER_REAL, &setting) == 0);
    CHECK(setting.it_interval.tv_sec == 1 && alarm(0) == 1);
}

static void post(union sigval value)
{
    CHECK(write(ends[1], &value.sival_int, sizeof(int)) == sizeof(int));
}

CASE(posix_timers)
{
    CHECK(pipe(ends) == 0);
    struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_value.sival_int = 42};
    event.sigev_notify_function = post;
    timer_t timer;
    int64_t start_ns = now_ns();
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    CHECK(timer_settime(timer, 0, &(struct itimerspec){.it_value = {2, 0}}, NULL) == 0);
    int value;
    CHECK(read(ends[0], &value, sizeof value) == sizeof value && value == 42);
    CHECK(took(start_ns, 2000 * MS) && timer_getoverrun(timer) == 0 && timer_delete(timer) == 0);
}

CASE(masks)
{
    handle(SIGUSR1, count, SA_RESETHAND);
    sigset_t set = block(SIGUSR1);
    sigset_t pending;
    CHECK(raise(SIGUSR1) == 0 && kill(getpid(), SIGCHLD) == 0 && sigpending(&pending) == 0);
    CHECK(caught == 0 && sigismember(&pending, SIGUSR1));
    sigemptyset(&pending);
    FAILS_WITH(sigsuspend(&pending), EINTR);
    CHECK(caught == 1 && signal(SIGUSR1, SIG_DFL) == SIG_DFL);
    FAILS_WITH(sigtimedwait(&set, NULL, &(struct timespec){1, 0}), EAGAIN);

    set = block(SIGRTMIN);
    siginfo_t info;
    for (int i = 0; i < 2; i++) {
        CHECK(sigqueue(getpid(), SIGRTMIN, (union sigval){.sival_int = i}) == 0);
    }
    for (int i = 0; i < 2; i++) {
        CHECK(sigwaitinfo(&set, &info) == SIGRTMIN && info.si_value.sival_int == i);
    }
}

static void nap(void)
{
    sleep(1);
}

CASE(signal_descriptors)
{
    sigset_t set = block(SIGCHLD);
    int descriptor = signalfd(-1, &set, 0);
    CHECK(signalfd(descriptor, &set, 0) == descriptor);
    pid_t child = in_child(nap);
    struct signalfd_siginfo info;
    CHECK(poll(&(struct pollfd){descriptor, POLLIN, 0}, 1, -1) == 1);
    CHECK(read(descriptor, &info, sizeof info) == sizeof info && (pid_t)info.ssi_pid == child);
    CHECK(poll(&(struct pollfd){descriptor, POLLIN, 0}, 1, 0) == 0 && status_of(child) == 0);
}

static void stop_self(void)
{
    CHECK(raise(SIGSTOP) == 0);
    _exit(4);
}

CASE(stopping)
{
    pid_t child = in_child(stop_self);
    int status;
    CHECK(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status));
    sleep(1);
    CHECK(waitpid(child, NULL, WNOHANG) == 0 && kill(child, SIGCONT) == 0);
    CHECK(status_of(child) == W_EXITCODE(4, 0));
}

CASE(handled_faults)
{
    static char stack[1 << 16];
    stack_t old;
    CHECK(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, &old) == 0);
    CHECK(sigaltstack(NULL, &old) == 0 && old.ss_sp == stack);
    handle(SIGSEGV, jump, SA_ONSTACK);
    volatile char *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    while (caught < 2) {
        if (sigsetjmp(escape, 1) == 0) {
            *page = 1;
            CHECK(false);
        }
        caught++;
    }
}

CASE(ignore_termination)
{
    (void)signal(SIGTERM, SIG_IGN);
}

CASE(wait_for_ever)
{
    for (;;) {
        pause();
    }
}
