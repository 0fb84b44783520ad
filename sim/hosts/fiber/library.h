/*
 * The parts of the C and C++ libraries that must act for one rank, or in simulated time. The
 * program's references to them are pointed at substitutes; the simulator's own are left alone.
 */
#ifndef WEFT_FIBER_LIBRARY_H
#define WEFT_FIBER_LIBRARY_H

#include <stdio.h>
#include <sys/types.h>

#include "core/base/macros.h"
#include "sim/hosts/fiber/image.h"

struct weft_fiber;

/* What is kept for each rank only if the program uses it. The first two stand for variables. */
enum weft_library_state { WEFT_NEEDS_GETOPT = 1, WEFT_NEEDS_CXX = 2, WEFT_NEEDS_VERBS = 4 };

struct weft_substitute {
    const char *name;
    void (*function)(void);
};

/* Registers `function`, which must have the type of `name`, in its place. */
#define WEFT_SUBSTITUTE(name, function)                                                            \
    _Static_assert(__builtin_types_compatible_p(__typeof__(name), __typeof__(function)), #name);   \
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

/* What the substitutes keep for one rank. Zero is its state at the start. */
struct weft_library {
    struct weft_exit_handler *exit_handlers;
    struct weft_generators *generators;
    struct weft_calendar *calendar;
    char *token_rest;
    int options_read;
    /* Blocks and files that the rank has caused to exist, and that end with it. */
    void **blocks;
    size_t block_count;
    size_t block_capacity;
    FILE **files;
    size_t file_count;
    size_t file_capacity;
};

/* Keeps a block from malloc until the rank ends, and returns it. */
void *weft_library_keep(struct weft_fiber *fiber, void *block);

/* As read, but that /dev/random and /dev/urandom give the running rank's repeatable numbers. */
ssize_t weft_library_read(int descriptor, void *buffer, size_t capacity);

/* If `file` is one of those two, closes it and returns a repeatable one. Otherwise returns it. */
FILE *weft_library_replace_entropy(FILE *file);

/* Calls what the rank registered with atexit, and what those register. */
void weft_library_run_exit_handlers(struct weft_fiber *fiber);

void weft_library_release(struct weft_fiber *fiber);

#endif
