/* Calls that take a path. System files that describe the machine describe the node instead. */
#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <sys/statfs.h>

#include "sim/hosts/guest/guest.h"

/* Failures in a row before a thread is taken to be waiting for a file to appear. */
enum { PATIENT_LOOKUPS = 1000 };

/* The stand-in for a system file lasts until the next request. */
static const char *redirect(const char *path)
{
    static const char *const prefixes[] = {"/sys/", "/proc/", "/dev/infiniband", "/etc/host",
                                           "/etc/nsswitch.conf"};
    if (!path || path[0] != '/' || weft_starts_with(path, "/proc/self/")) {
        return path;
    }
    for (size_t i = 0; i < WEFT_COUNT_OF(prefixes); i++) {
        if (weft_starts_with(path, prefixes[i])) {
            return guest_put_text(path) && GUEST_ASK(PATH, 0) ? guest_self.channel->text : path;
        }
    }
    return path;
}

static bool has_had_writer(int descriptor)
{
    struct pollfd fifo = {descriptor, POLLIN, 0};
    return REAL(poll, &fifo, 1, 0) > 0 || REAL(read, descriptor, &(char){0}, 1) == -EAGAIN;
}

/* Opening a named pipe waits for its other end. */
static long open_fifo(long folder, const char *path, int flags)
{
    long descriptor = -ENXIO;
    for (;;) {
        if (descriptor < 0) {
            descriptor = REAL(openat, folder, path, flags | O_NONBLOCK, 0);
            guest_self.channel->touched |= descriptor >= 0 ? WEFT_TOUCHED_WORLD : 0;
        }
        if (descriptor < 0 && descriptor != -ENXIO) {
            return descriptor;
        }
        if (descriptor >= 0 &&
            ((flags & O_ACCMODE) != O_RDONLY || has_had_writer((int)descriptor))) {
            REAL(fcntl, descriptor, F_SETFL, flags);
            return descriptor;
        }
        if (GUEST_ACT(AWAIT_IO, WEFT_NO_DEADLINE, -1) < 0) {
            REAL(close, descriptor);
            return WEFT_RESTART;
        }
    }
}

static bool is_named_fifo(long folder, const char *path)
{
    struct stat status = {0};
    struct statfs system = {0};
    /* /dev/stdout and /dev/fd/N lead to ordinary pipes, which open at once. */
    return REAL(newfstatat, folder, path, &status, 0) == 0 && S_ISFIFO(status.st_mode) &&
           !(REAL(statfs, path, &system) == 0 && system.f_type == PIPEFS_MAGIC);
}

static long look_up(struct guest_trap *trap, int position)
{
    const char *given = (const char *)trap->args[position];
    const char *path = redirect(given);
    trap->args[position] = (long)path;
    if (path == given && (trap->number == SYS_open || trap->number == SYS_openat)) {
        long folder = position ? trap->args[0] : AT_FDCWD;
        int flags = (int)trap->args[position + 1];
        if (!(flags & (O_NONBLOCK | O_PATH | O_EXCL)) && is_named_fifo(folder, path)) {
            return open_fifo(folder, path, flags);
        }
    }
    long result = guest_pass(trap);
    if (result >= 0) {
        guest_self.lookups_failed = 0;
    } else if (++guest_self.lookups_failed > PATIENT_LOOKUPS) {
        guest_idle(guest_poll_identity(trap->number, 0), GUEST_TRAPPED);
    }
    return result;
}

static long path_first(struct guest_trap *trap)
{
    return look_up(trap, 0);
}

static long path_second(struct guest_trap *trap)
{
    return look_up(trap, 1);
}

GUEST_HANDLES(open, path_first);
GUEST_HANDLES(stat, path_first);
GUEST_HANDLES(lstat, path_first);
GUEST_HANDLES(access, path_first);
GUEST_HANDLES(readlink, path_first);
GUEST_HANDLES(chdir, path_first);
GUEST_HANDLES(getxattr, path_first);
GUEST_HANDLES(lgetxattr, path_first);
GUEST_HANDLES(openat, path_second);
GUEST_HANDLES(newfstatat, path_second);
GUEST_HANDLES(statx, path_second);
GUEST_HANDLES(faccessat, path_second);
GUEST_HANDLES(faccessat2, path_second);
GUEST_HANDLES(readlinkat, path_second);
