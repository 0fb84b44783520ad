/*
 * The parts of the C and C++ libraries that must act for one rank, or in simulated time. The
 * program's references to them are pointed at substitutes; the simulator's own are left alone.
 */
#ifndef WEFT_FIBER_LIBRARY_H
#define WEFT_FIBER_LIBRARY_H

#include <errno.h>
#include <stdio.h>
#include <sys/time.h>
#include <sys/types.h>

#include "core/base/macros.h"
#include "sim/hosts/fiber/image.h"

struct weft_fiber;

/* What is kept for each rank only if the program uses it. All but the last stand for variables. */
enum weft_library_state {
    WEFT_NEEDS_GETOPT = 1,
    WEFT_NEEDS_CXX = 2,
    WEFT_NEEDS_OPENMP = 4,
    WEFT_NEEDS_VERBS = 8,
};

struct weft_substitute {
    const char *name;
    void (*function)(void);
};

/* Registers `function`, which must have the type of `name`, in its place. */
#define WEFT_SUBSTITUTE(name, function)                                                            \
    static_assert(__builtin_types_compatible_p(typeof(name), typeof(function)), #name);            \
    WEFT_SUBSTITUTE_SYMBOL(name, function)

/* The same for a name that no header declares. */
#define WEFT_SUBSTITUTE_SYMBOL(name, function)                                                     \
    static struct weft_substitute substitute_##name = {#name, (void (*)(void))(function)};         \
    WEFT_REGISTER(weft_substitutes, substitute_##name)

/* The substitute for a name that a program uses, or NULL. Adds to what the program needs. */
void *weft_library_substitute(const char *name, unsigned *needs);

/* The variables that one of those needs stands for. */
struct weft_region *weft_library_regions(enum weft_library_state need, size_t *count);

/*
 * A program that was not compiled with -fPIC has its own copies of variables such as stdout and
 * optind, which the C library here knows nothing of. Mirroring updates the running rank's copies,
 * or with `inwards` the library's variables from them.
 */
void weft_library_find_mirrors(struct weft_image *image, void *program);
void weft_library_mirror(bool inwards);

/* Something that a rank has caused to exist, and that ends with it. */
struct weft_possession {
    void *thing;
    void (*release)(void *thing);
};

/* What the substitutes keep for one rank. Zero is its state at the start. */
struct weft_library {
    struct weft_exit_handler *exit_handlers;
    struct weft_generators *generators;
    struct weft_calendar *calendar;
    struct weft_signals *signals;
    void (*terminator)(void);
    char *token_rest;
    int options_read;
    unsigned signals_handled;
    unsigned interruptions; /* Those of them without SA_RESTART. */
    /* This is a child of fork: a real process, which must not go on to run the simulation too. */
    bool forked;
    struct weft_possession *owned;
    size_t owned_count;
    size_t owned_capacity;
};

/* Call it as a job starts: handlers run newest first, and the simulator's must not run. */
void weft_library_catch_exit(void);

/* Call it on a rank's own stack, before any of the program's code. */
void weft_library_begin(void);

/* Returns `thing`, which is released when the rank ends unless it has been disowned by then. */
void *weft_library_own(struct weft_fiber *fiber, void *thing, void (*release)(void *thing));
void weft_library_disown(struct weft_fiber *fiber, const void *thing, void (*release)(void *thing));

/* Owns a block from malloc. */
void *weft_library_keep(struct weft_fiber *fiber, void *block);

/* What a field of the running rank's library points to, which is made of zeros on first use. */
#define WEFT_LIBRARY_STATE(field)                                                                  \
    weft_library_state(&weft_fiber_running->library.field,                                         \
                       sizeof *weft_fiber_running->library.field)
void *weft_library_state(void *pointer, size_t bytes);

/* The running rank's getpid, chdir and clock_gettime. */
pid_t weft_library_pid(void);
int weft_library_chdir(const char *path);
int weft_library_clock_gettime(clockid_t clock, struct timespec *time);

/* As a system call returns: 0 if `error` is, and otherwise -1 with errno set. */
static inline int weft_library_fail_with(int error)
{
    errno = error ? error : errno;
    return error ? -1 : 0;
}

struct timeval weft_timeval_of(uint64_t ns);
uint64_t weft_timeval_ns(struct timeval time);
uint64_t weft_timespec_ns(struct timespec time);

/* How far off a deadline on any of the running rank's clocks is; 0 once it has passed. */
uint64_t weft_library_ns_until(const struct timespec *deadline);

/* As read, but that /dev/random and /dev/urandom give the running rank's repeatable numbers. */
ssize_t weft_library_read(int descriptor, void *buffer, size_t capacity);

/* If `file` is one of those two, closes it and returns a repeatable one. Otherwise returns it. */
FILE *weft_library_replace_entropy(FILE *file);

/* Calls what the rank registered with atexit, and what those register. */
void weft_library_run_exit_handlers(struct weft_fiber *fiber);

void weft_library_release(struct weft_fiber *fiber);

#endif
