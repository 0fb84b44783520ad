/* core/mpi/host.h, for a process on real verbs. */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "core/job/runtime.h"
#include "core/mpi/process.h"

/* Only the simulator makes anything of this: see sim/hosts/fiber/module.c. */
void weft_program_mapped(void);
void weft_program_mapped(void)
{
}

static uint64_t approach(struct weft_mpi *, const struct weft_mpi_place *, bool)
{
    return 0;
}

static uint64_t linger(struct weft_mpi *)
{
    return 0;
}

/* The rank that is being waited for may need this processor. */
static void idle(struct weft_mpi *)
{
    sched_yield();
}

static uint64_t read_clock_ns(struct weft_mpi *)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static struct weft_mpi_place_text describe(struct weft_mpi *, struct weft_mpi_place place)
{
    struct weft_mpi_place_text text;
    (void)snprintf(text.text, sizeof text.text, "%s", place.function);
    return text;
}

static void fail(struct weft_mpi *mpi, enum weft_failure_kind kind, int status, const char *message)
{
    (void)fflush(NULL);
    char report[1100];
    (void)snprintf(report, sizeof report, "rank %d in %s", mpi->rank, message);
    if (mpi->runtime && weft_runtime_abort(mpi->runtime, kind, status, report) == WEFT_OK) {
        for (;;) {
            weft_loop_turn(mpi->loop);
        }
    }
    fprintf(stderr, "weft: error: %s\n", mpi->phase == WEFT_MPI_UNBORN ? message : report);
    _exit(status);
}

static bool on_main_thread(void)
{
    return gettid() == getpid();
}

static void name_node(struct weft_mpi *, char *name, size_t capacity)
{
    gethostname(name, capacity);
}

struct weft_mpi *weft_mpi_current(void)
{
    static const struct weft_mpi_host host = {approach, linger, idle,           read_clock_ns,
                                              describe, fail,   on_main_thread, name_node};
    static struct weft_mpi process = {.host = &host};
    return &process;
}
