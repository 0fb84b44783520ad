/* Groups: ordered sets of ranks of MPI_COMM_WORLD. They never change once made. */
#ifndef WEFT_MPI_GROUP_H
#define WEFT_MPI_GROUP_H

#include "core/mpi/process.h"

struct weft_mpi_group {
    struct weft_mpi_object object;
    int size;
    int rank;          /* This process's, or MPI_UNDEFINED. */
    uint32_t *members; /* NULL if they are the first `size` ranks of the world, in order. */
};

static inline int weft_mpi_group_member(const struct weft_mpi_group *group, int rank)
{
    return group->members ? (int)group->members[rank] : rank;
}

/* After an error, MPI_GROUP_EMPTY. */
const struct weft_mpi_group *weft_mpi_group(struct weft_mpi_call *call, MPI_Group handle);

/*
 * Building a group: begin it and add up to `capacity` members. The caller owns one reference, and
 * the program none. Beginning gives NULL after an error, which adding accepts.
 */
struct weft_mpi_group *weft_mpi_group_begin(struct weft_mpi_call *call, int capacity);
void weft_mpi_group_add(struct weft_mpi_call *call, struct weft_mpi_group *group, int member);
void weft_mpi_group_add_all(struct weft_mpi_call *call, struct weft_mpi_group *group,
                            const struct weft_mpi_group *from);

/* A table from world ranks to the group's, or MPI_UNDEFINED. The caller frees it. */
int *weft_mpi_group_index(struct weft_mpi_call *call, const struct weft_mpi_group *group);

/* MPI_IDENT, MPI_SIMILAR or MPI_UNEQUAL. */
int weft_mpi_group_compare(struct weft_mpi_call *call, const struct weft_mpi_group *a,
                           const struct weft_mpi_group *b);

/* How many members of `a` are also in `b`. */
int weft_mpi_group_overlap(struct weft_mpi_call *call, const struct weft_mpi_group *a,
                           const struct weft_mpi_group *b);

#endif
