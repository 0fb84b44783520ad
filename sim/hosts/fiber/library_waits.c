/*
 * Substitutes for waits on locks and the like. A rank takes its deadlines from the simulated
 * clocks, so the kernel would end a timed wait at once, or hold up the simulator until that real
 * time. And a rank that blocked would hold up the one that is to release it.
 */
#include "sim/hosts/fiber/library_waits.h"

#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/single_threaded.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <threads.h>
#include <unistd.h>

#include "sim/engine/verdict.h"
#include "sim/hosts/fiber/fiber.h"

enum { FIRST_NAP_NS = 1000, REAL_PAUSE_NS = 100000 };

/* How glibc marks PTHREAD_PROCESS_SHARED, which no call reports. */
enum { MUTEX_KIND_SHARED = 128, CONDITION_WREFS_SHARED = 1 };

/* Gives 0 or an errno value, which is ETIMEDOUT if it would have to wait. */
typedef int attempt(void *object);

/*
 * Returns the outcome of the last attempt, or EINTR if a signal handler may end the wait.
 * It keeps trying, since another rank may share the object.
 */
static int await(attempt *try, void *object, uint64_t left_ns, bool interruptible)
{
    int error;
    for (uint64_t nap_ns = FIRST_NAP_NS; (error = try(object)) == ETIMEDOUT && left_ns > 0;
         nap_ns *= 2) {
        nap_ns = WEFT_MIN(nap_ns, left_ns);
        uint64_t unslept_ns = weft_fiber_sleep(nap_ns);
        if (unslept_ns > 0 && interruptible) {
            return EINTR;
        }
        left_ns -= nap_ns - WEFT_MIN(unslept_ns, nap_ns);
    }
    return error;
}

/* Among real threads, the caller may be one that cannot hand over to the simulator. */
static bool must_block(void)
{
    return !__libc_single_threaded || !weft_fiber_running || !weft_fiber_can_wait();
}

/*
 * Lets other ranks run, and real time pass too if a child of some rank's may be the one to end the
 * wait. Returns whether a signal has interrupted it.
 */
static bool let_others_act(void)
{
    const struct weft_fiber *fiber = weft_fiber_running;
    if (waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT) == 0) {
        weft_verdict_inexact(fiber->actor->engine,
                             "%s waited on shared memory while a child process ran",
                             fiber->actor->name);
        nanosleep(&(struct timespec){.tv_nsec = REAL_PAUSE_NS}, NULL);
    }
    unsigned interruptions = fiber->library.interruptions;
    weft_fiber_pause();
    return fiber->library.interruptions != interruptions;
}

/* As await, without a deadline. If the object may be `shared`, those who wait already go first. */
static int await_for_ever(attempt *try, void *object, bool shared, bool interruptible)
{
    struct weft_fiber *fiber = weft_fiber_running;
    if (shared && fiber->fibers->lock_waiters > 0) {
        weft_fiber_give_way();
    }
    uint32_t polls_in_vain = fiber->polls_in_vain;
    fiber->fibers->lock_waiters++;
    int error;
    for (bool interrupted = false; (error = try(object)) == ETIMEDOUT && !interrupted;) {
        interrupted = let_others_act() && interruptible;
    }
    fiber->fibers->lock_waiters--;
    fiber->polls_in_vain = polls_in_vain;
    return error == ETIMEDOUT ? EINTR : error;
}

static int try_semaphore(void *semaphore)
{
    return sem_trywait(semaphore) == 0 ? 0 : errno == EAGAIN ? ETIMEDOUT : errno;
}

static int rank_sem_wait(sem_t *semaphore)
{
    return must_block()
               ? sem_wait(semaphore)
               : weft_library_fail_with(await_for_ever(try_semaphore, semaphore, true, true));
}
WEFT_SUBSTITUTE(sem_wait, rank_sem_wait);

static int rank_sem_timedwait(sem_t *semaphore, const struct timespec *deadline)
{
    return weft_library_fail_with(
        await(try_semaphore, semaphore, weft_library_ns_until(deadline), true));
}
WEFT_SUBSTITUTE(sem_timedwait, rank_sem_timedwait);

static int rank_sem_clockwait(sem_t *semaphore, clockid_t, const struct timespec *deadline)
{
    return rank_sem_timedwait(semaphore, deadline);
}
WEFT_SUBSTITUTE(sem_clockwait, rank_sem_clockwait);

static bool mutex_is_shared(const pthread_mutex_t *mutex)
{
    return mutex->__data.__kind & MUTEX_KIND_SHARED;
}

static bool rwlock_is_shared(const pthread_rwlock_t *lock)
{
    return lock->__data.__shared;
}

/* Unlike the try forms, the timed ones give EDEADLK to the lock's holder. */
static const struct timespec long_ago;

static int try_lock(void *mutex)
{
    return pthread_mutex_timedlock(mutex, &long_ago);
}

static int busy_as_timeout(int error)
{
    return error == EBUSY ? ETIMEDOUT : error;
}

/* Ranks have one thread id, so each would pass for the holder of a shared lock. */
static int try_rdlock(void *lock)
{
    return rwlock_is_shared(lock) ? busy_as_timeout(pthread_rwlock_tryrdlock(lock))
                                  : pthread_rwlock_timedrdlock(lock, &long_ago);
}

static int try_wrlock(void *lock)
{
    return rwlock_is_shared(lock) ? busy_as_timeout(pthread_rwlock_trywrlock(lock))
                                  : pthread_rwlock_timedwrlock(lock, &long_ago);
}

/* pthread_<kind>_<way>, and its timed and clock forms, from try_<way> and <kind>_is_shared. */
#define SUBSTITUTE_LOCK(kind, way)                                                                 \
    static int rank_##way(pthread_##kind##_t *object)                                              \
    {                                                                                              \
        return must_block() ? pthread_##kind##_##way(object)                                       \
                            : await_for_ever(try_##way, object, kind##_is_shared(object), false);  \
    }                                                                                              \
    static int rank_timed##way(pthread_##kind##_t *object, const struct timespec *deadline)        \
    {                                                                                              \
        return await(try_##way, object, weft_library_ns_until(deadline), false);                   \
    }                                                                                              \
    static int rank_clock##way(pthread_##kind##_t *object, clockid_t,                              \
                               const struct timespec *deadline)                                    \
    {                                                                                              \
        return rank_timed##way(object, deadline);                                                  \
    }                                                                                              \
    WEFT_SUBSTITUTE(pthread_##kind##_##way, rank_##way);                                           \
    WEFT_SUBSTITUTE(pthread_##kind##_timed##way, rank_timed##way);                                 \
    WEFT_SUBSTITUTE(pthread_##kind##_clock##way, rank_clock##way)

SUBSTITUTE_LOCK(mutex, lock);
SUBSTITUTE_LOCK(rwlock, rdlock);
SUBSTITUTE_LOCK(rwlock, wrlock);

static int try_mtx(void *mutex)
{
    int outcome = mtx_trylock(mutex);
    return outcome == thrd_success ? 0 : outcome == thrd_busy ? ETIMEDOUT : EINVAL;
}

static int rank_mtx_timedlock(mtx_t *mutex, const struct timespec *deadline)
{
    int error = await(try_mtx, mutex, weft_library_ns_until(deadline), false);
    return error == 0 ? thrd_success : error == ETIMEDOUT ? thrd_timedout : thrd_error;
}
WEFT_SUBSTITUTE(mtx_timedlock, rank_mtx_timedlock);

/* It ends after one pause, as a wait may without a signal, and the caller looks again. */
int weft_library_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex)
{
    if (must_block()) {
        return pthread_cond_wait(condition, mutex);
    }
    pthread_mutex_unlock(mutex);
    let_others_act();
    return rank_lock(mutex);
}
WEFT_SUBSTITUTE(pthread_cond_wait, weft_library_cond_wait);

/* A rank has no other thread that could signal a condition of its own. */
static int never(void *)
{
    return ETIMEDOUT;
}

static int rank_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                               const struct timespec *deadline)
{
    uint64_t left_ns = weft_library_ns_until(deadline);
    if (left_ns > 0 && condition->__data.__wrefs & CONDITION_WREFS_SHARED && !must_block()) {
        return weft_library_cond_wait(condition, mutex);
    }
    pthread_mutex_unlock(mutex);
    int error = await(never, NULL, left_ns, false);
    rank_lock(mutex);
    return error;
}
WEFT_SUBSTITUTE(pthread_cond_timedwait, rank_cond_timedwait);

static int rank_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t,
                               const struct timespec *deadline)
{
    return rank_cond_timedwait(condition, mutex, deadline);
}
WEFT_SUBSTITUTE(pthread_cond_clockwait, rank_cond_clockwait);

static int rank_cnd_timedwait(cnd_t *, mtx_t *, const struct timespec *deadline)
{
    await(never, NULL, weft_library_ns_until(deadline), false);
    return thrd_timedout;
}
WEFT_SUBSTITUTE(cnd_timedwait, rank_cnd_timedwait);

struct futex {
    const volatile uint32_t *word;
    uint32_t value;
};

static int try_futex(void *object)
{
    const struct futex *futex = object;
    return *futex->word == futex->value ? ETIMEDOUT : 0;
}

long weft_library_syscall(long number, long first, long second, long third, long fourth, long fifth,
                          long sixth)
{
    int command = number == SYS_futex ? (int)second & FUTEX_CMD_MASK : -1;
    const struct timespec *timeout = (const struct timespec *)fourth;
    if ((command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET) || !weft_fiber_running ||
        (timeout ? !weft_fiber_can_wait() : must_block())) {
        return syscall(number, first, second, third, fourth, fifth, sixth);
    }
    struct futex futex = {(const volatile uint32_t *)first, (uint32_t)third};
    if (try_futex(&futex) == 0) {
        return weft_library_fail_with(EAGAIN);
    }
    if (!timeout) {
        /* This too may end without a cause. */
        return weft_library_fail_with(let_others_act() ? EINTR : 0);
    }
    uint64_t left_ns =
        command == FUTEX_WAIT ? weft_timespec_ns(*timeout) : weft_library_ns_until(timeout);
    return weft_library_fail_with(await(try_futex, &futex, left_ns, true));
}
WEFT_SUBSTITUTE_SYMBOL(syscall, weft_library_syscall);
