/* The system interface on a real Linux process. */
#ifndef WEFT_POSIX_SYSTEM_H
#define WEFT_POSIX_SYSTEM_H

#include <poll.h>

#include "core/base/system.h"

/*
 * Its owner may replace any of `ops`. As they start, `spawn` is unsupported (see process.h),
 * `observe` does nothing, `warn` writes to standard error, and `fail` then exits with status 1.
 * A process that writes to pipes through it must ignore SIGPIPE.
 */
struct weft_posix {
    struct weft_system system;
    struct weft_system_ops ops;
    /* Private. The arrays match, and an entry removed leaves a hole until the next poll. */
    struct pollfd *polled;
    struct weft_watch **watches;
    size_t count;
    size_t capacity;
    bool fresh; /* `polled` holds the answers of a wait, which nobody has dispatched. */
};

void weft_posix_init(struct weft_posix *posix);
void weft_posix_release(struct weft_posix *posix);

#endif
