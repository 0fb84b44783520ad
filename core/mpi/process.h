/*
 * One rank's MPI state, and the frame of a call into it.
 *
 * Errors are sticky. A function checks all its arguments in a row; each check that fails records an
 * error in the call, unless one is there already, and returns something harmless. The function then
 * does its work if `call->error` is clear, and weft_mpi_leave invokes the error handler if not.
 */
#ifndef WEFT_MPI_PROCESS_H
#define WEFT_MPI_PROCESS_H

#include "core/base/handles.h"
#include "core/base/list.h"
#include "core/mpi/host.h"
#include "core/mpi/include/mpi.h"
#include "core/mpi/object.h"

enum weft_mpi_phase { WEFT_MPI_UNBORN, WEFT_MPI_RUNNING, WEFT_MPI_FINALIZED };

struct weft_mpi_request;

/* The host sets `host` and `referee`, which may be NULL, and leaves the rest at zero. */
struct weft_mpi {
    const struct weft_mpi_host *host;
    struct weft_mpi_referee *referee;
    /* Optional: becomes the loop's. MPI calls nothing of the program's from there. */
    void (*aside)(void (*work)(void *context), void *context);
    enum weft_mpi_phase phase;
    int rank;
    struct weft_system *system;
    struct weft_loop *loop;
    struct weft_p2p *p2p;
    struct weft_mpi_comm *world;
    struct weft_handles objects;
    struct weft_mpi_call *blocked; /* The call that is waiting, if any. */
    unsigned callback_depth;       /* Of the program's functions that MPI is calling. */

    TAILQ_HEAD(, weft_mpi_schedule) schedules; /* Collectives under way. */
    TAILQ_HEAD(, weft_mpi_request) orphans;    /* Freed while still active. */
    /* Buffers in use; see guard.h. */
    RB_HEAD(weft_mpi_claims, weft_mpi_request) receiving, sending;
    uint64_t claims_made;
    struct {
        uintptr_t start;
        uint64_t hash;
    } shared_buffer;

    struct weft_mpi_comm *self; /* Made on first use, as are the next three. */
    struct weft_mpi_labels *predefined_labels;
    struct weft_mpi_codes *codes;
    struct weft_mpi_info *environment;
    uint32_t contexts_led;
    int size;
    int thread_level;
    int builtin_attributes[MPI_LASTUSEDCODE + 1];
    struct weft_host *job_host;
    struct weft_runtime *runtime;
};

struct weft_mpi_call {
    struct weft_mpi *mpi;
    struct weft_mpi_place place;
    int error;
    bool nonblocking;           /* It starts a non-blocking collective. */
    struct weft_mpi_comm *comm; /* Whose error handler applies; NULL means MPI_COMM_WORLD's. */
    /* While blocked: what for. */
    struct weft_mpi_request *const *awaited;
    int awaited_count;
    char message[384];
};

/* Defines PMPI_name, and MPI_name as an alias that a program may replace. */
#define WEFT_MPI_DEFINE_AS(result, name, ...)                                                      \
    extern typeof(PMPI_##name) MPI_##name __attribute__((weak, alias("PMPI_" #name)));             \
    result PMPI_##name(__VA_ARGS__)
#define WEFT_MPI_DEFINE(name, ...) WEFT_MPI_DEFINE_AS(int, name, __VA_ARGS__)

/* Gives a function that this file defines a second name. */
#define WEFT_MPI_SYNONYM(name, original)                                                           \
    extern typeof(PMPI_##name) PMPI_##name __attribute__((alias("PMPI_" #original)));              \
    extern typeof(PMPI_##name) MPI_##name __attribute__((weak, alias("PMPI_" #original)))

/*
 * The frame of the function being defined. WEFT_MPI_CALL ends the job unless MPI is running, and
 * the last two also tell the host, which may stall the rank first.
 */
#define WEFT_MPI_ANYTIME() WEFT_MPI_FRAME(weft_mpi_begin)
#define WEFT_MPI_CALL() WEFT_MPI_FRAME(weft_mpi_enter)
#define WEFT_MPI_COMMUNICATION() WEFT_MPI_FRAME(weft_mpi_approach)
#define WEFT_MPI_POLLING() WEFT_MPI_FRAME(weft_mpi_approach_polling)
#define WEFT_MPI_FRAME(start)                                                                      \
    struct weft_mpi_call frame;                                                                    \
    struct weft_mpi_call *call = start(&frame, &__func__[1], __builtin_return_address(0))

typedef struct weft_mpi_call *weft_mpi_start(struct weft_mpi_call *call, const char *function,
                                             const void *address);
weft_mpi_start weft_mpi_begin, weft_mpi_enter, weft_mpi_approach, weft_mpi_approach_polling;

/* Invokes the error handler, and returns the error if that returns. */
int weft_mpi_raise(struct weft_mpi_call *call);

static inline int weft_mpi_leave(struct weft_mpi_call *call)
{
    return WEFT_UNLIKELY(call->error) ? weft_mpi_raise(call) : MPI_SUCCESS;
}

/* Records an error, unless there is one already. */
WEFT_PRINTF(3, 4)
void weft_mpi_error(struct weft_mpi_call *call, int error, const char *format, ...);

/* Records a failure of the layers beneath, unless `status` is WEFT_OK. */
void weft_mpi_error_status(struct weft_mpi_call *call, enum weft_status status);

/* Ends the job for misuse that no error handler may excuse. */
[[noreturn]] WEFT_PRINTF(2, 3) void weft_mpi_misuse(struct weft_mpi_call *call, const char *format,
                                                    ...);

#define WEFT_MPI_REQUIRE(call, condition, ...)                                                     \
    (WEFT_UNLIKELY(!(condition)) ? weft_mpi_error(call, __VA_ARGS__) : (void)0)

/* Each checks an argument and says whether the call is still free of errors. */
#define WEFT_MPI_POINTER(call, pointer)                                                            \
    (WEFT_MPI_REQUIRE(call, (pointer) != NULL, MPI_ERR_ARG, "%s is NULL", #pointer), !(call)->error)
#define WEFT_MPI_ARRAY(call, array, length)                                                        \
    ((length) > 0 ? WEFT_MPI_POINTER(call, array) : !(call)->error)
#define WEFT_MPI_NATURAL(call, class, number)                                                      \
    (WEFT_MPI_REQUIRE(call, (number) >= 0, class, "%s is negative (%lld)", #number,                \
                      (long long)(number)),                                                        \
     !(call)->error)

/* Stores a result through a pointer argument, if that and the call so far are sound. */
#define WEFT_MPI_RESULT(call, pointer, value)                                                      \
    (WEFT_MPI_POINTER(call, pointer) ? (void)(*(pointer) = (value)) : (void)0)

/* A zeroed array, or NULL and an error. Also NULL if the call has failed already. */
void *weft_mpi_calloc(struct weft_mpi_call *call, size_t count, size_t size);

/* The same, uninitialised. */
void *weft_mpi_alloc(struct weft_mpi_call *call, size_t bytes);

/* Copies as much of `text` as fits, and stores that length. */
void weft_mpi_return_text(struct weft_mpi_call *call, char *name, int *resultlen, size_t capacity,
                          const char *text);

/* For use as a printf argument. */
#define WEFT_MPI_WHERE(mpi, place) ((mpi)->host->describe(mpi, place).text)

#endif
