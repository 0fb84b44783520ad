/* What a program attaches to a communicator or a datatype: a name, and attributes. */
#ifndef WEFT_MPI_ATTRIBUTE_H
#define WEFT_MPI_ATTRIBUTE_H

#include "core/mpi/process.h"

/* Zero is empty. */
struct weft_mpi_labels {
    char *name;
    struct weft_mpi_attribute *newest;
};

/* `owner` is the handle that callbacks are given. A callback's failure is the call's error. */
void weft_mpi_attributes_copy(struct weft_mpi_call *call, const struct weft_mpi_labels *from,
                              void *owner, struct weft_mpi_labels *to, void *new_owner);

/* Newest first, as MPI-3.1 section 8.7.1 asks for MPI_COMM_SELF. */
void weft_mpi_attributes_delete(struct weft_mpi_call *call, struct weft_mpi_labels *labels,
                                void *owner);

/* Calls no callbacks. */
void weft_mpi_labels_release(struct weft_mpi *mpi, struct weft_mpi_labels *labels);

#endif
