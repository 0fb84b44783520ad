/* Time, randomness and identity. */
#include <sched.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/times.h>
#include <x86intrin.h>

#include "tests/hosted/cases/case.h"

CASE(sleeps)
{
    int64_t start_ns = now_ns();
    sleep(100);
    CHECK(took(start_ns, 100000 * MS));
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec += 2;
    CHECK(clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &until, NULL) == 0);
    CHECK(poll(NULL, 0, 1000) == 0);
    struct timeval timeout = {1, 0};
    CHECK(select(0, NULL, NULL, NULL, &timeout) == 0 && timeout.tv_sec == 0);
    CHECK(took(start_ns, 104000 * MS));
    FAILS_WITH(nanosleep(&(struct timespec){0, -1}, NULL), EINVAL);
}

CASE(clocks_agree)
{
    int64_t start_ns = now_ns();
    unsigned cpu;
    uint64_t cycles = __rdtsc();
    time_t seconds = time(NULL);
    clock_t ticks = times(&(struct tms){0});
    struct timeval before;
    struct timeval after;
    gettimeofday(&before, NULL);
    sleep(10);
    CHECK(syscall(SYS_gettimeofday, &after, NULL) == 0 && after.tv_sec - before.tv_sec == 10);
    CHECK(syscall(SYS_time, NULL) - seconds == 10 && (times(NULL) - ticks) / 100 == 10);
    CHECK((__rdtscp(&cpu) - cycles) / (1000 * MS) == 10 && took(start_ns, 10000 * MS));
    struct timespec raw;
    CHECK(syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &raw) == 0);
    CHECK(raw.tv_sec == now_ns() / (1000 * MS));
    FAILS_WITH(clock_gettime(99, &raw), EINVAL);
    FAILS_WITH(clock_settime(CLOCK_REALTIME, &raw), EPERM);
}

CASE(busy_waits)
{
    int64_t start_ns = now_ns();
    while (now_ns() - start_ns < 300 * MS) {
    }
    for (uint64_t end = __rdtsc() + 20 * MS; __rdtsc() < end;) {
    }
    while (now_ns() - start_ns < 1000 * MS) {
        sched_yield();
    }
    CHECK(took(start_ns, 1000 * MS));
}

CASE(timestamps_are_cheap)
{
    int64_t start_ns = now_ns();
    for (int64_t i = 0, last_ns = start_ns; i < 10000; i++) {
        int64_t ns = now_ns();
        CHECK(ns > last_ns);
        last_ns = ns;
    }
    CHECK(now_ns() - start_ns < 20 * MS);
}

CASE(timer_descriptors)
{
    int timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    int64_t start_ns = now_ns();
    struct itimerspec setting = {{1, 0}, {1, 0}};
    CHECK(timerfd_settime(timer, 0, &setting, NULL) == 0);
    uint64_t count;
    CHECK(read(timer, &count, sizeof count) == sizeof count && count == 1);
    CHECK(took(start_ns, 1000 * MS));
    usleep(3300000);
    CHECK(read(timer, &count, sizeof count) == sizeof count && count == 3);
    CHECK(timerfd_gettime(timer, &setting) == 0 && setting.it_interval.tv_sec == 1);

    int watcher = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    CHECK(epoll_ctl(watcher, EPOLL_CTL_ADD, timer, &event) == 0);
    CHECK(epoll_wait(watcher, &event, 1, -1) == 1 && took(start_ns, 5000 * MS));
    CHECK(timerfd_settime(timer, 0, &(struct itimerspec){0}, NULL) == 0);
    CHECK(epoll_wait(watcher, &event, 1, 5000) == 0);
    close(timer);
    CHECK(timerfd_create(CLOCK_REALTIME, 0) == timer);
}

/* Prints all that could differ between two runs. */
CASE(observe)
{
    uint64_t random[2];
    CHECK(getrandom(&random[0], sizeof *random, 0) == sizeof *random);
    CHECK(read(open("/dev/urandom", O_RDONLY), &random[1], sizeof *random) == sizeof *random);
    char host[64];
    CHECK(gethostname(host, sizeof host) == 0);
    struct rusage usage;
    struct sysinfo system;
    cpu_set_t cpus;
    CHECK(getrusage(RUSAGE_SELF, &usage) == 0 && sysinfo(&system) == 0);
    CHECK(sched_getaffinity(0, sizeof cpus, &cpus) == 0);
    CHECK(sched_setaffinity(0, sizeof cpus, &cpus) == 0);
    printf("host %s\nrandom %lx %lx %x\n", host, random[0], random[1], arc4random());
    printf("ids %d %d %d %d %d\n", getpid(), getppid(), gettid(), getpgrp(), getsid(0));
    printf("time %ld %ld %llu %ld %ld %ld\n", time(NULL), now_ns(), __rdtsc(), clock(),
           usage.ru_utime.tv_usec, system.uptime);
    printf("cpus %d %ld %d\n", CPU_COUNT(&cpus), sysconf(_SC_NPROCESSORS_ONLN), sched_getcpu());
}
