/* Ranks that wait for each other in shared memory. Each adds one to a count, and sleeps meanwhile.
 */
#include "cases.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct {
    sem_t semaphore;
    pthread_mutex_t mutex;
    pthread_rwlock_t rwlock;
    pthread_cond_t condition;
    int count;
} *shared;

static void initialise(void)
{
    pthread_mutexattr_t mutex;
    pthread_mutexattr_init(&mutex);
    pthread_mutexattr_setpshared(&mutex, PTHREAD_PROCESS_SHARED);
    pthread_mutex_init(&shared->mutex, &mutex);
    pthread_rwlockattr_t rwlock;
    pthread_rwlockattr_init(&rwlock);
    pthread_rwlockattr_setpshared(&rwlock, PTHREAD_PROCESS_SHARED);
    pthread_rwlock_init(&shared->rwlock, &rwlock);
    pthread_condattr_t condition;
    pthread_condattr_init(&condition);
    pthread_condattr_setpshared(&condition, PTHREAD_PROCESS_SHARED);
    pthread_cond_init(&shared->condition, &condition);
    sem_init(&shared->semaphore, true, 1);
}

static void attach(void)
{
    int file = open("shared", O_RDWR | O_CREAT, 0600);
    assert(ftruncate(file, sizeof *shared) == 0);
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    assert(shared != MAP_FAILED && close(file) == 0);
    if (rank == 0) {
        initialise();
    }
    MPI_Barrier(WORLD);
}

static void count_slowly(void)
{
    int count = shared->count;
    usleep(100);
    shared->count = count + 1;
}

static void report(void)
{
    MPI_Barrier(WORLD);
    if (rank == 0) {
        printf("%d\n", shared->count);
    }
}

CASE(semaphore)
{
    attach();
    assert(sem_wait(&shared->semaphore) == 0);
    count_slowly();
    sem_post(&shared->semaphore);
    report();
}

CASE(mutex)
{
    attach();
    assert(pthread_mutex_lock(&shared->mutex) == 0);
    count_slowly();
    pthread_mutex_unlock(&shared->mutex);
    report();
}

CASE(rwlock)
{
    attach();
    assert(pthread_rwlock_wrlock(&shared->rwlock) == 0);
    count_slowly();
    pthread_rwlock_unlock(&shared->rwlock);
    report();
}

CASE(condition)
{
    attach();
    pthread_mutex_lock(&shared->mutex);
    while (shared->count != 2 - rank) {
        assert(pthread_cond_wait(&shared->condition, &shared->mutex) == 0);
    }
    count_slowly();
    pthread_cond_broadcast(&shared->condition);
    pthread_mutex_unlock(&shared->mutex);
    report();
}

CASE(futex)
{
    attach();
    for (int seen; (seen = shared->count) != rank;) {
        syscall(SYS_futex, &shared->count, FUTEX_WAIT, seen, NULL);
    }
    count_slowly();
    syscall(SYS_futex, &shared->count, FUTEX_WAKE, 2);
    report();
}

CASE(timed_condition)
{
    attach();
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec++;
    pthread_mutex_lock(&shared->mutex);
    while (shared->count != 2 - rank) {
        assert(pthread_cond_timedwait(&shared->condition, &shared->mutex, &deadline) == 0);
    }
    count_slowly();
    pthread_cond_broadcast(&shared->condition);
    pthread_mutex_unlock(&shared->mutex);
    report();
}

/* Rank 0 lets go of the mutex for no time at all, until the others have had it. */
CASE(greedy)
{
    attach();
    for (bool done = false; !done;) {
        pthread_mutex_lock(&shared->mutex);
        done = rank > 0 || shared->count == 2;
        if (done) {
            count_slowly();
        }
        usleep(100);
        pthread_mutex_unlock(&shared->mutex);
    }
    report();
}

static void post(int)
{
    sem_post(&shared->semaphore);
}

static void ignore(int)
{
}

CASE(signals)
{
    attach();
    sem_wait(&shared->semaphore);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = post, .sa_flags = SA_RESTART}, NULL);
    alarm(1);
    assert(sem_wait(&shared->semaphore) == 0);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore}, NULL);
    alarm(1);
    assert(sem_wait(&shared->semaphore) == -1 && errno == EINTR);
}

CASE(stuck)
{
    attach();
    pthread_mutex_lock(&shared->mutex);
    report();
}

/* The child takes real time, in which polling alone would use up the run's simulated time. */
CASE(child)
{
    attach();
    sem_wait(&shared->semaphore);
    if (fork() == 0) {
        syscall(SYS_nanosleep, &(struct timespec){.tv_sec = 1}, NULL);
        sem_post(&shared->semaphore);
        _exit(0);
    }
    assert(sem_wait(&shared->semaphore) == 0 && MPI_Wtime() < 1);
}
