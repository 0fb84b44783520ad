/*
 * File locks. Nothing announces that one is free, so a thread that wants it tries now and then: by
 * simulated time if the run holds it, and otherwise by real time, while the run stands still.
 */
#include <sys/file.h>

#include "sim/hosts/guest/guest.h"

enum { RETRY_NS = 100000, OUTSIDE_RETRY_NS = 1000000, OUTSIDE_RETRIES = 10000 };

long guest_lock_file(struct guest_trap *trap, bool waits)
{
    long descriptor = trap->args[0];
    unsigned patience = waits ? OUTSIDE_RETRIES : 0;
    long result;
    while ((result = guest_pass(trap)) == -EAGAIN || result == -EACCES) {
        if (!GUEST_ASK(FILE_LOCKED, descriptor, guest_file_of(descriptor).inode)) {
            if (patience > 0) {
                patience--;
                REAL(nanosleep, &(struct timespec){.tv_nsec = OUTSIDE_RETRY_NS}, 0);
                continue;
            }
            guest_inexact("found a file locked by a process", "outside the run");
        }
        if (!waits) {
            guest_idle(guest_poll_identity(trap->number, descriptor), GUEST_TRAPPED);
            break;
        }
        if (GUEST_ACT(SLEEP, guest_deadline_after(RETRY_NS), 0) < 0) {
            return WEFT_RESTART;
        }
    }
    return result;
}

static long lock_whole_file(struct guest_trap *trap)
{
    bool waits = !(trap->args[1] & LOCK_NB);
    trap->args[1] |= LOCK_NB;
    return guest_lock_file(trap, waits);
}

GUEST_HANDLES(flock, lock_whole_file);
