/* Child processes. Each leads a session of its own, so that its descendants end with it. */
#ifndef WEFT_POSIX_PROCESS_H
#define WEFT_POSIX_PROCESS_H

#include "core/base/system.h"

struct weft_posix_command {
    char *const *words; /* Ends with NULL. The first is looked for in PATH. */
    bool shares_stderr; /* Otherwise that is a pipe, as its input and output are. */
    int orphan_signal;  /* What it gets if this process ends first. */
    const int *passed;  /* Further descriptors that it inherits, by their numbers here. */
    size_t passed_count;
};

/*
 * Starts it with this process's environment and folder, and with default signal handling. The
 * ends in `child` do not block. On an error nothing is left, and errno says more.
 */
WEFT_MUST_CHECK enum weft_status weft_posix_start(const struct weft_posix_command *command,
                                                  struct weft_child *child);

/* The system's operations of these names. Reaping kills what is left of the child's group. */
void weft_posix_signal(struct weft_system *system, const struct weft_child *child, int signal);
struct weft_exit weft_posix_reap(struct weft_system *system, const struct weft_child *child);

/* The status for a value of errno. */
enum weft_status weft_posix_status(int error);

#endif
