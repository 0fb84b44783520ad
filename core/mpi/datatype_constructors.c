/* The constructors of MPI-3.1 sections 4.1.2 and 4.1.7, and MPI_Type_dup. */
#include "core/mpi/datatype.h"

/* `count` blocks of `blocklength` elements, `stride` bytes apart. */
static struct weft_mpi_type *strided(struct weft_mpi_call *call, int count, int blocklength,
                                     MPI_Aint stride, MPI_Datatype oldtype)
{
    (void)WEFT_MPI_NATURAL(call, MPI_ERR_COUNT, count);
    (void)WEFT_MPI_NATURAL(call, MPI_ERR_ARG, blocklength);
    struct weft_mpi_block block = {0, (size_t)blocklength, weft_mpi_type(call, oldtype)};
    struct weft_mpi_type *type = weft_mpi_type_begin(call, 1, (size_t)count, stride);
    weft_mpi_type_add(call, type, block);
    return type;
}

#define INGREDIENTS(how, ...)                                                                      \
    (&(struct weft_mpi_ingredients){                                                               \
        .combiner = MPI_COMBINER_##how, .types = &oldtype, .type_count = 1, __VA_ARGS__})

WEFT_MPI_DEFINE(Type_contiguous, int count, MPI_Datatype oldtype, MPI_Datatype *newtype)
{
    WEFT_MPI_CALL();
    (void)WEFT_MPI_NATURAL(call, MPI_ERR_COUNT, count);
    return weft_mpi_type_end(call, strided(call, 1, count, 0, oldtype),
                             INGREDIENTS(CONTIGUOUS, .integers = {{&count, 1}}), newtype);
}

WEFT_MPI_DEFINE(Type_vector, int count, int blocklength, int stride, MPI_Datatype oldtype,
                MPI_Datatype *newtype)
{
    WEFT_MPI_CALL();
    MPI_Aint bytes = stride * weft_mpi_extent(weft_mpi_type(call, oldtype));
    return weft_mpi_type_end(
        call, strided(call, count, blocklength, bytes, oldtype),
        INGREDIENTS(VECTOR, .integers = {{&count, 1}, {&blocklength, 1}, {&stride, 1}}), newtype);
}

WEFT_MPI_DEFINE(Type_create_hvector, int count, int blocklength, MPI_Aint stride,
                MPI_Datatype oldtype, MPI_Datatype *newtype)
{
    WEFT_MPI_CALL();
    return weft_mpi_type_end(call, strided(call, count, blocklength, stride, oldtype),
                             INGREDIENTS(HVECTOR, .integers = {{&count, 1}, {&blocklength, 1}},
                                         .addresses = &stride, .address_count = 1),
                             newtype);
}

WEFT_MPI_DEFINE(Type_create_resized, MPI_Datatype oldtype, MPI_Aint lb, MPI_Aint extent,
                MPI_Datatype *newtype)
{
    WEFT_MPI_CALL();
    struct weft_mpi_type *type = strided(call, 1, 1, 0, oldtype);
    weft_mpi_type_resize(type, lb, extent);
    return weft_mpi_type_end(
        call, type, INGREDIENTS(RESIZED, .addresses = (MPI_Aint[]){lb, extent}, .address_count = 2),
        newtype);
}

WEFT_MPI_DEFINE(Type_dup, MPI_Datatype oldtype, MPI_Datatype *newtype)
{
    WEFT_MPI_CALL();
    const struct weft_mpi_type *old = weft_mpi_type(call, oldtype);
    struct weft_mpi_type *type = strided(call, 1, 1, 0, oldtype);
    if (!call->error) {
        type->committed = old->committed;
        weft_mpi_attributes_copy(call, weft_mpi_type_labels(call, old), oldtype, &type->labels,
                                 type->object.handle);
    }
    return weft_mpi_type_end(call, type, INGREDIENTS(DUP, .address_count = 0), newtype);
}

/* Any list of blocks. Its displacements are in elements, or else in bytes. */
struct listing {
    int combiner;
    int count;
    const int *blocklengths;
    bool one_length;
    const int *element_displacements;
    const MPI_Aint *byte_displacements;
    const MPI_Datatype *types;
};

/* MPI-3.1 section 4.1.6: the extent of a struct is rounded up, as a compiler rounds its size. */
static void pad(struct weft_mpi_type *type)
{
    MPI_Aint excess = weft_mpi_extent(type) % type->alignment;
    if (!type->explicit_ub && excess > 0) {
        type->ub += type->alignment - excess;
    }
}

static void add_listed(struct weft_mpi_call *call, struct weft_mpi_type *type,
                       const struct listing *list, int index)
{
    int blocklength = list->blocklengths[list->one_length ? 0 : index];
    (void)WEFT_MPI_NATURAL(call, MPI_ERR_ARG, blocklength);
    const struct weft_mpi_type *part =
        weft_mpi_type(call, list->types[list->combiner == MPI_COMBINER_STRUCT ? index : 0]);
    MPI_Aint displacement = list->byte_displacements
                                ? list->byte_displacements[index]
                                : list->element_displacements[index] * weft_mpi_extent(part);
    weft_mpi_type_add(call, type, (struct weft_mpi_block){displacement, (size_t)blocklength, part});
}

static int listed(struct weft_mpi_call *call, struct listing list, MPI_Datatype *newtype)
{
    int count = list.count;
    bool is_struct = list.combiner == MPI_COMBINER_STRUCT;
    (void)WEFT_MPI_NATURAL(call, MPI_ERR_COUNT, count);
    WEFT_MPI_REQUIRE(call,
                     count == 0 || (list.blocklengths && list.types &&
                                    (list.element_displacements || list.byte_displacements)),
                     MPI_ERR_ARG, "one of the arrays is NULL");
    struct weft_mpi_type *type = weft_mpi_type_begin(call, (size_t)count, 1, 0);
    for (int i = 0; i < count && !call->error; i++) {
        add_listed(call, type, &list, i);
    }
    if (is_struct && !call->error) {
        pad(type);
    }
    struct weft_mpi_ingredients ingredients = {
        .combiner = list.combiner,
        .integers = {{&count, 1},
                     {list.blocklengths, list.one_length ? 1 : count},
                     {list.element_displacements, list.element_displacements ? count : 0}},
        .addresses = list.byte_displacements,
        .address_count = list.byte_displacements ? count : 0,
        .types = list.types,
        .type_count = is_struct ? count : 1};
    return weft_mpi_type_end(call, type, &ingredients, newtype);
}

WEFT_MPI_DEFINE(Type_indexed, int count, const int *blocklengths, const int *displacements,
                MPI_Datatype oldtype, MPI_Datatype *newtype)
{
    WEFT_MPI_CALL();
    struct listing list = {MPI_COMBINER_INDEXED, count, blocklengths,
                           .element_displacements = displacements, .types = &oldtype};
    return listed(call, list, newtype);
}

WEFT_MPI_DEFINE(Type_create_hindexed, int count, const int *blocklengths,
                const MPI_Aint *displacements, MPI_Datatype oldtype, MPI_Datatype *newtype)
{
    WEFT_MPI_CALL();
    struct listing list = {MPI_COMBINER_HINDEXED, count, blocklengths,
                           .byte_displacements = displacements, .types = &oldtype};
    return listed(call, list, newtype);
}

WEFT_MPI_DEFINE(Type_create_indexed_block, int count, int blocklength, const int *displacements,
                MPI_Datatype oldtype, MPI_Datatype *newtype)
{
    WEFT_MPI_CALL();
    struct listing list = {MPI_COMBINER_INDEXED_BLOCK,
                           count,
                           &blocklength,
                           .one_length = true,
                           .element_displacements = displacements,
                           .types = &oldtype};
    return listed(call, list, newtype);
}

WEFT_MPI_DEFINE(Type_create_hindexed_block, int count, int blocklength,
                const MPI_Aint *displacements, MPI_Datatype oldtype, MPI_Datatype *newtype)
{
    WEFT_MPI_CALL();
    struct listing list = {MPI_COMBINER_HINDEXED_BLOCK,
                           count,
                           &blocklength,
                           .one_length = true,
                           .byte_displacements = displacements,
                           .types = &oldtype};
    return listed(call, list, newtype);
}

WEFT_MPI_DEFINE(Type_create_struct, int count, const int *blocklengths,
                const MPI_Aint *displacements, const MPI_Datatype *types, MPI_Datatype *newtype)
{
    WEFT_MPI_CALL();
    struct listing list = {MPI_COMBINER_STRUCT, count, blocklengths,
                           .byte_displacements = displacements, .types = types};
    return listed(call, list, newtype);
}

WEFT_MPI_SYNONYM(Type_hvector, Type_create_hvector);
WEFT_MPI_SYNONYM(Type_hindexed, Type_create_hindexed);
WEFT_MPI_SYNONYM(Type_struct, Type_create_struct);
