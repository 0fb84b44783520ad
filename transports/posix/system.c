#include "transports/posix/system.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "transports/posix/process.h"

enum { NS_PER_S = 1000000000 };

static struct weft_posix *posix_of(struct weft_system *system)
{
    return WEFT_CONTAINER_OF(system, struct weft_posix, system);
}

static uint64_t now_ns(struct weft_system *)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

static void *resize(struct weft_system *, void *memory, size_t bytes)
{
    return realloc(memory, WEFT_MAX(bytes, 1));
}

static void release(struct weft_system *, void *memory)
{
    free(memory);
}

static void warn(struct weft_system *, const char *message)
{
    fprintf(stderr, "weft: warning: %s\n", message);
}

static void fail(struct weft_system *, enum weft_failure_kind kind, const char *message)
{
    fprintf(stderr, "weft: error: %s: %s\n", weft_failure_names[kind], message);
    exit(1);
}

static bool grow(struct weft_posix *posix)
{
    size_t capacity = WEFT_MAX(2 * posix->capacity, 8);
    struct pollfd *polled = reallocarray(posix->polled, capacity, sizeof *polled);
    posix->polled = polled ? polled : posix->polled;
    struct weft_watch **watches = reallocarray(posix->watches, capacity, sizeof *watches);
    posix->watches = watches ? watches : posix->watches;
    posix->capacity = polled && watches ? capacity : posix->capacity;
    return polled && watches;
}

/* This is poll, not epoll, because standard streams may be files. */
static enum weft_status watch(struct weft_system *system, struct weft_watch *added)
{
    struct weft_posix *posix = posix_of(system);
    if (posix->count == posix->capacity && !grow(posix)) {
        return WEFT_ERR_MEMORY;
    }
    posix->polled[posix->count] =
        (struct pollfd){.fd = added->descriptor, .events = added->writing ? POLLOUT : POLLIN};
    posix->watches[posix->count++] = added;
    return WEFT_OK;
}

static void unwatch(struct weft_system *system, struct weft_watch *removed)
{
    struct weft_posix *posix = posix_of(system);
    for (size_t i = posix->count; i-- > 0;) {
        if (posix->watches[i] == removed) {
            posix->watches[i] = NULL;
            return;
        }
    }
}

static void poll_watches(struct weft_posix *posix, const struct timespec *timeout)
{
    size_t kept = 0;
    for (size_t i = 0; i < posix->count; i++) {
        if (posix->watches[i]) {
            posix->polled[kept] = posix->polled[i];
            posix->polled[kept].revents = 0;
            posix->watches[kept++] = posix->watches[i];
        }
    }
    posix->count = kept;
    ppoll(posix->polled, posix->count, timeout, NULL);
}

static unsigned dispatch(struct weft_system *system)
{
    struct weft_posix *posix = posix_of(system);
    bool after_wait = posix->fresh;
    if (!after_wait) {
        poll_watches(posix, &(struct timespec){0});
    }
    posix->fresh = false;
    unsigned called = 0;
    for (size_t i = 0; i < posix->count; i++) {
        if (posix->watches[i] && posix->polled[i].revents) {
            posix->watches[i]->ready(posix->watches[i]);
            called++;
        }
    }
    /* Where waiting is not worth a spin, processors are short, so a loop on MPI_Test gives way. */
    if (called == 0 && !after_wait && system->spin_ns == 0) {
        sched_yield();
    }
    return called;
}

static void wait_until(struct weft_system *system, uint64_t deadline_ns)
{
    uint64_t left_ns = deadline_ns - WEFT_MIN(deadline_ns, now_ns(system));
    struct timespec timeout = {(time_t)(left_ns / NS_PER_S), (long)(left_ns % NS_PER_S)};
    poll_watches(posix_of(system), deadline_ns == WEFT_NEVER ? NULL : &timeout);
    posix_of(system)->fresh = true;
}

static enum weft_status open_pipe(struct weft_system *, int ends[2])
{
    return pipe2(ends, O_CLOEXEC | O_NONBLOCK) == 0 ? WEFT_OK : weft_posix_status(errno);
}

/*
 * The standard streams are shared with other processes, which O_NONBLOCK would break. So they are
 * asked first, and then given no more than a ready pipe is sure to take.
 */
static bool shared(int descriptor)
{
    return descriptor <= STDERR_FILENO;
}

static bool would_block(int descriptor, short events)
{
    return shared(descriptor) && poll(&(struct pollfd){descriptor, events, 0}, 1, 0) <= 0;
}

static enum weft_status read_some(struct weft_system *, int descriptor, void *buffer,
                                  size_t capacity, size_t *length)
{
    if (would_block(descriptor, POLLIN)) {
        return WEFT_ERR_AGAIN;
    }
    ssize_t result = read(descriptor, buffer, capacity);
    *length = result > 0 ? (size_t)result : 0;
    return result >= 0 ? WEFT_OK : weft_posix_status(errno);
}

static enum weft_status write_some(struct weft_system *, int descriptor, const void *data,
                                   size_t length, size_t *written)
{
    if (would_block(descriptor, POLLOUT)) {
        return WEFT_ERR_AGAIN;
    }
    ssize_t result =
        write(descriptor, data, shared(descriptor) ? WEFT_MIN(length, PIPE_BUF) : length);
    *written = result > 0 ? (size_t)result : 0;
    return result >= 0 ? WEFT_OK : weft_posix_status(errno);
}

static void close_descriptor(struct weft_system *, int descriptor)
{
    close(descriptor);
}

static enum weft_status spawn(struct weft_system *, const struct weft_spawn *, struct weft_child *)
{
    return WEFT_ERR_UNSUPPORTED;
}

void weft_posix_init(struct weft_posix *posix)
{
    *posix = (struct weft_posix){
        .system.ops = &posix->ops,
        .ops = {.now_ns = now_ns,
                .resize = resize,
                .release = release,
                .warn = warn,
                .fail = fail,
                .watch = watch,
                .unwatch = unwatch,
                .dispatch = dispatch,
                .wait = wait_until,
                .pipe = open_pipe,
                .read = read_some,
                .write = write_some,
                .close = close_descriptor,
                .spawn = spawn,
                .signal = weft_posix_signal,
                .reap = weft_posix_reap},
    };
}

void weft_posix_release(struct weft_posix *posix)
{
    free(posix->polled);
    free(posix->watches);
}
