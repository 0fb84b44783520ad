/* Process topologies. One never changes once made, and duplicates of its communicator share it. */
#ifndef WEFT_MPI_TOPOLOGY_H
#define WEFT_MPI_TOPOLOGY_H

#include "core/mpi/comm.h"

struct weft_mpi_neighbors {
    int count;
    int *ranks;
    int *weights; /* Distributed graphs only. */
};

struct weft_mpi_topology {
    struct weft_mpi_object object;
    int kind; /* MPI_CART, MPI_GRAPH or MPI_DIST_GRAPH. */
    /* This rank's, in the order that the neighbourhood collectives use. */
    struct weft_mpi_neighbors sources;
    struct weft_mpi_neighbors destinations;
    bool weighted;
    int dimensions;
    int *sizes;
    int *periods;
    int *index; /* As MPI_Graph_create takes them. */
    int *edges;
    int integers[]; /* What all of those point into. */
};

/* Gives `comm` one with room for so many integers. NULL if `comm` is, and after an error. */
struct weft_mpi_topology *weft_mpi_topology_attach(struct weft_mpi_call *call,
                                                   struct weft_mpi_comm *comm, int kind,
                                                   size_t integers);

/* The communicator's, if it is of that kind. NULL after an error. */
const struct weft_mpi_topology *weft_mpi_topology_of(struct weft_mpi_call *call, MPI_Comm handle,
                                                     int kind);

/* Copies as many of `count` integers as fit in `room`. */
void weft_mpi_return_integers(struct weft_mpi_call *call, int *array, int room, const int *from,
                              int count);

#endif
