/*
 * For cases that try invalid arguments. REFUSES makes a call once for each argument that is written
 * with one of the macros below, with that one spoiled, and checks the class of the error.
 */
#ifndef INVALID_H
#define INVALID_H

#include "cases.h"

#include <assert.h>
#include <limits.h>

static int turn;
static int seen;
static int expected;

static inline bool spoils(int class)
{
    expected = seen == turn ? class : expected;
    return seen++ == turn;
}

/* Returns whether there is another argument to spoil. */
static inline bool judge(int code, int line)
{
    if (code != expected) {
        fprintf(stderr, "line %d, turn %d: class %d, not %d\n", line, turn, code, expected);
        MPI_Abort(WORLD, 1);
    }
    turn = (turn + 1) % seen;
    seen = 0;
    return turn > 0;
}

#define REFUSES(call)                                                                              \
    while (MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN), judge(call, __LINE__)) {             \
    }

/* Both values are evaluated, so that these can nest. */
#define BAD(class, bad, good)                                                                      \
    ((typeof(true ? (bad) : (good))[]){good, bad}[spoils(MPI_ERR_##class)])
#define PTR(pointer) BAD(ARG, NULL, pointer)
#define BUFFER(pointer) BAD(BUFFER, NULL, pointer)
#define NATURAL(class, number) BAD(class, -2, number)
#define COUNT NATURAL(COUNT, 1)
#define TAG BAD(TAG, -2, BAD(TAG, INT_MAX, 0))
#define RANK(class) BAD(class, -2, BAD(class, size, 0))
#define TYPE BAD(TYPE, MPI_DATATYPE_NULL, MPI_INT)
#define COMM(comm) BAD(COMM, MPI_COMM_NULL, comm)
#define INFO(info) BAD(INFO, (MPI_Info)MPI_INT, info)

/* A call with nothing right to compare with. */
#define FAILS(class, call) REFUSES((spoils(MPI_ERR_##class), call))

static int in[64];
static int out[64];
static int number;
[[maybe_unused]] static const int ones[] = {1, 1, 1, 1};
[[maybe_unused]] static const int zeros[] = {0, 0, 0, 0};
[[maybe_unused]] static const int steps[] = {0, 1, 2, 3};
[[maybe_unused]] static const int negative[] = {-2, -2, -2, -2};

#endif
