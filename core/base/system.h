/*
 * All that the runtime needs from the machine, apart from the network. transports/posix implements
 * it on real processes, and sim/hosts on simulated ones. Each process has one.
 */
#ifndef WEFT_SYSTEM_H
#define WEFT_SYSTEM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "core/base/event.h"
#include "core/base/failure.h"
#include "core/base/name.h"
#include "core/base/status.h"

#define WEFT_NEVER UINT64_MAX

/* What MPI leaves open. Hardware always answers 0. */
enum weft_freedom {
    WEFT_FREEDOM_WILDCARD,    /* Which sender a wildcard matches; 0 is the oldest. */
    WEFT_FREEDOM_BUFFERING,   /* 1: a standard send waits for its match. */
    WEFT_FREEDOM_SYNCHRONISE, /* 1: a collective also acts as a barrier. */
    WEFT_FREEDOM_REQUEST,     /* Which of several finished requests is reported; 0 is the first. */
};

/* Interest in one descriptor. Level-triggered; the end of a stream counts as ready. */
struct weft_watch {
    int descriptor;
    bool writing;
    void (*ready)(struct weft_watch *watch);
};

/* A process to start. The system knows which command each kind of name runs. */
struct weft_spawn {
    struct weft_name name; /* A proxy, on any node, or a rank, on this one. */
    uint32_t node;
    const char *ticket; /* Text that tells the child how to join the job. */
};

struct weft_child {
    int id;
    /* The parent's ends of a rank's standard streams, by their numbers; -1 for a proxy. */
    int streams[3];
    /* Readable once the child has ended. */
    int exit_descriptor;
};

struct weft_exit {
    int code;
    int signal; /* 0 unless a signal ended it. */
};

struct weft_system;

struct weft_system_ops {
    uint64_t (*now_ns)(struct weft_system *system);

    /* As realloc: `memory` may be NULL, and is untouched when NULL is returned. */
    void *(*resize)(struct weft_system *system, void *memory, size_t bytes);
    void (*release)(struct weft_system *system, void *memory);

    /* Optional: an answer below `options`, rather than 0. */
    uint32_t (*choice)(struct weft_system *system, enum weft_freedom freedom, uint32_t options);
    /* Optional. */
    void (*observe)(struct weft_system *system, const struct weft_event *event);
    /* Tells the user, in one line without its newline, of something that the run survives. */
    void (*warn)(struct weft_system *system, const char *message);
    /* Fails the whole run. It may return; the caller then has nothing more to do. */
    void (*fail)(struct weft_system *system, enum weft_failure_kind kind, const char *message);

    /* A descriptor has one watch at most, which must be removed before it is closed. */
    enum weft_status (*watch)(struct weft_system *system, struct weft_watch *watch);
    void (*unwatch)(struct weft_system *system, struct weft_watch *watch);
    /* Calls the watches that are ready, without blocking, and returns how many. */
    unsigned (*dispatch)(struct weft_system *system);
    /* Blocks until a watch is ready or the deadline passes. Needs a stack to block on. */
    void (*wait)(struct weft_system *system, uint64_t deadline_ns);

    /* ends[0] reads what ends[1] writes. */
    enum weft_status (*pipe)(struct weft_system *system, int ends[2]);
    /* Neither blocks: WEFT_ERR_AGAIN. A read of 0 bytes is the end of the stream; a write may be
     * short, and gives WEFT_ERR_CLOSED once the reader has gone. */
    enum weft_status (*read)(struct weft_system *system, int descriptor, void *buffer,
                             size_t capacity, size_t *length);
    enum weft_status (*write)(struct weft_system *system, int descriptor, const void *data,
                              size_t length, size_t *written);
    void (*close)(struct weft_system *system, int descriptor);

    enum weft_status (*spawn)(struct weft_system *system, const struct weft_spawn *request,
                              struct weft_child *child);
    void (*signal)(struct weft_system *system, const struct weft_child *child, int signal);
    /* Once `exit_descriptor` is ready: closes it and says how the child ended. */
    struct weft_exit (*reap)(struct weft_system *system, const struct weft_child *child);

    /* Optional: see weft_alloc_cold. */
    void *(*allocate_cold)(struct weft_system *system, size_t bytes);
};

struct weft_system {
    const struct weft_system_ops *ops;
    /* How long polling is worth more than sleeping. */
    uint64_t spin_ns;
};

static inline uint64_t weft_now_ns(struct weft_system *system)
{
    return system->ops->now_ns(system);
}

/* Uninitialised memory, or NULL. */
WEFT_MUST_CHECK static inline void *weft_alloc(struct weft_system *system, size_t bytes)
{
    return system->ops->resize(system, NULL, bytes);
}

/* The same, for what a rank's messages do not use. A host may keep it out of their way. */
WEFT_MUST_CHECK static inline void *weft_alloc_cold(struct weft_system *system, size_t bytes)
{
    return system->ops->allocate_cold ? system->ops->allocate_cold(system, bytes)
                                      : weft_alloc(system, bytes);
}

/* A zeroed array, or NULL. */
WEFT_MUST_CHECK void *weft_calloc(struct weft_system *system, size_t count, size_t size);

/* A copy of `length` bytes with a zero after them, or NULL. */
WEFT_MUST_CHECK void *weft_duplicate(struct weft_system *system, const void *data, size_t length);

/* `memory` may be NULL. */
static inline void weft_free(struct weft_system *system, void *memory)
{
    system->ops->release(system, memory);
}

static inline uint32_t weft_choice(struct weft_system *system, enum weft_freedom freedom,
                                   uint32_t options)
{
    return options > 1 && system->ops->choice ? system->ops->choice(system, freedom, options) : 0;
}

static inline void weft_observe(struct weft_system *system, const struct weft_event *event)
{
    if (system->ops->observe) {
        system->ops->observe(system, event);
    }
}

/* These allocate nothing, and cut a message at 1 KiB. */
WEFT_PRINTF(2, 3) void weft_warn(struct weft_system *system, const char *format, ...);
WEFT_PRINTF(3, 4)
void weft_fail(struct weft_system *system, enum weft_failure_kind kind, const char *format, ...);

#endif
