/* What a message says of its datatype, so that its receiver can find a mismatch. */
#ifndef WEFT_MPI_SIGNATURE_H
#define WEFT_MPI_SIGNATURE_H

#include "core/mpi/datatype.h"

/*
 * Stands for the sequence of basic types in the first `bytes` of an array of `type`. 0 matches
 * anything: it is the signature of no data, and of data with MPI_BYTE or MPI_PACKED in it.
 */
uint32_t weft_mpi_signature(const struct weft_mpi_type *type, size_t bytes);

enum { WEFT_MPI_SIGNATURE_BITS = 24 };

static inline bool weft_mpi_signatures_match(uint32_t a, uint32_t b)
{
    return a == b || a == 0 || b == 0;
}

/* "MPI_INT", or "a mixture of types". */
const char *weft_mpi_signature_name(uint32_t signature);

#endif
