/* What the proxies and the service of I/O forwarding share. */
#ifndef WEFT_IOF_H
#define WEFT_IOF_H

#include "core/base/control.h"

enum { WEFT_IOF_ANY_TAG = -1, WEFT_IOF_STDIN, WEFT_IOF_STDOUT, WEFT_IOF_STDERR, WEFT_IOF_USER };

enum { WEFT_IOF_DEFAULT_WINDOW_BYTES = 64 * 1024 };

struct weft_iof_stream {
    struct weft_name origin;
    int32_t tag; /* Not negative. */
};

/* Chooses streams or sinks. Two selectors match unless they differ in a field that both name. */
struct weft_iof_selector {
    struct weft_name name;
    enum weft_name_mask mask;
    int32_t tag;
};

struct weft_iof_config {
    struct weft_control *control;
    /* Optional: forwarding has lost data, for lack of memory. Without it, the run fails. */
    void (*failed)(void *owner, enum weft_status status, const char *message);
    void *owner;
    /* For a proxy: the most that a source reads beyond what is acknowledged; 0 is the default. */
    uint32_t window_bytes;
    /* For the service: how long a sink may keep it waiting before it is probed; 0 means 1 s. */
    uint64_t probe_after_ns;
    uint64_t job_key; /* Only for observers, which may be watching several jobs. */
};

struct weft_iof_counters {
    uint64_t malformed;
    uint64_t stale; /* Well formed, but repeated, or for a stream or sink that is gone. */
};

#endif
