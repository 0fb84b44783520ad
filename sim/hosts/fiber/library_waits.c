/*
 * Substitutes for waits with a timeout. A rank takes its deadlines from the simulated clocks, so
 * the kernel would end such a wait at once, or hold up the simulator until that real time.
 */
#include "sim/hosts/fiber/library_waits.h"

#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/syscall.h>
#include <threads.h>
#include <unistd.h>

#include "sim/hosts/fiber/fiber.h"

enum { FIRST_NAP_NS = 1000 };

/*
 * Returns 0 once `attempt` has, or else ETIMEDOUT, or EINTR if a signal handler may end the wait.
 * It keeps trying, since another rank may share the object.
 */
static int await(int (*attempt)(void *object), void *object, uint64_t left_ns, bool interruptible)
{
    for (uint64_t nap_ns = FIRST_NAP_NS; attempt(object) != 0; nap_ns *= 2) {
        if (left_ns == 0) {
            return ETIMEDOUT;
        }
        nap_ns = WEFT_MIN(nap_ns, left_ns);
        uint64_t unslept_ns = weft_fiber_sleep(nap_ns);
        if (unslept_ns > 0 && interruptible) {
            return EINTR;
        }
        left_ns -= nap_ns - WEFT_MIN(unslept_ns, nap_ns);
    }
    return 0;
}

static int as_system_call(int error)
{
    errno = error ? error : errno;
    return error ? -1 : 0;
}

static int try_semaphore(void *semaphore)
{
    return sem_trywait(semaphore);
}

static int rank_sem_timedwait(sem_t *semaphore, const struct timespec *deadline)
{
    return as_system_call(await(try_semaphore, semaphore, weft_library_ns_until(deadline), true));
}
WEFT_SUBSTITUTE(sem_timedwait, rank_sem_timedwait);

static int rank_sem_clockwait(sem_t *semaphore, clockid_t, const struct timespec *deadline)
{
    return rank_sem_timedwait(semaphore, deadline);
}
WEFT_SUBSTITUTE(sem_clockwait, rank_sem_clockwait);

static int try_mutex(void *mutex)
{
    return pthread_mutex_trylock(mutex);
}

static int rank_mutex_timedlock(pthread_mutex_t *mutex, const struct timespec *deadline)
{
    return await(try_mutex, mutex, weft_library_ns_until(deadline), false);
}
WEFT_SUBSTITUTE(pthread_mutex_timedlock, rank_mutex_timedlock);

static int rank_mutex_clocklock(pthread_mutex_t *mutex, clockid_t, const struct timespec *deadline)
{
    return rank_mutex_timedlock(mutex, deadline);
}
WEFT_SUBSTITUTE(pthread_mutex_clocklock, rank_mutex_clocklock);

/* A rank has no other thread that could signal a condition. */
static int never(void *)
{
    return -1;
}

static int rank_cond_timedwait(pthread_cond_t *, pthread_mutex_t *mutex,
                               const struct timespec *deadline)
{
    pthread_mutex_unlock(mutex);
    int error = await(never, NULL, weft_library_ns_until(deadline), false);
    pthread_mutex_lock(mutex);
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
    return *futex->word == futex->value;
}

long weft_library_syscall(long number, long first, long second, long third, long fourth, long fifth,
                          long sixth)
{
    int command = number == SYS_futex ? (int)second & FUTEX_CMD_MASK : -1;
    const struct timespec *timeout = (const struct timespec *)fourth;
    if ((command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET) || !timeout ||
        !weft_fiber_running || !weft_fiber_can_wait()) {
        return syscall(number, first, second, third, fourth, fifth, sixth);
    }
    struct futex futex = {(const volatile uint32_t *)first, (uint32_t)third};
    uint64_t left_ns =
        command == FUTEX_WAIT ? weft_timespec_ns(*timeout) : weft_library_ns_until(timeout);
    return as_system_call(try_futex(&futex) ? await(try_futex, &futex, left_ns, true) : EAGAIN);
}
WEFT_SUBSTITUTE_SYMBOL(syscall, weft_library_syscall);
