/* Threads and what they wait on. */
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/mman.h>

#include "tests/hosted/cases/case.h"

enum { WORKERS = 4, ROUNDS = 25 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t barrier;
static pthread_spinlock_t spin_lock;
static long turn;
static atomic_int flag;

static void *take_turns(void *own)
{
    pthread_barrier_wait(&barrier);
    pthread_mutex_lock(&mutex);
    for (int round = 0; round < ROUNDS; round++) {
        while (turn % WORKERS != (long)own) {
            pthread_cond_wait(&changed, &mutex);
        }
        turn++;
        pthread_cond_broadcast(&changed);
    }
    pthread_mutex_unlock(&mutex);
    return own;
}

CASE(conditions)
{
    pthread_t threads[WORKERS];
    pthread_barrier_init(&barrier, NULL, WORKERS);
    for (long i = 0; i < WORKERS; i++) {
        threads[i] = in_thread(take_turns, (void *)i);
    }
    for (long i = 0; i < WORKERS; i++) {
        void *result;
        CHECK(pthread_join(threads[i], &result) == 0 && result == (void *)i);
    }
    CHECK(turn == WORKERS * ROUNDS);
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec += 30;
    int64_t start_ns = now_ns();
    pthread_mutex_lock(&mutex);
    CHECK(pthread_cond_timedwait(&changed, &mutex, &until) == ETIMEDOUT);
    pthread_mutex_unlock(&mutex);
    CHECK(took(start_ns, 29999 * MS));
}

static void *raise_flags(void *unused)
{
    pthread_spin_lock(&spin_lock);
    for (int i = 1; i <= 3; i++) {
        usleep(20000);
        pthread_mutex_lock(&mutex);
        flag = i;
        pthread_mutex_unlock(&mutex);
    }
    usleep(20000);
    flag = 4;
    pthread_spin_unlock(&spin_lock);
    return unused;
}

CASE(spinning_threads)
{
    pthread_spin_init(&spin_lock, PTHREAD_PROCESS_PRIVATE);
    pthread_t thread = in_thread(raise_flags, NULL);
    while (flag < 1) {
    }
    while (flag < 2) {
        sched_yield();
    }
    for (int seen = 0; seen < 3;) {
        pthread_mutex_lock(&mutex);
        seen = flag;
        pthread_mutex_unlock(&mutex);
    }
    pthread_spin_lock(&spin_lock);
    CHECK(flag == 4 && pthread_join(thread, NULL) == 0);
    printf("%ld\n", now_ns());
}

static void *hold_for_a_second(void *unused)
{
    pthread_mutex_lock(&mutex);
    flag = 1;
    sleep(1);
    flag = 2;
    pthread_mutex_unlock(&mutex);
    return unused;
}

CASE(priority_inheritance)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
    CHECK(pthread_mutex_init(&mutex, &attributes) == 0);
    pthread_t thread = in_thread(hold_for_a_second, NULL);
    while (flag == 0) {
        usleep(1000);
    }
    CHECK(pthread_mutex_lock(&mutex) == 0 && flag == 2 && pthread_mutex_unlock(&mutex) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
}

static void *read_events(void *descriptor)
{
    for (eventfd_t value; eventfd_read((int)(long)descriptor, &value) == 0;) {
        flag += (int)value;
    }
    return NULL;
}

CASE(cancellation)
{
    int descriptor = eventfd(0, 0);
    pthread_t thread = in_thread(read_events, (void *)(long)descriptor);
    CHECK(eventfd_write(descriptor, 5) == 0);
    sleep(1);
    void *result;
    CHECK(flag == 5 && pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0);
    CHECK(result == PTHREAD_CANCELED);
}

static void *outlive(void *first)
{
    CHECK(pthread_join(*(pthread_t *)first, NULL) == 0);
    puts("outlived");
    return NULL;
}

CASE(first_thread_leaves)
{
    static pthread_t first;
    first = pthread_self();
    in_thread(outlive, &first);
    pthread_exit(NULL);
}

static void *become_true(void *unused)
{
    execlp("true", "true", NULL);
    return unused;
}

CASE(thread_execs)
{
    pthread_join(in_thread(become_true, NULL), NULL);
    CHECK(false);
}

static sem_t *shared;

static void post_late(void)
{
    sleep(1);
    sem_post(shared);
}

CASE(shared_semaphores)
{
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(sem_init(shared, 1, 0) == 0);
    pid_t child = in_child(post_late);
    CHECK(sem_wait(shared) == 0 && status_of(child) == 0);
}

/* Long enough to be probed, with registers that repeat; it must not be taken for a wait. */
CASE(computation)
{
    static volatile unsigned counter;
    int64_t start_ns = now_ns();
    __asm__ volatile("1: addl $1, %0; cmpl $200000000, %0; jne 1b" : "+m"(counter));
    size_t bytes = 64 << 20;
    volatile char *pages = malloc(bytes);
    for (size_t i = 0; i < bytes; i += 4096) {
        pages[i] = 1;
    }
    free((void *)pages);
    CHECK(now_ns() - start_ns < 1000);
}

static void *add_carelessly(void *unused)
{
    pthread_mutex_lock(&mutex);
    long seen = turn;
    pthread_mutex_unlock(&mutex);
    pthread_mutex_lock(&mutex);
    turn = seen + 1;
    pthread_mutex_unlock(&mutex);
    return unused;
}

/* Passes unless a thread is preempted between its two locks. */
CASE(lost_update)
{
    pthread_t thread = in_thread(add_carelessly, NULL);
    add_carelessly(NULL);
    pthread_join(thread, NULL);
    CHECK(turn == 2);
}

static void *take_turn(void *unused)
{
    pthread_mutex_lock(&mutex);
    long mine = ++turn;
    pthread_mutex_unlock(&mutex);
    CHECK(turn == mine);
    return unused;
}

/* Passes unless a thread is preempted just after unlocking. */
CASE(use_after_unlock)
{
    pthread_t thread = in_thread(take_turn, NULL);
    take_turn(NULL);
    pthread_join(thread, NULL);
}

CASE(lock_twice)
{
    pthread_mutex_lock(&mutex);
    pthread_join(in_thread(add_carelessly, NULL), NULL);
}

CASE(spin_for_ever)
{
    while (!flag) {
    }
}

static pthread_cond_t raised = PTHREAD_COND_INITIALIZER;

static void *raise_without_mutex(void *unused)
{
    flag = true;
    pthread_cond_signal(&raised);
    return unused;
}

/* Passes unless the waiter is preempted between its test and its wait. */
CASE(lost_signal)
{
    pthread_t thread = in_thread(raise_without_mutex, NULL);
    pthread_mutex_lock(&mutex);
    while (!flag) {
        pthread_cond_wait(&raised, &mutex);
    }
    pthread_mutex_unlock(&mutex);
    pthread_join(thread, NULL);
}

static void *expect_flag_after_signal(void *signals)
{
    CHECK(sigwait(signals, &(int){0}) == 0 && flag);
    return NULL;
}

/* Passes unless the sender is preempted just after sending. */
CASE(store_after_kill)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    pthread_t thread = in_thread(expect_flag_after_signal, &signals);
    pthread_kill(thread, SIGUSR1);
    flag = true;
    pthread_join(thread, NULL);
}
