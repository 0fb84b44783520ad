/* core/mpi/host.h and core/job/host.h, for a rank on a fiber. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "scenarios/mpi/job.h"
#include "sim/hosts/debugger.h"
#include "sim/hosts/fiber/aside.h"
#include "sim/hosts/fiber/sites.h"

/* Fewer ranks than this keep their stacks in the cache, and gain nothing by sharing one. */
enum { SHARED_STACK_RANKS = 16 };

static struct weft_sim_rank *rank_of(struct weft_fiber *fiber)
{
    return WEFT_CONTAINER_OF(fiber, struct weft_sim_rank, fiber);
}

struct weft_mpi *weft_mpi_current(void)
{
    return &rank_of(weft_fiber_running)->mpi;
}

struct opening {
    struct weft_sim_rank *rank;
    enum weft_status status;
};

static void open_endpoint(void *context)
{
    struct opening *opening = context;
    struct weft_sim_rank *rank = opening->rank;
    opening->status =
        weft_sim_endpoint_open(&rank->endpoint, rank->job->launch->run, rank->fiber.resident);
}

enum weft_status weft_host_open(struct weft_host **host)
{
    struct weft_sim_rank *rank = rank_of(weft_fiber_running);
    struct opening opening = {rank, WEFT_OK};
    weft_fiber_aside(open_endpoint, &opening);
    enum weft_status status = opening.status;
    if (status != WEFT_OK) {
        weft_sim_endpoint_close(&rank->endpoint);
        fprintf(stderr, "weft: error: cannot open the transport: %s\n", weft_status_text(status));
        return status;
    }
    rank->host = (struct weft_host){rank->endpoint.options, rank->ticket};
    rank->host_open = true;
    *host = &rank->host;
    return WEFT_OK;
}

void weft_host_close(struct weft_host *host)
{
    struct weft_sim_rank *rank = WEFT_CONTAINER_OF(host, struct weft_sim_rank, host);
    weft_sim_endpoint_close(&rank->endpoint);
    rank->host_open = false;
}

/* Takes over `message`. The job then fails once the ranks' output has been delivered. */
static void record_failure(struct weft_sim_rank *rank, enum weft_failure_kind kind, char *message)
{
    struct weft_sim_mpi_job *job = rank->job;
    const struct weft_fibers *fibers = &job->fibers;
    if (!job->failure) {
        weft_debugger_attach(getpid());
        bool spoke = kind != WEFT_FAILURE_MISUSE && fibers->last_speaker == &rank->fiber;
        job->failure_kind = kind;
        job->failure = weft_string_format("rank %u %s%s%.*s", rank->fiber.index, message,
                                          spoke ? "\n  its last line on standard error: " : "",
                                          spoke ? (int)fibers->last_length : 0, fibers->last_words);
    }
    free(message);
}

bool weft_sim_rank_ending(struct weft_fiber *fiber, struct weft_exit exit, const char *crash)
{
    struct weft_sim_rank *rank = rank_of(fiber);
    if (crash) {
        record_failure(rank, WEFT_FAILURE_CRASH, weft_string_format("%s", crash));
    } else if (exit.signal == 0 && exit.code == 0 && rank->mpi.phase == WEFT_MPI_RUNNING) {
        record_failure(rank, WEFT_FAILURE_MISUSE,
                       weft_string_format("exited without calling MPI_Finalize"));
    } else if (exit.signal == 0 && exit.code != 0 && exit.code != rank->job->launch->spec->exit) {
        record_failure(rank, WEFT_FAILURE_EXIT,
                       weft_string_format("exited with status %d", exit.code));
    }
    return rank->mpi.phase == WEFT_MPI_FINALIZED && !rank->host_open && !crash &&
           !fiber->program.verbs;
}

static uint64_t approach(struct weft_mpi *, const struct weft_mpi_place *place, bool polling)
{
    return weft_fiber_approach(place->function, place->address, polling);
}

static uint64_t linger(struct weft_mpi *)
{
    struct weft_fiber *fiber = weft_fiber_running;
    return fiber->polls_in_vain > 0
               ? 0
               : weft_choose(fiber->actor, WEFT_CHOICE_LINGER, WEFT_STALL_MAX_NS);
}

static void idle(struct weft_mpi *mpi)
{
    weft_fiber_idle(mpi->loop);
}

static uint64_t read_clock_ns(struct weft_mpi *)
{
    return weft_fiber_read_clock_ns();
}

static struct weft_mpi_place_text describe_place(struct weft_mpi *mpi, struct weft_mpi_place place)
{
    const struct weft_sim_rank *rank = WEFT_CONTAINER_OF(mpi, struct weft_sim_rank, mpi);
    char *where = weft_fiber_describe_call(rank->job->fibers.engine, place.function, place.address);
    struct weft_mpi_place_text text;
    (void)snprintf(text.text, sizeof text.text, "%s", where);
    free(where);
    return text;
}

static void fail(struct weft_mpi *mpi, enum weft_failure_kind kind, int status, const char *message)
{
    record_failure(WEFT_CONTAINER_OF(mpi, struct weft_sim_rank, mpi), kind,
                   weft_string_format("in %s", message));
    weft_fiber_quit(status % 256 != 0 ? status : 1);
}

static bool on_main_thread(void)
{
    return true;
}

static void name_node(struct weft_mpi *, char *name, size_t capacity)
{
    (void)snprintf(name, capacity, "n%u", weft_fiber_running->actor->node);
}

static void describe(struct weft_program *program, struct weft_text *text)
{
    struct weft_sim_rank *rank = rank_of(WEFT_CONTAINER_OF(program, struct weft_fiber, program));
    weft_mpi_describe(&rank->mpi, text);
    if (rank->mpi.blocked) {
        return;
    }
    weft_text_printf(text, "%s\n",
                     rank->fiber.polls_in_vain > 0
                         ? "keeps polling, reading the clock or trying a lock; if that "
                           "loop does end, raise expect.finish_within"
                         : "sleeps, or waits outside MPI");
}

struct weft_program *weft_sim_rank_create(struct weft_sim_job_user *user,
                                          struct weft_resident *resident,
                                          const struct weft_spawn *request)
{
    static const struct weft_mpi_host host = {approach,       linger, idle,           read_clock_ns,
                                              describe_place, fail,   on_main_thread, name_node};
    struct weft_sim_mpi_job *job = WEFT_CONTAINER_OF(user, struct weft_sim_mpi_job, user);
    size_t ticket_bytes = strlen(request->ticket) + 1;
    struct weft_sim_rank *rank =
        weft_heap_take_zeroed(weft_resident_actor(resident)->heap, sizeof *rank + ticket_bytes);
    memcpy(rank->ticket, request->ticket, ticket_bytes);
    rank->job = job;
    rank->mpi.host = &host;
    rank->mpi.aside = job->fibers.count >= SHARED_STACK_RANKS ? weft_fiber_aside : NULL;
    rank->mpi.referee = &job->referee.base;
    job->ranks[request->name.rank] = rank;
    weft_fiber_init(&rank->fiber, &job->fibers, request->name.rank, resident);
    rank->fiber.program.describe = describe;
    return &rank->fiber.program;
}
