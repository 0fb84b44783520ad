/* File locks. A wait for one takes simulated time if the run holds it, and otherwise real time. */
#include <fcntl.h>
#include <sys/file.h>

#include "sim/hosts/guest/guest.h"
#include "sim/hosts/locks.h"

static bool is_held_by_run(const struct guest_trap *trap, struct flock *obstacle)
{
    if (trap->number == SYS_flock) {
        return GUEST_ASK(FILE_LOCKED, trap->args[0], WEFT_LOCK_WHOLE_FILE);
    }
    return obstacle->l_type != F_UNLCK && GUEST_ASK(FILE_LOCKED, trap->args[0], obstacle->l_start);
}

static void admit_outsider(void)
{
    guest_inexact("found a file locked by a process", "outside the run");
}

/* `trap` takes or releases a lock without blocking. */
static long set_lock(struct guest_trap *trap, bool waits)
{
    unsigned patience = waits ? WEFT_LOCK_OUTSIDE_RETRIES : 0;
    long result;
    while ((result = guest_pass(trap)) == -EAGAIN || result == -EACCES) {
        struct flock obstacle = {0};
        if (trap->number == SYS_fcntl) {
            obstacle = *(const struct flock *)trap->args[2];
            REAL(fcntl, trap->args[0], trap->args[1] == F_SETLK ? F_GETLK : F_OFD_GETLK, &obstacle);
        }
        if (!is_held_by_run(trap, &obstacle)) {
            if (patience > 0) {
                patience--;
                REAL(nanosleep, &(struct timespec){.tv_nsec = WEFT_LOCK_OUTSIDE_RETRY_NS}, 0);
                continue;
            }
            admit_outsider();
        }
        if (!waits) {
            guest_idle(guest_poll_identity(trap->number, trap->args[0]), GUEST_TRAPPED);
            break;
        }
        if (GUEST_ACT(SLEEP, guest_deadline_after(WEFT_LOCK_RETRY_NS), 0) < 0) {
            return WEFT_RESTART;
        }
    }
    return result;
}

static long get_lock(struct guest_trap *trap)
{
    struct flock *obstacle = (struct flock *)trap->args[2];
    long result = guest_pass(trap);
    if (result < 0 || obstacle->l_type == F_UNLCK) {
        return result;
    }
    if (!is_held_by_run(trap, obstacle)) {
        admit_outsider();
    } else if (obstacle->l_pid > 0) {
        obstacle->l_pid = (pid_t)GUEST_ASK(IDENTIFY, obstacle->l_pid);
    }
    guest_idle(guest_poll_identity(trap->number, trap->args[0]), GUEST_TRAPPED);
    return result;
}

long guest_control_lock(struct guest_trap *trap)
{
    int command = (int)trap->args[1];
    if (command == F_GETLK || command == F_OFD_GETLK) {
        return get_lock(trap);
    }
    trap->args[1] = command == F_SETLK || command == F_SETLKW ? F_SETLK : F_OFD_SETLK;
    return set_lock(trap, command == F_SETLKW || command == F_OFD_SETLKW);
}

static long lock_whole_file(struct guest_trap *trap)
{
    bool waits = !(trap->args[1] & LOCK_NB);
    trap->args[1] |= LOCK_NB;
    return set_lock(trap, waits);
}

GUEST_HANDLES(flock, lock_whole_file);
