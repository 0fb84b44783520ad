/* Info objects: string keys and values, in the order first set. weft acts on no hint. */
#ifndef WEFT_MPI_INFO_H
#define WEFT_MPI_INFO_H

#include "core/mpi/process.h"

/* Checks an argument that may be MPI_INFO_NULL. */
void weft_mpi_check_hints(struct weft_mpi_call *call, MPI_Info handle);

/* A new, empty one for the program; MPI_INFO_NULL after an error. */
MPI_Info weft_mpi_info_create(struct weft_mpi_call *call);

#endif
