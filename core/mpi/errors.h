/* Error handlers, classes and codes. */
#ifndef WEFT_MPI_ERRORS_H
#define WEFT_MPI_ERRORS_H

#include "core/mpi/process.h"

struct weft_mpi_errhandler {
    struct weft_mpi_object object;
    MPI_Comm_errhandler_function *function; /* NULL in the predefined ones. */
};

extern const struct weft_mpi_errhandler weft_mpi_errors_are_fatal;

/* Whether an error in this call would end the job. */
bool weft_mpi_errors_fatal(const struct weft_mpi_call *call);

/* Frees the classes and codes that the program added. */
void weft_mpi_codes_finish(struct weft_mpi *mpi);

#endif
