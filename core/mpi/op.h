/* Reduction operations. */
#ifndef WEFT_MPI_OP_H
#define WEFT_MPI_OP_H

#include "core/mpi/data.h"

struct weft_mpi_op {
    struct weft_mpi_object object;
    const char *name;
    MPI_User_function *function; /* NULL in the predefined ones. */
    bool commutative;
    unsigned formats; /* Bit 1 << format: the predefined types that a predefined one applies to. */
};

/* Checks that the operation applies to the type. After an error, MPI_MAX. */
const struct weft_mpi_op *weft_mpi_op(struct weft_mpi_call *call, MPI_Op handle,
                                      const struct weft_mpi_type *type);

/* The same on packed data. WEFT_ERR_MEMORY leaves it unchanged. */
WEFT_MUST_CHECK enum weft_status weft_mpi_op_apply_packed(struct weft_mpi *mpi,
                                                          const struct weft_mpi_op *op,
                                                          const struct weft_mpi_type *type,
                                                          const char *in, char *inout,
                                                          size_t bytes);

#endif
