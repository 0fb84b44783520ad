/*
 * Descriptors are real. A call that would block is tried without blocking, and the thread then
 * waits in the simulator until another has touched something that could make it ready.
 */
#include <fcntl.h>
#include <sys/socket.h>

#include "sim/hosts/guest/guest.h"

enum { MEMORY_DEVICES = 1, RANDOM_MINOR = 8, URANDOM_MINOR = 9 };

static enum weft_socket_role role_of(int descriptor)
{
    int role = 0;
    struct ucred maker = {0};
    REAL(getsockopt, descriptor, SOL_SOCKET, SO_PRIORITY, &role, &(socklen_t){sizeof role});
    if (role != WEFT_ROLE_NONE) {
        REAL(getsockopt, descriptor, SOL_SOCKET, SO_PEERCRED, &maker, &(socklen_t){sizeof maker});
    }
    return maker.pid == guest_self.process->simulator_pid ? role : WEFT_ROLE_NONE;
}

struct guest_file guest_file_of(long descriptor)
{
    struct guest_file file = {.descriptor = (int)descriptor};
    const struct weft_guest_process *process = guest_self.process;
    struct stat status = {0};
    if (REAL(fstat, file.descriptor, &status) < 0) {
        return file;
    }
    file.inode = status.st_ino;
    if (S_ISCHR(status.st_mode)) {
        bool random = status.st_rdev == (MEMORY_DEVICES << 8 | RANDOM_MINOR) ||
                      status.st_rdev == (MEMORY_DEVICES << 8 | URANDOM_MINOR);
        file.kind = random ? GUEST_FILE_RANDOM : GUEST_FILE_PLAIN;
    } else if ((status.st_mode & S_IFMT) == 0) {
        file.kind = GUEST_FILE_ANONYMOUS;
    } else if (file.inode == process->outside_input) {
        /* Simulated time stands still while input arrives, so its pace changes nothing. */
        file.kind = GUEST_FILE_PLAIN;
    } else if (S_ISFIFO(status.st_mode)) {
        bool output = file.inode == process->outputs[0] || file.inode == process->outputs[1];
        file.kind = output ? GUEST_FILE_OUTPUT : GUEST_FILE_SHARED;
    } else if (S_ISSOCK(status.st_mode)) {
        file.role = role_of(file.descriptor);
        file.kind = file.role ? GUEST_FILE_VIRTUAL : GUEST_FILE_SHARED;
    }
    return file;
}

void guest_touch(const struct guest_file *file)
{
    static const uint32_t touches[] = {
        [GUEST_FILE_SHARED] = WEFT_TOUCHED_WORLD,
        [GUEST_FILE_ANONYMOUS] = WEFT_TOUCHED_NODE,
        [GUEST_FILE_VIRTUAL] = WEFT_TOUCHED_NETWORK,
    };
    guest_self.channel->touched |= touches[file->kind];
}

long guest_try(int descriptor, long number, const long args[6])
{
    long flags = REAL(fcntl, descriptor, F_GETFL);
    if (flags < 0 || (flags & O_NONBLOCK)) {
        return guest_real(number, args);
    }
    REAL(fcntl, descriptor, F_SETFL, flags | O_NONBLOCK);
    long result = guest_real(number, args);
    REAL(fcntl, descriptor, F_SETFL, flags);
    return result;
}

static int64_t socket_deadline(int descriptor, bool writing)
{
    struct timeval timeout = {0};
    REAL(getsockopt, descriptor, SOL_SOCKET, writing ? SO_SNDTIMEO : SO_RCVTIMEO, &timeout,
         &(socklen_t){sizeof timeout});
    int64_t ns = guest_timeval_ns(&timeout);
    return ns > 0 ? guest_deadline_after(ns) : WEFT_NO_DEADLINE;
}

long guest_await(const struct guest_file *file, bool writing, bool may_block, int64_t *deadline_ns)
{
    if (file->kind == GUEST_FILE_OUTPUT) {
        return GUEST_ASK(FLUSH, 0);
    }
    if (!may_block || (REAL(fcntl, file->descriptor, F_GETFL) & O_NONBLOCK)) {
        guest_idle(guest_poll_identity(writing ? SYS_write : SYS_read, file->descriptor),
                   GUEST_TRAPPED);
        return -EAGAIN;
    }
    if (!*deadline_ns) {
        *deadline_ns = socket_deadline(file->descriptor, writing);
    }
    long result = GUEST_ASK_HERE(AWAIT_IO, *deadline_ns, file->descriptor, file->inode, writing);
    if (result == -EINTR && *deadline_ns == WEFT_NO_DEADLINE) {
        return WEFT_RESTART;
    }
    return result == -ETIMEDOUT ? guest_acted(-EAGAIN) : result;
}

long guest_persist(const struct guest_file *file, bool writing, const struct guest_trap *trap,
                   long (*attempt)(const struct guest_file *file, const struct guest_trap *trap))
{
    int64_t deadline_ns = 0;
    guest_sync(guest_poll_identity(writing ? SYS_write : SYS_read, file->descriptor));
    long result;
    while ((result = attempt(file, trap)) == -EAGAIN) {
        result = guest_await(file, writing, true, &deadline_ns);
        if (result < 0) {
            return result;
        }
    }
    guest_touch(file);
    return guest_acted(result);
}

static bool is_reserved(long descriptor)
{
    return (int)descriptor >= guest_reserved &&
           (int)descriptor < guest_reserved + WEFT_RESERVED_COUNT;
}

static long close_or_replace(struct guest_trap *trap)
{
    long closed = trap->args[trap->number == SYS_close ? 0 : 1];
    if (is_reserved(closed)) {
        return -EBADF;
    }
    struct guest_file file = guest_file_of(closed);
    if (file.kind == GUEST_FILE_VIRTUAL) {
        GUEST_ACT(SYNC, 0);
    }
    guest_touch(&file);
    return guest_pass(trap);
}

GUEST_HANDLES(close, close_or_replace);
GUEST_HANDLES(dup2, close_or_replace);
GUEST_HANDLES(dup3, close_or_replace);

static long close_many(struct guest_trap *trap)
{
    unsigned first = (unsigned)trap->args[0];
    unsigned last = (unsigned)trap->args[1];
    unsigned below = (unsigned)guest_reserved - 1;
    unsigned above = (unsigned)guest_reserved + WEFT_RESERVED_COUNT;
    long result = first > last ? -EINVAL : 0;
    if (result == 0 && first <= below) {
        result = REAL(close_range, first, WEFT_MIN(last, below), trap->args[2]);
    }
    if (result == 0 && last >= above) {
        result = REAL(close_range, WEFT_MAX(first, above), last, trap->args[2]);
    }
    guest_self.channel->touched |= WEFT_TOUCHED_ALL;
    return result;
}

GUEST_HANDLES(close_range, close_many);

static long control(struct guest_trap *trap)
{
    int command = (int)trap->args[1];
    if (is_reserved(trap->args[0])) {
        return -EBADF;
    }
    if ((command >= F_GETLK && command <= F_SETLKW) ||
        (command >= F_OFD_GETLK && command <= F_OFD_SETLKW)) {
        return guest_control_lock(trap);
    }
    if (command == F_SETFL && (trap->args[2] & O_ASYNC)) {
        guest_inexact("will never get the signals that it asked for with", "O_ASYNC");
        trap->args[2] &= ~(long)O_ASYNC;
    }
    return command == F_SETOWN || command == F_SETOWN_EX ? 0 : guest_pass(trap);
}

GUEST_HANDLES(fcntl, control);
