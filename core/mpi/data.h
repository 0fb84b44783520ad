/* Typed data in the program's memory, and its packed form: the same bytes in order, without gaps.
 */
#ifndef WEFT_MPI_DATA_H
#define WEFT_MPI_DATA_H

#include "core/mpi/datatype.h"

struct weft_mpi_data {
    uintptr_t address; /* A number, since displacements from MPI_BOTTOM are added to it. */
    size_t count;
    const struct weft_mpi_type *type;
};

/* Checks a buffer argument. After an error the result is empty. */
struct weft_mpi_data weft_mpi_data(struct weft_mpi_call *call, const void *buffer, int count,
                                   MPI_Datatype datatype);

static inline struct weft_mpi_data weft_mpi_raw_data(const void *buffer, size_t bytes)
{
    return (struct weft_mpi_data){(uintptr_t)buffer, bytes, weft_mpi_predefined_types};
}

static inline size_t weft_mpi_data_bytes(const struct weft_mpi_data *data)
{
    return data->count * data->type->size;
}

/* Whether it is its own packed form, which is then at weft_mpi_data_start. */
static inline bool weft_mpi_data_packed(const struct weft_mpi_data *data)
{
    return data->count == 0 || weft_mpi_contiguous(data->type, data->count);
}

static inline char *weft_mpi_data_start(const struct weft_mpi_data *data)
{
    return (char *)(data->address + (uintptr_t)data->type->true_lb);
}

void weft_mpi_pack(const struct weft_mpi_data *data, void *packed);

/* `bytes` may be fewer than the data holds. */
void weft_mpi_unpack(const struct weft_mpi_data *data, const void *packed, size_t bytes);

/* Visits typed data in order. Embed it, and set all three fields. */
struct weft_mpi_walk {
    enum weft_mpi_pieces {
        WEFT_MPI_BY_RANGE,   /* Each piece is contiguous. */
        WEFT_MPI_BY_KIND,    /* Each piece is of one basic type; its address means nothing. */
        WEFT_MPI_BY_ELEMENT, /* Both. */
    } pieces;
    size_t bytes_left;
    void (*visit)(struct weft_mpi_walk *walk, char *piece, size_t bytes,
                  const struct weft_mpi_type *basic);
};

void weft_mpi_walk(struct weft_mpi_walk *walk, const struct weft_mpi_data *data);

#endif
