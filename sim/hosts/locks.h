/* Tells a file lock that the run holds from one that is held outside it. */
#ifndef WEFT_LOCKS_H
#define WEFT_LOCKS_H

#include <stdint.h>
#include <sys/types.h>

enum {
    WEFT_LOCK_WHOLE_FILE = -1, /* As flock takes it. */
    /* Nothing announces that a lock is free, so whoever wants it tries now and then. */
    WEFT_LOCK_RETRY_NS = 100000,
    /* By real time, while the run stands still. */
    WEFT_LOCK_OUTSIDE_RETRY_NS = 1000000,
    WEFT_LOCK_OUTSIDE_RETRIES = 10000,
};

/* A lock that is in the way of a real process's descriptor. */
struct weft_lock_obstacle {
    pid_t asker;
    int descriptor;
    int64_t start; /* Its first byte, or WEFT_LOCK_WHOLE_FILE. */
};

/* Whether that real process holds it. */
bool weft_lock_is_held_by(const struct weft_lock_obstacle *obstacle, pid_t process);

#endif
