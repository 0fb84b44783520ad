/* The C++ library, of which the ranks share the simulator's copy. */
#include "sim/hosts/fiber/library_cxx.h"

#include <dlfcn.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "core/base/assert.h"
#include "sim/hosts/fiber/fiber.h"
#include "sim/hosts/fiber/library_waits.h"

enum { STREAMS = 4 };

/* Where cin, cout, cerr and clog keep their FILE. */
static FILE **stream_files[STREAMS];

/*
 * C has no way to call rdbuf(). By the Itanium C++ ABI, a stream's basic_ios is a virtual base at
 * an offset that its vtable holds; libstdc++'s buffer holds the FILE within its first few words.
 */
static void find_streams(struct weft_region objects[STREAMS])
{
    static const char *const names[] = {"_ZSt3cin", "_ZSt4cout", "_ZSt4cerr", "_ZSt4clog"};
    FILE *const files[] = {stdin, stdout, stderr, stderr};
    FILE **(*rdbuf)(char *ios) =
        (FILE * *(*)(char *)) dlsym(RTLD_DEFAULT, "_ZNKSt9basic_iosIcSt11char_traitsIcEE5rdbufEv");
    for (size_t i = 0; i < STREAMS; i++) {
        char *object = dlsym(RTLD_DEFAULT, names[i]);
        Dl_info info;
        const ElfW(Sym) * symbol;
        WEFT_ASSERT(rdbuf && dladdr1(object, &info, (void **)&symbol, RTLD_DL_SYMENT));
        objects[i] = weft_image_region(object, symbol->st_size, object, symbol->st_size);
        FILE **words = rdbuf(object + (*(ptrdiff_t **)(void *)object)[-3]);
        for (stream_files[i] = words; *stream_files[i] != files[i]; stream_files[i]++) {
            WEFT_ASSERT(stream_files[i] < words + 16);
        }
    }
}

void weft_cxx_connect_streams(void)
{
    *stream_files[0] = stdin;
    *stream_files[1] = stdout;
    *stream_files[2] = stderr;
    *stream_files[3] = stderr;
}

/* std::ios::sync_with_stdio(false) would have them write to the simulator's own descriptors. */
static bool stay_synchronised(bool)
{
    return true;
}
WEFT_SUBSTITUTE_SYMBOL(_ZNSt8ios_base15sync_with_stdioEb, stay_synchronised);

typedef void terminator(void);

/* SimGrid's, which prints a backtrace of the simulator. */
static terminator *simulators_terminator;

static terminator *rank_get_terminate(void)
{
    terminator *own = weft_fiber_running->library.terminator;
    return own ? own
               : (terminator *)dlsym(RTLD_DEFAULT, "_ZN9__gnu_cxx27__verbose_terminate_handlerEv");
}
WEFT_SUBSTITUTE_SYMBOL(_ZSt13get_terminatev, rank_get_terminate);

static terminator *rank_set_terminate(terminator *handler)
{
    terminator *previous = rank_get_terminate();
    weft_fiber_running->library.terminator = handler;
    return previous;
}
WEFT_SUBSTITUTE_SYMBOL(_ZSt13set_terminatePFvvE, rank_set_terminate);

static void terminate(void)
{
    (weft_fiber_running ? rank_get_terminate() : simulators_terminator)();
}

/* The library's own calls, for file streams, std::filesystem::current_path and waits. */
static ssize_t read_for_either(int descriptor, void *buffer, size_t capacity)
{
    return (weft_fiber_running ? weft_library_read : read)(descriptor, buffer, capacity);
}

static int chdir_for_either(const char *path)
{
    return (weft_fiber_running ? weft_library_chdir : chdir)(path);
}

static int clock_gettime_for_either(clockid_t clock, struct timespec *time)
{
    return (weft_fiber_running ? weft_library_clock_gettime : clock_gettime)(clock, time);
}

struct weft_region *weft_cxx_regions(size_t *count)
{
    static struct weft_region regions[STREAMS + 1];
    *count = WEFT_COUNT_OF(regions);
    if (regions[0].address) {
        return regions;
    }
    find_streams(regions);
    /* The exceptions being handled, and their count: Itanium C++ ABI section 2.2.2. */
    char *(*exceptions)(void) = (char *(*)(void))dlsym(RTLD_DEFAULT, "__cxa_get_globals");
    regions[STREAMS] = weft_image_region(exceptions(), sizeof(void *) + sizeof(unsigned), "", 0);

    struct weft_module library = weft_module_view((void *)exceptions);
    weft_module_redirect(&library, "read", (void *)read_for_either);
    weft_module_redirect(&library, "chdir", (void *)chdir_for_either);
    weft_module_redirect(&library, "clock_gettime", (void *)clock_gettime_for_either);
    weft_module_redirect(&library, "syscall", (void *)weft_library_syscall);
    weft_module_redirect(&library, "pthread_cond_wait", (void *)weft_library_cond_wait);
    return regions;
}

void weft_cxx_begin(void)
{
    if (!simulators_terminator) {
        terminator *(*set_terminate)(terminator *) =
            (terminator * (*)(terminator *)) dlsym(RTLD_DEFAULT, "_ZSt13set_terminatePFvvE");
        simulators_terminator = set_terminate(terminate);
    }
}
