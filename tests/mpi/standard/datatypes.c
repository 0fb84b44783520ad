/* MPI-3.1 chapter 4. */
#include "check.h"

#include <complex.h>
#include <stddef.h>
#include <stdint.h>

enum { CELLS = 256, MIDDLE = 64, INT = (int)sizeof(int) };

/* Checks which ints `count` of the type pick out, both ways, and frees it. */
#define CHECK_PICKS(type, count, ...)                                                              \
    CHECK(picks(type, count, (int[]){__VA_ARGS__}, COUNT_OF(((int[]){__VA_ARGS__}))))

static bool picks(MPI_Datatype type, int count, const int *expected, int picked)
{
    int *cells = integers(CELLS, -MIDDLE, 1);
    int *blank = integers(CELLS, -999, 0);
    int flat[CELLS];
    int got;
    MPI_Status status;
    MPI_Type_commit(&type);
    MPI_Sendrecv(cells + MIDDLE, count, type, next, 0, flat, CELLS, MPI_INT, previous, 0, WORLD,
                 &status);
    MPI_Get_count(&status, MPI_INT, &got);
    bool right = got == picked && memcmp(flat, expected, (size_t)picked * INT) == 0;
    MPI_Sendrecv(flat, got, MPI_INT, next, 1, blank + MIDDLE, count, type, previous, 1, WORLD,
                 &status);
    for (int i = 0; i < CELLS; i++) {
        got -= blank[i] != -999;
        right &= blank[i] == -999 || blank[i] == cells[i];
    }
    MPI_Type_free(&type);
    free(cells);
    free(blank);
    return right && got == 0 && type == MPI_DATATYPE_NULL;
}

static bool has_bounds(MPI_Datatype type, int bytes, MPI_Aint lb, MPI_Aint extent, MPI_Aint true_lb,
                       MPI_Aint true_extent)
{
    int narrow;
    MPI_Aint found[4];
    MPI_Count wide[5];
    MPI_Type_size(type, &narrow);
    MPI_Type_size_x(type, &wide[4]);
    MPI_Type_get_extent(type, &found[0], &found[1]);
    MPI_Type_get_extent_x(type, &wide[0], &wide[1]);
    MPI_Type_get_true_extent(type, &found[2], &found[3]);
    MPI_Type_get_true_extent_x(type, &wide[2], &wide[3]);
    const MPI_Aint expected[] = {lb, extent, true_lb, true_extent};
    bool right = narrow == bytes && wide[4] == bytes;
    for (int i = 0; i < 4; i++) {
        right &= found[i] == expected[i] && wide[i] == expected[i];
    }
    return right;
}

static void constructors(void)
{
    MPI_Datatype type;
    MPI_Type_contiguous(3, MPI_INT, &type);
    CHECK_PICKS(type, 2, 0, 1, 2, 3, 4, 5);
    MPI_Type_vector(2, 2, 3, MPI_INT, &type);
    CHECK(has_bounds(type, 4 * INT, 0, 5 * INT, 0, 5 * INT));
    CHECK_PICKS(type, 2, 0, 1, 3, 4, 5, 6, 8, 9);
    MPI_Type_vector(3, 1, -2, MPI_INT, &type);
    CHECK(has_bounds(type, 3 * INT, -4 * INT, 5 * INT, -4 * INT, 5 * INT));
    CHECK_PICKS(type, 2, 0, -2, -4, 5, 3, 1);
    MPI_Type_create_hvector(2, 2, 2 * INT, MPI_INT, &type);
    CHECK_PICKS(type, 1, 0, 1, 2, 3);
    MPI_Type_indexed(3, (int[]){1, 0, 2}, (int[]){5, 40, 1}, MPI_INT, &type);
    CHECK(has_bounds(type, 3 * INT, INT, 5 * INT, INT, 5 * INT));
    CHECK_PICKS(type, 2, 5, 1, 2, 10, 6, 7);
    MPI_Type_create_hindexed(2, (int[]){1, 1}, (MPI_Aint[]){INT, 0}, MPI_INT, &type);
    CHECK_PICKS(type, 2, 1, 0, 3, 2);
    MPI_Type_create_indexed_block(2, 2, (int[]){4, 6}, MPI_INT, &type);
    CHECK_PICKS(type, 2, 4, 5, 6, 7, 8, 9, 10, 11);
    MPI_Type_create_hindexed_block(2, 1, (MPI_Aint[]){-INT, 2 * INT}, MPI_2INT, &type);
    CHECK_PICKS(type, 1, -1, 0, 2, 3);
}

static void resized_types(void)
{
    MPI_Datatype column;
    MPI_Datatype narrow;
    MPI_Datatype type;
    MPI_Type_vector(2, 1, 3, MPI_INT, &column);
    MPI_Type_create_resized(column, 0, INT, &narrow);
    MPI_Type_free(&column);
    MPI_Type_contiguous(3, narrow, &type);
    CHECK(has_bounds(type, 6 * INT, 0, 3 * INT, 0, 6 * INT));
    CHECK_PICKS(type, 1, 0, 3, 1, 4, 2, 5);
    MPI_Type_dup(narrow, &type);
    CHECK_PICKS(type, 2, 0, 3, 1, 4);
    MPI_Type_free(&narrow);

    MPI_Type_create_resized(MPI_INT, 0, -INT, &type);
    CHECK_PICKS(type, 3, 0, -1, -2);
    MPI_Type_create_resized(MPI_INT, -INT, 3 * INT, &narrow);
    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 9 * INT},
                           (MPI_Datatype[]){narrow, MPI_INT}, &type);
    /* Explicit bounds win over data that lies beyond them. */
    CHECK(has_bounds(type, 2 * INT, -INT, 3 * INT, 0, 10 * INT));
    MPI_Type_free(&type);
    MPI_Type_free(&narrow);
}

static void empty_types(void)
{
    MPI_Datatype empty;
    MPI_Datatype type;
    MPI_Status status;
    int count;
    MPI_Type_contiguous(0, MPI_INT, &empty);
    MPI_Type_create_struct(2, (int[]){3, 1}, (MPI_Aint[]){0, 0}, (MPI_Datatype[]){empty, MPI_INT},
                           &type);
    CHECK_PICKS(type, 2, 0, 1);
    MPI_Type_commit(&empty);
    MPI_Sendrecv(&rank, 5, empty, next, 0, &count, 9, empty, previous, 0, WORLD, &status);
    MPI_Get_count(&status, empty, &count);
    CHECK(count == 0);
    MPI_Type_free(&empty);
}

static void arrays(void)
{
    MPI_Datatype type;
    const int sizes[] = {3, 4};
    MPI_Type_create_subarray(2, sizes, (int[]){2, 2}, (int[]){1, 1}, MPI_ORDER_C, MPI_INT, &type);
    CHECK(has_bounds(type, 4 * INT, 0, 12 * INT, 5 * INT, 6 * INT));
    CHECK_PICKS(type, 2, 5, 6, 9, 10, 17, 18, 21, 22);
    MPI_Type_create_subarray(2, sizes, (int[]){2, 2}, (int[]){1, 1}, MPI_ORDER_FORTRAN, MPI_INT,
                             &type);
    CHECK_PICKS(type, 1, 4, 5, 7, 8);

    const int grid[] = {2, 2};
    const int whole[] = {5, 7};
    const int how[] = {MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC};
    const int blocks[] = {MPI_DISTRIBUTE_DFLT_DARG, 2};
    MPI_Type_create_darray(4, 3, 2, whole, how, blocks, grid, MPI_ORDER_C, MPI_INT, &type);
    CHECK(has_bounds(type, 6 * INT, 0, 35 * INT, 23 * INT, 12 * INT));
    CHECK_PICKS(type, 1, 23, 24, 27, 30, 31, 34);
    MPI_Type_create_darray(4, 2, 2, whole, how, blocks, grid, MPI_ORDER_FORTRAN, MPI_INT, &type);
    CHECK_PICKS(type, 1, 3, 4, 8, 9, 23, 24, 28, 29);
    MPI_Type_create_darray(3, 1, 2, (int[]){2, 5},
                           (int[]){MPI_DISTRIBUTE_NONE, MPI_DISTRIBUTE_CYCLIC},
                           (int[]){MPI_DISTRIBUTE_DFLT_DARG, MPI_DISTRIBUTE_DFLT_DARG},
                           (int[]){1, 3}, MPI_ORDER_C, MPI_INT, &type);
    CHECK_PICKS(type, 1, 1, 4, 6, 9);
}

struct particle {
    char kind;
    double position[2];
    short spin;
};

static MPI_Datatype particle_type(MPI_Aint base)
{
    MPI_Datatype type;
    MPI_Aint places[] = {base, MPI_Aint_add(base, offsetof(struct particle, position)),
                         MPI_Aint_add(base, offsetof(struct particle, spin))};
    MPI_Type_create_struct(3, (int[]){1, 2, 1}, places,
                           (MPI_Datatype[]){MPI_CHAR, MPI_DOUBLE, MPI_SHORT}, &type);
    return committed(type);
}

static void structs_and_absolute_addresses(void)
{
    struct particle out[2] = {{'a', {rank, 1.5}, 3}, {'b', {2.5, -rank}, 4}};
    struct particle in[2] = {{0}};
    MPI_Aint first;
    MPI_Aint second;
    MPI_Get_address(&in[0], &first);
    MPI_Get_address(&in[1], &second);
    CHECK(MPI_Aint_diff(second, first) == sizeof in[0]);
    MPI_Datatype relative = particle_type(0);
    MPI_Datatype absolute = particle_type(first);
    CHECK(has_bounds(relative, 19, 0, sizeof in[0], 0, offsetof(struct particle, spin) + 2));
    MPI_Status status;
    MPI_Sendrecv(out, 2, relative, next, 0, MPI_BOTTOM, 2, absolute, previous, 0, WORLD, &status);
    CHECK(in[0].position[0] == previous && in[1].kind == 'b' && in[1].spin == 4);

    /* A message may end part of the way through an element. */
    int count;
    MPI_Count wide;
    MPI_Sendrecv("z", 1, MPI_CHAR, next, 0, in, 2, relative, previous, 0, WORLD, &status);
    MPI_Get_count(&status, relative, &count);
    CHECK(count == MPI_UNDEFINED && in[0].kind == 'z' && in[0].spin == 3);
    MPI_Get_elements(&status, relative, &count);
    CHECK(count == 1);
    MPI_Status_set_elements_x(&status, relative, 8);
    MPI_Get_elements_x(&status, relative, &wide);
    MPI_Get_count(&status, relative, &count);
    CHECK(wide == 8 && count == 2);
    MPI_Type_free(&relative);
    MPI_Type_free(&absolute);
}

static bool made_from(MPI_Datatype type, int combiner, int integer_count, const int *expected,
                      int address_count, MPI_Aint last_address)
{
    int found[4];
    int values[16];
    MPI_Aint addresses[4];
    MPI_Datatype types[1];
    MPI_Type_get_envelope(type, &found[0], &found[1], &found[2], &found[3]);
    MPI_Type_get_contents(type, 16, 4, 1, values, addresses, types);
    MPI_Type_free(&type);
    return found[0] == integer_count && found[1] == address_count && found[2] == 1 &&
           found[3] == combiner && types[0] == MPI_INT &&
           memcmp(values, expected, (size_t)integer_count * INT) == 0 &&
           (address_count == 0 || addresses[address_count - 1] == last_address);
}

static void decoding(void)
{
    MPI_Datatype type;
    MPI_Datatype inner;
    int found[4];
    MPI_Type_get_envelope(MPI_DOUBLE_INT, &found[0], &found[1], &found[2], &found[3]);
    CHECK(found[3] == MPI_COMBINER_NAMED);
    MPI_Type_vector(2, 3, 4, MPI_INT, &type);
    CHECK(made_from(type, MPI_COMBINER_VECTOR, 3, (int[]){2, 3, 4}, 0, 0));
    MPI_Type_indexed(2, (int[]){1, 2}, (int[]){7, 3}, MPI_INT, &type);
    CHECK(made_from(type, MPI_COMBINER_INDEXED, 5, (int[]){2, 1, 2, 7, 3}, 0, 0));
    MPI_Type_create_hindexed_block(2, 3, (MPI_Aint[]){0, 40}, MPI_INT, &type);
    CHECK(made_from(type, MPI_COMBINER_HINDEXED_BLOCK, 2, (int[]){2, 3}, 2, 40));
    MPI_Type_create_resized(MPI_INT, 1, 12, &type);
    CHECK(made_from(type, MPI_COMBINER_RESIZED, 0, found, 2, 12));
    MPI_Type_create_subarray(1, (int[]){9}, (int[]){2}, (int[]){3}, MPI_ORDER_C, MPI_INT, &type);
    CHECK(made_from(type, MPI_COMBINER_SUBARRAY, 5, (int[]){1, 9, 2, 3, MPI_ORDER_C}, 0, 0));

    MPI_Type_contiguous(5, MPI_INT, &inner);
    MPI_Type_dup(inner, &type);
    MPI_Type_free(&inner);
    MPI_Type_get_contents(type, 0, 0, 1, NULL, NULL, &inner);
    CHECK(made_from(inner, MPI_COMBINER_CONTIGUOUS, 1, (int[]){5}, 0, 0));
    MPI_Type_free(&type);
}

static void packing(void)
{
    char packed[128];
    char arrived[128];
    int bytes;
    int position = 0;
    int numbers[] = {rank, -1, rank + 1};
    double real = rank / 2.0;
    MPI_Datatype spaced = spaced_int();
    MPI_Pack(numbers, 2, spaced, packed, sizeof packed, &position, WORLD);
    MPI_Pack_size(2, spaced, WORLD, &bytes);
    CHECK(position <= bytes);
    MPI_Pack(&real, 1, MPI_DOUBLE, packed, sizeof packed, &position, WORLD);
    MPI_Sendrecv(packed, position, MPI_PACKED, next, 0, arrived, sizeof arrived, MPI_PACKED,
                 previous, 0, WORLD, MPI_STATUS_IGNORE);
    bytes = position;
    position = 0;
    MPI_Unpack(arrived, bytes, &position, numbers, 2, MPI_INT, WORLD);
    MPI_Unpack(arrived, bytes, &position, &real, 1, MPI_DOUBLE, WORLD);
    CHECK(counts_from(numbers, 2, previous, 1) && real == previous / 2.0 && position == bytes);
    MPI_Type_free(&spaced);
}

/* Whether a value packs to those bytes in external32, and comes back. */
static bool encodes(MPI_Datatype type, const void *value, const char *expected, int length)
{
    char packed[32];
    alignas(16) char back[32] = {0};
    char again[32];
    MPI_Aint bytes;
    MPI_Aint positions[3] = {0};
    MPI_Pack_external_size("external32", 1, type, &bytes);
    MPI_Pack_external("external32", value, 1, type, packed, sizeof packed, &positions[0]);
    MPI_Unpack_external("external32", packed, length, &positions[1], back, 1, type);
    MPI_Pack_external("external32", back, 1, type, again, sizeof again, &positions[2]);
    return bytes == length && positions[0] == length && positions[1] == length &&
           memcmp(packed, expected, (size_t)length) == 0 &&
           memcmp(again, expected, (size_t)length) == 0;
}

static void external_packing(void)
{
    CHECK(encodes(MPI_CHAR, "x", "x", 1));
    CHECK(encodes(MPI_SHORT, &(short){0x0102}, "\1\2", 2));
    CHECK(encodes(MPI_INT, &(int){-2}, "\xff\xff\xff\xfe", 4));
    CHECK(encodes(MPI_DOUBLE, &(double){1.0}, "\x3f\xf0\0\0\0\0\0\0", 8));
#ifdef WEFT_MPI
    /* Open MPI 4 does not give these the sizes and forms of MPI-3.1 section 13.5.2. */
    CHECK(encodes(MPI_LONG, &(long){-3}, "\xff\xff\xff\xfd", 4));
    CHECK(encodes(MPI_C_FLOAT_COMPLEX, &(float complex){1 - 2 * I}, "\x3f\x80\0\0\xc0\0\0\0", 8));
    CHECK(encodes(MPI_LONG_DOUBLE, &(long double){1.5L}, "\x3f\xff\x80\0\0\0\0\0\0\0\0\0\0\0\0\0",
                  16));
#endif
}

static int size_of(MPI_Datatype type)
{
    int bytes;
    MPI_Type_size(type, &bytes);
    return bytes;
}

static void predefined_types(void)
{
#define NAMED(type, c_type)                                                                        \
    {                                                                                              \
        type, #type, sizeof(c_type)                                                                \
    }
    const struct {
        MPI_Datatype type;
        const char *name;
        int size;
    } types[] = {NAMED(MPI_BYTE, char),
                 NAMED(MPI_WCHAR, wchar_t),
                 NAMED(MPI_UNSIGNED_LONG, long),
                 NAMED(MPI_UINT16_T, uint16_t),
                 NAMED(MPI_AINT, MPI_Aint),
                 NAMED(MPI_COUNT, MPI_Count),
                 NAMED(MPI_C_BOOL, bool),
                 NAMED(MPI_LONG_DOUBLE, long double),
                 NAMED(MPI_2INT, int[2]),
                 NAMED(MPI_C_DOUBLE_COMPLEX, double complex),
                 NAMED(MPI_C_COMPLEX, float complex)};
    for (int i = 0; i < COUNT_OF(types); i++) {
        char name[MPI_MAX_OBJECT_NAME];
        int length;
        MPI_Type_get_name(types[i].type, name, &length);
        CHECK(strcmp(name, types[i].name) == 0 && size_of(types[i].type) == types[i].size);
    }
    CHECK(has_bounds(MPI_SHORT_INT, 6, 0, 8, 0, 8) && has_bounds(MPI_DOUBLE_INT, 12, 0, 16, 0, 12));

    MPI_Datatype type;
    MPI_Datatype again;
    MPI_Type_match_size(MPI_TYPECLASS_REAL, 8, &type);
    CHECK(size_of(type) == 8);
    MPI_Type_create_f90_integer(9, &type);
    MPI_Type_create_f90_integer(9, &again);
    CHECK(size_of(type) == 4 && type == again);
    MPI_Type_create_f90_real(10, MPI_UNDEFINED, &type);
    CHECK(size_of(type) == 8);
    MPI_Type_create_f90_complex(6, 30, &type);
    CHECK(size_of(type) == 8);
}

/* Types match by their sequence of basic types, however they were built and wherever they end. */
static void equal_sequences_match(void)
{
    enum { PAIRS = 6 };
    struct pair {
        float value;
        int index;
    } sent[PAIRS];
    for (int i = 0; i < PAIRS; i++) {
        sent[i] = (struct pair){(float)i, -i};
    }
    MPI_Datatype nothing;
    MPI_Datatype swapped;
    MPI_Datatype shifted;
    MPI_Type_vector(0, 1, 1, MPI_FLOAT_INT, &nothing);
    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, INT},
                           (MPI_Datatype[]){MPI_INT, MPI_FLOAT}, &swapped);
    MPI_Type_create_struct(4, (int[]){1, 1, PAIRS - 1, 1},
                           (MPI_Aint[]){0, INT, INT, sizeof sent - INT},
                           (MPI_Datatype[]){MPI_FLOAT, nothing, swapped, MPI_INT}, &shifted);
    MPI_Type_commit(&shifted);
    for (int count = 1; count <= PAIRS; count++) {
        struct pair received[PAIRS] = {0};
        MPI_Sendrecv(sent, count, MPI_FLOAT_INT, next, 0, received, 1, shifted, previous, 0, WORLD,
                     MPI_STATUS_IGNORE);
        for (int i = 0; i < PAIRS; i++) {
            CHECK(received[i].index == (i < count ? -i : 0));
        }
    }
    MPI_Type_free(&shifted);
    MPI_Type_free(&swapped);
    MPI_Type_free(&nothing);
}

/* Open MPI has dropped these, as MPI-3.0 allows. */
static void removed_functions(void)
{
#ifdef WEFT_MPI
    MPI_Datatype type;
    MPI_Aint found[4];
    MPI_Type_struct(3, (int[]){1, 1, 1}, (MPI_Aint[]){-INT, 0, 2 * INT},
                    (MPI_Datatype[]){MPI_LB, MPI_INT, MPI_UB}, &type);
    MPI_Type_lb(type, &found[0]);
    MPI_Type_ub(type, &found[1]);
    MPI_Type_extent(type, &found[2]);
    MPI_Address(&type, &found[3]);
    CHECK(found[0] == -INT && found[1] == 2 * INT && found[2] == 3 * INT);
    CHECK(found[3] == (MPI_Aint)&type);
    CHECK_PICKS(type, 2, 0, 3);
    MPI_Type_hvector(2, 1, 3 * INT, MPI_INT, &type);
    CHECK_PICKS(type, 1, 0, 3);
    MPI_Type_hindexed(1, (int[]){2}, (MPI_Aint[]){INT}, MPI_INT, &type);
    CHECK_PICKS(type, 1, 1, 2);
#endif
}

TESTS(constructors, resized_types, empty_types, arrays, structs_and_absolute_addresses, decoding,
      packing, external_packing, predefined_types, equal_sequences_match, removed_functions)
