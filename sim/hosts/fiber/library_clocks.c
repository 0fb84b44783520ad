/* Substitutes for the clocks and for sleeping. Processor time is simulated time too. */
#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/time.h>
#include <sys/times.h>
#include <time.h>
#include <unistd.h>

#include "sim/engine/verdict.h"
#include "sim/hosts/fiber/fiber.h"

#define NS_PER_S 1000000000ULL

/* Every run starts at 2020-01-01 00:00:00 UTC. */
#define EPOCH_NS (1577836800 * NS_PER_S)

static uint64_t origin_ns(clockid_t clock)
{
    return clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE || clock == CLOCK_TAI
               ? EPOCH_NS
               : 0;
}

static uint64_t wall_clock_ns(void)
{
    return EPOCH_NS + weft_fiber_read_clock_ns();
}
WEFT_SUBSTITUTE_SYMBOL(_ZNSt6chrono3_V212system_clock3nowEv, wall_clock_ns);
WEFT_SUBSTITUTE_SYMBOL(_ZNSt6chrono3_V212steady_clock3nowEv, weft_fiber_read_clock_ns);

static struct timespec timespec_of(uint64_t ns)
{
    return (struct timespec){(time_t)(ns / NS_PER_S), (long)(ns % NS_PER_S)};
}

int weft_library_clock_gettime(clockid_t clock, struct timespec *time)
{
    *time = timespec_of(origin_ns(clock) + weft_fiber_read_clock_ns());
    return 0;
}
WEFT_SUBSTITUTE(clock_gettime, weft_library_clock_gettime);

static int rank_timespec_get(struct timespec *time, int base)
{
    weft_library_clock_gettime(CLOCK_REALTIME, time);
    return base;
}
WEFT_SUBSTITUTE(timespec_get, rank_timespec_get);

struct timeval weft_timeval_of(uint64_t ns)
{
    return (struct timeval){(time_t)(ns / NS_PER_S), (suseconds_t)(ns % NS_PER_S / 1000)};
}

uint64_t weft_timeval_ns(struct timeval time)
{
    return (uint64_t)WEFT_MIN(time.tv_sec, UINT32_MAX) * NS_PER_S + (uint64_t)time.tv_usec * 1000;
}

uint64_t weft_timespec_ns(struct timespec time)
{
    return time.tv_sec < 0
               ? 0
               : (uint64_t)WEFT_MIN(time.tv_sec, UINT32_MAX) * NS_PER_S + (uint64_t)time.tv_nsec;
}

/* No run lasts from the origin of the other clocks to that of the wall clock. */
uint64_t weft_library_ns_until(const struct timespec *deadline)
{
    uint64_t ns = weft_timespec_ns(*deadline);
    ns -= ns >= EPOCH_NS ? EPOCH_NS : 0;
    return ns - WEFT_MIN(ns, weft_fiber_running->actor->engine->now_ns);
}

static int rank_gettimeofday(struct timeval *time, void *zone)
{
    if (zone) {
        *(struct timezone *)zone = (struct timezone){0};
    }
    *time = weft_timeval_of(wall_clock_ns());
    return 0;
}
WEFT_SUBSTITUTE(gettimeofday, rank_gettimeofday);

static time_t rank_time(time_t *result)
{
    time_t now = weft_timeval_of(wall_clock_ns()).tv_sec;
    return result ? *result = now : now;
}
WEFT_SUBSTITUTE(time, rank_time);

static clock_t rank_clock(void)
{
    return (clock_t)(weft_fiber_read_clock_ns() / (NS_PER_S / CLOCKS_PER_SEC));
}
WEFT_SUBSTITUTE(clock, rank_clock);

static clock_t rank_times(struct tms *usage)
{
    clock_t ticks =
        (clock_t)(weft_fiber_read_clock_ns() / (NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK)));
    if (usage) {
        *usage = (struct tms){.tms_utime = ticks};
    }
    return ticks;
}
WEFT_SUBSTITUTE(times, rank_times);

static int rank_getrusage(int who, struct rusage *usage)
{
    *usage = (struct rusage){
        .ru_utime = weft_timeval_of(who == RUSAGE_CHILDREN ? 0 : weft_fiber_read_clock_ns())};
    return 0;
}
WEFT_SUBSTITUTE_SYMBOL(getrusage, rank_getrusage);

static double rank_omp_get_wtime(void)
{
    return (double)weft_fiber_read_clock_ns() / NS_PER_S;
}
WEFT_SUBSTITUTE_SYMBOL(omp_get_wtime, rank_omp_get_wtime);

/* Returns -1 with errno set if a signal handler cut it short. */
static int sleep_ns(uint64_t duration_ns)
{
    return weft_library_fail_with(weft_fiber_sleep(duration_ns) == 0 ? 0 : EINTR);
}

static int rank_clock_nanosleep(clockid_t, int flags, const struct timespec *time,
                                struct timespec *rest)
{
    if (time->tv_sec < 0 || (uint64_t)time->tv_nsec >= NS_PER_S) {
        return EINVAL;
    }
    uint64_t left_ns = weft_fiber_sleep(flags & TIMER_ABSTIME ? weft_library_ns_until(time)
                                                              : weft_timespec_ns(*time));
    if (left_ns > 0 && rest && !(flags & TIMER_ABSTIME)) {
        *rest = timespec_of(left_ns);
    }
    return left_ns > 0 ? EINTR : 0;
}
WEFT_SUBSTITUTE(clock_nanosleep, rank_clock_nanosleep);

static int rank_nanosleep(const struct timespec *duration, struct timespec *rest)
{
    return weft_library_fail_with(rank_clock_nanosleep(CLOCK_MONOTONIC, 0, duration, rest));
}
WEFT_SUBSTITUTE(nanosleep, rank_nanosleep);
WEFT_SUBSTITUTE_SYMBOL(thrd_sleep, rank_nanosleep);

static unsigned rank_sleep(unsigned seconds)
{
    return (unsigned)(weft_fiber_sleep(seconds * NS_PER_S) / NS_PER_S);
}
WEFT_SUBSTITUTE(sleep, rank_sleep);

static int rank_usleep(useconds_t microseconds)
{
    return sleep_ns(microseconds * 1000ULL);
}
WEFT_SUBSTITUTE(usleep, rank_usleep);

static int rank_sched_yield(void)
{
    return sleep_ns(0);
}
WEFT_SUBSTITUTE(sched_yield, rank_sched_yield);

static int rank_pause(void)
{
    return sleep_ns(WEFT_FIBER_FOR_EVER_NS);
}
WEFT_SUBSTITUTE(pause, rank_pause);

/* With no descriptors, these two are ways to sleep. */
static int rank_poll(struct pollfd *descriptors, nfds_t count, int timeout_ms)
{
    return count == 0 && timeout_ms >= 0 ? sleep_ns((uint64_t)timeout_ms * 1000000)
                                         : poll(descriptors, count, timeout_ms);
}
WEFT_SUBSTITUTE(poll, rank_poll);

static int rank_select(int count, fd_set *readable, fd_set *writable, fd_set *exceptional,
                       struct timeval *timeout)
{
    if (count > 0 || !timeout) {
        return select(count, readable, writable, exceptional, timeout);
    }
    return sleep_ns(weft_timeval_ns(*timeout));
}
WEFT_SUBSTITUTE(select, rank_select);
