/* Datatypes: a basic type, or a list of blocks of other types that is repeated at a stride. */
#ifndef WEFT_MPI_DATATYPE_H
#define WEFT_MPI_DATATYPE_H

#include "core/mpi/attribute.h"

/* How a predefined type's values are stored, which decides the operations that apply to it. */
enum weft_mpi_format {
    WEFT_MPI_FORMAT_NONE,
    WEFT_MPI_FORMAT_BYTE,
    WEFT_MPI_FORMAT_LOGICAL,
    WEFT_MPI_FORMAT_SIGNED,
    WEFT_MPI_FORMAT_UNSIGNED,
    WEFT_MPI_FORMAT_REAL,
    WEFT_MPI_FORMAT_COMPLEX,
    WEFT_MPI_FORMAT_PAIR,
};

struct weft_mpi_block {
    MPI_Aint displacement;
    size_t length; /* In elements of `type`; never 0. */
    const struct weft_mpi_type *type;
};

/* The arguments that made a type, as MPI_Type_get_contents returns them. */
struct weft_mpi_recipe {
    int combiner;
    int integer_count;
    int address_count;
    int type_count;
    int *integers;
    MPI_Aint *addresses;
    const struct weft_mpi_type **types;
};

struct weft_mpi_type {
    struct weft_mpi_object object;
    size_t size;
    MPI_Aint lb;
    MPI_Aint ub;
    MPI_Aint true_lb;
    MPI_Aint true_ub;
    const struct weft_mpi_type *basic; /* What it is all made of, or NULL if it is mixed. */
    bool committed;
    bool dense; /* One element's data lies in order and without gaps, from `true_lb`. */
    bool explicit_lb;
    bool explicit_ub;
    uint8_t alignment;
    /* Predefined types only. */
    uint8_t external_size;
    enum weft_mpi_format format;
    const char *name;

    size_t repeats;
    MPI_Aint stride;
    size_t block_count;
    const struct weft_mpi_block *blocks;
    struct weft_mpi_recipe recipe;
    struct weft_mpi_labels labels;
};

extern const struct weft_mpi_class weft_mpi_type_class;

enum { WEFT_MPI_PREDEFINED_TYPES = 62 };

/* In the order of their handles. MPI_BYTE is the first. */
extern const struct weft_mpi_type weft_mpi_predefined_types[WEFT_MPI_PREDEFINED_TYPES];

/* An index into that table, or past its end. */
static inline uintptr_t weft_mpi_type_index(const void *handle)
{
    return (uintptr_t)handle - (uintptr_t)MPI_BYTE;
}

/* After an error, MPI_BYTE. */
static inline const struct weft_mpi_type *weft_mpi_type(struct weft_mpi_call *call,
                                                        MPI_Datatype handle)
{
    if (weft_mpi_type_index(handle) < WEFT_MPI_PREDEFINED_TYPES) {
        return &weft_mpi_predefined_types[weft_mpi_type_index(handle)];
    }
    const struct weft_mpi_type *type = weft_mpi_object_find(call, &weft_mpi_type_class, handle);
    return type ? type : weft_mpi_predefined_types;
}

static inline MPI_Aint weft_mpi_extent(const struct weft_mpi_type *type)
{
    return type->ub - type->lb;
}

/* Whether the data of `count` elements lies in order and without gaps. */
static inline bool weft_mpi_contiguous(const struct weft_mpi_type *type, size_t count)
{
    return type->dense && (count <= 1 || weft_mpi_extent(type) == (MPI_Aint)type->size);
}

/* A type's name and attributes, or NULL and an error. */
struct weft_mpi_labels *weft_mpi_type_labels(struct weft_mpi_call *call,
                                             const struct weft_mpi_type *type);

/*
 * Building a type: begin it, add up to `capacity` blocks, and end it. Beginning gives NULL after an
 * error, which the rest accept.
 */
struct weft_mpi_type *weft_mpi_type_begin(struct weft_mpi_call *call, size_t capacity,
                                          size_t repeats, MPI_Aint stride);
void weft_mpi_type_add(struct weft_mpi_call *call, struct weft_mpi_type *type,
                       struct weft_mpi_block block);
void weft_mpi_type_resize(struct weft_mpi_type *type, MPI_Aint lb, MPI_Aint extent);

/* One of a constructor's arguments: `count` integers. */
struct weft_mpi_integers {
    const int *values;
    int count;
};

struct weft_mpi_ingredients {
    int combiner;
    struct weft_mpi_integers integers[8];
    const MPI_Aint *addresses;
    int address_count;
    const MPI_Datatype *types;
    int type_count;
};

/* Records how the type was made and hands it to the program, or frees it after an error. */
int weft_mpi_type_end(struct weft_mpi_call *call, struct weft_mpi_type *type,
                      const struct weft_mpi_ingredients *ingredients, MPI_Datatype *newtype);

#endif
