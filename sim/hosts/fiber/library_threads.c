/*
 * Threads. A rank cannot start its own. GNU OpenMP gives it one, unless it asks for more: those are
 * real, and can run only for as long as no other rank does.
 */
#include "sim/hosts/fiber/library_threads.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

#include "sim/engine/verdict.h"

static int refuse_thread(pthread_t *thread, const pthread_attr_t *attributes,
                         void *(*start)(void *), void *argument)
{
    (void)thread, (void)attributes, (void)start, (void)argument;
    weft_fiber_refuse("started a thread, which a simulated MPI rank cannot do; "
                      "use --backend verbs");
}
WEFT_SUBSTITUTE(pthread_create, refuse_thread);
WEFT_SUBSTITUTE_SYMBOL(thrd_create, refuse_thread);
WEFT_SUBSTITUTE_SYMBOL(
    _ZNSt6thread15_M_start_threadESt10unique_ptrINS_6_StateESt14default_deleteIS1_EEPFvvE,
    refuse_thread);

static void delete_key(void *key)
{
    pthread_key_delete((pthread_key_t)(uintptr_t)key);
}

/* A process has only 1,024 keys, and many runs may share it. */
static int rank_pthread_key_create(pthread_key_t *key, void (*destructor)(void *))
{
    int error = pthread_key_create(key, destructor);
    if (!error) {
        weft_library_own(weft_fiber_running, (void *)(uintptr_t)*key, delete_key);
    }
    return error;
}
WEFT_SUBSTITUTE(pthread_key_create, rank_pthread_key_create);

static int rank_pthread_key_delete(pthread_key_t key)
{
    weft_library_disown(weft_fiber_running, (void *)(uintptr_t)key, delete_key);
    return pthread_key_delete(key);
}
WEFT_SUBSTITUTE(pthread_key_delete, rank_pthread_key_delete);

static struct {
    int (*in_parallel)(void);
    void (*set_num_threads)(int count);
    struct weft_region state;
} openmp;

static int start_worker(pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *),
                        void *argument)
{
    struct weft_engine *engine = weft_fiber_running->fibers->engine;
    weft_verdict_inexact(engine, "%s started OpenMP threads", weft_fiber_running->actor->name);
    engine->verdict->spoils_process = true;
    weft_fiber_attend();
    return pthread_create(thread, attributes, start, argument);
}

/* All that the library knows of a thread, its team and its settings is thread-local. */
struct weft_region *weft_threads_openmp_regions(size_t *count)
{
    void *library = dlopen("libgomp.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (library && !openmp.in_parallel) {
        openmp.in_parallel = (int (*)(void))dlsym(library, "omp_in_parallel");
        openmp.set_num_threads = (void (*)(int))dlsym(library, "omp_set_num_threads");
        struct weft_module module = weft_module_view((void *)openmp.in_parallel);
        openmp.state = weft_image_thread_region(&module);
        weft_module_redirect(&module, "pthread_create", (void *)start_worker);
    }
    *count = library ? 1 : 0;
    return &openmp.state;
}

void weft_threads_begin(void)
{
    if (openmp.set_num_threads && weft_fiber_running->globals.image->needs & WEFT_NEEDS_OPENMP) {
        const char *wanted = getenv("OMP_NUM_THREADS");
        openmp.set_num_threads(wanted ? (int)strtol(wanted, NULL, 10) : 1);
    }
}

bool weft_threads_running(void)
{
    return openmp.in_parallel && openmp.in_parallel();
}
