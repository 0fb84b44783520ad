/*
 * How the virtual libibverbs reaches the device. The library is linked into the simulator, and
 * also built as a replacement libibverbs.so.1; either way a host gives each process a port.
 */
#ifndef WEFT_VERBS_PORT_H
#define WEFT_VERBS_PORT_H

#include "core/base/list.h"
#include "sim/device/call.h"

/*
 * Where the program made a call. Without optimisation, `address` lies in an inline wrapper of
 * <infiniband/verbs.h>, and `frame` leads on to its caller. In optimised code `frame` is garbage.
 */
struct weft_caller {
    const void *address; /* The return address. */
    const void *frame;   /* The caller's frame pointer register. */
};

struct weft_verbs_port;

struct weft_verbs_port_ops {
    /*
     * Stalls and records the site, unless `call->continued`; then gives the first `call->bytes`
     * to weft_client_call, and brings back as many as that leaves in `call->bytes`.
     */
    void (*call)(struct weft_verbs_port *port, struct weft_call *call, struct weft_caller caller);
    /*
     * Only with `cq_flags`: takes the place of `call` for a poll of an empty queue, and lets time
     * pass. If the queue has filled meanwhile, a continued call follows.
     */
    void (*poll_empty)(struct weft_verbs_port *port, struct weft_caller caller);

    /* A descriptor that is readable only while the client's `set_ready` says so; or -errno. */
    int (*open_descriptor)(struct weft_verbs_port *port);
    void (*close_descriptor)(struct weft_verbs_port *port, int descriptor);
    /*
     * Blocks, on behalf of `op`, until it is readable, and returns 0. Otherwise an errno value:
     * EAGAIN if it has O_NONBLOCK or the process cannot block, or EINTR.
     */
    int (*await_descriptor)(struct weft_verbs_port *port, int descriptor, enum weft_call_op op);

    /* Optional, in place of calloc and free for the library's objects. Those of datagrams are
     * `cold`. */
    void *(*allocate)(struct weft_verbs_port *port, size_t bytes, bool cold);
    void (*release)(struct weft_verbs_port *port, void *memory, size_t bytes, bool cold);
};

/* The host embeds it, sets the first fields and leaves the rest at zero. */
struct weft_verbs_port {
    const struct weft_verbs_port_ops *ops;
    /* Optional: see weft_client_share_cq_flags. */
    const volatile uint8_t *cq_flags;
    uint32_t cq_flag_count;

    /* The library's own. */
    LIST_HEAD(, weft_verbs_block) blocks;
    uint64_t guids[WEFT_MAX_ADAPTERS];
};

/*
 * The calling process's port, or NULL. Objects remember theirs, from contexts on.
 * libibverbs.so.1 leaves this undefined, for the library that the process host preloads.
 */
struct weft_verbs_port *weft_verbs_current_port(void);

/* In the simulator: sets the answer to that. */
void weft_verbs_use_port(struct weft_verbs_port *port);

/* Frees the library's memory for objects that a process which has ended left behind. */
void weft_verbs_port_release(struct weft_verbs_port *port);

#endif
