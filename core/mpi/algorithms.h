/*
 * The algorithms of the collectives, as plans over packed data.
 *
 * Short data moves along binomial trees: a rank then needs two connections on average, however
 * large the job, and every rank gets the same bits from a reduction. Long data moves round a ring,
 * which sends each byte over each link once.
 */
#ifndef WEFT_MPI_ALGORITHMS_H
#define WEFT_MPI_ALGORITHMS_H

#include "core/mpi/schedule.h"

/* How a buffer is divided among a team. */
struct weft_mpi_parts {
    size_t each;
    const size_t *offsets; /* One for each rank and one for the end; or NULL, if all have `each`. */
};

static inline size_t weft_mpi_part_offset(struct weft_mpi_parts parts, int rank)
{
    return parts.offsets ? parts.offsets[rank] : parts.each * (size_t)rank;
}

/* The length of the parts from `first` up to `end`. */
static inline size_t weft_mpi_part_bytes(struct weft_mpi_parts parts, int first, int end)
{
    return weft_mpi_part_offset(parts, end) - weft_mpi_part_offset(parts, first);
}

#define WEFT_MPI_PLAN struct weft_mpi_schedule *schedule, const struct weft_mpi_team *team

void weft_mpi_plan_barrier(WEFT_MPI_PLAN);
void weft_mpi_plan_broadcast(WEFT_MPI_PLAN, int root, char *data, size_t bytes);

/* `all` matters only at the root, where `mine` is not used. */
void weft_mpi_plan_gather(WEFT_MPI_PLAN, int root, const char *mine, char *all, size_t each);
void weft_mpi_plan_scatter(WEFT_MPI_PLAN, int root, const char *all, char *mine, size_t each);

/* Each rank's own part is in `all` to begin with. */
void weft_mpi_plan_allgather(WEFT_MPI_PLAN, char *all, struct weft_mpi_parts parts);

/* For short parts: it forwards them, so as to send only log N messages. It reads `in` at once. */
void weft_mpi_plan_alltoall(WEFT_MPI_PLAN, const char *in, char *out, size_t each);

/* The reductions combine in the order of ranks, unless that is free. `in` may be `out`. */

/* Returns where the root has the result. */
const char *weft_mpi_plan_reduce(WEFT_MPI_PLAN, int root, const char *in, size_t bytes);
void weft_mpi_plan_allreduce(WEFT_MPI_PLAN, const char *in, char *out, size_t bytes);
void weft_mpi_plan_reduce_scatter(WEFT_MPI_PLAN, const char *in, char *out,
                                  struct weft_mpi_parts parts);
void weft_mpi_plan_scan(WEFT_MPI_PLAN, const char *in, char *out, size_t bytes, bool exclusive);

/* Rank 0 hands each rank its part of `all`. */
void weft_mpi_plan_deal(WEFT_MPI_PLAN, const char *all, char *mine, struct weft_mpi_parts parts);

#endif
