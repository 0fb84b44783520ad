/* Starting and ending MPI, and what a program can ask of its surroundings. */
#include <stdio.h>

#include "core/base/loop.h"
#include "core/job/host.h"
#include "core/job/runtime.h"
#include "core/mpi/errors.h"
#include "core/mpi/guard.h"
#include "core/mpi/info.h"
#include "core/mpi/schedule.h"

static enum weft_status join_job(struct weft_mpi_call *call)
{
    struct weft_mpi *mpi = call->mpi;
    enum weft_status status = weft_host_open(&mpi->job_host);
    if (status == WEFT_OK) {
        status = weft_runtime_create(&mpi->job_host->options, mpi->job_host->ticket, &mpi->runtime);
    }
    if (status != WEFT_OK) {
        return status;
    }
    const struct weft_member *member = weft_runtime_member(mpi->runtime);
    mpi->loop = member->loop;
    mpi->loop->aside = mpi->aside;
    mpi->system = member->loop->system;
    mpi->p2p = weft_runtime_p2p(mpi->runtime);
    mpi->rank = (int)member->name.rank;
    mpi->size = (int)member->shape.ranks;
    mpi->blocked = call;
    status = weft_runtime_join(mpi->runtime);
    mpi->blocked = NULL;
    return status;
}

static int initialize(struct weft_mpi_call *call, int thread_level)
{
    struct weft_mpi *mpi = call->mpi;
    if (mpi->phase != WEFT_MPI_UNBORN) {
        weft_mpi_misuse(call, "MPI can be initialized only once");
    }
    weft_mpi_error_status(call, call->error ? WEFT_OK : join_job(call));
    if (call->error) {
        return weft_mpi_leave(call);
    }
    TAILQ_INIT(&mpi->schedules);
    TAILQ_INIT(&mpi->orphans);
    mpi->thread_level = WEFT_MIN(thread_level, MPI_THREAD_FUNNELED);
    int *attributes = mpi->builtin_attributes;
    attributes[MPI_TAG_UB] = WEFT_MPI_TAG_MAX;
    attributes[MPI_HOST] = MPI_PROC_NULL;
    attributes[MPI_IO] = MPI_ANY_SOURCE;
    attributes[MPI_UNIVERSE_SIZE] = mpi->size;
    attributes[MPI_LASTUSEDCODE] = MPI_ERR_LASTCODE;
    weft_mpi_comms_start(call);
    mpi->phase = WEFT_MPI_RUNNING;
    return weft_mpi_leave(call);
}

WEFT_MPI_DEFINE(Init, int *, char ***)
{
    WEFT_MPI_ANYTIME();
    return initialize(call, MPI_THREAD_SINGLE);
}

WEFT_MPI_DEFINE(Init_thread, int *, char ***, int required, int *provided)
{
    WEFT_MPI_ANYTIME();
    WEFT_MPI_REQUIRE(call, required >= MPI_THREAD_SINGLE && required <= MPI_THREAD_MULTIPLE,
                     MPI_ERR_ARG, "%d is not a level of thread support", required);
    (void)WEFT_MPI_POINTER(call, provided);
    int code = initialize(call, required);
    *provided = call->mpi->thread_level;
    return code;
}

struct gate {
    bool open;
    enum weft_status status;
};

static void gate_opened(void *context, enum weft_status status)
{
    *(struct gate *)context = (struct gate){true, status};
}

static void release_objects(struct weft_mpi *mpi)
{
    struct weft_mpi_request *request;
    while ((request = TAILQ_FIRST(&mpi->orphans))) {
        TAILQ_REMOVE(&mpi->orphans, request, orphan);
        weft_mpi_release(mpi, request);
    }
    for (int i = 0; mpi->predefined_labels && i < WEFT_MPI_PREDEFINED_TYPES; i++) {
        weft_mpi_labels_release(mpi, &mpi->predefined_labels[i]);
    }
    weft_free(mpi->system, mpi->predefined_labels);
    weft_mpi_release(mpi, mpi->environment);
    weft_mpi_objects_drop(mpi);
    weft_mpi_comms_finish(mpi);
    weft_mpi_objects_finish(mpi);
    weft_mpi_codes_finish(mpi);
}

static void leave_job(void *context)
{
    struct weft_mpi *mpi = context;
    weft_runtime_destroy(mpi->runtime);
    weft_host_close(mpi->job_host);
}

WEFT_MPI_DEFINE(Finalize, void)
{
    WEFT_MPI_COMMUNICATION();
    struct weft_mpi *mpi = call->mpi;
    if (mpi->self) {
        weft_mpi_attributes_delete(call, &mpi->self->labels, MPI_COMM_SELF);
    }
    weft_mpi_attributes_delete(call, &mpi->world->labels, MPI_COMM_WORLD);
    if (call->error) {
        return weft_mpi_leave(call);
    }
    if (mpi->referee) {
        weft_mpi_guard_requests_left(call);
    }
    weft_mpi_collective_enter(call, mpi->world, (struct weft_mpi_terms){0});
    struct gate gate = {0};
    weft_runtime_leave_async(mpi->runtime, gate_opened, &gate);
    while (!gate.open) {
        weft_mpi_turn(call);
    }
    if (mpi->referee && gate.status == WEFT_OK) {
        weft_mpi_guard_messages_left(call);
    }
    weft_mpi_error_status(call, gate.status);
    int code = weft_mpi_leave(call);
    release_objects(mpi);
    weft_loop_aside(mpi->loop, leave_job, mpi);
    mpi->runtime = NULL;
    mpi->phase = WEFT_MPI_FINALIZED;
    return code;
}

WEFT_MPI_DEFINE(Abort, MPI_Comm, int errorcode)
{
    WEFT_MPI_ANYTIME();
    char message[512];
    (void)snprintf(message, sizeof message, "%s: the program aborted with code %d",
                   WEFT_MPI_WHERE(call->mpi, call->place), errorcode);
    call->mpi->host->fail(call->mpi, WEFT_FAILURE_EXIT, errorcode, message);
    return MPI_ERR_INTERN;
}

#define DEFINE_QUERY(name, start, value)                                                           \
    WEFT_MPI_DEFINE(name, int *result)                                                             \
    {                                                                                              \
        start();                                                                                   \
        WEFT_MPI_RESULT(call, result, value);                                                      \
        return weft_mpi_leave(call);                                                               \
    }

DEFINE_QUERY(Initialized, WEFT_MPI_ANYTIME, call->mpi->phase != WEFT_MPI_UNBORN)
DEFINE_QUERY(Finalized, WEFT_MPI_ANYTIME, call->mpi->phase == WEFT_MPI_FINALIZED)
DEFINE_QUERY(Query_thread, WEFT_MPI_CALL, call->mpi->thread_level)
DEFINE_QUERY(Is_thread_main, WEFT_MPI_CALL, call->mpi->host->on_main_thread())

WEFT_MPI_DEFINE(Get_version, int *version, int *subversion)
{
    WEFT_MPI_ANYTIME();
    WEFT_MPI_RESULT(call, version, MPI_VERSION);
    WEFT_MPI_RESULT(call, subversion, MPI_SUBVERSION);
    return weft_mpi_leave(call);
}

WEFT_MPI_DEFINE(Get_library_version, char *version, int *resultlen)
{
    WEFT_MPI_ANYTIME();
    weft_mpi_return_text(call, version, resultlen, MPI_MAX_LIBRARY_VERSION_STRING,
                         "weft " WEFT_VERSION);
    return weft_mpi_leave(call);
}

WEFT_MPI_DEFINE(Get_processor_name, char *name, int *resultlen)
{
    WEFT_MPI_CALL();
    char node[MPI_MAX_PROCESSOR_NAME] = "";
    call->mpi->host->name_node(call->mpi, node, sizeof node - 1);
    weft_mpi_return_text(call, name, resultlen, sizeof node, node);
    return weft_mpi_leave(call);
}

WEFT_MPI_DEFINE_AS(double, Wtime, void)
{
    struct weft_mpi *mpi = weft_mpi_current();
    return (double)mpi->host->read_clock_ns(mpi) * 1e-9;
}

WEFT_MPI_DEFINE_AS(double, Wtick, void)
{
    return 1e-9;
}

WEFT_MPI_DEFINE(Alloc_mem, MPI_Aint size, MPI_Info info, void *baseptr)
{
    WEFT_MPI_CALL();
    weft_mpi_check_hints(call, info);
    if (WEFT_MPI_NATURAL(call, MPI_ERR_ARG, size) && WEFT_MPI_POINTER(call, baseptr)) {
        void *memory = weft_p2p_allocate(call->mpi->p2p, (size_t)WEFT_MAX(size, 1));
        weft_mpi_error_status(call, memory ? WEFT_OK : WEFT_ERR_MEMORY);
        *(void **)baseptr = memory;
    }
    return weft_mpi_leave(call);
}

WEFT_MPI_DEFINE(Free_mem, void *base)
{
    WEFT_MPI_CALL();
    enum weft_status status = base ? weft_p2p_free(call->mpi->p2p, base) : WEFT_OK;
    WEFT_MPI_REQUIRE(call, status == WEFT_OK, MPI_ERR_BASE, "the memory %s",
                     status == WEFT_ERR_BUSY ? "is still in use"
                                             : "did not come from MPI_Alloc_mem");
    return weft_mpi_leave(call);
}

WEFT_MPI_DEFINE(Pcontrol, int, ...)
{
    return MPI_SUCCESS;
}
