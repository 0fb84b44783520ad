#include "core/mpi/data.h"

#include <stdckdint.h>
#include <string.h>

/* No object of a program lies in the first page of memory. */
enum { LOWEST_ADDRESS = 4096 };

struct weft_mpi_data weft_mpi_data(struct weft_mpi_call *call, const void *buffer, int count,
                                   MPI_Datatype datatype)
{
    (void)WEFT_MPI_NATURAL(call, MPI_ERR_COUNT, count);
    const struct weft_mpi_type *type = weft_mpi_type(call, datatype);
    WEFT_MPI_REQUIRE(call, type->committed, MPI_ERR_TYPE,
                     "the datatype is not committed: call MPI_Type_commit first");
    MPI_Aint bytes;
    WEFT_MPI_REQUIRE(call, !ckd_mul(&bytes, count, type->size), MPI_ERR_COUNT,
                     "%d elements of %zu bytes are more than memory can hold", count, type->size);
    if (WEFT_UNLIKELY((uintptr_t)buffer <= (uintptr_t)MPI_IN_PLACE) && bytes > 0) {
        WEFT_MPI_REQUIRE(call, buffer != MPI_IN_PLACE, MPI_ERR_BUFFER,
                         "MPI_IN_PLACE is not allowed for this buffer");
        WEFT_MPI_REQUIRE(call, type->true_lb >= LOWEST_ADDRESS, MPI_ERR_BUFFER,
                         "the buffer is NULL, but the count is %d", count);
    }
    return (struct weft_mpi_data){(uintptr_t)buffer, call->error ? 0 : (size_t)count, type};
}

static bool is_one_piece(const struct weft_mpi_walk *walk, const struct weft_mpi_data *data)
{
    return (walk->pieces == WEFT_MPI_BY_KIND || weft_mpi_contiguous(data->type, data->count)) &&
           (walk->pieces == WEFT_MPI_BY_RANGE || data->type->basic);
}

/* Equal pieces at a stride, without a call for each to find out what it is. */
static void walk_strided(struct weft_mpi_walk *walk, const struct weft_mpi_data *block,
                         size_t repeats, MPI_Aint stride)
{
    uintptr_t piece = (uintptr_t)weft_mpi_data_start(block);
    size_t each = weft_mpi_data_bytes(block);
    for (size_t repeat = 0; repeat < repeats && walk->bytes_left > 0; repeat++) {
        size_t bytes = WEFT_MIN(each, walk->bytes_left);
        walk->bytes_left -= bytes;
        walk->visit(walk, (char *)piece, bytes, block->type->basic);
        piece += (uintptr_t)stride;
    }
}

static void walk_element(struct weft_mpi_walk *walk, const struct weft_mpi_type *type,
                         uintptr_t address)
{
    const struct weft_mpi_block *only = type->blocks;
    struct weft_mpi_data first = {address + (uintptr_t)only->displacement, only->length,
                                  only->type};
    if (type->block_count == 1 && is_one_piece(walk, &first)) {
        walk_strided(walk, &first, type->repeats, type->stride);
        return;
    }
    for (size_t repeat = 0; repeat < type->repeats && walk->bytes_left > 0; repeat++) {
        for (size_t i = 0; i < type->block_count && walk->bytes_left > 0; i++) {
            const struct weft_mpi_block *block = &type->blocks[i];
            weft_mpi_walk(walk, &(struct weft_mpi_data){address + (uintptr_t)block->displacement,
                                                        block->length, block->type});
        }
        address += (uintptr_t)type->stride;
    }
}

void weft_mpi_walk(struct weft_mpi_walk *walk, const struct weft_mpi_data *data)
{
    size_t bytes = WEFT_MIN(weft_mpi_data_bytes(data), walk->bytes_left);
    if (bytes == 0) {
        return;
    }
    if (is_one_piece(walk, data)) {
        walk->bytes_left -= bytes;
        walk->visit(walk, weft_mpi_data_start(data), bytes, data->type->basic);
        return;
    }
    struct weft_mpi_data element = {data->address, 1, data->type};
    if (is_one_piece(walk, &element)) {
        walk_strided(walk, &element, data->count, weft_mpi_extent(data->type));
        return;
    }
    uintptr_t address = data->address;
    for (size_t i = 0; i < data->count && walk->bytes_left > 0; i++) {
        walk_element(walk, data->type, address);
        address += (uintptr_t)weft_mpi_extent(data->type);
    }
}

struct copying {
    struct weft_mpi_walk walk;
    char *packed;
};

/* Most pieces are one number, which a call of memmove takes longer to size up than to move. */
static void move(char *to, const char *from, size_t bytes)
{
    if (bytes == sizeof(double)) {
        memmove(to, from, sizeof(double));
    } else if (bytes == sizeof(int)) {
        memmove(to, from, sizeof(int));
    } else {
        memmove(to, from, bytes);
    }
}

static void pack_piece(struct weft_mpi_walk *walk, char *piece, size_t bytes,
                       const struct weft_mpi_type *)
{
    struct copying *copying = (struct copying *)walk;
    move(copying->packed, piece, bytes);
    copying->packed += bytes;
}

static void unpack_piece(struct weft_mpi_walk *walk, char *piece, size_t bytes,
                         const struct weft_mpi_type *)
{
    struct copying *copying = (struct copying *)walk;
    move(piece, copying->packed, bytes);
    copying->packed += bytes;
}

void weft_mpi_pack(const struct weft_mpi_data *data, void *packed)
{
    struct copying copying = {{WEFT_MPI_BY_RANGE, SIZE_MAX, pack_piece}, packed};
    weft_mpi_walk(&copying.walk, data);
}

void weft_mpi_unpack(const struct weft_mpi_data *data, const void *packed, size_t bytes)
{
    struct copying copying = {{WEFT_MPI_BY_RANGE, bytes, unpack_piece}, (char *)packed};
    weft_mpi_walk(&copying.walk, data);
}
