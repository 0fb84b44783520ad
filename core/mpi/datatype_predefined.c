/* The predefined datatypes, which every rank shares, and the functions that pick among them. */
#include "core/mpi/datatype.h"

#include <float.h>

/* Positions in the table, which follow the handles in mpi-constants.h. */
#define BASIC_TYPES(X)                                                                             \
    X(BYTE, char, BYTE, 1)                                                                         \
    X(PACKED, char, NONE, 1)                                                                       \
    X(CHAR, char, SIGNED, 1)                                                                       \
    X(WCHAR, wchar_t, NONE, 2)                                                                     \
    X(SIGNED_CHAR, char, SIGNED, 1)                                                                \
    X(UNSIGNED_CHAR, char, UNSIGNED, 1)                                                            \
    X(SHORT, short, SIGNED, 2)                                                                     \
    X(UNSIGNED_SHORT, short, UNSIGNED, 2)                                                          \
    X(INT, int, SIGNED, 4)                                                                         \
    X(UNSIGNED, int, UNSIGNED, 4)                                                                  \
    X(LONG, long, SIGNED, 4)                                                                       \
    X(UNSIGNED_LONG, long, UNSIGNED, 4)                                                            \
    X(LONG_LONG_INT, long long, SIGNED, 8)                                                         \
    X(UNSIGNED_LONG_LONG, long long, UNSIGNED, 8)                                                  \
    X(INT8_T, int8_t, SIGNED, 1)                                                                   \
    X(UINT8_T, int8_t, UNSIGNED, 1)                                                                \
    X(INT16_T, int16_t, SIGNED, 2)                                                                 \
    X(UINT16_T, int16_t, UNSIGNED, 2)                                                              \
    X(INT32_T, int32_t, SIGNED, 4)                                                                 \
    X(UINT32_T, int32_t, UNSIGNED, 4)                                                              \
    X(INT64_T, int64_t, SIGNED, 8)                                                                 \
    X(UINT64_T, int64_t, UNSIGNED, 8)                                                              \
    X(AINT, MPI_Aint, SIGNED, 8)                                                                   \
    X(OFFSET, MPI_Offset, SIGNED, 8)                                                               \
    X(COUNT, MPI_Count, SIGNED, 8)                                                                 \
    X(FLOAT, float, REAL, 4)                                                                       \
    X(DOUBLE, double, REAL, 8)                                                                     \
    X(LONG_DOUBLE, long double, REAL, 16)                                                          \
    X(C_BOOL, bool, LOGICAL, 1)                                                                    \
    X(C_COMPLEX, float _Complex, COMPLEX, 8)                                                       \
    X(C_DOUBLE_COMPLEX, double _Complex, COMPLEX, 16)                                              \
    X(C_LONG_DOUBLE_COMPLEX, long double _Complex, COMPLEX, 32)                                    \
    X(CXX_BOOL, bool, LOGICAL, 1)                                                                  \
    X(CXX_FLOAT_COMPLEX, float _Complex, COMPLEX, 8)                                               \
    X(CXX_DOUBLE_COMPLEX, double _Complex, COMPLEX, 16)                                            \
    X(CXX_LONG_DOUBLE_COMPLEX, long double _Complex, COMPLEX, 32)                                  \
    X(CHARACTER, char, NONE, 1)                                                                    \
    X(LOGICAL, int, LOGICAL, 4)                                                                    \
    X(INTEGER, int, SIGNED, 4)                                                                     \
    X(INTEGER1, int8_t, SIGNED, 1)                                                                 \
    X(INTEGER2, int16_t, SIGNED, 2)                                                                \
    X(INTEGER4, int32_t, SIGNED, 4)                                                                \
    X(INTEGER8, int64_t, SIGNED, 8)                                                                \
    X(REAL, float, REAL, 4)                                                                        \
    X(REAL4, float, REAL, 4)                                                                       \
    X(REAL8, double, REAL, 8)                                                                      \
    X(DOUBLE_PRECISION, double, REAL, 8)                                                           \
    X(COMPLEX, float _Complex, COMPLEX, 8)                                                         \
    X(COMPLEX8, float _Complex, COMPLEX, 8)                                                        \
    X(COMPLEX16, double _Complex, COMPLEX, 16)                                                     \
    X(DOUBLE_COMPLEX, double _Complex, COMPLEX, 16)

#define PAIR_TYPES(X)                                                                              \
    X(FLOAT_INT, FLOAT, float, INT, int)                                                           \
    X(DOUBLE_INT, DOUBLE, double, INT, int)                                                        \
    X(LONG_INT, LONG, long, INT, int)                                                              \
    X(2INT, INT, int, INT, int)                                                                    \
    X(SHORT_INT, SHORT, short, INT, int)                                                           \
    X(LONG_DOUBLE_INT, LONG_DOUBLE, long double, INT, int)                                         \
    X(2INTEGER, INTEGER, int, INTEGER, int)                                                        \
    X(2REAL, REAL, float, REAL, float)                                                             \
    X(2DOUBLE_PRECISION, DOUBLE_PRECISION, double, DOUBLE_PRECISION, double)

#define POSITION(id, ...) AT_##id,
enum { BASIC_TYPES(POSITION) PAIR_TYPES(POSITION) AT_LB, AT_UB };

#define PAIR_LAYOUT(id, first, first_type, second, second_type)                                    \
    struct pair_##id {                                                                             \
        first_type value;                                                                          \
        second_type index;                                                                         \
    };                                                                                             \
    static const struct weft_mpi_block blocks_##id[] = {                                           \
        {0, 1, &weft_mpi_predefined_types[AT_##first]},                                            \
        {offsetof(struct pair_##id, index), 1, &weft_mpi_predefined_types[AT_##second]}};
PAIR_TYPES(PAIR_LAYOUT)

#define NAMED(id) .object = {.handle = MPI_##id}, .name = "MPI_" #id, .committed = true

#define BASIC(id, c_type, kind, external)                                                          \
    {NAMED(id),                                                                                    \
     .size = sizeof(c_type),                                                                       \
     .ub = sizeof(c_type),                                                                         \
     .true_ub = sizeof(c_type),                                                                    \
     .basic = &weft_mpi_predefined_types[AT_##id],                                                 \
     .dense = true,                                                                                \
     .alignment = alignof(c_type),                                                                 \
     .external_size = external,                                                                    \
     .format = WEFT_MPI_FORMAT_##kind},

#define PAIR(id, first, first_type, second, second_type)                                           \
    {NAMED(id),                                                                                    \
     .size = sizeof(first_type) + sizeof(second_type),                                             \
     .ub = sizeof(struct pair_##id),                                                               \
     .true_ub = offsetof(struct pair_##id, index) + sizeof(second_type),                           \
     .basic = AT_##first == AT_##second ? &weft_mpi_predefined_types[AT_##first] : NULL,           \
     .dense = offsetof(struct pair_##id, index) == sizeof(first_type),                             \
     .alignment = alignof(struct pair_##id),                                                       \
     .format = WEFT_MPI_FORMAT_PAIR,                                                               \
     .repeats = 1,                                                                                 \
     .block_count = 2,                                                                             \
     .blocks = blocks_##id},

#define MARKER(id, bound) {NAMED(id), .dense = true, .alignment = 1, .bound = true},

const struct weft_mpi_type weft_mpi_predefined_types[AT_UB + 1] = {
    BASIC_TYPES(BASIC) PAIR_TYPES(PAIR) MARKER(LB, explicit_lb) MARKER(UB, explicit_ub)};

/* The Fortran type of that format and size, or MPI_DATATYPE_NULL. */
static MPI_Datatype sized_type(enum weft_mpi_format format, size_t size)
{
    for (int at = AT_DOUBLE_COMPLEX; at >= 0; at--) {
        const struct weft_mpi_type *type = &weft_mpi_predefined_types[at];
        if (type->format == format && type->size == size && at != AT_DOUBLE_PRECISION &&
            at != AT_DOUBLE_COMPLEX) {
            return type->object.handle;
        }
    }
    return MPI_DATATYPE_NULL;
}

WEFT_MPI_DEFINE(Type_match_size, int typeclass, int size, MPI_Datatype *datatype)
{
    WEFT_MPI_CALL();
    static const enum weft_mpi_format formats[] = {[MPI_TYPECLASS_INTEGER] = WEFT_MPI_FORMAT_SIGNED,
                                                   [MPI_TYPECLASS_REAL] = WEFT_MPI_FORMAT_REAL,
                                                   [MPI_TYPECLASS_COMPLEX] =
                                                       WEFT_MPI_FORMAT_COMPLEX};
    bool known = typeclass >= MPI_TYPECLASS_INTEGER && typeclass <= MPI_TYPECLASS_COMPLEX;
    MPI_Datatype match = known ? sized_type(formats[typeclass], (size_t)size) : MPI_DATATYPE_NULL;
    WEFT_MPI_REQUIRE(call, match, MPI_ERR_ARG, "no type of class %d has %d bytes", typeclass, size);
    WEFT_MPI_RESULT(call, datatype, match);
    return weft_mpi_leave(call);
}

static bool same_recipe(const struct weft_mpi_type *type, int combiner, const int *integers)
{
    const struct weft_mpi_recipe *recipe = &type->recipe;
    return recipe->combiner == combiner && recipe->integers[0] == integers[0] &&
           (recipe->integer_count == 1 || recipe->integers[1] == integers[1]);
}

/* These count as predefined: equal arguments give one handle, which the program never frees. */
static int parameterised_type(struct weft_mpi_call *call, MPI_Datatype base, int combiner,
                              struct weft_mpi_integers integers, MPI_Datatype *newtype)
{
    WEFT_MPI_REQUIRE(call, base, MPI_ERR_ARG, "no type has that precision and range");
    if (!WEFT_MPI_POINTER(call, newtype)) {
        return weft_mpi_leave(call);
    }
    const struct weft_handles *objects = &call->mpi->objects;
    for (uint32_t index = 0; index < objects->used; index++) {
        const struct weft_mpi_type *made = weft_handles_at(objects, index);
        if (made && made->object.class == &weft_mpi_type_class &&
            same_recipe(made, combiner, integers.values)) {
            *newtype = made->object.handle;
            return MPI_SUCCESS;
        }
    }
    struct weft_mpi_type *type = weft_mpi_type_begin(call, 1, 1, 0);
    weft_mpi_type_add(call, type, (struct weft_mpi_block){0, 1, weft_mpi_type(call, base)});
    if (type) {
        type->committed = true;
        type->format = type->basic->format;
        type->object.permanent = true;
    }
    return weft_mpi_type_end(
        call, type, &(struct weft_mpi_ingredients){.combiner = combiner, .integers = {integers}},
        newtype);
}

static size_t real_size(int precision, int range)
{
    if (precision == MPI_UNDEFINED && range == MPI_UNDEFINED) {
        return 0;
    }
    if (precision <= FLT_DIG && range <= -FLT_MIN_10_EXP) {
        return sizeof(float);
    }
    if (precision <= DBL_DIG && range <= -DBL_MIN_10_EXP) {
        return sizeof(double);
    }
    return precision <= LDBL_DIG && range <= -LDBL_MIN_10_EXP ? sizeof(long double) : 0;
}

WEFT_MPI_DEFINE(Type_create_f90_real, int p, int r, MPI_Datatype *newtype)
{
    WEFT_MPI_CALL();
    return parameterised_type(call, sized_type(WEFT_MPI_FORMAT_REAL, real_size(p, r)),
                              MPI_COMBINER_F90_REAL, (struct weft_mpi_integers){(int[]){p, r}, 2},
                              newtype);
}

WEFT_MPI_DEFINE(Type_create_f90_complex, int p, int r, MPI_Datatype *newtype)
{
    WEFT_MPI_CALL();
    return parameterised_type(call, sized_type(WEFT_MPI_FORMAT_COMPLEX, 2 * real_size(p, r)),
                              MPI_COMBINER_F90_COMPLEX,
                              (struct weft_mpi_integers){(int[]){p, r}, 2}, newtype);
}

WEFT_MPI_DEFINE(Type_create_f90_integer, int r, MPI_Datatype *newtype)
{
    WEFT_MPI_CALL();
    /* The decimal digits that 1, 2, 4 and 8 bytes always hold. */
    static const int digits[] = {2, 4, 9, 18};
    size_t size = 1;
    for (size_t i = 0; i < WEFT_COUNT_OF(digits) && r > digits[i]; i++) {
        size *= 2;
    }
    return parameterised_type(call, sized_type(WEFT_MPI_FORMAT_SIGNED, size),
                              MPI_COMBINER_F90_INTEGER, (struct weft_mpi_integers){&r, 1}, newtype);
}
