/* What the collective calls share: their buffer arguments, and their two forms. */
#ifndef WEFT_MPI_COLLECTIVE_H
#define WEFT_MPI_COLLECTIVE_H

#include "core/mpi/algorithms.h"

/* A buffer with a block for each peer, in any of the ways that a call can give one. */
struct weft_mpi_blocks {
    enum {
        WEFT_MPI_SINGLE,  /* The same block for all. */
        WEFT_MPI_REGULAR, /* One after another. */
        WEFT_MPI_VARYING, /* `counts` and `displacements`. */
        WEFT_MPI_TYPED,   /* Those or `addresses` in bytes, and `types`. */
    } form;
    const void *buffer;
    int count;
    MPI_Datatype type;
    const int *counts;
    const int *displacements;
    const MPI_Aint *addresses;
    const MPI_Datatype *types;
};

#define WEFT_MPI_BLOCKS(how, start, ...)                                                           \
    (&(struct weft_mpi_blocks){.form = WEFT_MPI_##how, .buffer = (start), __VA_ARGS__})
#define WEFT_MPI_SINGLE(side)                                                                      \
    WEFT_MPI_BLOCKS(SINGLE, side##buf, .count = side##count, .type = side##type)
#define WEFT_MPI_REGULAR(side)                                                                     \
    WEFT_MPI_BLOCKS(REGULAR, side##buf, .count = side##count, .type = side##type)
#define WEFT_MPI_VARYING(side)                                                                     \
    WEFT_MPI_BLOCKS(VARYING, side##buf, .counts = side##counts, .displacements = side##displs,     \
                    .type = side##type)

/* The parameters that those macros name. */
#define WEFT_MPI_SENT const void *sendbuf, int sendcount, MPI_Datatype sendtype
#define WEFT_MPI_RECEIVED void *recvbuf, int recvcount, MPI_Datatype recvtype
#define WEFT_MPI_SENT_V                                                                            \
    const void *sendbuf, const int *sendcounts, const int *senddispls, MPI_Datatype sendtype
#define WEFT_MPI_RECEIVED_V                                                                        \
    void *recvbuf, const int *recvcounts, const int *recvdispls, MPI_Datatype recvtype

/* Checks one block's arguments. After an error it is empty. */
struct weft_mpi_data weft_mpi_block_of(struct weft_mpi_call *call,
                                       const struct weft_mpi_blocks *blocks, int index);

/* Checks a root. In an inter-communicator, it may also be MPI_ROOT or MPI_PROC_NULL. */
void weft_mpi_check_root(struct weft_mpi_call *call, const struct weft_mpi_comm *comm, int root);

static inline bool weft_mpi_is_root(const struct weft_mpi_comm *comm, int root)
{
    return root == (comm->remote ? MPI_ROOT : comm->local.rank);
}

/* The terms of a call in which all ranks have blocks like `data`. Only transfers check those of an
 * inter-communicator, whose groups pass different arguments. */
struct weft_mpi_terms weft_mpi_terms_of(const struct weft_mpi_call *call,
                                        const struct weft_mpi_comm *comm, int root,
                                        const struct weft_mpi_data *data);

/* Defines both forms of a collective. `plan` is an expression that gives its schedule. */
#define WEFT_MPI_DEFINE_COLLECTIVE(blocking, immediate, plan, ...)                                 \
    WEFT_MPI_DEFINE(blocking, __VA_ARGS__, MPI_Comm handle)                                        \
    {                                                                                              \
        WEFT_MPI_COMMUNICATION();                                                                  \
        struct weft_mpi_comm *comm = weft_mpi_comm(call, handle);                                  \
        weft_mpi_schedule_run(plan, NULL);                                                         \
        return weft_mpi_leave(call);                                                               \
    }                                                                                              \
    WEFT_MPI_DEFINE(immediate, __VA_ARGS__, MPI_Comm handle, MPI_Request *request)                 \
    {                                                                                              \
        WEFT_MPI_COMMUNICATION();                                                                  \
        struct weft_mpi_comm *comm = weft_mpi_comm(call, handle);                                  \
        call->nonblocking = WEFT_MPI_POINTER(call, request);                                       \
        weft_mpi_schedule_run(plan, request);                                                      \
        return weft_mpi_leave(call);                                                               \
    }

#endif
