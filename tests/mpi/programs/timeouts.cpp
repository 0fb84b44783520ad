/* Each way to wait with a timeout takes just that much simulated time. */
#include <cassert>
#include <cerrno>
#include <cmath>
#include <condition_variable>
#include <future>
#include <mpi.h>
#include <semaphore.h>
#include <semaphore>
#include <threads.h>

static constexpr std::chrono::seconds patience{5};

static void check_takes_its_time(auto wait)
{
    const double start = MPI_Wtime();
    wait();
    assert(std::lround(MPI_Wtime() - start) == patience.count());
}

static timespec deadline_on(clockid_t clock)
{
    timespec time{};
    clock_gettime(clock, &time);
    time.tv_sec += patience.count();
    return time;
}

// NOLINTNEXTLINE(bugprone-exception-escape): an exception fails the test, as it should.
int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    check_takes_its_time([] { assert(!std::binary_semaphore(0).try_acquire_for(patience)); });
    check_takes_its_time([] {
        std::promise<int> promise;
        assert(promise.get_future().wait_for(patience) == std::future_status::timeout);
    });
    check_takes_its_time([] {
        std::mutex mutex;
        std::unique_lock lock(mutex);
        assert(std::condition_variable().wait_for(lock, patience) == std::cv_status::timeout);
    });
    check_takes_its_time([] {
        sem_t semaphore;
        sem_init(&semaphore, 0, 1);
        const timespec deadline = deadline_on(CLOCK_REALTIME);
        assert(sem_timedwait(&semaphore, &deadline) == 0);
        assert(sem_timedwait(&semaphore, &deadline) == -1 && errno == ETIMEDOUT);
    });
    check_takes_its_time([] {
        pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
        const timespec deadline = deadline_on(CLOCK_MONOTONIC);
        assert(pthread_mutex_clocklock(&mutex, CLOCK_MONOTONIC, &deadline) == 0);
        assert(pthread_mutex_clocklock(&mutex, CLOCK_MONOTONIC, &deadline) == ETIMEDOUT);
    });
    check_takes_its_time([] {
        sem_t semaphore;
        sem_init(&semaphore, 0, 0);
        const timespec deadline = deadline_on(CLOCK_MONOTONIC);
        assert(sem_clockwait(&semaphore, CLOCK_MONOTONIC, &deadline) == -1 && errno == ETIMEDOUT);
    });
    check_takes_its_time([] {
        pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
        const timespec deadline = deadline_on(CLOCK_REALTIME);
        assert(pthread_rwlock_timedrdlock(&lock, &deadline) == 0);
        assert(pthread_rwlock_timedwrlock(&lock, &deadline) == ETIMEDOUT);
    });
    mtx_t mutex;
    assert(mtx_init(&mutex, mtx_timed) == thrd_success);
    check_takes_its_time([&] {
        const timespec deadline = deadline_on(CLOCK_REALTIME);
        assert(mtx_timedlock(&mutex, &deadline) == thrd_success);
        assert(mtx_timedlock(&mutex, &deadline) == thrd_timedout);
    });
    check_takes_its_time([&] {
        cnd_t condition;
        const timespec deadline = deadline_on(CLOCK_REALTIME);
        assert(cnd_init(&condition) == thrd_success);
        assert(cnd_timedwait(&condition, &mutex, &deadline) == thrd_timedout);
    });
    pthread_mutex_t checking = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
    const timespec deadline = deadline_on(CLOCK_REALTIME);
    assert(pthread_mutex_lock(&checking) == 0);
    assert(pthread_mutex_lock(&checking) == EDEADLK);
    assert(pthread_mutex_timedlock(&checking, &deadline) == EDEADLK);
    pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
    assert(pthread_rwlock_wrlock(&lock) == 0 && pthread_rwlock_rdlock(&lock) == EDEADLK);
    return MPI_Finalize();
}
