/* Checks that the ranks of a communicator make the same collective calls. */
#ifndef WEFT_MPI_TERMS_H
#define WEFT_MPI_TERMS_H

#include "core/mpi/comm.h"
#include "core/mpi/data.h"

/*
 * Enters the communicator's next collective call, and returns whether it must synchronise. With a
 * referee, `terms` must agree with those of the other ranks.
 */
bool weft_mpi_collective_enter(struct weft_mpi_call *call, struct weft_mpi_comm *comm,
                               struct weft_mpi_terms terms);

#endif
