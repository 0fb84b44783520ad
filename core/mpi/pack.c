/* Explicit packing: natively, and as external32 (MPI-3.1 section 13.5.2). */
#include <float.h>
#include <limits.h>
#include <stdckdint.h>
#include <string.h>

#include "core/base/bytes.h"
#include "core/mpi/comm.h"
#include "core/mpi/data.h"

/* Where `bytes` go in a packed buffer, if they fit; the caller then advances `position`. */
static char *claim(struct weft_mpi_call *call, const void *packed, MPI_Aint size, MPI_Aint position,
                   size_t bytes)
{
    if (WEFT_MPI_NATURAL(call, MPI_ERR_ARG, size) &&
        WEFT_MPI_NATURAL(call, MPI_ERR_ARG, position) && WEFT_MPI_ARRAY(call, packed, bytes)) {
        WEFT_MPI_REQUIRE(call, position <= size && bytes <= (size_t)(size - position),
                         MPI_ERR_TRUNCATE, "%zu bytes at position %td run past the buffer's %td",
                         bytes, position, size);
    }
    return call->error || bytes == 0 ? NULL : (char *)packed + position;
}

static int pack_natively(struct weft_mpi_call *call, struct weft_mpi_data data, const void *packed,
                         int size, int *position, bool packing)
{
    size_t bytes = weft_mpi_data_bytes(&data);
    char *at =
        WEFT_MPI_POINTER(call, position) ? claim(call, packed, size, *position, bytes) : NULL;
    if (at) {
        if (packing) {
            weft_mpi_pack(&data, at);
        } else {
            weft_mpi_unpack(&data, at, bytes);
        }
        *position += (int)bytes;
    }
    return weft_mpi_leave(call);
}

WEFT_MPI_DEFINE(Pack, const void *inbuf, int incount, MPI_Datatype datatype, void *outbuf,
                int outsize, int *position, MPI_Comm comm)
{
    WEFT_MPI_CALL();
    weft_mpi_comm(call, comm);
    return pack_natively(call, weft_mpi_data(call, inbuf, incount, datatype), outbuf, outsize,
                         position, true);
}

WEFT_MPI_DEFINE(Unpack, const void *inbuf, int insize, int *position, void *outbuf, int outcount,
                MPI_Datatype datatype, MPI_Comm comm)
{
    WEFT_MPI_CALL();
    weft_mpi_comm(call, comm);
    return pack_natively(call, weft_mpi_data(call, outbuf, outcount, datatype), inbuf, insize,
                         position, false);
}

WEFT_MPI_DEFINE(Pack_size, int incount, MPI_Datatype datatype, MPI_Comm comm, int *size)
{
    WEFT_MPI_CALL();
    weft_mpi_comm(call, comm);
    (void)WEFT_MPI_NATURAL(call, MPI_ERR_COUNT, incount);
    int bytes;
    bool large = ckd_mul(&bytes, incount, weft_mpi_type(call, datatype)->size);
    WEFT_MPI_RESULT(call, size, large ? MPI_UNDEFINED : bytes);
    return weft_mpi_leave(call);
}

#if LDBL_MANT_DIG == 64
typedef __float128 quadruple;
#else
typedef long double quadruple;
#endif
__extension__ typedef unsigned __int128 wide_bits;

/* One number in memory, of any width. */
union number {
    uint8_t bits8;
    uint16_t bits16;
    uint32_t bits32;
    uint64_t bits64;
    wide_bits bits128;
    long double extended;
    quadruple quad;
};

static void encode(uint8_t *external, unsigned width, const char *native, size_t size)
{
    union number number = {.bits128 = 0};
    memcpy(&number, native, size);
    if (width == sizeof(quadruple)) {
        number.quad = number.extended;
        weft_put(weft_put(external, (uint64_t)(number.bits128 >> 64), 8), (uint64_t)number.bits128,
                 8);
    } else if (size <= 2) {
        weft_put(external, size == 1 ? number.bits8 : number.bits16, width);
    } else {
        weft_put(external, size == 4 ? number.bits32 : number.bits64, width);
    }
}

static void decode(const uint8_t *external, unsigned width, char *native, size_t size,
                   bool is_signed)
{
    struct weft_reader reader = weft_reader_of((struct weft_span){external, width});
    uint64_t bits = weft_get(&reader, WEFT_MIN(width, 8));
    union number number = {.bits128 = 0};
    if (width == sizeof(quadruple)) {
        number.bits128 = (wide_bits)bits << 64 | weft_get(&reader, 8);
        number.extended = (long double)number.quad;
    } else if (size == 8) {
        number.bits64 = is_signed && width == 4 ? (uint64_t)(int64_t)(int32_t)bits : bits;
    } else if (size == 4) {
        number.bits32 = (uint32_t)bits;
    } else if (size == 2) {
        number.bits16 = (uint16_t)bits;
    } else {
        number.bits8 = (uint8_t)bits;
    }
    memcpy(native, &number, size);
}

struct converting {
    struct weft_mpi_walk walk;
    uint8_t *external;
    size_t length;
    bool packing;
};

static void measure_piece(struct weft_mpi_walk *walk, char *, size_t bytes,
                          const struct weft_mpi_type *basic)
{
    ((struct converting *)walk)->length += bytes / basic->size * basic->external_size;
}

static void convert_piece(struct weft_mpi_walk *walk, char *piece, size_t bytes,
                          const struct weft_mpi_type *basic)
{
    struct converting *converting = (struct converting *)walk;
    unsigned parts = basic->format == WEFT_MPI_FORMAT_COMPLEX ? 2 : 1;
    unsigned width = basic->external_size / parts;
    size_t size = basic->size / parts;
    for (size_t done = 0; done < bytes; done += size, converting->external += width) {
        if (converting->packing) {
            encode(converting->external, width, piece + done, size);
        } else {
            decode(converting->external, width, piece + done, size,
                   basic->format == WEFT_MPI_FORMAT_SIGNED);
        }
    }
}

static size_t external_bytes(struct weft_mpi_call *call, const char *datarep,
                             const struct weft_mpi_type *type, size_t count)
{
    if (WEFT_MPI_POINTER(call, datarep)) {
        WEFT_MPI_REQUIRE(call, strcmp(datarep, "external32") == 0, MPI_ERR_UNSUPPORTED_DATAREP,
                         "the only data representation is \"external32\"");
    }
    struct converting measuring = {.walk = {WEFT_MPI_BY_KIND, SIZE_MAX, measure_piece}};
    weft_mpi_walk(&measuring.walk, &(struct weft_mpi_data){0, 1, type});
    return measuring.length * count;
}

static int pack_externally(struct weft_mpi_call *call, const char *datarep,
                           struct weft_mpi_data data, const void *packed, MPI_Aint size,
                           MPI_Aint *position, bool packing)
{
    size_t bytes = external_bytes(call, datarep, data.type, data.count);
    char *at =
        WEFT_MPI_POINTER(call, position) ? claim(call, packed, size, *position, bytes) : NULL;
    if (at) {
        struct converting converting = {
            {WEFT_MPI_BY_ELEMENT, SIZE_MAX, convert_piece}, (uint8_t *)at, 0, packing};
        weft_mpi_walk(&converting.walk, &data);
        *position += (MPI_Aint)bytes;
    }
    return weft_mpi_leave(call);
}

WEFT_MPI_DEFINE(Pack_external, const char *datarep, const void *inbuf, int incount,
                MPI_Datatype datatype, void *outbuf, MPI_Aint outsize, MPI_Aint *position)
{
    WEFT_MPI_CALL();
    return pack_externally(call, datarep, weft_mpi_data(call, inbuf, incount, datatype), outbuf,
                           outsize, position, true);
}

WEFT_MPI_DEFINE(Unpack_external, const char *datarep, const void *inbuf, MPI_Aint insize,
                MPI_Aint *position, void *outbuf, int outcount, MPI_Datatype datatype)
{
    WEFT_MPI_CALL();
    return pack_externally(call, datarep, weft_mpi_data(call, outbuf, outcount, datatype), inbuf,
                           insize, position, false);
}

WEFT_MPI_DEFINE(Pack_external_size, const char *datarep, int incount, MPI_Datatype datatype,
                MPI_Aint *size)
{
    WEFT_MPI_CALL();
    (void)WEFT_MPI_NATURAL(call, MPI_ERR_COUNT, incount);
    size_t bytes = external_bytes(call, datarep, weft_mpi_type(call, datatype), (size_t)incount);
    WEFT_MPI_RESULT(call, size, (MPI_Aint)bytes);
    return weft_mpi_leave(call);
}
