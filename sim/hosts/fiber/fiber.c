#include "sim/hosts/fiber/fiber.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/base/assert.h"
#include "sim/engine/verdict.h"
#include "sim/hosts/fiber/aside.h"
#include "sim/hosts/fiber/crash.h"
#include "sim/hosts/fiber/library_cxx.h"
#include "sim/hosts/fiber/library_signals.h"
#include "sim/hosts/fiber/library_threads.h"
#include "sim/hosts/fiber/sites.h"
#include "sim/hosts/fiber/streams.h"
#include "sim/hosts/fiber/verbs.h"

/* Boost.Context's, which has C linkage but only a C++ header. */
struct transfer {
    void *context;
    void *data;
};
struct transfer jump_fcontext(void *to, void *data);
void *make_fcontext(void *top, size_t bytes, void (*entry)(struct transfer));

enum {
    GUARD_BYTES = 64 << 10,
    ADVICE_GUARD_INSTALL = 102, /* MADV_GUARD_INSTALL, which older C libraries lack. */
    USUAL_STACK_BYTES = 8 << 20,
    LARGEST_STACK_BYTES = 1 << 30,
    /* Stacks start at different offsets in a page, so that they use different cache sets. */
    COLORS = 16,
    COLOR_BYTES = 64,
    REUSABLE_PROCESS_KIB = 256 << 10,
    /* Around where a rank waits: the frames that it returns to, and those of its next call. */
    WARMED_ABOVE_BYTES = 1280,
    WARMED_BELOW_BYTES = 512,
};

struct weft_fiber *weft_fiber_running;

/* The simulator's side of a switch. */
static struct {
    void *context;
    const void *stack;
    size_t stack_bytes;
    const char *cwd; /* Of the process, if that is known to be a rank's. */
    int home;
    int free_descriptor; /* The first, before any rank ran. */
    unsigned groups;
    void (*errand)(void);
} scheduler;

/* AddressSanitizer must be told which stack is in use. */
#if WEFT_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#include <sanitizer/lsan_interface.h>
#define LEAVE_STACK(saved, stack, bytes) __sanitizer_start_switch_fiber(saved, stack, bytes)
#define ENTER_STACK(saved, stack, bytes) __sanitizer_finish_switch_fiber(saved, stack, bytes)

/* A rank that was cut short has not leaked what its stack still points to. */
static void excuse_blocks_in_use(const struct weft_fiber *fiber)
{
    /* One that a signal ended left from the handler's stack instead, so its depth is a guess. */
    const char *left = fiber->context;
    bool known = left >= fiber->stack && left < fiber->stack_top;
    const void *deepest = known ? left : WEFT_MAX(fiber->stack_top - (16 << 10), fiber->stack);
    for (void *const *word = deepest; (const char *)word < fiber->stack_top; word++) {
        __lsan_ignore_object(*word);
    }
}
#else
#define excuse_blocks_in_use(fiber) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, bytes) ((void)0)
#define LEAVE_STACK(saved, stack, bytes) ((void)(saved))
#define ENTER_STACK(saved, stack, bytes) ((void)(saved))
#endif

static struct weft_fiber *fiber_of(struct weft_program *program)
{
    return WEFT_CONTAINER_OF(program, struct weft_fiber, program);
}

static void yield(struct weft_program *program, uint64_t deadline_ns)
{
    struct weft_fiber *fiber = fiber_of(program);
    fiber->deadline_ns = deadline_ns;
    for (;;) {
        void *saved = NULL;
        LEAVE_STACK(fiber->ended ? NULL : &saved, scheduler.stack, scheduler.stack_bytes);
        scheduler.context = jump_fcontext(scheduler.context, NULL).context;
        ENTER_STACK(saved, &scheduler.stack, &scheduler.stack_bytes);
        if (!WEFT_UNLIKELY(scheduler.errand)) {
            return;
        }
        scheduler.errand();
    }
}

static void yield_attentively(struct weft_program *program, uint64_t deadline_ns)
{
    struct weft_fiber *fiber = fiber_of(program);
    if (fiber->fibers->count > 1 && weft_threads_running()) {
        program->yield = yield;
        weft_fiber_refuse(
            "had to wait inside an OpenMP parallel region, which a simulated MPI rank "
            "can do only with one thread; set OMP_NUM_THREADS=1, and do not ask for "
            "more in the program");
    }
    yield(program, WEFT_MIN(deadline_ns, weft_signals_due_ns(fiber)));
    weft_signals_expire();
}

void weft_fiber_attend(void)
{
    weft_fiber_running->program.yield = yield_attentively;
}

[[noreturn]] static void end(struct weft_exit exit, const char *crash)
{
    struct weft_fiber *fiber = weft_fiber_running;
    bool tidy = fiber->fibers->ending(fiber, exit, crash);
    fiber->ended = true;
    weft_resident_exit(fiber->resident, exit, tidy);
    yield(&fiber->program, WEFT_NEVER);
    weft_assert_fail("an ended fiber is not resumed", __FILE__, __LINE__);
}

void weft_fiber_die(int signal, const char *why)
{
    end((struct weft_exit){.signal = signal}, why);
}

void weft_fiber_quit(int status)
{
    weft_streams_flush(weft_fiber_running);
    end((struct weft_exit){.code = status & 0xff}, NULL);
}

void weft_fiber_refuse(const char *what)
{
    weft_verdict_refuse(weft_fiber_running->fibers->engine, "%s %s",
                        weft_fiber_running->actor->name, what);
    weft_fiber_quit(1);
}

void weft_fiber_exit(int status)
{
    struct weft_fiber *fiber = weft_fiber_running;
    weft_library_run_exit_handlers(fiber);
    if (!fiber->destructed) {
        fiber->destructed = true;
        const struct weft_image *image = fiber->globals.image;
        for (size_t m = image->module_count; m-- > 0;) {
            for (size_t i = image->modules[m]->destructor_count; i-- > 0;) {
                image->modules[m]->destructors[i]();
            }
        }
    }
    weft_fiber_quit(status);
}

/* Programs reorder and overwrite their arguments. */
static char **copy_arguments(struct weft_fiber *fiber, int *count)
{
    char **original = fiber->fibers->argv;
    size_t bytes = sizeof(char *);
    for (*count = 0; original[*count]; ++*count) {
        bytes += sizeof(char *) + strlen(original[*count]) + 1;
    }
    char **argv = weft_library_keep(fiber, weft_sim_calloc(bytes, 1));
    char *text = (char *)(argv + *count + 1);
    for (int i = 0; i < *count; i++) {
        argv[i] = text;
        text = stpcpy(text, original[i]) + 1;
    }
    return argv;
}

/* The program's entry code passes its main function to this, which has no other way to find it. */
static void start_main(int (*main_function)(int argc, char **argv, char **envp))
{
    struct weft_fiber *fiber = weft_fiber_running;
    const struct weft_image *image = fiber->globals.image;
    int argc;
    char **argv = copy_arguments(fiber, &argc);
    for (size_t m = 0; m < image->module_count; m++) {
        for (size_t i = 0; i < image->modules[m]->constructor_count; i++) {
            image->modules[m]->constructors[i](argc, argv, environ);
        }
    }
    weft_fiber_exit(main_function(argc, argv, environ));
}
WEFT_SUBSTITUTE_SYMBOL(__libc_start_main, start_main);

static void run(struct transfer from)
{
    ENTER_STACK(NULL, &scheduler.stack, &scheduler.stack_bytes);
    scheduler.context = from.context;
    weft_library_begin();
    weft_fiber_running->globals.image->entry();
}

#define SWAP(a, b)                                                                                 \
    do {                                                                                           \
        typeof(a) kept = (a);                                                                      \
        (a) = (b);                                                                                 \
        (b) = kept;                                                                                \
    } while (0)

/* What the simulator uses too cannot wait for the next rank, as the program's globals do. */
static void swap_library_state(struct weft_fiber *fiber)
{
    SWAP(stdin, fiber->standard[0]);
    SWAP(stdout, fiber->standard[1]);
    SWAP(stderr, fiber->standard[2]);
    SWAP(environ, fiber->environment);
    SWAP(errno, fiber->error_number);
    if (fiber->globals.image->needs & WEFT_NEEDS_CXX) {
        weft_cxx_connect_streams();
    }
}

static void enter_directory(struct weft_fiber *fiber)
{
    if (chdir(fiber->cwd) != 0) {
        weft_verdict_refuse(fiber->fibers->engine, "cannot enter %s: %s", fiber->cwd,
                            strerror(errno));
    }
    scheduler.cwd = fiber->cwd;
}

/* In a large job the stack leaves the cache, and returning would miss once for each frame. */
static void note_stack(const struct weft_fiber *fiber)
{
    const char *left = fiber->context;
    bool own = left >= fiber->stack + WARMED_BELOW_BYTES && left < fiber->stack_top;
    weft_footprint_set_stack(&fiber->actor->heap->footprint, own ? left - WARMED_BELOW_BYTES : NULL,
                             own ? WEFT_MIN(left + WARMED_ABOVE_BYTES, fiber->stack_top) : NULL);
}

static uint64_t step(struct weft_program *program)
{
    struct weft_fiber *fiber = fiber_of(program);
    if (WEFT_UNLIKELY(scheduler.cwd != fiber->cwd)) {
        enter_directory(fiber);
    }
    weft_globals_install(&fiber->globals);
    swap_library_state(fiber);
    weft_fiber_running = fiber;
    void *saved = NULL;
    LEAVE_STACK(&saved, fiber->stack, (size_t)(fiber->stack_top - fiber->stack));
    fiber->context = jump_fcontext(fiber->context, NULL).context;
    ENTER_STACK(saved, NULL, NULL);
    weft_fiber_running = NULL;
    swap_library_state(fiber);
    note_stack(fiber);
    /* The rank has changed directory itself, if this differs. */
    scheduler.cwd = fiber->cwd;
    return fiber->deadline_ns;
}

void weft_fiber_visit(struct weft_fiber *fiber, void (*errand)(void))
{
    scheduler.errand = errand;
    step(&fiber->program);
    scheduler.errand = NULL;
}

/* A rank that is built for coverage writes its counters from a destructor, if it gets that far. */
static void write_coverage(struct weft_fiber *fiber)
{
    const struct weft_image *image = fiber->globals.image;
    weft_globals_install(&fiber->globals);
    swap_library_state(fiber);
    weft_fiber_running = fiber;
    for (size_t m = 0; m < image->module_count; m++) {
        uint64_t offset = weft_module_symbol(image->modules[m]->path, "__gcov_exit");
        if (offset != 0) {
            ((weft_destructor *)(image->modules[m]->bias + offset))();
        }
    }
    weft_fiber_running = NULL;
    swap_library_state(fiber);
}

static void *locate(struct weft_program *program, uint64_t address, size_t)
{
    return weft_globals_locate(&fiber_of(program)->globals, address);
}

static void ended(struct weft_program *program, const struct weft_exit *)
{
    struct weft_fiber *fiber = fiber_of(program);
    if (fiber->fibers->covering && !fiber->destructed) {
        write_coverage(fiber);
    }
    fiber->ended = true;
    weft_footprint_set_stack(&fiber->actor->heap->footprint, NULL, NULL);
    if (fiber->cwd != fiber->fibers->cwd) {
        scheduler.cwd = NULL;
    }
    ASAN_UNPOISON_MEMORY_REGION(fiber->stack, (size_t)(fiber->stack_top - fiber->stack));
    excuse_blocks_in_use(fiber);
    weft_fiber_aside_forget(fiber);
    weft_library_release(fiber);
    weft_globals_release(&fiber->globals);
}

/* From Linux 6.13 a guard need not split the mapping, which is quicker and has no limit. */
static bool install_guard(char *guard)
{
    return madvise(guard, GUARD_BYTES, ADVICE_GUARD_INSTALL) == 0 ||
           mprotect(guard, GUARD_BYTES, PROT_NONE) == 0;
}

void weft_fiber_init(struct weft_fiber *fiber, struct weft_fibers *fibers, uint32_t index,
                     struct weft_resident *resident)
{
    fiber->program.step = step;
    fiber->program.yield = yield;
    fiber->program.ended = ended;
    fiber->program.verbs = fibers->image->needs & WEFT_NEEDS_VERBS ? &weft_fiber_verbs : NULL;
    fiber->resident = resident;
    fiber->actor = weft_resident_actor(resident);
    fiber->fibers = fibers;
    fiber->index = index;
    fiber->environment = fibers->envp;
    fiber->cwd = fibers->cwd;
    fiber->older = fibers->newest;
    fibers->newest = fiber;
    weft_globals_init(&fiber->globals, weft_image_instance(fibers->image, index),
                      fiber->actor->heap);
    weft_resident_set_locator(resident, locate);
    weft_streams_open(fiber);

    char *guard = fibers->stacks + index * fibers->stack_bytes;
    fiber->stack = guard + GUARD_BYTES;
    fiber->stack_top = guard + fibers->stack_bytes - index % COLORS * COLOR_BYTES;
    if (!install_guard(guard)) {
        weft_verdict_refuse(fibers->engine,
                            "cannot make a stack for rank %u: each takes two memory mappings; "
                            "raise vm.max_map_count, or use fewer ranks",
                            index);
    }
    fiber->context =
        make_fcontext(fiber->stack_top, (size_t)(fiber->stack_top - fiber->stack), run);
}

/* As much as the program would have by itself. */
static size_t stack_bytes(void)
{
    struct rlimit limit = {USUAL_STACK_BYTES, 0};
    getrlimit(RLIMIT_STACK, &limit);
    size_t bytes = WEFT_MIN(limit.rlim_cur, LARGEST_STACK_BYTES);
    return bytes + -bytes % GUARD_BYTES + GUARD_BYTES;
}

static int first_free_descriptor(void)
{
    int descriptor = dup(scheduler.home);
    close(descriptor);
    return descriptor;
}

bool weft_fibers_littered(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss > REUSABLE_PROCESS_KIB ||
           first_free_descriptor() != scheduler.free_descriptor;
}

/*
 * Ranks share malloc, whose thresholds would depend on what SimGrid has freed. These are the
 * highest that it sets by itself. calloc clears what the heap last grew by, so that is kept small.
 */
static void settle_malloc(void)
{
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 64 << 20);
    mallopt(M_TOP_PAD, 8 << 10);
}

bool weft_fibers_open(struct weft_fibers *fibers)
{
    fibers->stack_bytes = stack_bytes();
    char *stacks = mmap(NULL, fibers->count * fibers->stack_bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (stacks == MAP_FAILED) {
        weft_verdict_refuse(fibers->engine,
                            "cannot reserve %u stacks of %zu KiB: %s; lower `ulimit -s`",
                            fibers->count, fibers->stack_bytes >> 10, strerror(errno));
        return false;
    }
    madvise(stacks, fibers->count * fibers->stack_bytes, MADV_NOHUGEPAGE);
    fibers->stacks = stacks;
    fibers->covering = getenv("GCOV_PREFIX") != NULL;
    if (scheduler.groups++ == 0) {
        scheduler.home = open(".", O_PATH | O_CLOEXEC);
        scheduler.free_descriptor = first_free_descriptor();
        settle_malloc();
        weft_crash_catch();
        weft_library_catch_exit();
    }
    return true;
}

void weft_fibers_close(struct weft_fibers *fibers)
{
    if (!fibers->stacks) {
        return;
    }
    /* The C library keeps its files in a list, newest first, and searches it at each fclose. */
    for (struct weft_fiber *fiber = fibers->newest; fiber; fiber = fiber->older) {
        weft_streams_close(fiber);
    }
    weft_fiber_sites_forget();
    munmap(fibers->stacks, fibers->count * fibers->stack_bytes);
    fibers->stacks = NULL;
    scheduler.cwd = NULL;
    if (--scheduler.groups == 0) {
        weft_crash_release();
        if (fchdir(scheduler.home) != 0) {
            fibers->engine->verdict->spoils_process = true;
        }
        close(scheduler.home);
    }
}
