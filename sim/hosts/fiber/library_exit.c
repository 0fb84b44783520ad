/* Substitutes for the ways in which a process forks and ends. */
#include <err.h>
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "sim/engine/verdict.h"
#include "sim/hosts/fiber/streams.h"

struct weft_exit_handler {
    struct weft_exit_handler *earlier;
    void (*function)(void *argument);
    void *argument;
};

/* atexit calls this, as do the constructors of C++ objects. */
static int add_exit_handler(void (*function)(void *), void *argument, void *)
{
    struct weft_library *library = &weft_fiber_running->library;
    struct weft_exit_handler *handler =
        weft_library_keep(weft_fiber_running, WEFT_NEW(struct weft_exit_handler));
    *handler = (struct weft_exit_handler){library->exit_handlers, function, argument};
    library->exit_handlers = handler;
    return 0;
}
WEFT_SUBSTITUTE_SYMBOL(__cxa_atexit, add_exit_handler);
WEFT_SUBSTITUTE_SYMBOL(__cxa_thread_atexit, add_exit_handler);

void weft_library_run_exit_handlers(struct weft_fiber *fiber)
{
    while (fiber->library.exit_handlers) {
        const struct weft_exit_handler *handler = fiber->library.exit_handlers;
        fiber->library.exit_handlers = handler->earlier;
        handler->function(handler->argument);
    }
}

static void finalize_module(void *)
{
    weft_library_run_exit_handlers(weft_fiber_running);
}
WEFT_SUBSTITUTE_SYMBOL(__cxa_finalize, finalize_module);

static pid_t rank_fork(void)
{
    weft_verdict_inexact(weft_fiber_running->fibers->engine, "%s called fork",
                         weft_fiber_running->actor->name);
    pid_t child = fork();
    if (child == 0) {
        weft_fiber_running->library.forked = true;
        weft_streams_make_real(weft_fiber_running);
    }
    return child;
}
WEFT_SUBSTITUTE(fork, rank_fork);

static void rank_quit(int status)
{
    if (weft_fiber_running->library.forked) {
        _exit(status);
    }
    weft_fiber_quit(status);
}
WEFT_SUBSTITUTE_SYMBOL(_exit, rank_quit);
WEFT_SUBSTITUTE_SYMBOL(_Exit, rank_quit);
WEFT_SUBSTITUTE_SYMBOL(quick_exit, rank_quit);

static void rank_exit(int status)
{
    if (weft_fiber_running->library.forked) {
        _exit(status);
    }
    weft_fiber_exit(status);
}
WEFT_SUBSTITUTE_SYMBOL(exit, rank_exit);

/* A library that ranks share has called the real exit, as argp does on a bad option. */
static void divert_exit(int status, void *)
{
    if (weft_fiber_running && !weft_fiber_running->library.forked) {
        weft_fiber_running->fibers->engine->verdict->spoils_process = true;
        weft_library_catch_exit();
        weft_fiber_exit(status);
    }
}

void weft_library_catch_exit(void)
{
    on_exit(divert_exit, NULL);
}

/* The C library's own would name the simulator as the program. */
static void rank_assert_fail(const char *condition, const char *file, unsigned line,
                             const char *function)
{
    fprintf(stderr, "%s: %s:%u: %s: Assertion `%s' failed.\n",
            basename(weft_fiber_running->fibers->argv[0]), file, line, function, condition);
    abort();
}
WEFT_SUBSTITUTE_SYMBOL(__assert_fail, rank_assert_fail);

/* The C library's own would end the simulator. `cause` may be NULL. */
__attribute__((format(printf, 2, 0))) static void complain(const char *cause, const char *format,
                                                           va_list arguments)
{
    fprintf(stderr, "%s: ", basename(weft_fiber_running->fibers->argv[0]));
    if (format) {
        vfprintf(stderr, format, arguments);
    }
    fprintf(stderr, "%s%s\n", format && cause ? ": " : "", cause ? cause : "");
}

#define COMPLAIN(cause, format)                                                                    \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        complain(cause, format, arguments);                                                        \
        va_end(arguments);                                                                         \
    } while (0)

__attribute__((format(printf, 2, 3))) static void rank_err(int status, const char *format, ...)
{
    COMPLAIN(strerror(errno), format);
    rank_exit(status);
}
WEFT_SUBSTITUTE(err, rank_err);

__attribute__((format(printf, 2, 3))) static void rank_errx(int status, const char *format, ...)
{
    COMPLAIN(NULL, format);
    rank_exit(status);
}
WEFT_SUBSTITUTE(errx, rank_errx);

__attribute__((format(printf, 3, 4))) static void rank_error(int status, int number,
                                                             const char *format, ...)
{
    (void)fflush(stdout);
    COMPLAIN(number ? strerror(number) : NULL, format);
    if (status != 0) {
        rank_exit(status);
    }
}
WEFT_SUBSTITUTE_SYMBOL(error, rank_error);
