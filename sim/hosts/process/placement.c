/*
 * Chooses the real processors. This affects nothing but speed.
 *
 * Waking a thread on another core costs ten times as much as on one's own, so the simulator and
 * its guests normally share one. Now and then the simulator lets the kernel move it. If it lands on
 * another core, that core was idle: it stays there, and both sides poll their shared memory instead
 * of sleeping. As soon as either has to wait for a processor, the guests join the simulator again.
 * An explored run never takes a second core, which another seed would put to better use; its guests
 * just follow the simulator. Either way, runs that began on the same core drift apart.
 *
 * On a shared core, yielding is cheaper than sleeping and waking, unless a stranger wants the core
 * too and takes a whole time slice at each yield.
 */
#include <time.h>

#include "sim/hosts/process/parts.h"

enum {
    EXCHANGES_PER_LOOK = 64,
    EXCHANGES_UNPINNED = 6,
    WINDOW_NS = 1000000,
    LEAST_REST_NS = 2000000,
    MOST_REST_NS = 128000000,
    SLOW_YIELD_NS = 500000,
    SLOW_YIELD_PENALTY = 32,
    MOST_PENALTY_NS = 1000000000,
};

/* These span runs, since each may be shorter than a rest. */
static int64_t next_try_ns;
static int64_t next_yield_ns;
static int64_t rest_ns = LEAST_REST_NS;

static int64_t read_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static void pin(pid_t thread, int cpu)
{
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(cpu, &only);
    sched_setaffinity(thread, sizeof only, &only);
}

static void gather(struct weft_placement *placement)
{
    placement->apart = false;
    placement->guest_cpu = sched_getcpu();
    pin(0, placement->guest_cpu);
}

void weft_placement_begin(struct weft_placement *placement, bool frugal)
{
    placement->frugal = frugal;
    sched_getaffinity(0, sizeof placement->allowed, &placement->allowed);
    gather(placement);
}

void weft_placement_end(struct weft_placement *placement)
{
    sched_setaffinity(0, sizeof placement->allowed, &placement->allowed);
}

static void rest(void)
{
    next_try_ns = read_ns(CLOCK_MONOTONIC) + rest_ns;
    rest_ns = WEFT_MIN(2 * rest_ns, (int64_t)MOST_REST_NS);
}

static void open_window(struct weft_placement *placement)
{
    placement->window_ns = read_ns(CLOCK_MONOTONIC);
    placement->window_cpu_ns = read_ns(CLOCK_THREAD_CPUTIME_ID);
}

static void review_window(struct weft_placement *placement)
{
    int64_t passed_ns = read_ns(CLOCK_MONOTONIC) - placement->window_ns;
    if (passed_ns < WINDOW_NS) {
        return;
    }
    if (read_ns(CLOCK_THREAD_CPUTIME_ID) - placement->window_cpu_ns < passed_ns / 2) {
        gather(placement);
        rest();
    } else {
        rest_ns = WEFT_MAX(rest_ns - passed_ns, (int64_t)LEAST_REST_NS);
        open_window(placement);
    }
}

static void review_move(struct weft_placement *placement)
{
    int cpu = sched_getcpu();
    bool moved = cpu != placement->guest_cpu;
    placement->unpinned = moved ? 0 : placement->unpinned - 1;
    if (moved && !placement->frugal) {
        placement->apart = true;
        pin(0, cpu);
        open_window(placement);
    } else if (placement->unpinned == 0) {
        gather(placement);
        rest();
    }
}

enum weft_manner weft_placement_prepare(struct weft_placement *placement,
                                        struct weft_thread *thread)
{
    int64_t now_ns = placement->exchange_ns = read_ns(CLOCK_MONOTONIC);
    bool look = ++placement->exchanges % EXCHANGES_PER_LOOK == 0;
    if (placement->unpinned > 0) {
        review_move(placement);
    } else if (look && placement->apart) {
        review_window(placement);
    } else if (look && now_ns >= next_try_ns) {
        placement->unpinned = EXCHANGES_UNPINNED;
        weft_placement_end(placement);
    }
    if (thread->cpu != placement->guest_cpu) {
        thread->cpu = placement->guest_cpu;
        pin(thread->real_tid, thread->cpu);
    }
    if (placement->apart) {
        return WEFT_BY_POLLING;
    }
    /* The kernel moves only a thread that sleeps. */
    return placement->unpinned > 0 || now_ns < next_yield_ns || thread->process->loading
               ? WEFT_BY_SLEEPING
               : WEFT_BY_YIELDING;
}

void weft_placement_review_yield(const struct weft_placement *placement)
{
    int64_t now_ns = read_ns(CLOCK_MONOTONIC);
    int64_t taken_ns = now_ns - placement->exchange_ns;
    if (taken_ns > SLOW_YIELD_NS) {
        next_yield_ns = now_ns + WEFT_MIN(SLOW_YIELD_PENALTY * taken_ns, (int64_t)MOST_PENALTY_NS);
    }
}
