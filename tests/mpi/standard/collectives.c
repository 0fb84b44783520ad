/* MPI-3.1 chapter 5: each collective in both forms, at several sizes, in place and with gaps. */
#include "check.h"

#include <complex.h>
#include <stdint.h>

/* The variant under test. Elements of `type` are `step` ints apart. */
static bool immediate;
static bool in_place;
static int count;
static int step;
static int root;
static MPI_Datatype type;
static MPI_Op sum;

#define CALL(blocking, nonblocking, ...)                                                           \
    do {                                                                                           \
        MPI_Request request = MPI_REQUEST_NULL;                                                    \
        CHECK((immediate ? MPI_##nonblocking(__VA_ARGS__, &request)                                \
                         : MPI_##blocking(__VA_ARGS__)) == MPI_SUCCESS);                           \
        MPI_Wait(&request, MPI_STATUS_IGNORE);                                                     \
    } while (0)

enum { GAP = -7 };

static int *blank(int elements)
{
    return integers(elements * step, GAP, 0);
}

/* What rank `from` has for rank `to`. */
static int value(int from, int to, int index)
{
    return from * 1000 + to * 37 + index;
}

static int *fill(int *buffer, int at, int length, int from, int to)
{
    for (int i = 0; i < length; i++) {
        buffer[(at + i) * step] = value(from, to, i);
    }
    return buffer;
}

/* Whether the block is the sum of what ranks `first` to `last` have for `to`, with gaps intact. */
static bool holds(const int *buffer, int at, int length, int first, int last, int to)
{
    bool right = true;
    int ranks = last - first + 1;
    for (int i = 0; i < length; i++) {
        const int *element = &buffer[(at + i) * step];
        right &= element[0] == ranks * (value(first, to, i) + value(last, to, i)) / 2;
        right &= step == 1 || element[1] == GAP;
    }
    return right;
}

/* The blocks of the forms with varying counts: some are empty, and they lie in reverse. */
static int counts[MAX_RANKS];
static int places[MAX_RANKS];

static void vary(int with, bool varying)
{
    for (int r = 0; r < size; r++) {
        counts[r] = varying && (r + with) % 3 == 2 ? 0 : count;
        places[r] = (varying ? size - 1 - r : r) * count;
    }
}

static void broadcast(void)
{
    int *data = fill(blank(count), 0, rank == root ? count : 0, root, 0);
    CALL(Bcast, Ibcast, data, count, type, root, WORLD);
    CHECK(holds(data, 0, count, root, root, 0));
    CALL(Barrier, Ibarrier, WORLD);
    free(data);
}

static void gather(bool everywhere, bool varying)
{
    vary(0, varying);
    bool receives = everywhere || rank == root;
    int *mine = fill(blank(count), 0, count, rank, 0);
    int *all = fill(blank(size * count), places[rank], in_place ? counts[rank] : 0, rank, 0);
    const void *sent = in_place && receives ? MPI_IN_PLACE : mine;
    if (everywhere && varying) {
        CALL(Allgatherv, Iallgatherv, sent, counts[rank], type, all, counts, places, type, WORLD);
    } else if (everywhere) {
        CALL(Allgather, Iallgather, sent, count, type, all, count, type, WORLD);
    } else if (varying) {
        CALL(Gatherv, Igatherv, sent, counts[rank], type, all, counts, places, type, root, WORLD);
    } else {
        CALL(Gather, Igather, sent, count, type, receives ? all : NULL, count, type, root, WORLD);
    }
    for (int r = 0; receives && r < size; r++) {
        CHECK(holds(all, places[r], counts[r], r, r, 0));
    }
    free(mine);
    free(all);
}

static void scatter(bool varying)
{
    vary(0, varying);
    int *mine = blank(count);
    int *all = blank(size * count);
    for (int r = 0; rank == root && r < size; r++) {
        fill(all, places[r], counts[r], root, r);
    }
    void *received = in_place && rank == root ? MPI_IN_PLACE : mine;
    if (varying) {
        CALL(Scatterv, Iscatterv, all, counts, places, type, received, counts[rank], type, root,
             WORLD);
    } else {
        CALL(Scatter, Iscatter, all, count, type, received, count, type, root, WORLD);
    }
    CHECK(received == MPI_IN_PLACE || holds(mine, 0, counts[rank], root, root, rank));
    free(mine);
    free(all);
}

static void all_to_all(int form)
{
    vary(rank, form > 0);
#ifndef WEFT_MPI
    /* Open MPI 4.1 garbles long blocks of these forms when others are empty. */
    vary(rank, form > 0 && !(immediate && in_place));
#endif
    int *out = blank(size * count);
    int *in = blank(size * count);
    int bytes[MAX_RANKS];
    MPI_Datatype types[MAX_RANKS];
    for (int r = 0; r < size; r++) {
        fill(in_place ? in : out, places[r], counts[r], rank, r);
        bytes[r] = places[r] * step * (int)sizeof(int);
        types[r] = type;
    }
    const void *sent = in_place ? MPI_IN_PLACE : out;
    if (form == 0) {
        CALL(Alltoall, Ialltoall, sent, count, type, in, count, type, WORLD);
    } else if (form == 1) {
        CALL(Alltoallv, Ialltoallv, sent, counts, places, type, in, counts, places, type, WORLD);
    } else {
        CALL(Alltoallw, Ialltoallw, sent, counts, bytes, types, in, counts, bytes, types, WORLD);
    }
    for (int r = 0; r < size; r++) {
        CHECK(holds(in, places[r], counts[r], r, r, rank));
    }
    free(out);
    free(in);
}

static void reduce(int form)
{
    bool here = in_place && (form > 0 || rank == root);
    int *mine = fill(blank(count), 0, count, rank, 0);
    int *result = fill(blank(count), 0, here ? count : 0, rank, 0);
    const void *sent = here ? MPI_IN_PLACE : mine;
    if (form == 0) {
        CALL(Reduce, Ireduce, sent, rank == root ? result : NULL, count, type, sum, root, WORLD);
    } else if (form == 1) {
        CALL(Allreduce, Iallreduce, sent, result, count, type, sum, WORLD);
    } else if (form == 2) {
        CALL(Scan, Iscan, sent, result, count, type, sum, WORLD);
    } else {
        CALL(Exscan, Iexscan, sent, result, count, type, sum, WORLD);
    }
    int last = form < 2 ? size - 1 : rank + 2 - form;
    CHECK((form == 0 && rank != root) || last < 0 || holds(result, 0, count, 0, last, 0));
    CHECK(holds(mine, 0, count, rank, rank, 0));
    free(mine);
    free(result);
}

static void reduce_and_scatter(bool varying)
{
    vary(0, varying);
    int *all = blank(size * count);
    int *mine = blank(count);
    for (int r = 0, at = 0; r < size; at += counts[r++]) {
        fill(all, at, counts[r], rank, r);
    }
    const void *sent = in_place ? MPI_IN_PLACE : all;
    int *result = in_place ? all : mine;
    if (varying) {
        CALL(Reduce_scatter, Ireduce_scatter, sent, result, counts, type, sum, WORLD);
    } else {
        CALL(Reduce_scatter_block, Ireduce_scatter_block, sent, result, count, type, sum, WORLD);
    }
    CHECK(holds(result, 0, counts[rank], 0, size - 1, rank));
    free(all);
    free(mine);
}

static void add_spaced(void *in, void *inout, int *length, MPI_Datatype *given)
{
    CHECK(*given == type);
    for (int i = 0; i < *length; i++) {
        ((int *)inout)[2 * i] += ((int *)in)[2 * i];
    }
}

static void every_collective(void)
{
    broadcast();
    for (int form = 0; form < 4; form++) {
        gather(form / 2, form % 2);
        reduce(form);
    }
    for (int form = 0; form < 3; form++) {
        all_to_all(form);
    }
    for (int varying = 0; varying < 2; varying++) {
        scatter(varying);
        reduce_and_scatter(varying);
    }
}

static void every_variant(void)
{
    MPI_Datatype spaced = spaced_int();
    MPI_Op add;
    MPI_Op_create(add_spaced, true, &add);
    for (int variant = 0; variant < 20; variant++) {
        immediate = variant & 1;
        in_place = variant & 2;
        step = (variant < 16 ? variant & 4 : variant == 17) ? 2 : 1;
        count = variant < 8 ? 3 : variant < 12 ? 0 : variant < 16 ? 700 : 4200;
        root = variant % size;
        type = step == 2 ? spaced : MPI_INT;
        sum = step == 2 ? add : MPI_SUM;
        every_collective();
        if (variant >= 16) {
            count = 4200 * size + 1;
            reduce(1);
        }
    }
    MPI_Op_free(&add);
    CHECK(add == MPI_OP_NULL);
    MPI_Type_free(&spaced);
}

/* Joins runs of ranks, and marks any that are not adjacent and in order. */
static void join(void *in, void *inout, int *length, MPI_Datatype *)
{
    for (int i = 0; i < 2 * *length; i += 2) {
        const int *left = (int *)in + i;
        int *right = (int *)inout + i;
        right[0] = left[1] + 1 == right[0] ? left[0] : -100;
    }
}

static void operations_that_do_not_commute(void)
{
    MPI_Op op;
    int commutes;
    MPI_Op_create(join, false, &op);
    MPI_Op_commutative(op, &commutes);
    CHECK(!commutes);
    int mine[2 * MAX_RANKS];
    int run[2];
    for (int i = 0; i < 2 * size; i++) {
        mine[i] = rank;
    }
    for (root = 0; root < size; root++) {
        immediate = root % 2;
        CALL(Reduce, Ireduce, mine, run, 1, MPI_2INT, op, root, WORLD);
        CHECK(rank != root || (run[0] == 0 && run[1] == size - 1));
    }
    MPI_Allreduce(mine, run, 1, MPI_2INT, op, WORLD);
    CHECK(run[0] == 0 && run[1] == size - 1);
    MPI_Reduce_scatter_block(mine, run, 1, MPI_2INT, op, WORLD);
    CHECK(run[0] == 0 && run[1] == size - 1);
    MPI_Exscan(mine, run, 1, MPI_2INT, op, WORLD);
    CHECK(rank == 0 || (run[0] == 0 && run[1] == rank - 1));
    MPI_Scan(mine, run, 1, MPI_2INT, op, WORLD);
    CHECK(run[0] == 0 && run[1] == rank);
    MPI_Op_free(&op);
}

#define CHECK_OP(c_type, datatype, op, left, right, expected)                                      \
    do {                                                                                           \
        c_type inout = right;                                                                      \
        MPI_Reduce_local(&(c_type){left}, &inout, 1, datatype, op);                                \
        CHECK(inout == (c_type)(expected));                                                        \
    } while (0)

#define CHECK_ARITHMETIC(c_type, datatype)                                                         \
    CHECK_OP(c_type, datatype, MPI_SUM, 6, 3, 9);                                                  \
    CHECK_OP(c_type, datatype, MPI_PROD, 6, 3, 18)

/* -1 is the largest value of an unsigned type. */
#define CHECK_ORDERED(c_type, datatype)                                                            \
    CHECK_ARITHMETIC(c_type, datatype);                                                            \
    CHECK_OP(c_type, datatype, MPI_MAX, (c_type)(-1), 3, (c_type)(-1) > 3 ? -1 : 3);               \
    CHECK_OP(c_type, datatype, MPI_MIN, (c_type)(-1), 3, (c_type)(-1) > 3 ? 3 : -1)

#define CHECK_INTEGER(c_type, datatype)                                                            \
    CHECK_ORDERED(c_type, datatype);                                                               \
    CHECK_OP(c_type, datatype, MPI_LAND, 4, 3, 1);                                                 \
    CHECK_OP(c_type, datatype, MPI_LOR, 0, 2, 1);                                                  \
    CHECK_OP(c_type, datatype, MPI_LXOR, 4, 3, 0);                                                 \
    CHECK_OP(c_type, datatype, MPI_BAND, 6, 3, 2);                                                 \
    CHECK_OP(c_type, datatype, MPI_BOR, 6, 3, 7);                                                  \
    CHECK_OP(c_type, datatype, MPI_BXOR, 6, 3, 5)

static void predefined_operations(void)
{
    CHECK_INTEGER(signed char, MPI_SIGNED_CHAR);
    CHECK_INTEGER(uint8_t, MPI_UINT8_T);
    CHECK_INTEGER(short, MPI_SHORT);
    CHECK_INTEGER(uint16_t, MPI_UINT16_T);
    CHECK_INTEGER(int, MPI_INT);
    CHECK_INTEGER(unsigned, MPI_UNSIGNED);
    CHECK_INTEGER(long long, MPI_LONG_LONG);
    CHECK_INTEGER(uint64_t, MPI_UINT64_T);
    CHECK_ORDERED(float, MPI_FLOAT);
    CHECK_ORDERED(double, MPI_DOUBLE);
    CHECK_ORDERED(long double, MPI_LONG_DOUBLE);
    CHECK_ARITHMETIC(float complex, MPI_C_FLOAT_COMPLEX);
    CHECK_ARITHMETIC(long double complex, MPI_C_LONG_DOUBLE_COMPLEX);
    CHECK_OP(double complex, MPI_C_DOUBLE_COMPLEX, MPI_PROD, I, 2 * I, -2);
    CHECK_OP(bool, MPI_C_BOOL, MPI_LXOR, true, false, true);
    CHECK_OP(char, MPI_BYTE, MPI_BXOR, 6, 3, 5);
}

#define CHECK_LOCATIONS(c_type, datatype)                                                          \
    do {                                                                                           \
        struct {                                                                                   \
            c_type value;                                                                          \
            int index;                                                                             \
        } mine[2] = {{(c_type)(rank >> 1), rank}, {(c_type) - rank, rank}}, best[2];               \
        MPI_Allreduce(mine, best, 2, datatype, MPI_MAXLOC, WORLD);                                 \
        CHECK(best[0].index == (size - 1) / 2 * 2 && best[1].index == 0);                          \
        MPI_Allreduce(mine, best, 2, datatype, MPI_MINLOC, WORLD);                                 \
        CHECK(best[0].index == 0 && best[1].index == size - 1 && best[1].value == 1 - size);       \
    } while (0)

static void locations(void)
{
    CHECK_LOCATIONS(short, MPI_SHORT_INT);
    CHECK_LOCATIONS(int, MPI_2INT);
    CHECK_LOCATIONS(long, MPI_LONG_INT);
    CHECK_LOCATIONS(float, MPI_FLOAT_INT);
    CHECK_LOCATIONS(double, MPI_DOUBLE_INT);
    CHECK_LOCATIONS(long double, MPI_LONG_DOUBLE_INT);
}

static void signatures_match_though_types_differ(void)
{
    MPI_Datatype pair;
    MPI_Type_contiguous(2, MPI_INT, &pair);
    MPI_Type_commit(&pair);
    int mine[] = {2 * rank, 2 * rank + 1};
    int all[2 * MAX_RANKS];
    MPI_Allgather(mine, 2, MPI_INT, all, 1, pair, WORLD);
    CHECK(counts_from(all, 2 * size, 0, 1));
    MPI_Bcast(mine, rank % 2 ? 1 : 2, rank % 2 ? pair : MPI_INT, 0, WORLD);
    CHECK(counts_from(mine, 2, 0, 1));
    MPI_Type_free(&pair);
}

/* Collectives under way make progress while a rank waits for something else. */
static void several_at_once(void)
{
    enum { SEVERAL = 6 };
    int sums[SEVERAL];
    MPI_Request requests[SEVERAL];
    for (int i = 0; i < SEVERAL; i++) {
        sums[i] = i;
        MPI_Iallreduce(MPI_IN_PLACE, &sums[i], 1, MPI_INT, MPI_SUM, WORLD, &requests[i]);
    }
    if (rank < size - 1) {
        MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
    }
    for (int i = SEVERAL - 1; i >= 0; i--) {
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    }
    if (rank > 0) {
        MPI_Send(NULL, 0, MPI_INT, previous, 0, WORLD);
    }
    CHECK(counts_from(sums, SEVERAL, 0, size));
}

/* Displacements are ints, so absolute addresses go in the types. */
static void blocks_at_absolute_addresses(void)
{
    int *values[] = {integers(size, 10 * rank, 1), integers(size, 0, 0)};
    int *ones = integers(size, 1, 0);
    const int zeros[MAX_RANKS] = {0};
    MPI_Datatype types[2][MAX_RANKS];
    for (int i = 0; i < 2 * size; i++) {
        MPI_Aint address;
        MPI_Get_address(&values[i % 2][i / 2], &address);
        MPI_Type_create_hindexed(1, ones, &address, MPI_INT, &types[i % 2][i / 2]);
        MPI_Type_commit(&types[i % 2][i / 2]);
    }
    MPI_Alltoallw(MPI_BOTTOM, ones, zeros, types[0], MPI_BOTTOM, ones, zeros, types[1], WORLD);
    CHECK(counts_from(values[1], size, rank, 10));
    for (int i = 0; i < 2 * size; i++) {
        MPI_Type_free(&types[i % 2][i / 2]);
    }
    free(values[0]);
    free(values[1]);
    free(ones);
}

TESTS(every_variant, operations_that_do_not_commute, predefined_operations, locations,
      signatures_match_though_types_differ, several_at_once, blocks_at_absolute_addresses)
