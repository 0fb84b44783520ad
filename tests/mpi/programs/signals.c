/* Signal handlers, masks and timers, which are each rank's own and keep simulated time. */
#include "cases.h"

#include <assert.h>
#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static volatile sig_atomic_t caught;

static void count(int)
{
    caught++;
}

CASE(handlers)
{
    assert(signal(SIGUSR1, rank == 0 ? SIG_IGN : count) == SIG_DFL);
    assert(signal(SIGKILL, count) == SIG_ERR && errno == EINVAL);
    MPI_Barrier(WORLD);
    assert(raise(SIGUSR1) == 0 && kill(getpid(), SIGUSR1) == 0 && raise(SIGWINCH) == 0);
    assert(caught == (rank == 0 ? 0 : 2));

    struct sigaction once = {.sa_handler = count, .sa_flags = (int)SA_RESETHAND};
    assert(sigaction(SIGTERM, &once, NULL) == 0 && raise(SIGTERM) == 0);
    assert(sigaction(SIGTERM, NULL, &once) == 0 && once.sa_handler == SIG_DFL);
}

CASE(masks)
{
    sigset_t set;
    sigset_t before;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR2);
    (void)signal(SIGUSR2, count);
    assert(sigprocmask(rank == 0 ? SIG_BLOCK : SIG_UNBLOCK, &set, &before) == 0);
    MPI_Barrier(WORLD);
    assert(raise(SIGUSR2) == 0 && caught == (rank != 0));
    assert(sigprocmask(SIG_SETMASK, &before, NULL) == 0 && caught == 1);
    assert(sigprocmask(-1, &set, NULL) == -1 && errno == EINVAL);
}

CASE(alarms)
{
    (void)signal(SIGALRM, count);
    assert(alarm(50) == 0 && alarm((unsigned)rank + 1) == 50);
    struct timespec rest;
    assert(nanosleep(&(struct timespec){10, 0}, &rest) == -1 && errno == EINTR);
    assert(caught == 1 && rest.tv_sec == 9 - rank && (int)MPI_Wtime() == rank + 1);
    alarm(1);
    assert(pause() == -1 && caught == 2);
    MPI_Barrier(WORLD);

    /* A timer also fires while the rank waits in MPI. */
    struct itimerval timer = {{1, 0}, {0, 500000}};
    assert(setitimer(ITIMER_REAL, &timer, NULL) == 0);
    if (rank == 0) {
        assert(alarm(0) == 1 && sleep(5) == 0);
    }
    MPI_Barrier(WORLD);
    assert(caught == (rank == 0 ? 2 : 7));
    assert(getitimer(ITIMER_REAL, &timer) == 0 && timer.it_interval.tv_sec == (rank != 0));
}

CASE(watchdog)
{
    alarm(30);
    MPI_Recv(NULL, 0, MPI_INT, (rank + 1) % size, 0, WORLD, MPI_STATUS_IGNORE);
}

static void unprotect(int signal, siginfo_t *info, void *)
{
    count(signal);
    mprotect(info->si_addr, 1, PROT_READ);
}

/* Rank 1 has no handler. */
CASE(faults)
{
    const volatile char *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (rank == 0) {
        struct sigaction action = {.sa_sigaction = unprotect, .sa_flags = SA_SIGINFO};
        assert(sigaction(SIGSEGV, &action, NULL) == 0 && *page == 0 && caught == 1);
        printf("mended\n");
    }
    MPI_Barrier(WORLD);
    assert(rank != 1 || *page == 0);
}
