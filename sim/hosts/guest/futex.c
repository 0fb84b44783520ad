/* Futexes, on which every lock, condition variable, semaphore and join waits. */
#include <dlfcn.h>
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>

#include "sim/hosts/guest/guest.h"

/* After this many locks with nothing else between, a thread may be polling under a lock. */
enum { PATIENT_LOCKS = 256, LOCKS_PER_POLL = 8 };

static long wait_on(uint32_t *word, bool shared, uint32_t bits, uint32_t value, int64_t deadline_ns)
{
    if (deadline_ns < 0) {
        return deadline_ns;
    }
    return *word == value ? GUEST_ACT(WAIT_ON_WORD, word, shared, bits, value, deadline_ns)
                          : -EAGAIN;
}

static long wake(uint32_t *word, bool shared, uint32_t bits, int count)
{
    if ((!shared && guest_self.process->threads == 1) ||
        /* The unwinder's own pthread_once. */
        guest_self.unwinding) {
        return 0;
    }
    return GUEST_ACT(WAKE_ON_WORD, word, shared, bits, count);
}

/* The C library keeps real thread ids in these locks. Priorities mean nothing here. */
static long lock_inheriting(uint32_t *word, bool shared, int64_t deadline_ns)
{
    uint32_t own = (uint32_t)REAL(gettid, 0);
    while (*word & FUTEX_TID_MASK) {
        if ((*word & FUTEX_TID_MASK) == own) {
            return -EDEADLK;
        }
        *word |= FUTEX_WAITERS;
        long result = wait_on(word, shared, FUTEX_BITSET_MATCH_ANY, *word, deadline_ns);
        if (result < 0 && result != -EAGAIN) {
            return result == -EINTR ? WEFT_RESTART : result;
        }
    }
    *word = own | FUTEX_WAITERS;
    return 0;
}

static long futex_call(struct guest_trap *trap)
{
    if (guest_self.leak_checking) {
        return guest_pass(trap);
    }
    uint32_t *word = (uint32_t *)trap->args[0];
    int operation = (int)trap->args[1];
    bool shared = !(operation & FUTEX_PRIVATE_FLAG);
    uint32_t value = (uint32_t)trap->args[2];
    const struct timespec *timeout = (void *)trap->args[3];
    uint32_t bits = (uint32_t)trap->args[5];
    int64_t origin_ns =
        guest_clock_origin_ns(operation & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC);

    switch (operation & FUTEX_CMD_MASK) {
    case FUTEX_WAIT:
        return wait_on(word, shared, FUTEX_BITSET_MATCH_ANY, value, guest_deadline(timeout, -1));
    case FUTEX_WAIT_BITSET:
        return wait_on(word, shared, bits, value, guest_deadline(timeout, origin_ns));
    case FUTEX_WAKE:
        return wake(word, shared, FUTEX_BITSET_MATCH_ANY, (int)value);
    case FUTEX_WAKE_BITSET:
        return wake(word, shared, bits, (int)value);
    case FUTEX_REQUEUE:
    case FUTEX_CMP_REQUEUE:
        /* A waiter must allow for waking early, so waking all of them will do. */
        return wake(word, shared, FUTEX_BITSET_MATCH_ANY, INT_MAX);
    case FUTEX_LOCK_PI:
        return lock_inheriting(word, shared,
                               guest_deadline(timeout, guest_clock_origin_ns(CLOCK_REALTIME)));
    case FUTEX_UNLOCK_PI:
        if ((*word & FUTEX_TID_MASK) != (uint32_t)REAL(gettid, 0)) {
            return -EPERM;
        }
        *word = 0;
        return WEFT_MIN(wake(word, shared, FUTEX_BITSET_MATCH_ANY, 1), 0);
    default:
        return -ENOSYS;
    }
}

GUEST_HANDLES(futex, futex_call);

static bool among_threads(void)
{
    return guest_self.channel && guest_self.process->threads > 1 && !guest_self.unwinding;
}

/*
 * A free lock is taken without a system call, yet that is where threads interleave. An explored
 * run stops there; the request costs nothing unless it is perturbed, so a calm run need not.
 */
static void before_locking(void)
{
    if (!among_threads()) {
        return;
    }
    if (++guest_self.locks_taken <= PATIENT_LOCKS) {
        if (guest_self.process->explored) {
            GUEST_ASK_HERE(LOCK, 0);
        }
    } else if (guest_self.locks_taken % LOCKS_PER_POLL == 0) {
        guest_idle(guest_poll_identity(SYS_futex, 0), GUEST_CHEAP);
        guest_deliver_signals(NULL);
    }
}

/* What follows may use, or free, what the lock no longer protects. */
static void after_releasing(void)
{
    if (among_threads() && guest_self.process->explored &&
        guest_self.locks_taken <= PATIENT_LOCKS) {
        GUEST_ASK_HERE(LINGER, 0);
    }
}

/* In some releases of glibc, dlsym finds the versions that take an older kind of condition
 * variable. */
static void *find_next(const char *name)
{
    return weft_starts_with(name, "pthread_cond_") && !weft_starts_with(name, "pthread_cond_clock")
               ? dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2")
               : dlsym(RTLD_NEXT, name);
}

#define CALL_NEXT(function, ...)                                                                   \
    static typeof(function) *next;                                                                 \
    if (!next) {                                                                                   \
        next = (typeof(next))find_next(#function);                                                 \
    }                                                                                              \
    int result = next(__VA_ARGS__)

#define WRAP_LOCK(function, type, parameter) WRAP_WAIT(function, (type * parameter), parameter)

#define WRAP_WAIT(function, parameters, ...)                                                       \
    GUEST_EXPORT int function parameters                                                           \
    {                                                                                              \
        GUEST_ENTER(#function);                                                                    \
        before_locking();                                                                          \
        CALL_NEXT(function, __VA_ARGS__);                                                          \
        return result;                                                                             \
    }

#define WRAP_RELEASE(function, type, parameter)                                                    \
    GUEST_EXPORT int function(type *parameter)                                                     \
    {                                                                                              \
        CALL_NEXT(function, parameter);                                                            \
        GUEST_ENTER(#function);                                                                    \
        after_releasing();                                                                         \
        return result;                                                                             \
    }

WRAP_LOCK(pthread_mutex_lock, pthread_mutex_t, mutex)
WRAP_LOCK(pthread_mutex_trylock, pthread_mutex_t, mutex)
WRAP_LOCK(pthread_rwlock_rdlock, pthread_rwlock_t, rwlock)
WRAP_LOCK(pthread_rwlock_wrlock, pthread_rwlock_t, rwlock)
WRAP_LOCK(pthread_spin_lock, pthread_spinlock_t, lock)
WRAP_LOCK(sem_wait, sem_t, sem)
WRAP_LOCK(sem_trywait, sem_t, sem)
/* A signal that is sent without the mutex is lost between the waiter's test and its wait. */
WRAP_WAIT(pthread_cond_wait, (pthread_cond_t * cond, pthread_mutex_t *mutex), cond, mutex)
WRAP_WAIT(pthread_cond_timedwait,
          (pthread_cond_t * cond, pthread_mutex_t *mutex, const struct timespec *abstime), cond,
          mutex, abstime)
WRAP_WAIT(pthread_cond_clockwait,
          (pthread_cond_t * cond, pthread_mutex_t *mutex, clockid_t clock_id,
           const struct timespec *abstime),
          cond, mutex, clock_id, abstime)
WRAP_LOCK(pthread_cond_signal, pthread_cond_t, cond)
WRAP_LOCK(pthread_cond_broadcast, pthread_cond_t, cond)
WRAP_RELEASE(pthread_mutex_unlock, pthread_mutex_t, mutex)
WRAP_RELEASE(pthread_rwlock_unlock, pthread_rwlock_t, rwlock)
WRAP_RELEASE(pthread_spin_unlock, pthread_spinlock_t, lock)
WRAP_RELEASE(sem_post, sem_t, sem)
