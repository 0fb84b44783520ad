/* The table of substitutes, and those for a process's life, identity and environment. */
#include "sim/hosts/fiber/library.h"

#include <argp.h>
#include <dlfcn.h>
#include <err.h>
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <sysexits.h>
#include <unistd.h>

#include "sim/engine/verdict.h"
#include "sim/hosts/fiber/library_cxx.h"
#include "sim/hosts/fiber/library_threads.h"
#include "sim/hosts/fiber/streams.h"

WEFT_REGISTERED_DECLARE(weft_substitutes, struct weft_substitute);

void *weft_library_substitute(const char *name, unsigned *needs)
{
    *needs |= strstr(name, "getopt") || strcmp(name, "argp_parse") == 0 ? WEFT_NEEDS_GETOPT : 0;
    *needs |= strncmp(name, "_Z", 2) == 0 ? WEFT_NEEDS_CXX : 0;
    *needs |=
        strncmp(name, "GOMP_", 5) == 0 || strncmp(name, "omp_", 4) == 0 ? WEFT_NEEDS_OPENMP : 0;
    *needs |= strncmp(name, "ibv_", 4) == 0 ? WEFT_NEEDS_VERBS : 0;
    WEFT_REGISTERED_FOREACH(weft_substitutes, struct weft_substitute, substitute) {
        if (strcmp(substitute->name, name) == 0) {
            return (void *)substitute->function;
        }
    }
    return NULL;
}

#define REGION_OF(variable, value)                                                                 \
    {                                                                                              \
        .address = (char *)&(variable), .bytes = sizeof(variable),                                 \
        .initial = (const char *)&(value), .initial_bytes = sizeof(variable)                       \
    }

struct weft_region *weft_library_regions(enum weft_library_state need, size_t *count)
{
    static const int one = 1;
    static const char *const none = NULL;
    static struct weft_region getopt_regions[] = {REGION_OF(optind, one), REGION_OF(opterr, one),
                                                  REGION_OF(optopt, none), REGION_OF(optarg, none)};
    *count = WEFT_COUNT_OF(getopt_regions);
    return need == WEFT_NEEDS_CXX      ? weft_cxx_regions(count)
           : need == WEFT_NEEDS_OPENMP ? weft_threads_openmp_regions(count)
                                       : getopt_regions;
}

#define MIRRORED(variable)                                                                         \
    {                                                                                              \
#variable, &(variable), sizeof(variable)                                                   \
    }
static const struct {
    const char *name;
    void *address;
    size_t bytes;
} mirrored[WEFT_MIRRORED_VARIABLES] = {MIRRORED(stdin),   MIRRORED(stdout), MIRRORED(stderr),
                                       MIRRORED(environ), MIRRORED(optind), MIRRORED(opterr),
                                       MIRRORED(optopt),  MIRRORED(optarg)};

void weft_library_find_mirrors(struct weft_image *image, void *program)
{
    for (size_t i = 0; i < WEFT_MIRRORED_VARIABLES; i++) {
        void *copy = dlsym(program, mirrored[i].name);
        image->mirrors[i] = weft_module_at(copy) ? copy : NULL;
    }
}

void weft_library_mirror(bool inwards)
{
    void *const *copies = weft_fiber_running->globals.image->mirrors;
    for (size_t i = 0; i < WEFT_MIRRORED_VARIABLES; i++) {
        if (copies[i]) {
            memcpy(inwards ? mirrored[i].address : copies[i],
                   inwards ? copies[i] : mirrored[i].address, mirrored[i].bytes);
        }
    }
}

void weft_library_begin(void)
{
    weft_library_mirror(false);
    argp_err_exit_status = EX_USAGE; /* weft has set its own. */
    weft_threads_begin();
    if (weft_fiber_running->globals.image->needs & WEFT_NEEDS_CXX) {
        weft_cxx_begin();
    }
}

void *weft_library_own(struct weft_fiber *fiber, void *thing, void (*release)(void *thing))
{
    struct weft_library *library = &fiber->library;
    WEFT_RESERVE(library->owned, library->owned_capacity, library->owned_count + 1);
    library->owned[library->owned_count++] = (struct weft_possession){thing, release};
    return thing;
}

void weft_library_disown(struct weft_fiber *fiber, const void *thing, void (*release)(void *thing))
{
    struct weft_library *library = &fiber->library;
    for (size_t i = library->owned_count; i-- > 0;) {
        if (library->owned[i].thing == thing && library->owned[i].release == release) {
            library->owned[i] = library->owned[--library->owned_count];
            return;
        }
    }
}

void *weft_library_keep(struct weft_fiber *fiber, void *block)
{
    return weft_library_own(fiber, block, free);
}

void *weft_library_state(void *pointer, size_t bytes)
{
    void **state = pointer;
    if (!*state) {
        *state = weft_library_keep(weft_fiber_running, weft_sim_calloc(1, bytes));
    }
    return *state;
}

void weft_library_release(struct weft_fiber *fiber)
{
    struct weft_library *library = &fiber->library;
    for (size_t i = library->owned_count; i-- > 0;) {
        library->owned[i].release(library->owned[i].thing);
    }
    free(library->owned);
    *library = (struct weft_library){0};
}

struct weft_exit_handler {
    struct weft_exit_handler *earlier;
    void (*function)(void *argument);
    void *argument;
};

/* atexit calls this, as do the constructors of C++ objects. */
static int add_exit_handler(void (*function)(void *), void *argument, void *module)
{
    (void)module;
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

static void finalize_module(void *module)
{
    (void)module;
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
static void divert_exit(int status, void *unused)
{
    (void)unused;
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

/* Above any real process id, so that it is never another process's. */
enum { FIRST_PID = 5000000 };

pid_t weft_library_pid(void)
{
    return (pid_t)(FIRST_PID + weft_fiber_running->index);
}
WEFT_SUBSTITUTE(getpid, weft_library_pid);

static int rank_gethostname(char *name, size_t capacity)
{
    (void)snprintf(name, capacity, "n%u", weft_fiber_running->actor->node);
    return 0;
}
WEFT_SUBSTITUTE(gethostname, rank_gethostname);

static int rank_uname(struct utsname *names)
{
    return uname(names) == 0 ? rank_gethostname(names->nodename, sizeof names->nodename) : -1;
}
WEFT_SUBSTITUTE(uname, rank_uname);

/* Programs look for their data beside themselves. */
static ssize_t rank_readlink(const char *path, char *target, size_t capacity)
{
    if (strcmp(path, "/proc/self/exe") != 0) {
        return readlink(path, target, capacity);
    }
    const struct weft_image *image = weft_fiber_running->globals.image;
    const char *program = image->modules[image->module_count - 1]->path;
    size_t length = strnlen(program, capacity);
    memcpy(target, program, length);
    return (ssize_t)length;
}
WEFT_SUBSTITUTE(readlink, rank_readlink);

int weft_library_chdir(const char *path)
{
    int result = chdir(path);
    char *now = result == 0 ? getcwd(NULL, 0) : NULL;
    if (now) {
        weft_fiber_running->cwd = weft_library_keep(weft_fiber_running, now);
    }
    return result;
}
WEFT_SUBSTITUTE(chdir, weft_library_chdir);

/* The ranks share an environment until one changes it. `entry` may be NULL, to remove the name. */
static int replace_variable(const char *name, size_t length, char *entry)
{
    if (length == 0 || memchr(name, '=', length)) {
        errno = EINVAL;
        return -1;
    }
    size_t count = 0;
    while (environ[count]) {
        count++;
    }
    char **copy = weft_library_keep(weft_fiber_running, weft_sim_calloc(count + 2, sizeof *copy));
    char **next = copy;
    for (size_t i = 0; i < count; i++) {
        if (strncmp(environ[i], name, length) != 0 || environ[i][length] != '=') {
            *next++ = environ[i];
        }
    }
    *next = entry;
    weft_library_mirror(true);
    environ = copy;
    weft_library_mirror(false);
    return 0;
}

static int rank_setenv(const char *name, const char *value, int overwrite)
{
    if (!overwrite && getenv(name)) {
        return 0;
    }
    char *entry = weft_library_keep(weft_fiber_running, weft_string_format("%s=%s", name, value));
    return replace_variable(name, strlen(name), entry);
}
WEFT_SUBSTITUTE(setenv, rank_setenv);

static int rank_unsetenv(const char *name)
{
    return replace_variable(name, strlen(name), NULL);
}
WEFT_SUBSTITUTE(unsetenv, rank_unsetenv);

static int rank_putenv(char *entry)
{
    return replace_variable(entry, strcspn(entry, "="), strchr(entry, '=') ? entry : NULL);
}
WEFT_SUBSTITUTE(putenv, rank_putenv);
