/*
 * Substitutes for file locks. A rank that blocked would hold up the one that is to release the
 * lock. And record locks belong to a process, which all ranks share, so they become those of the
 * open file.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

#include "sim/engine/verdict.h"
#include "sim/hosts/fiber/fiber.h"
#include "sim/hosts/locks.h"

/* An attempt has just failed. Returns whether to make another, and if not leaves errno alone. */
static bool await_release(int descriptor, int64_t start, bool waits, unsigned *tries)
{
    if (errno != EAGAIN) {
        return false;
    }
    const struct weft_actor *actor = weft_fiber_running->actor;
    if (!weft_lock_is_held_by(&(struct weft_lock_obstacle){getpid(), descriptor, start},
                              getpid())) {
        if (waits && ++*tries <= WEFT_LOCK_OUTSIDE_RETRIES) {
            nanosleep(&(struct timespec){.tv_nsec = WEFT_LOCK_OUTSIDE_RETRY_NS}, NULL);
            return true;
        }
        weft_verdict_inexact(actor->engine, "%s found a file locked by a process outside the run",
                             actor->name);
    }
    weft_fiber_pause();
    errno = EAGAIN;
    return waits;
}

static int rank_flock(int descriptor, int operation)
{
    unsigned tries = 0;
    int result;
    while ((result = flock(descriptor, operation | LOCK_NB)) != 0 &&
           await_release(descriptor, WEFT_LOCK_WHOLE_FILE, !(operation & LOCK_NB), &tries)) {
    }
    return result;
}
WEFT_SUBSTITUTE(flock, rank_flock);

static int set_lock(int descriptor, struct flock wanted, bool waits)
{
    unsigned tries = 0;
    wanted.l_pid = 0;
    while (fcntl(descriptor, F_OFD_SETLK, &wanted) != 0) {
        struct flock obstacle = wanted;
        if (errno != EAGAIN || fcntl(descriptor, F_OFD_GETLK, &obstacle) != 0 ||
            (obstacle.l_type != F_UNLCK &&
             !await_release(descriptor, obstacle.l_start, waits, &tries))) {
            return -1;
        }
    }
    return 0;
}

static int rank_fcntl(int descriptor, int command, ...)
{
    va_list arguments;
    va_start(arguments, command);
    struct flock *lock = va_arg(arguments, struct flock *);
    va_end(arguments);
    switch (command) {
    case F_SETLK:
    case F_OFD_SETLK:
        return set_lock(descriptor, *lock, false);
    case F_SETLKW:
    case F_OFD_SETLKW:
        return set_lock(descriptor, *lock, true);
    case F_GETLK:
        lock->l_pid = 0;
        return fcntl(descriptor, F_OFD_GETLK, lock);
    default:
        return fcntl(descriptor, command, lock);
    }
}
WEFT_SUBSTITUTE(fcntl, rank_fcntl);
WEFT_SUBSTITUTE(fcntl64, rank_fcntl);

static int rank_lockf(int descriptor, int command, off_t length)
{
    struct flock lock = {
        .l_type = command == F_ULOCK ? F_UNLCK : F_WRLCK, .l_whence = SEEK_CUR, .l_len = length};
    if (command != F_TEST) {
        return set_lock(descriptor, lock, command == F_LOCK);
    }
    if (fcntl(descriptor, F_OFD_GETLK, &lock) != 0) {
        return -1;
    }
    errno = lock.l_type == F_UNLCK ? errno : EACCES;
    return lock.l_type == F_UNLCK ? 0 : -1;
}
WEFT_SUBSTITUTE(lockf, rank_lockf);
WEFT_SUBSTITUTE(lockf64, rank_lockf);
